"""Host model of the work-items that take part in one collective call: a work-group or a sub-group."""

import math
from dataclasses import dataclass, replace

import numpy as np

from piglit_cl.core.errors import Failure
from piglit_cl.numeric.types import Array
from piglit_cl.testing.ndrange import NDRange


@dataclass(frozen=True)
class WorkItemGroup:
    """Each array has an element for each lane: each linear local ID of a work-group, or sub-group local ID."""

    #: Linear IDs within the NDRange, and within the work-group.
    global_ids: Array
    local_ids: Array
    #: The enqueued work-group size, or get_max_sub_group_size().
    max_size: int
    #: Whether each lane makes the call.
    active: Array
    #: Numbers the groups across launches, so that input generators can cycle through their patterns.
    pattern_index: int = 0

    @classmethod
    def from_ids(cls, global_ids: Array, local_ids: Array, max_size: int) -> "WorkItemGroup":
        """Return a group in which all lanes are active."""
        return cls(global_ids, local_ids, max_size, np.ones(len(global_ids), bool))

    @property
    def size(self) -> int:
        return len(self.global_ids)

    @property
    def lanes(self) -> Array:
        return np.arange(self.size)

    def with_active_lanes(self, active: Array, pattern_index: int) -> "WorkItemGroup":
        return replace(self, active=active, pattern_index=pattern_index)


def split_into_work_groups(ndrange: NDRange) -> list[WorkItemGroup]:
    max_size = math.prod(ndrange.local_size)
    return [WorkItemGroup.from_ids(ids, np.arange(len(ids)), max_size) for ids in ndrange.list_work_groups()]


def split_into_sub_groups(
    ndrange: NDRange, sub_group_ids: Array, lanes: Array, max_sizes: Array
) -> list[WorkItemGroup]:
    """The arrays hold get_sub_group_id(), get_sub_group_local_id() and get_max_sub_group_size() by linear global ID.

    Raises Failure if the lanes of a sub-group are not consecutive from 0, or exceed its maximum size.
    """
    groups = []
    for work_group in ndrange.list_work_groups():
        for sub_group_id in np.unique(sub_group_ids[work_group]):
            local_ids = np.flatnonzero(sub_group_ids[work_group] == sub_group_id)
            local_ids = local_ids[np.argsort(lanes[work_group[local_ids]])]
            global_ids = work_group[local_ids]
            max_size = int(max_sizes[global_ids[0]])
            if not np.array_equal(lanes[global_ids], np.arange(len(global_ids))) or len(global_ids) > max_size:
                raise Failure(
                    f"{ndrange}: expected the local IDs of sub-group {sub_group_id} to count from 0 and to stay below "
                    f"the maximum size {max_size}, got {lanes[global_ids][:32].tolist()}"
                )
            groups.append(WorkItemGroup.from_ids(global_ids, local_ids, max_size))
    return groups
