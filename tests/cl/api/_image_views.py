"""The rules for an image that is created from a buffer or from another image."""

from functools import partial

import numpy as np

from piglit_cl.api import CL, call
from piglit_cl.testing.images import Image, ImageFormat
from piglit_cl.testing.images.formats import DEFAULT_FORMAT, require_format
from piglit_cl.testing.images.image_types import (
    IMAGE_1D_BUFFER,
    IMAGE_2D,
    IMAGE_2D_ARRAY,
    IMAGE_2D_FROM_BUFFER,
    require_image_type,
    supports_2d_from_buffer,
)
from piglit_cl.testing.images.layout import HOST_PADDING

from . import _image as images
from ._image_creation import INVALID_LAYOUT_CODES, make_arguments, with_host_data
from ._image_rules import SINCE_3_0

#: A flag of the parent, and a flag that the image may not have with it.
CONFLICTING_FLAGS = (
    ("WRITE_ONLY", "READ_WRITE"),
    ("WRITE_ONLY", "READ_ONLY"),
    ("READ_ONLY", "READ_WRITE"),
    ("READ_ONLY", "WRITE_ONLY"),
    ("HOST_WRITE_ONLY", "HOST_READ_ONLY"),
    ("HOST_READ_ONLY", "HOST_WRITE_ONLY"),
    ("HOST_NO_ACCESS", "HOST_READ_ONLY"),
    ("HOST_NO_ACCESS", "HOST_WRITE_ONLY"),
)
SINCE_2_0 = {"version": "2.0"}
DESCRIPTOR_CODES = [CL.INVALID_IMAGE_FORMAT_DESCRIPTOR, CL.INVALID_IMAGE_DESCRIPTOR]


def _make_buffer_image_call(entry_point, image_type, buffer_flags=0, missing_bytes=0):
    """The buffer has exactly the size that the image needs, less `missing_bytes`."""

    def make_buffer_arguments(cl):
        require_image_type(cl, image_type)
        layout = images.make_default_layout(cl, image_type)
        buffer = cl.buffer(layout.nbytes - missing_bytes, buffer_flags)
        return make_arguments(cl, entry_point, image_type, row_pitch=layout.row_pitch, mem_object=buffer)

    return call(entry_point)(make_buffer_arguments)


def _check_success(cl, valid):
    cl.expect(CL.SUCCESS, valid.name, **valid.make_arguments(cl))


def _check_shared_storage(cl, entry_point, image_type):
    image = images.create_test_image(cl, image_type, entry_point=entry_point)
    images.check_content(cl, image)
    content = cl.data(image.host.size)
    cl.clEnqueueWriteBuffer(cl.queue, image.buffer, True, 0, content.size, content)
    image.pixels[...] = image.layout.get_pixels(content)
    images.check_content(cl, image, "the image after a write to its buffer")


def _check_buffer_is_retained(cl, entry_point, image_type):
    image = images.create_test_image(cl, image_type, entry_point=entry_point)
    cl.clReleaseMemObject(image.buffer)
    # This allocation would reuse the storage if the driver had freed it.
    cl.read(cl.buffer(image.host.size))
    cl.check_equal(image.read(), image.pixels, "the bytes of the image")


def _check_sub_buffer(cl, entry_point):
    require_image_type(cl, IMAGE_1D_BUFFER)
    layout, offset = images.make_packed_layout(IMAGE_1D_BUFFER), cl.get(cl.device, "CL_DEVICE_MEM_BASE_ADDR_ALIGN") // 8
    if supports_2d_from_buffer(cl.info):
        offset = max(offset, images.get_alignment(cl, CL.DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT) * images.ELEMENT_SIZE)
    content, region = cl.data(offset + HOST_PADDING), np.array([offset, layout.nbytes], np.uintp)
    sub_buffer = cl.clCreateSubBuffer(cl.buffer(content), 0, CL.BUFFER_CREATE_TYPE_REGION, region)
    handle = cl.call_checked(entry_point, **make_arguments(cl, entry_point, IMAGE_1D_BUFFER, mem_object=sub_buffer))
    images.check_content(cl, Image(cl, handle, layout, content[offset:], sub_buffer))


def _require_alignment(cl, query):
    """Return the alignment in bytes. Skip unless a whole number of pixels can violate it."""
    require_image_type(cl, IMAGE_2D_FROM_BUFFER)
    if "cl_ext_image_requirements_info" in cl.info.extensions:
        cl.skip("the alignment depends on the format")
    if (pixel_count := images.get_alignment(cl, query)) == 1:
        cl.skip("every pixel is aligned")
    return pixel_count * images.ELEMENT_SIZE


def _add_buffer_type_rules(test, entry_point, image_type):
    make_call = partial(_make_buffer_image_call, entry_point, image_type)
    subject, valid, is_2d = f"a {image_type.name} image", make_call(), image_type == IMAGE_2D_FROM_BUFFER
    for name, check in (
        (f"shares the storage of {subject}", _check_shared_storage),
        (f"keeps the buffer of {subject} alive", _check_buffer_is_retained),
    ):
        test.add(name, partial(check, entry_point=entry_point, image_type=image_type))
    test.add(f"fits {subject} exactly", partial(_check_success, valid=valid))
    # A 2D image that exceeds its buffer also violates "the rules for creating a 2D image from a buffer".
    codes = INVALID_LAYOUT_CODES + [CL.INVALID_IMAGE_FORMAT_DESCRIPTOR] * is_2d
    test.refuses(make_call(missing_bytes=1), codes, f"{subject} larger than its buffer")
    # Version 1.2 has the rules for flags only for 1D images.
    requirements = SINCE_2_0 if is_2d else None
    for buffer_flag, image_flag in CONFLICTING_FLAGS:
        label, flags = f"{subject} with CL_MEM_{image_flag} over CL_MEM_{buffer_flag}", getattr(CL, f"MEM_{image_flag}")
        test.refuses(make_call(getattr(CL, f"MEM_{buffer_flag}")), CL.INVALID_VALUE, label, requirements, flags=flags)
    for flag in ("ALLOC_HOST_PTR", "USE_HOST_PTR", "COPY_HOST_PTR"):
        base_call = valid if flag == "ALLOC_HOST_PTR" else with_host_data(valid)
        flags = CL.MEM_READ_ONLY | getattr(CL, f"MEM_{flag}")
        test.refuses(base_call, CL.INVALID_VALUE, f"{subject} with CL_MEM_{flag}", requirements, flags=flags)


def add_buffer_rules(test, entry_point):
    for image_type in (IMAGE_1D_BUFFER, IMAGE_2D_FROM_BUFFER):
        _add_buffer_type_rules(test, entry_point, image_type)
    test.add("makes a 1D buffer image from a sub-buffer", partial(_check_sub_buffer, entry_point=entry_point))
    height = images.SIZES[IMAGE_2D_FROM_BUFFER][1]

    @call(entry_point)
    def create_with_misaligned_pitch(cl):
        _require_alignment(cl, CL.DEVICE_IMAGE_PITCH_ALIGNMENT)
        pitch = images.make_default_layout(cl, IMAGE_2D_FROM_BUFFER).row_pitch + images.ELEMENT_SIZE
        buffer = cl.buffer(2 * pitch * height)
        return make_arguments(cl, entry_point, IMAGE_2D_FROM_BUFFER, row_pitch=pitch, mem_object=buffer)

    @call(entry_point)
    def create_with_misaligned_address(cl):
        alignment = _require_alignment(cl, CL.DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT)
        pitch = images.make_default_layout(cl, IMAGE_2D_FROM_BUFFER).row_pitch
        host = cl.data(pitch * height + 2 * alignment)
        host = host[-host.ctypes.data % alignment + images.ELEMENT_SIZE :]
        buffer = cl.clCreateBuffer(cl.context, CL.MEM_USE_HOST_PTR, host.size, host)
        return make_arguments(cl, entry_point, IMAGE_2D_FROM_BUFFER, row_pitch=pitch, mem_object=buffer)

    @call(entry_point)
    def create_unsupported_2d(cl):
        cl.require(features="images")
        if supports_2d_from_buffer(cl.info):
            cl.skip("the device has 2D images from buffers")
        size = 256, 4
        buffer = cl.buffer(images.count_bytes(size))
        return make_arguments(cl, entry_point, IMAGE_2D_FROM_BUFFER, size, mem_object=buffer)

    @call(entry_point)
    def create_2d_array(cl):
        require_image_type(cl, IMAGE_2D_ARRAY)
        if "cl_ext_image_from_buffer" in cl.info.extensions:
            cl.skip("the device creates every image type from buffers")
        return make_arguments(cl, entry_point, IMAGE_2D_ARRAY, mem_object=cl.buffer(1 << 16))

    test.refuses(create_with_misaligned_pitch, DESCRIPTOR_CODES, "a misaligned row pitch over a buffer")
    test.refuses(create_with_misaligned_address, DESCRIPTOR_CODES, "a buffer with misaligned host memory")
    label = "a 2D image from a buffer on a device without them"
    test.refuses(create_unsupported_2d, CL.INVALID_OPERATION, label, SINCE_3_0)
    test.refuses(create_2d_array, CL.INVALID_IMAGE_DESCRIPTOR, "a 2D array from a buffer")


def _prepare_view(cl, entry_point, parent_order, view_order, **fields):
    """Return a 2D image, and the arguments that create a view of it with another channel order."""
    require_image_type(cl, IMAGE_2D)
    if cl.info.version >= (3, 0) and not supports_2d_from_buffer(cl.info):
        cl.skip("appendix H lets this device reject every 2D image with a mem_object")
    channel_type = "FLOAT" if view_order == "DEPTH" else "UNORM_INT8"
    parent_format, view_format = ImageFormat(parent_order, channel_type), ImageFormat(view_order, channel_type)
    for image_format in (parent_format, view_format):
        require_format(cl, IMAGE_2D, image_format)
    parent = images.create_test_image(
        cl, IMAGE_2D, image_format=parent_format, host=images.generate_normal_bytes(cl, 8192)
    )
    args = make_arguments(cl, entry_point, IMAGE_2D, mem_object=parent, **fields)
    return parent, args | {"image_format": view_format.codes}


def _check_view(cl, entry_point, orders):
    parent, args = _prepare_view(cl, entry_point, *orders)
    view = Image(cl, cl.call_checked(entry_point, **args), parent.layout, parent.host)
    images.check_content(cl, view, "the view")
    inner_box = images.get_inner_box(view)
    inner_box += 1
    parent.write_box(images.ORIGINS[IMAGE_2D], images.REGIONS[IMAGE_2D], inner_box.copy())
    images.check_content(cl, view, "the view after a write to its parent")
    cl.check_equal(cl.get(view, "CL_MEM_ASSOCIATED_MEMOBJECT"), int(parent), "CL_MEM_ASSOCIATED_MEMOBJECT")


def add_view_rules(test, entry_point):
    for orders in (("RGBA", "sRGBA"), ("sRGBA", "RGBA"), ("BGRA", "sBGRA"), ("sBGRA", "BGRA"), ("R", "DEPTH")):
        body = partial(_check_view, entry_point=entry_point, orders=orders)
        test.add(f"views a CL_{orders[0]} image as CL_{orders[1]}", body, **SINCE_2_0)

    def make_view_call(**fields):
        return call(entry_point)(lambda cl: _prepare_view(cl, entry_point, "RGBA", "sRGBA", **fields)[1])

    valid, narrower = make_view_call(), make_view_call(width=images.SIZES[IMAGE_2D][0] - 1)
    label = "a view with another channel type"
    test.refuses(valid, DESCRIPTOR_CODES, label, SINCE_2_0, image_format=DEFAULT_FORMAT.codes)
    test.refuses(narrower, [*DESCRIPTOR_CODES, CL.INVALID_IMAGE_SIZE], "a narrower view", SINCE_2_0)
    test.refuses(valid, CL.INVALID_VALUE, "a view with more access than its parent", SINCE_2_0, flags=CL.MEM_READ_WRITE)
