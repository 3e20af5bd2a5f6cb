"""Kernels that depend on one another, within and across command-queues (API 5.11 to 5.15)."""

from functools import partial

import numpy as np

from piglit_cl import python_test
from piglit_cl.api import CL

from ._hash_kernels import (
    SOURCE,
    compute_expected_combination,
    compute_expected_hash,
    enqueue_combine,
    enqueue_hash_update,
    generate_words,
)


@python_test("Flush after enqueue kernel")
def check_flush_after_enqueue(cl):
    """clFlush issues the kernels, so they finish without a blocking call on their queue."""
    program = cl.build(SOURCE)

    def enqueue_and_flush(keys):
        queue, values = cl.create_queue(), generate_words(cl)
        buffer = cl.buffer(values)
        for key in keys:
            event = enqueue_hash_update(cl, queue, program, buffer, key)
            cl.clFlush(queue)
        return queue, buffer, event, compute_expected_hash(values, *keys)

    def check_blocking_read(keys):
        queue, buffer, _, expected = enqueue_and_flush(keys)
        cl.check_equal(cl.read(buffer, np.uint32, queue), expected, "the buffer")

    def check_polling():
        _, buffer, event, expected = enqueue_and_flush([5])
        cl.wait_until(lambda: cl.get_event_status(event) <= CL.COMPLETE)
        status = cl.get_event_status(event)
        cl.check(status == CL.COMPLETE, f"expected CL_COMPLETE after the flush, got the status {status}")
        # A query that returns CL_COMPLETE is not a synchronization point.
        cl.wait_for_events(event)
        cl.check_equal(cl.read(buffer, np.uint32), expected, "the buffer")

    cl.subtest("one kernel", check_blocking_read, [3])
    cl.subtest("each of many kernels", check_blocking_read, range(50))
    cl.subtest("completes while the host polls", check_polling)


def check_chain(cl, program, queues):
    """Each kernel waits for the previous one, and is enqueued on the next queue."""
    values = generate_words(cl)
    buffer, wait_for = cl.buffer(values), []
    for key in range(24):
        queue = queues[key % len(queues)]
        wait_for = [enqueue_hash_update(cl, queue, program, buffer, key, wait_for)]
        cl.clFlush(queue)
    result = np.zeros_like(values)
    cl.enqueue("clEnqueueReadBuffer", queues[0], buffer, True, 0, result.nbytes, result, wait_for=wait_for)
    cl.check_equal(result, compute_expected_hash(values, *range(24)), "the buffer")


def check_graph(cl, program, queues):
    """Each kernel combines the results of two earlier kernels, and waits only for those."""
    values = [generate_words(cl) for _ in range(3)]
    buffers, events = [cl.buffer(words) for words in values], {}
    for node in range(3, 24):
        a, b = cl.rng.choice(node, 2, replace=False)
        values.append(compute_expected_combination(values[a], values[b]))
        buffers.append(cl.buffer(~values[node]))
        queue, wait_for = queues[node % len(queues)], [events[source] for source in (a, b) if source in events]
        events[node] = enqueue_combine(cl, queue, program, buffers[a], buffers[b], buffers[node], wait_for)
        cl.clFlush(queue)
    cl.wait_for_events(*events.values())
    for node, buffer in enumerate(buffers):
        cl.check_equal(cl.read(buffer, np.uint32, queues[0]), values[node], f"buffer {node}")


def check_transfers(cl, program, queues):
    """A user event blocks a write, a kernel, a copy, a kernel and a read until all are enqueued."""
    cl.require(version="1.1")
    values = generate_words(cl)
    first, second, result, size = cl.buffer(~values), cl.buffer(~values), ~values, values.nbytes
    commands = [
        partial(cl.enqueue, "clEnqueueWriteBuffer", buffer=first, blocking_write=False, size=size, ptr=values),
        partial(enqueue_hash_update, cl, program=program, buffer=first, key=1),
        partial(cl.enqueue, "clEnqueueCopyBuffer", src_buffer=first, dst_buffer=second, size=size),
        partial(enqueue_hash_update, cl, program=program, buffer=second, key=2),
        partial(cl.enqueue, "clEnqueueReadBuffer", buffer=second, blocking_read=False, size=size, ptr=result),
    ]
    event = user_event = cl.user_event()
    for index, enqueue_command in enumerate(commands):
        event = enqueue_command(queues[index % len(queues)], wait_for=[event])
    cl.clSetUserEventStatus(user_event, CL.COMPLETE)
    for queue in queues:
        cl.clFlush(queue)
    cl.wait_for_events(event)
    cl.check_equal(result, compute_expected_hash(values, 1, 2), "the result")


def check_rounds(cl, program, queues):
    """Independent kernels without wait lists. Only a barrier on each queue separates consecutive rounds."""
    values = [generate_words(cl) for _ in range(6)]
    buffers = [cl.buffer(words) for words in values]
    barrier = "clEnqueueBarrierWithWaitList" if cl.info.version >= (1, 2) else "clEnqueueBarrier"
    for key in range(4):
        for index, buffer in enumerate(buffers):
            enqueue_hash_update(cl, queues[index % len(queues)], program, buffer, key)
        for queue in queues:
            cl.call_checked(barrier, queue)
    for queue in queues:
        cl.clFinish(queue)
    for index, buffer in enumerate(buffers):
        cl.check_equal(cl.read(buffer, np.uint32), compute_expected_hash(values[index], *range(4)), f"buffer {index}")


SCENARIOS = {"chain": check_chain, "graph": check_graph, "transfers": check_transfers, "rounds": check_rounds}


def run_scenarios(cl, queue_count, properties, suffix=""):
    program = cl.build(SOURCE)

    def run_scenario(check_scenario):
        check_scenario(cl, program, [cl.create_queue(properties) for _ in range(queue_count)])

    for name, check_scenario in SCENARIOS.items():
        cl.subtest(name + suffix, run_scenario, check_scenario)


@python_test("Several queues")
def check_several_queues(cl):
    run_scenarios(cl, 3, 0)


@python_test("Out-of-order queues")
def check_out_of_order_queues(cl):
    properties = CL.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
    if not cl.limits.queue_properties & properties:
        cl.skip("needs out-of-order queues")
    run_scenarios(cl, 1, properties, " in one queue")
    run_scenarios(cl, 2, properties, " in two queues")
