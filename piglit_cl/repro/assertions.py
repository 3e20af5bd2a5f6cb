"""Converts a failed comparison to assertions about the memory or the query that gave the values."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from piglit_cl.numeric.compare import Expected, LegalValues, Tolerance
from piglit_cl.numeric.types import Array
from piglit_cl.repro.expressions import Expression, Load, Operation
from piglit_cl.repro.host_memory import Region
from piglit_cl.repro.steps import ArrayAssertion, Assertion, WrongValues
from piglit_cl.repro.symbols import SymbolTable, get_c_type

_MAX_ASSERTION_COUNT = 4


def describe_wrong_array(symbols: SymbolTable, region: Region, actual: Array, legal: LegalValues) -> WrongValues:
    """`actual` is a view of `region`."""
    positions = np.indices(actual.shape).reshape(actual.ndim, actual.size)
    offsets = actual.ctypes.data - region.address + np.array(actual.strides, np.int64) @ positions
    assertions = []
    for index in np.flatnonzero(legal.is_wrong)[:_MAX_ASSERTION_COUNT].tolist():
        value = Load(region.get_address(int(offsets[index])), get_c_type(actual.dtype))
        assertions.append(create_assertion(symbols, value, actual.dtype, legal, index))
    start = int(offsets.min())
    indices, remainders = np.divmod(offsets - start, actual.itemsize)
    expected = None if region.pitches or remainders.any() else legal.expected or _fit_tolerance(actual.ravel(), legal)
    if expected is None:
        return WrongValues(assertions)
    count = int(indices.max()) + 1
    if not actual.flags.c_contiguous:
        expected = expected.scatter_values(indices, count)
    return WrongValues(assertions, ArrayAssertion(region.get_address(start), count, expected))


def create_assertion(
    symbols: SymbolTable, value: Expression, dtype: np.dtype[Any], legal: LegalValues, index: int
) -> Assertion:
    """Return the assertion that `value`, which is element `index`, is legal."""
    low, high, is_signed = (
        np.broadcast_to(each, legal.is_wrong.shape).flat[index] for each in (legal.low, legal.high, legal.is_signed)
    )
    if dtype.kind != "f":
        bounds = (
            symbols.convert_pointer(bound, unknown=None)
            for bound in (_round_bound(low, math.ceil), _round_bound(high, math.floor))
        )
        return Assertion(_compare_with_bounds(value, *bounds), value)
    value = Operation("half_to_double", (value,)) if dtype == np.float16 else value
    if math.isnan(low):
        return Assertion(Operation("isnan", (value,)), value)
    condition = _compare_with_bounds(value, float(low), float(high))
    if is_signed:
        sign = Operation("signbit", (value,))
        condition = Operation("&&", (condition, sign if math.copysign(1, low + high) < 0 else Operation("!", (sign,))))
    elif min(abs(low), abs(high)) < legal.flush_limit and not low <= 0 <= high:
        condition = Operation("||", (condition, Operation("==", (value, 0))))
    return Assertion(condition, value)


def _round_bound(bound: Any, round_real: Callable[[float], int]) -> int:
    return round_real(float(bound)) if isinstance(bound, float | np.floating) else int(bound)


def _compare_with_bounds(value: Expression, low: Expression, high: Expression) -> Operation:
    if low == high:
        return Operation("==", (value, low))
    return Operation("&&", (Operation(">=", (value, low)), Operation("<=", (value, high))))


@np.errstate(all="ignore")
def _fit_tolerance(actual: Array, legal: LegalValues) -> Expected | None:
    """Return values with one tolerance that accept every legal value, unless they also accept `actual`."""
    low, high = (
        np.broadcast_to(bound, legal.is_wrong.shape).ravel().astype(float) for bound in (legal.low, legal.high)
    )
    middle = np.where(low == high, low, low / 2 + high / 2).astype(actual.dtype)
    distances = np.maximum(high - middle, middle - low)[(low != high) & ~np.isnan(low)]
    amount = float(distances.max(initial=0))
    if actual.dtype.kind == "f":
        amount = max(amount, legal.flush_limit)
    expected = Expected(middle, Tolerance(amount), either_sign=np.ones(len(middle), bool))
    return expected if math.isfinite(amount) and expected.find_mismatches(actual).any() else None
