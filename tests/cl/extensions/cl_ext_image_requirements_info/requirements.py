"""clGetImageRequirementsInfoEXT: alignments, sizes and limits, against the device's queries and against creation."""

from functools import partial

from piglit_cl.api.bundled_tests.api._image import get_alignment, make_default_layout, make_packed_layout

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.spec.requirements import Requires
from piglit_cl.testing.images import PixelLayout
from piglit_cl.testing.images.formats import MODELED_FORMATS, list_supported_formats
from piglit_cl.testing.images.image_types import (
    BASE_TYPES,
    IMAGE_2D,
    IMAGE_2D_FROM_BUFFER,
    get_max_length,
    require_image_type,
)

from ._requirements import ENTRY_POINT, make_query_arguments, query_alignment, query_requirement

test = ApiTest(ENTRY_POINT, requires=Requires(extensions="cl_ext_image_requirements_info", features="images"))


def make_call(image_type, name):
    @call(ENTRY_POINT)
    def query(cl):
        require_image_type(cl, image_type)
        arguments = {"context": cl.context, "param_name": getattr(CL, f"IMAGE_REQUIREMENTS_{name}_EXT")}
        return arguments | make_query_arguments(make_packed_layout(image_type))

    return query


def iter_layouts(cl, image_type):
    require_image_type(cl, image_type)
    supported = list_supported_formats(cl, image_type)
    for image_format in MODELED_FORMATS:
        if image_format.codes in supported:
            yield PixelLayout(image_type, make_packed_layout(image_type).region, image_format=image_format)


def check_alignment(cl, image_type, name):
    """The alignment for a NULL format or descriptor suffices for every value of it."""
    for layout in iter_layouts(cl, image_type):
        arguments = make_query_arguments(layout)
        alignment = query_alignment(cl, name, arguments)
        for parameter in ("image_format", "image_desc"):
            general = query_alignment(cl, name, arguments | {parameter: None})
            cl.check(general >= alignment, f"the alignment is {alignment}, but {general} for a NULL {parameter}")


def check_device_alignment(cl, name, query):
    layouts = list(iter_layouts(cl, IMAGE_2D_FROM_BUFFER))
    limit = get_alignment(cl, query) * max(layout.image_format.element_size for layout in layouts)
    for layout in layouts:
        alignment = query_alignment(cl, name, make_query_arguments(layout))
        cl.check(alignment <= limit, f"the alignment is {alignment} bytes, but the device's query gives {limit}")


def check_limit(cl, image_type, field):
    name, limit = f"MAX_{field.upper()}", get_max_length(cl, image_type, field)
    for layout in iter_layouts(cl, image_type):
        length = query_requirement(cl, name, make_query_arguments(layout))
        cl.check(1 <= length <= limit, f"{name} is {length}; expected 1 to the device's limit {limit}")
        unset = query_requirement(cl, name, make_query_arguments(layout, **{field: 0}))
        cl.check_equal(unset, length, f"{name} with image_{field} 0, which is ignored")
        general = query_requirement(cl, name, make_query_arguments(layout, **dict.fromkeys(image_type.fields, 0)))
        cl.check(general <= length, f"{name} is {length}, but {general} for an image of any size")


@test.case("a buffer of the required size backs an image")
def check_size(cl):
    for packed in iter_layouts(cl, IMAGE_2D_FROM_BUFFER):
        layout = make_default_layout(cl, IMAGE_2D_FROM_BUFFER, image_format=packed.image_format)
        if layout.row_pitch % query_alignment(cl, "ROW_PITCH", make_query_arguments(packed)):
            continue
        size = query_requirement(cl, "SIZE", make_query_arguments(layout))
        cl.check(layout.nbytes <= size <= cl.limits.max_mem_alloc_size, f"the size is {size} for {layout.nbytes} bytes")
        image = cl.clCreateImage(cl.context, **make_query_arguments(layout, mem_object=cl.buffer(size)))
        cl.check_equal(cl.get(image, "CL_MEM_SIZE"), size, "CL_MEM_SIZE")


size_call = make_call(IMAGE_2D, "SIZE")
rules.info(test, size_call)
test.refuses(size_call, CL.INVALID_VALUE, "a size without image_format", image_format=None)
test.refuses(size_call, CL.INVALID_VALUE, "a size without image_desc", image_desc=None)
test.refuses(size_call, CL.INVALID_VALUE, "contradictory flags", flags=CL.MEM_READ_ONLY | CL.MEM_WRITE_ONLY)
test.refuses(size_call, CL.INVALID_PROPERTY, "an unknown property", properties=[rules.INVALID_ENUM, 1, 0])
test.refuses(
    size_call, CL.INVALID_IMAGE_FORMAT_DESCRIPTOR, "an unknown order", image_format=(rules.INVALID_ENUM, CL.FLOAT)
)
unknown_type = make_query_arguments(make_packed_layout(IMAGE_2D), type=rules.INVALID_ENUM)["image_desc"]
test.refuses(size_call, CL.INVALID_IMAGE_DESCRIPTOR, "an unknown image type", image_desc=unknown_type)

DEVICE_QUERIES = {"BASE_ADDRESS": CL.DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT, "ROW_PITCH": CL.DEVICE_IMAGE_PITCH_ALIGNMENT}
for name, query in DEVICE_QUERIES.items():
    test.add(f"{name} alignment agrees with the device's", partial(check_device_alignment, name=name, query=query))
for image_type in BASE_TYPES:
    for name in DEVICE_QUERIES:
        test.add(f"{name} alignment of {image_type.name}", partial(check_alignment, image_type=image_type, name=name))
    for field in ("width", "height", "depth", "array_size"):
        label = f"the maximum {field} of {image_type.name}"
        if field in image_type.fields:
            test.add(label, partial(check_limit, image_type=image_type, field=field))
        else:
            test.refuses(make_call(image_type, f"MAX_{field.upper()}"), CL.INVALID_IMAGE_DESCRIPTOR, label)
