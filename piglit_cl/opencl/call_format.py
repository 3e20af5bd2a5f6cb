"""Renders an OpenCL call as one line of text. The text has no addresses, so it is the same in every run."""

import json
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from piglit_cl.opencl.c_types import get_dtype, get_struct_dtype, is_pointer
from piglit_cl.opencl.raw import CallRecord
from piglit_cl.spec import get_constants, get_structs

_MAX_ITEM_COUNT, _MAX_STRING_LENGTH = 8, 60
#: Enumerants from this value on are unique across types. Lower values are flags, or depend on the type.
_FIRST_ENUMERANT = 0x900
_MEM_FLAGS = (
    "MEM_READ_WRITE MEM_WRITE_ONLY MEM_READ_ONLY MEM_USE_HOST_PTR MEM_ALLOC_HOST_PTR MEM_COPY_HOST_PTR "
    "MEM_HOST_WRITE_ONLY MEM_HOST_READ_ONLY MEM_HOST_NO_ACCESS MEM_SVM_FINE_GRAIN_BUFFER MEM_SVM_ATOMICS "
    "MEM_KERNEL_READ_AND_WRITE"
)
#: By bit-field type, the names of its flags without `CL_`.
_FLAGS = {
    "cl_mem_flags": _MEM_FLAGS,
    "cl_svm_mem_flags": _MEM_FLAGS,
    "cl_map_flags": "MAP_READ MAP_WRITE MAP_WRITE_INVALIDATE_REGION",
    "cl_mem_migration_flags": "MIGRATE_MEM_OBJECT_HOST MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED",
    "cl_command_queue_properties": (
        "QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE QUEUE_PROFILING_ENABLE QUEUE_ON_DEVICE QUEUE_ON_DEVICE_DEFAULT"
    ),
    "cl_device_type": (
        "DEVICE_TYPE_ALL DEVICE_TYPE_DEFAULT DEVICE_TYPE_CPU DEVICE_TYPE_GPU DEVICE_TYPE_ACCELERATOR DEVICE_TYPE_CUSTOM"
    ),
}
#: Pointer parameters that the driver writes, besides those whose name ends in `_ret`. Their content is not shown.
_OUTPUT_PARAMETERS = frozenset(
    "event platforms out_devices kernels image_formats image_row_pitch image_slice_pitch old_properties "  # noqa: SIM905
    "binary_status num_platforms num_devices num_image_formats host_timestamp device_timestamp "
    "suggested_local_work_size sync_point mutable_handle".split()
)


def format_call(record: CallRecord) -> str:
    """Return text such as `clFinish(command_queue=<cl_command_queue>)`.

    Only the arrays in `record.host_arrays` are read, so an invalid pointer is safe.
    """
    formatter = _ArgumentFormatter(record.host_arrays)
    arguments = (
        f"{name}={formatter.format_value(c_type, record.arguments[name], is_output_parameter(record.entry.name, name))}"
        for name, c_type in record.entry.parameters.items()
    )
    return f"{record.entry.name}({', '.join(arguments)})"


def is_output_parameter(entry_point: str, parameter: str) -> bool:
    is_device_list = parameter == "devices" and entry_point.startswith("clGet")
    return is_device_list or parameter in _OUTPUT_PARAMETERS or parameter.endswith("_ret")


@cache
def get_enumerant_names() -> dict[int, str]:
    """Return the name of each enumerant by value. A core name takes precedence over an extension's alias."""
    names: dict[int, str] = {}
    for name, value in get_constants().items():
        if _FIRST_ENUMERANT <= value <= 0xFFFF and not name.startswith(("CL_MEM_KERNEL_READ", "CL_MEM_SVM_ATOMICS")):
            earlier = names.setdefault(value, name)
            names[value] = name if earlier.startswith(name) else earlier
    return names


def _format_flags(c_type: str, value: int) -> str:
    names = []
    for name in _FLAGS[c_type].split():
        if value & (bits := get_constants()[f"CL_{name}"]) == bits:
            names.append(f"CL_{name}")
            value &= ~bits
    return " | ".join([*names, hex(value)] if value else names) or "0"


def format_number(c_type: str, value: int) -> str:
    if c_type in _FLAGS:
        return _format_flags(c_type, value)
    if c_type == "cl_bool" and value in (0, 1):
        return "CL_TRUE" if value else "CL_FALSE"
    if c_type.startswith("cl_") and c_type not in ("cl_int", "cl_uint", "cl_long", "cl_ulong") and value > 9:
        return get_enumerant_names().get(value) or hex(value)
    return hex(value) if value >= 1 << 32 else str(value)


def _format_list(items: Iterable[str], is_truncated: bool = False) -> str:
    return "{" + ", ".join([*items, *["..."] * is_truncated]) + "}"


def _format_properties(values: list[int]) -> str:
    """A property's value can be a handle."""
    items = []
    for key, value in zip([0, *values], values):
        if get_enumerant_names().get(key) == "CL_QUEUE_PROPERTIES":
            items.append(_format_flags("cl_command_queue_properties", value))
        else:
            is_address = value >= 1 << 32 or (value and get_enumerant_names().get(key) == "CL_CONTEXT_PLATFORM")
            items.append("<pointer>" if is_address else get_enumerant_names().get(value) or str(value))
    return _format_list(items)


class _ArgumentFormatter:
    def __init__(self, host_arrays: Iterable[Any]) -> None:
        self._arrays_by_address = {array.ctypes.data: array for array in host_arrays if array.flags.c_contiguous}

    def format_value(self, c_type: str, value: Any, is_output: bool = False) -> str:
        if not is_pointer(c_type):
            return format_number(c_type, int(value or 0)) if isinstance(value, int | np.integer | None) else str(value)
        if not value:
            return "NULL"
        if not c_type.endswith("*"):
            return f"<{c_type}>"
        array = self._arrays_by_address.get(value) if isinstance(value, int) else None
        if array is None or is_output or c_type == "void*":
            return "<pointer>"
        return self._format_array(c_type.removesuffix("*"), array.reshape(-1).view(np.uint8))

    def _format_array(self, element_type: str, data: Any) -> str:
        if element_type == "char":
            text = data[: _MAX_STRING_LENGTH + 1].tobytes().partition(b"\0")[0]
            return json.dumps(text[:_MAX_STRING_LENGTH].decode(errors="replace")) + "..." * (
                len(text) > _MAX_STRING_LENGTH
            )
        if get_structs().get(element_type):
            return self._format_struct(element_type, data)
        dtype = get_dtype(element_type)
        values = data[: len(data) // dtype.itemsize * dtype.itemsize].view(dtype)
        if "propert" in element_type:
            return _format_properties(values[: 4 * _MAX_ITEM_COUNT].tolist())
        items = (self.format_value(element_type, value) for value in values[:_MAX_ITEM_COUNT].tolist())
        return _format_list(items, len(values) > _MAX_ITEM_COUNT)

    def _format_struct(self, struct_type: str, data: Any) -> str:
        """Members that are 0 are omitted, as in a designated initializer."""
        members, dtype = get_structs()[struct_type], get_struct_dtype(struct_type)
        is_flat = not any("[" in c_type or c_type in get_structs() for c_type in members.values())
        if len(data) < dtype.itemsize or not is_flat:
            return "<pointer>"
        values = data[: dtype.itemsize].view(dtype)[0].tolist()
        items = [
            f".{name}={self.format_value(c_type, value)}"
            for (name, c_type), value in zip(members.items(), values)
            if value
        ]
        return _format_list(items or ["0"])
