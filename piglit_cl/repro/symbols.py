"""Converts a call's arguments to expressions: handles to variables, addresses to arrays, and limits to queries."""

import mmap
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from piglit_cl.numeric.types import SCALARS, Array
from piglit_cl.opencl import raw
from piglit_cl.opencl.c_types import get_dtype, get_struct_dtype, is_pointer
from piglit_cl.opencl.call_format import is_output_parameter
from piglit_cl.repro.expressions import Address, Compound, Derived, Expression, Operation, Unrepresentable, Variable
from piglit_cl.repro.host_memory import AddressSpace, Region, get_root_array
from piglit_cl.repro.steps import BinaryQuery, Step, Write
from piglit_cl.repro.traced_values import TracedInt, TracedText, remove_tracing
from piglit_cl.spec import get_structs

#: Where Linux puts the heap and mappings of a 64-bit process. Tests use smaller numbers as arbitrary pointers.
_ADDRESSES = range(1 << 36, 1 << 48)
#: Smaller numbers equal a value derived from a query too often by chance.
_MIN_MATCHED_VALUE = 32
_UNKNOWN_POINTER = Unrepresentable("the test passes an object or pointer that it got without the `cl` fixture")
_C_TYPES = {scalar.dtype: f"cl_{name}" for name, scalar in SCALARS.items()}


def get_c_type(dtype: np.dtype[Any]) -> str:
    return _C_TYPES.get(dtype, "cl_uchar")


def is_output_pointer(entry_point: str, name: str, c_type: str) -> bool:
    is_data = name == "param_value" or (name == "ptr" and entry_point.startswith("clEnqueueRead"))
    return c_type.endswith("*") and (is_data or is_output_parameter(entry_point, name))


class SymbolTable:
    def __init__(self, add_step: Callable[[Step], object]) -> None:
        self._add_step = add_step
        self.variable_count = 0
        self.memory = AddressSpace()
        self.handles: dict[int, Expression] = {}
        #: By value, what the current subtest computed from limits. numpy arrays lose the type TracedInt.
        self.derived_values: dict[int, Expression] = {}
        #: By the address that CL_PROGRAM_BINARIES filled.
        self.binaries: dict[int, BinaryQuery] = {}
        self._callbacks: dict[int, Variable] = {}
        #: The regions that the arguments of the current call refer to.
        self.used_regions: list[Region] = []

    def create_variable(self, name: str, c_type: str, length: int | None = None, page_offset: int = 0) -> Variable:
        self.variable_count += 1
        return Variable(self.variable_count - 1, name, c_type, length, page_offset)

    def convert_arguments(self, record: raw.CallRecord) -> dict[str, Expression]:
        entry, self.used_regions = record.entry, []
        arguments: dict[str, Expression] = {}
        for (name, c_type), value in zip(entry.parameters.items(), record.values):
            if name == "errcode_ret":
                arguments[name] = int(value is not None)
            elif name == "arg_value" and isinstance(value, np.ndarray) and entry.name == "clSetKernelArg":
                arguments[name] = self._convert_kernel_argument(value)
            else:
                arguments[name] = self.convert_value(value, c_type, name, is_output_pointer(entry.name, name, c_type))
        if entry.name == "clCreateProgramWithBinary":
            self._convert_binaries(record, arguments)
        elif entry.name == "clCreateProgramWithSource" and not record.is_explicit and b"\0" not in record.values[2][0]:
            arguments["lengths"] = 0  # So that a reader can edit the source.
        return arguments

    def convert_value(self, value: Any, c_type: str, name: str = "data", is_output: bool = False) -> Expression:
        element_type = c_type.removesuffix("*")
        if value is None:
            return 0
        if isinstance(value, TracedText):
            return value.variable
        if isinstance(value, str):
            return value.encode(errors="surrogateescape")
        if isinstance(value, bytes):
            is_text = element_type == "char" and b"\0" not in value and name != "binaries"
            return value if is_text else self._convert_array(np.frombuffer(value + b"\0", np.uint8), c_type, name)
        if isinstance(value, list | tuple | np.ndarray) and element_type in get_structs() and not is_output:
            return self._convert_struct(value, element_type)
        if isinstance(value, list | tuple):
            item_type = "cl_uint" if element_type == "void" else element_type
            return Compound(item_type, tuple(self._convert_item(item, item_type, name) for item in value))
        if isinstance(value, np.ndarray):
            if name == "buffer_create_info" and value.nbytes == 2 * get_dtype("size_t").itemsize:
                return self._convert_struct(value, "cl_buffer_region")
            return self._convert_array(value, c_type, name, is_output)
        if c_type == "callback" and hasattr(value, "parameters"):
            return self.get_callback_variable(value)
        value = raw.get_handle(value)
        if is_pointer(c_type):
            return self.convert_pointer(value)
        return self._convert_number(value, is_matched=name == "size" or name.endswith("_work_size"))

    def convert_pointer(self, value: int, unknown: Expression | None = _UNKNOWN_POINTER) -> Expression:
        """A `value` that looks like an address, but is no known one, gives `unknown`, or itself if that is None."""
        number = int(remove_tracing(value))
        if number in self.handles:
            return self.handles[number]
        if region := self.memory.find_region(number) if number > mmap.PAGESIZE else None:
            self.used_regions.append(region)
        if isinstance(value, TracedInt):
            return value.expression
        if region:
            return region.get_address(number - region.address)
        return unknown if unknown is not None and number in _ADDRESSES else number

    def get_callback_variable(self, callback: Any) -> Variable:
        """The name holds the letters of the parameters."""
        if callback.int_ptr not in self._callbacks:
            self._callbacks[callback.int_ptr] = self.create_variable(callback.parameters, "callback")
        return self._callbacks[callback.int_ptr]

    def _convert_number(self, value: Any, is_matched: bool) -> Expression:
        number = int(remove_tracing(value))
        if isinstance(value, TracedInt):
            return Derived(value.expression, number)
        if is_matched and number >= _MIN_MATCHED_VALUE and number in self.derived_values:
            return Derived(self.derived_values[number], number)
        return number

    def _convert_item(self, item: Any, c_type: str, name: str) -> Expression:
        if name == "properties" and int(remove_tracing(raw.get_handle(item) or 0)) in self.handles:
            return self.convert_pointer(raw.get_handle(item))
        return self.convert_value(item, c_type, name)

    def _convert_struct(self, value: Sequence[Any] | Array, c_type: str) -> Expression:
        members = get_structs()[c_type]
        if isinstance(value, np.ndarray):
            dtype = get_struct_dtype(c_type)
            if value.nbytes != dtype.itemsize:
                return self._convert_array(value, "void*", c_type.removeprefix("cl_"))
            value = np.frombuffer(value.tobytes(), dtype)[0].tolist()
        items = (
            self.convert_pointer(item or 0) if is_pointer(member_type) else self._convert_number(item, True)
            for item, member_type in zip(value, members.values())
        )
        return Compound(c_type, tuple(items), tuple(members))

    def _convert_kernel_argument(self, value: Array) -> Expression:
        data = value.tobytes()
        if len(data) not in (1, 2, 4, 8):
            return self._convert_array(value, "void*", "argument")
        number = int.from_bytes(data, "little")
        if number in self.handles:
            return Operation("&", (self.handles[number],))
        return Compound(get_c_type(np.dtype(f"u{len(data)}")), (self.convert_pointer(number, unknown=None),))

    def _convert_array(self, array: Array, c_type: str, name: str, is_output: bool = False) -> Expression:
        root = get_root_array(array)
        if not (region := self.memory.find_array_region(root)):
            element_type = c_type.removesuffix("*")
            if element_type in ("void", "char", *get_structs()) or root.nbytes % get_dtype(element_type).itemsize:
                element_type = get_c_type(root.dtype)
            length = max(root.nbytes // get_dtype(element_type).itemsize, 1)
            # A test that passes a part of its array as `host_ptr` may have chosen the alignment.
            page_offset = root.ctypes.data % mmap.PAGESIZE if name == "host_ptr" and root.nbytes > array.nbytes else 0
            variable = self.create_variable(name, element_type, length, page_offset)
            region = Region(variable, root.ctypes.data, root.nbytes, root)
            self.memory.add_region(region)
            region.snapshot = region.read_content()
            self.add_write(region, 0, region.snapshot, is_initial=True, is_output=is_output)
        self.used_regions.append(region)
        return region.get_address(array.ctypes.data - region.address)

    def add_write(
        self, region: Region, offset: int, data: bytes | None, is_initial: bool = False, is_output: bool = False
    ) -> None:
        """Handles and addresses in `data` become expressions."""
        pointers = {}
        if data and region.array is not None and offset == 0:
            words = np.frombuffer(data, np.uint64, len(data) // 8)
            for index in np.flatnonzero((words >= _ADDRESSES.start) & (words < _ADDRESSES.stop))[:1024].tolist():
                if not isinstance(pointer := self.convert_pointer(int(words[index]), unknown=None), int):
                    pointers[8 * index] = pointer
        self._add_step(Write(region.get_address(offset), data, pointers, is_initial, is_output))

    def _convert_binaries(self, record: raw.CallRecord, arguments: dict[str, Expression]) -> None:
        """Replace each binary that the driver made, and its length, by the result of a query."""
        values = dict(zip(record.entry.parameters, record.values))
        binaries, lengths = arguments["binaries"], arguments["lengths"]
        if not isinstance(binaries, Compound):
            return
        pointers, sizes = list(binaries.items), list(lengths.items) if isinstance(lengths, Compound) else []
        for index, binary in enumerate(values["binaries"]):
            # --compile-mode binary passes the last binary as bytes.
            key = binary.ctypes.data if isinstance(binary, np.ndarray) else next(reversed(self.binaries), None)
            if isinstance(binary, bytes | np.ndarray) and key and (query := self.binaries.get(key)):
                pointers[index] = Address(query.variable)
                if index < len(sizes) and remove_tracing(values["lengths"][index]) == len(binary):
                    sizes[index] = query.size_variable
        arguments["binaries"] = Compound(binaries.c_type, tuple(pointers))
        if isinstance(lengths, Compound):
            arguments["lengths"] = Compound(lengths.c_type, tuple(sizes))
