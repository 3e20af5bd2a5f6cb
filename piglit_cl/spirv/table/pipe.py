"""Pipe instructions (SPIR-V 3.3.23)."""

from functools import partial

import numpy as np

from piglit_cl.opencl.program_source import ProgramSource
from piglit_cl.spirv.case import CaseGroup, CustomCase, require_features
from piglit_cl.spirv.table.group import require_sub_groups
from piglit_cl.testing.kernel_fixture import KernelFixture
from piglit_cl.testing.operands import generate_values

_CAPACITY = 40
#: The kernels `Write` and `Read`, which the row's `body` completes. A packet is a uint2.
_KERNELS = """
    OpCapability Pipes
    OpSource OpenCL_C 200000
    {% if reserves %}%reserve_id = OpTypeReserveId{% endif +%}
    {% for k in ("Write", "Read") %}
    %pipe_type{{ k }} = OpTypePipe {{ k }}Only
    OpEntryPoint Kernel %kernel{{ k }} "{{ k }}"
    %kernel{{ k }} = OpFunction %void None %signature
    %pipe{{ k }} = OpFunctionParameter %pipe_type{{ k }}
    %packets{{ k }} = OpFunctionParameter %global_uint2
    %codes{{ k }} = OpFunctionParameter %global_uint
    %entry{{ k }} = OpLabel
    %ids{{ k }} = OpLoad %size_t3 %GlobalInvocationId
    %i{{ k }} = OpCompositeExtract %size_t %ids{{ k }} 0
    %own{{ k }} = OpInBoundsPtrAccessChain %global_uint2 %packets{{ k }} %i{{ k }}
    %packet{{ k }} = OpPtrCastToGeneric %generic_uint2 %own{{ k }}
    %status{{ k }} = OpInBoundsPtrAccessChain %global_uint %codes{{ k }} %i{{ k }}
    {{ render(body, dict(k=k, group=group, scope=scope, layout="%uint_8 %uint_8", address_bits=address_bits)) }}
    OpStore %status{{ k }} %code{{ k }}
    OpReturn
    OpFunctionEnd
    {% endfor %}
"""
_UNRESERVED = "%code{{ k }} = Op{{ k }}Pipe %uint %pipe{{ k }} %packet{{ k }} {{ layout }}"
#: Stores the packet count before the access and the capacity, as count + 1000 * capacity.
_QUERIES = """
    %count{{ k }} = OpGetNumPipePackets %uint %pipe{{ k }} {{ layout }}
    %capacity{{ k }} = OpGetMaxPipePackets %uint %pipe{{ k }} {{ layout }}
    %unused{{ k }} = Op{{ k }}Pipe %uint %pipe{{ k }} %packet{{ k }} {{ layout }}
    %thousands{{ k }} = OpIMul %uint %capacity{{ k }} %uint_1000
    %code{{ k }} = OpIAdd %uint %thousands{{ k }} %count{{ k }}
"""
#: One reservation has two packets per work-item. Writes are in reverse order, so the indices decide the order.
_RESERVED = """
    %sizes{{ k }} = OpLoad %size_t3 %GlobalSize
    %wide{{ k }} = OpCompositeExtract %size_t %sizes{{ k }} 0
    {{ format_resize("%items" ~ k, "uint", "%wide" ~ k, "size_t", address_bits) }}
    {{ format_resize("%low" ~ k, "uint", "%i" ~ k, "size_t", address_bits) }}
    %count{{ k }} = OpIAdd %uint %items{{ k }} %items{{ k }}
    %high{{ k }} = OpIAdd %uint %low{{ k }} %items{{ k }}
    %packet_low{{ k }} = OpCopyObject %generic_uint2 %packet{{ k }}
    %packet_high{{ k }} = OpInBoundsPtrAccessChain %generic_uint2 %packet{{ k }} %items{{ k }}
    %id{{ k }} = Op{{ group }}Reserve{{ k }}PipePackets %reserve_id {{ scope }} %pipe{{ k }} %count{{ k }} {{ layout }}
    %valid{{ k }} = OpIsValidReserveId %bool %id{{ k }}
    OpBranchConditional %valid{{ k }} %access{{ k }} %done{{ k }}
    %access{{ k }} = OpLabel
    {% for part in (("high", "low") if k == "Write" else ("low", "high")) %}
    {% set operands = "%%pipe%s %%id%s %%%s%s %%packet_%s%s" % (k, k, part, k, part, k) %}
    %code_{{ part }}{{ k }} = OpReserved{{ k }}Pipe %uint {{ operands }} {{ layout }}
    {% endfor %}
    %both{{ k }} = OpBitwiseOr %uint %code_low{{ k }} %code_high{{ k }}
    Op{{ group }}Commit{{ k }}Pipe {{ scope }} %pipe{{ k }} %id{{ k }} {{ layout }}
    OpBranch %done{{ k }}
    %done{{ k }} = OpLabel
    %code{{ k }} = OpPhi %uint %both{{ k }} %access{{ k }} %uint_1 %entry{{ k }}
"""


def _create_pipe(cl: KernelFixture) -> int:
    return int(cl.clCreatePipe(cl.context, 0, 8, _CAPACITY))


def _check_unreserved(cl: KernelFixture, source: ProgramSource) -> None:
    program, pipe, count = cl.build(source), _create_pipe(cl), 32
    packets, received = generate_values(cl.rng, np.uint32, 2 * count), cl.output(np.uint32, 2 * count)
    for kernel, buffer in (("Write", cl.guarded(packets)), ("Read", received)):
        cl.launch(program, kernel, pipe, buffer, cl.output(np.int32, count), global_size=[count], expected={2: 0})
    cl.check_equal(np.sort(received.read().view(np.uint64)), np.sort(packets.view(np.uint64)), "the sorted packets")
    code = cl.guarded(np.zeros(1, np.int32))
    cl.launch(program, "Read", pipe, received, code, global_size=[1])
    cl.check(code.read()[0] < 0, f"expected a negative result from an empty pipe, got {code.read()[0]}")


def _check_queries(cl: KernelFixture, source: ProgramSource) -> None:
    program, pipe, packet = cl.build(source), _create_pipe(cl), cl.guarded(np.zeros(2, np.uint32))
    for kernel, count in (("Write", 0), ("Write", 1), ("Read", 2), ("Read", 1)):
        expected = {2: 1000 * _CAPACITY + count}
        cl.launch(program, kernel, pipe, packet, cl.output(np.int32, 1), global_size=[1], expected=expected)


def _check_reserved(max_size: int, cl: KernelFixture, source: ProgramSource) -> None:
    program, pipe = cl.build(source), _create_pipe(cl)
    size = min(cl.group_size(program, kernel, max_size) for kernel in ("Write", "Read"))
    packets = generate_values(cl.rng, np.uint32, 4 * size)
    launch = partial(cl.launch, program, global_size=[size], local_size=[size])
    launch("Write", pipe, cl.guarded(packets), cl.output(np.int32, size), expected={2: 0})
    launch("Read", pipe, cl.output(np.uint32, 4 * size), cl.output(np.int32, size), expected={1: packets, 2: 0})
    launch("Read", pipe, cl.guarded(packets), cl.output(np.int32, size), expected={1: packets, 2: 1})


_PLAIN = {"reserves": False, "group": "", "scope": ""}
_CASES = [
    CustomCase("unreserved", [_KERNELS], _check_unreserved, _PLAIN | {"body": _UNRESERVED}),
    CustomCase("queries", [_KERNELS], _check_queries, _PLAIN | {"body": _QUERIES}),
    *(
        CustomCase(
            f"reserved by a {name}",
            [_KERNELS],
            partial(_check_reserved, max_size),
            {"body": _RESERVED, "reserves": True, "group": "Group" * bool(scope), "scope": scope},
            require=require,
        )
        for name, scope, max_size, require in (
            ("work-item", "", 1, require_features()),
            ("work-group", "%uint_2", 8, require_features()),
            ("sub-group", "%uint_3", 1, require_sub_groups),
        )
    ),
]

ROWS = [CaseGroup("packets", "SPIR-V 3.3.23", _CASES)]
