"""Statuses, and the records of a test and of a run."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import total_ordering
from typing import Any

from piglit_cl.core.failure import FailureDetail, FailureKind

SEPARATOR = "@"


def normalize_name_level(name: str) -> str:
    """One level of a full name: lower case, single spaces, and no separator inside."""
    return " ".join(name.lower().split()).replace(SEPARATOR, "_")


@total_ordering
class Status(Enum):
    """From best to worst. All are piglit's but FLAKY and ERROR, which its files hold as `warn`."""

    NOTRUN = "notrun"
    SKIP = "skip"
    PASS = "pass"
    WARN = "warn"
    DMESG_WARN = "dmesg-warn"
    #: Failed in a reused worker and passed in a fresh one.
    FLAKY = "flaky"
    #: An error of the suite or of a test file, not of the driver.
    ERROR = "error"
    FAIL = "fail"
    DMESG_FAIL = "dmesg-fail"
    TIMEOUT = "timeout"
    CRASH = "crash"
    INCOMPLETE = "incomplete"

    def __lt__(self, other: "Status") -> bool:
        return _RANK[self] < _RANK[other]

    @property
    def is_worse_than_pass(self) -> bool:
        return _RANK[self] > _RANK[Status.PASS]

    @property
    def is_driver_failure(self) -> bool:
        return self in (Status.FAIL, Status.TIMEOUT, Status.CRASH)


_RANK = {status: rank for rank, status in enumerate(Status)}


@dataclass
class Outcome:
    status: Status
    message: str = ""
    #: What a sweep measured: `values`, `bound`, `bound_ulp`, `curve`, and of the worst case `worst_ulp`,
    #: `worst_input`, `worst_expected` and `worst_actual`. See `results.value_limit` for --max-values.
    measured: dict[str, Any] = field(default_factory=dict)
    #: A program test that shows the failure.
    reproducer: str = ""
    #: What a baseline records of a failure. See `results.signature`.
    signature: dict[str, str] = field(default_factory=dict)
    #: Of a driver's failure. Formats 1 and 2 have only the message.
    detail: FailureDetail | None = None
    #: The reproducers from the failure's call trace, or why it has none. See `results.recording`.
    recording: str = ""

    @property
    def needs_recording(self) -> bool:
        return self.status.is_driver_failure and not (self.reproducer or self.recording)

    @classmethod
    def from_detail(cls, status: Status, detail: FailureDetail, **fields: Any) -> "Outcome":
        return cls(status, detail.format_message(), detail=detail, **fields)

    def with_prefix(self, prefix: str) -> "Outcome":
        """Put `prefix` before the message, and before the detail that renders it."""
        if self.detail is None:
            return replace(self, message=prefix + self.message)
        detail = replace(
            self.detail,
            description=prefix + replace(self.detail, log="", section="", call="", backtrace="").format_message(),
        )
        return replace(self, message=detail.format_message(), detail=detail)

    def with_defaults(self, defaults: FailureDetail) -> "Outcome":
        """Complete the detail of a driver's failure from `defaults`, and render its message again."""
        if not (self.status.is_driver_failure or self.detail):
            return self
        kind = {Status.CRASH: FailureKind.CRASH, Status.TIMEOUT: FailureKind.TIMEOUT}.get(
            self.status, FailureKind.CHECK
        )
        detail = (self.detail or FailureDetail(kind, self.message)).with_defaults(defaults)
        return replace(self, message=detail.format_message(), detail=detail)


#: The subtest name for a failure outside all subtests. piglit shows only the subtests of a test that has any.
WHOLE_TEST = "(whole test)"


@dataclass
class Result:
    name: str
    #: The outcome outside subtests.
    outcome: Outcome = field(default_factory=lambda: Outcome(Status.INCOMPLETE))
    subtests: dict[str, Outcome] = field(default_factory=dict)
    out: str = ""
    err: str = ""
    returncode: int | None = None
    start: float = 0.0
    end: float = 0.0
    #: The command that runs this test again.
    command: str = ""
    #: What it exercised: "call NAME", "error NAME CODE", "loader NAME CODE", "query NAME" and "builtin NAME".
    covered: list[str] = field(default_factory=list)

    def get_subtest_outcomes(self) -> dict[str, Outcome]:
        """Return the subtests, with WHOLE_TEST if the outcome outside them is worse than pass."""
        if self.subtests and self.outcome.status.is_worse_than_pass:
            return self.subtests | {WHOLE_TEST: self.outcome}
        return self.subtests

    def iter_leaf_outcomes(self) -> Iterator[tuple[str, Outcome]]:
        """Each subtest under its full name, or the test itself."""
        if not self.subtests:
            yield self.name, self.outcome
        for name, outcome in self.get_subtest_outcomes().items():
            yield self.name + SEPARATOR + name, outcome

    @property
    def is_finished(self) -> bool:
        """False if `resume` would run it. An incomplete test with a message was excluded on purpose."""
        return self.outcome.status not in (Status.NOTRUN, Status.INCOMPLETE) or bool(self.outcome.message)

    @property
    def status(self) -> Status:
        return max(outcome.status for outcome in self.get_subtest_outcomes().values() or [self.outcome])


@dataclass
class Run:
    name: str
    #: Device, driver, suite version, seed, depth and driver-related environment variables.
    info: dict[str, Any]
    options: dict[str, Any]
    start: float
    end: float = 0.0
    results: dict[str, Result] = field(default_factory=dict)
    #: The baselines, flakes and skips that the run was given, for `Expectations`.
    expectation_files: dict[str, Any] = field(default_factory=dict)

    def iter_leaf_outcomes(self) -> Iterator[tuple[str, Outcome]]:
        for result in self.results.values():
            yield from result.iter_leaf_outcomes()

    def count_statuses(self) -> Counter[Status]:
        """Count subtests, and tests that have none, as piglit does."""
        return Counter(outcome.status for _, outcome in self.iter_leaf_outcomes())
