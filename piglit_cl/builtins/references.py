"""The kinds of reference: real numbers, integers and bit patterns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from piglit_cl.builtins.conditions import Conditions
from piglit_cl.builtins.shapes import Operand
from piglit_cl.numeric.long_double import HAS_EXTENDED
from piglit_cl.numeric.reals import EXTENDED_ERROR, FAST_REFERENCE_ERROR, Reals, evaluate_mpfr
from piglit_cl.numeric.types import DOUBLE, Array, get_bits, mark_run_starts

#: Pairs of a condition and the function's value under it. The first true condition applies.
SpecialCases = Sequence[tuple[Any, Any]]


def widen_floats(args: Sequence[Array], dtype: type = np.float64) -> list[Array]:
    """Cast the floating-point arguments to `dtype`. Integer arguments are unchanged."""
    return [arg.astype(dtype) if arg.dtype.kind == "f" else arg for arg in args]


def widen_integers(values: Array, products: bool = False) -> Array:
    """Cast integers to a type in which sums cannot overflow, nor products if `products` is true."""
    return values.astype(object if values.itemsize > (2 if products else 4) else np.int64)


@dataclass(frozen=True)
class Real:
    #: Takes float64 arrays; accurate to FAST_REFERENCE_ERROR. It may return a pair whose sum is the exact result.
    fast_reference: Callable[..., Any]
    #: Takes one case as Python numbers, and computes with gmpy2.
    mpfr_reference: Callable[..., Any]
    #: `fast_reference` has no error, so it is also used for double.
    exact: bool = False
    #: `fast_reference` is accurate to `long_double_error` on long double arrays, so it is also used for double.
    supports_long_double: bool = False
    long_double_error: float = EXTENDED_ERROR
    #: On float64 arrays, `fast_reference` rounds only once, in an IEEE 754 operation.
    is_correctly_rounded: bool = False
    #: Returns exact results for the arguments at which numpy's or MPFR's conventions differ from OpenCL's.
    #: It always takes float64 arrays.
    special: Callable[..., SpecialCases] | None = None
    #: Both references take the Conditions as their first argument.
    typed: bool = False

    def supports_fast_reference(self, result: Operand) -> bool:
        return self.exact or result.scalar != DOUBLE or (self.supports_long_double and HAS_EXTENDED)

    def _apply_special_cases(self, args: Sequence[Array], default_values: Array) -> tuple[Array, Array]:
        """Return a mask of the special cases, and `default_values` with those cases replaced."""
        assert self.special
        conditions, choices = zip(*self.special(*args))
        is_special = reduce(np.logical_or, conditions)
        return is_special, np.select(conditions, choices, default_values) if is_special.any() else default_values

    def evaluate_fast(
        self, conditions: Conditions, args: Sequence[Array], dtype: type = np.float64
    ) -> tuple[Array, Array | None]:
        """Return the high and low parts of the fast reference. The low part is None unless it returns a pair."""
        args = widen_floats(args)
        wide_args = args if dtype is np.float64 else widen_floats(args, dtype)
        values = self.fast_reference(conditions, *wide_args) if self.typed else self.fast_reference(*wide_args)
        high, low = values if isinstance(values, tuple) else (values, None)
        return self._apply_special_cases(args, high)[1] if self.special else high, low

    def evaluate_cases(self, conditions: Conditions, args: Sequence[Array], result: Operand, use_mpfr: bool) -> Reals:
        if not use_mpfr and self.supports_fast_reference(result):
            if result.scalar == DOUBLE and not self.exact:
                values = self.evaluate_fast(conditions, args, np.longdouble)[0]
                return Reals.from_long_double(DOUBLE, values, self.long_double_error)
            return Reals.from_float64(
                result.scalar, *self.evaluate_fast(conditions, args), error=0 if self.exact else FAST_REFERENCE_ERROR
            )
        mpfr_reference = partial(self.mpfr_reference, conditions) if self.typed else self.mpfr_reference
        args = widen_floats(args)
        shape = result.get_shape(len(args[0]))
        is_special, values = np.zeros(shape, bool), np.zeros(shape)
        if self.special:
            is_special, values = self._apply_special_cases(args, values)
        triples = np.stack([values, np.zeros(shape), np.zeros(shape)], axis=-1)
        regular_indices = np.flatnonzero(~is_special.reshape(shape[0], -1).all(axis=1))
        args = [arg[regular_indices] for arg in args]
        is_new = mark_run_starts(args)  # A sweep repeats a case for each lane.
        computed = evaluate_mpfr(mpfr_reference, zip(*(arg[is_new].tolist() for arg in args)))
        triples[regular_indices] = computed.reshape(-1, *triples.shape[1:])[np.cumsum(is_new) - 1]
        return Reals.from_float64(result.scalar, triples[..., 0], triples[..., 1], triples[..., 2].astype(np.int32))


@dataclass(frozen=True)
class Integer:
    """`function(conditions, *args)` takes widened integers and float64. The result wraps into its type."""

    function: Callable[..., Any]
    #: The function multiplies, so 32-bit arguments need more than 64 bits.
    products: bool = False

    def evaluate_unwrapped(self, conditions: Conditions, args: Sequence[Array]) -> Array:
        wide = (arg if arg.dtype.kind == "f" else widen_integers(arg, self.products) for arg in widen_floats(args))
        return np.asarray(self.function(conditions, *wide))

    def evaluate_cases(self, conditions: Conditions, args: Sequence[Array], result: Operand) -> Array:
        values, scalar = self.evaluate_unwrapped(conditions, args), result.scalar
        if values.dtype == object:
            return (values & scalar.unsigned.max).astype(scalar.unsigned.dtype).view(scalar.dtype)
        return values.astype(scalar.dtype)


@dataclass(frozen=True)
class Bits:
    """`function(conditions, *args)` takes bit patterns. It is not arithmetic, so subnormals must not flush."""

    function: Callable[..., Any]

    def evaluate_cases(self, conditions: Conditions, args: Sequence[Array], result: Operand) -> Array:
        values = np.asarray(self.function(conditions, *map(get_bits, args)))
        return np.ascontiguousarray(values, result.scalar.unsigned.dtype).view(result.scalar.dtype)


Reference = Real | Integer | Bits
