"""The errors of an import from a file descriptor. A valid descriptor needs another API, such as Vulkan."""

from piglit_cl.api import CL, ApiTest, call
from piglit_cl.spec.requirements import Requires

EXTENSION = "cl_khr_external_memory_opaque_fd"
OPAQUE_FD = CL.EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR
#: No process has this descriptor open.
CLOSED_DESCRIPTOR = 2**31 - 2
SIZE = 4096

test = ApiTest("clCreateBufferWithProperties", requires=Requires(extensions=EXTENSION))


@test.case("the device lists the handle type", spec=EXTENSION)
def check_listed(cl):
    handle_types = cl.get(cl.device, "CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR")
    cl.check(OPAQUE_FD in handle_types, f"the types {handle_types} lack CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR")


@call("clCreateBufferWithProperties")
def import_buffer(cl):
    return {"context": cl.context, "properties": [OPAQUE_FD, CLOSED_DESCRIPTOR, 0], "size": SIZE}


test.refuses(import_buffer, CL.INVALID_PROPERTY, "a descriptor that is not open")
# The descriptor is a second error condition of the following calls.
for flag in ("USE_HOST_PTR", "ALLOC_HOST_PTR", "COPY_HOST_PTR"):
    has_pointer = flag != "ALLOC_HOST_PTR"
    test.refuses(
        import_buffer,
        [CL.INVALID_VALUE, CL.INVALID_PROPERTY] + [CL.INVALID_HOST_PTR] * has_pointer,
        f"CL_MEM_{flag}",
        flags=getattr(CL, f"MEM_{flag}"),
        host_ptr=(lambda cl, args: cl.data(SIZE)) if has_pointer else None,
    )
test.refuses(
    import_buffer, [CL.INVALID_HOST_PTR, CL.INVALID_PROPERTY], "a host_ptr", host_ptr=lambda cl, args: cl.data(SIZE)
)
