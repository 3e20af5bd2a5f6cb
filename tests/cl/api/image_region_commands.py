"""Image commands at the end of the longest axes, and copies between image types in every format."""

from functools import partial
from itertools import permutations

import numpy as np

from piglit_cl import Requires
from piglit_cl.api import ApiTest
from piglit_cl.testing.images import ImageFormat
from piglit_cl.testing.images import image_types as types
from piglit_cl.testing.images.formats import VALID_FORMATS, list_supported_formats
from piglit_cl.testing.images.layout import get_box, pad_origin

from . import _image as images
from .image_copy import copy_box

#: A 1D buffer image can be as large as a buffer. `limits@image size` tests that size.
MAX_LENGTH = 2**16
#: One format for each element size.
FORMATS = [ImageFormat("R", f"UNSIGNED_INT{bits}") for bits in (8, 16)]
FORMATS += [ImageFormat("RGBA", f"UNSIGNED_INT{bits}") for bits in (8, 16, 32)]
COLOR = np.uint32([0x5A, 0x13, 0xC7, 0x81])
TYPE_PAIRS = [
    *permutations((types.IMAGE_1D, types.IMAGE_1D_BUFFER)),
    *permutations((types.IMAGE_2D, types.IMAGE_2D_ARRAY, types.IMAGE_3D), 2),
]

IMAGES = Requires(version="1.2", features="images")
long_images = ApiTest("clEnqueueCopyImage, clEnqueueFillImage and clEnqueueWriteImage on long images", requires=IMAGES)
mixed_types = ApiTest("clEnqueueCopyImage between types", requires=IMAGES)


def list_common_formats(cl, formats, *image_types):
    for image_type in image_types:
        types.require_image_type(cl, image_type)
        supported = list_supported_formats(cl, image_type)
        formats = [each for each in formats if each.codes in supported]
    return formats


def check_long_axis(image_type, axis, cl):
    """Each command accesses a box that spans the long axis, except for one pixel."""
    for image_format in list_common_formats(cl, FORMATS, image_type):
        size = [3] * image_type.axis_count
        size[axis] = min(types.get_max_length(cl, image_type, image_type.fields[axis]), MAX_LENGTH)
        source, target = (images.create_test_image(cl, image_type, size=size, image_format=image_format) for _ in "ab")
        origin, region = image_type.fit_origin((1, 1, 1)), image_type.fit_region([length - 1 for length in size])
        box = get_box(source.pixels, origin, region)
        box[...] = data = cl.data(box.size).reshape(box.shape)
        source.write_box(origin, region, data)
        copy_box(cl, source, target, origin, (0, 0, 0), region)
        images.check_content(cl, target, f"the destination of a copy in {image_format}")
        cl.clEnqueueFillImage(cl.queue, target, COLOR, pad_origin(origin), region)
        pixel = COLOR.astype(image_format.dtype).view(np.uint8)[: image_format.element_size]
        get_box(target.pixels, origin, region)[...] = pixel
        images.check_content(cl, target, f"a filled image of {image_format}")


for image_type in types.BASE_TYPES:
    for axis, field in enumerate(image_type.fields):
        long_images.add(f"a {image_type.name} image with a long {field}", partial(check_long_axis, image_type, axis))


def check_every_format(type_pair, cl):
    region = tuple(map(min, *(images.REGIONS[image_type] for image_type in type_pair)))
    for image_format in list_common_formats(cl, VALID_FORMATS, *type_pair):
        source, target = (images.create_pitched_image(cl, image_type, image_format) for image_type in type_pair)
        copy_box(cl, source, target, *(images.ORIGINS[image_type] for image_type in type_pair), region)
        images.check_content(cl, target, f"the destination in {image_format}")


for type_pair in TYPE_PAIRS:
    name = f"copies {type_pair[0].name} to {type_pair[1].name} in every format"
    mixed_types.add(name, partial(check_every_format, type_pair))
