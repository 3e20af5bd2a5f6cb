"""Common functions (OpenCL C 6.15.4)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gmpy2 import mpfr

from piglit_cl.builtins import hard_cases as hard
from piglit_cl.builtins import real_functions as real
from piglit_cl.builtins.accuracy import Ulps
from piglit_cl.builtins.builtin import Builtin, Check
from piglit_cl.builtins.conditions import Conditions
from piglit_cl.builtins.plausibility import create_mix_rule, create_smoothstep_rule, has_normal_edges
from piglit_cl.builtins.real_functions import PI, create_exact_reference, extended
from piglit_cl.builtins.references import widen_floats
from piglit_cl.builtins.shapes import create_elementwise_shape
from piglit_cl.builtins.table.int import sort_bounds
from piglit_cl.numeric.rules import Rule, Within
from piglit_cl.numeric.types import FLOATS, HALF, Array, is_signalling


def row(name: str, args: str, mixed: str, check: Check, **options: Any) -> Builtin:
    shape = create_elementwise_shape(args, FLOATS, mixed=[mixed] if mixed else [])
    return Builtin("common", name, "6.15.4", shape, (check,), **options)


def _are_finite(conditions: Conditions, *args: Array) -> Array:
    return np.logical_and.reduce([np.isfinite(arg) for arg in args])


def _is_clamp_defined(conditions: Conditions, x: Array, low: Array, high: Array) -> Array:
    """fmax may convert a signalling NaN to a quiet one, which fmin then ignores."""
    return ~(low > high) & ~(is_signalling(x) | is_signalling(low) | is_signalling(high))


def _is_mix_defined(conditions: Conditions, x: Array, y: Array, a: Array) -> Array:
    return (a >= 0) & (a <= 1) & np.isfinite(2 * (np.abs(x) + np.abs(y)))


def _get_mix_rule(conditions: Conditions) -> Rule:
    """The bound of full-profile float. The Khronos CTS (commonfns/test_mix.cpp) has it for all but half."""

    def compute_tolerance(x: Array, y: Array, a: Array) -> Array:
        """1e-3, or for large operands the error of the three roundings in the specification's formula."""
        rounding_error = 2.0**-conditions.type.precision * (2 if conditions.type in conditions.truncating else 1)
        return np.maximum(1e-3, 5 * rounding_error * np.maximum(np.abs(x), np.abs(y)))

    return (
        create_mix_rule(conditions)
        if conditions.type == HALF
        else Within(absolute=compute_tolerance, text="1e-3 absolute")
    )


def _get_smoothstep_rule(conditions: Conditions) -> Rule:
    """The bound of full-profile float. The Khronos CTS (commonfns/test_smoothstep.cpp) has it for all but half."""
    return create_smoothstep_rule(conditions) if conditions.type == HALF else Within(absolute=1e-5)


def _is_outside_edges(conditions: Conditions, low: Array, high: Array, x: Array) -> Array:
    """The result is then exactly 0 or 1. As in the Khronos CTS, half may flush its edges."""
    return (x <= low) | ((x >= high) & (has_normal_edges(conditions, low, high) | (conditions.type != HALF)))


def _map_to_unit_fraction(conditions: Conditions, x: Array, y: Array, a: Array) -> Sequence[Array]:
    return x, y, np.abs(np.fmod(a, 1))


def _is_smoothstep_defined(conditions: Conditions, low: Array, high: Array, x: Array) -> Array:
    """The specification's formula must not overflow, and its differences must not flush."""
    smallest = conditions.type.min_normal * 2**20 if conditions.flushes else 0
    return np.isfinite(high - low) & (high.astype(float) - low > smallest) & ~np.isnan(x)


def _move_between_edges(conditions: Conditions, low: Array, high: Array, x: Array) -> Sequence[Array]:
    _, low, high = sort_bounds(conditions, x, low, high)
    start, end, position = widen_floats([low, high, x])
    return low, high, np.where(np.abs(x) < 4, start + (end - start) * np.abs(np.fmod(position, 1)), x)


def _interpolate_hermite(t: Any) -> Any:
    return t * t * (3 - 2 * t)


MIX = extended(lambda x, y, a: x * (1 - a) + y * a, lambda x, y, a: x * (1 - mpfr(a)) + y * mpfr(a))
SMOOTHSTEP = extended(
    lambda low, high, x: _interpolate_hermite((x - low) / (high - low)),
    lambda low, high, x: _interpolate_hermite((mpfr(x) - low) / (mpfr(high) - low)),
    special=lambda low, high, x: [(x <= low, 0.0), (x >= high, 1.0)],
)
SIGN = create_exact_reference(lambda x: np.where(np.isnan(x), 0.0, np.copysign(x != 0, x, dtype=float)))
ANGLE = Ulps(2, (2, 2))

# fmt: off
ROWS = [
    row("clamp", "x low high", "low high", Check(real.CLAMP), defined=_is_clamp_defined, prepare=sort_bounds),
    row("degrees", "x", "", Check(extended(np.degrees, lambda x: mpfr(x) * 180 / PI), ANGLE)),
    row("radians", "x", "", Check(extended(np.radians, lambda x: x * PI / 180), ANGLE)),
    row("max", "x y", "y", Check(real.FMAX), defined=_are_finite, hard_cases=(hard.close_pairs,)),
    row("min", "x y", "y", Check(real.FMIN), defined=_are_finite, hard_cases=(hard.close_pairs,)),
    row("mix", "x y a", "a", Check(MIX, _get_mix_rule), defined=_is_mix_defined, prepare=_map_to_unit_fraction),
    row("step", "edge x", "edge", Check(create_exact_reference(lambda edge, x: np.where(x < edge, 0.0, 1.0))),
        hard_cases=(hard.close_pairs,)),
    row("smoothstep", "low high x", "low high", Check(SMOOTHSTEP, _get_smoothstep_rule, _is_outside_edges),
        defined=_is_smoothstep_defined, prepare=_move_between_edges),
    row("sign", "x", "", Check(SIGN, prescribed=lambda conditions, x: x == 0)),
]
# fmt: on
