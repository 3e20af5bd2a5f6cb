"""The accuracy rules of OpenCL C 7.4.

`steps` is the result in ULPs minus the reference's `integer_part`, so the error is `steps - fractional_part`. That
subtraction would round, so the rules compare `fractional_part` with `steps` plus a bound instead.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from piglit_cl.numeric.reals import Reals
from piglit_cl.numeric.types import DOUBLE, Array

#: A number, or a function of the arguments as float64.
Bound = float | Callable[..., Array]

#: A fast reference's error is far below this fraction of any absolute bound.
_ABSOLUTE_MARGIN = 2.0**-20
#: The same for double, where a bound can be a few ULPs of the operands.
_DOUBLE_ABSOLUTE_MARGIN = 2.0**-6
#: The relative error that is allowed where the specification sets no bound.
PLAUSIBLE_ERROR = 2.0**-4


@dataclass(frozen=True)
class Within:
    """A result must meet either bound. Infinity is accepted where the successor of the maximum would be."""

    ulps: Bound = 0.5
    absolute: Bound | None = None
    #: The arguments for which the bounds hold; others are not tested.
    domain: Callable[..., Array] | None = None
    #: Describes bounds that are functions.
    text: str = ""

    def __str__(self) -> str:
        return self.text or (f"{self.ulps:g} ulp" if self.absolute is None else f"{self.absolute:g} absolute")

    def get_ulp_bound(self, args: Sequence[Array], template: Array) -> Array | float:
        """Return the `ulps` bound for `args`, broadcastable to `template`."""
        return _evaluate_bound(self.ulps, args, template)

    def accept_values(self, reals: Reals, actual: Array, steps: Array, args: Sequence[Array]) -> Array:
        bound = self.get_ulp_bound(args, reals.value) - reals.margin
        is_accepted = (reals.fractional_part >= steps - bound) & (
            (reals.fractional_part <= steps + bound) | _has_overflowed(reals, actual)
        )
        if self.absolute is not None:
            limit = _subtract_margin(_evaluate_bound(self.absolute, args, reals.value), reals)
            is_accepted |= np.abs(actual - reals.value) <= limit
        return is_accepted


@dataclass(frozen=True)
class Rounded:
    """Correctly rounded in one of `modes`. This includes "0 ulp", where no rounding is needed."""

    modes: tuple[str, ...] = ("rte",)

    def __str__(self) -> str:
        return "correctly rounded" + ("" if self.modes == ("rte",) else f" ({' or '.join(self.modes)})")

    def accept_values(self, reals: Reals, actual: Array, steps: Array, args: Sequence[Array]) -> Array:
        is_accepted = np.logical_or.reduce(
            [self._is_rounded_in_mode(mode, reals, actual, steps) for mode in self.modes]
        )
        return is_accepted & (steps == np.rint(steps))

    @staticmethod
    def _is_rounded_in_mode(mode: str, reals: Reals, actual: Array, steps: Array) -> Array:
        fractional_part, margin, overflowed = reals.fractional_part, reals.margin, _has_overflowed(reals, actual)
        if mode == "rte":
            is_accepted = (fractional_part > steps - 0.5 + margin) & (
                (fractional_part < steps + 0.5 - margin) | overflowed
            )
            tie = (fractional_part == steps - 0.5) | (fractional_part == steps + 0.5)
            if not margin and tie.any():
                is_accepted |= tie & (np.fmod(steps + reals.integer_part, 2) == 0)
            return is_accepted
        largest = actual == np.copysign(reals.scalar.max, reals.value)
        down = (
            (fractional_part >= steps + margin)
            & ((fractional_part < steps + 1 - margin) | largest)
            & np.isfinite(actual)
        )
        if mode == "rtz":
            return down
        up = ((fractional_part <= steps - margin) | overflowed) & (fractional_part > steps - 1 + margin)
        return np.where(np.signbit(reals.value) == (mode == "rtn"), up, down)


@dataclass(frozen=True)
class Unbounded:
    """For results without a specified bound. Rejects only values that no approximation can produce."""

    #: Takes the reference value and the arguments as float64. Returns the absolute error allowed, which is at
    #: least `PLAUSIBLE_ERROR` times the value, or NaN where any result is legal.
    tolerance: Callable[..., Array]
    text: str

    def __str__(self) -> str:
        return f"none in the specification; no approximation is off by more than {self.text}"

    def accept_values(self, reals: Reals, actual: Array, args: Sequence[Array]) -> Array:
        tolerance = self.tolerance(reals.value, *(arg.astype(np.float64) for arg in args))
        limit = _subtract_margin(tolerance, reals) if reals.scalar == DOUBLE else tolerance
        return np.isnan(tolerance) | (np.abs(actual - reals.value) <= limit)


Rule = Within | Rounded | Unbounded


def _has_overflowed(reals: Reals, actual: Array) -> Array:
    return actual == np.copysign(np.inf, reals.value)


def _subtract_margin(limit: Array | float, reals: Reals) -> Array | float:
    """Reduce an absolute bound by the error of a fast reference's `value`."""
    if not reals.margin:
        return limit
    if reals.scalar != DOUBLE:
        return limit * (1 - _ABSOLUTE_MARGIN)
    # `value` is rounded to double, so it can be one ULP from MPFR's.
    return limit * (1 - _DOUBLE_ABSOLUTE_MARGIN) - np.spacing(np.abs(reals.value))


def _evaluate_bound(bound: Bound, args: Sequence[Array], template: Array) -> Array | float:
    if not callable(bound):
        return bound
    values = bound(*(arg.astype(np.float64) for arg in args))
    return values.reshape(values.shape + (1,) * (template.ndim - values.ndim))
