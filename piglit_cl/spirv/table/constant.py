"""Constants, undefined values and specialization constants (SPIR-V 3.3.1 and 3.3.7)."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from piglit_cl.numeric.types import Array, get_scalar_type
from piglit_cl.spirv.case import SCALAR_TYPES, Case, CaseGroup
from piglit_cl.spirv.table.comparison import LOGICAL_OPERATIONS, ORDERINGS

SECTION = "SPIR-V 3.3.7"
VALUE_TYPES = f"{SCALAR_TYPES} uchar16 ushort8 uint3 uint4 float2"
#: Structures with padding and nesting.
STRUCTURES = """
    %mixed = OpTypeStruct %uint %float
    %padded = OpTypeStruct %uint %uchar
    %nested = OpTypeStruct %uint2 %padded %mixed
"""
#: Defines the results %r0 to %r5 from the members of %value, which has the type %nested.
EXTRACT_NESTED = """
    %lanes = OpCompositeExtract %uint2 %value 0
    %r0 = OpCompositeExtract %uint %lanes 0
    %r1 = OpCompositeExtract %uint %lanes 1
    %r2 = OpCompositeExtract %uint %value 1 0
    %byte = OpCompositeExtract %uchar %value 1 1
    %r3 = OpUConvert %uint %byte
    %r4 = OpCompositeExtract %uint %value 2 0
    %real = OpCompositeExtract %float %value 2 1
    %r5 = OpConvertFToU %uint %real
"""
_NESTED_CONSTANT = """
    %pair = Op{{ kind }}Composite %uint2 %uint_11 {{ number }}
    %first = Op{{ kind }}Composite %padded %uint_33 %uchar_244
    %second = Op{{ kind }}Composite %mixed {{ number }} %float_66
    %value = Op{{ kind }}Composite %nested %pair %first %second
"""
_LITERALS: dict[str, list[Any]] = {
    "uchar": [1, 0x7F, 0x80, 0xFF],
    "ushort": [1, 0x7FFF, 0x8000, 0xFEDC],
    "uint": [1, 0x7FFFFFFF, 0x80000000, 0xFEDCBA98],
    "ulong": [1, 0xFFFFFFFF, 0x8000000000000000, 0xFEDCBA9876543210],
    "half": ["-0x0p+0", "0x1.554p-2", "-0x1.ffcp+15", "0x1p-14"],
    "float": ["-0x0p+0", "0x1.555556p-2", "-0x1.fffffep+127", "0x1p-126"],
    "double": ["-0x0p+0", "0x1.5555555555555p-2", "-0x1.fffffffffffffp+1023", "0x1p-1022"],
}


def _list_literal_values(a: Array, *_: Array) -> list[Any]:
    name = get_scalar_type(a.dtype).name
    return [a.dtype.type(float.fromhex(each) if isinstance(each, str) else each) for each in _LITERALS[name]]


_CONSTANTS = [
    Case(
        "OpConstant",
        "{% for literal in literals[T] %}%r{{ loop.index0 }} = OpConstant %{{ T }} {{ literal }}\n{% endfor %}",
        _list_literal_values,
        SCALAR_TYPES,
        variables={"literals": _LITERALS},
    ),
    Case(
        "OpConstantTrue and OpConstantFalse",
        "%r0 = OpSelect %uint %true %a %b\n%r1 = OpSelect %uint %false %a %b",
        lambda a, b, *_: [a, b],
    ),
    Case(
        "OpConstantComposite",
        "%r0 = OpConstantComposite %{{ T }}{% for lane in range(N) %} %{{ S }}_{{ 7 * lane + 3 }}{% endfor %}",
        lambda a, *_: [7 * np.arange(a.shape[1])[None] + 3],
        "uchar16 ushort8 uint3 uint4 ulong2 half4 float16 double3",
    ),
    Case(
        "OpConstantComposite structures",
        STRUCTURES + _NESTED_CONSTANT + EXTRACT_NESTED,
        lambda *_: [11, 22, 33, 244, 22, 66],
        variables={"kind": "Constant", "number": "%uint_22"},
    ),
    Case(
        "OpConstantComposite of Booleans",
        "%mask = OpConstantComposite %bool4 %true %false %false %true\n%r0 = OpSelect %uint4 %mask %a %b",
        lambda a, b, *_: [np.where([True, False, False, True], a, b)],
        "uint4",
    ),
    Case("OpConstantNull", "%r0 = OpConstantNull %{{ T }}", lambda *_: [0], VALUE_TYPES),
    Case("OpConstantNull Boolean", "%r0 = OpSelect %uint %bool_null %a %b", lambda a, b, *_: [b]),
    Case(
        "OpConstantNull structures",
        STRUCTURES + "%value = OpConstantNull %nested" + EXTRACT_NESTED,
        lambda *_: [0] * 6,
    ),
]

_UNDEFINED = [
    Case(
        "unselected",
        """
        %undefined = OpUndef %{{ T }}
        %variable = OpVariable %private_{{ T }} Function
        OpStore %variable %undefined
        OpStore %variable %a
        %r0 = OpLoad %{{ T }} %variable
        %r1 = OpSelect %{{ T }} %bool{{ N if N > 1 }}_null %undefined %b
        """,
        lambda a, b, *_: [a, b],
        VALUE_TYPES,
    ),
    Case(
        "Boolean",
        """
        %undefined = OpUndef %bool
        %always = OpLogicalOr %bool %undefined %true
        %never = OpLogicalAnd %bool %undefined %false
        %r0 = OpSelect %uint %always %a %b
        %r1 = OpSelect %uint %never %a %b
        """,
        lambda a, b, *_: [a, b],
    ),
    Case(
        "structures",
        STRUCTURES
        + """
        %undefined = OpUndef %nested
        %partial = OpCompositeInsert %nested %a %undefined 1 0
        %value = OpCompositeInsert %nested %b %partial 2 0
        %r0 = OpCompositeExtract %uint %value 1 0
        %r1 = OpCompositeExtract %uint %value 2 0
        """,
        lambda a, b, *_: [a, b],
    ),
]


def _create_special_value(dtype: Any) -> Any:
    """Return a value whose bytes all differ."""
    return np.arange(0xC8, 0xC0, -1, dtype=np.uint8)[-np.dtype(dtype).itemsize :].view(dtype)[0]


#: The types of one module have their own constants, so each type has its own pair of SpecIds.
_SPEC_IDS = {name: 10 * index for index, name in enumerate(SCALAR_TYPES.split(), 1)}


def _get_specialization(dtype: Any) -> dict[int, Any]:
    return {_SPEC_IDS[get_scalar_type(np.dtype(dtype)).name]: _create_special_value(dtype)}


_SPECIALIZATION = [
    Case(
        "OpSpecConstant",
        """
        OpDecorate %r0 SpecId {{ ids[T] }}
        OpDecorate %r1 SpecId {{ ids[T] + 1 }}
        %r0 = OpSpecConstant %{{ T }} 25
        %r1 = OpSpecConstant %{{ T }} 99
        """,
        lambda a, *_: [_create_special_value(a.dtype), 99],
        SCALAR_TYPES,
        variables={"ids": _SPEC_IDS},
        specialize=_get_specialization,
    ),
    Case(
        "OpSpecConstantTrue and OpSpecConstantFalse",
        """
        {% for value in ("True", "False", "True", "False") %}
        OpDecorate %flag{{ loop.index0 }} SpecId {{ loop.index0 }}
        %flag{{ loop.index0 }} = OpSpecConstant{{ value }} %bool
        %r{{ loop.index0 }} = OpSelect %uint %flag{{ loop.index0 }} %a %b
        {% endfor %}
        """,
        lambda a, b, *_: [a, b, b, a],
        specialize=lambda _: {2: np.uint8(0), 3: np.uint8(1)},
    ),
    Case(
        "OpSpecConstantComposite",
        "OpDecorate %x SpecId 1\n%x = OpSpecConstant %uint 5" + STRUCTURES + _NESTED_CONSTANT + EXTRACT_NESTED,
        lambda *_: [11, 77, 33, 244, 77, 66],
        variables={"kind": "SpecConstant", "number": "%x"},
        specialize=lambda _: {1: np.uint32(77)},
    ),
    Case(
        "array length",
        """
        OpDecorate %length SpecId 1
        %length = OpSpecConstant %uint 1
        %row = OpTypeArray %uint %length
        %rows = OpBitcast %global_row %pa
        %pointer = OpInBoundsPtrAccessChain %global_uint %rows %uint_1 %uint_1
        %r0 = OpLoad %uint %pointer
        """,
        lambda a, b, c, d: [d],
        specialize=lambda _: {1: np.uint32(2)},
    ),
]

_X, _Y = -1000003, 13
_SIGNED_OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "IAdd": operator.add,
    "ISub": operator.sub,
    "IMul": operator.mul,
    "SDiv": lambda x, y: int(x / y),
    "SRem": lambda x, y: x - y * int(x / y),
    "SMod": operator.mod,
    "ShiftRightArithmetic": operator.rshift,
    "ShiftLeftLogical": operator.lshift,
    "BitwiseOr": operator.or_,
    "BitwiseXor": operator.xor,
    "BitwiseAnd": operator.and_,
}
_UNSIGNED_OPERATIONS = {"UDiv": operator.floordiv, "UMod": operator.mod, "ShiftRightLogical": operator.rshift}


def _create_operation(name: str, expected: int, *operations: str) -> Case:
    """`operations` define %v0, %v1 and so on from the constants %x and %y. The last one is the result."""
    body = "OpDecorate %x SpecId 1\nOpDecorate %y SpecId 2\n%x = OpSpecConstant %uint 1\n%y = OpSpecConstant %uint 2\n"
    for index, operation in enumerate(operations):
        is_composite = operation.endswith("%x %y") and operation.count(" ") == 2
        body += f"%v{index} = OpSpecConstant{'Composite' if is_composite else 'Op'} {operation}\n"
    body += f"%r0 = OpCopyObject %uint %v{len(operations) - 1}"
    values = {1: np.int32(_X), 2: np.int32(_Y)}
    return Case(name, body, lambda *_: [expected % 2**32], specialize=lambda _: values)


def _iter_operations() -> Iterator[Case]:
    unsigned, select = _X % 2**32, "%uint Select %v{} %uint_5 %uint_9"
    for name, function in _SIGNED_OPERATIONS.items():
        yield _create_operation(name, function(_X, _Y), f"%uint {name} %x %y")
    for name, function in _UNSIGNED_OPERATIONS.items():
        yield _create_operation(name, function(unsigned, _Y), f"%uint {name} %x %y")
    yield _create_operation("SNegate and Not", ~-_X, "%uint SNegate %x", "%uint Not %v0")
    relations: dict[str, Any] = {"IEqual": False, "INotEqual": True}
    for name, relation in ORDERINGS.items():
        relations |= {
            f"S{name}": relation(np.array(_X), np.array(_Y)),
            f"U{name}": relation(np.array(unsigned), np.array(_Y)),
        }
    for name, is_true in relations.items():
        yield _create_operation(name, 5 if is_true else 9, f"%bool {name} %x %y", select.format(0))
    for name, logical in LOGICAL_OPERATIONS.items():
        steps = ("%bool SLessThan %x %y", "%bool LogicalNot %v0", f"%bool Logical{name} %v0 %v1", select.format(2))
        yield _create_operation(f"Logical{name}", 5 if logical(np.array(True), np.array(False)) else 9, *steps)
    narrow = "%uchar UConvert %x"
    yield _create_operation("SConvert", (_X + 128) % 256 - 128, narrow, "%uint SConvert %v0")
    yield _create_operation("UConvert", _X % 256, narrow, "%uint UConvert %v0")
    pair = "%uint2 %x %y"
    yield _create_operation(
        "VectorShuffle", _Y, pair, "%uint2 VectorShuffle %v0 %v0 3 0", "%uint CompositeExtract %v1 0"
    )
    yield _create_operation(
        "CompositeInsert", _X, pair, "%uint2 CompositeInsert %x %v0 1", "%uint CompositeExtract %v1 1"
    )
    floats = ("%float ConvertSToF %x", "%float ConvertUToF %y")
    for name, expected in (("FAdd", _X + _Y), ("FSub", _X - _Y), ("FMul", _X * _Y), ("FRem", -4), ("FMod", 9)):
        yield _create_operation(name, expected, *floats, f"%float {name} %v0 %v1", "%uint ConvertFToS %v2")
    yield _create_operation("FDiv", -76923, *floats, "%float FDiv %v0 %v1", "%uint ConvertFToS %v2")
    yield _create_operation("FNegate", -_X, floats[0], "%float FNegate %v0", "%uint ConvertFToU %v1")
    yield _create_operation("Bitcast", 0x41500000, *floats, "%uint Bitcast %v1")


ROWS = [
    CaseGroup("constants", SECTION, _CONSTANTS),
    CaseGroup("OpUndef", "SPIR-V 3.3.1", _UNDEFINED),
    CaseGroup("specialization", SECTION, _SPECIALIZATION),
    CaseGroup("OpSpecConstantOp", SECTION, list(_iter_operations())),
]
