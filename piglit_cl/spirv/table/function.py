"""Function instructions (SPIR-V 3.3.9), function controls, parameter attributes and kernel arguments."""

from functools import partial

import numpy as np

from piglit_cl.numeric.types import SCALARS
from piglit_cl.opencl.arguments import LocalMemory
from piglit_cl.opencl.program_source import ProgramSource
from piglit_cl.spirv.case import Case, CaseGroup, CustomCase
from piglit_cl.spirv.table.constant import VALUE_TYPES
from piglit_cl.testing.kernel_fixture import KernelFixture
from piglit_cl.testing.operands import generate_values

SECTION = "SPIR-V 3.3.9"
_SUBTRACT = """
    %subtract = OpFunction %uint {{ control }} %signature
    %x = OpFunctionParameter %uint
    %y = OpFunctionParameter %uint
    %start = OpLabel
    %difference = OpISub %uint %x %y
    OpReturnValue %difference
    OpFunctionEnd
"""
_READ = """
    {% if attribute %}OpDecorate %source FuncParamAttr {{ attribute }}{% endif +%}
    %read = OpFunction %uint {{ control }} %signature
    %source = OpFunctionParameter %global_uint
    %start = OpLabel
    %value = OpLoad %uint %source
    OpReturnValue %value
    OpFunctionEnd
"""
#: The second call must see the store.
_READ_TWICE = """
    %r0 = OpFunctionCall %uint %read %pa
    OpStore %pa %b
    %r1 = OpFunctionCall %uint %read %pa
"""

_CONTROLS = [
    *(
        Case(
            control,
            "%r0 = OpFunctionCall %uint %subtract %a %b\n%r1 = OpFunctionCall %uint %subtract %r0 %c",
            lambda a, b, c, d: [a - b, a - b - c],
            preamble=_SUBTRACT,
            variables={"control": control},
        )
        for control in ("None", "Inline", "DontInline", "Pure", "Const", "DontInline|Const")
    ),
    Case(
        "Pure with a pointer",
        _READ_TWICE,
        lambda a, b, *_: [a, b],
        preamble=_READ,
        variables={"control": "Pure|DontInline", "attribute": ""},
    ),
]
_CALLS = [
    Case(
        "argument and result",
        "%r0 = OpFunctionCall %{{ T }} %choose %a %b %true\n%r1 = OpFunctionCall %{{ T }} %choose %c %d %false",
        lambda a, b, c, d: [a, d],
        VALUE_TYPES,
        preamble="""
        %choose = OpFunction %{{ T }} DontInline %signature
        %x = OpFunctionParameter %{{ T }}
        %y = OpFunctionParameter %{{ T }}
        %flag = OpFunctionParameter %bool
        %start = OpLabel
        OpBranchConditional %flag %first %second
        %first = OpLabel
        OpReturnValue %x
        %second = OpLabel
        OpReturnValue %y
        OpFunctionEnd
        """,
    ),
    Case(
        "structure by value",
        """
        %argument = OpCompositeConstruct %pair %a %b
        %result = OpFunctionCall %pair %swap %argument
        %r0 = OpCompositeExtract %uint %result 0
        %r1 = OpCompositeExtract %uint %result 1
        """,
        lambda a, b, *_: [b, a],
        preamble="""
        %pair = OpTypeStruct %uint %uint
        %swap = OpFunction %pair DontInline %signature
        %both = OpFunctionParameter %pair
        %start = OpLabel
        %x = OpCompositeExtract %uint %both 0
        %y = OpCompositeExtract %uint %both 1
        %swapped = OpCompositeConstruct %pair %y %x
        OpReturnValue %swapped
        OpFunctionEnd
        """,
    ),
]
_ATTRIBUTES = [
    *(
        Case(
            attribute,
            _READ_TWICE,
            lambda a, b, *_: [a, b],
            preamble=_READ,
            variables={"control": "DontInline", "attribute": attribute},
        )
        for attribute in ("NoAlias", "NoCapture", "NoWrite")
    ),
    Case(
        "NoReadWrite",
        "%pointer = OpFunctionCall %global_uint %advance %pa\n%r0 = OpLoad %uint %pointer",
        lambda a, b, *_: [b],
        preamble="""
        OpDecorate %source FuncParamAttr NoReadWrite
        %advance = OpFunction %global_uint DontInline %signature
        %source = OpFunctionParameter %global_uint
        %start = OpLabel
        %next = OpPtrAccessChain %global_uint %source %uint_1
        OpReturnValue %next
        OpFunctionEnd
        """,
    ),
    *(
        Case(
            attribute,
            """
            %narrow = OpUConvert %uchar %a
            %result = OpFunctionCall %uchar %increment %narrow
            %r0 = {{ extend }} %uint %result
            """,
            lambda a, *_, dtype=dtype: [(a + 1).astype(dtype)],
            preamble="""
            OpDecorate %x FuncParamAttr {{ attribute }}
            OpDecorate %increment FuncParamAttr {{ attribute }}
            %increment = OpFunction %uchar DontInline %signature
            %x = OpFunctionParameter %uchar
            %start = OpLabel
            %sum = OpIAdd %uchar %x %uchar_1
            OpReturnValue %sum
            OpFunctionEnd
            """,
            variables={"attribute": attribute, "extend": extend},
        )
        for attribute, extend, dtype in (("Zext", "OpUConvert", "u1"), ("Sext", "OpSConvert", "i1"))
    ),
    Case(
        "ByVal and Sret",
        """
        %argument = OpVariable %private_pair Function
        %result = OpVariable %private_pair Function
        %initial = OpCompositeConstruct %pair %a %b
        OpStore %argument %initial
        %call = OpFunctionCall %void %replace %result %argument %c
        {% for variable in ("argument", "result") %}
        %{{ variable }}_value = OpLoad %pair %{{ variable }}
        %r{{ 2 * loop.index0 }} = OpCompositeExtract %uint %{{ variable }}_value 0
        %r{{ 2 * loop.index0 + 1 }} = OpCompositeExtract %uint %{{ variable }}_value 1
        {% endfor %}
        """,
        lambda a, b, c, d: [a, b, a, c],
        preamble="""
        OpDecorate %returned FuncParamAttr Sret
        OpDecorate %copy FuncParamAttr ByVal
        %pair = OpTypeStruct %uint %uint
        %replace = OpFunction %void DontInline %signature
        %returned = OpFunctionParameter %private_pair
        %copy = OpFunctionParameter %private_pair
        %x = OpFunctionParameter %uint
        %start = OpLabel
        %member = OpInBoundsAccessChain %private_uint %copy %uint_1
        OpStore %member %x
        OpCopyMemory %returned %copy
        OpReturn
        OpFunctionEnd
        """,
    ),
]

_VALUE_KERNEL = """
    {% for type in types %}
    OpEntryPoint Kernel %kernel{{ loop.index }} "{{ type }}_argument"
    %kernel{{ loop.index }} = OpFunction %void None %signature
    %value{{ loop.index }} = OpFunctionParameter %{{ type }}
    %out{{ loop.index }} = OpFunctionParameter %global_{{ type }}
    %entry{{ loop.index }} = OpLabel
    OpStore %out{{ loop.index }} %value{{ loop.index }}
    OpReturn
    OpFunctionEnd
    {% endfor %}
"""
_STRUCTURE_KERNEL = """
    OpDecorate %argument FuncParamAttr ByVal
    %record = OpTypeStruct %uchar %uint %uint2
    OpEntryPoint Kernel %kernel "test"
    %kernel = OpFunction %void None %signature
    %argument = OpFunctionParameter %private_record
    %out = OpFunctionParameter %global_uint4
    %entry = OpLabel
    %value = OpLoad %record %argument
    %byte = OpCompositeExtract %uchar %value 0
    %x = OpUConvert %uint %byte
    %y = OpCompositeExtract %uint %value 1
    %lanes = OpCompositeExtract %uint2 %value 2
    %z = OpCompositeExtract %uint %lanes 0
    %w = OpCompositeExtract %uint %lanes 1
    %result = OpCompositeConstruct %uint4 %x %y %z %w
    OpStore %out %result
    OpReturn
    OpFunctionEnd
"""
_POINTER_KERNEL = """
    OpEntryPoint Kernel %kernel "test"
    %kernel = OpFunction %void None %signature
    %table = OpFunctionParameter %constant_uint4
    %scratch = OpFunctionParameter %local_uint4
    %out = OpFunctionParameter %global_uint4
    %entry = OpLabel
    OpCopyMemory %scratch %table
    OpCopyMemory %out %scratch
    OpReturn
    OpFunctionEnd
"""


def _check_value_arguments(scalar_name: str, cl: KernelFixture, source: ProgramSource) -> None:
    program, dtype = cl.build(source), SCALARS[scalar_name].dtype
    for width in (1, 3, 16):
        values = generate_values(cl.rng, dtype, width + (width == 3))
        out = cl.output(dtype, len(values))
        cl.launch(program, f"{SCALARS[scalar_name].get_vector_name(width)}_argument", values, out, global_size=[1])
        cl.check_equal(out.read()[:width], values[:width], f"the argument of width {width}")


def _check_structure_argument(cl: KernelFixture, source: ProgramSource) -> None:
    words, out = generate_values(cl.rng, np.uint32, 4), cl.output(np.uint32, 4)
    expected = [words.view(np.uint8)[0], *words[1:]]
    cl.launch(cl.build(source), "test", words, out, global_size=[1], expected={1: expected})


def _check_pointer_arguments(cl: KernelFixture, source: ProgramSource) -> None:
    words, out = generate_values(cl.rng, np.uint32, 4), cl.output(np.uint32, 4)
    cl.launch(cl.build(source), "test", cl.guarded(words), LocalMemory(16), out, global_size=[1], expected={2: words})


_ARGUMENTS = [
    *(
        CustomCase(
            name, [_VALUE_KERNEL], partial(_check_value_arguments, name), {"types": [name, f"{name}3", f"{name}16"]}
        )
        for name in ("uchar", "ushort", "uint", "ulong", "half", "float", "double")
    ),
    CustomCase("structure with ByVal", [_STRUCTURE_KERNEL], _check_structure_argument),
    CustomCase("pointers", [_POINTER_KERNEL], _check_pointer_arguments),
]

ROWS = [
    CaseGroup("controls", "SPIR-V 3.2.23", _CONTROLS),
    CaseGroup("OpFunctionCall", SECTION, _CALLS),
    CaseGroup("parameter_attributes", "SPIR-V 3.2.18", _ATTRIBUTES),
    CaseGroup("kernel_arguments", "SPIR-V Environment 2.8.2", _ARGUMENTS),
]
