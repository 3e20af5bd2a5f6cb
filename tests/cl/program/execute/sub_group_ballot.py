"""cl_khr_subgroup_ballot (OpenCL C 6.15.20). On the host, a ballot is a row of 128 flags."""

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.numeric.types import INT, UINT

from ._collective_cases import (
    ALL_TYPES,
    TRUE_VALUES,
    VECTORS,
    generate_flags,
    make_permutation_case,
    select_broadcast_lane,
    select_first_lane,
    to_predicates,
)
from ._collective_run import COMPARE_TRUTH, CollectiveCase, ValueType, run_collective_cases
from ._collective_scenarios import NON_UNIFORM

BALLOT = Requires(extensions="cl_khr_subgroup_ballot")
UINT4 = ValueType(UINT, 4)
BIT_INDICES = np.arange(128)
#: The bits that are set, given a column of lanes and the maximum sub-group size.
MASKS = {
    "eq": lambda lane, max_size: lane == BIT_INDICES,
    "ge": lambda lane, max_size: (lane <= BIT_INDICES) & (max_size > BIT_INDICES),
    "gt": lambda lane, max_size: (lane < BIT_INDICES) & (max_size > BIT_INDICES),
    "le": lambda lane, max_size: lane >= BIT_INDICES,
    "lt": lambda lane, max_size: lane > BIT_INDICES,
}
#: The result for each lane, given its ballot.
COUNTS = {
    "bit_count": lambda rows, group: rows[:, : group.max_size].sum(axis=1),
    "inclusive_scan": lambda rows, group: np.tril(rows).sum(axis=1),
    "exclusive_scan": lambda rows, group: np.tril(rows, -1).sum(axis=1),
    "find_lsb": lambda rows, group: rows.argmax(axis=1),
    "find_msb": lambda rows, group: (rows * BIT_INDICES)[:, : group.max_size].max(axis=1),
}


def pack_ballots(rows):
    return np.packbits(rows, axis=-1, bitorder="little").view("<u4")


def generate_ballots(rng, group, count):
    """The density of set bits cycles with the pattern index. Bits beyond the sub-group are set too."""
    return rng.random((count, len(BIT_INDICES))) < (0.5, 0.1, 0.9)[group.pattern_index % 3]


def make_ballot_case(true_values):
    def generate_data(rng, group):
        values = generate_flags(rng, group.active, group.pattern_index)
        row = np.isin(BIT_INDICES, np.flatnonzero(values & group.active))
        return to_predicates(rng, values, TRUE_VALUES[true_values]), 0, pack_ballots(row), True

    return CollectiveCase(
        f"sub_group_ballot of {true_values}", "sub_group_ballot(x)", ValueType(INT), UINT4, generate_data
    )


def generate_inverse_ballot_data(rng, group):
    rows = generate_ballots(rng, group, 1)
    return pack_ballots(rows), 0, rows[0, : group.size], True


def generate_bit_extract_data(rng, group):
    rows, index = generate_ballots(rng, group, group.size), rng.integers(group.size, size=group.size)
    return pack_ballots(rows), index, rows[group.lanes, index], True


def make_count_case(name, has_excess_bits):
    """With `has_excess_bits`, the ballots have bits that correspond to no work-item of the sub-group."""

    def generate_data(rng, group):
        rows = generate_ballots(rng, group, group.size) & (has_excess_bits | (group.size > BIT_INDICES))
        defined = rows[:, : group.size].any(axis=1) if name.startswith("find") else True
        return pack_ballots(rows), 0, COUNTS[name](rows, group), defined

    function = f"sub_group_ballot_{name}"
    return CollectiveCase(
        function + " with stray bits" * has_excess_bits, f"{function}(x)", UINT4, ValueType(UINT), generate_data
    )


def make_mask_case(name):
    def generate_data(rng, group):
        return 0, 0, pack_ballots(MASKS[name](group.lanes[:, None], group.max_size)), True

    function = f"get_sub_group_{name}_mask"
    return CollectiveCase(function, f"{function}()", ValueType(INT), UINT4, generate_data)


@python_test("sub-group-ballot", requires=BALLOT)
def check_ballot_functions(cl):
    cases = [
        *map(make_ballot_case, TRUE_VALUES),
        CollectiveCase(
            "sub_group_inverse_ballot",
            "sub_group_inverse_ballot(x)",
            UINT4,
            ValueType(INT),
            generate_inverse_ballot_data,
            COMPARE_TRUTH,
        ),
        CollectiveCase(
            "sub_group_ballot_bit_extract",
            "sub_group_ballot_bit_extract(x, a)",
            UINT4,
            ValueType(INT),
            generate_bit_extract_data,
            COMPARE_TRUTH,
        ),
        *(make_count_case(name, has_excess_bits) for name in COUNTS for has_excess_bits in (False, True)),
        *map(make_mask_case, MASKS),
    ]
    run_collective_cases(cl, cases, NON_UNIFORM)


@python_test("sub-group-non-uniform-broadcast", requires=BALLOT)
def check_broadcast(cl):
    scalars = [ValueType(scalar) for scalar in ALL_TYPES]
    cases = [
        make_permutation_case(
            "sub_group_broadcast_first", "sub_group_broadcast_first(x)", value_type, select_first_lane
        )
        for value_type in scalars
    ]
    function = "sub_group_non_uniform_broadcast"
    cases += [
        make_permutation_case(function, f"{function}(x, a)", value_type, select_broadcast_lane)
        for value_type in scalars + VECTORS
    ]
    run_collective_cases(cl, cases, NON_UNIFORM)
