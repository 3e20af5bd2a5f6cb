"""Running command buffers (API 5.17)."""

from functools import partial

import numpy as np
from piglit_cl.api.bundled_tests.api._queues import OUT_OF_ORDER, PROFILING

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.spec.requirements import Requires
from piglit_cl.testing.devices import find_two_devices

from ._command_buffers import (
    CREATE,
    ENQUEUE,
    EXTENSION,
    Accumulator,
    CommandBuffer,
    CopyChain,
    create_queue,
    get_required_properties,
    get_supported_properties,
    has_pending_state,
    require_capability,
)

test = ApiTest(ENQUEUE, requires=Requires(extensions=EXTENSION))


def create_chain(cl, properties=0, stage_count=3, flags=0):
    chain = CopyChain(cl, stage_count)
    return chain, chain.record_stages(CommandBuffer(cl, create_queue(cl, properties), flags=flags)).finalize()


@call(ENQUEUE)
def enqueue_command_buffer(cl):
    """The chain is stored as `cl.chain` for `has_copied`."""
    cl.chain, command_buffer = create_chain(cl)
    return {"num_queues": 1, "queues": [command_buffer.queue], "command_buffer": command_buffer}


def has_copied(cl, args):
    return np.array_equal(cl.read(cl.chain.buffers[-1]), cl.chain.expected)


rules.command(
    test, enqueue_command_buffer, CL.COMMAND_COMMAND_BUFFER_KHR, has_taken_effect=has_copied, foreign=["queues"]
)
test.refuses(enqueue_command_buffer, CL.INVALID_VALUE, "a count without queues", queues=None)
test.refuses(enqueue_command_buffer, CL.INVALID_VALUE, "queues without a count", num_queues=0)
test.refuses(
    enqueue_command_buffer,
    CL.INVALID_VALUE,
    "two queues in place of one",
    num_queues=2,
    queues=lambda cl, args: [*args["queues"], create_queue(cl)],
)
test.refuses(enqueue_command_buffer, CL.INVALID_COMMAND_QUEUE, "a NULL queue", queues=[None])
test.refuses(
    enqueue_command_buffer,
    CL.INVALID_OPERATION,
    "a command buffer that is not finalized",
    command_buffer=lambda cl, args: CopyChain(cl, 1).record_stages(CommandBuffer(cl, *args["queues"])),
)


@test.case("CL_INVALID_DEVICE for a queue of another device")
def check_other_device(cl):
    devices = find_two_devices(cl)
    context = cl.clCreateContext(None, 2, devices)
    queue, other_queue = (cl.clCreateCommandQueue(context, device, get_required_properties(cl)) for device in devices)
    code = CL.INVALID_DEVICE if cl.get_revision(EXTENSION) >= (0, 9, 7) else CL.INCOMPATIBLE_COMMAND_QUEUE_KHR
    cl.expect(code, ENQUEUE, 1, [other_queue], CommandBuffer(cl, queue).finalize())


def check_incompatible_queue(cl, queue):
    """Before revision 0.9.7, the creation fails."""
    if cl.get_revision(EXTENSION) < (0, 9, 7):
        cl.expect(CL.INCOMPATIBLE_COMMAND_QUEUE_KHR, CREATE, 1, [queue])
    else:
        cl.expect(CL.INCOMPATIBLE_COMMAND_QUEUE_KHR, ENQUEUE, 0, None, CommandBuffer(cl, queue).finalize())
    cl.expect(CL.INCOMPATIBLE_COMMAND_QUEUE_KHR, ENQUEUE, 1, [queue], CommandBuffer(cl).finalize())


@test.case("CL_INCOMPATIBLE_COMMAND_QUEUE_KHR for an unsupported property")
def check_unsupported_property(cl):
    if get_supported_properties(cl) & OUT_OF_ORDER:
        cl.skip("command buffers support every property of a host queue")
    check_incompatible_queue(cl, cl.create_queue(OUT_OF_ORDER | get_required_properties(cl)))


@test.case("CL_INCOMPATIBLE_COMMAND_QUEUE_KHR without a required property")
def check_missing_property(cl):
    if not get_required_properties(cl):
        cl.skip("command buffers require no queue property")
    check_incompatible_queue(cl, cl.create_queue())


@test.case("takes a queue with other properties only from revision 0.9.7")
def check_other_properties(cl):
    if get_required_properties(cl) & PROFILING:
        cl.skip("every queue must have profiling")
    (chain, command_buffer), queue = create_chain(cl), create_queue(cl, PROFILING)
    if cl.get_revision(EXTENSION) < (0, 9, 7):
        cl.expect(CL.INCOMPATIBLE_COMMAND_QUEUE_KHR, ENQUEUE, 1, [queue], command_buffer)
    else:
        command_buffer.run(queue)
        chain.check_output()


def check_substitute_queue(properties, cl):
    """The recorded queue is blocked during the first run."""
    chain, command_buffer = create_chain(cl, properties)
    blocking_event, queue = cl.user_event(), create_queue(cl, properties)
    cl.enqueue("clEnqueueBarrierWithWaitList", command_buffer.queue, wait_for=[blocking_event])
    command_buffer.run(queue)
    chain.check_output()
    cl.clSetUserEventStatus(blocking_event, CL.COMPLETE)
    chain.replace_input()
    command_buffer.run()
    chain.check_output()


def check_long_chain(properties, cl):
    chain, command_buffer = create_chain(cl, properties, stage_count=100)
    for _ in range(3):
        chain.replace_input()
        command_buffer.run()
        chain.check_output()


def check_finish(properties, cl):
    chain, command_buffer = create_chain(cl, properties)
    event = command_buffer.enqueue()
    cl.promptly(partial(cl.clFinish, command_buffer.queue))
    cl.check_equal(cl.get_event_status(event), CL.COMPLETE, "the status after clFinish")
    chain.check_output()


def check_between_commands(properties, cl):
    """A delayed write precedes the command buffer, and a read follows it. Events order an out-of-order queue."""
    chain, command_buffer = create_chain(cl, properties)
    queue, blocking_event = command_buffer.queue, cl.user_event()
    data, actual = cl.data(chain.SIZE), cl.make_poisoned_array(chain.SIZE)
    event = cl.enqueue(
        "clEnqueueWriteBuffer", queue, chain.buffers[0], False, 0, data.size, data, wait_for=[blocking_event]
    )
    event = command_buffer.enqueue(wait_for=[event] * bool(properties))
    event = cl.enqueue(
        "clEnqueueReadBuffer",
        queue,
        chain.buffers[-1],
        False,
        0,
        data.size,
        actual,
        wait_for=[event] * bool(properties),
    )
    cl.flush(queue)
    cl.wait_briefly()
    cl.clSetUserEventStatus(blocking_event, CL.COMPLETE)
    cl.wait_for_events(event)
    cl.check_equal(actual, data, "the data that was read")


for kind, properties in (("an in-order", 0), ("an out-of-order", OUT_OF_ORDER)):
    test.add(f"runs in a substitute for {kind} queue", partial(check_substitute_queue, properties))
    test.add(f"runs a chain of 100 commands in {kind} queue", partial(check_long_chain, properties))
    test.add(f"ends before clFinish of {kind} queue returns", partial(check_finish, properties))
    test.add(f"runs between the commands of {kind} queue", partial(check_between_commands, properties))


@test.case("orders the commands of an in-order queue without sync points")
def check_implicit_order(cl):
    chain, command_buffer = CopyChain(cl, 16), CommandBuffer(cl)
    for index in range(16):
        chain.record_stage(command_buffer, index)
    command_buffer.finalize().run()
    chain.check_output()


@test.case("runs an empty command buffer after its wait list")
def check_empty(cl):
    command_buffer, blocking_event = CommandBuffer(cl).finalize(), cl.user_event()
    event = cl.run_while_blocked(
        blocking_event,
        partial(command_buffer.enqueue, wait_for=[blocking_event]),
        command_buffer.queues,
        lambda event: cl.check(cl.get_event_status(event) > CL.COMPLETE, "it ended before the event in its wait list"),
    )
    cl.wait_for_events(event)


def record_accumulation(cl, accumulator, addend, **options):
    command_buffer = CommandBuffer(cl, **options)
    command_buffer.record_task(accumulator.create_kernel(1, addend))
    return command_buffer.finalize()


@test.case("runs each command once in each of 100 alternating runs")
def check_alternation(cl):
    accumulator = Accumulator(cl)
    command_buffers = [record_accumulation(cl, accumulator, addend) for addend in (10, 11)]
    for index in range(100):
        command_buffers[index % 2].run()
    accumulator.update_model(1, *[10, 11] * 50)
    accumulator.check_content()


@test.case("a queue runs other commands during recording")
def check_interleaved_recording(cl):
    accumulator, command_buffer = Accumulator(cl), CommandBuffer(cl)
    sync_point = command_buffer.record_task(accumulator.create_kernel(1, 10))
    cl.clEnqueueNDRangeKernel(command_buffer.queue, accumulator.create_kernel(1, 11), 1, None, [1], [1])
    command_buffer.record_task(accumulator.create_kernel(1, 12), sync_point)
    command_buffer.finalize().run()
    accumulator.update_model(1, 11, 10, 12)
    accumulator.check_content()


def check_queued_instances(cl, flags):
    accumulator, blocking_event = Accumulator(cl), cl.user_event()
    command_buffer = record_accumulation(cl, accumulator, 10, flags=flags)
    events = [command_buffer.enqueue(wait_for=[blocking_event]) for _ in range(5)]
    cl.clSetUserEventStatus(blocking_event, CL.COMPLETE)
    cl.wait_for_events(*events)
    accumulator.update_model(1, *[10] * 5)
    accumulator.check_content()


@test.case("a second enqueue in an in-order queue is an error only before revision 0.9.8")
def check_second_enqueue(cl):
    if has_pending_state(cl):
        _, command_buffer = create_chain(cl)
        command_buffer.enqueue(wait_for=[cl.user_event()])
        cl.expect(CL.INVALID_OPERATION, ENQUEUE, 0, None, command_buffer)
    else:
        check_queued_instances(cl, 0)


@test.case("queues several instances with simultaneous use")
def check_simultaneous_use(cl):
    require_capability(cl, "SIMULTANEOUS_USE")
    check_queued_instances(cl, CL.COMMAND_BUFFER_SIMULTANEOUS_USE_KHR)


@test.case("runs in a second queue while the first instance waits, with simultaneous use")
def check_simultaneous_queues(cl):
    require_capability(cl, "SIMULTANEOUS_USE")
    chain, command_buffer = create_chain(cl, flags=CL.COMMAND_BUFFER_SIMULTANEOUS_USE_KHR)
    blocking_event = cl.user_event()
    first_event = command_buffer.enqueue(wait_for=[blocking_event])
    cl.wait_for_events(command_buffer.enqueue(create_queue(cl)))
    chain.check_output()
    chain.replace_input()
    cl.clSetUserEventStatus(blocking_event, CL.COMPLETE)
    cl.wait_for_events(first_event)
    chain.check_output()


@test.case("calls the callback of its event once")
def check_callback(cl):
    (_, command_buffer), callback = create_chain(cl), cl.callback("pip")
    event = command_buffer.enqueue()
    cl.clSetEventCallback(event, CL.COMPLETE, callback)
    cl.wait_for_events(event)
    cl.check_equal([status for _, status, _ in callback.collect_calls()], [CL.COMPLETE], "the statuses of the calls")


@test.case("has ascending profiling stamps")
def check_profiling(cl):
    _, command_buffer = create_chain(cl, PROFILING)
    event = command_buffer.enqueue()
    cl.wait_for_events(event)
    stamps = [cl.get(event, f"CL_PROFILING_COMMAND_{name}") for name in ("QUEUED", "SUBMIT", "START", "END")]
    cl.check(stamps == sorted(stamps), f"the stamps do not ascend:\n{stamps}")
