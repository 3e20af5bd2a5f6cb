"""Markers, barriers, and waiting for events in a queue. The entry points that 1.2 deprecates remain required."""

from functools import partial

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.command_chain import CommandChain

from ._events import QUEUE_MODES, check_complete, check_not_started, flush_and_pause, set_complete
from ._queues import add_device_queue_rule

marker = ApiTest("clEnqueueMarkerWithWaitList")
barrier = ApiTest("clEnqueueBarrierWithWaitList")
legacy_marker = ApiTest("clEnqueueMarker")
legacy_barrier = ApiTest("clEnqueueBarrier")
legacy_wait = ApiTest("clEnqueueWaitForEvents")


def make_queue_arguments(cl):
    return {"command_queue": cl.queue}


def check_pending(cl, event):
    status = cl.get_event_status(event)
    cl.check(status > CL.COMPLETE, f"the event has status {status} while the command before it is waiting")


def check_follows_earlier_commands(entry_point, properties, cl):
    """The blocked command is not the last, since an out-of-order queue may finish the last one first."""
    queue = cl.create_queue(properties)
    blocked_chain = CommandChain(cl, 0)
    ready_chain = CommandChain(cl, 0)
    user_event = cl.user_event()
    earlier = [blocked_chain.enqueue_final_read(queue, user_event), ready_chain.enqueue_final_read(queue)]
    event = cl.promptly(lambda: cl.enqueue(entry_point, queue))
    flush_and_pause(cl, queue)
    check_pending(cl, event)
    set_complete(cl, user_event)
    cl.wait_for_events(event)
    blocked_chain.check_final_data()
    ready_chain.check_final_data()
    check_complete(cl, *earlier)


def check_follows_other_queue(entry_point, properties, cl):
    queue, chain, user_event = cl.create_queue(properties), CommandChain(cl, 0), cl.user_event()
    wait_for = [rules.create_completed_event(cl), chain.enqueue_final_read(cl.queue, user_event)]
    cl.flush(cl.queue)
    event = cl.promptly(lambda: cl.enqueue(entry_point, queue, wait_for=wait_for))
    flush_and_pause(cl, queue)
    check_pending(cl, event)
    set_complete(cl, user_event)
    cl.wait_for_events(event)
    chain.check_final_data()


def check_later_commands_blocked(cl, queue, chain, user_event):
    """Check that the final read of `chain`, and an independent command, both wait for `user_event`."""
    unrelated = CommandChain(cl, 0)
    later = [chain.enqueue_final_read(queue), unrelated.enqueue_final_read(queue)]
    flush_and_pause(cl, queue)
    for event in later:
        check_not_started(cl, event, "a later command")
    set_complete(cl, user_event)
    cl.wait_for_events(*later)
    chain.check_final_data()
    unrelated.check_final_data()


def check_separates_commands(entry_point, properties, cl):
    queue = cl.create_queue(properties)
    chain = CommandChain(cl, 1)
    ready_chain = CommandChain(cl, 1)
    user_event = cl.user_event()
    chain.enqueue_stage(queue, user_event)
    ready_chain.enqueue_stage(queue)
    cl.promptly(lambda: cl.call_checked(entry_point, queue))
    check_later_commands_blocked(cl, queue, chain, user_event)


def check_wait_list_blocks(entry_point, properties, cl):
    for index in (1, 0):
        queue, chain, user_event = cl.create_queue(properties), CommandChain(cl, 1), cl.user_event()
        wait_for = [rules.create_completed_event(cl)]
        wait_for.insert(index, chain.enqueue_stage(cl.queue, user_event))
        cl.flush(cl.queue)
        cl.promptly(partial(cl.call_checked, entry_point, queue, len(wait_for), wait_for))
        check_later_commands_blocked(cl, queue, chain, user_event)


def add_scenario(name, scenario, *tests):
    for test in tests:
        for kind, properties in QUEUE_MODES.items():
            test.add(f"{name} {kind}", partial(scenario, test.name, properties))


def add_command_rules(test, command_type):
    valid = call(test.name)(make_queue_arguments)
    rules.command(test, valid, command_type)
    add_device_queue_rule(test, valid)


add_scenario("completes after the earlier commands of", check_follows_earlier_commands, marker, barrier, legacy_marker)
add_scenario("waits for another queue from", check_follows_other_queue, marker, barrier)
add_scenario("separates the commands of", check_separates_commands, barrier, legacy_barrier)
add_scenario("waits for its list before the later commands of", check_wait_list_blocks, barrier, legacy_wait)
add_command_rules(marker, CL.COMMAND_MARKER)
add_command_rules(barrier, CL.COMMAND_BARRIER)

marker_call = call("clEnqueueMarker")(lambda cl: make_queue_arguments(cl) | {"event": cl.make_poisoned_array(8)})
legacy_marker.refuses(marker_call, CL.INVALID_COMMAND_QUEUE, "NULL command_queue", command_queue=None)
legacy_marker.refuses(marker_call, CL.INVALID_VALUE, "NULL event", event=None)
# The 2.x specifications omit the deprecated entry points, and 1.1 has no device queues.
add_device_queue_rule(legacy_marker, marker_call, "3.0")


@legacy_marker.case("gives an event")
def check_marker_event(cl):
    event = cl.enqueue("clEnqueueMarker", cl.queue)
    cl.wait_for_events(event)
    check_complete(cl, event)
    cl.check_equal(cl.get(event, "CL_EVENT_COMMAND_TYPE"), CL.COMMAND_MARKER, "CL_EVENT_COMMAND_TYPE")
    cl.check_equal(cl.get(event, "CL_EVENT_COMMAND_QUEUE"), cl.queue, "CL_EVENT_COMMAND_QUEUE")


barrier_call = call("clEnqueueBarrier")(make_queue_arguments)
rules.basics(legacy_barrier, barrier_call)
add_device_queue_rule(legacy_barrier, barrier_call, "3.0")


@call("clEnqueueWaitForEvents")
def enqueue_wait(cl):
    return make_queue_arguments(cl) | {"num_events": 1, "event_list": [rules.create_completed_event(cl)]}


rules.basics(legacy_wait, enqueue_wait, foreign=["event_list"])
legacy_wait.refuses(enqueue_wait, CL.INVALID_VALUE, "no events", num_events=0)
legacy_wait.refuses(enqueue_wait, CL.INVALID_VALUE, "NULL event_list", event_list=None)
