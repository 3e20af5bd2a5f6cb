"""Allocating and inspecting shared virtual memory."""

import numpy as np

from piglit_cl.api import CL
from piglit_cl.testing.host_memory import view_bytes
from piglit_cl.testing.invalid_use import mark_invalid_use

from ._device import get_reported_version


def get_svm_capabilities(cl):
    return cl.get(cl.device, "CL_DEVICE_SVM_CAPABILITIES")


def require_svm(cl, capability=0):
    """Skip unless the device has SVM with the bits `capability`. SVM is mandatory in OpenCL 2.x."""
    supported = get_svm_capabilities(cl)
    if not supported and get_reported_version(cl) >= (3, 0):
        cl.skip("the device has no SVM")
    if capability & ~supported:
        cl.skip(f"needs the SVM capabilities {capability:#x}; the device has {supported:#x}")


def allocate_svm(cl, size, flags=CL.MEM_READ_WRITE, alignment=0):
    require_svm(cl)
    pointer = cl.clSVMAlloc(cl.context, flags, size, alignment)
    cl.check(pointer, f"clSVMAlloc returned NULL for {size} bytes with flags {flags:#x} and alignment {alignment}")
    return pointer


def check_allocation_fails(cl, **changes):
    """Check that clSVMAlloc returns NULL for valid arguments with `changes`."""
    args = {"context": cl.context, "flags": CL.MEM_READ_WRITE, "size": 256} | changes
    with mark_invalid_use(cl, "clSVMAlloc"):
        cl.check(not cl.clSVMAlloc(**args), "clSVMAlloc did not return NULL")


def upload_svm(cl, content, flags=CL.MEM_READ_WRITE):
    """Return a new allocation that contains a copy of `content`."""
    pointer = allocate_svm(cl, content.nbytes, flags)
    cl.clEnqueueSVMMap(cl.queue, True, CL.MAP_WRITE, pointer, content.nbytes)
    view_bytes(pointer, content.nbytes)[:] = content.view(np.uint8)
    cl.clEnqueueSVMUnmap(cl.queue, pointer)
    cl.clFinish(cl.queue)
    return pointer


def read_svm(cl, pointer, size, queue=None):
    queue = queue or cl.queue
    cl.clEnqueueSVMMap(queue, True, CL.MAP_READ, pointer, size)
    content = view_bytes(pointer, size).copy()
    cl.clEnqueueSVMUnmap(queue, pointer)
    cl.clFinish(queue)
    return content


def check_svm_content(cl, pointer, expected):
    cl.check_equal(read_svm(cl, pointer, expected.nbytes).view(expected.dtype), expected, "the allocation")
