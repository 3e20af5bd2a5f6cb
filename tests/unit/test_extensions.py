"""Declared extensions, revisions, reused subtests, and the coverage of extensions."""

import copy
import json
import re

import pytest
from test_docs import read_example

from piglit_cl import spec
from piglit_cl.api import declare_extension
from piglit_cl.opencl.queries import parse_query_type
from piglit_cl.planning.loader import load_profile
from piglit_cl.report.coverage import format_coverage, measure_coverage
from piglit_cl.report.extension_coverage import format_extension_summary, measure_extensions
from piglit_cl.results.model import Outcome, Result, Run, Status
from piglit_cl.spec import revisions

#: Gives the device cl_acme_clear, whose function wrongly leaves out the last word.
ACME_DRIVER = """
from dataclasses import replace
from piglit_cl.api import ApiTest
from piglit_cl.opencl import raw
from piglit_cl.opencl.queries import query_value
add_python_tests(profile.tests, "acme")["clEnqueueClearBufferACME"].requires = Requires()
def clear_buffer(queue, buffer, value, *event_arguments):
    size = query_value("CL_MEM_SIZE", buffer) - 4 if buffer else 4
    return raw.call("clEnqueueFillBuffer", queue, buffer, [value], 4, 0, size, *event_arguments)
pointers = [ctypes.c_void_p] * 2
function = ctypes.CFUNCTYPE(ctypes.c_int, *pointers, ctypes.c_uint, ctypes.c_uint, *pointers)(clear_buffer)
real_call, run_in_worker = raw.call, ApiTest.run_in_worker
def call(name, *args, **options):
    if "clEnqueueClearBufferACME" in [arg for arg in args if isinstance(arg, str)]:
        return ctypes.cast(function, ctypes.c_void_p).value
    if name == "clGetDeviceInfo" and args[1] == 0x7001:
        args = args[0], 0x101A, *args[2:]  # CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE
    return real_call(name, *args, **options)
def run_with_extension(self, context):
    context.device = replace(context.device, extensions=context.device.extensions | {"cl_acme_clear"})
    run_in_worker(self, context)
raw.call, ApiTest.run_in_worker = call, run_with_extension
"""


@pytest.fixture
def restored_tables():
    getters = spec.get_constants, spec.get_typedefs, spec.get_error_names, spec.get_extension_revisions
    tables = [getter() for getter in (*getters, spec.get_extension_entry_points, spec.get_extension_queries)]
    originals = list(map(copy.copy, tables))
    yield
    for table, original in zip(tables, originals):
        table.clear()
        table.update(original)


def test_documented_example_detects_a_short_clear(cli, intel):
    cli.write("acme/clear.py", read_example("extensions.md", "python"))
    done = cli.run(cli.profile(ACME_DRIVER), "-j1")
    failed = {name: outcome.message for name, outcome in done.outcomes.items() if outcome.status is not Status.PASS}
    assert list(failed) == ["clenqueueclearbufferacme@writes every word"] and len(done.statuses) == 11
    assert re.match(r"value: 1 of \d+ values differ.*\(specification: cl_acme_clear\)", *failed.values(), re.DOTALL)
    run = done.run
    run.info["extensions"] = ["cl_acme_clear"]
    assert measure_extensions([run])["covered"] == ["cl_acme_clear"]


def test_documented_example_skips_without_the_extension(cli):
    cli.write("acme/clear.py", read_example("extensions.md", "python"))
    (outcome,) = cli.run(cli.profile("add_python_tests(profile.tests, 'acme')")).outcomes.values()
    assert (outcome.status, outcome.message) == (Status.SKIP, "needs the device extension cl_acme_clear")


def test_declarations_in_the_style_of_a_header(restored_tables):
    header = """\ufeff#ifndef ACME_H\r
        /* A comment; with a semicolon. */\r
        #define cl_acme_pool 1\r
        #define CL_POOL_BIT_ACME\t((cl_bitfield)1 << 33) // A flag.\r
        #define CL_INVALID_POOL_ACME -9001\r
        #define CL_POOL_ALIAS_ACME CL_POOL_BIT_ACME\r
        typedef struct _cl_pool_acme* cl_pool_acme;\r
        typedef cl_bitfield cl_pool_flags_acme;\r
        extern CL_API_ENTRY cl_pool_acme CL_API_CALL\r
        clCreatePoolACME(cl_pool_flags_acme flags, const unsigned char * const *names, size_t sizes[],\r
            void (CL_CALLBACK *notify)(cl_pool_acme pool, void *data),\r
            cl_int* errcode_ret) CL_API_SUFFIX__VERSION_1_2;\r
        void clResetACME(void);\r
        #endif"""
    for _ in range(2):
        declare_extension("cl_acme_pool", header, errors={"clCreatePoolACME": ["CL_INVALID_POOL_ACME"]})
    entries = spec.get_extension_entry_points()
    parameters = {"flags": "cl_pool_flags_acme", "names": "char**", "sizes": "size_t*", "notify": "callback"}
    assert entries["clCreatePoolACME"].parameters == parameters | {"errcode_ret": "cl_int*"}
    assert (entries["clResetACME"].returns, entries["clResetACME"].parameters) == ("void", {})
    assert [spec.get_underlying_type(name) for name in ("cl_pool_acme", "cl_pool_flags_acme")] == ["void*", "uint64_t"]
    assert (spec.CL.POOL_ALIAS_ACME, spec.get_error_name(-9001)) == (1 << 33, "CL_INVALID_POOL_ACME")


@pytest.mark.parametrize(
    ("declarations", "options", "message"),
    [
        ("cl_int clAcme(cl_unknown value);", {}, "'cl_unknown' is not a scalar"),
        ("cl_int clAcme(cl_mem);", {}, "expected a type and a name"),
        ("cl_int clAcme(cl_mem a, cl_mem a);", {}, "two parameters with one name"),
        ("cl_int clFinish(cl_command_queue queue);", {}, "clFinish is a core entry point"),
        ("cl_int clRetainSemaphoreKHR(cl_mem a);", {}, "already declared differently"),
        ("#define CL_SUCCESS 1", {}, "CL_SUCCESS is already declared differently"),
        ("#define CL_ACME 1.5", {}, "cannot evaluate CL_ACME"),
        ("typedef struct { int a; } acme;", {}, "cannot parse"),
        ("cl_int clAcme(void);", {"errors": {"clAcne": []}}, "'clAcne' in errors is not a function"),
        ("cl_int clAcme(void);", {"errors": {"clAcme": ["CL_INVALID_VALUES"]}}, "is not a constant"),
        ("", {"queries": {"CL_ACME": ("clGetDeviceInfo", "cl_uint")}}, "'CL_ACME' in queries is not a constant"),
    ],
)
def test_invalid_declarations_name_the_cause(restored_tables, declarations, options, message):
    with pytest.raises(ValueError, match=message):
        declare_extension("cl_acme_invalid", declarations, **options)


@pytest.mark.parametrize(
    ("extension", "revision", "is_known"),
    [
        ("cl_khr_command_buffer", (0, 9, 0), True),
        ("cl_khr_command_buffer", (1, 2, 0), True),
        ("cl_khr_command_buffer", (0, 9, 9), False),
        ("cl_khr_command_buffer_mutable_dispatch", (0, 9, 1), False),
        ("cl_khr_command_buffer_mutable_dispatch", (1, 0, 0), False),
        ("cl_acme_unlisted", (0, 1, 0), True),
    ],
)
def test_known_revisions(extension, revision, is_known):
    assert revisions.is_known_revision(extension, revision) == is_known


def test_command_signatures_follow_the_revision():
    def has_properties(name, *revision):
        return "properties" in spec.get_extension_entry_points()[revisions.get_signature_key(name, revision)].parameters

    assert not has_properties("clCommandCopyBufferKHR", 0, 9, 4) and has_properties("clCommandCopyBufferKHR", 0, 9, 5)
    assert has_properties("clCommandNDRangeKernelKHR", 0, 9, 0)


def test_overlay_names_exist():
    constants, entries = spec.get_constants(), spec.get_entry_points() | spec.get_extension_entry_points()
    for query in spec.get_extension_queries().values():
        assert query.name in constants and query.entry_point in entries and query.extension in spec.get_extensions()
        element_type = parse_query_type(query)[0]
        assert element_type in (*spec.get_typedefs(), *spec.get_structs(), "char", "size_t", "void*"), query
    assert {code for entry in entries.values() for code in entry.errors} <= constants.keys()
    test_names = [entry.name for entry in load_profile("all").list_entries()]
    for extension, (test_pattern, _) in spec.get_extension_tests().items():
        assert extension in spec.get_extensions() and any(re.search(test_pattern, name) for name in test_names)


def test_reused_subtests_call_the_extension_function(cli, pocl):
    """PoCL 3.1 has revision 0.9.0, whose clCommandCopyBufferKHR has no `properties`."""
    cli.env["OCL_ICD_VENDORS"] = str(pocl)
    prefix = "extensions@cl_khr_command_buffer@clcommandcopybufferkhr@"
    names = [f"{prefix}copies from a buffer", f"{prefix}cl_mem_copy_overlap for the same range of a buffer"]
    done = cli.run("all", "-j1", "--test-list", cli.write("list.txt", "\n".join(names)))
    assert done.statuses == dict.fromkeys(names, "pass")
    (result,) = done.run.results.values()
    assert "error clCommandCopyBufferKHR CL_MEM_COPY_OVERLAP" in result.covered
    assert not any(item.split()[1] == "clEnqueueCopyBuffer" for item in result.covered)
    assert json.loads(cli("coverage", "out", "--json").out)["extensions"]["covered"] == ["cl_khr_command_buffer"]


def test_every_way_to_make_a_call_reaches_the_substitute(cli):
    body = """
from piglit_cl.api import CL, ApiTest
from piglit_cl.testing.substitute import Substitute
source = ApiTest("clGetDeviceInfo")
source.add("get", lambda cl: cl.check(cl.get(cl.device, "CL_DEVICE_NAME"), "no name"))
source.add("attempt", lambda cl: cl.check(cl.attempt("clGetDeviceInfo", cl.device).code, "no error"))
source.add("expect", lambda cl: cl.expect(CL.INVALID_VALUE, "clGetDeviceInfo", cl.device))
source.add("checked", lambda cl: cl.clGetDeviceInfo(cl.device, CL.DEVICE_NAME))
reused = profile.tests["reused"] = ApiTest("clGetPlatformInfo")
reused.reuse(source, {"clGetDeviceInfo": Substitute(reused.name, lambda cl, *_: cl.skip("substituted"))})
"""
    outcomes = cli.run(cli.profile(body)).outcomes
    assert [outcome.message for outcome in outcomes.values()] == ["substituted"] * 4


def make_run(extensions, *results):
    return Run("run", {"extensions": extensions}, {}, 0, results={result.name: result for result in results})


def make_result(name, covered=(), **subtests):
    outcomes = {key: Outcome(status) for key, status in subtests.items()}
    return Result(name, Outcome(Status.PASS), outcomes, covered=list(covered))


def test_extensions_are_classified_by_what_ran():
    names = "cl_a_failed cl_b_called cl_khr_fp64 cl_c_query cl_d_macro cl_khr_spir cl_e_skipped cl_f_error cl_khr_fp16"
    run = make_run(
        [*names.split(), "cl_khr_gl_sharing"],
        make_result("extensions@cl_a_failed@test", a=Status.FAIL),
        make_result("mine", ["extension cl_b_called", "extension-query cl_c_query", "extension cl_absent"]),
        make_result("program@execute@builtin@math@sin", double=Status.PASS, half=Status.SKIP),
        make_result("program@build@extension pragmas", cl_d_macro=Status.PASS),
        make_result("extensions@cl_khr_spir@queries", a=Status.PASS),
        make_result("extensions@cl_e_skipped@test", ["extension cl_e_skipped"], a=Status.SKIP),
        make_result("extensions@cl_f_error@test", a=Status.ERROR),
    )
    coverage = measure_coverage([run])
    assert coverage["extensions"]["covered"] == ["cl_a_failed", "cl_b_called", "cl_khr_fp64"]
    assert coverage["extensions"]["queried"] == ["cl_c_query", "cl_d_macro", "cl_khr_spir"]
    text = "\n".join(format_coverage(coverage))
    assert "3 untested:\n    cl_e_skipped, cl_f_error, cl_khr_fp16\n" in text
    assert "1 untested, since they share objects with a graphics API:\n    cl_khr_gl_sharing" in text
    assert format_extension_summary(run).startswith("Extensions: 4 of 10 untested, 3 only queried")


def test_runs_without_recorded_extensions_have_no_summary():
    run = Run("run", {}, {}, 0)
    assert format_extension_summary(run) == ""
    assert "Extensions of the device tested: not recorded" in format_coverage(measure_coverage([run]))


def test_a_spirv_module_tests_the_extension_that_enables_it():
    run = make_run(["cl_khr_spirv_linkonce_odr"], make_result("link", ["spirv extension SPV_KHR_linkonce_odr"]))
    assert measure_extensions([run])["covered"] == ["cl_khr_spirv_linkonce_odr"]
