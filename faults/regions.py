"""The inputs at which a builtin can be wrong: a type's binades and edge cases, as ranges of bit patterns.

These lists must stay independent of the sweeps' inputs, or the score would not measure the sweeps.
"""

from functools import cache

import numpy as np

from piglit_cl.builtins.shapes import Operand
from piglit_cl.numeric.types import INTEGERS, Scalar, get_bits

#: The lowest and the highest bit pattern, inclusive.
Region = tuple[int, int]


@cache
def list_binades(scalar: Scalar) -> list[Region]:
    """Return the binades of both signs. Each bit length of a subnormal or an integer counts as one."""
    modulus, sign = 1 << scalar.bits, 1 << scalar.bits - 1
    lengths = scalar.precision - 1 if scalar.is_float else scalar.bits - scalar.is_signed
    positive = [(1 << bit, (2 << bit) - 1) for bit in range(lengths)]
    if scalar.is_float:
        positive += [(n << lengths, (n + 1 << lengths) - 1) for n in range(1, 2 * scalar.max_exponent - 1)]
        return positive + [(low | sign, high | sign) for low, high in positive]
    return positive + [(modulus - high, modulus - low) for low, high in positive if scalar.is_signed]


def _make_integer_regions(numbers: list[int], scalar: Scalar) -> list[Region]:
    patterns = {number % (1 << scalar.bits) for number in numbers if scalar.min <= number <= scalar.max}
    return [(pattern, pattern) for pattern in sorted(patterns)]


def _make_float_regions(magnitudes: list[float], scalar: Scalar, ulp_offsets: tuple[int, ...] = (0,)) -> list[Region]:
    centres = get_bits(
        np.array(
            [magnitude for magnitude in magnitudes if magnitude <= scalar.max or magnitude == np.inf], scalar.dtype
        )
    )
    patterns = {c + step | sign for c in centres.tolist() for step in ulp_offsets for sign in (0, 1 << scalar.bits - 1)}
    return [(pattern, pattern) for pattern in sorted(patterns)]


@cache
def list_limit_values(operand: Operand) -> list[Region]:
    """Return the edge values that are combined across arguments."""
    scalar = operand.scalar
    if operand.limit:
        return _make_integer_regions([0, 1, operand.limit - 2, operand.limit - 1], scalar)
    if not scalar.is_float:
        return _make_integer_regions([0, 1, -1, 2, scalar.min, scalar.min + 1, scalar.max - 1, scalar.max], scalar)
    min_subnormal, min_normal = scalar.min_subnormal, scalar.min_normal
    points = _make_float_regions(
        [0, min_subnormal, min_normal - min_subnormal, min_normal, 0.5, 1, 2, scalar.max, np.inf], scalar
    )
    quiet = int(get_bits(np.array(np.inf, scalar.dtype))) | scalar.quiet_bit
    return points + [(quiet | sign, quiet | sign | scalar.quiet_bit - 1) for sign in (0, 1 << scalar.bits - 1)]


@cache
def list_edge_values(operand: Operand) -> list[Region]:
    """Return the limit values, the limits of the integer types, and where floats stop having a fraction."""
    scalar = operand.scalar
    if operand.limit:
        return _make_integer_regions(list(range(operand.limit)), scalar)
    if scalar.is_float:
        ends = [1, 2.0 ** (scalar.precision - 1), 2.0**scalar.precision, *(float(t.max + 1) for t in INTEGERS)]
        type_boundaries = _make_float_regions(ends, scalar, (-1, 0, 1))
    else:
        type_boundaries = _make_integer_regions(
            [end + step for t in INTEGERS for end in (t.min, t.max) for step in (-1, 0, 1)], scalar
        )
    return sorted({*list_limit_values(operand), *type_boundaries})
