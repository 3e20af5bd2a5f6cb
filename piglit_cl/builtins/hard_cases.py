"""Generators of inputs that implementations often compute wrongly. Each returns one array per argument."""

import math
from functools import cache

import gmpy2
import numpy as np
from numpy.random import Generator

from piglit_cl.builtins.builtin import HardCaseGenerator
from piglit_cl.builtins.conditions import Conditions
from piglit_cl.numeric.inputs import (
    add_ulps,
    generate_midrange_values,
    generate_neighbours,
    generate_random_values,
    get_boundary_values,
    wrap_integers,
)
from piglit_cl.numeric.types import Array, Scalar, compute_ulp_exponent, get_bits

Args = tuple[Array, ...]
_COUNT = 1024


def _generate_offsets(rng: Generator, count: int = _COUNT) -> Array:
    return rng.integers(-2, 3, count)


def _generate_signs(rng: Generator) -> Array:
    return rng.choice([-1.0, 1.0], _COUNT)


def _generate_short_significands(scalar: Scalar, rng: Generator, bits: int) -> Array:
    """Return midrange values with at most `bits` significant bits, whose products are exact or ties."""
    dropped_bits = scalar.precision - bits
    return (get_bits(generate_midrange_values(scalar, rng, _COUNT)) >> dropped_bits << dropped_bits).view(scalar.dtype)


def _get_log2_limits(scalar: Scalar) -> Array:
    """Return the base-2 logarithms at which results overflow, become subnormal and underflow to zero."""
    lowest, top = scalar.ulp_exponents[0], scalar.max_exponent
    return np.array([top, top - 1, top + 1, 2 - top, lowest, lowest - 1, scalar.precision], float)


def _generate_log2_targets(scalar: Scalar, rng: Generator) -> Array:
    """Return base-2 logarithms of results: half at the range limits, and half uniform over the range."""
    limits = _get_log2_limits(scalar)
    uniform_values = rng.uniform(limits.min(), limits.max(), _COUNT)
    return np.where(rng.random(_COUNT) < 0.5, rng.choice(limits, _COUNT), uniform_values)


def generate_quarter_steps(conditions: Conditions, rng: Generator) -> Args:
    """Multiples of 1/4, near zero and near each power of two up to the type's precision."""
    bases = np.concatenate([np.arange(33), 2.0 ** np.arange(6, conditions.type.precision + 2)])
    return (generate_neighbours((bases[:, None] + np.arange(-6, 6) / 4).ravel(), conditions.type, 1),)


def generate_near_one(conditions: Conditions, rng: Generator) -> Args:
    distances = rng.uniform(-1, 1, _COUNT) * 2.0 ** -rng.integers(0, conditions.type.precision, _COUNT)
    return (np.concatenate([generate_neighbours([1], conditions.type, 32), (1 + distances) * _generate_signs(rng)]),)


def create_range_generator(low: float, high: float) -> HardCaseGenerator:
    return lambda conditions, rng: (rng.uniform(low, high, _COUNT),)


def generate_gamma_poles(conditions: Conditions, rng: Generator) -> Args:
    return (generate_neighbours(np.arange(1, 186), conditions.type, 1),)


def generate_exact_powers(conditions: Conditions, rng: Generator) -> Args:
    """Arguments whose logarithms or roots are exact, or whose square roots are close to ties."""
    small = np.arange(1.0, 23)
    roots = np.abs(generate_midrange_values(conditions.type, rng, _COUNT // 4)).astype(float)
    ties = roots + np.ldexp(0.5, compute_ulp_exponent(roots, conditions.type))
    return (
        generate_neighbours(np.concatenate([10**small, 2**small, small**2, small**3, ties**2]), conditions.type, 1),
    )


@cache
def _find_worst_reduction_cases(scalar: Scalar) -> list[float]:
    """Return each exponent's worst case for range reduction, from the continued fraction of 2**e * 2/pi."""
    bits = scalar.max_exponent + 4 * scalar.precision
    with gmpy2.context(precision=bits + 8):
        two_over_pi = int(gmpy2.mul_2exp(2 / gmpy2.const_pi(), bits))
    worst_cases = []
    for exponent in range(1 - scalar.precision, scalar.max_exponent - scalar.precision + 1):
        kept_bits = 3 * scalar.precision
        a, b = 1 << kept_bits, (two_over_pi >> (bits - exponent - kept_bits)) % (1 << kept_bits)
        previous, denominator = 0, 1
        while b and (next_denominator := a // b * denominator + previous) < 1 << scalar.precision:
            a, b, previous, denominator = b, a % b, denominator, next_denominator
        worst_cases.append(math.ldexp(denominator, exponent))
    return worst_cases


def generate_half_pi_multiples(conditions: Conditions, rng: Generator) -> Args:
    counts = np.concatenate([np.arange(1, 129) / 2, np.floor(2 ** rng.uniform(6, 30, 128))])
    worst = np.array(_find_worst_reduction_cases(conditions.type))
    return (np.concatenate([generate_neighbours(counts * (math.pi / 2), conditions.type), worst, -worst[::8]]),)


def create_exp_limit_generator(base: float) -> HardCaseGenerator:
    def generate_cases(conditions: Conditions, rng: Generator) -> Args:
        limits, spread = (
            t / math.log2(base)
            for t in (_get_log2_limits(conditions.type), _generate_log2_targets(conditions.type, rng))
        )
        return (
            np.concatenate([generate_neighbours(limits, conditions.type, 8), spread + rng.uniform(-0.5, 0.5, _COUNT)]),
        )

    return generate_cases


def generate_pow_limits(conditions: Conditions, rng: Generator) -> Args:
    """Pairs whose powers span the range, including bases near 1 and negative bases with integer exponents."""
    x = np.where(
        rng.random(_COUNT) < 0.5,
        generate_midrange_values(conditions.type, rng, _COUNT),
        generate_near_one(conditions, rng)[0][-_COUNT:],
    )
    x = x.astype(conditions.type.dtype).astype(float)
    y = np.nan_to_num(_generate_log2_targets(conditions.type, rng) / np.log2(np.abs(x)))
    if conditions.signature.args[1].scalar.is_float:
        return x, np.where(x < 0, np.rint(y), y)
    return x, np.rint(y).clip(-(2**31), 2**31 - 1)


def generate_small_exponents(conditions: Conditions, rng: Generator) -> Args:
    return generate_random_values(conditions.type, rng, _COUNT), rng.integers(-12, 13, _COUNT)


def generate_boundaries_with_one(conditions: Conditions, rng: Generator) -> Args:
    """Each boundary value in every lane, with 1 as the other argument. A random argument can widen the bound."""
    x, y = (np.repeat(get_boundary_values(arg.scalar), 16) for arg in conditions.signature.args)
    return np.append(x, np.ones(len(y))), np.append(np.ones(len(x)), y)


def generate_ldexp_limits(conditions: Conditions, rng: Generator) -> Args:
    """For ldexp: results that overflow, or that round as subnormals."""
    x = np.where(
        rng.random(_COUNT) < 0.5,
        _generate_short_significands(conditions.type, rng, 3),
        generate_random_values(conditions.type, rng, _COUNT),
    )
    lowest = conditions.type.ulp_exponents[0]
    subnormal = rng.integers(lowest - 2, lowest + conditions.type.precision + 2, _COUNT)
    target = np.where(rng.random(_COUNT) < 0.7, subnormal, conditions.type.max_exponent + _generate_offsets(rng))
    return x, target - np.frexp(x.astype(float))[1]


def generate_double_rounding_cases(conditions: Conditions, rng: Generator) -> Args:
    """For ldexp: exponents near the end of the normal range, where scaling in several steps rounds twice.

    Each exponent has a long run of values, so that an overload with one scalar exponent sees them all.
    """
    exponents = np.repeat(np.arange(-12, 4) - conditions.type.max_exponent, 144)
    return generate_midrange_values(conditions.type, rng, len(exponents)), exponents


def close_pairs(conditions: Conditions, rng: Generator) -> Args:
    """Equal and adjacent values, of the same and of opposite signs, and values a few binades apart."""
    x = generate_random_values(conditions.type, rng, _COUNT)
    near = add_ulps(x, _generate_offsets(rng))
    scaled = x * generate_midrange_values(conditions.type, rng, _COUNT) if conditions.type.is_float else ~x
    return np.tile(x, 3), np.concatenate([near, -near, scaled])


def generate_sum_ties(conditions: Conditions, rng: Generator) -> Args:
    x = generate_random_values(conditions.type, rng, _COUNT)
    half_ulps = np.ldexp(rng.choice([0.25, 0.5, 1.5], _COUNT), compute_ulp_exponent(x.astype(float), conditions.type))
    return x, add_ulps((half_ulps * _generate_signs(rng)).astype(conditions.type.dtype), _generate_offsets(rng) // 2)


def create_product_limit_generator(exponent: int) -> HardCaseGenerator:
    """Ties, and values of x * y**exponent at the ends of the range."""

    def generate_cases(conditions: Conditions, rng: Generator) -> Args:
        bits = conditions.type.precision // 2 + 1
        x, y = (
            _generate_short_significands(conditions.type, rng, bits),
            _generate_short_significands(conditions.type, rng, bits),
        )
        target = _generate_log2_targets(conditions.type, rng)
        spread = np.ldexp(
            generate_midrange_values(conditions.type, rng, _COUNT).astype(float), (target // 2).astype(int)
        )
        spread = spread.astype(conditions.type.dtype).astype(float)
        second_operand = (np.exp2(target / 2) / spread * np.exp2(target / 2)) ** exponent
        return np.append(x, spread), np.append(
            y, add_ulps(second_operand.astype(conditions.type.dtype), _generate_offsets(rng))
        )

    return generate_cases


def generate_quotient_ties(conditions: Conditions, rng: Generator) -> Args:
    y = _generate_short_significands(conditions.type, rng, conditions.type.precision // 4)
    x = (y.astype(float) * rng.integers(-600, 600, _COUNT) / 2).astype(conditions.type.dtype)
    return add_ulps(x, _generate_offsets(rng) // 2), y


def generate_cancellations(conditions: Conditions, rng: Generator) -> Args:
    """For fma: an addend that cancels the product, and an addend so small that it only breaks a tie."""
    a, b = (generate_midrange_values(conditions.type, rng, _COUNT) for _ in range(2))
    x, y = (column.astype(conditions.type.dtype) for column in create_product_limit_generator(1)(conditions, rng))
    tiny = (
        x * y * conditions.type.dtype.type(2.0 ** (-2 * conditions.type.precision - 8)) + conditions.type.min_subnormal
    )
    addends = [add_ulps(-(a * b), _generate_offsets(rng)), tiny, -tiny, -(x * y)]
    return np.concatenate([a, x, x, x]), np.concatenate([b, y, y, y]), np.concatenate(addends)


def generate_carry_limits(conditions: Conditions, rng: Generator) -> Args:
    """Integer pairs whose sum, difference or product is next to a limit of the type."""
    pairs = []
    for x, step in zip(
        generate_random_values(conditions.type, rng, _COUNT // 4).tolist(), _generate_offsets(rng).tolist()
    ):
        for limit in (conditions.type.min, conditions.type.max, conditions.type.unsigned.max + 1):
            pairs += [(x, y + step) for y in (limit - x, x - limit, limit // (x or 1))]
    return tuple(wrap_integers(column, conditions.type) for column in zip(*pairs))


def generate_multiply_add_limits(conditions: Conditions, rng: Generator) -> Args:
    """Addends for which the sum is adjacent to a limit of the type, even if the product is beyond it."""
    x, y = generate_carry_limits(conditions, rng)
    limits, steps = [conditions.type.min, conditions.type.max], _generate_offsets(rng, len(x)).tolist()
    z = [limits[n % 2] - a * b + step for n, (a, b, step) in enumerate(zip(x.tolist(), y.tolist(), steps))]
    return x, y, wrap_integers(z, conditions.type)


def generate_conversion_limits(source: Scalar, target: Scalar, rng: Generator) -> Array:
    """Values of `source` at the limits of `target`'s range, and at and adjacent to its rounding ties."""
    if not target.is_float:
        ends = [target.min, target.max, 0]
        if not source.is_float:
            return wrap_integers([end + step for end in ends for step in range(-2, 3)], source)
        integers = np.floor(2 ** rng.uniform(0, min(target.bits, source.precision), _COUNT // 8))
        points = np.concatenate([np.array(ends, float), integers, np.arange(9)])
        return generate_neighbours((points[:, None] + [-1, -0.5, 0, 0.5, 1]).ravel(), source, 1)
    if not source.is_float:
        numbers = [int(target.max) + step for step in range(-33, 34)]
        for value, step in zip(generate_random_values(source, rng, _COUNT).tolist(), _generate_offsets(rng).tolist()):
            dropped_bits = max(1, abs(value).bit_length() - target.precision)
            numbers += [(value >> dropped_bits << dropped_bits) + tie + step // 2 for tie in (0, 1 << dropped_bits - 1)]
        return wrap_integers(numbers, source)
    limits = np.array([target.max, target.min_normal, target.min_subnormal, 0])
    subnormal = rng.integers(1, 2 ** (target.precision - 1), _COUNT // 8) * target.min_subnormal
    exact = np.abs(np.concatenate([limits, subnormal, generate_random_values(target, rng, _COUNT // 2)]))
    half_gaps = np.ldexp(0.5, compute_ulp_exponent(exact, target))
    return generate_neighbours(np.concatenate([exact, exact + half_gaps, exact - half_gaps]), source, 1)
