"""Callbacks on the status of an event."""

from functools import partial

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.command_chain import CommandChain
from piglit_cl.testing.waiting import CallTimeoutError

from ._events import ERROR_STATUS, flush_and_pause, set_complete

#: Each status, with the first version that supports a callback for it.
STATES = {"CL_SUBMITTED": (CL.SUBMITTED, "1.2"), "CL_RUNNING": (CL.RUNNING, "1.2"), "CL_COMPLETE": (CL.COMPLETE, "1.1")}
USER_DATA = 0x5EED0

callbacks = ApiTest("clSetEventCallback")


@call("clSetEventCallback")
def set_callback(cl):
    return {
        "event": rules.create_completed_event(cl),
        "command_exec_callback_type": CL.COMPLETE,
        "pfn_notify": cl.callback("pip"),
    }


rules.basics(callbacks, set_callback)
callbacks.refuses(set_callback, CL.INVALID_VALUE, "NULL pfn_notify", pfn_notify=None)
for name, state in (
    ("CL_QUEUED", CL.QUEUED),
    ("an error status", ERROR_STATUS),
    ("an unknown status", rules.INVALID_ENUM),
):
    callbacks.refuses(set_callback, CL.INVALID_VALUE, name, command_exec_callback_type=state)


def register_callback(cl, event, state=CL.COMPLETE, action=None):
    callback = cl.callback("pip", action)
    cl.clSetEventCallback(event, state, callback, USER_DATA)
    return callback


def get_callback_status(cl, callback, event):
    """Check that `callback` is called exactly once, and return its status argument."""
    cl.check(callback.collect_calls(), "the callback was not called")
    cl.check_equal(len(callback.calls), 1, "the number of calls")
    ((actual_event, status, user_data),) = callback.calls
    cl.check_equal(actual_event or 0, event, "the callback's event")
    cl.check_equal(user_data or 0, USER_DATA, "the callback's user_data")
    return status


def check_called(cl, callback, event, state=CL.COMPLETE):
    """Before 2.2, the callback may receive a later status than the one that it was registered for."""
    status = get_callback_status(cl, callback, event)
    legal = [state] if cl.info.version >= (2, 2) else range(CL.COMPLETE, state + 1)
    cl.check(status in legal, f"the callback for status {state} was given status {status}")


def check_waiting_command(state, cl):
    chain, user_event = CommandChain(cl, 0), cl.user_event()
    event = chain.enqueue_final_read(cl.queue, user_event)
    callback = register_callback(cl, event, state)
    if state != CL.SUBMITTED:
        flush_and_pause(cl, cl.queue)
        cl.check(not callback.calls, "the callback was called while the command was waiting")
    set_complete(cl, user_event)
    cl.wait_for_events(event)
    check_called(cl, callback, event, state)


def check_finished_command(state, cl):
    """The status is final, so the driver may delay the callback until the event is destroyed."""
    queue = cl.create_queue()
    event = CommandChain(cl, 1).enqueue_stage(queue)
    cl.wait_for_events(event)
    callback = register_callback(cl, event, state)
    cl.clReleaseEvent(event)
    cl.clReleaseCommandQueue(queue)
    check_called(cl, callback, event, state)


def check_user_event(state, cl):
    event = cl.user_event()
    callback = register_callback(cl, event, state)
    if state != CL.SUBMITTED:
        cl.check(not callback.collect_calls(0), "the callback was called while the event was incomplete")
    set_complete(cl, event)
    check_called(cl, callback, event, state)


for name, (state, version) in STATES.items():
    callbacks.add(f"{name} of a waiting command", partial(check_waiting_command, state), version=version)
    callbacks.add(f"{name} of a command that has ended", partial(check_finished_command, state), version=version)
    callbacks.add(f"{name} of a user event", partial(check_user_event, state), version=version)


@callbacks.case("calls each registration once")
def check_multiple_registrations(cl):
    event, callback = CommandChain(cl, 1).enqueue_stage(cl.queue, user_event := cl.user_event()), cl.callback("pip")
    registered = [0, 8, 8, 16]
    for user_data in registered:
        cl.clSetEventCallback(event, CL.COMPLETE, callback, user_data)
    set_complete(cl, user_event)
    cl.wait_for_events(event)
    callback.collect_calls(len(registered))
    cl.check_equal(sorted(user_data or 0 for *_, user_data in callback.calls), registered, "the calls' user_data")


@callbacks.case("needs only a flush and outlives the release of the event")
def check_released_event(cl):
    event = CommandChain(cl, 1).enqueue_stage(cl.queue, user_event := cl.user_event())
    callback = register_callback(cl, event)
    cl.clReleaseEvent(event)
    set_complete(cl, user_event)
    cl.flush(cl.queue)
    check_called(cl, callback, event)


@callbacks.case("can complete a user event that another queue waits for")
def check_set_status_in_callback(cl):
    other_queue = cl.create_queue()
    chain = CommandChain(cl, 1)
    user_event = cl.user_event()
    second_user_event = cl.user_event()
    first, last = chain.enqueue_stage(cl.queue, user_event), chain.enqueue_final_read(other_queue, second_user_event)
    callback = register_callback(
        cl, first, action=lambda *_: cl.attempt("clSetUserEventStatus", second_user_event, CL.COMPLETE).code
    )
    cl.flush(other_queue)
    set_complete(cl, user_event)
    cl.wait_for_events(first)
    check_called(cl, callback, first)
    cl.check(callback.results == [CL.SUCCESS], f"clSetUserEventStatus in the callback gave {callback.results}")
    cl.wait_for_events(last)
    chain.check_final_data()


@callbacks.case("can enqueue a command")
def check_enqueue_in_callback(cl):
    queue, chain, user_event = cl.queue, CommandChain(cl, 1), cl.user_event()

    def enqueue_read(*_):
        event = chain.enqueue_final_read(queue)
        cl.clFlush(queue)
        return event

    first = chain.enqueue_stage(queue, user_event)
    callback = register_callback(cl, first, action=enqueue_read)
    set_complete(cl, user_event)
    cl.wait_for_events(first)
    if not callback.wait():
        raise CallTimeoutError(f"the callback did not return within timeout={cl.waiter.get_timeout():g} s")
    (last,) = callback.results
    cl.check(isinstance(last, int), f"in the callback: {last}")
    cl.wait_for_events(last)
    chain.check_final_data()


def check_error_status(use_command, cl):
    user_event = cl.user_event()
    event = CommandChain(cl, 0).enqueue_final_read(cl.queue, user_event) if use_command else user_event
    callback = register_callback(cl, event)
    cl.flush(cl.queue)
    cl.request_context_check()
    cl.promptly(lambda: cl.clSetUserEventStatus(user_event, ERROR_STATUS))
    status = get_callback_status(cl, callback, event)
    cl.check(status < 0, f"the callback was given status {status} in place of an error")


callbacks.add("gives an error for a failed user event", partial(check_error_status, False))
callbacks.add("gives an error for a terminated command", partial(check_error_status, True))


def run_in_callback(cl, use_command, action):
    """Return the event, and the result of `action(event)` in its CL_COMPLETE callback."""
    user_event = cl.user_event()
    event = CommandChain(cl, 0).enqueue_final_read(cl.queue, user_event) if use_command else user_event
    callback = register_callback(cl, event, action=lambda *_: action(event))
    cl.promptly(lambda: cl.clSetUserEventStatus(user_event, CL.COMPLETE))
    cl.flush(cl.queue)
    if not callback.wait():
        raise CallTimeoutError(f"the callback did not return within timeout={cl.waiter.get_timeout():g} s")
    if isinstance(result := callback.results[0], Exception):
        raise result
    return event, result


def check_query_in_callback(use_command, cl):
    def query_context(event):
        cl.clRetainEvent(event)
        context = cl.get(event, "CL_EVENT_CONTEXT")
        cl.clReleaseEvent(event)
        return context

    _, context = run_in_callback(cl, use_command, query_context)
    cl.check(context == cl.context, "CL_EVENT_CONTEXT is wrong in the callback")


def check_registration_in_callback(use_command, cl):
    """The driver may delay the second callback until the event is destroyed."""
    second = cl.callback("pip")
    event, _ = run_in_callback(
        cl, use_command, lambda event: cl.clSetEventCallback(event, CL.COMPLETE, second, USER_DATA)
    )
    cl.clReleaseEvent(event)
    cl.clReleaseCommandQueue(cl.queue)
    check_called(cl, second, event)


def check_release_in_callback(use_command, cl):
    """A use after free needs many rounds to show."""
    codes = [
        run_in_callback(cl, use_command, lambda event: cl.attempt("clReleaseEvent", event).code)[1] for _ in range(100)
    ]
    cl.check_equal(codes, CL.SUCCESS, "the results of clReleaseEvent")


for name, use_command in (("its user event", False), ("its command's event", True)):
    callbacks.add(f"can retain and query {name}", partial(check_query_in_callback, use_command))
    callbacks.add(f"can register a callback on {name}", partial(check_registration_in_callback, use_command))
    callbacks.add(f"can release the last reference to {name}", partial(check_release_in_callback, use_command))
