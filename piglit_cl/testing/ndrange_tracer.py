"""A kernel that records the results of the work-item functions (OpenCL C 6.15.1) in each work-item."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from piglit_cl.numeric.types import Array
from piglit_cl.opencl.raw import Handle
from piglit_cl.testing.fixture import Fixture
from piglit_cl.testing.ndrange import NDRange, WorkItemQuery, pad_size

#: The functions that take a dimension, and their result for a dimension that is not in use.
OUT_OF_RANGE_RESULTS = {
    "get_global_size": 1,
    "get_global_id": 0,
    "get_local_size": 1,
    "get_enqueued_local_size": 1,
    "get_local_id": 0,
    "get_num_groups": 1,
    "get_group_id": 0,
    "get_global_offset": 0,
}
WORK_ITEM_FUNCTIONS = [*OUT_OF_RANGE_RESULTS, "get_work_dim", "get_global_linear_id", "get_local_linear_id"]
OPENCL_C_2_FUNCTIONS = {"get_enqueued_local_size", "get_global_linear_id", "get_local_linear_id"}

#: Maps the source text of a call to its results, indexed by linear global ID.
WorkItemTrace = dict[str, Array]

# `range` holds the offset and the global size. A work-item outside them writes only to the last element of `visits`.
_SOURCE = """
kernel void trace(global uint *out, global uint *visits, global const uint *range, global const uint *dimension)
{{
    global const size_t *start = (global const size_t *)range, *size = start + 3;
    size_t x = get_global_id(0) - start[0], y = get_global_id(1) - start[1], z = get_global_id(2) - start[2];
    if (x >= size[0] || y >= size[1] || z >= size[2]) {{
        visits[size[0] * size[1] * size[2]] = 1;
        return;
    }}
    size_t item = (z * size[1] + y) * size[0] + x;
    global size_t *row = (global size_t *)out + item * {column_count};
    visits[item] += 1;
    {stores}
}}
"""


def get_size_dtype(cl: Fixture) -> np.dtype[Any]:
    """Return the device's size_t."""
    return np.dtype(f"u{cl.limits.address_bits // 8}")


def list_work_item_functions(cl: Fixture, is_opencl_c_2: bool) -> list[str]:
    """Return the functions of OpenCL C 2.0, or else those of the device's OpenCL C 1.x."""
    if is_opencl_c_2:
        return WORK_ITEM_FUNCTIONS
    absent = OPENCL_C_2_FUNCTIONS | ({"get_global_offset"} if cl.info.language < (1, 1) else set())
    return [function for function in WORK_ITEM_FUNCTIONS if function not in absent]


class NDRangeTracer:
    """Generates the kernel, creates its arguments and checks its output. The caller builds `source`.

    Each function with a dimension is called once per format string in `dimension_formats`: "{}" passes a constant,
    and "dimension[{}]" a value loaded from a buffer.
    """

    kernel_name = "trace"

    def __init__(self, cl: Fixture, functions: Iterable[str], dimension_formats: Sequence[str] = ("{}",)) -> None:
        self._cl = cl
        self._queries: dict[str, WorkItemQuery] = {}
        for function in functions:
            if function in OUT_OF_RANGE_RESULTS:
                self._queries |= {
                    f"{function}({text.format(dimension)})": (function, dimension)
                    for text in dimension_formats
                    for dimension in range(3)
                }
            else:
                self._queries[f"{function}()"] = function, None
        stores = "\n    ".join(f"row[{column}] = {call};" for column, call in enumerate(self._queries))
        self.source = _SOURCE.format(column_count=len(self._queries), stores=stores)

    def create_arguments(self, global_size: Sequence[int], offset: Sequence[int] | None = None) -> tuple[Any, ...]:
        """Return the kernel's arguments. No access is out of bounds, whatever range the kernel is enqueued with."""
        cl, item_count, size_dtype = self._cl, math.prod(global_size), get_size_dtype(self._cl)
        return (
            cl.output(size_dtype, item_count * len(self._queries)),
            cl.guarded(np.zeros(item_count + 1, np.uint32)),
            cl.buffer(np.array(pad_size(offset, 0) + pad_size(global_size, 1), size_dtype)),
            cl.buffer(np.arange(3, dtype=np.uint32)),
        )

    def record_trace(
        self, launch: Callable[..., object], global_size: Sequence[int], offset: Sequence[int] | None = None
    ) -> WorkItemTrace:
        """Call `launch(*arguments)` to run the kernel, and check that each work-item of the range ran exactly once."""
        out, visits, *_ = arguments = self.create_arguments(global_size, offset)
        launch(*arguments)
        counts = visits.read()
        self._cl.check(not counts[-1], f"a work-item has a global ID outside {global_size} at the offset {offset}")
        self._cl.check_equal(counts[:-1], 1, "runs of each work-item")
        return dict(zip(self._queries, out.read().reshape(-1, len(self._queries)).T))

    def launch_program(
        self,
        program: Handle,
        global_size: Sequence[int],
        local_size: Sequence[int] | None,
        offset: Sequence[int] | None = None,
    ) -> WorkItemTrace:
        """Call `record_trace` with `cl.launch` of a program built from `source`."""
        launch = partial(
            self._cl.launch, program, self.kernel_name, global_size=global_size, local_size=local_size, offset=offset
        )
        return self.record_trace(launch, global_size, offset)

    def check_trace(self, trace: WorkItemTrace, ndrange: NDRange, function: str | None = None) -> None:
        """Compare the results of `function`, or of all functions, with the model of `ndrange`."""
        expected = ndrange.compute_work_item_values()
        for call, query in self._queries.items():
            if function in (None, query[0]):
                self._cl.check_equal(trace[call], expected[query], f"{call} of work-item")
