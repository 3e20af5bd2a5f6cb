"""Barriers (SPIR-V 3.3.20), and the group instructions that all work-items of a group execute (SPIR-V 3.3.21)."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from piglit_cl.numeric.types import Array, get_scalar_type
from piglit_cl.opencl.program_source import ProgramSource
from piglit_cl.spirv.case import SCALAR_TYPES, Case, CaseGroup, CustomCase, require_features
from piglit_cl.testing.collective_model import COLLECTIVE_FORMS, compute_collective, get_identity
from piglit_cl.testing.kernel_fixture import KernelFixture
from piglit_cl.testing.operands import generate_values
from piglit_cl.testing.work_item_groups import WorkItemGroup

SECTION = "SPIR-V 3.3.21"
SCOPE_IDS = {"Workgroup": "%uint_2", "Subgroup": "%uint_3"}
#: By the first letter of an opcode's operation: its types of 32 and more bits, and some narrower integer types.
TYPES = {
    "I": ("uint ulong", "uchar ushort"),
    "U": ("uint ulong", "ushort"),
    "B": ("uint ulong", "uchar"),
    "S": ("int long", "char"),
    "F": ("half float double", ""),
    "L": ("uint", ""),
}
_SCANS = """
    {% for form in ("Reduce", "InclusiveScan", "ExclusiveScan") %}
    %r{{ loop.index0 }} = {{ opcode }} %{{ T }} {{ scope }} {{ form }} %a
    {% endfor %}
"""
_LOGICAL_SCANS = """
    %predicate = OpINotEqual %bool %a %uint_0
    {% for form in ("Reduce", "InclusiveScan", "ExclusiveScan") %}
    %flag{{ loop.index0 }} = {{ opcode }} %bool {{ scope }} {{ form }} %predicate
    %r{{ loop.index0 }} = OpSelect %uint %flag{{ loop.index0 }} %uint_1 %uint_0
    {% endfor %}
"""
VOTE = """
    %predicate = OpINotEqual %bool %a %uint_0
    %vote = {{ opcode }} %bool {{ scope }} %predicate
    %r0 = OpSelect %uint %vote %uint_1 %uint_0
"""


def prepare_predicates(rng: np.random.Generator, inputs: Array) -> Array:
    """Each quarter of the work-items has 0 or 1 in all, almost all, or half of them."""
    fractions = np.repeat([0, 1, 0.06, 0.94], len(inputs) // 4)
    is_set = rng.random(len(inputs)) < fractions
    is_set[-len(inputs) // 8 :] = rng.random(len(inputs) // 8) < 0.5
    return np.broadcast_to(is_set[:, None], inputs.shape)


def prepare_operands(operation: str, rng: np.random.Generator, inputs: Array) -> Array:
    """Return inputs whose result is the same in any order, and depends on most of them."""
    if inputs.dtype.kind != "f":
        rare_bits = inputs.dtype.type(1) << rng.integers(0, 8 * inputs.itemsize, inputs.shape).astype(inputs.dtype)
        return {"mul": inputs | 1, "and": ~rare_bits, "or": rare_bits}.get(operation, inputs)
    if operation == "mul":
        return rng.choice([-1, 1], inputs.shape) * np.resize([1, 1, 3, 1, 1, 0.5, *[1] * 10], len(inputs))[:, None]
    return rng.choice([-7, -2, 1, 3, 12], inputs.shape) if operation == "add" else inputs


def get_operation(name: str) -> str:
    """Return the key of COLLECTIVE_OPERATIONS for the end of an opcode, such as IAdd or BitwiseXor."""
    return next(key for key in ("add", "mul", "min", "max", "and", "xor", "or") if name.lower().endswith(key))


def _compute_scans(name: str, group: WorkItemGroup, a: Array, *_: Array) -> list[Array]:
    operation = get_operation(name)
    identity = get_identity(operation, get_scalar_type(a.dtype))
    identity = identity & 1 if name.startswith("Logical") else identity
    return [compute_collective(form, operation, a, identity, group.active) for form in COLLECTIVE_FORMS]


def create_scan_case(name: str, opcode: str, operation: str, scope: str, types: str, **options: Any) -> Case:
    """`operation` is the part of `opcode` that names it, such as IAdd."""
    is_logical = operation.startswith("Logical")
    return Case(
        name,
        _LOGICAL_SCANS if is_logical else _SCANS,
        partial(_compute_scans, operation),
        types,
        variables={"opcode": opcode, "scope": SCOPE_IDS[scope]},
        prepare=prepare_predicates if is_logical else partial(prepare_operands, get_operation(operation)),
        scope=scope,
        **options,
    )


def require_sub_groups(cl: KernelFixture) -> None:
    cl.require(features="" if "cl_khr_subgroups" in cl.info.extensions else "subgroups")


def _require_extended_types(cl: KernelFixture) -> None:
    require_sub_groups(cl)
    cl.require(extensions="" if cl.info.version >= (3, 1) else "cl_khr_subgroup_extended_types")


def _iter_collectives(scope: str, require: Callable[[KernelFixture], object]) -> Iterator[Case]:
    options: dict[str, Any] = {"scope": scope, "require": require}
    for opcode, function in (("OpGroupAll", np.all), ("OpGroupAny", np.any)):
        variables = {"opcode": opcode, "scope": SCOPE_IDS[scope]}
        compute_vote = partial(lambda function, group, a, *_: [function(a)], function)
        yield Case(opcode, VOTE, compute_vote, variables=variables, prepare=prepare_predicates, **options)
    broadcast = f"%last = OpISub %uint %count %uint_1\n%r0 = OpGroupBroadcast %{{{{ T }}}} {SCOPE_IDS[scope]} %a %last"
    if scope == "Workgroup":
        broadcast = broadcast.replace("%last = OpISub %uint %count %uint_1", _LAST_LOCAL_ID)
    types = "uint ulong half float double"
    yield Case("OpGroupBroadcast", broadcast, lambda group, a, *_: [a[-1:]], types, **options)
    if scope == "Subgroup":
        options["require"], types = _require_extended_types, "uchar ushort uint3 float16"
        yield Case("OpGroupBroadcast extended", broadcast, lambda group, a, *_: [a[-1:]], types, **options)
    for name in ("IAdd", "FAdd", "SMin", "UMin", "FMin", "SMax", "UMax", "FMax"):
        opcode, (types, narrow_types) = f"OpGroup{name}", TYPES[name[0]]
        yield create_scan_case(opcode, opcode, name, scope, types, require=require)
        if narrow_types and scope == "Subgroup":
            yield create_scan_case(
                f"{opcode} extended", opcode, name, scope, narrow_types, require=_require_extended_types
            )


_LAST_LOCAL_ID = """
    %sizes = OpLoad %size_t3 %WorkgroupSize
    %width = OpCompositeExtract %size_t %sizes 0
    %last = OpISub %size_t %width %size_t_1
"""
_UNIFORM_ARITHMETIC = [
    create_scan_case(
        f"OpGroup{name}KHR",
        f"OpGroup{name}KHR",
        name,
        "Workgroup",
        TYPES[name[0]][0],
        preamble="OpCapability GroupUniformArithmeticKHR",
    )
    for name in ("IMul", "FMul", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "LogicalAnd", "LogicalOr", "LogicalXor")
]

#: Each work-item writes its own element of local or global memory, and after the barrier reads the next one's.
_EXCHANGE = """
    %lids = OpLoad %size_t3 %LocalInvocationId
    %lid = OpCompositeExtract %size_t %lids 0
    %shared = OpVariable %local_array64_uint Workgroup
    %slot = OpInBoundsAccessChain %local_uint %shared %lid
    OpStore %slot %a
    OpStore %pd %b
    {% if has_fence %}OpMemoryBarrier %uint_2 %uint_{{ semantics }}{% endif +%}
    OpControlBarrier %uint_2 %uint_2 %uint_{{ semantics }}
    %after = OpIAdd %uint %lane %uint_1
    %next = OpUMod %uint %after %count
    %other = OpInBoundsAccessChain %local_uint %shared %next
    %r0 = OpLoad %uint %other
    %distance = OpISub %uint %next %lane
    %elements = OpIMul %uint %distance %uint_4
    %neighbor = OpInBoundsPtrAccessChain %global_uint %pd %elements
    %r1 = OpLoad %uint %neighbor
"""


def _require_sequential_fences(cl: KernelFixture) -> None:
    if cl.info.version >= (3, 0) and not cl.limits.atomic_fence_capabilities & 4:
        cl.skip("needs CL_DEVICE_ATOMIC_ORDER_SEQ_CST in CL_DEVICE_ATOMIC_FENCE_CAPABILITIES")


_BARRIERS = [
    *(
        Case(
            f"{opcode} {order}",
            _EXCHANGE,
            lambda group, a, b, *_: [np.roll(a, -1), np.roll(b, -1)],
            variables={"semantics": 0x300 | bits, "has_fence": opcode == "OpMemoryBarrier"},
            require=require,
            scope="Workgroup",
        )
        for opcode in ("OpControlBarrier", "OpMemoryBarrier")
        for order, bits, require in (
            ("AcquireRelease", 0x8, require_features(version="2.0")),
            ("SequentiallyConsistent", 0x10, _require_sequential_fences),
        )
    ),
    Case(
        "OpControlBarrier Subgroup",
        """
        OpStore %pd %b
        OpControlBarrier %uint_3 %uint_3 %uint_520
        {{ format_resize("%index", "uint", "%input_index", "size_t", address_bits) }}
        %first = OpGroupBroadcast %uint %uint_3 %index %uint_0
        %row = OpInBoundsPtrAccessChain %global_uint %inputs %first
        %pointer = OpInBoundsPtrAccessChain %global_uint %row %uint_3
        %r0 = OpLoad %uint %pointer
        """,
        lambda group, a, b, *_: [b[0]],
        require=require_sub_groups,
        scope="Subgroup",
    ),
]

#: Gathers every third element into local memory, and scatters them to every second. The copies share an event.
_ASYNC_COPY = """
    %event = OpTypeEvent
    {% for T in types %}
    {% set k = loop.index %}
    OpEntryPoint Kernel %kernel{{ k }} "test_{{ T }}"
    %shared{{ k }} = OpVariable %local_array12_{{ T }} Workgroup
    %kernel{{ k }} = OpFunction %void None %signature
    %source{{ k }} = OpFunctionParameter %global_{{ T }}
    %target{{ k }} = OpFunctionParameter %global_{{ T }}
    %entry{{ k }} = OpLabel
    %list{{ k }} = OpVariable %private_event Function
    %start{{ k }} = OpInBoundsAccessChain %local_{{ T }} %shared{{ k }} %uint_0
    %middle{{ k }} = OpInBoundsAccessChain %local_{{ T }} %shared{{ k }} %uint_7
    %first{{ k }} = OpGroupAsyncCopy %event %uint_2 %start{{ k }} %source{{ k }} %size_t_7 %size_t_3 %event_null
    %both{{ k }} = OpGroupAsyncCopy %event %uint_2 %middle{{ k }} %source{{ k }} %size_t_5 %size_t_1 %first{{ k }}
    OpStore %list{{ k }} %both{{ k }}
    OpGroupWaitEvents %uint_2 %uint_1 %list{{ k }}
    %last{{ k }} = OpGroupAsyncCopy %event %uint_2 %target{{ k }} %start{{ k }} %size_t_12 %size_t_2 %event_null
    OpStore %list{{ k }} %last{{ k }}
    OpGroupWaitEvents %uint_2 %uint_1 %list{{ k }}
    OpReturn
    OpFunctionEnd
    {% endfor %}
"""


def _check_async_copy(types: Sequence[str], dtype: str, cl: KernelFixture, source: ProgramSource) -> None:
    program = cl.build(source)
    for type_name, width in zip(types, (1, 4)):
        values, initial = (generate_values(cl.rng, dtype, (24, width)) for _ in range(2))
        expected = initial.copy()
        expected[::2] = np.vstack([values[:21:3], values[:5]])
        size = [cl.group_size(program, f"test_{type_name}", 8)]
        buffers = cl.guarded(values), cl.guarded(initial)
        cl.launch(
            program, f"test_{type_name}", *buffers, global_size=size, local_size=size, expected={1: expected.ravel()}
        )


_ASYNC_COPIES = [
    CustomCase(
        name, [_ASYNC_COPY], partial(_check_async_copy, [name, f"{name}4"], dtype), {"types": [name, f"{name}4"]}
    )
    for name, dtype in zip(SCALAR_TYPES.split(), ("u1", "u2", "u4", "u8", "f2", "f4", "f8"))
]

_WORK_GROUP_FUNCTIONS = require_features("work_group_collective_functions")
ROWS = [
    CaseGroup("barriers", "SPIR-V 3.3.20", _BARRIERS),
    CaseGroup("OpGroupAsyncCopy", SECTION, _ASYNC_COPIES),
    CaseGroup("work_group", SECTION, list(_iter_collectives("Workgroup", _WORK_GROUP_FUNCTIONS))),
    CaseGroup("sub_group", SECTION, list(_iter_collectives("Subgroup", require_sub_groups))),
    CaseGroup("uniform_arithmetic", "SPV_KHR_uniform_group_instructions", _UNIFORM_ARITHMETIC),
]
