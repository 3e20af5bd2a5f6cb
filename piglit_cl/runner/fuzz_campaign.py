"""Runs random kernels on one device until the campaign's time or count is reached, and records their results."""

import asyncio
import math
import shlex
import statistics
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import replace

from piglit_cl.core.device import DeviceInfo
from piglit_cl.executor.backend import Backend
from piglit_cl.executor.pool import WorkerPool
from piglit_cl.executor.supervisor import CanaryError, run_canary
from piglit_cl.executor.tasks import run_concurrently
from piglit_cl.fuzz.features import FeatureSet, choose_features
from piglit_cl.fuzz.generator.kernel import generate_program
from piglit_cl.fuzz.grouping import FailureClass, classify_failure
from piglit_cl.fuzz.nodes import Program
from piglit_cl.fuzz.worker_tests import FeatureQuery, RandomKernelTest
from piglit_cl.report.fuzz_progress import CampaignProgress, print_campaign_summary
from piglit_cl.results.layout import get_reproducer_path
from piglit_cl.results.model import Outcome, Result, Run, Status
from piglit_cl.results.writer import ResultsWriter
from piglit_cl.runner.canaries.table import create_canary_job
from piglit_cl.runner.fuzz_options import KERNELS_PER_SEED, deserialize_limits, format_kernel_name
from piglit_cl.runner.fuzz_slot import KernelSlot
from piglit_cl.runner.fuzz_triage import Triage, finish_before, restore_findings
from piglit_cl.runner.header import RunOptions
from piglit_cl.runner.rerun import format_rerun_options

#: No kernel starts in the time that a typical reduction would need, up to this share of the campaign's time.
_MAX_RESERVED_SHARE = 0.2
_STATUS_INTERVAL = 0.5
_UNFINISHED = Outcome(Status.SKIP, "was running at the time limit")


async def run_campaign(
    run: Run, device: DeviceInfo, writer: ResultsWriter, options: RunOptions, backend: Backend
) -> None:
    """Run the kernels that have no result in `run`. Raise DeviceLostError or CanaryError."""
    campaign = _Campaign(run, writer, options, format_rerun_options(device, backend, run))
    default_slot_count = await backend.select_device(device)
    status_updates = asyncio.create_task(_update_status(campaign.progress))
    try:
        with campaign.progress:
            async with WorkerPool(backend, device, options.scheduling.jobs or default_slot_count) as pool:
                await campaign.run_kernels(pool)
    finally:
        status_updates.cancel()
        print_campaign_summary(writer.read_run(), writer.path)


async def _update_status(progress: CampaignProgress) -> None:
    while True:
        await asyncio.sleep(_STATUS_INTERVAL)
        progress.show_status()


def measure_elapsed_time(results: Iterable[Result]) -> float:
    """Return the seconds in which any of `results` was in progress, which excludes the pauses of a resumed run."""
    total, covered_until = 0.0, 0.0
    for result in sorted(results, key=lambda result: result.start):
        total += max(0.0, result.end - max(result.start, covered_until))
        covered_until = max(covered_until, result.end)
    return total


class _Campaign:
    def __init__(self, run: Run, writer: ResultsWriter, options: RunOptions, rerun_options: str) -> None:
        self._writer, self._options, self._rerun_options = writer, options, rerun_options
        self._limits, self._seed = deserialize_limits(run), options.settings.seed
        finished = {name: result for name, result in run.results.items() if result.is_finished}
        self._indices = (
            index for index in self._limits.indices if format_kernel_name(self._seed, index) not in finished
        )
        self._findings = restore_findings(finished.values())
        elapsed_time = measure_elapsed_time(run.results.values())
        self._deadline = time.monotonic() + (self._limits.time or math.inf) - elapsed_time
        self.progress = CampaignProgress(self._limits.time, self._limits.count, elapsed_time, finished.values())
        self._failure_count = 0
        self._reduction_times: list[float] = []
        #: For each diagnostic whose first failure is being reduced, the failures that wait for that finding.
        self._waiting_failures: dict[FailureClass, deque[tuple[Result, Program]]] = {}

    async def run_kernels(self, pool: WorkerPool) -> None:
        available = []

        async def query_features() -> None:
            await run_canary(
                create_canary_job(self._options.scheduling.timeout, self._options.settings.build_options), pool
            )
            async with pool.acquire_slot() as pooled:
                slot = KernelSlot(pool, pooled, self._options.settings, self._options.scheduling.timeout)
                outcome = (await slot.run_test("features", FeatureQuery())).outcome
            if outcome.status is not Status.PASS:
                raise CanaryError(f"random kernels cannot run: {outcome.message}")
            available.append(FeatureSet(frozenset(outcome.measured["names"]), outcome.measured["max_group_size"]))

        await run_concurrently([query_features(), *(pool.prepare_worker() for _ in range(pool.slot_count - 1))])
        await run_concurrently(self._run_slot(pool, available[0]) for _ in range(pool.slot_count))

    def _can_start_kernel(self) -> bool:
        reserved_time = statistics.median(self._reduction_times or [0])
        reserved_time = min(reserved_time, _MAX_RESERVED_SHARE * (self._limits.time or 0))
        has_time = time.monotonic() + reserved_time < self._deadline
        return has_time and self._failure_count < (self._options.max_fails or math.inf)

    async def _run_slot(self, pool: WorkerPool, available: FeatureSet) -> None:
        async with pool.acquire_slot() as pooled:
            slot = KernelSlot(pool, pooled, self._options.settings, self._options.scheduling.timeout)
            while self._can_start_kernel() and (index := next(self._indices, None)) is not None:
                await self._test_kernel(slot, index, available)

    async def _test_kernel(self, slot: KernelSlot, index: int, available: FeatureSet) -> None:
        name, seed = format_kernel_name(self._seed, index), self._seed * KERNELS_PER_SEED + index
        test, result = (
            RandomKernelTest(seed, choose_features(seed, available)),
            Result(name, _UNFINISHED, start=time.time()),
        )
        self._writer.journal.write_start(name, result.start)
        # If this kernel hangs the machine, `resume -n` needs the start record.
        await asyncio.to_thread(self._writer.journal.sync_to_disk)

        async def run_with_fitting_groups() -> None:
            """A kernel's largest work-group can be smaller than the device's."""
            nonlocal result
            result = replace(await slot.run_test(name, test), start=result.start)
            features = test.features
            if result.status is Status.SKIP and "largest_group" in features and features.max_group_size > 64:
                test.features = replace(features, max_group_size=features.max_group_size // 2)
                await run_with_fitting_groups()

        await finish_before(self._deadline, run_with_fitting_groups())
        if result.status.is_worse_than_pass:
            arguments = [f"{self._writer.path.resolve()}-rerun", "-o", f"--start={index}", "--count=1"]
            result.command = f"{shlex.join(['piglit-cl', 'fuzz', *arguments])} {self._format_fuzz_options()}"
        if failure_class := classify_failure(result.outcome):
            await self._triage_failure(slot, failure_class, result, generate_program(seed, test.features))
        else:
            self._record_result(result)

    def _format_fuzz_options(self) -> str:
        """`fuzz` has no --depth, and another default for --timeout."""
        options = self._rerun_options.replace(f"--depth={self._options.settings.depth}", "", 1).strip()
        return options if "--timeout=" in options else f"--timeout={self._options.scheduling.timeout:g} {options}"

    async def _triage_failure(
        self, slot: KernelSlot, failure_class: FailureClass, result: Result, program: Program
    ) -> None:
        if failure_class in self._waiting_failures:
            self._waiting_failures[failure_class].append((result, program))
            return
        queue = deque([(result, program)])
        if failure_class.diagnostic:
            self._waiting_failures[failure_class] = queue
        while queue:
            result, program = queue.popleft()
            start = time.monotonic()
            result.outcome = await Triage(slot, result, program, self._findings).create_outcome(self._deadline)
            if result.outcome.measured.get("is_fully_reduced"):
                self._reduction_times.append(time.monotonic() - start)
            self._record_result(result)
        self._waiting_failures.pop(failure_class, None)

    def _record_result(self, result: Result) -> None:
        """A finding is rerun from its reproducer."""
        result.end, directory = time.time(), self._writer.path
        if result.outcome.reproducer:
            arguments = [
                str(get_reproducer_path(directory.resolve(), result.name)),
                f"{directory.resolve()}-rerun",
                "-o",
            ]
            result.command = f"{shlex.join(['piglit-cl', 'run', *arguments])} {self._rerun_options}"
        self._writer.journal.write_result(result)
        self._writer.write_reproducers(result)
        self._failure_count += result.status.is_driver_failure
        self.progress.show_result(result, directory)
