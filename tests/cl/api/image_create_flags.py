"""CL_MEM_KERNEL_READ_AND_WRITE, which only clGetSupportedImageFormats accepts, in the creation of each image type."""

from functools import partial

from piglit_cl.api import CL, ApiTest
from piglit_cl.testing.images.image_types import require_image_type

from ._image import ALL_TYPES, make_default_layout

test = ApiTest("clCreateImage and clCreateImageWithProperties of each type")


def check_invalid_flag(entry_point, image_type, cl):
    require_image_type(cl, image_type)
    layout = make_default_layout(cl, image_type)
    fields = {"mem_object": cl.buffer(layout.nbytes)} if image_type.is_from_buffer else {}
    arguments = layout.make_creation_arguments(entry_point, **fields)
    cl.expect(CL.INVALID_VALUE, entry_point, context=cl.context, flags=CL.MEM_KERNEL_READ_AND_WRITE, **arguments)


for entry_point in ("clCreateImage", "clCreateImageWithProperties"):
    for image_type in ALL_TYPES:
        name = f"{entry_point} CL_INVALID_VALUE for a {image_type.name} image with CL_MEM_KERNEL_READ_AND_WRITE"
        test.add(name, partial(check_invalid_flag, entry_point, image_type))
