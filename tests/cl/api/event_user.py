"""User events."""

from functools import partial

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.command_chain import CommandChain

from ._events import ERROR_STATUS, QUEUE_MODES, check_complete, check_not_started, flush_and_pause, set_complete

create = ApiTest("clCreateUserEvent")
setting = ApiTest("clSetUserEventStatus")

rules.basics(create, call("clCreateUserEvent")(lambda cl: {"context": cl.context}))


def check_initial_value(query, expected, cl):
    cl.check_equal(cl.get(cl.user_event(), query), expected(cl), query)


for query, expected in {
    "CL_EVENT_COMMAND_QUEUE": lambda cl: 0,
    "CL_EVENT_CONTEXT": lambda cl: cl.context,
    "CL_EVENT_COMMAND_TYPE": lambda cl: CL.COMMAND_USER,
    "CL_EVENT_COMMAND_EXECUTION_STATUS": lambda cl: CL.SUBMITTED,
}.items():
    create.add(query, partial(check_initial_value, query, expected))

rules.reference_counting(create, "Event", lambda cl: cl.user_event(), "CL_EVENT_REFERENCE_COUNT")


@call("clSetUserEventStatus")
def set_status(cl):
    return {"event": cl.user_event(), "execution_status": CL.COMPLETE}


rules.basics(setting, set_status)
# The status of a finished command is also final, which is CL_INVALID_OPERATION.
setting.refuses(
    set_status,
    [CL.INVALID_EVENT, CL.INVALID_OPERATION],
    "the event of a command that has ended",
    event=lambda cl, args: rules.create_completed_event(cl),
)
setting.refuses(
    set_status,
    CL.INVALID_EVENT,
    "the event of a waiting command",
    event=lambda cl, args: CommandChain(cl, 1).enqueue_stage(cl.queue, args["event"]),
)
for name, status in {"CL_QUEUED": CL.QUEUED, "CL_SUBMITTED": CL.SUBMITTED, "CL_RUNNING": CL.RUNNING, "99": 99}.items():
    setting.refuses(set_status, CL.INVALID_VALUE, f"the status {name}", execution_status=status)


def create_event_with_status(cl, status):
    event = cl.user_event()
    if status < 0:
        cl.request_context_check()
    cl.clSetUserEventStatus(event, status)
    return event


def check_status(status, cl):
    cl.check_equal(cl.get_event_status(create_event_with_status(cl, status)), status, "the status")


def check_second_status_rejected(first, second, cl):
    event = create_event_with_status(cl, first)
    cl.expect(CL.INVALID_OPERATION, "clSetUserEventStatus", event, second)
    cl.check_equal(cl.get_event_status(event), first, "the status after the rejected call")


FINAL_STATUSES = {"CL_COMPLETE": CL.COMPLETE, "an error": ERROR_STATUS}
for name, status in FINAL_STATUSES.items():
    setting.add(f"sets {name}", partial(check_status, status))
    for next_name, second in FINAL_STATUSES.items():
        setting.add(
            f"CL_INVALID_OPERATION for {next_name} after {name}", partial(check_second_status_rejected, status, second)
        )


def check_command_unblocked(properties, cl):
    queue, chain, user_event = cl.create_queue(properties), CommandChain(cl, 0), cl.user_event()
    event = chain.enqueue_final_read(queue, user_event)
    flush_and_pause(cl, queue)
    check_not_started(cl, event, "the command")
    chain.check_read_pending()
    set_complete(cl, user_event)
    cl.wait_for_events(event)
    chain.check_final_data()


def check_commands_terminated(properties, count, cl):
    queue = cl.create_queue(properties)
    chains = [CommandChain(cl, 0) for _ in range(count)]
    user_event = cl.user_event()
    events = [chain.enqueue_final_read(queue, user_event) for chain in chains]
    cl.flush(queue)
    cl.request_context_check()
    cl.promptly(lambda: cl.clSetUserEventStatus(user_event, ERROR_STATUS))
    for event, chain in zip(events, chains):
        cl.promptly(partial(cl.attempt, "clWaitForEvents", 1, [event]))
        status = cl.get_event_status(event)
        cl.check(status < 0, f"a command that waits for a failed event has status {status}")
        chain.check_read_pending()


for name, properties in QUEUE_MODES.items():
    setting.add(f"releases a command of {name}", partial(check_command_unblocked, properties))
    setting.add(f"terminates a waiting command of {name}", partial(check_commands_terminated, properties, 1))
    setting.add(f"terminates all waiting commands of {name}", partial(check_commands_terminated, properties, 2))


@setting.case("an event that is already complete holds nothing up")
def check_already_complete(cl):
    chain = CommandChain(cl, 0)
    event = chain.enqueue_final_read(cl.queue, create_event_with_status(cl, CL.COMPLETE))
    cl.wait_for_events(event)
    check_complete(cl, event)
    chain.check_final_data()
