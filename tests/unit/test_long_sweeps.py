"""The optimizations of deep and exhaustive sweeps lose no wrong value."""

import numpy as np
import pytest
from sweeps import create_acceptance, create_oracle, find_oracle, generate_all_cases
from test_sweep_run import get_failed_statuses, write_mutated_sweep

from piglit_cl.builtins import table
from piglit_cl.builtins.sweep.cases import BLOCK_SIZE, InputGenerator, InputPartition, create_partitions
from piglit_cl.builtins.sweep.oracle import ReferenceBatch, select_cases
from piglit_cl.builtins.sweep.prefilter import Prefilter
from piglit_cl.numeric.inputs import add_ulps
from piglit_cl.numeric.types import DOUBLE, get_bits

PREFILTERED_BUILTINS = [
    builtin
    for builtin in table.list_rows()
    if builtin.family in ("math", "common", "operator", "relaxed", "denorms_are_zero")
    or builtin.key in ("geometric/length", "convert/convert_double")
]


def iter_perturbed_results(nominal, rng):
    """Results on both sides of each kind of bound."""
    yield from (nominal, -nominal, np.zeros_like(nominal), add_ulps(nominal, rng.integers(-18, 19, len(nominal))))
    yield from (add_ulps(nominal, steps) for steps in (-1, 1, rng.integers(8185, 8200, len(nominal))))
    if nominal.dtype.kind == "f":
        for value in (np.nan, np.inf, np.finfo(nominal.dtype).max):
            yield np.copysign(np.full_like(nominal, value), nominal)


@pytest.mark.parametrize("builtin", PREFILTERED_BUILTINS, ids=lambda builtin: builtin.key)
@np.errstate(all="ignore")
def test_prefilter_drops_only_cases_that_the_oracle_accepts(builtin):
    rng = np.random.default_rng(0)
    for signature in builtin.signatures:
        oracle = create_oracle(builtin, signature)
        if not (signature.type.is_float or signature.results[0].scalar.is_float) or not Prefilter.supports_oracle(
            oracle
        ):
            continue
        args = generate_all_cases(oracle)
        count = 500 if signature.type == DOUBLE else 1500
        args = select_cases(args, np.r_[: min(count, len(args[0])), rng.integers(len(args[0]), size=1500)])
        for index in range(len(builtin.checks)):
            acceptance = create_acceptance(oracle, args, index)
            for actual in iter_perturbed_results(acceptance.get_nominal_value(), rng):
                is_accepted = acceptance.accept_values(actual)
                is_accepted[Prefilter(oracle).find_candidates(index, args, [actual])[0]] = True
                assert is_accepted.all(), (signature.name, select_cases([*args, actual], is_accepted.argmin()))


@pytest.mark.parametrize("type_name", ["float", "double"])
@pytest.mark.parametrize("name", ["exp", "log", "floor", "tgamma", "fdim"])
@np.errstate(all="ignore")
def test_prefilter_keeps_the_maximum_error_and_few_other_cases(name, type_name):
    oracle = find_oracle(f"math/{name}", type_name)
    args = next(
        InputGenerator(oracle, np.random.default_rng(0)).iter_batches(
            "deep", InputPartition(0, 0, 2000 * BLOCK_SIZE, in_order=False)
        )
    )
    args = select_cases(args, slice(2000 * BLOCK_SIZE))
    actuals = [create_acceptance(oracle, args, use_mpfr=False).get_nominal_value()]
    candidates = Prefilter(oracle).select_candidates(args, [actuals])
    assert len(candidates) < len(args[0]) / 50
    filtered = ReferenceBatch(oracle, select_cases(args, candidates)).compare_results(select_cases(actuals, candidates))
    expected = ReferenceBatch(oracle, args).compare_results(actuals).max_error[0]
    # Long double cannot order errors that differ in only its last bits.
    assert abs(filtered.max_error[0] - expected) <= (2.0**-7 if type_name == "double" else 0)


def test_a_stride_takes_one_value_of_each_run():
    oracle = find_oracle("math/exp", "float")
    inputs, floats = (
        InputGenerator(oracle, None),
        [p for p in create_partitions(oracle.builtin, "exhaustive", 4096) if p.in_order],
    )
    seen = np.unique(
        np.concatenate([get_bits(x) for partition in floats for (x,) in inputs.iter_batches("exhaustive", partition)])
    )
    assert np.array_equal(seen // 4096, np.arange(2**20))
    assert len(np.unique(seen % 4096)) == 4096


@pytest.mark.parametrize("can_compare", [True, False])
def test_one_wrong_value_among_millions_is_attributed_to_its_width(cli, can_compare):
    """Also if the device's compare kernel misses differences."""
    only_floats = cli.write("skips", "@(half|double)")
    one = "0x3f912345 >> 10"
    test = write_mutated_sweep(
        cli,
        "math/exp",
        ("exp(((global float8 *)x)[i]);", "exp(((global float8 *)x)[i]); WRONG(8, 1)"),
        ("exp(((global float2 *)x)[i]);", "exp(((global float2 *)x)[i]); WRONG(2, 0x5a5a5a5a)"),
        (
            "kernel void",
            f"#define WRONG(w, mask) if (signature == 1) for (int k = w * i; k < w * i + w; k++) \\\n"
            f"    if (as_uint(x[k]) >> 10 == {one}) r[k] = as_float(as_uint(r[k]) ^ mask);\nkernel void",
        ),
    )
    if not can_compare:
        hook = "import piglit_cl.builtins.sweep.transfer as t\nt._SOURCE = t._SOURCE.replace(b'change.x |', b'')"
        cli.write("site/sitecustomize.py", hook)
        cli.env["PYTHONPATH"] = str(cli.folder / "site")
    invocation = cli.run(test, "--depth", "exhaustive", "--stride", "1024", "--skips", only_floats)
    # An error of 1 ULP is within the bound, so float8 passes.
    assert get_failed_statuses(invocation) == {"float2": "fail"}
    assert invocation.outcomes["t@float2"].message.startswith("1 of ")
    assert invocation.outcomes["t@float16"].measured["values"] >= 2**22
