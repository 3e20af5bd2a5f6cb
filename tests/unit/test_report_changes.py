"""The changes between two runs depend on those runs only, and count each result once."""

import csv
import gzip
import io
import random
import re
from pathlib import Path

import pytest
from test_reports import get_changes, make_measured_outcome, make_run, parse_junit, run_summary, save_runs

from piglit_cl.planning.plan import Selection, make_plan
from piglit_cl.report.changes import Change, identify_suite
from piglit_cl.report.columns import build_columns, iter_caveats
from piglit_cl.report.compare import Comparison
from piglit_cl.results.model import Outcome, Result, Status

STATUSES = ["pass"] * 6 + ["fail", "crash", "skip", "notrun"]


def make_random_run(name, test_count=300, **info):
    """Each test is absent, has no subtests, or has some, with or without a failure outside them."""
    rng, tests = random.Random(name), {}
    for index in range(test_count):
        test = f"{rng.choice(['api', 'math', 'math', 'math'])}@t{index}"
        subtests = {
            subtest: make_measured_outcome(rng.choice([1.0, 1.005, 2.0]), rng.choice([9, 9, 10]), rng.choice(STATUSES))
            for subtest in rng.sample("wxyz", rng.choice([0, 2, 3]))
        }
        status = rng.choice(["pass", "pass", "crash"] if subtests else STATUSES)
        tests[test] = Result(test, Outcome(Status(status)), subtests)
    return make_run(name, tests, ["math@t1@gone,Fail", "math@t2,Crash"], flakes=["t3"], **info)


def compare_runs(*runs):
    return Comparison(build_columns([(run.name, [run]) for run in runs]))


def test_third_run_changes_no_format(tmp_path):
    a, b, c = save_runs(tmp_path, *map(make_random_run, "abc"))

    def read_changes(*directories):
        rows = csv.DictReader(io.StringIO(run_summary("csv", *directories)))
        changes = {(row["test"], row["subtest"], row["change: b"]) for row in rows if row["change: b"]}
        cases = {name: case for name, case in parse_junit(*directories).items() if name.startswith("b.")}
        return changes, cases, re.findall(r".* from a to b: \d+", run_summary("console", *directories))

    changes, cases, headings = read_changes(a, b)
    assert {change for _, _, change in changes} >= {"regression", "missing", "fix", "new failure", "less accurate"}
    assert len(cases) > 100
    assert len(headings) == 6
    assert read_changes(a, b, c) == read_changes(c, a, b) == (changes, cases, headings)


@pytest.mark.parametrize("after", [None, "notrun"])
def test_missing_count_is_size_of_earlier_run(after):
    earlier = make_run("a", {"t": {"x": "pass", "y": "fail"}, "u": "pass"})
    later = make_run("b", dict.fromkeys("tu", after) if after else {})
    comparison = compare_runs(earlier, later, make_run("c", {"t": "crash", "u": {"z": "pass"}}))
    assert comparison.count_changes(comparison.columns[1]) == {Change.MISSING: 3}


def test_new_failure_is_counted_once():
    assert get_changes(make_run("a", {"t": "skip"}), make_run("b", {"t": {"x": "fail"}})) == {"t@x": "new failure"}


def test_piglit_test_with_shared_name_is_not_fixed():
    statuses = {"api@clcreatebuffer": "fail", "custom@buffer flags": "pass", "program@execute@add": "fail"}
    piglit = make_run("piglit", statuses, suite_version="piglit")
    ours = make_run(
        "ours", {"api@clcreatebuffer": {"x": "pass"}, "custom@buffer flags": "fail", "program@execute@add": "pass"}
    )
    assert get_changes(piglit, ours) == {
        "api@clcreatebuffer": "missing",
        "api@clcreatebuffer@x": "new",
        "custom@buffer flags": "new failure",
        "program@execute@add": "fix",
    }
    assert get_changes(ours, piglit)["custom@buffer flags"] == "new"
    assert "different tests under 2 shared" in list(iter_caveats(compare_runs(piglit, ours).columns))[-1]


def test_piglit_executable_under_exec_test_is_compared():
    name = "api@clcreatebuffer"
    piglit = make_run("piglit", {name: "fail"}, suite_version="piglit")
    ours = make_run("ours", {name: Result(name, Outcome(Status.PASS), out="## Test: clCreateBuffer (a.c) ##\n")})
    assert get_changes(piglit, ours) == {name: "fix"}


def test_every_name_shared_with_piglit_is_recognized():
    profile = next(Path("/usr/lib").glob("*/piglit/tests/cl.xml.gz"), None) or pytest.skip("needs piglit")
    piglit_names = set(
        re.findall(r'<Test [^>]*name="([^"]+)"', gzip.decompress(profile.read_bytes()).decode().lower(), re.I)
    )
    shared_names = piglit_names & {entry.name for entry in make_plan(["all"], Selection()).entries}
    assert len(shared_names) > 40
    assert [name for name in shared_names if not identify_suite(make_run("r", {}), Result(name))] == []


@pytest.mark.parametrize(
    ("bound", "is_compared"),
    [
        ("max * max * 3 * 1.19209e-07 absolute", False),
        ("3 ulp, or 2**-21 absolute in [0.5, 2]", False),
        ("8192 ulp, or as derived from exp2 and log2", False),
        ("none in the specification; no approximation is off by more than (|result| + 1) / 16", False),
        ("none in the specification; no approximation is off by more than |result| / 16", True),
        ("3 + floor(|2x|) ulp", True),
        ("correctly rounded (rtz)", True),
    ],
)
def test_errors_under_absolute_bound_are_not_compared(bound, is_compared):
    runs = [make_run(str(ulp), {"t": make_measured_outcome(ulp, bound=bound)}) for ulp in (0.25, 1.0)]
    assert get_changes(*runs) == ({"t": "less accurate"} if is_compared else {})


def test_unselected_subtest_is_not_missing():
    rerun = make_run("b", {"t": {"x": "pass"}})
    rerun.options["subtests"] = {"t": {"include": ["x", "z"], "exclude": []}}
    earlier = make_run("a", {"t": {"x": "fail", "y": "pass", "z": "pass"}})
    assert get_changes(earlier, rerun) == {"t@x": "fix", "t@z": "missing"}


@pytest.mark.parametrize(("sources", "labels"), [("ci/old ci/new", "old new"), ("old/out new/out", "old/out new/out")])
def test_runs_of_one_name_are_labelled_by_source(sources, labels):
    columns = build_columns([(source, [make_run("r", {})]) for source in sources.split()])
    assert [column.label for column in columns] == labels.split()
