"""A failed build in a kernel image test fails only the subtests that need the rejected code."""

from faulty_compiler import run_with_fault


def test_rejected_builtin_fails_only_its_subtests(cli, intel):
    fault = """
def build_with_fault(build, source, options):
    return build(source.replace(b"read_imagei(", b"undeclared_function("), options)
"""
    assert run_with_fault(
        cli, fault, "execute/image read", "image2d_t (f|i|ui) cl_rgba cl_(float|(un)?signed_int8)"
    ) == {
        "image2d_t f cl_rgba cl_float": "pass",
        "image2d_t i cl_rgba cl_signed_int8": "fail",
        "image2d_t ui cl_rgba cl_unsigned_int8": "pass",
    }
