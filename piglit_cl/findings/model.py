"""A finding, the kinds of harm that rank it, and its JSON form."""

import zlib
from dataclasses import dataclass
from enum import Enum
from functools import total_ordering
from typing import Any

from piglit_cl.findings.sections import Section
from piglit_cl.results.model import SEPARATOR, Outcome, Result, Run
from piglit_cl.results.rerun import format_rerun_command


@total_ordering
class Harm(Enum):
    """From the most harmful to the least, which is also the sort order."""

    CRASH = "crash or hang on valid use"
    WRONG_RESULT = "wrong result"
    VALID_USE_REJECTED = "valid use rejected"
    WRONG_QUERY = "wrong query"
    CRASH_ON_INVALID_USE = "crash on invalid use"
    INVALID_USE_ACCEPTED = "invalid use accepted"
    OTHER_ERROR_CODE = "another error code"

    def __lt__(self, other: "Harm") -> bool:
        return _RANK[self] < _RANK[other]

    @property
    def is_valid_use(self) -> bool:
        return self < Harm.CRASH_ON_INVALID_USE


_RANK = {harm: rank for rank, harm in enumerate(Harm)}


@dataclass(frozen=True, eq=False)
class FailedResult:
    """A subtest, or a test without subtests, whose status is a driver's failure."""

    result: Result
    #: Empty for a test without subtests.
    subtest: str
    outcome: Outcome
    #: False if the run's baseline or its known flakes expect the failure.
    is_unexpected: bool
    #: None while the run is in progress.
    run: Run | None = None

    @property
    def name(self) -> str:
        return self.result.name + SEPARATOR + self.subtest if self.subtest else self.result.name

    @property
    def rerun_command(self) -> str:
        return format_rerun_command(self.result, self.name, self.run)


@dataclass(frozen=True, eq=False)
class Finding:
    """The failures of one probable cause."""

    title: str
    harm: Harm
    #: The simplest example comes first. It is an unexpected failure if the finding has one.
    failures: tuple[FailedResult, ...]
    #: None if the results name no section, as those of a user's tests may not.
    section: Section | None
    #: True if the specification demands the behaviour and the Khronos CTS does not check it.
    is_beyond_cts: bool

    @property
    def example(self) -> FailedResult:
        return self.failures[0]

    @property
    def unexpected_count(self) -> int:
        return sum(failure.is_unexpected for failure in self.failures)

    @property
    def identifier(self) -> str:
        """Eight hexadecimal digits that depend on the example's name, and not on the finding's rank."""
        return f"{zlib.crc32(self.example.name.encode(errors='surrogateescape')):08x}"


def serialize_finding(finding: Finding, reproducer: str = "") -> dict[str, Any]:
    """`reproducer` is the text of the example's reproducer."""
    example, section = finding.example, finding.section
    return {
        "finding": finding.identifier,
        "title": finding.title,
        "harm": finding.harm.value,
        "valid_use": finding.harm.is_valid_use,
        "count": len(finding.failures),
        "unexpected_count": finding.unexpected_count,
        "beyond_cts": finding.is_beyond_cts,
        "section": section and {"citation": section.citation, "title": section.title, "url": section.url},
        "example": {"name": example.name, "status": example.outcome.status.value, "message": example.outcome.message},
        "rerun": example.rerun_command,
        "reproducer": reproducer,
        "failures": [failure.name for failure in finding.failures],
    }
