"""Lists of platforms, devices and sub-devices for API tests."""

from typing import TYPE_CHECKING, Any

import numpy as np

from piglit_cl.spec import CL
from piglit_cl.testing.host_memory import make_poisoned_values

if TYPE_CHECKING:
    from piglit_cl.testing.api_fixture import ApiFixture


def list_handles(cl: "ApiFixture", entry_point: str, *args: Any) -> list[int]:
    """Call an entry point whose parameters after `args` are (capacity, array, count), and check the list."""
    first_count, second_count = make_poisoned_values(cl, 1, np.uint32), make_poisoned_values(cl, 1, np.uint32)
    cl.call_checked(entry_point, *args, 0, None, first_count)
    count = int(first_count[0])
    cl.check(1 <= count < 1 << 16, f"{entry_point} succeeded with a count of {count}")
    output = make_poisoned_values(cl, count + 2)
    cl.call_checked(entry_point, *args, count + 1, output, second_count)
    cl.check_equal(second_count[0], count, f"the count from {entry_point} with an oversized array")
    cl.check_equal(output[-1:], make_poisoned_values(cl, 1), "the entry after the array")
    handles: list[int] = output[:count].tolist()
    cl.check(not {0, int(output[-1])} & set(handles), f"{entry_point} left an entry NULL or unwritten")
    # The loader, not the driver, builds the list of platforms, and it repeats a driver that is registered twice.
    if entry_point != "clGetPlatformIDs":
        cl.check(len(set(handles)) == count, f"{entry_point} returned a duplicate handle")
    return handles


def _query_devices(cl: "ApiFixture", device_type: int) -> int:
    """Return the error code of clGetDeviceIDs for `device_type`."""
    return cl.attempt("clGetDeviceIDs", cl.platform, device_type, 1, make_poisoned_values(cl, 1)).code


def list_devices(cl: "ApiFixture", device_type: int) -> list[int]:
    """Return the platform's devices of `device_type`. The list may be empty."""
    if _query_devices(cl, device_type) == CL.DEVICE_NOT_FOUND:
        return []
    return list_handles(cl, "clGetDeviceIDs", cl.platform, device_type)


def list_all_devices(cl: "ApiFixture") -> list[int]:
    """Include custom devices, which older specifications exclude from CL_DEVICE_TYPE_ALL."""
    # A driver that rejects CL_DEVICE_TYPE_CUSTOM fails only the subtest of that type.
    custom = [] if _query_devices(cl, CL.DEVICE_TYPE_CUSTOM) else list_devices(cl, CL.DEVICE_TYPE_CUSTOM)
    return list(dict.fromkeys(list_devices(cl, CL.DEVICE_TYPE_ALL) + custom))


def create_sub_devices(cl: "ApiFixture", properties: list[int], device: int | None = None) -> list[int]:
    """Partition `device`, or the device under test.

    The sub-devices are never released: a driver that frees one that a queue uses would crash unrelated subtests.
    """
    return list_handles(cl, "clCreateSubDevices", device or cl.device, properties)


def create_two_sub_devices(
    cl: "ApiFixture", skip_reason: str = "the device cannot be split in two by compute units"
) -> list[int]:
    if cl.info.version >= (1, 2) and cl.get(cl.device, "CL_DEVICE_PARTITION_MAX_SUB_DEVICES") >= 2:
        unit_count = cl.get(cl.device, "CL_DEVICE_MAX_COMPUTE_UNITS") // 2
        supported = cl.get(cl.device, "CL_DEVICE_PARTITION_PROPERTIES")
        for properties in ([CL.DEVICE_PARTITION_BY_COUNTS, 1, 1, 0, 0], [CL.DEVICE_PARTITION_EQUALLY, unit_count, 0]):
            if unit_count and properties[0] in supported:
                return create_sub_devices(cl, properties)[:2]
    return cl.skip(skip_reason)


def find_two_devices(cl: "ApiFixture", *, needs_compiler: bool = False) -> list[int]:
    """Return the device under test and another of its platform, or else two of its sub-devices, or else skip."""
    if needs_compiler:
        cl.require(features="compiler")
    queries = ["CL_DEVICE_AVAILABLE", *["CL_DEVICE_COMPILER_AVAILABLE"] * needs_compiler]
    for other in list_handles(cl, "clGetDeviceIDs", cl.platform, CL.DEVICE_TYPE_ALL):
        if other != cl.device and all(cl.get(other, query) for query in queries):
            return [cl.device, other]
    return create_two_sub_devices(cl, "needs a second device, or sub-devices")
