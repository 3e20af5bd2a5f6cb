"""Runs the tests that have no result in the journal, stores their results, and computes the exit code."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from piglit_cl.core.device import DeviceInfo
from piglit_cl.core.errors import UsageError
from piglit_cl.core.printing import print_escaped
from piglit_cl.executor.backend import Backend
from piglit_cl.executor.slot import DeviceLostError
from piglit_cl.executor.supervisor import CanaryError, Supervisor
from piglit_cl.findings.citations import cite_sections
from piglit_cl.planning.plan import Plan
from piglit_cl.report.gate import print_run_summary
from piglit_cl.report.progress import Progress
from piglit_cl.results.deqp_format import SKIPPED
from piglit_cl.results.journal import PartitionResults
from piglit_cl.results.model import Result, Run
from piglit_cl.results.verdict import Expectations
from piglit_cl.results.writer import ResultsWriter
from piglit_cl.runner.canaries.table import create_canary_job
from piglit_cl.runner.fuzz_options import is_campaign
from piglit_cl.runner.header import RunOptions
from piglit_cl.runner.rerun import format_rerun_options, format_test_command

_INTERRUPTED = "interrupted"


@dataclass(frozen=True)
class DeviceRun:
    """One device's run, in its state at the start or the resumption."""

    run: Run
    device: DeviceInfo
    writer: ResultsWriter
    partition_results: PartitionResults = field(default_factory=dict)


async def execute_runs(runs: Sequence[DeviceRun], plan: Plan, options: RunOptions, backend: Backend) -> int:
    """Test the devices in sequence, and return the highest exit code."""
    exit_codes = []
    for device_run in runs:
        print_escaped(f"Testing {device_run.device}")
        stop_reason = await _execute_run(device_run, plan, options, backend)
        run, directory = device_run.writer.read_run(), device_run.writer.path
        try:
            device_run.writer.write_final_files(run)
        except OSError as error:
            stop_reason = f"cannot write to {directory}: {error.strerror}; the journal has the finished results"
        except UsageError as error:
            stop_reason = f"{error}; `piglit-cl resume` then writes the results"
        exit_codes.append(print_run_summary(run, directory, stop_reason))
        if stop_reason == _INTERRUPTED:
            break
    return max(exit_codes)


async def _execute_run(device_run: DeviceRun, plan: Plan, options: RunOptions, backend: Backend) -> str:
    """Return the reason for an early stop that makes the run unreliable, or ""."""
    try:
        if is_campaign(device_run.run):
            from piglit_cl.runner.fuzz_campaign import run_campaign

            await run_campaign(device_run.run, device_run.device, device_run.writer, options, backend)
        else:
            await _run_plan(device_run, plan, options, backend)
    except asyncio.CancelledError:
        return _INTERRUPTED
    except DeviceLostError as error:
        return f"the device is lost, so the run stopped: {error}"
    except (OSError, CanaryError) as error:
        return f"the run stopped: {error}"
    return ""


async def _run_plan(device_run: DeviceRun, plan: Plan, options: RunOptions, backend: Backend) -> None:
    entries = [entry for entry in plan.entries if not device_run.run.results[entry.name].is_finished]
    expectations = Expectations.from_run(device_run.run)
    with Progress(len(entries), expectations) as progress:
        recorder = _ResultRecorder(device_run, plan, backend, expectations, options.max_fails, progress)
        skipped = {entry.name: time.time() for entry in entries if expectations.is_skipped(entry.name)}
        for name, now in skipped.items():
            recorder.record_result(Result(name, SKIPPED, start=now, end=now))
        remaining = replace(plan, entries=[entry for entry in entries if entry.name not in skipped])
        if remaining.entries:
            settings, scheduling = options.settings, options.scheduling
            supervisor = Supervisor(
                remaining, settings, scheduling, recorder, expectations, device_run.partition_results
            )
            await supervisor.run(
                device_run.device, backend, create_canary_job(scheduling.timeout, settings.build_options)
            )
    if not recorder.should_continue:
        print_escaped(f"Stopped by --max-fails {options.max_fails}. `piglit-cl resume` runs the rest.")


class _ResultRecorder:
    def __init__(
        self,
        device_run: DeviceRun,
        plan: Plan,
        backend: Backend,
        expectations: Expectations,
        max_fails: int | None,
        progress: Progress,
    ) -> None:
        self._part, self._plan, self._expectations, self._progress = device_run, plan, expectations, progress
        self._rerun_options = format_rerun_options(device_run.device, backend, device_run.run)
        self._max_fails, self._failure_count = max_fails, 0
        self.should_continue = True

    async def record_start(self, name: str) -> None:
        self._part.writer.journal.write_start(name, time.time())
        # If this test hangs the machine, `resume -n` needs the start record.
        await asyncio.to_thread(self._part.writer.journal.sync_to_disk)

    def record_partition_result(self, index: int, result: Result) -> None:
        self._part.writer.journal.write_partition_result(index, result)

    def record_result(self, result: Result) -> None:
        path = self._part.writer.path
        source = self._plan.sources[result.name]
        result.command = format_test_command(result.name, source, self._part.run, self._rerun_options)
        cite_sections(result)
        self._part.writer.journal.write_result(result)
        self._part.writer.write_reproducers(result)
        unexpected = self._expectations.find_unexpected(result)
        self._progress.show_result(result, unexpected, path)
        self._failure_count += bool(unexpected)
        self.should_continue = self._max_fails is None or self._failure_count < self._max_fails
