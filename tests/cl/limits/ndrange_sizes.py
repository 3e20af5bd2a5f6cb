"""The largest work-groups, and large NDRanges, in one to three dimensions (API 5.10, OpenCL C 6.15.1)."""

import math
import time

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.testing.fixture import LocalMemory
from piglit_cl.testing.ndrange import NDRange, fit_local_size, require_local_memory
from piglit_cl.testing.operands import generate_values

from ._memory_budget import MIB, require_deep, run_within_budget, select_by_depth, skip_if_out_of_resources

LINEAR_IDS = """
#define LINEAR(id, size) ((id(2) * size(1) + id(1)) * size(0) + id(0))
#define GLOBAL_ID LINEAR(get_global_id, get_global_size)
"""
MIRROR_KERNEL = """
kernel void mirror(global uchar *out, global const uchar *in, local uchar *tile)
{
    size_t lid = LINEAR(get_local_id, get_local_size), n = get_local_size(0) * get_local_size(1) * get_local_size(2);
    tile[lid] = in[GLOBAL_ID];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[GLOBAL_ID] = tile[n - 1 - lid];
}
"""
#: By name: the dimensions in which the work-group extends, and by how much it is smaller than the limit.
GROUP_SHAPES = {
    "dimension 0": ((0,), 0),
    "dimension 1": ((1,), 0),
    "dimension 2": ((2,), 0),
    "all dimensions": ((0, 1, 2), 0),
    "dimension 0 less one work-item": ((0,), 1),
}


@python_test("Work-group size", requires=Requires(version="1.1"))
def check_work_group_sizes(cl):
    """All work-items of the largest work-group exchange values across a barrier."""

    def check_shape(dimensions, deficit):
        program = cl.build_once(LINEAR_IDS + MIRROR_KERNEL)
        limit = max(cl.get_max_group_size(program, "mirror") - deficit, 1)
        local_size = fit_local_size(cl, program, "mirror", [limit if d in dimensions else 1 for d in range(3)])
        require_local_memory(cl, math.prod(local_size))
        ndrange = NDRange([2 * local_size[0], local_size[1], 2 * local_size[2]], local_size)
        values = generate_values(cl.rng, np.uint8, ndrange.work_item_count)
        expected = np.empty_like(values)
        for group in ndrange.list_work_groups():
            expected[group] = values[group[::-1]]
        arguments = cl.output(np.uint8, values.size), cl.buffer(values), LocalMemory(math.prod(local_size))
        sizes = {"global_size": ndrange.global_size, "local_size": local_size}
        cl.launch(program, "mirror", *arguments, **sizes, expected={0: expected})

    for name, shape in GROUP_SHAPES.items():
        cl.subtest(name, check_shape, *shape)


#: The last of each 2^shift work-items increments a byte, so a missing or a repeated work-item shows.
COUNT_KERNEL = """
kernel void count(global uchar *counts, uint shift)
{
    size_t id = GLOBAL_ID;
    if ((id + 1) >> shift != id >> shift)
        counts[id >> shift]++;
}
"""
LOCAL_SIZES = {1: (64,), 2: (16, 4), 3: (4, 4, 4)}
#: The CTS (thread_dimensions) goes up to 2^30 work-items.
MAX_ITEM_COUNT = 1 << 30
HUGE_ITEM_COUNT, TRIAL_DIVISOR = 2**32 + 2**28, 256
CHUNK_SIZE = 4 * MIB


def check_item_counts(cl, item_count, dimension_count, has_local_size, shift=0):
    """The NDRange is near a cube of at most `item_count` work-items."""
    program = cl.build_once(LINEAR_IDS + COUNT_KERNEL)
    local_size = fit_local_size(cl, program, "count", LOCAL_SIZES[dimension_count])
    global_size = [1 << (item_count.bit_length() - 1) // dimension_count] * dimension_count
    global_size[0] = item_count // math.prod(global_size[1:]) // local_size[0] * local_size[0]
    byte_count, chunk = math.prod(global_size) >> shift, np.zeros(CHUNK_SIZE, np.uint8)
    # The bytes after the last work-item's must stay 0.
    counts = cl.clCreateBuffer(cl.context, 0, buffer_size := min(byte_count + 4096, cl.limits.max_mem_alloc_size))
    chunks = [(start, chunk[: buffer_size - start]) for start in range(0, buffer_size, CHUNK_SIZE)]
    for start, data in chunks:
        cl.clEnqueueWriteBuffer(cl.queue, counts, True, start, data.size, data)
    sizes = {"global_size": global_size, "local_size": local_size if has_local_size else None}
    cl.launch(program, "count", counts, np.uint32(shift), **sizes)
    for start, data in chunks:
        cl.clEnqueueReadBuffer(cl.queue, counts, True, start, data.size, data)
        expected = np.zeros_like(data)
        expected[: max(byte_count - start, 0)] = 1
        if not start or not np.array_equal(data, expected):
            cl.check_equal(data, expected, f"the execution counts from index {start} on")


@python_test("NDRange size", requires=Requires(version="1.1"), concurrent=False)
def check_ndrange_sizes(cl):
    def check_dense_range(*options):
        run_within_budget(
            cl,
            min(MAX_ITEM_COUNT, cl.limits.max_mem_alloc_size),
            lambda size: check_item_counts(cl, size, *options),
            cost=select_by_depth(cl, 128, 8, 1),
        )

    def check_64_bit_range(dimension_count):
        """Only size_t limits the global size. The CTS has no such launch, so a driver may lack the resources."""
        require_deep(cl)
        if cl.limits.address_bits < 64:
            cl.skip("needs a size_t of 64 bits")
        # A slow device must not get a timeout. The first launch may compile the kernel, so the second one is timed.
        for _ in range(2):
            start = time.monotonic()
            check_item_counts(cl, HUGE_ITEM_COUNT // TRIAL_DIVISOR, dimension_count, True, shift=12)
        if (seconds := TRIAL_DIVISOR * (time.monotonic() - start)) > cl.waiter.get_timeout(compiles=True) / 2:
            cl.skip(f"needs a longer --timeout for a launch of about {seconds:.0f} s")
        cl.reset_timeout()
        with skip_if_out_of_resources(cl):
            check_item_counts(cl, HUGE_ITEM_COUNT, dimension_count, True, shift=12)

    for dimension_count in LOCAL_SIZES:
        cl.subtest(f"{dimension_count}D with a local size", check_dense_range, dimension_count, True)
        cl.subtest(f"{dimension_count}D without a local size", check_dense_range, dimension_count, False)
        cl.subtest(f"{dimension_count}D with over 2^32 work-items", check_64_bit_range, dimension_count)
