"""Selects the few cases of a long sweep that the oracle must compare.

The prefilter never rejects a result. It drops a case only if its ULP error is below the bound without flush-to-zero
or alternative references. It works in place on tiles that fit the CPU cache.
"""

from collections.abc import Sequence

import numpy as np

from piglit_cl.builtins.references import Real
from piglit_cl.builtins.sweep.cases import BLOCK_SIZE
from piglit_cl.builtins.sweep.oracle import Oracle, select_cases
from piglit_cl.numeric.reals import FAST_REFERENCE_ERROR
from piglit_cl.numeric.rules import PLAUSIBLE_ERROR, Rounded, Rule, Within
from piglit_cl.numeric.types import DOUBLE, Array, Scalar, get_bits

_TILE_SIZE = 512 * BLOCK_SIZE
_EXPONENT = np.uint64(0x7FF << 52)


def _get_constant_ulp_bound(rule: Rule, scalar: Scalar) -> float | None:
    """Return the error in ULPs below which `rule` accepts every result, or None if that is not a constant."""
    if isinstance(rule, Within):
        return None if callable(rule.ulps) or rule.absolute is not None else rule.ulps
    if isinstance(rule, Rounded):
        return 0.5 if "rte" in rule.modes else None
    # Half of the minimum relative tolerance. In the subnormal range no tolerance is below the smallest normal.
    return PLAUSIBLE_ERROR / 2 * 2.0 ** (scalar.precision - 1)


class _TileReference:
    """The fast reference values of one real result in one tile."""

    def __init__(self, oracle: Oracle, index: int, args: Sequence[Array]) -> None:
        check, rule, scalar = oracle.builtin.checks[index], oracle.rules[index], oracle.results[index].scalar
        reference, conditions = check.reference, oracle.conditions
        assert isinstance(reference, Real) and rule is not None
        self._scalar, self._rule, self._may_flush = scalar, rule, oracle.may_flush(oracle.results[index])
        prescribed = check.prescribed(conditions, *args) if check.prescribed else None
        self._prescribed = prescribed if prescribed is not None and prescribed.any() else None
        is_double = scalar == DOUBLE
        uses_long_double = is_double and not reference.exact
        self._value, low = reference.evaluate_fast(conditions, args, np.longdouble if uses_long_double else np.float64)
        self._low = low if is_double else None
        self._error = reference.long_double_error if is_double else FAST_REFERENCE_ERROR
        #: The correctly rounded result, which decides the many sums that are ties.
        self._rounded: Array | None = None
        if isinstance(rule, Rounded) and reference.is_correctly_rounded:
            # float64 has over twice the digits of float, so rounding such a result again gives the same value.
            rounded = reference.evaluate_fast(conditions, args)[0] if uses_long_double else self._value
            self._rounded = rounded.astype(scalar.dtype, copy=False)
        elif isinstance(rule, Rounded) and self._low is not None:
            self._rounded = self._value + self._low
        # The power of two below each value, or the smaller one if the reference's error spans a boundary.
        self._binade = self._value.astype(np.float64, copy=False) * (1 - max(4 * self._error, 2.0**-52))
        get_bits(self._binade)[:] &= _EXPONENT
        self._binade.clip(scalar.min_normal, 2.0 ** (scalar.max_exponent - 1), out=self._binade)
        self._limit = (_get_constant_ulp_bound(rule, scalar) or 0) * 2.0 ** (1 - scalar.precision)
        # A value is below twice its `_binade`.
        self._limit -= (2.5 if is_double else 8) * self._error

    def _compute_errors(self, result: Array) -> Array:
        """Return the errors as fractions of `_binade`."""
        errors = result.astype(self._value.dtype)
        errors -= self._value
        if self._low is not None:
            errors -= self._low
        errors /= self._binade
        errors = errors.astype(np.float64, copy=False)
        return np.abs(errors, out=errors)

    def find_candidates(self, result: Array) -> Array:
        """Return the cases that may be wrong, and the case with the largest error among the others."""
        errors = self._compute_errors(result)
        if self._may_flush:  # The oracle does not measure flushed results.
            errors[(result == 0) & (errors < self._limit)] = 0
        max_index = errors.argmax()  # A NaN counts as the largest.
        if errors[max_index] < self._limit and self._prescribed is None:
            return np.array([max_index])
        is_accepted = errors < self._limit
        if self._rounded is not None:
            is_accepted |= (result == self._rounded) & np.isfinite(errors)
        if not is_accepted.all():
            errors[~is_accepted] = -1
            max_index = errors.argmax()
            is_accepted |= self._matches_non_finite(result)
        if self._prescribed is not None:
            is_accepted &= ~self._prescribed | self._matches_prescribed(result)
        is_accepted[max_index] = False
        return np.flatnonzero(~is_accepted)

    def _matches_non_finite(self, result: Array) -> Array:
        """Return a mask of the results that are NaN for a NaN reference, or infinite for an overflowing one."""
        value = self._value
        overflow_limit = np.ldexp(value.dtype.type(1) + 4 * self._error, self._scalar.max_exponent)
        infinite = ((result == np.inf) & (value >= overflow_limit)) | ((result == -np.inf) & (value <= -overflow_limit))
        return infinite | (np.isnan(result) & np.isnan(value))

    def _matches_prescribed(self, result: Array) -> Array:
        is_accepted = np.signbit(result) == np.signbit(self._value)
        if not isinstance(self._rule, Rounded):
            is_accepted &= result == self._value
        return is_accepted | (np.isnan(result) & np.isnan(self._value))


class Prefilter:
    def __init__(self, oracle: Oracle) -> None:
        self._oracle = oracle

    @staticmethod
    def supports_oracle(oracle: Oracle) -> bool:
        return oracle.has_fast_reference and all(
            not result.lanes and (rule is None or _get_constant_ulp_bound(rule, result.scalar) is not None)
            for rule, result in zip(oracle.rules, oracle.results)
        )

    def select_candidates(self, args: Sequence[Array], outputs: Sequence[Sequence[Array]]) -> Array:
        """Return the cases to compare in any of `outputs`, extended to whole blocks, which a reproducer needs."""
        is_selected = np.zeros(len(args[0]) // BLOCK_SIZE, bool)
        for start in range(0, len(args[0]), _TILE_SIZE):
            tile = slice(start, start + _TILE_SIZE)
            for index in range(len(self._oracle.results)):
                for candidates in self.find_candidates(
                    index, select_cases(args, tile), [output[index][tile] for output in outputs]
                ):
                    is_selected[(start + candidates) // BLOCK_SIZE] = True
        return (np.flatnonzero(is_selected)[:, None] * BLOCK_SIZE + np.arange(BLOCK_SIZE)).ravel()

    def find_candidates(self, index: int, args: Sequence[Array], actuals: Sequence[Array]) -> list[Array]:
        """Return the cases to compare for each of `actuals`, which are values of result `index`."""
        oracle = self._oracle
        check = oracle.builtin.checks[index]
        if not isinstance(check.reference, Real):
            acceptance = oracle.create_acceptance(index, check.reference, args, use_mpfr=False)
            return [np.flatnonzero(~acceptance.accept_values(actual)) for actual in actuals]
        tile_reference = _TileReference(oracle, index, args)
        return [tile_reference.find_candidates(actual) for actual in actuals]
