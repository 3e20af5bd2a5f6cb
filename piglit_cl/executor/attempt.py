"""One attempt at a job, which can span several workers."""

import time
from collections.abc import Callable
from dataclasses import replace

from piglit_cl.core.failure import DEFAULT_ACTIVITY, FailureDetail, Phase
from piglit_cl.executor.jobs import Job
from piglit_cl.executor.process import WorkerExitError, WorkerProcess
from piglit_cl.framework.protocol import (
    ActivityChanged,
    Covered,
    Done,
    Idle,
    ScopeEntered,
    SubtestDone,
    TraceSteps,
    WorkerAborted,
)
from piglit_cl.repro.steps import Trace
from piglit_cl.results.deqp_format import format_listed_name
from piglit_cl.results.model import SEPARATOR, WHOLE_TEST, Outcome, Result, Status
from piglit_cl.results.signature import create_check_signature

#: The number of characters of a crashed worker's standard error that a message includes.
STDERR_TAIL_LENGTH = 2000
#: The fraction of the job's timeout for a subtest that the baseline expects to time out.
_EXPECTED_TIMEOUT_FRACTION = 1 / 12


class Attempt:
    """Runs all subtests except `finished_subtests`. After a crash in a subtest or step, a new worker resumes."""

    def __init__(self, job: Job, finished_subtests: dict[str, Outcome], on_idle: Callable[[], None]) -> None:
        self._job, self._on_idle = job, on_idle
        self._fatal_steps: dict[str, Outcome] = {}
        #: The statuses of subtests that ran although they are not selected.
        self._omitted_statuses: dict[str, Status] = {}
        #: The calls in the current worker, if it records them.
        self._trace: Trace | None = None
        self.result = Result(job.request.name, subtests=finished_subtests, start=time.time())
        #: The subtests that failed in a worker that had run other tests.
        self.unconfirmed_failures: set[str] = set()

    @property
    def is_finished(self) -> bool:
        return self.result.outcome.status is not Status.INCOMPLETE

    async def run_in_worker(self, worker: WorkerProcess) -> bool:
        """Return whether `worker` can run another job."""
        is_reused = worker.is_used
        worker.is_used |= self._job.uses_worker
        is_reusable = await self._process_messages(worker, is_reused)
        result = self.result
        result.end = time.time()
        for outcome in (result.outcome, *result.subtests.values()):
            if outcome.status is Status.FAIL and "kind" not in outcome.signature:
                outcome.signature = create_check_signature(outcome.message) | outcome.signature
        if is_reused:
            subtests = result.subtests
            self.unconfirmed_failures = {name for name in subtests if subtests[name].status.is_driver_failure}
            if self._fatal_steps or result.outcome.status.is_driver_failure:
                self.unconfirmed_failures.add(WHOLE_TEST)
        return is_reusable

    async def _process_messages(self, worker: WorkerProcess, is_reused: bool) -> bool:
        result = self.result
        finished = self._omitted_statuses | {name: outcome.status for name, outcome in result.subtests.items()}
        records_trace = not is_reused and (self._job.request.records_trace or self._follows_unexpected_failure())
        self._trace = Trace() if records_trace else None
        await worker.send_request(
            replace(self._job.request, finished=finished, fatal_steps=self._fatal_steps, records_trace=records_trace)
        )
        scope, scope_start, activity = None, time.monotonic(), DEFAULT_ACTIVITY
        # A crash or hang that follows an invalid call in its scope, as in the clean-up, is not one of valid use.
        invalid_scope = None
        try:
            while not isinstance(message := await worker.receive_message(self._get_timeout(scope), scope_start), Done):
                if isinstance(message, WorkerAborted):
                    raise WorkerExitError(message.outcome, None)
                if isinstance(message, SubtestDone):
                    self._record_subtest(message.name, self._add_recording(message.outcome))
                elif isinstance(message, TraceSteps) and self._trace:
                    self._trace.add_steps(message.steps)
                elif isinstance(message, Covered):
                    result.covered = sorted({*result.covered, message.item})
                elif isinstance(message, ActivityChanged):
                    activity = message.activity
                    if activity.phase is Phase.CALL and activity.is_valid_use is False:
                        invalid_scope = scope
                elif isinstance(message, Idle):
                    self._on_idle()
                else:
                    scope, scope_start = message, time.monotonic()
        except WorkerExitError as error:
            # A reused worker that entered no scope exited between jobs, so this test is not the cause.
            if scope is not None or not is_reused:
                if scope and scope == invalid_scope:
                    activity = replace(activity, is_valid_use=False)
                self._record_worker_exit(error, scope or ScopeEntered(), activity, worker)
            return False
        self._collect_output(worker)
        result.outcome = self._add_recording(message.outcome)
        return not message.needs_worker_restart

    def _follows_unexpected_failure(self) -> bool:
        """The subtests after a crash need no confirmation, so recording them now saves an attempt."""
        job = self._job
        if not (job.needs_reproducers and self.result.end):
            return False
        has_failed = any(row.status.is_driver_failure for row in job.find_unexpected_failures(self.result))
        return has_failed or bool(self._fatal_steps and not job.baseline.lines)

    def _add_recording(self, outcome: Outcome) -> Outcome:
        if not (self._trace and outcome.needs_recording):
            return outcome
        from piglit_cl.repro.recording import attach_recording  # Imports pyopencl, which a passing run does not need.

        return attach_recording(outcome, self._trace)

    def _record_subtest(self, name: str, outcome: Outcome) -> None:
        if self._job.request.subtest_filter.is_selected(name):
            self.result.subtests[name] = outcome
        else:
            self._omitted_statuses[name] = outcome.status

    def _get_timeout(self, scope: ScopeEntered | None) -> float:
        request = self._job.request
        names = request.expected_timeouts
        # Any shared step can be the one that hangs. `retry` repeats the job if the shorter timeout expires elsewhere.
        if scope and names and (scope.step or format_listed_name(f"{request.name}{SEPARATOR}{scope.subtest}") in names):
            return self._job.timeout * _EXPECTED_TIMEOUT_FRACTION
        return self._job.timeout

    def _collect_output(self, worker: WorkerProcess) -> None:
        self.result.out += worker.out.read_text()
        self.result.err += worker.err.read_text()

    def _record_worker_exit(
        self, error: WorkerExitError, scope: ScopeEntered, activity: FailureDetail, worker: WorkerProcess
    ) -> None:
        self._collect_output(worker)
        self.result.err += worker.crash_monitor.get_python_traceback()
        if error.returncode is not None:
            log = worker.err.read_scope_text()[-STDERR_TAIL_LENGTH:].strip()
            activity = replace(worker.crash_monitor.get_detail(), log=log).with_defaults(activity)
        outcome = self._add_recording(error.outcome.with_defaults(activity))
        self.result.returncode = error.returncode
        if scope.subtest is not None and scope.subtest not in self.result.subtests | self._omitted_statuses:
            self._record_subtest(scope.subtest, outcome)
        elif scope.step is not None:
            self._fatal_steps[scope.step] = outcome
        else:
            self.result.outcome = outcome
