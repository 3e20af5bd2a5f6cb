"""Sets of input values for one type."""

import math
from collections.abc import Iterable
from functools import cache, lru_cache

import numpy as np

from piglit_cl.numeric.types import Array, Scalar, get_bits


def wrap_integers(numbers: Iterable[int], scalar: Scalar) -> Array:
    mask = scalar.unsigned.max
    return np.array([int(number) & mask for number in numbers], scalar.unsigned.dtype).view(scalar.dtype)


def _remove_duplicates(values: Array) -> Array:
    return values[np.sort(np.unique(get_bits(values), return_index=True)[1])]


@cache
def get_special_values(scalar: Scalar) -> Array:
    """Return the values at which functions change behaviour, in decreasing order of importance."""
    if not scalar.is_float:
        modulus, half = 1 << scalar.bits, 1 << scalar.bits // 2
        numbers = [
            0,
            1,
            -1,
            modulus // 2,
            modulus // 2 - 1,
            2,
            -2,
            modulus // 2 + 1,
            modulus // 2 - 2,
            half,
            half - 1,
            -half,
        ]
        numbers += [
            3,
            -3,
            modulus // 4,
            modulus // 3,
            2 * (modulus // 3),
            half // 2,
            scalar.bits,
            scalar.bits - 1,
            7,
            -7,
        ]
        for power in (3, 4, 5, 7, 8, 15, 16, 23, 24, 31, 32, 53):
            numbers += [2**power, 2**power - 1, 2**power + 1, -(2**power)] if power < scalar.bits else []
        return _remove_duplicates(wrap_integers(numbers, scalar))
    integral, gap = 2.0 ** (scalar.precision - 1), 2.0**-scalar.precision
    min_subnormal, min_normal = scalar.min_subnormal, scalar.min_normal
    magnitude_values = [
        0,
        1,
        math.inf,
        math.nan,
        0.5,
        2,
        3,
        min_subnormal,
        min_normal,
        scalar.max,
        1 + 2 * gap,
        1 - gap,
        min_normal - min_subnormal,
    ]
    magnitude_values += [1.5, 2.5, 0.25, 0.75, 0.5 - gap / 2, 0.5 + gap, 4, 10, 100, 0.1, gap, math.pi, math.pi / 2]
    magnitude_values += [
        integral - 0.5,
        integral,
        integral + 1,
        2 * integral,
        math.sqrt(scalar.max),
        math.sqrt(min_normal),
    ]
    magnitude_values += [2.0**power for power in (31, 32, 63, 64) if power < scalar.max_exponent]
    magnitudes = get_bits(np.array(magnitude_values).astype(scalar.dtype))
    magnitudes = np.append(magnitudes, magnitudes[2] + 1)  # A signalling NaN.
    return np.stack([magnitudes, magnitudes | 1 << scalar.bits - 1], axis=1).ravel().view(scalar.dtype)


@cache
def get_boundary_values(scalar: Scalar) -> Array:
    """Return the special values, and the powers of two that limit any type's range or precision, with neighbours."""
    if scalar.is_float:
        neighbours = generate_neighbours(2.0 ** np.arange(-1, min(66, scalar.max_exponent)), scalar, radius=1)
    else:
        powers = (sign * 2**power for power in range(scalar.bits) for sign in (1, -1))
        neighbours = wrap_integers((power + step for power in powers for step in (-2, -1, 0, 1)), scalar)
    return _remove_duplicates(np.concatenate([get_special_values(scalar), neighbours]))


def enumerate_values(scalar: Scalar) -> Array:
    return np.arange(1 << scalar.bits).astype(scalar.unsigned.dtype).view(scalar.dtype)


@lru_cache(maxsize=1)
def generate_strided_patterns(scalar: Scalar, count: int, stride: int) -> Array:
    """Return one bit pattern from each of `count` consecutive ranges of `stride` patterns, at a varying offset."""
    index = np.arange(count, dtype=scalar.unsigned.dtype)
    return index * stride + (index ^ index >> 7) % stride


def generate_random_bits(scalar: Scalar, rng: np.random.Generator, count: int) -> Array:
    return rng.integers(0, scalar.unsigned.max, count, scalar.unsigned.dtype, endpoint=True).view(scalar.dtype)


def generate_midrange_values(scalar: Scalar, rng: np.random.Generator, count: int) -> Array:
    """Return random values of moderate magnitude, which are rare among random bit patterns."""
    bits = generate_random_bits(scalar, rng, count)
    if not scalar.is_float:
        return bits >> rng.integers(0, scalar.bits, count, scalar.dtype)
    mantissa_bits = scalar.precision - 1
    exponent = rng.integers(scalar.max_exponent - 9, scalar.max_exponent + 7, count, scalar.unsigned.dtype)
    preserved_mask = (1 << mantissa_bits) - 1 | 1 << scalar.bits - 1
    return (get_bits(bits) & preserved_mask | exponent << mantissa_bits).view(scalar.dtype)


def generate_random_values(scalar: Scalar, rng: np.random.Generator, count: int) -> Array:
    """Return a random mix of midrange values and random bit patterns."""
    return np.where(
        rng.random(count) < 0.5, generate_midrange_values(scalar, rng, count), generate_random_bits(scalar, rng, count)
    )


def sample_binades(scalar: Scalar, rng: np.random.Generator, with_ends: bool = True) -> Array:
    """Return a random value of each sign in every binade, including subnormal ones.

    If `with_ends`, types with fewer than 1000 binades also get the first and last value of each.
    """
    dtype = scalar.unsigned.dtype
    if scalar.is_float:
        mantissa_bits = scalar.precision - 1
        starts = [1 << bit for bit in range(mantissa_bits)] + [
            n << mantissa_bits for n in range(1, 2 * scalar.max_exponent)
        ]
    else:
        starts = [1 << bit for bit in range(scalar.bits + 1)]
    first, last = np.array(starts[:-1], dtype), np.array([start - 1 for start in starts[1:]], dtype)
    ends = [first, last] if with_ends and len(starts) < 1000 else []
    positive, negative = (
        np.concatenate([*ends, rng.integers(first, last, dtype=dtype, endpoint=True)]) for _ in range(2)
    )
    negative = negative | 1 << scalar.bits - 1 if scalar.is_float else ~negative + 1
    return np.concatenate([positive, negative]).view(scalar.dtype)


def add_ulps(values: Array, steps: Array | int) -> Array:
    """Add `steps` to the bit patterns, with wrap-around. A floating-point value moves away from zero."""
    return (get_bits(values) + np.asarray(steps).astype(get_bits(values).dtype)).view(values.dtype)


def generate_neighbours(points: Iterable[float] | Array, scalar: Scalar, radius: int = 2) -> Array:
    """Return the values of `scalar` within `radius` ULPs of `points` and of their negations."""
    centres = np.asarray(points, np.float64).astype(scalar.dtype)
    centres = np.concatenate([centres, -centres])
    return add_ulps(centres[:, None], np.arange(-radius, radius + 1)).ravel()
