"""The interface between a running test and its worker. It converts the test's exceptions to outcomes."""

import math
import os
import re
import traceback
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import numpy as np

from piglit_cl import spec
from piglit_cl.core.errors import DriverError, Failure, Skip, TestError, UsageError
from piglit_cl.core.failure import DEFAULT_ACTIVITY, FailureDetail
from piglit_cl.core.paths import OWN_TESTS, PACKAGE
from piglit_cl.core.process_utils import flush_output
from piglit_cl.framework.protocol import (
    ActivityChanged,
    Covered,
    Idle,
    ScopeEntered,
    SubtestDone,
    TestParameters,
    WorkerAborted,
)
from piglit_cl.framework.selection import SubtestSelector
from piglit_cl.opencl.compile_modes import build_program
from piglit_cl.opencl.memory import OutOfBoundsWrite
from piglit_cl.opencl.offline_build import build_offline
from piglit_cl.opencl.program_source import ProgramSource
from piglit_cl.opencl.session import ApiError, BuildError, Program, Session
from piglit_cl.results.deqp_format import SKIPPED, format_listed_name
from piglit_cl.results.model import SEPARATOR, Outcome, Status, normalize_name_level
from piglit_cl.results.patterns import is_listed

#: Fractions of the test's timeout: for one short call or callback, and for one that the baseline expects to hang.
_WAIT_FRACTION, _EXPECTED_HANG_FRACTION = 1 / 12, 1 / 120
_TRIVIAL_KERNEL = b"kernel void check_options(global int *out) { *out = 0; }"


class TestContext:
    __test__ = False  # Not for pytest to collect.

    def __init__(self, request: TestParameters, session: Session, send: Callable[[object], None]) -> None:
        self._request, self._send = request, send
        self._names: Counter[str] = Counter()
        self.subtest_statuses = dict(request.finished)
        self.fatal_steps = request.fatal_steps
        #: The outcome of each shared step that this worker has run.
        self.step_outcomes: dict[str, Outcome] = {}
        self.selector = SubtestSelector(request.subtest_filter, request.sharing_mode)
        for name in request.finished:
            self.selector.mark_finished(name)
        self._activity = DEFAULT_ACTIVITY
        self._covered: set[str] = set()
        self._covered_source: bytes | None = None
        self._scope = ScopeEntered()
        self.session = session
        self.device = session.info
        self.settings = request.settings
        self.partition = request.partition
        self.outcome = Outcome(Status.PASS)
        #: Whether `outcome` summarizes the subtests, as an external program's result does.
        self.has_summary_outcome = False
        self.needs_worker_restart = False
        #: Set by a subtest that may legally leave the OpenCL context unusable.
        self.needs_context_check = False

    def rng(self, purpose: str, seed: int | None = None) -> np.random.Generator:
        """Depends only on `purpose` and `seed` (default: --seed), so a test draws the same values however it is run."""
        return np.random.default_rng(
            [self.settings.seed if seed is None else seed, zlib.crc32(purpose.encode(errors="surrogateescape"))]
        )

    def run_and_classify(self, body: Callable[[], Outcome | None]) -> Outcome:
        try:
            outcome = body()
            self.session.finish_queue()
        except Skip as skip:
            return Outcome(Status.SKIP, str(skip))
        except (TestError, UsageError) as error:
            return Outcome(Status.ERROR, str(error))
        except (Failure, ApiError) as failure:
            unexplained = isinstance(failure, OutOfBoundsWrite | DriverError | ApiError)
            self.needs_worker_restart |= unexplained and not isinstance(failure, BuildError)
            failure = failure if isinstance(failure, Failure) else Failure(failure)
            return Outcome.from_detail(Status.FAIL, failure.detail, signature=failure.signature)
        except AssertionError as failure:
            frame = traceback.extract_tb(failure.__traceback__)[-1]
            is_internal = any(map(Path(frame.filename).is_relative_to, (PACKAGE, OWN_TESTS)))
            message = f"{frame.filename}:{frame.lineno}: {frame.line}\n{failure}".strip()
            return Outcome(Status.ERROR if is_internal else Status.FAIL, message)
        except Exception as error:
            self.needs_worker_restart = True
            frames = traceback.format_exception(type(error), error, error.__traceback__, limit=-3)
            return Outcome(Status.ERROR, "".join([frames[-1], *frames[1:-1]]).strip())
        return outcome or Outcome(Status.PASS)

    def set_test_outcome(self, outcome: Outcome) -> None:
        """Set the outcome outside subtests, unless `outcome` is a pass or a status worse than pass is already set."""
        if not self.outcome.status.is_worse_than_pass and outcome.status is not Status.PASS:
            self.outcome = outcome.with_defaults(self._activity)

    def run_and_set_outcome(self, body: Callable[[], None]) -> None:
        self.set_test_outcome(self.run_and_classify(body))

    def make_unique_name(self, name: str) -> str:
        """Append a number to a repeated subtest name, so that one result cannot replace another."""
        name = normalize_name_level(name) or "unnamed"
        self._names[name] += 1
        return name if self._names[name] == 1 else self.make_unique_name(f"{name} ({self._names[name]})")

    @property
    def current_subtest(self) -> str:
        return self._scope.subtest or ""

    @property
    def timeout(self) -> float:
        """Seconds after which the supervisor ends the current subtest."""
        return self._request.timeout

    @property
    def wait_timeout(self) -> float:
        """Seconds after which a short call, command or callback of the current subtest counts as hung."""
        if not self._request.has_wait_timeouts:
            return math.inf
        name = format_listed_name(self._request.name + SEPARATOR + self.current_subtest)
        return self.timeout * (_EXPECTED_HANG_FRACTION if name in self._request.expected_timeouts else _WAIT_FRACTION)

    @contextmanager
    def describe_activity(self, activity: FailureDetail) -> Iterator[None]:
        """Give defaults to the detail of any failure, crash or timeout in the block. Use it on the main thread."""
        outer = self._activity
        self._activity = activity.with_defaults(outer)
        self._send(ActivityChanged(self._activity))
        try:
            yield
        except Failure as failure:
            failure.detail = failure.detail.with_defaults(self._activity)
            raise
        finally:
            self._activity = outer
            self._send(ActivityChanged(outer))

    def report_idle(self) -> None:
        """Let another job start while this test waits. Call it from the test's main thread."""
        self._send(Idle())

    def get_subtest_status(self, name: str) -> Status | None:
        """Return the subtest's status from this worker or an earlier one, or None if it has not finished."""
        return self.subtest_statuses.get(name)

    def is_pending(self, name: str) -> bool:
        """Whether the subtest is selected, and has not finished."""
        is_selected = self.selector.is_named(name) or self.selector.runs_all
        return is_selected and name not in self.subtest_statuses and not self.is_skipped(name)

    def is_skipped(self, name: str) -> bool:
        """Whether -x or --skips lists the subtest. The latter reports it as skipped."""
        if self.selector.is_excluded(name):
            return True
        skips = self._request.skips
        if not (skips and is_listed(self._request.name + SEPARATOR + name, skips)):
            return False
        self._send_subtest_outcome(name, SKIPPED)
        return True

    def report_subtest(self, name: str, outcome: Outcome) -> None:
        """Send `outcome`, unless the subtest already has one."""
        if self.selector.is_excluded(name) or not self.is_skipped(name):
            self._send_subtest_outcome(name, outcome)

    def finish_selection(self) -> None:
        """Set the outcome of a test that has ended to an error if a selected subtest does not exist."""
        is_selected = self.selector.filter.is_selected
        omitted_statuses = {status for name, status in self.subtest_statuses.items() if not is_selected(name)}
        if self.has_summary_outcome and self.outcome.status in omitted_statuses:
            self.outcome = Outcome(Status.PASS)
        if self.outcome.status is not Status.PASS or not self.selector.filter:
            return
        if message := self.selector.describe_unknown_names():
            self.outcome = Outcome(Status.ERROR, message)
        elif self.partition is None and not any(map(is_selected, self.subtest_statuses)):
            self.outcome = Outcome(Status.SKIP, "no subtest is selected")

    def _send_subtest_outcome(self, name: str, outcome: Outcome) -> None:
        if name not in self.subtest_statuses:
            self.subtest_statuses[name] = outcome.status
            self.selector.mark_finished(name)
            self._send(SubtestDone(name, outcome.with_defaults(self._activity)))

    def subtest(self, name: str, body: Callable[[], Outcome | None]) -> None:
        """Run `body` as a subtest. If the worker exits in it, a new worker runs the test without this subtest."""
        name = self.make_unique_name(name)
        if self.is_pending(name):
            with self._enter_scope(ScopeEntered(subtest=name)):
                self.report_subtest(name, self._run_with_health_check(body))

    def run_shared_step(self, key: str, body: Callable[[], Outcome | None]) -> Outcome:
        """Run work that subtests share.

        If the worker exits in `body`, a new worker restarts the test, and this call returns that crash or timeout.
        """
        if self.is_fatal_step(key):
            return self.fatal_steps[key]
        with self._enter_scope(ScopeEntered(step=key)):
            self.step_outcomes[key] = self._run_with_health_check(body)
        return self.step_outcomes[key]

    def is_fatal_step(self, key: str) -> bool:
        return key in self.fatal_steps

    def _run_with_health_check(self, body: Callable[[], Outcome | None]) -> Outcome:
        """Abort the worker if `body` left the OpenCL context unusable, so that later subtests do not fail for that."""
        outcome = self.run_and_classify(body)
        needs_check = self.needs_context_check or (self.needs_worker_restart and outcome.status.is_worse_than_pass)
        self.needs_context_check = False
        if needs_check and not self.session.is_context_usable():
            self.abort_worker(outcome)
        return outcome

    def abort_worker(self, outcome: Outcome) -> NoReturn:
        """End the current subtest or step with `outcome`. The test continues in a new worker."""
        flush_output()
        self._send(WorkerAborted(outcome))
        os._exit(0)

    def record_coverage(self, item: str) -> None:
        if item not in self._covered:
            self._covered.add(item)
            self._send(Covered(item))

    def build(self, source: ProgramSource, options: str) -> Program:
        """Build `source` as --compile-mode specifies."""
        self.check_build_options()
        if self.settings.compile_mode == "spirv":
            is_valid = self._activity.is_valid_use is not False
            command = self.settings.il_compiler
            return build_offline(self.session, source, options, command, is_valid, self.timeout, self.reset_timeout)
        return build_program(self.settings.compile_mode, self.session, source, options)

    def check_build_options(self) -> None:
        """Raise TestError if --build-options keep a trivial kernel from building. Each worker tries that once."""
        options = self.settings.build_options
        if options and (error := self.session.get_cached("options", options, lambda: self._find_option_error(options))):
            raise TestError(f"the driver rejects --build-options '{options}': {error}")

    def _find_option_error(self, options: str) -> str:
        def try_build(options: str) -> str:
            try:
                self.session.build(_TRIVIAL_KERNEL, options)
            except DriverError as error:
                return str(error)
            return ""

        error = try_build(options)
        return error if error and not try_build("") else ""

    def record_builtin_coverage(self, source: bytes) -> None:
        """Record the builtins that a launched `source` calls. Value builtins count only in sweeps."""
        if source is self._covered_source:
            return
        self._covered_source = source
        code = re.sub(rb"/\*.*?\*/|//[^\n]*", b" ", source, flags=re.DOTALL)
        called = {name.decode() for name in re.findall(rb"\b(\w+)\s*\(", code)}
        for section, names in spec.get_builtins().items():
            for name in () if section in spec.VALUE_SECTIONS else called.intersection(names):
                self.record_coverage(f"builtin {section} {name}")

    def reset_timeout(self) -> None:
        """Restart the timeout, as a long sweep does between launches."""
        self._send(self._scope)

    @contextmanager
    def _enter_scope(self, scope: ScopeEntered) -> Iterator[None]:
        outer, self._scope = self._scope, scope
        self._send(scope)
        yield
        self._scope = outer
        self._send(outer)
