"""Starts a run: selects the devices, and writes a journal for each before any test runs."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from piglit_cl.core.device import Version, format_version
from piglit_cl.core.errors import UsageError
from piglit_cl.executor.backend import Backend
from piglit_cl.executor.target import ALL, EMBEDDED, choose_devices
from piglit_cl.planning.plan import Plan, compute_tests_digest
from piglit_cl.report.progress import print_device_list
from piglit_cl.results import layout
from piglit_cl.results.model import Outcome, Result, Run, Status
from piglit_cl.results.verdict import Expectations
from piglit_cl.results.writer import create_results
from piglit_cl.runner.connect import run_with_backend
from piglit_cl.runner.execute import DeviceRun, execute_runs
from piglit_cl.runner.header import RunOptions, build_run_info, serialize_options


@dataclass(frozen=True)
class DeviceTarget:
    """The values of --platform, --device and --cl-version."""

    platform: str | None
    devices: Sequence[str]
    version: Version | None
    #: Whether the embedded runtime may replace a driver that is not registered.
    allows_fallback: bool = True

    @property
    def is_embedded(self) -> bool:
        return (self.platform or "").lower() == EMBEDDED

    @property
    def is_multi_device(self) -> bool:
        """The results layout depends on the options, and not on the number of devices present."""
        return len(self.devices) > 1 or any(selector.strip().lower() == ALL for selector in self.devices)


def start_run(
    plan: Plan,
    target: DeviceTarget,
    options: RunOptions,
    expectation_files: dict[str, Any],
    results: Path,
    name: str,
    overwrite: bool,
    on_start: Callable[[], None] = lambda: None,
) -> int:
    """Return the exit code. Call `on_start` once any earlier run has been removed from `results`."""
    tests_digest = compute_tests_digest(plan.entries, plan.sources)
    expectations = Expectations(expectation_files, ())

    async def start_on_backend(backend: Backend) -> int:
        if backend.embedded_runtime_reason and not (target.allows_fallback or target.is_embedded):
            raise UsageError(
                f"{backend.embedded_runtime_reason}; only --platform {EMBEDDED} selects the embedded runtime"
            )
        selected = choose_devices(backend.inventory, target.platform, target.devices)
        devices = [device.limit_version(target.version) for device in selected]
        for device in devices:  # A mismatched cluster is rejected before anything is overwritten.
            expectations.check_platform(device.platform)
            await backend.select_device(device)
        record = (
            plan.selection
            | serialize_options(options)
            | {"cl_version": target.version and format_version(target.version)}
        )
        record["tests_digest"] = tests_digest
        with ExitStack() as locks:
            root_writer = locks.enter_context(create_results(results, overwrite, plan.input_files))
            on_start()
            runs = []
            for device in devices:
                writer, run_name = root_writer, name
                if target.is_multi_device:
                    path = results / layout.make_file_name(f"{device.address} {device.name}")[:80]
                    writer = locks.enter_context(create_results(path, overwrite, plan.input_files))
                    run_name = f"{name}/{path.name}"
                planned = {entry.name: Result(entry.name, Outcome(Status.NOTRUN)) for entry in plan.entries}
                info = build_run_info(device, backend, options.settings)
                run = Run(run_name, info, record, time.time(), results=planned, expectation_files=expectation_files)
                writer.journal.write_header(run)
                runs.append(DeviceRun(run, device, writer))
            if target.is_multi_device:
                root_writer.journal.write_device_list([run.writer.path.name for run in runs])
                root_writer.journal.sync_to_disk()
            print_device_list(devices, backend.inventory, backend.embedded_runtime_reason)
            return await execute_runs(runs, plan, options, backend)

    return run_with_backend(start_on_backend, options.env, target.platform, options.scheduler)
