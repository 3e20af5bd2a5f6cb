"""Guards that depend on the work-item and are false in all of them, so that all reach each barrier (OpenCL C 6.15.8).

A compiler that splits a kernel at its barriers cannot know that, and must not treat other branches as uniform.
"""

import numpy as np

from piglit_cl import python_test

from ._kernel_cases import GROUP_COUNT, KernelCase, run_kernel_cases

GROUP_SIZE, ACTIVE_COUNT, SEGMENT_SIZE = 24, 5, 6
#: `limit` is above every ID, and no input has bit 31 set.
TEMPLATE = """
kernel void NAME(global uint *out, global const uint *in, uint limit, uint active_count)
{{
    local uint tile[N];
    size_t lid = get_local_id(0), gid = get_global_id(0);
    {body}
    return;
failure:
    out[gid] = 2;
}}
"""


def simulate_rounds(v):
    for distance in range(1, ACTIVE_COUNT + 1):
        v = 3 * v + np.roll(v, -distance)
    return v


def simulate_segment_sums(v):
    sums = v.reshape(-1, SEGMENT_SIZE)[:, :ACTIVE_COUNT].sum(axis=1, dtype=np.uint32)
    return sums.repeat(SEGMENT_SIZE) + np.arange(GROUP_SIZE) % SEGMENT_SIZE


def simulate_shared_sum(v):
    return v[:ACTIVE_COUNT].sum(dtype=np.uint32) + np.arange(len(v)) % SEGMENT_SIZE


#: By position of the guard: the kernel's body, in which GUARDED is the statement that never runs, and its model.
POSITIONS = {
    "before a barrier with a return after it": (
        """out[gid] = 0;
    if (lid >= limit)
        GUARDED
    barrier(CLK_LOCAL_MEM_FENCE);
    if (gid >= limit)
        return;
    out[gid] = 3 * in[gid] + 10;""",
        lambda v: 3 * v + 10,
    ),
    "in a divergent branch between barriers": (
        """tile[lid] = 7;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lid < active_count) {
        if (lid >= limit)
            GUARDED
        if (in[gid] & 1)
            tile[lid] = in[gid];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[gid] = tile[(lid + 3) % N];""",
        lambda v: np.roll(np.where((np.arange(GROUP_SIZE) < ACTIVE_COUNT) & (v & 1 == 1), v, 7), -3),
    ),
    "in a loop that some work-items run": (
        f"""if (lid % {SEGMENT_SIZE} == 0) {{
        uint sum = 0;
        for (uint i = 0; i < active_count; i++) {{
            if (in[gid + i] >> 31)
                GUARDED
            sum += in[gid + i];
        }}
        tile[lid / {SEGMENT_SIZE}] = sum;
    }}
    barrier(CLK_LOCAL_MEM_FENCE);
    out[gid] = tile[lid / {SEGMENT_SIZE}] + lid % {SEGMENT_SIZE};""",
        simulate_segment_sums,
    ),
    "in a loop with barriers": (
        """uint v = in[gid];
    for (uint i = 1; i <= active_count; i++) {
        tile[lid] = v;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (gid + i > limit + active_count)
            GUARDED
        v = 3 * v + tile[(lid + i) % N];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[gid] = v;""",
        simulate_rounds,
    ),
    "in a divergent switch": (
        """switch (in[gid] >> 29) {
    case 0: tile[lid] = 11; break;
    case 1: tile[lid] = in[gid]; break;
    case 5: GUARDED
    default: tile[lid] = ~in[gid];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[gid] = tile[N - 1 - lid];""",
        lambda v: np.select([v >> 29 == 0, v >> 29 == 1], [np.uint32(11), v], ~v)[::-1],
    ),
}
EXITS = {"return": "return;", "store and return": "{ out[gid] = 1; return; }", "goto": "goto failure;"}
LOOPS = {"polling loop": "while (((volatile global const uint *)in)[gid] >> 31) { }", "endless loop": "while (1) { }"}


def create_cases(statement_name, statement):
    return [
        KernelCase(
            f"{statement_name} {position}",
            TEMPLATE.format(body=body.replace("GUARDED", statement)),
            model,
            (GROUP_SIZE,),
            arguments=(GROUP_COUNT * GROUP_SIZE, ACTIVE_COUNT),
        )
        for position, (body, model) in POSITIONS.items()
    ]


@python_test("Barrier beside an untaken exit")
def check_untaken_exits(cl):
    run_kernel_cases(cl, [case for item in EXITS.items() for case in create_cases(*item)])


#: The guard's condition is uniform, and the call is not.
CALLER_TEMPLATE = f"""
void NAME_add(local uint *total, global const int *in, int count)
{{
    uint sum = 0;
    for (int gid = 0; gid < count; gid++) {{
        if (in[gid] < 0)
            GUARDED
        sum += in[gid];
    }}
    *total = sum;
}}

kernel void NAME(global uint *out, global const int *in, uint count)
{{
    local uint totals[N / {SEGMENT_SIZE}];
    if (get_local_id(0) % {SEGMENT_SIZE} == 0)
        NAME_add(totals + get_local_id(0) / {SEGMENT_SIZE}, in + N * get_group_id(0), count);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = totals[get_local_id(0) / {SEGMENT_SIZE}] + get_local_id(0) % {SEGMENT_SIZE};
}}
"""


@python_test("Barrier beside an untaken loop")
def check_untaken_loops(cl):
    cases = []
    for name, loop in LOOPS.items():
        cases += create_cases(name, loop)
        for size in (2 * SEGMENT_SIZE, GROUP_SIZE):
            case_name = f"{name} in a function that some of {size} work-items call"
            fields = CALLER_TEMPLATE.replace("GUARDED", loop), simulate_shared_sum, (size,)
            cases.append(KernelCase(case_name, *fields, arguments=(ACTIVE_COUNT,)))
    run_kernel_cases(cl, cases)
