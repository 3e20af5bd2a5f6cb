"""Events, control flow and group shapes around asynchronous copies (OpenCL C 6.15.11)."""

import numpy as np

from piglit_cl import python_test
from piglit_cl.testing.batching import run_batched
from piglit_cl.testing.fixture import LocalMemory
from piglit_cl.testing.ndrange import fit_local_size, require_local_memory, require_non_uniform_groups

GROUP_COUNT, LOCAL_SIZE = 3, (37,)

# Each group has 2 * count values. EACH distributes indices among its work-items.
HEADER = """
#define EACH(i, end) for (uint i = lid; i < (end); i += n)

event_t fetch(local uint *to, global const uint *from, uint count)
{
    return async_work_group_copy(to, from, count, 0);
}
"""
KERNEL = """
kernel void {name}(global const uint *in, global uint *out, local uint *tile, uint count)
{{
    uint n = get_local_size(0) * get_local_size(1) * get_local_size(2);
    uint lid = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
    uint group = get_group_id(0);
    in += 2 * count * group;
    out += 2 * count * group;
    {body}
}}
"""


def swap_halves(values, group_id):
    return np.roll(values, len(values) // 2)


#: The body of each kernel, and its model, a function of one work-group's values and its group ID.
CASES = {
    "round trip": (
        """event_t e = fetch(tile, in, 2 * count);
        wait_group_events(1, &e);
        EACH(i, count) tile[2 * i] += tile[2 * i + 1];
        barrier(CLK_LOCAL_MEM_FENCE);
        e = async_work_group_copy(out, tile, 2 * count, 0);
        wait_group_events(1, &e);""",
        lambda values, group_id: np.column_stack([values[::2] + values[1::2], values[1::2]]).ravel(),
    ),
    "shared event": (
        """event_t e = async_work_group_copy(tile + count, in, count, (event_t)0);
        async_work_group_copy(tile, in + count, count, e);
        wait_group_events(1, &e);
        EACH(i, 2 * count) out[i] = tile[i];""",
        swap_halves,
    ),
    "event passed along a loop": (
        """event_t e = async_work_group_copy(tile, in + 2 * count - 2, 2, 0);
        for (uint i = 1; i < count; i++)
            e = async_work_group_copy(tile + 2 * i, in + 2 * (count - 1 - i), 2, e);
        wait_group_events(1, &e);
        EACH(i, 2 * count) out[i] = tile[i];""",
        lambda values, group_id: values.reshape(-1, 2)[::-1].ravel(),
    ),
    "waits in reverse order": (
        """event_t first = async_work_group_copy(tile, in, count, 0);
        event_t second = async_work_group_copy(tile + count, in + count, count, 0);
        wait_group_events(1, &second);
        EACH(i, count) out[i] = tile[count + i];
        wait_group_events(1, &first);
        EACH(i, count) out[count + i] = tile[i];""",
        swap_halves,
    ),
    "uniform branch": (
        """if (group & 1) {
            event_t e = async_work_group_copy(tile, in, 2 * count, 0);
            wait_group_events(1, &e);
            EACH(i, 2 * count) out[i] = tile[2 * count - 1 - i];
        } else {
            EACH(i, 2 * count) out[i] = ~in[i];
        }""",
        lambda values, group_id: values[::-1] if group_id & 1 else ~values,
    ),
    "double buffering": (
        """uint part = count / 3;
        event_t e = async_work_group_copy(tile, in, part, 0);
        for (uint k = 0; k < 6; k++) {
            wait_group_events(1, &e);
            if (k < 5)
                e = async_work_group_copy(tile + (~k & 1) * part, in + (k + 1) * part, part, 0);
            EACH(i, part) out[k * part + i] = tile[(k & 1) * part + part - 1 - i];
            barrier(CLK_LOCAL_MEM_FENCE);
        }""",
        lambda values, group_id: values.reshape(6, -1)[:, ::-1].ravel(),
    ),
    "count that differs by group and may be 0": (
        """EACH(i, 2 * count) tile[i] = ~in[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        event_t e = async_work_group_copy(tile, in, group, 0);
        wait_group_events(1, &e);
        EACH(i, 2 * count) out[i] = tile[i];""",
        lambda values, group_id: np.concatenate([values[:group_id], ~values[group_id:]]),
    ),
    "transposition by strides": (
        """event_t e = async_work_group_strided_copy(tile, in, 2, count, 0);
        for (uint i = 1; i < count; i++)
            e = async_work_group_strided_copy(tile + 2 * i, in + i, 2, count, e);
        wait_group_events(1, &e);
        barrier(CLK_LOCAL_MEM_FENCE);
        e = async_work_group_strided_copy(out, tile, 2 * count, 1, 0);
        wait_group_events(1, &e);""",
        lambda values, group_id: values.reshape(2, -1).T.ravel(),
    ),
}


@python_test("async_copy_events")
def check_copy_events(cl):
    kernels = {case: "with_" + case.replace(" ", "_") for case in CASES}
    strided = {case for case, (body, _) in CASES.items() if "strided" in body}

    # By subtest name: the key in CASES, the local size and `count`.
    subtests = {case: (case, LOCAL_SIZE, 51) for case in CASES} | {
        "fewer elements than work-items": ("round trip", LOCAL_SIZE, 1),
        "many elements": ("round trip", LOCAL_SIZE, 1021),
        "groups of one work-item": ("round trip", (1,), 51),
        "groups of 3 dimensions": ("round trip", (3, 2, 5), 51),
    }

    def require_support(name):
        case, _, count = subtests[name]
        if case in strided and cl.info.language < (1, 1):
            cl.skip("needs OpenCL C 1.1")
        require_local_memory(cl, 8 * count)

    def build_program(names, language=None):
        cases = dict.fromkeys(subtests[name][0] for name in names)
        sources = (KERNEL.format(name=kernels[case], body=CASES[case][0]) for case in cases)
        return cl.build(HEADER + "".join(sources), language=language)

    def check_case(name, program, _index, last_group_deficit=0):
        """The last work-group has `last_group_deficit` fewer work-items in dimension 0 than the others."""
        case, local_size, count = subtests[name]
        local_size = fit_local_size(cl, program, kernels[case], local_size)
        values = cl.rng.integers(0, 2**32, (GROUP_COUNT, 2 * count), np.uint32)
        out = cl.output(np.uint32, values.size)
        args = cl.buffer(values), out, LocalMemory(8 * count), np.uint32(count)
        global_size = [GROUP_COUNT * local_size[0] - min(last_group_deficit, local_size[0] - 1), *local_size[1:]]
        cl.launch(program, kernels[case], *args, global_size=global_size, local_size=local_size)
        for index, results in enumerate(out.read().reshape(values.shape)):
            cl.check_equal(results, CASES[case][1](values[index], index), f"group {index}, out")

    def check_non_uniform():
        require_non_uniform_groups(cl)
        check_case("round trip", build_program(["round trip"], "2.0"), 0, last_group_deficit=20)

    run_batched(cl, subtests, build_program, check_case, require=require_support)
    cl.subtest("non-uniform groups", check_non_uniform)
