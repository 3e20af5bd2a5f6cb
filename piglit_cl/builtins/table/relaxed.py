"""The bounds under -cl-fast-relaxed-math (OpenCL C 7.4).

Where a function may be derived from others, the bound is the larger of 8192 ulp and the maximum error of that
derivation with each step at its own bound. Arguments for which a step has no bound are excluded.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from piglit_cl.builtins.accuracy import Accuracy
from piglit_cl.builtins.builtin import Builtin
from piglit_cl.builtins.hard_cases import generate_boundaries_with_one
from piglit_cl.builtins.table.variant import create_variant
from piglit_cl.numeric.rules import Within
from piglit_cl.numeric.types import Array

_TRIG_ERROR = 2.0**-11
_LOG_ERROR = 2.0**-21
_DIVIDE_LIMIT = 2.0**62


def _create_magnitude_domain(limit: float) -> Callable[[Array], Array]:
    return lambda x: np.abs(x) <= limit


def _can_divide(*args: Array) -> Array:
    return np.logical_and.reduce([(abs(x) >= 1 / _DIVIDE_LIMIT) & (abs(x) <= _DIVIDE_LIMIT) for x in args])


def _create_fixed_accuracy(rule: Within) -> Accuracy:
    return lambda conditions: rule


def _create_derived_accuracy(
    ulps: float = 8192, absolute: float | None = None, domain: Callable[..., Array] | None = None
) -> Accuracy:
    return _create_fixed_accuracy(
        Within(ulps, absolute, domain, f"{ulps:g} ulp" + (f" or {absolute:g} absolute" if absolute else ""))
    )


def _create_trig_accuracy(limit: float) -> Accuracy:
    return _create_fixed_accuracy(Within(absolute=_TRIG_ERROR, domain=_create_magnitude_domain(limit)))


def _create_tan_accuracy(turn: float) -> Accuracy:
    """sin * (1 / cos), each with an error of 2**-11. Cosines close to that error are excluded."""

    def compute_cosine(x: Array) -> Array:
        return np.abs(np.cos(x * (math.pi / turn)))

    def compute_error(x: Array) -> Array:
        return 1.01 * _TRIG_ERROR * (1 + np.abs(np.tan(x * (math.pi / turn)))) / (compute_cosine(x) - _TRIG_ERROR)

    def is_in_domain(x: Array) -> Array:
        return (np.abs(x) < turn) & (compute_cosine(x) > 2 * _TRIG_ERROR)

    return _create_fixed_accuracy(Within(8192, compute_error, is_in_domain, "8192 ulp, or as derived from sin and cos"))


def _create_exp_rule(at_zero: int) -> Within:
    return Within(lambda x: at_zero + np.floor(np.abs(2 * x)), text=f"{at_zero} + floor(|2x|) ulp")


def _create_log_rule(ulps: int) -> Within:
    def compute_absolute_bound(x: Array) -> Array:
        return np.where((x >= 0.5) & (x <= 2), _LOG_ERROR, 0)

    return Within(ulps, compute_absolute_bound, text=f"{ulps} ulp, or 2**-21 absolute in [0.5, 2]")


def _create_power_accuracy(exponent: Callable[..., Array], domain: Callable[..., Array]) -> Accuracy:
    """exp2(y * log2|x|): the error of log2 is scaled by y, and exp2 converts it to a relative error."""

    def compute_exponent_error(x: Array, *other_args: Array) -> Array:
        y = np.abs(exponent(*other_args))
        return y * (_LOG_ERROR + 8 * 2.0**-23 * np.abs(np.log2(np.abs(x))))

    def compute_ulps(*args: Array) -> Array:
        return np.maximum(8192, 2**24 * (np.exp2(compute_exponent_error(*args)) - 1) + 310)

    def is_bounded(x: Array, *other_args: Array) -> Array:
        return (x != 0) & (compute_exponent_error(x, *other_args) < 0.25) & domain(x, *other_args)

    return _create_fixed_accuracy(Within(compute_ulps, None, is_bounded, "8192 ulp, or as derived from exp2 and log2"))


def _accept_all(x: Array, *other_args: Array) -> Array:
    return np.ones(len(x), bool)


def _create_profile_accuracy(rule: Callable[[int], Within]) -> Accuracy:
    return lambda conditions: rule(4 if conditions.embedded else 3)


def _create_division_accuracy(domain: Callable[..., Array]) -> Accuracy:
    return lambda conditions: Within(3 if conditions.embedded else 2.5, domain=domain)


#: An error of 4096 ulp can double when a multiplication moves the result within its binade.
_SCALED = 2 * 4096 + 4

_ACCURACY: dict[str, Accuracy] = {
    "operator/divide_float": _create_division_accuracy(_can_divide),
    "operator/reciprocal_float": _create_division_accuracy(lambda x: (abs(x) >= 2.0**-126) & (abs(x) <= 2.0**126)),
    "math/acos": _create_fixed_accuracy(Within(4096)),
    "math/asin": _create_fixed_accuracy(Within(4096)),
    "math/atan": _create_fixed_accuracy(Within(4096)),
    "math/acospi": _create_derived_accuracy(_SCALED),
    "math/asinpi": _create_derived_accuracy(_SCALED),
    "math/atanpi": _create_derived_accuracy(_SCALED),
    "math/atan2": _create_derived_accuracy(domain=_can_divide),
    "math/atan2pi": _create_derived_accuracy(2 * 8192 + 4, domain=_can_divide),
    "math/acosh": _create_derived_accuracy(absolute=2**-11, domain=_create_magnitude_domain(_DIVIDE_LIMIT)),
    "math/asinh": _create_derived_accuracy(absolute=2**-18, domain=lambda x: (x >= -1) & (x <= _DIVIDE_LIMIT)),
    "math/atanh": _create_derived_accuracy(absolute=2**-20, domain=lambda x: abs(x) < 1),
    "math/cos": _create_trig_accuracy(math.pi),
    "math/sin": _create_trig_accuracy(math.pi),
    "math/sincos": _create_trig_accuracy(math.pi),
    "math/cospi": _create_trig_accuracy(1),
    "math/sinpi": _create_trig_accuracy(1),
    "math/tan": _create_tan_accuracy(math.pi),
    "math/tanpi": _create_tan_accuracy(1),
    "math/cosh": _create_derived_accuracy(domain=_create_magnitude_domain(88)),
    "math/sinh": _create_derived_accuracy(domain=_create_magnitude_domain(88)),
    "math/tanh": _create_derived_accuracy(domain=_create_magnitude_domain(42)),
    "math/exp": _create_profile_accuracy(_create_exp_rule),
    "math/exp2": _create_profile_accuracy(_create_exp_rule),
    "math/exp10": _create_derived_accuracy(),
    "math/expm1": _create_derived_accuracy(absolute=2**-20),
    "math/log": _create_profile_accuracy(_create_log_rule),
    "math/log2": _create_profile_accuracy(_create_log_rule),
    "math/log10": _create_profile_accuracy(_create_log_rule),
    "math/log1p": _create_derived_accuracy(absolute=2**-20),
    "math/pow": _create_power_accuracy(lambda y: y, lambda x, y: (x > 0) | (abs(y) <= 2**24)),
    "math/pown": _create_power_accuracy(lambda k: k, _accept_all),
    "math/powr": _create_power_accuracy(lambda y: y, _accept_all),
    "math/rootn": _create_power_accuracy(lambda k: 1 / k, _accept_all),
    "math/cbrt": _create_power_accuracy(lambda: np.array(1 / 3), _accept_all),
}


def _create_row(key: str, accuracy: Accuracy) -> Builtin:
    builtin = create_variant(key, "relaxed", "-cl-fast-relaxed-math", since=(2, 0), section="7.4")
    checks = tuple(replace(check, accuracy=accuracy, prescribed=None) for check in builtin.checks)
    is_binary = len(builtin.signatures[0].args) == 2
    return replace(
        builtin,
        checks=checks,
        hard_cases=(*builtin.hard_cases, generate_boundaries_with_one) if is_binary else builtin.hard_cases,
    )


ROWS = [_create_row(key, accuracy) for key, accuracy in _ACCURACY.items()]
