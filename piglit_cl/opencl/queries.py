"""Decodes the values of clGet*Info queries for the suite's own use. `cl.get` also checks their sizes."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from piglit_cl.core.errors import Failure
from piglit_cl.core.failure import FailureDetail, FailureKind, Phase
from piglit_cl.opencl import raw
from piglit_cl.opencl.c_types import get_dtype
from piglit_cl.spec import Query, get_constants, get_queries

_AT_LEAST_1 = "at least 1", lambda value: value >= 1
#: The values with which tests can compute sizes. The API tests check the specification's stricter minimums.
_USABLE_VALUES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "CL_DEVICE_ADDRESS_BITS": ("32 or 64", lambda bits: bits in (32, 64)),
    "CL_DEVICE_GLOBAL_MEM_SIZE": _AT_LEAST_1,
    "CL_DEVICE_MAX_COMPUTE_UNITS": _AT_LEAST_1,
    "CL_DEVICE_MAX_MEM_ALLOC_SIZE": _AT_LEAST_1,
    "CL_DEVICE_MAX_WORK_GROUP_SIZE": _AT_LEAST_1,
    "CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS": ("3 to 1024", lambda count: 3 <= count <= 1024),
    "CL_DEVICE_MAX_WORK_ITEM_SIZES": ("3 sizes of at least 1", lambda sizes: len(sizes) >= 3 and min(sizes) >= 1),
    "CL_DEVICE_MEM_BASE_ADDR_ALIGN": ("at most 2^27 bits", lambda bits: bits <= 1 << 27),
    "CL_KERNEL_WORK_GROUP_SIZE": _AT_LEAST_1,
}


def parse_query_type(query: Query) -> tuple[str, bool, int | None]:
    """Return the element type, whether the value is an array, and the array's length if that is fixed."""
    match = re.fullmatch(r"(.+?)(\[(\d*)\])?", query.type)
    assert match
    return match[1], bool(match[2]), int(match[3]) if match[3] else None


def decode_value(query: Query, data: bytes) -> Any:
    """Return an array as a list, a string as str, and a cl_name_version as (name, version)."""
    element_type, is_array, _ = parse_query_type(query)
    if element_type == "char":
        return _decode_string(data)
    dtype = get_dtype(element_type)
    values = np.frombuffer(data, dtype, len(data) // dtype.itemsize).tolist()
    if element_type == "cl_name_version":
        return [(_decode_string(name), version) for version, name in values]
    return values if is_array else values[0]


def _decode_string(data: bytes) -> str:
    return data.partition(b"\0")[0].decode(errors="replace")


def create_query_failure(name: str, expected: str, actual: object) -> Failure:
    description = f"{name}: expected {expected}, got {actual}"
    subject = get_queries()[name].entry_point
    return Failure(FailureDetail(FailureKind.WRONG_VALUE, description, Phase.CALL, subject, expected, str(actual)))


def query_value(name: str, *handles: raw.Handle) -> Any:
    """Return the value of a query such as "CL_DEVICE_NAME". Raise Failure if no test could use that value."""
    query = get_queries()[name]
    element_type, is_array, _ = parse_query_type(query)
    arguments = *handles, get_constants()[name]
    if is_array:
        data = raw.query_info(query.entry_point, *arguments)
    else:
        scalar = np.zeros(1, get_dtype(element_type))
        raw.check_error_code(
            f"{query.entry_point}({name})", raw.call(query.entry_point, *arguments, scalar.nbytes, scalar, None)
        )
        data = scalar.tobytes()
    value = decode_value(query, data)
    check_usable_value(name, value)
    return value


def check_usable_value(name: str, value: Any) -> None:
    """Raise Failure for a value that would otherwise cause an exception in a test, and so the status `error`."""
    if name in _USABLE_VALUES and not _USABLE_VALUES[name][1](value):
        raise create_query_failure(name, _USABLE_VALUES[name][0], value)
