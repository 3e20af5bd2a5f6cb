"""The functions that all work-items of a sub-group must call (OpenCL C 6.15.20), and sub_group_barrier (6.15.8)."""

from piglit_cl import Requires, python_test
from piglit_cl.numeric.types import UINT

from ._collective_cases import (
    ALL_TYPES,
    BASIC_TYPES,
    VECTORS,
    generate_random_bits,
    make_basic_arithmetic_cases,
    make_loop_case,
    make_permutation_case,
    make_vote_cases,
    require_extension_or_3_1,
    select_broadcast_lane,
)
from ._collective_run import CollectiveCase, ValueType, run_collective_cases
from ._collective_scenarios import UNIFORM

SUB_GROUPS = Requires(features="subgroups")


def make_broadcast_cases(types):
    return [
        make_permutation_case("sub_group_broadcast", "sub_group_broadcast(x, a)", value_type, select_broadcast_lane)
        for value_type in types
    ]


@python_test("sub-group-vote", requires=SUB_GROUPS)
def check_vote(cl):
    run_collective_cases(cl, make_vote_cases("sub_group"), UNIFORM)


@python_test("sub-group-broadcast", requires=SUB_GROUPS)
def check_broadcast(cl):
    run_collective_cases(cl, make_broadcast_cases(map(ValueType, BASIC_TYPES)), UNIFORM)


@python_test("sub-group-reduce-and-scan", requires=SUB_GROUPS)
def check_reduce_and_scan(cl):
    run_collective_cases(cl, make_basic_arithmetic_cases("sub_group", BASIC_TYPES), UNIFORM)


@python_test("sub-group-collectives-in-loop", requires=SUB_GROUPS)
def check_calls_in_loop(cl):
    run_collective_cases(cl, [make_loop_case("sub_group")], UNIFORM)


@python_test("sub-group-extended-types", requires=SUB_GROUPS)
def check_extended_types(cl):
    require_extension_or_3_1(cl, "cl_khr_subgroup_extended_types")
    narrow = [scalar for scalar in ALL_TYPES if scalar not in BASIC_TYPES]
    run_collective_cases(
        cl,
        make_basic_arithmetic_cases("sub_group", narrow) + make_broadcast_cases([*map(ValueType, narrow), *VECTORS]),
        UNIFORM,
    )


def make_exchange_case(space, arguments):
    """Each lane reads another lane's value from memory, in a loop whose iteration count differs by sub-group."""
    functions = f"""
uint exchange({space} uint *memory, size_t own, uint other, uint iteration_count, uint x)
{{
    for (uint i = 0; i < iteration_count; i++) {{
        memory[own] = x;
        sub_group_barrier({arguments});
        x = 3 * x + memory[other];
        sub_group_barrier({arguments});
    }}
    return x;
}}
"""

    def generate_data(rng, group):
        initial = x = generate_random_bits(rng, ValueType(UINT), group.size)
        iteration_count, source_lanes = 1 + group.pattern_index % 3, rng.permutation(group.size)
        for _ in range(iteration_count):
            x = 3 * x + x[source_lanes]
        indices = group.local_ids if space == "local" else group.global_ids
        return initial, indices[source_lanes] * 4 + iteration_count, x, True

    call = f"exchange({'shared, local_id' if space == 'local' else 'scratch, item'}, a / 4, a % 4, x)"
    name = f"{space} memory, {arguments.replace(' | ', ' and ')}"
    return CollectiveCase(name, call, ValueType(UINT), ValueType(UINT), generate_data, functions=functions)


@python_test("sub-group-barrier", requires=SUB_GROUPS)
def check_barrier(cl):
    for space in ("local", "global"):
        fence = f"CLK_{space.upper()}_MEM_FENCE"
        both_fences = "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE"
        for arguments in (fence, f"{fence}, memory_scope_sub_group", f"{both_fences}, memory_scope_work_group"):
            run_collective_cases(cl, [make_exchange_case(space, arguments)], UNIFORM)
