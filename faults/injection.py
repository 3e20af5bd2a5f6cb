"""Tests that wrap the suite's tests in a worker. They report through the `covered` list of their result."""

import ctypes
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from typing import Any
from unittest.mock import patch

import numpy as np

from faults import api_hooks, extension_bugs, kernel_bugs, limit_bugs, second_bugs
from faults.api_bugs import get_entry_point
from faults.bug import KERNEL_KINDS, Bug
from faults.builtin_bugs import BuiltinFaultSite
from faults.dispatch import DispatchTable, InterceptedCall, map_array
from faults.perturbation import Perturbation
from faults.spirv_rewriter import is_valid_module, parse_sites, rewrite_module
from faults.sweep_rewriter import SweepRewriter
from faults.wrapper import WrapperRewriter
from piglit_cl.executor.execution import _find_test
from piglit_cl.framework.context import TestContext
from piglit_cl.framework.run_request import Lookup
from piglit_cl.framework.test import Test
from piglit_cl.opencl.objects import Device
from piglit_cl.opencl.resources import ResourceTracker
from piglit_cl.results.model import Result
from piglit_cl.spec import get_extension_entry_points

#: Coverage marker: the bug reached a call or a source that it changes.
TRIGGERED = "triggered"
#: Coverage marker: a build failed while sources were being rewritten.
BUILD_FAILED = "build failed"
#: Separates the fields of a reported item.
FIELD_SEPARATOR = "\t"
get_dispatch_table = cache(DispatchTable)


@dataclass(frozen=True)
class Injection:
    """The data that a worker needs to inject a bug."""

    bug: Bug
    #: For a bug in a row of the builtin table.
    perturbation: Perturbation | None = None
    #: For a second bug in an API test: the index of the faulty call among those to the test's entry points.
    call_index: int = 0


def report_fields(context: TestContext, tag: str, *fields: str) -> None:
    context.record_coverage(FIELD_SEPARATOR.join((tag, *fields)))


def read_fields(result: Result, tag: str) -> list[tuple[str, ...]]:
    """Return the fields of each `report_fields` call with `tag`."""
    return [tuple(item.split(FIELD_SEPARATOR)[1:]) for item in result.covered if item.startswith(tag + FIELD_SEPARATOR)]


class _UncachedDevice(Device):
    """Workers are reused, so a cached query would hide a bug from its trial, or leak its value into later jobs."""

    def __getattr__(self, name: str) -> Any:
        return getattr(Device(self.int_ptr, self.platform), name)


def _run_selected(
    test: Test | Lookup, context: TestContext, is_selected: Callable[[str], bool] = lambda name: True
) -> None:
    """Subtests that are not selected get no result, and a sweep omits their overloads from its kernel."""
    device = context.session.device
    with (
        patch.object(context, "is_skipped", lambda name: not is_selected(name)),
        patch.object(context.session, "device", _UncachedDevice(device.int_ptr, device.platform)),
    ):
        (test if isinstance(test, Test) else _find_test(test)).run_in_worker(context)


@dataclass
class SubtestLister(Test):
    """Reports the names of a test's subtests, and runs none of them."""

    test: Test | Lookup

    def run_in_worker(self, context: TestContext) -> None:
        def report_name(name: str) -> bool:
            report_fields(context, "subtest", name)
            return False

        _run_selected(self.test, context, report_name)


@dataclass
class CallCounter(Test):
    """Runs one subtest on the clean driver, and reports each call to `entry_points` before the driver gets it."""

    test: Test | Lookup
    subtest_name: str
    entry_points: Sequence[str]

    def run_in_worker(self, context: TestContext) -> None:
        indices = itertools.count()

        def count_call(call: InterceptedCall) -> None:
            # Cleanup calls after the subtest's last check cannot affect its result.
            if not release.called:
                report_fields(context, "count", str(next(indices)))
            call.dispatch_to_driver()

        with (
            patch.object(ResourceTracker, "release", autospec=True, side_effect=ResourceTracker.release) as release,
            get_dispatch_table(context.session.device.int_ptr).install_hook(self.entry_points, count_call),
        ):
            _run_selected(self.test, context, lambda name: name == self.subtest_name)


@dataclass
class InjectionPointRecorder(Test):
    """Runs a test on the clean driver, and reports the injection points that each subtest reaches."""

    test: Test | Lookup

    def run_in_worker(self, context: TestContext) -> None:
        def record_call(call: InterceptedCall) -> None:
            for injection_point in api_hooks.iter_injection_points(call):
                context.record_coverage(injection_point + FIELD_SEPARATOR + context.current_subtest)

        table = get_dispatch_table(context.session.device.int_ptr)
        with table.install_hook([*table.names, *get_extension_entry_points()], record_call):
            _run_selected(self.test, context)


@dataclass
class LimitRecorder(Test):
    """Like InjectionPointRecorder, for the limits that each subtest's launches reach."""

    test: Test | Lookup

    def run_in_worker(self, context: TestContext) -> None:
        def record_points(injection_points: list[str]) -> bool:
            for injection_point in injection_points:
                context.record_coverage(injection_point + FIELD_SEPARATOR + context.current_subtest)
            return False

        table = get_dispatch_table(context.session.device.int_ptr)
        with table.install_hook(limit_bugs.ENTRY_POINTS, limit_bugs.LimitHook(record_points)):
            _run_selected(self.test, context)


@dataclass
class FaultInjectedTest(Test):
    """Runs a test with an injected bug."""

    test: Test | Lookup
    #: The subtests to run, or None for all.
    selected: frozenset[str] | None = None
    #: If None, nothing is intercepted.
    injection: Injection | None = None
    #: If false, this is the control: calls are intercepted and sources rewritten, but results do not change.
    is_enabled: bool = False

    def run_in_worker(self, context: TestContext) -> None:
        with ExitStack() as stack:
            for names, hook in self._iter_hooks(self.injection, context) if self.injection else ():
                stack.enter_context(get_dispatch_table(context.session.device.int_ptr).install_hook(names, hook))
            _run_selected(self.test, context, lambda name: self.selected is None or name in self.selected)

    def _iter_hooks(
        self, injection: Injection, context: TestContext
    ) -> Iterator[tuple[list[str], Callable[[InterceptedCall], None]]]:
        """Yield each hook with the entry points that it intercepts."""

        def should_inject() -> bool:
            context.record_coverage(TRIGGERED)
            return self.is_enabled

        def report_failed_build(call: InterceptedCall) -> None:
            call.dispatch_to_driver()
            if call.code:
                context.record_coverage(BUILD_FAILED)

        bug = injection.bug
        if injection.perturbation:
            sweep_rewriter = SweepRewriter(BuiltinFaultSite.from_bug(bug), injection.perturbation, self.is_enabled)
            yield ["clCreateProgramWithSource"], _create_source_hook(sweep_rewriter, should_inject)
        elif bug.kind in KERNEL_KINDS:
            rewriter = WrapperRewriter(bug.subject, kernel_bugs.get_fault(bug), self.is_enabled)
            yield ["clCreateProgramWithSource"], _create_source_hook(rewriter, should_inject)
            yield ["clBuildProgram"], report_failed_build
        elif bug.kind == "second":
            hook = second_bugs.LastCallHook(bug.details[0], injection.call_index, should_inject)
            yield second_bugs.list_entry_points(bug), hook
        elif bug.kind == "spirv":
            yield ["clCreateProgramWithIL", "clCreateProgramWithILKHR"], _create_module_hook(bug, should_inject)
        elif bug.kind == "limit":
            point = limit_bugs.get_injection_point(bug)
            limit_hook = limit_bugs.LimitHook(lambda points: point in points and should_inject(), bug.details[2])
            yield limit_bugs.ENTRY_POINTS, limit_hook
        else:
            bug = extension_bugs.get_api_bug(bug) if bug.kind == "extension" else bug
            api_hook = api_hooks.ApiFaultHook(bug, should_inject, lambda: context.current_subtest)
            yield [get_entry_point(bug).name], api_hook


def _create_module_hook(bug: Bug, should_inject: Callable[[], bool]) -> Callable[[InterceptedCall], None]:
    def rewrite_il(call: InterceptedCall) -> None:
        module = rewrite_module(parse_sites(ctypes.string_at(call.args["il"], call.args["length"])), bug)
        if module and is_valid_module(module) and should_inject():
            call.dispatch_to_driver(il=np.frombuffer(module, np.uint8))
        else:
            call.dispatch_to_driver()

    return rewrite_il


def _create_source_hook(
    rewrite: Callable[[bytes], bytes | None], should_inject: Callable[[], bool]
) -> Callable[[InterceptedCall], None]:
    def rewrite_source(call: InterceptedCall) -> None:
        count, sizes = call.args["count"], call.args["lengths"]
        strings = map_array(call.args["strings"], np.uintp, count).tolist()
        lengths = map_array(sizes, np.uintp, count).tolist() if sizes else [0] * count
        source = rewrite(b"".join(ctypes.string_at(string, length or -1) for string, length in zip(strings, lengths)))
        if source is None:
            call.dispatch_to_driver()
        else:
            should_inject()
            text = np.frombuffer(source + b"\0", np.uint8)
            call.dispatch_to_driver(count=1, strings=np.array([text.ctypes.data], np.uintp), lengths=0)

    return rewrite_source
