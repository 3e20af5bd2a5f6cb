"""A results directory holds this run's results, loses no file of a user's, and leaks no secret."""

import bz2
import json
import shutil
from pathlib import Path

import pytest
from workload import wait_until

PASSING = "@test\ndef t(cl): cl.check(True, '')"
STORED = Path(__file__).with_name("stored")
SWEEP = ("all", "-t", "math@floor$", "--depth", "quick", "--build-options=-Dfloor=ceil")


def test_renamed_directory_keeps_its_own_run(cli):
    profile = cli.profile("""
        @test
        def slow(cl):
            open("started", "w").close()
            while not os.path.exists("continue"): time.sleep(0.02)
            cl.check(False, "")
        @test
        def other(cl): cl.check(True, "")
    """)
    process = cli.start("run", profile, "out", "-t", "slow")
    wait_until((cli.folder / "started").exists)
    (cli.folder / "out").rename(cli.folder / "moved")
    assert cli.run(profile, "-t", "other").code == 0
    cli.write("continue", "")
    assert "moved" in process.communicate(timeout=60)[0]
    assert process.returncode == 1
    assert [(cli.folder / name / "failures.csv").read_text() for name in ("moved", "out")] == ["slow,Fail\n", ""]


def test_run_that_does_not_start_moves_the_earlier_results(cli):
    profile = cli.profile(PASSING)
    cli.run(profile)
    assert cli.run(profile, "-d").code == cli("summary", "console", "out").code == 0
    for options in (["--device", "absent"], ["-t", "absent"], ["--baseline", "absent"], ["--absent"]):
        assert cli.run(profile, *options).code == 2
        assert "no results there" in cli("summary", "junit", "out").err
        (moved,) = (cli.folder / "out").iterdir()
        assert "t: pass" in cli("summary", "console", moved).out
        moved.rename(cli.folder / "restored")
        (cli.folder / "restored").replace(cli.folder / "out")


def test_reproducers_that_are_edited_or_run_are_kept(cli):
    assert cli.run(*SWEEP).code == 1
    edited, executed, *others = sorted(cli.folder.glob("out/repro/*.cl"))
    edited.write_text("edited")
    assert (cli("resume", "out").code, edited.read_text()) == (1, "edited")
    assert cli.run(executed).code == 1
    assert others
    assert sorted(cli.folder.glob("out/repro/*")) == [edited, executed]


@pytest.mark.parametrize("has_earlier_run", [False, True])
def test_files_of_other_tools_are_kept(cli, has_earlier_run):
    profile = cli.profile(PASSING)
    if has_earlier_run:
        cli.run(profile)
    content = bz2.compress(b'{"results_version": 10, "name": "piglit", "tests": {}}')
    foreign_csv = cli.write("out/results.csv", "dEQP-GLES2.info,Pass,1\n")
    for name in ("results.json.bz2", "failures.csv", "journal.jsonl"):
        path = cli.write(f"out/{name}", content)
        done = cli.run(profile)
        assert (done.code, "piglit-cl did not write it" in done.err, path.read_bytes()) == (2, True, content)
        path.unlink()
    assert (cli.run(profile).code, foreign_csv.exists()) == (0, True)


@pytest.mark.parametrize("stored", sorted(STORED.iterdir()), ids=lambda path: path.name)
def test_directory_of_an_earlier_format_is_overwritten(cli, stored):
    shutil.copytree(stored, cli.folder / "out")
    assert cli.run(cli.profile(PASSING)).statuses == {"t": "pass"}


def test_piglit_finds_only_its_own_format(cli):
    """It takes the format from the first name with this prefix that the file system lists."""
    assert [path.name for path in cli.run(cli.profile(PASSING)).folder.glob("result*")] == ["results.json.bz2"]


def test_value_of_other_variable_is_not_recorded(cli):
    profile = cli.profile("@test\ndef t(cl): cl.check(os.environ['DB_HOST'] == '', '')")
    done = cli.run(profile, "--env", "DB_HOST=hunter2", "--env", "GPU_DB_PASS=hunter2", "--timeout", 300)
    stored = (done.folder / "journal.jsonl").read_text() + cli("summary", "junit", "out").out
    assert "hunter2" not in done.out + done.err + stored
    assert '--env DB_HOST="$DB_HOST"' in done.run.results["t"].command
    assert "--timeout=300" in done.run.results["t"].command


def test_truncated_results_file_is_read_from_the_journal(cli):
    path = cli.run(cli.profile(PASSING)).folder / "results.json.bz2"
    path.write_bytes(path.read_bytes()[:100])
    assert "t: pass" in cli("summary", "console", "out").out
    assert "not a results file" in cli("summary", "console", path).err
    assert cli("resume", "out").code == cli("summary", "console", path).code == 0


def test_compressed_file_past_the_limit_is_refused(cli):
    path = cli.write("results.json.bz2", bz2.compress(bytes(1 << 22)) * 64)
    assert "expands to over 128 MiB" in cli("summary", "console", path).err


def test_damaged_journal_is_refused_with_its_line(cli):
    header, *records = (cli.run(cli.profile(PASSING)).folder / "journal.jsonl").read_text().splitlines()
    cases = [("[" * 200_000, "recursion")]
    for parent, key in (
        ("run", "name"),
        ("run", "start"),
        ("run", "info"),
        ("info", "platform"),
        ("options", "profile"),
    ):
        for is_missing in (False, True):
            record = json.loads(header)
            fields = record["run"] if parent == "run" else record["run"][parent]
            fields.pop(key) if is_missing else fields.update({key: None})
            cases.append((json.dumps(record), f"'{key}' is {'missing' if is_missing else 'null'}"))
    for index, (line, message) in enumerate(cases):
        cli.write("damaged/journal.jsonl", "\n".join([line, *records, ""]))
        done = cli(*[("resume",), ("summary", "junit"), ("baseline",)][index % 3], "damaged")
        assert (done.code, "journal.jsonl:1: " in done.err, message in done.err) == (2, True, True)


def test_edited_tests_or_another_driver_build_are_not_combined(cli):
    program = '/*!\n[config]\nkernel_name: k\n!*/\n#include "body.inc"\n'
    for name in ("a", "b"):
        cli.write(f"kernels/{name}.cl", program)
    body = cli.write("kernels/body.inc", "kernel void k() {}")
    assert cli("run", "kernels", "first", "--fraction", 2).code == 0
    body.write_text("kernel void k() { }")
    assert "content of the run's tests has changed" in cli("resume", "first").err
    assert cli("run", "kernels", "second", "--fraction", 2, "--fraction-start", 2).code == 0
    assert "differ in the content of their tests" in cli("merge", "first", "second", "out").err

    for path in cli.folder.glob("second/*"):
        if path.is_file() and path.name != "journal.jsonl":
            path.unlink()
    shutil.rmtree(cli.folder / "second/deqp")
    journal = cli.folder / "second/journal.jsonl"
    journal.write_text(journal.read_text().replace('"driver_build": "', '"driver_build": "0'))
    assert "cannot resume with the build" in cli("resume", "second").err
    assert "differ in driver build" in cli("merge", "first", "second", "out").err
