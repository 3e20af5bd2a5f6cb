"""`summary findings`, and the findings in a run's log and in a new baseline."""

import json
import re
import shlex
import subprocess
from dataclasses import replace

import pytest
from click.testing import CliRunner
from conftest import COMMAND
from test_findings import MATH, ONE_OF_EACH_HARM, make_failure, make_image_tests, make_sweep_failure
from test_reports import MARKUP_TEXT, make_run, run_summary, save_runs

from piglit_cl.cli.results import baseline
from piglit_cl.cli.summary import summary
from piglit_cl.core.errors import UsageError
from piglit_cl.core.paths import SUITE
from piglit_cl.findings import Harm
from piglit_cl.report.gate import print_run_summary
from piglit_cl.results.baseline import parse_baselines


@pytest.fixture
def results(tmp_path):
    sweep = {MATH + "sin": {"float": replace(make_sweep_failure("sin"), reproducer="kernel void k() {}\n")}}
    return save_runs(tmp_path, make_run("r", ONE_OF_EACH_HARM | sweep))[0]


def test_text_has_example_section_rerun_and_reproducer(results):
    text = run_summary("findings", results)
    assert text.startswith("Findings of r (Gpu): 7 findings in 7 failures\n")
    assert (
        f"""
  2. sin: errors of up to 1e+09 ulp for float; sin(1.0) is 2.0, not 0.5
     wrong result; 1 failure
     example: {MATH}sin@float
       1 of 9 results are wrong
"""
        in text
    )
    assert re.search(r"specification: OpenCL C 7.4, Relative Error as ULPs https://\S+\n +rerun: rerun \S+@sin\n", text)
    assert f"reproducer: piglit-cl repro {results} {MATH}sin@float\n" in text
    assert "crash on invalid use; 1 failure; not checked by the Khronos CTS\n" in text


def test_json_has_an_object_for_each_finding(results):
    records = json.loads(run_summary("findings", results, "--json"))
    assert [record["harm"] for record in records] == [harm.value for harm in Harm]
    assert "kernel void k() {}" in records[1]["reproducer"]
    documented_keys = re.findall(
        r"`(\w+)`", "".join(re.findall(r"^\| (`\w+`.*?) \|", read_page("## JSON"), re.MULTILINE))
    )
    assert sorted(documented_keys) == sorted(records[0])


def read_page(heading=""):
    text = (SUITE / "docs/findings.md").read_text()
    return text.partition(heading)[2].partition("\n## ")[0] if heading else text


def test_markdown_keeps_the_drivers_text_as_text(tmp_path):
    text = f"{MARKUP_TEXT} *a* _b_ [c](d) `e`\n```\n# heading\n<b>"
    (results,) = save_runs(tmp_path, make_run("r", {"t *x*": make_failure(text)}, driver=text))
    report = run_summary("findings", results, "--markdown")
    assert "\n````text\nt *x*: fail\n" in report
    outside_code = re.sub(r"(?ms)^(`{3,})\w+\n.*?^\1$", "", report).partition("\n")[2]
    assert "# heading" in outside_code
    assert not re.search(r"[<>`\[]|\*[ax]|_b|(?m:^# heading)", re.sub(r"\\.", "", outside_code))
    assert "\x1b" not in report + run_summary("findings", results)


@pytest.mark.parametrize("flags", [(), ("--json",), ("--markdown",)])
@pytest.mark.parametrize("status", ["pass", "fail"])
def test_output_replaces_only_a_report_of_its_format(tmp_path, flags, status):
    (results,) = save_runs(tmp_path, make_run("r", {"t": status}))
    for _ in range(2):
        run_summary("findings", results, *flags, "-o", tmp_path / "report")
    assert (tmp_path / "report").read_text() == run_summary("findings", results, *flags)
    (tmp_path / "notes").write_text('[{"mine": 1}]')
    with pytest.raises(UsageError, match="is not such a report"):
        run_summary("findings", results, *flags, "-o", tmp_path / "notes")


@pytest.mark.parametrize(("flags", "message"), [(["--json", "--markdown"], "only one"), (["-u"], "with a baseline")])
def test_invalid_options_are_rejected(results, flags, message):
    invocation = CliRunner().invoke(summary, ["findings", str(results), *flags])
    assert (invocation.exit_code, message in invocation.output) == (2, True)


def test_run_ends_with_the_worst_five_unexpected_findings(capsys, tmp_path):
    run = make_run("r", ONE_OF_EACH_HARM, baseline=["api@clenqueuecopybuffer@copies a range,Crash"])
    assert print_run_summary(run, tmp_path) == 1
    text = capsys.readouterr().out
    assert "7 findings in 7 failures, 6 of the findings unexpected; the worst 5:\n" in text
    assert re.findall(r"^  \d\. (.*?):", text, re.MULTILINE) == [harm.value for harm in Harm][1:6]
    (results,) = save_runs(tmp_path, run)
    assert len(json.loads(run_summary("findings", results, "-u", "--json"))) == 6
    assert run_summary("findings", results, "-s").splitlines()[-2].startswith("== Expected by the baseline: crash")


def test_baseline_groups_new_lines_by_finding(tmp_path):
    (results,) = save_runs(tmp_path, make_run("r", make_image_tests() | {"w": "warn"}))
    text = CliRunner().invoke(baseline, [str(results)]).output
    ungrouped, first, second, _ = (paragraph.splitlines() for paragraph in text.split("\n\n"))
    assert ungrouped == ["w,Warn"]
    assert first[0].endswith("wrong results [CL_R CL_HALF_FLOAT] [OpenCL C 6.15.15.3]")
    assert second[0].startswith("# Wrong result: read_imagei, read_imageui: alpha is 0")
    assert [line.endswith("cl_r cl_half_float,Fail") for line in first[1:]] == [True] * 8
    lines = parse_baselines({"new": text.splitlines()}).lines.values()
    assert sum(not line.has_passed for line in lines) == 17


def test_log_describes_a_finding_once_and_documented_commands_run(cli):
    profile = cli.profile("""
        def check_widths(cl):
            for name in ("narrow a", "narrow b", "wide a", "wide b"):
                cl.subtest(name, cl.check, "narrow" in name, "the sum is wrong")
        for name in ("scan up", "scan down"):
            profile.tests[name] = python_test(name)(check_widths)
    """)
    completed = cli("run", profile, "results", "-j1")
    assert completed.out.count("the sum is wrong") == completed.out.count("rerun: ") == 1
    assert "2 failures like those of an earlier test" in completed.out
    assert "1 finding in 4 failures:\n  1. wrong result: scan up, scan down: wrong results [wide]" in completed.out
    cli.write("bin/piglit-cl", f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n').chmod(0o755)
    script = re.search(r"```sh\n(.*?)```", read_page(), re.DOTALL)[1]
    env = cli.env | {"PATH": f"{cli.folder / 'bin'}:{cli.env['PATH']}"}
    subprocess.run(["sh", "-ec", script], cwd=cli.folder, env=env, check=True)
    assert "## scan up, scan down" in (cli.folder / "findings.md").read_text()
