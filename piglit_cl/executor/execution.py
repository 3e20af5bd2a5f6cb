"""Runs one test in the current process, for a worker or for `piglit-cl debug`."""

import gc
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from piglit_cl.core.errors import TestError
from piglit_cl.framework.context import TestContext
from piglit_cl.framework.protocol import ScopeEntered
from piglit_cl.framework.run_request import Lookup, RunTest
from piglit_cl.framework.selection import ReplayRequired, SharingMode
from piglit_cl.framework.test import Test
from piglit_cl.opencl.session import Session
from piglit_cl.planning.loader import load_module_tests, load_profile


def execute_test(request: RunTest, session: Session, send: Callable[[object], None]) -> TestContext:
    """Return the context of the finished test. `send` receives the progress messages."""
    send(ScopeEntered())
    context = TestContext(request, session, send)

    def run_test_body() -> None:
        request.requires.check_device(context.device)
        test = request.test if isinstance(request.test, Test) else _find_test(request.test)
        test.run_in_worker(context)

    try:
        context.run_and_set_outcome(run_test_body)
    except ReplayRequired:
        replay = replace(request, sharing_mode=SharingMode.REPLAYED, finished=context.subtest_statuses)
        return execute_test(replay, session, send)
    # Releases the test's OpenCL objects now, so that a crash in a release is attributed to it.
    context.run_and_set_outcome(_collect_garbage)
    context.finish_selection()
    return context


def _collect_garbage() -> None:
    gc.collect()


@cache
def _load_tests(file: Path, is_module: bool) -> dict[str, Test]:
    if is_module:
        return {test.name: test for test in load_module_tests(file)}
    return {entry.name: entry.test for entry in load_profile(file).list_entries()}


def _find_test(lookup: Lookup) -> Test:
    if lookup.name not in (tests := _load_tests(lookup.file, lookup.is_module)):
        raise TestError(f"{lookup.file} has no test '{lookup.name}' in a worker; it must build the same tree each time")
    return tests[lookup.name]
