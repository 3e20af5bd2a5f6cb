"""The order of commands in a queue, between queues and between host threads."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from piglit_cl.api import ApiTest
from piglit_cl.testing.command_chain import CommandChain

from ._events import QUEUE_MODES, check_complete, check_not_started, flush_and_pause, set_complete
from ._queues import OUT_OF_ORDER

STAGE_COUNT = 12

order = ApiTest("Order of commands")
add_case = partial(order.add, spec="5.14")


def check_order(properties, use_events, use_user_event, cl):
    """Enqueue the stages on the queues in turn. If `use_events`, each stage waits for the event of the previous one."""
    queues = [cl.create_queue(bits) for bits in properties]
    chain = CommandChain(cl, STAGE_COUNT, use_kernels="compiler" in cl.info.features)
    user_events = [cl.user_event()] if use_user_event else []
    events, wait_for = [], user_events
    for index in range(STAGE_COUNT):
        queue = queues[index % len(queues)]
        events.append(chain.enqueue_stage(queue, *wait_for))
        wait_for = events[-1:] if use_events else []
        if len(queues) > 1:
            cl.flush(queue)
    events.append(chain.enqueue_final_read(queues[0], *wait_for))
    for user_event in user_events:
        flush_and_pause(cl, *queues)
        for index, event in enumerate(events):
            check_not_started(cl, event, f"command {index}")
        chain.check_read_pending()
        set_complete(cl, user_event)
    cl.wait_for_events(events[-1])
    chain.check_final_data()
    check_complete(cl, *events)


for name, properties, use_events in (
    ("an in-order queue keeps the order", [0], False),
    ("events order an out-of-order queue", [OUT_OF_ORDER], True),
    ("events order three in-order queues", [0, 0, 0], True),
    ("events order queues of both kinds", [0, OUT_OF_ORDER, OUT_OF_ORDER], True),
):
    add_case(name, partial(check_order, properties, use_events, False))
    add_case(f"{name} behind a user event", partial(check_order, properties, use_events, True))


def check_waits_for_every_event(properties, last_index, cl):
    queue, chain = cl.create_queue(properties), CommandChain(cl, 0)
    user_events = [cl.user_event() for _ in range(3)]
    event = chain.enqueue_final_read(queue, *user_events)
    for user_event in user_events[:last_index] + user_events[last_index + 1 :]:
        set_complete(cl, user_event)
    flush_and_pause(cl, queue)
    check_not_started(cl, event, "the command")
    set_complete(cl, user_events[last_index])
    cl.wait_for_events(event)
    chain.check_final_data()


for name, properties in QUEUE_MODES.items():
    for last_index, position in enumerate(("first", "middle", "last")):
        add_case(
            f"a command in {name} waits for its {position} event",
            partial(check_waits_for_every_event, properties, last_index),
        )


@order.case("one event releases commands in several queues", spec="5.11")
def check_event_shared_by_queues(cl):
    chains = {cl.create_queue(): CommandChain(cl, 0) for _ in range(3)}
    user_event = cl.user_event()
    events = [chain.enqueue_final_read(queue, user_event) for queue, chain in chains.items()]
    cl.flush(*chains)
    set_complete(cl, user_event)
    cl.wait_for_events(*events)
    for chain in chains.values():
        chain.check_final_data()


@order.case("a waiting queue does not hold up another", spec="5.1")
def check_queues_independent(cl):
    other_queue, blocked_chain, ready_chain = cl.create_queue(), CommandChain(cl, 1), CommandChain(cl, 1)
    waiting = blocked_chain.enqueue_stage(cl.queue, cl.user_event())
    cl.flush(cl.queue)
    ready_chain.enqueue_stage(other_queue)
    cl.wait_for_events(ready_chain.enqueue_final_read(other_queue))
    ready_chain.check_final_data()
    check_not_started(cl, waiting, "the command of the first queue")


def check_threads(share_queue, cl):
    chains = [CommandChain(cl, STAGE_COUNT) for _ in range(4)]
    queues = [cl.queue if share_queue else cl.create_queue() for _ in chains]

    def run_chain(chain, queue):
        for _ in range(STAGE_COUNT):
            chain.enqueue_stage(queue)
        cl.wait_for_events(chain.enqueue_final_read(queue))

    with ThreadPoolExecutor(len(chains)) as pool:
        list(pool.map(run_chain, chains, queues))
    for chain in chains:
        chain.check_final_data()


order.add("host threads with a queue each", partial(check_threads, False), spec="appendix A", version="1.1")
order.add("host threads that share a queue", partial(check_threads, True), spec="appendix A", version="1.1")
