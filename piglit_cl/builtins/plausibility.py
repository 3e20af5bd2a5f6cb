"""Bounds for the results that neither the specification nor the Khronos CTS bounds.

They reject values that no approximation produces, and apply only in a core domain, since ranges are
implementation-defined too. A tolerance takes the reference value and the arguments as float64, and is NaN outside it.
"""

import math
from collections.abc import Callable

import numpy as np

from piglit_cl.builtins.conditions import Conditions
from piglit_cl.numeric.rules import PLAUSIBLE_ERROR, Rule, Unbounded
from piglit_cl.numeric.types import Array

#: As for relaxed division (OpenCL C 7.4). No reciprocal, product or quotient of two such values leaves float's range.
_CORE_LIMIT = 2.0**62
#: A logarithm's error is multiplied by the exponent.
_MAX_CORE_EXPONENT = 16


def _is_in_core(*values: Array) -> Array:
    return np.logical_and.reduce([(abs(value) >= 1 / _CORE_LIMIT) & (abs(value) <= _CORE_LIMIT) for value in values])


def _create_rule(scale: Callable[..., Array], domain: Callable[..., Array], scale_text: str) -> Rule:
    """Allow an error of `PLAUSIBLE_ERROR * scale` where `domain` holds. Both take the value and the arguments."""

    def compute_tolerance(value: Array, *args: Array) -> Array:
        return np.where(domain(value, *args), PLAUSIBLE_ERROR * scale(value, *args), np.nan)

    return Unbounded(compute_tolerance, f"{scale_text} / {1 / PLAUSIBLE_ERROR:g}")


def _create_relative_rule(domain: Callable[..., Array]) -> Rule:
    return _create_rule(lambda value, *args: abs(value), domain, "|result|")


def _create_mixed_rule(domain: Callable[..., Array]) -> Rule:
    """For functions whose approximations have an absolute error near their zeros."""
    return _create_rule(lambda value, *args: abs(value) + 1, domain, "(|result| + 1)")


NATIVE_RULES: dict[str, Rule] = {
    **dict.fromkeys(("divide", "recip", "rsqrt", "sqrt"), _create_relative_rule(_is_in_core)),
    **dict.fromkeys(("exp", "exp2", "exp10"), _create_relative_rule(lambda value, x: _is_in_core(value))),
    **dict.fromkeys(("log", "log2", "log10"), _create_mixed_rule(lambda value, x: (x > 0) & _is_in_core(x))),
    **dict.fromkeys(("cos", "sin"), _create_mixed_rule(lambda value, x: abs(x) <= math.pi)),
    "tan": _create_mixed_rule(lambda value, x: (abs(x) <= math.pi) & (abs(value) <= 2)),
    "powr": _create_relative_rule(lambda value, x, y: _is_in_core(value, x) & (abs(y) <= _MAX_CORE_EXPONENT)),
}


def create_lgamma_rule(conditions: Conditions) -> Rule:
    """Intermediate terms can overflow before the result does."""
    return _create_mixed_rule(lambda value, x: abs(value) <= conditions.type.max / 4)


def _create_sum_rule(conditions: Conditions, add_magnitudes: Callable[..., Array], scale_text: str) -> Rule:
    """For sums of terms, which may cancel or underflow. Subnormal arguments are outside the core domain."""

    def is_in_domain(value: Array, *args: Array) -> Array:
        is_normal = [(arg == 0) | (abs(arg) >= conditions.type.min_normal) for arg in args]
        return np.logical_and.reduce([add_magnitudes(*args) <= conditions.type.max / 2, *is_normal])

    underflow = 4 * conditions.type.min_normal / PLAUSIBLE_ERROR
    return _create_rule(lambda value, *args: add_magnitudes(*args) + underflow, is_in_domain, scale_text)


def create_mad_rule(conditions: Conditions) -> Rule:
    return _create_sum_rule(conditions, lambda a, b, c: abs(a * b) + abs(c), "(|a * b| + |c|)")


def create_mix_rule(conditions: Conditions) -> Rule:
    return _create_sum_rule(conditions, lambda x, y, a: abs(x) + abs(y), "(|x| + |y|)")


def has_normal_edges(conditions: Conditions, low: Array, high: Array) -> Array:
    """Whether flushing subnormals leaves smoothstep's edges and their difference unchanged."""
    is_normal = [(edge == 0) | (abs(edge) >= conditions.type.min_normal) for edge in (low, high)]
    return np.logical_and.reduce([high.astype(float) - low >= conditions.type.min_normal, *is_normal])


def create_smoothstep_rule(conditions: Conditions) -> Rule:
    """For other edges the result must still be finite, as in the Khronos CTS (commonfns/test_smoothstep.cpp)."""

    def compute_tolerance(value: Array, low: Array, high: Array, x: Array) -> Array:
        return np.where(has_normal_edges(conditions, low, high), PLAUSIBLE_ERROR, conditions.type.max)

    return Unbounded(compute_tolerance, f"1 / {1 / PLAUSIBLE_ERROR:g}")
