"""Linking SPIR-V with SPIR-V and with OpenCL C (SPIR-V 2.13)."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from piglit_cl.opencl.program_source import ProgramSource, to_program_source
from piglit_cl.spec import CL
from piglit_cl.spirv.case import CaseGroup, CustomCase, require_features
from piglit_cl.testing.kernel_fixture import KernelFixture
from piglit_cl.testing.operands import generate_values

#: Defines combine(x, y) = 3 * x - y.
_FUNCTION = """
    OpCapability Linkage
    OpDecorate %combine LinkageAttributes "combine" {{ linkage }}
    {% if linkage == "LinkOnceODR" %}OpExtension "SPV_KHR_linkonce_odr"{% endif +%}
    %combine = OpFunction %uint None %signature
    %x = OpFunctionParameter %uint
    %y = OpFunctionParameter %uint
    %start = OpLabel
    %tripled = OpIMul %uint %x %uint_3
    %difference = OpISub %uint %tripled %y
    OpReturnValue %difference
    OpFunctionEnd
"""
_KERNEL = """
    OpEntryPoint Kernel %kernel "test"
    %kernel = OpFunction %void None %signature
    %out = OpFunctionParameter %global_uint
    %a = OpFunctionParameter %uint
    %b = OpFunctionParameter %uint
    %entry = OpLabel
    {% if space is defined %}
    %factor = OpLoad %uint %imported
    %product = OpIMul %uint %a %factor
    %result = OpISub %uint %product %b
    {% else %}
    %result = OpFunctionCall %uint %combine %a %b
    {% endif %}
    OpStore %out %result
    OpReturn
    OpFunctionEnd
"""
_CALLER = (
    """
    OpCapability Linkage
    OpDecorate %combine LinkageAttributes "combine" Import
    %combine = OpFunction %uint None %signature
    %x = OpFunctionParameter %uint
    %y = OpFunctionParameter %uint
    OpFunctionEnd
    """
    + _KERNEL
)
_VARIABLE = """
    OpCapability Linkage
    OpDecorate %exported LinkageAttributes "factor" Export
    %exported = OpVariable %{{ space }}_uint {{ storage }} %uint_3
"""
_READER = (
    """
    OpCapability Linkage
    OpDecorate %imported LinkageAttributes "factor" Import
    %imported = OpVariable %{{ space }}_uint {{ storage }}
    """
    + _KERNEL
)
_C_FUNCTION = "uint combine(uint x, uint y) { return 3 * x - y; }"
_C_CALLER = (
    "uint combine(uint x, uint y);\nkernel void test(global uint *out, uint a, uint b) { *out = combine(a, b); }"
)


def _compile_unit(cl: KernelFixture, source: str | ProgramSource) -> Any:
    unit = cl._session.create_program(to_program_source(source))
    if code := cl.attempt("clCompileProgram", unit, 1, [cl.device], "").code:
        raise cl._session.create_build_error(unit, code, "", "clCompileProgram")
    binary_type = cl.get(unit, "CL_PROGRAM_BINARY_TYPE", cl.device)
    cl.check_equal(binary_type, CL.PROGRAM_BINARY_TYPE_COMPILED_OBJECT, "CL_PROGRAM_BINARY_TYPE")
    return unit


def _link_units(cl: KernelFixture, units: Sequence[Any], options: str = "") -> Any:
    return cl.clLinkProgram(cl.context, 1, [cl.device], options, len(units), list(units))


def _check_linked(c_source: str, has_library: bool, cl: KernelFixture, *sources: ProgramSource) -> None:
    units = [_compile_unit(cl, source) for source in sources] + ([_compile_unit(cl, c_source)] if c_source else [])
    if has_library:
        units[0] = _link_units(cl, units[:1], "-create-library")
    operands = generate_values(cl.rng, np.uint32, (2, 1))
    expected = {0: 3 * operands[0] - operands[1]}
    cl.launch(_link_units(cl, units), "test", cl.output(np.uint32, 1), *operands, global_size=[1], expected=expected)


def _create_case(
    name: str, *texts: str, c_source: str = "", has_library: bool = False, features: str = "", **variables: str
) -> CustomCase:
    check = partial(_check_linked, c_source, has_library)
    return CustomCase(name, texts, check, {"linkage": "Export"} | variables, require=require_features(features))


_WITH_SPIRV = [
    _create_case("function", _FUNCTION, _CALLER),
    _create_case("function in a library", _FUNCTION, _CALLER, has_library=True),
    _create_case("UniformConstant variable", _VARIABLE, _READER, space="constant", storage="UniformConstant"),
    _create_case(
        "CrossWorkgroup variable",
        _VARIABLE,
        _READER,
        features="program_scope_global_variables",
        space="global",
        storage="CrossWorkgroup",
    ),
    _create_case("LinkOnceODR imported", _FUNCTION, _FUNCTION, _CALLER, linkage="LinkOnceODR"),
    _create_case("LinkOnceODR defined twice", _FUNCTION, _FUNCTION + _KERNEL, linkage="LinkOnceODR"),
]
_WITH_OPENCL_C = [
    _create_case("OpenCL C calls SPIR-V", _FUNCTION, c_source=_C_CALLER),
    _create_case("SPIR-V calls OpenCL C", _CALLER, c_source=_C_FUNCTION),
]

ROWS = [CaseGroup("with_spir-v", "SPIR-V 2.13", _WITH_SPIRV), CaseGroup("with_opencl_c", "API 5.8.5", _WITH_OPENCL_C)]
