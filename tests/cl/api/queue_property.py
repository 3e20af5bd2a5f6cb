"""Changing the properties of a queue, which only OpenCL 1.0 devices must support."""

from functools import partial

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules

from ._queues import OUT_OF_ORDER, PROFILING, UNKNOWN_BIT, find_unsupported_property, require_properties

change = ApiTest("clSetCommandQueueProperty")


def is_opencl_1_0(cl):
    """Use CL_DEVICE_VERSION, since --cl-version 1.0 does not give a later device the feature."""
    return cl.info.version_text.startswith("OpenCL 1.0")


@call("clSetCommandQueueProperty")
def enable_profiling(cl):
    if cl.info.version < (3, 0) and not is_opencl_1_0(cl):
        cl.skip("the specifications from 1.1 to 2.2 do not have clSetCommandQueueProperty")
    return {"command_queue": cl.queue, "properties": PROFILING, "enable": True}


def get_legal_codes(cl, code):
    return [code] if is_opencl_1_0(cl) else [code, CL.INVALID_OPERATION]


change.refuses(
    enable_profiling, [CL.INVALID_COMMAND_QUEUE, CL.INVALID_OPERATION], "NULL command_queue", command_queue=None
)


def check_bits_rejected(code, get_bits, cl):
    cl.expect(
        get_legal_codes(cl, code),
        enable_profiling.name,
        **enable_profiling.make_arguments(cl, {"properties": get_bits(cl)}),
    )


change.add(
    "CL_INVALID_VALUE for an unknown bit", partial(check_bits_rejected, CL.INVALID_VALUE, lambda cl: UNKNOWN_BIT)
)
change.add(
    "CL_INVALID_QUEUE_PROPERTIES for a property that the device lacks",
    partial(check_bits_rejected, CL.INVALID_QUEUE_PROPERTIES, find_unsupported_property),
)


def check_property_change(bit, cl):
    args = enable_profiling.make_arguments(cl, {"properties": require_properties(cl, bit)})
    if cl.expect(get_legal_codes(cl, CL.SUCCESS), enable_profiling.name, **args).code:
        cl.expect(CL.INVALID_OPERATION, enable_profiling.name, **args | {"enable": False})
        cl.check_equal(cl.get(cl.queue, "CL_QUEUE_PROPERTIES"), 0, "CL_QUEUE_PROPERTIES after the rejected call")
        return
    cl.check_equal(cl.get(cl.queue, "CL_QUEUE_PROPERTIES"), bit, "CL_QUEUE_PROPERTIES after enabling")
    if bit == PROFILING:
        cl.expect(
            CL.SUCCESS,
            "clGetEventProfilingInfo",
            rules.create_completed_event(cl),
            CL.PROFILING_COMMAND_END,
            8,
            cl.make_poisoned_array(8),
        )
    old_properties = cl.make_poisoned_array(8).view(np.uint64)
    cl.clSetCommandQueueProperty(cl.queue, bit, False, old_properties)
    cl.check_equal(old_properties[0], bit, "old_properties")
    cl.check_equal(cl.get(cl.queue, "CL_QUEUE_PROPERTIES"), 0, "CL_QUEUE_PROPERTIES after disabling")


change.add("switches profiling or declines", partial(check_property_change, PROFILING))
change.add("switches out-of-order execution or declines", partial(check_property_change, OUT_OF_ORDER))
