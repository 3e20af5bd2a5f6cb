"""Kernels on buffers of every kind (clCreateBuffer, clCreateSubBuffer)."""

import itertools
from functools import partial

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.api import CL
from piglit_cl.testing.host_memory import view_bytes

from ._hash_kernels import (
    SOURCE,
    WORD_COUNT,
    compute_expected_combination,
    compute_expected_hash,
    enqueue_combine,
    enqueue_hash_update,
    generate_words,
)

KERNEL_ACCESS = [(), ("READ_WRITE",), ("READ_ONLY",), ("WRITE_ONLY",)]
ALLOCATION = [(), ("USE_HOST_PTR",), ("ALLOC_HOST_PTR",), ("COPY_HOST_PTR",), ("ALLOC_HOST_PTR", "COPY_HOST_PTR")]
HOST_ACCESS = [(), ("HOST_READ_ONLY",), ("HOST_WRITE_ONLY",), ("HOST_NO_ACCESS",)]


def create_filled_buffer(cl, flags, values):
    """Create a buffer with the flag names `flags`. Fill it from host_ptr, or else by a write, or else by a copy."""
    bits = sum(getattr(CL, f"MEM_{flag}") for flag in flags)
    if flags & {"USE_HOST_PTR", "COPY_HOST_PTR"}:
        host = values.copy()
        buffer = cl.clCreateBuffer(cl.context, bits, host.nbytes, host)
        if "COPY_HOST_PTR" in flags:
            host[:] = 0
        return buffer
    buffer = cl.clCreateBuffer(cl.context, bits, values.nbytes)
    if flags & {"HOST_READ_ONLY", "HOST_NO_ACCESS"}:
        cl.wait_for_events(cl.enqueue("clEnqueueCopyBuffer", cl.queue, cl.buffer(values), buffer, 0, 0, values.nbytes))
    else:
        cl.wait_for_events(cl.enqueue("clEnqueueWriteBuffer", cl.queue, buffer, True, 0, values.nbytes, values))
    return buffer


def check_content(cl, flags, buffer, expected, description):
    size = expected.nbytes
    if flags & {"HOST_WRITE_ONLY", "HOST_NO_ACCESS"}:
        copy = cl.buffer(~expected)
        cl.clEnqueueCopyBuffer(cl.queue, buffer, copy, 0, 0, size)
        cl.check_equal(cl.read(copy, np.uint32), expected, f"{description}, copied")
        return
    address = cl.clEnqueueMapBuffer(cl.queue, buffer, True, CL.MAP_READ, 0, size)
    mapped = view_bytes(address, size).view(np.uint32).copy()
    cl.wait_for_events(cl.enqueue("clEnqueueUnmapMemObject", cl.queue, buffer, address))
    cl.check_equal(mapped, expected, f"{description}, mapped")
    cl.check_equal(cl.read(buffer, np.uint32), expected, f"{description}, read")


@python_test("Buffer flags")
def check_buffer_flags(cl):
    """Use a buffer with each legal set of flags as a kernel's input, output and both, where the flags allow it."""
    program = cl.build(SOURCE)

    def check_flags(flags):
        if any(flag.startswith("HOST_") for flag in flags):
            cl.require(version="1.2")
        values, a, b = (generate_words(cl) for _ in range(3))
        buffer, combined = create_filled_buffer(cl, flags, values), compute_expected_combination(a, b)
        if "WRITE_ONLY" not in flags:
            out = cl.output(np.uint32, WORD_COUNT)
            cl.launch(program, "combine", buffer, cl.buffer(b), out, global_size=[WORD_COUNT])
            cl.check_equal(out.read(), compute_expected_combination(values, b), "the output of a kernel that reads it")
        check_content(cl, flags, buffer, values, "the initial content")
        if "READ_ONLY" not in flags:
            cl.launch(program, "combine", cl.buffer(a), cl.buffer(b), buffer, global_size=[WORD_COUNT])
            check_content(cl, flags, buffer, combined, "the content that a kernel wrote")
        if not flags & {"READ_ONLY", "WRITE_ONLY"}:
            cl.launch(program, "hash_update", buffer, np.uint32(9), global_size=[WORD_COUNT])
            check_content(cl, flags, buffer, compute_expected_hash(combined, 9), "the content that a kernel updated")

    for combination in itertools.product(KERNEL_ACCESS, ALLOCATION, HOST_ACCESS):
        flags = list(itertools.chain(*combination))
        cl.subtest(" | ".join(f"CL_MEM_{flag}" for flag in flags) or "no flags", check_flags, set(flags))


@python_test("Sub-buffers in kernels", requires=Requires(version="1.1"))
def check_sub_buffers(cl):
    """Commands use overlapping regions only to read them. All offsets are in words."""
    program = cl.build(SOURCE)
    alignment = cl.limits.mem_base_addr_align // 32
    pitch = (WORD_COUNT // alignment + 1) * alignment

    def make_slice(start):
        return slice(start, start + WORD_COUNT)

    def create_sub_buffer(parent, start):
        region = np.array([4 * start, 4 * WORD_COUNT], np.uintp)
        return cl.clCreateSubBuffer(parent, 0, CL.BUFFER_CREATE_TYPE_REGION, region)

    def run_hash_update(buffer, key, values, start):
        cl.wait_for_events(enqueue_hash_update(cl, cl.queue, program, buffer, key))
        values[make_slice(start)] = compute_expected_hash(values[make_slice(start)], key)

    def run_separate_launches(parent, values):
        for key, start in enumerate((0, 2 * pitch, pitch)):
            sub_buffer = create_sub_buffer(parent, start)
            run_hash_update(sub_buffer, key, values, start)
            cl.clReleaseMemObject(sub_buffer)

    def run_single_launch(starts, parent, values):
        sub_buffers = [create_sub_buffer(parent, start) for start in starts]
        cl.wait_for_events(enqueue_combine(cl, cl.queue, program, *sub_buffers))
        a, b, out = (values[make_slice(start)] for start in starts)
        out[:] = compute_expected_combination(a, b)
        cl.check_equal(cl.read(sub_buffers[2], np.uint32), out, "the sub-buffer")
        for sub_buffer in sub_buffers:
            cl.clReleaseMemObject(sub_buffer)

    def run_alternating_launches(parent, values):
        first, second = create_sub_buffer(parent, alignment), create_sub_buffer(parent, 2 * alignment)
        for key, (buffer, start) in enumerate([(first, alignment), (parent, 0), (second, 2 * alignment)] * 2):
            run_hash_update(buffer, key, values, start)
        for sub_buffer in (first, second):
            cl.clReleaseMemObject(sub_buffer)

    def check_scenario(run_scenario, allocation_flag):
        values = generate_words(cl, 3 * pitch)
        parent = create_filled_buffer(cl, {allocation_flag}, values)
        run_scenario(parent, values)
        cl.check_equal(cl.read(parent, np.uint32), values, "the parent")

    scenarios = {
        "one in each launch": run_separate_launches,
        "three in one launch": partial(run_single_launch, (0, 2 * pitch, pitch)),
        "overlapping inputs": partial(run_single_launch, (0, alignment, 2 * pitch)),
        "in turns with the parent": run_alternating_launches,
    }
    for name, run_scenario in scenarios.items():
        for allocation_flag in "COPY_HOST_PTR", "USE_HOST_PTR", "ALLOC_HOST_PTR":
            cl.subtest(f"{name}, CL_MEM_{allocation_flag}", check_scenario, run_scenario, allocation_flag)


INVERT_SOURCE = """
kernel void invert_elements(global uint *data, global const uint *indices, global uint *old_values)
{
    size_t i = get_global_id(0);
    old_values[i] = data[indices[i]];
    data[indices[i]] = ~old_values[i];
}
"""


@python_test("Large buffer", concurrent=False)
def check_large_buffer(cl):
    """A kernel inverts evenly spaced elements, including the first and the last. The others must not change."""
    count = min(256 << 20, cl.limits.max_mem_alloc_size // 4) // 4
    values = np.arange(count, dtype=np.uint32)
    values *= np.uint32(0x9E3779B1)
    indices = np.unique(np.linspace(0, count - 1, 4099).astype(np.uint32))
    buffer, old_values = cl.clCreateBuffer(cl.context, 0, values.nbytes), cl.output(np.uint32, indices.size)
    cl.clEnqueueWriteBuffer(cl.queue, buffer, True, 0, values.nbytes, values)
    program = cl.build(INVERT_SOURCE)
    cl.launch(program, "invert_elements", buffer, cl.buffer(indices), old_values, global_size=[indices.size])
    cl.check_equal(old_values.read(), values[indices], "the values that the kernel read")
    values[indices] = ~values[indices]
    chunk = np.empty(min(count, 1 << 20), np.uint32)
    for start in range(0, count, chunk.size):
        actual = chunk[: count - start]
        cl.clEnqueueReadBuffer(cl.queue, buffer, True, 4 * start, actual.nbytes, actual)
        if not np.array_equal(actual, expected := values[start : start + actual.size]):
            cl.check_equal(actual, expected, f"from element {start} on, the buffer")
