"""The view of the `cl` fixture that a Python test receives: pyopencl objects, subtests and shared steps."""

import hashlib
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar, cast

import pyopencl

from piglit_cl.core.errors import Skip, TestError
from piglit_cl.framework.context import TestContext
from piglit_cl.numeric.types import Array
from piglit_cl.opencl.objects import Program, Queue
from piglit_cl.opencl.program_source import ProgramSource
from piglit_cl.opencl.pyopencl_view import to_pyopencl
from piglit_cl.opencl.resources import ResourceTracker
from piglit_cl.results.model import Outcome, Status, normalize_name_level
from piglit_cl.testing.fixture import Fixture
from piglit_cl.testing.shared_steps import SharedFailure, catch_shared_failure
from piglit_cl.testing.waiting import Waiter

Result = TypeVar("Result")


class KernelFixture(Fixture):
    def __init__(self, context: TestContext) -> None:
        session = context.session
        self._test_resources = ResourceTracker(session.queue.int_ptr)
        super().__init__(context, self._test_resources, session, Waiter(context))
        self._notes: list[str] = []
        self._step_results: dict[str, object] = {}
        self._step_outcomes: dict[str, Outcome] = {}

    @cached_property
    def device(self) -> pyopencl.Device:
        return to_pyopencl(self._session.device)

    @cached_property
    def context(self) -> pyopencl.Context:
        """Shared with other tests."""
        return to_pyopencl(self._session.context)

    @cached_property
    def queue(self) -> pyopencl.CommandQueue:
        """Shared with other tests."""
        return to_pyopencl(self._session.queue)

    def _get_default_queue(self) -> Queue:
        return self._session.queue

    def _convert_program(self, program: Program) -> pyopencl.Program:
        return to_pyopencl(program)

    def buffer(self, data: Array) -> pyopencl.Buffer:
        return to_pyopencl(self.create_buffer(data))

    def build_once(
        self, source: str | ProgramSource, options: str = "", *, language: str | None = None
    ) -> pyopencl.Program:
        """Like `build`, for subtests that share a program. Each gets the failure, crash or timeout of the one build.

        The arguments must be the same when the test continues in a new worker.
        """
        digest = hashlib.sha256(repr((source, options, language)).encode()).hexdigest()
        return self.run_once(f"shared build {digest[:16]}", lambda: self.build(source, options, language=language))

    def run_once(self, key: str, body: Callable[[], Result]) -> Result:
        """Call `body` as the shared step `key`. Later calls return its result, or raise its outcome again."""

        def store_result() -> None:
            self._step_results[key] = body()

        if key not in self._step_outcomes:
            self._step_outcomes[key] = self._run_shared_step(key, store_result)
        outcome = self._step_outcomes[key]
        if outcome.status is Status.PASS:
            return cast(Result, self._step_results[key])
        if outcome.status.is_driver_failure:
            raise SharedFailure(outcome)
        raise (Skip if outcome.status is Status.SKIP else TestError)(outcome.message)

    def succeeds(self, key: str, body: Callable[..., object], *args: Any) -> bool:
        """Run work that subtests share. Return False if it fails, crashes or hangs.

        A crash or timeout gets a subtest named after `key`, unless another result of the test has that status.
        """
        outcome = self._run_shared_step(f"shared step {key}", lambda: body(*args))
        if outcome.status is Status.ERROR:
            raise TestError(outcome.message)
        return not outcome.status.is_worse_than_pass

    def _run_shared_step(self, key: str, body: Callable[[], object]) -> Outcome:
        """The step's objects belong to the test, since later subtests use them."""
        outer_resources, self.resources = self.resources, self._test_resources
        outcome = self._context.run_shared_step(key, lambda: self.run_abortable(body))
        self.resources = outer_resources
        return outcome

    def run_abortable(self, body: Callable[[], object]) -> Outcome | None:
        """Call `body`. Return the outcome of a shared step that failed in it."""
        with self.abort_on_fatal_failure():
            return catch_shared_failure(body)

    @property
    def depth(self) -> str:
        """The value of --depth."""
        return self._context.settings.depth

    def reset_timeout(self) -> None:
        """Restart the timeout, between the steps of a long subtest."""
        self._context.reset_timeout()

    def add_note(self, text: str) -> None:
        """Add a line to the message that the current subtest gets if it passes."""
        self._notes.append(text)

    def is_excluded(self, subtest_name: str) -> bool:
        """Whether --skips lists the subtest."""
        return self._context.is_skipped(normalize_name_level(subtest_name))

    def has_result(self, subtest_name: str) -> bool:
        """Whether the subtest has finished, in this worker or in an earlier one."""
        return self._context.get_subtest_status(normalize_name_level(subtest_name)) is not None

    def subtest(self, name: str, body: Callable[..., object], *args: Any) -> None:
        """Run `body(*args)` with its own result. The test continues whatever that result is."""

        def run_body() -> Outcome | None:
            try:
                self._notes = []
                outcome = self.run_abortable(lambda: self.run_checked(body, *args))
                return outcome or Outcome(Status.PASS, "\n".join(self._notes))
            finally:
                self.resources.release()

        outer = self.rng, self.resources, self.waiter
        self.rng, self.waiter = self._context.rng(name), Waiter(self._context)
        self.resources = ResourceTracker(self._session.queue.int_ptr, self.resources)
        self._context.subtest(name, run_body)
        self.rng, self.resources, self.waiter = outer
        self.count_check()
