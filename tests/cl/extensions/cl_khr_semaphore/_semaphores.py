"""Creating, signaling and waiting on binary semaphores, and the orderings that they must enforce.

A wait is always enqueued after its signal, and a signal after the previous wait: other orders are undefined.
"""

from functools import partial

from piglit_cl.api.bundled_tests.api._queues import OUT_OF_ORDER

from piglit_cl.api import CL
from piglit_cl.testing.command_chain import CommandChain
from piglit_cl.testing.devices import list_all_devices

EXTENSION = "cl_khr_semaphore"
CREATE = "clCreateSemaphoreWithPropertiesKHR"
SIGNAL, WAIT = "clEnqueueSignalSemaphoresKHR", "clEnqueueWaitSemaphoresKHR"
BINARY = [CL.SEMAPHORE_TYPE_KHR, CL.SEMAPHORE_TYPE_BINARY_KHR]
QUEUE_KINDS = {"in-order": 0, "out-of-order": OUT_OF_ORDER}
#: The name of the device list in revision 0.9.0, which cl.xml no longer has.
_DEVICE_HANDLE_LIST_KHR = 0x2051


def make_device_list(cl, *devices):
    name = CL.SEMAPHORE_DEVICE_HANDLE_LIST_KHR if cl.get_revision(EXTENSION) >= (0, 9, 1) else _DEVICE_HANDLE_LIST_KHR
    return [name, *devices, CL.SEMAPHORE_DEVICE_HANDLE_LIST_END_KHR]


def require_creation(cl):
    """With revision 0.9.0 of cl_khr_external_semaphore, a driver may create semaphores only by import."""
    external = "cl_khr_external_semaphore"
    may_fail = external in cl.info.extensions and cl.get_revision(external) == (0, 9, 0)
    if may_fail and not cl.attempt(CREATE, cl.context, [*BINARY, 0]).value:
        cl.skip("the driver creates semaphores only from external handles")


def create_semaphore(cl, *properties, context=None):
    require_creation(cl)
    return cl.call_checked(CREATE, context or cl.context, [*BINARY, *properties, 0])


def enqueue_operation(cl, name, queue, *semaphores, wait_for=(), payloads=None):
    """Return the event. The call may block until earlier operations on the semaphores have run."""
    return cl.promptly(partial(cl.enqueue, name, queue, len(semaphores), list(semaphores), payloads, wait_for=wait_for))


def run_operation(cl, name, *semaphores, queue=None, payloads=None):
    cl.wait_for_events(enqueue_operation(cl, name, queue or cl.queue, *semaphores, payloads=payloads))


def check_payload(cl, semaphore, expected, when):
    cl.check_equal(cl.get(semaphore, "CL_SEMAPHORE_PAYLOAD_KHR"), expected, f"CL_SEMAPHORE_PAYLOAD_KHR {when}")


def check_platform_list(cl, suffix, extension):
    """The list CL_PLATFORM_`suffix` has the values that the lists CL_DEVICE_`suffix` of all devices share."""
    actual = cl.get(cl.platform, f"CL_PLATFORM_{suffix}")
    device_lists = [
        set(
            cl.get(device, f"CL_DEVICE_{suffix}") if extension in cl.get(device, "CL_DEVICE_EXTENSIONS").split() else ()
        )
        for device in list_all_devices(cl)
    ]
    expected = sorted(set.intersection(*device_lists))
    cl.check_equal(str(sorted(set(actual))), str(expected), f"CL_PLATFORM_{suffix}")


def check_wait_blocks(cl, signaled, waited, signal_queue, wait_queue, delayed_index=0):
    """One wait on all of `waited` stays pending while the signal of `signaled[delayed_index]` is."""
    blocking_event = cl.user_event()

    def enqueue_commands():
        for semaphore in signaled[:delayed_index] + signaled[delayed_index + 1 :]:
            cl.enqueue(SIGNAL, signal_queue, 1, [semaphore])
        cl.enqueue(SIGNAL, signal_queue, 1, [signaled[delayed_index]], wait_for=[blocking_event])
        cl.clFlush(signal_queue)
        return cl.enqueue(WAIT, wait_queue, len(waited), waited)

    def check_pending(event):
        status = cl.get_event_status(event)
        cl.check(status > CL.COMPLETE, f"the wait has status {status} before the signal")

    event = cl.run_while_blocked(blocking_event, enqueue_commands, [wait_queue], check_pending, may_block=True)
    cl.flush(signal_queue)
    cl.wait_for_events(event)
    cl.check_equal(cl.get_event_status(event), CL.COMPLETE, "the status of the wait")


def check_data_order(cl, signaled, waited, properties, use_barriers=False):
    """A read in one queue sees the result of a kernel and a copy in another, which a user event delays."""
    producer, consumer = cl.create_queue(properties), cl.create_queue(properties)
    chain, blocking_event = CommandChain(cl, 2, "compiler" in cl.info.features), cl.user_event()
    last_stage = chain.enqueue_stage(producer, chain.enqueue_stage(producer, blocking_event))

    def make_wait_list(queue, event):
        """Return the wait list that orders the next command of `queue` after `event`."""
        if use_barriers:
            cl.clEnqueueBarrierWithWaitList(queue)
        return [event] if properties & OUT_OF_ORDER and not use_barriers else []

    def enqueue_commands():
        cl.enqueue(SIGNAL, producer, 1, [signaled], wait_for=make_wait_list(producer, last_stage))
        cl.clFlush(producer)
        return chain.enqueue_final_read(consumer, *make_wait_list(consumer, cl.enqueue(WAIT, consumer, 1, [waited])))

    read = cl.run_while_blocked(
        blocking_event, enqueue_commands, [consumer], lambda event: chain.check_read_pending(), may_block=True
    )
    cl.flush(producer)
    cl.wait_for_events(read)
    chain.check_final_data()


def check_reuse(cl, signaled, waited, properties, round_count=10):
    """Stages alternate between two queues, and only the semaphore orders them."""
    queues = [cl.create_queue(properties), cl.create_queue(properties)]
    chain, wait_events = CommandChain(cl, round_count, "compiler" in cl.info.features), []
    for index in range(round_count):
        producer, consumer = queues[index % 2], queues[1 - index % 2]
        stage = chain.enqueue_stage(producer, *wait_events)
        enqueue_operation(cl, SIGNAL, producer, signaled, wait_for=[stage])
        cl.flush(producer)
        wait_events = [enqueue_operation(cl, WAIT, consumer, waited)]
    cl.wait_for_events(chain.enqueue_final_read(consumer, *wait_events))
    chain.check_final_data()


def add_ordering_cases(test, create_pair):
    """`create_pair(cl)` returns a semaphore to signal and one to wait on, which share a payload."""
    for kind, properties in QUEUE_KINDS.items():

        @test.case(f"a wait follows a signal in one {kind} queue")
        def check_one_queue(cl, properties=properties):
            (signaled, waited), queue = create_pair(cl), cl.create_queue(properties)
            events = enqueue_operation(cl, SIGNAL, queue, signaled), enqueue_operation(cl, WAIT, queue, waited)
            cl.promptly(partial(cl.clFinish, queue))
            cl.check_equal([cl.get_event_status(event) for event in events], CL.COMPLETE, "the statuses")

        @test.case(f"a wait blocks until the signal in another {kind} queue")
        def check_two_queues(cl, properties=properties):
            signaled, waited = create_pair(cl)
            check_wait_blocks(cl, [signaled], [waited], cl.create_queue(properties), cl.create_queue(properties))

        test.add(
            f"orders commands across {kind} queues",
            lambda cl, properties=properties: check_data_order(cl, *create_pair(cl), properties),
        )
        test.add(
            f"can be reused across {kind} queues",
            lambda cl, properties=properties: check_reuse(cl, *create_pair(cl), properties),
        )
    test.add(
        "orders commands across out-of-order queues with barriers",
        lambda cl: check_data_order(cl, *create_pair(cl), OUT_OF_ORDER, use_barriers=True),
    )

    @test.case("a wait resets the semaphore")
    def check_second_wait_blocks(cl):
        signaled, waited = create_pair(cl)
        run_operation(cl, SIGNAL, signaled)
        run_operation(cl, WAIT, waited)
        check_wait_blocks(cl, [signaled], [waited], cl.create_queue(), cl.create_queue())

    for index in range(3):

        @test.case(f"a wait on three semaphores blocks on semaphore {index}")
        def check_multiple_wait(cl, index=index):
            signaled, waited = map(list, zip(*(create_pair(cl) for _ in range(3))))
            check_wait_blocks(cl, signaled, waited, cl.create_queue(), cl.create_queue(), index)

    @test.case("one signal releases waits on three semaphores")
    def check_multiple_signal(cl):
        signaled, waited = zip(*(create_pair(cl) for _ in range(3)))
        run_operation(cl, SIGNAL, *signaled)
        events = [enqueue_operation(cl, WAIT, cl.queue, semaphore) for semaphore in waited]
        cl.wait_for_events(*events)
        cl.check_equal([cl.get_event_status(event) for event in events], CL.COMPLETE, "the statuses of the waits")
