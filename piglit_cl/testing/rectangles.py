"""The host model of the regions of clEnqueue*BufferRect."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from piglit_cl.numeric.types import Array


class RectangleLayout(NamedTuple):
    """The position of a region in a buffer or in host memory. A pitch of 0 means tightly packed."""

    origin: tuple[int, int, int] = (0, 0, 0)
    row_pitch: int = 0
    slice_pitch: int = 0

    def compute_byte_offsets(self, region: Sequence[int]) -> Array:
        """Return the offset of each byte of `region`, in row-major order."""
        row_pitch = self.row_pitch or region[0]
        slice_pitch = self.slice_pitch or region[1] * row_pitch
        x, y, z = (start + np.arange(count) for start, count in zip(self.origin, region))
        offsets: Array = z[:, None, None] * slice_pitch + y[:, None] * row_pitch + x
        return offsets.ravel()

    def make_arguments(self, prefix: str) -> dict[str, Any]:
        """Return the fields as arguments such as `src_origin`, where `prefix` is "src"."""
        return {f"{prefix}_{name}": value for name, value in self._asdict().items()}
