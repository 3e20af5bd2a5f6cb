"""The 8-bit shuffles, collective functions and block transfers, and the `_ui` names of the 32-bit transfers."""

from piglit_cl.api.bundled_tests.extensions.cl_intel_subgroups._blocks import get_widths, run_block_cases
from piglit_cl.api.bundled_tests.extensions.cl_intel_subgroups._shuffles import (
    list_vector_types,
    run_collectives,
    run_shuffles,
)

from piglit_cl import Requires, python_test
from piglit_cl.numeric.types import CHAR, UCHAR

REQUIRES = Requires(extensions="cl_intel_subgroups_char")


@python_test("shuffle", requires=REQUIRES)
def check_shuffles(cl):
    run_shuffles(cl, list_vector_types([UCHAR, CHAR], (1, 2, 4, 8, 16)))


@python_test("broadcast, reduce and scan", requires=REQUIRES)
def check_collectives(cl):
    run_collectives(cl, [CHAR, UCHAR])


@python_test("block read and write", requires=REQUIRES)
def check_blocks(cl):
    run_block_cases(cl, {suffix: get_widths(cl, suffix) for suffix in ("_uc", "_ui")})
