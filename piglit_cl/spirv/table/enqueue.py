"""Device-side enqueue instructions (SPIR-V 3.3.22)."""

from collections.abc import Callable
from functools import partial

import numpy as np

from piglit_cl.core.device import Version
from piglit_cl.numeric.types import Array
from piglit_cl.opencl.program_source import ProgramSource
from piglit_cl.spirv.case import SOURCE_2_0, CaseGroup, CustomCase
from piglit_cl.spirv.table.group import require_sub_groups
from piglit_cl.testing.device_queue import create_device_queue
from piglit_cl.testing.kernel_fixture import KernelFixture
from piglit_cl.testing.operands import generate_values

#: The child runs on the elements from 4 to 19, in work-groups of 2.
_COUNT, _CHILD_RANGE = 24, slice(4, 20)
_RESULT_COUNT = 8
#: Takes the data before and after the launch, and the parent's results.
Verifier = Callable[[KernelFixture, Array, Array, Array], None]

_EVENTS = """
    %user = OpCreateUserEvent %event
    %user_list = OpVariable %private_event Function
    %first_list = OpVariable %private_event Function
    %marker_list = OpVariable %private_event Function
    %second_list = OpVariable %private_event Function
    OpStore %user_list %user
    {% for name in ("user", "first", "marker", "second") %}
    %{{ name }}_pointer = OpPtrCastToGeneric %generic_event %{{ name }}_list
    {% endfor %}
    %r0 = OpEnqueueKernel %uint %queue %uint_0 %range %uint_1 %user_pointer %first_pointer {{ invoke(3) }}
    %r1 = OpEnqueueMarker %uint %queue %uint_1 %first_pointer %marker_pointer
    %r2 = OpEnqueueKernel %uint %queue %uint_0 %range %uint_1 %marker_pointer %second_pointer {{ invoke(5) }}
    OpSetUserEventStatus %user %uint_0
    {% for name in ("user", "first", "marker", "second") %}
    %{{ name }}_event = OpLoad %event %{{ name }}_list
    OpReleaseEvent %{{ name }}_event
    {% endfor %}
"""
_MARKER = """
    %user = OpCreateUserEvent %event
    %user_list = OpVariable %private_event Function
    %marker_list = OpVariable %private_event Function
    OpStore %user_list %user
    %user_pointer = OpPtrCastToGeneric %generic_event %user_list
    %marker_pointer = OpPtrCastToGeneric %generic_event %marker_list
    OpRetainEvent %user
    OpReleaseEvent %user
    %r0 = OpEnqueueMarker %uint %queue %uint_1 %user_pointer %marker_pointer
    %marker = OpLoad %event %marker_list
    {% for name in ("user", "marker") %}
    %valid_{{ name }} = OpIsValidEvent %bool %{{ name }}
    %r{{ loop.index }} = OpSelect %uint %valid_{{ name }} %uint_0 %uint_1
    {% endfor %}
    OpSetUserEventStatus %user %uint_0
    OpReleaseEvent %user
    OpReleaseEvent %marker
"""
_PROFILING = """
    %list = OpVariable %private_event Function
    %pointer = OpPtrCastToGeneric %generic_event %list
    %r0 = OpEnqueueKernel %uint %queue %uint_1 %range %uint_0 %generic_event_null %pointer {{ invoke(3) }}
    %done = OpLoad %event %list
    %words = OpInBoundsPtrAccessChain %global_uint %results %uint_4
    %times = OpBitcast %global_uchar %words
    OpCaptureEventProfilingInfo %done %uint_1 %times
    OpReleaseEvent %done
"""


def _check_parent(verify: Verifier, cl: KernelFixture, source: ProgramSource) -> None:
    program, initial = cl.build(source), generate_values(cl.rng, np.uint32, _COUNT)
    data, results = cl.guarded(initial), cl.guarded(np.full(_RESULT_COUNT, 0xFFFFFFFF, np.uint32))
    with create_device_queue(cl):
        cl.launch(program, "parent", data, results, global_size=[1], local_size=[1])
    verify(cl, initial, data.read(), results.read())


def _verify_children(factors: tuple[int, ...], code_count: int, cl: KernelFixture, *arrays: Array) -> None:
    initial, data, results = arrays
    cl.check_equal(results[:code_count], 0, "the result codes")
    expected = initial.copy()
    for factor in factors:
        expected[_CHILD_RANGE] = expected[_CHILD_RANGE] * factor + 2
    cl.check_equal(data, expected, "the data")


def _verify_profiling(cl: KernelFixture, initial: Array, data: Array, results: Array) -> None:
    _verify_children((3,), 1, cl, initial, data, results)
    end, complete = results[4:].view(np.uint64).tolist()
    cl.check(end <= complete < 1 << 62, "expected that the time to the end is at most the time to the completion")


def _create_range_verifier(get_maximum: Callable[[KernelFixture], int]) -> Verifier:
    def verify_range(cl: KernelFixture, initial: Array, data: Array, results: Array) -> None:
        maximum = get_maximum(cl)
        cl.check(1 <= results[0] <= maximum, f"expected a result from 1 to {maximum}, got {results[0]}")

    return verify_range


def _create_case(
    name: str,
    body: str,
    verify: Verifier,
    version: Version = (1, 0),
    has_sub_groups: bool = False,
) -> CustomCase:
    text = "{% extends 'shapes/enqueue.spvasm.j2' %}{% block body %}" + body + "\n{% endblock %}"
    require = require_sub_groups if has_sub_groups else None
    return CustomCase(name, [text], partial(_check_parent, verify), {"source": SOURCE_2_0}, version, require)


def _get_max_group_size(cl: KernelFixture) -> int:
    return int(cl.limits.max_work_group_size)


_ENQUEUES = [
    *(
        _create_case(
            f"OpEnqueueKernel {name}",
            f"%r0 = OpEnqueueKernel %uint %queue %uint_{flags} %range %uint_0 %generic_event_null %generic_event_null "
            "{{ invoke(3) }}",
            partial(_verify_children, (3,), 1),
        )
        for flags, name in enumerate(("NoWait", "WaitKernel", "WaitWorkGroup"))
    ),
    _create_case("OpEnqueueMarker", _MARKER, partial(_verify_children, (), 3)),
    _create_case("events", _EVENTS, partial(_verify_children, (3, 5), 3)),
    _create_case("OpCaptureEventProfilingInfo", _PROFILING, _verify_profiling),
]
_QUERIES = [
    _create_case(
        opcode,
        f"%r0 = {opcode} %uint {operands} {{{{ invoke(3) }}}}",
        _create_range_verifier(get_maximum),
        version,
        "sub" in opcode.lower(),
    )
    for opcode, operands, get_maximum, version in (
        ("OpGetKernelWorkGroupSize", "", _get_max_group_size, (1, 0)),
        ("OpGetKernelPreferredWorkGroupSizeMultiple", "", _get_max_group_size, (1, 0)),
        ("OpGetKernelNDrangeSubGroupCount", "%range", lambda cl: 2, (1, 0)),
        ("OpGetKernelNDrangeMaxSubGroupSize", "%range", _get_max_group_size, (1, 0)),
        ("OpGetKernelLocalSizeForSubgroupCount", "%uint_1", _get_max_group_size, (1, 1)),
        ("OpGetKernelMaxNumSubgroups", "", _get_max_group_size, (1, 1)),
    )
]

ROWS = [CaseGroup("commands", "SPIR-V 3.3.22", _ENQUEUES), CaseGroup("queries", "SPIR-V 3.3.22", _QUERIES)]
