"""Images and samplers for API tests, kernel tests and program files.

    image_types   the image types, their size limits, and the devices that support them
    formats       the tables of image formats, and the formats that a driver lists
    layout        the arrangement of pixels in linear memory, and cl_image_desc
    image         `Image`, a handle with a host copy of its pixels, and the functions that create one
    samplers      `SamplerState` and `create_sampler`
    conversion    the host model of the conversions between colors and pixels
    sampling      the host model of addressing and filtering

A program file's arguments need two calls. Both return integer handles that `cl` releases:

    image = create_image_or_skip(cl, content, (width, height), ImageFormat("RGBA", "FLOAT"), CL.MEM_WRITE_ONLY)
    sampler = create_sampler(cl, SamplerState(is_normalized=False, addressing="CLAMP", filtering="NEAREST"))

After the launch, `image.read()` returns the bytes of all pixels as a contiguous array.
"""

from piglit_cl.spec.image_layout import ImageFormat
from piglit_cl.testing.images.image import Image, create_image, create_image_or_skip
from piglit_cl.testing.images.layout import PixelLayout
from piglit_cl.testing.images.samplers import SamplerState, create_sampler

__all__ = [
    "Image",
    "ImageFormat",
    "PixelLayout",
    "SamplerState",
    "create_image",
    "create_image_or_skip",
    "create_sampler",
]
