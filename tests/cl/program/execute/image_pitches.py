"""Kernels on images that have pitches, that a kernel wrote, or that are long (OpenCL C 6.15.15)."""

from dataclasses import replace

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.spec import CL
from piglit_cl.testing.images import create_image
from piglit_cl.testing.images.layout import HOST_PADDING

from . import _image_kernels as kernels
from . import image_access as access
from . import image_queries as queries
from ._image_inputs import choose_pixel_indices, create_random_image, generate_colors
from ._image_kernels import GLOBAL_SIZE


def create_padded_image(cl, case, qualifier):
    """With CL_MEM_USE_HOST_PTR a driver may let kernels access the host's memory, whose pitches they must then use."""
    packed = create_random_image(cl, case.image_type, case.image_format, qualifier)
    row_pitch = packed.layout.row_stride + 3 * case.image_format.element_size
    layout = replace(packed.layout, row_pitch=row_pitch)
    if case.image_type.has_slices:
        layout = replace(layout, slice_pitch=layout.slice_stride + 2 * row_pitch)
    host = cl.data(layout.nbytes + HOST_PADDING)
    layout.get_pixels(host)[:] = packed.pixels
    cl.resources.hold_object(host)
    return create_image(cl, layout, host, kernels.MEMORY_FLAGS[qualifier] | CL.MEM_USE_HOST_PTR)


def list_cases(cl, qualifier):
    """A 1D image has no second row, and half colors use the same addressing as the others."""
    cases = access.iter_cases(cl, qualifier)
    return [case for case in cases if case.image_type.axis_count > 1 and case.size is None and case.suffix != "h"]


def launch_read(cl, case, program, image, indices):
    """Return the output buffer, and `indices` repeated for all work-items."""
    indices = np.resize(indices, GLOBAL_SIZE)
    coordinates = kernels.create_vector_buffer(cl, access.get_coordinates(image, indices))
    output, function = cl.output(np.uint32, 4 * GLOBAL_SIZE), kernels.get_function_index(case.suffix)
    cl.launch(program, "fetch", image, function, coordinates, output, global_size=[GLOBAL_SIZE])
    return output, indices


def enqueue_write(cl, case, program, image):
    """Return the indices of the written pixels, and their colors."""
    indices = choose_pixel_indices(cl.rng, image)
    colors = generate_colors(cl.rng, case.image_format, len(indices), case.suffix)
    coordinates = kernels.create_vector_buffer(cl, access.get_coordinates(image, indices))
    arguments = kernels.get_function_index(case.suffix), coordinates, kernels.create_color_buffer(cl, colors)
    cl.resources.hold_object(arguments)
    cl.enqueue_kernel(program, "store", image, *arguments, np.uint32(len(indices)), global_size=[GLOBAL_SIZE])
    return indices, colors


@python_test("Image read with pitches", requires=Requires(version="1.2", features="images"))
def check_padded_reads(cl):
    def check_read(cl, case, program):
        image = create_padded_image(cl, case, "read_only")
        output, indices = launch_read(cl, case, program, image, choose_pixel_indices(cl.rng, image))
        access.check_read_colors(cl, image, case.suffix, output, image.pixels, indices, f"read_image{case.suffix}")

    kernels.run_image_cases(cl, list_cases(cl, "read_only"), access.build_read_program, check_read)


@python_test("Image write with pitches", requires=Requires(features="images"))
def check_padded_writes(cl):
    def check_write(cl, case, program):
        image = create_padded_image(cl, case, "write_only")
        indices, colors = enqueue_write(cl, case, program, image)
        access.check_written_pixels(cl, image, image.read(), indices, colors)

    kernels.run_image_cases(cl, list_cases(cl, "write_only"), access.build_write_program, check_write)


@python_test("Image read after a kernel's write", requires=Requires(version="1.2", features="images"))
def check_multiple_passes(cl):
    """Each read follows an earlier read and a write of the image, so a stale texture cache shows."""

    def build_programs(cl, cases):
        return access.build_read_program(cl, cases), access.build_write_program(cl, cases)

    def check_passes(cl, case, programs):
        image = create_random_image(cl, case.image_type, case.image_format, "read_write")
        for _ in range(3):
            written_indices, colors = enqueue_write(cl, case, programs[1], image)
            output, indices = launch_read(cl, case, programs[0], image, written_indices)
            pixels = image.read()
            access.check_written_pixels(cl, image, pixels, written_indices, colors)
            access.check_read_colors(cl, image, case.suffix, output, pixels, indices, "the read after the write")
            image.pixels = pixels

    cases = [case for case in list_cases(cl, "write_only") if case.image_format.order == "RGBA"]
    cases = [case for case in cases if case.image_format.type in ("UNORM_INT8", "SIGNED_INT16", "UNSIGNED_INT32")]
    kernels.run_image_cases(cl, cases, build_programs, check_passes)


@python_test("Image size queries of long images", requires=Requires(features="images"))
def check_long_image_queries(cl):
    """6.15.15.5: each length in turn exceeds 8 bits, and 16 bits where the device allows that."""

    def check_type(cases):
        program, image_type = queries.build_query_program(cl, cases), cases[0].image_type
        function_count = len(queries.list_size_queries(image_type) + queries.FORMAT_QUERIES)
        for case in cases:
            for size in access.get_extreme_sizes(cl, image_type).values():
                first = create_random_image(cl, image_type, case.supported_formats["read_only"][0], "read_only", size)
                second = create_random_image(cl, image_type, case.formats[0], case.access, size)
                output = cl.output(np.int32, 2 * function_count * queries.SLOT_LENGTH)
                constants = cl.output(np.int32, len(case.collect_names("order", "type")))
                cl.launch(program, f"query_{case.access}", first, second, output, constants, global_size=[1])
                slots = output.read().reshape(2, function_count, -1).swapaxes(0, 1)
                for (function, expected), slot in zip(queries.compute_size_results(image_type, size).items(), slots):
                    cl.check_equal(slot[:, : len(expected)], [expected] * 2, f"{function} of images of {list(size)}")

    size_cases = [case for case in queries.iter_cases(cl) if case.checked_functions != queries.FORMAT_QUERIES]
    for image_type in kernels.IMAGE_TYPES:
        if cases := [case for case in size_cases if case.image_type == image_type]:
            cl.subtest(f"{image_type.c_name} size", check_type, cases)
