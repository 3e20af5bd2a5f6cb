"""Checks of the minimum values of a device's numeric limits."""

from dataclasses import dataclass

from piglit_cl.numeric.types import SCALARS

from ._device import get_reported_version, query_device
from ._device_options import has_feature

KIB, MIB = 1 << 10, 1 << 20


@dataclass(frozen=True)
class MinimumLimit:
    """A minimum is a number, or a dict from each version that raised it to a number."""

    full: int | dict
    #: The minimum for the embedded profile, if it differs.
    embedded: int | dict | None = None
    #: Without this optional feature, the limit is 0.
    feature: str | None = None

    def get_minimum(self, cl):
        minimum = self.embedded if cl.info.embedded and self.embedded is not None else self.full
        return (
            minimum
            if isinstance(minimum, int)
            else minimum[max(version for version in minimum if version <= get_reported_version(cl))]
        )

    def __call__(self, cl, value):
        if not self.feature or has_feature(cl, self.feature):
            check_minimum(cl, value, self.get_minimum(cl))
        elif get_reported_version(cl) >= (3, 0):
            cl.check(value == 0, f"the value is {value}, but must be 0 on a device without {self.feature}")


def check_minimum(cl, value, minimum):
    """Custom devices are exempt from minimums."""
    cl.check(value >= minimum or cl.info.kind == "CUSTOM", f"the value is {value}, and the minimum is {minimum}")


def check_max_allocation(cl, value):
    # Older specifications require only 1 MB of the embedded profile.
    check_minimum(
        cl, value, max(min(KIB * MIB, query_device(cl, "GLOBAL_MEM_SIZE") // 4), MIB if cl.info.embedded else 32 * MIB)
    )


def get_largest_type_size(cl):
    """Return the size of long16, or of int16 on a device without 64-bit integers."""
    return 128 if has_feature(cl, "int64") else 64


def check_pixel_alignment(cl, value):
    if has_feature(cl, "image2d_from_buffer"):
        cl.check(value.bit_count() == 1, f"{value} is not a power of 2")
    elif get_reported_version(cl) >= (3, 0):
        cl.check(value == 0, f"the value is {value}, but must be 0 on a device without 2D images from buffers")


def check_atomic_alignment(cl, value):
    """0 means the natural alignment of the type."""
    cl.check(value.bit_count() <= 1, f"{value} is neither 0 nor a power of 2")


def check_preferred_global_size(cl, value):
    cl.check(
        not value or has_feature(cl, "program_scope_global_variables"), f"the value is {value} without global variables"
    )


def make_vector_width_check(scalar):
    feature = SCALARS[scalar.lower()].feature

    def check_value(cl, value):
        if feature and scalar != "LONG":
            cl.check(
                not value or has_feature(cl, feature),
                f"the value is {value}, but must be 0 on a device without {feature}",
            )
        elif not feature or has_feature(cl, feature):
            check_minimum(cl, value, 1)

    return check_value


def check_work_item_sizes(cl, sizes):
    cl.check_equal(len(sizes), query_device(cl, "MAX_WORK_ITEM_DIMENSIONS"), "the number of sizes")
    for size in sizes:
        check_minimum(cl, size, 1)


_IMAGE_2D_LIMIT = MinimumLimit({(1, 0): 4096, (1, 1): 8192, (2, 0): 16384}, 2048, "images")
_IMAGE_3D_LIMIT = MinimumLimit(2048, {(1, 0): 0, (2, 0): 2048}, "images")

#: The check(cl, value) of each query, by its name without the CL_DEVICE_ prefix.
LIMIT_CHECKS = {
    "MAX_COMPUTE_UNITS": MinimumLimit(1),
    "MAX_WORK_ITEM_DIMENSIONS": MinimumLimit(3),
    "MAX_WORK_GROUP_SIZE": MinimumLimit(1),
    "PREFERRED_WORK_GROUP_SIZE_MULTIPLE": MinimumLimit(1),
    "PREFERRED_PLATFORM_ATOMIC_ALIGNMENT": check_atomic_alignment,
    "PREFERRED_GLOBAL_ATOMIC_ALIGNMENT": check_atomic_alignment,
    "PREFERRED_LOCAL_ATOMIC_ALIGNMENT": check_atomic_alignment,
    "MAX_WORK_ITEM_SIZES": check_work_item_sizes,
    "MAX_WORK_GROUP_SIZES": check_work_item_sizes,
    "GLOBAL_MEM_SIZE": MinimumLimit(1),
    "MAX_MEM_ALLOC_SIZE": check_max_allocation,
    "MAX_PARAMETER_SIZE": MinimumLimit({(1, 0): 256, (1, 1): KIB}, 256),
    "MAX_CONSTANT_BUFFER_SIZE": MinimumLimit(64 * KIB, KIB),
    "MAX_CONSTANT_ARGS": MinimumLimit(8, 4),
    "LOCAL_MEM_SIZE": MinimumLimit({(1, 0): 16 * KIB, (1, 1): 32 * KIB}, KIB),
    "PRINTF_BUFFER_SIZE": MinimumLimit(MIB, KIB),
    "MEM_BASE_ADDR_ALIGN": lambda cl, bits: check_minimum(cl, bits, 8 * get_largest_type_size(cl)),
    "MIN_DATA_TYPE_ALIGN_SIZE": lambda cl, size: check_minimum(cl, size, get_largest_type_size(cl)),
    "MAX_READ_IMAGE_ARGS": MinimumLimit(128, 8, "images"),
    "MAX_WRITE_IMAGE_ARGS": MinimumLimit({(1, 0): 8, (2, 0): 64}, {(1, 0): 1, (2, 0): 8}, "images"),
    "MAX_READ_WRITE_IMAGE_ARGS": MinimumLimit(64, 8, "read_write_images"),
    "MAX_SAMPLERS": MinimumLimit(16, 8, "images"),
    "IMAGE2D_MAX_WIDTH": _IMAGE_2D_LIMIT,
    "IMAGE2D_MAX_HEIGHT": _IMAGE_2D_LIMIT,
    "IMAGE3D_MAX_WIDTH": _IMAGE_3D_LIMIT,
    "IMAGE3D_MAX_HEIGHT": _IMAGE_3D_LIMIT,
    "IMAGE3D_MAX_DEPTH": _IMAGE_3D_LIMIT,
    "IMAGE_MAX_BUFFER_SIZE": MinimumLimit(64 * KIB, 2048, "images"),
    "IMAGE_MAX_ARRAY_SIZE": MinimumLimit(2048, 256, "images"),
    "IMAGE_PITCH_ALIGNMENT": check_pixel_alignment,
    "IMAGE_BASE_ADDRESS_ALIGNMENT": check_pixel_alignment,
    "MAX_GLOBAL_VARIABLE_SIZE": MinimumLimit(64 * KIB, feature="program_scope_global_variables"),
    "GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE": check_preferred_global_size,
    "QUEUE_ON_DEVICE_PREFERRED_SIZE": MinimumLimit(16 * KIB, feature="device_enqueue"),
    "QUEUE_ON_DEVICE_MAX_SIZE": MinimumLimit(256 * KIB, 64 * KIB, "device_enqueue"),
    "MAX_ON_DEVICE_QUEUES": MinimumLimit(1, feature="device_enqueue"),
    "MAX_ON_DEVICE_EVENTS": MinimumLimit(KIB, feature="device_enqueue"),
    "MAX_PIPE_ARGS": MinimumLimit(16, feature="pipes"),
    "PIPE_MAX_ACTIVE_RESERVATIONS": MinimumLimit(1, feature="pipes"),
    "PIPE_MAX_PACKET_SIZE": MinimumLimit(KIB, feature="pipes"),
    "MAX_NUM_SUB_GROUPS": MinimumLimit(1, feature="subgroups"),
} | {
    f"{kind}_VECTOR_WIDTH_{scalar}": make_vector_width_check(scalar)
    for kind in ("PREFERRED", "NATIVE")
    for scalar in ("CHAR", "SHORT", "INT", "LONG", "FLOAT", "DOUBLE", "HALF")
}
