"""Decorations (SPIR-V 3.2.19), annotation instructions (3.3.3) and debug instructions (3.3.2).

The decorations of conversions and of integer arithmetic are in the families of those instructions.
"""

import operator
from collections.abc import Iterator

import numpy as np

from piglit_cl.core.device import Version
from piglit_cl.numeric.types import Array
from piglit_cl.spirv.case import Case, CaseGroup

SECTION = "SPIR-V 3.2.19"
_FLOAT_OPERATIONS = {"OpFAdd": operator.add, "OpFSub": operator.sub, "OpFMul": operator.mul, "OpFDiv": operator.truediv}
#: Reads the member of %record at byte 1 if that type is packed, and at byte 4 if it is not.
_READ_MEMBER = """
    %records = OpBitcast %global_record %pa
    %member = OpInBoundsAccessChain %global_uint %records %uint_1
    %r0 = OpLoad %uint %member Aligned 1
    %second = OpInBoundsPtrAccessChain %global_uchar %records %uint_1 %uint_0
    %byte = OpLoad %uchar %second
    %r1 = OpUConvert %uint %byte
"""
_RECORD = "%record = OpTypeStruct %uchar %uint\n"


def _read_packed(*inputs: Array) -> list[Array]:
    data = np.stack(inputs, axis=1).view(np.uint8)
    return [np.ascontiguousarray(data[:, 1:5]).view(np.uint32), data[:, 5]]


def _read_unpacked(a: Array, b: Array, c: Array, d: Array) -> list[Array]:
    return [b, np.ascontiguousarray(c).view(np.uint8)[::4]]


def _create_hint(name: str, annotations: str, version: Version = (1, 0)) -> Case:
    """For annotations that do not change the results of a kernel with the variable %copy and the type %record."""
    body = (
        _RECORD + _READ_MEMBER + "%copy = OpVariable %private_uint Function\nOpStore %copy %d\n%r2 = OpLoad %uint %copy"
    )
    return Case(name, f"{annotations}\n{body}", lambda *inputs: [*_read_unpacked(*inputs), inputs[3]], version=version)


def _create_table_hint(name: str, space: str, storage: str, version: Version = (1, 0)) -> Case:
    body = """
        OpDecorate %table {{ decoration }}
        %values = OpConstantComposite %array2_uint %uint_10 %uint_21
        %table = OpVariable %{{ space }}_array2_uint {{ storage }} %values
        %index = OpBitwiseAnd %uint %a %uint_1
        %pointer = OpInBoundsAccessChain %{{ space }}_uint %table %index
        %r0 = OpLoad %uint %pointer
    """
    variables = {"decoration": name.split()[0], "space": space, "storage": storage}
    return Case(name, body, lambda a, *_: [10 + 11 * (a & 1)], variables=variables, version=version)


_MEMORY = [
    Case("CPacked", "OpDecorate %record CPacked\n" + _RECORD + _READ_MEMBER, _read_packed),
    _create_hint("Restrict", "OpDecorate %inputs Restrict\nOpDecorate %outputs Restrict"),
    Case(
        "Aliased",
        "%r0 = OpFunctionCall %uint %overwrite %pa %pa %b\n%r1 = OpFunctionCall %uint %overwrite %pc %pd %b",
        lambda a, b, c, d: [b, 1],
        preamble="""
        OpDecorate %p Aliased
        OpDecorate %q Aliased
        %overwrite = OpFunction %uint DontInline %signature
        %p = OpFunctionParameter %global_uint
        %q = OpFunctionParameter %global_uint
        %x = OpFunctionParameter %uint
        %start = OpLabel
        OpStore %p %uint_1
        OpStore %q %x
        %value = OpLoad %uint %p
        OpReturnValue %value
        OpFunctionEnd
        """,
    ),
    _create_hint("Alignment", "OpDecorate %inputs Alignment 16"),
    _create_hint("AlignmentId", "OpDecorateId %inputs AlignmentId %uint_16", (1, 2)),
    _create_hint("MaxByteOffset", "OpDecorate %inputs MaxByteOffset 4096", (1, 1)),
    _create_hint("MaxByteOffsetId", "OpDecorateId %inputs MaxByteOffsetId %uint_4096", (1, 2)),
    Case(
        "Alignment of a variable",
        """
        OpDecorate %aligned Alignment 64
        %before = OpVariable %private_uchar Function
        %aligned = OpVariable %private_uint Function
        %after = OpVariable %private_uchar Function
        OpStore %before %uchar_1 Volatile
        OpStore %aligned %a Volatile
        OpStore %after %uchar_2 Volatile
        %address = OpConvertPtrToU %uint %aligned
        %r0 = OpBitwiseAnd %uint %address %uint_63
        %r1 = OpLoad %uint %aligned Volatile
        """,
        lambda a, *_: [0, a],
    ),
    _create_table_hint("Constant", "constant", "UniformConstant"),
    _create_table_hint("NonWritable", "private", "Function", (1, 4)),
]
_ANNOTATIONS = [
    Case(
        "OpGroupDecorate",
        "OpDecorate %group CPacked\n%group = OpDecorationGroup\nOpGroupDecorate %group %record\n"
        + _RECORD
        + _READ_MEMBER,
        _read_packed,
    ),
    _create_hint("OpMemberDecorate", 'OpMemberDecorate %record 1 UserSemantic "a member"', (1, 4)),
    _create_hint(
        "OpGroupMemberDecorate",
        'OpDecorate %group UserSemantic "a group"\n%group = OpDecorationGroup\nOpGroupMemberDecorate %group %record 1',
        (1, 4),
    ),
    _create_hint("OpDecorateString", 'OpDecorateString %copy UserSemantic "a variable"', (1, 4)),
    _create_hint("OpMemberDecorateString", 'OpMemberDecorateString %record 1 UserSemantic "a member"', (1, 4)),
    _create_hint("Uniform", "OpCapability UniformDecoration\nOpDecorate %inputs Uniform", (1, 6)),
    _create_hint("UniformId", "OpCapability UniformDecoration\nOpDecorateId %inputs UniformId %uint_2", (1, 6)),
]
_DEBUG = [
    _create_hint("OpName", 'OpName %copy "copy"\nOpMemberName %record 1 "member"'),
    _create_hint("OpName of an entry point", 'OpName %kernel "other_name"'),
    _create_hint("OpSource", 'OpSourceExtension "cl_khr_fp64"\nOpSource OpenCL_C 102000'),
    _create_hint(
        "OpSourceContinued",
        '%file = OpString "test.cl"\nOpSource OpenCL_C 102000 %file "kernel void"\nOpSourceContinued " test();"',
    ),
    Case(
        "OpLine",
        '%file = OpString "test.cl"\nOpLine %file 7 3\n%sum = OpIAdd %uint %a %b\nOpNoLine\n%r0 = OpISub %uint %sum %c',
        lambda a, b, c, d: [a + b - c],
    ),
    _create_hint("OpModuleProcessed", 'OpModuleProcessed "piglit-cl generate"', (1, 1)),
]


def _prepare_exact_operands(rng: np.random.Generator, inputs: Array) -> Array:
    """Small integers and powers of two, which no legal transformation changes. No result is zero."""
    inputs[:, 0] = 2 * rng.integers(8, 100, inputs[:, 0].shape) + 1
    inputs[:, 1] = rng.choice([-8, -2, 0.25, 4], inputs[:, 1].shape)
    return inputs


def _iter_fast_math_cases() -> Iterator[Case]:
    body = """
        {% for opcode in opcodes %}
        OpDecorate %r{{ loop.index0 }} FPFastMathMode {{ mode }}
        %r{{ loop.index0 }} = {{ opcode }} %{{ T }} %a %b
        {% endfor %}
    """
    for name, mode, types, options in (
        ("NotNaN NotInf NSZ", "NotNaN|NotInf|NSZ", "float float4", ""),
        ("AllowRecip", "AllowRecip", "float float4", ""),
        ("Fast", "Fast", "half float float4 double double2", "-cl-fast-relaxed-math"),
    ):
        yield Case(
            name,
            body,
            lambda a, b, *_: [function(a, b) for function in _FLOAT_OPERATIONS.values()],
            types,
            variables={"opcodes": list(_FLOAT_OPERATIONS), "mode": mode},
            prepare=_prepare_exact_operands,
            options=options,
            ulp=3,  # The bound of OpFDiv in the embedded profile.
        )


_EXPECTATIONS = [
    Case(
        "OpExpectKHR",
        "%r0 = OpExpectKHR %{{ T }} %a %{{ T }}_0",
        lambda a, *_: [a],
        "uchar ushort uint ulong uint3 uchar16",
    ),
    Case(
        "OpExpectKHR Boolean",
        "%less = OpULessThan %bool %a %b\n%likely = OpExpectKHR %bool %less %true\n%r0 = OpSelect %uint %likely %c %d",
        lambda a, b, c, d: [np.where(a < b, c, d)],
    ),
    Case(
        "OpAssumeTrueKHR",
        """
        %odd = OpBitwiseOr %uint %b %uint_1
        %nonzero = OpINotEqual %bool %odd %uint_0
        OpAssumeTrueKHR %nonzero
        %r0 = OpUDiv %uint %a %odd
        """,
        lambda a, b, *_: [a // (b | 1)],
    ),
]

ROWS = [
    CaseGroup("memory", SECTION, _MEMORY),
    CaseGroup("annotations", "SPIR-V 3.3.3", _ANNOTATIONS),
    CaseGroup("debug", "SPIR-V 3.3.2", _DEBUG),
    CaseGroup("FPFastMathMode", "SPIR-V 3.2.14", list(_iter_fast_math_cases())),
    CaseGroup("expect_assume", "SPV_KHR_expect_assume", _EXPECTATIONS),
]
