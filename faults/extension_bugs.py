"""Enumerates the bugs of extension functions and queries. A name is extension:SUBJECT:API_KIND:DETAIL..."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from faults import api_bugs, query_rules
from faults.bug import Bug, DeviceProperties, UnobservableFault
from piglit_cl import spec
from piglit_cl.spec import EntryPoint

#: A recording function has the errors of its clEnqueue counterpart, except those of a queue's events, and these.
_RECORDING_ERRORS = ("CL_INVALID_COMMAND_BUFFER_KHR", "CL_INVALID_OPERATION", "CL_INVALID_SYNC_POINT_WAIT_LIST_KHR")
_EVENT_ERRORS = ("CL_INVALID_EVENT_WAIT_LIST", "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST")
#: Patterns of "SUBJECT:API_KIND:DETAIL...", by the reason why they violate no rule that a program can observe.
_LEGAL_BUGS = {
    "the argument is a hint": r"""
        clEnqueue(MigrateMem|MemAdvise)INTEL:halved:.* | clGetKernelSuggestedLocalWorkSizeKHR:(dropped|halved):.*""",
    "the specification defines no valid call": r"""
        clEnqueueMemsetINTEL:.* | clEnqueueMemAdviseINTEL:(wait|error:CL_INVALID_CONTEXT):.*""",
}
#: Errors whose conditions need a command buffer with several queues, or a command that names its queue.
_MULTI_DEVICE_ERRORS = re.compile(
    r"clCreateCommandBufferKHR CL_(INVALID_CONTEXT|INCOMPATIBLE_COMMAND_QUEUE_KHR)"
    r"|clCommand(Barrier|SVM)\w+ CL_INVALID_CONTEXT"
)


def get_api_bug(bug: Bug) -> Bug:
    """Return the bug in the form that the hooks of the core API take."""
    return Bug(bug.details[0], bug.subject, bug.details[1:])


def get_extension(bug: Bug) -> str:
    is_query = bug.details[0] == "query"
    return (spec.get_extension_queries() if is_query else spec.get_extension_entry_points())[
        bug.subject
    ].extension or ""


def format_group_prefix(bug: Bug) -> str:
    """The prefix also matches the tests of extensions that build on the bug's own."""
    return f"extensions@{get_extension(bug)}"


def _find_core_counterpart(entry: EntryPoint) -> EntryPoint | None:
    name = entry.name.removesuffix("KHR").replace("clCommand", "clEnqueue")
    return spec.get_entry_points().get(name) if entry.name.endswith("KHR") else None


def _list_errors(entry: EntryPoint) -> list[str]:
    if entry.errors or not (core := _find_core_counterpart(entry)):
        return entry.errors
    reasons = spec.get_unprovoked_reasons()
    codes = [code for code in core.errors if f"{core.name} {code}" not in reasons]
    if entry.name.startswith("clCommand"):
        return list(dict.fromkeys([*(code for code in codes if code not in _EVENT_ERRORS), *_RECORDING_ERRORS]))
    return codes


def _iter_api_bugs() -> Iterator[Bug]:
    for key, entry in spec.get_extension_entry_points().items():
        if key == entry.name:
            yield from api_bugs.iter_entry_point_bugs(replace(entry, errors=_list_errors(entry)))
            yield from (Bug("halved", entry.name, (name,)) for name in api_bugs.iter_size_parameters(entry))
    yield from api_bugs.iter_query_bugs(spec.get_extension_queries())


@cache
def list_bugs() -> list[Bug]:
    return [Bug("extension", bug.subject, (bug.kind, *bug.details)) for bug in _iter_api_bugs()]


def validate_bug(bug: Bug, properties: DeviceProperties) -> None:
    """Raise UnobservableFault if `bug` is not observable, and LookupError for an unknown name."""
    if bug not in list_bugs():
        raise LookupError(str(bug))
    if get_extension(bug) not in properties.device.extensions:
        raise UnobservableFault("the device lacks the extension")
    for reason, pattern in _LEGAL_BUGS.items():
        if re.fullmatch(pattern, str(bug).partition(":")[2], re.VERBOSE):
            raise UnobservableFault(reason)
    kind, detail, *_ = bug.details
    if kind == "query":
        query_rules.validate_query_bug(spec.get_extension_queries()[bug.subject], detail, properties)
    elif kind == "error":
        _validate_error_bug(spec.get_extension_entry_points()[bug.subject], detail, properties)


def _validate_error_bug(entry: EntryPoint, code: str, properties: DeviceProperties) -> None:
    api_bugs.validate_error_condition(entry, code, properties)
    has_multi_device = "cl_khr_command_buffer_multi_device" in properties.device.extensions
    if _MULTI_DEVICE_ERRORS.fullmatch(f"{entry.name} {code}") and not has_multi_device:
        raise UnobservableFault("the error's condition cannot arise on this device")
    is_recording_error = entry.name.startswith("clCommand") and code in _RECORDING_ERRORS
    if not is_recording_error and (core := _find_core_counterpart(entry)):
        api_bugs.validate_error_condition(core, code, properties)
