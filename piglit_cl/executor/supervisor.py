"""Schedules a plan's jobs on a worker pool, and merges their results. This process never initializes OpenCL."""

import asyncio
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Protocol

from piglit_cl.core.device import DeviceInfo
from piglit_cl.core.settings import Settings
from piglit_cl.executor.backend import Backend
from piglit_cl.executor.job_order import LONG_TESTS, get_start_order
from piglit_cl.executor.jobs import Job, create_jobs
from piglit_cl.executor.pool import PooledSlot, WorkerPool
from piglit_cl.executor.slot import DeviceLostError
from piglit_cl.executor.tasks import run_concurrently
from piglit_cl.planning.plan import Plan
from piglit_cl.results.merge import merge_partition_results
from piglit_cl.results.model import Outcome, Result, Status
from piglit_cl.results.verdict import Expectations

#: Each job with the index of its partition.
_JobQueue = deque[tuple[int, Job]]


class CanaryError(Exception):
    """The canary did not fail, so no result of the run is reliable."""


class ResultListener(Protocol):
    #: Once this is false, no job starts.
    should_continue: bool

    async def record_start(self, name: str) -> None: ...

    def record_partition_result(self, index: int, result: Result) -> None: ...

    def record_result(self, result: Result) -> None: ...


@dataclass(frozen=True)
class Scheduling:
    #: The slot count, or None for the backend's default.
    jobs: int | None
    timeout: float
    isolate: bool = False
    #: Run non-concurrent tests in parallel too.
    all_concurrent: bool = False


class Supervisor:
    def __init__(
        self,
        plan: Plan,
        settings: Settings,
        scheduling: Scheduling,
        listener: ResultListener,
        expectations: Expectations | None = None,
        finished_partitions: Mapping[str, Mapping[int, Result]] | None = None,
    ) -> None:
        self._scheduling, self._listener = scheduling, listener
        self._partition_results = {name: dict(results) for name, results in (finished_partitions or {}).items()}
        self._partition_counts: dict[str, int] = {}
        self._started_names: set[str] = set()
        self._parallel_queue: _JobQueue = deque()
        self._serial_queue: _JobQueue = deque()
        for entry in sorted(plan.entries, key=get_start_order):
            jobs = create_jobs(entry, plan.sources[entry.name], settings, scheduling.timeout, expectations)
            jobs = [replace(job, needs_reproducers=True) for job in jobs]
            self._partition_counts[entry.name] = len(jobs)
            finished = self._partition_results.get(entry.name, ())
            queue = self._parallel_queue if entry.test.concurrent or scheduling.all_concurrent else self._serial_queue
            queue.extend((index, job) for index, job in enumerate(jobs) if index not in finished)

    async def run(self, device: DeviceInfo, backend: Backend, canary: Job | None = None) -> None:
        """Run all jobs, and leave no worker. Raise DeviceLostError or CanaryError."""
        scheduling, default_count = self._scheduling, await backend.select_device(device)
        slot_count = max(1, min(scheduling.jobs or default_count, len(self._parallel_queue)))
        async with WorkerPool(backend, device, slot_count, scheduling.isolate, scheduling.jobs != 1) as pool:
            if canary:
                preparations = (pool.prepare_worker() for _ in range(slot_count - 1))
                await run_concurrently([run_canary(canary, pool), *preparations])
            await run_concurrently(self._run_queue(pool, self._parallel_queue) for _ in range(pool.max_job_count))
            await pool.stop_workers()
            await self._run_queue(pool, self._serial_queue)

    async def _run_queue(self, pool: WorkerPool, queue: _JobQueue) -> None:
        """Run jobs from `queue` one at a time, until it is empty."""
        while True:
            async with pool.acquire_slot() as pooled:
                if not (queue and self._listener.should_continue):
                    await pooled.slot.stop_worker()
                    return
                # The two ends have different bottlenecks, such as context creation and the compiler.
                is_long = queue[0][1].request.name in LONG_TESTS
                uses_tail = queue is self._parallel_queue and (pooled.primary or (pooled.index % 2 and not is_long))
                await self._run_job(pool, pooled, *(queue.pop() if uses_tail else queue.popleft()))

    async def _run_job(self, pool: WorkerPool, pooled: PooledSlot, index: int, job: Job) -> None:
        if (name := job.request.name) not in self._started_names:
            self._started_names.add(name)
            await self._listener.record_start(name)
        is_partitioned = self._partition_counts[name] > 1
        try:
            result = await pool.run_on_slot(job, pooled)
        except DeviceLostError as error:
            if error.partial_result and (error.partial_result.is_finished or not is_partitioned):
                self._record_result(index, error.partial_result)
            raise
        except asyncio.CancelledError:
            if (partial_result := pooled.slot.partial_result) and not is_partitioned:
                self._record_result(index, replace(partial_result, outcome=Outcome(Status.INCOMPLETE)))
            raise
        self._record_result(index, result)

    def _record_result(self, index: int, result: Result) -> None:
        """Partitions are merged in index order, so that the result does not depend on their completion order."""
        results = self._partition_results.setdefault(result.name, {})
        results[index] = result
        if len(results) < self._partition_counts[result.name]:
            self._listener.record_partition_result(index, result)
        else:
            del self._partition_results[result.name]
            self._listener.record_result(reduce(merge_partition_results, (results[key] for key in sorted(results))))


async def run_canary(canary: Job, pool: WorkerPool) -> None:
    """A crash or timeout is accepted, since the tests report a driver that cannot run the canary."""
    outcome = next((await pool.run(canary)).iter_leaf_outcomes())[1]
    if outcome.status is Status.PASS:
        raise CanaryError("a test that expects a wrong value passed, so no result can be trusted")
    if outcome.status is Status.ERROR:
        raise CanaryError(f"the first test, which must fail, could not run: {outcome.message}")
