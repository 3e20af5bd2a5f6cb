"""The comparator of program tests must be able to fail."""

import numpy as np
import pytest

from piglit_cl.formats.program.arguments import parse_argument
from piglit_cl.numeric.compare import Expected


def parse_expected(kind, text):
    _, data = parse_argument(f"0 buffer {kind}[1] {text}", 1, output=True)
    return Expected(data.values, data.tolerance, data.either_sign)


@pytest.mark.parametrize(
    ("kind", "text", "accepted", "rejected"),
    [
        ("float", "nan tolerance 1e30", [np.nan, -np.nan], [2, np.inf]),
        ("float", "inf tolerance 16777216 ulp", [np.inf], [2, -np.inf, np.nan, 3.4e38]),
        ("float", "3.4028235e38 tolerance 4 ulp", [3.4028235e38], [np.inf, np.nan]),
        ("float", "500 tolerance 0.001", [500.0009, 499.9991], [2, 500.0011]),
        ("float", "-0.0", [-0.0], [0.0]),
        ("float", "+0 tolerance 1 ulp", [0.0, 1e-45], [-0.0, 3e-45]),
        ("float", "0", [0.0, -0.0], [1e-45]),
        ("float", "1 tolerance 2 ulp", [1 + 2**-23, 1 - 2**-23], [1 + 2**-22, 1 - 3 * 2**-24]),
        ("half", "1.5 tolerance 1 ulp", [1.5 + 2**-10], [1.5 + 2**-9]),
        ("double", "1.5 tolerance 1 ulp", [1.5 + 2**-52], [1.5 + 2**-51]),
        ("double", "1.7e308 tolerance 1e308", [1e308], [-1.7e308]),
        ("long", "9223372036854775807 tolerance 1", [2**63 - 2], [2**63 - 3, -(2**63)]),
        ("ulong", "0 tolerance 9007199254740992", [2**53], [2**53 + 1, 2**64 - 1]),
        ("char", "-128 tolerance 2", [-126], [127, -125]),
    ],
)
def test_accepted_and_rejected_values(kind, text, accepted, rejected):
    expected = parse_expected(kind, text)
    wrong = expected.find_mismatches(np.array(accepted + rejected, expected.values.dtype))
    assert wrong.tolist() == [False] * len(accepted) + [True] * len(rejected)


@pytest.mark.parametrize(
    ("kind", "text"),
    [("uchar", "0xcd"), ("uchar", "100 tolerance 150"), ("float", "nan"), ("float", "0 tolerance 1e39")],
)
def test_poison_never_matches(kind, text):
    expected = parse_expected(kind, text)
    assert expected.find_mismatches(expected.create_poison()).all()


def test_a_tolerance_that_accepts_every_value_has_no_poison():
    assert parse_expected("uchar", "100 tolerance 200").create_poison() is None


def test_a_mismatch_shows_index_values_and_error():
    text = parse_expected("float", "1.5 tolerance 1 ulp").describe_mismatch(np.float32([1.5, 1.5 + 2**-21]), "out")
    assert "[1] expected 1.5 (0x3fc00000), got 1.5000005 (0x3fc00004): error 4 ulp, tolerance 1 ulp" in text
