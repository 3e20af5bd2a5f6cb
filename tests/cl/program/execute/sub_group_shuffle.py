"""Shuffles and rotations within a sub-group (OpenCL C 6.15.20). A read from an inactive lane is undefined."""

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.numeric.types import UINT

from ._collective_cases import ALL_TYPES, format_clustered_call, make_permutation_case, require_extension_or_3_1
from ._collective_run import ValueType, run_collective_cases
from ._collective_scenarios import NON_UNIFORM, query_cluster_sizes

SUB_GROUPS = Requires(features="subgroups")
#: The source lane as a function of the lane and the argument, and the exclusive upper bound of the argument.
SHUFFLES = {
    "sub_group_shuffle": (lambda lane, a: a, lambda group: group.size),
    "sub_group_shuffle_xor": (np.bitwise_xor, lambda group: 1 << (group.size - 1).bit_length()),
    "sub_group_shuffle_up": (np.subtract, lambda group: group.lanes + 1),
    "sub_group_shuffle_down": (np.add, lambda group: group.size - group.lanes),
}


def make_shuffle_cases(function):
    source, get_argument_limit = SHUFFLES[function]

    def select_varying_source(rng, group):
        argument = rng.integers(get_argument_limit(group), size=group.size)
        return argument, source(group.lanes, argument)

    def make_constant_case(argument):
        def select_source(rng, group):
            return 0, source(group.lanes, argument)

        return make_permutation_case(
            f"{function} by a constant,", f"{function}(x, {argument}u)", ValueType(UINT), select_source
        )

    cases = [
        make_permutation_case(function, f"{function}(x, a)", ValueType(scalar), select_varying_source)
        for scalar in ALL_TYPES
    ]
    return cases + [make_constant_case(argument) for argument in (0, 1, 3, 8)]


@python_test("sub-group-shuffle", requires=SUB_GROUPS)
def check_shuffle(cl):
    require_extension_or_3_1(cl, "cl_khr_subgroup_shuffle")
    run_collective_cases(
        cl, make_shuffle_cases("sub_group_shuffle") + make_shuffle_cases("sub_group_shuffle_xor"), NON_UNIFORM
    )


@python_test("sub-group-shuffle-relative", requires=SUB_GROUPS)
def check_shuffle_relative(cl):
    require_extension_or_3_1(cl, "cl_khr_subgroup_shuffle_relative")
    run_collective_cases(
        cl, make_shuffle_cases("sub_group_shuffle_up") + make_shuffle_cases("sub_group_shuffle_down"), NON_UNIFORM
    )


def make_rotate_case(scalar, cluster_size=None):
    """No delta is negative: the specification does not define the sign of the remainder."""

    def select_source(rng, group):
        period = cluster_size or group.max_size
        delta = rng.integers(period * (1, 3)[group.pattern_index % 2])
        source = group.lanes // period * period + (group.lanes + delta) % period
        return delta, source if period <= group.max_size else np.full(group.size, -1)

    if not cluster_size:
        return make_permutation_case(
            "sub_group_rotate", "sub_group_rotate(x, (int)a)", ValueType(scalar), select_source
        )
    call = format_clustered_call(f"sub_group_clustered_rotate(x, (int)a, {cluster_size})", cluster_size)
    return make_permutation_case("sub_group_clustered_rotate", call, ValueType(scalar), select_source)


@python_test("sub-group-rotate", requires=SUB_GROUPS)
def check_rotate(cl):
    require_extension_or_3_1(cl, "cl_khr_subgroup_rotate")
    cases = [make_rotate_case(scalar) for scalar in ALL_TYPES]
    sizes = query_cluster_sizes(cl)
    cases += [
        make_rotate_case(scalar, size) for scalar in ALL_TYPES for size in (sizes if scalar is UINT else sizes[-3::2])
    ]
    run_collective_cases(cl, cases, NON_UNIFORM)
