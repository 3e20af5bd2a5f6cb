"""The host models of atomics, collectives and printf accept valid results and reject invalid ones."""

import numpy as np
import pytest

from piglit_cl.core.errors import Failure
from piglit_cl.numeric.types import FLOAT, INT
from piglit_cl.testing.atomic_model import find_chain_violation, find_store_violation
from piglit_cl.testing.collective_model import compute_collective, get_identity
from piglit_cl.testing.ndrange import NDRange
from piglit_cl.testing.printf_model import PrintfConversion
from piglit_cl.testing.work_item_groups import split_into_sub_groups, split_into_work_groups


def test_atomic_chain_needs_a_serial_order():
    assert find_chain_violation(0, [(1, 2), (0, 1), (2, 2)], 2) is None
    assert "one chain" in find_chain_violation(0, [(0, 1), (0, 1)], 1)  # A lost update.
    assert "follow from 0x0" in find_chain_violation(0, [(0, 1), (5, 6), (6, 5)], 1)  # An unreachable cycle.


def test_final_value_is_the_last_store_of_a_work_item():
    stored = [1, 2, 3, 4]
    assert find_store_violation(stored, [2, 2, 3, 3], 3, work_item_count=2) is None
    assert "0x9" in find_store_violation(stored, [9, 2, 3, 3], 3, work_item_count=2)
    assert "last store" in find_store_violation(stored, stored, 2, work_item_count=2)


@pytest.mark.parametrize(
    ("form", "operation", "scalar", "expected"),
    [
        ("reduce", "add", INT, [8, 8, 8]),
        ("scan_inclusive", "mul", INT, [5, 5, 15]),
        ("scan_exclusive", "min", FLOAT, [np.inf, 5, 5]),
    ],
)
def test_collective_ignores_inactive_lanes(form, operation, scalar, expected):
    values, active = np.array([5, 2, 3], scalar.dtype), np.array([True, False, True])
    assert compute_collective(form, operation, values, get_identity(operation, scalar), active).tolist() == expected


def test_last_work_group_has_the_remainder():
    groups = split_into_work_groups(NDRange((5,), (3,)))
    assert [(group.global_ids.tolist(), group.max_size) for group in groups] == [([0, 1, 2], 3), ([3, 4], 3)]


def test_sub_groups_are_ordered_by_lane():
    ndrange, sub_group_ids, max_sizes = NDRange((4,), (4,)), np.array([0, 1, 0, 1]), np.full(4, 2)
    groups = split_into_sub_groups(ndrange, sub_group_ids, np.array([1, 0, 0, 1]), max_sizes)
    assert [group.global_ids.tolist() for group in groups] == [[2, 0], [1, 3]]
    with pytest.raises(Failure, match="sub-group 1 to count from 0"):
        split_into_sub_groups(ndrange, sub_group_ids, np.array([1, 0, 0, 0]), max_sizes)


@pytest.mark.parametrize(
    ("specification", "value", "expected"),
    [
        ("%hhd", 200, ["-56"]),
        ("%#06x", 255, ["0x00ff"]),
        ("%.0f", 2.5, ["2", "3"]),
        ("%+F", np.inf, ["+INF", "+INFINITY"]),
        ("%.0a", 1.0, ["0x1p+0", "0x2p-1", "0x4p-2", "0x8p-3"]),
    ],
)
def test_printf_outputs(specification, value, expected):
    assert PrintfConversion.from_specification(specification).list_valid_outputs(value, "") == expected
