"""Kernels on 2D images of many sizes, and on several images of different formats (OpenCL C 6.15.15)."""

from itertools import product

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.api import CL
from piglit_cl.testing.images import ImageFormat, create_image_or_skip

IMAGES = Requires(features="images")
#: By --depth.
MAX_PIXEL_COUNTS = {"quick": 2**9, "default": 2**16}
ITEM_COUNT = 256
SOURCE = """
constant sampler_t sampler = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;

kernel void copy_rotated(read_only image2d_t source, write_only image2d_t target, int2 size)
{
    for (int i = get_global_id(0); i < size.x * size.y; i += get_global_size(0)) {
        int2 position = (int2)(i % size.x, i / size.x);
        write_imageui(target, size - 1 - position, read_imageui(source, sampler, position));
    }
}

kernel void add_images(global float4 *out, read_only image2d_t a, read_only image2d_t b, read_only image2d_t c)
{
    int2 position = (int2)(get_global_id(0), get_global_id(1));
    out[position.y * get_global_size(0) + position.x] =
        read_imagef(a, sampler, position) + 2 * read_imagef(b, sampler, position) + read_imagef(c, sampler, position);
}
"""


def create_image(cl, pixels, order, channel_type, flags=CL.MEM_READ_ONLY):
    return create_image_or_skip(
        cl, pixels.view(np.uint8).ravel(), pixels.shape[1::-1], ImageFormat(order, channel_type), flags
    )


@python_test("Image sizes near powers of two", requires=IMAGES)
def check_sizes(cl):
    """Tiled layouts have their special cases at these sizes. All launches have one NDRange, to avoid recompilation."""

    def check_offset(offset):
        program, limits = cl.build_once(SOURCE), (cl.limits.image2d_max_width, cl.limits.image2d_max_height)
        for size in product(*([2**k + offset for k in range(1, 14) if 2**k + offset <= limit] for limit in limits)):
            if size[0] * size[1] <= MAX_PIXEL_COUNTS.get(cl.depth, 2**22):
                cl.reset_timeout()
                pixels = cl.data(4 * size[0] * size[1]).reshape(*size[::-1], 4)
                source = create_image(cl, pixels, "RGBA", "UNSIGNED_INT8")
                target = create_image(cl, ~pixels[::-1, ::-1], "RGBA", "UNSIGNED_INT8", CL.MEM_WRITE_ONLY)
                cl.launch(program, "copy_rotated", source, target, np.int32(size).tobytes(), global_size=[ITEM_COUNT])
                cl.check_equal(target.read().ravel(), pixels[::-1, ::-1].ravel(), f"the bytes of an image of {size}")
                for image in (source, target):
                    cl.clReleaseMemObject(image)

    for name, offset in (("2^n - 1", -1), ("2^n", 0), ("2^n + 1", 1)):
        cl.subtest(name, check_offset, offset)


@python_test("Image arguments of different formats", requires=IMAGES)
def check_mixed_formats(cl):
    """The tolerance covers two conversions of 2 ULP and two additions, of values below 4."""
    shape = 5, 7, 4
    bgra, words = cl.rng.integers(0, 2**8, shape, np.uint8), cl.rng.integers(0, 2**16, shape, np.uint16)
    floats = cl.rng.random(shape, np.float32)
    images = [
        create_image(cl, bgra, "BGRA", "UNORM_INT8"),
        create_image(cl, words, "RGBA", "UNORM_INT16"),
        create_image(cl, floats, "RGBA", "FLOAT"),
    ]
    out = cl.output(np.float32, floats.size)
    cl.launch(cl.build(SOURCE), "add_images", out, *images, global_size=shape[1::-1])
    expected = bgra[..., [2, 1, 0, 3]] / 255 + 2 * (words / 65535) + floats
    cl.check_equal(out.read(), expected.ravel().astype(np.float32), "the sums", absolute=2**-19)
