"""Atomic counters that give work-items their indices in an array (OpenCL C 6.15.12.8)."""

import numpy as np

from piglit_cl import Requires, python_test

ITEM_COUNT = 2**14
SOURCE = """
kernel void distribute(global const uint *bins, global uint *counters, global uint *items, uint capacity)
{
    uint bin = bins[get_global_id(0)], index = atomic_add(counters + bin, 1);
    if (index < capacity)
        items[bin * capacity + index] = get_global_id(0);
}
"""


@python_test("Atomic index allocation", requires=Requires(version="1.1"))
def check_index_allocation(cl):
    """Each work-item adds its ID to a random bin. All bins get the same number of IDs."""

    def check_bins(bin_count):
        bins, capacity = cl.rng.permutation(ITEM_COUNT).astype(np.uint32) % bin_count, ITEM_COUNT // bin_count
        counters, items = cl.guarded(np.zeros(bin_count, np.uint32)), cl.output(np.uint32, ITEM_COUNT)
        arguments = cl.buffer(bins), counters, items, np.uint32(capacity)
        cl.launch(cl.build_once(SOURCE), "distribute", *arguments, global_size=[ITEM_COUNT], expected={1: capacity})
        actual = np.sort(items.read().reshape(bin_count, capacity)).ravel()
        cl.check_equal(actual, np.argsort(bins, kind="stable"), "the sorted IDs of each bin")

    cl.subtest("one bin", check_bins, 1)
    cl.subtest("128 bins", check_bins, 128)
