"""Votes, reductions and scans among the active work-items of a sub-group (OpenCL C 6.15.20)."""

import itertools

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.numeric.types import INT, UINT
from piglit_cl.testing.collective_model import COLLECTIVE_FORMS, COLLECTIVE_OPERATIONS

from ._collective_cases import (
    ALL_TYPES,
    TRUE_VALUES,
    generate_random_bits,
    make_arithmetic_case,
    make_logical_case,
    make_vote_cases,
)
from ._collective_run import COMPARE_TRUTH, CollectiveCase, ValueType, run_collective_cases
from ._collective_scenarios import NON_UNIFORM, query_cluster_sizes

BITWISE = ("and", "or", "xor")
TYPED_OPERATIONS = [
    (operation, scalar)
    for scalar in ALL_TYPES
    for operation in COLLECTIVE_OPERATIONS
    if not (scalar.is_float and operation in BITWISE)
]


def generate_elect_data(rng, group):
    return 0, 0, group.lanes == group.active.argmax(), True


def make_all_equal_case(scalar):
    """The active lanes are equal, or one of them differs in one bit. The inactive lanes are random."""

    def generate_data(rng, group):
        x, lanes = generate_random_bits(rng, ValueType(scalar), group.size), np.flatnonzero(group.active)
        x[lanes] = x[lanes[0]]
        changed_lane, pattern = rng.choice(lanes), group.pattern_index % 6
        if pattern in (1, 3):
            x.view(scalar.unsigned.dtype)[changed_lane] ^= 1 << (0 if pattern == 1 else scalar.bits - 1)
        return x, 0, np.all(x[lanes] == x[changed_lane]), True

    return make_equality_case(str(scalar), scalar, generate_data)


def make_special_value_case(scalar, name, values):
    """Floats compare by value, not bitwise. The result for a single active lane with a NaN is not checked."""

    def generate_data(rng, group):
        x = rng.choice(values, group.size)
        equal = np.all(x[group.active] == values[0])
        return x, 0, equal, equal or group.active.sum() > 1

    return make_equality_case(f"{scalar} {name}", scalar, generate_data)


def make_equality_case(name, scalar, generate_data):
    function = "sub_group_non_uniform_all_equal"
    return CollectiveCase(
        f"{function} {name}", f"{function}(x)", ValueType(scalar), ValueType(INT), generate_data, COMPARE_TRUTH
    )


@python_test("sub-group-non-uniform-vote", requires=Requires(extensions="cl_khr_subgroup_non_uniform_vote"))
def check_vote(cl):
    cases = [
        CollectiveCase(
            "sub_group_elect", "sub_group_elect()", ValueType(INT), ValueType(INT), generate_elect_data, COMPARE_TRUTH
        )
    ]
    cases += make_vote_cases("sub_group_non_uniform") + [make_all_equal_case(scalar) for scalar in ALL_TYPES]
    cases += [
        make_special_value_case(scalar, name, values)
        for scalar in ALL_TYPES
        if scalar.is_float
        for name, values in (("zeros", [0.0, -0.0]), ("NaN", [np.nan]))
    ]
    run_collective_cases(cl, cases, NON_UNIFORM)


@python_test("sub-group-non-uniform-arithmetic", requires=Requires(extensions="cl_khr_subgroup_non_uniform_arithmetic"))
def check_reduce_and_scan(cl):
    cases = [
        make_arithmetic_case(f"sub_group_non_uniform_{form}_{operation}", form, operation, scalar)
        for operation, scalar in TYPED_OPERATIONS
        for form in COLLECTIVE_FORMS
    ]
    cases += [
        make_logical_case(f"sub_group_non_uniform_{form}_logical_{operation}", form, operation, true_values)
        for form, operation, true_values in itertools.product(COLLECTIVE_FORMS, BITWISE, TRUE_VALUES)
    ]
    run_collective_cases(cl, cases, NON_UNIFORM)


@python_test("sub-group-clustered-reduce", requires=Requires(extensions="cl_khr_subgroup_clustered_reduce"))
def check_clustered_reduce(cl):
    """uint is tested with every cluster size. For the other types, the size changes with the operation."""
    sizes = query_cluster_sizes(cl)
    rotating_sizes = itertools.cycle(sizes[1:] or sizes)
    cases = [
        make_arithmetic_case(f"sub_group_clustered_reduce_{operation}", "reduce", operation, scalar, size)
        for operation, scalar in TYPED_OPERATIONS
        for size in (sizes if scalar is UINT else [next(rotating_sizes)])
    ]
    cases += [
        make_logical_case(f"sub_group_clustered_reduce_logical_{operation}", "reduce", operation, true_values, size)
        for operation, true_values, size in itertools.product(BITWISE, TRUE_VALUES, sizes)
    ]
    run_collective_cases(cl, cases, NON_UNIFORM)
