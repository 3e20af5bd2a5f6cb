"""The comparison between runs, and `summary console`, `csv` and `junit`."""

import bz2
import csv
import gc
import gzip
import io
import json
import lzma
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from piglit_cl.cli.summary import summary
from piglit_cl.core.errors import UsageError
from piglit_cl.report.columns import build_columns, iter_caveats
from piglit_cl.report.compare import Comparison
from piglit_cl.results.layout import RESULTS, load_run
from piglit_cl.results.model import Outcome, Result, Run, Status
from piglit_cl.results.piglit_format import encode_results

MARKUP_TEXT = "=1+1 </script><img src=x onerror=\"document.title='x'\"> ]]> &amp; \x00\x1b[2J\udcff\uffff\u202e$data"
ESCAPED_MARKUP_TEXT = MARKUP_TEXT[: MARKUP_TEXT.index("\x00")] + r"\x00\x1b[2J\udcff\uffff\u202e$data"


def make_outcome(description):
    return description if isinstance(description, Outcome) else Outcome(Status(description))


def make_run(name, tests, baseline=(), flakes=(), **info):
    """Each test is a Result, a status, an Outcome, or a dict of subtests."""
    results = {}
    for test, description in tests.items():
        if isinstance(description, dict):
            description = Result(
                test, make_outcome("pass"), {sub: make_outcome(value) for sub, value in description.items()}
            )
        elif not isinstance(description, Result):
            description = Result(test, make_outcome(description))
        description.command = description.command or f"rerun {test}"
        results[test] = description
    gate = {"baselines": {"fails.txt": list(baseline)}, "flakes": list(flakes)} if baseline or flakes else {}
    defaults = {"platform": "Acme", "device": "Gpu", "driver": "1", "tested_version": "3.0"}
    return Run(name, defaults | {"seed": 0, "depth": "default"} | info, {}, 100.0, 102.5, results, gate)


def make_measured_outcome(ulp, values=1000, status="pass", **more):
    return Outcome(Status(status), measured={"values": values, "bound": "4 ulp", "worst_ulp": ulp} | more)


def save_runs(directory, *runs):
    for run in runs:
        (directory / run.name).mkdir(exist_ok=True)
        (directory / run.name / RESULTS).write_bytes(encode_results(run))
    return [directory / run.name for run in runs]


def run_summary(*args):
    try:
        invocation = CliRunner().invoke(summary, list(map(str, args)), catch_exceptions=False)
    finally:
        gc.enable()
    assert invocation.exit_code == 0, invocation.output
    return invocation.stdout_bytes.decode()


def get_changes(*runs):
    rows = Comparison(build_columns([(run.name, [run]) for run in runs])).rows
    return {row.name: row.cells[-1].change.value for row in rows if row.cells[-1].change}


@pytest.fixture
def run_directories(tmp_path):
    same = {"a@same": "pass", "a@known": "fail"}
    base = {"a@broke": {"x": "pass", "y": "pass"}, "a@fixed": "crash", "gone": "pass", "a@off": "pass"}
    new = {"a@broke": {"x": Outcome(Status.FAIL, "why"), "y": "pass"}, "a@fixed": "pass", "a@off": "skip"}
    return save_runs(
        tmp_path,
        make_run("base", same | base | {"sin": {"float": make_measured_outcome(1.0)}}),
        make_run("mr", same | new | {"sin": {"float": make_measured_outcome(2.5, curve=[[1.0, 2.5]])}}),
    )


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("pass", "fail", "regression"),
        ("pass", "flaky", "regression"),
        ("fail", "crash", "regression"),
        ("crash", "fail", "milder failure"),
        ("skip", "fail", "new failure"),
        (None, "timeout", "new failure"),
        ("fail", "pass", "fix"),
        ("pass", "skip", "newly skipped"),
        ("fail", "skip", "newly skipped"),
        ("fail", None, "missing"),
        ("pass", "notrun", "missing"),
        ("skip", "pass", "new"),
        (None, "pass", "new"),
        ("fail", "fail", None),
        (make_measured_outcome(1.0), make_measured_outcome(1.5), "less accurate"),
        (make_measured_outcome(0.0), make_measured_outcome(0.5), "less accurate"),
        (make_measured_outcome(1.0), make_measured_outcome(float("inf")), "less accurate"),
        (make_measured_outcome(1.5), make_measured_outcome(1.0), "more accurate"),
        (make_measured_outcome(0.5), make_measured_outcome(0.505), None),
        (make_measured_outcome(1000.0), make_measured_outcome(1005.0), None),
        (make_measured_outcome(1.0), make_measured_outcome(1.5, values=2000), None),
        (make_measured_outcome(1.0), make_measured_outcome(9.0, status="fail"), "regression"),
    ],
)
def test_change_classification(before, after, expected):
    runs = [
        make_run(name, {"t": description} if description else {}) for name, description in (("a", before), ("b", after))
    ]
    assert get_changes(*runs).get("t") == expected


def test_changes_when_subtests_disappear():
    base = make_run("a", {"t": {"x": "pass"}})
    assert get_changes(base, make_run("b", {"t": "crash"})) == {"t": "regression", "t@x": "missing"}
    assert get_changes(base, make_run("b", {"t": "skip"})) == {"t": "newly skipped", "t@x": "newly skipped"}
    late = make_run("b", {"t": Result("t", make_outcome("crash"), {"x": make_outcome("pass")})})
    assert get_changes(base, late) == {"t@(whole test)": "regression"}
    assert get_changes(late, base) == {"t@(whole test)": "fix"}


def test_known_flake_is_not_regression_or_fix():
    good, bad = (make_run(status, {"t": status}, flakes=["^t$"]) for status in ("pass", "fail"))
    assert get_changes(good, bad) == get_changes(bad, good) == {"t": "known flake"}


@pytest.mark.parametrize("other", [{"seed": 1}, {"depth": "quick"}])
def test_errors_on_other_inputs_are_not_compared(other):
    runs = make_run("a", {"t": make_measured_outcome(1.0)}), make_run("b", {"t": make_measured_outcome(3.0)}, **other)
    assert get_changes(*runs) == {}
    [note] = iter_caveats(build_columns([(run.name, [run]) for run in runs]))
    assert f"differ in {next(iter(other))}" in note


@pytest.mark.parametrize(
    ("devices", "references"),
    [
        (["AB"], [None, None]),
        (["AB", "BA"], [None, None, 1, 0]),
        (["AA", "AA"], [None, None, 0, 1]),
        (["AB", "AC"], [None, None, 0, 1]),
        (["AB", "B"], [None, None, 1]),
        (["A", "B", "C"], [None, 0, 1]),
        (["A", "B", "A"], [None, 0, 0]),
    ],
)
def test_reference_run_has_same_device(devices, references):
    columns = build_columns(
        [("r", [make_run("r", {}, device=device) for device in directory]) for directory in devices]
    )
    assert [column.reference and column.reference.index for column in columns] == references
    assert len({column.label for column in columns}) == len(columns)


def test_console_summary(run_directories):
    listed, _, rest = run_summary("console", "-r", *run_directories).partition("summary:\n")
    assert listed.splitlines() == [
        "a@broke@x: pass fail",
        "a@off: pass skip",
        "gone: pass notrun",
        "sin@float: pass pass (less accurate: 1 -> 2.5 ulp)",
    ]
    assert "regressions: - 1 missing: - 1 newly skipped: - 1 less accurate: - 1 fixes: - 1" in " ".join(rest.split())
    assert rest.endswith("regressions from base to mr: 1\n  a@broke@x: pass -> fail\n")
    assert run_summary("console", "-g", *run_directories).startswith("a@fixed: crash pass\nsummary:")
    assert "a@broke" not in run_summary("console", "-s", *run_directories)
    verbose = run_summary("console", "-v", *run_directories)
    assert "    mr: why\n" in verbose
    assert "worst ulp: 2.5\n" in verbose


@pytest.mark.parametrize(("flags", "message"), [("-r", "two RESULTS"), ("-u", "baseline"), ("-sp", "only one")])
def test_inapplicable_filter_is_rejected(run_directories, flags, message):
    invocation = CliRunner().invoke(summary, ["console", flags, str(run_directories[0])])
    gc.enable()
    assert invocation.exit_code == 2
    assert message in invocation.output


def test_csv_columns(run_directories):
    rows = {
        (row["test"], row["subtest"]): row for row in csv.DictReader(io.StringIO(run_summary("csv", *run_directories)))
    }
    assert len(rows) == 8
    assert [rows["a@broke", "x"][f"{key}: mr"] for key in ("status", "change", "message")] == [
        "fail",
        "regression",
        "why",
    ]
    assert [rows["gone", ""][key] for key in ("status: base", "status: mr", "change: mr")] == ["pass", "", "missing"]
    assert [rows["sin", "float"][f"worst_ulp: {run}"] for run in ("base", "mr")] == ["1.0", "2.5"]


#: For each element that Jenkins's schema allows and we may write: required attributes, optional ones, and children.
JUNIT = {
    "testsuites": ("", "name time tests failures errors", "testsuite"),
    "testsuite": ("name tests failures errors", "time skipped timestamp", "properties testcase"),
    "properties": ("", "", "property"),
    "property": ("name value", "", ""),
    "testcase": ("name", "classname time", "failure error skipped system-out system-err"),
    **dict.fromkeys(("failure", "error", "skipped"), ("", "type message", "")),
    **dict.fromkeys(("system-out", "system-err"), ("", "", "")),
}


def parse_junit(*args):
    """Validate the JUnit report, and return the child elements of each test case by name."""
    root = ElementTree.fromstring(run_summary("junit", *args).encode())
    for element in root.iter():
        required, optional, children = (set(words.split()) for words in JUNIT[element.tag])
        assert required <= set(element.attrib) <= required | optional
        assert {child.tag for child in element} <= children
        assert re.fullmatch(r"\d+\.\d{3}", element.get("time", "0.000"))
    for total in (root, *root):
        for key, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            assert int(total.get(key)) == len(list(total.iter(tag)))
    cases = {
        f"{case.get('classname')}/{case.get('name')}": {child.tag: child.text for child in case}
        for case in root.iter("testcase")
    }
    assert len(cases) == int(root.get("tests"))
    return cases


def test_junit_statuses(tmp_path):
    cases = parse_junit(*save_runs(tmp_path, make_run("r", {"g@t": {status.value: status.value for status in Status}})))
    tags = {name.removeprefix("g.t/"): "".join(children) for name, children in cases.items()}
    expected = dict.fromkeys(tags, "failure") | dict.fromkeys(("error", "incomplete", "notrun"), "error")
    assert tags == expected | {"pass": "", "skip": "skipped"}


def test_junit_of_two_runs(run_directories):
    cases = parse_junit(*run_directories)
    assert cases["base.a.broke/x"] == {}
    assert cases["mr.a.broke/x"] == {"failure": "fail (regression since base: pass -> fail): why\nrerun: rerun a@broke"}
    assert cases["mr/gone"]["skipped"].startswith("missing since base")
    assert "less accurate since base: 1 -> 2.5 ulp" in cases["mr.sin/float"]["system-out"]


def test_junit_numbers_duplicate_names(tmp_path):
    cases = parse_junit(*save_runs(tmp_path, make_run("r", {"a.b@t": "pass", "a_b@t": "fail"})))
    assert list(cases) == ["a_b/t", "a_b/t #2"]


def make_gated_run():
    tests = {"t": {"known": "fail", "fixed": "pass", "broke": "fail", "flaky": "crash"}, "whole": {"x": "pass"}}
    return make_run("r", tests, ["t@known,Fail", "t@fixed,Fail", "t@removed,Fail", "whole,Crash"], ["flaky"])


def test_verdicts_in_each_format(tmp_path):
    [directory] = save_runs(tmp_path, make_gated_run())
    assert {name: "".join(children) for name, children in parse_junit(directory).items()} == {
        "t/known": "skipped",
        "t/flaky": "skipped",
        "t/fixed": "failure",
        "t/broke": "failure",
        "t/removed": "failure",
        "piglit-cl/whole": "failure",
        "whole/x": "",
    }
    text = run_summary("console", "-u", directory)
    assert text.startswith("t@broke: fail [Fail]\nt@fixed: pass [UnexpectedImprovement(Pass)]\n")
    assert "unexpected: 4" in text
    assert '"t","known","fail","ExpectedFail"' in run_summary("csv", directory)


def make_markup_run():
    failed = Outcome(Status.FAIL, MARKUP_TEXT, {"worst_ulp": float("inf"), "worst_input": MARKUP_TEXT}, MARKUP_TEXT)
    result = Result(
        MARKUP_TEXT,
        make_outcome("pass"),
        {MARKUP_TEXT: failed},
        MARKUP_TEXT,
        "[[ATTACHMENT|notes.txt]]",
        command=MARKUP_TEXT,
    )
    return make_run("r", {MARKUP_TEXT: result}, device=MARKUP_TEXT)


def test_markup_and_control_characters_are_escaped(tmp_path):
    [directory] = save_runs(tmp_path, make_markup_run())
    [(name, children)] = parse_junit(directory).items()
    assert name.endswith("/" + ESCAPED_MARKUP_TEXT)
    assert children["failure"].startswith(f"fail: {ESCAPED_MARKUP_TEXT}\n")
    assert children["system-out"] == ESCAPED_MARKUP_TEXT
    assert "[[ATTACHMENT|" not in children["system-err"]
    [row] = csv.DictReader(io.StringIO(run_summary("csv", directory)))
    assert {row[key] for key in ("test", "subtest", "worst_input", "message")} == {"'" + ESCAPED_MARKUP_TEXT}
    assert run_summary("console", "-v", directory).replace("\n", "").isprintable()


@pytest.mark.parametrize("report_format", ["csv", "junit"])
def test_only_existing_report_is_overwritten(run_directories, tmp_path, report_format):
    file = tmp_path / "new" / "report"
    run_summary(report_format, "-o", file, run_directories[0])
    run_summary(report_format, "-o", file, *run_directories)
    assert file.read_bytes().decode() == run_summary(report_format, *run_directories)
    before = (run_directories[0] / RESULTS).read_bytes()
    with pytest.raises(UsageError, match="is not such a report"):
        run_summary(report_format, "-o", run_directories[0] / RESULTS, run_directories[1])
    assert (run_directories[0] / RESULTS).read_bytes() == before


def test_html_output_directory_validation(run_directories, tmp_path):
    out = tmp_path / "html"
    run_summary("html", out, *run_directories)
    (out / "notes").write_text("mine")
    with pytest.raises(UsageError, match="pass -o"):
        run_summary("html", out, *run_directories)
    run_summary("html", "-o", out, run_directories[0])
    assert sorted(file.name for file in out.iterdir()) == ["index.html", "notes"]
    (out / "index.html").write_text("mine")
    with pytest.raises(UsageError, match="is not such a report"):
        run_summary("html", "-o", out, *run_directories)
    assert (out / "index.html").read_text() == "mine"
    with pytest.raises(UsageError, match="first argument"):
        run_summary("html", "-o", *run_directories)
    run_summary("html", "-o", run_directories[1], *run_directories)
    assert (run_directories[1] / "index.html").exists()


def make_piglit_document(version):
    def format_time(seconds):
        return seconds if version == 7 else {"start": 10.0, "end": 10.0 + seconds}

    clinfo = "".join(f"  Device Name   {name}\n  Vendor  x\n  Driver Version  {name}.1\n" for name in ("Cpu", "Gpu"))
    out = "# Running on:\n#   Platform: Acme\n#   Device: Gpu\n"
    tests = {
        "a@parts": {"result": "fail", "subtests": {"x": "pass", "y": "fail", "__type__": "Subtests"}, "out": out},
        "a@dies": {"result": "crash", "subtests": {"x": "pass"}, "dmesg": "GPU hang", "err": None},
        "a@plain": {"result": "dmesg-warn", "time": format_time(2.0)},
    }
    system = {"info": {"system": {"clinfo": clinfo}}} if version == 10 else {"clinfo": clinfo}
    return {"results_version": version, "name": "old", "time_elapsed": format_time(5.0), "tests": tests} | system


@pytest.mark.parametrize(
    ("version", "suffix", "compress"),
    [(7, ".gz", gzip.compress), (8, ".xz", lzma.compress), (9, "", bytes), (10, ".bz2", bz2.compress)],
)
def test_load_piglit_results(tmp_path, version, suffix, compress):
    file, data = tmp_path / f"results.json{suffix}", compress(json.dumps(make_piglit_document(version)).encode())
    file.write_bytes(data)
    run = load_run(tmp_path)
    assert {name: outcome.status.value for name, outcome in run.iter_leaf_outcomes()} == {
        "a@parts@x": "pass",
        "a@parts@y": "fail",
        "a@dies@x": "pass",
        "a@dies@(whole test)": "crash",
        "a@plain": "dmesg-warn",
    }
    assert [run.info[key] for key in ("platform", "device", "driver")] == ["Acme", "Gpu", "Gpu.1"]
    assert run.end - run.start == 5
    assert "GPU hang" in run.results["a@dies"].err
    file.write_bytes(data[:-20])
    with pytest.raises(UsageError, match="not a results file"):
        load_run(tmp_path)


@pytest.mark.parametrize(("version", "message"), [(6, "too old"), (11, "newer format")])
def test_unsupported_piglit_version_is_rejected(tmp_path, version, message):
    (tmp_path / "results.json").write_text(json.dumps(make_piglit_document(version)))
    with pytest.raises(UsageError, match=message):
        load_run(tmp_path)


def test_load_unfinished_piglit_run(tmp_path):
    (tmp_path / "metadata.json").write_text('{"results_version": 10, "name": "cut", "options": {}, "info": {}}')
    (tmp_path / "tests").mkdir()
    files = {2: '{"a": {"result": "incomplete"}}', 10: '{"a": {"result": "pass"}}', 11: '{"b": {"res'}
    for number, text in files.items():
        (tmp_path / f"tests/{number}.json").write_text(text)
    assert dict(load_run(tmp_path).iter_leaf_outcomes()) == {"a": Outcome(Status.PASS)}


def test_summary_command_imports_report_lazily():
    code = "import sys, piglit_cl.cli.summary; print([name for name in sys.modules if '.report' in name])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
