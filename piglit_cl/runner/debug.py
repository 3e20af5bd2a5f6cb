"""Runs one test or subtest in this process, with no timeout and no crash handler."""

import os
import sys
import textwrap
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from piglit_cl.core.device import DeviceInfo
from piglit_cl.core.errors import Failure, UsageError
from piglit_cl.core.printing import print_escaped
from piglit_cl.core.process_utils import flush_output
from piglit_cl.core.settings import Settings
from piglit_cl.executor.execution import execute_test
from piglit_cl.executor.target import choose_devices, get_embedded_overrides
from piglit_cl.formats.external import ExecTest
from piglit_cl.framework.protocol import SubtestDone, WorkerAborted
from piglit_cl.framework.run_request import RunTest
from piglit_cl.framework.selection import SharingMode
from piglit_cl.opencl import icd
from piglit_cl.opencl.call_logging import CallPrinter, ProgramDumper
from piglit_cl.opencl.discovery import enumerate_devices
from piglit_cl.opencl.library import load_opencl_library
from piglit_cl.opencl.raw import register_observer
from piglit_cl.opencl.session import Session
from piglit_cl.planning.plan import Plan
from piglit_cl.planning.profile import ProfileEntry
from piglit_cl.results.model import SEPARATOR, Outcome, Status
from piglit_cl.runner.start import DeviceTarget

_MAX_LISTED_TESTS = 10


def debug_test(
    plan: Plan,
    target: DeviceTarget,
    settings: Settings,
    env: Mapping[str, str],
    dump_directory: Path | None,
    prints_calls: bool,
) -> int:
    """Return the exit code, as for a run."""
    entry = _get_single_entry(plan)
    device = _select_device(target, {**env, **entry.env})
    print_escaped(f"Testing {device}")
    with ExitStack() as observers:
        if dump_directory:
            observers.enter_context(register_observer(ProgramDumper(dump_directory)))
        if prints_calls:
            observers.enter_context(register_observer(CallPrinter()))
        try:
            session = Session(device)
        except Failure as failure:
            raise UsageError(f"cannot open the device: {failure}") from failure
        printer = _OutcomePrinter(entry)
        request = RunTest(
            entry.name,
            entry.test.requires,
            settings,
            has_wait_timeouts=False,
            subtest_filter=entry.subtest_filter,
            test=entry.test,
        )
        for partition in entry.test.get_partitions(settings):
            _run_partition(replace(request, partition=partition), session, printer)
    return printer.get_exit_code()


def _get_single_entry(plan: Plan) -> ProfileEntry:
    if len(plan.entries) > 1:
        listing = "".join(f"\n  {entry.name}" for entry in plan.entries[:_MAX_LISTED_TESTS])
        raise UsageError(f"debug runs one test, but the name matches {len(plan.entries)}, such as:{listing}")
    (entry,) = plan.entries
    if isinstance(entry.test, ExecTest):
        raise UsageError(
            f"{entry.name} is an external program; debug it directly, in {entry.test.working_directory}: {entry.test}"
        )
    return entry


def _select_device(target: DeviceTarget, env: Mapping[str, str]) -> DeviceInfo:
    """Set `env` in this process, and load the drivers that a worker would."""
    if late := [name for name in env if name.startswith("LD_") and env[name] != os.environ.get(name)]:
        raise UsageError(
            f"{late[0]} takes effect only when a process starts; set it in the shell: {late[0]}={env[late[0]]}"
        )
    os.environ.update(env)
    uses_embedded = target.is_embedded or not (icd.list_registrations(os.environ) or load_opencl_library().path)
    os.environ.update(get_embedded_overrides() if uses_embedded else icd.get_loader_overrides(os.environ))
    if os.environ.get("OCL_ICD_FILENAMES") == "":  # An empty list makes ocl-icd abort.
        del os.environ["OCL_ICD_FILENAMES"]
    devices = choose_devices(enumerate_devices(), target.platform, target.devices)
    if len(devices) > 1:
        raise UsageError("debug runs on one device, but --device selects several")
    return devices[0].limit_version(target.version)


def _run_partition(request: RunTest, session: Session, printer: "_OutcomePrinter") -> None:
    """A program of the subtest's own is easier to debug, and cannot crash because of another subtest."""
    context = execute_test(replace(request, sharing_mode=SharingMode.ISOLATED), session, printer.handle_message)
    if context.selector.has_isolated and max(context.outcome.status, *printer.statuses, Status.SKIP) is Status.PASS:
        print_escaped("That was a program of its own. Running the program that it shares with other subtests in a run.")
        context = execute_test(request, session, printer.handle_message)
    if context.outcome.status is not Status.PASS or not (context.subtest_statuses or printer.statuses):
        printer.print_outcome(request.name, context.outcome)


class _OutcomePrinter:
    def __init__(self, entry: ProfileEntry) -> None:
        self._entry = entry
        self.statuses: set[Status] = set()

    def handle_message(self, message: object) -> None:
        if isinstance(message, SubtestDone) and self._entry.subtest_filter.is_selected(message.name):
            self.print_outcome(self._entry.name + SEPARATOR + message.name, message.outcome)
        elif isinstance(message, WorkerAborted):
            self.print_outcome(self._entry.name, message.outcome)
            print_escaped("piglit-cl: the process or its OpenCL context is no longer usable", sys.stderr)
            os._exit(1 if message.outcome.status.is_driver_failure else 2)

    def print_outcome(self, name: str, outcome: Outcome) -> None:
        flush_output()
        self.statuses.add(outcome.status)
        print_escaped(f"{outcome.status.value}: {name}\n{textwrap.indent(outcome.message, '    ')}".rstrip())

    def get_exit_code(self) -> int:
        if Status.ERROR in self.statuses or self.statuses <= {Status.SKIP}:
            return 2
        return int(max(self.statuses).is_worse_than_pass)
