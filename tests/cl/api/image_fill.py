"""Filling images, and the conversion of the fill color."""

from functools import partial

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.spec.image_layout import PACKED, PLAIN
from piglit_cl.testing.images.conversion import decode_srgb, get_max_code, unpack_channels
from piglit_cl.testing.images.formats import VALID_FORMATS, require_format
from piglit_cl.testing.images.image_types import IMAGE_2D, require_image_type
from piglit_cl.testing.images.layout import HOST_PADDING, get_box, pad_origin

from . import _image as images
from . import _image_rules as image_rules

filling = ApiTest("clEnqueueFillImage")

COLOR = (17, 250, 3, 129)
#: The fraction of each channel's range that an in-range color has.
FRACTIONS = np.array([0.85, 0.15, 0.6, 0.35])


def make_fill_call(image_type):
    return call("clEnqueueFillImage")(
        lambda cl: {
            "command_queue": cl.queue,
            "image": images.create_test_image(cl, image_type),
            "fill_color": np.array(COLOR, np.uint32),
            **images.make_box_arguments(image_type),
        }
    )


def is_filled(cl, args):
    return (images.read_inner_box(cl, args["image"]) == COLOR).all()


FILL = make_fill_call(IMAGE_2D)
rules.command(filling, FILL, CL.COMMAND_FILL_IMAGE, has_taken_effect=is_filled, foreign=["image"])
image_rules.add_box_rules(filling, make_fill_call)
image_rules.add_image_support_rule(filling, FILL.entry)
filling.refuses(FILL, CL.INVALID_VALUE, "NULL fill_color", fill_color=None)


def check_fill(cl, image_type, is_whole=False, flags=0, layout=None):
    image = images.create_test_image(cl, image_type, CL.MEM_READ_ONLY | flags, layout=layout)
    origin = (0, 0, 0) if is_whole else images.ORIGINS[image_type]
    region = (images.SIZES if is_whole else images.REGIONS)[image_type]
    cl.clEnqueueFillImage(cl.queue, image, np.array(COLOR, np.uint32), pad_origin(origin), region)
    get_box(image.pixels, origin, region)[...] = COLOR
    (images.check_content_by_copy if flags & CL.MEM_HOST_NO_ACCESS else images.check_content)(cl, image)


for image_type in images.ALL_TYPES:
    body = partial(check_fill, image_type=image_type)
    filling.add(f"fills a box of a {image_type.name} image", body)
    filling.add(f"fills all of a {image_type.name} image", partial(body, is_whole=True))
    if image_type.has_slices:
        body = partial(body, flags=CL.MEM_USE_HOST_PTR, layout=images.make_pitched_layouts(image_type)["both pitches"])
        filling.add(f"fills a box of a {image_type.name} image with pitches", body)
body = partial(check_fill, image_type=IMAGE_2D, flags=CL.MEM_HOST_NO_ACCESS)
filling.add("ignores the access of the host", body, version="1.2")


def make_in_range_color(image_format):
    """Return an RGBA color and its stored values. The conversion is exact, so every legal rounding agrees."""
    if image_format.dtype.kind == "f":
        stored = np.array([0.8125, -2.5, 1000, 0.375])
        return stored.astype(np.float32), stored
    max_code = get_max_code(image_format)
    if image_format.type in PACKED:
        max_code = np.append(max_code, 1)[:4]
    stored = np.rint(FRACTIONS * max_code) * ([-1, 1, -1, 1] if image_format.dtype.kind == "i" else 1)
    if not image_format.is_normalized:
        return stored.astype(f"{image_format.dtype.kind}4"), stored
    color = stored / max_code
    if image_format.is_srgb:
        color[:3] = decode_srgb(color[:3])
    return color.astype(np.float32), stored


def make_out_of_range_color(image_format):
    """Return a color that must saturate, and its stored values.

    No signed normalized component is below -1, where two codes are legal.
    """
    limits = np.iinfo(image_format.dtype)
    if not image_format.is_normalized:
        color = np.array([limits.max + 2, 5, limits.min - 2 if limits.min else 3 * limits.max, 1 << 20])
        return color.astype(f"{image_format.dtype.kind}4"), color.clip(limits.min, limits.max)
    color = np.array([1.5, 0 if limits.min else -0.5, 300, 1], np.float32)
    return color, color.clip(0, 1) * limits.max


def check_conversion(cl, image_format, make_color):
    require_image_type(cl, IMAGE_2D)
    require_format(cl, IMAGE_2D, image_format)
    host = images.generate_normal_bytes(cl, 2 * HOST_PADDING)
    check_fill_color(cl, images.create_test_image(cl, IMAGE_2D, image_format=image_format, host=host), make_color)


def check_fill_color(cl, image, make_color=make_in_range_color):
    image_format = image.layout.image_format
    color, stored = make_color(image_format)
    if image_format.order == "DEPTH":
        color[1:] = 0
    cl.clEnqueueFillImage(cl.queue, image, color, **images.make_box_arguments(image.type))
    expected, actual = (
        unpack_channels(image_format, pixels.view(image_format.dtype)) for pixels in (image.pixels, image.read())
    )
    images.get_inner_box(image, expected)[...] = stored[image_format.components]
    cl.check_equal(actual, expected, f"the channels after a fill with {color}")


for image_format in VALID_FORMATS:
    body = partial(check_conversion, image_format=image_format)
    filling.add(f"converts to {image_format}", partial(body, make_color=make_in_range_color))
    if image_format.order == "RGBA" and image_format.type in PLAIN and image_format.type.endswith(("8", "16")):
        filling.add(f"saturates to {image_format}", partial(body, make_color=make_out_of_range_color))
images.add_format_cases(filling, "fills", check_fill_color)
