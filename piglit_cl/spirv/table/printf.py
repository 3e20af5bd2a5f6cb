"""The printf instruction of OpenCL.std, with each operand type of SPIR-V Environment 2.11."""

from functools import partial

from piglit_cl.opencl.program_source import ProgramSource
from piglit_cl.spirv.case import CaseGroup, CustomCase
from piglit_cl.testing.kernel_fixture import KernelFixture

_KERNEL = """
    {% for id, text in (("format", format ~ "\\n"), ("word", "text")) if id == "format" or "%s" in format %}
    {% set type = "array%d_uchar" % (text | length + 1) %}
    %{{ id }}_bytes = OpConstantComposite %{{ type }}
    {%- for byte in text.encode() %} %uchar_{{ byte }}{% endfor %} %uchar_0
    %{{ id }} = OpVariable %constant_{{ type }} UniformConstant %{{ id }}_bytes
    {% endfor %}
    {% for type, literal in operands %}
    %operand{{ loop.index }} = OpConstant{{ "Composite" if type[-1].isdigit() }} %{{ type }} {{ literal }}
    {% endfor %}
    OpEntryPoint Kernel %kernel "test"
    %kernel = OpFunction %void None %signature
    %out = OpFunctionParameter %global_uint
    %entry = OpLabel
    %start = OpBitcast %constant_uchar %format
    %code = OpExtInst %uint %std printf %start {{ "%word" if "%s" in format }}
    {%- for _ in operands %} %operand{{ loop.index }}{% endfor +%}
    OpStore %out %code
    OpReturn
    OpFunctionEnd
"""


def _check_output(expected: str, cl: KernelFixture, source: ProgramSource) -> None:
    launch = partial(cl.launch, cl.build(source), "test", cl.output("i4", 1), global_size=[1], expected={0: 0})
    cl.check_equal(cl.printed_by(launch), expected + "\n", "the output")


def _create_case(name: str, format_string: str, expected: str, *operands: tuple[str, object]) -> CustomCase:
    return CustomCase(
        name, [_KERNEL], partial(_check_output, expected), {"format": format_string, "operands": operands}
    )


#: The operands of one call differ, so that a conversion of its neighbour's operand changes the output.
_WORDS = [("uint", 0xFFFFFE85 + index) for index in range(6)]
_CASES = [
    _create_case("uint", "%d %i %u %o %x %X", "-379 -378 4294966919 37777777210 fffffe89 FFFFFE8A", *_WORDS),
    _create_case("uint with a length", "%hhd %hhu %hhx %hd %hu %hx", "-123 134 87 -376 65161 fe8a", *_WORDS),
    _create_case(
        "ulong",
        "%ld %lu %lx",
        "-4294967297 18446744069414584318 fffffffefffffffd",
        *(("ulong", 0xFFFFFFFEFFFFFFFF - index) for index in range(3)),
    ),
    _create_case("float", "%f %.2e %G", "-2.500000 -3.50e+00 -4.5", *(("float", x) for x in (-2.5, -3.5, -4.5))),
    _create_case(
        "double", "%.10f %.2E %g", "1.0000000009 2.00E+00 4", *(("double", f"0x1.00000004p+{n}") for n in range(3))
    ),
    _create_case("string", "<%s>", "<text>"),
    _create_case(
        "integer vectors",
        "%v2hhd %v3hx %v2hlu",
        "-56,2 1,abcd,3 7,4000000000",
        ("uchar2", "%uchar_200 %uchar_2"),
        ("ushort3", "%ushort_1 %ushort_43981 %ushort_3"),
        ("uint2", "%uint_7 %uint_4000000000"),
    ),
    _create_case("ulong vector", "%v2ld", "1,5000000000", ("ulong2", "%ulong_1 %ulong_5000000000")),
    *(
        _create_case(f"{name} vector", f"%.1v2{length}f", "3.0,12.0", (f"{name}2", f"%{name}_3 %{name}_12"))
        for name, length in (("half", "h"), ("float", "hl"), ("double", "l"))
    ),
]

PRINTF = CaseGroup("printf", "SPIR-V Environment 2.11", _CASES)
