"""Querying a context, and its lifetime."""

from piglit_cl.api import CL, ApiTest, call, rules

from ._context import check_context_usable, make_context_properties
from ._device import get_reported_version


def create_context(cl):
    return cl.clCreateContext(make_context_properties(cl), 1, [cl.device])


info = ApiTest("clGetContextInfo")


@call("clGetContextInfo")
def get_info(cl):
    return {"context": cl.context, "param_name": CL.CONTEXT_DEVICES}


rules.info(info, get_info)
for query, expected in (("CL_CONTEXT_DEVICES", lambda cl: [cl.device]), ("CL_CONTEXT_NUM_DEVICES", lambda cl: 1)):
    info.add(query, lambda cl, q=query, expected=expected: cl.check_equal(cl.get(cl.context, q), expected(cl), q))


@info.case("CL_CONTEXT_REFERENCE_COUNT")
def check_reference_count(cl):
    cl.check(cl.get(cl.context, "CL_CONTEXT_REFERENCE_COUNT") >= 1, "a live context has no references")


@info.case("CL_CONTEXT_PROPERTIES")
def check_properties(cl):
    # The platform is last, to detect a driver that rebuilds the list in its own order.
    properties = [CL.CONTEXT_INTEROP_USER_SYNC, CL.TRUE] * (cl.info.version >= (1, 2)) + make_context_properties(cl)
    context = cl.clCreateContext(properties, 1, [cl.device])
    cl.check_equal(cl.get(context, "CL_CONTEXT_PROPERTIES"), properties, "CL_CONTEXT_PROPERTIES")


@info.case("CL_CONTEXT_PROPERTIES without properties")
def check_null_properties(cl):
    reply = cl.expect([CL.SUCCESS, CL.INVALID_PLATFORM], "clCreateContext", None, 1, [cl.device])
    if reply.code:
        cl.skip("the implementation selects no platform by default")
    check_context_usable(cl, reply.value, [cl.device])
    actual = cl.get(reply.value, "CL_CONTEXT_PROPERTIES")
    # Older specifications allow a list that has only the terminator.
    cl.check(
        actual == [] or (actual == [0] and get_reported_version(cl) < (3, 0)), f"expected no properties, got {actual}"
    )


references = ApiTest("clRetainContext and clReleaseContext")
rules.reference_counting(references, "Context", create_context, "CL_CONTEXT_REFERENCE_COUNT")


@references.case("a queue keeps its context alive")
def check_queue_retains_context(cl):
    context, data = create_context(cl), cl.data(64)
    queue = cl.clCreateCommandQueue(context, cl.device)
    buffer = cl.clCreateBuffer(context, CL.MEM_COPY_HOST_PTR, data.nbytes, data)
    cl.clReleaseContext(context)
    cl.check_equal(cl.get(queue, "CL_QUEUE_CONTEXT"), context, "CL_QUEUE_CONTEXT")
    cl.check_equal(cl.read(buffer, queue=queue), data, "the buffer")


destructor = ApiTest("clSetContextDestructorCallback")


@call("clSetContextDestructorCallback")
def set_callback(cl):
    return {"pfn_notify": cl.callback("pp")}


destructor.refuses(set_callback, CL.INVALID_CONTEXT, "NULL context")


@destructor.case("CL_INVALID_VALUE for NULL pfn_notify")
def check_null_callback(cl):
    # A driver that accepts NULL would call it when the context is destroyed, so use a new context.
    cl.expect(CL.INVALID_VALUE, set_callback.name, create_context(cl), None)


@destructor.case("calls back in reverse order after the last reference and the last object")
def check_callback_order(cl):
    context, callback, data = create_context(cl), cl.callback("pp"), [0x10, None, 0x30]
    for user_data in data:
        cl.clSetContextDestructorCallback(context, callback, user_data)
    buffer = cl.clCreateBuffer(context, 0, 64)
    cl.clRetainContext(context)
    for holder in ("a reference", "a buffer"):
        cl.clReleaseContext(context)
        cl.check(not callback.collect_calls(0), f"the callback was called while {holder} still held the context")
    cl.clReleaseMemObject(buffer)
    calls, expected = callback.collect_calls(len(data)), [(context, user_data) for user_data in reversed(data)]
    cl.check(calls == expected, f"expected the calls {expected}, got {calls}")
