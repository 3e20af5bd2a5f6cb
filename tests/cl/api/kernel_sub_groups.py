"""Queries of a kernel's sub-groups."""

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules

from ._kernel import (
    HANDLE_SIZE,
    create_named_kernel,
    create_zero_buffer,
    get_kernel_group_size,
    get_language_option,
    is_within_limits,
)
from ._kernel_devices import add_device_rules

sub_groups = ApiTest("clGetKernelSubGroupInfo")

MAX_SIZE, GROUP_COUNT = "CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE", "CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE"
LOCAL_SIZE = "CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT"
SOURCE = """
#ifdef cl_khr_subgroups
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#endif
kernel void measure(global uint *out) {
    if (get_global_linear_id() == 0) {
        out[0] = get_max_sub_group_size();
        out[1] = get_num_sub_groups();
    }
}
"""


def has_sub_groups(cl):
    return cl.get(cl.device, "CL_DEVICE_MAX_NUM_SUB_GROUPS") > 0


def create_test_kernel(cl):
    """Return a kernel that uses sub-groups if OpenCL C has them. The API of OpenCL 2.1 has them in any case."""
    if not has_sub_groups(cl):
        cl.skip("the device has no sub-groups")
    if "subgroups" in cl.info.features:
        return cl.kernel(SOURCE, "measure", create_zero_buffer(cl), options=get_language_option(cl))
    return create_named_kernel(cl, "ignore", create_zero_buffer(cl))


def make_input_arguments(values):
    """Return the input arguments, padded for an `input_value_size` that is too large."""
    return {"input_value_size": HANDLE_SIZE * len(values), "input_value": np.array([*values, 1], np.uintp)}


def query_for_ndrange(cl, kernel, query, local_size):
    return cl.get(kernel, query, cl.device, **make_input_arguments(local_size))


def query_local_size(cl, kernel, count, dimensions):
    """`param_value_size` selects the number of dimensions, so `cl.get` cannot make this query."""
    cl.record_query_coverage(LOCAL_SIZE)
    actual, size = np.full(4, 777, np.uintp), np.zeros(1, np.uintp)
    output = {"param_value_size": HANDLE_SIZE * dimensions, "param_value": actual, "param_value_size_ret": size}
    cl.clGetKernelSubGroupInfo(
        kernel, cl.device, CL.KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, **make_input_arguments([count]), **output
    )
    cl.check_equal(size[0], HANDLE_SIZE * dimensions, "param_value_size_ret")
    cl.check_equal(actual[dimensions:], 777, "the memory after the buffer")
    return actual[:dimensions].tolist()


@call("clGetKernelSubGroupInfo")
def query_max_size(cl):
    base_args = {"kernel": create_test_kernel(cl), "device": cl.device}
    return base_args | {"param_name": CL.KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE} | make_input_arguments([1])


rules.info(sub_groups, query_max_size, nullable=["device"])
add_device_rules(sub_groups, query_max_size)
for query in (MAX_SIZE, GROUP_COUNT, LOCAL_SIZE):
    valid = query_max_size.with_arguments(
        param_name=getattr(CL, query[3:]),
        param_value_size=HANDLE_SIZE,
        param_value=lambda cl, args: cl.make_poisoned_array(64),
    )
    # The 2.x specifications define these errors for one query only.
    requirements = None if query == MAX_SIZE else {"version": "3.0"}
    sub_groups.refuses(valid, CL.INVALID_VALUE, f"{query} with NULL input", requirements, input_value=None)
    sub_groups.refuses(valid, CL.INVALID_VALUE, f"{query} with an input size of 0", requirements, input_value_size=0)
    sub_groups.refuses(
        valid, CL.INVALID_VALUE, f"{query} with a ragged input", requirements, input_value_size=HANDLE_SIZE + 1
    )


@sub_groups.case("CL_INVALID_OPERATION without sub-groups", version="3.0")
def check_unsupported(cl):
    if has_sub_groups(cl):
        cl.skip("the device has sub-groups")
    base_args = create_named_kernel(cl, "add"), cl.device, CL.KERNEL_MAX_NUM_SUB_GROUPS
    cl.expect(
        CL.INVALID_OPERATION, "clGetKernelSubGroupInfo", *base_args, 0, None, HANDLE_SIZE, cl.make_poisoned_array(64)
    )


@sub_groups.case("takes NULL for the only device")
def check_null_device(cl):
    kernel = create_test_kernel(cl)
    cl.check_equal(
        cl.get(kernel, MAX_SIZE, None, **make_input_arguments([1])),
        query_for_ndrange(cl, kernel, MAX_SIZE, [1]),
        "the size",
    )


for local_size in ([37], [16, 3], [4, 3, 2]):
    for index, query in enumerate((MAX_SIZE, GROUP_COUNT)):

        @sub_groups.case(f"{query} matches a {len(local_size)}D launch", features="subgroups")
        def check_query_matches_launch(cl, local_size=local_size, index=index, query=query):
            kernel, out = create_test_kernel(cl), create_zero_buffer(cl)
            if not is_within_limits(
                local_size, cl.get(cl.device, "CL_DEVICE_MAX_WORK_ITEM_SIZES"), get_kernel_group_size(cl, kernel)
            ):
                cl.skip(f"the kernel has no work-groups of {local_size}")
            cl.set_arg(kernel, 0, out)
            queried = query_for_ndrange(cl, kernel, query, local_size)
            cl.clEnqueueNDRangeKernel(cl.queue, kernel, len(local_size), None, local_size, local_size)
            cl.check_equal(queried, cl.read(out, np.uint32)[index], f"{query} compared with the value in the kernel")


@sub_groups.case("sub-groups cover the work-group")
def check_work_group_covered(cl):
    kernel = create_test_kernel(cl)
    maximum = min(get_kernel_group_size(cl, kernel), cl.get(cl.device, "CL_DEVICE_MAX_WORK_ITEM_SIZES")[0])
    for item_count in (1, min(37, maximum), maximum):
        size, count = (query_for_ndrange(cl, kernel, query, [item_count]) for query in (MAX_SIZE, GROUP_COUNT))
        cl.check(
            (count - 1) * size < item_count <= count * size,
            f"{item_count} work-items make {count} sub-groups of {size}",
        )


for dimensions in (1, 2, 3):

    @sub_groups.case(f"{LOCAL_SIZE} in {dimensions}D")
    def check_local_size_for_count(cl, dimensions=dimensions):
        kernel = create_test_kernel(cl)
        for count in (1, 2, 3):
            local_size = query_local_size(cl, kernel, count, dimensions)
            if count > 1 and not any(local_size):
                continue
            cl.check(1 <= local_size[0] <= get_kernel_group_size(cl, kernel), f"{count} sub-groups need {local_size}")
            cl.check_equal(local_size[1:], 1, f"the higher dimensions for {count} sub-groups")
            cl.check_equal(
                query_for_ndrange(cl, kernel, GROUP_COUNT, local_size), count, f"the sub-groups of {local_size}"
            )
            total_size = count * query_for_ndrange(cl, kernel, MAX_SIZE, local_size)
            cl.check_equal(local_size[0], total_size, f"the work-items of {count} whole sub-groups")


@sub_groups.case(f"{LOCAL_SIZE} is 0 for too many")
def check_excessive_count(cl):
    kernel = create_test_kernel(cl)
    cl.check_equal(query_local_size(cl, kernel, get_kernel_group_size(cl, kernel) + 1, 3), 0, "the local size")


@sub_groups.case("CL_KERNEL_MAX_NUM_SUB_GROUPS")
def check_max_count(cl):
    kernel = create_test_kernel(cl)
    count = cl.get(kernel, "CL_KERNEL_MAX_NUM_SUB_GROUPS", cl.device)
    maximum = cl.get(cl.device, "CL_DEVICE_MAX_NUM_SUB_GROUPS")
    cl.check(1 <= count <= maximum, f"the kernel has up to {count} sub-groups, and the device up to {maximum}")


@sub_groups.case("CL_KERNEL_COMPILE_NUM_SUB_GROUPS")
def check_compile_count(cl):
    cl.check_equal(cl.get(create_test_kernel(cl), "CL_KERNEL_COMPILE_NUM_SUB_GROUPS", cl.device), 0, "the count")
