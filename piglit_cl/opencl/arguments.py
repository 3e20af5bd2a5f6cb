"""Kernel arguments, and the call that sets each kind."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyopencl

from piglit_cl.core.errors import TestError
from piglit_cl.opencl import raw


@dataclass(frozen=True)
class LocalMemory:
    """An argument in the `local` address space: `arg_value` is NULL, and `arg_size` is `size` bytes."""

    size: int


@dataclass(frozen=True)
class SvmPointer:
    """An argument that is set with clSetKernelArgSVMPointer."""

    address: int


def encode_argument(value: Any) -> tuple[str, tuple[Any, ...]]:
    """Return the entry point that sets `value` as a kernel argument, and its arguments after `arg_index`.

    numpy values and bytes are passed by value. None is a NULL pointer, and a Python integer is a handle.
    """
    if isinstance(value, SvmPointer):
        return "clSetKernelArgSVMPointer", (value.address,)
    if isinstance(value, pyopencl.SVMPointer):
        return "clSetKernelArgSVMPointer", (value.svm_ptr,)
    if isinstance(value, LocalMemory | pyopencl.LocalMemory):
        return "clSetKernelArg", (int(value.size), None)
    if value is None or isinstance(value := raw.get_handle(value), int):
        value = np.uintp(value or 0)
    try:
        data = value.tobytes() if isinstance(value, np.generic | np.ndarray) else memoryview(value).tobytes()
    except TypeError:
        raise TestError(f"{value!r} is not a kernel argument; pass a number as a numpy scalar") from None
    return "clSetKernelArg", (len(data), np.frombuffer(data, np.uint8))
