"""A sweep's failure signature is stable for one bug, and changes with a second bug."""

import zlib

import numpy as np
import pytest
from sweeps import find_oracle
from test_sweep_run import write_mutated_sweep

from piglit_cl.builtins import table
from piglit_cl.builtins.conditions import Conditions
from piglit_cl.builtins.sweep.cases import InputGenerator
from piglit_cl.builtins.sweep.mismatches import InputSet, MismatchLog, classify_cases
from piglit_cl.builtins.sweep.oracle import Oracle, ReferenceBatch
from piglit_cl.results.merge import merge_outcomes
from piglit_cl.results.model import Outcome, Status
from piglit_cl.results.signature import find_differences

#: Wrong at a special value, and at one random value in 64.
KNOWN_BUG = "(x) == 1 ? NAN : (bits(x) & 63) == 5 ? 2 * fabs(x) : fabs(x)"
OVERLOADS = ("t@float", "t@float4")


def get_signatures(cli, expression, *options):
    """Replace fabs by `expression` in the float and float4 overloads."""
    test = write_mutated_sweep(
        cli,
        "math/fabs",
        ("fabs(x[i])", "BUG(x[i], as_int)"),
        ("fabs(((global float4 *)x)[i])", "BUG(((global float4 *)x)[i], as_int4)"),
        ("kernel void", f"#define BUG(x, bits) ({expression})\nkernel void"),
    )
    outcomes = cli.run(test, "--skips", cli.write("skips", "@(half|double)"), *options).outcomes
    assert [outcomes[name].status for name in OVERLOADS] == [Status.FAIL] * 2
    return [outcomes[name].signature for name in OVERLOADS]


def test_signature_ignores_seed_and_depth_and_detects_a_second_bug(cli):
    known = get_signatures(cli, KNOWN_BUG)
    assert (known[0]["kind"], known[0]["values"]) == ("wrong results", "wrong value + NaN")
    assert get_signatures(cli, KNOWN_BUG, "--seed", "7") == known
    assert not any(map(find_differences, known, get_signatures(cli, KNOWN_BUG, "--depth", "quick")))
    one_value, one_binade = "(x) == 100", "(x) >= 0x1p-70f && (x) < 0x1p-69f"
    for condition, depth in ((one_value, "default"), (one_binade, "quick")):
        second = get_signatures(cli, f"{condition} ? -(x) : {KNOWN_BUG}", "--depth", depth)
        assert all(map(find_differences, known, second)), (condition, depth)


@np.errstate(all="ignore")
def test_a_second_wrong_result_of_the_same_case_changes_the_signature():
    batch = ReferenceBatch(find_oracle("math/frexp", "float"), [np.float32([3])])
    signatures = []
    for fraction in (0.75, 100):
        log, cases = MismatchLog(), np.array([0])
        log.add_cases(cases, *classify_cases(batch, [np.float32([fraction]), np.int32([9])], cases))
        signatures.append(log.create_signature([InputSet("edges", 0, 1, batch.args)], "severity"))
    assert len(find_differences(*signatures)) == 1


def test_added_inputs_raise_the_severity(cli):
    """No fixed input has these low bits in this range, and some deep inputs do."""
    small = "(x) == 1 ? 1 + FLT_EPSILON : fabs(x)"
    rare = f"(bits(x) & 0x7ffff) == 0x12345 ? NAN : {small}"
    default, deep = get_signatures(cli, rare)[1], get_signatures(cli, rare, "--depth", "deep")[1]
    assert default["severity"] == "small error"
    assert deep == default | {"severity": "large error"}


def test_values_that_differ_between_launches_have_no_counts(cli):
    """The result depends on the previous contents of the output buffer."""
    expression = "(x) > 1 ? as_float(as_int(r[i * vec_step(x)]) >> 3) : fabs(x)"
    for signature in get_signatures(cli, expression):
        assert signature == {"kind": "wrong results", "severity": "large error", "values": "nondeterministic"}


@np.errstate(all="ignore")
def test_an_incomplete_comparison_keeps_the_largest_error():
    x = np.linspace(1, 2, 2000, dtype=np.float32)
    actual = np.exp(x) * np.float32(1.0001)
    actual[-1] = np.nan
    comparison = ReferenceBatch(find_oracle("math/exp", "float"), [x]).compare_results([actual], is_complete=False)
    assert (comparison.is_truncated, comparison.wrong_indices[-1]) == (True, 1999)


@pytest.mark.parametrize(
    ("partition", "expected"),
    [
        ({"kind": "wrong results", "severity": "sign of zero"}, {"severity": "small error", "edges-0": "1 wrong"}),
        ({"kind": "wrong results", "severity": "large error"}, {"severity": "large error", "edges-0": "1 wrong"}),
        ({"kind": "check", "check": "launch failed"}, {"kind": "check", "check": "launch failed"}),
    ],
)
def test_merge_keeps_the_fixed_keys_and_the_highest_severity(partition, expected):
    fixed = {"kind": "wrong results", "severity": "small error", "edges-0": "1 wrong"}
    merged = merge_outcomes(Outcome(Status.FAIL, signature=fixed), Outcome(Status.FAIL, signature=partition))
    assert merged.signature == {"kind": "wrong results"} | expected


@pytest.mark.parametrize(("key", "checksum"), [("int/clamp", 977051490), ("misc/shuffle", 1963116920)])
def test_fixed_inputs_are_those_of_stored_baselines(key, checksum):
    """A record's counts are compared only for equal inputs, so another order of random draws weakens every gate."""
    builtin = table.find_row(key)
    oracle = Oracle(builtin, Conditions.from_signature(builtin.signatures[0], builtin.options))
    batches = InputGenerator(oracle, np.random.default_rng(0)).iter_batches("default", None)
    assert zlib.crc32(b"".join(column.tobytes() for cases in batches for column in cases)) == checksum
