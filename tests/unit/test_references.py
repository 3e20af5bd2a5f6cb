"""Compares the references with independent implementations: mpmath, fractions and Python's integers."""

import math
import operator
from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest
from sweeps import create_acceptance, create_oracle, find_oracle, generate_all_cases, sample_cases

from piglit_cl.builtins import table
from piglit_cl.builtins.references import Real
from piglit_cl.builtins.sweep.oracle import select_cases
from piglit_cl.numeric.inputs import add_ulps
from piglit_cl.numeric.long_double import HAS_EXTENDED
from piglit_cl.numeric.reals import EXTENDED_ERROR, FAST_REFERENCE_ERROR
from piglit_cl.numeric.types import DOUBLE, FLOAT, HALF

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

REAL_ROWS = [
    builtin for builtin in table.list_rows() if isinstance(builtin.checks[0].reference, Real) and not builtin.options
]


@pytest.mark.parametrize("builtin", REAL_ROWS, ids=lambda builtin: builtin.key)
def test_each_float64_reference_is_within_its_stated_error_of_mpfr(builtin):
    for signature in builtin.signatures:
        oracle = create_oracle(builtin, signature)
        for index, check in enumerate(builtin.checks):
            if not (
                isinstance(check.reference, Real) and (check.reference.exact or oracle.results[index].scalar != DOUBLE)
            ):
                continue
            args = sample_cases(oracle, 6000 // signature.results[0].values_per_case)
            fast, precise = (create_acceptance(oracle, args, index, use_mpfr).reals for use_mpfr in (False, True))
            scalar = fast.scalar
            # Far outside the type's range only the sign matters.
            a, b = (np.clip(r.value, 4 * scalar.min, 4 * scalar.max) for r in (fast, precise))
            allowed = FAST_REFERENCE_ERROR * np.abs(b) + scalar.min_subnormal * 2.0**-30
            if oracle.is_unbounded or getattr(oracle.rules[0], "absolute", None):
                allowed = (
                    allowed
                    + FAST_REFERENCE_ERROR
                    * np.abs(np.hstack([x.reshape(len(x), -1) for x in args]))
                    .max(axis=1)
                    .astype(float)
                    .clip(1)
                    .reshape((-1,) + (1,) * (a.ndim - 1))
                    ** 2
                )
            close = (np.abs(a - b) <= allowed) | (a == b) | (np.isnan(a) & np.isnan(b))
            prescribed = create_acceptance(oracle, args, index, False).prescribed & ~np.isnan(b)
            close &= ~prescribed | (np.signbit(a) == np.signbit(b))
            assert close.all(), (signature.name, select_cases(args, np.nonzero(~close)[0][:3]))


EXTENDED_ROWS = [
    builtin
    for builtin in REAL_ROWS
    if builtin.checks[0].reference.supports_long_double and DOUBLE in [s.type for s in builtin.signatures]
]


@pytest.mark.skipif(not HAS_EXTENDED, reason="long double is no wider than double")
@pytest.mark.parametrize("builtin", EXTENDED_ROWS, ids=lambda builtin: builtin.key)
def test_each_long_double_reference_is_well_within_its_margin_of_mpfr(builtin):
    for signature in (signature for signature in builtin.signatures if signature.type == DOUBLE):
        oracle = create_oracle(builtin, signature)
        if getattr(oracle.rules[0], "absolute", None):
            continue  # A sum that cancels has only an absolute error bound, which the next test covers.
        args = sample_cases(oracle, 6000)
        for index, check in enumerate(builtin.checks):
            if not (isinstance(check.reference, Real) and check.reference.supports_long_double):
                continue
            fast, precise = (create_acceptance(oracle, args, index, use_mpfr).reals for use_mpfr in (False, True))
            in_range = np.isfinite(precise.value)
            signed = create_acceptance(oracle, args, index, False).prescribed & ~np.isnan(precise.value)
            assert np.array_equal(np.signbit(fast.value[signed]), np.signbit(precise.value[signed]))
            assert np.array_equal(fast.value[~in_range], precise.value[~in_range], equal_nan=True)
            # At a power of two the fast reference may use the smaller ULP.
            shift = (precise.exponent - fast.exponent)[in_range]
            assert set(shift.tolist()) <= {0, 1}
            whole, part = (
                np.ldexp(units[in_range], shift) for units in (precise.integer_part, precise.fractional_part)
            )
            difference = (fast.integer_part[in_range] - whole) + (fast.fractional_part[in_range] - part)
            is_proven = check.reference.long_double_error < EXTENDED_ERROR
            assert np.abs(difference).max() <= fast.margin / (1 if is_proven else 4)


@pytest.mark.parametrize(
    "key",
    [f"math/{name}" for name in ("erf", "erfc", "tgamma", "lgamma", "rootn", "fma", "mad", "ldexp", "fract")]
    + ["common/mix", "common/smoothstep", "geometric/dot", "geometric/cross"],
)
def test_long_double_reference_accepts_no_result_beyond_mpfrs_limits(key):
    """Bisects for the results nearest to the nominal one that MPFR rejects."""
    builtin = table.find_row(key)
    oracle = create_oracle(builtin, [signature for signature in builtin.signatures if signature.type == DOUBLE][-1])
    args = sample_cases(oracle, 2000)
    fast, precise = (create_acceptance(oracle, args, 0, use_mpfr) for use_mpfr in (False, True))
    nominal = precise.get_nominal_value()
    assert fast.accept_values(nominal).mean() > 0.75
    for direction in (-1, 1):
        steps = np.zeros(nominal.shape, np.int64)
        for bit in reversed(range(62)):
            steps += precise.accept_values(add_ulps(nominal, direction * (steps + 2**bit))) * 2**bit
        for actual in (add_ulps(nominal, direction * (steps + 1)), -nominal, np.zeros_like(nominal)):
            assert not (fast.accept_values(actual) & ~precise.accept_values(actual)).any()


def compute_ieee_remainder(x, y):
    return x - y * round(x / y)


def compute_length(p):
    return mp.sqrt(mp.fsum(lane**2 for lane in p))


MPMATH = {
    **{
        f"math/{name}": getattr(mp, name)
        for name in [
            "acos",
            "acosh",
            "asin",
            "asinh",
            "atan",
            "atan2",
            "atanh",
            "cos",
            "cosh",
            "cospi",
            "erf",
            "erfc",
            "exp",
            "expm1",
            "hypot",
            "log",
            "log10",
            "log1p",
            "sin",
            "sinh",
            "sinpi",
            "sqrt",
            "tan",
            "tanh",
        ]
    },
    "math/acospi": lambda x: mp.acos(x) / mp.pi,
    "math/asinpi": lambda x: mp.asin(x) / mp.pi,
    "math/atanpi": lambda x: mp.atan(x) / mp.pi,
    "math/atan2pi": lambda y, x: mp.atan2(y, x) / mp.pi,
    "math/cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "math/exp2": lambda x: 2**x,
    "math/exp10": lambda x: 10**x,
    "math/log2": lambda x: mp.log(x, 2),
    "math/lgamma": lambda x: mp.loggamma(x).real,
    "math/tgamma": mp.gamma,
    "math/tanpi": lambda x: mp.sinpi(x) / mp.cospi(x),
    "math/pow": mp.power,
    "math/pown": mp.power,
    "math/powr": mp.power,
    "math/rootn": lambda x, n: mp.sign(x) * abs(x) ** (1 / n),
    "math/rsqrt": lambda x: 1 / mp.sqrt(x),
    "common/degrees": mp.degrees,
    "common/radians": mp.radians,
    "geometric/length": compute_length,
    "geometric/distance": lambda p, q: compute_length([a - b for a, b in zip(p, q)]),
    "geometric/normalize": lambda p: p[0] / compute_length(p),
}
FRACTIONS = {
    "math/ceil": math.ceil,
    "math/floor": math.floor,
    "math/trunc": math.trunc,
    "math/rint": round,
    "math/round": lambda x: math.floor(abs(x) + Fraction(1, 2)) * (1 if x > 0 else -1),
    "math/fabs": abs,
    "math/copysign": lambda x, y: abs(x) * y / abs(y),
    "math/fdim": lambda x, y: max(x - y, 0),
    "math/fma": lambda a, b, c: a * b + c,
    "math/fmax": max,
    "math/fmin": min,
    "math/maxmag": lambda x, y: max(x, y, key=lambda v: (abs(v), v)),
    "math/minmag": lambda x, y: min(x, y, key=lambda v: (abs(v), v)),
    "math/fmod": lambda x, y: x - y * math.trunc(x / y),
    "math/remainder": compute_ieee_remainder,
    "math/modf": lambda x: x - math.trunc(x),
    "math/frexp": lambda x: math.frexp(x)[0],
    "math/logb": lambda x: math.frexp(x)[1] - 1,
    "math/ldexp": lambda x, k: x * Fraction(2) ** max(-3000, min(k, 3000)),
    "common/clamp": lambda x, low, high: sorted([x, low, high])[1],
    "common/step": lambda edge, x: int(x >= edge),
    "common/sign": lambda x: x / abs(x),
    "operator/add_float": operator.add,
    "operator/subtract_float": operator.sub,
    "operator/multiply_float": operator.mul,
    "operator/divide_float": operator.truediv,
}
#: Sums that may cancel have an absolute bound, so they are compared by absolute error.
ABSOLUTE = {
    "common/mix": lambda x, y, a: x + (y - x) * a,
    "common/smoothstep": lambda a, b, x: (t := sorted([0, (x - a) / (b - a), 1])[1]) * t * (3 - 2 * t),
    "geometric/dot": lambda p, q: sum(map(operator.mul, p, q)),
    "geometric/cross": lambda p, q: p[1] * q[2] - p[2] * q[1],
    "math/fract": lambda x: x - math.floor(x),
}


def map_lanes(function, value):
    return [function(lane) for lane in value] if isinstance(value, list) else function(value)


@pytest.mark.parametrize("scalar", [HALF, FLOAT, DOUBLE], ids=str)
@pytest.mark.parametrize("key", [*MPMATH, *FRACTIONS, *ABSOLUTE])
def test_mpfr_references_agree_with_mpmath_and_fractions(key, scalar):
    oracle = find_oracle(key, scalar.get_vector_name(3 if key.startswith("geometric") else 1))
    args = sample_cases(oracle, 400)
    ordinary = np.all([(np.isfinite(a) & (a != 0)).reshape(len(a), -1).all(axis=1) for a in args], axis=0)
    args = select_cases(args, ordinary)
    reals = create_acceptance(oracle, args).reals
    parts = [
        np.reshape(p, (len(args[0]), -1))[:, 0]
        for p in (reals.value, reals.integer_part, reals.fractional_part, reals.exponent)
    ]
    compared = 0
    for case, value, whole, part, exponent in zip(zip(*(arg.tolist() for arg in args)), *(p.tolist() for p in parts)):
        if not abs(value) <= scalar.max or (key == "math/erfc" and case[0] > 1e6):
            continue
        with mp.workprec(300):
            if key in MPMATH:
                expected = MPMATH[key](*(map_lanes(mp.mpf, arg) for arg in case))
            else:
                exact = Fraction((FRACTIONS | ABSOLUTE)[key](*(map_lanes(Fraction, arg) for arg in case)))
                expected = mp.mpf(exact.numerator) / exact.denominator
            actual = math.copysign(1, value) * mp.ldexp(mp.mpf(whole) + part, exponent)
            size = max(1, *(abs(mp.mpf(v)) for arg in case for v in np.ravel(arg).tolist()))
            allowed = size**2 * 2.0**-scalar.precision if key in ABSOLUTE else mp.ldexp(1, exponent - 30)
            assert abs(actual - expected) <= allowed, case
        compared += 1
    assert compared >= 40


def clamp_to_result(conditions, value):
    return max(conditions.result.min, min(value, conditions.result.max))


def format_binary(conditions, value):
    return format(value % 2**conditions.type.bits, f"0{conditions.type.bits}b")


def extract_field(conditions, base, offset, count):
    return format_binary(conditions, base)[::-1][offset : offset + count][::-1]


def insert_field(conditions, base, new, offset, count):
    bits = format_binary(conditions, base)[::-1]
    return int((bits[:offset] + format_binary(conditions, new)[::-1][:count] + bits[offset + count :])[::-1], 2)


def compute_dot(conditions, a, b, acc=0):
    return clamp_to_result(conditions, sum(map(operator.mul, a, b)) + acc)


def unpack_bytes(word, signed):
    return [int.from_bytes([byte], "little", signed=signed) for byte in word.to_bytes(4, "little")]


def convert_boolean(conditions, is_true):
    return -is_true if conditions.signature.vector else int(is_true)


def compute_quotient(conditions, x, y):
    whole = round(Fraction(x) / Fraction(y)) if math.isfinite(x) and math.isfinite(y) and y else 0
    return int(math.copysign(abs(whole) % 128, 1 if whole > 0 else -1))


def compute_gamma_sign(conditions, x):
    if not math.isfinite(x):
        return None
    return 0 if x <= 0 and x == int(x) else int(mp.sign(mp.sinpi(x))) if x < 0 else 1


INTEGERS = {
    "int/abs": lambda conditions, x: abs(x),
    "int/abs_diff": lambda conditions, x, y: max(x, y) - min(x, y),
    "int/add_sat": lambda conditions, x, y: clamp_to_result(conditions, x + y),
    "int/sub_sat": lambda conditions, x, y: clamp_to_result(conditions, x - y),
    "int/hadd": lambda conditions, x, y: math.floor(Fraction(x + y, 2)),
    "int/rhadd": lambda conditions, x, y: math.ceil(Fraction(x + y, 2)),
    "int/max": lambda conditions, x, y: max(x, y),
    "int/min": lambda conditions, x, y: min(x, y),
    "int/clamp": lambda conditions, *args: sorted(args)[1],
    "int/clz": lambda conditions, x: (format_binary(conditions, x) + "1").index("1"),
    "int/ctz": lambda conditions, x: (format_binary(conditions, x)[::-1] + "1").index("1"),
    "int/popcount": lambda conditions, x: format_binary(conditions, x).count("1"),
    "int/rotate": lambda conditions, x, n: int(
        (format_binary(conditions, x) * 2)[n % conditions.type.bits :][: conditions.type.bits], 2
    ),
    "int/bit_reverse": lambda conditions, x: int(format_binary(conditions, x)[::-1], 2),
    "int/mul_hi": lambda conditions, x, y: x * y // 2**conditions.type.bits,
    "int/mad_hi": lambda conditions, x, y, z: x * y // 2**conditions.type.bits + z,
    "int/mad_sat": lambda conditions, x, y, z: clamp_to_result(conditions, x * y + z),
    "int/mul24": lambda conditions, x, y: x * y,
    "int/mad24": lambda conditions, x, y, z: x * y + z,
    "int/upsample": lambda conditions, hi, lo: int(format_binary(conditions, hi) + format_binary(conditions, lo), 2),
    "int/bitfield_insert": insert_field,
    "int/bitfield_extract_unsigned": lambda conditions, *args: int("0" + extract_field(conditions, *args), 2),
    "int/bitfield_extract_signed": lambda conditions, *args: int(
        (f := extract_field(conditions, *args))[:1] * 64 + f or "0", 2
    ),
    "int/dot": compute_dot,
    "int/dot_acc_sat": compute_dot,
    "int/dot_acc_sat_4x8packed_us_int": lambda conditions, a, b, acc: compute_dot(
        conditions, unpack_bytes(a, False), unpack_bytes(b, True), acc
    ),
    "int/dot_4x8packed_su_int": lambda conditions, a, b: compute_dot(
        conditions, unpack_bytes(a, True), unpack_bytes(b, False)
    ),
    "operator/multiply_int": lambda conditions, x, y: x * y,
    "operator/negate_int": lambda conditions, x: -x,
    "operator/divide_int": lambda conditions, x, y: math.trunc(Fraction(x, y)),
    "operator/remainder_int": lambda conditions, x, y: x - y * math.trunc(Fraction(x, y)),
    "operator/shift_left": lambda conditions, x, n: x * 2 ** (n % conditions.result.bits),
    "operator/shift_right": lambda conditions, x, n: x // 2 ** (n % conditions.result.bits),
    "operator/bitwise_not": lambda conditions, x: -x - 1,
    "operator/less": lambda conditions, x, y: convert_boolean(conditions, x < y),
    "operator/logical_not": lambda conditions, x: convert_boolean(conditions, not x),
    "relational/islessgreater": lambda conditions, x, y: convert_boolean(conditions, x != y and x == x and y == y),
    "relational/any": lambda conditions, x: int(min(x) < 0),
    "relational/all": lambda conditions, x: int(max(x) < 0),
    "math/ilogb": lambda conditions, x: math.frexp(x)[1] - 1 if x and math.isfinite(x) else 2**31 - (x != 0),
    "math/frexp": lambda conditions, x: math.frexp(x)[1],
    "math/remquo": compute_quotient,
    "math/lgamma_r": compute_gamma_sign,
    **{
        f"convert/convert_{name}_sat{mode}": lambda conditions, x, f=function: (
            0 if x != x else f(clamp_to_result(conditions, x))
        )
        for name in ("char", "uint", "long", "ulong")
        for mode, function in (("", math.trunc), ("_rte", round), ("_rtp", math.ceil), ("_rtn", math.floor))
    },
    "convert/convert_ushort": lambda conditions, x: math.trunc(x),
}


@pytest.mark.parametrize("key", INTEGERS)
def test_integer_references_agree_with_python(key):
    builtin = table.find_row(key)
    for signature in builtin.signatures:
        oracle = create_oracle(builtin, signature)
        args = sample_cases(oracle, 500)
        actual = create_acceptance(oracle, args, len(builtin.checks) - 1).expected
        for case, value in zip(zip(*(arg.tolist() for arg in args)), actual.tolist()):
            expected = INTEGERS[key](oracle.conditions, *case)
            assert expected is None or (value - expected) % 2 ** (8 * actual.itemsize) == 0, (signature.name, case)


def round_exactly(value, scalar, mode):
    """IEEE rounding with fractions."""
    size = abs(Fraction(value))
    gap = Fraction(2) ** max(size.numerator.bit_length() - size.denominator.bit_length() + 1 - scalar.precision,
                             scalar.ulp_exponents[0])  # fmt: skip
    away = mode == ("rtp" if value > 0 else "rtn")
    rounded = (round if mode == "rte" else math.ceil if away else math.floor)(size / gap) * gap
    if rounded > scalar.max:
        rounded = math.inf if mode == "rte" or away else scalar.max
    return math.copysign(rounded, value)


@pytest.mark.parametrize("mode", ["rte", "rtz", "rtp", "rtn"])
@pytest.mark.parametrize("target", [HALF, FLOAT, DOUBLE], ids=str)
def test_a_conversion_accepts_exactly_the_ieee_result(target, mode):
    builtin = table.find_row(f"convert/convert_{target}_{mode}")
    for signature in builtin.signatures:
        oracle = create_oracle(builtin, signature)
        (x,) = sample_cases(oracle, 1500)
        x = x[np.isfinite(x)]
        correct = np.array([round_exactly(value, target, mode) for value in x.tolist()], target.dtype)
        for use_mpfr in (False, True):
            assert oracle.accept_values([x], [correct], use_mpfr).all()
            for side in np.array([-np.inf, np.inf], target.dtype):
                wrong = np.nextafter(correct, side)
                assert not (oracle.accept_values([x], [wrong], use_mpfr) & (wrong != correct)).any()


def test_every_half_is_loaded_at_every_width():
    builtin = table.find_row("memory/vloada_halfn")
    for signature in builtin.signatures:
        oracle = create_oracle(builtin, signature)
        loaded = create_acceptance(oracle, generate_all_cases(oracle), use_mpfr=False).reals.value
        assert len(np.unique(loaded[~np.isnan(loaded)].view(np.uint64))) == 2**16 - 2046
