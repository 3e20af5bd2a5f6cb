"""Buffers as large as the device's limits allow (API 4.2 and 5.2.1)."""

import numpy as np

from piglit_cl import python_test
from piglit_cl.spec import CL

from ._memory_budget import run_within_budget
from ._pattern import Pattern

#: An index can exceed 32 bits, and `ulong` is optional, so each is passed in two parts.
SOURCE = """
#define INDEX ((size_t)indices[get_global_id(0)].y * 65536 + indices[get_global_id(0)].x)
kernel void invert(global uint *out, global const uint2 *indices, global uint *data)
{
    out[get_global_id(0)] = data[INDEX];
    data[INDEX] = ~data[INDEX];
}

kernel void gather(global uint *out, global const uint2 *indices, constant uint *data)
{
    out[get_global_id(0)] = data[INDEX];
}
"""
MIN_BUFFER_COUNT = 8


def create_patterned_buffer(cl, byte_count, flags=CL.MEM_READ_WRITE):
    buffer, pattern = cl.clCreateBuffer(cl.context, flags, byte_count), Pattern(cl, (byte_count // 4,))
    pattern.write(
        lambda origin, _, words: cl.clEnqueueWriteBuffer(cl.queue, buffer, True, 4 * origin[0], words.nbytes, words)
    )
    return buffer, pattern


def launch_on_samples(cl, kernel_name, buffer, pattern):
    indices = cl.buffer(np.stack(np.divmod(pattern.samples, 65536)[::-1], axis=1).astype(np.uint32))
    count, expected = pattern.samples.size, {0: pattern.compute_words(pattern.samples)}
    arguments = cl.output(np.uint32, count), indices, buffer
    cl.launch(cl.build_once(SOURCE), kernel_name, *arguments, global_size=[count], local_size=[1], expected=expected)


def check_buffers(cl, sizes):
    """All buffers exist at once, so that two which overlap are detected."""
    buffers = [create_patterned_buffer(cl, size) for size in sizes]
    for buffer, pattern in buffers:
        launch_on_samples(cl, "invert", buffer, pattern)
    for buffer, pattern in buffers:
        pattern.check_inverted_samples(
            lambda origin, _, words, buffer=buffer: cl.clEnqueueReadBuffer(
                cl.queue, buffer, True, 4 * origin[0], words.nbytes, words
            )
        )


@python_test("Buffer size", concurrent=False)
def check_buffer_sizes(cl):
    def check_one_buffer():
        run_within_budget(cl, cl.limits.max_mem_alloc_size, lambda size: check_buffers(cl, [size]))

    def check_total(size):
        count = max(MIN_BUFFER_COUNT, -(-size // cl.limits.max_mem_alloc_size))
        check_buffers(cl, [size // count] * count)

    def check_constant_buffer():
        """The CTS accepts a quarter of the limit (min_max_constant_buffer_size)."""
        run_within_budget(
            cl,
            min(cl.limits.max_constant_buffer_size, cl.limits.max_mem_alloc_size),
            lambda size: launch_on_samples(cl, "gather", *create_patterned_buffer(cl, size, CL.MEM_READ_ONLY)),
            max_reduction=4,
        )

    cl.subtest("CL_DEVICE_MAX_MEM_ALLOC_SIZE", check_one_buffer)
    cl.subtest("CL_DEVICE_GLOBAL_MEM_SIZE", lambda: run_within_budget(cl, cl.limits.global_mem_size, check_total))
    cl.subtest("CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE", check_constant_buffer)
