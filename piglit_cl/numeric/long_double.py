"""Long double functions that numpy lacks."""

import ctypes
import platform
from collections.abc import Callable
from functools import cache
from importlib import import_module

import numpy as np

from piglit_cl.core.errors import TestError
from piglit_cl.numeric.types import Array

#: Whether long double is glibc's, with more digits and more range than double, as on x86-64 and 64-bit Arm.
HAS_EXTENDED = platform.libc_ver()[0] == "glibc" and np.finfo(np.longdouble).maxexp == 16384
#: Whether it is the x87's format, which the processor implements. The 128-bit format of 64-bit Arm is software.
IS_X87 = np.finfo(np.longdouble).nmant == 63
#: The rounding errors of a sum, and of a product that is up to twice as large, are 3 * 2**-64 at most.
FMA_ERROR = 2.0**-62

#: The index of PyUFunc_g_g in numpy's table of C functions. Compiled extensions depend on it, so it is stable.
_UNARY_LOOP_INDEX = 7
#: Veltkamp's constant, which splits a long double so that its upper part has 26 bits.
_SPLITTER = np.ldexp(np.longdouble(1), np.finfo(np.longdouble).nmant + 1 - 26) + 1


@cache
def _load_unary_loop() -> Callable[..., None]:
    """Return numpy's loop that applies a C function of one long double to an array."""
    prototype = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_void_p), ctypes.py_object, ctypes.c_char_p)
    get_pointer = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))
    table = get_pointer(import_module("numpy._core._multiarray_umath")._UFUNC_API, None)
    loop = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4)(table[_UNARY_LOOP_INDEX])
    if _run_loop(loop, "sqrtl", np.array([2]))[0] != np.sqrt(np.longdouble(2)):
        raise TestError(f"the long double loop of numpy {np.__version__} is unusable, so references would be wrong")
    return loop


def _run_loop(loop: Callable[..., None], name: str, values: Array) -> Array:
    values = np.ascontiguousarray(values, np.longdouble)
    results = np.empty_like(values)
    addresses = (ctypes.c_void_p * 2)(values.ctypes.data, results.ctypes.data)
    count, strides = ctypes.c_ssize_t(values.size), (ctypes.c_ssize_t * 2)(values.itemsize, values.itemsize)
    loop(addresses, ctypes.byref(count), strides, ctypes.CDLL("libm.so.6")[name])
    return results


def apply_libm_function(name: str, values: Array) -> Array:
    """Apply glibc's function `name`, such as "erfl". A call through ctypes would round each result to double."""
    return _run_loop(_load_unary_loop(), name, values)


def _split_significand(values: Array) -> tuple[Array, Array]:
    scaled = values * _SPLITTER
    upper = scaled - (scaled - values)
    return upper, values - upper


def compute_fma(a: Array, b: Array, c: Array) -> Array:
    """Return a * b + c with a relative error of at most FMA_ERROR. The arguments are doubles, cast to long double."""
    product = a * b
    total = product + c
    if IS_X87:  # Otherwise the product is exact.
        # A sum that cancels is exact, and magnifies the product's rounding error, which Dekker's algorithm gives.
        cases = np.flatnonzero(np.abs(product) > 2 * np.abs(total))
        (a_upper, a_lower), (b_upper, b_lower) = _split_significand(a[cases]), _split_significand(b[cases])
        total[cases] += (a_upper * b_upper - product[cases]) + a_upper * b_lower + a_lower * b_upper + a_lower * b_lower
    return total
