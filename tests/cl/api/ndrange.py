"""clEnqueueNDRangeKernel, clEnqueueTask and clGetKernelSuggestedLocalWorkSize."""

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.ndrange import NDRange, has_non_uniform_groups
from piglit_cl.testing.ndrange_tracer import NDRangeTracer

from ._device import get_reported_version
from ._events import flush_and_pause
from ._kernel import (
    AMOUNT,
    COUNT,
    HANDLE_SIZE,
    REQUIRED_SIZE,
    create_add_kernel,
    create_attributed_kernel,
    create_named_kernel,
    create_zero_buffer,
    get_former_error_codes,
    get_kernel_group_size,
    get_language_option,
    is_within_limits,
)
from ._kernel_devices import create_kernel_without_executable
from ._svm import get_svm_capabilities, require_svm

ndrange_test = ApiTest("clEnqueueNDRangeKernel")
task_test = ApiTest("clEnqueueTask")
suggestion_test = ApiTest("clGetKernelSuggestedLocalWorkSize")

TRACED_FUNCTIONS = [
    f"get_{name}"
    for name in ("work_dim", "global_id", "global_size", "local_id", "local_size", "group_id", "num_groups")
]


def create_trace_kernel(cl, options=""):
    """Return the tracer's kernel, with arguments that are safe for any NDRange."""
    tracer = NDRangeTracer(cl, TRACED_FUNCTIONS)
    return cl.kernel(tracer.source, tracer.kernel_name, *tracer.create_arguments([1]), options=options)


def check_range(cl, kernel, global_size, local_size, offset=None, enqueue=None):
    """Run `kernel` from `create_trace_kernel`, check each work-item's results, and return the local size it ran with.

    `enqueue()` replaces the call of clEnqueueNDRangeKernel.
    """

    def launch_kernel(*arguments):
        for index, argument in enumerate(arguments):
            cl.set_arg(kernel, index, argument)
        if enqueue:
            enqueue()
        else:
            cl.clEnqueueNDRangeKernel(cl.queue, kernel, len(global_size), offset, global_size, local_size)
        cl.clFinish(cl.queue)

    tracer = NDRangeTracer(cl, TRACED_FUNCTIONS)
    trace = tracer.record_trace(launch_kernel, global_size, offset)
    if not local_size:
        local_size = [int(trace[f"get_local_size({dimension})"][0]) for dimension in range(len(global_size))]
        is_uniform = all(local_size) and NDRange(global_size, local_size).is_uniform
        cl.check(is_uniform, f"the local size {local_size} does not divide {global_size}")
    tracer.check_trace(trace, NDRange(global_size, local_size, offset))
    return local_size


def make_add_arguments(cl):
    """Return arguments for a launch of `add`. Its buffer is stored as `cl.sum_buffer` for `has_added`."""
    kernel, cl.sum_buffer = create_add_kernel(cl)
    return {"command_queue": cl.queue, "kernel": kernel}


def has_added(cl, args):
    return cl.read(cl.sum_buffer, np.uint32, cl.create_queue())[0] == AMOUNT


# The arrays have extra elements for calls with too many dimensions.
@call("clEnqueueNDRangeKernel")
def enqueue_ndrange(cl):
    return make_add_arguments(cl) | {"work_dim": 1, "global_work_size": [COUNT] + [1] * 63, "local_work_size": [1] * 64}


@call("clEnqueueTask")
def enqueue_task(cl):
    return make_add_arguments(cl)


@call("clGetKernelSuggestedLocalWorkSize")
def get_suggested_size(cl):
    if not cl.substitutes:
        cl.require(version="3.1")
    sizes = {"global_work_size": [COUNT] + [1] * 63, "suggested_local_work_size": np.zeros(64, np.uintp)}
    return make_add_arguments(cl) | {"work_dim": 1} | sizes


def get_item_limits(cl):
    return cl.get(cl.device, "CL_DEVICE_MAX_WORK_ITEM_SIZES")


def get_size_max(cl):
    return 2 ** min(cl.get(cl.device, "CL_DEVICE_ADDRESS_BITS"), 8 * HANDLE_SIZE) - 1


def add_kernel_rules(test, valid_call):
    """Add the subtests for errors in the kernel and its arguments."""
    for name, create_kernel in {
        "no argument set": lambda cl, args: create_named_kernel(cl, "ignore"),
        "an unset value": lambda cl, args: create_named_kernel(cl, "add", create_zero_buffer(cl)),
        "unset local memory": lambda cl, args: create_named_kernel(cl, "stash", create_zero_buffer(cl), np.uint32(0)),
    }.items():
        test.refuses(valid_call, CL.INVALID_KERNEL_ARGS, name, kernel=create_kernel)

    @test.case("CL_INVALID_PROGRAM_EXECUTABLE for a device without a build")
    def _(cl):
        cl.expect(
            CL.INVALID_PROGRAM_EXECUTABLE,
            valid_call.name,
            **valid_call.make_arguments(cl) | create_kernel_without_executable(cl),
        )

    # The 2.x specifications omit clEnqueueTask, and 1.2 has no SVM.
    @test.case(
        "CL_INVALID_OPERATION for a system pointer without system SVM", version="3.0" if test is task_test else "2.0"
    )
    def _(cl):
        require_svm(cl)
        if get_svm_capabilities(cl) & CL.DEVICE_SVM_FINE_GRAIN_SYSTEM:
            cl.skip("the device has fine-grained system SVM")
        kernel, host = create_named_kernel(cl, "ignore"), cl.data(64)
        args = valid_call.make_arguments(cl, {"kernel": kernel})
        if cl.attempt("clSetKernelArgSVMPointer", kernel, 0, host).code:
            cl.expect(CL.INVALID_ARG_VALUE, "clSetKernelArgSVMPointer", kernel, 0, host)
        else:
            cl.expect(CL.INVALID_OPERATION, valid_call.name, **args)


def add_range_rules(test, valid_call):
    """Add the subtests for errors in work_dim, global_work_offset and global_work_size."""
    # A compiler may assume that no ID overflows and drop a bounds check, so this kernel accesses no memory.
    valid_call = valid_call.with_arguments(
        kernel=lambda cl, args: create_named_kernel(cl, "ignore", create_zero_buffer(cl))
    )
    test.refuses(valid_call, CL.INVALID_WORK_DIMENSION, "0 dimensions", work_dim=0)
    test.refuses(
        valid_call,
        CL.INVALID_WORK_DIMENSION,
        "one dimension too many",
        work_dim=lambda cl, args: len(get_item_limits(cl)) + 1,
    )
    for name, dimension in (("first", 0), ("last", 2)):
        test.refuses(
            valid_call,
            CL.INVALID_GLOBAL_OFFSET,
            f"an offset that overflows in the {name} dimension",
            work_dim=3,
            global_work_size=[4, 4, 4],
            global_work_offset=lambda cl, args, d=dimension: [(get_size_max(cl) - 1) * (i == d) for i in range(3)],
        )

    @test.case("CL_INVALID_GLOBAL_WORK_SIZE for a size beyond the device's size_t")
    def _(cl):
        if get_size_max(cl) == np.iinfo(np.uintp).max:
            cl.skip("the host's size_t is no wider than the device's")
        args = valid_call.make_arguments(cl, {"global_work_size": [get_size_max(cl) + 2]})
        cl.expect(CL.INVALID_GLOBAL_WORK_SIZE, valid_call.name, **args)


EMPTY_RANGES = {
    "a NULL global size": {"global_work_size": None},
    "a global size of 0": {"global_work_size": [0]},
    "a global size of 0 in the last dimension": {"work_dim": 3, "global_work_size": [COUNT, 1, 0]},
}

rules.command(ndrange_test, enqueue_ndrange, CL.COMMAND_NDRANGE_KERNEL, has_taken_effect=has_added, foreign=["kernel"])
add_kernel_rules(ndrange_test, enqueue_ndrange)
add_range_rules(ndrange_test, enqueue_ndrange)

for name, changes in EMPTY_RANGES.items():

    @ndrange_test.case(f"{name} is an error before 2.1 and then does nothing")
    def _(cl, changes=changes):
        args = enqueue_ndrange.make_arguments(cl, changes)
        if get_reported_version(cl) < (2, 1):
            cl.expect(CL.INVALID_GLOBAL_WORK_SIZE, enqueue_ndrange.name, **args)
        else:
            cl.wait_for_events(cl.enqueue(enqueue_ndrange.name, **args))
        cl.check_equal(cl.read(cl.sum_buffer, np.uint32), 0, "the buffer")


@ndrange_test.case("an empty range obeys its wait list", version="2.1")
def _(cl):
    blocking_event = cl.user_event()
    event = cl.enqueue(
        enqueue_ndrange.name, **enqueue_ndrange.make_arguments(cl, {"global_work_size": [0]}), wait_for=[blocking_event]
    )
    flush_and_pause(cl, cl.queue)
    cl.check(cl.get_event_status(event) > CL.COMPLETE, "the command ended before the event in its wait list")
    cl.clSetUserEventStatus(blocking_event, CL.COMPLETE)
    cl.wait_for_events(event)


@ndrange_test.case("an offset is an error only in 1.0")
def _(cl):
    code = CL.INVALID_GLOBAL_OFFSET if get_reported_version(cl) < (1, 1) else CL.SUCCESS
    cl.expect(code, enqueue_ndrange.name, **enqueue_ndrange.make_arguments(cl, {"global_work_offset": [0]}))


for name, global_size, local_size, offset in (
    ("a 1D range", [30], [6], None),
    ("a 2D range with an offset", [10, 9], [5, 3], [7, 1000]),
    ("a 3D range with an offset", [8, 9, 10], [4, 3, 2], [70001, 5, 11]),
    ("a 3D range in groups of its choice", [7, 6, 5], None, None),
):

    @ndrange_test.case(f"runs {name}", version="1.1" if offset else "1.0")
    def _(cl, global_size=global_size, local_size=local_size, offset=offset):
        kernel = create_trace_kernel(cl)
        if local_size and not is_within_limits(local_size, get_item_limits(cl), get_kernel_group_size(cl, kernel)):
            local_size = [1] * len(local_size)
        check_range(cl, kernel, global_size, local_size, offset)


@ndrange_test.case("runs the largest work-group")
def _(cl):
    kernel = create_trace_kernel(cl)
    size = min(get_kernel_group_size(cl, kernel), get_item_limits(cl)[0])
    check_range(cl, kernel, [2 * size], [size])


@ndrange_test.case("copies the arrays of sizes", version="1.1")
def _(cl):
    arrays = {"global_work_offset": 0, "global_work_size": COUNT, "local_work_size": 1}
    arrays = {name: np.array([value], np.uintp) for name, value in arrays.items()}
    blocking_event = cl.user_event()
    cl.enqueue(enqueue_ndrange.name, **enqueue_ndrange.make_arguments(cl, arrays), wait_for=[blocking_event])
    for array in arrays.values():
        array[0] = 2
    cl.clSetUserEventStatus(blocking_event, CL.COMPLETE)
    cl.check_equal(cl.read(cl.sum_buffer, np.uint32), AMOUNT, "the buffer")


def check_local_size_error(cl, codes, kernel, global_size, local_size):
    cl.expect(codes, "clEnqueueNDRangeKernel", cl.queue, kernel, len(local_size), None, global_size, local_size)


def require_local_size(cl, kernel, local_size):
    if not is_within_limits(local_size, get_item_limits(cl), get_kernel_group_size(cl, kernel)):
        cl.skip(f"the kernel has no work-groups of {local_size}")


def check_remainder_error(cl, options, global_size=(7, 4), local_size=(2, 2)):
    kernel = create_trace_kernel(cl, options)
    require_local_size(cl, kernel, local_size)
    check_local_size_error(cl, CL.INVALID_WORK_GROUP_SIZE, kernel, global_size, local_size)


for name, global_size in (("in the first dimension", [7, 4]), ("in the last dimension", [4, 7])):
    ndrange_test.add(
        f"CL_INVALID_WORK_GROUP_SIZE for a remainder {name}",
        lambda cl, global_size=global_size: check_remainder_error(cl, "", global_size),
    )


@ndrange_test.case("CL_INVALID_WORK_GROUP_SIZE for a remainder with -cl-uniform-work-group-size", version="2.0")
def _(cl):
    if not has_non_uniform_groups(cl):
        cl.skip("the device has no non-uniform work-groups")
    check_remainder_error(cl, f"{get_language_option(cl)} -cl-uniform-work-group-size")


@ndrange_test.case("CL_INVALID_WORK_GROUP_SIZE for a remainder without non-uniform work-groups", version="2.0")
def _(cl):
    if has_non_uniform_groups(cl):
        cl.skip("the device has non-uniform work-groups")
    check_remainder_error(cl, get_language_option(cl))


for name, global_size in (("in each dimension", [9, 8, 5]), ("larger than the range", [3, 2, 1])):

    @ndrange_test.case(f"runs non-uniform work-groups {name}", version="2.0")
    def _(cl, global_size=global_size):
        if not has_non_uniform_groups(cl):
            cl.skip("the device has no non-uniform work-groups")
        kernel = create_trace_kernel(cl, get_language_option(cl))
        require_local_size(cl, kernel, [4, 3, 2])
        check_range(cl, kernel, global_size, [4, 3, 2], [3, 50, 7])


ndrange_test.refuses(
    enqueue_ndrange, CL.INVALID_WORK_GROUP_SIZE, "a local size of 0", {"version": "3.1"}, local_work_size=[0]
)


@ndrange_test.case("CL_INVALID_WORK_GROUP_SIZE for too many work-items in all")
def _(cl):
    kernel = create_trace_kernel(cl)
    # Before 2.0, only the device's limit had to be enforced.
    max_group_size = (
        get_kernel_group_size(cl, kernel)
        if cl.info.version >= (2, 0)
        else cl.get(cl.device, "CL_DEVICE_MAX_WORK_GROUP_SIZE")
    )
    local_size = []
    for limit in get_item_limits(cl)[:3]:
        local_size.append(min(limit, max_group_size // int(np.prod(local_size)) + 1))
    if np.prod(local_size) <= max_group_size:
        cl.skip("no size within CL_DEVICE_MAX_WORK_ITEM_SIZES exceeds the work-group limit")
    check_local_size_error(cl, CL.INVALID_WORK_GROUP_SIZE, kernel, local_size, local_size)


for dimension in range(3):

    @ndrange_test.case(f"CL_INVALID_WORK_ITEM_SIZE for too many work-items in dimension {dimension}")
    def _(cl, dimension=dimension):
        kernel, local_size = create_trace_kernel(cl), [1, 1, 1]
        local_size[dimension] = get_item_limits(cl)[dimension] + 1
        other_codes = [CL.INVALID_WORK_GROUP_SIZE] if local_size[dimension] > get_kernel_group_size(cl, kernel) else []
        check_local_size_error(cl, [CL.INVALID_WORK_ITEM_SIZE, *other_codes], kernel, local_size, local_size)


for name, local_size in (("a smaller group", [4, 3, 1]), ("swapped sizes", [3, 4, 2]), ("fewer dimensions", [4, 3])):

    @ndrange_test.case(f"CL_INVALID_WORK_GROUP_SIZE for a required size and {name}")
    def _(cl, local_size=local_size):
        check_local_size_error(
            cl, CL.INVALID_WORK_GROUP_SIZE, create_attributed_kernel(cl, "required")[0], [12, 12, 2], local_size
        )


for name, local_size in (("runs the required size", REQUIRED_SIZE), ("a NULL local size is the required one", None)):

    @ndrange_test.case(name)
    def _(cl, local_size=local_size):
        kernel, sizes = create_attributed_kernel(cl, "required")
        codes = CL.SUCCESS if local_size else get_former_error_codes(cl, CL.INVALID_WORK_GROUP_SIZE)
        if not cl.expect(codes, enqueue_ndrange.name, cl.queue, kernel, 3, None, [8, 6, 4], local_size).code:
            cl.check_equal(cl.read(sizes, np.uint32), REQUIRED_SIZE, "the local size in the kernel")


for work_dim in (1, 2, 3):

    @ndrange_test.case(f"a NULL local size selects a required size of {work_dim} dimensions", version="3.0")
    def _(cl, work_dim=work_dim):
        required_size = (*REQUIRED_SIZE[:work_dim], 1, 1)[:3]
        for launch_dim in range(work_dim, 4):
            kernel, sizes = create_attributed_kernel(cl, "required", required_size)
            cl.clEnqueueNDRangeKernel(cl.queue, kernel, launch_dim, None, [32, 24, 8][:launch_dim], None)
            cl.check_equal(cl.read(sizes, np.uint32), required_size, f"the local size in a {launch_dim}D launch")


rules.command(task_test, enqueue_task, CL.COMMAND_TASK, has_taken_effect=has_added, foreign=["kernel"])
add_kernel_rules(task_test, enqueue_task)
task_test.refuses(
    enqueue_task,
    CL.INVALID_WORK_GROUP_SIZE,
    "a larger required size",
    kernel=lambda cl, _: create_attributed_kernel(cl, "required")[0],
)


@task_test.case("runs one work-item")
def _(cl):
    kernel = create_trace_kernel(cl)
    check_range(cl, kernel, [1], [1], enqueue=lambda: cl.clEnqueueTask(cl.queue, kernel))


rules.basics(suggestion_test, get_suggested_size, foreign=["kernel"])
add_kernel_rules(suggestion_test, get_suggested_size)
add_range_rules(suggestion_test, get_suggested_size)
suggestion_test.refuses(get_suggested_size, CL.INVALID_VALUE, "a NULL result", suggested_local_work_size=None)
for name, changes in EMPTY_RANGES.items():
    suggestion_test.refuses(get_suggested_size, CL.INVALID_GLOBAL_WORK_SIZE, name, **changes)

for global_size, offset in (([1500], None), ([48, 7], [5, 9]), ([7, 6, 20], None)):

    @suggestion_test.case(f"matches a {len(global_size)}D launch", version="3.1")
    def _(cl, global_size=global_size, offset=offset):
        kernel, work_dim, suggested_size = create_trace_kernel(cl), len(global_size), np.full(4, 777, np.uintp)
        launch_size = check_range(cl, kernel, global_size, None, offset)
        cl.clGetKernelSuggestedLocalWorkSize(cl.queue, kernel, work_dim, offset, global_size, suggested_size)
        cl.check_equal(suggested_size, launch_size + [777] * (4 - work_dim), "the suggestion and the memory after it")


@suggestion_test.case("gives the required size", version="3.1")
def _(cl):
    suggested_size = np.zeros(3, np.uintp)
    cl.clGetKernelSuggestedLocalWorkSize(
        cl.queue, create_attributed_kernel(cl, "required")[0], 3, None, [8, 6, 4], suggested_size
    )
    cl.check_equal(suggested_size, REQUIRED_SIZE, "the suggestion")
