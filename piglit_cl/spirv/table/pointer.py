"""Pointer conversions (SPIR-V 3.3.11) and comparisons (SPIR-V 3.3.8)."""

import numpy as np

from piglit_cl.spirv.case import SOURCE_2_0, Case, CaseGroup

#: Defines %other, which points to one of the work-item's inputs.
_OTHER_POINTER = "%index = OpBitwiseAnd %uint %a %uint_3\n%other = OpInBoundsPtrAccessChain %global_uint %pa %index\n"
_POINTERS = [
    Case(
        "OpConvertPtrToU and OpConvertUToPtr",
        """
        %first = OpConvertPtrToU %size_t %pa
        %address = OpIAdd %size_t %first %size_t_8
        %pointer = OpConvertUToPtr %global_uint %address
        %r0 = OpLoad %uint %pointer
        %low = OpConvertPtrToU %uchar %pa
        %high = OpConvertPtrToU %uchar %pd
        %distance = OpISub %uchar %high %low
        %r1 = OpUConvert %uint %distance
        """,
        lambda a, b, c, d: [c, 12],
    ),
    *(
        Case(
            name,
            """
            {% set type = "uint2" if is_vector and address_bits == 64 else "size_t" %}
            %bits = OpBitcast %{{ type }} %pb
            %pointer = OpBitcast %global_uint %bits
            %r0 = OpLoad %uint %pointer
            """,
            lambda a, b, *_: [b],
            variables={"is_vector": version > (1, 0)},
            version=version,
        )
        for name, version in (("OpBitcast to an integer", (1, 0)), ("OpBitcast to a vector", (1, 5)))
    ),
    *(
        Case(
            opcode,
            _OTHER_POINTER
            + """
            %same = {{ opcode }} %bool %other %pb
            %r0 = OpSelect %uint %same %uint_1 %uint_0
            %null = {{ opcode }} %bool %other %global_uint_null
            %r1 = OpSelect %uint %null %uint_1 %uint_0
            """,
            lambda a, *_, is_negated=opcode == "OpPtrNotEqual": [(a & 3 == 1) ^ is_negated, is_negated],
            variables={"opcode": opcode},
            version=(1, 4),
        )
        for opcode in ("OpPtrEqual", "OpPtrNotEqual")
    ),
    Case(
        "OpPtrDiff",
        _OTHER_POINTER
        + """
        %distance = OpPtrDiff %size_t %other %pc
        {{ format_resize("%r0", "uint", "%distance", "size_t", address_bits) }}
        """,
        lambda a, *_: [(a & 3) - 2],
        version=(1, 4),
    ),
    Case(
        "OpPtrDiff with a 32-bit result",
        _OTHER_POINTER + "%r0 = OpPtrDiff %uint %other %pc",
        lambda a, *_: [(a & 3) - 2],
        version=(1, 4),
    ),
]

#: Defines %generic, which points to %b in global, %c in local or %d in private memory as %a modulo 3 is 0, 1 or 2.
_GENERIC_POINTER = (
    SOURCE_2_0
    + """
    %lids = OpLoad %size_t3 %LocalInvocationId
    %lid = OpCompositeExtract %size_t %lids 0
    %shared = OpVariable %local_array64_uint Workgroup
    %slot = OpInBoundsAccessChain %local_uint %shared %lid
    %own = OpVariable %private_uint Function
    OpStore %slot %c
    OpStore %own %d
    %generic0 = OpPtrCastToGeneric %generic_uint %pb
    %generic1 = OpPtrCastToGeneric %generic_uint %slot
    %generic2 = OpPtrCastToGeneric %generic_uint %own
    %choice = OpUMod %uint %a %uint_3
    %is0 = OpIEqual %bool %choice %uint_0
    %is1 = OpIEqual %bool %choice %uint_1
    %either = OpSelect %generic_uint %is1 %generic1 %generic2
    %generic = OpSelect %generic_uint %is0 %generic0 %either
"""
)
_SPACES = {"spaces": {"global": "CrossWorkgroup", "local": "Workgroup", "private": "Function"}}
_GENERIC = [
    Case(
        "OpPtrCastToGeneric",
        _GENERIC_POINTER + "%r0 = OpLoad %uint %generic",
        lambda a, b, c, d: [np.choose((a % 3).astype(int), [b, c, d])],
    ),
    Case(
        "OpGenericCastToPtr",
        _GENERIC_POINTER
        + """
        {% for space in spaces %}
        %cast{{ loop.index0 }} = OpGenericCastToPtr %{{ space }}_uint %generic{{ loop.index0 }}
        %r{{ loop.index0 }} = OpLoad %uint %cast{{ loop.index0 }}
        {% endfor %}
        """,
        lambda a, b, c, d: [b, c, d],
        variables=_SPACES,
    ),
    Case(
        # With flat memory a cast to another storage class need not fail, so only the matching cast is checked.
        "OpGenericCastToPtrExplicit",
        _GENERIC_POINTER
        + """
        {% for space, storage in spaces.items() %}
        {% set k = loop.index0 %}
        %cast{{ k }} = OpGenericCastToPtrExplicit %{{ space }}_uint %generic {{ storage }}
        %chosen{{ k }} = OpIEqual %bool %choice %uint_{{ k }}
        %pointer{{ k }} = OpSelect %{{ space }}_uint %chosen{{ k }} %cast{{ k }} {{ ("%pb", "%slot", "%own")[k] }}
        %r{{ k }} = OpLoad %uint %pointer{{ k }}
        {% endfor %}
        """,
        lambda a, b, c, d: [b, c, d],
        variables=_SPACES,
    ),
    Case(
        # The result for private memory has no storage class to show.
        "OpGenericPtrMemSemantics",
        _GENERIC_POINTER
        + """
        %semantics0 = OpGenericPtrMemSemantics %uint %generic0
        %semantics1 = OpGenericPtrMemSemantics %uint %generic1
        %r0 = OpBitwiseAnd %uint %semantics0 %uint_512
        %r1 = OpBitwiseAnd %uint %semantics1 %uint_256
        """,
        lambda *_: [512, 256],
    ),
]

ROWS = [CaseGroup("addresses", "SPIR-V 3.3.8", _POINTERS), CaseGroup("generic", "SPIR-V 3.3.11", _GENERIC)]
