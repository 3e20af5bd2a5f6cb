"""Kernels that use as many arguments, and as many bytes of arguments, as the device advertises (API 4.2)."""

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.spec import CL
from piglit_cl.testing.images import ImageFormat
from piglit_cl.testing.images.image import create_image_or_skip
from piglit_cl.testing.images.samplers import SamplerState, create_sampler
from piglit_cl.testing.operands import generate_values

from ._arguments import fit_argument_count, get_max_argument_count, get_pointer_size, render_kernel
from ._memory_budget import KIB

IMAGE_FORMAT = ImageFormat("RGBA", "UNSIGNED_INT32")
SAMPLER = "constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;"
#: The pixel of a row of 8 that each sampler selects for x = 1.3125. Index 8 is the border.
SAMPLED_INDICES = {
    SamplerState(False, "CLAMP_TO_EDGE", "NEAREST"): 1,
    SamplerState(True, "CLAMP_TO_EDGE", "NEAREST"): 7,
    SamplerState(True, "CLAMP", "NEAREST"): 8,
    SamplerState(True, "REPEAT", "NEAREST"): 2,
    SamplerState(True, "MIRRORED_REPEAT", "NEAREST"): 5,
}


def check_output(cl, source, arguments, expected):
    out = cl.output(expected.dtype, expected.size)
    cl.launch(cl.build(source), "run", out, *arguments, global_size=[1], expected={0: expected})


@python_test("Parameter size")
def check_parameter_size(cl):
    """The arguments need no padding, and with the output pointer they fill the limit as far as their count allows."""

    def get_available_size():
        return min(cl.limits.max_parameter_size, 64 * KIB) - get_pointer_size(cl)

    def check_scalars(type_name, dtype):
        cl.require(features="int64" * (type_name == "ulong"), version="1.1" if type_name == "uchar" else None)
        size = np.dtype(dtype).itemsize
        count = min(
            get_max_argument_count(cl) - 1, (get_available_size() - max(size - get_pointer_size(cl), 0)) // size
        )
        values = generate_values(cl.rng, dtype, count)
        check_output(
            cl, render_kernel(count, f"{type_name} a#", "out[#] = a#;", f"global {type_name} *out"), values, values
        )

    def check_vectors():
        """The pointer is padded to the alignment of the first vector."""
        count = min(get_max_argument_count(cl) - 1, (get_available_size() + get_pointer_size(cl)) // 32 - 1)
        values = generate_values(cl.rng, np.uint32, (count, 8))
        check_output(cl, render_kernel(count, "uint8 a#", "vstore8(a#, #, out);"), values, values.ravel())

    def check_struct():
        values = generate_values(cl.rng, np.uint32, get_available_size() // 4)
        prelude = f"typedef struct {{ uint words[{values.size}]; }} block;"
        statement = f"for (uint i = 0; i < {values.size}; i++) out[i] = a#.words[i];"
        check_output(cl, render_kernel(1, "block a#", statement, prelude=prelude), [values], values)

    cl.subtest("ulong arguments", check_scalars, "ulong", np.uint64)
    cl.subtest("uchar arguments", check_scalars, "uchar", np.uint8)
    cl.subtest("uint8 arguments", check_vectors)
    cl.subtest("one struct", check_struct)


@python_test("Buffer arguments")
def check_buffer_arguments(cl):
    def check_buffers(space, count, length):
        values = generate_values(cl.rng, np.uint32, (count, length))
        source = render_kernel(count, f"{space} uint *a#", f"out[#] = a#[0] ^ 3 * a#[{length - 1}];")
        check_output(cl, source, [*map(cl.buffer, values)], values[:, 0] ^ 3 * values[:, -1])

    def check_constant_buffers():
        """As in the CTS, the buffers together have half the size of the largest one."""
        count = fit_argument_count(cl, cl.limits.max_constant_args)
        check_buffers("constant", count, max(1, min(cl.limits.max_constant_buffer_size, 512 * KIB) // 8 // count))

    cl.subtest("global buffers", lambda: check_buffers("global", fit_argument_count(cl, 255), 3))
    cl.subtest("CL_DEVICE_MAX_CONSTANT_ARGS", check_constant_buffers)


def create_images(cl, count, flags):
    """Return images of two pixels, and their content."""
    pixels = generate_values(cl.rng, np.uint32, (count, 2, 4))
    return [create_image_or_skip(cl, content, (2, 1), IMAGE_FORMAT, flags) for content in pixels], pixels


def read_images(images):
    return np.array([image.read().view(np.uint32).reshape(2, 4) for image in images])


@python_test("Image arguments", requires=Requires(features="images"))
def check_image_arguments(cl):
    def check_read_images():
        images, pixels = create_images(cl, fit_argument_count(cl, cl.limits.max_read_image_args), CL.MEM_READ_ONLY)
        statement = "out[#] = read_imageui(a#, nearest, (int2)(1, 0)).y;"
        source = render_kernel(len(images), "read_only image2d_t a#", statement, prelude=SAMPLER)
        check_output(cl, source, images, pixels[:, 1, 1])

    def check_write_images():
        count = fit_argument_count(cl, cl.limits.max_write_image_args, 0)
        images, pixels = create_images(cl, count, CL.MEM_WRITE_ONLY)
        statement = "write_imageui(a#, (int2)(1, 0), (uint4)(0, 1, 2, 3) + 4u * #);"
        program = cl.build(render_kernel(count, "write_only image2d_t a#", statement, ""))
        cl.launch(program, "run", *images, global_size=[1])
        pixels[:, 1] = np.arange(4 * count).reshape(count, 4)
        cl.check_equal(read_images(images), pixels, "the pixels of the images")

    def check_read_write_images():
        """Each image may also count towards CL_DEVICE_MAX_READ_IMAGE_ARGS."""
        cl.require(features="read_write_images")
        count = fit_argument_count(cl, min(cl.limits.max_read_write_image_args, cl.limits.max_read_image_args), 0)
        images, pixels = create_images(cl, count, CL.MEM_READ_WRITE)
        statement = "write_imageui(a#, (int2)(1, 0), read_imageui(a#, (int2)(0)) + #u);"
        program = cl.build(render_kernel(count, "read_write image2d_t a#", statement, ""), language="2.0")
        cl.launch(program, "run", *images, global_size=[1])
        pixels[:, 1] = pixels[:, 0] + np.arange(count, dtype=np.uint32)[:, None]
        cl.check_equal(read_images(images), pixels, "the pixels of the images")

    def check_samplers():
        count, states = fit_argument_count(cl, cl.limits.max_samplers, 2), list(SAMPLED_INDICES)
        states = [states[index % len(states)] for index in cl.rng.permutation(count)]
        pixels = generate_values(cl.rng, np.uint32, (8, 4))
        image = create_image_or_skip(cl, pixels, (8, 1), IMAGE_FORMAT, CL.MEM_READ_ONLY)
        statement = "out[#] = read_imageui(image, a#, (float2)(1.3125f, 0.5f)).x;"
        source = render_kernel(count, "sampler_t a#", statement, "global uint *out, read_only image2d_t image")
        expected = np.pad(pixels[:, 0], (0, 1))[[SAMPLED_INDICES[state] for state in states]]
        check_output(cl, source, [image, *(create_sampler(cl, state) for state in states)], expected)

    cl.subtest("CL_DEVICE_MAX_READ_IMAGE_ARGS", check_read_images)
    cl.subtest("CL_DEVICE_MAX_WRITE_IMAGE_ARGS", check_write_images)
    cl.subtest("CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS", check_read_write_images)
    cl.subtest("CL_DEVICE_MAX_SAMPLERS", check_samplers)
