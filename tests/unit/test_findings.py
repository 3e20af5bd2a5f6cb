"""How failures are grouped, ranked, titled and cited."""

import random
from dataclasses import replace

import pytest
from test_reports import make_run

from piglit_cl import spec
from piglit_cl.core.failure import FailureDetail, FailureKind
from piglit_cl.core.paths import SUITE
from piglit_cl.findings import FindingLog, Harm, collect_findings
from piglit_cl.findings.citations import cite_sections, get_default_section
from piglit_cl.findings.cts import get_checked_error_codes
from piglit_cl.findings.sections import find_section
from piglit_cl.planning.plan import make_plan
from piglit_cl.results.layout import load_run
from piglit_cl.results.model import Outcome, Status

MATH = "program@execute@builtin@math@"


def make_failure(description="", status=Status.FAIL, is_valid_use=True, **fields):
    return Outcome.from_detail(status, FailureDetail(description=description, is_valid_use=is_valid_use, **fields))


def make_crash(subject="", **fields):
    text = "killed by SIGSEGV before giving a result"
    return make_failure(text, Status.CRASH, subject=subject, **{"signal": "SIGSEGV"} | fields)


def make_wrong_code(subject, actual="CL_SUCCESS", expected="CL_INVALID_VALUE"):
    fields = {"kind": FailureKind.ERROR_CODE, "subject": subject, "expected": expected, "actual": actual}
    return make_failure(is_valid_use=not expected, **fields)


def make_sweep_failure(name, error=1e9, severity="large error"):
    reason = f"error {error:g} ulp; the bound is: 4 ulp (7.4)"
    if severity == "sign of zero":
        reason = "the sign of this zero is prescribed (7.5.1)"
    outcome = make_failure(f"1 of 9 results are wrong\n  {name}(1.0 (0x3f800000)): expected 0.5, got 2.0: {reason}")
    return replace(outcome, measured={"values": 9, "worst_ulp": error}, signature={"severity": severity})


def make_image_failure(component=0, expected="0.25"):
    line = f"read_imageui at [1], stored as [7], component {component}: expected {expected}, got 0"
    return make_failure(f"1 of 4 components differ\n  {line}")


def get_titles(tests):
    return {finding.title: len(finding.failures) for finding in collect_findings(make_run("r", tests))}


#: In the order of `Harm`.
ONE_OF_EACH_HARM = {
    "api@clenqueuecopybuffer": {"copies a range": make_crash("clEnqueueCopyBuffer")},
    MATH + "sin": {"float": make_sweep_failure("sin")},
    "api@cllinkprogram": {"links": make_wrong_code("clLinkProgram", "CL_INVALID_VALUE", "")},
    "api@clgetmemobjectinfo": {"cl_mem_size": make_failure("CL_MEM_SIZE: expected 4, got 0")},
    "api@clbuildprogram": {"cl_invalid_device for a null device": make_crash("clBuildProgram", is_valid_use=False)},
    "api@clcreatebuffer": {"cl_invalid_value for an unknown flag": make_wrong_code("clCreateBuffer")},
    "api@clflush": {"cl_invalid_value for no reason": make_wrong_code("clFlush", "CL_OUT_OF_RESOURCES")},
}


@pytest.mark.parametrize("has_detail", [True, False])
def test_findings_are_ranked_by_harm_with_and_without_detail(has_detail):
    tests = {
        test: {name: outcome if has_detail else replace(outcome, detail=None) for name, outcome in subtests.items()}
        for test, subtests in reversed(ONE_OF_EACH_HARM.items())
    }
    findings = collect_findings(make_run("r", tests))
    assert [(each.harm, each.example.result.name) for each in findings] == list(zip(Harm, ONE_OF_EACH_HARM))
    assert all(finding.section.title and finding.section.url for finding in findings)


def test_one_rule_is_one_finding_across_entry_points():
    region, flags = "cl_invalid_value for 0 in region[1]", "cl_invalid_value for unknown flags"
    tests = {
        "api@clenqueuecopybufferrect": {region: make_crash("clEnqueueCopyBufferRect", is_valid_use=False)},
        "api@clenqueuemapimage": {
            "cl_invalid_value for a region of 0 in x of a 2d image": make_wrong_code("clEnqueueMapImage"),
            flags: make_wrong_code("clEnqueueMapImage"),
        },
    }
    assert get_titles(tests) == {
        "clEnqueueMapImage, clEnqueueCopyBufferRect: crashes or succeeds for a region of size 0; "
        "expected CL_INVALID_VALUE": 2,
        "clEnqueueMapImage: succeeds for unknown flags; expected CL_INVALID_VALUE": 1,
    }


def test_invalid_call_joins_the_valid_call_that_fails_alike():
    invalid_crash = make_crash("clEnqueueCopyBuffer", is_valid_use=False)
    subtests = {
        "copies a buffer": "pass",
        "copies a sub-buffer": make_crash("clEnqueueCopyBuffer"),
        "moves a sub-buffer": make_crash("clEnqueueCopyBuffer"),
        "cl_mem_copy_overlap for overlapping sub-buffers": invalid_crash,
        "cl_invalid_mem_object for null src_buffer": invalid_crash,
    }
    assert get_titles({"api@clenqueuecopybuffer": subtests}) == {
        "clEnqueueCopyBuffer: crashes with SIGSEGV [sub-buffer]": 3,
        "clEnqueueCopyBuffer: crashes for NULL src_buffer; expected CL_INVALID_MEM_OBJECT": 1,
    }


def test_crashes_are_grouped_by_the_innermost_frame_of_the_driver():
    def make_crash_in(frame):
        return make_crash(backtrace=f"libc.so.6+0x10 memcpy\n{frame}\nlibOpenCL.so.1+0x20")

    first, second = make_crash_in("libdriver.so+0x30 copy_rows"), make_crash_in("libdriver.so+0x40")
    tests = {
        "a": {"x": first, "y": second},
        "b": first,
        "c": {"x": make_crash_in("[anonymous]+0x1"), "y": make_crash_in("k.so+0x2")},
    }
    assert get_titles(tests) == {
        "a, b: crashes with SIGSEGV in copy_rows": 2,
        "a: crashes with SIGSEGV [y]": 1,
        "c: crashes with SIGSEGV": 2,
    }


def test_aborts_are_grouped_by_the_location_of_the_assertion():
    def abort_at(line):
        return make_crash(signal="SIGABRT", log=f"../src/lower.c:{line}: emit: Assertion `ok' failed.")

    assert sorted(get_titles({"a": abort_at(7), "b": abort_at(7), "c": abort_at(9)}).values()) == [1, 2]


def test_builtins_are_grouped_across_widths_and_related_functions():
    def fail_vectors(name, error):
        return {"float": "pass", "float2": make_sweep_failure(name, error), "float4": make_sweep_failure(name, error)}

    zeros = {name: make_sweep_failure("fract", 0, "sign of zero") for name in ("float", "float2", "double", "double2")}
    tests = {
        MATH + "fract": zeros | {"half": zeros["float"]},
        MATH + "cos": fail_vectors("cos", 2048),
        MATH + "sin": fail_vectors("sin", 1e43),
        MATH + "exp": fail_vectors("exp", 5000),
        "program@execute@builtin@relaxed@exp": {"float2": make_sweep_failure("exp")},
        "program@execute@builtin@relaxed@log": {"float": make_sweep_failure("log")},
    }
    assert list(get_titles(tests).items()) == [
        ("sin, cos: errors of up to 1e+43 ulp for float vectors; sin(1.0) is 2.0, not 0.5", 4),
        ("exp: errors of up to 1e+09 ulp for float vectors; exp(1.0) is 2.0, not 0.5", 3),
        ("log: errors of up to 1e+09 ulp for float with -cl-fast-relaxed-math; log(1.0) is 2.0, not 0.5", 1),
        ("fract: a zero has the wrong sign for half, float, double; fract(1.0) is 2.0, not 0.5", 5),
    ]


def make_image_tests():
    def get_outcome(order, channel_type):
        if (order, channel_type) == ("cl_r", "cl_unsigned_int8"):
            return make_image_failure(3, "1")
        return make_image_failure() if (order, channel_type) == ("cl_r", "cl_half_float") else "pass"

    subtests = {
        f"{image_type} {order} {channel_type}": get_outcome(order, channel_type)
        for image_type in ("image1d_t", "image2d_t", "image3d_t", "image2d_array_t")
        for order in ("cl_r", "cl_rgba")
        for channel_type in ("cl_float", "cl_half_float", "cl_unsigned_int8")
    }
    return {"program@execute@image read": subtests, "program@execute@image read_write": subtests}


def test_one_image_format_is_one_finding_across_tests():
    assert get_titles(make_image_tests()) == {
        "image read, image read_write: wrong results [CL_R CL_HALF_FLOAT]": 8,
        "read_imagei, read_imageui: alpha is 0, not 1, for formats with no alpha channel": 8,
    }


def test_build_failures_are_grouped_by_the_compilers_error():
    def fail_build(log):
        return make_failure("clBuildProgram failed with CL_BUILD_PROGRAM_FAILURE (options: none)", log=log)

    subtests = {name: fail_build(f"/tmp/{name}.cl:3:1: error: unknown function '{name}'") for name in ("f", "gg")}
    subtests["h"] = fail_build("Error(s) while linking:\nCannot find symbol _Z3barPi")
    assert get_titles({"program@execute@call": subtests | {"other": "pass"}}) == {
        "call: the build fails [f] and 1 more: unknown function 'f'": 2,
        "call: the build fails [h]: Cannot find symbol 'bar'": 1,
    }


def test_random_kernels_keep_the_groups_of_the_fuzzer():
    def make_kernel(outcome, **measured):
        return replace(outcome, measured=measured)

    tests = {
        "fuzz@1": make_kernel(make_failure("differs"), duplicate_of="fuzz@2"),
        "fuzz@2": make_kernel(make_failure("differs"), constructs=["barrier", "for"]),
        "fuzz@3": make_kernel(make_crash(), constructs=["switch"]),
        "fuzz@4": make_kernel(make_crash(), constructs=[]),
    }
    assert [(each.title, each.example.name, len(each.failures)) for each in collect_findings(make_run("r", tests))] == [
        ("random kernel: crashes with SIGSEGV [switch]", "fuzz@3", 1),
        ("random kernel: crashes with SIGSEGV", "fuzz@4", 1),
        ("random kernel: wrong results [barrier, for]", "fuzz@2", 2),
    ]


def test_findings_partition_the_failures_in_any_order_of_results():
    tests = ONE_OF_EACH_HARM | make_image_tests() | {"bare": "fail", "hung": "timeout", "odd": "error", "w": "warn"}
    shuffled = dict(random.Random(0).sample(list(tests.items()), len(tests)))
    first, second = (collect_findings(make_run("r", each)) for each in (tests, shuffled))
    names = [[failure.name for finding in findings for failure in finding.failures] for findings in (first, second)]
    outcomes = make_run("r", tests).iter_leaf_outcomes()
    assert names[0] == names[1]
    assert sorted(names[0]) == sorted(name for name, outcome in outcomes if outcome.status.is_driver_failure)


def test_unexpected_findings_lead_with_an_unexpected_example():
    wrong = make_sweep_failure("sin")
    tests = {"a": make_crash(), MATH + "sin": {"float": wrong, "float16": wrong}}
    findings = collect_findings(make_run("r", tests, baseline=["a,Crash", f"{MATH}sin@float,Fail"]))
    assert [(each.example.name, each.unexpected_count) for each in findings] == [(MATH + "sin@float16", 1), ("a", 0)]


def test_log_returns_each_finding_once():
    log, results = FindingLog(), make_run("r", make_image_tests()).results.values()
    counts = [len(log.collect_new_findings(result, dict(result.iter_leaf_outcomes()))) for result in results]
    assert counts == [2, 0]


def test_only_what_the_cts_lacks_is_marked():
    tests = {
        "api@clcreatecontext": {"cl_invalid_value for null devices": make_wrong_code("clCreateContext")},
        "api@clcreatesampler": {"cl_invalid_value for an unknown mode": make_wrong_code("clCreateSampler")},
        MATH + "floor": {"float": "pass", "float literals": make_sweep_failure("floor")},
        MATH + "sinpi": {"float": make_sweep_failure("sinpi", 0, "sign of zero")},
    }
    marked = {each.example.result.name for each in collect_findings(make_run("r", tests)) if each.is_beyond_cts}
    assert marked == {"api@clcreatesampler", MATH + "floor"}


def test_table_of_the_cts_names_real_entry_points_and_codes():
    constants = spec.get_constants()
    for entry_point, codes in get_checked_error_codes().items():
        assert entry_point in spec.get_entry_points()
        assert [code for code in codes if f"CL_{code}" not in constants and f"CL_INVALID_{code}" not in constants] == []


def test_every_test_of_the_suite_has_a_section_with_a_link():
    assert [
        entry.name for entry in make_plan(["all"]).entries if not find_section(get_default_section(entry.name)).url
    ] == []


@pytest.mark.parametrize(
    ("citation", "title", "url_suffix"),
    [
        ("API 5.2.1", "Creating Buffer Objects", "OpenCL_API.html#_creating_buffer_objects"),
        ("API appendix H", "OpenCL 3.0 Backwards Compatibility", "OpenCL_API.html#opencl-3.0-backwards-compatibility"),
        ("OpenCL C 7.4, 7.5", "Relative Error as ULPs", "OpenCL_C.html#relative-error-as-ulps"),
        ("SPIR-V 3.3.14", "Bit Instructions", "SPIR-V/specs/unified1/SPIRV.html#Bit"),
        ("cl_khr_semaphore", "", "OpenCL_API.html#cl_khr_semaphore"),
        ("cl_intel_subgroups", "", "extensions/intel/cl_intel_subgroups.html"),
    ],
)
def test_section_has_title_and_link(citation, title, url_suffix):
    section = find_section(citation)
    assert (section.title, section.url[-len(url_suffix) :]) == (title, url_suffix)


def test_default_section_keeps_the_first_line_and_an_own_section():
    subtests = {"a": make_failure("differs"), "b": make_failure("differs", section="API 5.1"), "c": "pass"}
    (result,) = make_run("r", {"program@execute@pipe state": subtests}).results.values()
    cite_sections(result)
    assert [outcome.message for outcome in result.subtests.values()] == [
        "differs\n(specification: OpenCL C 6.15.18)",
        "differs\n(specification: API 5.1)",
        "",
    ]
    assert result.subtests["a"].detail.section == "OpenCL C 6.15.18"


@pytest.mark.parametrize("directory", sorted(SUITE.glob("tests/unit/stored/format-*")), ids=lambda path: path.name)
def test_stored_formats_have_findings(directory):
    titles = {finding.title: finding.section for finding in collect_findings(load_run(directory))}
    section = titles["sinpi: a zero has the wrong sign for float, double; sinpi(1.0) is -0.0, not 0.0"]
    assert section.citation == "OpenCL C 7.5.1"
