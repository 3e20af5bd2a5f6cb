"""Checks for a context that a subtest creates."""

from piglit_cl.api import CL

SIZE = 300


def make_context_properties(cl, *extra_properties):
    """Return a property list with CL_CONTEXT_PLATFORM followed by `extra_properties`."""
    return [CL.CONTEXT_PLATFORM, cl.platform, *extra_properties, 0]


def check_context_usable(cl, context, devices):
    for device in devices:
        queue, data = cl.clCreateCommandQueue(context, device), cl.data(SIZE)
        source = cl.clCreateBuffer(context, CL.MEM_COPY_HOST_PTR, SIZE, data)
        target = cl.clCreateBuffer(context, CL.MEM_COPY_HOST_PTR, SIZE, cl.make_poisoned_array(SIZE))
        cl.clEnqueueCopyBuffer(queue, source, target, 0, 0, SIZE)
        cl.check_equal(cl.read(target, queue=queue), data, "a buffer copied in the new context")
