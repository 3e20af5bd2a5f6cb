"""Bit instructions (SPIR-V 3.3.14)."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from piglit_cl.builtins.builtin import Builtin, Check
from piglit_cl.builtins.conditions import Conditions
from piglit_cl.builtins.references import Integer
from piglit_cl.builtins.shapes import Signature, create_elementwise_shape
from piglit_cl.numeric.types import Array, Scalar
from piglit_cl.spirv.instruction import SIGNED, UNSIGNED, create_builtin, create_instruction, find_builtin, select_types
from piglit_cl.spirv.table.arithmetic import create_wrap_rows, retype_operator

SECTION = "3.3.14"


def _create_shift(function: Callable[[Array, Array], Array], types: Sequence[Scalar]) -> Builtin:
    """Unlike in OpenCL C, a count of the bit width or more gives an undefined result."""

    def iter_signatures() -> Iterator[Signature]:
        for signature in create_elementwise_shape("x y", types)():
            base, count = signature.args
            yield replace(signature, args=(base, replace(count, limit=signature.type.bits)))

    def compute_shift(conditions: Conditions, x: Array, count: Array) -> Array:
        return function(x, count)

    return create_builtin(iter_signatures, Check(Integer(compute_shift, products=True)))


_BITWISE = {"OpBitwiseOr": "or", "OpBitwiseXor": "xor", "OpBitwiseAnd": "and", "OpNot": "not"}
_FUNCTIONS = {
    "OpBitCount": "popcount",
    "OpBitReverse": "bit_reverse",
    "OpBitFieldInsert": "bitfield_insert",
    "OpBitFieldSExtract": "bitfield_extract_signed",
    "OpBitFieldUExtract": "bitfield_extract_unsigned",
}

ROWS = [
    create_instruction("OpShiftRightLogical", SECTION, _create_shift(operator.rshift, UNSIGNED)),
    create_instruction("OpShiftRightArithmetic", SECTION, _create_shift(operator.rshift, SIGNED)),
    create_instruction("OpShiftLeftLogical", SECTION, _create_shift(operator.lshift, UNSIGNED)),
    *create_wrap_rows("OpShiftLeftLogical", SECTION, partial(_create_shift, operator.lshift)),
    *(
        create_instruction(opcode, SECTION, retype_operator(f"bitwise_{name}", UNSIGNED))
        for opcode, name in _BITWISE.items()
    ),
    *(
        create_instruction(opcode, SECTION, select_types(find_builtin(f"int/{name}"), UNSIGNED))
        for opcode, name in _FUNCTIONS.items()
    ),
]
