"""Queries of images."""

from functools import partial

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.images.formats import VALID_FORMATS, list_supported_formats
from piglit_cl.testing.images.image_types import BASE_TYPES, IMAGE_2D, require_image_type

from . import _image as images
from ._image import create_test_image

image_info = ApiTest("clGetImageInfo")
memory_info = ApiTest("clGetMemObjectInfo of images")


@call("clGetImageInfo")
def get_width(cl):
    return {"image": create_test_image(cl, IMAGE_2D), "param_name": CL.IMAGE_WIDTH}


rules.info(image_info, get_width)


def get_length(cl, image, field):
    """Return the size for a field of cl_image_desc, or 0 if the image's type does not use it."""
    return dict(zip(image.type.fields, image.size)).get(field, 0)


#: For each query, a function of `cl` and the image that returns the expected value.
IMAGE_QUERIES = {
    "CL_IMAGE_FORMAT": lambda cl, image: image.format.codes,
    "CL_IMAGE_ELEMENT_SIZE": lambda cl, image: image.format.element_size,
    "CL_IMAGE_WIDTH": partial(get_length, field="width"),
    "CL_IMAGE_HEIGHT": partial(get_length, field="height"),
    "CL_IMAGE_DEPTH": partial(get_length, field="depth"),
    "CL_IMAGE_ARRAY_SIZE": partial(get_length, field="array_size"),
    "CL_IMAGE_BUFFER": lambda cl, image: image.buffer,
    "CL_IMAGE_NUM_MIP_LEVELS": lambda cl, image: 0,
    "CL_IMAGE_NUM_SAMPLES": lambda cl, image: 0,
}
MEMORY_QUERIES = {
    "CL_MEM_TYPE": lambda cl, image: image.type.memory_type,
    "CL_MEM_CONTEXT": lambda cl, image: cl.context,
    "CL_MEM_HOST_PTR": lambda cl, image: 0,
    "CL_MEM_MAP_COUNT": lambda cl, image: 0,
    "CL_MEM_ASSOCIATED_MEMOBJECT": lambda cl, image: image.buffer,
    "CL_MEM_OFFSET": lambda cl, image: 0,
    "CL_MEM_USES_SVM_POINTER": lambda cl, image: CL.FALSE,
    "CL_MEM_PROPERTIES": lambda cl, image: [],
}


def check_query(cl, image_type, query, get_expected):
    image = create_test_image(cl, image_type)
    actual = cl.get(image, query)
    # Before 1.2 this query returns the host_ptr argument for any flags. Later versions correct that to NULL.
    is_legacy_pointer = query == "CL_MEM_HOST_PTR" and cl.info.version < (1, 2) and actual
    cl.check_equal(actual, image.host.ctypes.data if is_legacy_pointer else get_expected(cl, image), query)


def check_pitch(cl, query, image_type, layout=None, flags=0):
    image = create_test_image(cl, image_type, CL.MEM_READ_ONLY | flags, layout=layout)
    actual, is_row_pitch = cl.get(image, query), query == "CL_IMAGE_ROW_PITCH"
    if not (is_row_pitch or image_type.has_slices):
        cl.check_equal(actual, 0, query)
    elif cl.info.version >= (3, 0):
        cl.check_equal(actual, image.layout.row_stride if is_row_pitch else image.layout.slice_stride, query)
    else:
        # Earlier versions can be read as specifying the pitch of the driver's own storage.
        packed = images.make_packed_layout(image_type)
        minimum = packed.row_stride if is_row_pitch else packed.slice_stride
        cl.check(actual >= minimum, f"{query} is {actual}, but the pixels take {minimum} bytes")


def check_size(cl, image_type):
    image = create_test_image(cl, image_type)
    size = cl.get(image, "CL_MEM_SIZE")
    cl.check(size >= image.pixels.size, f"CL_MEM_SIZE is {size}, but the pixels take {image.pixels.size} bytes")


def check_flags(cl, image_type):
    flags = cl.get(create_test_image(cl, image_type), "CL_MEM_FLAGS")
    # The specification requires only a sub-buffer to report the flags that it inherits.
    inherited = CL.MEM_COPY_HOST_PTR if image_type.is_from_buffer else 0
    cl.check_equal(flags | inherited, CL.MEM_READ_ONLY | CL.MEM_COPY_HOST_PTR, "CL_MEM_FLAGS")


def check_host_pointer(cl, image_type):
    image = create_test_image(cl, image_type, CL.MEM_READ_ONLY | CL.MEM_USE_HOST_PTR)
    cl.check_equal(cl.get(image, "CL_MEM_HOST_PTR"), image.host.ctypes.data, "CL_MEM_HOST_PTR")


def check_reference_count(cl, image_type):
    image = create_test_image(cl, image_type)
    initial = cl.get(image, "CL_MEM_REFERENCE_COUNT")
    cl.check(initial >= 1, f"CL_MEM_REFERENCE_COUNT of a new image is {initial}")
    for entry_point, expected in (("clRetainMemObject", initial + 1), ("clReleaseMemObject", initial)):
        cl.call_checked(entry_point, image)
        cl.check_equal(cl.get(image, "CL_MEM_REFERENCE_COUNT"), expected, f"CL_MEM_REFERENCE_COUNT after {entry_point}")


def check_formats(cl, image_type):
    """An image can be created in every listed format, and reports that format."""
    require_image_type(cl, image_type)
    formats = {image_format.codes: image_format for image_format in VALID_FORMATS}
    supported = [codes for codes in list_supported_formats(cl, image_type) if codes in formats]
    cl.check(supported, "the device lists no core format")
    for codes in supported:
        image = create_test_image(cl, image_type, size=(4, 2, 2), image_format=formats[codes])
        for query in ("CL_IMAGE_FORMAT", "CL_IMAGE_ELEMENT_SIZE"):
            description = f"{query} of the format ({codes[0]:#x}, {codes[1]:#x})"
            cl.check_equal(cl.get(image, query), IMAGE_QUERIES[query](cl, image), description)


def add_query_rules(image_type):
    subject, bind = f"of a {image_type.name} image", partial(partial, image_type=image_type)
    for test, queries in ((image_info, IMAGE_QUERIES), (memory_info, MEMORY_QUERIES)):
        for query, get_expected in queries.items():
            test.add(f"{query} {subject}", bind(check_query, query=query, get_expected=get_expected))
    for query in ("CL_IMAGE_ROW_PITCH", "CL_IMAGE_SLICE_PITCH"):
        image_info.add(f"{query} {subject}", bind(check_pitch, query=query))
        if not image_type.is_from_buffer:
            layout = images.make_pitched_layouts(image_type)["both pitches" if image_type.has_slices else "a row pitch"]
            for verb, flags in (("copies", CL.MEM_COPY_HOST_PTR), ("uses", CL.MEM_USE_HOST_PTR)):
                body = bind(check_pitch, query=query, layout=layout, flags=flags)
                image_info.add(f"{query} {subject} that {verb} pitched memory", body)
    if image_type in BASE_TYPES:
        image_info.add(f"format and element size {subject} in each listed format", bind(check_formats))
    memory_info.add(f"CL_MEM_SIZE {subject}", bind(check_size))
    memory_info.add(f"CL_MEM_FLAGS {subject}", bind(check_flags))
    memory_info.add(f"CL_MEM_REFERENCE_COUNT {subject}", bind(check_reference_count))
    if not image_type.is_from_buffer:
        memory_info.add(f"CL_MEM_HOST_PTR {subject} that uses host memory", bind(check_host_pointer))


for image_type in images.ALL_TYPES:
    add_query_rules(image_type)
