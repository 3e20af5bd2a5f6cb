"""OpenCL C's scalar types and their numpy representation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
WIDTHS = (1, 2, 3, 4, 8, 16)


@dataclass(frozen=True)
class Scalar:
    name: str
    dtype: np.dtype[Any]

    def __str__(self) -> str:
        return self.name

    def get_vector_name(self, width: int) -> str:
        return self.name if width == 1 else f"{self.name}{width}"

    @property
    def feature(self) -> str:
        """The feature that a device needs for this type, or an empty string."""
        return {"half": "fp16", "double": "fp64", "long": "int64", "ulong": "int64"}.get(self.name, "")

    @property
    def extension(self) -> str:
        """The extension that a source enables to use this type, or an empty string."""
        return f"cl_khr_{self.feature}" if self.is_float and self.feature else ""

    @property
    def pragma(self) -> str:
        return f"#pragma OPENCL EXTENSION {self.extension} : enable" if self.extension else ""

    @property
    def size(self) -> int:
        return self.dtype.itemsize

    @property
    def bits(self) -> int:
        return 8 * self.size

    @property
    def is_float(self) -> bool:
        return self.dtype.kind == "f"

    @property
    def is_signed(self) -> bool:
        return self.dtype.kind == "i"

    @property
    def signed(self) -> "Scalar":
        """The signed integer type of the same size."""
        return get_scalar_type(np.dtype(f"i{self.size}"))

    @property
    def unsigned(self) -> "Scalar":
        return get_scalar_type(np.dtype(f"u{self.size}"))

    @cached_property
    def max(self) -> Any:
        return float(np.finfo(self.dtype).max) if self.is_float else int(np.iinfo(self.dtype).max)

    @cached_property
    def min(self) -> Any:
        return -self.max if self.is_float else int(np.iinfo(self.dtype).min)

    @cached_property
    def precision(self) -> int:
        """Bits in the significand, the hidden one included."""
        return int(np.finfo(self.dtype).nmant) + 1

    @property
    def quiet_bit(self) -> int:
        return 1 << (self.precision - 2)

    @cached_property
    def max_exponent(self) -> int:
        """Finite values are below 2 to this power."""
        return int(np.finfo(self.dtype).maxexp)

    @cached_property
    def min_normal(self) -> float:
        return float(np.finfo(self.dtype).smallest_normal)

    @cached_property
    def min_subnormal(self) -> float:
        return float(np.finfo(self.dtype).smallest_subnormal)

    @property
    def ulp_exponents(self) -> tuple[int, int]:
        """The smallest and the largest gap between finite values, as powers of two."""
        return 3 - self.max_exponent - self.precision, self.max_exponent - self.precision


CHAR, SHORT, INT, LONG, UCHAR, USHORT, UINT, ULONG, HALF, FLOAT, DOUBLE = (
    Scalar(name, np.dtype(code))
    for name, code in zip(
        ("char", "short", "int", "long", "uchar", "ushort", "uint", "ulong", "half", "float", "double"),
        ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"),
    )
)
INTEGERS = (CHAR, UCHAR, SHORT, USHORT, INT, UINT, LONG, ULONG)
FLOATS = (HALF, FLOAT, DOUBLE)
SCALARS = {scalar.name: scalar for scalar in INTEGERS + FLOATS}
_BY_DTYPE = {scalar.dtype: scalar for scalar in SCALARS.values()}


def get_scalar_type(dtype: np.dtype[Any]) -> Scalar:
    return _BY_DTYPE[dtype]


def get_bits(values: Array) -> Array:
    return values.view(f"u{values.itemsize}")


def mark_run_starts(columns: Sequence[Array]) -> Array:
    """Return a mask of the rows whose bits differ from the previous row in any of `columns`."""
    is_new = np.arange(len(columns[0])) == 0
    for bits in map(get_bits, columns):
        is_new[1:] |= (bits[1:] != bits[:-1]).any(axis=tuple(range(1, bits.ndim)))
    return is_new


def format_value(value: Any) -> str:
    """Format a numpy scalar in decimal and as a bit pattern."""
    return f"{value!s} (0x{int(get_bits(np.asarray(value))):0{2 * value.itemsize}x})"


def compute_ulp_exponent(values: Array, scalar: Scalar, scale: Array | int = 0) -> Array:
    """Return log2(ulp(values * 2**scale)). At a power of two the smaller gap applies (OpenCL C 7.4)."""
    fraction, exponent = np.frexp(values)
    lowest, highest = scalar.ulp_exponents
    exponent = exponent + (scale - scalar.precision) - (np.abs(fraction) == 0.5)
    return np.where(values == 0, lowest, np.clip(exponent, lowest, highest)).astype(np.int32)


def is_signalling(values: Array) -> Array:
    return np.isnan(values) & (get_bits(values) & get_scalar_type(values.dtype).quiet_bit == 0)


def is_subnormal(values: Array) -> Array:
    return (values != 0) & (np.abs(values) < get_scalar_type(values.dtype).min_normal)
