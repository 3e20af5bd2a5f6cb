"""Decides which results of a builtin are legal under OpenCL C 7. It has no function-specific rules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from piglit_cl.builtins.builtin import Builtin, Check, Predicate
from piglit_cl.builtins.conditions import Conditions
from piglit_cl.builtins.references import Bits, Real, Reference
from piglit_cl.builtins.shapes import Operand
from piglit_cl.numeric.acceptance import Acceptance, BitsAcceptance, RealAcceptance
from piglit_cl.numeric.rules import Unbounded, Within
from piglit_cl.numeric.types import Array, is_signalling, is_subnormal

#: The number of candidates per MPFR batch. An incomplete comparison stops after this many wrong results.
_MPFR_BATCH_SIZE = 256


def reduce_lanes(mask: Array, every: bool = True) -> Array:
    """Return for each case whether `mask` is true in all lanes, or in any lane if not `every`."""
    if mask.ndim == 1:
        return mask
    return (np.logical_and if every else np.logical_or).reduce(mask, axis=1)


def select_cases(arrays: Sequence[Array], index: Array | slice | int) -> list[Array]:
    return [array[index] for array in arrays]


@dataclass(frozen=True)
class ComparisonResult:
    #: The cases with a wrong result. If `is_truncated`, some candidates were not checked.
    wrong_indices: Array
    is_truncated: bool
    #: The largest error in ULPs and its case, for real results.
    max_error: tuple[float, int] | None
    #: Each case's error in the first real result, or -1 where there is none to measure.
    errors: Array | None


class Oracle:
    def __init__(self, builtin: Builtin, conditions: Conditions) -> None:
        self.builtin, self.conditions = builtin, conditions
        self.results = conditions.signature.results
        self.rules = [
            check.accuracy(conditions) if isinstance(check.reference, Real) else None for check in builtin.checks
        ]
        self.is_unbounded = any(isinstance(rule, Unbounded) for rule in self.rules)
        references = (check.reference for check in builtin.checks)
        self.has_fast_reference = all(
            not isinstance(r, Real) or r.supports_fast_reference(result) for r, result in zip(references, self.results)
        )
        self._nominal_results: dict[bytes, list[Array]] = {}
        self._is_arithmetic = not isinstance(builtin.checks[0].reference, Bits)

    def is_defined(self, args: Sequence[Array]) -> Array:
        """Return a mask of the cases that have a defined result under `self.conditions`."""
        mask = np.ones(len(args[0]), bool)
        if self.builtin.defined:
            mask &= self.builtin.defined(self.conditions, *args)
        for rule in self.rules:
            if isinstance(rule, Within) and rule.domain:
                mask &= rule.domain(*(arg.astype(np.float64) for arg in args))
        for operand, arg in zip(self.conditions.signature.args, args):
            if self._is_finite_only(operand):
                mask &= reduce_lanes(np.isfinite(arg))
        for check, result in zip(self.builtin.checks, self.results):
            if self._is_finite_only(result) and isinstance(check.reference, Real):
                # Close to the limit, a legal error could overflow.
                value = check.reference.evaluate_cases(self.conditions, args, result, False).value
                mask &= reduce_lanes(np.abs(value) <= result.scalar.max / 2)
        return mask

    def _is_finite_only(self, operand: Operand) -> bool:
        return self._is_arithmetic and operand.scalar in self.conditions.finite and not operand.storage

    def may_flush(self, operand: Operand) -> bool:
        allowed = self.builtin.always_flushes or operand.scalar in self.conditions.flushing
        return allowed and self._is_arithmetic and operand.scalar.is_float and not operand.storage

    def _evaluate_predicate(self, predicate: Predicate | None, args: Sequence[Array], result: Operand) -> Array:
        mask = np.zeros(len(args[0]), bool) if predicate is None else predicate(self.conditions, *args)
        return mask[:, None] if result.lanes and mask.ndim == 1 else mask

    def create_acceptance(self, index: int, reference: Reference, args: Sequence[Array], use_mpfr: bool) -> Acceptance:
        check: Check = self.builtin.checks[index]
        result, rule = self.results[index], self.rules[index]
        if not isinstance(reference, Real):
            reduce = check.reduction.function if check.reduction else None
            return BitsAcceptance(reference.evaluate_cases(self.conditions, args, result), reduce)
        assert rule is not None
        reals = reference.evaluate_cases(self.conditions, args, result, use_mpfr)
        return RealAcceptance(
            reals, rule, args, self._evaluate_predicate(check.prescribed, args, result), self.may_flush(result)
        )

    def compute_nominal_results(self, args: Sequence[Array]) -> list[Array]:
        """Return the correctly rounded results of a few cases. They are cached, since overloads share their cases."""
        if (key := b"".join(arg.tobytes() for arg in args)) not in self._nominal_results:
            self._nominal_results[key] = [
                self.create_acceptance(index, check.reference, args, True).get_nominal_value()
                for index, check in enumerate(self.builtin.checks)
            ]
        return self._nominal_results[key]

    def is_unconstrained(self, index: int, args: Sequence[Array], actual: Array) -> Array:
        """Return a mask of the values of result `index` that are legal regardless of the reference."""
        check, result = self.builtin.checks[index], self.results[index]
        mask = self._evaluate_predicate(check.unchecked, args, result)
        if check.unchecked_limit is not None:
            mask = mask & (np.abs(actual) <= check.unchecked_limit)
        if isinstance(check.reference, Real) and not result.lanes:
            # Signalling NaNs need no support, so one may turn any result into NaN (OpenCL C 7.2).
            for arg in args:
                if arg.dtype.kind == "f":
                    mask = mask | (reduce_lanes(is_signalling(arg), every=False) & np.isnan(actual))
        return mask

    def is_recommendation(self, args: Sequence[Array]) -> Array:
        """Return a mask of the cases whose result the specification recommends but does not require."""
        return reduce_lanes(self._evaluate_predicate(self.builtin.checks[0].recommended, args, self.results[0]))

    def iter_flushed_arguments(self, args: Sequence[Array]) -> Iterator[tuple[Array, list[Array]]]:
        """For each combination of flushed subnormal arguments, yield the affected cases and their flushed arguments."""
        subnormal = {
            index: is_subnormal(arg)
            for index, (operand, arg) in enumerate(zip(self.conditions.signature.args, args))
            if self.may_flush(operand)
        }
        for zeros in product([None, 0.0, -0.0, "same sign"], repeat=len(subnormal)):
            replacements = {index: zero for index, zero in zip(subnormal, zeros) if zero is not None}
            if (
                any(zero == "same sign" and args[index].ndim == 1 for index, zero in replacements.items())
                or not replacements
            ):
                continue
            cases = np.flatnonzero(
                np.all([reduce_lanes(subnormal[index], every=False) for index in replacements], axis=0)
            )
            if cases.size:
                flushed_args = select_cases(args, cases)
                for index, zero in replacements.items():
                    zeros_like = (
                        flushed_args[index] * 0 if zero == "same sign" else flushed_args[index].dtype.type(zero)
                    )
                    flushed_args[index] = np.where(subnormal[index][cases], zeros_like, flushed_args[index])
                yield cases, flushed_args

    def get_references(self, index: int) -> tuple[Reference, ...]:
        return (self.builtin.checks[index].reference, *self.builtin.checks[index].alternative_references)

    def _accept_unflushed(self, args: Sequence[Array], actuals: Sequence[Array], use_mpfr: bool) -> Array:
        is_accepted = np.ones(len(args[0]), bool)
        for index, actual in enumerate(actuals):
            lanes = self.is_unconstrained(index, args, actual)
            for reference in self.get_references(index):
                lanes = lanes | self.create_acceptance(index, reference, args, use_mpfr).accept_values(actual)
            is_accepted &= reduce_lanes(lanes)
        return is_accepted

    def accept_values(self, args: Sequence[Array], actuals: Sequence[Array], use_mpfr: bool) -> Array:
        """Return a mask of the legal cases, allowing for flushing and alternative references.

        If `use_mpfr` is false, an acceptance is final but a rejection must be confirmed with MPFR.
        """
        is_accepted = self._accept_unflushed(args, actuals, use_mpfr)
        for cases, flushed_args in self.iter_flushed_arguments(args):
            is_accepted[cases] |= self._accept_unflushed(flushed_args, select_cases(actuals, cases), use_mpfr)
        return is_accepted


class ReferenceBatch:
    """Cases whose reference is computed once, for all the overloads that ran on them."""

    def __init__(self, oracle: Oracle, args: Sequence[Array]) -> None:
        self.oracle, self.args = oracle, args

    @cached_property
    def fast_acceptances(self) -> list[Acceptance]:
        checks = enumerate(self.oracle.builtin.checks)
        return [self.oracle.create_acceptance(index, check.reference, self.args, False) for index, check in checks]

    def compare_results(self, actuals: Sequence[Array], is_complete: bool = True) -> ComparisonResult:
        """Unless `is_complete`, only the wrong cases with the largest errors are confirmed."""
        is_measurable = np.all(
            [reduce_lanes(acceptance.accept_values(a)) for acceptance, a in zip(self.fast_acceptances, actuals)], axis=0
        )
        candidates = np.flatnonzero(~is_measurable)
        if candidates.size and self.oracle.has_fast_reference:
            candidates = candidates[~self._accept_cases(candidates, actuals, use_mpfr=False)]
        wrong_indices, is_truncated = candidates, False
        if any(self.oracle.rules):
            wrong_indices, is_truncated = self._confirm_with_mpfr(candidates, actuals, is_complete)
        is_measurable[candidates if self.oracle.has_fast_reference else wrong_indices] = True
        return ComparisonResult(wrong_indices, is_truncated, *self._measure_errors(actuals, measurable=is_measurable))

    def _confirm_with_mpfr(self, candidates: Array, actuals: Sequence[Array], is_complete: bool) -> tuple[Array, bool]:
        """Return the `candidates` that MPFR rejects, and whether some were left unchecked."""
        if not len(candidates):
            return candidates, False
        if is_complete or len(candidates) <= _MPFR_BATCH_SIZE:
            return candidates[~self._accept_cases(candidates, actuals, use_mpfr=True)], False
        distances = [
            _reduce_lane_errors(acceptance.compute_distances(actual))[candidates]
            for acceptance, actual in zip(self.fast_acceptances, actuals)
            if isinstance(acceptance, RealAcceptance)
        ]
        remaining, wrong_indices = candidates[np.argsort(-np.max(distances, axis=0), kind="stable")], candidates[:0]
        while len(remaining) and len(wrong_indices) < _MPFR_BATCH_SIZE:
            batch, remaining = remaining[:_MPFR_BATCH_SIZE], remaining[_MPFR_BATCH_SIZE:]
            wrong_indices = np.append(wrong_indices, batch[~self._accept_cases(batch, actuals, use_mpfr=True)])
        return np.sort(wrong_indices), bool(len(remaining))

    def _accept_cases(self, cases: Array, actuals: Sequence[Array], use_mpfr: bool) -> Array:
        return self.oracle.accept_values(select_cases(self.args, cases), select_cases(actuals, cases), use_mpfr)

    def _measure_errors(
        self, actuals: Sequence[Array], measurable: Array
    ) -> tuple[tuple[float, int] | None, Array | None]:
        """Locate the maximum error with the fast reference, and measure it with MPFR. Only `measurable` cases count."""
        maxima, first_errors = [], None
        for index, (acceptance, actual) in enumerate(zip(self.fast_acceptances, actuals)):
            if isinstance(acceptance, RealAcceptance):
                errors = np.where(measurable, _reduce_lane_errors(acceptance.compute_errors(actual)), -1)
                if acceptance.may_flush:
                    errors[reduce_lanes(actual == 0, every=False) & (errors > 0)] = -1
                case = int(errors.argmax())
                if errors[case] > 0 and (margin := acceptance.reals.margin):
                    cases = np.array([case])
                    errors[cases] = self._compute_mpfr_errors(index, actual, cases)
                    # At a power of two the fast reference may use the smaller ULP, and so select the wrong case.
                    if (larger_cases := np.flatnonzero(errors > max(errors[case], 0) + margin)).size:
                        errors[larger_cases] = self._compute_mpfr_errors(index, actual, larger_cases)
                        cases = np.append(cases, larger_cases)
                        case = int(cases[errors[cases].argmax()])
                maxima.append((float(errors[case]), case))
                first_errors = errors if first_errors is None else first_errors
        return max((maximum for maximum in maxima if maximum[0] >= 0), default=None), first_errors

    def _compute_mpfr_errors(self, index: int, actual: Array, cases: Array) -> Array:
        acceptance = self.oracle.create_acceptance(
            index, self.oracle.get_references(index)[0], select_cases(self.args, cases), True
        )
        assert isinstance(acceptance, RealAcceptance)
        return _reduce_lane_errors(acceptance.compute_errors(actual[cases]))


def _reduce_lane_errors(errors: Array) -> Array:
    errors = np.fmax(errors, -1)
    return errors.max(axis=1) if errors.ndim == 2 else errors
