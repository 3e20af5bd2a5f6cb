"""A 2D image from a buffer in kernels. Its creation rules and host commands are in the API group."""

from piglit_cl.api.bundled_tests.api._image import get_alignment

from piglit_cl import Requires, python_test
from piglit_cl.api import CL
from piglit_cl.testing.images.image_types import IMAGE_2D_FROM_BUFFER

from ._shared_storage import make_padded_layout, run_storage_cases


def query_layout(cl, image_type, image_format, _flags):
    row_alignment, base_alignment = (
        get_alignment(cl, query) * image_format.element_size
        for query in (CL.DEVICE_IMAGE_PITCH_ALIGNMENT, CL.DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT)
    )
    layout = make_padded_layout(image_type, image_format, row_alignment, 1)
    return layout, layout.nbytes, base_alignment


@python_test("kernels share the storage", requires=Requires(extensions="cl_khr_image2d_from_buffer", features="images"))
def check_shared_storage(cl):
    run_storage_cases(cl, IMAGE_2D_FROM_BUFFER, query_layout)
