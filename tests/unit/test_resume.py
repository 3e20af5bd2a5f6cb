"""Stopping and resuming runs."""

import json
import random
import shutil
import signal
import time
from pathlib import Path

import pytest
from workload import WORKLOAD, get_comparable_results, wait_until

from piglit_cl.results.layout import load_run

BLOCKING_TESTS = """
@test
def first(cl): cl.check(os.getenv("POCL_GIVEN") == "1", "")
@test
def blocked(cl):
    if not os.path.exists("reached"):
        open("reached", "w").close()
        time.sleep(600)
    cl.check(True, "")
@test
def last(cl): cl.check(os.getenv("POCL_GIVEN") == "1", "")
"""


def stop_blocked_run(cli, signal_number, *options):
    process = cli.start("run", cli.profile(BLOCKING_TESTS), "out", "-1", "--env", "POCL_GIVEN=1", *options)
    wait_until((cli.folder / "reached").exists)
    assert "another run" in cli("resume", "out").err
    process.send_signal(signal_number)
    process.communicate(timeout=60)


def test_kills_at_random_times_do_not_change_results(cli, unbroken):
    journal, rng = cli.folder / "out/journal.jsonl", random.Random(1)
    command, kills = ["run", cli.profile(WORKLOAD), "out", "-j2"], 0
    while kills < 7:
        size = journal.stat().st_size if journal.exists() else 0
        process = cli.start(*command)
        wait_until(lambda: process.poll() is not None or (journal.exists() and journal.stat().st_size > size + 9))  # noqa: B023
        time.sleep(rng.uniform(0, 0.5))
        if process.poll() is not None:
            break
        process.kill()
        process.communicate()
        with journal.open("ab") as file:
            file.write(rng.choice([b'{"finished": {"name": "t', b"\0" * 99, b""]))
        command, kills = ["resume", "out"], kills + 1
    assert kills >= 2
    assert get_comparable_results(cli("resume", "out")) == unbroken


def test_truncated_journal_resumes_without_repeating_partitions(cli):
    done = cli.run(cli.profile(WORKLOAD), "-1", "-t", "pieces|t1")
    expected, journal = get_comparable_results(done), done.folder / "journal.jsonl"
    lines = journal.read_bytes().splitlines(keepends=True)
    second = next(n for n, line in enumerate(lines) if json.loads(line).get("piece") == 1)
    for end, ran in ((-1, "piece2 piece3"), (-2, "piece1 piece2 piece3")):
        journal.write_bytes(b"".join(lines[: second + 1])[:end])
        (cli.folder / "ran").unlink()
        assert get_comparable_results(cli("resume", "out")) == expected
        assert set((cli.folder / "ran").read_text().split()) == set(ran.split())


def test_resume_after_sigint_restores_driver_variables(cli):
    stop_blocked_run(cli, signal.SIGINT)
    del cli.env["OCL_ICD_VENDORS"]
    done = cli("resume", cli.folder / "out")
    assert (done.code, set(done.statuses.values())) == (0, {"pass"})
    assert (done.folder / "failures.csv").read_text() == ""


def test_no_retry_excludes_running_test(cli):
    stop_blocked_run(cli, signal.SIGKILL)
    for options in (["-n"], []):
        done = cli("resume", "out", *options)
        assert (done.code, done.statuses) == (1, {"first": "pass", "blocked": "incomplete", "last": "pass"})
    assert (done.folder / "failures.csv").read_text() == "blocked,Missing\n"


def test_resume_rejects_changed_configuration(cli, intel, pocl):
    assert "no run to resume" in cli("resume", "out").err
    stop_blocked_run(cli, signal.SIGKILL, "--env", "MY_TOKEN=s3cret")
    journal = cli.folder / "out/journal.jsonl"
    before = journal.read_bytes()
    assert b"s3cret" not in before
    assert "give it again with --env" in cli("resume", "out").err
    arguments = ("resume", "out", "--env", "MY_TOKEN=s3cret")
    cli.env["OCL_ICD_VENDORS"] = str(pocl)
    done = cli(*arguments)
    assert (done.code, "cannot resume with another device or driver" in done.err) == (2, True)
    cli.env["OCL_ICD_VENDORS"] = str(intel)
    cli.profile(BLOCKING_TESTS.replace("last", "renamed"))
    assert "no longer have 1 of its tests, such as 'last'" in cli(*arguments).err
    assert journal.read_bytes() == before
    journal.write_bytes(before.replace(b'"suite_version": "', b'"suite_version": "0.0.'))
    assert "began with piglit-cl 0.0." in cli(*arguments).err


@pytest.mark.parametrize("directory", sorted(Path(__file__).with_name("stored").iterdir()), ids=lambda path: path.name)
@pytest.mark.parametrize("name", ["journal.jsonl", "results.json.bz2"])
def test_stored_formats_load_completely(cli, directory, name):
    (cli.folder / "out").mkdir()
    shutil.copy(directory / name, cli.folder / "out")
    run = load_run(cli.folder / "out")
    outcomes = dict(run.iter_leaf_outcomes())
    assert (len(outcomes), run.info["driver"], outcomes["mixed@bad"].message) == (24, "3.1+debian", "why")
    assert outcomes["sinpi@float4"].measured["values"] == (6672 if directory.name >= "format-3" else 96)
    assert "EXPECT_ELEMENT" in cli("repro", "out", "sinpi@float4", "--c").out
    if directory.name >= "format-4":
        assert "CL_DEVICE_ADDRESS_BITS" in cli("repro", "out", "mixed@bad", "--c").out
        assert "cl_khr_fp64" in run.info["extensions"]
    if directory.name >= "format-3":
        assert (outcomes["sinpi@float4"].detail.subject, outcomes["mixed@bad"].signature["check"]) == ("sinpi", "why")
    assert "sinpi(" in cli("repro", "out", "sinpi@float4").out
    assert "mixed@bad,Fail\n" in cli("baseline", "out").out
