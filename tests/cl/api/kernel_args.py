"""Setting kernel arguments."""

import string

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.numeric.types import SCALARS
from piglit_cl.spirv.api_modules import MAX_OFFSET

from ._device import get_reported_version, parse_version_string
from ._kernel import (
    AMOUNT,
    COUNT,
    HANDLE_SIZE,
    NULL_MARKER,
    check_add_kernel,
    create_add_kernel,
    create_image,
    create_named_kernel,
    create_zero_buffer,
    enqueue_kernel,
    generate_words,
    get_language_option,
    make_handle_array,
)
from ._queues import create_device_queue
from ._spirv import create_restricted_kernel

set_arg = ApiTest("clSetKernelArg")

#: Older specifications return CL_INVALID_ARG_VALUE for every type of invalid object.
INVALID_MEMORY_CODES = [CL.INVALID_MEM_OBJECT, CL.INVALID_ARG_VALUE]
INVALID_SAMPLER_CODES = [CL.INVALID_SAMPLER, CL.INVALID_ARG_VALUE]
INVALID_QUEUE_CODES = [CL.INVALID_DEVICE_QUEUE, CL.INVALID_ARG_VALUE]
#: Older specifications define no error for a valid object of another context, or of the wrong type.
SINCE_3_1 = {"version": "3.1"}


def make_object_call(make_kernel, index, make_object):
    """Return the valid call that sets argument `index` to a new object."""

    @call("clSetKernelArg")
    def set_argument(cl):
        base_args = {"kernel": make_kernel(cl), "arg_index": index}
        return base_args | {"arg_size": HANDLE_SIZE, "arg_value": make_handle_array(make_object(cl))}

    return set_argument


def make_handle_factory(make_object):
    return lambda cl, args: make_handle_array(make_object(cl))


def add_object_rules(description, valid, make_object, invalid):
    for name, size in (("small", HANDLE_SIZE - 1), ("large", HANDLE_SIZE + 1)):
        set_arg.refuses(valid, CL.INVALID_ARG_SIZE, f"{description} with too {name} a size", arg_size=size)
    foreign = make_handle_factory(lambda cl: make_object(cl.foreign))
    codes = [CL.INVALID_CONTEXT, invalid[0]]
    set_arg.refuses(valid, codes, f"{description} of another context", SINCE_3_1, arg_value=foreign)


def add_null_rules(description, valid, invalid):
    set_arg.refuses(valid, invalid, f"{description} with NULL arg_value", arg_value=None)
    set_arg.refuses(valid, invalid, f"{description} that is NULL", arg_value=make_handle_array(0))


# Values. Each kernel copies its arguments into slots of a buffer. VALUE_SIZES has the size of each type.

SLOT_SIZE = 64
VALUE_SIZES = {
    "scalars": {"char": 1, "long": 8, "ushort": 2, "double": 8, "int": 4, "uchar": 1, "float": 4},
    "vectors": {"uchar2": 2, "float4": 16, "char3": 4, "short8": 16, "int3": 16, "long2": 16, "uint16": 64},
    "records": {"Odd": 3, "Mixed": 12},
}
PRELUDE = """
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
typedef struct { uchar bytes[3]; } Odd;
typedef struct { uint word; ushort shorts[3]; char first, second; } Mixed;
"""


def list_value_types(cl, group):
    def is_supported(name):
        if name.endswith("3"):
            return cl.info.language >= (1, 1)
        scalar = SCALARS.get(name.rstrip(string.digits))
        return not (scalar and scalar.feature) or scalar.feature in cl.info.features

    return list(filter(is_supported, VALUE_SIZES[group]))


def create_value_kernel(cl, group, type_name):
    """Return the kernel of `group`, and the index of its argument of `type_name`."""
    if type_name not in list_value_types(cl, group):
        cl.skip(f"the device has no type {type_name}")
    source = PRELUDE
    for name in VALUE_SIZES:
        types = list(enumerate(list_value_types(cl, name)))
        parameters = "".join(f"{c_type} v{i}, " for i, c_type in types)
        body = "".join(f"    *(global {c_type} *)(out + {i * SLOT_SIZE}) = v{i};\n" for i, c_type in types)
        source += f"kernel void {name}({parameters}global uchar *out) {{\n{body}}}\n"
    return cl.kernel(source, group), list_value_types(cl, group).index(type_name)


def check_value_passed(cl, group, type_name):
    kernel, index = create_value_kernel(cl, group, type_name)
    # With bit 6 clear and bit 5 set in each byte, every float is a normal number.
    values = [cl.data(VALUE_SIZES[group][c_type]) & 0xBF | 0x20 for c_type in list_value_types(cl, group)]
    out = cl.output(np.uint8, SLOT_SIZE * len(values))
    for i, value in enumerate(values):
        cl.clSetKernelArg(kernel, i, value.size, value)
    cl.set_arg(kernel, len(values), out)
    cl.wait_for_events(enqueue_kernel(cl, kernel))
    used_size = values[index].size * (3 if type_name.endswith("3") else 4) // 4
    cl.check_equal(
        out.read()[index * SLOT_SIZE :][:used_size], values[index][:used_size], f"the bytes of the {type_name}"
    )


def make_value_call(group, type_name):
    @call("clSetKernelArg")
    def set_argument(cl):
        kernel, index = create_value_kernel(cl, group, type_name)
        return {"kernel": kernel, "arg_index": index, "arg_value": cl.data(2 * SLOT_SIZE)}

    return set_argument


for group, sizes in VALUE_SIZES.items():
    for name in sizes:
        set_arg.add(f"passes {name}", lambda cl, group=group, name=name: check_value_passed(cl, group, name))
for group, name, size in (
    ("scalars", "int", 0),
    ("scalars", "int", 2),
    ("scalars", "int", 8),
    ("scalars", "char", 4),
    ("vectors", "float4", 4),
    ("vectors", "float4", 32),
    ("vectors", "int3", 12),
    ("records", "Mixed", 11),
    ("records", "Mixed", 16),
):
    set_arg.refuses(make_value_call(group, name), CL.INVALID_ARG_SIZE, f"{name} in {size} bytes", arg_size=size)


@call("clSetKernelArg")
def set_amount(cl):
    return {"kernel": create_named_kernel(cl, "add"), "arg_index": 1, "arg_size": 4, "arg_value": generate_words(cl, 1)}


rules.basics(set_arg, set_amount)
set_arg.refuses(set_amount, CL.INVALID_ARG_INDEX, "the index after the last", arg_index=2)
set_arg.refuses(set_amount, CL.INVALID_ARG_INDEX, "the largest index", arg_index=2**32 - 1)
without_arguments = set_amount.with_arguments(kernel=lambda cl, args: create_named_kernel(cl, "add_nothing"))
set_arg.refuses(without_arguments, CL.INVALID_ARG_INDEX, "a kernel without arguments", arg_index=0)


@set_arg.case("copies the value")
def check_value_copied(cl):
    (kernel, data), value = create_add_kernel(cl), np.array([77], np.uint32)
    cl.clSetKernelArg(kernel, 1, 4, value)
    value[0] = 5
    check_add_kernel(cl, kernel, data, 77)


@set_arg.case("keeps an argument until it is set again")
def check_argument_persists(cl):
    kernel, data = create_add_kernel(cl)
    check_add_kernel(cl, kernel, data)
    check_add_kernel(cl, kernel, data, 2 * AMOUNT)
    cl.set_arg(kernel, 1, np.uint32(5))
    check_add_kernel(cl, kernel, data, 2 * AMOUNT + 5)


@set_arg.case("does not affect a command that is already enqueued", version="1.1")
def check_enqueued_command_unaffected(cl):
    (kernel, first), second, user_event = create_add_kernel(cl), create_zero_buffer(cl), cl.user_event()
    enqueue_kernel(cl, kernel, COUNT, wait_for=[user_event])
    cl.set_arg(kernel, 0, second)
    cl.set_arg(kernel, 1, np.uint32(5))
    cl.clSetUserEventStatus(user_event, CL.COMPLETE)
    check_add_kernel(cl, kernel, second, 5)
    cl.check_equal(cl.read(first, np.uint32), AMOUNT, "the buffer of the first command")


@set_arg.case("keeps the old value after a refused call")
def check_value_after_error(cl):
    kernel, data = create_add_kernel(cl)
    cl.expect(CL.INVALID_ARG_SIZE, "clSetKernelArg", kernel, 1, 8, generate_words(cl, 2))
    check_add_kernel(cl, kernel, data)


# Buffers.

buffer_call = make_object_call(lambda cl: create_named_kernel(cl, "add"), 0, create_zero_buffer)
add_object_rules("a buffer", buffer_call, create_zero_buffer, INVALID_MEMORY_CODES)
set_arg.refuses(
    buffer_call, CL.INVALID_MEM_OBJECT, "an image as a buffer", SINCE_3_1, arg_value=make_handle_factory(create_image)
)


def create_pointer_kernel(cl):
    """Return the kernel `read_pointers` on two buffers, its output buffer, and the expected output."""
    first, second, out = generate_words(cl), generate_words(cl), create_zero_buffer(cl, 2)
    return (
        create_named_kernel(cl, "read_pointers", out, cl.buffer(first), cl.buffer(second)),
        out,
        [first[1], second[2]],
    )


@set_arg.case("passes global and constant buffers")
def check_buffer_arguments(cl):
    kernel, out, expected = create_pointer_kernel(cl)
    enqueue_kernel(cl, kernel)
    cl.check_equal(cl.read(out, np.uint32), expected, "the words read")


for index, space in ((1, "global"), (2, "constant")):
    for value_name, value in (("NULL arg_value", None), ("a NULL buffer", make_handle_array(0))):

        @set_arg.case(f"passes {value_name} as a NULL {space} pointer")
        def check_null_pointer(cl, index=index, value=value):
            kernel, out, expected = create_pointer_kernel(cl)
            cl.clSetKernelArg(kernel, index, HANDLE_SIZE, value)
            expected[index - 1] = NULL_MARKER
            enqueue_kernel(cl, kernel)
            cl.check_equal(cl.read(out, np.uint32), expected, "the words read")


@set_arg.case("passes a sub-buffer", version="1.1")
def check_sub_buffer_argument(cl):
    start = cl.get(cl.device, "CL_DEVICE_MEM_BASE_ADDR_ALIGN") // 32
    content = generate_words(cl, start + 2 * COUNT)
    parent, region = cl.buffer(content), np.array([4 * start, 4 * COUNT], np.uintp)
    sub_buffer = cl.clCreateSubBuffer(parent, 0, CL.BUFFER_CREATE_TYPE_REGION, region)
    enqueue_kernel(cl, create_named_kernel(cl, "add", sub_buffer, np.uint32(AMOUNT)), COUNT)
    content[start : start + COUNT] += AMOUNT
    cl.check_equal(cl.read(parent, np.uint32), content, "the parent buffer")


# Local memory.


@call("clSetKernelArg")
def set_local_size(cl):
    return {"kernel": create_named_kernel(cl, "stash"), "arg_index": 2, "arg_size": HANDLE_SIZE}


@set_arg.case("gives each local argument its own memory")
def check_separate_local_memory(cl):
    content = generate_words(cl, 2 * 101)
    data = cl.buffer(content)
    kernel = create_named_kernel(cl, "stash", data, np.uint32(101))
    for size in (4, 4 * 101):
        for index in (2, 3):
            cl.clSetKernelArg(kernel, index, size, None)
    enqueue_kernel(cl, kernel)
    cl.check_equal(cl.read(data, np.uint32), np.roll(content, 101), "the buffer")


@set_arg.case("takes a local size of 0 only from 3.1")
def check_zero_local_size(cl):
    is_allowed = parse_version_string(cl, cl.get(cl.platform, "CL_PLATFORM_VERSION")) >= (3, 1)
    kernel = create_named_kernel(cl, "stash", create_zero_buffer(cl), np.uint32(0))
    for index in (2, 3):
        cl.expect(CL.SUCCESS if is_allowed else CL.INVALID_ARG_SIZE, "clSetKernelArg", kernel, index, 0, None)
    if is_allowed:
        cl.wait_for_events(enqueue_kernel(cl, kernel))


for name, invalid in (
    ("a value for a local argument", set_local_size.with_arguments(arg_value=make_handle_array(0))),
    ("NULL for an argument passed by value", set_amount.with_arguments(arg_value=None)),
):

    @set_arg.case(f"CL_INVALID_ARG_VALUE for {name}")
    def check_invalid_arg_value(cl, invalid=invalid, name=name):
        if get_reported_version(cl) >= (3, 1):
            cl.skip(f"OpenCL 3.1 names no error for {name}")
        cl.expect(CL.INVALID_ARG_VALUE, "clSetKernelArg", **invalid.make_arguments(cl))


for index, description in enumerate(("a buffer", "local memory")):

    @set_arg.case(f"CL_MAX_SIZE_RESTRICTION_EXCEEDED for {description} past MaxByteOffset", version="2.2")
    def check_size_restriction(cl, index=index):
        kernel = create_restricted_kernel(cl)
        for size, code in ((MAX_OFFSET, CL.SUCCESS), (4 * MAX_OFFSET, CL.MAX_SIZE_RESTRICTION_EXCEEDED)):
            value = (size, None) if index else (HANDLE_SIZE, make_handle_array(cl.buffer(size)))
            cl.expect(code, "clSetKernelArg", kernel, index, *value)


# Images and samplers.

IMAGE_SOURCE = """
kernel void shift(read_only image2d_t from, write_only image2d_t to, sampler_t sampler) {
    for (int y = 0; y < 2; y++)
        for (int x = 0; x < 4; x++)
            write_imageui(to, (int2)(x, y), read_imageui(from, sampler, (int2)(x + 1, y)));
}

kernel void volume(read_only image3d_t unused) {}
"""


def create_image_kernel(cl, name="shift", *args):
    cl.require(features="images")
    return cl.kernel(IMAGE_SOURCE, name, *args)


def create_sampler(cl, addressing=CL.ADDRESS_CLAMP_TO_EDGE):
    cl.require(features="images")
    return cl.clCreateSampler(cl.context, False, addressing, CL.FILTER_NEAREST)


source_call = make_object_call(create_image_kernel, 0, create_image)
target_call = make_object_call(create_image_kernel, 1, create_image)
sampler_call = make_object_call(create_image_kernel, 2, create_sampler)
for description, valid, make, invalid in (
    ("an image", source_call, create_image, INVALID_MEMORY_CODES),
    ("a sampler", sampler_call, create_sampler, INVALID_SAMPLER_CODES),
):
    add_object_rules(description, valid, make, invalid)
    add_null_rules(description, valid, invalid)
# The Khronos CTS requires this of every version (api/negative_set_kernel_arg_invalid_image).
set_arg.refuses(
    source_call, INVALID_MEMORY_CODES, "a buffer as an image", arg_value=make_handle_factory(create_zero_buffer)
)
set_arg.refuses(
    make_object_call(lambda cl: create_image_kernel(cl, "volume"), 0, create_image),
    CL.INVALID_MEM_OBJECT,
    "a 2D image as a 3D image",
    SINCE_3_1,
)
for name, valid, flags in (
    ("reading a write-only image", source_call, CL.MEM_WRITE_ONLY),
    ("writing a read-only image", target_call, CL.MEM_READ_ONLY),
):
    restricted = make_handle_factory(lambda cl, flags=flags: create_image(cl, flags))
    set_arg.refuses(valid, CL.INVALID_ARG_VALUE, name, {"version": "1.2"}, arg_value=restricted)

for name, addressing in (("an edge", CL.ADDRESS_CLAMP_TO_EDGE), ("a border", CL.ADDRESS_CLAMP)):

    @set_arg.case(f"passes images and {name} sampler")
    def check_images_and_sampler(cl, addressing=addressing):
        pixels, actual = generate_words(cl, 32).reshape(2, 4, 4), generate_words(cl, 32).reshape(2, 4, 4)
        source, target = create_image(cl, CL.MEM_READ_ONLY, pixels), create_image(cl, CL.MEM_WRITE_ONLY)
        enqueue_kernel(cl, create_image_kernel(cl, "shift", source, target, create_sampler(cl, addressing)))
        cl.clEnqueueReadImage(cl.queue, target, True, [0, 0, 0], [4, 2, 1], 0, 0, actual)
        expected = pixels[:, [1, 2, 3, 3]]
        if addressing == CL.ADDRESS_CLAMP:
            expected[:, 3] = 0
        cl.check_equal(actual, expected, "the image")


for description, valid, query in (
    ("a buffer", buffer_call, "CL_MEM_REFERENCE_COUNT"),
    ("an image", source_call, "CL_MEM_REFERENCE_COUNT"),
    ("a sampler", sampler_call, "CL_SAMPLER_REFERENCE_COUNT"),
):

    @set_arg.case(f"does not retain {description}")
    def check_object_not_retained(cl, valid=valid, query=query):
        args = valid.make_arguments(cl)
        object_handle = int(args["arg_value"][0])
        before = cl.get(object_handle, query)
        cl.clSetKernelArg(**args)
        cl.check_equal(cl.get(object_handle, query), before, query)


# Device queues.


def create_queue_kernel(cl):
    cl.require(features="device_enqueue")
    return cl.kernel("kernel void takes_queue(queue_t unused) {}", "takes_queue", options=get_language_option(cl))


def create_queue_in_shared_context(cl):
    return create_device_queue(cl, cl.context)


queue_call = make_object_call(create_queue_kernel, 0, create_queue_in_shared_context)
set_arg.add(
    "accepts a device queue", lambda cl: cl.expect(CL.SUCCESS, "clSetKernelArg", **queue_call.make_arguments(cl))
)
add_object_rules("a device queue", queue_call, create_queue_in_shared_context, INVALID_QUEUE_CODES)
add_null_rules("a device queue", queue_call, INVALID_QUEUE_CODES)
set_arg.refuses(queue_call, INVALID_QUEUE_CODES, "a host queue", arg_value=make_handle_factory(lambda cl: cl.queue))
