"""--max-values: the selected inputs, the reports, and gating. A slow driver passes with a larger --timeout."""

import os

import numpy as np
import pytest
from sweeps import create_oracle, find_oracle
from test_pytest_plugin import Project
from test_sweep_run import GENERATED, write_mutated_sweep

from piglit_cl.builtins import table
from piglit_cl.builtins.sweep.cases import BLOCK_SIZE, InputGenerator, concatenate_cases
from piglit_cl.builtins.sweep.value_budget import ValueBudget
from piglit_cl.core.paths import SUITE
from piglit_cl.numeric.inputs import get_special_values
from piglit_cl.numeric.types import FLOAT, get_bits
from piglit_cl.results.model import Outcome, Result, Status
from piglit_cl.results.value_limit import find_subset_differences
from piglit_cl.results.verdict import Expectations, Verdict

CLZ = "program@execute@builtin@int@clz"


@np.errstate(all="ignore")
def select_inputs(oracle, max_values):
    """Return the budget, the selected cases and all cases."""
    inputs = InputGenerator(oracle, np.random.default_rng(0))
    batches = list(inputs.iter_batches("quick", None))
    budget = ValueBudget(oracle.conditions.signature, max_values)
    selected = budget.select_fixed_cases(batches, inputs.special_count)
    return budget, concatenate_cases(selected), concatenate_cases(batches)


@pytest.mark.parametrize("key", ["math/fma", "common/clamp", "int/clz", "geometric/dot", "memory/vstore_half"])
def test_selections_are_nested_and_within_the_limit(key):
    builtin = table.find_row(key)
    for signature in builtin.signatures[::3]:
        previous_indices = set()
        for max_values in (48, 1000, 10**9):
            budget, selected, cases = select_inputs(create_oracle(builtin, signature), max_values)
            indices, omission = budget.fixed_indices, budget.get_omission()
            value_count, total = len(indices) * signature.width, len(cases[0]) * signature.width
            assert min(max_values, total) - BLOCK_SIZE < value_count <= max_values
            assert value_count + (omission.value_count if omission else 0) == total
            assert all(part.tobytes() == whole[indices].tobytes() for part, whole in zip(selected, cases))
            if any(overload.width > 1 for overload in signature.overloads):
                assert np.array_equal(indices % BLOCK_SIZE, np.arange(len(indices)) % BLOCK_SIZE)
            assert previous_indices <= set(indices)
            previous_indices = set(indices)
        assert omission is None


def test_special_values_come_first():
    specials = get_bits(get_special_values(FLOAT))
    budget, (x,), _ = select_inputs(find_oracle("math/exp", "float"), 500)
    assert np.array_equal(get_bits(x)[: len(specials)], specials)
    assert budget.get_omission().special_value_count == 0
    assert len(set(np.frexp(x[96:])[1])) > 50
    budget, args, _ = select_inputs(find_oracle("math/fma", "float"), 2000)
    assert budget.get_omission().special_value_count > 0
    assert {(a, b, c) for a in specials[:6] for b in specials[:6] for c in specials[:6]} <= set(
        zip(*map(get_bits, args))
    )


def test_run_reports_the_omitted_values_and_resumes_with_the_limit(cli):
    skips = cli.write("skips", "@(u|char|int|long)\\w*( literals)?$")
    done = cli.run("quick", "-t", "int@clz$", "--skips", skips, "--max-values", 1000, "--seed", 3, "-j1")
    assert (done.code, done.run.info["max_values"]) == (0, 1000)
    assert all(0 < outcome.measured["values"] <= 1000 for outcome in done.outcomes.values() if outcome.measured)
    message = "reduced to 960 of 65712 values by --max-values 1000, which omits no special value"
    assert (done.outcomes[f"{CLZ}@short4"].message, done.outcomes[f"{CLZ}@short literals"].message) == (message, "")
    assert done.out.count("--max-values 1000 reduced") == 1
    assert "--max-values=1000" in done.run.results[CLZ].command
    header = (done.folder / "journal.jsonl").read_text().partition("\n")[0]
    cli.write("resumed/journal.jsonl", header + "\n")
    resumed = cli("resume", "resumed")
    resumed.folder = cli.folder / "resumed"
    assert resumed.outcomes[f"{CLZ}@short4"].message == message
    assert "not in the range x>=48" in cli.run("quick", "--max-values", 47).err


def test_limit_spans_the_partitions_of_a_deep_sweep(cli):
    done = cli.run(GENERATED / "math/fabs.cl", "--depth", "deep", "--max-values", 300_000)
    measured = done.outcomes["fabs@float4"].measured
    assert measured["values"] == 300_000
    assert measured["values"] + measured["omitted_values"] == pytest.approx(2**22, rel=0.01)


def test_limit_applies_to_spirv(cli, intel):
    done = cli.run("all", "-t", "spir-v@arithmetic@opiadd$", "--max-values", 100)
    assert done.code == 0
    assert {outcome.measured["values"] for outcome in done.outcomes.values()} == {96}


def test_pytest_plugin_takes_the_limit(cli):
    project = Project(cli)
    project.write("fabs.cl", (GENERATED / "math/fabs.cl").read_bytes())
    assert project("fabs.cl", "--cl-max-values=100", "--cl-depth=quick", "-rP") == 0
    assert "float4: reduced to 96 of " in project.out
    assert "piglit-cl: --cl-max-values 100 omitted values" in project.out


def test_gating_with_baselines_of_other_inputs(cli):
    """`float` is wrong at a special value and at a rare value, and `float4` only at the rare value."""
    skips = cli.write("skips", "@(half|double)")

    def run_sweep(scalar_result, *options):
        test = write_mutated_sweep(
            cli,
            "math/fabs",
            ("fabs(x[i])", "BUG(x[i])"),
            ("fabs(((global float4 *)x)[i])", "RARE(((global float4 *)x)[i])"),
            (
                "kernel void",
                f"#define RARE(x) ((x) == 0x1p31f ? 101 : fabs(x))\n#define BUG(x) ({scalar_result})\nkernel void",
            ),
        )
        return cli.run(test, "--skips", skips, "--depth", "quick", "-j1", *options)

    def get_failures():
        return (cli.folder / "out/failures.csv").read_text().split()

    known_bug, limit = "(x) == 1 ? 1 + FLT_EPSILON : RARE(x)", ("--max-values", 48)
    run_sweep(known_bug)
    cli("baseline", "out", "-o", "full.txt")
    done = run_sweep(known_bug, *limit, "--baseline", "full.txt")
    assert (done.code, done.statuses["t@float"], done.statuses["t@float4"]) == (0, "fail", "pass")
    assert "1 of the baseline's failures may need the others" in done.out
    assert cli("baseline", "out").out == (cli.folder / "full.txt").read_text()
    run_sweep(f"(x) == 2 ? NAN : {known_bug}", *limit, "--baseline", "full.txt")
    assert "t@float,Fail" in get_failures()

    run_sweep(known_bug, *limit)
    cli("baseline", "out", "-o", "limited.txt")
    run_sweep("RARE(x)", *limit, "--baseline", "limited.txt")
    assert get_failures() == ["t@float,UnexpectedImprovement(Pass)"]


@pytest.mark.parametrize(
    ("recorded", "actual", "is_changed"),
    [
        ({"severity": "large error"}, {"severity-of-99": "small error"}, False),
        ({"severity": "small error"}, {"severity-of-99": "large error"}, True),
        ({"severity": "small error"}, {"quick-severity-of-99": "large error"}, False),
        ({"severity-of-99": "large error"}, {"severity": "small error"}, True),
        ({"severity-of-99": "small error"}, {"severity-of-100": "large error"}, False),
        ({"severity-of-100": "small error"}, {"severity-of-99": "large error"}, True),
        ({"values": "wrong value + NaN"}, {"quick-values-of-99": "inexact + NaN"}, False),
        ({"values": "inexact"}, {"values-of-99": "inexact + NaN"}, True),
        ({"values": "nondeterministic"}, {"values-of-99": "NaN"}, False),
        ({"values": "NaN"}, {"values-of-99": "nondeterministic"}, True),
        ({"severity": "large error"}, {"values-of-99": "NaN"}, True),
    ],
)
def test_subset_of_the_inputs_cannot_fail_in_more_ways(recorded, actual, is_changed):
    kind = {"kind": "wrong results"}
    assert any(find_subset_differences(kind | recorded, kind | actual)) == is_changed


@pytest.mark.parametrize(
    ("recorded_limit", "expected"),
    [("", []), (",max-values=200", []), (",max-values=100", [Verdict.NOW_PASSES, Verdict.MISSING])],
)
def test_crash_counts_as_fixed_only_on_the_recorded_inputs(recorded_limit, expected):
    lines = [
        line
        for name in ("t@float", "t@all overloads in one kernel")
        for line in (f"# piglit-cl failure: {name},Crash,kind=crash{recorded_limit}", f"{name},Crash")
    ]
    result = Result("t", Outcome(Status.PASS), {"float": Outcome(Status.PASS, measured={"max_values": 100})})
    rows = Expectations({"baselines": {"fails.txt": lines}}, ["t"]).find_unexpected(result)
    assert [row.verdict for row in rows] == expected


SLOW_DRIVER = """
import time
from piglit_cl.opencl import raw
real_call, first_delays = raw.call, {"clBuildProgram": 3, "clEnqueueNDRangeKernel": 3, "clFlush": 1}
def call_slowly(name, *args, **options):
    if name.startswith(("clEnqueue", "clBuild", "clFlush", "clWait")):
        time.sleep(first_delays.pop(name, 0.002))
    return real_call(name, *args, **options)
raw.call = call_slowly
"""


def test_slow_driver_passes_quick_with_a_larger_timeout(cli, intel):
    """Without the subtests in which the driver has known bugs, it is a correct driver."""
    lines = next((SUITE / "baselines").glob("intel-*-fails.txt")).read_text().splitlines()
    names = [line.rpartition(",")[0] for line in lines if line and not line.startswith("#")]
    tests = set(cli("list", "quick").out.splitlines())
    skips = cli.write("skips", "\n".join(name for name in names if name.rpartition("@")[0] in tests))
    cli.write("slow/sitecustomize.py", SLOW_DRIVER)
    cli.env["PYTHONPATH"] = os.pathsep.join([str(cli.folder / "slow"), str(SUITE)])
    assert "no result after 2 s" in cli.run("quick", "-t", "run simple kernel", "--timeout", 2).out
    done = cli.run("quick", "--timeout", 3600, "--max-values", 200, "--skips", skips, "-j2")
    assert (done.code, set(done.statuses.values()) - {"skip"}) == (0, {"pass"})
