"""Queue properties, and the optional queues on a device."""

from piglit_cl.api import CL
from piglit_cl.testing.devices import find_two_devices

OUT_OF_ORDER = CL.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
PROFILING = CL.QUEUE_PROFILING_ENABLE
ON_DEVICE = CL.QUEUE_ON_DEVICE | OUT_OF_ORDER
DEFAULT_ON_DEVICE = ON_DEVICE | CL.QUEUE_ON_DEVICE_DEFAULT
#: No version or extension defines this bit.
UNKNOWN_BIT = 1 << 13

HOST_PROPERTIES = {
    "no property": 0,
    "profiling": PROFILING,
    "out-of-order execution": OUT_OF_ORDER,
    "profiling and out-of-order execution": PROFILING | OUT_OF_ORDER,
}


def require_properties(cl, properties):
    """Return `properties`, or skip if a host queue cannot have them. Every device supports profiling."""
    if properties & OUT_OF_ORDER & ~cl.get(cl.device, "CL_DEVICE_QUEUE_PROPERTIES"):
        cl.skip("the device has no out-of-order queues")
    return properties


def find_unsupported_property(cl):
    """Return a valid property that the device lacks, or skip."""
    if cl.get(cl.device, "CL_DEVICE_QUEUE_PROPERTIES") & OUT_OF_ORDER:
        cl.skip("the device supports every property of a host queue")
    return OUT_OF_ORDER


def has_device_queues(cl):
    return cl.info.version >= (2, 0) and "device_enqueue" in cl.info.features


def create_device_queue_context(cl):
    """Create a context, since the number of device queues is limited and the default queue is context state."""
    if not has_device_queues(cl):
        cl.skip("the device has no on-device queues")
    return cl.clCreateContext(None, 1, [cl.device])


def create_device_queue(cl, context=None, properties=ON_DEVICE, *extra_properties):
    property_list = [CL.QUEUE_PROPERTIES, properties, *extra_properties, 0]
    return cl.clCreateCommandQueueWithProperties(context or create_device_queue_context(cl), cl.device, property_list)


def add_device_queue_rule(test, call, version="2.0"):
    """Add the error of an entry point that accepts only host queues from `version` on."""
    requirements = {"version": version}
    test.refuses(
        call,
        CL.INVALID_COMMAND_QUEUE,
        "a device queue",
        requirements,
        command_queue=lambda cl, args: create_device_queue(cl),
    )


def get_context_and_foreign_device(cl):
    """Return a context, and a device that is not in it: another of the platform, or else a sibling sub-device."""
    member, foreign_device = find_two_devices(cl)
    return cl.context if member == cl.device else cl.clCreateContext(None, 1, [member]), foreign_device
