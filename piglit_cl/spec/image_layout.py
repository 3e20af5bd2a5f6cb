"""The memory layout of each image format."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from piglit_cl.spec import CL

#: The numpy type of one channel, for the channel types that are not packed.
PLAIN = {
    "UNORM_INT8": "u1",
    "UNORM_INT16": "u2",
    "SNORM_INT8": "i1",
    "SNORM_INT16": "i2",
    "UNSIGNED_INT8": "u1",
    "UNSIGNED_INT16": "u2",
    "UNSIGNED_INT32": "u4",
    "SIGNED_INT8": "i1",
    "SIGNED_INT16": "i2",
    "SIGNED_INT32": "i4",
    "HALF_FLOAT": "f2",
    "FLOAT": "f4",
}
#: For the packed channel types: the numpy type of a pixel, and the bit offset and bit count of each channel.
PACKED = {
    "UNORM_SHORT_565": ("u2", (11, 5, 0), (5, 6, 5)),
    "UNORM_SHORT_555": ("u2", (10, 5, 0), (5, 5, 5)),
    "UNORM_INT_101010": ("u4", (20, 10, 0), (10, 10, 10)),
    "UNORM_INT_101010_2": ("u4", (22, 12, 2, 0), (10, 10, 10, 2)),
}


@dataclass(frozen=True)
class ImageFormat:
    """The channel order and the channel data type, by their names without `CL_`."""

    order: str
    type: str

    def __str__(self) -> str:
        return f"CL_{self.order} CL_{self.type}"

    @property
    def codes(self) -> tuple[int, int]:
        """The fields of cl_image_format."""
        return getattr(CL, self.order), getattr(CL, self.type)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(PLAIN.get(self.type) or PACKED[self.type][0])

    @property
    def is_srgb(self) -> bool:
        return self.order.startswith("s")

    @property
    def is_normalized(self) -> bool:
        return "NORM" in self.type

    @property
    def _channels(self) -> str:
        """A letter for each channel in memory. "x" is padding."""
        return "R" if self.order in ("INTENSITY", "LUMINANCE", "DEPTH") else self.order.removeprefix("s")

    @property
    def components(self) -> list[int]:
        """For each channel in memory except padding, its index in an RGBA color."""
        return ["RGBA".index(letter) for letter in self._channels.removesuffix("x")]

    @property
    def element_size(self) -> int:
        """Bytes per pixel."""
        return self.dtype.itemsize * (1 if self.type in PACKED else len(self._channels))
