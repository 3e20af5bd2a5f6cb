"""Runs random kernels on one slot of a worker pool."""

import statistics
from collections import deque
from dataclasses import replace

from piglit_cl.core.settings import Settings
from piglit_cl.executor.jobs import Job
from piglit_cl.executor.pool import PooledSlot, WorkerPool
from piglit_cl.framework.run_request import RunTest
from piglit_cl.framework.test import Test
from piglit_cl.fuzz.grouping import FailureClass, classify_failure
from piglit_cl.fuzz.launch import prepare_kernel
from piglit_cl.fuzz.nodes import Program
from piglit_cl.fuzz.worker_tests import PreparedKernelTest
from piglit_cl.results.model import Result, Status

#: A candidate of a reduction counts as hung after this multiple of the median time of a kernel, and at least 2 s.
_HANG_FACTOR, _MIN_HANG_SECONDS = 8, 2.0


class KernelSlot:
    def __init__(self, pool: WorkerPool, pooled: PooledSlot, settings: Settings, timeout: float) -> None:
        # The kernels draw nothing from --seed, and another seed would make the pool repeat a failure with seed 0.
        self._pool, self._pooled, self._settings, self.timeout = pool, pooled, replace(settings, seed=0), timeout
        self._durations: deque[float] = deque(maxlen=32)

    async def run_test(self, name: str, test: Test) -> Result:
        """The pool confirms a failure in a new worker. The result has the worst outcome, and no subtests."""
        result = await self._run_job(name, test, self.timeout, is_confirmed=True)
        outcome = max((outcome for _, outcome in result.iter_leaf_outcomes()), key=lambda outcome: outcome.status)
        return replace(result, outcome=outcome, subtests={}, covered=[])

    async def run_in_new_worker(self, name: str, test: Test) -> Result:
        await self._pooled.slot.stop_worker()
        return await self.run_test(name, test)

    async def has_failure(self, failure_class: FailureClass, program: Program) -> bool:
        """Run a candidate once, with a short timeout."""
        timeout = self.timeout
        if self._durations:
            timeout = min(timeout, max(_MIN_HANG_SECONDS, _HANG_FACTOR * statistics.median(self._durations)))
        result = await self._run_job("candidate", PreparedKernelTest(prepare_kernel(program)), timeout, False)
        if result.status is Status.TIMEOUT:
            self._pooled.slot.request_health_check()
        return classify_failure(result.outcome) == failure_class

    async def _run_job(self, name: str, test: Test, timeout: float, is_confirmed: bool) -> Result:
        request = RunTest(name, test.requires, self._settings, timeout=timeout, test=test)
        result = await self._pool.run_on_slot(Job(request, {}, timeout, shares_worker=is_confirmed), self._pooled)
        if result.status is Status.PASS:
            self._durations.append(result.end - result.start)
        return result
