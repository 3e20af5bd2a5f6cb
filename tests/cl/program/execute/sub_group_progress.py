"""Independent forward progress of sub-groups (API 3.2.2)."""

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.testing.ndrange import fit_local_size, format_size

ROUND_COUNT = 3
#: The polls of one wait. It takes seconds on a GPU, and ends the kernel on a device that runs sub-groups in sequence.
MAX_POLL_COUNT = 2**27
#: A counter passes through the sub-groups in descending order. One work-item of each waits for its turn.
SOURCE = f"""
#define RELAXED memory_order_relaxed, memory_scope_work_group

kernel void pass_counter(global uint *out)
{{
    local atomic_uint counter, has_expired;
    if (get_local_linear_id() == 0) {{
        atomic_init(&counter, 0);
        atomic_init(&has_expired, 0);
    }}
    work_group_barrier(CLK_LOCAL_MEM_FENCE);
    uint count = get_num_sub_groups();
    for (uint turn = count - 1 - get_sub_group_id(); turn < {ROUND_COUNT} * count; turn += count) {{
        if (get_sub_group_local_id() == 0) {{
            for (uint poll = 0; atomic_load_explicit(&counter, RELAXED) != turn; poll++) {{
                if (poll == {MAX_POLL_COUNT}u)
                    atomic_store_explicit(&has_expired, 1, RELAXED);
                if (atomic_load_explicit(&has_expired, RELAXED))
                    break;
            }}
            atomic_fetch_add_explicit(&counter, 1, RELAXED);
        }}
        sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    }}
    work_group_barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_linear_id() == 0) {{
        out[0] = count;
        out[1] = atomic_load_explicit(&has_expired, RELAXED);
        out[2] = atomic_load_explicit(&counter, RELAXED);
    }}
}}
"""


@python_test("sub-group-forward-progress", requires=Requires(version="2.0", features="subgroups"))
def check_forward_progress(cl):
    """cl_khr_subgroups requires independent forward progress. Without it, a device query reports it."""
    query = "CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS"
    if "cl_khr_subgroups" not in cl.info.extensions and not cl.get(cl.device, query):
        cl.skip(f"needs {query}")
    pragma = "#pragma OPENCL EXTENSION cl_khr_subgroups : enable" * ("cl_khr_subgroups" in cl.info.extensions)

    def check_shape(shape):
        program, out = cl.build_once(pragma + SOURCE, language="2.0"), cl.output(np.uint32, 3)
        size = fit_local_size(cl, program, "pass_counter", shape)
        cl.launch(program, "pass_counter", out, global_size=size, local_size=size)
        count, has_expired, counter = out.read()
        if count == 1:
            cl.skip(f"needs two sub-groups in a work-group of {format_size(size)}")
        cl.check_equal(has_expired, 0, f"whether a sub-group polled {MAX_POLL_COUNT} times without progress of another")
        cl.check_equal(counter, ROUND_COUNT * count, "the counter")

    cl.subtest("1D", check_shape, (256,))
    cl.subtest("2D", check_shape, (32, 8))
