"""Private values that live across a barrier, after which the memory that they came from changes (OpenCL C 6.15.8).

A compiler may recompute a value after a barrier instead of saving it. That is wrong for a load.
"""

import numpy as np

from piglit_cl import python_test

from ._kernel_cases import KernelCase, run_kernel_cases

#: `definition` sets `live` from `ring`. After the barrier, each work-item overwrites its element with `use`.
TEMPLATE = """
{helpers}
kernel void NAME(global uint *out, global const uint *in)
{{
    {ring}
    int lid = get_local_id(0);
    ring[lid] = in[get_global_id(0)];
    barrier({flags});
    {definition}
    barrier({flags});
    ring[lid] = {use};
    barrier({flags});
    out[get_global_id(0)] = ring[lid];
}}
"""
RINGS = {"local": "local uint ring[N];", "global": "global uint *ring = out + N * get_group_id(0);"}
#: The index of the loaded element, and its model.
INDICES = {
    "a rotated index": ("(lid + 3) % N", lambda v: np.roll(v, -3)),
    "a mirrored index": ("N - 1 - lid", lambda v: v[::-1]),
    "a constant index": ("5", lambda v: v[5].repeat(len(v))),
    "a loaded index": ("ring[lid] % N", lambda v: v[v % len(v)]),
}
OTHER = "ring[(lid + 3) % N]"
#: By kind of value: its definition from OTHER, its use, the model as a function of OTHER, and optional fields.
VALUES = {
    "uchar": (f"uchar live = {OTHER};", "live", lambda x: x & 255),
    "bool": (f"bool live = {OTHER} & 4;", "live ? 10 : 21", lambda x: np.where(x & 4, 10, 21)),
    "float": (f"float live = {OTHER} >> 8;", "(uint)(2 * live)", lambda x: 2 * (x >> 8)),
    "ulong": (
        f"ulong live = (ulong){OTHER} * 1000003;",
        "live >> 20",
        lambda x: x.astype(np.uint64) * 1000003 >> 20,
        {"features": "int64"},
    ),
    "uint3": (
        f"uint3 live = {OTHER} * (uint3)(1, 3, 5);",
        "live.x ^ live.y ^ live.z",
        lambda x: x ^ 3 * x ^ 5 * x,
        {"version": "1.1"},
    ),
    "struct": (
        f"struct {{ uchar low; uint4 words; }} live = {{ {OTHER}, (uint4)({OTHER}) + (uint4)(0, 1, 2, 3) }};",
        "live.low + live.words.w",
        lambda x: (x & 255) + x + 3,
    ),
    "array": (
        f"uint live[5]; for (int i = 0; i < 5; i++) live[i] = {OTHER} >> i;",
        "live[live[0] % 5]",
        lambda x: x >> x % 5,
    ),
    "pointer to private memory": (
        f"uint a = {OTHER}, b = ~a, *live = a & 1 ? &a : &b;",
        "*live",
        lambda x: np.where(x & 1, x, ~x),
    ),
    "value of a divergent branch": (
        f"uint live = 9; if (lid % 3) live = {OTHER};",
        "live",
        lambda x: np.where(np.arange(len(x)) % 3, x, 9),
    ),
    "result of a call": ("uint live = NAME_load(ring, lid);", "live", lambda x: x),
    "result of vload": (
        "uint2 live = vload2(0, ring + (lid + 3) % N / 2 * 2);",
        "lid & 1 ? live.x : live.y",
        lambda x: x,
    ),
    "result of an atomic": (f"uint live = atomic_inc(&{OTHER});", "live", lambda x: x, {"version": "1.1"}),
}
LOAD_FUNCTION = f"uint NAME_load(local uint *ring, int lid) {{ return {OTHER}; }}"


def render_kernel(space, definition, use):
    helpers = LOAD_FUNCTION * ("NAME_load" in definition)
    flags = f"CLK_{space.upper()}_MEM_FENCE"
    return TEMPLATE.format(helpers=helpers, ring=RINGS[space], flags=flags, definition=definition, use=use)


@python_test("Barrier with a live load")
def check_live_loads(cl):
    cases = [
        KernelCase(f"{space} memory at {name}", render_kernel(space, f"uint live = ring[{index}];", "live + 1"), model)
        for space in RINGS
        for name, (index, select) in INDICES.items()
        for model in [lambda v, select=select: select(v) + 1]
    ]
    run_kernel_cases(cl, cases)


def create_value_case(name, definition, use, model, options=None):
    return KernelCase(name, render_kernel("local", definition, use), lambda v: model(np.roll(v, -3)), **options or {})


@python_test("Barrier with a live value")
def check_live_values(cl):
    run_kernel_cases(cl, [create_value_case(name, *fields) for name, fields in VALUES.items()])
