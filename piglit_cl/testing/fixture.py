"""The `cl` fixture. Python tests and API tests get the same methods, and need no pyopencl import.

The two views differ in what `device`, `context`, `queue`, `build` and `buffer` return: pyopencl objects in a Python
test (kernel_fixture.py), and integer handles in an API test (api_fixture.py). Every method accepts both, and the
objects of piglit_cl.opencl.objects.

    from piglit_cl.api import CL
    from piglit_cl.testing.fixture import DriverError, LocalMemory, SvmPointer

    cl.limits.max_work_group_size          # Any CL_DEVICE_* query, cached. An unusable value is a Failure.
    cl.get_max_group_size(program, "k")    # CL_KERNEL_WORK_GROUP_SIZE.
    cl.get(program, "CL_PROGRAM_BUILD_LOG", cl.device)

    out = cl.output(np.int32, 4)           # A guarded buffer. API calls accept it as a cl_mem.
    cl.launch(program, "k", out, LocalMemory(64), SvmPointer(address), np.int32(1), None, global_size=[4],
              expected={0: [1, 2, 3, 4]})  # `expected` is optional, and by argument index.
    queue = cl.create_queue(CL.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
    event = cl.enqueue_kernel(program, "k", out, global_size=[4], queue=queue, wait_for=[cl.user_event()])
    cl.wait_for_events(event)

    sampler = cl.clCreateSampler(cl.context, False, CL.ADDRESS_NONE, CL.FILTER_NEAREST)
    event = cl.enqueue("clEnqueueCopyBuffer", queue, source, target, 0, 0, 16, wait_for=[event])
    cl.expect(CL.INVALID_VALUE, "clEnqueueReadBuffer", queue, source, True, 0, 4, None)

- `cl.clFoo(...)` omits `errcode_ret`, and omitted arguments are 0 or NULL. See calls.py and commands.py.
- A failed call or launch raises DriverError, whose `code` is the error code.
- What `cl.clFoo` creates, retains, maps or allocates is released when the subtest ends, unless the test releases it.
  What is created outside subtests, or in `run_once` or `succeeds`, is released when the test ends.
- Guarded buffers, and a Python test's `cl.buffer` and `cl.build`, are released with their last Python reference.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from piglit_cl.core.device import parse_version
from piglit_cl.core.errors import DriverError, Failure, TestError
from piglit_cl.framework.context import TestContext
from piglit_cl.numeric.types import Array
from piglit_cl.opencl import raw
from piglit_cl.opencl.arguments import LocalMemory, SvmPointer, encode_argument
from piglit_cl.opencl.float_mode import restore_float_mode
from piglit_cl.opencl.memory import GuardedBuffer
from piglit_cl.opencl.objects import Buffer, Kernel, Program
from piglit_cl.opencl.program_source import ProgramSource, SourceFormat, to_program_source
from piglit_cl.opencl.queries import create_query_failure
from piglit_cl.opencl.resources import ResourceTracker
from piglit_cl.opencl.session import BuildError, Session
from piglit_cl.results.model import Outcome, Status
from piglit_cl.spec import CL
from piglit_cl.spec.requirements import choose_language, with_language
from piglit_cl.testing.activity import LAUNCH_ACTIVITY, build_source, describe_activity
from piglit_cl.testing.calls import PossibleMemoryCorruption
from piglit_cl.testing.commands import Commands
from piglit_cl.testing.comparison import Comparison, create_comparison
from piglit_cl.testing.launch import KernelLaunch
from piglit_cl.testing.stdout_capture import capture_stdout
from piglit_cl.testing.waiting import CallTimeoutError, Waiter

__all__ = ["DriverError", "Fixture", "KernelLaunch", "LocalMemory", "ProgramSource", "SourceFormat", "SvmPointer"]

#: The codes with which a build rejects its source, as opposed to its options or its binary.
_SOURCE_REJECTION_CODES = (CL.BUILD_PROGRAM_FAILURE, CL.COMPILE_PROGRAM_FAILURE, CL.LINK_PROGRAM_FAILURE)


class Fixture(Commands, ABC):
    device: Any
    context: Any
    queue: Any

    def __init__(self, context: TestContext, resources: ResourceTracker, session: Session, waiter: Waiter) -> None:
        super().__init__(context, resources, session, waiter)
        self.platform = session.device.platform
        #: The values of the CL_DEVICE_* queries as attributes, such as `max_work_group_size`.
        self.limits = session.device
        #: By program handle, the OpenCL C sources whose builtins are recorded for coverage at the first launch.
        self._unlaunched_sources: dict[int, bytes] = {}

    @abstractmethod
    def _convert_program(self, program: Program) -> Any:
        """Return `program` in the form that this view's tests receive."""

    @abstractmethod
    def _get_default_queue(self) -> raw.Handle:
        """Return the queue that `queue` refers to."""

    @contextmanager
    def abort_on_fatal_failure(self, entry_point: str = "") -> Iterator[None]:
        """Abort the worker if a call in the block hangs, or may have corrupted memory. `entry_point` is under test."""
        self.call_log.last_calls.clear()
        try:
            yield
        except Failure as failure:
            self.add_failed_call(failure, entry_point)
            if isinstance(failure, CallTimeoutError):
                self._abort_worker(Status.TIMEOUT, failure)
            if self.waiter.has_expired:
                failure.signature["wait"] = "expired"
            if isinstance(failure, PossibleMemoryCorruption):
                self._abort_worker(Status.FAIL, failure)
            raise

    def _abort_worker(self, status: Status, failure: Failure) -> None:
        self._context.abort_worker(Outcome.from_detail(status, failure.detail, signature=failure.signature))

    def data(self, size: int) -> Array:
        """Return `size` random bytes."""
        return self.rng.integers(0, 256, size, np.uint8)

    def build(self, source: str | ProgramSource, options: str = "", *, language: str | None = None) -> Any:
        """Build `source` with `options` and --build-options, according to --compile-mode.

        `language` is the lowest OpenCL C version that the source needs. "2.0" also accepts 3.0: require the features.
        """
        return self._build_source(source, options, language, is_valid=True)

    def try_build(self, source: str | ProgramSource, options: str = "", *, language: str | None = None) -> Any:
        """Like `build`, but return None if the compiler rejects the source. Any other build error is a failure."""
        try:
            return self._build_source(source, options, language, is_valid=False)
        except BuildError as error:
            if error.code not in _SOURCE_REJECTION_CODES:
                raise
        return None

    def build_log(self, source: str | ProgramSource, options: str = "", *, language: str | None = None) -> str | None:
        """Return the error and log with which the compiler rejects the source, or None if it builds."""
        try:
            self._build_source(source, options, language, is_valid=False)
        except BuildError as error:
            return error.args[0]
        return None

    def _build_source(self, source: str | ProgramSource, options: str, language: str | None, *, is_valid: bool) -> Any:
        source = to_program_source(source)
        if source.format is not SourceFormat.BINARY:
            self.require(features="compiler")
        options = self._context.settings.add_build_options(options)
        if language:
            options = with_language(options, choose_language(self.info, parse_version(language), or_3_0=True))
        if self._session is self._context.session:
            program = build_source(self._context, source, options, is_valid=is_valid)
        else:
            program = self._session.build(source, options)
        self._unlaunched_sources[program.int_ptr] = source.data if source.format is SourceFormat.OPENCL_C else b""
        return self._convert_program(program)

    def program(self, source: str, options: str | None = "", *, context: raw.Handle | None = None) -> int:
        """Create a program, and build it unless `options` is None. No command-line option affects it."""
        program = self.clCreateProgramWithSource(context or self._session.context, 1, [source])
        if options is not None:
            self.require(features="compiler")
            code = self._make_call("clBuildProgram", (program, 1, [self._session.device], options), {}).code
            restore_float_mode()
            if code:
                raise self._session.create_build_error(program, code, options)
        return program

    def kernel(self, source: str, name: str, *args: Any, options: str = "") -> int:
        """Create a kernel and set its arguments. The program is built once per worker."""
        self.require(features="compiler")
        kernel = self.clCreateKernel(self._session.get_shared_program(source, options), name)
        for index, argument in enumerate(args):
            self.set_arg(kernel, index, argument)
        return kernel

    def set_arg(self, kernel: raw.Handle, index: int, value: Any) -> None:
        """See `encode_argument`."""
        name, arguments = encode_argument(value)
        self.resources.hold_object(value)
        self.call_checked(name, kernel, index, *arguments)

    def read(self, buffer: raw.Handle, dtype: Any = np.uint8, queue: raw.Handle | None = None) -> Array:
        size, element_size = self.get(buffer, "CL_MEM_SIZE"), np.dtype(dtype).itemsize
        if not size or size % element_size or (size >= raw.MAX_QUERY_SIZE and size > self.limits.max_mem_alloc_size):
            raise create_query_failure("CL_MEM_SIZE", f"the size of a buffer of {np.dtype(dtype)}", size)
        data = self.make_poisoned_array(size)
        self.clEnqueueReadBuffer(queue or self._get_default_queue(), buffer, True, 0, size, data)
        restore_float_mode()
        return data.view(dtype)

    def read_image(self, image: raw.Handle, size: Sequence[int], like: Array) -> Array:
        """Return all pixels, in an array of the shape and type of `like`."""
        return self._session.read_image(image, size, like)

    def create_buffer(self, data: Array) -> Buffer:
        """Create a buffer with a copy of `data`. It is released with its last Python reference."""
        return self._session.create_buffer(data)

    def guarded(self, data: Array) -> GuardedBuffer:
        """Like `output`, with `data` as the initial content."""
        return GuardedBuffer(self._session, np.ascontiguousarray(data))

    def output(self, dtype: Any, count: int) -> GuardedBuffer:
        """Create a poisoned buffer between guard zones. Its `read()` fails the test if a guard zone changed."""
        return self.guarded(self.make_poisoned_array(count * np.dtype(dtype).itemsize).view(dtype))

    def launch(
        self,
        program: raw.Handle,
        kernel_name: str,
        *args: Any,
        global_size: Sequence[int],
        local_size: Sequence[int] | None = None,
        offset: Sequence[int] | None = None,
        svm_pointers: Sequence[int] = (),
        expected: Mapping[int, Any] | None = None,
        queue: raw.Handle | None = None,
    ) -> None:
        """Run a kernel and wait for it. `expected` has the exact contents of guarded buffers, by argument index."""
        expectations = [partial(_compare_argument, args, *item) for item in (expected or {}).items()]
        launch = KernelLaunch(program, kernel_name, args, global_size, local_size, offset, expectations, svm_pointers)
        self.run_launch(launch, queue)

    def run_launch(self, launch: KernelLaunch, queue: raw.Handle | None = None) -> None:
        """Run `launch`, wait for it, and check its expectations."""
        self._validate_arguments(launch)
        with describe_activity(self._context, LAUNCH_ACTIVITY):
            kernel = Kernel(launch.program, launch.kernel_name)
            launch.enqueue(queue or self._get_default_queue(), kernel=kernel).wait()
        self._record_builtin_coverage(launch)
        if launch.expectations:
            self.count_check()
            launch.check_outputs()

    def enqueue_kernel(
        self,
        program: raw.Handle,
        kernel_name: str,
        *args: Any,
        global_size: Sequence[int],
        local_size: Sequence[int] | None = None,
        offset: Sequence[int] | None = None,
        svm_pointers: Sequence[int] = (),
        queue: raw.Handle | None = None,
        wait_for: Sequence[raw.Handle] = (),
    ) -> int:
        """Like `launch`, but return the event without flushing or waiting. The test must not release the event."""
        launch = KernelLaunch(program, kernel_name, args, global_size, local_size, offset, (), svm_pointers)
        self._validate_arguments(launch)
        self.resources.has_launched_kernel = True
        event = launch.enqueue(queue or self._get_default_queue(), wait_for)
        self.resources.hold_object(event)
        self._record_builtin_coverage(launch)
        return event.int_ptr

    def _validate_arguments(self, launch: KernelLaunch) -> None:
        for index, argument in enumerate(launch.arguments):
            if isinstance(argument, int) and not self.resources.has_handle(argument):
                raise TestError(
                    f"argument {index} of {launch.kernel_name} is {argument}, which is not a handle from a cl call; "
                    "pass a number as a numpy scalar, and NULL as None"
                )

    def _record_builtin_coverage(self, launch: KernelLaunch) -> None:
        if source := self._unlaunched_sources.pop(raw.get_handle(launch.program), b""):
            self._context.record_builtin_coverage(source)

    def get_max_group_size(self, program: raw.Handle, kernel_name: str) -> int:
        """Return the kernel's CL_KERNEL_WORK_GROUP_SIZE."""
        return Kernel(program, kernel_name).get_max_group_size(self._session.device)

    def group_size(self, program: raw.Handle, kernel_name: str, most: int) -> int:
        """Return the largest one-dimensional work-group size, up to `most`, that can run the kernel."""
        return min(most, self.get_max_group_size(program, kernel_name), self.limits.max_work_item_sizes[0])

    def printed_by(self, body: Callable[[], object]) -> str:
        """Return what is written to file descriptor 1 while `body` runs and `queue` finishes."""

        def run_and_finish() -> None:
            body()
            raw.call_checked("clFinish", self._get_default_queue())

        return capture_stdout(run_and_finish)


def _compare_argument(arguments: Sequence[Any], index: int, expected: Any) -> Comparison:
    return create_comparison(arguments[index].read(), expected, f"argument {index}")
