"""Copying from image to image."""

import itertools
from functools import partial

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.images import ImageFormat
from piglit_cl.testing.images.image_types import IMAGE_1D_ARRAY, IMAGE_2D, IMAGE_3D
from piglit_cl.testing.images.layout import get_box, pad_origin

from . import _image as images
from . import _image_rules as image_rules
from ._image import ORIGINS, REGIONS, create_test_image

copying = ApiTest("clEnqueueCopyImage")


def make_copy_call(source_type, destination_type, region):
    return call("clEnqueueCopyImage")(
        lambda cl: {
            "command_queue": cl.queue,
            "src_image": create_test_image(cl, source_type),
            "dst_image": create_test_image(cl, destination_type),
            "src_origin": pad_origin(ORIGINS[source_type]),
            "dst_origin": pad_origin(ORIGINS[destination_type]),
            "region": region,
        }
    )


def is_copied(cl, args):
    return np.array_equal(images.read_inner_box(cl, args["dst_image"]), images.get_inner_box(args["src_image"]))


COPY = make_copy_call(IMAGE_2D, IMAGE_2D, REGIONS[IMAGE_2D])
rules.command(copying, COPY, CL.COMMAND_COPY_IMAGE, has_taken_effect=is_copied, foreign=["src_image", "dst_image"])
# The other image is 3D, which fits any box of any type, even one that is a pixel too large.
image_rules.add_box_rules(copying, lambda each: make_copy_call(each, IMAGE_3D, REGIONS[each]), "src_origin", "source")
image_rules.add_box_rules(
    copying, lambda each: make_copy_call(IMAGE_3D, each, REGIONS[each]), "dst_origin", "destination"
)
image_rules.add_image_support_rule(copying, COPY.entry)


def copy_box(cl, source, destination, src_origin, dst_origin, region):
    """Enqueue the copy, and apply it to `destination.pixels`."""
    cl.clEnqueueCopyImage(cl.queue, source, destination, pad_origin(src_origin), pad_origin(dst_origin), region)
    get_box(destination.pixels, dst_origin, region)[...] = get_box(source.pixels, src_origin, region)


def check_copy_between_images(cl, type_pair):
    """The box ends at the last pixel of the destination."""
    source, destination = (create_test_image(cl, image_type) for image_type in type_pair)
    region = tuple(map(min, REGIONS[source.type], REGIONS[destination.type]))
    # The specification does not say whether the layers of a 1D array correspond to the rows of another type.
    if type_pair.count(IMAGE_1D_ARRAY) == 1:
        region = region[0], 1, 1
    dst_origin = [size - length for size, length in zip(destination.layout.region, region)]
    copy_box(cl, source, destination, ORIGINS[source.type], dst_origin, region)
    images.check_content(cl, destination, "the destination")
    images.check_content(cl, source, "the source")


for type_pair in itertools.product(images.ALL_TYPES, repeat=2):
    body = partial(check_copy_between_images, type_pair=type_pair)
    copying.add(f"copies {type_pair[0].name} to {type_pair[1].name}", body)


def check_copy_within_image(cl, image_type, axis):
    """The two boxes are adjacent along `axis`."""
    image = create_test_image(cl, image_type)
    origin, region = image_type.fit_origin((1, 1, 1)), image_type.fit_region((4, 3, 2))
    copy_box(cl, image, image, origin, image_rules.replace_element(origin, axis, origin[axis] + region[axis]), region)
    images.check_content(cl, image)


for image_type in images.ALL_TYPES:
    for axis, field in enumerate(image_type.fields):
        name = f"copies between neighbours along the {field} of one {image_type.name} image"
        copying.add(name, partial(check_copy_within_image, image_type=image_type, axis=axis))

    region = image_type.fit_region((4, 3, 2))
    low, high = pad_origin((0, 0, 0)), pad_origin([length - 1 for length in region])
    self_copy = make_copy_call(image_type, image_type, region).with_arguments(
        dst_image=lambda cl, args: args["src_image"]
    )
    for pixel, src_origin, dst_origin in (("last", low, high), ("first", high, low)):
        name = f"an overlap in the {pixel} pixel of a {image_type.name} source"
        copying.refuses(self_copy, CL.MEM_COPY_OVERLAP, name, src_origin=src_origin, dst_origin=dst_origin)


@copying.case("copies between images with different pitches")
def check_different_pitches(cl):
    layouts, flags = images.make_pitched_layouts(IMAGE_3D), CL.MEM_READ_ONLY | CL.MEM_USE_HOST_PTR
    source = create_test_image(cl, IMAGE_3D, flags, layout=layouts["a slice pitch"])
    destination = create_test_image(cl, IMAGE_3D, flags, layout=layouts["both pitches"])
    copy_box(cl, source, destination, ORIGINS[IMAGE_3D], (4, 5, 2), REGIONS[IMAGE_3D])
    images.check_content(cl, destination)


@copying.case("ignores the access of kernels and of the host", version="1.2")
def check_access_is_ignored(cl):
    source = create_test_image(cl, IMAGE_2D, CL.MEM_WRITE_ONLY | CL.MEM_HOST_NO_ACCESS)
    destination = create_test_image(cl, IMAGE_2D, CL.MEM_READ_ONLY | CL.MEM_HOST_NO_ACCESS)
    copy_box(cl, source, destination, ORIGINS[IMAGE_2D], (4, 5, 0), REGIONS[IMAGE_2D])
    images.check_content_by_copy(cl, destination)


def make_format_change(order, channel_type):
    """Return an argument change that creates a 2D image with this format."""
    return lambda cl, args: create_test_image(cl, IMAGE_2D, image_format=ImageFormat(order, channel_type))


@copying.case("CL_IMAGE_FORMAT_MISMATCH for another channel order")
def check_order_mismatch(cl):
    if cl.info.embedded:
        cl.skip("an embedded device needs only one channel order")
    orders = {"src_image": "RGBA", "dst_image": "BGRA"}
    changes = {parameter: make_format_change(order, "UNORM_INT8") for parameter, order in orders.items()}
    cl.expect(CL.IMAGE_FORMAT_MISMATCH, COPY.name, **COPY.make_arguments(cl, changes))


signed_image = make_format_change("RGBA", "SIGNED_INT8")
copying.refuses(COPY, CL.IMAGE_FORMAT_MISMATCH, "another channel type of the same size", dst_image=signed_image)


def check_format_copy(cl, source):
    destination = images.create_pitched_image(cl, source.type, source.layout.image_format)
    copy_box(cl, source, destination, ORIGINS[source.type], source.type.fit_origin((4, 5, 2)), REGIONS[source.type])
    images.check_content(cl, destination, "the destination")


images.add_format_cases(copying, "copies", check_format_copy)
