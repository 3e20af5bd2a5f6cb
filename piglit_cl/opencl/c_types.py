"""OpenCL's C types, as numpy types."""

from functools import cache
from typing import Any

import numpy as np

from piglit_cl.spec import get_structs, get_underlying_type

_DTYPES: dict[str, Any] = {
    **{f"{sign}int{bits}_t": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "char": np.uint8,
    "int": np.int32,
    "unsigned int": np.uint32,
    "float": np.float32,
    "double": np.float64,
    "size_t": np.uintp,
    "intptr_t": np.intp,
    "void*": np.uintp,
    "cl_name_version": [("version", np.uint32), ("name", "S64")],
}


@cache
def is_pointer(c_type: str) -> bool:
    """Handles and callbacks are pointers too."""
    return get_underlying_type(c_type) == "void*"


@cache
def get_dtype(c_type: str) -> np.dtype[Any]:
    """A list that is passed as `void *` or as a pointer to a struct has 32-bit elements."""
    return np.dtype(_DTYPES.get(get_underlying_type(c_type), np.uint32))


@cache
def get_struct_dtype(c_type: str) -> np.dtype[Any]:
    """Valid only for a struct whose members are scalars and pointers."""
    return np.dtype([(name, get_dtype(member_type)) for name, member_type in get_structs()[c_type].items()], align=True)
