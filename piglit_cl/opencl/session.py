"""A worker's context and queue, and the OpenCL operations that tests share."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyopencl

from piglit_cl.core.device import DeviceInfo
from piglit_cl.core.errors import DriverError, Failure, Skip
from piglit_cl.core.failure import Phase
from piglit_cl.numeric.types import Array
from piglit_cl.opencl import raw
from piglit_cl.opencl.discovery import find_device
from piglit_cl.opencl.float_mode import restore_float_mode
from piglit_cl.opencl.objects import Buffer, Context, Event, Kernel, Program, Queue, create_handle
from piglit_cl.opencl.program_source import ProgramSource, SourceFormat, to_program_source
from piglit_cl.spec import CL

__all__ = ["ApiError", "BuildError", "Kernel", "Program", "Session"]

#: What the pyopencl calls of a user's test raise when the driver returns an error code.
ApiError = pyopencl.Error
Cached = TypeVar("Cached")

_MAX_LOG_SIZE = 1 << 14


class BuildError(DriverError):
    """The compiler rejected a program, its binary or its options."""

    CODES = (
        CL.BUILD_PROGRAM_FAILURE,
        CL.INVALID_BUILD_OPTIONS,
        CL.INVALID_BINARY,
        CL.COMPILE_PROGRAM_FAILURE,
        CL.INVALID_COMPILER_OPTIONS,
        CL.LINK_PROGRAM_FAILURE,
    )


class Session:
    def __init__(self, info: DeviceInfo) -> None:
        self.info = info
        self.device = find_device(info)
        raw.select_platform(self.device.platform, info.version)
        self.context = Context(self.device)
        self.queue = self._create_queue()
        self._shared_programs: dict[tuple[str, str], Program] = {}
        self._cache: dict[str, tuple[object, Any]] = {}

    def _create_queue(self) -> Queue:
        if self.info.version < (2, 0):
            return Queue(create_handle("clCreateCommandQueue", self.context, self.device, 0))
        properties = [CL.QUEUE_PROPERTIES, 0, 0]
        return Queue(create_handle("clCreateCommandQueueWithProperties", self.context, self.device, properties))

    @cached_property
    def secondary_session(self) -> "Session":
        """A second context on the same device."""
        return Session(self.info)

    def get_shared_program(self, source: str, options: str) -> Program:
        """Build the program once per worker, for tests that do not test the build."""
        if (source, options) not in self._shared_programs:
            self._shared_programs[source, options] = self.build(source, options)
        return self._shared_programs[source, options]

    def get_cached(self, name: str, key: object, factory: Callable[[], Cached]) -> Cached:
        """Return the value cached under `name` if its key equals `key`; otherwise replace it with `factory()`."""
        if name not in self._cache or self._cache[name][0] != key:
            self._cache[name] = key, factory()
        return self._cache[name][1]

    def create_program(self, source: ProgramSource) -> Program:
        data = source.data
        arguments: tuple[Any, ...]
        if source.format is SourceFormat.OPENCL_C:
            name, arguments = "clCreateProgramWithSource", (1, [data], [len(data)])
        elif source.format is SourceFormat.BINARY:
            name, arguments = "clCreateProgramWithBinary", (1, [self.device], [len(data)], [data], None)
        else:
            name, arguments = self.require_il_entry_point(), (data, len(data))
        handle, code = raw.create_object(name, self.context, *arguments)
        if code or not handle:
            raise _create_build_error(name, code)
        return Program(handle, source)

    def require_il_entry_point(self) -> str:
        is_core = self.info.version >= (2, 1)
        if not is_core:
            self.require_extension("cl_khr_il_program")
        if "SPIR-V" not in self.device.il_version:
            raise Skip("needs SPIR-V in CL_DEVICE_IL_VERSION")
        return "clCreateProgramWithIL" if is_core else "clCreateProgramWithILKHR"

    def require_extension(self, name: str) -> None:
        if name not in self.info.extensions | self.info.platform_extensions:
            raise Skip(f"needs the extension {name}")

    def build(self, source: str | bytes | ProgramSource, options: str) -> Program:
        """Unlike pyopencl's build, this has no cache and changes neither `source` nor `options`."""
        program = self.create_program(to_program_source(source))
        code = raw.call("clBuildProgram", program, 1, [self.device], options, None, None)
        restore_float_mode()
        if code:
            raise self.create_build_error(program, code, options)
        return program

    def create_build_error(
        self, program: raw.Handle, code: int, options: str, entry_point: str = "clBuildProgram"
    ) -> DriverError:
        return _create_build_error(entry_point, code, f" (options: {options or 'none'})", self.get_build_log(program))

    def get_build_log(self, program: raw.Handle) -> str:
        try:
            log = raw.query_info("clGetProgramBuildInfo", program, self.device, CL.PROGRAM_BUILD_LOG)
        except Failure as failure:
            return f"no build log: {failure}"
        return log[:_MAX_LOG_SIZE].rstrip(b"\0").decode(errors="replace").rstrip()

    def create_buffer(self, data: Array) -> Buffer:
        flags, data = CL.MEM_READ_WRITE | CL.MEM_COPY_HOST_PTR, np.ascontiguousarray(data)
        return Buffer(create_handle("clCreateBuffer", self.context, flags, data.nbytes, data), data.nbytes)

    def allocate_buffer(self, size: int) -> Buffer:
        return Buffer(create_handle("clCreateBuffer", self.context, CL.MEM_READ_WRITE, size, None), size)

    def write(self, buffer: raw.Handle, data: Array) -> None:
        self._run_blocking_transfer("clEnqueueWriteBuffer", buffer, 0, data.nbytes, np.ascontiguousarray(data))

    def read(self, buffer: Buffer, start: int = 0, size: int | None = None) -> Array:
        data = np.empty(buffer.size if size is None else size, np.uint8)
        self._run_blocking_transfer("clEnqueueReadBuffer", buffer, start, data.nbytes, data)
        return data

    def read_image(self, image: raw.Handle, size: Sequence[int], like: Array) -> Array:
        data = np.empty_like(like)
        self._run_blocking_transfer("clEnqueueReadImage", image, (0, 0, 0), (*size, 1, 1)[:3], 0, 0, data)
        return data

    def _run_blocking_transfer(self, name: str, memory: raw.Handle, *args: Any) -> None:
        code = raw.call(name, self.queue, memory, True, *args, 0, None, None)
        restore_float_mode()
        raw.check_error_code(name, code)

    def enqueue(self, kernel: Kernel, item_count: int, group_size: int) -> Event:
        """Enqueue `item_count` work-items, rounded up to a multiple of `group_size`."""
        return kernel.enqueue(self.queue, (-(-item_count // group_size) * group_size,), (group_size,))

    def launch(self, kernel: Kernel, global_size: Sequence[int], local_size: Sequence[int] | None) -> None:
        """Enqueue the kernel and wait for it."""
        kernel.enqueue(self.queue, global_size, local_size).wait()

    def finish_queue(self) -> None:
        """Wait for all commands, so that a late fault is attributed to the test that caused it."""
        code = raw.call("clFinish", self.queue)
        restore_float_mode()
        raw.check_error_code("clFinish", code)

    def is_context_usable(self) -> bool:
        try:
            self.finish_queue()
            self.read(self.create_buffer(np.zeros(4, np.uint8)))
        except Failure:
            return False
        return True

    def check_health(self) -> None:
        """Raise Failure if the device cannot run a trivial kernel. A build error does not count."""
        data = np.arange(4, dtype=np.int32)
        buffer = self.create_buffer(data)
        if "compiler" in self.info.features:
            try:
                program = self.build("kernel void idle(global int *p) { p[0] = p[1] - 1; }", "")
            except BuildError:
                return
            kernel = Kernel(program, "idle")
            kernel.set_argument(0, buffer)
            self.launch(kernel, (1,), (1,))
        if self.read(buffer)[4:].tobytes() != data[1:].tobytes():
            raise Failure("a buffer does not read back as written")


def _create_build_error(entry_point: str, code: int, suffix: str = "", log: str = "") -> DriverError:
    detail = raw.describe_error_code(entry_point, code)
    detail = replace(detail, description=detail.description + suffix, phase=Phase.BUILD, log=log)
    return (BuildError if code in BuildError.CODES else DriverError)(detail, code)
