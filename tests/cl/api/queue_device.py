"""On-device queues, and the errors of a device without them."""

from functools import partial

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules

from ._queues import (
    DEFAULT_ON_DEVICE,
    ON_DEVICE,
    OUT_OF_ORDER,
    PROFILING,
    create_device_queue,
    create_device_queue_context,
    get_context_and_foreign_device,
    has_device_queues,
)

#: The minimum of CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE.
SMALL_SIZE = 16 * 1024
SOURCE = """
kernel void parent(global int *out)
{
    out[0] = enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(3),
                            ^{ out[1 + get_global_id(0)] = 40 + (int)get_global_id(0); });
}
"""

create = ApiTest("clCreateCommandQueueWithProperties on the device")
replace = ApiTest("clSetDefaultDeviceCommandQueue")


def check_default(cl, queue, expected):
    cl.check_equal(cl.get(queue, "CL_QUEUE_DEVICE_DEFAULT"), expected, "CL_QUEUE_DEVICE_DEFAULT")


def check_properties(bits, cl):
    context = create_device_queue_context(cl)
    queue = create_device_queue(cl, context, bits)
    for query, value in (("CL_QUEUE_PROPERTIES", bits), ("CL_QUEUE_CONTEXT", context), ("CL_QUEUE_DEVICE", cl.device)):
        cl.check_equal(cl.get(queue, query), value, query)


for name, bits in (("plain", ON_DEVICE), ("profiling", ON_DEVICE | PROFILING), ("default", DEFAULT_ON_DEVICE)):
    create.add(f"makes a {name} queue", partial(check_properties, bits))


@create.case("CL_QUEUE_SIZE is the preferred size by default")
def check_default_size(cl):
    size = cl.get(create_device_queue(cl), "CL_QUEUE_SIZE")
    cl.check_equal(size, cl.get(cl.device, "CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE"), "CL_QUEUE_SIZE")


def get_max_queue_size(cl):
    return cl.get(cl.device, "CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE")


def check_size(get_size, cl):
    queue = create_device_queue(cl, None, ON_DEVICE, CL.QUEUE_SIZE, get_size(cl))
    cl.check_equal(cl.get(queue, "CL_QUEUE_SIZE"), get_size(cl), "CL_QUEUE_SIZE")


create.add("CL_QUEUE_SIZE of a small queue", partial(check_size, lambda cl: SMALL_SIZE))
create.add("CL_QUEUE_SIZE of the largest queue", partial(check_size, get_max_queue_size))


@create.case("CL_QUEUE_PROPERTIES_ARRAY keeps the order", version="3.0")
def check_properties_array(cl):
    properties = [CL.QUEUE_SIZE, SMALL_SIZE, CL.QUEUE_PROPERTIES, ON_DEVICE, 0]
    queue = cl.clCreateCommandQueueWithProperties(create_device_queue_context(cl), cl.device, properties)
    cl.check_equal(cl.get(queue, "CL_QUEUE_PROPERTIES_ARRAY"), properties, "CL_QUEUE_PROPERTIES_ARRAY")


@create.case("a second default queue is the first one retained")
def check_second_default_queue(cl):
    context = create_device_queue_context(cl)
    first = create_device_queue(cl, context, DEFAULT_ON_DEVICE)
    count = cl.get(first, "CL_QUEUE_REFERENCE_COUNT")
    cl.check_equal(create_device_queue(cl, context, DEFAULT_ON_DEVICE), first, "the second default queue")
    cl.check_equal(cl.get(first, "CL_QUEUE_REFERENCE_COUNT"), count + 1, "CL_QUEUE_REFERENCE_COUNT")


@create.case("CL_QUEUE_DEVICE_DEFAULT names the default queue", version="2.1")
def check_default_query(cl):
    context = create_device_queue_context(cl)
    host_queue = cl.clCreateCommandQueueWithProperties(context, cl.device)
    default = create_device_queue(cl, context, DEFAULT_ON_DEVICE)
    for queue in (host_queue, default):
        check_default(cl, queue, default)


@create.case("CL_QUEUE_DEVICE_DEFAULT ignores a queue that is not the default", version="2.1")
def check_default_query_without_default(cl):
    """The specification does not say whether the query succeeds while there is no default queue."""
    actual = cl.make_poisoned_array(8).view(np.uintp)
    if cl.attempt(
        "clGetCommandQueueInfo", create_device_queue(cl), CL.QUEUE_DEVICE_DEFAULT, actual.nbytes, actual
    ).code:
        cl.skip("the query fails while there is no default queue")
    cl.check_equal(actual[0], 0, "CL_QUEUE_DEVICE_DEFAULT")


def check_invalid_properties(properties, cl):
    """A device without on-device queues may reject the request before it validates the combination."""
    codes = [CL.INVALID_VALUE] if has_device_queues(cl) else [CL.INVALID_VALUE, CL.INVALID_QUEUE_PROPERTIES]
    cl.expect(codes, "clCreateCommandQueueWithProperties", cl.context, cl.device, [*properties, 0])


for name, properties in {
    "an in-order device queue": [CL.QUEUE_PROPERTIES, CL.QUEUE_ON_DEVICE],
    "a default queue on the host": [CL.QUEUE_PROPERTIES, CL.QUEUE_ON_DEVICE_DEFAULT | OUT_OF_ORDER],
    "a size for a host queue": [CL.QUEUE_SIZE, SMALL_SIZE],
}.items():
    create.add(f"CL_INVALID_VALUE for {name}", partial(check_invalid_properties, properties))


@create.case("CL_INVALID_VALUE for a size over the limit")
def check_size_over_limit(cl):
    context = create_device_queue_context(cl)
    if get_max_queue_size(cl) == 0xFFFF_FFFF:
        cl.skip("no cl_uint is over the limit")
    properties = [CL.QUEUE_PROPERTIES, ON_DEVICE, CL.QUEUE_SIZE, get_max_queue_size(cl) + 1, 0]
    codes = [CL.INVALID_VALUE, CL.INVALID_QUEUE_PROPERTIES]
    cl.expect(codes, "clCreateCommandQueueWithProperties", context, cl.device, properties)


@create.case("CL_INVALID_QUEUE_PROPERTIES without device queues", version="3.0")
def check_unsupported(cl):
    if has_device_queues(cl):
        cl.skip("the device has on-device queues")
    properties = [CL.QUEUE_PROPERTIES, ON_DEVICE, 0]
    cl.expect(CL.INVALID_QUEUE_PROPERTIES, "clCreateCommandQueueWithProperties", cl.context, cl.device, properties)


def is_replaceable(cl):
    if cl.info.version < (3, 0) or not has_device_queues(cl):
        return has_device_queues(cl)
    return cl.get(cl.device, "CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES") & CL.DEVICE_QUEUE_REPLACEABLE_DEFAULT


@call("clSetDefaultDeviceCommandQueue")
def set_default(cl):
    cl.require(version="2.1")
    if not is_replaceable(cl):
        cl.skip("the device has no replaceable default queue")
    context = create_device_queue_context(cl)
    return {"context": context, "device": cl.device, "command_queue": create_device_queue(cl, context)}


rules.basics(replace, set_default)
replace.refuses(
    set_default,
    [CL.INVALID_DEVICE, CL.INVALID_COMMAND_QUEUE],
    "a device outside the context",
    device=lambda cl, args: get_context_and_foreign_device(cl)[1],
)


@replace.case("replaces the default queue and restores it")
def check_default_replaced(cl):
    context, device, other = set_default.make_arguments(cl).values()
    if cl.get(device, "CL_DEVICE_MAX_ON_DEVICE_QUEUES") < 2:
        cl.skip("the device has only one on-device queue")
    original = create_device_queue(cl, context, DEFAULT_ON_DEVICE)
    host_queue = cl.clCreateCommandQueueWithProperties(context, device)
    for default in (other, original):
        cl.clSetDefaultDeviceCommandQueue(context, device, default)
        for queue in (host_queue, other, original):
            check_default(cl, queue, default)


@replace.case("gives kernels their default queue", features="compiler device_enqueue")
def check_default_in_kernel(cl):
    context, device, queue = set_default.make_arguments(cl).values()
    cl.clSetDefaultDeviceCommandQueue(context, device, queue)
    program = cl.clCreateProgramWithSource(context, 1, [SOURCE])
    cl.clBuildProgram(program, 1, [device], "-cl-std=CL3.0" if cl.info.version >= (3, 0) else "-cl-std=CL2.0")
    kernel, out = cl.clCreateKernel(program, "parent"), cl.make_poisoned_array(16)
    buffer = cl.clCreateBuffer(context, CL.MEM_COPY_HOST_PTR, out.nbytes, out)
    cl.set_arg(kernel, 0, buffer)
    host_queue = cl.clCreateCommandQueueWithProperties(context, device)
    cl.wait_for_events(cl.enqueue("clEnqueueNDRangeKernel", host_queue, kernel, 1, None, [1]))
    cl.check_equal(
        cl.read(buffer, np.int32, host_queue), [0, 40, 41, 42], "the code of enqueue_kernel and the child's data"
    )


@replace.case("CL_INVALID_OPERATION without a replaceable default", version="3.0")
def check_replacement_unsupported(cl):
    if is_replaceable(cl):
        cl.skip("the device has a replaceable default queue")
    context = create_device_queue_context(cl) if has_device_queues(cl) else cl.context
    queue = create_device_queue(cl, context) if has_device_queues(cl) else cl.queue
    cl.expect(CL.INVALID_OPERATION, "clSetDefaultDeviceCommandQueue", context, cl.device, queue)
