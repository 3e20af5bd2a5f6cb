"""Images of each type that are as large as the device's limits allow (API 4.2 and 5.3.1)."""

import math

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.spec import CL
from piglit_cl.testing.images import image_types as types
from piglit_cl.testing.images.formats import DEFAULT_FORMAT, require_format
from piglit_cl.testing.images.layout import PixelLayout, pad_origin

from ._memory_budget import MIB, RESOURCE_ERRORS, run_within_budget, select_by_depth
from ._pattern import Pattern

PIXEL_SIZE = DEFAULT_FORMAT.element_size
#: The size of an image that has the maximum length along one axis.
AXIS_CASE_SIZE = MIB
#: A pixel is one word of the pattern, in the device's byte order.
READ_KERNEL = """
kernel void load(global uchar4 *out, global const int4 *coords, read_only {type} image)
{{
    const sampler_t sampler = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
    out[get_global_id(0)] = convert_uchar4(read_imageui(image, {sampler}coords[get_global_id(0)]{swizzle}));
}}
"""
WRITE_KERNEL = """
kernel void store(global const uchar4 *in, global const int4 *coords, write_only {type} image)
{{
    write_imageui(image, coords[get_global_id(0)]{swizzle}, convert_uint4(in[get_global_id(0)]));
}}
"""


def can_write(cl, image_type):
    if image_type == types.IMAGE_2D_ARRAY and cl.info.embedded and cl.info.version < (2, 0):
        return "cles_khr_2d_image_array_writes" in cl.info.extensions
    return image_type != types.IMAGE_3D or "cl_khr_3d_image_writes" in cl.info.extensions


def build_program(cl, image_type):
    source = READ_KERNEL + WRITE_KERNEL * can_write(cl, image_type)
    if image_type == types.IMAGE_3D and can_write(cl, image_type):
        source = "#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable" + source
    swizzle, sampler = (".x", ".xy", "")[image_type.axis_count - 1], "sampler, " * (not image_type.is_from_buffer)
    return cl.build_once(source.format(type=image_type.c_name, swizzle=swizzle, sampler=sampler))


def fit_size(limits, pixel_count, fixed_axis=None):
    """Reduce the longest axis other than `fixed_axis` until the image has at most `pixel_count` pixels.

    The steps of a quarter give lengths that are not powers of two. clCreateImage3D needs a depth of 2.
    """
    size = list(limits)
    while math.prod(size) > pixel_count:
        if not (axes := [axis for axis in range(len(size)) if axis != fixed_axis and size[axis] > 2]):
            break
        axis = max(axes, key=size.__getitem__)
        size[axis] = max(2, 3 * size[axis] // 4, pixel_count // (math.prod(size) // size[axis]))
    return tuple(size)


def check_image(cl, image_type, size):
    """The host writes every pixel, kernels read and invert samples, and the host reads every pixel."""
    program, pattern = build_program(cl, image_type), Pattern(cl, size)
    layout, fields = PixelLayout(image_type, image_type.fit_region(size)), {}
    if image_type.is_from_buffer:
        fields["mem_object"] = cl.clCreateBuffer(cl.context, CL.MEM_READ_WRITE, layout.nbytes)
    entry_point = "clCreateImage" if cl.info.version >= (1, 2) else f"clCreateImage{len(size)}D"
    arguments = layout.make_creation_arguments(entry_point, **fields)
    image = cl.call_checked(entry_point, context=cl.context, flags=CL.MEM_READ_WRITE, **arguments)

    def create_transfer(name):
        return lambda origin, region, words: cl.call_checked(
            name, cl.queue, image, True, pad_origin(origin), region, 0, 0, words
        )

    pattern.write(create_transfer("clEnqueueWriteImage"))
    words, coordinates = pattern.compute_words(pattern.samples), np.zeros((pattern.samples.size, 4), np.int32)
    coordinates[:, : len(size)] = np.stack(np.unravel_index(pattern.samples, size, order="F"), axis=1)
    sizes, operands = {"global_size": [words.size], "local_size": [1]}, (cl.buffer(coordinates), image)
    cl.launch(program, "load", cl.output(np.uint32, words.size), *operands, **sizes, expected={0: words})
    if can_write(cl, image_type):
        cl.launch(program, "store", cl.buffer(~words), *operands, **sizes)
    else:
        pattern.samples = pattern.samples[:0]
    pattern.check_inverted_samples(create_transfer("clEnqueueReadImage"))


def get_limits(cl, image_type):
    types.require_image_type(cl, image_type)
    require_format(cl, image_type, DEFAULT_FORMAT, CL.MEM_READ_WRITE)
    limits = [types.get_max_length(cl, image_type, field) for field in image_type.fields]
    cl.check(min(limits) >= 2, f"expected maximum lengths of at least 2, got {limits}")
    return limits


@python_test("Image length", requires=Requires(features="images"))
def check_image_lengths(cl):
    """The image is small in bytes, so it must be created, as in the CTS's min_max_image tests."""

    def check_axis(image_type, axis):
        check_image(cl, image_type, fit_size(get_limits(cl, image_type), AXIS_CASE_SIZE // PIXEL_SIZE, axis))

    for image_type in types.BASE_TYPES:
        for axis, field in enumerate(() if image_type.is_from_buffer else image_type.fields):
            cl.subtest(f"{image_type.name} with the maximum {field}", check_axis, image_type, axis)


@python_test("Image size", requires=Requires(features="images"), concurrent=False)
def check_image_sizes(cl):
    """All axes are as long as memory allows. The CTS (allocations) counts CL_INVALID_IMAGE_SIZE as lack of memory."""

    cost = select_by_depth(cl, 4, 4, 1)

    def check_type(image_type):
        limits = get_limits(cl, image_type)
        run_within_budget(
            cl,
            # The coordinates are of type int.
            min(PIXEL_SIZE * math.prod(min(limit, 2**31 - 1) for limit in limits), cl.limits.max_mem_alloc_size),
            lambda size: check_image(cl, image_type, fit_size(limits, size // PIXEL_SIZE)),
            cost=cost,
            codes=(*RESOURCE_ERRORS, CL.INVALID_IMAGE_SIZE),
        )

    for image_type in types.BASE_TYPES:
        if image_type != types.IMAGE_1D:
            cl.subtest(image_type.name, check_type, image_type)
