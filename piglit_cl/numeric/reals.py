"""Infinitely precise results, expressed in ULPs of the type that they are rounded to."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import gmpy2
import numpy as np

from piglit_cl.numeric.types import Array, Scalar, compute_ulp_exponent, get_bits

#: The maximum relative error of a float64 fast reference. A unit test checks each one against MPFR.
FAST_REFERENCE_ERROR = 2.0**-40
#: The same for long double. It is at least 32 ULPs of that type, and glibc lists errors of up to 5.
EXTENDED_ERROR = 2.0**-58

_PRECISION = 100
#: Results more than this many binades outside the type's range are clamped.
_MAX_SHIFT = 200


@dataclass(frozen=True)
class Reals:
    """|x| = (integer_part + fractional_part) * 2**exponent, where 2**exponent is ulp(x).

    `fractional_part` is rounded to odd, so a comparison with a bound that has few significant bits is exact.
    """

    scalar: Scalar
    #: x as a float64. It carries the sign, and NaN and infinity where `finite` is false.
    value: Array
    finite: Array
    exponent: Array
    integer_part: Array
    fractional_part: Array
    #: The maximum error of `fractional_part`.
    margin: float

    @classmethod
    def from_float64(
        cls, scalar: Scalar, high: Array, low: Array | None = None, scale: Array | int = 0, error: float = 0
    ) -> "Reals":
        """Convert (high + low) * 2**scale, whose relative error is at most `error`."""
        magnitude = np.abs(high)
        # If `error` spans a binade boundary, the smaller ULP gives the stricter bound.
        if low is not None:
            low = np.where(np.signbit(high), -low, low)
            in_binade = np.where(low > 2 * error * magnitude, np.nextafter(magnitude, np.inf), magnitude)
        else:
            in_binade = magnitude * (1 - 2 * error)
        exponent = compute_ulp_exponent(in_binade, scalar, scale)
        fraction, own_exponent = np.frexp(magnitude)
        shift = np.clip(own_exponent + (scale - exponent), -_MAX_SHIFT, _MAX_SHIFT).astype(np.int32)
        ulps = np.ldexp(fraction, shift)
        integer_part = np.rint(ulps)
        fractional_part = ulps - integer_part
        if low is not None:
            fractional_part = _add_rounding_to_odd(fractional_part, np.ldexp(low, shift - own_exponent))
        value = high if isinstance(scale, int) else np.ldexp(high, np.clip(scale, -9999, 9999))
        return cls(
            scalar, value, np.isfinite(high), exponent, integer_part, fractional_part, error * 2.0**scalar.precision
        )

    @classmethod
    def from_long_double(cls, scalar: Scalar, values: Array, error: float) -> "Reals":
        """Convert the results of a long double fast reference, whose relative error is at most `error`."""
        fraction, scale = np.frexp(values)
        high = fraction.astype(np.float64)
        low = np.where(np.isfinite(high), (fraction - high).astype(np.float64), 0)
        return cls.from_float64(scalar, high, low, scale, error)

    def convert_to_ulps(self, actual: Array) -> Array:
        """Convert float64 values to ULPs, positive if they have x's sign. Infinity is the maximum's successor."""
        oriented = np.where(np.signbit(self.value), -actual, actual)
        ulps = np.ldexp(oriented, -self.exponent)
        if (infinite := np.isinf(actual)).any():
            beyond = np.ldexp(np.sign(oriented), self.scalar.max_exponent - self.exponent)
            return np.where(infinite, beyond, ulps)
        return ulps


def _add_rounding_to_odd(a: Array, b: Array) -> Array:
    total = a + b
    virtual_b = total - a
    rounding_error = (a - (total - virtual_b)) + (b - virtual_b)
    needs_adjustment = (rounding_error != 0) & (get_bits(total) & 1 == 0)
    return np.where(needs_adjustment, np.nextafter(total, np.copysign(np.inf, rounding_error)), total)


def evaluate_mpfr(function: Callable[..., Any], cases: Iterable[tuple[Any, ...]]) -> Array:
    """Return MPFR's results as rows of (high, low, scale). `function` may return a list of results.

    MPFR truncates, and an inexact result gets a sticky bit, which rounds it to odd.
    """
    triples: list[tuple[float, float, int]] = []
    frexp, is_regular, sticky = gmpy2.frexp, gmpy2.is_regular, 2.0 ** -(_PRECISION + 1)
    with gmpy2.context(precision=_PRECISION, round=gmpy2.RoundToZero):
        context = gmpy2.get_context()
        for case in cases:
            context.inexact = context.underflow = False
            results = function(*case)
            inexact = context.inexact
            for result in results if isinstance(results, list) else (results,):
                if is_regular(result):
                    scale, fraction = frexp(result)
                    high = float(fraction)
                    triples.append((high, float(fraction - high) + math.copysign(sticky * inexact, high), scale))
                elif result == 0 and context.underflow:
                    triples.append((math.copysign(0.75, result), 0.0, -(1 << 20)))
                else:
                    triples.append((float(result), 0.0, 0))
    return np.array(triples).reshape(-1, 3)
