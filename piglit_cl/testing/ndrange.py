"""The host model of an NDRange, and the choice of a local size that a kernel can run with."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from piglit_cl.numeric.types import Array
from piglit_cl.opencl.raw import Handle
from piglit_cl.testing.fixture import Fixture

Size = tuple[int, ...]
#: A work-item function and its dimension argument, or None if it takes no argument.
WorkItemQuery = tuple[str, int | None]


def format_size(size: Sequence[int]) -> str:
    return "x".join(map(str, size))


def pad_size(size: Sequence[int] | None, fill_value: int) -> Size:
    """Extend `size` to three dimensions with `fill_value`."""
    return (*(size or ()), fill_value, fill_value, fill_value)[:3]


@dataclass(frozen=True)
class NDRange:
    """The index space of a launch. A remainder of `global_size` makes smaller work-groups at the upper boundary."""

    global_size: Sequence[int]
    local_size: Sequence[int]
    offset: Sequence[int] | None = None

    def __str__(self) -> str:
        return f"global size {tuple(self.global_size)}, local size {tuple(self.local_size)}"

    @property
    def work_item_count(self) -> int:
        return math.prod(self.global_size)

    @property
    def is_uniform(self) -> bool:
        return not any(size % local for size, local in zip(self.global_size, self.local_size))

    def compute_work_item_values(self) -> dict[WorkItemQuery, Array]:
        """Return the result of each work-item function (OpenCL C 6.15.1), indexed by linear global ID."""
        size, local, offset = pad_size(self.global_size, 1), pad_size(self.local_size, 1), pad_size(self.offset, 0)
        indices = np.indices(size[::-1], np.uint64).reshape(3, -1)[::-1]
        values: dict[WorkItemQuery, Array | int] = {
            ("get_work_dim", None): len(self.global_size),
            ("get_global_linear_id", None): np.arange(self.work_item_count),
        }
        local_linear_id: Array = np.zeros(self.work_item_count, np.uint64)
        for dimension in (2, 1, 0):
            group_id, local_id = np.divmod(indices[dimension], np.uint64(local[dimension]))
            group_size = np.minimum(local[dimension], size[dimension] - group_id * local[dimension])
            local_linear_id = local_linear_id * group_size + local_id
            values |= {
                ("get_global_size", dimension): size[dimension],
                ("get_global_id", dimension): indices[dimension] + np.uint64(offset[dimension]),
                ("get_local_size", dimension): group_size,
                ("get_enqueued_local_size", dimension): local[dimension],
                ("get_local_id", dimension): local_id,
                ("get_num_groups", dimension): -(-size[dimension] // local[dimension]),
                ("get_group_id", dimension): group_id,
                ("get_global_offset", dimension): offset[dimension],
            }
        values["get_local_linear_id", None] = local_linear_id
        return {query: np.broadcast_to(value, self.work_item_count) for query, value in values.items()}

    def list_work_groups(self) -> list[Array]:
        """Return the linear global IDs of each work-group, by linear local ID. Dimension 0 varies fastest."""
        ids = np.arange(self.work_item_count).reshape(self.global_size[::-1])
        steps = self.local_size[::-1]
        group_counts = [-(-size // step) for size, step in zip(ids.shape, steps)]
        return [
            ids[tuple(slice(index * step, (index + 1) * step) for index, step in zip(group_id, steps))].ravel()
            for group_id in np.ndindex(*group_counts)
        ]


def fit_local_size(
    cl: Fixture,
    program: Handle,
    kernel_name: str,
    local_size: Sequence[int],
    strategy: Literal["halve", "decrement", "power_of_two"] = "halve",
) -> Size:
    """Reduce `local_size` to CL_DEVICE_MAX_WORK_ITEM_SIZES, and then to the kernel's CL_KERNEL_WORK_GROUP_SIZE.

    Each step halves or decrements the largest dimension. "power_of_two" rounds each dimension down, then halves.
    """
    max_group_size = cl.get_max_group_size(program, kernel_name)
    size = [min(pair) for pair in zip(local_size, cl.limits.max_work_item_sizes)]
    if strategy == "power_of_two":
        size = [1 << extent.bit_length() - 1 for extent in size]
    while math.prod(size) > max_group_size:
        largest = max(size)
        size[size.index(largest)] = largest - 1 if strategy == "decrement" else largest // 2
    return tuple(size)


def has_opencl_c_2(cl: Fixture) -> bool:
    return max(cl.info.languages) >= (2, 0)


def has_non_uniform_groups(cl: Fixture) -> bool:
    """Whether programs in OpenCL C 2.0 or later can run with non-uniform work-groups."""
    return has_opencl_c_2(cl) and (cl.info.version < (3, 0) or bool(cl.limits.non_uniform_work_group_support))


def require_non_uniform_groups(cl: Fixture) -> None:
    if not has_non_uniform_groups(cl):
        cl.skip("needs non-uniform work-groups")


def require_local_memory(cl: Fixture, byte_count: int) -> None:
    if byte_count > cl.limits.local_mem_size:
        cl.skip(f"needs {byte_count} bytes of local memory")
