"""Objects that are created, used and released repeatedly."""

import numpy as np

from piglit_cl import python_test

from ._hash_kernels import (
    SOURCE,
    WORD_COUNT,
    compute_expected_combination,
    compute_expected_hash,
    create_buffer,
    generate_words,
)


def enqueue_and_release_kernel(cl, queue, program, name, *args):
    """Unlike `cl.enqueue_kernel`, keep no event, since an event may retain its queue and context."""
    kernel = cl.clCreateKernel(program, name)
    for index, argument in enumerate(args):
        cl.set_arg(kernel, index, argument)
    event = cl.enqueue("clEnqueueNDRangeKernel", queue, kernel, 1, None, [WORD_COUNT])
    cl.clReleaseKernel(kernel)
    cl.clReleaseEvent(event)


@python_test("Create and release repeatedly")
def check_create_and_release(cl):
    """A released object lives until its commands finish, and its release affects no other (clReleaseMemObject)."""
    shared_program = cl.build(SOURCE)

    def check_release_in_use():
        expected = generate_words(cl)
        latest = create_buffer(cl, cl.context, expected)
        for _ in range(100):
            values, out = generate_words(cl), cl.clCreateBuffer(cl.context, 0, 4 * WORD_COUNT)
            operand = create_buffer(cl, cl.context, values)
            enqueue_and_release_kernel(cl, cl.queue, shared_program, "combine", latest, operand, out)
            cl.clReleaseMemObject(operand)
            cl.clReleaseMemObject(latest)
            latest, expected = out, compute_expected_combination(expected, values)
        cl.check_equal(cl.read(latest, np.uint32), expected, "the last buffer")

    def check_mixed_sizes():
        """Fragment the heap: replace random live buffers with buffers of other sizes."""
        live_buffers = {}
        for key in range(120):
            slot, values = cl.rng.integers(8), generate_words(cl, WORD_COUNT + cl.rng.integers(1 << key % 17))
            if slot in live_buffers:
                buffer, expected = live_buffers.pop(slot)
                cl.check_equal(cl.read(buffer, np.uint32), expected, f"the buffer released in round {key}")
                cl.clReleaseMemObject(buffer)
            buffer = create_buffer(cl, cl.context, values)
            enqueue_and_release_kernel(cl, cl.queue, shared_program, "hash_update", buffer, np.uint32(key))
            values[:WORD_COUNT] = compute_expected_hash(values[:WORD_COUNT], key)
            live_buffers[slot] = buffer, values
        for buffer, expected in live_buffers.values():
            cl.check_equal(cl.read(buffer, np.uint32), expected, "a remaining buffer")

    def check_round(key, context, queue, program):
        values = generate_words(cl)
        buffer = create_buffer(cl, context, values)
        enqueue_and_release_kernel(cl, queue, program, "hash_update", buffer, np.uint32(key))
        expected = compute_expected_hash(values, key)
        cl.check_equal(cl.read(buffer, np.uint32, queue), expected, f"the buffer of round {key}")
        cl.clReleaseMemObject(buffer)

    def check_queues():
        for key in range(40):
            queue = cl.create_queue()
            check_round(key, cl.context, queue, shared_program)
            cl.clReleaseCommandQueue(queue)

    def check_programs():
        for key in range(4):
            program = cl.program(SOURCE)
            check_round(key, cl.context, cl.queue, program)
            cl.clReleaseProgram(program)

    def check_contexts():
        for key in range(2):
            context = cl.clCreateContext(None, 1, [cl.device])
            queue, program = cl.create_queue(context=context), cl.program(SOURCE, context=context)
            check_round(key, context, queue, program)
            cl.clReleaseProgram(program)
            cl.clReleaseCommandQueue(queue)
            cl.clReleaseContext(context)

    cl.subtest("buffers and kernels in use", check_release_in_use)
    cl.subtest("buffers of mixed sizes", check_mixed_sizes)
    cl.subtest("queues", check_queues)
    cl.subtest("programs", check_programs)
    cl.subtest("contexts", check_contexts)
