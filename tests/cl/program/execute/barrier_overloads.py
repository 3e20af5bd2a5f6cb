"""Each overload of work_group_barrier in branches, and barriers and atomics in non-uniform work-groups.

See OpenCL C 6.15.8 and 6.15.12, and API 3.2.1.
"""

import math

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.testing.batching import run_batched
from piglit_cl.testing.fixture import LocalMemory
from piglit_cl.testing.ndrange import NDRange, fit_local_size, format_size, require_non_uniform_groups
from piglit_cl.testing.operands import generate_values

from ._barrier_exchange import PRELUDE, check_exchanges, generate_kernel
from .barrier_flow import CASES

CALLS = {
    "flags": "work_group_barrier(CLK_LOCAL_MEM_FENCE)",
    "flags and scope": "work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_work_group)",
}


@python_test("Barrier overloads in branches", requires=Requires(version="2.0"))
def check_overloads_in_branches(cl):
    cases = [(overload, statement) for overload in CALLS for statement in ("if", "switch")]

    def build_program(batch):
        sources = (
            "#undef EXCHANGE"
            + PRELUDE.format(barrier=CALLS[overload])
            + generate_kernel(f"run{k}", CASES[statement][0])
            for k, (overload, statement) in enumerate(batch)
        )
        return cl.build("".join(sources), language="2.0")

    def check_case(case, program, index):
        check_exchanges(cl, program, f"run{index}", CASES[case[1]][1], lambda pitch: LocalMemory(4 * pitch))

    run_batched(
        cl, cases, build_program, check_case, get_name=lambda case: "work_group_barrier with {} in {}".format(*case)
    )


#: `tile` and `total` belong to the work-group. The argument `pitch` is the size of a full one.
NON_UNIFORM_KERNEL = """
kernel void run(global uint *out, global const uint *in, uint pitch, {space} uint *scratch)
{{
    size_t group = (get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) + get_group_id(0);
    size_t lid = get_local_linear_id(), n = get_local_size(0) * get_local_size(1) * get_local_size(2);
    {space} uint *tile = scratch{slice};
    {space} atomic_uint *total = ({space} atomic_uint *)tile;
    uint v = in[get_global_linear_id()];
    {body}
    out[get_global_linear_id()] = v;
}}
"""
#: The body of each kernel, and its model for one work-group.
NON_UNIFORM_CASES = {
    "barrier": (
        "for (int i = 0; i < 2; i++) { tile[lid] = v; BARRIER; v = 3 * v + tile[n - 1 - lid]; BARRIER; }",
        lambda v: 10 * v + 6 * v[::-1],
    ),
    "atomic": (
        """if (lid == n - 1)
        atomic_init(total, 5);
    BARRIER;
    atomic_fetch_add_explicit(total, v, memory_order_relaxed, memory_scope_work_group);
    BARRIER;
    v ^= atomic_load_explicit(total, memory_order_relaxed, memory_scope_work_group);""",
        lambda v: v ^ np.append(v, np.uint32(5)).sum(dtype=np.uint32),
    ),
}
#: The remainders are 1, one less than the local size, or the whole global size, in each combination of dimensions.
NON_UNIFORM_RANGES = [
    NDRange((129,), (64,)),
    NDRange((191,), (64,), (1000,)),
    NDRange((5,), (67,)),
    NDRange((17, 12), (8, 4)),
    NDRange((16, 11), (8, 4)),
    NDRange((23, 9), (8, 4), (3, 50)),
    NDRange((3, 29), (7, 13)),
    NDRange((9, 8, 8), (4, 4, 4)),
    NDRange((8, 7, 8), (4, 4, 4)),
    NDRange((8, 8, 5), (4, 4, 4)),
    NDRange((11, 7, 5), (5, 3, 2), (3, 50, 7)),
    NDRange((2, 3, 1), (3, 4, 5)),
]


@python_test("Barrier and atomics in non-uniform groups", requires=Requires(version="2.0"))
def check_non_uniform_groups(cl):
    require_non_uniform_groups(cl)

    def check_ndrange(name, space, ndrange):
        body, model = NON_UNIFORM_CASES[name]
        body = body.replace("BARRIER", f"work_group_barrier(CLK_{space.upper()}_MEM_FENCE)")
        source = NON_UNIFORM_KERNEL.format(space=space, slice=" + group * pitch" * (space == "global"), body=body)
        program = cl.build_once(source, language="2.0")
        if fit_local_size(cl, program, "run", ndrange.local_size) != ndrange.local_size:
            cl.skip(f"needs work-groups of {format_size(ndrange.local_size)}")
        values, groups = generate_values(cl.rng, np.uint32, ndrange.work_item_count), ndrange.list_work_groups()
        expected, pitch = np.empty_like(values), math.prod(ndrange.local_size)
        for group in groups:
            expected[group] = model(values[group])
        scratch = LocalMemory(4 * pitch) if space == "local" else cl.output(np.uint32, pitch * len(groups))
        arguments = cl.output(np.uint32, values.size), cl.buffer(values), np.uint32(pitch), scratch
        cl.launch(program, "run", *arguments, **vars(ndrange), expected={0: expected})

    for name in NON_UNIFORM_CASES:
        for space in ("local", "global"):
            for ndrange in NON_UNIFORM_RANGES:
                sizes = f"{format_size(ndrange.global_size)} in groups of {format_size(ndrange.local_size)}"
                cl.subtest(f"{space} {name} with {sizes}", check_ndrange, name, space, ndrange)
