"""The block transfers in local memory, for each element size whose extension the device has."""

from piglit_cl.api.bundled_tests.extensions.cl_intel_subgroups._blocks import get_widths, run_block_cases

from piglit_cl import Requires, python_test

SIZED_SUFFIXES = {"_uc": "char", "_us": "short", "_ul": "long"}


@python_test("block read and write", requires=Requires(extensions="cl_intel_subgroup_local_block_io"))
def check_blocks(cl):
    sized = [suffix for suffix, name in SIZED_SUFFIXES.items() if f"cl_intel_subgroups_{name}" in cl.info.extensions]
    run_block_cases(cl, {suffix: get_widths(cl, suffix) for suffix in ("", "_ui", *sized)}, ["local"])
