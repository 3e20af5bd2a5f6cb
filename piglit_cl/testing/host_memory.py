"""Host memory for the pointer arguments and results of API calls."""

import ctypes
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from piglit_cl.numeric.types import Array

if TYPE_CHECKING:
    from piglit_cl.testing.api_fixture import ApiFixture

_PAGE_SIZE = 4096


def make_poisoned_values(cl: "ApiFixture", count: int, dtype: DTypeLike = np.uintp) -> Array:
    """Return `count` poisoned elements for an output parameter. The default type holds a handle or a size_t."""
    return cl.make_poisoned_array(count * np.dtype(dtype).itemsize).view(dtype)


def copy_page_aligned(data: Array, page_offset: int = 0) -> Array:
    """Return a copy of the bytes `data` that starts `page_offset` bytes after a page boundary."""
    allocation = np.zeros(data.size + 2 * _PAGE_SIZE, np.uint8)
    copy = allocation[(page_offset - allocation.ctypes.data) % _PAGE_SIZE :][: data.size]
    copy[:] = data
    return copy


def view_bytes(address: int, size: int) -> Array:
    """Return a writable view of `size` bytes at `address`, which must be accessible to the host."""
    return np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(address))
