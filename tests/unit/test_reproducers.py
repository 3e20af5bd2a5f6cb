"""C programs and program tests from the traces of failures."""

import random
import re
import subprocess
import sys

import numpy as np
import pytest
from conftest import Cli
from hypothesis import given
from hypothesis import strategies as st

from piglit_cl.core.paths import SUITE
from piglit_cl.opencl.icd import find_embedded_library
from piglit_cl.repro.c_expressions import format_string
from piglit_cl.repro.expressions import Variable
from piglit_cl.repro.printing import MissingReproducerError, format_c_reproducer, format_program_test
from piglit_cl.repro.traced_values import TracedInt

#: Each subtest has a wrong expectation, which $FIX corrects in its reproducer. So both directions run on one driver.
FAILURES = r"""
import threading, pyopencl
from piglit_cl.api import CL
ADD = "kernel void add(global int *out, int n) { out[get_global_id(0)] = get_global_id(0) + n; } // */ ??/ x"
ADD_REAL = ADD.replace("global int", "global float")
CRASH = "kernel void add(global int *out, int n) { *(volatile global int *)(ulong)n = 1; }"
def launch(cl, source=ADD, dtype=np.int32):
    out = cl.output(dtype, 8)
    cl.launch(cl.build(source), "add", out, np.int32(5), global_size=[8])
    return out.read()
@test
def t(cl):
    def check_limit():
        cl.clCreateBuffer(cl.context, 0, 12345)
        cl.expect(CL.INVALID_VALUE, "clCreateBuffer", cl.context, 0, cl.limits.max_mem_alloc_size + 1)
    def check_query():
        cl.check(cl.get(cl.clCreateBuffer(cl.context, 0, 100), "CL_MEM_SIZE") >= 700, "too small */")
    def check_mapping():
        buffer = cl.clCreateBuffer(cl.context, 0, 16)
        pointer = cl.clEnqueueMapBuffer(cl.queue, buffer, True, CL.MAP_WRITE, 0, 16)
        ctypes.memset(pointer, 0x11, 16)
        cl.clEnqueueUnmapMemObject(cl.queue, buffer, pointer)
        cl.check_equal(cl.read(buffer), 0x22)
    def check_printf():
        program = cl.build('kernel void k(void) { printf("one"); }', language="1.2")
        cl.check(cl.printed_by(lambda: cl.launch(program, "k", global_size=[1])) == "two", "wrong text")
    def check_guard():
        launch(cl, "kernel void add(global int *out, int n) { out[get_global_id(0) + 1] = n; }")
    def check_callback():
        event, callback = cl.user_event(), cl.callback("pip", lambda event, status, data: cl.get_event_status(event))
        cl.clSetEventCallback(event, CL.COMPLETE, callback)
        cl.clSetUserEventStatus(event, CL.COMPLETE)
        cl.check(len(callback.wait()) == 2, "one call")
    def check_pyopencl():
        cl.check_equal(cl.get(pyopencl.Buffer(cl.context, 0, 8), "CL_MEM_SIZE"), 9)
    cl.subtest("passes", lambda: cl.check_equal(launch(cl), np.arange(8) + 5))
    cl.subtest("limit", check_limit)
    cl.subtest("query", check_query)
    cl.subtest("values", lambda: cl.check_equal(launch(cl), np.arange(8) + 6))
    cl.subtest("strided", lambda: cl.check_equal(launch(cl)[1::2], np.arange(1, 8, 2) + 6))
    cl.subtest("reals", lambda: cl.check_equal(launch(cl, ADD_REAL, np.float32), np.arange(8) + 6.1, absolute=0.25))
    cl.subtest("python", lambda: cl.check(launch(cl).sum() == 76, "wrong sum"))
    cl.subtest("mapping", check_mapping)
    cl.subtest("printf", check_printf)
    cl.subtest("guard", check_guard)
    cl.subtest("build", cl.build, "kernel void k(global int *p) { *p = undeclared; }")
    cl.subtest("crash", lambda: launch(cl, CRASH))
    cl.subtest("hang", lambda: cl.wait_for_events(cl.user_event()))
    cl.subtest("callback", check_callback)
    cl.subtest("pyopencl", check_pyopencl)
"""
ADDEND_FIX = "get_global_id(0) + n", "get_global_id(0) + n + 1"
#: By subtest, the edit that makes its reproducer behave as on a correct driver.
FIXES = {
    "limit": ("== CL_INVALID_VALUE", "== CL_INVALID_BUFFER_SIZE"),
    "query": (", 100, ", ", 700, "),
    "values": ADDEND_FIX,
    "strided": ADDEND_FIX,
    "reals": ADDEND_FIX,
    "python": ADDEND_FIX,
    "mapping": ("0x11", "0x22"),
    "printf": (r"\"one\"", r"\"two\""),
    "guard": ("(0) + 1]", "(0)]"),
    "build": ("= undeclared; }", "= 1; }"),
    "crash": ("(ulong)n", "out"),
}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    cli = Cli(tmp_path_factory.mktemp("recorded"), find_embedded_library() or pytest.skip("needs the [cpu] extra"))
    done = cli.run(cli.profile(FAILURES), "-j1", "--timeout=36")
    assert done.code == 1
    return cli, done.run


def get_reproducer(recorded, subtest, format_reproducer=format_c_reproducer):
    return format_reproducer(recorded[1], f"t@{subtest}", recorded[1].results["t"].subtests[subtest])


def run_c_program(cli, text, timeout=120):
    source = cli.write("bug.c", text.encode())
    subprocess.run(["cc", "-Werror", source, "-o", source.with_suffix(""), "-lOpenCL", "-lm", "-pthread"], check=True)
    return subprocess.run([source.with_suffix("")], env=cli.env, capture_output=True, timeout=timeout).returncode


@pytest.mark.parametrize("subtest", FIXES)
def test_c_program_fails_until_the_cause_is_fixed(recorded, subtest):
    text = get_reproducer(recorded, subtest)
    assert run_c_program(recorded[0], text) == (-11 if subtest == "crash" else 1)
    assert FIXES[subtest][0] in text
    assert run_c_program(recorded[0], text.replace(*FIXES[subtest])) == 0


def test_c_program_of_a_hang_hangs(recorded):
    with pytest.raises(subprocess.TimeoutExpired):
        run_c_program(recorded[0], get_reproducer(recorded, "hang"), timeout=2)


def test_c_program_has_only_the_needed_calls_and_no_frozen_limit(recorded):
    text = get_reproducer(recorded, "limit")
    assert "clCreateBuffer(context, 0, max_mem_alloc_size + 1, NULL, &code);" in text
    assert "12345" not in text
    assert "clCreateSubBuffer" not in get_reproducer(recorded, "values")


def test_program_tests_fail_until_the_cause_is_fixed(recorded, cli):
    subtests = ("values", "strided", "reals", "build", "crash")
    for subtest in subtests:
        text = get_reproducer(recorded, subtest, format_program_test)
        cli.write(f"files/{subtest}.cl", text.encode())
        cli.write(f"files/{subtest} fixed.cl", text.replace(*FIXES[subtest]).encode())
    statuses = {name.removeprefix("files@"): each.status.value for name, each in cli.run("files").run.results.items()}
    expected = dict.fromkeys(subtests, "fail") | {"crash": "crash"}
    assert statuses == expected | {f"{subtest} fixed": "pass" for subtest in subtests}


@pytest.mark.parametrize(("subtest", "reason"), [("callback", "callback"), ("pyopencl", "without the `cl` fixture")])
def test_impossible_reproducer_has_a_reason(recorded, subtest, reason):
    with pytest.raises(MissingReproducerError, match=reason):
        get_reproducer(recorded, subtest)


def test_only_failures_are_recorded_and_show_their_call(recorded):
    subtests = recorded[1].results["t"].subtests
    assert {name for name, outcome in subtests.items() if not outcome.recording} == {"passes"}
    assert "\ncall: clCreateBuffer(context=<cl_context>, flags=0, size=" in subtests["limit"].message


def test_command_needs_no_driver_and_says_what_to_run(recorded, tmp_path):
    cli, results = Cli(tmp_path, tmp_path), recorded[0].folder / "out/results.json.bz2"
    assert cli("repro", results, "T@Query", "--c").out == get_reproducer(recorded, "query")
    assert "t@query --c" in cli("repro", results, "query").err
    assert "piglit-cl debug t@callback" in cli("repro", results, "callback", "--c").err
    missing = cli("repro", results, "t@passes", "--c")
    assert (missing.code, missing.out) == (2, "")


def test_expected_failure_is_not_recorded(cli):
    profile = cli.profile("@test\ndef t(cl): cl.check_equal(cl.limits.address_bits, 7)")
    assert cli.run(profile, "--baseline", cli.write("fails.txt", "t,Fail\n")).code == 0
    assert re.search("baseline expects.*\nTo record it: piglit-cl run ", cli("repro", "out", "t", "--c").err)


def test_documented_commands_reproduce_a_failure(recorded):
    cli = recorded[0]
    commands = (
        (SUITE / "docs/debugging.md").read_text().partition("## Reproducers")[2].split("```")[1].removeprefix("sh")
    )
    script = (
        f'set -e; piglit-cl() {{ {sys.executable} -m piglit_cl "$@"; }}; failure=values; ln -s out results{commands}'
    )
    done = subprocess.run(
        ["bash", "-c", script], cwd=cli.folder, env=cli.env, capture_output=True, text=True, check=True
    )
    assert done.stdout == "exit code 1\n"


def test_seeded_sample_of_real_failures(tmp_path, pocl, intel):
    lines = (SUITE / "baselines/pocl-3.1-fails.txt").read_text().splitlines()
    names = sorted(match[1] for line in lines if (match := re.fullmatch(r"([^#].*),(?:Fail|Crash)", line)))
    names = [name for name in names if name.startswith(("api@", "program@execute@"))]
    test_list = tmp_path / "list.txt"
    test_list.write_text("\n".join(random.Random(14).sample(names, 12)))
    for name, driver in (("pocl", pocl), ("intel", intel)):
        cli = Cli(tmp_path, driver)
        cli.env |= {"POCL_KERNELLIB_NAME": "avx2", "POCL_LLVM_CPU_NAME": "haswell"}
        cli("run", "all", name, "--test-list", test_list)
    command = [sys.executable, "-m", "benchmarks.reproducers", tmp_path / "pocl", "--reference", tmp_path / "intel"]
    done = subprocess.run([*command, "--min-share=0.9"], cwd=SUITE, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@given(st.binary(max_size=40))
def test_string_literal_has_the_same_bytes(data):
    literal = format_string(data)
    assert "??" not in literal
    assert (
        literal[1:-1].replace("\\?", "?").encode().decode("unicode_escape").encode("latin-1") == data or b"\\?" in data
    )


class NullSink:
    def __getattr__(self, name):
        return lambda *args: 0


@pytest.mark.parametrize(
    "compute",
    [
        lambda n: np.arange(4, dtype=np.uint8) * n,
        lambda n: n - np.arange(4, dtype=np.uint32),
        lambda n: np.uint16(7) % n,
        lambda n: np.where([True, False], np.int8(1), n),
        lambda n: np.minimum(np.float32([1.5]), n),
        lambda n: (n // 7, -n // 7, 3 - n, n / 8, n << 2, f"{n:#x}", {200: 1}[n]),
    ],
)
def test_traced_number_computes_like_a_plain_one(compute):
    actual, expected = compute(TracedInt(200, Variable(0, "n", "size_t"), NullSink())), compute(200)
    assert repr(actual) == repr(expected)
