"""The work-item functions for sub-groups (OpenCL C 6.15.1), and the rules of the mapping (API 3.2.1).

The device chooses the mapping. Each result is compared with the count of the work-items that it describes.
"""

import functools

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.testing.work_item_groups import split_into_sub_groups

from ._collective_scenarios import LINEAR_IDS, PRAGMAS, GroupLayout

QUERIES = (
    "get_sub_group_id",
    "get_sub_group_local_id",
    "get_max_sub_group_size",
    "get_sub_group_size",
    "get_num_sub_groups",
    "get_enqueued_num_sub_groups",
)
STORES = "".join(f"    out[{len(QUERIES)} * item + {index}] = {query}();\n" for index, query in enumerate(QUERIES))
SOURCE = f"{PRAGMAS}kernel void query(global uint *out)\n{{{LINEAR_IDS}{STORES}}}\n"
LAYOUTS = {
    "one work-item": GroupLayout((1,), (1,)),
    "round size": GroupLayout((256,), (3,)),
    "odd size": GroupLayout((67,), (3,)),
    "2D": GroupLayout((20, 3), (2, 2)),
    "3D": GroupLayout((4, 3, 5), (2, 1, 2)),
    "non-uniform 1D": GroupLayout((67,), (2,), (21,)),
    "non-uniform 2D": GroupLayout((16, 4), (2, 1), (5, 3)),
}


def run_queries(cl, program, ndrange):
    out = cl.output(np.uint32, ndrange.work_item_count * len(QUERIES))
    cl.launch(program, "query", out, global_size=ndrange.global_size, local_size=ndrange.local_size)
    return dict(zip(QUERIES, out.read().reshape(ndrange.work_item_count, -1).T))


def find_sub_groups(ndrange, results):
    return split_into_sub_groups(ndrange, *(results[query] for query in QUERIES[:3]))


def check_ids(cl, ndrange, results):
    find_sub_groups(ndrange, results)
    for group in ndrange.list_work_groups():
        ids = np.unique(results["get_sub_group_id"][group])
        cl.check_equal(ids, np.arange(len(ids)), f"{ndrange}: the sub-group IDs of a work-group")


def check_size(cl, ndrange, results):
    for group in find_sub_groups(ndrange, results):
        cl.check_equal(results["get_sub_group_size"][group.global_ids], group.size, f"{ndrange}: get_sub_group_size")


def check_max_size(cl, ndrange, results):
    """The maximum may exceed every sub-group's size, for example if the work-group is narrower than the SIMD width."""
    max_size, largest = (
        results["get_max_sub_group_size"],
        max(group.size for group in find_sub_groups(ndrange, results)),
    )
    cl.check(
        max_size.min() >= largest, f"{ndrange}: expected a maximum size of at least {largest}, got {max_size.min()}"
    )
    cl.check_equal(max_size, max_size[0], f"{ndrange}: get_max_sub_group_size")


def count_sub_groups(group, results):
    return len(np.unique(results["get_sub_group_id"][group]))


def check_count(cl, ndrange, results):
    for group in ndrange.list_work_groups():
        cl.check_equal(
            results["get_num_sub_groups"][group], count_sub_groups(group, results), f"{ndrange}: get_num_sub_groups"
        )


def check_enqueued_count(cl, ndrange, results):
    expected = count_sub_groups(ndrange.list_work_groups()[0], results)
    cl.check_equal(results["get_enqueued_num_sub_groups"], expected, f"{ndrange}: get_enqueued_num_sub_groups")


def check_equal_sizes(cl, ndrange, results):
    find_sub_groups(ndrange, results)
    for group in ndrange.list_work_groups():
        sizes = np.unique(results["get_sub_group_id"][group], return_counts=True)[1]
        cl.check(
            np.all(sizes[:-1] == sizes[0]) and sizes[-1] <= sizes[0],
            f"{ndrange}: expected sub-groups of one size, but for a smaller last one, got {sizes.tolist()}",
        )


def check_same_mapping(cl, ndrange, results):
    find_sub_groups(ndrange, results)
    first, *others = ndrange.list_work_groups()
    for query in QUERIES[:2]:
        for group in (group for group in others if len(group) == len(first)):
            cl.check_equal(results[query][group], results[query][first], f"{ndrange}: {query} in another work-group")


CHECKS = {
    "IDs": check_ids,
    "get_sub_group_size": check_size,
    "get_max_sub_group_size": check_max_size,
    "get_num_sub_groups": check_count,
    "get_enqueued_num_sub_groups": check_enqueued_count,
    "equal sizes": check_equal_sizes,
}


@python_test("sub-group-queries", requires=Requires(features="subgroups"))
def check_queries(cl):
    def build_program():
        return cl.build_once(SOURCE, language="2.0")

    @functools.cache
    def get_results(layout):
        ndrange = layout.fit_ndrange(cl, build_program(), "query")
        return ndrange, run_queries(cl, build_program(), ndrange)

    def run_check(check_function, layout):
        check_function(cl, *get_results(layout))

    def check_invariance(layout):
        ndrange, results = get_results(layout)
        check_same_mapping(cl, ndrange, results)
        for query, repeated in run_queries(cl, build_program(), ndrange).items():
            cl.check_equal(repeated, results[query], f"{ndrange}: {query} in a second dispatch")

    for layout_name, layout in LAYOUTS.items():
        for name, check_function in CHECKS.items():
            cl.subtest(f"{name}, {layout_name}", run_check, check_function, layout)
        cl.subtest(f"invariance, {layout_name}", check_invariance, layout)
