"""Host functions as commands."""

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.host_memory import view_bytes

from ._events import set_complete
from ._queues import add_device_queue_rule

SIZE = 256
#: The arguments are a block of pointer-sized words.
WORD_COUNT, WORD_SIZE = 6, np.dtype(np.uintp).itemsize

native = ApiTest("clEnqueueNativeKernel")


def supports_native_kernels(cl):
    return cl.get(cl.device, "CL_DEVICE_EXECUTION_CAPABILITIES") & CL.EXEC_NATIVE_KERNEL


def read_words(address):
    return view_bytes(address, WORD_COUNT * WORD_SIZE).view(np.uintp).tolist()


def make_arguments(cl, buffers, action=None):
    """`buffers` maps the index of a word in the block to the memory object there."""
    if not supports_native_kernels(cl):
        cl.skip("the device does not run native kernels")
    block = cl.data(WORD_COUNT * WORD_SIZE).view(np.uintp)
    cl.resources.host_allocations.append(block)
    block[list(buffers)] = list(buffers.values())
    args = {"command_queue": cl.queue, "user_func": cl.callback("p", action), "args": block, "cb_args": block.nbytes}
    if buffers:
        addresses = [block.ctypes.data + index * WORD_SIZE for index in buffers]
        args |= {"num_mem_objects": len(buffers), "mem_list": list(buffers.values()), "args_mem_loc": addresses}
    return args


def get_single_result(cl, args):
    function = args["user_func"]
    cl.check_equal(len(function.calls), 1, "the number of calls")
    cl.check(not isinstance(function.results[0], Exception), f"in the function: {function.results[0]}")
    return function.results[0]


def run_native_kernel(cl, args):
    cl.wait_for_events(cl.enqueue("clEnqueueNativeKernel", **args))
    return get_single_result(cl, args)


without_buffer = call("clEnqueueNativeKernel")(lambda cl: make_arguments(cl, {}))
with_buffer = call("clEnqueueNativeKernel")(lambda cl: make_arguments(cl, {2: cl.buffer(SIZE)}))

rules.command(native, with_buffer, CL.COMMAND_NATIVE_KERNEL, has_taken_effect=lambda cl, args: args["user_func"].calls)
add_device_queue_rule(native, without_buffer)

for name, invalid in {
    "NULL user_func": without_buffer.with_arguments(user_func=None),
    "a size without args": without_buffer.with_arguments(args=None),
    "memory objects without args": with_buffer.with_arguments(args=None, cb_args=0),
    "args without a size": without_buffer.with_arguments(cb_args=0),
    "NULL mem_list": with_buffer.with_arguments(mem_list=None),
    "NULL args_mem_loc": with_buffer.with_arguments(args_mem_loc=None),
    "mem_list without a count": with_buffer.with_arguments(num_mem_objects=0, args_mem_loc=None),
    "args_mem_loc without a count": with_buffer.with_arguments(num_mem_objects=0, mem_list=None),
}.items():
    native.refuses(invalid, CL.INVALID_VALUE, name)


@native.case("CL_INVALID_MEM_OBJECT for an image", features="images")
def check_image_rejected(cl):
    image_format = np.array([CL.RGBA, CL.UNORM_INT8], np.uint32)
    image = cl.clCreateImage2D(cl.context, CL.MEM_READ_ONLY, image_format, 4, 4)
    cl.expect(CL.INVALID_MEM_OBJECT, "clEnqueueNativeKernel", **make_arguments(cl, {2: image}))


@native.case("CL_INVALID_OPERATION without the capability")
def check_unsupported(cl):
    if supports_native_kernels(cl):
        cl.skip("the device runs native kernels")
    cl.expect(CL.INVALID_OPERATION, "clEnqueueNativeKernel", cl.queue, cl.callback("p"), cl.data(WORD_SIZE), WORD_SIZE)


@native.case("runs without arguments")
def check_no_arguments(cl):
    run_native_kernel(cl, without_buffer.make_arguments(cl, {"args": None, "cb_args": 0}))


@native.case("passes the arguments")
def check_arguments_passed(cl):
    args = make_arguments(cl, {}, read_words)
    cl.check_equal(np.array(run_native_kernel(cl, args), np.uintp), args["args"], "the arguments")


@native.case("copies the arguments before it returns")
def check_arguments_copied(cl):
    args, user_event = make_arguments(cl, {}, read_words), cl.user_event()
    original = args["args"].copy()
    event = cl.promptly(lambda: cl.enqueue("clEnqueueNativeKernel", **args, wait_for=[user_event]))
    args["args"][:] = 0
    set_complete(cl, user_event)
    cl.wait_for_events(event)
    cl.check_equal(np.array(get_single_result(cl, args), np.uintp), original, "the arguments")


@native.case("replaces only the handles in its copy")
def check_handles_replaced(cl):
    args = make_arguments(cl, {4: cl.buffer(SIZE), 1: cl.buffer(SIZE)}, read_words)
    original, other_indices = args["args"].copy(), [0, 2, 3, 5]
    cl.check_equal(
        np.array(run_native_kernel(cl, args), np.uintp)[other_indices], original[other_indices], "the other arguments"
    )
    cl.check_equal(args["args"], original, "the caller's arguments")


@native.case("reads and writes buffers in the order of the queue")
def check_buffer_access(cl):
    def copy_reversed(address):
        words = read_words(address)
        if words[1] in (0, target) or words[4] in (0, source):
            raise ValueError("a handle was not replaced by a pointer")
        view_bytes(words[1], SIZE)[16:-16] = view_bytes(words[4], SIZE)[16:-16][::-1]

    data, expected = cl.data(SIZE), cl.data(SIZE)
    source, target = cl.buffer(SIZE), cl.buffer(expected)
    args = make_arguments(cl, {4: source, 1: target}, copy_reversed)
    cl.clEnqueueWriteBuffer(cl.queue, source, False, 0, SIZE, data)
    cl.clEnqueueNativeKernel(**args)
    actual = cl.read(target)
    get_single_result(cl, args)
    expected[16:-16] = data[16:-16][::-1]
    cl.check_equal(actual, expected, "the target buffer")


@native.case("passes on or refuses NULL in mem_list")
def check_null_buffer(cl):
    """The specification allows NULL in mem_list, and also defines an error for any entry that is not a buffer."""
    args = make_arguments(cl, {3: 0}, read_words)
    if not cl.expect([CL.SUCCESS, CL.INVALID_MEM_OBJECT], "clEnqueueNativeKernel", **args).code:
        cl.promptly(lambda: cl.clFinish(cl.queue))
        cl.check_equal(np.uintp(get_single_result(cl, args)[3]), 0, "the pointer for a NULL buffer")
