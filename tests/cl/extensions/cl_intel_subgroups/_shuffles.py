"""The cases of Intel's sub-group shuffles, and of its collective functions on narrow types."""

from dataclasses import replace

import numpy as np
from piglit_cl.api.bundled_tests.program.execute._collective_cases import (
    generate_random_bits,
    make_basic_arithmetic_cases,
    make_permutation_case,
    select_broadcast_lane,
)
from piglit_cl.api.bundled_tests.program.execute._collective_run import CollectiveCase, ValueType, run_collective_cases
from piglit_cl.api.bundled_tests.program.execute._collective_scenarios import NON_UNIFORM, ROUND_SIZE, UNIFORM


def _select_any_lane(rng, group):
    lanes = rng.integers(group.size, size=group.size)
    return lanes, lanes


def _select_xor_lane(rng, group):
    lanes = rng.integers(group.size, size=group.size)
    return lanes ^ group.lanes, lanes


def _make_relative_case(direction, value_type):
    """The operand for the next or the previous sub-group is the complement of `x`, or its negation for a float."""
    is_float, name = value_type.scalar.is_float, f"intel_sub_group_shuffle_{direction}"
    other = f"({value_type})({'-' if is_float else '~'}x)"

    def generate_data(rng, group):
        x, lanes, size = generate_random_bits(rng, value_type, group.size), group.lanes, group.max_size
        delta = rng.integers(2 * size - lanes if direction == "down" else size + lanes + 1)
        index = lanes + delta if direction == "down" else lanes - delta
        exists = index % size < group.size
        source = np.where(exists, index % size, 0)
        expected, is_other = x[source], index // size != 0
        expected[is_other] = -expected[is_other] if is_float else ~expected[is_other]
        return x, delta, expected, exists & group.active[source]

    call = f"{name}(x, {other}, a)" if direction == "down" else f"{name}({other}, x, a)"
    return CollectiveCase(f"{name} {value_type}", call, value_type, value_type, generate_data)


def _make_shuffle_cases(value_type):
    """The four functions share a subtest, which limits the builds on a driver that lacks a type."""
    cases = [
        make_permutation_case("intel_sub_group_shuffle", "intel_sub_group_shuffle(x, a)", value_type, _select_any_lane),
        make_permutation_case(
            "intel_sub_group_shuffle_xor", "intel_sub_group_shuffle_xor(x, a)", value_type, _select_xor_lane
        ),
        *(_make_relative_case(direction, value_type) for direction in ("down", "up")),
    ]
    return [replace(case, name=str(value_type)) for case in cases]


def run_shuffles(cl, types):
    """The first of `types` also runs in partial sub-groups, and with only some work-items active."""
    run_collective_cases(cl, [case for value_type in types for case in _make_shuffle_cases(value_type)], [ROUND_SIZE])
    run_collective_cases(cl, _make_shuffle_cases(types[0]), NON_UNIFORM[1:])


def list_vector_types(scalars, widths=(1, 2, 3, 4, 8, 16)):
    return [ValueType(scalar, width) for scalar in scalars for width in widths]


def run_collectives(cl, scalars):
    name, cases = "intel_sub_group_broadcast", []
    for scalar in scalars:
        cases.append(make_permutation_case(name, f"{name}(x, a)", ValueType(scalar), select_broadcast_lane))
        arithmetic = make_basic_arithmetic_cases("intel_sub_group", [scalar])
        cases += [replace(case, name=f"reduce and scan {scalar}") for case in arithmetic]
    run_collective_cases(cl, cases, UNIFORM[:2])
