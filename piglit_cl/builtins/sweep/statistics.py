"""Accumulates one overload's comparison results, and converts them to an outcome."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from piglit_cl.builtins.shapes import Overload
from piglit_cl.builtins.sweep.curve import ErrorCurve
from piglit_cl.builtins.sweep.lane_mismatch import LaneMismatch, find_lane_mismatch
from piglit_cl.builtins.sweep.mismatches import MismatchLog
from piglit_cl.builtins.sweep.oracle import ComparisonResult, Oracle, select_cases
from piglit_cl.builtins.sweep.reproducer import BuildConfiguration, render_reproducer
from piglit_cl.core.failure import FailureDetail, FailureKind, Phase
from piglit_cl.numeric.acceptance import RealAcceptance
from piglit_cl.numeric.rules import Rounded, Within
from piglit_cl.numeric.types import Array, format_value
from piglit_cl.results.model import Outcome, Status
from piglit_cl.results.value_limit import Omission

_MAX_EXAMPLES = 3
#: A wrong lane, with the arguments of all lanes of its call.
Example = tuple[LaneMismatch, list[Array]]


class OverloadStatistics:
    def __init__(self, oracle: Oracle, overload: Overload, build: BuildConfiguration | None) -> None:
        """Without `build`, the overload is not OpenCL C, and a failure gets no OpenCL C reproducer."""
        self._oracle, self._overload, self._build = oracle, overload, build
        self.case_count = self.unwritten_count = self._wrong_count = 0
        self.mismatch_log = MismatchLog()
        #: The number of wrong results that violate a requirement of the specification, not a recommendation.
        self._violation_count = 0
        self._is_truncated = False
        #: The largest error in ULPs, with the arguments and results of its case as arrays of one row.
        self._max_error: tuple[float, list[Array], list[Array]] | None = None
        self._examples: list[str] = []
        self._vector_lines: list[str] = []
        self.first_example: Example | None = None
        #: The formatted values and the reproducer of the first example.
        self._expected = self._actual = self._reproducer = ""
        first_arg = oracle.conditions.signature.args[0]
        is_plotted = overload.width == 1 and not overload.literal and first_arg.scalar.is_float and not first_arg.lanes
        self._curve = ErrorCurve(first_arg.scalar) if is_plotted else None

    @property
    def has_failed(self) -> bool:
        return bool(self._wrong_count or self.unwritten_count)

    def add_comparison(self, args: Sequence[Array], actuals: Sequence[Array], comparison: ComparisonResult) -> None:
        self._wrong_count += len(comparison.wrong_indices)
        self._is_truncated |= comparison.is_truncated
        if comparison.max_error:
            error, case = comparison.max_error
            if self._max_error is None or error > self._max_error[0]:
                self._max_error = error, select_cases(args, np.array([case])), select_cases(actuals, np.array([case]))
        if self._curve and comparison.errors is not None:
            self._curve.add_errors(args[0], comparison.errors)
        if len(comparison.wrong_indices):
            self._add_examples(args, actuals, comparison.wrong_indices)

    def _add_examples(self, args: Sequence[Array], actuals: Sequence[Array], cases: Array) -> None:
        """Required results take precedence over recommended ones."""
        violations = cases[~self._oracle.is_recommendation(select_cases(args, cases))]
        if len(violations) and not self._violation_count:
            self._examples = []
        self._violation_count += len(violations)
        for case in (violations if self._violation_count else cases)[: _MAX_EXAMPLES - len(self._examples)].tolist():
            mismatch = find_lane_mismatch(self._oracle, args, actuals, case)
            self._examples.append(self._describe_mismatch(mismatch, [arg[case] for arg in args]))
            if len(self._examples) == 1:
                self._expected, self._actual = format_value(mismatch.expected), format_value(mismatch.actual)
                self._vector_lines = self._describe_vector_call(args, case)
                first = case - case % self._overload.width
                self.first_example = mismatch, select_cases(args, slice(first, first + self._overload.width))
                if self._build:
                    self._reproducer = render_reproducer(mismatch, self._overload, args, self._examples[0], self._build)

    def _describe_vector_call(self, args: Sequence[Array], case: int) -> list[str]:
        """Return a line with every lane of the call that `case` is one lane of, since another lane can be the cause."""
        width = self._overload.width
        if width == 1 or self._overload.literal:
            return []
        first = case // width * width
        return [f"the first is a lane of {self._format_call([arg[first : first + width].ravel() for arg in args])}"]

    def _format_call(self, args: Sequence[Any]) -> str:
        return self._oracle.builtin.format_call(list(map(_format_operand, args)), self._oracle.conditions.width)

    def _describe_mismatch(self, mismatch: LaneMismatch, args: Sequence[Any]) -> str:
        result = self._oracle.results[mismatch.result]
        lane = mismatch.lane if result.lanes else mismatch.case % self._overload.width
        location = f", lane {lane}" * (max(result.lanes, self._overload.width * (not self._overload.literal)) > 1)
        location += (
            ", second member" if self._oracle.conditions.signature.shape == "pair" else ", through the pointer"
        ) * mismatch.result
        values = f"expected {format_value(mismatch.expected)}, got {format_value(mismatch.actual)}"
        return f"{self._format_call(args)}{location}: {values}{_format_violated_rule(mismatch)}"

    def create_outcome(self, omission: Omission | None = None) -> Outcome:
        measured, builtin = self._collect_measurements(), self._oracle.builtin
        notes = [omission.format_note(measured["values"])] if omission else []
        measured |= omission.get_measurements() if omission else {}
        if not self.has_failed:
            return Outcome(Status.PASS, "".join(notes), measured=measured)
        detail = FailureDetail(
            FailureKind.WRONG_VALUE, phase=Phase.CHECK, subject=builtin.name, section=builtin.citation
        )
        if not self._wrong_count:
            description = "\n  ".join([f"{self.unwritten_count} results were never written", *notes])
            detail = replace(detail, description=description, expected="any value", actual="never written")
            return Outcome.from_detail(Status.FAIL, detail, measured=measured)
        count = f"{'at least ' * self._is_truncated}{self._violation_count or self._wrong_count} of {self.case_count}"
        problem = "are wrong" if self._violation_count else "differ from what this OpenCL version recommends"
        description = "\n  ".join([f"{count} results {problem}", *self._examples, *self._vector_lines, *notes])
        detail = replace(detail, description=description, expected=self._expected, actual=self._actual)
        status = Status.FAIL if self._violation_count else Status.WARN
        return Outcome.from_detail(status, detail, measured=measured, reproducer=self._reproducer)

    def _collect_measurements(self) -> dict[str, Any]:
        measured: dict[str, Any] = {"values": self.case_count * self._oracle.conditions.width}
        if rule := self._oracle.rules[0]:
            measured["bound"] = str(rule)
        if isinstance(rule, Within) and rule.absolute is None and not callable(rule.ulps):
            measured["bound_ulp"] = rule.ulps
        elif rule == Rounded():
            measured["bound_ulp"] = 0.5
        if self._curve and (points := self._curve.get_points()):
            measured["curve"] = points
        if self._max_error:
            measured |= self._describe_worst_case(*self._max_error)
        return measured

    def _describe_worst_case(self, error: float, args: Sequence[Array], actuals: Sequence[Array]) -> dict[str, Any]:
        expected = self._oracle.compute_nominal_results(args)
        return {
            "worst_ulp": float(f"{error:.6g}"),
            "worst_input": self._format_call([arg[0] for arg in args]),
            "worst_expected": ", ".join(_format_operand(result[0]) for result in expected),
            "worst_actual": ", ".join(_format_operand(result[0]) for result in actuals),
        }


def _format_operand(value: Any) -> str:
    return f"({', '.join(map(format_value, value))})" if np.ndim(value) else format_value(value)


def _format_violated_rule(mismatch: LaneMismatch) -> str:
    """Return a message suffix, or "" if the expected and actual values need no explanation."""
    if mismatch.is_poison:
        return ": never written"
    acceptance = mismatch.acceptances[0]
    if not isinstance(acceptance, RealAcceptance):
        return ""
    reals, (bounds_section, prescribed_section) = acceptance.reals, mismatch.oracle.builtin.rule_sections
    error = acceptance.compute_errors(np.full(reals.value.shape, mismatch.actual)).flat[mismatch.lane]
    if mismatch.actual == mismatch.expected:
        return f": the sign of this zero is prescribed ({prescribed_section})"
    if np.isnan(error):
        return ""
    is_prescribed = np.broadcast_to(acceptance.prescribed, reals.value.shape).flat[mismatch.lane]
    if is_prescribed and reals.fractional_part.flat[mismatch.lane] == 0 and not isinstance(acceptance.rule, Rounded):
        return f": error {error:.4g} ulp, but this result is prescribed exactly ({prescribed_section})"
    return f": error {error:.4g} ulp; the bound is: {acceptance.rule} ({bounds_section})"
