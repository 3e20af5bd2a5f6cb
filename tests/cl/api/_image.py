"""Small images of every type for the API tests, and checks of their content."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from piglit_cl.api import CL
from piglit_cl.core.errors import DriverError, Failure
from piglit_cl.testing.images import PixelLayout, create_image
from piglit_cl.testing.images import image_types as types
from piglit_cl.testing.images.formats import DEFAULT_FORMAT, VALID_FORMATS, list_supported_formats
from piglit_cl.testing.images.layout import HOST_PADDING, get_box, pad_origin

ELEMENT_SIZE = DEFAULT_FORMAT.element_size
#: The default size of an image, by type.
SIZES = {
    types.IMAGE_1D: (23, 1, 1),
    types.IMAGE_1D_BUFFER: (19, 1, 1),
    types.IMAGE_1D_ARRAY: (17, 10, 1),
    types.IMAGE_2D: (13, 11, 1),
    types.IMAGE_2D_ARRAY: (14, 9, 7),
    types.IMAGE_3D: (11, 10, 6),
    types.IMAGE_2D_FROM_BUFFER: (15, 9, 1),
}
ALL_TYPES = list(SIZES)
#: The types that have storage of their own.
STANDALONE_TYPES = [image_type for image_type in ALL_TYPES if not image_type.is_from_buffer]
#: The inner box, which touches no side of an image of the default size.
ORIGINS = {image_type: image_type.fit_origin((3, 2, 1)) for image_type in ALL_TYPES}
REGIONS = {image_type: image_type.fit_region((5, 4, 3)) for image_type in ALL_TYPES}


def get_inner_box(image, pixels=None):
    """Return a view of the inner box in `pixels`, which defaults to `image.pixels`."""
    return get_box(image.pixels if pixels is None else pixels, ORIGINS[image.type], REGIONS[image.type])


def read_inner_box(cl, image):
    """Read on a new queue, which commands that block `cl.queue` do not delay."""
    return get_inner_box(image, image.read(cl.create_queue()))


def make_box_arguments(image_type):
    """Return the arguments `origin` and `region` for the inner box."""
    return {"origin": pad_origin(ORIGINS[image_type]), "region": REGIONS[image_type]}


def count_bytes(region):
    return math.prod(region) * ELEMENT_SIZE


def get_alignment(cl, query):
    """Return an alignment in pixels. `cl.get` would skip on OpenCL 1.2, where an extension has these queries."""
    value = np.zeros(1, np.uint32)
    cl.clGetDeviceInfo(cl.device, query, value.nbytes, value)
    return max(int(value[0]), 1)


def make_packed_layout(image_type, size=None):
    return PixelLayout(image_type, image_type.fit_region(size or SIZES[image_type]))


def make_default_layout(cl, image_type, size=None, image_format=DEFAULT_FORMAT):
    """Return a packed layout, except that a 2D image from a buffer gets aligned rows with a gap after each."""
    region, row_pitch = image_type.fit_region(size or SIZES[image_type]), 0
    if image_type == types.IMAGE_2D_FROM_BUFFER:
        alignment = get_alignment(cl, CL.DEVICE_IMAGE_PITCH_ALIGNMENT)
        row_pitch = (region[0] // alignment + 1) * alignment * image_format.element_size
    return PixelLayout(image_type, region, row_pitch, 0, image_format)


def make_pitched_layouts(image_type, region=None, image_format=DEFAULT_FORMAT):
    """Return, by name, a layout for each way to give the pitches. All are valid for creation and for transfers."""
    region = region or SIZES[image_type]
    packed, wide = (width * image_format.element_size for width in (region[0], region[0] + 3))
    pitches = {"no pitches": (0, 0), "a row pitch": (wide, 0)}
    if image_type.has_slices:
        pitches |= {"a slice pitch": (0, packed * (region[1] + 2)), "both pitches": (wide, wide * (region[1] + 1))}
    if image_type == types.IMAGE_1D_ARRAY:
        pitches["equal pitches"] = wide, wide
    return {name: PixelLayout(image_type, region, *pair, image_format) for name, pair in pitches.items()}


def generate_normal_bytes(cl, shape):
    """Return bytes that form no NaN, subnormal or lowest signed code, which a driver need not preserve."""
    return cl.rng.integers(0x10, 0x3C, shape, np.uint8)


def create_test_image(
    cl,
    image_type,
    flags=CL.MEM_READ_ONLY,
    *,
    size=None,
    image_format=DEFAULT_FORMAT,
    layout=None,
    host=None,
    entry_point=None,
):
    """Create an image with the content of `host`, or with random pixels. `layout` overrides the size and format.

    Host commands ignore the kernel access flag, and CL_MEM_READ_ONLY is the only one that every type must support.
    """
    types.require_image_type(cl, image_type)
    layout = layout or make_default_layout(cl, image_type, size, image_format)
    host = cl.data(layout.nbytes + HOST_PADDING) if host is None else host
    return create_image(cl, layout, host, flags, entry_point)


def check_content(cl, image, description="the image"):
    """The image holds `image.pixels`, and so does its buffer."""
    cl.check_equal(image.read(), image.pixels, f"the bytes of {description}")
    if image.buffer:
        actual = image.layout.get_pixels(cl.read(image.buffer))
        cl.check_equal(actual, image.pixels, f"the bytes of the buffer under {description}")


def check_content_by_copy(cl, image):
    """Like `check_content`, for an image that the host may not read."""
    buffer = cl.buffer(image.pixels.size)
    cl.clEnqueueCopyImageToBuffer(cl.queue, image, buffer, pad_origin((0, 0, 0)), image.layout.region, 0)
    cl.check_equal(cl.read(buffer), image.pixels.ravel(), "the bytes of the image")


def make_widest_layout(image_type, image_format, region=None):
    """Return a layout with every pitch that the type has."""
    layouts = make_pitched_layouts(image_type, region, image_format)
    return layouts.get("both pitches") or layouts["a row pitch"]


def create_pitched_image(cl, image_type, image_format):
    """Create an image in host memory with pitches. An image from a buffer has its default layout."""
    if image_type.is_from_buffer:
        layout, flags = make_default_layout(cl, image_type, None, image_format), 0
    else:
        layout, flags = make_widest_layout(image_type, image_format), CL.MEM_USE_HOST_PTR
    host = generate_normal_bytes(cl, layout.nbytes + HOST_PADDING)
    return create_test_image(cl, image_type, CL.MEM_READ_ONLY | flags, layout=layout, host=host)


def add_format_cases(test, action, check, **options):
    """Add a subtest for each image type that calls `check(cl, image)` on a pitched image of each supported format."""

    def check_each_format(image_type, cl):
        types.require_image_type(cl, image_type)
        supported, failures = list_supported_formats(cl, image_type), {}
        for image_format in (each for each in VALID_FORMATS if each.codes in supported):
            try:
                check(cl, create_pitched_image(cl, image_type, image_format))
            except DriverError:
                raise
            except Failure as failure:
                failures[str(image_format)] = failure
        if failures:
            first_name, first_failure = next(iter(failures.items()))
            summary = f"{len(failures)} formats are wrong, starting with {first_name}"
            description = f"{summary}\n{first_failure.detail.description}\nformats: {', '.join(failures)}"
            raise Failure(replace(first_failure.detail, description=description))

    for image_type in ALL_TYPES:
        name = f"{action} a {image_type.name} image of every format with pitches"
        test.add(name, partial(check_each_format, image_type), **options)
