"""The checks of tests/cl/program fail on a faulty driver, and pass on a correct one."""

import pytest
from faulty_compiler import run_with_fault

from piglit_cl import SUITE


def make_prepend_fault(text):
    return f"def build_with_fault(build, source, options): return build({text.encode()!r} + source, options)\n"


def test_rejected_options_are_not_a_rejected_source(cli):
    fault = """
def build_with_fault(build, source, options):
    try:
        return build(source, options)
    except BuildError:
        raise BuildError("clBuildProgram failed with CL_INVALID_BUILD_OPTIONS", CL.INVALID_BUILD_OPTIONS)
"""
    name = "an index past the end"
    assert run_with_fault(cli, fault, "build/fail/vector components", name) == {name: "fail"}


def test_work_groups_contend_for_legacy_atomics(cli):
    """The faulty atomic_add loses the update of every work-group but the first, so the result is deterministic."""
    fault = make_prepend_fault(
        "#undef atomic_add\n#define atomic_add(p, x) (get_group_id(0) ? *(p) : atom_add(p, x))\n"
    )
    assert run_with_fault(cli, fault, "execute/atomic contention legacy", "add int|sub int") == {
        "add int": "fail",
        "sub int": "pass",
    }


@pytest.mark.parametrize(("error", "status"), [("0.007f", "pass"), ("0.009f", "fail")])
def test_linear_filter_tolerance_is_that_of_the_cts(cli, intel, error, status):
    """The bound is 2^-7 = 0.0078 times the largest pixel."""
    fault = make_prepend_fault(f"#define read_imagef(i, s, c) (read_imagef(i, s, c) * (1 + {error}))\n")
    name = "image2d_t unnormalised clamp linear float f cl_float"
    assert run_with_fault(cli, fault, "execute/image sampler argument", name) == {name: status}


@pytest.mark.parametrize(
    ("test_name", "subtest", "old", "new"),
    [
        ("execute/printf calls", "global pointer", "(p + 1)", "p"),
        ("execute/image queries", "image2d_t read_only format", ")\n{\n", ")\n{\nreturn;\n"),
        ("execute/sub-group-queries", "(equal sizes|invariance), odd size", "out[6", "if (0) out[6"),
    ],
)
def test_constant_output_fails(cli, intel, test_name, subtest, old, new):
    edited = f"source.replace({old.encode()!r}, {new.encode()!r})"
    fault = f"def build_with_fault(build, source, options): return build({edited}, options)\n"
    assert set(run_with_fault(cli, fault, test_name, subtest.replace(",", ".")).values()) == {"fail"}


def test_options_of_opencl_2_use_the_newest_language(cli, intel):
    fault = """
def build_with_fault(build, source, options):
    if "-cl-std=CL3" not in options:
        raise BuildError("clBuildProgram failed with CL_INVALID_BUILD_OPTIONS", CL.INVALID_BUILD_OPTIONS)
    return build(source, options)
"""
    names = ["-cl-uniform-work-group-size", "-cl-no-subgroup-ifp"]
    assert run_with_fault(cli, fault, "build/options keep exact results", "|".join(names)) == dict.fromkeys(
        names, "pass"
    )


def test_no_program_test_overrides_the_timeout():
    assert [path.name for path in (SUITE / "tests/cl/program").rglob("*.py") if "timeout=" in path.read_text()] == []
