"""Runs subtests with a bug, with its control and on the clean driver, and classifies the result as a gate would."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from faults.bug import Bug
from faults.injection import BUILD_FAILED, TRIGGERED, FaultInjectedTest, Injection
from piglit_cl.executor.jobs import Job
from piglit_cl.executor.pool import WorkerPool
from piglit_cl.framework.run_request import Lookup
from piglit_cl.framework.test import Test
from piglit_cl.results.model import SEPARATOR, Outcome, Result, Status
from piglit_cl.results.signature import find_differences

CAUGHT, SURVIVED = "caught", "survived"
#: The subtests that can observe the bug also fail on the clean driver, with the same status and signature.
MASKED = "masked"
#: An injector error: the control fails a subtest, or the rewritten source produces no values.
BROKEN = "broken"


@dataclass(frozen=True)
class TrialResult:
    bug: str
    outcome: str
    platform: str = ""
    #: The subtest that determined the outcome, and its message.
    subtest: str = ""
    message: str = ""
    seconds: float = 0.0


def create_trial_result(bug: Bug, outcome: str, result: Result, subtest: str) -> TrialResult:
    message = result.subtests.get(subtest, result.outcome).message
    return TrialResult(str(bug), outcome, subtest=result.name + SEPARATOR + subtest, message=message)


def wrap_job(job: Job, wrap: Callable[[Test | Lookup], Test]) -> Job:
    """With shares_worker=False, a failure is not retried in a fresh worker. The control run confirms it instead."""
    return replace(job.with_request(test=wrap(job.request.test)), shares_worker=False)


def is_unexpected(clean: Outcome, actual: Outcome) -> bool:
    """Return whether a gate whose baseline records the failure `clean` rejects `actual`."""
    return actual.status is not clean.status or bool(find_differences(clean.signature, actual.signature))


@dataclass(frozen=True)
class Trial:
    """One bug injected into one test."""

    pool: WorkerPool
    job: Job
    bug: Bug
    injection: Injection
    #: Subtests that always run too, because they share a kernel with the selected ones.
    batched_subtests: Collection[str] = ()
    #: Whether an outcome with the bug counts as evidence. A failed build of the rewritten source does not.
    is_evidence: Callable[[Outcome], bool] = lambda outcome: True

    async def run_subtests(
        self, names: Collection[str], injection: Injection | None, is_enabled: bool = False
    ) -> Result:
        selected = frozenset((*names, *self.batched_subtests))
        return await self.pool.run(
            wrap_job(self.job, lambda test: FaultInjectedTest(test, selected, injection, is_enabled))
        )

    async def evaluate_subtests(self, names: Sequence[str], clean: Result | None = None) -> TrialResult | None:
        """Return None if the bug fails none of the subtests `names`.

        `clean` is their result on the clean driver, if it is known. A failure there may then also end in a pass.
        """
        injected = await self.run_subtests(names, self.injection, is_enabled=True)
        if TRIGGERED not in injected.covered:
            return None
        names = [name for name in names if name in injected.subtests]
        changed = [
            name
            for name in names
            if injected.subtests[name].status.is_driver_failure
            or (clean and clean.subtests[name].status.is_driver_failure)
        ]
        errors = [name for name in names if injected.subtests[name].status is Status.ERROR]
        if not changed:
            return create_trial_result(self.bug, BROKEN, injected, errors[0]) if errors else None
        if clean and not any(is_unexpected(clean.subtests[name], injected.subtests[name]) for name in changed):
            return create_trial_result(self.bug, MASKED, clean, changed[0])
        return await self._compare_with_control(injected, changed, clean)

    async def _compare_with_control(self, injected: Result, names: Sequence[str], clean: Result | None) -> TrialResult:
        control = await self.run_subtests(names, self.injection)
        has_built = BUILD_FAILED not in injected.covered or BUILD_FAILED in control.covered
        evidence = [
            name
            for name in names
            if has_built
            and injected.subtests[name].status is not Status.ERROR
            and self.is_evidence(injected.subtests[name])
        ]

        def get_outcome(result: Result, name: str) -> Outcome:
            return result.subtests.get(name, Outcome(Status.INCOMPLETE))

        def is_failure(result: Result, name: str) -> bool:
            return get_outcome(result, name).status > Status.WARN

        for name in evidence:
            is_baselined = clean and is_failure(clean, name)
            if is_failure(injected, name) and not is_failure(control, name) and not is_baselined:
                return create_trial_result(self.bug, CAUGHT, injected, name)
        clean = clean or await self.run_subtests(names, None)
        for name in evidence:
            baseline = get_outcome(clean, name)
            if not is_unexpected(baseline, get_outcome(control, name)) and is_unexpected(
                baseline, injected.subtests[name]
            ):
                return create_trial_result(self.bug, CAUGHT, injected, name)
        if passing := [name for name in names if not is_failure(clean, name)]:
            return create_trial_result(
                self.bug, BROKEN, control if is_failure(control, passing[0]) else injected, passing[0]
            )
        return create_trial_result(self.bug, MASKED, clean, names[0])
