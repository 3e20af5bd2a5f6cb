"""Copying between images and buffers."""

from functools import partial

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.images.image_types import IMAGE_1D_BUFFER, IMAGE_2D, IMAGE_3D

from . import _image as images
from . import _image_rules as image_rules

copying = ApiTest("clEnqueueCopyImageToBuffer and clEnqueueCopyBufferToImage")

BUFFER_SIZE, OFFSET = 4096, 7 * images.ELEMENT_SIZE
TO_BUFFER, TO_IMAGE = "clEnqueueCopyImageToBuffer", "clEnqueueCopyBufferToImage"
#: Each entry point's parameters for the image, its origin, the buffer and its offset.
PARAMETERS = {
    TO_BUFFER: ("src_image", "src_origin", "dst_buffer", "dst_offset"),
    TO_IMAGE: ("dst_image", "dst_origin", "src_buffer", "src_offset"),
}


def make_arguments(cl, entry_point, image, buffer, offset=OFFSET):
    box = images.make_box_arguments(image.type)
    values = image, box["origin"], buffer, offset
    return dict(zip(PARAMETERS[entry_point], values)) | {"command_queue": cl.queue, "region": box["region"]}


def make_copy_call(entry_point, image_type):
    return call(entry_point)(
        lambda cl: make_arguments(cl, entry_point, images.create_test_image(cl, image_type), cl.buffer(BUFFER_SIZE))
    )


def is_copied(cl, args, entry_point):
    image, _, buffer, offset = (args[parameter] for parameter in PARAMETERS[entry_point])
    queue = cl.create_queue()
    inner_box = images.get_inner_box(image, image.read(queue))
    return np.array_equal(cl.read(buffer, queue=queue)[offset : offset + inner_box.size], inner_box.ravel())


def copy_inner_box(cl, entry_point, image, buffer, content, offset=OFFSET):
    """Enqueue the copy, and apply it to `image.pixels` and to `content`, the buffer's expected bytes."""
    cl.call_checked(entry_point, **make_arguments(cl, entry_point, image, buffer, offset))
    inner_box = images.get_inner_box(image)
    buffer_box = content[offset : offset + inner_box.size].reshape(inner_box.shape)
    if entry_point == TO_BUFFER:
        buffer_box[...] = inner_box
    else:
        inner_box[...] = buffer_box


def check_copy(cl, entry_point, image_type, offset=OFFSET, layout=None):
    flags = CL.MEM_READ_ONLY | (CL.MEM_USE_HOST_PTR if layout else 0)
    image = images.create_test_image(cl, image_type, flags, layout=layout)
    content = cl.data(BUFFER_SIZE)
    buffer = cl.buffer(content)
    copy_inner_box(cl, entry_point, image, buffer, content, offset)
    cl.check_equal(cl.read(buffer), content, "the buffer")
    images.check_content(cl, image)


def check_sub_buffer(cl, entry_point):
    image, start = images.create_test_image(cl, IMAGE_2D), cl.get(cl.device, "CL_DEVICE_MEM_BASE_ADDR_ALIGN") // 8
    content = cl.data(start + 2 * BUFFER_SIZE)
    parent = cl.buffer(content)
    sub_buffer = cl.clCreateSubBuffer(parent, 0, CL.BUFFER_CREATE_TYPE_REGION, np.array([start, BUFFER_SIZE], np.uintp))
    copy_inner_box(cl, entry_point, image, sub_buffer, content[start:])
    cl.check_equal(cl.read(parent), content, "the parent buffer")
    images.check_content(cl, image)


def check_access_is_ignored(cl, entry_point):
    image_access, buffer_access = (CL.MEM_WRITE_ONLY, CL.MEM_READ_ONLY)[:: 1 if entry_point == TO_BUFFER else -1]
    content, readable = cl.data(BUFFER_SIZE), cl.buffer(BUFFER_SIZE)
    image = images.create_test_image(cl, IMAGE_2D, image_access | CL.MEM_HOST_NO_ACCESS)
    buffer = cl.buffer(content, buffer_access | CL.MEM_HOST_NO_ACCESS)
    copy_inner_box(cl, entry_point, image, buffer, content)
    cl.clEnqueueCopyBuffer(cl.queue, buffer, readable, 0, 0, BUFFER_SIZE)
    cl.check_equal(cl.read(readable), content, "the buffer")
    images.check_content_by_copy(cl, image)


def check_format_copy(cl, image, entry_point):
    content = images.generate_normal_bytes(cl, BUFFER_SIZE)
    buffer = cl.buffer(content)
    copy_inner_box(cl, entry_point, image, buffer, content, 7 * image.layout.image_format.element_size)
    cl.check_equal(cl.read(buffer), content, "the buffer")
    images.check_content(cl, image)


def add_copy_rules(entry_point, command_type):
    image_parameter, origin_parameter, buffer_parameter, offset_parameter = PARAMETERS[entry_point]
    make_call = partial(make_copy_call, entry_point)
    valid = make_call(IMAGE_2D)
    add = partial(copying.add, of=valid)
    has_copied = partial(is_copied, entry_point=entry_point)
    rules.command(
        copying, valid, command_type, has_taken_effect=has_copied, foreign=[image_parameter, buffer_parameter]
    )
    image_rules.add_box_rules(copying, make_call, origin_parameter)
    image_rules.add_image_support_rule(copying, valid.entry)

    for image_type in images.ALL_TYPES:
        body = partial(check_copy, entry_point=entry_point, image_type=image_type)
        max_offset = BUFFER_SIZE - images.count_bytes(images.REGIONS[image_type])
        add(f"copies a box of a {image_type.name} image", body)
        add(f"reaches the end of the buffer with a {image_type.name} image", partial(body, offset=max_offset))
        name, changes = (
            f"a {image_type.name} box past the buffer's end",
            {offset_parameter: max_offset + images.ELEMENT_SIZE},
        )
        copying.refuses(make_call(image_type), CL.INVALID_VALUE, name, **changes)

    images.add_format_cases(copying, "copies", partial(check_format_copy, entry_point=entry_point), of=valid)
    layout = images.make_pitched_layouts(IMAGE_3D)["both pitches"]
    body = partial(check_copy, entry_point=entry_point, image_type=IMAGE_3D, layout=layout)
    add("keeps the image's pitches out of the buffer", body)
    add("counts from the start of a sub-buffer", partial(check_sub_buffer, entry_point=entry_point), version="1.1")
    body = partial(check_access_is_ignored, entry_point=entry_point)
    add("ignores the access of kernels and of the host", body, version="1.2")

    changes = {buffer_parameter: lambda cl, args: args[image_parameter].buffer, offset_parameter: 1024}
    copying.refuses(make_call(IMAGE_1D_BUFFER), CL.INVALID_MEM_OBJECT, "the image's own buffer", **changes)


add_copy_rules(TO_BUFFER, CL.COMMAND_COPY_IMAGE_TO_BUFFER)
add_copy_rules(TO_IMAGE, CL.COMMAND_COPY_BUFFER_TO_IMAGE)
