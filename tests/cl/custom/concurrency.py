"""Concurrent use of several contexts and host threads (API appendix A, Multiple Host Threads)."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from piglit_cl import Requires, python_test

from ._hash_kernels import SOURCE, compute_expected_hash, create_buffer, enqueue_hash_update, generate_words

THREAD_COUNT, LAUNCH_COUNT = 4, 20


def check_threads(cl, get_objects):
    """Each thread calls `get_objects(index)` for its queue, program and buffer factory. Threads share no kernel."""
    cl.require(version="1.1")
    inputs, start_barrier = [generate_words(cl) for _ in range(THREAD_COUNT)], threading.Barrier(THREAD_COUNT)
    keys = [range(100 * index, 100 * index + LAUNCH_COUNT) for index in range(THREAD_COUNT)]

    def run_thread(index):
        start_barrier.wait()
        (queue, program, make_buffer), values = get_objects(index), inputs[index]
        for key in keys[index]:
            buffer = make_buffer(values)
            enqueue_hash_update(cl, queue, program, buffer, key)
            values = cl.read(buffer, np.uint32, queue)
        return values

    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        results = list(pool.map(run_thread, range(THREAD_COUNT)))
    for index, result in enumerate(results):
        cl.check_equal(result, compute_expected_hash(inputs[index], *keys[index]), f"the result of thread {index}")


@python_test("Several host threads", requires=Requires(version="1.1"))
def check_several_threads(cl):
    program, shared_queue = cl.build(SOURCE), cl.queue
    cases = {
        "one queue": lambda index: (shared_queue, program, cl.buffer),
        "a queue each": lambda index: (cl.create_queue(), program, cl.buffer),
        "a program each": lambda index: (cl.create_queue(), cl.program(SOURCE), cl.buffer),
    }
    for name, get_objects in cases.items():
        cl.subtest(name, check_threads, cl, get_objects)


@python_test("Several contexts")
def check_several_contexts(cl):
    program = cl.build(SOURCE)
    context = cl.clCreateContext(None, 1, [cl.device])
    objects = [
        (cl.queue, program, cl.buffer),
        (cl.create_queue(context=context), cl.program(SOURCE, context=context), partial(create_buffer, cl, context)),
    ]

    def check_alternating_launches():
        queues, programs, factories = zip(*objects)
        inputs = [generate_words(cl) for _ in objects]
        buffers = [make_buffer(values) for make_buffer, values in zip(factories, inputs)]
        for key in range(2 * LAUNCH_COUNT):
            enqueue_hash_update(cl, queues[key % 2], programs[key % 2], buffers[key % 2], key)
        for index, queue in enumerate(queues):
            expected = compute_expected_hash(inputs[index], *range(index, 2 * LAUNCH_COUNT, 2))
            cl.check_equal(cl.read(buffers[index], np.uint32, queue), expected, f"the buffer of context {index}")

    cl.subtest("in turns", check_alternating_launches)
    cl.subtest("in threads", check_threads, cl, lambda index: objects[index % 2])
