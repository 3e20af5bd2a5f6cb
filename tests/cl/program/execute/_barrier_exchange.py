"""Kernels in which the work-items of a work-group exchange values across barriers, and their host model."""

import math

import numpy as np

from piglit_cl.testing.ndrange import fit_local_size

#: The value of `c` in each work-group. Adjacent work-groups take different branches.
CONTROL_VALUES = [3, 0, 5, 1, 4, 2]
#: Larger than a sub-group, and not a multiple of any sub-group size.
LOCAL_SIZE = (67,)

# EXCHANGE(k) combines `v` with that of the work-item at index `lid + k`. Removing either barrier makes a data race.
PRELUDE = """
#define EXCHANGE(k) {{ tile[lid] = v; {barrier}; v = 3 * v + tile[(lid + (k)) % n]; {barrier}; }}
"""
KERNEL = """
kernel void {name}(global uint *data, global const uint *controls, uint pitch, {space} uint *scratch)
{{
    uint n = get_local_size(0) * get_local_size(1) * get_local_size(2);
    uint lid = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
    uint c = controls[get_group_id(0)];
    {space} uint *tile = scratch{slice};
    global uint *element = data + get_group_id(0) * pitch + lid;
    uint v = *element;
    {body}
    *element = v;
}}
"""


def generate_kernel(name, body, space="local"):
    return KERNEL.format(name=name, body=body, space=space, slice=" + get_group_id(0) * pitch" * (space == "global"))


def apply_exchanges(v, *distances):
    """Apply EXCHANGE(distance) for each distance to the values of one work-group."""
    for distance in distances:
        v = 3 * v + np.roll(v, -distance)
    return v


def check_exchanges(cl, program, kernel_name, model, create_scratch, local_size=LOCAL_SIZE, last_group_deficit=0):
    """`model(v, c)` returns the results of one work-group, and `create_scratch(pitch)` the last kernel argument.

    The last work-group has `last_group_deficit` fewer work-items in dimension 0 than the others.
    """
    local_size = fit_local_size(cl, program, kernel_name, local_size)
    pitch, deficit = math.prod(local_size), min(last_group_deficit, local_size[0] - 1)
    global_size = [local_size[0] * len(CONTROL_VALUES) - deficit, *local_size[1:]]
    values = cl.rng.integers(0, 2**32, math.prod(global_size), np.uint32)
    data = cl.guarded(values)
    args = data, cl.buffer(np.array(CONTROL_VALUES, np.uint32)), np.uint32(pitch), create_scratch(pitch)
    cl.launch(program, kernel_name, *args, global_size=global_size, local_size=local_size)
    results = data.read()
    for index, control in enumerate(CONTROL_VALUES):
        group = slice(index * pitch, (index + 1) * pitch)
        cl.check_equal(results[group], model(values[group], control), f"group {index} (c = {control}), work-item")
