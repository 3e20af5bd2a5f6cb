"""The lists of image formats, and the formats that each version and profile must support."""

from collections import Counter
from functools import partial

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.spec.image_layout import PLAIN
from piglit_cl.testing.images import ImageFormat, PixelLayout
from piglit_cl.testing.images.formats import DEPTH_FORMATS, VALID_FORMATS, combine_formats, list_supported_formats
from piglit_cl.testing.images.image_types import (
    BASE_TYPES,
    IMAGE_1D_BUFFER,
    IMAGE_2D,
    IMAGE_2D_ARRAY,
    IMAGE_3D,
    require_image_type,
    supports_depth_images,
)
from piglit_cl.testing.images.layout import HOST_PADDING, get_box

from . import _image as images
from ._image_rules import require_no_images

listing = ApiTest("clGetSupportedImageFormats")

#: The number of entries in the `image_formats` array.
CAPACITY = 1024


@call("clGetSupportedImageFormats")
def get_formats(cl):
    cl.require(features="images")
    return {
        "context": cl.context,
        "flags": CL.MEM_READ_ONLY,
        "image_type": CL.MEM_OBJECT_IMAGE2D,
        "num_entries": CAPACITY,
        "image_formats": cl.make_poisoned_array(8 * CAPACITY),
        "num_image_formats": cl.make_poisoned_array(4).view(np.uint32),
    }


rules.basics(listing, get_formats)
for label, changes in (
    ("unknown flags", {"flags": CL.MEM_READ_ONLY | 1 << 50}),
    ("flags that exclude each other", {"flags": CL.MEM_READ_ONLY | CL.MEM_WRITE_ONLY}),
    ("an unknown type", {"image_type": rules.INVALID_ENUM}),
    ("the type of a buffer", {"image_type": CL.MEM_OBJECT_BUFFER}),
    ("a list without entries", {"num_entries": 0}),
):
    listing.refuses(get_formats, CL.INVALID_VALUE, label, **changes)


def check_entry_count(cl, num_entries):
    args = get_formats.make_arguments(cl, {"num_entries": num_entries})
    supported = list_supported_formats(cl, IMAGE_2D)
    cl.clGetSupportedImageFormats(**args)
    cl.check_equal(args["num_image_formats"][0], len(supported), "num_image_formats")
    end = 8 * min(num_entries, len(supported))
    written = args["image_formats"][:end].view(np.uint32).reshape(-1, 2).tolist()
    is_subset = Counter(map(tuple, written)) <= Counter(supported)
    cl.check(is_subset, f"{written} are not distinct entries of the whole list")
    if num_entries < CAPACITY:
        poison = cl.make_poisoned_array(8 * CAPACITY - end)
        cl.check_equal(args["image_formats"][end:], poison, "the memory after the list")


listing.add("fills a short list and counts every format", partial(check_entry_count, num_entries=3))
listing.add("counts the formats and not the room", partial(check_entry_count, num_entries=CAPACITY))

_WITHOUT_SNORM = [name for name in PLAIN if "SNORM" not in name]
EMBEDDED_MINIMUM = combine_formats("RGBA", _WITHOUT_SNORM)
FULL_MINIMUM = [*EMBEDDED_MINIMUM, ImageFormat("BGRA", "UNORM_INT8")]
FULL_2_X_MINIMUM = [*FULL_MINIMUM, *combine_formats("R RG RGBA", PLAIN)]
READ_AND_WRITE_MINIMUM = combine_formats("R RGBA", [name for name in _WITHOUT_SNORM if name != "UNORM_INT16"])


def supports_3d_writes(cl):
    return "cl_khr_3d_image_writes" in cl.info.extensions or (cl.info.version[0] == 2 and not cl.info.embedded)


def supports_read_write_images(cl):
    return cl.get(cl.device, "CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS") > 0


def get_required_formats(cl, image_type, access):
    """Skip if the device need not support `image_type` with `access`."""
    if access != "READ_ONLY":
        if image_type == IMAGE_3D and not supports_3d_writes(cl):
            cl.skip("needs writes to 3D images")
        if image_type == IMAGE_2D_ARRAY and cl.info.embedded:
            cl.require(extensions="cles_khr_2d_image_array_writes")
    if access == "KERNEL_READ_AND_WRITE":
        if cl.info.embedded or not supports_read_write_images(cl):
            cl.skip("needs the full profile with read-write images")
        return READ_AND_WRITE_MINIMUM
    if cl.info.embedded:
        return EMBEDDED_MINIMUM
    is_2_x = cl.info.version[0] == 2
    required = list(FULL_2_X_MINIMUM if is_2_x else FULL_MINIMUM)
    if image_type in (IMAGE_2D, IMAGE_2D_ARRAY) and supports_depth_images(cl.info):
        required += DEPTH_FORMATS
    if is_2_x and access == "READ_ONLY" and image_type != IMAGE_1D_BUFFER:
        required.append(ImageFormat("sRGBA", "UNORM_INT8"))
    return required


def check_minimum(cl, image_type, access):
    require_image_type(cl, image_type)
    required = get_required_formats(cl, image_type, access)
    supported = list_supported_formats(cl, image_type, getattr(CL, f"MEM_{access}"))
    missing = dict.fromkeys(str(image_format) for image_format in required if image_format.codes not in supported)
    cl.check(not missing, f"the list lacks {', '.join(missing)}")


def check_empty_lists(cl, image_types, access):
    for image_type in image_types:
        count = len(list_supported_formats(cl, image_type, getattr(CL, f"MEM_{access}")))
        cl.check(not count, f"{count} formats are listed for {image_type.name} images with CL_MEM_{access}")


def check_without_3d_writes(cl, access):
    require_image_type(cl, IMAGE_3D)
    if supports_3d_writes(cl):
        cl.skip("the device writes to 3D images")
    check_empty_lists(cl, [IMAGE_3D], access)


for access in ("READ_ONLY", "WRITE_ONLY", "READ_WRITE", "KERNEL_READ_AND_WRITE"):
    requirements = {"version": "2.0"} if access.startswith("KERNEL") else {}
    for image_type in BASE_TYPES:
        body = partial(check_minimum, image_type=image_type, access=access)
        listing.add(f"has the minimum for {image_type.name} images with CL_MEM_{access}", body, **requirements)
    if access != "READ_ONLY":
        body = partial(check_without_3d_writes, access=access)
        listing.add(f"lists nothing for CL_MEM_{access} without 3D image writes", body, version="3.0")


@listing.case("lists nothing for CL_MEM_KERNEL_READ_AND_WRITE without read-write images", version="3.0")
def check_without_read_write_images(cl):
    if supports_read_write_images(cl):
        cl.skip("the device has read-write images")
    check_empty_lists(cl, BASE_TYPES, "KERNEL_READ_AND_WRITE")


@listing.case("lists nothing on a device without images")
def check_without_images(cl):
    require_no_images(cl)
    check_empty_lists(cl, [IMAGE_2D, IMAGE_3D], "READ_ONLY")


def check_round_trip(cl, image_type):
    """A write and a read preserve every bit. Packed formats are excluded, since some of their bits are undefined."""
    require_image_type(cl, image_type)
    supported = list_supported_formats(cl, image_type)
    formats = [each for each in VALID_FORMATS if each.codes in supported and each.type in PLAIN]
    cl.check(formats, "the device lists no core format")
    origin, region = image_type.fit_origin((2, 1, 1)), image_type.fit_region((3, 2, 1))
    for image_format in formats:
        host, data = images.generate_normal_bytes(cl, (2, HOST_PADDING))
        image = images.create_test_image(cl, image_type, size=(6, 3, 2), image_format=image_format, host=host)
        image.write_box(origin, region, data)
        data_layout = PixelLayout(image_type, region, image_format=image_format)
        get_box(image.pixels, origin, region)[...] = data_layout.get_pixels(data)
        images.check_content(cl, image, f"an image of {image_format}")


for image_type in BASE_TYPES:
    body = partial(check_round_trip, image_type=image_type)
    listing.add(f"lists only formats in which a {image_type.name} image holds data", body)
