"""Querying host queues."""

from functools import partial

from piglit_cl.api import CL, ApiTest, call, rules

from ._queues import HOST_PROPERTIES, PROFILING, has_device_queues, require_properties

info = ApiTest("clGetCommandQueueInfo")


@call("clGetCommandQueueInfo")
def query_context(cl):
    return {"command_queue": cl.queue, "param_name": CL.QUEUE_CONTEXT}


rules.info(info, query_context)


@info.case("CL_QUEUE_CONTEXT")
def check_context(cl):
    for fixture in (cl, cl.foreign):
        cl.check_equal(cl.get(fixture.queue, "CL_QUEUE_CONTEXT"), fixture.context, "CL_QUEUE_CONTEXT")


@info.case("CL_QUEUE_DEVICE")
def check_device(cl):
    cl.check_equal(cl.get(cl.queue, "CL_QUEUE_DEVICE"), cl.device, "CL_QUEUE_DEVICE")


@info.case("CL_QUEUE_REFERENCE_COUNT")
def check_reference_count(cl):
    cl.check_equal(cl.get(cl.queue, "CL_QUEUE_REFERENCE_COUNT"), 1, "the count of a new queue")


def check_properties(bits, cl):
    cl.check_equal(
        cl.get(cl.create_queue(require_properties(cl, bits)), "CL_QUEUE_PROPERTIES"), bits, "CL_QUEUE_PROPERTIES"
    )


for name, bits in HOST_PROPERTIES.items():
    info.add(f"CL_QUEUE_PROPERTIES with {name}", partial(check_properties, bits))


def check_properties_array(properties, cl):
    queue = cl.clCreateCommandQueueWithProperties(cl.context, cl.device, properties)
    cl.check_equal(cl.get(queue, "CL_QUEUE_PROPERTIES_ARRAY"), properties or [], "CL_QUEUE_PROPERTIES_ARRAY")


for name, properties in {
    "NULL": None,
    "an empty list": [0],
    "a default value": [CL.QUEUE_PROPERTIES, 0, 0],
    "profiling": [CL.QUEUE_PROPERTIES, PROFILING, 0],
}.items():
    info.add(f"CL_QUEUE_PROPERTIES_ARRAY for {name}", partial(check_properties_array, properties))


@info.case("CL_QUEUE_PROPERTIES_ARRAY after clCreateCommandQueue")
def check_properties_array_of_legacy_queue(cl):
    cl.check_equal(cl.get(cl.create_queue(PROFILING), "CL_QUEUE_PROPERTIES_ARRAY"), [], "CL_QUEUE_PROPERTIES_ARRAY")


@info.case("CL_QUEUE_DEVICE_DEFAULT without device queues", version="3.0")
def check_default_without_device_queues(cl):
    if has_device_queues(cl):
        cl.skip("the device has on-device queues")
    cl.check_equal(cl.get(cl.queue, "CL_QUEUE_DEVICE_DEFAULT"), 0, "CL_QUEUE_DEVICE_DEFAULT")


info.refuses(
    query_context,
    CL.INVALID_COMMAND_QUEUE,
    "CL_QUEUE_SIZE of a host queue",
    {"version": "3.0"},
    param_name=CL.QUEUE_SIZE,
    param_value_size=4,
    param_value=lambda cl, args: cl.make_poisoned_array(64),
)
