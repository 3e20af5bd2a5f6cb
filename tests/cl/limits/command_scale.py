"""Long chains of events, long wait lists, and many queues and contexts (API 4.4, 5.1 and 5.11)."""

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.spec import CL
from piglit_cl.testing.c_integers import INTEGER_MACROS, mix_words
from piglit_cl.testing.operands import generate_values
from piglit_cl.testing.waiting import start_in_background

from ._memory_budget import select_by_depth, skip_if_out_of_resources

SOURCE = INTEGER_MACROS + "kernel void update(global uint *data, uint k) { data[k + 1] = MIX(data[k], k + 7); }"
#: One in this many commands of a long chain is a kernel. The others are copies, since a launch can take milliseconds.
KERNEL_PERIOD = 128
#: The counts of the CTS (multiple_device_context).
QUEUE_COUNT, CONTEXT_COUNT = 100, 4


def enqueue_update(cl, queue, kernel, index, wait_for=()):
    cl.set_arg(kernel, 1, np.uint32(index))
    cl.resources.has_launched_kernel = True
    return cl.enqueue("clEnqueueNDRangeKernel", queue, kernel, 1, None, [1], [1], wait_for=wait_for)


def check_chain(cl, queues, length, first_event=None, kernel_period=KERNEL_PERIOD):
    """Command k goes to the next queue, waits for command k - 1, and sets word k + 1 from word k.

    `first_event` delays the whole chain.
    """
    words = generate_values(cl.rng, np.uint32, length + 1)
    data, expected = cl.guarded(words), words[:1].tolist()
    kernel, events = cl.kernel(SOURCE, "update", data), [first_event] if first_event else []

    def enqueue_all():
        for k in range(length):
            queue = queues[k % len(queues)]
            if k % kernel_period:
                copy = queue, data, data, 4 * k, 4 * k + 4, 4
                events[:] = [cl.enqueue("clEnqueueCopyBuffer", *copy, wait_for=events)]
            else:
                events[:] = [enqueue_update(cl, queue, kernel, k, events)]
            expected.append(expected[k] if k % kernel_period else mix_words(expected[k], k + 7))
            # A command of another queue may wait for this event only after a flush (5.15).
            if len(queues) > 1:
                cl.flush(queue)

    if first_event:
        # No rule forbids an enqueue call to block while the queue is full, so the event is completed in any case.
        enqueuing = start_in_background(enqueue_all)
        cl.waiter.wait_for_future(enqueuing, cl.waiter.get_timeout())
        cl.clSetUserEventStatus(first_event, CL.COMPLETE)
        enqueuing.result()
    else:
        enqueue_all()
    cl.clWaitForEvents(1, events)
    cl.check_equal(data.read(), expected, "the word after each command")


@python_test("Event count", requires=Requires(version="1.1"))
def check_event_counts(cl):
    """No count is guaranteed, so a driver may run out of resources."""
    length = select_by_depth(cl, 256, 2048, 65536)

    def check_wait_list():
        """A copy waits for one write of each word."""
        queues, values = (cl.create_queue(), cl.create_queue()), generate_values(cl.rng, np.uint32, length)
        source, target = cl.buffer(~values), cl.output(np.uint32, length)
        cl.resources.hold_object(values)
        events = [
            cl.enqueue("clEnqueueWriteBuffer", queues[0], source, False, 4 * k, 4, values[k:]) for k in range(length)
        ]
        cl.flush(queues[0])
        copy = cl.enqueue("clEnqueueCopyBuffer", queues[1], source, target, 0, 0, values.nbytes, wait_for=events)
        cl.clWaitForEvents(length + 1, [*events, copy])
        cl.check_equal(target.read(), values, "the copied words")

    def run_case(body):
        with skip_if_out_of_resources(cl):
            body()

    for name, body in {
        "chain in one queue": lambda: check_chain(cl, [cl.create_queue()], length),
        "chain across two queues": lambda: check_chain(cl, [cl.create_queue(), cl.create_queue()], length // 4),
        "chain in an out-of-order queue": lambda: check_chain(
            cl, [cl.create_queue(CL.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)], length
        ),
        "chain after a user event": lambda: check_chain(cl, [cl.create_queue()], length // 4, cl.user_event()),
        "long wait list": check_wait_list,
    }.items():
        cl.subtest(name, run_case, body)


@python_test("Object count")
def check_object_counts(cl):
    def check_queues():
        check_chain(cl, [cl.create_queue() for _ in range(QUEUE_COUNT)], QUEUE_COUNT, kernel_period=1)

    def check_contexts():
        """The contexts exist at once, and each has its own program and buffer. The test's context is one of them."""
        launches = []
        for key in range(1, CONTEXT_COUNT):
            context = cl.clCreateContext(None, 1, [cl.device])
            queue, data = cl.create_queue(context=context), np.uint32([key, 0])
            buffer = cl.clCreateBuffer(context, CL.MEM_COPY_HOST_PTR, data.nbytes, data)
            kernel = cl.clCreateKernel(cl.program(SOURCE, context=context), "update")
            cl.set_arg(kernel, 0, buffer)
            enqueue_update(cl, queue, kernel, 0)
            launches.append((key, queue, buffer))
        check_chain(cl, [cl.create_queue()], 1)
        for key, queue, buffer in launches:
            cl.check_equal(cl.read(buffer, np.uint32, queue)[1], mix_words(key, 7), f"the result in context {key}")

    def check_buffers():
        values = generate_values(cl.rng, np.uint32, select_by_depth(cl, 256, 2048, 16384))
        out = cl.output(np.uint32, values.size)
        with skip_if_out_of_resources(cl):
            for k, buffer in enumerate([cl.buffer(values[k : k + 1]) for k in range(values.size)]):
                cl.clEnqueueCopyBuffer(cl.queue, buffer, out, 0, 4 * k, 4)
            cl.check_equal(out.read(), values, "the word of each buffer")

    cl.subtest(f"{QUEUE_COUNT} queues", check_queues)
    cl.subtest(f"{CONTEXT_COUNT} contexts", check_contexts)
    cl.subtest("many buffers", check_buffers)
