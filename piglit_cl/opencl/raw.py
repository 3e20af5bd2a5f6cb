"""The binding: every OpenCL call of the suite goes through `call`, with none of pyopencl's checks or rewrites."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

import numpy as np

from piglit_cl.core.device import Version
from piglit_cl.core.errors import DriverError, Failure, Skip
from piglit_cl.core.failure import FailureDetail, FailureKind
from piglit_cl.opencl.c_types import get_dtype, is_pointer
from piglit_cl.opencl.icd import is_icd_loader
from piglit_cl.opencl.library import load_opencl_library
from piglit_cl.spec import EntryPoint, get_entry_points, get_error_name, get_extension_entry_points

#: The initial value of `errcode_ret`. No OpenCL error code is positive, so a missing write is detected.
UNWRITTEN_CODE = 1
#: Bytes. A larger `param_value_size_ret` is a wrong answer.
MAX_QUERY_SIZE = 1 << 30


class HasHandle(Protocol):
    """An object of `piglit_cl.opencl.objects` or of pyopencl."""

    @property
    def int_ptr(self) -> int: ...


Handle = int | HasHandle


@dataclass
class CallRecord:
    entry: EntryPoint
    #: By parameter name, as the driver receives them: handles and addresses are integers.
    arguments: dict[str, Any]
    #: The arrays that the addresses in `arguments` point to.
    host_arrays: list[Any]
    #: The arguments as the caller gave them.
    values: tuple[Any, ...] = ()
    #: Whether a test made the call through `cl.clFoo`, and not a helper of the suite.
    is_explicit: bool = False
    #: The return value, and the error code from it or from `errcode_ret`. Both are set after the call.
    result: Any = None
    code: int = 0


class CallObserver:
    """Both methods run on the calling thread."""

    def handle_call(self, record: CallRecord) -> None:
        """Called before the driver, which may crash."""

    def handle_return(self, record: CallRecord) -> None:
        """Called after the driver has returned."""


_PROCESS_OBSERVERS: list[CallObserver] = []
_extension_platform: tuple[int, Version] | None = None


@contextmanager
def register_observer(observer: CallObserver) -> Iterator[None]:
    """Notify `observer` of every call in the block, from any thread."""
    _PROCESS_OBSERVERS.append(observer)
    try:
        yield
    finally:
        _PROCESS_OBSERVERS.remove(observer)


def get_handle(value: Any) -> Any:
    """Return the handle of an OpenCL object, and any other value unchanged."""
    return getattr(value, "int_ptr", value)


def find_entry_point(name: str) -> EntryPoint | None:
    return get_entry_points().get(name) or get_extension_entry_points().get(name)


def get_entry_point(name: str) -> EntryPoint:
    if (entry := find_entry_point(name)) is None:
        raise KeyError(f"'{name}' is not an OpenCL entry point")
    return entry


def _get_ctypes_type(c_type: str) -> Any:
    return ctypes.c_void_p if is_pointer(c_type) else np.ctypeslib.as_ctypes_type(get_dtype(c_type))


def _find_core_address(name: str) -> int:
    library = load_opencl_library()
    if (address := library.find_address(name)) is None:
        # A driver's own library must export each entry point of its version. An old loader is not the driver's fault.
        is_driver = library.path and not is_icd_loader(library.path)
        raise (Failure if is_driver else Skip)(f"{name} is not exported by {library}")
    return address


def select_platform(platform: int, version: Version) -> None:
    """Set the platform on which extension functions are looked up. A worker tests one device."""
    global _extension_platform
    _extension_platform = platform, version


def _find_extension_address(entry: EntryPoint, platform: int, version: Version) -> int:
    arguments: tuple[int, ...]
    if version < (1, 2):
        lookup, arguments = "clGetExtensionFunctionAddress", ()
    else:
        lookup, arguments = "clGetExtensionFunctionAddressForPlatform", (platform,)
    if not (address := call(lookup, *arguments, entry.name)):
        description = f"{lookup} returned NULL for {entry.name} of {entry.extension}"
        raise Failure(FailureDetail(description=description, subject=lookup))
    return int(address)


@cache
def _load_function(name: str, extension_platform: tuple[int, Version] | None) -> Callable[..., Any]:
    entry = get_entry_point(name)
    address = _find_extension_address(entry, *extension_platform) if extension_platform else _find_core_address(name)
    return_type = None if entry.returns == "void" else _get_ctypes_type(entry.returns)
    return ctypes.CFUNCTYPE(return_type, *map(_get_ctypes_type, entry.parameters.values()))(address)


def _to_c_argument(value: Any, c_type: str, host_arrays: list[Any]) -> Any:
    """Convert arrays to addresses, objects to handles, and strings and lists to C strings and arrays."""
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, str):
        value = value.encode(errors="surrogateescape")
    if isinstance(value, bytes):
        value = np.frombuffer(value + b"\0", np.uint8)
    if isinstance(value, list | tuple):
        element_type = c_type.removesuffix("*")
        size = get_dtype(element_type).itemsize
        items = [int(_to_c_argument(item, element_type, host_arrays) or 0) % (1 << 8 * size) for item in value]
        value = np.array(items, f"u{size}")
    if isinstance(value, np.ndarray):
        host_arrays.append(value)
        return value.ctypes.data
    return get_handle(value)


def call(name: str, *args: Any, observers: Sequence[CallObserver] = ()) -> Any:
    """Return the entry point's return value. `observers` get this call, in addition to those of `register_observer`."""
    entry = get_entry_point(name)
    function = _load_function(name, _extension_platform if entry.extension else None)
    host_arrays: list[Any] = []
    arguments = {
        parameter: _to_c_argument(value, c_type, host_arrays)
        for value, (parameter, c_type) in zip(args, entry.parameters.items(), strict=True)
    }
    record = CallRecord(entry, arguments, host_arrays, args, is_explicit=bool(observers))
    observers = (*_PROCESS_OBSERVERS, *observers)
    for observer in observers:
        observer.handle_call(record)
    record.result = function(*arguments.values())
    if entry.returns == "cl_int":
        record.code = record.result
    elif code_address := arguments.get("errcode_ret"):
        record.code = ctypes.c_int32.from_address(code_address).value
    for observer in observers:
        observer.handle_return(record)
    return record.result


def create_object(name: str, *args: Any) -> tuple[int | None, int]:
    """Return the handle and the error code. `args` are the arguments before `errcode_ret`."""
    code = np.array([UNWRITTEN_CODE], np.int32)
    return call(name, *args, code), int(code[0])


def describe_error_code(label: str, code: int) -> FailureDetail:
    """`label` is the entry point's name, optionally followed by an argument in parentheses."""
    name = get_error_name(code)
    return FailureDetail(
        FailureKind.ERROR_CODE, f"{label} failed with {name}", subject=label.partition("(")[0], actual=name
    )


def check_error_code(label: str, code: int) -> None:
    if code:
        raise DriverError(describe_error_code(label, code), code)


def call_checked(name: str, *args: Any) -> None:
    """Call an entry point that returns an error code, and raise DriverError unless that is CL_SUCCESS."""
    check_error_code(name, call(name, *args))


def query_info(name: str, *args: Any) -> bytes:
    """Return `param_value` of a clGet*Info entry point. `args` are the arguments up to `param_name`."""
    size = np.zeros(1, np.uintp)
    call_checked(name, *args, 0, None, size)
    if size[0] >= MAX_QUERY_SIZE:
        raise Failure(FailureDetail(description=f"{name}: param_value_size_ret is {size[0]}", subject=name))
    value = np.zeros(int(size[0]), np.uint8)
    if value.size:
        call_checked(name, *args, value.size, value, None)
    return value.tobytes()
