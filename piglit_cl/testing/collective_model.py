"""Host model of the work-group and sub-group reductions and scans (OpenCL C 6.15.16, 6.15.20)."""

import functools
from typing import Any

import numpy as np

from piglit_cl.numeric.types import Array, Scalar

COLLECTIVE_FORMS = ("reduce", "scan_inclusive", "scan_exclusive")
COLLECTIVE_OPERATIONS: dict[str, np.ufunc] = {
    "add": np.add,
    "mul": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


@functools.cache
def get_identity(operation: str, scalar: Scalar) -> Any:
    """Return the identity element of `operation`, as a numpy scalar."""
    highest, lowest = (np.inf, -np.inf) if scalar.is_float else (scalar.max, scalar.min)
    all_ones = -1 if scalar.is_signed else highest
    return scalar.dtype.type({"mul": 1, "min": highest, "max": lowest, "and": all_ones}.get(operation, 0))


def compute_collective(form: str, operation: str, values: Array, identity: Any, active: Array) -> Array:
    """Return the result of the reduction or scan `form` in each lane. Inactive lanes contribute `identity`."""
    scan: Array = COLLECTIVE_OPERATIONS[operation].accumulate(np.where(active, values, identity), dtype=values.dtype)
    if form == "reduce":
        return np.full_like(scan, scan[-1])
    return scan if form == "scan_inclusive" else np.concatenate([[identity], scan[:-1]])
