"""Image objects with a host copy of their pixels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from piglit_cl.numeric.types import Array
from piglit_cl.spec import CL
from piglit_cl.spec.image_layout import ImageFormat
from piglit_cl.testing.images.formats import require_format
from piglit_cl.testing.images.image_types import IMAGE_2D, IMAGE_3D, ImageType, get_max_length
from piglit_cl.testing.images.layout import HOST_PADDING, PixelLayout, pad_origin

if TYPE_CHECKING:
    from piglit_cl.testing.fixture import Fixture


class Image(int):
    """A cl_mem handle, which any API call or kernel launch takes as an argument."""

    _cl: "Fixture"
    layout: PixelLayout
    #: The memory that the image was initialized from, arranged as `layout` says.
    host: Array
    #: The handle of the buffer that the image was created from, or 0.
    buffer: int
    #: The expected content, as a pixel array. A test that changes the image updates it.
    pixels: Array

    def __new__(cls, cl: "Fixture", handle: int, layout: PixelLayout, host: Array, buffer: int = 0) -> "Image":
        self = super().__new__(cls, handle)
        self._cl, self.layout, self.host, self.buffer = cl, layout, host, buffer
        self.pixels = layout.get_pixels(host).copy()
        return self

    @property
    def type(self) -> ImageType:
        return self.layout.image_type

    @property
    def format(self) -> ImageFormat:
        return self.layout.image_format

    @property
    def size(self) -> tuple[int, ...]:
        """The length along each axis in use."""
        return self.layout.region[: self.type.axis_count]

    def read(self, queue: int | None = None) -> Array:
        """Return the actual content, as a contiguous pixel array."""
        cl, packed = self._cl, replace(self.layout, row_pitch=0, slice_pitch=0)
        host = cl.make_poisoned_array(packed.nbytes + HOST_PADDING)
        cl.clEnqueueReadImage(queue or cl.queue, self, True, pad_origin((0, 0, 0)), packed.region, 0, 0, host)
        return packed.get_pixels(host)

    def write_box(self, origin: Sequence[int], region: Sequence[int], data: Array) -> None:
        """Write tightly packed `data` with a blocking call. `pixels` is not updated."""
        self._cl.clEnqueueWriteImage(self._cl.queue, self, True, pad_origin(origin), region, 0, 0, data)


def create_image(
    cl: "Fixture", layout: PixelLayout, host: Array, flags: int = CL.MEM_READ_ONLY, entry_point: str | None = None
) -> Image:
    """Create an image with the content of the contiguous array `host`, which is copied unless CL_MEM_USE_HOST_PTR.

    `entry_point` defaults to the one that the device's OpenCL version does not deprecate.
    """
    image_type, buffer = layout.image_type, 0
    if entry_point is None:
        entry_point = "clCreateImage" if cl.info.version >= (1, 2) else f"clCreateImage{image_type.axis_count}D"
    if image_type.is_from_buffer:
        buffer = cl.clCreateBuffer(cl.context, CL.MEM_COPY_HOST_PTR, host.nbytes, host)
        arguments = layout.make_creation_arguments(entry_point, mem_object=buffer)
    else:
        arguments = layout.make_creation_arguments(entry_point) | {"host_ptr": host}
        flags |= 0 if flags & CL.MEM_USE_HOST_PTR else CL.MEM_COPY_HOST_PTR
    return Image(cl, cl.call_checked(entry_point, context=cl.context, flags=flags, **arguments), layout, host, buffer)


def create_image_or_skip(
    cl: "Fixture", content: Array, size: tuple[int, ...], image_format: ImageFormat, flags: int
) -> Image:
    """Create a 2D or 3D image from tightly packed `content`. Skip if the device lacks the format or the size."""
    cl.require(features="images")
    image_type = IMAGE_2D if len(size) == 2 else IMAGE_3D
    require_format(cl, image_type, image_format, flags)
    limits = tuple(get_max_length(cl, image_type, field) for field in image_type.fields)
    if any(length > limit for length, limit in zip(size, limits)):
        cl.skip(f"needs an image of {size}; the device's limit is {limits}")
    layout = PixelLayout(image_type, image_type.fit_region(size), image_format=image_format)
    return create_image(cl, layout, content, flags)
