"""The host models of NDRanges and C integers, and the NDRange tracer on a faulty driver."""

from types import SimpleNamespace

import pytest
from faulty_compiler import run_with_fault

from piglit_cl.testing.c_integers import compute_quotient, compute_remainder, to_signed, to_unsigned
from piglit_cl.testing.ndrange import NDRange, fit_local_size


def test_non_uniform_groups_are_smaller_at_the_upper_boundary():
    ndrange = NDRange((3, 2), (2, 2), (10, 20))
    values = {query: array.tolist() for query, array in ndrange.compute_work_item_values().items()}
    assert not ndrange.is_uniform
    assert values["get_global_id", 0] == [10, 11, 12, 10, 11, 12]
    assert values["get_global_id", 1] == [20, 20, 20, 21, 21, 21]
    assert values["get_local_size", 0] == [2, 2, 1, 2, 2, 1]
    assert values["get_enqueued_local_size", 0] == [2] * 6
    assert values["get_local_linear_id", None] == [0, 1, 0, 2, 3, 1]
    assert values["get_num_groups", 2] == [1] * 6
    assert [ids.tolist() for ids in ndrange.list_work_groups()] == [[0, 1, 3, 4], [2, 5]]


@pytest.mark.parametrize(
    ("local_size", "strategy", "expected"),
    [
        ((5, 3), "halve", (5, 3)),
        ((1, 1, 9), "halve", (1, 1, 4)),
        ((67,), "halve", (30,)),
        ((67,), "decrement", (48,)),
        ((67,), "power_of_two", (32,)),
        ((8, 8), "decrement", (6, 7)),
    ],
)
def test_local_size_fits_the_limits(local_size, strategy, expected):
    limits = SimpleNamespace(max_work_item_sizes=[60, 60, 4])
    cl = SimpleNamespace(limits=limits, get_max_group_size=lambda program, kernel_name: 48)
    assert fit_local_size(cl, None, "k", local_size, strategy) == expected


@pytest.mark.parametrize(
    ("dividend", "divisor", "quotient", "remainder"), [(7, 2, 3, 1), (-7, 2, -3, -1), (7, -2, -3, 1), (-7, -2, 3, -1)]
)
def test_division_truncates_toward_zero(dividend, divisor, quotient, remainder):
    assert (compute_quotient(dividend, divisor), compute_remainder(dividend, divisor)) == (quotient, remainder)


def test_conversions_keep_the_low_bits():
    assert [to_signed(value, 8) for value in (127, 128, 0x1FF, -129)] == [127, -128, -1, 127]
    assert [to_unsigned(value) for value in (-1, 2**32 + 5)] == [2**32 - 1, 5]


def test_tracer_fails_only_the_faulty_function(cli):
    fault = """
def build_with_fault(build, source, options):
    return build(source.replace(b"= get_group_id(1)", b"= get_group_id(0)"), options)
"""
    assert run_with_fault(cli, fault, "execute/work_item_functions", "get_(group|local)_id in 2 dimensions") == {
        "get_local_id in 2 dimensions": "pass",
        "get_group_id in 2 dimensions": "fail",
    }
