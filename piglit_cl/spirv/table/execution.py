"""Built-in variables (SPIR-V Environment 2.9), execution modes (SPIR-V 3.2.5) and clocks."""

from functools import partial
from typing import Any

import numpy as np

from piglit_cl.core.device import Version
from piglit_cl.numeric.types import Array
from piglit_cl.opencl import raw
from piglit_cl.opencl.program_source import ProgramSource
from piglit_cl.spec import CL
from piglit_cl.spirv.case import SOURCE_2_0, Case, CaseGroup, CustomCase, require_features
from piglit_cl.spirv.table.group import require_sub_groups
from piglit_cl.testing.kernel_fixture import KernelFixture
from piglit_cl.testing.ndrange import NDRange, fit_local_size
from piglit_cl.testing.work_item_groups import WorkItemGroup

#: The work-item function of OpenCL C for each variable.
_VARIABLES = {
    "GlobalInvocationId": "get_global_id",
    "GlobalSize": "get_global_size",
    "GlobalOffset": "get_global_offset",
    "LocalInvocationId": "get_local_id",
    "WorkgroupSize": "get_local_size",
    "EnqueuedWorkgroupSize": "get_enqueued_local_size",
    "WorkgroupId": "get_group_id",
    "NumWorkgroups": "get_num_groups",
    "GlobalLinearId": "get_global_linear_id",
    "LocalInvocationIndex": "get_local_linear_id",
    "WorkDim": "get_work_dim",
}
_SCALAR_TYPES = {"GlobalLinearId": "size_t", "LocalInvocationIndex": "size_t", "WorkDim": "uint"}
#: Stores `variable` at the work-item's linear index. `origin` and `extent` are the NDRange's offset and size.
_STORE_VARIABLE = """
    {{ mode }}
    OpEntryPoint Kernel %kernel "test"
    %kernel = OpFunction %void None %signature
    %out = OpFunctionParameter %global_{{ type }}
    %origin = OpFunctionParameter %size_t4
    %extent = OpFunctionParameter %size_t4
    %entry = OpLabel
    %ids = OpLoad %size_t3 %GlobalInvocationId
    %start = OpVectorShuffle %size_t3 %origin %origin 0 1 2
    %position = OpISub %size_t3 %ids %start
    %index3 = OpCompositeExtract %size_t %position 2
    {% for axis in (1, 0) %}
    %length{{ axis }} = OpCompositeExtract %size_t %extent {{ axis }}
    %id{{ axis }} = OpCompositeExtract %size_t %position {{ axis }}
    %scaled{{ axis }} = OpIMul %size_t %index{{ axis + 2 }} %length{{ axis }}
    %index{{ axis + 1 }} = OpIAdd %size_t %scaled{{ axis }} %id{{ axis }}
    {% endfor %}
    %value = OpLoad %{{ type }} %{{ variable }}
    %element = OpInBoundsPtrAccessChain %global_{{ type }} %out %index1
    OpStore %element %value
    OpReturn
    OpFunctionEnd
"""


def _launch_and_read(cl: KernelFixture, program: Any, type_name: str, ndrange: NDRange) -> Array:
    """Return the stored variable, with a row per work-item."""
    size_type = np.dtype(f"u{cl.limits.address_bits // 8}")
    origin = np.array([*(ndrange.offset or ()), 0, 0, 0, 0][:4], size_type)
    extent = np.array([*ndrange.global_size, 1, 1, 1][:4], size_type)
    lane_count = 4 if type_name == "size_t3" else 1
    out = cl.output(np.uint32 if type_name == "uint" else size_type, ndrange.work_item_count * lane_count)
    sizes: dict[str, Any] = {
        "global_size": ndrange.global_size,
        "local_size": ndrange.local_size,
        "offset": ndrange.offset,
    }
    cl.launch(program, "test", out, origin, extent, **sizes)
    return out.read().reshape(-1, lane_count)[:, :3]


def _check_variable(variable: str, cl: KernelFixture, source: ProgramSource) -> None:
    program, function = cl.build(source), _VARIABLES[variable]
    for dimension_count in (3, 2, 1):
        local_size = fit_local_size(cl, program, "test", (4, 3, 2)[:dimension_count])
        global_size = [size * count for size, count in zip(local_size, (2, 5, 3))]
        ndrange = NDRange(global_size, local_size, (11, 7, 100)[:dimension_count])
        values = ndrange.compute_work_item_values()
        expected = [values[function, axis] for axis in ([None] if variable in _SCALAR_TYPES else range(3))]
        actual = _launch_and_read(cl, program, _SCALAR_TYPES.get(variable, "size_t3"), ndrange)
        cl.check_equal(actual, np.stack(expected, axis=1), f"{variable} in {dimension_count} dimensions")


def _count_sub_groups(group: WorkItemGroup, *_: Array) -> list[Any]:
    return [group.size, 0, 1]


_BUILTINS: list[Case | CustomCase] = [
    *(
        CustomCase(
            variable,
            [_STORE_VARIABLE],
            partial(_check_variable, variable),
            {"variable": variable, "type": _SCALAR_TYPES.get(variable, "size_t3"), "mode": SOURCE_2_0},
        )
        for variable in _VARIABLES
    ),
    CustomCase(
        "EnqueuedWorkgroupSize without OpSource",
        [_STORE_VARIABLE],
        partial(_check_variable, "EnqueuedWorkgroupSize"),
        {"variable": "EnqueuedWorkgroupSize", "type": "size_t3", "mode": ""},
    ),
    Case(
        # All sub-groups but the last have the maximum size.
        "sub-group variables",
        """
        %r0 = OpCopyObject %uint %count
        %groups = OpLoad %uint %NumSubgroups
        %enqueued = OpLoad %uint %NumEnqueuedSubgroups
        %r1 = OpISub %uint %groups %enqueued
        %sizes = OpLoad %size_t3 %WorkgroupSize
        %wide_size = OpCompositeExtract %size_t %sizes 0
        {{ format_resize("%size", "uint", "%wide_size", "size_t", address_bits) }}
        %last_item = OpISub %uint %size %uint_1
        %last_group = OpUDiv %uint %last_item %max_count
        %r2 = OpISub %uint %groups %last_group
        """,
        _count_sub_groups,
        preamble=SOURCE_2_0,
        scope="Subgroup",
        require=require_sub_groups,
    ),
]


def _check_local_size(is_required: bool, cl: KernelFixture, source: ProgramSource) -> None:
    """A hint must not change the size that the launch gives."""
    if cl.limits.max_work_group_size < 8 or min(cl.limits.max_work_item_sizes[:2]) < 4:
        cl.skip("needs work-groups of 4x2 work-items")
    program = cl.build(source)
    sizes = cl.get(cl.clCreateKernel(program, "test"), "CL_KERNEL_COMPILE_WORK_GROUP_SIZE", cl.device)
    cl.check_equal(sizes, [4, 2, 1] if is_required else [0, 0, 0], "CL_KERNEL_COMPILE_WORK_GROUP_SIZE")
    local_size = (4, 2, 1) if is_required else (1, 2, 1)
    actual = _launch_and_read(cl, program, "size_t3", NDRange((8, 4, 1), local_size))
    cl.check_equal(actual, np.broadcast_to(local_size, actual.shape), "WorkgroupSize")


def _create_size_mode(mode: str, operands: str, version: Version = (1, 0)) -> CustomCase:
    instruction = f"OpExecutionMode{'Id' * mode.endswith('Id')} %kernel {mode} {operands}"
    variables = {"variable": "WorkgroupSize", "type": "size_t3", "mode": instruction}
    is_required = mode in ("LocalSize", "LocalSizeId")
    return CustomCase(mode, [_STORE_VARIABLE], partial(_check_local_size, is_required), variables, version)


def _check_sub_group_size(cl: KernelFixture, source: ProgramSource) -> None:
    program = cl.build(source)
    size = fit_local_size(cl, program, "test", [32], "power_of_two")
    cl.check_equal(_launch_and_read(cl, program, "uint", NDRange(size, size)), 16, "SubgroupMaxSize")


def _require_sub_group_size(cl: KernelFixture) -> None:
    """Only this extension tells which sizes a module may require."""
    cl.require(extensions="cl_intel_required_subgroup_size")
    if 16 not in np.frombuffer(raw.query_info("clGetDeviceInfo", cl.device, CL.DEVICE_SUB_GROUP_SIZES_INTEL), np.uintp):
        cl.skip("needs sub-groups of 16 work-items")


def _prepare_cancellation(rng: np.random.Generator, inputs: Array) -> Array:
    """The third input is the negated rounded product, so a fused operation gives the product's rounding error."""
    inputs[:, :2] /= 16
    inputs[:, 2] = -(inputs[:, 0] * inputs[:, 1])
    return inputs


def _require_rounding_to_nearest(cl: KernelFixture) -> None:
    if any("round_to_nearest" not in flags for flags in cl.info.float_support.values()):
        cl.skip("needs rounding to nearest")


_MODES: list[Case | CustomCase] = [
    _create_size_mode("LocalSize", "4 2 1"),
    _create_size_mode("LocalSizeId", "%uint_4 %uint_2 %uint_1", (1, 2)),
    _create_size_mode("LocalSizeHint", "4 2 1"),
    _create_size_mode("LocalSizeHintId", "%uint_4 %uint_2 %uint_1", (1, 2)),
    _create_size_mode("VecTypeHint", str(4 << 16 | 5)),  # float4
    CustomCase(
        "SubgroupSize",
        [_STORE_VARIABLE],
        _check_sub_group_size,
        {
            "variable": "SubgroupMaxSize",
            "type": "uint",
            "mode": "OpCapability SubgroupDispatch\nOpExecutionMode %kernel SubgroupSize 16",
        },
        (1, 1),
        _require_sub_group_size,
    ),
    Case(
        "ContractionOff",
        """
        OpExecutionMode %kernel ContractionOff
        %product = OpFMul %{{ T }} %a %b
        %r0 = OpFAdd %{{ T }} %product %c
        """,
        lambda *_: [0],
        "half float float4 double",
        prepare=_prepare_cancellation,
        require=_require_rounding_to_nearest,
    ),
]

#: Takes 8 samples in a row, as ulong or as uint2.
_SAMPLE_CLOCK = """
    OpEntryPoint Kernel %kernel "test"
    %kernel = OpFunction %void None %signature
    %out = OpFunctionParameter %global_{{ type }}
    %entry = OpLabel
    {% for index in range(8) %}
    %time{{ index }} = OpReadClockKHR %{{ type }} %uint_{{ scope }}
    %element{{ index }} = OpInBoundsPtrAccessChain %global_{{ type }} %out %uint_{{ index }}
    OpStore %element{{ index }} %time{{ index }} Volatile
    {% endfor %}
    OpReturn
    OpFunctionEnd
"""


def _check_clock(scope_name: str, cl: KernelFixture, source: ProgramSource) -> None:
    """The rate is unspecified. A clock may have fewer than 64 bits, and a wrap is then one decrease."""
    data = raw.query_info("clGetDeviceInfo", cl.device, CL.DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR)
    if not int(np.frombuffer(data, np.uint64)[0]) & getattr(CL, f"DEVICE_KERNEL_CLOCK_SCOPE_{scope_name.upper()}_KHR"):
        cl.skip(f"needs a clock of {scope_name} scope")
    program, bursts = cl.build(source), []
    for _ in range(4):
        out = cl.output(np.uint64, 8)
        cl.launch(program, "test", out, global_size=[1])
        bursts.append(out.read())
        decrease_count = (np.diff(bursts[-1]).view(np.int64) < 0).sum()
        cl.check(decrease_count <= 1, f"expected samples that increase, got {bursts[-1].tolist()}")
    cl.check(np.ptp(bursts), f"expected the clock to advance, got {bursts[0][0]} throughout")


#: spirv-val rejects the scope Workgroup, which OpenCL also has.
_CLOCKS = [
    CustomCase(
        f"{name} {type_name}",
        [_SAMPLE_CLOCK],
        partial(_check_clock, name),
        {"type": type_name, "scope": scope},
        require=require_features(extensions="cl_khr_kernel_clock"),
    )
    for name, scope in (("device", 1), ("sub_group", 3))
    for type_name in ("ulong", "uint2")
]

ROWS = [
    CaseGroup("builtin_variables", "SPIR-V Environment 2.9", _BUILTINS),
    CaseGroup("modes", "SPIR-V 3.2.5", _MODES),
    CaseGroup("OpReadClockKHR", "SPV_KHR_shader_clock", _CLOCKS),
]
