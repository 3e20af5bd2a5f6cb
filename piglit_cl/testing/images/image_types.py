"""The image types, their size limits, and the devices that support them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from piglit_cl.core.device import DeviceInfo
from piglit_cl.spec import CL

if TYPE_CHECKING:
    from piglit_cl.testing.fixture import Fixture


@dataclass(frozen=True)
class ImageType:
    #: For messages and subtest names, such as "2D array".
    name: str
    #: The OpenCL C type.
    c_name: str
    #: A cl_mem_object_type.
    memory_type: int
    #: The field of cl_image_desc that holds the size along each axis in use.
    fields: tuple[str, ...]
    is_from_buffer: bool = False
    is_depth: bool = False

    @property
    def axis_count(self) -> int:
        """The layer index of an array counts as an axis."""
        return len(self.fields)

    @property
    def is_array(self) -> bool:
        return "array_size" in self.fields

    @property
    def has_slices(self) -> bool:
        """Whether the slice pitch applies."""
        return self.axis_count == 3 or self.is_array

    def fit_origin(self, origin: Sequence[int]) -> tuple[int, ...]:
        """Return three coordinates: `origin` along the axes in use, and 0 along the others."""
        return (*origin[: self.axis_count], 0, 0)[:3]

    def fit_region(self, region: Sequence[int]) -> tuple[int, ...]:
        """Return three lengths: `region` along the axes in use, and 1 along the others."""
        return (*region[: self.axis_count], 1, 1)[:3]


IMAGE_1D = ImageType("1D", "image1d_t", CL.MEM_OBJECT_IMAGE1D, ("width",))
IMAGE_1D_BUFFER = ImageType(
    "1D buffer", "image1d_buffer_t", CL.MEM_OBJECT_IMAGE1D_BUFFER, ("width",), is_from_buffer=True
)
IMAGE_1D_ARRAY = ImageType("1D array", "image1d_array_t", CL.MEM_OBJECT_IMAGE1D_ARRAY, ("width", "array_size"))
IMAGE_2D = ImageType("2D", "image2d_t", CL.MEM_OBJECT_IMAGE2D, ("width", "height"))
IMAGE_2D_ARRAY = ImageType(
    "2D array", "image2d_array_t", CL.MEM_OBJECT_IMAGE2D_ARRAY, ("width", "height", "array_size")
)
IMAGE_3D = ImageType("3D", "image3d_t", CL.MEM_OBJECT_IMAGE3D, ("width", "height", "depth"))
IMAGE_2D_FROM_BUFFER = replace(IMAGE_2D, name="2D from buffer", is_from_buffer=True)
IMAGE_2D_DEPTH = replace(IMAGE_2D, name="2D depth", c_name="image2d_depth_t", is_depth=True)
IMAGE_2D_ARRAY_DEPTH = replace(IMAGE_2D_ARRAY, name="2D array depth", c_name="image2d_array_depth_t", is_depth=True)

#: One type for each cl_mem_object_type of an image.
BASE_TYPES = (IMAGE_1D, IMAGE_1D_BUFFER, IMAGE_1D_ARRAY, IMAGE_2D, IMAGE_2D_ARRAY, IMAGE_3D)


def supports_2d_from_buffer(info: DeviceInfo) -> bool:
    return "cl_khr_image2d_from_buffer" in info.extensions or info.version[0] == 2


def supports_depth_images(info: DeviceInfo) -> bool:
    return "cl_khr_depth_images" in info.extensions or info.version[0] == 2


def get_max_length(cl: "Fixture", image_type: ImageType, field: str) -> int:
    """Return the device's limit for `field`, one of `image_type.fields`."""
    if field == "array_size":
        query = "CL_DEVICE_IMAGE_MAX_ARRAY_SIZE"
    elif image_type == IMAGE_1D_BUFFER:
        query = "CL_DEVICE_IMAGE_MAX_BUFFER_SIZE"
    else:
        query = f"CL_DEVICE_IMAGE{3 if image_type == IMAGE_3D else 2}D_MAX_{field.upper()}"
    return int(cl.get(cl.device, query))


def require_image_type(cl: "Fixture", image_type: ImageType) -> None:
    """Skip unless the device supports `image_type`."""
    cl.require(features="images")
    if image_type not in (IMAGE_2D, IMAGE_3D):
        cl.require(version="1.2")
    if image_type == IMAGE_3D and cl.info.embedded and not get_max_length(cl, IMAGE_3D, "width"):
        cl.skip("needs 3D images")
    if image_type == IMAGE_2D_FROM_BUFFER and not supports_2d_from_buffer(cl.info):
        cl.skip("needs 2D images from buffers")
    if image_type.is_depth and not supports_depth_images(cl.info):
        cl.skip("needs depth images")
