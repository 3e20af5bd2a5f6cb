"""Reductions and scans, whose divergent loops and branches are adjacent to barriers (OpenCL C 6.15.8)."""

import numpy as np

from piglit_cl import python_test
from piglit_cl.numeric.types import FLOAT, UINT

from ._kernel_cases import KernelCase, run_kernel_cases

#: Not a multiple of a work-group size, so that work-items differ in their iteration count.
INPUT_COUNT = 150
#: By name: the type, and for each accumulator its identity, its combining macro body and its model.
ACCUMULATORS = {
    "sum": (UINT, [("0", "{0} + {1}", lambda v: v.sum(dtype=np.uint32))]),
    "minimum and maximum": (FLOAT, [("MAXFLOAT", "min({0}, {1})", np.min), ("-MAXFLOAT", "max({0}, {1})", np.max)]),
}
#: Loops that accumulate the inputs. ACCUMULATE consumes `row[i]`.
LOOPS = {
    "strided": "for (uint i = get_local_id(0); i < count; i += get_local_size(0)) { ACCUMULATE }",
    "blocked": "for (uint i = 4 * get_local_id(0); i < min(count, 4 * (uint)get_local_id(0) + 4); i++) { ACCUMULATE }",
}
#: By name: a work-group size, and a reduction into element 0. COMBINE merges element `lid + gap` into `lid`.
TREES = {
    "an interleaved tree": (
        64,
        """barrier(CLK_LOCAL_MEM_FENCE);
    for (uint gap = 1; gap < get_local_size(0); gap <<= 1) {
        size_t lid = get_local_id(0);
        if (lid + gap < get_local_size(0) && lid % (gap + gap) == 0) { COMBINE }
        barrier(CLK_LOCAL_MEM_FENCE);
    }""",
    ),
    "a halving tree": (
        64,
        """for (uint gap = get_local_size(0) / 2; gap > 0; gap >>= 1) {
        size_t lid = get_local_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < gap) { COMBINE }
    }""",
    ),
    "a tree of odd size": (
        45,
        """uint remaining = get_local_size(0);
    do {
        uint lid = get_local_id(0), gap = (remaining + 1) / 2;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid + gap < remaining) { COMBINE }
        remaining = gap;
    } while (remaining > 1);""",
    ),
}


def create_reduction(accumulator_name, loop_name, tree_name):
    (scalar, accumulators), (group_size, tree) = ACCUMULATORS[accumulator_name], TREES[tree_name]

    def render_each(format_statement):
        return " ".join(format_statement(k, *accumulator[:2]) for k, accumulator in enumerate(accumulators))

    accumulate = render_each(lambda k, _, operation: f"a{k} = {operation.format(f'a{k}', 'row[i]')};")
    combine = render_each(lambda k, _, operation: f"t{k}[lid] = {operation.format(f't{k}[lid]', f't{k}[lid + gap]')};")
    source = f"""
kernel void NAME(global T *restrict out, global const T *restrict in, uint count)
{{
    {render_each(lambda k, identity, _: f"local T t{k}[N]; T a{k} = {identity};")}
    global const T *row = in + get_group_id(0) * count;
    {LOOPS[loop_name].replace("ACCUMULATE", accumulate)}
    {render_each(lambda k, *_: f"t{k}[get_local_id(0)] = a{k};")}
    {tree.replace("COMBINE", combine)}
    if (!get_local_id(0)) {{
        {render_each(lambda k, *_: f"out[{len(accumulators)} * get_group_id(0) + {k}] = t{k}[0];")}
    }}
}}
"""
    return KernelCase(
        f"{accumulator_name} by a {loop_name} loop and {tree_name}",
        source,
        lambda v: [model(v) for *_, model in accumulators],
        (group_size,),
        scalar,
        arguments=(INPUT_COUNT,),
        input_count=INPUT_COUNT,
    )


@python_test("Barrier in reductions")
def check_reductions(cl):
    names = [(accumulator, "strided", tree) for accumulator in ACCUMULATORS for tree in TREES]
    names += [(accumulator, "blocked", "an interleaved tree") for accumulator in ACCUMULATORS]
    run_kernel_cases(cl, [create_reduction(*each) for each in names])


SCAN_TEMPLATE = """
kernel void NAME(global uint *out, global const uint *in)
{{
    local uint tile[N];
    uint lid = get_local_id(0), n = get_local_size(0), gid = get_global_id(0);
    {body}
}}
"""
#: The body of each kernel, and its model.
SCANS = {
    "doubling scan": (
        """tile[lid] = in[gid];
    for (uint gap = 1; gap < n; gap *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        uint addend = lid >= gap ? tile[lid - gap] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid >= gap)
            tile[lid] += addend;
    }
    out[gid] = tile[lid];""",
        lambda v: v.cumsum(dtype=np.uint32),
    ),
    "up-sweep and down-sweep": (
        """tile[lid] = in[gid];
    for (uint gap = 1; gap < n; gap *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if ((lid + 1) % (2 * gap) == 0)
            tile[lid] += tile[lid - gap];
    }
    for (uint gap = n / 4; gap; gap /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if ((lid + 1) % (2 * gap) == 0 && lid + gap < n)
            tile[lid + gap] += tile[lid];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[gid] = tile[lid];""",
        lambda v: v.cumsum(dtype=np.uint32),
    ),
    "serial scan in one work-item": (
        """tile[lid] = in[gid];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lid == n - 1)
        for (uint i = 1; i < n; i++)
            tile[i] += tile[i - 1];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[gid] = tile[lid];""",
        lambda v: v.cumsum(dtype=np.uint32),
    ),
    "triangular loops on both sides of a barrier": (
        """uint sum = 0;
    for (uint i = 0; i <= lid; i++)
        sum += in[gid - i];
    tile[lid] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = lid + 1; i < n; i++)
        sum ^= tile[i];
    out[gid] = sum;""",
        lambda v: np.bitwise_xor.accumulate(v.cumsum(dtype=np.uint32)[::-1])[::-1],
    ),
}


@python_test("Barrier in scans")
def check_scans(cl):
    run_kernel_cases(
        cl, [KernelCase(name, SCAN_TEMPLATE.format(body=body), model) for name, (body, model) in SCANS.items()]
    )
