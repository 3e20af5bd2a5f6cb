"""Enumerates the host API bugs from the specification's entry points and queries."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from faults import query_rules
from faults.bug import Bug, DeviceProperties, UnobservableFault
from piglit_cl import spec
from piglit_cl.opencl import raw
from piglit_cl.spec import CL, HANDLES, EntryPoint

#: Offsets and pitches inside structures, by parameter and by index among its size_t words.
STRUCT_FIELDS = {"image_desc": {5: "image_row_pitch", 6: "image_slice_pitch"}, "buffer_create_info": {0: "origin"}}
WAIT_LISTS = {"event_wait_list": "num_events_in_wait_list", "event_list": "num_events"}
_WRONG_CODES = ("CL_INVALID_VALUE", "CL_INVALID_OPERATION", "CL_INVALID_ARG_VALUE", "CL_INVALID_BINARY")
_BUILDS = ("clBuildProgram", "clCompileProgram", "clLinkProgram")
#: Errors of calls that have no handle with which the loader can find a driver.
_HANDLED_BY_LOADER = re.compile(r"clWaitForEvents CL_INVALID_VALUE|clCreateContext\w* CL_INVALID_PLATFORM")

#: Errors that occur only if the device lacks a capability: the query, and the capability's bits.
_MISSING_CAPABILITY_ERRORS = {
    r"(clEnqueueSVM\w+|clSetKernelArgSVMPointer) CL_INVALID_OPERATION": ("CL_DEVICE_SVM_CAPABILITIES", -1),
    r"(clEnqueue(NDRangeKernel|Task|NativeKernel)|clSetKernelExecInfo) CL_INVALID_OPERATION": (
        "CL_DEVICE_SVM_CAPABILITIES",
        CL.DEVICE_SVM_FINE_GRAIN_SYSTEM,
    ),
    r"clCreateImage\w* CL_INVALID_OPERATION": ("CL_DEVICE_IMAGE_SUPPORT", -1),
    r"clCreatePipe CL_INVALID_OPERATION": ("CL_DEVICE_PIPE_SUPPORT", -1),
    r"clGet\w*HostTimer CL_INVALID_OPERATION": ("CL_PLATFORM_HOST_TIMER_RESOLUTION", -1),
    r"(clCreateProgramWithIL|clSetProgramSpecializationConstant) CL_INVALID_OPERATION": ("CL_DEVICE_IL_VERSION", -1),
    r"clGetKernelSubGroupInfo CL_INVALID_OPERATION": ("CL_DEVICE_MAX_NUM_SUB_GROUPS", -1),
    r"clSetDefaultDeviceCommandQueue CL_INVALID_OPERATION": (
        "CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES",
        CL.DEVICE_QUEUE_REPLACEABLE_DEFAULT,
    ),
    r"\w+ CL_INVALID_QUEUE_PROPERTIES": ("CL_DEVICE_QUEUE_PROPERTIES", CL.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
    r"clHostMemAllocINTEL CL_INVALID_OPERATION": ("CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL", -1),
    r"clDeviceMemAllocINTEL CL_INVALID_OPERATION": ("CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL", -1),
    r"clSharedMemAllocINTEL CL_INVALID_OPERATION": ("CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL", -1),
    r"clSetKernelArgMemPointerINTEL CL_INVALID_ARG_VALUE": ("CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL", -1),
    r"clCreateCommandBufferKHR CL_INVALID_PROPERTY": (
        "CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR",
        CL.COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR,
    ),
    r"clEnqueueCommandBufferKHR CL_INCOMPATIBLE_COMMAND_QUEUE_KHR": (
        "CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR",
        CL.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
    ),
    # A device of OpenCL 2.1 or later rejects only sizes beyond its own size_t.
    r"clEnqueueNDRangeKernel CL_INVALID_GLOBAL_WORK_SIZE": ("CL_DEVICE_ADDRESS_BITS", 64),
}


def _iter_error_bugs(entry: EntryPoint) -> Iterator[Bug]:
    """The wrong code is one that `entry` does not list, because two of its listed codes can both apply."""
    unlisted_code = next(code for code in _WRONG_CODES if code not in entry.errors)
    for code in entry.errors:
        for wrong in (unlisted_code, "CL_SUCCESS"):
            yield Bug("error", entry.name, (code, wrong))


def iter_offset_fields(entry: EntryPoint) -> Iterator[tuple[str, int | None]]:
    """Yield (parameter, index) for each offset, origin or pitch. `index` is None for a value parameter."""
    for name, c_type in entry.parameters.items():
        if name in STRUCT_FIELDS:
            yield from ((name, index) for index in STRUCT_FIELDS[name])
        elif name.endswith(("offset", "origin", "pitch")):
            indices = [None] if c_type == "size_t" else range(1 if name.endswith("pitch") else 3)
            yield from ((name, index) for index in indices)


def iter_size_parameters(entry: EntryPoint) -> Iterator[str]:
    """Yield the parameters that give the extent of a command. Of an array, that is its first element."""
    is_command = entry.name.startswith(("clEnqueue", "clCommand"))
    return (name for name in entry.parameters if is_command and name in ("size", "region", "global_work_size"))


def get_callback_parameter(entry: EntryPoint) -> str | None:
    return next((name for name, c_type in entry.parameters.items() if c_type == "callback"), None)


def _iter_callback_modes(entry: EntryPoint) -> Iterator[str]:
    yield "lost"
    if "user_data" in entry.parameters:
        yield "user_data"
    if entry.name.startswith("clSet"):
        yield from ("only_first", "only_last")
    if entry.name in (*_BUILDS, "clSetEventCallback"):
        yield "on_failure"
    if entry.name == "clSetEventCallback":
        yield from ("CL_SUBMITTED", "CL_RUNNING", "CL_COMPLETE")


def iter_entry_point_bugs(entry: EntryPoint) -> Iterator[Bug]:
    yield from _iter_error_bugs(entry)
    for name, index in iter_offset_fields(entry):
        yield Bug("dropped", entry.name, (name,) if index is None else (name, str(index)))
    if WAIT_LISTS.keys() & entry.parameters.keys():
        yield from (Bug("wait", entry.name, (part,)) for part in ("all", "first", "last"))
    if get_callback_parameter(entry):
        yield from (Bug("callback", entry.name, (mode,)) for mode in _iter_callback_modes(entry))


def iter_query_bugs(names: Iterable[str]) -> Iterator[Bug]:
    return (Bug("query", name, (mode,)) for name in names for mode in ("refused", "size", "value"))


@cache
def list_api_bugs() -> list[Bug]:
    bugs = [bug for entry in spec.get_entry_points().values() for bug in iter_entry_point_bugs(entry)]
    return [*bugs, *iter_query_bugs(spec.get_queries())]


def get_entry_point(bug: Bug) -> EntryPoint:
    return raw.get_entry_point(spec.get_queries()[bug.subject].entry_point if bug.kind == "query" else bug.subject)


def validate_bug(bug: Bug, properties: DeviceProperties) -> None:
    """Raise UnobservableFault if `bug` is not observable. The rules use only the specification and the device."""
    entry = get_entry_point(bug)
    if entry.name == "clGetPlatformIDs":
        raise UnobservableFault("the loader handles the call, not the driver")
    if entry.since > properties.device.version or entry.name not in properties.entry_points:
        raise UnobservableFault("the driver lacks the entry point")
    if bug.kind == "error":
        _validate_error_bug(entry, bug.details[0], properties)
    elif bug.kind == "query":
        query_rules.validate_query_bug(spec.get_queries()[bug.subject], bug.details[0], properties)
    elif bug.kind == "callback" and entry.name.startswith("clCreateContext"):
        raise UnobservableFault("the driver is not required to call this callback")
    elif bug.kind == "callback" and entry.name == "clSetProgramReleaseCallback" and properties.device.version >= (3, 0):
        raise UnobservableFault(
            "the driver is not required to call this callback"
        )  # The callback is optional, and no query reports support.


def _validate_error_bug(entry: EntryPoint, code: str, properties: DeviceProperties) -> None:
    pair, first_type = f"{entry.name} {code}", next(iter(entry.parameters.values()))
    # A memory object can be valid for the loader and still have the wrong object type.
    has_single_object_type = first_type != "cl_mem" or next(iter(entry.parameters)) == "memobj"
    if (
        first_type in HANDLES and has_single_object_type and code == HANDLES[first_type][0]
    ) or _HANDLED_BY_LOADER.fullmatch(pair):
        raise UnobservableFault("the loader handles the call, not the driver")
    validate_error_condition(entry, code, properties)


def validate_error_condition(entry: EntryPoint, code: str, properties: DeviceProperties) -> None:
    pair = f"{entry.name} {code}"
    has_capability = any(
        re.fullmatch(pattern, pair) and properties.query_values.get(query, 0) & bits
        for pattern, (query, bits) in _MISSING_CAPABILITY_ERRORS.items()
    )
    if has_capability or pair in spec.get_unprovoked_reasons():
        raise UnobservableFault("the error's condition cannot arise on this device")
