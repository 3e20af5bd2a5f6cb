"""A baseline excuses only the failure that it recorded, and notices lost passes and another platform."""

import csv
import io
import re

import pytest

PROGRAM = """/*!
[config]
kernel_name: put
[test]
name: wrong
arg_out: 0 buffer float[2] 1 1
!*/
#ifndef FIRST
#define FIRST 1.0000005f
#endif
#ifndef SECOND
#define SECOND 1
#endif
kernel void put(global float *out) { out[0] = FIRST; out[1] = SECOND; }
"""
FAILURES = """
from piglit_cl.api import CL, ApiTest
MODE = os.getenv("MODE", "")
@test
def value(cl):
    data = cl.rng.integers(0, 1000, 64)
    cl.check_equal(np.where(data < 500, data + (999 if MODE == "value" else 1), data), data)
@test
def check(cl):
    cl.check(MODE != "check", "the first check")
    cl.check(False, f"the second check, at {id(cl):#x} with {cl.rng.integers(1 << 30, size=3)}")
@test
def query(cl): cl.check(False, f"expected 4, got {16 if MODE == 'query' else 8}")
@test
def garbage(cl): cl.check_equal(np.frombuffer(os.urandom(4), np.uint8) | 1, 0)
@test
def crash(cl): os.abort() if MODE == "crash" else ctypes.string_at(0)
code = profile.tests["code"] = ApiTest("clCreateBuffer")
code.add("null", lambda cl: cl.expect(CL.SUCCESS, "clCreateBuffer", None if MODE == "code" else cl.context, 0, 0))
"""
FEATURES = """
LOST = os.getenv("LOST")
@test
def whole(cl): cl.skip("no fp64") if LOST else cl.check(True, "")
@test
def types(cl):
    cl.subtest("float", cl.check, True, "")
    cl.subtest("half", cl.skip, "no fp16")
    cl.subtest('"a", double', lambda: cl.skip("no fp64") if LOST else cl.check(True, ""))
    LOST or cl.subtest("listed format", cl.check, True, "")
"""


def record_baseline(cli, *arguments):
    cli.run(*arguments)
    return cli.write("fails.txt", cli("baseline", "out").out.encode())


def read_failures(done):
    return (done.folder / "failures.csv").read_text().splitlines()


def test_changed_wrong_value_is_unexpected(cli):
    program = cli.write("put.cl", PROGRAM)
    baseline = record_baseline(cli, program)
    assert [line for line in baseline.read_text().splitlines() if line and line[0] != "#"] == ["put@wrong,Fail"]
    assert cli.run(program, "--baseline", baseline, "--build-options=-cl-opt-disable").code == 0
    for option, reason in (("-DFIRST=1.001f", "error is"), ("-DFIRST=NAN", "wrong is"), ("-DSECOND=FIRST", "count is")):
        done = cli.run(program, "--baseline", baseline, f"--build-options={option}")
        assert (done.code, read_failures(done)) == (1, ["put,Fail", "put@wrong,Fail"])
        assert re.search(f"the failure has changed: .*{reason}", done.out)
    assert "count is '2'" in cli("summary", "junit", "out").out
    assert cli("baseline", "out", "-o", baseline).code == 0
    assert cli.run(program, "--baseline", baseline, "--build-options=-DSECOND=FIRST").code == 0
    plain_baseline = cli.write("plain.txt", "put@wrong,Fail")
    assert cli.run(program, "--baseline", plain_baseline, "--build-options=-DFIRST=NAN").code == 0


def test_changed_check_code_or_signal_is_unexpected(cli):
    profile = cli.profile(FAILURES)
    baseline = record_baseline(cli, profile, "-j1")
    assert cli.run(profile, "--baseline", baseline, "--seed", 3).code == 0
    for mode in ("value", "check", "query", "crash", "code"):
        done = cli.run(profile, "--baseline", baseline, "--seed", 3, "--env", f"MODE={mode}", "-t", mode)
        assert (done.code, "the failure has changed" in done.out) == (1, True), mode


def test_record_does_not_depend_on_seed_or_job_count(cli):
    arguments = cli.profile(FAILURES), "-x", "garbage"
    first_record = record_baseline(cli, *arguments, "-j1").read_text()
    assert "count=" in first_record
    assert record_baseline(cli, *arguments, "--isolate", "--seed", 5).read_text() == first_record


def test_records_survive_editors_and_spreadsheets(cli):
    program = cli.write("put.cl", PROGRAM)
    lines = record_baseline(cli, program).read_text().upper().splitlines()
    output = io.StringIO()
    csv.writer(output, quoting=csv.QUOTE_ALL).writerows([*line.split(","), "", ""] for line in sorted(lines)[::-1])
    baseline = cli.write("saved.csv", output.getvalue().encode("utf-8-sig"))
    assert cli.run(program, "--baseline", baseline).code == 0
    assert cli.run(program, "--baseline", baseline, "--build-options=-DFIRST=NAN").code == 1
    done = cli.run(program, "--baseline", cli.write("bad.txt", "\n# piglit-cl failure: put@wrong,Fail,count"))
    assert (done.code, "bad.txt:2: a failure record" in done.err) == (2, True)


@pytest.mark.parametrize("source", ["baseline", "results.csv"])
def test_lost_pass_is_unexpected(cli, source):
    profile = cli.profile(FEATURES)
    baseline = record_baseline(cli, profile)
    if source == "results.csv":
        baseline.write_bytes(next(cli.folder.glob("out/**/results.csv")).read_bytes())
    arguments = profile, "--baseline", baseline
    assert cli.run(*arguments).code == 0
    done = cli.run(*arguments, "--env", "LOST=1")
    lost = ['types@"a"- double,Missing', "types@listed format,Missing", "whole,Missing"]
    assert (done.code, read_failures(done)) == (1, lost)
    updated = cli.write("updated.txt", cli("baseline", "out").out)
    assert cli.run(profile, "--baseline", updated, "--env", "LOST=1").code == 0
    assert cli.run(*arguments, "--env", "LOST=1", "-x", "whole", "--skips", cli.write("s", "double|format")).code == 0


def test_updated_baseline_keeps_passes_of_unselected_tests(cli):
    profile = cli.profile(FEATURES)
    text = record_baseline(cli, profile).read_text()
    cli.run(profile, "--baseline", "fails.txt", "-t", "whole")
    assert cli("baseline", "out").out == text
    assert "# piglit-cl passed: types," in text


def test_baseline_of_another_platform_is_refused(cli, intel, pocl):
    profile = cli.profile(FEATURES)
    baseline = record_baseline(cli, profile)
    cli.env["OCL_ICD_VENDORS"] = str(pocl)
    done = cli.run(profile, "--baseline", baseline)
    assert (done.code, "the baseline is for the platform 'Intel" in done.err) == (2, True)


def test_baseline_output_file_is_replaced_only_by_a_complete_baseline(cli):
    baseline = cli.write("fails.txt", "# why\nt,Fail\n")
    cli.run(cli.profile("@test\ndef t(cl): 1 / 0"))
    assert (cli("baseline", "out", "-o", baseline).code, baseline.read_text()) == (2, "# why\nt,Fail\n")
    cli.run(cli.profile("@test\ndef t(cl): os.abort()"), "--baseline", baseline)
    assert "not a baseline" in cli("baseline", "out", "-o", "mine.py").err
    assert cli("baseline", "out", "-o", baseline).code == 0
    assert [line for line in baseline.read_text().splitlines() if line and "piglit-cl" not in line] == [
        "# why",
        "t,Crash",
    ]


def test_unreliable_signal_is_not_recorded(cli):
    profile = cli.profile("""
        @test
        def first(cl): cl.check(True, "")
        @test
        def varying(cl):
            is_retry = os.path.exists("crashed")
            open("crashed", "w").close()
            os.abort() if is_retry else ctypes.string_at(0)
        @test
        def watchdog(cl): signal.raise_signal(signal.SIGALRM)
    """)
    lines = record_baseline(cli, profile, "-j1").read_text().splitlines()
    assert [line.partition(",")[2] for line in lines if "failure:" in line] == ["Crash,kind=crash"] * 2
