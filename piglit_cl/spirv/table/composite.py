"""Composite instructions (SPIR-V 3.3.12), and other instructions on whole composites."""

import numpy as np

from piglit_cl.numeric.types import Array, get_bits
from piglit_cl.spirv.case import Case, CaseGroup
from piglit_cl.spirv.table.constant import EXTRACT_NESTED, STRUCTURES, VALUE_TYPES

SECTION = "SPIR-V 3.3.12"
#: Each lane type, and each width.
VECTOR_TYPES = "uchar16 ushort3 uint2 uint4 uint8 ulong2 half8 float4 float16 double2 double3"
#: Defines %built, of the type %nested, from the inputs.
_BUILD_NESTED = """
    %low = OpUConvert %uchar %d
    %small = OpConvertUToF %float %low
    %pair = OpCompositeConstruct %uint2 %a %b
    %first = OpCompositeConstruct %padded %c %low
    %second = OpCompositeConstruct %mixed %d %small
    %built = OpCompositeConstruct %nested %pair %first %second
"""
#: Defines %index, a lane that depends on the work-item.
_LANE_INDEX = "%index = OpUMod %size_t %i %size_t_{{ N }}\n"


def _list_nested_members(a: Array, b: Array, c: Array, d: Array) -> list[Array]:
    return [a, b, c, d & 0xFF, d, d & 0xFF]


def _mark_indexed_lanes(a: Array) -> Array:
    return np.arange(len(a))[:, None] % a.shape[1] == np.arange(a.shape[1])


def _shuffle_lanes(a: Array, b: Array, *_: Array) -> list[Array]:
    lanes = np.arange(a.shape[1])
    return [np.hstack([a, b])[:, (5 * lanes + 1) % (2 * len(lanes))], a[:, ::-1]]


_CONSTRUCTION = [
    Case(
        "vector from scalars",
        """
        {% for lane in range(N) %}
        %lane{{ lane }} = OpCompositeExtract %{{ S }} %{{ "ab"[lane % 2] }} {{ lane }}
        {% endfor %}
        %r0 = OpCompositeConstruct %{{ T }}{% for lane in range(N) | reverse %} %lane{{ lane }}{% endfor %}
        """,
        lambda a, b, *_: [np.where(np.arange(a.shape[1]) % 2, b, a)[:, ::-1]],
        VECTOR_TYPES,
    ),
    Case(
        "vector from vectors",
        """
        %x = OpCompositeExtract %uint %c 1
        %y = OpCompositeExtract %uint %d 0
        %middle = OpCompositeConstruct %uint4 %x %b %y
        %r0 = OpCompositeConstruct %uint8 %a %middle %d
        """,
        lambda a, b, c, d: [np.hstack([a, c[:, 1:], b, d[:, :1], d])],
        "uint2",
        "uint8",
    ),
    Case(
        "structures",
        STRUCTURES + _BUILD_NESTED.replace("%built", "%value") + EXTRACT_NESTED,
        _list_nested_members,
    ),
    Case(
        "array",
        """
        %array = OpCompositeConstruct %array3_{{ T }} %a %b %c
        %changed = OpCompositeInsert %array3_{{ T }} %d %array 1
        {% for index in range(3) %}
        %r{{ index }} = OpCompositeExtract %{{ T }} %changed {{ index }}
        {% endfor %}
        %r3 = OpCompositeExtract %{{ T }} %array 1
        """,
        lambda a, b, c, d: [a, d, c, b],
        "uchar uint float3",
    ),
]
_INSERTION = [
    Case(
        "OpCompositeInsert",
        """
        %scalar = OpCompositeExtract %{{ S }} %b 0
        %r0 = OpCompositeInsert %{{ T }} %scalar %a {{ N - 1 }}
        """,
        lambda a, b, *_: [np.hstack([a[:, :-1], b[:, :1]])],
        VECTOR_TYPES,
    ),
    Case(
        "OpCompositeInsert structures",
        STRUCTURES
        + _BUILD_NESTED
        + """
        %partial = OpCompositeInsert %nested %b %built 1 0
        %value = OpCompositeInsert %nested %a %partial 2 0
        """
        + EXTRACT_NESTED,
        lambda a, b, c, d: [a, b, b, d & 0xFF, a, d & 0xFF],
    ),
    Case(
        "lane of a member",
        STRUCTURES
        + _BUILD_NESTED
        + """
        %value = OpCompositeInsert %nested %c %built 0 1
        %r0 = OpCompositeExtract %uint %value 0 0
        %r1 = OpCompositeExtract %uint %value 0 1
        """,
        lambda a, b, c, d: [a, c],
    ),
    Case(
        "OpVectorExtractDynamic",
        _LANE_INDEX
        + """
        %scalar = OpVectorExtractDynamic %{{ S }} %a %index
        %r0 = OpCompositeInsert %{{ T }} %scalar %b 0
        """,
        lambda a, b, *_: [np.column_stack([a[_mark_indexed_lanes(a)], b[:, 1:]])],
        VECTOR_TYPES,
    ),
    Case(
        "OpVectorInsertDynamic",
        _LANE_INDEX
        + """
        %scalar = OpCompositeExtract %{{ S }} %b 0
        %r0 = OpVectorInsertDynamic %{{ T }} %a %scalar %index
        """,
        lambda a, b, *_: [np.where(_mark_indexed_lanes(a), b[:, :1], a)],
        VECTOR_TYPES,
    ),
]
_SHUFFLES = [
    Case(
        "same width",
        """
        %r0 = OpVectorShuffle %{{ T }} %a %b{% for lane in range(N) %} {{ (5 * lane + 1) % (2 * N) }}{% endfor +%}
        %r1 = OpVectorShuffle %{{ T }} %b %a{% for lane in range(N) %} {{ 2 * N - 1 - lane }}{% endfor %}
        """,
        _shuffle_lanes,
        VECTOR_TYPES,
    ),
    Case(
        "operands of different widths",
        """
        %narrow = OpVectorShuffle %uint3 %a %b 7 0 5
        %r0 = OpVectorShuffle %uint8 %narrow %c 0 3 1 6 2 2 4 5
        """,
        lambda a, b, c, d: [np.column_stack([b[:, 3], c[:, 0], a[:, 0], c[:, 3], b[:, 1], b[:, 1], c[:, 1], c[:, 2]])],
        "uint4",
        "uint8",
    ),
    Case(
        "undefined component",
        """
        %partial = OpVectorShuffle %uint4 %a %b 6 0xFFFFFFFF 1 0xFFFFFFFF
        %r0 = OpVectorShuffle %uint4 %partial %c 0 4 2 7
        """,
        lambda a, b, c, d: [np.column_stack([b[:, 2], c[:, 0], a[:, 1], c[:, 3]])],
        "uint4",
    ),
]
_COPIES = [
    Case("OpCopyObject", "%r0 = OpCopyObject %{{ T }} %a", lambda a, *_: [a], VALUE_TYPES),
    Case(
        "OpCopyObject structures",
        STRUCTURES + _BUILD_NESTED + "%value = OpCopyObject %nested %built" + EXTRACT_NESTED,
        _list_nested_members,
    ),
    Case(
        "OpCopyObject pointer",
        "%pointer = OpCopyObject %global_uint %pc\n%r0 = OpLoad %uint %pointer",
        lambda a, b, c, d: [c],
    ),
    Case(
        "OpCopyLogical",
        STRUCTURES
        + _BUILD_NESTED
        + """
        %other_padded = OpTypeStruct %uint %uchar
        %other = OpTypeStruct %uint2 %other_padded %mixed
        %value = OpCopyLogical %other %built
        """
        + EXTRACT_NESTED,
        _list_nested_members,
        version=(1, 4),
    ),
]
_SELECTIONS = [
    Case(
        "structures",
        STRUCTURES
        + _BUILD_NESTED
        + "%less = OpULessThan %bool %a %b\n%value = OpSelect %nested %less %built %nested_null"
        + EXTRACT_NESTED,
        lambda a, b, c, d: [member * (a < b) for member in _list_nested_members(a, b, c, d)],
        version=(1, 4),
    ),
    Case(
        "vectors by a scalar condition",
        """
        %parity = OpBitwiseAnd %size_t %i %size_t_1
        %odd = OpINotEqual %bool %parity %size_t_0
        %r0 = OpSelect %{{ T }} %odd %a %b
        """,
        lambda a, b, *_: [np.where(np.arange(len(a))[:, None] % 2, a, b)],
        "uchar16 uint3 float4",
        version=(1, 4),
    ),
    Case(
        "pointers",
        """
        %less = OpULessThan %bool %a %b
        %pointer = OpSelect %global_uint %less %pc %pd
        %r0 = OpLoad %uint %pointer
        """,
        lambda a, b, c, d: [np.where(a < b, c, d)],
    ),
]
_BITCASTS = [
    Case(
        f"{source} to {target}",
        "%r0 = OpBitcast %{{ R }} %a",
        lambda a, *_, dtype=dtype: [np.ascontiguousarray(get_bits(a)).view(dtype).reshape(len(a), -1)],
        source,
        target,
        require=lambda cl: (
            cl.limits.endian_little or cl.skip("the lane order is checked only on little-endian devices")
        ),
    )
    for source, target, dtype in (
        ("uint", "uchar4", "u1"),
        ("ushort2", "uint", "u4"),
        ("float4", "ushort8", "u2"),
        ("uchar16", "ulong2", "u8"),
        ("double", "uint2", "u4"),
    )
]

ROWS = [
    CaseGroup("OpCompositeConstruct", SECTION, _CONSTRUCTION),
    CaseGroup("insertion", SECTION, _INSERTION),
    CaseGroup("OpVectorShuffle", SECTION, _SHUFFLES),
    CaseGroup("copies", SECTION, _COPIES),
    CaseGroup("OpSelect", "SPIR-V 3.3.15", _SELECTIONS),
    CaseGroup("OpBitcast", "SPIR-V 3.3.11", _BITCASTS),
]
