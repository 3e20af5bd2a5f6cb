"""Explicit conversions (OpenCL C 6.4.3)."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gmpy2 import mpfr

from piglit_cl.builtins.accuracy import create_rounding_accuracy, get_default_rounding
from piglit_cl.builtins.builtin import Builtin, Check, Predicate, select_all_cases
from piglit_cl.builtins.conditions import Conditions
from piglit_cl.builtins.hard_cases import generate_conversion_limits
from piglit_cl.builtins.references import Integer, Real
from piglit_cl.builtins.shapes import create_elementwise_shape
from piglit_cl.builtins.table.int import clamp_to_result
from piglit_cl.numeric.types import FLOATS, INTEGERS, Array, Scalar

#: The rounding function of each suffix, for conversions to integers.
MODES: dict[str, Callable[[Array], Array]] = {
    "": np.trunc,
    "_rte": np.rint,
    "_rtz": np.trunc,
    "_rtp": np.ceil,
    "_rtn": np.floor,
}


def _convert_to_float64(x: Array) -> Any:
    """Return `x` as a float64, or as a pair whose sum is `x` for 64-bit integers."""
    if x.dtype.kind == "f" or x.itemsize < 8:
        return x.astype(np.float64)
    upper, lower = (x >> 32).astype(np.float64) * 2**32, (x & 0xFFFFFFFF).astype(np.float64)
    high = upper + lower
    return high, (upper - high) + lower


def _create_integer_reference(mode: str, saturates: bool) -> Integer:
    def convert_values(conditions: Conditions, x: Array) -> Array:
        if not conditions.type.is_float:
            return clamp_to_result(conditions, x) if saturates else x
        # A 64-bit maximum is not representable in float64, so it is substituted after the cast.
        integers, target = np.nan_to_num(MODES[mode](x)), conditions.result
        is_above_max = integers >= float(target.max + 1)
        clamped = np.where(is_above_max, 0, np.maximum(integers, float(target.min))).astype(target.dtype)
        return np.where(is_above_max, target.dtype.type(target.max), clamped)

    return Integer(convert_values)


def _is_in_range(conditions: Conditions, x: Array) -> Array:
    """Also true for an integer that wraps into an unsigned type, which C99 6.3.1.3 defines."""
    target = conditions.result
    if not conditions.type.is_float:
        return ((x >= target.min) & (x <= target.max)) | (not target.is_signed)
    wide = x.astype(np.float64)
    return (wide >= float(target.min)) & (wide <= float(target.max)) & (wide < float(target.max + 1))


def _create_range_predicate(mode: str) -> Predicate:
    """The Khronos CTS (conversions/) also checks values that round into the range, and that every integer wraps."""

    def is_defined(conditions: Conditions, x: Array) -> Array:
        return _is_in_range(conditions, MODES[mode](x)) if conditions.type.is_float else select_all_cases(conditions, x)

    return is_defined


def _is_recommended_zero(conditions: Conditions, x: Array) -> Array:
    """Before OpenCL 3.1 the text says that NaN "should" saturate to 0. 3.1 requires it, as a clarification."""
    return np.isnan(x) & (conditions.version < (3, 1))


def _create_row(target: Scalar, saturation: str, mode: str) -> Builtin:
    if target.is_float:
        check = Check(
            Real(_convert_to_float64, mpfr, exact=True),
            create_rounding_accuracy(mode[1:]) if mode else get_default_rounding,
            select_all_cases,
        )
    else:
        check = Check(_create_integer_reference(mode, bool(saturation)), recommended=_is_recommended_zero)
    is_total = saturation or target.is_float
    return Builtin(
        "convert",
        f"convert_{target}{saturation}{mode}",
        "6.4.3",
        create_elementwise_shape("x", INTEGERS + FLOATS, result=target),
        (check,),
        expression=f"convert_{target}{{n}}{saturation}{mode}({{0}})",
        defined=None if is_total else _create_range_predicate(mode),
        defined_for_literals=None if is_total else _is_in_range,
        hard_cases=(lambda conditions, rng: [generate_conversion_limits(conditions.type, target, rng)],),
    )


def _iter_rows() -> Iterator[Builtin]:
    for target in INTEGERS + FLOATS:
        for saturation in [""] if target.is_float else ["", "_sat"]:
            yield from (_create_row(target, saturation, mode) for mode in MODES)


ROWS = list(_iter_rows())
