"""Each recordable command: the checks of its clEnqueue counterpart, and the rules of recording (API 5.17)."""

from functools import partial

import numpy as np
from piglit_cl.api.bundled_tests.api import (
    buffer_copy,
    buffer_fill,
    buffer_rect,
    image_buffer_copy,
    image_copy,
    image_fill,
    ndrange,
    svm_commands,
)
from piglit_cl.api.bundled_tests.api._kernel import get_language_option
from piglit_cl.api.bundled_tests.api._queues import OUT_OF_ORDER

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.spec.requirements import Requires
from piglit_cl.testing.substitute import Substitute

from ._command_buffers import (
    ENQUEUE,
    EXTENSION,
    LAUNCH,
    MULTI_DEVICE,
    MUTABLE_DISPATCH,
    Accumulator,
    CommandBuffer,
    CopyChain,
    create_queue,
    get_capabilities,
    get_required_properties,
    require_capability,
)
from ._commands import COMMANDS, SIZE

REQUIRES = Requires(extensions=EXTENSION)
BARRIER = "clCommandBarrierWithWaitListKHR"
REPLAY_COUNT = 20
CORE_TESTS = {
    "clEnqueueCopyBuffer": buffer_copy.test,
    "clEnqueueCopyBufferRect": buffer_rect.copying,
    "clEnqueueFillBuffer": buffer_fill.test,
    "clEnqueueCopyBufferToImage": image_buffer_copy.copying,
    "clEnqueueCopyImageToBuffer": image_buffer_copy.copying,
    "clEnqueueCopyImage": image_copy.copying,
    "clEnqueueFillImage": image_fill.filling,
    "clEnqueueSVMMemcpy": svm_commands.memcpy,
    "clEnqueueSVMMemFill": svm_commands.mem_fill,
    "clEnqueueNDRangeKernel": ndrange.ndrange_test,
}
#: Core subtests of the queue and events, which belong to clEnqueueCommandBufferKHR, and of host pointers in SVM copies.
#: The loops over every format are left out for their time.
NOT_REUSED = (
    "accepts a valid call|an event|failed event|wait list|null command_queue|from host|to host memory|every format"
)
ENQUEUE_PARAMETERS = ("num_events_in_wait_list", "event_wait_list", "event")


def run_as_command_buffer(cl, name, make_call, arguments):
    """Substitute for a clEnqueue call: record it in a new command buffer, and enqueue that."""
    if "SVM" in name:
        cl.require_revision(EXTENSION, "0.9.4")
    if get_required_properties(cl):
        cl.skip("command buffers need a queue with properties")
    queue, is_blocking = arguments.pop("command_queue"), arguments.pop("blocking_copy", False)
    enqueue_arguments = {key: arguments.pop(key) for key in ENQUEUE_PARAMETERS if key in arguments}
    command_buffer = CommandBuffer(cl, queue)
    result = make_call(command_buffer=command_buffer, **arguments)
    if not result.code:
        cl.call_checked(ENQUEUE, 0, None, command_buffer.finalize(), **enqueue_arguments)
        if is_blocking:
            cl.clFinish(queue)
    return result


def make_arguments(command, cl):
    source, target = command.source_class(cl), command.target_class(cl)
    return command.make_arguments(cl, source.handle, target.handle) | {"command_buffer": CommandBuffer(cl)}


def record_barrier(cl, args):
    return args["command_buffer"].record(BARRIER)


def add_recording_rules(test, valid):
    rules.basics(test, valid)
    test.refuses(valid, CL.INVALID_COMMAND_BUFFER_KHR, "NULL command_buffer", command_buffer=None)
    test.refuses(
        valid,
        CL.INVALID_OPERATION,
        "a finalized command buffer",
        command_buffer=lambda cl, args: args["command_buffer"].finalize(),
    )
    test.refuses(valid, CL.INVALID_COMMAND_QUEUE, "another queue", command_queue=lambda cl, _: create_queue(cl))
    bad_list = CL.INVALID_SYNC_POINT_WAIT_LIST_KHR
    test.refuses(valid, bad_list, "a count without a list", num_sync_points_in_wait_list=1)
    test.refuses(
        valid, bad_list, "a list without a count", sync_point_wait_list=lambda cl, args: [record_barrier(cl, args)]
    )
    test.refuses(
        valid,
        bad_list,
        "an unknown sync point",
        num_sync_points_in_wait_list=2,
        sync_point_wait_list=lambda cl, args: [sync_point := record_barrier(cl, args), (sync_point + 1000) % 2**32],
    )

    @test.case("takes the command buffer's queue only with cl_khr_command_buffer_multi_device")
    def check_own_queue(cl):
        args = valid.make_arguments(cl)
        code = CL.SUCCESS if MULTI_DEVICE in cl.info.extensions else CL.INVALID_COMMAND_QUEUE
        cl.expect(code, valid.name, **args, command_queue=args["command_buffer"].queue)

    @test.case("CL_INVALID_VALUE for a mutable_handle")
    def check_mutable_handle(cl):
        if valid.name == LAUNCH and MUTABLE_DISPATCH in cl.info.extensions:
            cl.skip(f"the device has {MUTABLE_DISPATCH}")
        cl.expect(CL.INVALID_VALUE, valid.name, **valid.make_arguments(cl), mutable_handle=np.zeros(1, np.uintp))

    def check_properties(code, properties, cl):
        cl.require_revision(EXTENSION, "0.9.0" if valid.name == LAUNCH else "0.9.5")
        cl.expect(code, valid.name, **valid.make_arguments(cl), properties=properties)

    test.add("takes an empty property list", partial(check_properties, CL.SUCCESS, [0]))
    test.add(
        "CL_INVALID_VALUE for an unknown property",
        partial(check_properties, CL.INVALID_VALUE, [rules.INVALID_ENUM, 1, 0]),
    )


def write_random_data(cl, *memories):
    contents = [cl.data(SIZE) for _ in memories]
    for memory, content in zip(memories, contents):
        memory.write(content)
    cl.clFinish(cl.queue)
    return contents


def check_replay(command, cl):
    """Each run reads the source's current content."""
    source, target, command_buffer = command.source_class(cl), command.target_class(cl), CommandBuffer(cl)
    (initial,) = write_random_data(cl, target)
    command_buffer.record(command.name, **command.make_arguments(cl, source.handle, target.handle))
    cl.clFinish(command_buffer.finalize().queue)
    cl.check_equal(target.read(), initial, "the target before the first run")
    for index in range(REPLAY_COUNT):
        expected = command.compute_result(*write_random_data(cl, source, target))
        command_buffer.run()
        cl.check_equal(target.read(), expected, f"the target after run {index}")


def check_arrays_copied(command, cl):
    """Arrays of ones are valid sizes too, and arrays of zeros valid origins and patterns."""
    source, target, command_buffer = command.source_class(cl), command.target_class(cl), CommandBuffer(cl)
    expected = command.compute_result(*write_random_data(cl, source, target))
    arguments = command.make_arguments(cl, source.handle, target.handle)
    command_buffer.record(command.name, **arguments)
    for name, value in arguments.items():
        if isinstance(value, np.ndarray):
            value[:] = name == "region" or name.endswith("work_size")
    command_buffer.finalize().run()
    cl.check_equal(target.read(), expected, "the target")


def check_sync_points(command, properties, cl):
    """The command waits for copies to its source and target, and a copy from its target waits for it."""
    source_input, source = command.source_class(cl), command.source_class(cl)
    target_input, target, output = (command.target_class(cl) for _ in range(3))
    command_buffer = CommandBuffer(cl, create_queue(cl, properties))
    inputs = source_input.record_copy_to(command_buffer, source), target_input.record_copy_to(command_buffer, target)
    sync_point = command_buffer.record(
        command.name, *inputs, **command.make_arguments(cl, source.handle, target.handle)
    )
    sync_points = {*inputs, sync_point, target.record_copy_to(command_buffer, output, sync_point)}
    cl.check_equal(len(sync_points), 4, "the number of distinct sync points")
    command_buffer.finalize()
    for _ in range(3):
        expected = command.compute_result(*write_random_data(cl, source_input, target_input))
        command_buffer.run()
        cl.check_equal(output.read(), expected, "the copy of the target")


def create_command_test(command):
    test = ApiTest(command.name, requires=REQUIRES)
    add_recording_rules(test, call(command.name)(partial(make_arguments, command)))
    test.add(f"runs {REPLAY_COUNT} times, and not while it is recorded", partial(check_replay, command))
    if command.name not in ("clCommandCopyBufferKHR", "clCommandSVMMemcpyKHR"):
        test.add("copies its array arguments", partial(check_arrays_copied, command))
    test.add("obeys sync points in an in-order queue", partial(check_sync_points, command, 0))
    test.add("obeys sync points in an out-of-order queue", partial(check_sync_points, command, OUT_OF_ORDER))
    core_name = command.name.replace("clCommand", "clEnqueue").removesuffix("KHR")
    source = CORE_TESTS[core_name]
    include = "" if source.name == core_name else f"^{core_name} "
    test.reuse(
        source, {core_name: Substitute(command.name, run_as_command_buffer)}, include=include, exclude=NOT_REUSED
    )
    return test


(
    buffer_copying,
    rect_copying,
    buffer_filling,
    buffer_to_image_copying,
    image_to_buffer_copying,
    image_copying,
    image_filling,
    svm_copying,
    svm_filling,
    launching,
) = map(create_command_test, COMMANDS)


@launching.case("captures the arguments of each launch of one kernel")
def check_arguments_captured(cl):
    """The buffer changes only after the scalars have passed: a driver that reads a stale handle may crash at random."""
    first, second = Accumulator(cl), Accumulator(cl)
    for accumulators in ([first] * 3, [first, second]):
        command_buffer, kernel, sync_points = CommandBuffer(cl), first.create_kernel(0, 0), []
        for index, accumulator in enumerate(accumulators, 1):
            if accumulator is second:
                cl.set_arg(kernel, 0, second.buffer)
            cl.set_arg(kernel, 1, np.uint32(index))
            cl.set_arg(kernel, 2, np.uint32(10 + index))
            sync_points = [command_buffer.record_task(kernel, *sync_points)]
            accumulator.update_model(index, 10 + index)
        command_buffer.finalize().run()
        first.check_content("the first buffer")
        second.check_content("the second buffer")


@launching.case("ignores arguments that are set after finalization")
def check_later_arguments_ignored(cl):
    accumulator, command_buffer = Accumulator(cl), CommandBuffer(cl)
    kernel = accumulator.create_kernel(1, 10)
    command_buffer.record_task(kernel)
    command_buffer.finalize()
    cl.set_arg(kernel, 2, np.uint32(99))
    command_buffer.run()
    accumulator.update_model(1, 10)
    accumulator.check_content()


def create_printf_kernel(cl):
    return cl.kernel('kernel void print(int value) { printf("value %d\\n", value); }', "print", np.int32(42))


@launching.case("prints in each run")
def check_printf(cl):
    require_capability(cl, "KERNEL_PRINTF")
    command_buffer = CommandBuffer(cl)
    command_buffer.record_task(create_printf_kernel(cl))
    command_buffer.finalize()
    for _ in range(2):
        output = cl.printed_by(lambda: (command_buffer.run(), cl.clFinish(command_buffer.queue)))
        cl.check_equal(output, "value 42\n", "the output")


def check_capability_error(cl, capability, kernel):
    """A launch is accepted if the device has the capability."""
    is_supported = get_capabilities(cl) & getattr(CL, f"COMMAND_BUFFER_CAPABILITY_{capability}_KHR")
    code = CL.SUCCESS if is_supported else CL.INVALID_OPERATION
    cl.expect(code, LAUNCH, CommandBuffer(cl), kernel=kernel, work_dim=1, global_work_size=[1])


launching.add(
    "records printf only with the capability",
    lambda cl: check_capability_error(cl, "KERNEL_PRINTF", create_printf_kernel(cl)),
)


@launching.case("records enqueue_kernel only with the capability", features="device_enqueue")
def check_device_enqueue(cl):
    source = """kernel void spawn(global int *out) {
        enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{ *out = 1; });
    }"""
    check_capability_error(
        cl, "DEVICE_SIDE_ENQUEUE", cl.kernel(source, "spawn", cl.buffer(4), options=get_language_option(cl))
    )


barrier = ApiTest(BARRIER, requires=REQUIRES)
add_recording_rules(barrier, call(BARRIER)(lambda cl: {"command_buffer": CommandBuffer(cl)}))


def check_barriers(properties, has_wait_list, cl, stage_count=16):
    chain, command_buffer = CopyChain(cl, stage_count), CommandBuffer(cl, create_queue(cl, properties))
    for index in range(stage_count):
        sync_point = chain.record_stage(command_buffer, index)
        command_buffer.record(BARRIER, *[sync_point] * has_wait_list)
    command_buffer.finalize()
    for _ in range(3):
        chain.replace_input()
        command_buffer.run()
        chain.check_output()


for kind, properties in (("an in-order", 0), ("an out-of-order", OUT_OF_ORDER)):
    barrier.add(f"separates the commands of {kind} queue", partial(check_barriers, properties, False))
    barrier.add(f"waits for its sync points in {kind} queue", partial(check_barriers, properties, True))
