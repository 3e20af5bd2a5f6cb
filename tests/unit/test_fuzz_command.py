"""`piglit-cl fuzz` on a real driver. A macro in --build-options plays the part of a compiler bug."""

import json
import shlex

from test_docs import read_example

from piglit_cl.results.model import Result
from piglit_cl.runner.fuzz_campaign import measure_elapsed_time

#: Kernels 39 and 40 of seed 0 have a `switch`, and kernel 38 has none.
WRONG_SWITCH = "--build-options=-Dswitch(x)=switch(9)"


def test_failure_is_reduced_and_its_duplicate_is_grouped_after_resume(cli):
    done = cli("fuzz", "out", "--start=38", "--count=3", "-j1", "--max-fails=1", WRONG_SWITCH)
    assert (done.code, list(done.statuses.values())) == (1, ["pass", "fail"])

    done = cli("resume", "out", "--max-fails=9")
    assert (done.code, list(done.statuses.values())) == (1, ["pass", "fail", "fail"])
    _, finding, duplicate = done.run.results.values()
    assert duplicate.outcome.measured["duplicate_of"] == finding.name == "fuzz@seed 0@kernel 39"
    assert finding.outcome.measured["constructs"] == ["switch"]
    assert finding.outcome.measured["reduced_lines"] <= 10
    (reproducer,) = (done.folder / "repro").iterdir()
    assert f"{reproducer.name}\n    Wrong result: switch. Reduced from" in done.out

    assert cli(*shlex.split(finding.command)[1:]).code == 1
    assert cli("run", reproducer, "control").code == 0
    assert shlex.split(duplicate.command)[4:6] == ["--start=40", "--count=1"]


def test_time_limit_leaves_a_complete_results_directory(cli):
    done = cli("fuzz", "out", "--time=1", "-j1")
    assert done.code in (0, 2)  # On a slow machine, no kernel may finish.
    assert set(done.statuses.values()) <= {"pass", "skip", "notrun"}
    header = json.loads((done.folder / "journal.jsonl").read_text().splitlines()[0])
    assert header["run"]["options"]["fuzz"] == {"time": 1, "count": None, "start": 0}
    assert (done.folder / "results.json.bz2").exists()


def test_options_that_would_reject_valid_kernels_stop_the_run(cli):
    done = cli("fuzz", "out", "--count=1", "-j1", "--build-options=-Werror")
    assert done.code == 2
    assert "with -Werror, a warning would reject" in done.err


def test_time_limit_must_be_a_number(cli):
    assert cli("fuzz", "out", "--time=nan").code == 2
    assert not (cli.folder / "out").exists()


def test_elapsed_time_excludes_pauses_and_overlap():
    intervals = [(100, 104), (101, 102), (103, 105), (900, 901), (0, 0)]
    assert measure_elapsed_time(Result("", start=start, end=end) for start, end in intervals) == 6


def test_documented_finding_passes_on_a_driver_without_that_bug(cli, intel):
    assert cli.run(cli.write("finding.cl", read_example("fuzzing.md", "c"))).code == 0
