"""Allocating, reading and writing unified shared memory."""

from piglit_cl.api import CL
from piglit_cl.spec.requirements import Requires
from piglit_cl.testing.host_memory import view_bytes

EXTENSION = "cl_intel_unified_shared_memory"
REQUIRES = Requires(extensions=EXTENSION)
#: By kind of allocation, the infix of its CL_DEVICE_*_MEM_CAPABILITIES_INTEL query.
CAPABILITY_NAMES = {"host": "HOST", "device": "DEVICE", "shared": "SINGLE_DEVICE_SHARED", "system": "SHARED_SYSTEM"}
KINDS = ("host", "device", "shared")
ACCESS = CL.UNIFIED_SHARED_MEMORY_ACCESS_INTEL


def get_capabilities(cl, name):
    return cl.get(cl.device, f"CL_DEVICE_{name}_MEM_CAPABILITIES_INTEL")


def require_kind(cl, kind, capability=ACCESS):
    if capability & ~get_capabilities(cl, CAPABILITY_NAMES[kind]):
        cl.skip(f"needs the capabilities {capability:#x} for {kind} allocations")


def get_largest_type_size(cl):
    return 128 if {"int64", "fp64"} & cl.info.features else 64


def get_allocator_name(kind):
    return f"cl{kind.capitalize()}MemAllocINTEL"


def make_allocation_arguments(cl, kind, size):
    return {"context": cl.context, "size": size} | ({} if kind == "host" else {"device": cl.device})


def allocate_usm(cl, kind, size, **changes):
    require_kind(cl, kind)
    return cl.call_checked(get_allocator_name(kind), **make_allocation_arguments(cl, kind, size) | changes)


def upload_usm(cl, kind, content, **changes):
    """Return the address of a copy of `content`. The kind "system" is ordinary host memory."""
    if kind == "system":
        cl.resources.host_allocations.append(copy := content.copy())
        return copy.ctypes.data
    pointer = allocate_usm(cl, kind, content.nbytes, **changes)
    if kind == "device":
        cl.clEnqueueMemcpyINTEL(cl.queue, True, pointer, content, content.nbytes)
    else:
        view_bytes(pointer, content.nbytes)[:] = content.view("u1")
    return pointer


def read_usm(cl, kind, pointer, size, queue=None):
    """Finish `queue`, and return the content. The host reads all kinds but "device" directly."""
    cl.clFinish(queue or cl.queue)
    if kind != "device":
        return view_bytes(pointer, size).copy()
    content = cl.make_poisoned_array(size)
    cl.clEnqueueMemcpyINTEL(queue or cl.queue, True, content, pointer, size)
    return content


def check_content(cl, kind, pointer, expected):
    cl.check_equal(
        read_usm(cl, kind, pointer, expected.nbytes).view(expected.dtype), expected, f"the {kind} allocation"
    )
