"""Signaling and waiting on semaphores (API 5.13)."""

from functools import partial

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.spec.requirements import Requires
from piglit_cl.testing.devices import find_two_devices

from ._semaphores import (
    EXTENSION,
    SIGNAL,
    WAIT,
    add_ordering_cases,
    create_semaphore,
    enqueue_operation,
    make_device_list,
    run_operation,
)

REQUIRES = Requires(extensions=EXTENSION)


def prepare_semaphore(cl, name, semaphore, queue=None):
    """Signal the semaphore for a wait, so that the wait ends even if the driver wrongly accepts it."""
    if name == WAIT:
        run_operation(cl, SIGNAL, semaphore, queue=queue)
    return semaphore


def make_arguments(name, cl):
    semaphore = prepare_semaphore(cl, name, create_semaphore(cl))
    return {"command_queue": cl.queue, "num_sema_objects": 1, "sema_objects": [semaphore]}


def check_unlisted_device(name, cl):
    devices = find_two_devices(cl)
    context = cl.clCreateContext(None, 2, devices)
    listed_queue, other_queue = (cl.clCreateCommandQueue(context, device, 0) for device in devices)
    semaphore = create_semaphore(cl, *make_device_list(cl, devices[0]), context=context)
    cl.expect(CL.INVALID_COMMAND_QUEUE, name, other_queue, 1, [prepare_semaphore(cl, name, semaphore, listed_queue)])


def check_failed_event(valid, cl):
    args = valid.make_arguments(cl) | {"num_events_in_wait_list": 1, "event_wait_list": [cl.create_failed_event()]}
    cl.promptly(partial(cl.expect, CL.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, valid.name, **args))


def create_command_test(name, command_type):
    test, valid = ApiTest(name, requires=REQUIRES), call(name)(partial(make_arguments, name))
    rules.command(test, valid, command_type, may_block=True, foreign=["sema_objects"])
    test.refuses(valid, CL.INVALID_VALUE, "a count of 0", num_sema_objects=0)
    test.refuses(valid, CL.INVALID_SEMAPHORE_KHR, "a NULL semaphore", sema_objects=[None])
    test.refuses(
        valid,
        CL.INVALID_SEMAPHORE_KHR,
        "a NULL semaphore after a valid one",
        num_sema_objects=2,
        sema_objects=lambda cl, args: [*args["sema_objects"], None],
    )
    test.add("CL_INVALID_COMMAND_QUEUE for a device outside the device list", partial(check_unlisted_device, name))
    test.add("CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST for a failed event", partial(check_failed_event, valid))
    return test


signaling = create_command_test(SIGNAL, CL.COMMAND_SEMAPHORE_SIGNAL_KHR)
waiting = create_command_test(WAIT, CL.COMMAND_SEMAPHORE_WAIT_KHR)
add_ordering_cases(waiting, lambda cl: (create_semaphore(cl),) * 2)


@waiting.case("ignores the payloads of binary semaphores")
def check_payloads_ignored(cl):
    semaphores = create_semaphore(cl), create_semaphore(cl)
    run_operation(cl, SIGNAL, *semaphores, payloads=[0, 5])
    event = enqueue_operation(cl, WAIT, cl.queue, *semaphores, payloads=[7, 1 << 40])
    cl.wait_for_events(event)
    cl.check_equal(cl.get_event_status(event), CL.COMPLETE, "the status of the wait")
