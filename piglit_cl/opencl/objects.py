"""OpenCL objects over the binding. Each owns one reference, and releases it when Python destroys the object."""

import weakref
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from piglit_cl.core.errors import Failure
from piglit_cl.core.failure import FailureDetail
from piglit_cl.opencl import raw
from piglit_cl.opencl.arguments import encode_argument
from piglit_cl.opencl.float_mode import restore_float_mode
from piglit_cl.opencl.program_source import ProgramSource
from piglit_cl.opencl.queries import query_value
from piglit_cl.opencl.tracing import get_tracer
from piglit_cl.spec import CL, get_queries


def create_handle(name: str, *args: Any, label: str = "") -> int:
    """Call an entry point that must create an object. `args` are the arguments before `errcode_ret`."""
    handle, code = raw.create_object(name, *args)
    raw.check_error_code(label or name, code)
    if not handle:
        raise Failure(FailureDetail(description=f"{name} returned NULL with CL_SUCCESS", subject=name))
    return handle


class Device:
    """A root device. The attribute `max_work_group_size` is the cached value of CL_DEVICE_MAX_WORK_GROUP_SIZE."""

    def __init__(self, handle: int, platform: int) -> None:
        self.int_ptr, self.platform = handle, platform
        self._values: dict[str, Any] = {}

    def __getattr__(self, name: str) -> Any:
        if (query := f"CL_DEVICE_{name.upper()}") not in get_queries():
            raise AttributeError(f"OpenCL has no query {query}")
        if query not in self._values:
            self._values[query] = query_value(query, self)
        return get_tracer().trace_query(query, [self], self._values[query])


class OpenCLObject:
    release_function: ClassVar[str]

    def __init__(self, handle: int) -> None:
        """Take over the caller's reference to `handle`."""
        self.int_ptr = handle
        weakref.finalize(self, _release_handle, self.release_function, handle).atexit = False


def _release_handle(release_function: str, handle: int) -> None:
    """The error code is ignored, since the clRelease entry points have their own tests."""
    raw.call(release_function, handle)


class Context(OpenCLObject):
    release_function = "clReleaseContext"

    def __init__(self, device: Device) -> None:
        super().__init__(create_handle("clCreateContext", None, 1, [device], None, None))


class Queue(OpenCLObject):
    release_function = "clReleaseCommandQueue"


class Memory(OpenCLObject):
    """A buffer, image or pipe."""

    release_function = "clReleaseMemObject"


class Buffer(Memory):
    def __init__(self, handle: int, size: int) -> None:
        super().__init__(handle)
        #: In bytes, as requested at creation.
        self.size = size

    def create_sub_buffer(self, origin: int, size: int) -> "Buffer":
        region = np.array([origin, size], np.uintp)
        return Buffer(create_handle("clCreateSubBuffer", self, 0, CL.BUFFER_CREATE_TYPE_REGION, region), size)


class Sampler(OpenCLObject):
    release_function = "clReleaseSampler"


class Event(OpenCLObject):
    release_function = "clReleaseEvent"

    def wait(self) -> None:
        """Raise DriverError if the command ended with an error."""
        code = raw.call("clWaitForEvents", 1, [self])
        restore_float_mode()
        raw.check_error_code("clWaitForEvents", code)


class Program(OpenCLObject):
    release_function = "clReleaseProgram"

    def __init__(self, handle: int, source: ProgramSource) -> None:
        super().__init__(handle)
        self.source = source


class Kernel(OpenCLObject):
    release_function = "clReleaseKernel"

    def __init__(self, program: raw.Handle, name: str) -> None:
        super().__init__(create_handle("clCreateKernel", program, name, label=f"clCreateKernel({name})"))

    def set_argument(self, index: int, value: Any) -> None:
        """See `encode_argument`. The caller keeps a memory object alive until the kernel is enqueued."""
        name, arguments = encode_argument(value)
        raw.check_error_code(f"{name}({index})", raw.call(name, self, index, *arguments))

    def set_numbers(self, first_index: int, *numbers: int) -> None:
        """Set consecutive arguments of type uint."""
        for index, number in enumerate(numbers, first_index):
            self.set_argument(index, np.uint32(number))

    def get_max_group_size(self, device: raw.Handle) -> int:
        return query_value("CL_KERNEL_WORK_GROUP_SIZE", self, device)

    def enqueue(
        self,
        queue: raw.Handle,
        global_size: Sequence[int],
        local_size: Sequence[int] | None = None,
        offset: Sequence[int] | None = None,
        wait_for: Sequence[raw.Handle] = (),
    ) -> Event:
        name, event = "clEnqueueNDRangeKernel", np.zeros(1, np.uintp)
        sizes = [None if size is None else list(size) for size in (offset, global_size, local_size)]
        raw.call_checked(name, queue, self, len(global_size), *sizes, len(wait_for), list(wait_for) or None, event)
        if not event[0]:
            raise Failure(FailureDetail(description=f"{name} succeeded, but gave no event", subject=name))
        return Event(int(event[0]))
