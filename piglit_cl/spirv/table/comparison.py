"""Relational and logical instructions (SPIR-V 3.3.15)."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from piglit_cl.builtins import hard_cases as hard
from piglit_cl.builtins.builtin import Check
from piglit_cl.builtins.references import Bits, Integer
from piglit_cl.builtins.shapes import create_elementwise_shape, create_vector_shape
from piglit_cl.numeric.types import CHAR, FLOATS, UCHAR, WIDTHS, Array, Scalar
from piglit_cl.spirv.instruction import SIGNED, UNSIGNED, Instruction, create_builtin, create_instruction, find_builtin

SECTION = "3.3.15"
ORDERINGS: dict[str, Callable[[Array, Array], Array]] = {
    "LessThan": operator.lt,
    "GreaterThan": operator.gt,
    "LessThanEqual": operator.le,
    "GreaterThanEqual": operator.ge,
}
LOGICAL_OPERATIONS: dict[str, Callable[[Array, Array], Array]] = {
    "Equal": operator.eq,
    "NotEqual": operator.ne,
    "Or": operator.or_,
    "And": operator.and_,
}


def _is_unordered(x: Array, y: Array) -> Array:
    return np.isnan(x) | np.isnan(y)


def _create_comparison(opcode: str, types: Sequence[Scalar], relation: Callable[[Array, Array], Array]) -> Instruction:
    shape, reference = create_elementwise_shape("x y", types, result=UCHAR), Integer(lambda _, x, y: relation(x, y))
    builtin = create_builtin(shape, Check(reference), hard_cases=(hard.close_pairs,))
    return create_instruction(opcode, SECTION, builtin, booleans=("r",))


def _iter_float_comparisons(name: str, relation: Callable[[Array, Array], Array]) -> Iterator[Instruction]:
    yield _create_comparison(f"OpFOrd{name}", FLOATS, lambda x, y: relation(x, y) & ~_is_unordered(x, y))
    yield _create_comparison(f"OpFUnord{name}", FLOATS, lambda x, y: relation(x, y) | _is_unordered(x, y))


def _create_classification(opcode: str, name: str) -> Instruction:
    """The shape has scalar semantics at every width, so the builtin's reference returns 1 for true."""
    shape = create_elementwise_shape("x", FLOATS, result=UCHAR)
    return create_instruction(
        opcode, SECTION, replace(find_builtin(f"relational/{name}"), shape=shape), booleans=("r",)
    )


def _create_logical_row(opcode: str, names: str, function: Callable[..., Array]) -> Instruction:
    reference = Integer(lambda conditions, *args: function(*(arg < 0 for arg in args)))
    builtin = create_builtin(create_elementwise_shape(names, [CHAR]), Check(reference))
    return create_instruction(opcode, SECTION, builtin, booleans=(*names.split(), "r"))


def _create_reduction(opcode: str, name: str) -> Instruction:
    builtin = replace(find_builtin(f"relational/{name}"), shape=create_vector_shape("x", [CHAR], WIDTHS[1:], UCHAR))
    return create_instruction(opcode, SECTION, builtin, booleans=("x", "r"))


_SELECT = create_builtin(
    create_elementwise_shape("c x y", UNSIGNED + FLOATS, typed={"c": CHAR}),
    Check(Bits(lambda conditions, c, x, y: np.where(c >> 7, x, y))),
)
_FLOAT_RELATIONS = {"Equal": operator.eq, "NotEqual": operator.ne, **ORDERINGS}

ROWS = [
    _create_comparison("OpIEqual", UNSIGNED, operator.eq),
    _create_comparison("OpINotEqual", UNSIGNED, operator.ne),
    *(_create_comparison(f"OpU{name}", UNSIGNED, relation) for name, relation in ORDERINGS.items()),
    *(_create_comparison(f"OpS{name}", SIGNED, relation) for name, relation in ORDERINGS.items()),
    *(row for name, relation in _FLOAT_RELATIONS.items() for row in _iter_float_comparisons(name, relation)),
    _create_comparison("OpLessOrGreater", FLOATS, lambda x, y: (x < y) | (x > y)),
    _create_comparison("OpOrdered", FLOATS, lambda x, y: ~_is_unordered(x, y)),
    _create_comparison("OpUnordered", FLOATS, _is_unordered),
    _create_classification("OpIsNan", "isnan"),
    _create_classification("OpIsInf", "isinf"),
    _create_classification("OpIsFinite", "isfinite"),
    _create_classification("OpIsNormal", "isnormal"),
    _create_classification("OpSignBitSet", "signbit"),
    *(_create_logical_row(f"OpLogical{name}", "x y", function) for name, function in LOGICAL_OPERATIONS.items()),
    _create_logical_row("OpLogicalNot", "x", operator.invert),
    _create_reduction("OpAny", "any"),
    _create_reduction("OpAll", "all"),
    create_instruction("OpSelect", SECTION, _SELECT, booleans=("c",)),
]
