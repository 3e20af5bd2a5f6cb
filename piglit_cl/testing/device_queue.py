"""A default device queue for kernels that enqueue kernels."""

from collections.abc import Iterator
from contextlib import contextmanager

from piglit_cl.spec import CL
from piglit_cl.testing.fixture import Fixture


@contextmanager
def create_device_queue(cl: Fixture, properties: int = CL.QUEUE_ON_DEVICE_DEFAULT) -> Iterator[int]:
    """Release the queue on exit, so that the shared context has no default device queue afterwards."""
    properties |= CL.QUEUE_ON_DEVICE | CL.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL.QUEUE_PROFILING_ENABLE
    size = min(cl.limits.queue_on_device_max_size, 256 * 1024)
    property_list = [CL.QUEUE_PROPERTIES, properties, CL.QUEUE_SIZE, size, 0]
    queue = cl.clCreateCommandQueueWithProperties(cl.context, cl.device, property_list)
    try:
        yield queue
    finally:
        cl.attempt("clReleaseCommandQueue", queue)
