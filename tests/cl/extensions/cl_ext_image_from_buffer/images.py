"""Images of every type from a buffer: kernels, queries and creation errors."""

from dataclasses import replace
from functools import partial

from piglit_cl.api.bundled_tests.extensions.cl_ext_image_requirements_info._requirements import (
    make_query_arguments,
    query_alignment,
    query_requirement,
)
from piglit_cl.api.bundled_tests.extensions.cl_khr_image2d_from_buffer._shared_storage import (
    make_padded_layout,
    run_storage_cases,
)

from piglit_cl import Requires, python_test
from piglit_cl.api import CL, ApiTest
from piglit_cl.testing.images.formats import DEFAULT_FORMAT
from piglit_cl.testing.images.image_types import BASE_TYPES, IMAGE_1D_BUFFER, require_image_type

EXTENSION = "cl_ext_image_from_buffer"
REQUIRES = Requires(extensions=EXTENSION, features="images")
#: A 1D buffer image is core.
IMAGE_TYPES = [image_type for image_type in BASE_TYPES if image_type != IMAGE_1D_BUFFER]


def query_alignments(cl, image_type, image_format, flags):
    """Return the row pitch, slice pitch and base address alignments in bytes."""
    require_image_type(cl, image_type)
    layout = replace(make_padded_layout(image_type, image_format, 1, 1), row_pitch=0, slice_pitch=0)
    arguments = make_query_arguments(layout, flags)
    return [query_alignment(cl, name, arguments) for name in ("ROW_PITCH", "SLICE_PITCH", "BASE_ADDRESS")]


def query_layout(cl, image_type, image_format=DEFAULT_FORMAT, flags=CL.MEM_READ_ONLY):
    *pitch_alignments, base_alignment = query_alignments(cl, image_type, image_format, flags)
    layout = make_padded_layout(image_type, image_format, *pitch_alignments)
    return (
        layout,
        max(layout.nbytes, query_requirement(cl, "SIZE", make_query_arguments(layout, flags))),
        base_alignment,
    )


@python_test("kernels share the storage", requires=REQUIRES)
def check_shared_storage(cl):
    for image_type in IMAGE_TYPES:
        run_storage_cases(cl, image_type, query_layout)


creation = ApiTest("clCreateImage", requires=REQUIRES)


def check_queries(cl, image_type):
    layout, size, _ = query_layout(cl, image_type)
    buffer = cl.buffer(size)
    image = cl.clCreateImage(cl.context, **make_query_arguments(layout, mem_object=buffer))
    expected_values = {
        "CL_IMAGE_ROW_PITCH": layout.row_pitch,
        "CL_IMAGE_SLICE_PITCH": layout.slice_pitch,
        "CL_MEM_ASSOCIATED_MEMOBJECT": buffer,
    }
    for query, expected in expected_values.items():
        cl.check_equal(cl.get(image, query), expected, query)


def check_small_buffer(cl, image_type):
    layout, size, _ = query_layout(cl, image_type)
    arguments = make_query_arguments(layout, mem_object=cl.buffer(min(size, layout.nbytes) // 4))
    cl.expect(CL.INVALID_IMAGE_SIZE, "clCreateImage", cl.context, **arguments)


def check_misaligned_pitch(cl, image_type, field):
    """The pitch stays a multiple of the element size or the row pitch, so that only the alignment is violated."""
    layout, size, _ = query_layout(cl, image_type)
    alignment = query_alignments(cl, image_type, DEFAULT_FORMAT, CL.MEM_READ_ONLY)[field == "slice_pitch"]
    step = layout.row_pitch if field == "slice_pitch" else DEFAULT_FORMAT.element_size
    if step % alignment == 0:
        cl.skip(f"every valid {field} is aligned")
    changes = {"slice_pitch": 0, field: getattr(layout, field) + step}
    arguments = make_query_arguments(replace(layout, **changes), mem_object=cl.buffer(4 * size))
    cl.expect(CL.INVALID_IMAGE_FORMAT_DESCRIPTOR, "clCreateImage", cl.context, **arguments)


for image_type in IMAGE_TYPES:
    add_subtest, subject = partial(creation.add, spec=EXTENSION), f"a {image_type.name} image"
    add_subtest(f"reports the pitches and buffer of {subject}", partial(check_queries, image_type=image_type))
    add_subtest(
        f"CL_INVALID_IMAGE_SIZE for {subject} over a small buffer", partial(check_small_buffer, image_type=image_type)
    )
    for field in ("row_pitch", "slice_pitch")[: 1 + image_type.has_slices]:
        body = partial(check_misaligned_pitch, image_type=image_type, field=field)
        add_subtest(f"CL_INVALID_IMAGE_FORMAT_DESCRIPTOR for {subject} with a misaligned {field}", body)
