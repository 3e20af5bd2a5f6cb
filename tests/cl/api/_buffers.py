"""Buffers of each kind, and the rules that the commands on them share."""

import numpy as np

from piglit_cl.api import CL
from piglit_cl.testing.host_memory import copy_page_aligned
from piglit_cl.testing.invalid_use import mark_invalid_use

from ._svm import allocate_svm, get_svm_capabilities

SIZE, OFFSET, LENGTH = 1000, 101, 333
SIZE_MAX = int(np.iinfo(np.uintp).max)
#: No memory, map or migration flag uses this bit.
UNKNOWN_FLAG = 1 << 55

KERNEL_ACCESS = ("READ_WRITE", "WRITE_ONLY", "READ_ONLY")
HOST_ACCESS = ("HOST_WRITE_ONLY", "HOST_READ_ONLY", "HOST_NO_ACCESS")
ALLOCATION_FLAGS = ("", "USE_HOST_PTR", "ALLOC_HOST_PTR", "COPY_HOST_PTR", "ALLOC_HOST_PTR COPY_HOST_PTR")
#: The kinds of ModeledBuffer. Drivers often have a separate code path for each.
BUFFER_KINDS = (
    "a buffer",
    "a buffer on host_ptr",
    "a host-accessible buffer",
    "a sub-buffer",
    "a sub-buffer on host_ptr",
)

_INVERT_SOURCE = """
kernel void invert(global const uint *source, global uint *target) {
    target[get_global_id(0)] = ~source[get_global_id(0)];
}
"""


def parse_mem_flags(*names):
    """Return the bits of flag `names` without the CL_MEM_ prefix. One string may hold several names."""
    return sum({getattr(CL, f"MEM_{name}") for name in " ".join(names).split()})


def get_flag_requirements(*names):
    """Return the requirements of a subtest that uses the flag `names`."""
    return {"version": "1.2"} if set(" ".join(names).split()) & set(HOST_ACCESS) else {}


def get_base_alignment(cl):
    """Return the alignment of a sub-buffer's origin, in bytes."""
    return cl.get(cl.device, "CL_DEVICE_MEM_BASE_ADDR_ALIGN") // 8


def create_buffer_with_flags(cl, flags, size=SIZE):
    """Return a buffer with exactly `flags`, and its host_ptr array, or None if the flags take no host_ptr."""
    host = copy_page_aligned(cl.data(size)) if flags & parse_mem_flags("USE_HOST_PTR COPY_HOST_PTR") else None
    return cl.clCreateBuffer(cl.context, flags, size, host), host


def make_region(origin, size):
    """Return a cl_buffer_region."""
    return np.array([origin, size], np.uintp)


def create_sub_buffer(cl, parent, origin, size, flags=0):
    return cl.clCreateSubBuffer(parent, flags, CL.BUFFER_CREATE_TYPE_REGION, make_region(origin, size))


def enqueue_invert(cl, source, target, size):
    """Enqueue a kernel that writes the complement of `size` bytes, a multiple of 4."""
    kernel = cl.kernel(_INVERT_SOURCE, "invert", source, target)
    cl.clEnqueueNDRangeKernel(cl.queue, kernel, 1, None, [size // 4])


def allocate_svm_or_skip(cl, size):
    if not get_svm_capabilities(cl):
        cl.skip("the device has no shared virtual memory")
    return allocate_svm(cl, size)


def read_content(cl, buffer):
    """Read `buffer`, through a copy if its flags forbid host reads."""
    if not cl.get(buffer, "CL_MEM_FLAGS") & parse_mem_flags("HOST_WRITE_ONLY HOST_NO_ACCESS"):
        return cl.read(buffer)
    size = cl.get(buffer, "CL_MEM_SIZE")
    copy = cl.buffer(size)
    cl.clEnqueueCopyBuffer(cl.queue, buffer, copy, 0, 0, size)
    return cl.read(copy)


class ModeledBuffer:
    """A buffer of random bytes. `model` is its expected content, which the subtest updates."""

    def __init__(self, cl, kind=BUFFER_KINDS[0], size=SIZE, flags=0):
        self._cl = cl
        margin = get_base_alignment(cl) if "sub-buffer" in kind else 0
        self._root_model = cl.data(size + 2 * margin)
        self.model = self._root_model[margin : margin + size]
        #: The host_ptr memory of `handle`, with CL_MEM_USE_HOST_PTR.
        self.host = None
        if "host_ptr" in kind:
            host = copy_page_aligned(self._root_model)
            self._root = cl.clCreateBuffer(cl.context, flags | CL.MEM_USE_HOST_PTR, host.size, host)
            self.host = host[margin : margin + size]
        else:
            self._root = cl.buffer(
                self._root_model, flags | (CL.MEM_ALLOC_HOST_PTR if "host-accessible" in kind else 0)
            )
        self.handle = create_sub_buffer(cl, self._root, margin, size) if margin else self._root

    def overwrite_in_kernel(self):
        """Replace the content in a kernel, so that any copy on the host is stale."""
        source = self._cl.data(self.model.size)
        enqueue_invert(self._cl, self._cl.buffer(source), self.handle, source.size)
        self.model[:] = ~source

    def check_content(self, description="the buffer"):
        """Compare the buffer with `model`. For a sub-buffer, compare the whole parent."""
        self._cl.check_equal(read_content(self._cl, self._root), self._root_model, description)

    def check_in_kernel(self):
        result = self._cl.buffer(self.model.size)
        enqueue_invert(self._cl, self.handle, result, self.model.size)
        self._cl.check_equal(~self._cl.read(result), self.model, "the data that a kernel read")


def add_invalid_value_case(test, call, name, requirements=None, **changes):
    """Like `test.refuses` with CL_INVALID_VALUE, for a call that corrupts no memory if the driver accepts it.

    A failure then needs no worker restart.
    """

    def check_rejection(cl):
        args, called_name = call.make_arguments(cl, changes), cl.get_called_name(call.name)
        with mark_invalid_use(cl, called_name):
            cl.check(cl.attempt(call.name, **args).code, f"{called_name}: expected CL_INVALID_VALUE, got CL_SUCCESS")
        cl.expect(CL.INVALID_VALUE, call.name, **args)

    test.add(f"CL_INVALID_VALUE for {name}", check_rejection, of=call, **requirements or {})


def add_range_rules(test, call, buffer="buffer", offset="offset", unit=1):
    """Add the range errors of a call on `size` bytes at an offset in a buffer of SIZE, both multiples of `unit`."""

    def compute_out_of_bounds_offset(cl, args):
        return SIZE - args["size"] + unit

    # If the driver accepts the range, the out-of-bounds element lies in the parent's margin.
    sub_buffer_call = call.with_arguments(**{buffer: lambda cl, args: ModeledBuffer(cl, "a sub-buffer").handle})
    test.refuses(
        call, CL.INVALID_VALUE, f"a range past the end of {buffer}", None, **{offset: compute_out_of_bounds_offset}
    )
    add_invalid_value_case(
        test,
        sub_buffer_call,
        f"a range past the end of a sub-buffer as {buffer}",
        **{offset: compute_out_of_bounds_offset},
    )
    add_invalid_value_case(
        test, sub_buffer_call, f"{offset} plus size wrapping around", **{offset: SIZE_MAX + 1 - unit}
    )


def add_host_access_rules(test, call, forbidding_flag, name_prefix=""):
    """`forbidding_flag` names the flag that allows host access only in the opposite direction."""
    for name in (forbidding_flag, "HOST_NO_ACCESS"):
        for kind in ("a buffer", "a sub-buffer"):

            def create_restricted_buffer(cl, args, name=name, kind=kind):
                return ModeledBuffer(cl, kind, cl.get(args["buffer"], "CL_MEM_SIZE"), parse_mem_flags(name)).handle

            test.refuses(
                call,
                CL.INVALID_OPERATION,
                f"{name_prefix}{kind} with {name}",
                get_flag_requirements(name),
                buffer=create_restricted_buffer,
            )
