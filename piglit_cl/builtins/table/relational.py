"""Relational functions (OpenCL C 6.15.6)."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from piglit_cl.builtins import hard_cases as hard
from piglit_cl.builtins.builtin import Builtin, Check
from piglit_cl.builtins.conditions import Conditions
from piglit_cl.builtins.references import Bits, Integer, Reference
from piglit_cl.builtins.shapes import (
    Shape,
    combine_shapes,
    create_elementwise_shape,
    create_vector_shape,
    get_same_type,
    get_signed_type,
    get_unsigned_type,
)
from piglit_cl.numeric.inputs import generate_random_bits
from piglit_cl.numeric.types import CHAR, FLOATS, INT, INTEGERS, LONG, SHORT, WIDTHS, Array

ALL_TYPES = INTEGERS + FLOATS


def row(name: str, shape: Shape, reference: Reference, *hard_cases: Any) -> Builtin:
    return Builtin("relational", name, "6.15.6", shape, (Check(reference),), hard_cases=hard_cases)


def create_boolean_reference(relation: Callable[..., Array]) -> Integer:
    """True is 1 for scalars, and all bits set for vectors."""
    return Integer(
        lambda conditions, *args: np.where(relation(conditions, *args), -1 if conditions.signature.vector else 1, 0)
    )


def _get_top_bit(conditions: Conditions, bits: Array) -> Array:
    return bits >> conditions.type.bits - 1


def select_by_condition(conditions: Conditions, if_false: Array, if_true: Array, condition: Array) -> Array:
    return np.where(
        _get_top_bit(conditions, condition) if conditions.signature.vector else condition, if_true, if_false
    )


def _create_classification_row(name: str, relation: Callable[..., Array]) -> Builtin:
    return row(
        name,
        create_elementwise_shape("x", FLOATS, result=get_signed_type, scalar_result=INT),
        create_boolean_reference(relation),
    )


def _create_comparison_row(name: str, relation: Callable[[Array, Array], Array]) -> Builtin:
    shape = create_elementwise_shape("x y", FLOATS, result=get_signed_type, scalar_result=INT)
    return row(name, shape, create_boolean_reference(lambda conditions, x, y: relation(x, y)), hard.close_pairs)


def _generate_single_lane_cases(conditions: Conditions, rng: np.random.Generator) -> Sequence[Array]:
    """Top bits all clear or all set, in all lanes or in all but one."""
    is_inverted = np.tile(np.eye(conditions.width + 1, conditions.width, dtype=bool), (8, 1))
    low = generate_random_bits(conditions.type, rng, is_inverted.size).reshape(is_inverted.shape) & conditions.type.max
    vectors = np.where(is_inverted, ~low, low)
    return [np.vstack([vectors, ~vectors])]


SIGNED_VECTORS = create_vector_shape("x", [CHAR, SHORT, INT, LONG], WIDTHS, INT)
SELECT = combine_shapes(
    *(
        create_elementwise_shape("a b c", ALL_TYPES, typed={"c": c}, scalar_result=get_same_type)
        for c in (get_signed_type, get_unsigned_type)
    )
)

ROWS = [
    _create_comparison_row("isequal", operator.eq),
    _create_comparison_row("isnotequal", operator.ne),
    _create_comparison_row("isgreater", operator.gt),
    _create_comparison_row("isgreaterequal", operator.ge),
    _create_comparison_row("isless", operator.lt),
    _create_comparison_row("islessequal", operator.le),
    _create_comparison_row("islessgreater", lambda x, y: (x < y) | (x > y)),
    _create_comparison_row("isordered", lambda x, y: ~(np.isnan(x) | np.isnan(y))),
    _create_comparison_row("isunordered", lambda x, y: np.isnan(x) | np.isnan(y)),
    _create_classification_row("isfinite", lambda conditions, x: np.isfinite(x)),
    _create_classification_row("isinf", lambda conditions, x: np.isinf(x)),
    _create_classification_row("isnan", lambda conditions, x: np.isnan(x)),
    _create_classification_row(
        "isnormal", lambda conditions, x: np.isfinite(x) & (np.abs(x) >= conditions.type.min_normal)
    ),
    _create_classification_row("signbit", lambda conditions, x: np.signbit(x)),
    row(
        "any",
        SIGNED_VECTORS,
        Bits(lambda conditions, x: _get_top_bit(conditions, x).any(axis=1)),
        _generate_single_lane_cases,
    ),
    row(
        "all",
        SIGNED_VECTORS,
        Bits(lambda conditions, x: _get_top_bit(conditions, x).all(axis=1)),
        _generate_single_lane_cases,
    ),
    row("bitselect", create_elementwise_shape("a b c", ALL_TYPES), Bits(lambda conditions, a, b, c: a & ~c | b & c)),
    row("select", SELECT, Bits(select_by_condition)),
]
