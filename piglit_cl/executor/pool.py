"""Runs jobs on one device, on the free slots of any backend."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from functools import partial

from piglit_cl.core.device import DeviceInfo
from piglit_cl.executor.backend import Backend, LocalBackend, WorkerSlot
from piglit_cl.executor.jobs import Job
from piglit_cl.executor.target import choose_device
from piglit_cl.executor.tasks import run_concurrently
from piglit_cl.results.model import Result, Status

#: A health check follows this many consecutive failed jobs in which no subtest passed.
_MAX_CONSECUTIVE_FAILURES = 8


@dataclass(eq=False)
class PooledSlot:
    """A backend's slot with its scheduling state."""

    slot: WorkerSlot
    #: A spare slot has the index of its primary slot.
    index: int
    #: Of a spare slot: the slot during whose idle waits it may start jobs.
    primary: "PooledSlot | None" = None
    spare: "PooledSlot | None" = None
    #: Whether its job is waiting for a call that may hang.
    is_idle: bool = False
    #: Whether it is in the free list or acquired.
    is_in_service: bool = True


class WorkerPool:
    """Runs up to `slot_count` jobs at a time. Workers start on demand; leaving `async with` stops them.

    With `overlap_idle`, a spare slot runs other jobs while a job waits for a call that may hang.
    The caller must have awaited `backend.select_device(device)`.
    """

    def __init__(
        self, backend: Backend, device: DeviceInfo, slot_count: int, isolate: bool = False, overlap_idle: bool = False
    ) -> None:
        self.device, self.slot_count = device, slot_count
        #: The maximum number of jobs in progress, including those on spare slots.
        self.max_job_count = slot_count * (2 if overlap_idle else 1)
        self._create_slot = partial(backend.create_slot, device, isolate)
        self._overlap_idle = overlap_idle
        self._slots = [PooledSlot(self._create_slot(), index) for index in range(slot_count)]
        self._failure_count = 0
        # Last in, first out, so that sequential jobs reuse one worker.
        self._free_slots: asyncio.LifoQueue[PooledSlot] = asyncio.LifoQueue()
        for pooled in reversed(self._slots):
            self._free_slots.put_nowait(pooled)

    async def __aenter__(self) -> "WorkerPool":
        return self

    async def __aexit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if error_type is None:
                await self.stop_workers()
        finally:
            self.close()

    async def run(self, job: Job) -> Result:
        """Run `job` on the next free slot. Raise DeviceLostError if no worker can open the device."""
        async with self.acquire_slot() as pooled:
            return await self.run_on_slot(job, pooled)

    @asynccontextmanager
    async def acquire_slot(self) -> AsyncIterator[PooledSlot]:
        """Wait for a free slot. For a caller that selects its job only once the job can start."""
        while (pooled := await self._free_slots.get()).primary and not pooled.primary.is_idle:
            try:
                await pooled.slot.stop_worker()
            finally:
                self._release_slot(pooled)
        try:
            yield pooled
            if pooled.primary and not pooled.primary.is_idle:
                await pooled.slot.stop_worker()
        finally:
            self._release_slot(pooled)

    async def run_on_slot(self, job: Job, pooled: PooledSlot) -> Result:
        """As `run`, on a slot from `acquire_slot`."""
        try:
            result = await pooled.slot.run(job, partial(self._enable_spare_slot, pooled))
        except BaseException:
            pooled.slot.close()  # The worker may still be running the job.
            raise
        finally:
            pooled.is_idle = False
        if job.uses_worker:
            self._update_failure_count(result, pooled.slot)
        return result

    async def prepare_worker(self) -> None:
        """Start the worker of the next free slot."""
        async with self.acquire_slot() as pooled:
            await pooled.slot.prepare_worker()

    async def stop_workers(self) -> None:
        """Let all workers exit normally. No job may be in progress; later jobs start new workers."""
        await run_concurrently(pooled.slot.stop_worker() for pooled in self._slots)

    def close(self) -> None:
        """Kill all workers."""
        for pooled in self._slots:
            pooled.slot.close()

    def _release_slot(self, pooled: PooledSlot) -> None:
        pooled.is_in_service = not pooled.primary or pooled.primary.is_idle
        if pooled.is_in_service:
            self._free_slots.put_nowait(pooled)

    def _enable_spare_slot(self, pooled: PooledSlot) -> None:
        if not self._overlap_idle or pooled.primary:
            return
        pooled.is_idle = True
        if not pooled.spare:
            pooled.spare = PooledSlot(self._create_slot(), pooled.index, primary=pooled, is_in_service=False)
            self._slots.append(pooled.spare)
        if not pooled.spare.is_in_service:
            self._release_slot(pooled.spare)

    def _update_failure_count(self, result: Result, slot: WorkerSlot) -> None:
        has_pass = any(outcome.status is Status.PASS for _, outcome in result.iter_leaf_outcomes())
        self._failure_count = 0 if has_pass else self._failure_count + result.status.is_driver_failure
        if self._failure_count >= _MAX_CONSECUTIVE_FAILURES:
            self._failure_count = 0
            slot.request_health_check()


@asynccontextmanager
async def open_pool(
    env: Mapping[str, str], slot_count: int = 1, platform: str | None = None, device: str | None = None
) -> AsyncIterator[WorkerPool]:
    """Open a pool on this machine. `env`, `platform` and `device` are the values of the options of those names."""
    async with aclosing(await LocalBackend.open_drivers(env, platform)) as backend:
        selected = choose_device(backend.inventory, platform, device)
        async with WorkerPool(backend, selected, slot_count, overlap_idle=slot_count > 1) as pool:
            yield pool
