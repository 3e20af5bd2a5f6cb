"""Classifies how a result changed between two runs. A change depends on those two runs only."""

import re
from enum import Enum
from functools import cache
from typing import NamedTuple

from piglit_cl.results.model import WHOLE_TEST, Outcome, Result, Run, Status

#: The minimum change of a worst error, in ULPs and as a fraction. Smaller changes are rounding in the reference values.
ULP_CHANGE_THRESHOLD = 0.01
#: The texts of the bounds that have no absolute term. Under any other, a legal result near zero has any error in ULPs.
_RELATIVE_BOUND = re.compile(r"correctly rounded.*|.* ulp|none in the specification; .* than \|result\| / \d+")
#: The names of piglit's compiled tests. Its other tests are program files, which piglit-cl runs too.
_PIGLIT_COMPILED_TEST = re.compile(r"(api|custom|interop)@.*|program@[^@]*")
#: What each of piglit's compiled tests prints first, under an `ExecTest` too.
_PIGLIT_BANNER = "## Test: "


class Change(Enum):
    """In order of decreasing priority."""

    REGRESSION = "regression"
    NEW_FAILURE = "new failure"
    MISSING = "missing"
    NEWLY_SKIPPED = "newly skipped"
    LESS_ACCURATE = "less accurate"
    FIX = "fix"
    MORE_ACCURATE = "more accurate"
    MILDER = "milder failure"
    FLAKE = "known flake"
    NEW = "new"

    @property
    def is_bad(self) -> bool:
        return self not in (Change.FIX, Change.MORE_ACCURATE, Change.MILDER, Change.FLAKE, Change.NEW)

    @property
    def plural(self) -> str:
        if self in (Change.REGRESSION, Change.NEW_FAILURE, Change.MILDER, Change.FLAKE):
            return f"{self.value}s"
        return "fixes" if self is Change.FIX else self.value


class State(NamedTuple):
    """Everything about one run's side of a row that a change of status depends on."""

    #: The outcome's status, or else the status that the rest of the test implies.
    status: Status
    has_outcome: bool
    #: False for a subtest that the run's -t or -x left out of a test that ran.
    is_selected: bool
    is_known_flake: bool
    #: See `identify_suite`.
    suite: str


def identify_suite(run: Run, result: Result) -> str:
    """Return the suite that implements `result`'s test, or "" if the name means the same test in both suites."""
    if not _PIGLIT_COMPILED_TEST.fullmatch(result.name):
        return ""
    if run.info.get("suite_version") == "piglit":
        return "piglit"
    return "" if _PIGLIT_BANNER in result.out else "piglit-cl"


def are_different_tests(first_suite: str, second_suite: str) -> bool:
    return bool(first_suite and second_suite) and first_suite != second_suite


def infer_status(result: Result | None, subtest: str) -> Status:
    """Return the status of a row that `result` lacks. A test that skips or crashes at its start has no subtests."""
    if result is None:
        return Status.NOTRUN
    if not subtest:
        return result.status
    if subtest == WHOLE_TEST:
        return result.outcome.status if result.outcome.status.is_worse_than_pass else min(result.status, Status.PASS)
    return Status.SKIP if not result.subtests and result.outcome.status is Status.SKIP else Status.NOTRUN


@cache
def compare_states(old: State, new: State) -> tuple[Change | None, str]:
    """Return the change and its text. A row that neither run has belongs to a third run or to a baseline."""
    if not (new.has_outcome or (old.has_outcome and new.is_selected)):
        return None, ""
    if are_different_tests(old.suite, new.suite):
        if new.has_outcome and new.status is not Status.NOTRUN:
            return _classify_change(Status.NOTRUN, new.status), f"a different test -> {new.status.value}"
        if old.has_outcome and old.status is not Status.NOTRUN:
            return Change.MISSING, f"{old.status.value} -> a different test"
        return None, ""
    # A test that did not run on one side is counted through the other side's subtests, and not once more itself.
    is_counted_in_subtests = (new.status is Status.NOTRUN and not old.has_outcome) or (
        old.status < Status.PASS < new.status and not new.has_outcome
    )
    if old.status is new.status or is_counted_in_subtests:
        return None, ""
    is_flake = old.is_known_flake if new.status is Status.PASS else new.is_known_flake and new.status > Status.PASS
    change = Change.FLAKE if is_flake else _classify_change(old.status, new.status)
    return change, f"{old.status.value} -> {new.status.value}"


def _classify_change(before: Status, after: Status) -> Change:
    if after is Status.NOTRUN:
        return Change.MISSING
    if after is Status.SKIP:
        return Change.NEW if before is Status.NOTRUN else Change.NEWLY_SKIPPED
    if after is Status.PASS:
        return Change.FIX if before.is_worse_than_pass else Change.NEW
    if before in (Status.NOTRUN, Status.SKIP):
        return Change.NEW_FAILURE
    return Change.REGRESSION if after > before else Change.MILDER


def has_relative_bound(outcome: Outcome) -> bool:
    """Return whether `outcome`'s error in ULPs measures its accuracy."""
    bound = outcome.measured.get("bound")
    return not bound or "bound_ulp" in outcome.measured or bool(_RELATIVE_BOUND.fullmatch(bound))


def has_comparable_error(outcome: Outcome) -> bool:
    return outcome.status is Status.PASS and "worst_ulp" in outcome.measured and has_relative_bound(outcome)


def compare_accuracy(old: Outcome, new: Outcome) -> tuple[Change | None, str]:
    """The worst error tends to grow with the number of values, so only sweeps of equal size are compared."""
    if not (has_comparable_error(old) and has_comparable_error(new)):
        return None, ""
    before, after = old.measured["worst_ulp"], new.measured["worst_ulp"]
    if before == after or old.measured.get("values") != new.measured.get("values"):
        return None, ""
    if abs(after - before) <= ULP_CHANGE_THRESHOLD * max(1, min(before, after)):
        return None, ""
    return Change.LESS_ACCURATE if after > before else Change.MORE_ACCURATE, f"{before:.4g} -> {after:.4g} ulp"
