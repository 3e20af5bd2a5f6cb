"""Random pixels, colors and coordinates for the kernel image tests."""

import math

import numpy as np

from piglit_cl.spec.image_layout import PACKED
from piglit_cl.testing.images import PixelLayout, create_image
from piglit_cl.testing.images.conversion import COLOR_DTYPES

from ._image_kernels import GLOBAL_SIZE, MEMORY_FLAGS, SIZES

#: By the number of filtered axes: the denominator of the weights along each. A pixel's weight is their product, and
#: so a multiple of 1/256, which fixed-point hardware represents exactly.
WEIGHT_STEPS = {1: (16,), 2: (16, 16), 3: (8, 8, 4)}


def _get_float_boundary_values(dtype):
    info = np.finfo(dtype)
    return [0, -0.0, 1, -1, np.inf, -np.inf, np.nan, info.max, info.min, info.tiny, info.tiny / 4]


def _insert_boundary_values(rng, values, boundary_values):
    """Overwrite random rows of each column of `values`, and return `values`."""
    for column in values.T:
        rows = rng.permutation(len(column))[: len(boundary_values)]
        column[rows] = boundary_values[: len(rows)]
    return values


def _generate_elements(rng, image_format, pixel_count, unit_range):
    """Return a row for each pixel. An 8-bit channel takes every code if `pixel_count` is at least 256."""
    dtype, column_count = image_format.dtype, 1 if image_format.type in PACKED else len(image_format.components)
    if dtype.itemsize == 1:
        codes = [np.resize(rng.permutation(256), pixel_count) for _ in range(column_count)]
        return np.stack(codes, axis=1).astype(dtype)
    elements = rng.integers(0, 256, (pixel_count, image_format.element_size), np.uint8).view(dtype)
    if dtype.kind == "f":
        if unit_range:
            return rng.uniform(-1, 1, elements.shape).astype(dtype)
        return _insert_boundary_values(rng, elements, _get_float_boundary_values(dtype))
    info = np.iinfo(dtype)
    return _insert_boundary_values(rng, elements, [info.max, info.min, info.min + 1, info.max - 1, 0, 1])


def create_random_image(cl, image_type, image_format, access, size=None, unit_range=False):
    """`access` is an access qualifier. With `unit_range`, floating-point channels are between -1 and 1."""
    size = size or SIZES[image_type]
    layout = PixelLayout(image_type, image_type.fit_region(size), image_format=image_format)
    elements = _generate_elements(cl.rng, image_format, math.prod(size), unit_range)
    return create_image(cl, layout, elements, MEMORY_FLAGS[access])


def generate_colors(rng, image_format, count, suffix):
    """Return colors for write_image: most within the format's range, and some that must saturate."""
    dtype, shape = COLOR_DTYPES[suffix], (count, 4)
    if suffix in ("i", "ui"):
        narrow, wide = np.iinfo(image_format.dtype), np.iinfo(dtype)
        colors = rng.integers(narrow.min, narrow.max, shape)
        colors[::8] = rng.integers(wide.min, wide.max, colors[::8].shape)
        boundary_values = [narrow.min - 1, narrow.min, narrow.max, narrow.max + 1, wide.min, wide.max, 0]
        boundary_values = np.clip(boundary_values, wide.min, wide.max)
    elif image_format.is_normalized:
        colors = rng.uniform(-1.1 if image_format.dtype.kind == "i" else -0.1, 1.1, shape)
        boundary_values = [value for value in _get_float_boundary_values(dtype) if not np.isnan(value)]
        boundary_values += [0.5, 2, -2, 300]
    else:
        max_exponent = 13 if suffix == "h" else 18 if image_format.type == "HALF_FLOAT" else 120
        colors = rng.uniform(-2, 2, shape) * 2.0 ** rng.integers(-max_exponent, max_exponent, shape)
        boundary_values = _get_float_boundary_values(dtype)
    colors = _insert_boundary_values(rng, colors, boundary_values).astype(dtype)
    if image_format.order in ("INTENSITY", "LUMINANCE"):
        # The specification does not say which component the single channel is taken from.
        colors[:, 1:] = colors[:, :1]
    return colors


def choose_pixel_indices(rng, image):
    """Return up to GLOBAL_SIZE distinct linear indices in random order, including the first and the last."""
    last = math.prod(image.size) - 1
    interior = 1 + rng.permutation(max(last - 1, 0))[: GLOBAL_SIZE - 2]
    return rng.permutation(np.unique([0, last, *interior]))


def _generate_axis_coordinates(rng, sampler, length, weight_steps, is_integer):
    """Return coordinates inside the image, near both edges and, where that is defined, far outside."""
    if sampler.addressing == "NONE":
        indices = rng.integers(0, length - sampler.is_linear, GLOBAL_SIZE)
    else:
        indices = rng.integers(0, length, GLOBAL_SIZE)
        indices[:48] = rng.choice([-2, -1, 0, length - 2, length - 1, length], 48)
        indices[48:112] = rng.integers(-3 * length, 4 * length, 64)
        if sampler.is_exact:
            indices[:4] = -70_000, 70_000, -(1 << 30), 1 << 30
        rng.shuffle(indices)
    if is_integer:
        return indices
    if sampler.is_exact:
        # On a pixel's lower boundary, at its center, and just below its upper boundary.
        return indices + rng.choice([0, 0.5, 1 - 2.0**-12], GLOBAL_SIZE)
    if sampler.is_linear:
        coordinates = indices + 0.5 + rng.integers(1, weight_steps, GLOBAL_SIZE) / weight_steps
    else:
        coordinates = indices + rng.uniform(0.25, 0.75, GLOBAL_SIZE)
    return coordinates / length if sampler.is_normalized else coordinates


def _generate_layer_coordinates(rng, sampler, layer_count, is_integer, layer_mode):
    if layer_mode == "first":
        return np.zeros(GLOBAL_SIZE)
    if layer_mode == "halfway":
        return rng.integers(0, layer_count - 1, GLOBAL_SIZE) + 0.5
    layers = rng.integers(0, layer_count, GLOBAL_SIZE) + (0 if is_integer else rng.uniform(-0.375, 0.375, GLOBAL_SIZE))
    if sampler.addressing == "NONE":
        return np.clip(layers, 0, layer_count - 1)
    return layers + layer_count * rng.choice([-2, -1, 0, 0, 0, 0, 1, 2], GLOBAL_SIZE)


def generate_coordinates(rng, image, sampler, is_integer, layer_mode):
    """Return a row for each work-item. `layer_mode` is "first", "any", or "halfway" between two layers."""
    lengths = image.size[:-1] if image.type.is_array else image.size
    axes = zip(lengths, WEIGHT_STEPS[len(lengths)])
    columns = [_generate_axis_coordinates(rng, sampler, *axis, is_integer) for axis in axes]
    if image.type.is_array:
        columns.append(_generate_layer_coordinates(rng, sampler, image.size[-1], is_integer, layer_mode))
    return np.stack(columns, axis=1).astype(np.int32 if is_integer else np.float32)
