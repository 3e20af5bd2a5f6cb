"""Integer functions, extended bit operations and integer dot products (OpenCL C 6.15.3)."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from piglit_cl.builtins import hard_cases as hard
from piglit_cl.builtins.builtin import Builtin, Check, Predicate, select_all_cases
from piglit_cl.builtins.conditions import Conditions
from piglit_cl.builtins.references import Bits, Integer, Reference
from piglit_cl.builtins.shapes import (
    Operand,
    Shape,
    Signature,
    create_elementwise_shape,
    create_vector_signature,
    get_signed_type,
    get_unsigned_type,
)
from piglit_cl.numeric.inputs import add_ulps, generate_midrange_values, generate_random_bits
from piglit_cl.numeric.types import CHAR, INT, INTEGERS, UCHAR, UINT, Array, Scalar, get_scalar_type

UNARY, BINARY, TERNARY = (create_elementwise_shape(names, INTEGERS) for names in ("x", "x y", "x y z"))
PAIRS = (hard.close_pairs, hard.generate_carry_limits)


def row(name: str, shape: Shape, reference: Reference, hard: tuple[Any, ...] = (), **options: Any) -> Builtin:
    return Builtin("int", name, "6.15.3", shape, (Check(reference),), hard_cases=hard, **options)


def clamp_to_result(conditions: Conditions, values: Array) -> Array:
    lowest, highest = conditions.result.min, conditions.result.max
    if values.dtype != object:
        highest = min(highest, np.iinfo(values.dtype).max)
    return np.minimum(np.maximum(values, lowest), highest)


def create_overflow_filter(reference: Integer) -> Predicate:
    """Signed overflow is undefined (C99 6.5)."""

    def is_in_range(conditions: Conditions, *args: Array) -> Array:
        if not conditions.result.is_signed:
            return select_all_cases(conditions, *args)
        exact = reference.evaluate_unwrapped(conditions, args)
        return (exact >= conditions.result.min) & (exact <= conditions.result.max)

    return is_in_range


def sort_bounds(conditions: Conditions, x: Array, low: Array, high: Array) -> Sequence[Array]:
    return x, np.minimum(low, high), np.maximum(low, high)


def _count_leading_zeros(conditions: Conditions, x: Array) -> Array:
    for step in (1, 2, 4, 8, 16, 32):
        x = x | x >> min(step, conditions.type.bits - 1)
    return np.bitwise_count(~x)


def _rotate_left(conditions: Conditions, x: Array, count: Array) -> Array:
    count = count % conditions.type.bits
    return x << count | x >> (conditions.type.bits - count) % conditions.type.bits


def _reverse_bits(conditions: Conditions, x: Array) -> Array:
    return np.packbits(np.unpackbits(x.byteswap().view(np.uint8)), bitorder="little").view(x.dtype)


def _get_double_width_type(scalar: Scalar) -> Scalar:
    return get_scalar_type(np.dtype(f"{scalar.dtype.kind}{2 * scalar.size}"))


def _truncate_to_24_bits(conditions: Conditions, x: Array, y: Array, *other_args: Array) -> Sequence[Array]:
    return x << 8 >> 8, y << 8 >> 8, *other_args


def _are_24_bit_values(conditions: Conditions, x: Array, y: Array, *other_args: Array) -> Array:
    return (x << 8 >> 8 == x) & (y << 8 >> 8 == y)


def _extract_field(base: Array, offset: Array, count: Array) -> Array:
    return base >> offset & (1 << count) - 1


def _create_bitfield_row(name: str, names: str, function: Callable[..., Array], **types: Any) -> Builtin:
    def evaluate_integers(conditions: Conditions, *args: Array) -> Array:
        return function(*(arg.astype(args[0].dtype) for arg in args))

    shape = create_elementwise_shape(names, INTEGERS, bit_counts="offset count", **types)
    return _create_extended_row(
        name, shape, Integer(evaluate_integers), defined=lambda conditions, *a: a[-2] + a[-1] <= conditions.type.bits
    )


def _create_extended_row(name: str, shape: Shape, reference: Reference, **options: Any) -> Builtin:
    return row(name, shape, reference, since=(3, 1), or_extension="cl_khr_extended_bit_ops", **options)


def _insert_field(base: Array, insert: Array, offset: Array, count: Array) -> Array:
    return base ^ (_extract_field(base, offset, count) ^ _extract_field(insert, 0 * offset, count)) << offset


def _extract_signed(base: Array, offset: Array, count: Array) -> Array:
    field, sign = _extract_field(base, offset, count), 1 << count >> 1
    return (field ^ sign) - sign


_BYTE_PAIRS = {"uu": (UCHAR, UCHAR), "ss": (CHAR, CHAR), "us": (UCHAR, CHAR), "su": (CHAR, UCHAR)}


def _generate_accumulator_limits(conditions: Conditions, rng: np.random.Generator) -> Sequence[Array]:
    a, b = (
        generate_random_bits(arg.scalar, rng, 1024 * arg.values_per_case).reshape(arg.get_shape(1024))
        for arg in conditions.signature.args[:2]
    )
    limits = rng.choice(np.array([conditions.result.min, conditions.result.max], conditions.result.dtype), 1024)
    return a, b, add_ulps(limits, generate_midrange_values(INT, rng, 1024) >> 14)


def _create_dot_row(name: str, pairs: Sequence[tuple[Scalar, Scalar]], packed: bool, accumulates: bool) -> Builtin:
    def iter_signatures() -> Iterator[Signature]:
        for pair in pairs:
            total = UINT if pair == (UCHAR, UCHAR) else INT
            args = [Operand(n, UINT) if packed else Operand(n, scalar, 4) for n, scalar in zip("ab", pair)]
            yield create_vector_signature(total, args + [Operand("acc", total)] * accumulates, Operand("r", total))

    def compute_dot(conditions: Conditions, a: Array, b: Array, acc: Array | int = 0) -> Array:
        if packed:
            a, b = ((v[:, None] >> [0, 8, 16, 24]).astype(t.dtype).astype(int) for v, t in zip((a, b), pairs[0]))
        return clamp_to_result(conditions, (a * b).sum(axis=1) + acc)

    feature = "integer_dot_product_input_4x8bit" + "_packed" * packed
    return row(
        name,
        iter_signatures,
        Integer(compute_dot),
        (_generate_accumulator_limits,) * accumulates,
        since=(3, 0),
        feature=feature,
    )


def _iter_dot_rows() -> Iterator[Builtin]:
    for name, accumulates in (("dot", False), ("dot_acc_sat", True)):
        yield _create_dot_row(name, list(_BYTE_PAIRS.values()), False, accumulates)
        for letters, pair in _BYTE_PAIRS.items():
            yield _create_dot_row(f"{name}_4x8packed_{letters}_{'u' * (letters == 'uu')}int", [pair], True, accumulates)


# The specification does not define overflow in these additions. The Khronos CTS (integer_ops/) expects wrapping.
MAD_HI = Integer(lambda conditions, x, y, z: (x * y >> conditions.type.bits) + z, products=True)
MAD24 = Integer(lambda conditions, x, y, z: (x * y).astype(conditions.type.dtype) + z)

# fmt: off
ROWS = [
    row("abs", create_elementwise_shape("x", INTEGERS, result=get_unsigned_type),
        Integer(lambda conditions, x: abs(x))),
    row("abs_diff", create_elementwise_shape("x y", INTEGERS, result=get_unsigned_type),
        Integer(lambda conditions, x, y: abs(x - y)), PAIRS),
    row("add_sat", BINARY, Integer(lambda conditions, x, y: clamp_to_result(conditions, x + y)), PAIRS),
    row("sub_sat", BINARY, Integer(lambda conditions, x, y: clamp_to_result(conditions, x - y)), PAIRS),
    row("hadd", BINARY, Integer(lambda conditions, x, y: (x + y) >> 1), PAIRS),
    row("rhadd", BINARY, Integer(lambda conditions, x, y: (x + y + 1) >> 1), PAIRS),
    row("max", create_elementwise_shape("x y", INTEGERS, mixed=["y"]),
        Integer(lambda conditions, x, y: np.maximum(x, y)), PAIRS),
    row("min", create_elementwise_shape("x y", INTEGERS, mixed=["y"]),
        Integer(lambda conditions, x, y: np.minimum(x, y)), PAIRS),
    row("clamp", create_elementwise_shape("x low high", INTEGERS, mixed=["low high"]),
        Integer(lambda conditions, x, low, high: np.minimum(np.maximum(x, low), high)),
        defined=lambda conditions, x, low, high: low <= high, prepare=sort_bounds),
    row("clz", UNARY, Bits(_count_leading_zeros)),
    row("ctz", UNARY, Bits(lambda conditions, x: np.bitwise_count(~x & x - 1)), since=(2, 0)),
    row("popcount", UNARY, Bits(lambda conditions, x: np.bitwise_count(x)), since=(1, 2)),
    row("rotate", BINARY, Bits(_rotate_left)),
    row("mul_hi", BINARY, Integer(lambda conditions, x, y: x * y >> conditions.type.bits, products=True), PAIRS),
    row("mad_hi", TERNARY, MAD_HI, (hard.generate_multiply_add_limits,),
        defined_for_literals=create_overflow_filter(MAD_HI)),
    row("mad_sat", TERNARY, Integer(lambda conditions, x, y, z: clamp_to_result(conditions, x * y + z), products=True),
        (hard.generate_multiply_add_limits,)),
    row("upsample",
        create_elementwise_shape("hi lo", INTEGERS[:6], typed={"lo": get_unsigned_type}, result=_get_double_width_type),
        Integer(lambda conditions, hi, lo: hi << conditions.type.bits | lo, products=True)),
    row("mul24", create_elementwise_shape("x y", [INT, UINT]), Integer(lambda conditions, x, y: x * y), PAIRS,
        defined=_are_24_bit_values, prepare=_truncate_to_24_bits),
    row("mad24", create_elementwise_shape("x y z", [INT, UINT]), MAD24, (hard.generate_multiply_add_limits,),
        defined=_are_24_bit_values, defined_for_literals=create_overflow_filter(MAD24), prepare=_truncate_to_24_bits),
    _create_bitfield_row("bitfield_insert", "base insert", _insert_field),
    _create_bitfield_row("bitfield_extract_signed", "base", _extract_signed, result=get_signed_type),
    _create_bitfield_row("bitfield_extract_unsigned", "base", _extract_field, result=get_unsigned_type),
    _create_extended_row("bit_reverse", UNARY, Bits(_reverse_bits)),
    *_iter_dot_rows(),
]
# fmt: on
