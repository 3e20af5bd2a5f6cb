"""The 64-bit block transfers, and the `_ui` names of the 32-bit ones."""

from piglit_cl.api.bundled_tests.extensions.cl_intel_subgroups._blocks import get_widths, run_block_cases

from piglit_cl import Requires, python_test


@python_test("block read and write", requires=Requires(extensions="cl_intel_subgroups_long"))
def check_blocks(cl):
    run_block_cases(cl, {suffix: get_widths(cl, suffix) for suffix in ("_ul", "_ui")})
