"""One kernel launch as a value: program, arguments, NDRange and expected outputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from piglit_cl.core.errors import TestError
from piglit_cl.opencl import raw
from piglit_cl.opencl.objects import Event, Kernel
from piglit_cl.spec import CL
from piglit_cl.testing.comparison import Comparison, check_comparisons


@dataclass(frozen=True)
class KernelLaunch:
    program: raw.Handle
    kernel_name: str
    #: See `encode_argument`.
    arguments: Sequence[Any]
    global_size: Sequence[int]
    local_size: Sequence[int] | None = None
    offset: Sequence[int] | None = None
    #: Each reads one output after the kernel has finished, and pairs it with its expected values.
    expectations: Sequence[Callable[[], Comparison]] = ()
    #: The addresses of SVM allocations that the kernel reaches other than through its arguments.
    svm_pointers: Sequence[int] = ()

    def __post_init__(self) -> None:
        for name, size in (("local_size", self.local_size), ("offset", self.offset)):
            if size is not None and len(size) != len(self.global_size):
                raise TestError(f"{name}={size} and global_size={self.global_size} differ in their dimension count")

    def enqueue(self, queue: raw.Handle, wait_for: Sequence[raw.Handle] = (), kernel: Kernel | None = None) -> Event:
        """`kernel` is an existing kernel object for `kernel_name`, to be used in place of a new one."""
        kernel = kernel or Kernel(self.program, self.kernel_name)
        for index, argument in enumerate(self.arguments):
            kernel.set_argument(index, argument)
        if (pointers := np.array(self.svm_pointers, np.uintp)).size:
            raw.call_checked("clSetKernelExecInfo", kernel, CL.KERNEL_EXEC_INFO_SVM_PTRS, pointers.nbytes, pointers)
        return kernel.enqueue(queue, self.global_size, self.local_size, self.offset, wait_for)

    def compare_outputs(self) -> list[Comparison]:
        return [compare() for compare in self.expectations]

    def check_outputs(self, location: str = "") -> None:
        check_comparisons(self.compare_outputs(), location)
