"""Ranges at and past CL_DEVICE_MAX_WORK_ITEM_SIZES and CL_KERNEL_WORK_GROUP_SIZE (clEnqueueNDRangeKernel)."""

import functools
import math

import numpy as np

from piglit_cl import python_test
from piglit_cl.opencl.tracing import get_tracer
from piglit_cl.spec import CL, get_error_name
from piglit_cl.testing.fixture import DriverError
from piglit_cl.testing.invalid_use import mark_invalid_use
from piglit_cl.testing.ndrange import NDRange

SOURCE = """
kernel void store_ids(global uint *out, uint count)
{
    size_t item = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);
    if (item >= count)
        return;
    out[2 * item] = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
    out[2 * item + 1] = (get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) + get_group_id(0);
}
"""


def make_size(dimension, length):
    """Return a 3D size that is `length` in `dimension` and 1 in the others."""
    return [length if index == dimension else 1 for index in range(3)]


class LimitTester:
    def __init__(self, cl):
        self.cl = cl
        self.item_limits = cl.limits.max_work_item_sizes

    @functools.cached_property
    def program(self):
        return self.cl.build(SOURCE)

    @functools.cached_property
    def kernel_limit(self):
        return self.cl.get_max_group_size(self.program, "store_ids")

    @property
    def enforced_limit(self):
        """Before OpenCL 2.0, only a work-group above the device's limit must be rejected as invalid."""
        return self.kernel_limit if self.cl.info.version >= (2, 0) else self.cl.limits.max_work_group_size

    def launch_kernel(self, out, ndrange):
        args = out, np.uint32(ndrange.work_item_count)
        self.cl.launch(self.program, "store_ids", *args, global_size=ndrange.global_size, local_size=ndrange.local_size)

    def check_launch(self, group_counts, local_size):
        ndrange = NDRange([count * side for count, side in zip(group_counts, local_size)], local_size)
        out = self.cl.output(np.uint32, 2 * ndrange.work_item_count)
        self.launch_kernel(out, ndrange)
        local_ids, group_ids = out.read().reshape(-1, 2).T
        expected = ndrange.compute_work_item_values()
        x, y, z = (expected["get_group_id", dimension] for dimension in range(3))
        label = f"in groups of {local_size}, the linear"
        self.cl.check_equal(local_ids, expected["get_local_linear_id", None], f"{label} local ID")
        self.cl.check_equal(group_ids, (z * group_counts[1] + y) * group_counts[0] + x, f"{label} group ID")

    def check_rejection(self, local_size):
        """If `local_size` exceeds both limits, either error code is accepted."""
        get_tracer().note_gap("the local size depends on the kernel's limit, which a trace does not record")
        codes = [CL.INVALID_WORK_GROUP_SIZE] if math.prod(local_size) > self.enforced_limit else []
        if any(side > limit for side, limit in zip(local_size, self.item_limits)):
            codes.append(CL.INVALID_WORK_ITEM_SIZE)
        out, code = self.cl.guarded(np.full(2 * math.prod(local_size), 77, np.uint32)), CL.SUCCESS
        try:
            with mark_invalid_use(self.cl, "clEnqueueNDRangeKernel"):
                self.launch_kernel(out, NDRange(local_size, local_size))
        except DriverError as error:
            code = error.code
        expected = " or ".join(map(get_error_name, codes))
        self.cl.check(code in codes, f"groups of {local_size}: expected {expected}, got {get_error_name(code)}")
        self.cl.check_equal(out.read(), 77, "the output of a rejected launch")

    def find_largest_3d_size(self, group_limit):
        """Double each dimension in turn while the size stays within `group_limit` and the per-dimension limits."""
        size = [1, 1, 1]
        for dimension in [0, 1, 2] * group_limit.bit_length():
            if 2 * size[dimension] <= self.item_limits[dimension] and 2 * math.prod(size) <= group_limit:
                size[dimension] *= 2
        return size


@python_test("Run kernel with max work item sizes")
def check_maximum_sizes(cl):
    tester = LimitTester(cl)

    def check_dimension(dimension):
        length = min(tester.item_limits[dimension], tester.kernel_limit)
        tester.check_launch(make_size(dimension, 2), make_size(dimension, length))

    for dimension in range(3):
        cl.subtest(f"dimension {dimension}", check_dimension, dimension)
    cl.subtest(
        "all dimensions", lambda: tester.check_launch([1, 2, 1], tester.find_largest_3d_size(tester.kernel_limit))
    )


@python_test("Run kernel past max work item sizes")
def check_excess_sizes(cl):
    """The limits apply only to the local size. Only size_t limits the global size and the number of work-groups."""
    tester = LimitTester(cl)

    def check_local_dimension(dimension):
        tester.check_rejection(make_size(dimension, min(tester.item_limits[dimension], tester.enforced_limit) + 1))

    def check_local_total():
        tester.check_rejection([2 * side for side in tester.find_largest_3d_size(tester.enforced_limit)])

    def check_group_count(dimension):
        tester.check_launch(make_size(dimension, max(2**16, min(tester.item_limits[dimension], 2**20)) + 3), [1, 1, 1])

    for dimension in range(3):
        cl.subtest(f"local size in dimension {dimension}", check_local_dimension, dimension)
        cl.subtest(f"global size in dimension {dimension}", check_group_count, dimension)
    cl.subtest("local size in all dimensions", check_local_total)
