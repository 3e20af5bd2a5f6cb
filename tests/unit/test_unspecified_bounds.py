"""Where the specification has no rule, the Khronos CTS's rule applies, or else a plausibility bound."""

import math

import numpy as np
import pytest
from sweeps import create_acceptance, find_oracle, generate_all_cases
from test_oracle import find_wrong_cases
from test_sweep_run import get_failed_statuses, write_mutated_sweep

from piglit_cl.builtins.sweep.oracle import ReferenceBatch
from piglit_cl.numeric.types import FLOAT

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

INF, NAN = math.inf, math.nan
EMBEDDED = {"embedded": True}

# The row, its type, the conditions, the arguments, legal results and illegal results.
CASES = [
    ("common/mix", "double", {}, [0, 1, 0.5], [0.5009], [0.5011, NAN]),
    ("common/mix", "double", {}, [0, 1e9, 0.5], [5e8], [5e8 + 1]),
    ("common/mix", "float", EMBEDDED, [0, 1, 0.5], [0.5009], [0.5011]),
    ("common/mix", "half", {}, [0, 1, 0.5], [0.55], [0.6, NAN]),
    ("common/smoothstep", "double", {}, [0, 1, 0.5], [0.500009], [0.500011, NAN]),
    ("common/smoothstep", "float", {}, [0, 1, 2], [1], [1 - 2**-24]),
    ("common/smoothstep", "float", {}, [0, 1, -2], [0], [1e-9]),
    ("common/smoothstep", "half", {}, [0, 1, 0.5], [0.55], [0.6, INF]),
    ("common/smoothstep", "half", {}, [0, 2**-20, 1], [0, 1], [NAN, INF]),
    ("math/native_sqrt", "float", {}, [4], [1.9, 2.1], [4, 0, -2, NAN, INF]),
    ("math/native_log2", "float", {}, [1], [0.01, -0.01], [1, NAN]),
    ("math/native_sin", "float", {}, [3], [0.1], [-0.14, 3]),
    ("math/native_powr", "float", {}, [2, 3], [8.2], [9]),
    ("math/mad", "double", {}, [2, 3, -6], [0, 0.5], [6, 12, NAN]),
    ("math/mad", "float", EMBEDDED, [2, 3, 4], [10.5], [6]),
    ("math/lgamma", "double", {}, [10], [12.8], [362880, -12.8, INF]),
    ("math/rsqrt", "float", {}, [-0.0], [-INF], [INF]),
    ("math/half_rsqrt", "float", {}, [-0.0], [-INF], [INF]),
    ("math/half_sin", "float", {}, [INF], [NAN], [0]),
    ("math/half_cos", "float", {}, [-INF], [NAN], [1]),
    ("math/half_tan", "float", {}, [INF], [NAN], [INF]),
    ("math/half_sin", "float", {}, [1e9], [0, -1, 1], [1.01, NAN]),
    ("math/half_tan", "float", {}, [1e9], [0, 1e30], [NAN]),
    ("geometric/length", "float2", EMBEDDED, [[3, 4]], [5], [5.001]),
    ("geometric/length", "half2", EMBEDDED, [[3, 4]], [5.1], [7]),
    ("geometric/dot", "float2", EMBEDDED, [[1, 1], [1, -1]], [0], [0.001]),
    ("int/mad_hi", "int", {}, [2**16, 2**16, 2**31 - 1], [-(2**31)], [2**31 - 1]),
    ("int/mad24", "int", {}, [1, 1, 2**31 - 1], [-(2**31)], [2**31 - 1]),
    ("convert/convert_char", "int", {}, [200], [-56], [127]),
    ("convert/convert_uchar", "float", {}, [-0.75], [0], [255]),
    ("convert/convert_char_rte", "float", {}, [-128.5], [-128], [127]),
    ("convert/convert_int_sat", "float", {"version": (1, 2)}, [NAN], [0], [-(2**31)]),
]


@pytest.mark.parametrize(("key", "name", "conditions", "args", "legal", "illegal"), CASES)
def test_rule(key, name, conditions, args, legal, illegal):
    oracle = find_oracle(key, name, **conditions)
    args, _, wrong = find_wrong_cases(oracle, args, [legal + illegal])
    assert oracle.is_defined(args).all()
    assert wrong == list(range(len(legal), len(legal + illegal)))


def flush_subnormals(x):
    return np.where(np.abs(x) < FLOAT.min_normal, 0, x)


def truncate_to_10_bits(x):
    return (flush_subnormals(x).astype(np.float32).view(np.uint32) & 0xFFFFC000).view(np.float32).astype(float)


def estimate_log2(x):
    return truncate_to_10_bits(np.log2(flush_subnormals(x))) + 2**-10


def estimate_sin(x):
    return np.where(np.abs(x) < 4, np.sin(x) + 2**-7, NAN)


#: Coarser than GPU instructions, with their faults: flushing, absolute errors and limited ranges.
APPROXIMATIONS = {
    "divide": lambda x, y: flush_subnormals(x) * truncate_to_10_bits(1 / flush_subnormals(y)),
    "sqrt": lambda x: flush_subnormals(x) * truncate_to_10_bits(1 / np.sqrt(flush_subnormals(x))),
    "exp10": lambda x: truncate_to_10_bits(np.exp2(np.float32(x * math.log2(10)))),
    "log": lambda x: estimate_log2(x) * math.log(2),
    "powr": lambda x, y: truncate_to_10_bits(np.exp2(y * (np.log2(flush_subnormals(x)) + 2**-10))),
    "sin": estimate_sin,
    "tan": lambda x: estimate_sin(x) / (np.cos(x) - 2**-7),
}


@pytest.mark.parametrize("name", APPROXIMATIONS)
def test_native_bounds_accept_coarse_hardware_and_reject_a_scaled_result(name):
    oracle = find_oracle(f"math/native_{name}", "float")
    args = generate_all_cases(oracle)
    batch, actual = ReferenceBatch(oracle, args), APPROXIMATIONS[name](*(arg.astype(float) for arg in args))
    assert not batch.compare_results([actual.astype(np.float32)]).wrong_indices.size
    assert batch.compare_results(
        [create_acceptance(oracle, args, use_mpfr=False).get_nominal_value() * np.float32(1.25)]
    ).wrong_indices.size


def test_saturating_nan_is_a_warning_before_3_1_and_hides_no_failure(cli, pocl):
    cli.env["OCL_ICD_VENDORS"] = str(pocl)
    call = "convert_uchar2_sat(((global float2 *)x)[i])"
    test = write_mutated_sweep(
        cli,
        "convert/convert_uchar_sat",
        ("r[i] = convert_uchar_sat(x[i])", "r[i] = isnan(x[i]) ? 7 : convert_uchar_sat(x[i])"),
        (call, f"{call} | (uchar2)(isnan(x[2 * i]) || x[2 * i] == 100)"),
    )
    invocation = cli.run(test, "--depth", "quick", "--skips", cli.write("skips", "@(?!float2?$)"))
    assert get_failed_statuses(invocation) == {"float": "warn", "float2": "fail"}
    assert "(100.0 " in invocation.outcomes["t@float2"].message.splitlines()[1]
    assert invocation.outcomes["t@float"].signature["values"] == "wrong value"
