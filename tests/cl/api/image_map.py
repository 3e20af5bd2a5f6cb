"""Mapping images."""

import ctypes
from functools import partial

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.images import PixelLayout
from piglit_cl.testing.images.image_types import IMAGE_2D
from piglit_cl.testing.images.layout import get_box, pad_origin

from . import _image as images
from . import _image_rules as image_rules
from ._buffers import add_invalid_value_case
from ._image import ELEMENT_SIZE, ORIGINS, REGIONS, create_test_image, get_inner_box

mapping = ApiTest("clEnqueueMapImage")

#: Larger values are not plausible pitches of the test images.
MAX_ROW_PITCH, MAX_SLICE_PITCH = 1 << 24, 1 << 28


def make_arguments(cl, image, map_flags):
    pitches = {name: cl.make_poisoned_array(8).view(np.uintp) for name in ("image_row_pitch", "image_slice_pitch")}
    args = {"command_queue": cl.queue, "image": image, "blocking_map": True, "map_flags": map_flags}
    return args | images.make_box_arguments(image.type) | pitches


def make_map_call(image_type, map_flags=CL.MAP_READ):
    return call("clEnqueueMapImage")(lambda cl: make_arguments(cl, create_test_image(cl, image_type), map_flags))


MAP = make_map_call(IMAGE_2D)
rules.command(mapping, MAP, CL.COMMAND_MAP_IMAGE, foreign=["image"])
image_rules.add_box_rules(mapping, make_map_call)
image_rules.add_image_support_rule(mapping, MAP.entry)


def map_box(cl, image, map_flags, **changes):
    """Return the mapped pointer, and a pixel array that is a view of the mapped memory."""
    args = make_arguments(cl, image, map_flags) | changes
    pointer = cl.clEnqueueMapImage(**args)
    if not args["blocking_map"]:
        cl.clFinish(cl.queue)
    region, row_pitch, slice_pitch = args["region"], 0, 0
    if "height" in image.type.fields:
        row_pitch = int(args["image_row_pitch"][0])
        cl.check(region[0] * ELEMENT_SIZE <= row_pitch < MAX_ROW_PITCH, f"image_row_pitch is {row_pitch}")
    if image.type.has_slices:
        slice_pitch = int(args["image_slice_pitch"][0])
        minimum = row_pitch * region[1] if image.type.axis_count == 3 else region[0] * ELEMENT_SIZE
        cl.check(minimum <= slice_pitch < MAX_SLICE_PITCH, f"image_slice_pitch is {slice_pitch}")
    layout = PixelLayout(image.type, region, row_pitch, slice_pitch)
    size = layout.get_offset([length - 1 for length in region]) + ELEMENT_SIZE
    return pointer, layout.get_pixels((ctypes.c_uint8 * size).from_address(pointer))


def check_read(cl, image_type, flags=0, **changes):
    image = create_test_image(cl, image_type, CL.MEM_READ_ONLY | flags)
    pointer, mapped = map_box(cl, image, CL.MAP_READ, **changes)
    cl.check_equal(mapped.copy(), get_inner_box(image), "the mapped bytes")
    cl.clEnqueueUnmapMemObject(cl.queue, image, pointer)
    images.check_content(cl, image)


def check_write(cl, image_type, map_flags, flags=0):
    image = create_test_image(cl, image_type, CL.MEM_READ_ONLY | flags)
    pointer, mapped = map_box(cl, image, map_flags)
    expected = get_inner_box(image)
    # Unless the region is invalidated, the unwritten pixels keep their values.
    written = np.s_[...] if map_flags == CL.MAP_WRITE_INVALIDATE_REGION else np.s_[:, :, 1:]
    if map_flags & CL.MAP_READ:
        cl.check_equal(mapped.copy(), expected, "the mapped bytes")
    expected[written] ^= 0xFF
    mapped[written] = expected[written]
    cl.clEnqueueUnmapMemObject(cl.queue, image, pointer)
    (images.check_content_by_copy if flags & CL.MEM_HOST_WRITE_ONLY else images.check_content)(cl, image)


def check_pitches(cl, image_type):
    args = make_map_call(image_type).make_arguments(cl)
    cl.clEnqueueMapImage(**args)
    cl.check_equal(args["image_slice_pitch"][0], 0, "image_slice_pitch")
    cl.check(args["image_row_pitch"][0] < MAX_ROW_PITCH, f"image_row_pitch was not set, or is {MAX_ROW_PITCH} or more")


def check_host_pointer(cl, layout):
    image = create_test_image(cl, layout.image_type, CL.MEM_READ_ONLY | CL.MEM_USE_HOST_PTR, layout=layout)
    expected = get_inner_box(image)
    expected ^= 0xFF
    image.write_box(ORIGINS[image.type], REGIONS[image.type], expected.copy())
    pointer, mapped = map_box(cl, image, CL.MAP_READ)
    offset, origin_offset = pointer - image.host.ctypes.data, layout.get_offset(ORIGINS[image.type])
    cl.check(offset == origin_offset, f"the pointer is {offset} bytes after host_ptr, and the origin {origin_offset}")
    cl.check_equal(mapped.copy(), expected, "the mapped bytes")
    cl.check_equal(get_inner_box(image, layout.get_pixels(image.host)), expected, "host memory")


for image_type in images.ALL_TYPES:
    subject = f"a {image_type.name} image"
    mapping.add(f"reads {subject}", partial(check_read, image_type=image_type))
    for verb, map_flags, requirements in (
        ("writes", CL.MAP_WRITE, {}),
        ("reads and writes", CL.MAP_READ | CL.MAP_WRITE, {}),
        ("invalidates and writes", CL.MAP_WRITE_INVALIDATE_REGION, image_rules.SINCE_1_2),
    ):
        body = partial(check_write, image_type=image_type, map_flags=map_flags)
        mapping.add(f"{verb} {subject}", body, **requirements)
    if image_type.has_slices:
        name = f"NULL image_slice_pitch with {subject}"
        add_invalid_value_case(mapping, make_map_call(image_type), name, image_slice_pitch=None)
    else:
        mapping.add(f"gives the pitches of {subject}", partial(check_pitches, image_type=image_type))
        body = partial(check_read, image_type=image_type, image_slice_pitch=None)
        mapping.add(f"needs no image_slice_pitch for {subject}", body)

for image_type in images.STANDALONE_TYPES:
    for name in ("no pitches", "both pitches" if image_type.has_slices else "a row pitch"):
        body = partial(check_host_pointer, layout=images.make_pitched_layouts(image_type)[name])
        mapping.add(f"points into the host_ptr of a {image_type.name} image with {name}", body)

check_2d_read = partial(check_read, image_type=IMAGE_2D)
mapping.add("reads without blocking", partial(check_2d_read, blocking_map=False))
mapping.add("reads under CL_MEM_HOST_READ_ONLY", partial(check_2d_read, flags=CL.MEM_HOST_READ_ONLY), version="1.2")
for name, requirements in (("ALLOC_HOST_PTR", {}), ("USE_HOST_PTR", {}), ("HOST_WRITE_ONLY", image_rules.SINCE_1_2)):
    body = partial(check_write, image_type=IMAGE_2D, map_flags=CL.MAP_WRITE, flags=getattr(CL, f"MEM_{name}"))
    mapping.add(f"writes under CL_MEM_{name}", body, **requirements)


@mapping.case("maps overlapping boxes for reading and counts them")
def check_overlapping_reads(cl):
    image, origins = create_test_image(cl, IMAGE_2D), ((3, 2, 0), (4, 3, 0))
    mappings = [map_box(cl, image, CL.MAP_READ, origin=pad_origin(origin)) for origin in origins]
    for count, origin, (pointer, mapped) in zip((2, 1), origins, mappings):
        cl.check_equal(cl.get(image, "CL_MEM_MAP_COUNT"), count, "CL_MEM_MAP_COUNT")
        cl.check_equal(mapped.copy(), get_box(image.pixels, origin, REGIONS[IMAGE_2D]), "the mapped bytes")
        cl.clEnqueueUnmapMemObject(cl.queue, image, pointer)
        cl.clFinish(cl.queue)
    cl.check_equal(cl.get(image, "CL_MEM_MAP_COUNT"), 0, "CL_MEM_MAP_COUNT")


@mapping.case("maps separate rows for writing")
def check_disjoint_writes(cl):
    image, origins, region = create_test_image(cl, IMAGE_2D), ((3, 1, 0), (2, 6, 0)), (5, 3, 1)
    mappings = [map_box(cl, image, CL.MAP_WRITE, origin=pad_origin(origin), region=region) for origin in origins]
    for origin, (pointer, mapped) in zip(origins, mappings):
        get_box(image.pixels, origin, region)[...] = mapped[...] = cl.data(mapped.size).reshape(mapped.shape)
        cl.clEnqueueUnmapMemObject(cl.queue, image, pointer)
    images.check_content(cl, image)


@mapping.case("CL_INVALID_OPERATION for overlapping boxes that are mapped for writing", version="1.2")
def check_overlapping_writes(cl):
    args = make_map_call(IMAGE_2D, CL.MAP_WRITE).make_arguments(cl)
    cl.clEnqueueMapImage(**args)
    cl.expect(CL.INVALID_OPERATION, MAP.name, **args | {"origin": pad_origin((4, 3, 0))})


add_invalid_value_case(mapping, MAP, "NULL image_row_pitch", image_row_pitch=None)
add_invalid_value_case(mapping, MAP, "unknown flags", map_flags=CL.MAP_READ | 1 << 40)
for name in ("READ", "WRITE"):
    map_flags = getattr(CL, f"MAP_{name}") | CL.MAP_WRITE_INVALIDATE_REGION
    add_invalid_value_case(mapping, MAP, f"invalidating with CL_MAP_{name}", image_rules.SINCE_1_2, map_flags=map_flags)
for prefix, map_flags, forbidding_flag in (
    ("reading ", CL.MAP_READ, "MEM_HOST_WRITE_ONLY"),
    ("writing ", CL.MAP_WRITE, "MEM_HOST_READ_ONLY"),
    ("invalidating ", CL.MAP_WRITE_INVALIDATE_REGION, "MEM_HOST_READ_ONLY"),
):
    image_rules.add_host_access_rules(mapping, partial(make_map_call, map_flags=map_flags), forbidding_flag, prefix)
