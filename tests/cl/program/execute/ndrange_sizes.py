"""How global sizes split into work-groups (clEnqueueNDRangeKernel, OpenCL C 6.15.1)."""

import math

from piglit_cl import python_test
from piglit_cl.spec import CL, get_error_name
from piglit_cl.testing.fixture import DriverError
from piglit_cl.testing.ndrange import NDRange, fit_local_size, format_size, has_non_uniform_groups, has_opencl_c_2
from piglit_cl.testing.ndrange_tracer import NDRangeTracer, list_work_item_functions

#: Global sizes, and the local sizes to try with each of them.
MATRIX = [
    ([(1,), (3,), (13,), (28,), (91,), (257,)], [(1,), (4,), (13,)]),
    ([(35, 13), (8, 12), (8, 13), (35, 12), (3, 2)], [(1, 1), (4, 4), (7, 13)]),
    ([(75, 33, 5), (8, 4, 12), (8, 4, 7), (15, 6, 5), (7, 5, 3)], [(4, 4, 4), (5, 3, 1)]),
]
OFFSET = (3, 50, 7)
#: Global sizes for which the driver chooses the local size.
NULL_LOCAL_SIZE_CASES = [(1,), (13,), (1031,), (35, 13), (1, 17), (15, 11, 5)]


def build_tracer(cl):
    """Return the tracer and its program, which all subtests share."""
    tracer = NDRangeTracer(cl, list_work_item_functions(cl, has_opencl_c_2(cl)))
    return tracer, cl.build_once(tracer.source, language="2.0" if has_opencl_c_2(cl) else None)


@python_test("ndrange_sizes")
def check_explicit_local_sizes(cl):
    """A remainder makes non-uniform work-groups if the device supports them, and is an error otherwise."""

    def check_ndrange(ndrange):
        if ndrange.offset:
            cl.require(version="1.1")
        tracer, program = build_tracer(cl)
        if fit_local_size(cl, program, tracer.kernel_name, ndrange.local_size) != ndrange.local_size:
            cl.skip(f"needs work-groups of {format_size(ndrange.local_size)}")
        if has_non_uniform_groups(cl) or ndrange.is_uniform:
            trace = tracer.launch_program(program, ndrange.global_size, ndrange.local_size, ndrange.offset)
            tracer.check_trace(trace, ndrange)
            return
        code = CL.SUCCESS
        try:
            tracer.launch_program(program, ndrange.global_size, ndrange.local_size, ndrange.offset)
        except DriverError as error:
            code = error.code
        cl.check(code == CL.INVALID_WORK_GROUP_SIZE, f"expected CL_INVALID_WORK_GROUP_SIZE, got {get_error_name(code)}")

    def run_subtest(global_size, local_size, offset=None):
        name = f"{format_size(global_size)} in groups of {format_size(local_size)}{' with an offset' if offset else ''}"
        cl.subtest(name, check_ndrange, NDRange(global_size, local_size, offset))

    for global_sizes, local_sizes in MATRIX:
        for global_size in global_sizes:
            for local_size in local_sizes:
                run_subtest(global_size, local_size)
    for global_size in (13,), (35, 13), (7, 5, 9):
        run_subtest(global_size, (4,) * len(global_size), OFFSET[: len(global_size)])


@python_test("ndrange_free_local_size")
def check_null_local_size(cl):
    """The driver may choose any local size within the device's limit. All work-item functions must agree with it."""

    def check_global_size(global_size):
        tracer, program = build_tracer(cl)
        trace = tracer.launch_program(program, global_size, None)
        function = "get_enqueued_local_size" if has_non_uniform_groups(cl) else "get_local_size"
        local_size = [int(trace[f"{function}({dimension})"][0]) for dimension in range(len(global_size))]
        ndrange, subject = NDRange(global_size, local_size), f"the chosen local size {format_size(local_size)}"
        cl.check(0 < math.prod(local_size) <= cl.limits.max_work_group_size, f"{subject} is outside the device's limit")
        if not has_non_uniform_groups(cl):
            cl.check(ndrange.is_uniform, f"{subject} does not divide the global size")
        tracer.check_trace(trace, ndrange)

    for global_size in NULL_LOCAL_SIZE_CASES:
        cl.subtest(format_size(global_size), check_global_size, global_size)
