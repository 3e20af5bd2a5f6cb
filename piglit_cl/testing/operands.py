"""Random input data for kernels whose results are exact."""

import numpy as np
from numpy.typing import DTypeLike

from piglit_cl.numeric.types import Array, Scalar, get_scalar_type


def generate_values(rng: np.random.Generator, dtype: DTypeLike, shape: int | tuple[int, ...]) -> Array:
    """Return integers from the whole range of `dtype`, or normal floats, which every form of copy preserves."""
    scalar = get_scalar_type(np.dtype(dtype))
    if scalar.is_float:
        return (rng.uniform(1, 1000, shape) * rng.choice([-1, 1], shape)).astype(dtype)
    return rng.integers(scalar.min, scalar.max, shape, scalar.dtype, endpoint=True)


def generate_operand_rows(rng: np.random.Generator, scalar: Scalar, row_count: int) -> Array:
    """Return `row_count` (at least 36) rows of four operands of the unsigned type `scalar`.

    They include boundary values, small values, and rows whose first two operands are equal, or equal in the upper half.
    """
    boundary_values = [
        (sign * 2**bit - decrement) % 2**scalar.bits
        for bit in (0, 7, 8, 15, 16, 24, 31, 32, 63)
        for decrement in (0, 1)
        for sign in (1, -1)
    ]
    shape = (row_count, 4)
    category = rng.integers(0, 8, shape)
    rows = generate_values(rng, scalar.dtype, shape)
    rows = np.where(category == 0, rows >> rng.integers(0, scalar.bits, shape, scalar.dtype), rows)
    rows = np.where(category == 1, rng.choice(np.array(boundary_values, scalar.dtype), shape), rows)
    rows[: len(boundary_values), 0] = boundary_values
    rows[1::16, 1] = rows[1::16, 0]
    rows[2::16, 1] = rows[2::16, 0] ^ rows[2::16, 2] >> scalar.bits // 2
    return rows
