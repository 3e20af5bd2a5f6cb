"""pyopencl objects for users' tests, made from the handles of the suite's objects."""

from contextlib import suppress
from typing import Any

import pyopencl

from piglit_cl.opencl.objects import Buffer, Context, Device, OpenCLObject, Program, Queue

_PYOPENCL_CLASSES: dict[type, Any] = {
    Buffer: pyopencl.Buffer,
    Context: pyopencl.Context,
    Program: pyopencl.Program,
    Queue: pyopencl.CommandQueue,
}


def to_pyopencl(value: Device | OpenCLObject) -> Any:
    if isinstance(value, Device):
        return pyopencl.Device.from_int_ptr(value.int_ptr, retain=False)
    view = _PYOPENCL_CLASSES[type(value)].from_int_ptr(value.int_ptr, retain=True)
    # The binding's observers then see the release after the last use. After a wrong CL_MEM_TYPE, pyopencl returns
    # a MemoryObject, which takes no attributes.
    with suppress(AttributeError):
        view._piglit_cl_object = value
    return view
