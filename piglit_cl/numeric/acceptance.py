"""The set of results that one reference allows for each case. Arrays have one row per case."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from piglit_cl.numeric.reals import Reals
from piglit_cl.numeric.rules import Rule, Unbounded, Within
from piglit_cl.numeric.types import Array, get_bits, get_scalar_type


@dataclass(frozen=True)
class RealAcceptance:
    reals: Reals
    rule: Rule
    args: Sequence[Array]
    #: True where the specification prescribes the result: the sign must match, and a representable value exactly.
    prescribed: Array
    #: Whether a subnormal result may become a zero of either sign.
    may_flush: bool

    def get_nominal_value(self) -> Array:
        """Return the value that messages show as expected."""
        reals = self.reals
        rounded = np.copysign(
            np.ldexp(reals.integer_part + np.rint(reals.fractional_part), reals.exponent), reals.value
        )
        special = np.where(np.isnan(reals.value), np.nan, reals.value)
        nearest = np.where(reals.finite, rounded, special).astype(reals.scalar.dtype)
        for direction in (-np.inf, np.inf):  # A directed rounding mode may require an adjacent value.
            neighbour = np.nextafter(nearest, nearest.dtype.type(direction))
            nearest = np.where(~self.accept_values(nearest) & self.accept_values(neighbour), neighbour, nearest)
        return nearest

    def accept_values(self, result: Array) -> Array:
        reals, actual = self.reals, result.astype(np.float64)
        is_equal = (actual == reals.value) | (np.isnan(actual) & np.isnan(reals.value))
        if isinstance(self.rule, Unbounded):
            is_accepted = self.rule.accept_values(reals, actual, self.args)
        else:
            steps = reals.convert_to_ulps(actual) - reals.integer_part
            is_accepted = np.where(reals.finite, self.rule.accept_values(reals, actual, steps, self.args), is_equal)
        if self.prescribed.any():
            is_accepted &= ~self.prescribed | np.isnan(reals.value) | (np.signbit(actual) == np.signbit(reals.value))
            if isinstance(self.rule, Within | Unbounded):
                representable = ~reals.finite | (reals.fractional_part == 0)
                is_accepted &= is_equal | ~(self.prescribed & representable)
        if self.may_flush:
            is_accepted |= (actual == 0) & self._is_subnormal()
        return is_accepted

    def _is_subnormal(self) -> Array:
        """Whether some conforming result is subnormal before rounding (OpenCL C 7.5.3)."""
        reals = self.reals
        ulp_bound = self.rule.get_ulp_bound(self.args, reals.value) if isinstance(self.rule, Within) else 0
        limit = np.ldexp(reals.scalar.min_normal, -reals.exponent) - reals.integer_part + ulp_bound - reals.margin
        is_zero = (reals.integer_part == 0) & (reals.fractional_part == 0)
        return reals.finite & (reals.fractional_part < limit) & ~(is_zero & self.prescribed)

    def compute_errors(self, result: Array) -> Array:
        """Return the errors in ULPs, with NaN where the result or the reference is not finite in the type."""
        errors = self._subtract_reference(result)
        return np.where(self.reals.finite & np.isfinite(result) & np.isfinite(errors), errors, np.nan)

    def compute_distances(self, result: Array) -> Array:
        """Like `compute_errors`, but an infinite result counts as the successor of the maximum, and NaN as infinite."""
        errors = self._subtract_reference(result)
        return np.where(self.reals.finite & ~np.isnan(errors), errors, np.inf)

    def _subtract_reference(self, result: Array) -> Array:
        return np.abs(
            (self.reals.convert_to_ulps(result.astype(np.float64)) - self.reals.integer_part)
            - self.reals.fractional_part
        )


@dataclass(frozen=True)
class BitsAcceptance:
    """Accepts one bit pattern. A signalling NaN may also be converted to the corresponding quiet NaN (OpenCL C 7.2)."""

    expected: Array
    #: Removes the unspecified bits from a result.
    reduce: Callable[[Array], Array] | None = None

    def get_nominal_value(self) -> Array:
        return self.expected

    def accept_values(self, result: Array) -> Array:
        actual, expected = get_bits(self.reduce(result) if self.reduce else result), get_bits(self.expected)
        is_accepted = actual == expected
        if (scalar := get_scalar_type(self.expected.dtype)).is_float:
            is_accepted |= np.isnan(self.expected) & (actual == expected | scalar.quiet_bit)
        return is_accepted


Acceptance = RealAcceptance | BitsAcceptance
