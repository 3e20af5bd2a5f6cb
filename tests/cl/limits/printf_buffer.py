"""Output that fits in CL_DEVICE_PRINTF_BUFFER_SIZE is complete (API 4.2, OpenCL C 6.15.14.1)."""

import numpy as np

from piglit_cl import Requires, python_test

from ._memory_budget import run_within_budget

#: A driver may store the format string and a header for each call. Long lines keep that overhead below the output.
LINE_LENGTH = 256
PADDING = ("abcdefghijklmnopqrstuvwxyz" * 10)[: LINE_LENGTH - 9]
SOURCE = f"""
kernel void print_lines(uint first, uint count)
{{
    for (uint i = 0; i < count; i++)
        printf("%08x{PADDING}\\n", first + (uint)get_global_id(0) * count + i);
}}
"""


@python_test("Printf buffer size", requires=Requires(version="1.2"))
def check_printf_buffer(cl):
    """Each launch prints half of the buffer, since the specification does not say what else the buffer holds."""

    def check_output(size, item_count, launch_count):
        program, count = cl.build_once(SOURCE), size // (LINE_LENGTH * item_count)
        if not count:
            cl.skip(f"needs a printf buffer of {2 * LINE_LENGTH * item_count} bytes")
        first, line_count = int(cl.rng.integers(2**31)), count * item_count

        def launch_all():
            for start in range(first, first + launch_count * line_count, line_count):
                cl.launch(program, "print_lines", np.uint32(start), np.uint32(count), global_size=[item_count])

        lines = "".join(f"{first + index:08x}{PADDING}\n" for index in range(launch_count * line_count))
        actual, expected = (np.frombuffer(text.encode(), np.uint8) for text in (cl.printed_by(launch_all), lines))
        cl.check_equal(actual.size, expected.size, "the number of printed characters")
        if item_count > 1:  # The output of different work-items may be intermixed.
            actual, expected = (np.bincount(text, minlength=256) for text in (actual, expected))
        cl.check_equal(actual, expected, "the count of each character" if item_count > 1 else "the characters")

    def check_case(*options):
        size = cl.limits.printf_buffer_size // 2
        run_within_budget(cl, size, lambda size: check_output(size, *options), cost=128, max_reduction=1)

    cl.subtest("one work-item", check_case, 1, 1)
    cl.subtest("many work-items", check_case, 64, 1)
    cl.subtest("launches that together exceed the buffer", check_case, 1, 3)
