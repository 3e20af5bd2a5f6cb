"""References for the math functions that numpy or MPFR lack, or define differently from OpenCL."""

import math
from collections.abc import Callable
from typing import Any

import gmpy2
import numpy as np
from gmpy2 import mpfr

from piglit_cl.builtins.conditions import Conditions
from piglit_cl.builtins.references import Integer, Real, SpecialCases
from piglit_cl.numeric.long_double import FMA_ERROR, IS_X87, apply_libm_function, compute_fma
from piglit_cl.numeric.types import INT, Array

PI = gmpy2.const_pi(200)
INF, NAN = math.inf, math.nan


def is_integer(x: Array) -> Array:
    return np.isfinite(x) & (x == np.floor(x))


def is_half_integer(x: Array) -> Array:
    return np.abs(x - np.trunc(x)) == 0.5


def is_odd(x: Array) -> Array:
    """Avoids np.fmod, which is slow on large arguments."""
    return is_half_integer(x / 2)


def is_pole_of_gamma(x: Array) -> Array:
    return is_integer(x) & (x <= 0)


def create_exact_reference(
    fast_reference: Callable[..., Any], mpfr_reference: Callable[..., Any] | None = None, **options: Any
) -> Real:
    """For a result that needs no rounding. Functions that only select an argument need no `mpfr_reference`."""
    return Real(
        fast_reference, mpfr_reference or (lambda *args: mpfr(float(fast_reference(*args)))), exact=True, **options
    )


def extended(fast_reference: Callable[..., Any], mpfr_reference: Callable[..., Any], **options: Any) -> Real:
    """For a `fast_reference` that preserves its arguments' type, long double included, and errs by a few ULPs."""
    return Real(fast_reference, mpfr_reference, supports_long_double=True, **options)


def _get_pi(template: Array) -> Any:
    return np.arccos(template.dtype.type(-1))


def wrap_special_function(scipy_name: str, libm_name: str) -> Callable[[Array], Array]:
    def compute_fast(x: Array) -> Array:
        if x.dtype != np.float64:
            return apply_libm_function(libm_name, x)
        import scipy.special  # Slow to import, and few tests need it.

        return getattr(scipy.special, scipy_name)(x)

    return compute_fast


def _compute_sine(x: Array) -> Array:
    """Uses tan, which numpy vectorizes. Its sin and cos are ten times slower on large arguments."""
    tangent = np.tan(x * 0.5)
    return 2 * tangent / (1 + tangent * tangent)


SIN = extended(_compute_sine, gmpy2.sin)
COS = extended(lambda x: _compute_sine(x) / np.tan(x), gmpy2.cos, special=lambda x: [(x == 0, 1.0)])
EXP10 = extended(lambda x: np.power(10, x) if x.dtype == np.float64 else apply_libm_function("exp10l", x), gmpy2.exp10)


def _reduce_half_turns(x: Any) -> tuple[Any, Any]:
    """Return (n, r) such that x = n/2 + r modulo 2 exactly, with n in 0..3 and |r| <= 1/4."""
    reduced = x - 2 * np.trunc(x / 2)
    count = np.rint(2 * reduced)
    return count - 4 * np.floor(count / 4), reduced - count / 2


def _create_sinpi_reference(shift: int, special: Callable[[Array], SpecialCases]) -> Real:
    """sin(pi * x + shift * pi/2)."""

    def compute_fast(x: Array) -> Array:
        count, remainder = _reduce_half_turns(x.astype(np.float64, copy=False))
        count, angle = (count + shift) % 4, _get_pi(x) * remainder
        return np.where(count % 2 == 1, np.cos(angle), np.sin(angle)) * np.where(count < 2, 1, -1)

    def compute_mpfr(x: float) -> Any:
        count, remainder = map(float, _reduce_half_turns(x))
        count = (count + shift) % 4
        return (gmpy2.cos if count % 2 else gmpy2.sin)(PI * remainder) * (1 if count < 2 else -1)

    return extended(compute_fast, compute_mpfr, special=lambda x: [(~np.isfinite(x), NAN), *special(x)])


def _compute_tanpi_fast(x: Array) -> Array:
    count, remainder = _reduce_half_turns(x.astype(np.float64, copy=False))
    tangent = np.tan(_get_pi(x) * remainder)
    return np.where(count % 2 == 1, -1 / tangent, tangent)


def _compute_tanpi_mpfr(x: float) -> Any:
    count, remainder = map(float, _reduce_half_turns(x))
    return -gmpy2.cot(PI * remainder) if count % 2 else gmpy2.tan(PI * remainder)


def _list_tanpi_special_cases(x: Array) -> SpecialCases:
    return [
        (~np.isfinite(x), NAN),
        (is_integer(x), np.copysign(0, np.where(is_odd(x), -x, x))),
        (is_half_integer(x), np.where(is_odd(np.floor(x)), -INF, INF)),
        (is_half_integer(2 * x), np.rint(_compute_tanpi_fast(x))),
    ]


SINPI = _create_sinpi_reference(0, lambda x: [(is_integer(x), np.copysign(0, x))])
COSPI = _create_sinpi_reference(1, lambda x: [(is_half_integer(x), 0.0)])
TANPI = extended(_compute_tanpi_fast, _compute_tanpi_mpfr, special=_list_tanpi_special_cases)


def _create_inverse_pi_reference(
    fast_reference: Callable[..., Array], mpfr_reference: Callable[..., Any], on_axes: Callable[..., Array]
) -> Real:
    """For an inverse trigonometric function divided by pi. Where `on_axes` holds, the result is a multiple of 1/4."""

    def list_special_cases(*args: Array) -> SpecialCases:
        return [(on_axes(*args), np.rint(fast_reference(*args) / np.pi * 4) / 4)]

    return extended(lambda *args: fast_reference(*args) / _get_pi(args[0]), mpfr_reference, special=list_special_cases)


def _is_zero_one_or_infinite(x: Array) -> Array:
    return (x == 0) | (np.abs(x) == 1) | np.isinf(x)


def _compute_atan2pi(y: float, x: float) -> Any:
    """Measures the angle from the nearest axis, to preserve a very small offset from it."""
    if abs(y) > abs(x):
        turns = 0.5 - gmpy2.atan2(x, abs(y)) / PI
    else:
        turns = gmpy2.atan2(abs(y), abs(x)) / PI
        turns = 1 - turns if x < 0 else turns
    return -turns if y < 0 else turns


def _compute_acospi(x: float) -> Any:
    return 0.5 - gmpy2.asin(x) / PI if abs(x) < 0.5 else gmpy2.acos(x) / PI


ACOSPI = _create_inverse_pi_reference(np.arccos, _compute_acospi, _is_zero_one_or_infinite)
ASINPI = _create_inverse_pi_reference(np.arcsin, lambda x: gmpy2.asin(x) / PI, _is_zero_one_or_infinite)
ATANPI = _create_inverse_pi_reference(np.arctan, lambda x: gmpy2.atan(x) / PI, _is_zero_one_or_infinite)
ATAN2PI = _create_inverse_pi_reference(
    np.arctan2, _compute_atan2pi, lambda y, x: (x == 0) | (y == 0) | np.isinf(x) | np.isinf(y) | (abs(x) == abs(y))
)


def compute_sqrt(x: Array) -> Array:
    """glibc's sqrtl reports a negative argument through errno, which is slow."""
    return np.sqrt(x if x.dtype == np.float64 else np.where(x < 0, NAN, x))


def _list_pow_special_cases(x: Array, y: Array) -> SpecialCases:
    """The cases of C99 F.9.4.4, which numpy's fast paths for some exponents do not follow."""
    magnitude, sign = np.abs(x), np.where(np.signbit(x) & is_odd(y), -1.0, 1.0)
    return [
        ((y == 0) | (x == 1) | ((magnitude == 1) & np.isinf(y)), 1.0),
        (np.isnan(x) | np.isnan(y), NAN),
        ((x == 0) | np.isinf(x) | np.isinf(y), sign * np.where((magnitude < 1) == (y < 0), INF, 0.0)),
    ]


def _list_powr_special_cases(x: Array, y: Array) -> SpecialCases:
    indeterminate = (((x == 0) | np.isinf(x)) & (y == 0)) | ((x == 1) & np.isinf(y))
    return [((x < 0) | np.isnan(x) | np.isnan(y) | indeterminate, NAN), *_list_pow_special_cases(np.abs(x), y)]


def _compute_rootn_fast(x: Array, n: Array) -> Array:
    sign = np.where(np.signbit(x) & is_odd(n), -1, 1)
    if x.dtype == np.float64:
        return np.abs(x) ** (1 / n) * sign
    # A large logarithm would multiply the rounding error of 1 / n, so whole powers of two are taken out first.
    fraction, exponent = np.frexp(np.abs(x))
    quotient = np.nan_to_num(exponent / n, posinf=0, neginf=0).astype(np.int32)
    return np.ldexp(np.exp2((np.log2(fraction) + (exponent - quotient * n)) / n), quotient) * sign


def _list_rootn_special_cases(x: Array, n: Array) -> SpecialCases:
    limit = np.where((x == 0) == (n < 0), INF, 0.0) * np.where(np.signbit(x) & is_odd(n), -1, 1)
    return [((n == 0) | np.isnan(x) | ((x < 0) & ~is_odd(n)), NAN), ((x == 0) | np.isinf(x), limit)]


def _compute_rootn_mpfr(x: float, n: int) -> Any:
    return gmpy2.rootn(x, n) if n > 0 else 1 / gmpy2.rootn(x, -n)


POW = extended(np.power, lambda x, y: mpfr(x) ** mpfr(y), special=_list_pow_special_cases)
POWR = extended(np.power, POW.mpfr_reference, special=_list_powr_special_cases)
ROOTN = extended(_compute_rootn_fast, _compute_rootn_mpfr, special=_list_rootn_special_cases)
#: rsqrt(-0) is 1 / sqrt(-0), so -infinity, as in the Khronos CTS (math_brute_force/reference_math.cpp).
RSQRT = extended(lambda x: 1 / compute_sqrt(x), gmpy2.rec_sqrt, special=lambda x: [(x == 0, 1 / x)])
DIVIDE = extended(np.divide, lambda x, y: mpfr(x) / y, is_correctly_rounded=True)
RECIPROCAL = extended(np.reciprocal, lambda x: 1 / mpfr(x))
HYPOT = extended(np.hypot, gmpy2.hypot, special=lambda x, y: [(np.isinf(x) | np.isinf(y), INF)])

TGAMMA = extended(
    wrap_special_function("gamma", "tgammal"),
    gmpy2.gamma,
    special=lambda x: [(x == 0, 1 / x), (is_pole_of_gamma(x) | (x == -INF), NAN)],
)
LGAMMA = extended(
    wrap_special_function("gammaln", "lgammal"),
    lambda x: gmpy2.lgamma(x)[0],
    special=lambda x: [(is_pole_of_gamma(x) | np.isinf(x), INF), ((x == 1) | (x == 2), 0.0)],
)
GAMMA_SIGN = Integer(lambda conditions, x: np.select([is_pole_of_gamma(x), (x < 0) & is_odd(np.floor(x))], [0, -1], 1))


def _round_away(x: Array) -> Array:
    truncated = np.trunc(x)
    return np.copysign(np.where(np.abs(x - truncated) >= 0.5, np.abs(truncated) + 1, truncated), x)


def _compute_rint(x: float) -> Any:
    return gmpy2.copy_sign(x - gmpy2.remainder(x, 1), mpfr(x)) if math.isfinite(x) else mpfr(x)


def _compute_fract(conditions: Conditions, x: float) -> Any:
    gap = 2.0**-conditions.type.precision
    return mpfr(1 - gap) if -gap < x < 0 else x - gmpy2.rint_floor(x)


def _compute_ldexp(x: Array, k: Array) -> Array:
    limit = 400 if x.dtype == np.float64 else 5000
    return np.ldexp(x, k.clip(-limit, limit))


FLOOR = create_exact_reference(np.floor, gmpy2.rint_floor)
TRUNC = create_exact_reference(np.trunc, gmpy2.rint_trunc)
ROUND = create_exact_reference(_round_away, gmpy2.rint_round)
RINT = create_exact_reference(np.rint, _compute_rint)
MODF = create_exact_reference(lambda x: np.modf(x)[0], gmpy2.frac, special=lambda x: [(np.isinf(x), np.copysign(0, x))])
FRACT = extended(
    lambda conditions, x: np.minimum(x - np.floor(x), 1 - 2.0**-conditions.type.precision),
    _compute_fract,
    special=lambda x: [(np.isnan(x), NAN), ((x == 0) | np.isinf(x), np.copysign(0, x))],
    typed=True,
    is_correctly_rounded=True,
)
FDIM = extended(np.subtract, lambda x, y: mpfr(x) - y, special=lambda x, y: [(x <= y, 0.0)], is_correctly_rounded=True)
LDEXP = extended(_compute_ldexp, lambda x, k: mpfr(x) * mpfr(2) ** max(-5000, min(k, 5000)), long_double_error=0)
FREXP = create_exact_reference(lambda x: np.frexp(x)[0], lambda x: gmpy2.frexp(mpfr(x))[1])
FREXP_EXPONENT = Integer(lambda conditions, x: np.where(np.isfinite(x), np.frexp(x)[1], 0))
LOGB = create_exact_reference(
    lambda x: np.frexp(x)[1] - 1.0,
    lambda x: mpfr(gmpy2.get_exp(mpfr(x)) - 1),
    special=lambda x: [(x == 0, -INF), (~np.isfinite(x), np.abs(x))],
)


def _compute_ilogb(conditions: Conditions, x: Array) -> Array:
    unusual = [conditions.macros["FP_ILOGB0"], conditions.macros["FP_ILOGBNAN"], INT.max]
    return np.select([x == 0, np.isnan(x), np.isinf(x)], unusual, np.frexp(x)[1] - 1)


ILOGB = Integer(_compute_ilogb)


def compute_fmod(x: Array, y: Array) -> Array:
    """The result is exact in any format. Before glibc 2.38, only the x87's fmod reduces many bits in each step."""
    return np.fmod(x, y, dtype=np.longdouble).astype(np.float64) if IS_X87 else np.fmod(x, y)


def _compute_remquo(x: Array, y: Array) -> tuple[Array, Array]:
    """IEEE remainder and the quotient's low seven bits, by long division. Every step is exact."""
    divisor = np.abs(y)
    remainder, quotient = compute_fmod(np.abs(x), divisor * 128), np.zeros(len(x), np.int64)
    for bit in reversed(range(7)):
        fits = remainder >= divisor * 2**bit
        remainder, quotient = np.where(fits, remainder - divisor * 2**bit, remainder), quotient + (fits << bit)
    up = (remainder > divisor - remainder) | ((remainder == divisor - remainder) & (quotient % 2 == 1))
    remainder, quotient = (
        np.where(up, remainder - divisor, remainder),
        np.where(np.isnan(remainder), 0, (quotient + up) % 128),
    )
    return np.where(np.signbit(x), -remainder, remainder), np.where(np.signbit(x) != np.signbit(y), -quotient, quotient)


REMAINDER = create_exact_reference(lambda x, y: _compute_remquo(x, y)[0], gmpy2.remainder)
QUOTIENT = Integer(lambda conditions, x, y: _compute_remquo(x, y)[1])


def _select_larger(x: Any, y: Any) -> Array:
    """Unlike np.fmax, this treats signalling and quiet NaNs alike."""
    return np.where(np.isnan(x) | (x < y), y, x)


def _select_smaller(x: Any, y: Any) -> Array:
    return -_select_larger(-x, -y)


FMAX, FMIN = create_exact_reference(_select_larger), create_exact_reference(_select_smaller)
MAXMAG = create_exact_reference(
    lambda x, y: np.where(abs(x) > abs(y), x, np.where(abs(y) > abs(x), y, _select_larger(x, y)))
)
MINMAG = create_exact_reference(
    lambda x, y: np.where(abs(x) < abs(y), x, np.where(abs(y) < abs(x), y, _select_smaller(x, y)))
)
CLAMP = create_exact_reference(lambda x, low, high: _select_smaller(_select_larger(x, low), high))


def _compute_nextafter(conditions: Conditions, x: Any, y: Any) -> Array:
    return np.nextafter(np.asarray(x, conditions.type.dtype), np.asarray(y, conditions.type.dtype)).astype(np.float64)


def _compute_flushing_nextafter(conditions: Conditions, x: Any, y: Any) -> Array:
    leaves_zero = conditions.flushes & (x == 0) & (abs(y) > 0)
    return np.where(leaves_zero, np.copysign(conditions.type.min_normal, y), _compute_nextafter(conditions, x, y))


NEXTAFTER = create_exact_reference(_compute_nextafter, typed=True)
NEXTAFTER_FLUSHING = create_exact_reference(_compute_flushing_nextafter, typed=True)

FMA = extended(
    lambda a, b, c: a * b + c if a.dtype == np.float64 else compute_fma(a, b, c),
    lambda a, b, c: gmpy2.fma(mpfr(a), mpfr(b), mpfr(c)),
    long_double_error=FMA_ERROR,
)


def multiply_then_add(flushing: bool) -> Real:
    """Unfused a * b + c for float, whose products are exact in float64. If `flushing`, subnormal products may flush."""

    def compute_product(conditions: Conditions, a: Any, b: Any) -> Array:
        exact = np.multiply(a, b)
        flushed = (flushing and conditions.flushes) & (np.abs(exact) < conditions.type.min_normal)
        return np.where(flushed, 0.0, exact.astype(conditions.type.dtype)).astype(np.float64)

    return Real(
        lambda conditions, a, b, c: compute_product(conditions, a, b) + c,
        lambda conditions, a, b, c: mpfr(float(compute_product(conditions, a, b))) + c,
        typed=True,
    )
