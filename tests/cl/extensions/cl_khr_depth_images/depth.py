"""Depth images between kernels and host commands. Their reads, writes and samplers are in program/execute."""

from itertools import product

import numpy as np
from piglit_cl.api.bundled_tests.program.execute._image_kernels import SIZES, build_image_program, get_swizzle

from piglit_cl import Requires, python_test
from piglit_cl.api import CL
from piglit_cl.testing.images import PixelLayout, create_image
from piglit_cl.testing.images.formats import DEPTH_FORMATS, list_supported_formats
from piglit_cl.testing.images.image_types import IMAGE_2D_ARRAY_DEPTH, IMAGE_2D_DEPTH, require_image_type
from piglit_cl.testing.images.layout import get_box, pad_origin

#: The code 13107 of CL_UNORM_INT16: 13107 / 65535 is 0.2.
FILL_DEPTH = np.float32(0.2)


def generate_source(image_type):
    return f"""
kernel void mirror(read_only {image_type.c_name} source, write_only {image_type.c_name} target)
{{
    int4 to = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0), from = to;
    from.x = get_image_width(source) - 1 - to.x;
    write_imagef(target, to{get_swizzle(image_type)}, read_imagef(source, from{get_swizzle(image_type)}));
}}
"""


def check_round_trip(cl, image_type, image_format):
    """A fill, a host write, a kernel and a copy each change the image that the next one reads."""
    require_image_type(cl, image_type)
    if image_format.codes not in list_supported_formats(cl, image_type, CL.MEM_WRITE_ONLY):
        cl.skip(f"needs writes to {image_format.order}, {image_format.type}")
    layout = PixelLayout(image_type, image_type.fit_region(SIZES[image_type]), image_format=image_format)
    is_float = image_format.type == "FLOAT"
    depths = cl.rng.random(layout.region[::-1])
    depths = depths.astype(np.float32) if is_float else (depths * 65536).astype(np.uint16)
    source = create_image(cl, layout, cl.data(layout.nbytes))
    target, copy = (create_image(cl, layout, cl.data(layout.nbytes), CL.MEM_WRITE_ONLY) for _ in range(2))
    origin, region, start = image_type.fit_origin((2, 1, 1)), image_type.fit_region((4, 3, 2)), pad_origin((0, 0, 0))

    source.write_box((0, 0, 0), layout.region, depths)
    cl.clEnqueueFillImage(cl.queue, source, np.full(4, FILL_DEPTH), pad_origin(origin), region)
    program = build_image_program(cl, image_type, generate_source(image_type))
    cl.launch(program, "mirror", source, target, global_size=layout.region)
    cl.clEnqueueCopyImage(cl.queue, target, copy, start, start, layout.region)

    get_box(depths, origin, region)[...] = FILL_DEPTH if is_float else 13107
    cl.check_equal(copy.read().view(depths.dtype)[..., 0], depths[..., ::-1], "the mirrored depths")


@python_test("host commands and kernels", requires=Requires(extensions="cl_khr_depth_images", features="images"))
def check_depth_images(cl):
    for image_type, image_format in product((IMAGE_2D_DEPTH, IMAGE_2D_ARRAY_DEPTH), DEPTH_FORMATS):
        cl.subtest(f"{image_type.c_name} {image_format.type}", check_round_trip, cl, image_type, image_format)
