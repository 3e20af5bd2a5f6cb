"""The lifetime of memory objects, and their destructor callbacks."""

from functools import partial

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules

from ._backlog import with_backlog
from ._buffers import SIZE, ModeledBuffer, create_sub_buffer, enqueue_invert, get_base_alignment

LARGE_SIZE = 2**20 - 4

counting = ApiTest("clRetainMemObject and clReleaseMemObject")
destructor = ApiTest("clSetMemObjectDestructorCallback")

rules.reference_counting(counting, "MemObject", lambda cl: cl.buffer(SIZE), "CL_MEM_REFERENCE_COUNT")


def check_retained_object(kind, cl):
    buffer = ModeledBuffer(cl, kind)
    cl.clRetainMemObject(buffer.handle)
    cl.clReleaseMemObject(buffer.handle)
    cl.buffer(SIZE)
    cl.check_equal(cl.read(buffer.handle), buffer.model, "the retained object")


for kind in ("a buffer", "a sub-buffer"):
    counting.add(f"a retain keeps {kind} alive", partial(check_retained_object, kind))


@counting.case("a sub-buffer keeps its parent alive", spec="5.5.1")
def check_parent_retained(cl):
    alignment = get_base_alignment(cl)
    parent = ModeledBuffer(cl, size=alignment + SIZE)
    child = create_sub_buffer(cl, parent.handle, alignment, SIZE)
    cl.clReleaseMemObject(parent.handle)
    # This would reuse the parent's memory if that had been freed.
    cl.buffer(alignment + SIZE)
    cl.check_equal(cl.read(child), parent.model[alignment:], "the sub-buffer")


@counting.case("a parent outlives its sub-buffer")
def check_parent_outlives_sub_buffer(cl):
    parent, data = ModeledBuffer(cl), cl.data(SIZE // 2)
    child = create_sub_buffer(cl, parent.handle, 0, data.size)
    cl.clEnqueueWriteBuffer(cl.queue, child, True, 0, data.size, data)
    cl.clReleaseMemObject(child)
    parent.model[: data.size] = data
    parent.check_content("the parent")


@counting.case("queued commands keep their buffers alive")
@with_backlog
def check_commands_retain_buffers(cl, backlog):
    data, result = cl.data(LARGE_SIZE), cl.make_poisoned_array(LARGE_SIZE)
    source, middle, target = cl.buffer(data), cl.buffer(LARGE_SIZE), cl.buffer(LARGE_SIZE)
    with backlog(cl.queue):
        enqueue_invert(cl, source, middle, LARGE_SIZE)
        cl.clEnqueueCopyBuffer(cl.queue, middle, target, 0, 0, LARGE_SIZE)
        cl.clEnqueueReadBuffer(cl.queue, target, False, 0, LARGE_SIZE, result)
        for buffer in (source, middle, target):
            cl.clReleaseMemObject(buffer)
        cl.buffer(data)
    cl.clFinish(cl.queue)
    cl.check_equal(result, ~data, "the result")


@call("clSetMemObjectDestructorCallback")
def set_callback(cl):
    return {"memobj": cl.buffer(SIZE), "pfn_notify": cl.callback("pp")}


rules.basics(destructor, set_callback)
destructor.refuses(set_callback, CL.INVALID_VALUE, "NULL pfn_notify", pfn_notify=None)


def register_callback(cl, memory, user_data=None, action=None):
    callback = cl.callback("pp", action)
    cl.clSetMemObjectDestructorCallback(memory, callback, user_data)
    return callback


def check_calls(cl, callback, expected):
    """Check that `callback` receives exactly the calls `expected`."""
    calls = callback.collect_calls(len(expected))
    cl.check(calls == expected, f"expected the calls (memobj, user_data) {expected}, got {calls}")


def check_called_once(kind, cl):
    memory, user_data = ModeledBuffer(cl, kind).handle, cl.data(1)
    callback = register_callback(cl, memory, user_data)
    cl.clReleaseMemObject(memory)
    check_calls(cl, callback, [(memory, user_data.ctypes.data)])


for kind in ("a buffer", "a buffer on host_ptr", "a sub-buffer"):
    destructor.add(f"calls back once for {kind}", partial(check_called_once, kind))


@destructor.case("calls back in reverse order")
def check_callback_order(cl):
    buffer, callback, base_address = cl.buffer(SIZE), cl.callback("pp"), 0x1000
    # One function is registered each time, and twice with the same user_data, which is never dereferenced.
    registered = [base_address + 1, base_address, base_address, base_address + 2]
    for user_data in registered:
        cl.clSetMemObjectDestructorCallback(buffer, callback, user_data)
    cl.clReleaseMemObject(buffer)
    check_calls(cl, callback, [(buffer, user_data) for user_data in reversed(registered)])


@destructor.case("waits for the last reference")
def check_callback_after_last_reference(cl):
    buffer = cl.buffer(SIZE)
    callback = register_callback(cl, buffer)
    cl.clRetainMemObject(buffer)
    cl.clReleaseMemObject(buffer)
    check_calls(cl, callback, [])
    cl.clReleaseMemObject(buffer)
    check_calls(cl, callback, [(buffer, None)])


@destructor.case("waits for the last sub-buffer")
def check_callback_after_last_sub_buffer(cl):
    parent = cl.buffer(SIZE)
    buffers = [parent, create_sub_buffer(cl, parent, 0, 4), create_sub_buffer(cl, parent, 0, 8)]
    callback = register_callback(cl, parent)
    for memory in buffers:
        check_calls(cl, callback, [])
        cl.clReleaseMemObject(memory)
    check_calls(cl, callback, [(parent, None)])


@destructor.case("waits for queued commands")
@with_backlog
def check_callback_after_commands(cl, backlog):
    data, result, queue = cl.data(LARGE_SIZE), cl.make_poisoned_array(LARGE_SIZE), cl.create_queue()
    buffer = cl.buffer(LARGE_SIZE)
    callback = register_callback(cl, buffer, action=lambda *args: np.array_equal(result, data))
    with backlog(queue):
        for _ in range(8):
            cl.clEnqueueWriteBuffer(queue, buffer, False, 0, LARGE_SIZE, data)
        cl.clEnqueueReadBuffer(queue, buffer, False, 0, LARGE_SIZE, result)
        cl.clReleaseMemObject(buffer)
    cl.clFinish(queue)
    # A driver may keep finished commands until the queue is released.
    cl.clReleaseCommandQueue(queue)
    check_calls(cl, callback, [(buffer, None)])
    cl.check(callback.results == [True], "the callback was called before the buffer's last command had finished")


@destructor.case("can release another buffer")
def check_release_in_callback(cl):
    first, second = cl.buffer(SIZE), cl.buffer(SIZE)
    second_callback = register_callback(cl, second)
    callback = register_callback(cl, first, action=lambda *_: cl.attempt("clReleaseMemObject", second).code)
    cl.promptly(lambda: cl.clReleaseMemObject(first))
    check_calls(cl, callback, [(first, None)])
    cl.check(callback.results == [CL.SUCCESS], f"clReleaseMemObject in the callback gave {callback.results}")
    check_calls(cl, second_callback, [(second, None)])
