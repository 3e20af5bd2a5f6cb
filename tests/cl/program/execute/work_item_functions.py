"""Each work-item function, in and out of the dimensions in use (OpenCL C 6.15.1)."""

import functools
import math

import numpy as np

from piglit_cl import python_test
from piglit_cl.testing.batching import run_batched, split_into_cases
from piglit_cl.testing.ndrange import NDRange, fit_local_size
from piglit_cl.testing.ndrange_tracer import (
    OPENCL_C_2_FUNCTIONS,
    OUT_OF_RANGE_RESULTS,
    WORK_ITEM_FUNCTIONS,
    NDRangeTracer,
    get_size_dtype,
    list_work_item_functions,
)

#: Work-group counts, local size and offset. The values differ, so that swapped functions or dimensions are detected.
RANGES = {
    "in 1 dimension": ((5,), (6,), None),
    "in 2 dimensions": ((3, 2), (4, 5), None),
    "in 3 dimensions": ((5, 6, 7), (2, 3, 4), None),
    "in 1 dimension with an offset": ((5,), (6,), (1001,)),
    "in 2 dimensions with an offset": ((3, 2), (4, 5), (0, 7)),
    "in 3 dimensions with an offset": ((5, 6, 7), (2, 3, 4), (11, 70_001, 9)),
    "with IDs that cross 31 bits": ((3, 2, 5), (2, 3, 4), (2**31 - 3, 2**31 - 4, 2**31 - 9)),
    "with IDs that cross 32 bits": ((3, 2, 5), (2, 3, 4), (2**32 - 3, 2**40 + 1, 2**32 - 9)),
}

#: Some of these are below 3 when truncated to 2, 8 or 16 bits, or when interpreted as signed.
INVALID_DIMENSIONS = [3, 4, 5, 256, 65_537, 2**31, 2**32 - 1]
FORMS = {"constant": "{value}u", "loaded": "dimension[{index}]"}


def require_function(cl, function):
    if function == "get_global_offset":
        cl.require(version="1.1")


def cache_outcome(function):
    """Like `functools.cache`, but an exception is cached too, so that a failed launch is not repeated."""

    @functools.cache
    def try_call(*args):
        try:
            return function(*args), None
        except Exception as error:
            return None, error

    def get_result(*args):
        value, error = try_call(*args)
        if error:
            raise error
        return value

    return get_result


@python_test("work_item_functions")
def check_valid_dimensions(cl):
    """Dimensions 0 to 2 are passed both as constants and as values loaded from a buffer."""

    @cache_outcome
    def trace_ndrange(is_opencl_c_2, group_counts, local_size, offset):
        if offset:
            cl.require(version="1.1")
            if max(offset) + 100 >= 2**cl.limits.address_bits:
                cl.skip("needs a 64-bit size_t")
        tracer = NDRangeTracer(cl, list_work_item_functions(cl, is_opencl_c_2), ("{}", "dimension[{}]"))
        program = cl.build_once(tracer.source, language="2.0" if is_opencl_c_2 else None)
        local_size = fit_local_size(cl, program, tracer.kernel_name, local_size)
        global_size = [count * side for count, side in zip(group_counts, local_size)]
        trace = tracer.launch_program(program, global_size, local_size, offset)
        return tracer, trace, NDRange(global_size, local_size, offset)

    def check_function(function, shape):
        require_function(cl, function)
        tracer, trace, ndrange = trace_ndrange(function in OPENCL_C_2_FUNCTIONS, *shape)
        tracer.check_trace(trace, ndrange, function)

    for function in WORK_ITEM_FUNCTIONS:
        for name, shape in RANGES.items():
            cl.subtest(f"{function} {name}", check_function, function, shape)


def generate_out_of_range_kernel(form, functions):
    """`selector` chooses the one function to call, so that a crash in it does not affect the other subtests."""
    cases = ""
    for function in functions:
        arguments = (FORMS[form].format(index=index, value=value) for index, value in enumerate(INVALID_DIMENSIONS))
        stores = " ".join(f"row[{index}] = {function}({argument});" for index, argument in enumerate(arguments))
        cases += f"case {WORK_ITEM_FUNCTIONS.index(function)}: {stores} break;\n"
    return f"""
    kernel void query_{form}(global uint *out, global const uint *dimension, uint selector, uint start, uint count)
    {{
        size_t item = 0;
        for (uint d = 0; d < get_work_dim(); d++)
            item = item * get_global_size(d) + get_global_id(d) - start;
        if (item >= count)
            return;
        global size_t *row = (global size_t *)out + item * {len(INVALID_DIMENSIONS)};
        switch (selector) {{
        {cases}
        }}
    }}
    """


@python_test("work_item_out_of_range")
def check_out_of_range_dimensions(cl):
    """Sizes and counts are 1, and IDs and offsets 0, for a dimension of 3 or more."""

    def check_case(form, function, program, _index):
        kernel_name = f"query_{form}"
        local_size = fit_local_size(cl, program, kernel_name, (2, 3, 2))
        global_size = [2 * side for side in local_size]
        count, start = math.prod(global_size), 5 if cl.info.version >= (1, 1) else 0
        out = cl.output(get_size_dtype(cl), count * len(INVALID_DIMENSIONS))
        args = (
            out,
            cl.buffer(np.array(INVALID_DIMENSIONS, np.uint32)),
            *np.uint32([WORK_ITEM_FUNCTIONS.index(function), start, count]),
        )
        offset = [start] * 3 if start else None
        cl.launch(program, kernel_name, *args, global_size=global_size, local_size=local_size, offset=offset)
        for dimension, results in zip(INVALID_DIMENSIONS, out.read().reshape(count, -1).T):
            cl.check_equal(results, OUT_OF_RANGE_RESULTS[function], f"{function}({dimension}) of work-item")

    def run_form(form, is_opencl_c_2):
        """Each form has its own program, since compilers fail on the constants only."""
        run_batched(
            cl,
            [function for function in OUT_OF_RANGE_RESULTS if (function in OPENCL_C_2_FUNCTIONS) == is_opencl_c_2],
            lambda functions: cl.build(
                generate_out_of_range_kernel(form, functions), language="2.0" if is_opencl_c_2 else None
            ),
            functools.partial(check_case, form),
            get_name=lambda function: f"{function} of a {form} dimension",
            require=lambda function: require_function(cl, function),
            split=split_into_cases,
        )

    for form in FORMS:
        for is_opencl_c_2 in (False, True):
            run_form(form, is_opencl_c_2)
