"""The host model of addressing and filtering (OpenCL C 8.1, 8.2 and 8.4)."""

import itertools
from dataclasses import replace
from typing import Any

import numpy as np

from piglit_cl.numeric.types import Array
from piglit_cl.testing.images.conversion import (
    COLOR_DTYPES,
    ComponentIntervals,
    compute_read_intervals,
    get_border_color,
    get_elements,
    get_max_code,
)
from piglit_cl.testing.images.image import Image
from piglit_cl.testing.images.samplers import SamplerState

# 8.2 defines no precision for filtering. These are the bounds of the CTS (get_max_relative_error and
# get_max_absolute_error in test_common/harness/imageHelpers.cpp). A component must meet either.
#: Relative to the largest magnitude among the filtered pixels.
_RELATIVE_FILTER_ERROR = 2**-7 + 2**-22
#: The channel types whose absolute bound is one code of their narrowest channel.
_ONE_CODE_TYPES = ("UNORM_INT8", "SNORM_INT8", "UNORM_INT16", "SNORM_INT16", "UNORM_SHORT_555", "UNORM_SHORT_565")


def _compute_taps(sampler: SamplerState, coordinates: Array, length: int) -> list[tuple[Array, Any]]:
    """Return the (pixel indices, weights) of each filter tap along one axis. -1 and `length` index the border."""
    if sampler.addressing == "REPEAT":
        coordinates = coordinates - np.floor(coordinates)
    elif sampler.addressing == "MIRRORED_REPEAT":
        coordinates = abs(coordinates - 2 * np.rint(coordinates / 2))
    u = coordinates * (length if sampler.is_normalized else 1) - (0.5 if sampler.is_linear else 0)
    first = np.floor(u).astype(np.int64)
    taps = [(first, 1 - (u - first)), (first + 1, u - first)] if sampler.is_linear else [(first, 1)]
    if sampler.addressing == "REPEAT":
        return [(index % length, weight) for index, weight in taps]
    border_width = int(sampler.addressing == "CLAMP")
    return [(np.clip(index, -border_width, length - 1 + border_width), weight) for index, weight in taps]


def compute_sample_intervals(
    image: Image, sampler: SamplerState, suffix: str, coordinates: Array, is_embedded: bool
) -> ComponentIntervals:
    """Return the colors that read_image may return with `sampler`, for each row of `coordinates`."""
    coordinates = coordinates.astype(np.float64)
    axis_taps = [_compute_taps(sampler, column, length) for column, length in zip(coordinates.T, image.size)]
    if image.type.is_array:
        axis_taps[-1] = [(np.clip(np.rint(coordinates[:, -1]), 0, image.size[-1] - 1).astype(np.int64), 1)]
    intervals = compute_read_intervals(image.format, get_elements(image.format, image.pixels), suffix, is_embedded)
    # Row -1 is the border color.
    low, high = (np.vstack([bound, get_border_color(image.format)]) for bound in (intervals.low, intervals.high))
    tap_rows, tap_weights = [], []
    for taps in itertools.product(*axis_taps):
        indices = [index for index, _ in taps]
        is_inside = np.all([(index >= 0) & (index < length) for index, length in zip(indices, image.size)], axis=0)
        tap_rows.append(np.where(is_inside, np.ravel_multi_index(indices, image.size, mode="clip", order="F"), -1))
        tap_weights.append(np.prod([np.broadcast_to(weight, len(coordinates)) for _, weight in taps], axis=0))
    if not sampler.is_linear:
        return replace(intervals, low=low[tap_rows[0]], high=high[tap_rows[0]])
    # Each pixel's interval includes the conversion error of 8.3, since conversion precedes filtering.
    low, high, weights = low[np.array(tap_rows)], high[np.array(tap_rows)], np.array(tap_weights)[:, :, None]
    absolute_error = 1 / np.min(get_max_code(image.format)) if image.format.type in _ONE_CODE_TYPES else 0
    error = np.maximum(
        _RELATIVE_FILTER_ERROR * abs((low + high) / 2).max(axis=0),
        max(absolute_error, float(np.finfo(COLOR_DTYPES[suffix]).tiny)),
    )
    return ComponentIntervals((low * weights).sum(axis=0) - error, (high * weights).sum(axis=0) + error)
