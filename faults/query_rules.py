"""Selects a mutation that makes a query's result invalid. The lists follow the specification's query tables."""

import re

from faults.bug import DeviceProperties, UnobservableFault
from piglit_cl.spec import Query


def _compile_names(patterns: str) -> re.Pattern[str]:
    return re.compile(f"CL_({'|'.join(patterns.split())})(_KHR|_EXT|_INTEL)?")


#: Names, hints and measurements, for which any value is valid.
_UNCONSTRAINED = _compile_names(r"""
    (PLATFORM|DEVICE)_(NAME|VENDOR) DRIVER_VERSION DEVICE_VENDOR_ID \w+_UUID DEVICE_LUID\w* DEVICE_NODE_MASK
    DEVICE_MAX_CLOCK_FREQUENCY DEVICE_GLOBAL_MEM_CACHE\w+ DEVICE_ERROR_CORRECTION_SUPPORT DEVICE_HOST_UNIFIED_MEMORY
    DEVICE_PROFILING_TIMER_RESOLUTION \w+_VECTOR_WIDTH_\w+ (DEVICE|KERNEL)_PREFERRED_\w+ \w+_PREFERRED_TOTAL_SIZE
    \w+_ACCELERATION_PROPERTIES_\w+ DEVICE_LATEST_CONFORMANCE_VERSION_PASSED
    PROGRAM_BUILD_LOG PROGRAM_BINARIES KERNEL_PRIVATE_MEM_SIZE KERNEL_SPILL_MEM_SIZE PLATFORM_ICD_SUFFIX
    DEVICE_(CROSS_DEVICE_SHARED|SHARED_SYSTEM)_MEM_CAPABILITIES
""")
#: The driver chooses these properties, but 0 is invalid for at least one object.
_DRIVER_CHOSEN = _compile_names(r"""
    (?!DEVICE)\w+_REFERENCE_COUNT PROFILING_\w+ PROGRAM_BINARY_SIZES PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE
    KERNEL_WORK_GROUP_SIZE KERNEL_LOCAL_MEM_SIZE KERNEL_MAX_NUM_SUB_GROUPS
""")
#: Device properties that are determined by how the device was created.
_DETERMINED = _compile_names("DEVICE_PARENT_DEVICE DEVICE_PARTITION_TYPE DEVICE_REFERENCE_COUNT")


def is_zeroed(query: Query) -> bool:
    """Return whether the mutation sets the value to 0, as opposed to flipping its lowest bit.

    A value that the driver chooses is zeroed, which puts it below its minimum or contradicts other queries.
    """
    is_device_query = query.entry_point in ("clGetPlatformInfo", "clGetDeviceInfo") and not _DETERMINED.fullmatch(
        query.name
    )
    return is_device_query or bool(_DRIVER_CHOSEN.fullmatch(query.name))


def validate_query_bug(query: Query, mode: str, properties: DeviceProperties) -> None:
    if query.since > properties.device.version:
        raise UnobservableFault("the device lacks the query")
    if query.name == "CL_KERNEL_GLOBAL_WORK_SIZE" and not properties.query_values.get("CL_DEVICE_BUILT_IN_KERNELS"):
        raise UnobservableFault("the device lacks the query")
    if mode == "value" and _UNCONSTRAINED.fullmatch(query.name):
        raise UnobservableFault("any result is valid")
    # The specification defines no pipe properties.
    is_empty = query.name == "CL_PIPE_PROPERTIES" or (is_zeroed(query) and properties.query_values.get(query.name) == 0)
    if mode == "value" and is_empty:
        raise UnobservableFault("the result is already 0 or empty")
