"""Operators (OpenCL C 6.5). A scalar char or short is promoted to int; a vector's lanes are not."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from gmpy2 import mpfr

from piglit_cl.builtins import hard_cases as hard
from piglit_cl.builtins.accuracy import get_default_rounding
from piglit_cl.builtins.builtin import Builtin, Check, select_all_cases
from piglit_cl.builtins.conditions import Conditions
from piglit_cl.builtins.real_functions import create_exact_reference, extended
from piglit_cl.builtins.references import Bits, Integer
from piglit_cl.builtins.shapes import Shape, combine_shapes, create_elementwise_shape, get_same_type, get_signed_type
from piglit_cl.builtins.table.int import PAIRS, create_overflow_filter
from piglit_cl.builtins.table.math import DIVIDE, RECIP
from piglit_cl.builtins.table.relational import ALL_TYPES, create_boolean_reference, select_by_condition
from piglit_cl.numeric.types import FLOATS, INT, INTEGERS, Array

_NARROW, _WIDE = INTEGERS[:4], INTEGERS[4:]


def row(name: str, expression: str, section: str, shape: Shape, check: Check, **options: Any) -> Builtin:
    return Builtin("operator", name, section, shape, (check,), expression, **options)


def _list_scalar_operands(names: str) -> list[str]:
    return names.split() if " " in names else []


def _create_integer_shape(names: str, mixed: list[str] | None = None) -> Shape:
    mixed = _list_scalar_operands(names) if mixed is None else mixed
    narrow = create_elementwise_shape(names, _NARROW, scalar_result=INT, mixed=mixed)
    return combine_shapes(narrow, create_elementwise_shape(names, _WIDE, mixed=mixed))


def _create_arithmetic_row(
    name: str, expression: str, function: Callable[..., Array], products: bool = False
) -> Builtin:
    reference, binary = Integer(lambda conditions, *args: function(*args), products), "{1}" in expression
    shape = _create_integer_shape("x y" if binary else "x")
    options = {"defined": create_overflow_filter(reference), "hard_cases": PAIRS if binary else ()}
    return row(f"{name}_int", expression, "6.5.1", shape, Check(reference), **options)


def _compute_quotient(conditions: Conditions, x: Array, y: Array) -> Array:
    magnitude = abs(x) // np.where(y == 0, 1, abs(y))
    return np.where((x < 0) == (y < 0), magnitude, -magnitude)


def _create_division_row(name: str, symbol: str, function: Callable[..., Array]) -> Builtin:
    def is_defined(conditions: Conditions, x: Array, y: Array) -> Array:
        return (y != 0) & ~((x == conditions.result.min) & (y == -1))

    check = Check(Integer(function))
    return row(
        name,
        f"{{0}} {symbol} {{1}}",
        "6.5.1",
        _create_integer_shape("x y"),
        check,
        defined=is_defined,
        hard_cases=PAIRS,
    )


def _create_float_row(name: str, symbol: str, function: Callable[[Any, Any], Any], *hard_cases: Any) -> Builtin:
    reference = extended(function, lambda x, y: function(mpfr(x), mpfr(y)), is_correctly_rounded=True)
    check = Check(reference, get_default_rounding, select_all_cases)
    return row(f"{name}_float", f"{{0}} {symbol} {{1}}", "6.5.1", _FLOAT_PAIRS, check, hard_cases=hard_cases)


def _create_bitwise_row(name: str, expression: str, function: Callable[..., Array]) -> Builtin:
    shape = _create_integer_shape("x y" if "{1}" in expression else "x")
    return row(name, expression, "6.5.6", shape, Check(Integer(lambda conditions, *args: function(*args))))


def _create_shift_row(name: str, symbol: str, function: Callable[..., Array]) -> Builtin:
    reference = Integer(lambda conditions, x, count: function(x, count % conditions.result.bits))
    return row(name, f"{{0}} {symbol} {{1}}", "6.5.10", _create_integer_shape("x y", mixed=["y"]), Check(reference))


def _create_relation_row(name: str, expression: str, section: str, function: Callable[..., Array]) -> Builtin:
    names = "x y" if "{1}" in expression else "x"
    # OpenCL C 1.1 has no logical operators on floating-point types.
    since = (1, 2) if name.startswith("logical") else (1, 1)
    shapes = (
        create_elementwise_shape(
            names, types, result=get_signed_type, scalar_result=INT, mixed=_list_scalar_operands(names), since=version
        )
        for types, version in ((INTEGERS, (1, 1)), (FLOATS, since))
    )
    check = Check(create_boolean_reference(lambda conditions, *args: function(*args)))
    return row(
        name, expression, section, combine_shapes(*shapes), check, hard_cases=(hard.close_pairs,) * (names != "x")
    )


_FLOAT_PAIRS = create_elementwise_shape("x y", FLOATS, mixed=["x", "y"])
_OPERATOR: dict[str, Any] = {"family": "operator", "section": "6.5.1"}

# fmt: off
ROWS = [
    _create_arithmetic_row("add", "{0} + {1}", operator.add),
    _create_arithmetic_row("subtract", "{0} - {1}", operator.sub),
    _create_arithmetic_row("multiply", "{0} * {1}", operator.mul, products=True),
    _create_arithmetic_row("negate", "-({0})", operator.neg),
    _create_arithmetic_row("plus", "+({0})", operator.pos),
    _create_division_row("divide_int", "/", _compute_quotient),
    _create_division_row("remainder_int", "%", lambda conditions, x, y: x - y * _compute_quotient(conditions, x, y)),
    _create_float_row("add", "+", operator.add, hard.close_pairs, hard.generate_sum_ties),
    _create_float_row("subtract", "-", operator.sub, hard.close_pairs, hard.generate_sum_ties),
    _create_float_row("multiply", "*", operator.mul, hard.create_product_limit_generator(1)),
    replace(DIVIDE, name="divide_float", expression="{0} / {1}", shape=_FLOAT_PAIRS, **_OPERATOR),
    replace(RECIP, name="reciprocal_float", expression="1 / {0}", **_OPERATOR),
    row("negate_float", "-({0})", "6.5.2", create_elementwise_shape("x", FLOATS),
        Check(create_exact_reference(np.negative), prescribed=select_all_cases)),
    row("plus_float", "+({0})", "6.5.2", create_elementwise_shape("x", FLOATS),
        Check(create_exact_reference(np.positive), prescribed=select_all_cases)),
    _create_relation_row("less", "{0} < {1}", "6.5.4", operator.lt),
    _create_relation_row("less_equal", "{0} <= {1}", "6.5.4", operator.le),
    _create_relation_row("greater", "{0} > {1}", "6.5.4", operator.gt),
    _create_relation_row("greater_equal", "{0} >= {1}", "6.5.4", operator.ge),
    _create_relation_row("equal", "{0} == {1}", "6.5.5", operator.eq),
    _create_relation_row("not_equal", "{0} != {1}", "6.5.5", operator.ne),
    _create_relation_row("logical_and", "{0} && {1}", "6.5.7", lambda x, y: (x != 0) & (y != 0)),
    _create_relation_row("logical_or", "{0} || {1}", "6.5.7", lambda x, y: (x != 0) | (y != 0)),
    _create_relation_row("logical_not", "!{0}", "6.5.8", lambda x: x == 0),
    _create_bitwise_row("bitwise_and", "{0} & {1}", operator.and_),
    _create_bitwise_row("bitwise_or", "{0} | {1}", operator.or_),
    _create_bitwise_row("bitwise_xor", "{0} ^ {1}", operator.xor),
    _create_bitwise_row("bitwise_not", "~{0}", operator.invert),
    _create_shift_row("shift_left", "<<", operator.lshift),
    _create_shift_row("shift_right", ">>", operator.rshift),
    row("ternary", "{2} ? {1} : {0}", "6.5.9",
        create_elementwise_shape("a b c", ALL_TYPES, typed={"c": get_signed_type}, scalar_result=get_same_type),
        Check(Bits(select_by_condition))),
]
# fmt: on
