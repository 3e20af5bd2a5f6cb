"""Subtest names in the selection options, and rerun commands."""

import shlex
from dataclasses import replace
from pathlib import Path

import pytest
from conftest import PROFILE_HEAD

from piglit_cl.core.errors import UsageError
from piglit_cl.planning.plan import Selection, make_plan
from piglit_cl.results.layout import load_run
from piglit_cl.results.model import Outcome, Result, Status
from piglit_cl.results.rerun import format_rerun_command

NAMES = """
for group in ("math", "relaxed"):
    profile.tests[group] = Group({name: ExecTest("true") for name in ("sin", "a, b", f"only {group}")})
"""
EVERY_KIND = """
from piglit_cl.testing.batching import run_batched
def log(text): open(os.path.join(os.path.dirname(__file__), "ran"), "a").write(text + "\\n")
@test
def python(cl):
    def check(name):
        log(name)
        cl.check(False, f"drew {cl.rng.integers(1 << 30)}")
    for name in ("first", "a, b | c", "last"):
        cl.subtest(name, check, name)
    cl.succeeds("setup", lambda: None)
@test
def batched(cl):
    def run(cases):
        cl.check(not {"c", "d"} <= set(cases), "c with d")
        return cases
    run_batched(cl, "abcdef", run, lambda case, cases, index: cl.check(False, f"{case} in {cases}"))
@test
def drawing(cl):
    for cases in ("ab", "cd"):
        run_batched(cl, cases, lambda _: cl.rng.integers(1 << 30), lambda _, drawn, i: cl.check(False, str(drawn)))
profile.tests["external"] = ExecTest(["sh", "-c", '''
echo 'PIGLIT: {"subtest": {"good": "pass", "bad": "fail"}}'; echo 'PIGLIT: {"result": "fail"}'; exit 1'''])
profile.tests["sweep"] = ProgramTest(SUITE / "generated_tests/cl/builtin/math/half_exp.cl")
profile.tests["file"] = ProgramTest("file.cl")
profile.depth = "quick"
"""
PROGRAM = """\
/*!
[config]
kernel_name: k
[test]
name: right
arg_out: 0 buffer int[1] 1
[test]
name: wrong
arg_out: 0 buffer int[1] 2
!*/
kernel void k(global int *out) { *out = 1; }
"""
SELECTED = [
    "python@a- b | c",
    "batched@b",
    "batched@a to f in one program",
    "drawing@d",
    "external@good",
    "sweep@float3",
    "file@wrong",
]


@pytest.fixture
def list_names(tmp_path):
    (tmp_path / "names.py").write_text(PROFILE_HEAD + NAMES)
    return lambda **options: make_plan([str(tmp_path / "names.py")], Selection(**options)).list_names()


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        (["math@sin@Float2"], ["math@sin@float2"]),
        (["math/sin/x / 3"], ["math@sin@x / 3"]),
        (["^math@sin@f\\(x\\)$"], ["math@sin@f(x)"]),
        (["math@a- b@c, d"], ["math@a, b@c- d"]),
        (["math@sin@|| stops", "math@sin@x | b"], ["math@sin@x | b", "math@sin@|| stops"]),
        (["only math@x"], ["math@only math@x"]),
        (["math@sin@(whole test)"], ["math@sin"]),
        (["math@sin@x", "math@sin"], ["math@sin"]),
        (["math@sin@.*|relaxed@sin"], ["relaxed@sin"]),
    ],
)
def test_include_patterns(list_names, patterns, expected):
    assert list_names(include=patterns) == expected


def test_invalid_selections(list_names):
    with pytest.raises(UsageError, match="ambiguous: 'sin' can be math@sin, relaxed@sin"):
        list_names(include=["sin@float2"])
    with pytest.raises(UsageError, match="did you mean 'math@sin@float2'"):
        list_names(include=["math@sni@float2"])
    with pytest.raises(UsageError, match="no test is selected"):
        list_names(include=["math@sin@x"], exclude=["math@sin@x"])


def test_test_list_takes_the_lines_of_failures_csv(list_names, tmp_path):
    path = tmp_path / "list.txt"
    path.write_bytes(b"\xef\xbb\xbfmath@a- b@in #if,Crash\r\n\r\nmath@sin@%#x # comment\r\nrelaxed/sin #comment\r\n")
    assert list_names(test_list=path) == ["math@a, b@in #if", "math@sin@%#x", "relaxed@sin"]
    assert list_names(test_list=path, include=["math@sin"]) == ["math@sin@%#x"]


def test_selected_subtests_have_the_results_of_the_whole_run(cli):
    cli.write("file.cl", PROGRAM)
    profile = cli.profile(EVERY_KIND)
    whole = cli.run(profile, "-j1")
    # The gated run below records no reproducers, since its failures are expected.
    expected = {name.replace(",", "-"): replace(outcome, recording="") for name, outcome in whole.outcomes.items()}
    failures = make_plan([str(profile)], Selection(only_failed=whole.folder)).list_names()
    assert {"python@first", "file@wrong"} <= set(failures)
    assert "file@right" not in failures
    baseline = cli.write("fails.txt", cli("baseline", "out").out)
    (cli.folder / "ran").unlink()

    done = cli.run(profile, "-j1", "--baseline", baseline, "--test-list", cli.write("list.txt", "\n".join(SELECTED)))
    assert done.code == 0
    assert {name.replace(",", "-"): outcome for name, outcome in done.outcomes.items()} == {
        name: expected[name] for name in SELECTED
    }
    assert (cli.folder / "ran").read_text() == "a, b | c\n"

    outcomes, journal = done.outcomes, done.folder / "journal.jsonl"
    journal.write_bytes(journal.read_bytes().splitlines(keepends=True)[0])
    assert cli("resume", "out").code == 0
    assert done.outcomes == outcomes


def test_exclusions_unknown_names_and_names_that_only_failures_have(cli):
    cli.write("file.cl", PROGRAM)
    passing = ["sweep@all overloads in one kernel", "python@shared step setup", "batched@a to c in one program"]
    sweep = "profile.tests['sweep']"
    profile = cli.profile(
        f"{EVERY_KIND}\ndel {sweep}\n{sweep} = ProgramTest(SUITE / 'generated_tests/cl/builtin/int/clz.cl')"
    )
    included = [word for name in (*passing, "drawing@dd", "file") for word in ("-t", name)]
    done = cli.run(profile, "-j1", *included, "-x", "file@wrong")
    assert done.code == 2
    assert done.statuses == dict.fromkeys([*passing, "file@right"], "pass") | {"drawing": "error"}
    assert done.outcomes["drawing"].message == "no subtest is named 'dd'; did you mean 'd'?"


def test_rerun_command_of_a_file_runs_its_subtest(cli):
    cli.write("dir/file.cl", PROGRAM)
    cli.write("other.cl", "kernel void k() {}")
    done = cli.run("dir/file.cl", "other.cl", "-j1", "--env", f"POCL_CACHE_DIR={cli.folder}")
    command = format_rerun_command(done.run.results["dir@file"], "dir@file@wrong", done.run)
    assert "/" not in command.replace("dir/file.cl", "")
    assert cli(*shlex.split(command)[1:]).code == 1
    assert [name for name, _ in load_run(cli.folder / "rerun").iter_leaf_outcomes()] == ["file@wrong"]


@pytest.mark.parametrize("number", [1, 2, 3])
def test_rerun_commands_of_earlier_formats_become_portable(number):
    run = load_run(Path(__file__).with_name("stored") / f"format-{number}")
    options = "--platform 'Portable Computing Language' --depth=quick"
    command = format_rerun_command(run.results["mixed"], "mixed@bad", run)
    assert command == f"piglit-cl run mine.py rerun -o -t mixed@bad {options}"

    stored = (
        "piglit-cl run /lib/piglit_cl/bundled/profiles/all.py /ci/out-rerun -o -t '^t$' --device 1:2 --env A=\"$A\""
    )
    result = Result("t", subtests={"a|b": Outcome(Status.FAIL)}, command=stored)
    assert format_rerun_command(result, "t@a|b", run) == (
        "piglit-cl run all rerun -o -t '^t@a\\|b$' --platform 'Portable Computing Language' --device 2 --env A=\"$A\""
    )
