"""deqp-runner's verdicts, and its `name,Status` lines."""

import csv
from dataclasses import dataclass, field
from enum import Enum

from piglit_cl.core.errors import UsageError, format_suggestion
from piglit_cl.core.printing import escape_control_characters
from piglit_cl.results.model import SEPARATOR, Outcome, Status, normalize_name_level
from piglit_cl.results.signature import Signature

SKIPPED = Outcome(Status.SKIP, "listed in --skips")


class Verdict(Enum):
    """What a status means, given what was expected."""

    PASS = "Pass"
    SKIP = "Skip"
    EXPECTED_FAIL = "ExpectedFail"
    KNOWN_FLAKE = "KnownFlake"
    FLAKE = "Flake"
    WARN = "Warn"
    FAIL = "Fail"
    TIMEOUT = "Timeout"
    CRASH = "Crash"
    #: Nothing is known about the driver: the test did not finish, or has the status `error`.
    MISSING = "Missing"
    NOW_PASSES = "UnexpectedImprovement(Pass)"
    NOW_SKIPS = "UnexpectedImprovement(Skip)"
    NOW_WARNS = "UnexpectedImprovement(Warn)"
    NOW_FAILS = "UnexpectedImprovement(Fail)"

    @property
    def is_success(self) -> bool:
        return self in _SUCCESSES


_SUCCESSES = (Verdict.PASS, Verdict.SKIP, Verdict.EXPECTED_FAIL, Verdict.KNOWN_FLAKE)
#: The improvement that leads to each plain verdict.
IMPROVEMENTS = {
    Verdict.PASS: Verdict.NOW_PASSES,
    Verdict.SKIP: Verdict.NOW_SKIPS,
    Verdict.WARN: Verdict.NOW_WARNS,
    Verdict.FAIL: Verdict.NOW_FAILS,
}
#: The verdict that each status text expects. A line copied from failures.csv expects what that run found.
_EXPECTED = (
    {verdict.value.lower(): verdict for verdict in Verdict}
    | {improvement.value.lower(): plain for plain, improvement in IMPROVEMENTS.items()}
    | {"unexpectedpass": Verdict.PASS}
)


def format_listed_name(name: str) -> str:
    """A full name as these files hold it. An apostrophe keeps it from starting a comment or a formula."""
    name = escape_control_characters(name).replace(",", "-")
    return "'" + name if name.startswith(("=", "+", "-", "@", "#", '"')) else name


def normalize_name(text: str) -> str:
    """Return the listed name of a full name as a user typed it."""
    return format_listed_name(SEPARATOR.join(map(normalize_name_level, text.split(SEPARATOR))))


@dataclass(frozen=True)
class Line:
    name: str
    expected: Verdict
    #: FILE:LINE.
    where: str
    #: An earlier run recorded a pass, so a skip or an absent result is unexpected.
    has_passed: bool = False
    signature: Signature = field(default_factory=dict)


def split_cells(location: str, text: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([text], skipinitialspace=True))]
    except csv.Error as error:
        raise UsageError(f"{location}: {error}") from error


def is_baseline_line(text: str) -> bool:
    return "," in text and text.rpartition(",")[2].strip().lower() in _EXPECTED


def parse_line(location: str, text: str) -> Line | None:
    """`name,Status`, or a row of results.csv. None for a spreadsheet's empty row or comment."""
    name, status_text, *rest = [*split_cells(location, text), ""]
    if name.startswith("#") or not any([name, status_text, *rest]):
        return None
    if not (name and status_text):
        raise UsageError(f"{location}: '{text[:200]}' is not name,Status")
    status_text = status_text.partition("#")[0].strip()
    if status_text.lower() not in _EXPECTED:
        hint = format_suggestion(status_text.title(), (verdict.value for verdict in Verdict))
        hint = hint or "; a comma in a name is written as '-'" * any(rest)
        raise UsageError(f"{location}: '{status_text[:200]}' is not a status such as Fail, Crash or Timeout{hint}")
    if rest and rest[0].lower() in _EXPECTED:
        raise UsageError(f"{location}: two statuses on one line")
    expected = _EXPECTED[status_text.lower()]
    has_duration = bool(rest) and rest[0][:1].isdecimal()
    return Line(normalize_name(name), expected, location, has_passed=expected is Verdict.PASS and has_duration)
