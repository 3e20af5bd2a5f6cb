"""The tables of image formats, and the formats that a driver lists."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from piglit_cl.spec import CL
from piglit_cl.spec.image_layout import PACKED, PLAIN, ImageFormat
from piglit_cl.testing.images.image_types import ImageType

if TYPE_CHECKING:
    from piglit_cl.testing.fixture import Fixture

_MAX_FORMAT_COUNT = 1 << 16
_8_BIT_TYPES = [name for name in PLAIN if name.endswith("8")]


def combine_formats(orders: str, channel_types: Iterable[str]) -> list[ImageFormat]:
    """Return each of the space-separated `orders` with each of `channel_types`."""
    return [ImageFormat(order, channel_type) for order in orders.split() for channel_type in channel_types]


#: Every device with images supports this format for every image type.
DEFAULT_FORMAT = ImageFormat("RGBA", "UNSIGNED_INT8")
DEPTH_FORMATS = combine_formats("DEPTH", ["UNORM_INT16", "FLOAT"])
#: Valid in every OpenCL version. A device need not support them.
VALID_FORMATS_1_0 = [
    *combine_formats("R A RG RA RGBA", PLAIN),
    *combine_formats("INTENSITY LUMINANCE", [name for name in PLAIN if "SIGNED" not in name]),
    *combine_formats("BGRA ARGB", _8_BIT_TYPES),
    *combine_formats("RGB", list(PACKED)[:3]),
]
#: The valid formats whose memory layout the specification defines completely.
VALID_FORMATS = [
    *VALID_FORMATS_1_0,
    *combine_formats("ABGR", _8_BIT_TYPES),
    *combine_formats("sRGBA sBGRA", ["UNORM_INT8"]),
    *DEPTH_FORMATS,
    ImageFormat("RGBA", "UNORM_INT_101010_2"),
]
#: The formats that the host model converts: VALID_FORMATS, and other combinations that a driver may list.
MODELED_FORMATS = [
    *combine_formats("R A RG RA RGBA BGRA ARGB ABGR INTENSITY LUMINANCE DEPTH sRGBA sBGRA", PLAIN),
    *(image_format for image_format in VALID_FORMATS if image_format.type in PACKED),
]


def list_supported_formats(
    cl: "Fixture", image_type: ImageType, flags: int = CL.MEM_READ_ONLY
) -> list[tuple[int, int]]:
    """Return the result of clGetSupportedImageFormats, as values of `ImageFormat.codes`."""
    count = cl.make_poisoned_array(4).view(np.uint32)
    cl.clGetSupportedImageFormats(cl.context, flags, image_type.memory_type, num_image_formats=count)
    cl.check(count[0] < _MAX_FORMAT_COUNT, f"num_image_formats was not set, or is {_MAX_FORMAT_COUNT} or more")
    pairs = cl.make_poisoned_array(8 * int(count[0])).view(np.uint32).reshape(-1, 2)
    if len(pairs):
        cl.clGetSupportedImageFormats(cl.context, flags, image_type.memory_type, len(pairs), pairs)
    return [(order, channel_type) for order, channel_type in pairs.tolist()]


def require_format(
    cl: "Fixture", image_type: ImageType, image_format: ImageFormat, flags: int = CL.MEM_READ_ONLY
) -> None:
    """Skip unless the driver lists `image_format` for `image_type` and `flags`."""
    if image_format.codes not in list_supported_formats(cl, image_type, flags):
        cl.skip(f"needs the image format {image_format.order}, {image_format.type}")
