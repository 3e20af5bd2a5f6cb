"""The host model of the conversions between colors and pixels (OpenCL C 8.3).

`elements` is an array with one row for each pixel, in the format's `dtype`. A packed format has one column.
`suffix` is that of the read_image or write_image function.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from piglit_cl.numeric.compare import LegalValues
from piglit_cl.numeric.types import Array
from piglit_cl.opencl.tracing import get_tracer
from piglit_cl.spec.image_layout import PACKED, ImageFormat
from piglit_cl.testing.checks import Checks

#: The type of a color's components, by suffix.
COLOR_DTYPES: dict[str, Any] = {"f": np.float32, "h": np.float16, "i": np.int32, "ui": np.uint32}
#: The bound of 8.3.1.3, in codes. The CTS also applies it to 5-bit and 6-bit channels (filter_rounding_errors).
_MAX_WRITE_ERROR = 0.6
_MAX_REPORTED_COMPONENTS = 4


@dataclass(frozen=True)
class ComponentIntervals:
    """The closed interval of accepted values for each component of each pixel. A NaN bound accepts any NaN."""

    low: Array
    high: Array
    #: If not None, zero is also accepted for a value that is subnormal in this type.
    flush_dtype: Any = None
    #: Whether an exact zero must have the sign of `low`.
    has_signed_zero: bool = False

    def check_values(self, cl: Checks, actual: Array, describe_row: Callable[[int], str]) -> None:
        """`describe_row(row)` identifies a pixel in the failure message."""
        source, actual = actual, _to_float64(actual)
        is_accepted = np.where(np.isnan(self.low), np.isnan(actual), (self.low <= actual) & (actual <= self.high))
        if self.has_signed_zero:
            is_accepted &= (self.low != 0) | (self.high != 0) | (np.signbit(actual) == np.signbit(self.low))
        if self.flush_dtype:
            magnitude = np.minimum(abs(self.low), abs(self.high))
            is_accepted |= (actual == 0) & (magnitude < np.finfo(self.flush_dtype).tiny) & (self.low != 0)
        mismatches = np.argwhere(~is_accepted)
        if len(mismatches):
            is_signed = self.has_signed_zero & (self.low == 0) & (self.high == 0)
            flush_limit = float(np.finfo(self.flush_dtype).tiny) if self.flush_dtype else 0
            get_tracer().note_wrong_values(
                source, LegalValues(~is_accepted, self.low, self.high, is_signed, flush_limit)
            )
        lines = [f"{len(mismatches)} of {is_accepted.size} components differ"]
        for row, column in mismatches[:_MAX_REPORTED_COMPONENTS]:
            low, high, value = (f"{values[row, column]:.10g}" for values in (self.low, self.high, actual))
            expected = low if low == high else f"{low} to {high}"
            lines.append(f"  {describe_row(row)}, component {column}: expected {expected}, got {value}")
        cl.check(not len(mismatches), "\n".join(lines))


def _to_float64(values: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return values.astype(np.float64)


def decode_srgb(values: Array) -> Array:
    """Convert sRGB values in [0, 1] to linear RGB."""
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def get_suffixes(image_format: ImageFormat) -> list[str]:
    """Return the suffixes of the read and write functions that are defined for the format."""
    if "SIGNED" in image_format.type:
        return ["ui" if "UNSIGNED" in image_format.type else "i"]
    is_float_only = image_format.type == "FLOAT" or image_format.order == "DEPTH" or image_format.is_srgb
    return ["f"] if is_float_only else ["f", "h"]


def get_max_code(image_format: ImageFormat) -> Any:
    """Return the largest stored integer: an array by channel for a packed format, and otherwise one number."""
    if image_format.type in PACKED:
        return 2 ** np.array(PACKED[image_format.type][2]) - 1
    return np.iinfo(image_format.dtype).max


def get_elements(image_format: ImageFormat, pixels: Array) -> Array:
    """Convert a pixel array of bytes to `elements`."""
    return np.ascontiguousarray(pixels).reshape(-1, image_format.element_size).view(image_format.dtype)


def unpack_channels(image_format: ImageFormat, elements: Array) -> Array:
    """Return the stored value of each channel, in the format's `dtype`."""
    if image_format.type not in PACKED:
        return elements
    channels: Array = elements >> np.array(PACKED[image_format.type][1]) & get_max_code(image_format)
    return channels.astype(image_format.dtype)


def _to_rgba(image_format: ImageFormat, channels: Array) -> Array:
    """Reorder channels as red, green, blue and alpha, with the defaults of 6.15.15.7 for missing ones."""
    if image_format.order == "DEPTH":
        return channels
    colors = np.tile([0.0, 0, 0, 1], (len(channels), 1))
    replicated_components = {"INTENSITY": [0, 1, 2, 3], "LUMINANCE": [0, 1, 2]}
    colors[:, replicated_components.get(image_format.order, image_format.components)] = channels
    return colors


def get_border_color(image_format: ImageFormat) -> Array:
    """Return one row with the color outside the image under CLK_ADDRESS_CLAMP (6.15.15.1.1)."""
    return _to_rgba(image_format, np.zeros((1, len(image_format.components))))


def compute_read_intervals(
    image_format: ImageFormat, elements: Array, suffix: str, is_embedded: bool
) -> ComponentIntervals:
    """Return the colors that read_image may return for `elements`."""
    low = high = codes = _to_float64(unpack_channels(image_format, elements))
    dtype = COLOR_DTYPES[suffix]
    if image_format.is_normalized:
        exact = np.maximum(codes / get_max_code(image_format), -1)
        rounded = exact.astype(dtype)
        tolerance = _to_float64(np.spacing(abs(rounded))) * (2 if is_embedded else 1.5)
        if "SHORT" in image_format.type:
            # 8.3 gives no precision for 5 and 6 bits. The CTS allows 4 * FLT_EPSILON (get_max_relative_error).
            tolerance = np.maximum(tolerance, 2**-21 * exact)
        tolerance = np.where((exact == 0) | (abs(exact) == 1), 0, tolerance)
        low, high = np.minimum(exact, rounded) - tolerance, np.maximum(exact, rounded) + tolerance
        if image_format.is_srgb:
            low[:, :3], high[:, :3] = (decode_srgb(np.clip(exact[:, :3] + error / 255, 0, 1)) for error in (-0.5, 0.5))
    flush_dtype = dtype if suffix in ("f", "h") else None
    if is_embedded and image_format.type == "HALF_FLOAT":
        flush_dtype = np.float16
    is_float = image_format.dtype.kind == "f"
    return ComponentIntervals(_to_rgba(image_format, low), _to_rgba(image_format, high), flush_dtype, is_float)


def compute_write_intervals(image_format: ImageFormat, colors: Array) -> ComponentIntervals:
    """Return the channel values that write_image may store for `colors`."""
    dtype, values = image_format.dtype, _to_float64(colors[:, image_format.components])
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            nearest = values.astype(dtype)
            is_rounded_away = abs(_to_float64(nearest)) > abs(values)
            truncated = np.where(is_rounded_away, np.nextafter(nearest, dtype.type(0)), nearest)
        low, high = _to_float64(np.minimum(nearest, truncated)), _to_float64(np.maximum(nearest, truncated))
        return ComponentIntervals(low, high, dtype.type, has_signed_zero=image_format.type == "FLOAT")
    max_code = get_max_code(image_format)
    if not image_format.is_normalized:
        values = np.clip(values, np.iinfo(dtype).min, max_code)
        return ComponentIntervals(values, values)
    scaled = np.where(np.isnan(values), 0, values) * max_code
    low = np.clip(scaled, -max_code - 1 if dtype.kind == "i" else 0, max_code)
    # The two lowest signed codes both represent -1.
    high = np.maximum(low, -max_code)
    return ComponentIntervals(np.ceil(low - _MAX_WRITE_ERROR) + 0.0, np.floor(high + _MAX_WRITE_ERROR))
