"""Failures of batched programs and of shared steps are reported, and are attributed to the right subtest."""

import re
from pathlib import Path

import pytest
from faulty_compiler import run_with_fault

PROFILE = """
from piglit_cl.core.errors import TestError
from piglit_cl.testing.batching import run_batched

def add_test(name, inject_fault, **options):
    def body(cl):
        def run(batch):
            inject_fault(cl, "".join(batch))
            return batch
        def check(case, batch, index):
            cl.check(batch[index] == case, "wrong index")
            cl.check((name, case) != ("wrong_value", "b"), "wrong value")
        run_batched(cl, "abcd", run, check, **options)
    profile.tests[name] = python_test(name)(body)

def raise_fault(cl, batch):
    if len(batch) > 1:
        raise TestError("invalid --build-options")

add_test("combined_crash", lambda cl, batch: "ab" in batch and os.abort())
add_test("case_crash", lambda cl, batch: "c" in batch and os.abort())
add_test("other_status", lambda cl, batch: os.abort() if batch == "abcd" else cl.check("d" not in batch, "rejected"))
add_test("wrong_value", lambda cl, batch: cl.check(batch != "abcd", "rejected"))
add_test("fault", raise_fault)
add_test("named", lambda cl, batch: batch == "abcd" and os.abort(), batch_name="all")
add_test("excluded", lambda cl, batch: "a" in batch and os.abort())
"""


def get_failures(done):
    return {name: status for name, status in done.statuses.items() if status not in ("pass", "skip")}


def test_run_batched_reports_each_failure_once(cli):
    done = cli.run(cli.profile(PROFILE), "-j1", "--skips", cli.write("skips.txt", "excluded@a\n"))
    assert get_failures(done) == {
        "combined_crash@a to b in one program": "crash",
        "case_crash@c": "crash",
        "other_status@a to d in one program": "crash",
        "other_status@d": "fail",
        "wrong_value@a to d in one program": "fail",
        "wrong_value@b": "fail",
        "named@all": "crash",
    } | {f"fault@{case}": "error" for case in "abcd"}
    assert len(done.statuses) == 7 * 4 + 4


def test_fatal_shared_steps_are_reported(cli):
    body = """
    from piglit_cl.framework.context import TestContext
    from piglit_cl.core.errors import TestError

    TestContext.build = lambda *args: os.abort()

    def raise_fault():
        raise TestError("invalid --build-options")

    @test
    def unreported(cl):
        cl.subtest("caller", lambda: cl.check(not cl.succeeds("step", os.abort), "the step succeeded"))

    @test
    def reported(cl):
        cl.succeeds("step", os.abort)
        cl.subtest("alone", os.abort)

    @test
    def outside_subtests(cl):
        cl.build_once("")

    @test
    def caught(cl):
        try:
            cl.build_once("")
        except Failure:
            cl.check(True, "")

    @test
    def fault(cl):
        cl.check(not cl.succeeds("step", raise_fault), "the step succeeded")
    """
    failures = get_failures(cli.run(cli.profile(body), "-j1"))
    (caught,) = (name for name in failures if name.startswith("caught@shared build "))
    assert failures == {
        "unreported@shared step step": "crash",
        "reported@alone": "crash",
        "outside_subtests": "crash",
        caught: "crash",
        "fault": "error",
    }


@pytest.mark.parametrize(
    ("test_name", "condition"),
    [
        ("execute/atomic legacy float", "b'case 1:' in source"),
        ("build/fail/vector components", "b'case_0' in source and b'case_10' in source"),
        ("execute/sub-group-vote", "b'sub_group_all' in source and b'sub_group_any' in source"),
    ],
)
def test_crash_of_only_the_combined_program_is_reported(cli, intel, test_name, condition):
    fault = f"build_with_fault = lambda build, source, options: os.abort() if {condition} else build(source, options)"
    statuses = run_with_fault(cli, fault, test_name)
    assert set(statuses.values()) == {"pass", "crash"}
    assert all(name.endswith(" in one program") == (status == "crash") for name, status in statuses.items())


def test_documented_example_runs(cli):
    page = (Path(__file__).parents[2] / "docs/writing-tests.md").read_text()
    (example,) = (block for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "run_batched" in block)
    done = cli.run(cli.profile(example + "profile.tests['literals'] = literals\n"), "-j1")
    assert done.statuses == {"literals@0x10": "pass", "literals@010": "pass"}
