"""Decides whether two failures of random kernels count as one finding."""

import re
from dataclasses import dataclass

from piglit_cl.core.failure import FailureKind, Phase
from piglit_cl.fuzz.nodes import Program
from piglit_cl.fuzz.reducer.constructs import (
    STATEMENT_CONSTRUCTS,
    find_constructs,
    remove_constructs,
    select_distinctive,
    sort_constructs,
)
from piglit_cl.fuzz.reducer.reduction import FailureCheck
from piglit_cl.results.model import Outcome, Status

_DIAGNOSTIC = re.compile(r"^.*(?:assert|error|unreachable|panicked).*$", re.IGNORECASE | re.MULTILINE)
#: Paths, numbers, and the names of generated variables and of LLVM values.
_VARYING_TEXT = re.compile(r"\S*/\S*|[%@]\S+|\b[a-zA-Z]{0,5}\d\w*")
_MAX_DIAGNOSTIC_LENGTH = 160
#: The two innermost frames, if they are in a driver's libraries. Those in a kernel or in libc vary with the kernel.
_DRIVER_FRAMES = re.compile(r"(?:lib(?!c\.so).*\n){2}")


@dataclass(frozen=True)
class FailureClass:
    """What stays the same while a failure is reduced."""

    #: "wrong result", "crash", "hang", "rejected program" or "failed call".
    kind: str
    #: The driver's first error message or assertion, the frames of its crash, or the call and its error code.
    #: Empty if there is none.
    diagnostic: str = ""


def classify_failure(outcome: Outcome) -> FailureClass | None:
    """Return None unless `outcome` is a failure of the driver."""
    if not (outcome.status.is_driver_failure and (detail := outcome.detail)):
        return None
    if outcome.status is Status.TIMEOUT:
        return FailureClass("hang")
    lines = _DIAGNOSTIC.findall(detail.log)
    if not lines and detail.signal == "SIGABRT":
        lines = [line for line in detail.log.splitlines() if line.strip() and "warning" not in line][-1:]
    diagnostic = " ".join(_VARYING_TEXT.sub("N", lines[0]).split())[:_MAX_DIAGNOSTIC_LENGTH] if lines else ""
    if outcome.status is Status.CRASH:
        frames = _DRIVER_FRAMES.match(detail.backtrace)
        return FailureClass("crash", diagnostic or (" < ".join(re.findall(r"^\S+", frames[0], re.M)) if frames else ""))
    if detail.phase is Phase.BUILD:
        return FailureClass("rejected program", diagnostic)
    if detail.kind in (FailureKind.WRONG_VALUE, FailureKind.OUT_OF_BOUNDS_WRITE):
        return FailureClass("wrong result")
    return FailureClass("failed call", f"{detail.subject} {detail.actual}".strip())


@dataclass(frozen=True)
class Finding:
    #: Of the result that has the reproducer.
    name: str
    failure_class: FailureClass
    #: Those of the reduced kernel.
    constructs: frozenset[str]

    def has_same_cause(self, failure_class: FailureClass, constructs: frozenset[str]) -> bool:
        """`constructs` are those of a reduced kernel."""
        is_same_kernel = select_distinctive(constructs) == select_distinctive(self.constructs)
        return failure_class == self.failure_class and (bool(failure_class.diagnostic) or is_same_kernel)


async def find_duplicate(
    program: Program, failure_class: FailureClass, findings: list[Finding], has_failure: FailureCheck
) -> tuple[Finding | None, Program]:
    """Return the finding that explains the failure of an unreduced `program`, or else None and a failing program.

    A finding explains it if the failure needs the finding's rarest construct, and no statement that the finding lacks.
    """
    candidates = [finding for finding in findings if finding.failure_class == failure_class]
    if candidates and failure_class.diagnostic:
        return candidates[0], program
    for finding in sorted(candidates, key=lambda finding: len(finding.constructs)):
        constructs = find_constructs(program)
        if not (finding.constructs and select_distinctive(finding.constructs) <= constructs):
            continue
        if foreign_constructs := constructs.intersection(STATEMENT_CONSTRUCTS) - finding.constructs:
            if not await has_failure(projection := remove_constructs(program, foreign_constructs)):
                continue
            program = projection
        if not await has_failure(ablation := remove_constructs(program, sort_constructs(finding.constructs)[:1])):
            return finding, program
        program = ablation
    return None, program
