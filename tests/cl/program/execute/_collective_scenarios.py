"""The NDRanges and the sets of active lanes with which the collective functions are tested."""

from dataclasses import dataclass

import numpy as np

from piglit_cl.testing.ndrange import NDRange, fit_local_size, has_non_uniform_groups

#: Defines `item` and `local_id`, the linear global and local IDs.
LINEAR_IDS = """
    size_t item = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);
    size_t local_id = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
"""
PRAGMAS = "".join(
    f"#ifdef {name}\n#pragma OPENCL EXTENSION {name} : enable\n#endif\n"
    for name in ("cl_khr_fp16", "cl_khr_fp64", "cl_khr_subgroups")
)


@dataclass(frozen=True)
class GroupLayout:
    """`group_counts` full work-groups and `remainder` further work-items in each dimension."""

    local_size: tuple
    group_counts: tuple
    remainder: tuple = (0, 0, 0)

    def check_requirements(self, cl):
        if any(self.remainder) and not has_non_uniform_groups(cl):
            cl.skip("needs non-uniform work-groups")

    def fit_ndrange(self, cl, program, kernel_name):
        """Return the NDRange with this layout and a local size that the kernel can run with."""
        self.check_requirements(cl)
        local_size = fit_local_size(cl, program, kernel_name, self.local_size, "decrement")
        dimensions = zip(local_size, self.group_counts, self.remainder)
        return NDRange(tuple(size * count + remainder for size, count, remainder in dimensions), local_size)


def select_all_lanes(rng, group, pattern_index):
    return np.ones(group.size, bool)


def select_some_groups(rng, group, pattern_index):
    return np.full(group.size, pattern_index % 7 not in (0, 3))


def select_some_lanes(rng, group, pattern_index):
    lanes = group.lanes
    return (
        rng.random(group.size) < 0.5,
        lanes > 0,
        lanes % 2 == 1,
        lanes == rng.integers(group.size),
        lanes >= group.size // 2,
        rng.random(group.size) < 0.8,
        lanes < rng.integers(group.size),
    )[pattern_index % 7]


@dataclass(frozen=True)
class Scenario:
    name: str
    layouts: tuple
    #: Returns the mask of a WorkItemGroup's active lanes.
    select_lanes: object = select_all_lanes


ROUND_SIZE = Scenario("round size", (GroupLayout((128,), (2,)),))
ODD_SIZES = Scenario("odd sizes", (GroupLayout((37,), (2,)), GroupLayout((7, 3), (2, 1))))
#: For the functions that all work-items of a sub-group must call.
UNIFORM = (ROUND_SIZE, ODD_SIZES, Scenario("some sub-groups", ROUND_SIZE.layouts, select_some_groups))
#: For the functions that any subset of a sub-group may call.
NON_UNIFORM = (ROUND_SIZE, ODD_SIZES, Scenario("some work-items", (GroupLayout((37,), (5,)),), select_some_lanes))
MAX_SIZE_SOURCE = (
    PRAGMAS + "kernel void query(global uint *out) { if (!get_global_linear_id()) *out = get_max_sub_group_size(); }"
)


def query_cluster_sizes(cl):
    """Return the cluster sizes that do not exceed the maximum sub-group size of any NON_UNIFORM launch.

    A larger size is undefined behaviour, which a compiler may exploit even if the call is never reached.
    """
    program, max_sizes = cl.build(MAX_SIZE_SOURCE, language="2.0"), []
    for layout in (layout for scenario in NON_UNIFORM for layout in scenario.layouts):
        ndrange, out = layout.fit_ndrange(cl, program, "query"), cl.output(np.uint32, 1)
        cl.launch(program, "query", out, global_size=ndrange.global_size, local_size=ndrange.local_size)
        max_sizes.append(out.read()[0])
    return [size for size in (1, 2, 4, 8, 16, 32, 64, 128) if size <= max(1, min(max_sizes))]
