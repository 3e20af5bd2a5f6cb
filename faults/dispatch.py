"""Intercepts calls between the loader and the driver, in the driver's ICD dispatch table (cl_khr_icd)."""

import ctypes
import mmap
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from piglit_cl.opencl import raw
from piglit_cl.opencl.c_types import get_dtype, is_pointer
from piglit_cl.spec import EntryPoint, get_entry_points

#: The entry points in table order. "-" is the slot of an extension function.
_SLOTS = Path(__file__).with_name("slots.txt").read_text().split()
#: ctypes functions that must stay alive, because the driver may call them at any later time.
_PROCESS_LIFETIME_FUNCTIONS: list[object] = []


def map_array(address: int, dtype: Any, count: int = 1) -> Any:
    """Return the memory at `address` as a writable array."""
    return np.frombuffer((ctypes.c_char * (count * np.dtype(dtype).itemsize)).from_address(address), dtype)


def get_function_address(function: Any) -> int:
    _PROCESS_LIFETIME_FUNCTIONS.append(function)
    return ctypes.cast(function, ctypes.c_void_p).value or 0


class InterceptedCall:
    """A call from the loader to the driver. Pointers and handles are integers, and NULL is 0."""

    def __init__(self, table: "DispatchTable", entry: EntryPoint, args: Iterable[int]) -> None:
        self.table, self.entry = table, entry
        self.args = dict(zip(entry.parameters, args))
        self.return_value: Any = 0

    def dispatch_to_driver(self, **changes: Any) -> None:
        self.return_value = self.table.call_driver(self.entry.name, *(self.args | changes).values())

    @property
    def code(self) -> int | None:
        """The error code, or None if the call has no way to return one."""
        if self.entry.returns == "cl_int":
            return self.return_value
        return int(map_array(self.args["errcode_ret"], np.int32)[0]) if self.args.get("errcode_ret") else None

    @code.setter
    def code(self, code: int) -> None:
        if self.entry.returns == "cl_int":
            self.return_value = code
        else:
            map_array(self.args["errcode_ret"], np.int32)[0] = code


@cache
def _get_prototype(name: str) -> Any:
    def get_ctype(name: str) -> Any:
        return ctypes.c_size_t if is_pointer(name) else np.ctypeslib.as_ctypes_type(get_dtype(name))

    entry = get_entry_points()[name]
    returns = None if entry.returns == "void" else get_ctype(entry.returns)
    return ctypes.CFUNCTYPE(returns, *map(get_ctype, entry.parameters.values()))


class DispatchTable:
    def __init__(self, device: int) -> None:
        """Every handle starts with the table's address."""
        self.device = device
        address = int(map_array(device, np.uintp)[0])
        self._slots = map_array(address, np.uintp, len(_SLOTS))
        self._originals = {name: int(slot) for name, slot in zip(_SLOTS, self._slots) if slot and name != "-"}
        self._functions = {name: _get_prototype(name)(slot) for name, slot in self._originals.items()}
        page_offset = address % mmap.PAGESIZE
        start, size = ctypes.c_size_t(address - page_offset), ctypes.c_size_t(page_offset + self._slots.nbytes)
        if ctypes.CDLL(None).mprotect(start, size, mmap.PROT_READ | mmap.PROT_WRITE):
            raise OSError("the driver's dispatch table cannot be made writable")

    @property
    def names(self) -> list[str]:
        return list(self._originals)

    def call_driver(self, name: str, *args: Any) -> Any:
        """Call the driver's original function `name`. Arrays are passed by address."""
        return self._functions[name](*(arg.ctypes.data if isinstance(arg, np.ndarray) else arg for arg in args))

    @contextmanager
    def install_hook(self, names: Iterable[str], hook: Callable[[InterceptedCall], None]) -> Iterator[None]:
        """Route calls to `names` through `hook`, which must dispatch each call or set its result.

        The first exception that `hook` raises is raised again when the block exits.
        """
        errors: list[Exception] = []
        hooked_names, load_function = set(names), raw._load_function

        def call_hook(entry: EntryPoint, *args: int | None) -> Any:
            call = InterceptedCall(self, entry, (arg or 0 for arg in args))
            try:
                hook(call)
            except Exception as error:
                errors.append(error)
            return call.return_value

        def load_hooked_function(key: str, platform: Any) -> Callable[..., Any]:
            """An extension function has no slot, so it is intercepted in the binding."""
            function, entry = load_function(key, platform), raw.get_entry_point(key)
            if not (entry.extension and entry.name in hooked_names):
                return function
            self._functions[entry.name] = function
            return partial(call_hook, entry)

        slot_indices = {name: _SLOTS.index(name) for name in hooked_names if name in get_entry_points()}
        for name, slot_index in slot_indices.items():
            interceptor = _get_prototype(name)(partial(call_hook, get_entry_points()[name]))
            self._slots[slot_index] = get_function_address(interceptor)
        try:
            with patch.object(raw, "_load_function", load_hooked_function):
                yield
        finally:
            for name, slot_index in slot_indices.items():
                self._slots[slot_index] = self._originals[name]
        if errors:
            raise errors[0]
