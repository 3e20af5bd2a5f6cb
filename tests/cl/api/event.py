"""Waiting for events, querying them, and their lifetime."""

from functools import partial

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.command_chain import CommandChain

from ._events import (
    ERROR_STATUS,
    QUEUE_MODES,
    check_blocks,
    check_complete,
    check_not_started,
    flush_and_pause,
    set_complete,
)

waiting = ApiTest("clWaitForEvents")
info = ApiTest("clGetEventInfo")
lifetime = ApiTest("clRetainEvent and clReleaseEvent")


@call("clWaitForEvents")
def wait_for_events(cl):
    return {"num_events": 2, "event_list": [rules.create_completed_event(cl), rules.create_completed_event(cl)]}


def with_second_event(make):
    return wait_for_events.with_arguments(event_list=lambda cl, args: [args["event_list"][0], make(cl)])


rules.basics(waiting, wait_for_events)
waiting.refuses(wait_for_events, CL.INVALID_VALUE, "no events", num_events=0)
waiting.refuses(wait_for_events, CL.INVALID_VALUE, "NULL event_list", {"version": "1.1"}, event_list=None)
waiting.refuses(wait_for_events, CL.INVALID_EVENT, "a NULL first event", num_events=1, event_list=[None])
waiting.refuses(with_second_event(lambda cl: None), CL.INVALID_EVENT, "a NULL second event")
waiting.refuses(
    with_second_event(lambda cl: rules.create_completed_event(cl.foreign)), CL.INVALID_CONTEXT, "events of two contexts"
)


def expect_failure(cl, *events):
    cl.expect(CL.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "clWaitForEvents", len(events), events)


def check_failed_event(index, cl):
    events = [rules.create_completed_event(cl)]
    events.insert(index, cl.create_failed_event())
    cl.promptly(lambda: expect_failure(cl, *events))


for index, name in enumerate(("first", "last")):
    waiting.add(
        f"CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST for a failed {name} event", partial(check_failed_event, index)
    )


@waiting.case("CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST for an event that fails meanwhile")
def check_failure_during_wait(cl):
    user_event = cl.user_event()
    cl.request_context_check()
    check_blocks(cl, lambda: expect_failure(cl, user_event), user_event, ERROR_STATUS)


@waiting.case("CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST for a terminated command")
def check_terminated_command(cl):
    user_event = cl.user_event()
    event = CommandChain(cl, 1).enqueue_stage(cl.queue, user_event)
    cl.request_context_check()
    cl.clSetUserEventStatus(user_event, ERROR_STATUS)
    cl.promptly(lambda: expect_failure(cl, event))


@waiting.case("blocks on a user event")
def check_wait_for_user_event(cl):
    user_event = cl.user_event()
    check_blocks(cl, lambda: cl.clWaitForEvents(1, [user_event]), user_event)


def check_wait_for_command(properties, cl):
    """The blocked command is at each index of the list in turn. Each command has its own queue."""
    for blocked_index in range(3):
        chains, user_event = [CommandChain(cl, 0) for _ in range(3)], cl.user_event()
        events = [
            chain.enqueue_final_read(cl.create_queue(properties), *[user_event] * (n == blocked_index))
            for n, chain in enumerate(chains)
        ]
        check_blocks(cl, partial(cl.clWaitForEvents, 3, events), user_event)
        for chain in chains:
            chain.check_final_data()
        check_complete(cl, *events)


for name, properties in QUEUE_MODES.items():
    waiting.add(f"blocks on a command of {name}", partial(check_wait_for_command, properties))


@waiting.case("takes an event twice")
def check_duplicate_event(cl):
    chain = CommandChain(cl, 0)
    event = chain.enqueue_final_read(cl.queue)
    cl.wait_for_events(event, event)
    chain.check_final_data()


@waiting.case("does not wait for a later command")
def check_later_command_ignored(cl):
    chain, blocked_chain, user_event = CommandChain(cl, 0), CommandChain(cl, 0), cl.user_event()
    first, later = chain.enqueue_final_read(cl.queue), blocked_chain.enqueue_final_read(cl.queue, user_event)
    cl.promptly(lambda: cl.clWaitForEvents(1, [first]))
    chain.check_final_data()
    check_not_started(cl, later, "the later command")
    set_complete(cl, user_event)
    cl.wait_for_events(later)


@call("clGetEventInfo")
def get_event_info(cl):
    return {"event": rules.create_completed_event(cl), "param_name": CL.EVENT_COMMAND_QUEUE}


rules.info(info, get_event_info)


@info.case("CL_EVENT_COMMAND_QUEUE")
def check_command_queue(cl):
    chain, other_queue = CommandChain(cl, 2), cl.create_queue()
    for queue in (cl.queue, other_queue):
        event = chain.enqueue_stage(queue)
        cl.check_equal(cl.get(event, "CL_EVENT_COMMAND_QUEUE"), queue, "CL_EVENT_COMMAND_QUEUE")
        cl.wait_for_events(event)


@info.case("CL_EVENT_CONTEXT")
def check_context(cl):
    for fixture in (cl, cl.foreign):
        cl.check_equal(
            cl.get(rules.create_completed_event(fixture), "CL_EVENT_CONTEXT"), fixture.context, "CL_EVENT_CONTEXT"
        )


@info.case("CL_EVENT_COMMAND_TYPE")
def check_command_type(cl):
    chain = CommandChain(cl, 1)
    events = [chain.enqueue_stage(cl.queue), chain.enqueue_final_read(cl.queue)]
    types = [cl.get(event, "CL_EVENT_COMMAND_TYPE") for event in events]
    cl.wait_for_events(*events)
    cl.check_equal(types, [CL.COMMAND_COPY_BUFFER, CL.COMMAND_READ_BUFFER], "CL_EVENT_COMMAND_TYPE")


@info.case("CL_EVENT_REFERENCE_COUNT")
def check_reference_count(cl):
    count = cl.get(rules.create_completed_event(cl), "CL_EVENT_REFERENCE_COUNT")
    cl.check(1 <= count < 1 << 16, f"CL_EVENT_REFERENCE_COUNT of a new event is {count}")


@info.case("CL_EVENT_COMMAND_EXECUTION_STATUS after a blocking read")
def check_status_after_blocking_read(cl):
    check_complete(cl, rules.create_completed_event(cl))


@info.case("CL_EVENT_COMMAND_EXECUTION_STATUS only moves forward")
def check_status_progression(cl):
    event = CommandChain(cl, 1).enqueue_stage(cl.queue)
    statuses = [cl.get_event_status(event)]

    def has_ended():
        statuses.append(cl.get_event_status(event))
        return statuses[-1] <= CL.COMPLETE

    cl.flush(cl.queue)
    cl.wait_until(has_ended)
    is_monotonic = (
        statuses == sorted(statuses, reverse=True) and statuses[0] <= CL.QUEUED and statuses[-1] == CL.COMPLETE
    )
    cl.check(is_monotonic, f"the statuses were {statuses[:20]}")


def create_stable_event(cl):
    """Return an event with a stable reference count. A driver may release its references after the command ends."""
    queue = cl.create_queue()
    event = CommandChain(cl, 1).enqueue_stage(queue)
    cl.clFinish(queue)
    cl.clReleaseCommandQueue(queue)
    # A driver may also keep a reference permanently. The count is then stable at the timeout.
    cl.wait_until(lambda: cl.get(event, "CL_EVENT_REFERENCE_COUNT") == 1)
    return event


rules.reference_counting(lifetime, "Event", create_stable_event, "CL_EVENT_REFERENCE_COUNT")


@lifetime.case("a retained event survives a release")
def check_retained_event(cl):
    chain = CommandChain(cl, 1)
    event = chain.enqueue_stage(cl.queue)
    cl.clRetainEvent(event)
    cl.clReleaseEvent(event)
    cl.wait_for_events(chain.enqueue_final_read(cl.queue, event))
    check_complete(cl, event)
    chain.check_final_data()


@lifetime.case("an event outlives its queue")
def check_event_outlives_queue(cl):
    queue, chain = cl.create_queue(), CommandChain(cl, 1)
    event = chain.enqueue_stage(queue)
    cl.clReleaseCommandQueue(queue)
    cl.wait_for_events(chain.enqueue_final_read(cl.queue, event))
    check_complete(cl, event)
    chain.check_final_data()


@lifetime.case("a released event still orders commands")
def check_released_event_ordering(cl):
    other_queue, chain, user_event = cl.create_queue(), CommandChain(cl, 1), cl.user_event()
    first = chain.enqueue_stage(other_queue, user_event)
    cl.flush(other_queue)
    last = chain.enqueue_final_read(cl.queue, first)
    cl.promptly(lambda: cl.clReleaseEvent(first))
    flush_and_pause(cl, cl.queue)
    check_not_started(cl, last, "the dependent command")
    set_complete(cl, user_event)
    cl.wait_for_events(last)
    chain.check_final_data()
