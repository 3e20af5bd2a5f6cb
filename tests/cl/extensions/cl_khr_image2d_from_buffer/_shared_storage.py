"""Kernels see the same data through an image and through the buffer that it was created from (API 5.3.1.2)."""

import math
from itertools import product

import numpy as np
from piglit_cl.api.bundled_tests.program.execute._image_kernels import (
    build_image_program,
    get_swizzle,
    list_kernel_formats,
)

from piglit_cl.api import CL
from piglit_cl.testing.images import ImageFormat, PixelLayout
from piglit_cl.testing.images.image_types import require_image_type

#: Each element size, with the type of a channel.
FORMATS = {
    ImageFormat("R", "UNSIGNED_INT8"): np.uint8,
    ImageFormat("R", "UNSIGNED_INT16"): np.uint16,
    ImageFormat("RGBA", "UNSIGNED_INT8"): np.uint8,
    ImageFormat("RGBA", "UNSIGNED_INT16"): np.uint16,
    ImageFormat("RGBA", "UNSIGNED_INT32"): np.uint32,
}
STORAGES = ("buffer", "sub-buffer", "host pointer")
SIZE = 19, 7, 3
INVERT_SOURCE = "kernel void invert(global uchar *bytes) { bytes[get_global_id(0)] ^= 0xff; }"


def _generate_source(image_type, access):
    color = "colors[(position.z * get_global_size(1) + position.y) * get_global_size(0) + position.x]"
    arguments = f"image, position{get_swizzle(image_type)}"
    statement = (
        f"{color} = read_imageui({arguments})" if access == "read_only" else f"write_imageui({arguments}, {color})"
    )
    return f"""{INVERT_SOURCE}
kernel void transfer({access} {image_type.c_name} image, global uint4 *colors)
{{
    int4 position = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
    {statement};
}}
"""


def make_padded_layout(image_type, image_format, row_alignment, slice_alignment):
    """Return a layout with a gap after each row and slice. The alignments are in bytes."""
    region, element_size = image_type.fit_region(SIZE), image_format.element_size
    row_step = math.lcm(row_alignment, element_size)
    row_pitch = (region[0] * element_size // row_step + 1) * row_step
    slice_step, row_count = math.lcm(slice_alignment, row_pitch), region[1] if "height" in image_type.fields else 1
    slice_pitch = (row_pitch * row_count // slice_step + 1) * slice_step if image_type.has_slices else 0
    return PixelLayout(image_type, region, row_pitch, slice_pitch, image_format)


def _create_storage(cl, storage, content, alignment):
    if storage == "buffer":
        return cl.clCreateBuffer(cl.context, CL.MEM_COPY_HOST_PTR, content.nbytes, content)
    alignment = math.lcm(alignment, cl.limits.mem_base_addr_align // 8)
    host = cl.data(content.nbytes + alignment)
    start = alignment if storage == "sub-buffer" else -host.ctypes.data % alignment
    host[start : start + content.nbytes] = content
    if storage == "host pointer":
        return cl.clCreateBuffer(cl.context, CL.MEM_USE_HOST_PTR, content.nbytes, host[start:])
    parent = cl.clCreateBuffer(cl.context, CL.MEM_COPY_HOST_PTR, host.nbytes, host)
    return cl.clCreateSubBuffer(parent, 0, CL.BUFFER_CREATE_TYPE_REGION, np.array([start, content.nbytes], np.uintp))


def _check_shared_storage(cl, image_type, image_format, storage, access, query_layout):
    require_image_type(cl, image_type)
    if image_format not in list_kernel_formats(cl, image_type, access):
        cl.skip(f"needs {access} images of {image_format.order}, {image_format.type}")
    flags, dtype = getattr(CL, f"MEM_{access.upper()}"), FORMATS[image_format]
    layout, size, alignment = query_layout(cl, image_type, image_format, flags)
    content = cl.data(size)
    buffer = _create_storage(cl, storage, content, alignment)
    image = cl.clCreateImage(cl.context, flags, **layout.make_creation_arguments("clCreateImage", mem_object=buffer))
    program = build_image_program(cl, image_type, _generate_source(image_type, access))
    colors = cl.rng.integers(0, np.iinfo(dtype).max, (*layout.region[::-1], 4), np.uint32, endpoint=True)
    color_buffer, channel_count = cl.guarded(colors.ravel()), len(image_format.order)

    def get_channels(memory):
        return layout.get_pixels(memory).copy().view(dtype)

    if access == "read_only":
        cl.launch(program, "invert", buffer, global_size=[size])
        cl.launch(program, "transfer", image, color_buffer, global_size=layout.region)
        actual = color_buffer.read().reshape(colors.shape)[..., :channel_count]
        cl.check_equal(actual, get_channels(~content), "the pixels after a kernel wrote the buffer")
    else:
        cl.launch(program, "transfer", image, color_buffer, global_size=layout.region)
        cl.launch(program, "invert", buffer, global_size=[size])
        actual = get_channels(~cl.read(buffer))
        cl.check_equal(actual, colors[..., :channel_count], "the buffer after a kernel wrote the image")


def run_storage_cases(cl, image_type, query_layout):
    """`query_layout(cl, image_type, image_format, flags)` returns a layout, the buffer's size and its alignment."""
    for image_format, storage, access in product(FORMATS, STORAGES, ("read_only", "write_only")):
        name = f"{access} {image_type.c_name} {image_format.order} {image_format.type} over a {storage}"
        cl.subtest(name, _check_shared_storage, cl, image_type, image_format, storage, access, query_layout)
