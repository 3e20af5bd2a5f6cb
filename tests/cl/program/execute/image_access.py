"""Reading and writing single pixels of each image type and format (OpenCL C 6.15.15.3, 6.15.15.4 and 8.3)."""

from dataclasses import dataclass, replace

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.testing.images import ImageFormat
from piglit_cl.testing.images.conversion import (
    ComponentIntervals,
    compute_read_intervals,
    compute_write_intervals,
    get_elements,
    get_suffixes,
    unpack_channels,
)
from piglit_cl.testing.images.formats import DEFAULT_FORMAT
from piglit_cl.testing.images.image_types import IMAGE_2D, IMAGE_3D, ImageType, get_max_length

from . import _image_kernels as kernels
from ._image_inputs import choose_pixel_indices, create_random_image, generate_colors
from ._image_kernels import GLOBAL_SIZE, get_function_index, get_swizzle, render_read, render_write

FENCE = "atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item)"
BARRIER = "work_group_barrier(CLK_IMAGE_MEM_FENCE)"
#: Caps the device's limit in the "longest" subtests.
MAX_LENGTH = 1 << 17


@dataclass(frozen=True)
class AccessCase:
    name: str
    image_type: ImageType
    image_format: ImageFormat
    suffix: str
    #: None for the type's default size.
    size: tuple | None = None
    writes_nan: bool = False
    #: Whether each work-item reads back the pixel of the next one in its work-group, instead of its own.
    uses_barrier: bool = False

    @property
    def program_key(self):
        return self.image_type, self.suffix == "h", self.uses_barrier

    @property
    def code_key(self):
        return self.suffix

    @property
    def is_2d_rgba(self):
        return self.image_type == IMAGE_2D and self.image_format.order == "RGBA"


def get_extreme_sizes(cl, image_type):
    """Return, by name, the smallest size, and for each axis a size with the maximum length along it."""
    # clCreateImage3D requires more than one slice.
    sizes = {"smallest": (1, 1, 2) if image_type == IMAGE_3D else (1,) * image_type.axis_count}
    for axis, field in enumerate(image_type.fields):
        size = [2] * image_type.axis_count
        size[axis] = min(get_max_length(cl, image_type, field), MAX_LENGTH)
        sizes[f"longest {'xyz'[axis]}"] = tuple(size)
    return sizes


def iter_cases(cl, access):
    for image_type in kernels.IMAGE_TYPES:
        formats = kernels.list_kernel_formats(cl, image_type, access)
        for image_format in formats:
            for suffix in kernels.list_supported_suffixes(cl, image_format):
                yield AccessCase(f"{image_type.c_name} {suffix} {image_format}", image_type, image_format, suffix)
        image_format = ImageFormat("DEPTH", "FLOAT") if image_type.is_depth else DEFAULT_FORMAT
        if image_format in formats and access != "read_write":
            suffix = get_suffixes(image_format)[0]
            for name, size in get_extreme_sizes(cl, image_type).items():
                yield AccessCase(f"{image_type.c_name} {name}", image_type, image_format, suffix, size)


def get_coordinates(image, indices):
    """Return a row of integer coordinates for each linear pixel index."""
    return np.stack(np.unravel_index(indices, image.size, order="F"), axis=1).astype(np.int32)


def check_read_colors(cl, image, suffix, output, pixels, indices, description):
    """`output` holds the colors of `pixels` at `indices`."""
    coordinates, elements = get_coordinates(image, indices), get_elements(image.format, pixels)[indices]
    compute_read_intervals(image.format, elements, suffix, cl.info.embedded).check_values(
        cl,
        kernels.read_colors(output, image.type, suffix),
        lambda row: f"{description} at {coordinates[row].tolist()}, stored as {elements[row].tolist()}",
    )


def check_written_pixels(cl, image, pixels, indices, colors):
    """`pixels` holds `colors` at `indices`, and the bits of `image.pixels` elsewhere."""
    initial, actual = (get_elements(image.format, each) for each in (image.pixels, pixels))
    coordinates = get_coordinates(image, np.arange(len(actual)))
    compute_write_intervals(image.format, colors).check_values(
        cl,
        unpack_channels(image.format, actual[indices]),
        lambda row: f"memory at {coordinates[indices[row]].tolist()} after writing {colors[row].tolist()}",
    )
    unwritten = np.setdiff1d(np.arange(len(actual)), indices)
    initial_bits, actual_bits = (each[unwritten].view(f"u{each.itemsize}") for each in (initial, actual))
    ComponentIntervals(initial_bits, initial_bits).check_values(
        cl, actual_bits, lambda row: f"bits of the unwritten pixel {coordinates[unwritten[row]].tolist()}"
    )


def build_read_program(cl, cases):
    image_type, suffixes = cases[0].image_type, kernels.collect_suffixes(cases)
    source = f"""
kernel void fetch(read_only {image_type.c_name} image, int function, global const int4 *coords, global uint4 *out)
{{
    size_t i = get_global_id(0);
    {render_read("out[i]", image_type, suffixes, f"image, coords[i]{get_swizzle(image_type)}")}
}}"""
    return kernels.build_image_program(cl, image_type, source, "h" in suffixes)


def check_read(cl, case, program):
    image = create_random_image(cl, case.image_type, case.image_format, "read_only", case.size)
    indices = np.resize(choose_pixel_indices(cl.rng, image), GLOBAL_SIZE)
    coordinates = kernels.create_vector_buffer(cl, get_coordinates(image, indices))
    output = cl.output(np.uint32, 4 * GLOBAL_SIZE)
    cl.launch(program, "fetch", image, get_function_index(case.suffix), coordinates, output, global_size=[GLOBAL_SIZE])
    check_read_colors(cl, image, case.suffix, output, image.pixels, indices, f"read_image{case.suffix}")


@python_test("Image read", requires=Requires(version="1.2", features="images"))
def test_image_read(cl):
    """Sampler-less read_image{f,h,i,ui}."""
    kernels.run_image_cases(cl, iter_cases(cl, "read_only"), build_read_program, check_read)


def build_write_program(cl, cases):
    image_type, suffixes = cases[0].image_type, kernels.collect_suffixes(cases)
    source = f"""
kernel void store(write_only {image_type.c_name} image, int function, global const int4 *coords,
                  global const uint4 *in, uint count)
{{
    size_t i = get_global_id(0);
    if (i >= count)
        return;
    {render_write("in[i]", image_type, suffixes, f"image, coords[i]{get_swizzle(image_type)}")}
}}"""
    return kernels.build_image_program(cl, image_type, source, "h" in suffixes)


def check_write(cl, case, program):
    image = create_random_image(cl, case.image_type, case.image_format, "write_only", case.size)
    indices = choose_pixel_indices(cl.rng, image)
    colors = generate_colors(cl.rng, case.image_format, len(indices), case.suffix)
    if case.writes_nan:
        colors[::3] = np.nan
    inputs = kernels.create_vector_buffer(cl, get_coordinates(image, indices)), kernels.create_color_buffer(cl, colors)
    arguments = image, get_function_index(case.suffix), *inputs, np.uint32(len(indices))
    cl.launch(program, "store", *arguments, global_size=[GLOBAL_SIZE])
    check_written_pixels(cl, image, image.read(), indices, colors)


@python_test("Image write", requires=Requires(features="images"))
def test_image_write(cl):
    """write_image{f,h,i,ui}, checked by reading the image's memory."""

    def require_nan_conversion(case):
        if case.writes_nan:
            # The conversion saturates (8.3.1.3). Earlier versions only recommend that it convert NaN to 0.
            cl.require(version="3.1")

    cases = []
    for case in iter_cases(cl, "write_only"):
        cases.append(case)
        if case.is_2d_rgba and case.image_format.is_normalized:
            cases.append(replace(case, name=f"NaN {case.name}", writes_nan=True))
    kernels.run_image_cases(cl, cases, build_write_program, check_write, require_nan_conversion)


def build_exchange_program(cl, cases):
    """The kernel reads a pixel, overwrites it, and then reads it or that of the next work-item."""
    image_type, uses_barrier, suffixes = cases[0].image_type, cases[0].uses_barrier, kernels.collect_suffixes(cases)
    next_id, swizzle = "i - get_local_id(0) + (get_local_id(0) + 1) % get_local_size(0)", get_swizzle(image_type)
    source = f"""
kernel void exchange(read_write {image_type.c_name} image, int function, global const int4 *coords,
                     global const uint4 *in, global uint4 *before, global uint4 *after)
{{
    size_t i = get_global_id(0), j = {next_id if uses_barrier else "i"};
    int4 own = coords[i], other = {"coords[j]" if uses_barrier else "own"};
    {render_read("before[i]", image_type, suffixes, f"image, own{swizzle}")}
    {FENCE};
    {render_write("in[i]", image_type, suffixes, f"image, own{swizzle}")}
    {BARRIER if uses_barrier else FENCE};
    {render_read("after[j]", image_type, suffixes, f"image, other{swizzle}")}
}}"""
    return kernels.build_image_program(cl, image_type, source, "h" in suffixes, "2.0")


def check_exchange(cl, case, program):
    image = create_random_image(cl, case.image_type, case.image_format, "read_write", case.size)
    indices = choose_pixel_indices(cl.rng, image)
    colors = generate_colors(cl.rng, case.image_format, GLOBAL_SIZE, case.suffix)
    inputs = kernels.create_vector_buffer(cl, get_coordinates(image, indices)), kernels.create_color_buffer(cl, colors)
    before, after = (cl.output(np.uint32, 4 * GLOBAL_SIZE) for _ in range(2))
    local_size = 1 << (cl.group_size(program, "exchange", 64).bit_length() - 1)
    arguments = image, get_function_index(case.suffix), *inputs, before, after
    cl.launch(program, "exchange", *arguments, global_size=[GLOBAL_SIZE], local_size=[local_size])
    pixels = image.read()
    check_read_colors(cl, image, case.suffix, before, image.pixels, indices, "the read before the write")
    check_written_pixels(cl, image, pixels, indices, colors)
    check_read_colors(cl, image, case.suffix, after, pixels, indices, "the read after the write")


@python_test("Image read_write", requires=Requires(features="images read_write_images"))
def test_image_read_write(cl):
    """A write is visible to its work-item after a fence, and to its work-group after a barrier (6.15.15.6)."""
    cases = list(iter_cases(cl, "read_write"))
    cases += [replace(case, name=f"barrier {case.name}", uses_barrier=True) for case in cases if case.is_2d_rgba]
    kernels.run_image_cases(cl, cases, build_exchange_program, check_exchange)
