"""Work-group collective functions (OpenCL C 6.15.16)."""

from piglit_cl import Requires, python_test
from piglit_cl.numeric.types import HALF

from ._collective_cases import (
    BASIC_TYPES,
    make_basic_arithmetic_cases,
    make_loop_case,
    make_permutation_case,
    make_vote_cases,
    select_broadcast_lane,
    select_first_lane,
)
from ._collective_run import ValueType, run_collective_cases
from ._collective_scenarios import GroupLayout, Scenario, select_some_groups

COLLECTIVES = Requires(features="work_group_collective_functions")
ODD_1D_LAYOUT = GroupLayout((67,), (7,))
#: By the number of dimensions.
UNIFORM_LAYOUTS = {
    1: (GroupLayout((256,), (5,)), ODD_1D_LAYOUT, GroupLayout((1,), (5,))),
    2: (GroupLayout((9, 5), (3, 2)),),
    3: (GroupLayout((5, 3, 4), (2, 2, 2)),),
}
NON_UNIFORM_LAYOUTS = {
    1: GroupLayout((67,), (1,), (22,)),
    2: GroupLayout((9, 5), (1, 1), (4, 3)),
    3: GroupLayout((5, 3, 4), (1, 1, 1), (2, 1, 3)),
}
COORDINATES = {
    1: "a",
    2: "a % get_local_size(0), a / get_local_size(0)",
    3: "a % get_local_size(0), a / get_local_size(0) % get_local_size(1), a / get_local_size(0) / get_local_size(1)",
}


def make_scenarios(*dimensions):
    return [
        *(Scenario(f"{count}D", UNIFORM_LAYOUTS[count]) for count in dimensions),
        Scenario("non-uniform groups", tuple(NON_UNIFORM_LAYOUTS[count] for count in dimensions)),
    ]


SOME_GROUPS = Scenario("some groups", (ODD_1D_LAYOUT,), select_some_groups)


@python_test("work-group-vote", requires=COLLECTIVES)
def check_vote(cl):
    run_collective_cases(
        cl, make_vote_cases("work_group"), [*make_scenarios(1, 2, 3), SOME_GROUPS], uses_sub_groups=False
    )


@python_test("work-group-reduce-and-scan", requires=COLLECTIVES)
def check_reduce_and_scan(cl):
    run_collective_cases(
        cl,
        make_basic_arithmetic_cases("work_group", BASIC_TYPES),
        [*make_scenarios(1, 2, 3), SOME_GROUPS],
        uses_sub_groups=False,
    )


@python_test("work-group-broadcast", requires=COLLECTIVES)
def check_broadcast(cl):
    """half uses separate kernels, so that a compiler crash on it does not mask the other types."""
    for scalars in ([scalar for scalar in BASIC_TYPES if scalar is not HALF], [HALF]):
        for count, coordinates in COORDINATES.items():
            call = f"work_group_broadcast(x, {coordinates})"
            cases = [
                make_permutation_case(f"{count}D ID,", call, ValueType(scalar), select_broadcast_lane)
                for scalar in scalars
            ]
            run_collective_cases(cl, cases, make_scenarios(count), uses_sub_groups=False)
        cases = [
            make_permutation_case("constant ID,", "work_group_broadcast(x, 0)", ValueType(scalar), select_first_lane)
            for scalar in scalars
        ]
        run_collective_cases(cl, cases, [SOME_GROUPS], uses_sub_groups=False)


@python_test("work-group-collectives-in-loop", requires=COLLECTIVES)
def check_calls_in_loop(cl):
    run_collective_cases(cl, [make_loop_case("work_group")], [*make_scenarios(1), SOME_GROUPS], uses_sub_groups=False)
