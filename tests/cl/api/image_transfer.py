"""Reading and writing images."""

from functools import partial

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.images import PixelLayout
from piglit_cl.testing.images.image_types import IMAGE_1D, IMAGE_2D, IMAGE_3D
from piglit_cl.testing.images.layout import HOST_PADDING, get_box, pad_origin

from . import _image as images
from . import _image_rules as image_rules
from ._image import ORIGINS, REGIONS, SIZES, create_test_image, get_inner_box

transfer = ApiTest("clEnqueueReadImage and clEnqueueWriteImage")

#: Bytes of the host array before `ptr`.
FRONT_PADDING = 64


def make_arguments(cl, image_type):
    image = create_test_image(cl, image_type)
    return {"command_queue": cl.queue, "image": image} | images.make_box_arguments(image_type)


def make_read_call(image_type):
    return call("clEnqueueReadImage")(
        lambda cl: make_arguments(cl, image_type) | {"blocking_read": True, "ptr": cl.make_poisoned_array(4096)}
    )


def make_write_call(image_type):
    return call("clEnqueueWriteImage")(
        lambda cl: make_arguments(cl, image_type) | {"blocking_write": True, "ptr": cl.data(4096)}
    )


def is_read(cl, args):
    expected = get_inner_box(args["image"])
    return np.array_equal(args["ptr"][: expected.size], expected.ravel())


def is_written(cl, args):
    actual = images.read_inner_box(cl, args["image"])
    return np.array_equal(args["ptr"][: actual.size], actual.ravel())


READ, WRITE = make_read_call(IMAGE_2D), make_write_call(IMAGE_2D)
rules.command(transfer, READ, CL.COMMAND_READ_IMAGE, has_taken_effect=is_read, foreign=["image"])
rules.command(transfer, WRITE, CL.COMMAND_WRITE_IMAGE, has_taken_effect=is_written, foreign=["image"])


def check_read(cl, origin, layout, flags=0):
    check_read_from(cl, create_test_image(cl, layout.image_type, CL.MEM_READ_ONLY | flags), origin, layout)


def check_read_from(cl, image, origin, layout):
    host = cl.make_poisoned_array(FRONT_PADDING + layout.nbytes + HOST_PADDING)
    expected = host.copy()
    layout.get_pixels(expected[FRONT_PADDING:])[...] = get_box(image.pixels, origin, layout.region)
    geometry = pad_origin(origin), layout.region, layout.row_pitch, layout.slice_pitch
    cl.clEnqueueReadImage(cl.queue, image, True, *geometry, host[FRONT_PADDING:])
    cl.check_equal(host, expected, "host memory")


def check_write(cl, origin, layout, flags=0):
    image = create_test_image(cl, layout.image_type, CL.MEM_READ_ONLY | flags)
    write_box(cl, image, origin, layout, cl.data(layout.nbytes + HOST_PADDING))
    (images.check_content_by_copy if flags else images.check_content)(cl, image)


def write_box(cl, image, origin, layout, host):
    """Write `host` to the image, and to `image.pixels`."""
    get_box(image.pixels, origin, layout.region)[...] = layout.get_pixels(host)
    geometry = pad_origin(origin), layout.region, layout.row_pitch, layout.slice_pitch
    cl.clEnqueueWriteImage(cl.queue, image, True, *geometry, host)
    # After a blocking write, the application may reuse the host memory.
    host[:] = 0


def add_transfer_rules(make_call, check, slice_pitch_parameter, allowing_flag, forbidding_flag):
    valid = make_call(IMAGE_2D)
    for image_type in images.ALL_TYPES:
        for name, layout in images.make_pitched_layouts(image_type, REGIONS[image_type]).items():
            body = partial(check, origin=ORIGINS[image_type], layout=layout)
            transfer.add(f"moves a box of a {image_type.name} image with {name}", body, of=valid)
        for name, origin, region in (
            ("all", (0, 0, 0), SIZES[image_type]),
            ("the last pixel", [length - 1 for length in SIZES[image_type]], (1, 1, 1)),
        ):
            body = partial(check, origin=origin, layout=PixelLayout(image_type, region))
            transfer.add(f"moves {name} of a {image_type.name} image", body, of=valid)

    layout = PixelLayout(IMAGE_2D, REGIONS[IMAGE_2D])
    body = partial(check, origin=ORIGINS[IMAGE_2D], layout=layout, flags=getattr(CL, allowing_flag))
    transfer.add(f"works under CL_{allowing_flag}", body, of=valid, version="1.2")

    image_rules.add_box_rules(transfer, make_call)
    image_rules.add_host_access_rules(transfer, make_call, forbidding_flag)
    image_rules.add_image_support_rule(transfer, valid.entry)
    transfer.refuses(valid, CL.INVALID_VALUE, "NULL ptr", ptr=None)
    for image_type in (IMAGE_1D, IMAGE_2D):
        name = f"a slice pitch with a {image_type.name} image"
        changes = {slice_pitch_parameter: images.count_bytes(REGIONS[image_type])}
        transfer.refuses(make_call(image_type), CL.INVALID_VALUE, name, image_rules.SINCE_3_0, **changes)


add_transfer_rules(make_read_call, check_read, "slice_pitch", "MEM_HOST_READ_ONLY", "MEM_HOST_WRITE_ONLY")
add_transfer_rules(make_write_call, check_write, "input_slice_pitch", "MEM_HOST_WRITE_ONLY", "MEM_HOST_READ_ONLY")


def create_image_in_host_memory(cl):
    """Return a pitched 3D image, and the arguments from `origin` to `ptr` that address its inner box in `host_ptr`."""
    layout, origin = images.make_pitched_layouts(IMAGE_3D)["both pitches"], ORIGINS[IMAGE_3D]
    image = create_test_image(cl, IMAGE_3D, CL.MEM_READ_ONLY | CL.MEM_USE_HOST_PTR, layout=layout)
    ptr = image.host[layout.get_offset(origin) :]
    return image, (pad_origin(origin), REGIONS[IMAGE_3D], layout.row_stride, layout.slice_stride, ptr)


@transfer.case("updates the host memory of its own image", of=READ)
def check_read_into_host_ptr(cl):
    image, box_arguments = create_image_in_host_memory(cl)
    inner_box = get_inner_box(image)
    data = cl.data(inner_box.size)
    image.write_box(ORIGINS[IMAGE_3D], REGIONS[IMAGE_3D], data)
    cl.clFinish(cl.queue)
    cl.clEnqueueReadImage(cl.queue, image, True, *box_arguments)
    inner_box[...] = data.reshape(inner_box.shape)
    cl.check_equal(image.layout.get_pixels(image.host), image.pixels, "host memory")


@transfer.case("takes in the host memory of its own image", of=WRITE)
def check_write_from_host_ptr(cl):
    image, box_arguments = create_image_in_host_memory(cl)
    images.check_content(cl, image)
    get_inner_box(image)[...] ^= 0xFF
    image.layout.get_pixels(image.host)[...] = image.pixels
    cl.clEnqueueWriteImage(cl.queue, image, True, *box_arguments)
    images.check_content(cl, image)


def make_box_layout(image):
    return images.make_widest_layout(image.type, image.layout.image_format, REGIONS[image.type])


def check_format_write(cl, image):
    layout = make_box_layout(image)
    write_box(cl, image, ORIGINS[image.type], layout, images.generate_normal_bytes(cl, layout.nbytes + HOST_PADDING))
    images.check_content(cl, image)


images.add_format_cases(
    transfer,
    "reads",
    lambda cl, image: check_read_from(cl, image, ORIGINS[image.type], make_box_layout(image)),
    of=READ,
)
images.add_format_cases(transfer, "writes", check_format_write, of=WRITE)
