"""The attribute intel_reqd_sub_group_size, and the queries that report sub-group sizes."""

import numpy as np
from piglit_cl.api.bundled_tests.program.execute._collective_scenarios import PRAGMAS

from piglit_cl import Requires, python_test
from piglit_cl.api import ApiTest
from piglit_cl.testing.ndrange import NDRange
from piglit_cl.testing.work_item_groups import split_into_sub_groups

EXTENSION = "cl_intel_required_subgroup_size"
SIZES_QUERY, COMPILE_SIZE_QUERY = "CL_DEVICE_SUB_GROUP_SIZES_INTEL", "CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL"
#: The most sizes that are tested, powers of two first. A device may list every size up to its work-group size.
MAX_SIZE_COUNT = 6
KERNEL = """
kernel void describe(global uint4 *out)
{
    uint sum = sub_group_reduce_add((uint)get_global_id(0));
    out[get_global_id(0)] = (uint4)(get_sub_group_id(), get_sub_group_local_id(), get_max_sub_group_size(), sum);
}
"""


def build_kernel(cl, size=None):
    """cl_intel_subgroups has the sub-group functions in OpenCL C 1.2 too."""
    attribute = f"__attribute__((intel_reqd_sub_group_size({size})))" if size else ""
    program = cl.build(
        PRAGMAS + attribute + KERNEL, language=None if "cl_intel_subgroups" in cl.info.extensions else "2.0"
    )
    return program, cl.clCreateKernel(program, "describe")


def query_compile_size(cl, kernel):
    cl.require(version="2.1")
    return cl.get(kernel, COMPILE_SIZE_QUERY, cl.device)


queries = ApiTest("queries", requires=Requires(extensions=EXTENSION))


@queries.case(SIZES_QUERY, spec=EXTENSION)
def check_sizes(cl):
    sizes = cl.get(cl.device, SIZES_QUERY)
    is_valid = sizes and min(sizes) >= 1 and len(set(sizes)) == len(sizes)
    cl.check(is_valid, f"expected a non-empty set of positive sizes, got {sizes[:16]}")


@queries.case(f"{COMPILE_SIZE_QUERY} is 0 without the attribute", spec=EXTENSION)
def check_no_attribute(cl):
    cl.check_equal(query_compile_size(cl, build_kernel(cl)[1]), 0, COMPILE_SIZE_QUERY)


@queries.case("CL_KERNEL_SPILL_MEM_SIZE_INTEL", spec=EXTENSION)
def check_spill_size(cl):
    """Any value is valid."""
    cl.get(build_kernel(cl)[1], "CL_KERNEL_SPILL_MEM_SIZE_INTEL", cl.device)


def check_launch(cl, program, size, local_size):
    if cl.group_size(program, "describe", local_size) < local_size:
        cl.skip(f"needs work-groups of {local_size}")
    ndrange, out = NDRange([2 * local_size], [local_size]), cl.output(np.uint32, 8 * local_size)
    cl.launch(program, "describe", out, global_size=ndrange.global_size, local_size=ndrange.local_size)
    sub_group_ids, lanes, max_sizes, sums = out.read().reshape(-1, 4).T
    cl.check_equal(max_sizes, size, "get_max_sub_group_size()")
    for group in split_into_sub_groups(ndrange, sub_group_ids, lanes, max_sizes):
        cl.check_equal(sums[group.global_ids], group.global_ids.sum(), "the sum of the sub-group's global IDs")


@python_test("attribute", requires=Requires(extensions=EXTENSION))
def check_attribute(cl):
    def check_size(size, body):
        body(size, *cl.run_once(f"build {size}", lambda: build_kernel(cl, size)))

    def check_queries(size, _program, kernel):
        cl.check_equal(query_compile_size(cl, kernel), size, COMPILE_SIZE_QUERY)
        local_size = np.array([size], np.uintp)
        query, arguments = "CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE", {"input_value_size": local_size.nbytes}
        cl.check_equal(cl.get(kernel, query, cl.device, input_value=local_size, **arguments), size, query)

    sizes = {size for size in cl.get(cl.device, SIZES_QUERY) if 0 < size <= cl.limits.max_work_group_size}
    if not sizes:
        cl.skip(f"needs a size in {SIZES_QUERY}")
    for size in sorted(sizes, key=lambda size: (size.bit_count(), size))[:MAX_SIZE_COUNT]:
        for name, body in {
            "queries": check_queries,
            "three full sub-groups": lambda size, program, _: check_launch(cl, program, size, 3 * size),
            "a partial sub-group": lambda size, program, _: check_launch(cl, program, size, size + 1),
        }.items():
            cl.subtest(f"size {size}, {name}", check_size, size, body)
