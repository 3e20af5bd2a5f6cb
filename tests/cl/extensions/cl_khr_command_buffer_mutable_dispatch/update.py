"""Updating recorded launches (API 5.17)."""

from functools import partial

import numpy as np
from piglit_cl.api.bundled_tests.api._kernel import create_image, create_named_kernel, generate_words
from piglit_cl.api.bundled_tests.api._svm import check_svm_content, upload_svm
from piglit_cl.api.bundled_tests.extensions.cl_khr_command_buffer._command_buffers import (
    ENQUEUE,
    MUTABLE_DISPATCH,
    CommandBuffer,
    get_state,
    require_capability,
)

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.opencl.arguments import LocalMemory, SvmPointer
from piglit_cl.spec.requirements import Requires

from ._dispatch import (
    FIELDS,
    SOURCE,
    UPDATE,
    Dispatch,
    TracedDispatch,
    create_finalized_trace,
    create_mutable_buffer,
    get_capabilities,
    make_argument_list,
    make_exec_info_list,
    make_structs,
    make_svm_list,
    make_update_arguments,
    require_fields,
)

#: A change of each field of a launch of 8 work-items.
CHANGES = {
    "GLOBAL_OFFSET": lambda cl: {"global_work_offset": [5]},
    "GLOBAL_SIZE": lambda cl: {"global_work_size": [20]},
    "LOCAL_SIZE": lambda cl: {"local_work_size": [4]},
    "ARGUMENTS": lambda cl: make_argument_list(cl, {1: np.uint32(7)}),
    "EXEC_INFO": lambda cl: make_exec_info_list(cl, [upload_svm(cl, cl.data(16))]),
}

test = ApiTest(UPDATE, requires=Requires(extensions=MUTABLE_DISPATCH))


def make_dispatch_update(dispatch, **members):
    return make_update_arguments(dispatch.command_buffer, dispatch.make_config(**members))


update = call(UPDATE)(lambda cl: make_dispatch_update(create_finalized_trace(cl)))
rules.basics(test, update)
test.refuses(update, CL.INVALID_VALUE, "NULL config_types", config_types=None)
test.refuses(update, CL.INVALID_VALUE, "NULL configs", configs=None)
test.refuses(update, CL.INVALID_VALUE, "config_types without a count", num_configs=0, configs=None)
test.refuses(update, CL.INVALID_VALUE, "configs without a count", num_configs=0, config_types=None)
test.refuses(update, CL.INVALID_VALUE, "an unknown config type", config_types=[rules.INVALID_ENUM])
test.refuses(update, CL.INVALID_VALUE, "a NULL config", configs=[None])
test.refuses(
    update,
    CL.INVALID_MUTABLE_COMMAND_KHR,
    "a command of another command buffer",
    command_buffer=lambda cl, _: create_finalized_trace(cl).command_buffer,
)
test.add("accepts no configs", lambda cl: cl.expect(CL.SUCCESS, UPDATE, create_finalized_trace(cl).command_buffer))
test.add(
    "CL_INVALID_OPERATION for a command buffer that is not finalized",
    lambda cl: cl.expect(CL.INVALID_OPERATION, UPDATE, **make_dispatch_update(TracedDispatch(cl))),
)


@test.case("CL_INVALID_OPERATION for a command buffer that is not mutable")
def check_immutable(cl):
    dispatch = create_finalized_trace(cl, command_buffer=CommandBuffer(cl))
    cl.expect(CL.INVALID_OPERATION, UPDATE, **make_dispatch_update(dispatch))


def add_config_error(code, name, fields, make_members):
    def check_error_code(cl):
        dispatch = create_finalized_trace(cl, *fields.split())
        cl.expect(getattr(CL, code), UPDATE, **make_dispatch_update(dispatch, **make_members(cl)))

    test.add(f"CL_{code} for {name}", check_error_code)


add_config_error("INVALID_MUTABLE_COMMAND_KHR", "a NULL command", "", lambda cl: {"command": None})
add_config_error("INVALID_OPERATION", "another work_dim", "", lambda cl: {"work_dim": 2})
for field, count, array, struct in (
    ("ARGUMENTS", "num_args", "arg_list", "arg"),
    ("ARGUMENTS", "num_svm_args", "arg_svm_list", "arg"),
    ("EXEC_INFO", "num_exec_infos", "exec_info_list", "exec_info"),
):
    add_config_error("INVALID_VALUE", f"{count} without {array}", field, lambda cl, count=count: {count: 1})
    add_config_error(
        "INVALID_VALUE",
        f"{array} without {count}",
        field,
        lambda cl, array=array, struct=struct: {array: make_structs(cl, f"cl_mutable_dispatch_{struct}_khr", {})},
    )
add_config_error(
    "INVALID_ARG_INDEX",
    "an index past the last argument",
    "ARGUMENTS",
    lambda cl: make_argument_list(cl, {2: np.uint32(7)}),
)
add_config_error(
    "INVALID_ARG_SIZE", "a value of another size", "ARGUMENTS", lambda cl: make_argument_list(cl, {1: np.uint16(7)})
)
add_config_error(
    "INVALID_VALUE",
    "unknown execution information",
    "EXEC_INFO",
    lambda cl: make_exec_info_list(cl, [0], rules.INVALID_ENUM),
)


@test.case("CL_INVALID_WORK_GROUP_SIZE for a local size that does not divide the global size")
def check_remainder(cl):
    """The work-groups would also change from uniform to non-uniform, which is CL_INVALID_OPERATION."""
    args = make_dispatch_update(create_finalized_trace(cl, "LOCAL_SIZE"), local_work_size=[3])
    cl.expect([CL.INVALID_WORK_GROUP_SIZE, CL.INVALID_OPERATION], UPDATE, **args)


def check_fixed_field(field, cl):
    properties = [CL.MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, get_capabilities(cl) & ~FIELDS[field], 0]
    dispatch = create_finalized_trace(cl, properties=properties)
    cl.expect(CL.INVALID_OPERATION, UPDATE, **make_dispatch_update(dispatch, **CHANGES[field](cl)))


for field in FIELDS:
    test.add(f"CL_INVALID_OPERATION without CL_MUTABLE_DISPATCH_{field}_KHR", partial(check_fixed_field, field))


def require_group_size(cl, dispatch, size=4):
    if min(cl.get(dispatch.kernel, "CL_KERNEL_WORK_GROUP_SIZE", cl.device), *cl.limits.max_work_item_sizes[:2]) < size:
        cl.skip(f"the kernel has no work-groups of {size} work-items")


def check_range_updates(fields, initial_sizes, changes, cl):
    """The command may update only `fields`. Each update holds until the next one."""
    properties = [CL.MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, sum(FIELDS[name] for name in fields), 0]
    dispatch = create_finalized_trace(cl, *fields, properties=properties, **initial_sizes)
    require_group_size(cl, dispatch)
    dispatch.check_run("the trace before an update")
    for index, members in enumerate(changes):
        dispatch.update(**members)
        for _ in range(2):
            dispatch.check_run(f"the trace after update {index}")


for name, fields, initial_sizes, changes in (
    ("the global offset", ["GLOBAL_OFFSET"], {}, [{"global_work_offset": [5]}, {"global_work_offset": [0]}]),
    ("the global size", ["GLOBAL_SIZE"], {}, [{"global_work_size": [20]}, {"global_work_size": [3]}]),
    ("the local size", ["LOCAL_SIZE"], {}, [{"local_work_size": [4]}, {"local_work_size": [1]}]),
    (
        "a 2D range at once and then in parts",
        ["GLOBAL_OFFSET", "GLOBAL_SIZE", "LOCAL_SIZE"],
        {"global_work_offset": [1, 2], "global_work_size": [8, 3], "local_work_size": [1, 1]},
        [
            {"global_work_offset": [4, 9], "global_work_size": [10, 6], "local_work_size": [2, 2]},
            {"global_work_size": [4, 2]},
            {"global_work_offset": [7, 0]},
        ],
    ),
):
    test.add(f"changes {name}", partial(check_range_updates, fields, initial_sizes, changes))


@test.case("changes a scalar argument in each of 20 runs")
def check_scalar_updates(cl):
    dispatch = create_finalized_trace(cl, "ARGUMENTS")
    for value in range(1, 21):
        dispatch.update(**dispatch.make_value_change(value))
        dispatch.check_run(f"the trace after update {value}")


@test.case("copies the config, and keeps the last of two updates")
def check_last_update(cl):
    dispatch, value = create_finalized_trace(cl, "ARGUMENTS"), np.array([8], np.uint32)
    dispatch.update(**dispatch.make_value_change(7))
    row = {"arg_index": 1, "arg_size": value.nbytes, "arg_value": value}
    dispatch.update(num_args=1, arg_list=make_structs(cl, "cl_mutable_dispatch_arg_khr", row))
    dispatch.value, value[0] = 8, 9
    dispatch.check_run()


@test.case("takes a work_dim of 0 as no change")
def check_zero_work_dim(cl):
    cl.require_revision(MUTABLE_DISPATCH, "0.9.5")
    dispatch = create_finalized_trace(cl, "ARGUMENTS")
    dispatch.update(work_dim=0, **dispatch.make_value_change(7))
    dispatch.check_run()


@test.case("changes the output buffer, and leaves the former one")
def check_buffer_update(cl):
    dispatch = create_finalized_trace(cl, "ARGUMENTS")
    former_output, content = dispatch.output, cl.read(dispatch.output)
    dispatch.output = cl.buffer(content.size)
    dispatch.update(**make_argument_list(cl, {0: dispatch.output}))
    dispatch.check_run()
    cl.check_equal(cl.read(former_output), content, "the former buffer")


@test.case("changes a buffer to NULL and back, a struct and the size of local memory")
def check_argument_kinds(cl):
    require_fields(cl, "ARGUMENTS")
    output, words = cl.buffer(12), generate_words(cl, 4)
    arguments = output, cl.buffer(words), words, LocalMemory(4), np.uint32(1)
    dispatch = Dispatch(cl, cl.kernel(SOURCE, "gather", *arguments))
    dispatch.command_buffer.finalize()
    for has_input, count in ((False, 200), (True, 3)):
        words = generate_words(cl, 4)
        values = cl.buffer(words) if has_input else None, words, LocalMemory(4 * count), np.uint32(count)
        dispatch.update(**make_argument_list(cl, dict(enumerate(values, 1))))
        dispatch.command_buffer.run()
        expected = [words[0] if has_input else 0, words[3], sum(range(count))]
        cl.check_equal(cl.read(output, np.uint32), expected, "the input, the struct and the sum in local memory")


@test.case("changes an image argument")
def check_image_update(cl):
    require_fields(cl, "ARGUMENTS")
    source = "kernel void load(global uint4 *out, read_only image2d_t image) { *out = read_imageui(image, (int2)(0)); }"
    output, content = cl.buffer(16), generate_words(cl, 32)
    images = create_image(cl, CL.MEM_READ_ONLY), create_image(cl, CL.MEM_READ_ONLY, content)
    dispatch = Dispatch(cl, cl.kernel(source, "load", output, images[0], options="-cl-std=CL1.2"))
    dispatch.command_buffer.finalize()
    dispatch.update(**make_argument_list(cl, {1: images[1]}))
    dispatch.command_buffer.run()
    cl.check_equal(cl.read(output, np.uint32), content[:4], "the pixel")


@test.case("changes an SVM argument")
def check_svm_update(cl):
    require_fields(cl, "ARGUMENTS")
    zeros = np.zeros(1, np.uint32)
    first, second = upload_svm(cl, zeros), upload_svm(cl, zeros)
    dispatch = Dispatch(cl, create_named_kernel(cl, "add", SvmPointer(first), np.uint32(5)))
    dispatch.command_buffer.finalize()
    dispatch.update(**make_svm_list(cl, 0, second))
    dispatch.command_buffer.run()
    check_svm_content(cl, first, zeros)
    check_svm_content(cl, second, zeros + 5)


@test.case("changes the SVM allocations that a kernel reads indirectly")
def check_exec_info_update(cl):
    require_fields(cl, "EXEC_INFO")
    words, output = generate_words(cl, 1), cl.buffer(4)
    pointer = upload_svm(cl, words)
    dispatch = Dispatch(cl, create_named_kernel(cl, "dereference", output, cl.buffer(np.array([pointer], np.uintp))))
    dispatch.command_buffer.finalize()
    dispatch.update(**make_exec_info_list(cl, [pointer]))
    dispatch.command_buffer.run()
    cl.check_equal(cl.read(output, np.uint32), words, "the word that the kernel read")


def record_three_traces(cl):
    require_fields(cl, "ARGUMENTS")
    command_buffer = create_mutable_buffer(cl)
    dispatches = [TracedDispatch(cl, command_buffer) for _ in range(3)]
    return command_buffer.finalize(), dispatches


def check_traces(command_buffer, dispatches):
    for dispatch in dispatches:
        dispatch.clear_output()
    command_buffer.run()
    for index, dispatch in enumerate(dispatches):
        dispatch.check_output(f"the trace of command {index}")


@test.case("changes the first and the last of three commands in one call")
def check_several_configs(cl):
    command_buffer, dispatches = record_three_traces(cl)
    configs = [dispatches[index].make_config(**dispatches[index].make_value_change(7 + index)) for index in (2, 0)]
    cl.call_checked(UPDATE, **make_update_arguments(command_buffer, *configs))
    check_traces(command_buffer, dispatches)


@test.case("changes nothing if a later config is invalid")
def check_atomicity(cl):
    command_buffer, dispatches = record_three_traces(cl)
    configs = dispatches[0].make_config(**CHANGES["ARGUMENTS"](cl)), dispatches[1].make_config(command=None)
    cl.expect(CL.INVALID_MUTABLE_COMMAND_KHR, UPDATE, **make_update_arguments(command_buffer, *configs))
    check_traces(command_buffer, dispatches)


@test.case("leaves the kernel object unchanged")
def check_kernel_unchanged(cl):
    dispatch = create_finalized_trace(cl, "ARGUMENTS")
    dispatch.update(**CHANGES["ARGUMENTS"](cl))
    dispatch.clear_output()
    cl.clEnqueueNDRangeKernel(cl.queue, dispatch.kernel, 1, **dispatch.sizes)
    dispatch.check_output("the trace of an ordinary launch")


@test.case("leaves an enqueued instance unchanged, with simultaneous use")
def check_enqueued_instance(cl):
    require_capability(cl, "SIMULTANEOUS_USE")
    command_buffer = create_mutable_buffer(cl, flags=CL.COMMAND_BUFFER_SIMULTANEOUS_USE_KHR)
    dispatch, blocking_event = create_finalized_trace(cl, "ARGUMENTS", command_buffer=command_buffer), cl.user_event()
    dispatch.clear_output()
    event = command_buffer.enqueue(wait_for=[blocking_event])
    cl.promptly(partial(dispatch.update, **CHANGES["ARGUMENTS"](cl)))
    cl.clSetUserEventStatus(blocking_event, CL.COMPLETE)
    cl.wait_for_events(event)
    dispatch.check_output("the trace of the instance from before the update")
    dispatch.value = 7
    dispatch.check_run("the trace of the next instance")


@test.case("sets arguments that were unset when the launch was recorded")
def check_unset_arguments(cl):
    cl.require_revision(MUTABLE_DISPATCH, "0.9.5")
    require_fields(cl, "ARGUMENTS")
    properties, output = (
        [CL.MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, FIELDS["ARGUMENTS"], 0],
        cl.buffer(np.zeros(1, np.uint32)),
    )
    dispatch = Dispatch(cl, create_named_kernel(cl, "add"), properties=properties)
    command_buffer = dispatch.command_buffer.finalize()
    for index, value in enumerate((output, np.uint32(5))):
        cl.check_equal(get_state(cl, command_buffer), CL.COMMAND_BUFFER_STATE_FINALIZED_KHR, "the state")
        cl.expect(CL.INVALID_OPERATION, ENQUEUE, 0, None, command_buffer)
        dispatch.update(**make_argument_list(cl, {index: value}))
    cl.check_equal(
        get_state(cl, command_buffer), CL.COMMAND_BUFFER_STATE_EXECUTABLE_KHR, "the state with all arguments"
    )
    command_buffer.run()
    cl.check_equal(cl.read(output, np.uint32), 5, "the buffer")
