"""Flushing and finishing a queue."""

from functools import partial

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.command_chain import CommandChain

from ._events import QUEUE_MODES, check_blocks, check_complete, check_not_started, set_complete
from ._queues import OUT_OF_ORDER, add_device_queue_rule

flushing = ApiTest("clFlush")
finishing = ApiTest("clFinish")


def add_basics(test):
    empty_queue_call = call(test.name)(lambda cl: {"command_queue": cl.queue})
    rules.basics(test, empty_queue_call)
    add_device_queue_rule(test, empty_queue_call)


add_basics(flushing)
add_basics(finishing)


def enqueue_chains(cl, queue):
    """Enqueue three independent chains. Return them and the events of their final reads."""
    chains = [CommandChain(cl, 1) for _ in range(3)]
    return chains, [chain.enqueue_final_read(queue, chain.enqueue_stage(queue)) for chain in chains]


def check_commands_issued(properties, issue, cl):
    """Poll the status after `issue`, since waiting for an event would also flush."""
    queue = cl.create_queue(properties)
    chains, events = enqueue_chains(cl, queue)
    cl.promptly(lambda: issue(cl, queue))
    cl.check(cl.wait_until(lambda: max(map(cl.get_event_status, events)) <= CL.COMPLETE), "the commands did not run")
    cl.wait_for_events(*events)
    for chain in chains:
        chain.check_final_data()


def check_commands_finished(properties, cl):
    queue = cl.create_queue(properties)
    chains, events = enqueue_chains(cl, queue)
    cl.promptly(lambda: cl.clFinish(queue))
    for chain in chains:
        chain.check_final_data()
    check_complete(cl, *events)


def check_finish_blocks(properties, should_flush, cl):
    """The blocked command is not the last, since an out-of-order queue may finish the last one first."""
    queue = cl.create_queue(properties)
    blocked_chain = CommandChain(cl, 0)
    ready_chain = CommandChain(cl, 0)
    user_event = cl.user_event()
    events = [blocked_chain.enqueue_final_read(queue, user_event), ready_chain.enqueue_final_read(queue)]
    if should_flush:
        cl.flush(queue)
    check_blocks(cl, lambda: cl.clFinish(queue), user_event)
    blocked_chain.check_final_data()
    ready_chain.check_final_data()
    check_complete(cl, *events)


for name, properties in QUEUE_MODES.items():
    flushing.add(
        f"issues the commands of {name}", partial(check_commands_issued, properties, lambda cl, q: cl.clFlush(q))
    )
    finishing.add(f"completes the commands of {name}", partial(check_commands_finished, properties))
    finishing.add(f"blocks on a waiting command of {name}", partial(check_finish_blocks, properties, False))
    finishing.add(f"blocks on a flushed command of {name}", partial(check_finish_blocks, properties, True))

# In an in-order queue, these would wait for the earlier commands in any case.
for name, issue in {
    "a blocking read": lambda cl, q: cl.clEnqueueReadBuffer(q, cl.buffer(4), True, 0, 4, cl.make_poisoned_array(4)),
    "a blocking write": lambda cl, q: cl.clEnqueueWriteBuffer(q, cl.buffer(4), True, 0, 4, cl.data(4)),
    "a blocking map": lambda cl, q: cl.clEnqueueMapBuffer(q, cl.buffer(4), True, CL.MAP_READ, 0, 4),
    "clWaitForEvents": lambda cl, q: cl.wait_for_events(CommandChain(cl, 0).enqueue_final_read(q)),
}.items():
    flushing.add(f"is implied by {name}", partial(check_commands_issued, OUT_OF_ORDER, issue))


@flushing.case("issues a command that is still waiting")
def check_flush_of_waiting_command(cl):
    if cl.is_flush_blocking():
        cl.skip("clFlush waits for the commands, which the specification does not forbid")
    chain, user_event = CommandChain(cl, 0), cl.user_event()
    event = chain.enqueue_final_read(cl.queue, user_event)
    cl.flush(cl.queue)
    check_not_started(cl, event, "the command")
    set_complete(cl, user_event)
    cl.check(cl.wait_until(lambda: cl.get_event_status(event) <= CL.COMPLETE), "the command needed a second flush")
    cl.wait_for_events(event)
    chain.check_final_data()
