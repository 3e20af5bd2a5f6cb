"""The API calls of the `cl` fixture: checked, recorded for coverage, and tracked for release."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from piglit_cl.core.device import format_version
from piglit_cl.core.errors import DriverError, Failure, Skip, TestError
from piglit_cl.core.failure import FailureDetail, FailureKind, Phase
from piglit_cl.framework.context import TestContext
from piglit_cl.numeric.compare import POISON_BYTE, LegalValues
from piglit_cl.opencl import raw
from piglit_cl.opencl.c_types import get_dtype, is_pointer
from piglit_cl.opencl.call_format import format_call
from piglit_cl.opencl.queries import check_usable_value, decode_value, parse_query_type
from piglit_cl.opencl.resources import ResourceTracker
from piglit_cl.opencl.tracing import get_tracer
from piglit_cl.spec import CL, HANDLES, EntryPoint, Query, get_constants, get_error_name, get_queries
from piglit_cl.testing.activity import describe_activity
from piglit_cl.testing.checks import Checks

#: Bytes after a query's `param_value` that must stay unwritten.
_GUARD_SIZE = 64
#: Queries that an extension gives to older devices, with the same value and rules.
_QUERY_EXTENSIONS = dict.fromkeys(
    ("CL_DEVICE_UUID", "CL_DRIVER_UUID", "CL_DEVICE_LUID_VALID", "CL_DEVICE_LUID", "CL_DEVICE_NODE_MASK"),
    "cl_khr_device_uuid",
)
#: Their values are undefined unless CL_DEVICE_LUID_VALID is true.
_MAY_BE_UNWRITTEN = ("CL_DEVICE_LUID", "CL_DEVICE_NODE_MASK")
_NOT_NULL = LegalValues(np.array([True]), np.array([0]), np.array([0]))


class PossibleMemoryCorruption(Failure):
    """The driver accepted a call that may have corrupted the worker's memory."""


@dataclass(frozen=True)
class CallResult:
    code: int
    #: The handle or pointer, from an entry point that returns one.
    value: Any = None


class _CallLog(raw.CallObserver):
    """Records coverage, and keeps the last call of each entry point."""

    def __init__(self, context: TestContext) -> None:
        self._context = context
        self.last_calls: dict[str, raw.CallRecord] = {}

    def handle_call(self, record: raw.CallRecord) -> None:
        self.last_calls[record.entry.name] = record
        self._context.record_coverage(f"call {record.entry.name}")


class Calls(Checks):
    def __init__(self, context: TestContext, resources: ResourceTracker) -> None:
        super().__init__(context)
        self.resources = resources
        self.call_log = _CallLog(context)

    def add_failed_call(self, failure: Failure, default_entry_point: str) -> None:
        """Add to `failure` the last call of the entry point that it is about, with its arguments."""
        if record := self.call_log.last_calls.get(failure.detail.subject or default_entry_point):
            failure.detail = failure.detail.with_defaults(FailureDetail(call=format_call(record)))

    def __getattr__(self, name: str) -> Callable[..., Any]:
        """`cl.clFlush(queue)` is `cl.call_checked("clFlush", queue)`."""
        if raw.find_entry_point(name) is None:
            raise AttributeError(f"'{name}' is neither a helper nor an OpenCL entry point")
        return partial(self.call_checked, name)

    def call_checked(self, name: str, /, *args: Any, **named: Any) -> Any:
        """Make a call that must succeed. Return the handle or pointer, if the entry point returns one."""
        result = self._make_call(name, args, named)
        if result.code:
            raise _create_code_error(raw.describe_error_code(name, result.code), result.code)
        if not result.value and "errcode_ret" in raw.get_entry_point(name).parameters:
            raise _create_call_failure(name, f"{name} returned NULL with CL_SUCCESS")
        return (
            get_tracer().trace_result(result.value)
            if raw.get_entry_point(name).returns == "void*" and result.value
            else result.value
        )

    def attempt(self, name: str, /, *args: Any, **named: Any) -> CallResult:
        """Make a call without checking its result. Omitted arguments are 0 or NULL."""
        result, tracer = self._make_call(name, args, named), get_tracer()
        return CallResult(tracer.trace_code(result.code), tracer.trace_result(result.value))

    def _make_call(self, name: str, args: Sequence[Any], named: dict[str, Any]) -> CallResult:
        entry = self._require_entry_point(name)
        arguments = _bind_arguments(entry, args, named)
        code = np.array([raw.UNWRITTEN_CODE], np.int32)
        if has_code := "errcode_ret" in entry.parameters and "errcode_ret" not in named:
            arguments["errcode_ret"] = code
        value = raw.call(name, *arguments.values(), observers=(self.call_log, self.resources))
        return CallResult(value) if entry.returns == "cl_int" else CallResult(int(code[0]) if has_code else 0, value)

    def expect(self, code: int | Sequence[int], name: str, /, *args: Any, **named: Any) -> CallResult:
        """Check that the call returns `code`, or one of several codes. Coverage records the first."""
        codes = [code] if isinstance(code, int) else list(code)
        entry = self._require_entry_point(name)
        if codes[0]:
            category = "loader" if _is_answered_by_loader(entry, _bind_arguments(entry, args, named)) else "error"
            self._context.record_coverage(f"{category} {name} {get_error_name(codes[0])}")
        is_valid = CL.SUCCESS in codes
        activity = FailureDetail(phase=Phase.CALL, subject=name, is_valid_use=None if is_valid else False)
        expected = " or ".join(map(get_error_name, codes))
        with nullcontext() if is_valid else describe_activity(self._context, replace(activity, expected=expected)):
            result = self._make_call(name, args, named)
        self.count_check()
        if result.code not in codes:
            detail = replace(
                activity, kind=FailureKind.ERROR_CODE, expected=expected, actual=get_error_name(result.code)
            )
            if not result.code and name.startswith("clEnqueue") and codes[0] == CL.INVALID_VALUE:
                raise PossibleMemoryCorruption(detail)
            raise _create_code_error(detail, result.code)
        # After a failed link the program may exist, for its log.
        get_tracer().note_passed_check()
        if result.code and result.value and name != "clLinkProgram":
            get_tracer().note_wrong_values(get_tracer().trace_result(result.value), _NOT_NULL)
            description = f"{name} gave {get_error_name(result.code)}, but did not return NULL"
            raise Failure(replace(activity, description=description))
        return result

    def get(self, handle: raw.Handle, query: str, *between: Any, **named: Any) -> Any:
        """Return the value of a query such as "CL_MEM_SIZE", after checking its size.

        `between` are the arguments between `handle` and `param_name`. See `decode_value` for the result's type.
        """
        definition = get_queries()[query]
        self._require_version(definition)
        name = definition.entry_point
        self.record_query_coverage(query)

        def query_size(**output: Any) -> int:
            size = np.full(1, 2**40, np.uintp)
            arguments = {"param_name": get_constants()[query], "param_value_size_ret": size, **output}
            if code := self._make_call(name, (handle, *between), arguments | named).code:
                raise _create_code_error(raw.describe_error_code(f"{name}({query})", code), code)
            if size[0] >= raw.MAX_QUERY_SIZE:
                raise _create_call_failure(name, f"{query}: param_value_size_ret was not set, or is absurd")
            return int(size[0])

        size = query_size()
        data = np.full(size + _GUARD_SIZE, POISON_BYTE, np.uint8)
        if size and (second_size := query_size(param_value_size=size, param_value=data)) != size:
            problem = f"the size was {size} without a buffer, and {second_size} with one"
        elif (data[size:] != POISON_BYTE).any():
            problem = f"wrote past the {size} bytes of the buffer"
        else:
            problem = _find_encoding_error(definition, data[:size].tobytes())
        if problem:
            raise _create_call_failure(name, f"{query}: {problem}")
        value = decode_value(definition, data[:size].tobytes())
        if self.info.kind != "CUSTOM":
            check_usable_value(query, value)
        return value if named else get_tracer().trace_query(query, (handle, *between), value)

    def record_query_coverage(self, query: str) -> None:
        """Record a query that a test makes without `get`."""
        self._context.record_coverage(f"query {query}")

    def _require_entry_point(self, name: str) -> EntryPoint:
        entry = raw.get_entry_point(name)
        self._require_version(entry)
        if entry.extension:
            self._context.session.require_extension(entry.extension)
        return entry

    def _require_version(self, item: EntryPoint | Query) -> None:
        if self.info.version < item.since and _QUERY_EXTENSIONS.get(item.name) not in self.info.extensions:
            required, supported = format_version(item.since), format_version(self.info.version)
            raise Skip(f"{item.name} needs OpenCL {required}; the device has {supported}")


def _create_call_failure(entry_point: str, description: str) -> Failure:
    return Failure(FailureDetail(description=description, phase=Phase.CALL, subject=entry_point))


def _create_code_error(detail: FailureDetail, code: int) -> DriverError:
    """The signature holds `code`, since the number of a code without a name is masked in the message."""
    error = DriverError(replace(detail, phase=Phase.CALL), code)
    error.signature = {"code": get_error_name(code)}
    return error


def _bind_arguments(entry: EntryPoint, args: Sequence[Any], named: dict[str, Any]) -> dict[str, Any]:
    defaults = {name: None if is_pointer(c_type) else 0 for name, c_type in entry.parameters.items()}
    if len(args) > len(defaults) or named.keys() - list(defaults)[len(args) :]:
        raise TestError(f"{entry.name} takes ({', '.join(defaults)}), not {len(args)} arguments and {list(named)}")
    return defaults | dict(zip(defaults, args)) | named


def _is_answered_by_loader(entry: EntryPoint, arguments: dict[str, Any]) -> bool:
    """The loader dispatches on the first handle. If that is NULL, the loader returns the error code itself."""
    if entry.extension:
        return False
    if entry.name == "clGetPlatformIDs":
        return True
    if entry.name in ("clWaitForEvents", "clCreateContext"):
        handles = arguments.get("event_list") or arguments.get("devices")
        is_empty = not (handles and handles[0] and (arguments.get("num_events") or arguments.get("num_devices")))
        return is_empty and not arguments.get("properties")
    name, c_type = next(iter(entry.parameters.items()))
    return c_type in HANDLES and not arguments[name]


def _find_encoding_error(query: Query, data: bytes) -> str:
    """Return why `data` is not a value of the query's type, or an empty string."""
    element_type, is_array, length = parse_query_type(query)
    if element_type == "char":
        is_terminated = data and data.find(0) == len(data) - 1
        return "" if is_terminated else f"its {len(data)} bytes are not one string with its NUL:\n{data[:80]!r}"
    element_size = get_dtype(element_type).itemsize
    count = length or (len(data) // element_size if is_array else 1)
    if len(data) != count * element_size:
        return f"{len(data)} bytes do not make a {query.type}"
    if is_array and element_size >= 4 and data.endswith(bytes([POISON_BYTE]) * element_size):
        return f"the size says {count} elements, but the last was never written"
    if len(data) >= 4 and set(data) == {POISON_BYTE} and query.name not in _MAY_BE_UNWRITTEN:
        return "the call succeeded, but param_value was never written"
    return ""
