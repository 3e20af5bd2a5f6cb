"""The scheduling of `WorkerPool` on simulated slots, and `open_pool` on a driver."""

import asyncio
import subprocess
import sys
from dataclasses import dataclass, field

import pytest

from piglit_cl.executor.pool import WorkerPool
from piglit_cl.results.model import Outcome, Result, Status


@dataclass
class FakeJob:
    status: Status = Status.PASS
    reports_idle: bool = False
    uses_worker: bool = True
    slot: object = None
    can_finish: asyncio.Event = field(default_factory=asyncio.Event)


class FakeSlot:
    has_worker, health_check_count = False, 0

    async def run(self, job, on_idle):
        self.has_worker, job.slot = True, self
        if job.reports_idle:
            on_idle()
        await job.can_finish.wait()
        return Result("t", Outcome(job.status))

    def request_health_check(self):
        self.health_check_count += 1

    async def stop_worker(self):
        self.close()

    def close(self):
        self.has_worker = False


class FakeBackend:
    def create_slot(self, device, isolate):
        return FakeSlot()


async def run_ready_tasks():
    for _ in range(20):
        await asyncio.sleep(0)


async def submit_jobs(pool, jobs):
    tasks = [asyncio.create_task(pool.run(job)) for job in jobs]
    await run_ready_tasks()
    return tasks


async def finish_job(job):
    job.can_finish.set()
    await run_ready_tasks()


def test_job_waits_for_free_slot_and_exit_stops_workers():
    async def main():
        jobs = [FakeJob() for _ in range(3)]
        async with WorkerPool(FakeBackend(), None, 2) as pool:
            await submit_jobs(pool, jobs)
            assert [bool(job.slot) for job in jobs] == [True, True, False]
            await finish_job(jobs[1])
            assert jobs[2].slot is jobs[1].slot
            await finish_job(jobs[0])
            await finish_job(jobs[2])
            assert all(job.slot.has_worker for job in jobs)
        assert not any(job.slot.has_worker for job in jobs)

    asyncio.run(main())


@pytest.mark.parametrize("overlap_idle", [False, True])
def test_spare_slot_starts_jobs_only_while_primary_slot_is_idle(overlap_idle):
    async def main():
        jobs = [FakeJob(reports_idle=True), FakeJob(reports_idle=True), FakeJob(), FakeJob()]
        await submit_jobs(WorkerPool(FakeBackend(), None, 1, overlap_idle=overlap_idle), jobs)
        assert [bool(job.slot) for job in jobs] == [True, overlap_idle, False, False]
        if overlap_idle:
            await finish_job(jobs[0])
            await finish_job(jobs[1])
            assert (jobs[2].slot, jobs[3].slot, jobs[1].slot.has_worker) == (jobs[0].slot, None, False)

    asyncio.run(main())


def test_cancellation_kills_worker_and_frees_slot():
    async def main():
        pool, cancelled, following = WorkerPool(FakeBackend(), None, 1), FakeJob(), FakeJob()
        (task,) = await submit_jobs(pool, [cancelled])
        task.cancel()
        await run_ready_tasks()
        assert not cancelled.slot.has_worker
        await submit_jobs(pool, [following])
        assert following.slot is cancelled.slot

    asyncio.run(main())


@pytest.mark.parametrize(("middle", "expected_count"), [(Status.PASS, 0), (Status.SKIP, 1)])
def test_eight_consecutive_failures_request_health_check(middle, expected_count):
    async def main():
        pool = WorkerPool(FakeBackend(), None, 1)
        for job in map(FakeJob, [*[Status.FAIL] * 7, middle, Status.CRASH]):
            job.can_finish.set()
            await pool.run(job)
        assert job.slot.health_check_count == expected_count

    asyncio.run(main())


OPEN_POOL_SCRIPT = """
import asyncio, psutil, sys
from piglit_cl.executor.pool import open_pool
from piglit_cl.runner.canaries.table import create_canary_job
async def main():
    async with open_pool({"OCL_ICD_VENDORS": sys.argv[1]}, 2) as pool:
        results = await asyncio.gather(*(pool.run(create_canary_job(120, "")) for _ in range(3)))
        print(pool.device.kind, *(result.status.value for result in results))
    print(len(psutil.Process().children()))
asyncio.run(main())
"""


def test_open_pool_runs_jobs_and_leaves_only_fork_server(cli):
    command = [sys.executable, "-c", OPEN_POOL_SCRIPT, cli.env.pop("OCL_ICD_VENDORS")]
    assert subprocess.check_output(command, env=cli.env, text=True) == "CPU fail fail fail\n1\n"
