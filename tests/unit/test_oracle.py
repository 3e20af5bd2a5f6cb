"""The oracle accepts exactly the results that the specification allows."""

import math

import numpy as np
import pytest
from sweeps import create_acceptance, create_oracle, find_oracle, generate_all_cases, sample_cases

from piglit_cl import spec
from piglit_cl.builtins import table
from piglit_cl.builtins.conditions import Conditions
from piglit_cl.builtins.sweep.cases import BLOCK_SIZE, InputGenerator, create_partitions
from piglit_cl.builtins.sweep.lane_mismatch import find_lane_mismatch
from piglit_cl.builtins.sweep.oracle import Oracle, ReferenceBatch
from piglit_cl.core.device import DeviceInfo
from piglit_cl.numeric.compare import POISON_BYTE
from piglit_cl.numeric.inputs import add_ulps, get_special_values
from piglit_cl.numeric.types import DOUBLE, FLOAT, HALF, get_bits

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

INF, NAN = math.inf, math.nan
EPS, TINY, SMALL, MAX = 2.0**-23, FLOAT.min_subnormal, FLOAT.min_normal, FLOAT.max
FLUSH = {"flushing": frozenset([FLOAT])}
EMBEDDED = {"embedded": True}
TRUNCATING = {"truncating": frozenset([FLOAT, HALF])}

# The row, its type, the conditions, the arguments, legal results and illegal results.
CASES = [
    # A bound in ULPs, which exact results meet exactly. Below a power of two the gap is half as large.
    ("math/sqrt", "float", {}, [2.25], [1.5 + 3 * EPS, 1.5 - 3 * EPS], [1.5 + 4 * EPS, 1.5 - 4 * EPS, NAN, INF]),
    ("math/sqrt", "float", EMBEDDED, [2.25], [1.5 + 4 * EPS], [1.5 + 5 * EPS]),
    ("math/sqrt", "float", {}, [1], [1 + EPS, 1 - 1.5 * EPS], [1 + 2 * EPS, 1 - 2 * EPS]),
    ("math/cbrt", "double", {}, [3.375], [1.5 + 2 * 2**-52], [1.5 + 3 * 2**-52]),
    ("math/cbrt", "half", {}, [3.375], [1.5 - 2 * 2**-10], [1.5 - 3 * 2**-10]),
    ("math/half_sqrt", "float", {}, [2.25], [1.5 + 8192 * EPS], [1.5 + 8193 * EPS]),
    ("geometric/length", "float2", {}, [[3, 4]], [5 + 3 * 4 * EPS], [5 + 4 * 4 * EPS]),
    # The exact result exceeds 1 by less than float64 can represent.
    ("math/exp", "float", {}, [1e-30], [1 + 3 * EPS, 1 - 2.5 * EPS], [1 + 4 * EPS, 1 - 3 * EPS]),
    ("math/cospi", "double", {}, [1e-300], [1 - 4 * 2**-53], [1 - 5 * 2**-53, 1 + 2 * 2**-52]),
    # Prescribed results, zeros, NaN and infinity.
    ("math/exp", "float", {}, [0], [1], [1 + EPS]),
    ("math/sinpi", "float", {}, [1], [0.0], [-0.0, TINY]),
    ("math/sinpi", "double", {}, [-3], [-0.0], [0.0]),
    ("math/tanpi", "float", {}, [1.5], [-INF], [INF, -MAX]),
    ("math/ceil", "float", {}, [-0.5], [-0.0], [0.0, -1]),
    ("math/exp", "float", {}, [-200], [0.0, -0.0, 3 * TINY], [4 * TINY]),
    ("math/log", "float", {}, [-1], [NAN, -NAN], [0, -INF, 2]),
    ("math/log", "float", {}, [0], [-INF], [-MAX, INF, NAN]),
    ("math/fmax", "float", {}, [0.0, -0.0], [0.0, -0.0], [TINY]),
    ("math/fmax", "float", {}, [NAN, 1], [1], [NAN]),
    ("math/powr", "float", {}, [1, INF], [NAN], [1]),
    # Overflow.
    ("operator/divide_float", "float", {}, [MAX, 1], [MAX, INF], [-INF]),
    ("operator/divide_float", "float", {}, [MAX * (1 - EPS), 1], [MAX], [INF]),
    ("math/exp", "double", {}, [1e300], [INF], [1.7976931348623157e308]),
    # Correct rounding.
    ("operator/add_float", "float", {}, [1, EPS / 2], [1], [1 + EPS]),
    ("operator/add_float", "float", {}, [1 + EPS, EPS / 2], [1 + 2 * EPS], [1 + EPS]),
    ("operator/add_float", "float", {}, [1, -1], [0.0], [-0.0]),
    ("operator/add_float", "float", {}, [MAX, MAX], [INF], [MAX]),
    ("operator/add_float", "float", {}, [INF, -INF], [NAN], [0]),
    ("operator/add_float", "float", TRUNCATING, [1, -1e-30], [1 - EPS / 2], [1]),
    ("math/fma", "float", {}, [1 + 2**-12, 1 + 2**-12, TINY], [1 + 2**-11 + EPS], [1 + 2**-11]),
    ("math/mad", "float", {}, [1 + 2**-12, 1 + 2**-12, -1], [2**-11, 2**-11 + 2**-24], [2**-11 + 2**-23]),
    ("math/sqrt", "double", {}, [2], [math.sqrt(2)], [math.nextafter(math.sqrt(2), 0)]),
    ("correctly_rounded/sqrt", "float", {}, [2.25], [1.5], [1.5 + EPS]),
    # Absolute bounds.
    ("geometric/dot", "float2", {}, [[1, 1], [1, -1]], [3 * EPS, -3 * EPS], [3 * EPS * (1 + EPS), NAN, INF]),
    ("geometric/cross", "float4", {}, [[1, 0, 0, 1], [0, 1, 0, 1]], [[EPS, 0, 1, -0.0]], [[0, 0, 1, EPS]]),
    ("common/mix", "float", {}, [0, 1, 0.5], [0.5009], [0.5011]),
    ("relaxed/sin", "float", {}, [0], [2**-11, -0.0], [2**-11 * (1 + EPS), NAN]),
    ("relaxed/exp2", "float", {}, [10], [1024 - 23 * 512 * EPS], [1024 - 24 * 512 * EPS]),
    # No specified bound, but prescribed results apply and implausible values fail.
    ("math/lgamma", "float", {}, [3.5], [1.2, 1.3], [99, NAN]),
    ("math/lgamma", "float", {}, [2], [0.0], [-0.0, 1e-9]),
    ("math/lgamma", "float", {}, [-3], [INF], [MAX]),
    ("math/lgamma", "float", {}, [NAN], [NAN], [1]),
    # Flushing, only where the device or an option allows it.
    ("operator/multiply_float", "float", {}, [SMALL, 0.5], [SMALL / 2], [0]),
    ("operator/multiply_float", "float", FLUSH, [SMALL, 0.5], [SMALL / 2, 0.0, -0.0], [SMALL]),
    ("operator/multiply_float", "float", FLUSH, [SMALL, 1], [SMALL], [0]),
    ("operator/multiply_float", "float", FLUSH, [TINY, 2.0**100], [2.0**-49, 0], [1]),
    ("operator/divide_float", "float", FLUSH, [TINY, TINY], [1, 0, INF, -INF, NAN], [2]),
    ("denorms_are_zero/log", "float", {}, [TINY], [-INF, math.log(TINY)], [0]),
    ("math/sin", "float", FLUSH, [0.0], [0.0], [-0.0]),
    ("math/half_sqrt", "float", {}, [TINY], [0, math.sqrt(TINY)], [1]),
    ("math/nextafter", "float", {}, [0, 1], [TINY], [SMALL, 0]),
    ("math/nextafter", "float", FLUSH, [0, 1], [TINY, SMALL, 0], [2 * TINY]),
    ("math/ilogb", "float", FLUSH, [TINY], [-149, -(2**31)], [-126]),
    ("relational/isequal", "float", FLUSH, [TINY, 0], [0, 1], [-1]),
    ("relational/select", "float", FLUSH, [TINY, 1, 0], [TINY], [0]),
    # Integers and bits.
    ("int/abs", "long", {}, [-(2**63)], [2**63], [2**63 - 1]),
    ("relational/isless", "float2", {}, [0, 1], [-1], [1]),
    ("relational/select", "float", {}, [-0.0, 1, 0], [-0.0], [0.0]),
    ("convert/convert_int_sat", "float", {}, [NAN], [0], [-(2**31)]),
]


def find_wrong_cases(oracle, args, results):
    count = len(results[0])
    args = [
        np.array([arg] * count, operand.scalar.dtype) for arg, operand in zip(args, oracle.conditions.signature.args)
    ]
    actuals = [np.array(values, result.scalar.dtype) for values, result in zip(results, oracle.results)]
    return args, actuals, ReferenceBatch(oracle, args).compare_results(actuals).wrong_indices.tolist()


@pytest.mark.parametrize(("key", "name", "conditions", "args", "legal", "illegal"), CASES)
def test_rule(key, name, conditions, args, legal, illegal):
    oracle = find_oracle(key, name, **conditions)
    args, actuals, wrong = find_wrong_cases(oracle, args, [legal + illegal])
    assert wrong == list(range(len(legal), len(legal + illegal)))

    for case in wrong:  # A reproducer's ranges must agree with the oracle.
        value = find_lane_mismatch(oracle, args, actuals, case)
        bits = get_bits(actuals[0]).reshape(len(actuals[0]), -1)[:, value.lane].tolist()
        inside = [any(low <= pattern <= high for low, high in value.find_legal_bit_ranges()) for pattern in bits]
        assert inside[: len(legal)] == [True] * len(legal)
        assert not inside[case]


def test_two_results():
    assert find_wrong_cases(find_oracle("math/remquo", "float"), [-131, 1], [[-0.0] * 4, [-3, -131, 3, -4]])[2] == [
        2,
        3,
    ]
    frexp = find_oracle("math/frexp", "float", **FLUSH)
    assert find_wrong_cases(frexp, [TINY], [[0.5, 0, 0.5, 0], [-148, 0, 0, -148]])[2] == [2, 3]


def test_fmax_may_return_nan_for_a_signalling_nan():
    oracle = find_oracle("math/fmax", "float")
    args = [np.full(3, 0x7F800001, np.uint32).view(np.float32), np.ones(3, np.float32)]
    assert ReferenceBatch(oracle, args).compare_results([np.float32([1, NAN, 2])]).wrong_indices.tolist() == [2]


def test_the_maximum_error_is_measured_for_passes():
    oracle = find_oracle("math/sqrt", "float")
    comparison = ReferenceBatch(oracle, [np.float32([4, 2.25, 9])]).compare_results([np.float32([2, 1.5 + 2 * EPS, 3])])
    assert (comparison.wrong_indices.size, comparison.max_error) == (0, (2.0, 1))


@pytest.mark.parametrize("builtin", table.list_rows(), ids=lambda builtin: builtin.key)
def test_every_builtin_accepts_its_reference_and_rejects_injected_faults(builtin):
    for signature in builtin.signatures[:: max(1, len(builtin.signatures) // 4)]:
        oracle = create_oracle(builtin, signature)
        args = sample_cases(oracle, 96)
        correct = [create_acceptance(oracle, args, index).get_nominal_value() for index in range(len(builtin.checks))]
        batch = ReferenceBatch(oracle, args)
        assert not batch.compare_results(correct).wrong_indices.size, signature.name
        for index, values in enumerate(correct):
            faults = [np.full(values.nbytes, POISON_BYTE, np.uint8).view(values.dtype).reshape(values.shape)]
            if len(np.unique(values)) > 1:
                faults.append(np.roll(values, 1))  # Each lane gets its neighbour's result.
            if (
                builtin.family != "relaxed"
                and not oracle.is_unbounded
                and not builtin.name.startswith(("half_", "fast_", "nan"))
            ):
                faults.append(add_ulps(values, 1 << 4 * values.itemsize + 3 if oracle.rules[index] else 1))
            for fault in faults[: 3 - bool(getattr(oracle.rules[index], "absolute", None))]:
                detected_count = batch.compare_results(
                    [*correct[:index], fault, *correct[index + 1 :]]
                ).wrong_indices.size
                assert detected_count, signature.name


def test_every_named_builtin_has_a_row():
    named = {(section, name) for section in spec.VALUE_SECTIONS for name in spec.get_builtins()[section]}
    assert len(named) > 150
    assert named <= {(builtin.section, builtin.name) for builtin in table.list_rows()}


@pytest.mark.parametrize(
    ("key", "name", "min_count"),
    [("math/pow", "float", 2**16), ("math/sin", "double", 2**14), ("convert/convert_char", "long", 2**16)],
)
def test_default_depth_has_its_count_of_defined_inputs(key, name, min_count):
    oracle = find_oracle(key, name)
    cases = generate_all_cases(oracle, "default")
    assert len(cases[0]) >= min_count
    assert len(cases[0]) % BLOCK_SIZE == 0
    assert oracle.is_defined(cases).all()


def test_inputs_cover_special_values_binades_and_small_domains():
    x, y = map(get_bits, generate_all_cases(find_oracle("math/atan2", "float")))
    edges = get_bits(get_special_values(FLOAT)).tolist()
    assert {(a, b) for a in edges for b in edges} <= set(zip(x.tolist(), y.tolist()))
    assert len(set((y >> 23).tolist())) == 512
    for name in ("char", "char2 char"):
        assert len(set(zip(*(column.tolist() for column in generate_all_cases(find_oracle("int/max", name)))))) == 2**16
    assert len(np.unique(get_bits(generate_all_cases(find_oracle("math/exp", "half"))[0]))) == 2**16


def test_the_seed_changes_only_the_random_part():
    oracle = find_oracle("math/exp", "float")
    first, repeated, other = (get_bits(generate_all_cases(oracle, seed=seed)[0]) for seed in (1, 1, 2))
    assert np.array_equal(first, repeated)
    assert np.array_equal(first[:BLOCK_SIZE], other[:BLOCK_SIZE])
    assert not np.array_equal(first, other)


def test_exhaustive_partitions_cover_all_floats():
    oracle = find_oracle("math/exp", "float")
    floats = [partition for partition in create_partitions(oracle.builtin, "exhaustive") if partition.in_order]
    assert [partition.start for partition in floats] + [2**32] == [0] + [partition.stop for partition in floats]
    last = floats[-1].__class__(1, 2**32 - 100_000, 2**32, True)
    seen = np.concatenate([get_bits(x) for (x,) in InputGenerator(oracle, None).iter_batches("exhaustive", last)])
    assert np.array_equal(np.unique(seen), np.arange(last.start, last.stop))


@pytest.mark.parametrize(("half", "legal"), [(None, [1 + 2**-10]), (frozenset(), [1 + 2**-10, 1])])
def test_only_a_half_type_that_truncates_lets_vstore_half_truncate(half, legal):
    support = {"float": frozenset({"denorm", "inf_nan", "round_to_nearest"})} | ({} if half is None else {"half": half})
    builtin = table.find_row("memory/vstore_half")
    device = DeviceInfo(0, 0, "", "", "GPU", "", "", (1, 2), (1, 2), (), float_support=support)
    oracle = Oracle(builtin, Conditions.from_signature(builtin.signatures[0], "", device))
    untouched = [np.full(2, POISON_BYTE, np.uint8).view(np.float16)[0]] * 3
    results = [1 + 2**-10, 1]
    wrong = find_wrong_cases(oracle, [[1 + 0.75 * 2**-10], 0, 0], [[[value, *untouched] for value in results]])[2]
    assert [value for case, value in enumerate(results) if case not in wrong] == legal


@pytest.mark.parametrize("scalar", [FLOAT, DOUBLE], ids=str)
def test_an_error_at_a_power_of_two_does_not_hide_the_maximum(scalar):
    """sinh(2**-40) exceeds that power of two by less than the fast reference's error."""
    oracle = find_oracle("math/sinh", str(scalar))
    x = np.array([2.0**-40, 1.5 * 2.0**-40], scalar.dtype)
    results = (get_bits(x) + np.array([2, 3], scalar.unsigned.dtype)).view(scalar.dtype)
    error, case = ReferenceBatch(oracle, [x]).compare_results([results]).max_error
    assert (round(error, 3), case) == (3, 1)
