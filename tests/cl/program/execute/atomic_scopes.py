"""A release and an acquire of different memory scopes, which synchronize from OpenCL 3.1 (API 3.3.8)."""

from itertools import permutations, product

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.testing.batching import run_batched

from ._atomic_cases import SCOPE_FEATURES

GROUP_COUNT = 8
#: From the narrowest scope to the widest: the index of the atomic object that the work-items of that scope share.
OBJECT_INDICES = {
    "sub_group": "get_group_id(0) * get_local_size(0) + get_sub_group_id()",
    "work_group": "get_group_id(0)",
    "device": "0",
    "all_svm_devices": "0",
}
#: Each work-item publishes its input, replaces the object's ID with its own, and reads the input of the previous ID.
TEMPLATE = """
kernel void publish{index}(global const uint *in, global uint *data, global atomic_uint *objects, global uint2 *out)
{{
    uint id = get_global_id(0);
    global atomic_uint *object = objects + {object_index};
    data[id] = in[id];
    {release_fence}
    uint previous = atomic_exchange_explicit(object, id, memory_order_{release}, memory_scope_{release_scope});
    atomic_load_explicit(object, memory_order_{acquire}, memory_scope_{acquire_scope});
    {acquire_fence}
    out[id] = (uint2)(previous, previous < get_global_size(0) ? data[previous] : 0);
}}
"""


def format_kernel(index, case):
    """The load reads from the release sequence of the previous exchange, since all later writes are exchanges."""
    (release_scope, acquire_scope), uses_fences = case
    fields = {"release_scope": release_scope, "acquire_scope": acquire_scope}
    for order in ("release", "acquire"):
        scope = fields[f"{order}_scope"]
        fence = f"atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_{order}, memory_scope_{scope});"
        fields |= {order: "relaxed" if uses_fences else order, f"{order}_fence": fence * uses_fences}
    narrower_scope = min(release_scope, acquire_scope, key=list(OBJECT_INDICES).index)
    return TEMPLATE.format(index=index, object_index=OBJECT_INDICES[narrower_scope], **fields)


@python_test("Atomic publishing with mixed scopes", requires=Requires(version="3.1"))
def check_mixed_scopes(cl):
    def require_features(case):
        scopes, uses_fences = case
        features = [SCOPE_FEATURES[scope] for scope in scopes]
        cl.require(features=" ".join([*features, "" if uses_fences else "atomic_order_acq_rel"]))

    def check_case(_case, program, index):
        local_size = cl.group_size(program, f"publish{index}", 64)
        count = GROUP_COUNT * local_size
        inputs, out = cl.rng.integers(0, 2**32, count, np.uint32), cl.output(np.uint32, 2 * count)
        buffers = map(cl.buffer, (inputs, ~inputs, np.full(count, count, np.uint32)))
        cl.launch(program, f"publish{index}", *buffers, out, global_size=[count], local_size=[local_size])
        previous, values = out.read().reshape(count, 2).T
        ids = previous[previous != count]
        cl.check(np.unique(ids[ids < count]).size == ids.size, "expected each exchange to return a different ID")
        cl.check(np.array_equal(values[previous != count], inputs[ids]), "expected published values, got stale ones")

    run_batched(
        cl,
        product(permutations(OBJECT_INDICES, 2), (False, True)),
        lambda cases: cl.build("".join(format_kernel(*item) for item in enumerate(cases)), language="3.0"),
        check_case,
        get_name=lambda case: f"{case[0][0]} release and {case[0][1]} acquire {'fences' if case[1] else 'operations'}",
        require=require_features,
    )
