"""The arrangement of pixels in linear memory, and the arguments that describe it to the driver.

A pixel array has the axes (z, y, x, byte). As in an `origin` argument, the layers of a 1D array lie along y.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from piglit_cl.numeric.types import Array
from piglit_cl.opencl.c_types import get_struct_dtype
from piglit_cl.spec.image_layout import ImageFormat
from piglit_cl.testing.images.formats import DEFAULT_FORMAT
from piglit_cl.testing.images.image_types import IMAGE_1D_ARRAY, ImageType

#: Bytes after host data, so that a driver that miscomputes a pitch stays inside the allocation.
HOST_PADDING = 4096


@dataclass(frozen=True)
class PixelLayout:
    """The layout of a whole image or of a box in it."""

    image_type: ImageType
    #: The lengths along x, y and z.
    region: tuple[int, ...]
    #: The pitches as an entry point takes them: 0 means tightly packed.
    row_pitch: int = 0
    slice_pitch: int = 0
    image_format: ImageFormat = DEFAULT_FORMAT

    @property
    def row_stride(self) -> int:
        return self.row_pitch or self.region[0] * self.image_format.element_size

    @property
    def slice_stride(self) -> int:
        return self.slice_pitch or self.row_stride * (self.region[1] if "height" in self.image_type.fields else 1)

    @property
    def strides(self) -> tuple[int, int, int]:
        """The distance in bytes between adjacent pixels along x, y and z."""
        y_stride = self.slice_stride if self.image_type == IMAGE_1D_ARRAY else self.row_stride
        return self.image_format.element_size, y_stride, self.slice_stride

    @property
    def nbytes(self) -> int:
        return max(stride * length for stride, length in zip(self.strides, self.region))

    def get_offset(self, coordinates: Sequence[int]) -> int:
        return sum(stride * index for stride, index in zip(self.strides, coordinates))

    def get_pixels(self, memory: Any) -> Array:
        """Return a pixel array that is a view of `memory`, an object with the buffer protocol."""
        shape = *self.region[::-1], self.image_format.element_size
        return np.ndarray(shape, np.uint8, memory, strides=(*self.strides[::-1], 1))

    def make_creation_arguments(self, entry_point: str, **fields: int) -> dict[str, Any]:
        """Return the arguments of `entry_point` for the format, size and pitches.

        `fields` override those of cl_image_desc, or the corresponding arguments of clCreateImage2D and 3D.
        """
        defaults = dict(zip(self.image_type.fields, self.region)) | {"row_pitch": self.row_pitch}
        if self.image_type.has_slices:
            defaults["slice_pitch"] = self.slice_pitch
        arguments: dict[str, Any] = {"image_format": self.image_format.codes}
        if entry_point in ("clCreateImage2D", "clCreateImage3D"):
            return arguments | {f"image_{name}": value for name, value in (defaults | fields).items()}
        descriptor = np.zeros(1, get_struct_dtype("cl_image_desc"))
        members = {name.removeprefix("image_"): name for name in descriptor.dtype.names or ()} | {
            "mem_object": "buffer"
        }
        for name, value in ({"type": self.image_type.memory_type} | defaults | fields).items():
            descriptor[members[name]] = value
        return arguments | {"image_desc": descriptor}


def get_box(pixels: Array, origin: Sequence[int], region: Sequence[int]) -> Array:
    """Return a view of a box in a pixel array."""
    return pixels[tuple(slice(start, start + length) for start, length in zip(origin, region))[::-1]]


def pad_origin(origin: Sequence[int]) -> list[int]:
    """Append a fourth element, which a driver with cl_khr_mipmap_image may read as the mip level."""
    return [*origin, 0]
