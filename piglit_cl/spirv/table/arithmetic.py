"""Arithmetic instructions (SPIR-V 3.3.13). Integers wrap unless a decoration says that they do not."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from piglit_cl.builtins import hard_cases as hard
from piglit_cl.builtins.builtin import Builtin, Check
from piglit_cl.builtins.conditions import Conditions
from piglit_cl.builtins.real_functions import create_exact_reference
from piglit_cl.builtins.references import Integer
from piglit_cl.builtins.shapes import Operand, Signature, create_elementwise_shape
from piglit_cl.builtins.table.int import PAIRS
from piglit_cl.numeric.types import CHAR, FLOATS, INT, UCHAR, UINT, Array, Scalar
from piglit_cl.spirv.instruction import (
    SIGNED,
    UNSIGNED,
    Instruction,
    create_builtin,
    create_instruction,
    filter_signatures,
    find_builtin,
    select_types,
)

SECTION = "3.3.13"


def retype_operator(name: str, types: Sequence[Scalar], **changes: Any) -> Builtin:
    """Return an operator of OpenCL C without the promotion of narrow integers, and without its overflow rule."""
    builtin = find_builtin(f"operator/{name}")
    names = "x y" if "{1}" in builtin.expression else "x"
    return replace(builtin, shape=create_elementwise_shape(names, types), **changes)


def create_wrap_rows(opcode: str, section: str, create: Callable[[Sequence[Scalar]], Builtin]) -> Iterator[Instruction]:
    """Yield `opcode` with each wrap decoration, from version 1.4 and from the extension, on inputs that do not wrap."""

    def restrict_inputs(builtin: Builtin) -> Builtin:
        def is_defined(conditions: Conditions, *args: Array) -> Array:
            reference = builtin.checks[0].reference
            assert isinstance(reference, Integer)
            exact = reference.evaluate_unwrapped(conditions, args)
            is_in_range = (exact >= conditions.result.min) & (exact <= conditions.result.max)
            return is_in_range & (builtin.defined(conditions, *args) if builtin.defined else True)

        return replace(builtin, defined=is_defined)

    extension = 'OpExtension "SPV_KHR_no_integer_wrap_decoration"'
    for decoration, types, word in (("NoSignedWrap", SIGNED, INT), ("NoUnsignedWrap", UNSIGNED, UINT)):
        if opcode != "OpSNegate" or types is SIGNED:
            row = create_instruction(opcode, section, restrict_inputs(create(types)), decoration)
            yield replace(row, decorations=(decoration,), version=(1, 4))
            row = create_instruction(opcode, section, restrict_inputs(create([word])), f"{decoration}_KHR")
            yield replace(row, decorations=(decoration,), declarations=(extension,))


def _iter_wrapping_rows() -> Iterator[Instruction]:
    for opcode, name in (("OpIAdd", "add"), ("OpISub", "subtract"), ("OpIMul", "multiply"), ("OpSNegate", "negate")):

        def create_operator(types: Sequence[Scalar], name: str = name) -> Builtin:
            return retype_operator(f"{name}_int", types, defined=None)

        yield create_instruction(opcode, SECTION, create_operator(SIGNED))
        yield from create_wrap_rows(opcode, SECTION, create_operator)


def _create_pair_row(
    opcode: str, types: Sequence[Scalar], function: Callable[[Array, Array], Array], products: bool = False
) -> Instruction:
    """The first member of the result has the low bits of `function`, and the second its carry, borrow or high bits."""

    def iter_signatures() -> Iterator[Signature]:
        for signature in create_elementwise_shape("x y", types)():
            yield replace(signature, shape="pair", results=(*signature.results, Operand("p", signature.type)))

    def compute_high_bits(conditions: Conditions, x: Array, y: Array) -> Array:
        high_bits = function(x, y) >> conditions.type.bits
        return high_bits if products else abs(high_bits)

    low, high = Integer(lambda conditions, x, y: function(x, y), products), Integer(compute_high_bits, products)
    builtin = create_builtin(iter_signatures, Check(low), Check(high), hard_cases=PAIRS)
    return create_instruction(opcode, SECTION, builtin)


def _is_remainder_defined(conditions: Conditions, x: Array, y: Array) -> Array:
    return np.isfinite(x) & np.isfinite(y) & (y != 0)


def _is_modulus_exact(conditions: Conditions, x: Array, y: Array) -> Array:
    """No accuracy is specified for OpFMod, so only results that need no rounding are checked."""
    remainder, modulus = np.fmod(x, y), np.mod(x, y)
    is_exact = (remainder == modulus) | ((modulus - y == remainder) & (modulus - remainder == y))
    if conditions.flushes:
        is_exact &= (remainder == 0) | (np.abs(remainder) >= conditions.type.min_normal)
    return _is_remainder_defined(conditions, x, y) & is_exact


def _create_remainder_row(
    opcode: str, function: Callable[[Array, Array], Array], defined: Callable[..., Array]
) -> Instruction:
    """The sign of a zero result is not specified."""
    check, hard_cases = Check(create_exact_reference(function)), (hard.close_pairs, hard.generate_quotient_ties)
    builtin = create_builtin(create_elementwise_shape("x y", FLOATS), check, defined=defined, hard_cases=hard_cases)
    return create_instruction(opcode, SECTION, builtin)


def _iter_dot_product_rows() -> Iterator[Instruction]:
    for prefix, letters, pair in (("S", "ss", (CHAR, CHAR)), ("U", "uu", (UCHAR, UCHAR)), ("SU", "su", (CHAR, UCHAR))):
        for suffix, name in (("", "dot"), ("AccSat", "dot_acc_sat")):

            def has_types(signature: Signature, pair: tuple[Scalar, Scalar] = pair) -> bool:
                return tuple(arg.scalar for arg in signature.args[:2]) == pair

            opcode, builtin = f"Op{prefix}Dot{suffix}", filter_signatures(find_builtin(f"int/{name}"), has_types)
            yield create_instruction(opcode, SECTION, builtin, declarations=("OpCapability DotProductInput4x8Bit",))
            yield create_instruction(
                opcode,
                SECTION,
                find_builtin(f"int/{name}_4x8packed_{letters}_{'u' * (letters == 'uu')}int"),
                "packed",
                literals="PackedVectorFormat4x8Bit",
                declarations=("OpCapability DotProductInput4x8BitPacked",),
            )


_FLOAT_OPERATORS = {"FAdd": "add", "FSub": "subtract", "FMul": "multiply", "FDiv": "divide", "FNegate": "negate"}
_MODULUS = (Check(Integer(lambda conditions, x, y: x % np.where(y == 0, 1, y))),)
_SCALED_VECTORS = filter_signatures(find_builtin("operator/multiply_float"), lambda each: each.args[1].uniform)
_DOT = filter_signatures(find_builtin("geometric/dot"), lambda each: each.width > 1)

ROWS = [
    *_iter_wrapping_rows(),
    create_instruction("OpSDiv", SECTION, retype_operator("divide_int", SIGNED)),
    create_instruction("OpUDiv", SECTION, retype_operator("divide_int", UNSIGNED)),
    create_instruction("OpSRem", SECTION, retype_operator("remainder_int", SIGNED)),
    create_instruction("OpUMod", SECTION, retype_operator("remainder_int", UNSIGNED)),
    create_instruction("OpSMod", SECTION, retype_operator("remainder_int", SIGNED, checks=_MODULUS)),
    _create_pair_row("OpIAddCarry", UNSIGNED, operator.add),
    _create_pair_row("OpISubBorrow", UNSIGNED, operator.sub),
    _create_pair_row("OpUMulExtended", UNSIGNED, operator.mul, products=True),
    _create_pair_row("OpSMulExtended", SIGNED, operator.mul, products=True),
    *(
        create_instruction(f"Op{opcode}", SECTION, select_types(find_builtin(f"operator/{name}_float"), FLOATS))
        for opcode, name in _FLOAT_OPERATORS.items()
    ),
    _create_remainder_row("OpFRem", np.fmod, _is_remainder_defined),
    _create_remainder_row("OpFMod", np.mod, _is_modulus_exact),
    create_instruction("OpVectorTimesScalar", SECTION, _SCALED_VECTORS),
    create_instruction("OpDot", SECTION, _DOT),
    *_iter_dot_product_rows(),
]
