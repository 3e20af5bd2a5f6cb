"""Math functions (OpenCL C 6.15.2), with their bounds (7.4) and prescribed results (7.5.1, C99 F.9)."""

import math
from dataclasses import replace
from typing import Any

import gmpy2
import numpy as np

from piglit_cl.builtins import hard_cases as hard
from piglit_cl.builtins import real_functions as real
from piglit_cl.builtins.accuracy import Accuracy, Ulps, get_function_rounding
from piglit_cl.builtins.builtin import Builtin, Check, Predicate, Reduction, select_all_cases
from piglit_cl.builtins.conditions import Conditions
from piglit_cl.builtins.plausibility import NATIVE_RULES, create_lgamma_rule, create_mad_rule
from piglit_cl.builtins.real_functions import (
    create_exact_reference,
    extended,
    is_half_integer,
    is_integer,
    wrap_special_function,
)
from piglit_cl.builtins.references import Reference
from piglit_cl.builtins.shapes import (
    Shape,
    create_elementwise_shape,
    create_pointer_shape,
    get_same_type,
    get_unsigned_type,
)
from piglit_cl.numeric.rules import Rule, Within
from piglit_cl.numeric.types import FLOAT, FLOATS, INT, Array

INF = math.inf
UNARY, BINARY, TERNARY = (create_elementwise_shape(names, FLOATS) for names in ("x", "x y", "a b c"))
WITH_INT = create_elementwise_shape("x k", FLOATS, typed={"k": INT})


def row(
    name: str,
    shape: Shape,
    reference: Reference,
    accuracy: Accuracy = get_function_rounding,
    prescribed: Predicate | None = select_all_cases,
    *hard_cases: Any,
    alternative_references: tuple[Reference, ...] = (),
    second: Check | None = None,
    **options: Any,
) -> Builtin:
    check = Check(reference, accuracy, prescribed, alternative_references)
    checks = (check, second) if second else (check,)
    return Builtin("math", name, "6.15.2", shape, checks, hard_cases=hard_cases, **options)


def create_value_predicate(*points: float) -> Predicate:
    return lambda conditions, x: np.isin(x, points)


def is_zero_or_infinite(conditions: Conditions, *args: Array) -> Array:
    return np.logical_or.reduce([(arg == 0) | np.isinf(arg) for arg in args])


def _is_pow_prescribed(conditions: Conditions, x: Array, y: Array) -> Array:
    return is_zero_or_infinite(conditions, x, y) | (x == 1)


def _is_powr_prescribed(conditions: Conditions, x: Array, y: Array) -> Array:
    return (x == 0) | (y == 0) | (x == 1)


def _is_lgamma_prescribed(conditions: Conditions, x: Array) -> Array:
    return ~np.isfinite(x) | real.is_pole_of_gamma(x) | (x == 1) | (x == 2)


def _get_mad_rule(conditions: Conditions) -> Rule:
    return (
        get_function_rounding(conditions)
        if conditions.type == FLOAT and not conditions.embedded
        else create_mad_rule(conditions)
    )


ZERO, ONE, ZERO_OR_INFINITY = create_value_predicate(0), create_value_predicate(1), is_zero_or_infinite
TRIG = Ulps(4, (2, 2))
EXP_OR_LOG = Ulps(3, embedded=4)
POWER = Ulps(16, (4, 5))
SPECIAL = Ulps(16, (4, 4))
DIVISION = Ulps(2.5, (1, 1), embedded=3, ieee=True)
E_LIMITS = hard.create_exp_limit_generator(math.e)
PAIRS = hard.close_pairs

SIN, COS = real.SIN, real.COS
GAMMA_CASES = (hard.generate_gamma_poles, hard.create_range_generator(-190, 175), hard.create_range_generator(-45, 40))
LOW_SEVEN_BITS = Reduction(lambda q: np.fmod(q, 128), "value % 128")

# fmt: off
_FULL_ACCURACY = [
    row("acos", UNARY, extended(np.arccos, gmpy2.acos), Ulps(4), ONE, hard.generate_near_one),
    row("acosh", UNARY, extended(np.arccosh, gmpy2.acosh), Ulps(4), ONE, hard.generate_near_one),
    row("acospi", UNARY, real.ACOSPI, Ulps(5), ONE, hard.generate_near_one),
    row("asin", UNARY, extended(np.arcsin, gmpy2.asin), Ulps(4), ZERO, hard.generate_near_one),
    row("asinh", UNARY, extended(np.arcsinh, gmpy2.asinh), Ulps(4), ZERO),
    row("asinpi", UNARY, real.ASINPI, Ulps(5), ZERO, hard.generate_near_one),
    row("atan", UNARY, extended(np.arctan, gmpy2.atan), Ulps(5), ZERO, hard.generate_near_one),
    row("atan2", BINARY, extended(np.arctan2, gmpy2.atan2), Ulps(6), ZERO_OR_INFINITY, PAIRS),
    row("atan2pi", BINARY, real.ATAN2PI, Ulps(6), ZERO_OR_INFINITY, PAIRS),
    row("atanh", UNARY, extended(np.arctanh, gmpy2.atanh), Ulps(5), ZERO, hard.generate_near_one),
    row("atanpi", UNARY, real.ATANPI, Ulps(5), ZERO_OR_INFINITY, hard.generate_near_one),
    row("cbrt", UNARY, extended(np.cbrt, gmpy2.cbrt), Ulps(2, (2, 2), embedded=4), ZERO, hard.generate_exact_powers),
    row("ceil", UNARY, create_exact_reference(np.ceil, gmpy2.rint_ceil), get_function_rounding, select_all_cases,
        hard.generate_quarter_steps),
    row("copysign", BINARY, create_exact_reference(np.copysign)),
    row("cos", UNARY, COS, TRIG, ZERO, hard.generate_half_pi_multiples),
    row("cosh", UNARY, extended(np.cosh, gmpy2.cosh), Ulps(4), ZERO, E_LIMITS),
    row("cospi", UNARY, real.COSPI, TRIG, lambda conditions, x: (x == 0) | is_half_integer(x),
        hard.generate_quarter_steps),
    row("erf", UNARY, extended(wrap_special_function("erf", "erfl"), gmpy2.erf), SPECIAL, ZERO_OR_INFINITY,
        hard.create_range_generator(-6, 6)),
    row("erfc", UNARY, extended(wrap_special_function("erfc", "erfcl"), gmpy2.erfc), SPECIAL,
        create_value_predicate(INF, -INF), hard.create_range_generator(-6, 28)),
    row("exp", UNARY, extended(np.exp, gmpy2.exp), EXP_OR_LOG, ZERO_OR_INFINITY, E_LIMITS),
    row("exp10", UNARY, real.EXP10, EXP_OR_LOG, create_value_predicate(-INF),
        hard.create_exp_limit_generator(10), hard.generate_quarter_steps),
    row("exp2", UNARY, extended(np.exp2, gmpy2.exp2), EXP_OR_LOG, ZERO_OR_INFINITY,
        hard.create_exp_limit_generator(2), hard.generate_quarter_steps),
    row("expm1", UNARY, extended(np.expm1, gmpy2.expm1), EXP_OR_LOG, ZERO_OR_INFINITY, E_LIMITS),
    row("fabs", UNARY, create_exact_reference(np.abs)),
    row("fdim", BINARY, real.FDIM, get_function_rounding, select_all_cases, PAIRS, hard.generate_sum_ties),
    row("floor", UNARY, real.FLOOR, get_function_rounding, select_all_cases, hard.generate_quarter_steps),
    row("fma", TERNARY, real.FMA, get_function_rounding, select_all_cases, hard.generate_cancellations),
    row("fmax", create_elementwise_shape("x y", FLOATS, mixed=["y"]), real.FMAX, get_function_rounding, None, PAIRS),
    row("fmin", create_elementwise_shape("x y", FLOATS, mixed=["y"]), real.FMIN, get_function_rounding, None, PAIRS),
    row("fmod", BINARY, create_exact_reference(real.compute_fmod, gmpy2.fmod), get_function_rounding, select_all_cases,
        PAIRS, hard.generate_quotient_ties),
    row("fract", create_pointer_shape("x", FLOATS, get_same_type), real.FRACT, get_function_rounding, ZERO_OR_INFINITY,
        hard.generate_quarter_steps,
        second=Check(real.FLOOR, get_function_rounding, select_all_cases)),
    row("frexp", create_pointer_shape("x", FLOATS, INT), real.FREXP, second=Check(real.FREXP_EXPONENT)),
    row("hypot", BINARY, real.HYPOT, Ulps(4), ZERO_OR_INFINITY, PAIRS),
    row("ilogb", create_elementwise_shape("x", FLOATS, result=INT), real.ILOGB,
        macros=(("FP_ILOGB0", (INT.min, -INT.max)), ("FP_ILOGBNAN", (INT.min, INT.max)))),
    row("ldexp", create_elementwise_shape("x k", FLOATS, typed={"k": INT}, mixed=["k"]), real.LDEXP,
        get_function_rounding, select_all_cases,
        hard.generate_ldexp_limits, hard.generate_double_rounding_cases),
    row("lgamma", UNARY, real.LGAMMA, create_lgamma_rule, _is_lgamma_prescribed, *GAMMA_CASES),
    row("lgamma_r", create_pointer_shape("x", FLOATS, INT), real.LGAMMA, create_lgamma_rule, _is_lgamma_prescribed,
        *GAMMA_CASES,
        second=Check(real.GAMMA_SIGN, unchecked=lambda conditions, x: ~np.isfinite(x))),
    row("log", UNARY, extended(np.log, gmpy2.log), EXP_OR_LOG, ONE, hard.generate_near_one),
    row("log10", UNARY, extended(np.log10, gmpy2.log10), EXP_OR_LOG, ONE, hard.generate_near_one,
        hard.generate_exact_powers),
    row("log1p", UNARY, extended(np.log1p, gmpy2.log1p), Ulps(2, embedded=4), ZERO, hard.generate_near_one),
    row("log2", UNARY, extended(np.log2, gmpy2.log2), EXP_OR_LOG, ONE, hard.generate_near_one,
        hard.generate_exact_powers),
    row("logb", UNARY, real.LOGB, get_function_rounding, None),
    row("mad", TERNARY, real.FMA, _get_mad_rule, None, hard.generate_cancellations,
        alternative_references=(real.multiply_then_add(flushing=False), real.multiply_then_add(flushing=True))),
    row("maxmag", BINARY, real.MAXMAG, get_function_rounding, None, PAIRS),
    row("minmag", BINARY, real.MINMAG, get_function_rounding, None, PAIRS),
    row("modf", create_pointer_shape("x", FLOATS, get_same_type), real.MODF, get_function_rounding, select_all_cases,
        hard.generate_quarter_steps,
        second=Check(real.TRUNC, get_function_rounding, select_all_cases)),
    row("nan", create_elementwise_shape("code", FLOATS, typed={"code": get_unsigned_type}),
        create_exact_reference(lambda code: code * math.nan)),
    row("nextafter", BINARY, real.NEXTAFTER, get_function_rounding, None, PAIRS,
        alternative_references=(real.NEXTAFTER_FLUSHING,)),
    row("pow", BINARY, real.POW, POWER, _is_pow_prescribed, hard.generate_pow_limits, hard.generate_small_exponents),
    row("pown", WITH_INT, real.POW, POWER, lambda conditions, x, k: (x == 0) | (k == 0),
        hard.generate_pow_limits, hard.generate_small_exponents),
    row("powr", BINARY, real.POWR, POWER, _is_powr_prescribed, hard.generate_pow_limits),
    row("remainder", BINARY, real.REMAINDER, get_function_rounding, select_all_cases, PAIRS,
        hard.generate_quotient_ties),
    row("remquo", create_pointer_shape("x y", FLOATS, INT), real.REMAINDER, get_function_rounding, select_all_cases,
        PAIRS, hard.generate_quotient_ties,
        second=Check(real.QUOTIENT, reduction=LOW_SEVEN_BITS)),
    row("rint", UNARY, real.RINT, get_function_rounding, select_all_cases, hard.generate_quarter_steps),
    row("rootn", WITH_INT, real.ROOTN, POWER, lambda conditions, x, k: x == 0, hard.generate_small_exponents),
    row("round", UNARY, real.ROUND, get_function_rounding, select_all_cases, hard.generate_quarter_steps),
    row("rsqrt", UNARY, real.RSQRT, Ulps(2, (1, 1), embedded=4), None, hard.generate_exact_powers),
    row("sin", UNARY, SIN, TRIG, ZERO, hard.generate_half_pi_multiples),
    row("sincos", create_pointer_shape("x", FLOATS, get_same_type), SIN, TRIG, ZERO, hard.generate_half_pi_multiples,
        second=Check(COS, TRIG, ZERO)),
    row("sinh", UNARY, extended(np.sinh, gmpy2.sinh), Ulps(4), ZERO, E_LIMITS),
    row("sinpi", UNARY, real.SINPI, TRIG, lambda conditions, x: is_integer(x), hard.generate_quarter_steps),
    row("sqrt", UNARY, extended(real.compute_sqrt, gmpy2.sqrt, is_correctly_rounded=True),
        Ulps(3, (1.5, 1.5), embedded=4, ieee=True), ZERO, hard.generate_exact_powers),
    row("tan", UNARY, extended(np.tan, gmpy2.tan), Ulps(5, (2.5, 3)), ZERO, hard.generate_half_pi_multiples),
    row("tanh", UNARY, extended(np.tanh, gmpy2.tanh), Ulps(5), ZERO_OR_INFINITY, hard.create_range_generator(-20, 20)),
    row("tanpi", UNARY, real.TANPI, Ulps(6), lambda conditions, x: is_integer(x), hard.generate_quarter_steps),
    row("tgamma", UNARY, real.TGAMMA, SPECIAL, None, *GAMMA_CASES),
    row("trunc", UNARY, real.TRUNC, get_function_rounding, select_all_cases, hard.generate_quarter_steps),
]
# fmt: on

#: Only the half_ and native_ families have these as functions.
DIVIDE = row("divide", BINARY, real.DIVIDE, DIVISION, ZERO_OR_INFINITY, PAIRS, hard.create_product_limit_generator(-1))
RECIP = row("recip", UNARY, real.RECIPROCAL, DIVISION, ZERO_OR_INFINITY, hard.generate_near_one)
_REDUCED = ("cos", "exp", "exp10", "exp2", "log", "log10", "log2", "powr", "rsqrt", "sin", "sqrt", "tan")
_ORIGINALS = [DIVIDE, RECIP, *(full for full in _FULL_ACCURACY if full.name in _REDUCED)]
_HALF_ULPS = 8192
#: The largest magnitude of a result for a finite argument beyond 2^16, which is unspecified. From the Khronos CTS
#: (math_brute_force/unary_float.cpp).
_OUT_OF_RANGE_LIMITS = {"cos": 1 + _HALF_ULPS * 2.0**-24, "sin": 1 + _HALF_ULPS * 2.0**-24, "tan": INF}


def _create_reduced_row(full: Builtin, prefix: str, check: Check) -> Builtin:
    shape = create_elementwise_shape(" ".join(arg.name for arg in full.signatures[0].args), [FLOAT])
    return replace(full, name=prefix + full.name, shape=shape, checks=(check,), always_flushes=True)


def _is_beyond_half_range(conditions: Conditions, x: Array) -> Array:
    return np.isfinite(x) & (np.abs(x) > 2**16)


def _create_half_row(full: Builtin) -> Builtin:
    check = replace(full.checks[0], accuracy=lambda conditions: Within(_HALF_ULPS))
    if limit := _OUT_OF_RANGE_LIMITS.get(full.name):
        allowed = "any number" if limit == INF else f"a magnitude of at most {limit:g}"
        rule = Within(_HALF_ULPS, text=f"{_HALF_ULPS} ulp, or {allowed} for a finite |x| > 2^16")
        check = replace(check, accuracy=lambda conditions: rule, unchecked=_is_beyond_half_range, unchecked_limit=limit)
    return _create_reduced_row(full, "half_", check)


def _create_native_row(full: Builtin) -> Builtin:
    return _create_reduced_row(
        full, "native_", Check(full.checks[0].reference, lambda conditions: NATIVE_RULES[full.name])
    )


ROWS = [*_FULL_ACCURACY, *map(_create_half_row, _ORIGINALS), *map(_create_native_row, _ORIGINALS)]
