"""The shuffles and block transfers. The functions shared with cl_khr_subgroups are in program/execute."""

from piglit_cl import Requires, python_test
from piglit_cl.numeric.types import DOUBLE, FLOAT, HALF, INT, LONG, UINT, ULONG

from ._blocks import get_widths, run_block_cases
from ._shuffles import list_vector_types, run_shuffles

REQUIRES = Requires(extensions="cl_intel_subgroups")


@python_test("shuffle", requires=REQUIRES)
def check_shuffles(cl):
    run_shuffles(cl, list_vector_types([UINT, INT, FLOAT]) + list_vector_types([LONG, ULONG, HALF, DOUBLE], [1]))


@python_test("block read and write", requires=REQUIRES)
def check_blocks(cl):
    run_block_cases(cl, {"": get_widths(cl, "")})
