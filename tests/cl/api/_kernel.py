"""Kernels and helpers that the kernel, ND-range, SVM and pipe tests share."""

import numpy as np

from piglit_cl.api import CL

HANDLE_SIZE = np.dtype(np.uintp).itemsize
#: `add` changes at most this many elements, for any global size.
COUNT = 16
AMOUNT = 1234567
#: The value that `read_pointers` writes for a NULL pointer.
NULL_MARKER = 0xABCD
STATIC_LOCAL_BYTES = 256

ARGUMENT_COUNTS = {
    "add": 2,
    "add_nothing": 0,
    "ignore": 1,
    "read_pointers": 3,
    "dereference": 2,
    "stash": 4,
    "rotate_words": 2,
}
SOURCE = f"""
uint plus(uint a, uint b) {{ return a + b; }}

kernel void add(global uint *data, uint amount) {{
    size_t i = get_global_id(0);
    if (i < {COUNT})
        data[i] = plus(data[i], amount);
}}

kernel void add_nothing() {{}}

kernel void ignore(global uint *unused) {{}}

kernel void read_pointers(global uint *out, global const uint *in_global, constant uint *in_constant) {{
    out[0] = in_global ? in_global[1] : {NULL_MARKER};
    out[1] = in_constant ? in_constant[2] : {NULL_MARKER};
}}

kernel void dereference(global uint *out, global const size_t *address) {{
    out[0] = *(global const uint *)address[0];
}}

kernel void stash(global uint *data, uint half_count, volatile local uint *low, volatile local uint *high) {{
    for (uint i = 0; i < half_count; i++) {{
        low[i] = data[i];
        high[i] = data[half_count + i];
    }}
    for (uint i = 0; i < half_count; i++) {{
        data[i] = high[i];
        data[half_count + i] = low[i];
    }}
}}

kernel void rotate_words(global uint *data, volatile local uint *extra) {{
    volatile local uint fixed[{STATIC_LOCAL_BYTES // 4}];
    size_t i = get_local_id(0);
    fixed[i] = data[i];
    extra[i] = data[i + 1];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[i] = fixed[data[i]] + extra[data[i]];
}}
"""

REQUIRED_SIZE = (4, 3, 2)
ATTRIBUTES = ("reqd_work_group_size(4,3,2)", "work_group_size_hint(2,1,1)", "vec_type_hint(float4)")
_ATTRIBUTE_SOURCE = f"""
kernel __attribute__(({ATTRIBUTES[0]})) void required(global uint *sizes) {{
    if (get_global_id(0) + get_global_id(1) + get_global_id(2) == 0)
        for (uint d = 0; d < 3; d++)
            sizes[d] = get_local_size(d);
}}

kernel __attribute__((  {ATTRIBUTES[1]}
)) __attribute__(({ATTRIBUTES[2]})) void hinted(global uint *unused) {{}}
"""


def create_named_kernel(cl, name, *args):
    return cl.kernel(SOURCE, name, *args)


def create_attributed_kernel(cl, name, required_size=REQUIRED_SIZE):
    """Return the kernel `required` or `hinted`, and the buffer that is its argument."""
    limits = cl.get(cl.device, "CL_DEVICE_MAX_WORK_ITEM_SIZES")
    if not is_within_limits(required_size, limits, cl.get(cl.device, "CL_DEVICE_MAX_WORK_GROUP_SIZE")):
        cl.skip(f"the device has no work-groups of {required_size}")
    sizes = create_zero_buffer(cl, 3)
    source = _ATTRIBUTE_SOURCE.replace(ATTRIBUTES[0], "reqd_work_group_size({},{},{})".format(*required_size))
    return cl.kernel(source, name, sizes), sizes


def is_within_limits(local_size, item_limits, group_limit):
    return np.prod(local_size) <= group_limit and all(size <= limit for size, limit in zip(local_size, item_limits))


def get_kernel_group_size(cl, kernel):
    return cl.get(kernel, "CL_KERNEL_WORK_GROUP_SIZE", cl.device)


def create_zero_buffer(cl, count=COUNT):
    return cl.buffer(np.zeros(count, np.uint32))


def generate_words(cl, count=COUNT):
    return cl.data(4 * count).view(np.uint32)


def create_add_kernel(cl):
    """Return the kernel `add` with its arguments set: a buffer of zeros, which is also returned, and AMOUNT."""
    data = create_zero_buffer(cl)
    return create_named_kernel(cl, "add", data, np.uint32(AMOUNT)), data


def enqueue_kernel(cl, kernel, count=1, **options):
    """Enqueue `count` work-groups of one work-item, since some drivers recompile a kernel for each local size."""
    return cl.enqueue("clEnqueueNDRangeKernel", cl.queue, kernel, 1, None, [count], [1], **options)


def check_add_kernel(cl, kernel, data, total=AMOUNT):
    enqueue_kernel(cl, kernel, COUNT)
    cl.check_equal(cl.read(data, np.uint32), total, "the buffer")


def make_handle_array(value):
    """Return an `arg_value` that points to a handle, padded for an `arg_size` that is too large."""
    return np.array([value, 0], np.uintp)


def get_former_error_codes(cl, code):
    """Return the legal codes of a call for which `code` was an error until a revision of OpenCL 3.0."""
    return [CL.SUCCESS] if cl.info.version >= (3, 1) else [CL.SUCCESS, code]


def get_language_option(cl):
    """Return the build option that selects OpenCL C 2.0 or later."""
    cl.require(version="2.0")
    return "-cl-std=CL3.0" if cl.info.version >= (3, 0) else "-cl-std=CL2.0"


def create_image(cl, flags=0, content=None):
    """Create a 2D image of 4 by 2 pixels with four 32-bit unsigned channels."""
    cl.require(features="images")
    content = generate_words(cl, 32) if content is None else content
    image_format = np.array([CL.RGBA, CL.UNSIGNED_INT32], np.uint32)
    return cl.clCreateImage2D(cl.context, flags | CL.MEM_COPY_HOST_PTR, image_format, 4, 2, 0, content)


def reload_kernel(cl, kernel, name):
    """Create the kernel `name` from the binary of the program of `kernel`."""
    program = cl.get(kernel, "CL_KERNEL_PROGRAM")
    (size,) = cl.get(program, "CL_PROGRAM_BINARY_SIZES")
    if not size:
        cl.skip("the driver returns no binary")
    binary = cl.make_poisoned_array(size)
    cl.clGetProgramInfo(program, CL.PROGRAM_BINARIES, HANDLE_SIZE, make_handle_array(binary.ctypes.data))
    loaded = cl.clCreateProgramWithBinary(cl.context, 1, [cl.device], [size], [binary])
    cl.clBuildProgram(loaded, 1, [cl.device], "")
    return cl.clCreateKernel(loaded, name)
