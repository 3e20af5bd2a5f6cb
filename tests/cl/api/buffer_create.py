"""Creating buffers, with and without properties."""

from functools import partial
from itertools import combinations

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.host_memory import copy_page_aligned, view_bytes

from ._buffers import (
    ALLOCATION_FLAGS,
    HOST_ACCESS,
    KERNEL_ACCESS,
    SIZE,
    SIZE_MAX,
    UNKNOWN_FLAG,
    allocate_svm_or_skip,
    enqueue_invert,
    get_flag_requirements,
    parse_mem_flags,
    read_content,
)

plain = ApiTest("clCreateBuffer")
with_properties = ApiTest("clCreateBufferWithProperties")

CONFLICTING_FLAGS = [
    *combinations(KERNEL_ACCESS, 2),
    *combinations(HOST_ACCESS, 2),
    ("USE_HOST_PTR", "ALLOC_HOST_PTR"),
    ("USE_HOST_PTR", "COPY_HOST_PTR"),
]


def make_arguments(cl):
    return {"context": cl.context, "flags": CL.MEM_READ_WRITE, "size": SIZE}


create = call("clCreateBuffer")(make_arguments)
create_with_properties = call("clCreateBufferWithProperties")(make_arguments)


def make_host_ptr(cl, args):
    """Return the host_ptr that the flags require."""
    return copy_page_aligned(cl.data(SIZE)) if args["flags"] & parse_mem_flags("USE_HOST_PTR COPY_HOST_PTR") else None


def create_buffer(cl, valid, **changes):
    return cl.call_checked(valid.name, **valid.make_arguments(cl, changes))


def create_filled_buffer(cl, valid, flags, data):
    """Create a buffer with `flags` that contains `data`, through host_ptr if the flags allow it."""
    if flags & parse_mem_flags("USE_HOST_PTR COPY_HOST_PTR"):
        return create_buffer(cl, valid, flags=flags, size=data.size, host_ptr=copy_page_aligned(data))
    buffer = create_buffer(cl, valid, flags=flags, size=data.size)
    cl.clEnqueueCopyBuffer(cl.queue, cl.buffer(data), buffer, 0, 0, data.size)
    return buffer


def check_content(valid, allocation_flags, host_accesses, cl):
    for host_access in host_accesses:
        for access in ("", *KERNEL_ACCESS):
            flags, data = parse_mem_flags(allocation_flags, access, host_access), cl.data(SIZE)
            cl.check_equal(
                read_content(cl, create_filled_buffer(cl, valid, flags, data)),
                data,
                f"a buffer with the flags {flags:#x}",
            )


def check_kernel_access(valid, allocation_flags, cl):
    for source_access, target_access in (("READ_ONLY", "WRITE_ONLY"), ("READ_WRITE", "READ_WRITE"), ("", "")):
        data = cl.data(SIZE)
        target = create_filled_buffer(cl, valid, parse_mem_flags(allocation_flags, target_access), cl.data(SIZE))
        enqueue_invert(
            cl, create_filled_buffer(cl, valid, parse_mem_flags(allocation_flags, source_access), data), target, SIZE
        )
        cl.check_equal(cl.read(target), ~data, f"the result in a buffer with {target_access or 'the default access'}")


def check_sizes(valid, cl):
    for size in (1, 3, 4096, 4097, 2**20 + 5):
        data = cl.data(size)
        cl.check_equal(
            cl.read(create_filled_buffer(cl, valid, CL.MEM_COPY_HOST_PTR, data)), data, f"a buffer of {size} bytes"
        )


def check_host_ptr_copied(valid, allocation_flags, cl):
    data = cl.data(SIZE)
    host = data.copy()
    buffer = create_buffer(cl, valid, flags=parse_mem_flags(allocation_flags), host_ptr=host)
    host[:] = ~data
    cl.check_equal(cl.read(buffer), data, "the buffer after host_ptr was reused")
    cl.clEnqueueWriteBuffer(cl.queue, buffer, True, 0, SIZE, cl.data(SIZE))
    cl.clEnqueueMapBuffer(cl.queue, buffer, True, CL.MAP_READ, 0, SIZE)
    cl.check_equal(host, ~data, "host_ptr after the buffer was written")


def check_minimally_aligned_host_ptr(valid, cl):
    """host_ptr need only be aligned to the type that kernels access."""
    data, padded = cl.data(SIZE), cl.data(SIZE + 24)
    host = copy_page_aligned(padded)
    source = create_buffer(cl, valid, flags=CL.MEM_USE_HOST_PTR, host_ptr=copy_page_aligned(data, 4))
    target = create_buffer(cl, valid, flags=CL.MEM_USE_HOST_PTR, host_ptr=host[12:])
    enqueue_invert(cl, source, target, SIZE)
    cl.clEnqueueMapBuffer(cl.queue, target, True, CL.MAP_READ, 0, SIZE)
    padded[12 : 12 + SIZE] = ~data
    cl.check_equal(host, padded, "the memory at and around host_ptr")


def check_svm_host_ptr(valid, cl):
    pointer, data = allocate_svm_or_skip(cl, SIZE), cl.data(SIZE)
    buffer = create_buffer(cl, valid, flags=CL.MEM_USE_HOST_PTR, host_ptr=pointer)
    enqueue_invert(cl, cl.buffer(data), buffer, SIZE)
    cl.clEnqueueSVMMap(cl.queue, True, CL.MAP_READ, pointer, SIZE)
    actual = view_bytes(pointer, SIZE).copy()
    cl.clEnqueueSVMUnmap(cl.queue, pointer)
    cl.check_equal(actual, ~data, "the shared memory after a kernel wrote the buffer")


def compute_size_over_limit(cl, args):
    devices = cl.get(cl.context, "CL_CONTEXT_DEVICES")
    return max(cl.get(device, "CL_DEVICE_MAX_MEM_ALLOC_SIZE") for device in devices) + 1


def add_creation_rules(test, valid):
    rules.basics(test, valid)
    for allocation_flags in ALLOCATION_FLAGS:
        label = allocation_flags or "no host_ptr flag"
        test.add(f"holds data with {label}", partial(check_content, valid, allocation_flags, [""]))
        check_restricted = partial(check_content, valid, allocation_flags, HOST_ACCESS)
        test.add(f"holds data with {label} and restricted host access", check_restricted, version="1.2")
        test.add(f"serves kernels with {label}", partial(check_kernel_access, valid, allocation_flags))
        if "COPY" in allocation_flags:
            test.add(
                f"is independent of host_ptr with {label}", partial(check_host_ptr_copied, valid, allocation_flags)
            )
    test.add("has any size", partial(check_sizes, valid))
    test.add("uses a loosely aligned host_ptr", partial(check_minimally_aligned_host_ptr, valid))
    test.add("uses shared virtual memory", partial(check_svm_host_ptr, valid), version="2.0")

    for pair in CONFLICTING_FLAGS:
        name = " with ".join(pair)
        test.refuses(
            valid,
            CL.INVALID_VALUE,
            name,
            get_flag_requirements(*pair),
            flags=parse_mem_flags(*pair),
            host_ptr=make_host_ptr,
        )
    test.refuses(valid, CL.INVALID_VALUE, "an unknown flag", flags=UNKNOWN_FLAG)
    test.refuses(valid, CL.INVALID_VALUE, "a flag of clSVMAlloc", flags=CL.MEM_SVM_FINE_GRAIN_BUFFER)
    test.refuses(valid, CL.INVALID_VALUE, "CL_MEM_KERNEL_READ_AND_WRITE", flags=CL.MEM_KERNEL_READ_AND_WRITE)

    test.refuses(valid, CL.INVALID_BUFFER_SIZE, "size 0", size=0)
    # Before 3.0, a driver may reject a size over the limit, but need not.
    since_3 = {"version": "3.0"}
    test.refuses(valid, CL.INVALID_BUFFER_SIZE, "one byte over the limit", since_3, size=compute_size_over_limit)
    test.refuses(valid, CL.INVALID_BUFFER_SIZE, "the largest size_t", since_3, size=SIZE_MAX)
    for name in ("USE_HOST_PTR", "COPY_HOST_PTR"):
        flag_call = valid.with_arguments(flags=parse_mem_flags(name))
        test.refuses(flag_call, CL.INVALID_HOST_PTR, f"{name} without host_ptr")
        small_svm_call = flag_call.with_arguments(host_ptr=lambda cl, args: allocate_svm_or_skip(cl, SIZE - 1))
        test.refuses(small_svm_call, CL.INVALID_BUFFER_SIZE, f"{name} beyond an SVM allocation", since_3)
    for name in ("READ_WRITE", "ALLOC_HOST_PTR"):
        extra_host_ptr_call = valid.with_arguments(flags=parse_mem_flags(name), host_ptr=lambda cl, args: cl.data(SIZE))
        test.refuses(extra_host_ptr_call, CL.INVALID_HOST_PTR, f"host_ptr with only {name}")


add_creation_rules(plain, create)
add_creation_rules(with_properties, create_with_properties)
with_properties.add(
    "holds data with an empty property list",
    partial(check_content, create_with_properties.with_arguments(properties=[0]), "COPY_HOST_PTR", [""]),
)
with_properties.refuses(
    create_with_properties, CL.INVALID_PROPERTY, "an unknown property", properties=[rules.INVALID_ENUM, 1, 0]
)
