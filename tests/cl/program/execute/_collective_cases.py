"""Input generators and case constructors that the work-group and sub-group tests share."""

import numpy as np

from piglit_cl.numeric.types import DOUBLE, FLOAT, FLOATS, HALF, INT, INTEGERS, LONG, UINT, ULONG
from piglit_cl.testing.collective_model import COLLECTIVE_FORMS, compute_collective, get_identity

from ._collective_run import COMPARE_TRUTH, COMPARE_VALUE, CollectiveCase, ValueType

BASIC_TYPES = (INT, UINT, LONG, ULONG, HALF, FLOAT, DOUBLE)
ALL_TYPES = INTEGERS + FLOATS
VECTORS = [ValueType(scalar, width) for scalar in ALL_TYPES for width in (2, 3, 4, 8, 16)]
#: Predicate values that mean true. Some of "any int" become 0 when narrowed, added or combined bitwise.
TRUE_VALUES = {"0 or 1": np.int32([1]), "any int": np.int32([1, -1, 2, 4, 0x100, 0x10000, INT.min])}


def require_extension_or_3_1(cl, extension):
    """Require `extension` unless the device has OpenCL C 3.1, in which it is core."""
    if cl.info.language < (3, 1):
        cl.require(extensions=extension)


def generate_random_bits(rng, value_type, count):
    """Floats are normal numbers only, because a device may flush subnormals and change a NaN's bits."""
    scalar = value_type.scalar
    shape = count if value_type.width == 1 else (count, value_type.width)
    values = rng.integers(0, 1 << scalar.bits, shape, scalar.unsigned.dtype)
    if scalar.is_float:
        exponent = values >> (scalar.precision - 1) & (2 * scalar.max_exponent - 1)
        values[(exponent == 0) | (exponent == 2 * scalar.max_exponent - 1)] ^= 1 << (scalar.bits - 2)
    return values.view(scalar.dtype)


def generate_operands(rng, operation, scalar, count, pattern_index):
    """Return values that combine exactly and without signed overflow in any order, and give a varying scan."""
    if operation in ("add", "mul") and (scalar.is_float or scalar.is_signed):
        limit = 1 << scalar.precision if scalar.is_float else scalar.max
        if operation == "add":
            bound = max(1, limit // count)
            values = rng.integers(-bound, bound, count, endpoint=True)
            values[limit:] = 0
            return (values / 8 if scalar.is_float else values).astype(scalar.dtype)
        values = rng.integers(0, 2, count) * 2 - 1
        factor_count = min(count, 4)
        values[rng.permutation(count)[:factor_count]] *= rng.integers(
            2, int((limit - 1) ** (1 / factor_count) * 0.999) + 1, factor_count
        )
        return values.astype(scalar.dtype)
    values = generate_random_bits(rng, ValueType(scalar), count)
    if operation == "mul":
        values[1:] |= 1
    elif operation in ("and", "or"):
        for _ in range(count.bit_length() - 1):
            values &= generate_random_bits(rng, ValueType(scalar), count)
        return ~values if operation == "and" else values
    elif operation in ("min", "max") and pattern_index % 3:
        # All values have the same sign, which exposes a wrong identity.
        bits, sign = values.view(scalar.unsigned.dtype), 1 << (scalar.bits - 1)
        bits[:] = bits | sign if pattern_index % 3 == 1 else bits & (sign - 1)
    return values


def generate_flags(rng, active, pattern_index):
    """Set all, none, all but one, one, or a random subset of the active lanes, by `pattern_index`.

    In the first four patterns, inactive lanes get the opposite of the majority value.
    """
    pattern = pattern_index % 5
    if pattern == 4 or not active.any():
        return rng.random(len(active)) < 0.5
    values = active == (pattern % 2 == 0)
    if pattern >= 2:
        lanes = np.flatnonzero(active)
        values[lanes[(-1, 0, rng.integers(len(lanes)))[pattern_index // 5 % 3]]] ^= True
    return values


def to_predicates(rng, values, true_values):
    return values * true_values[rng.integers(len(true_values), size=len(values))]


def format_clustered_call(call, size):
    """This kernel may get smaller sub-groups than the kernel of `query_cluster_sizes`."""
    return f"{size} <= get_max_sub_group_size() ? {call} : 0"


def make_combining_case(name, function, scalar, compare, generate_cluster, cluster_size):
    """`generate_cluster` returns the operands and expected results of one cluster, or of a whole group."""

    def generate_data(rng, group):
        step = cluster_size or group.size
        parts = [
            generate_cluster(rng, group.active[start : start + step], group.pattern_index + start)
            for start in range(0, group.size, step)
        ]
        x, expected = map(np.concatenate, zip(*parts))
        return x, 0, expected, step <= group.max_size

    call = format_clustered_call(f"{function}(x, {cluster_size})", cluster_size) if cluster_size else f"{function}(x)"
    return CollectiveCase(name, call, ValueType(scalar), ValueType(scalar), generate_data, compare)


def make_arithmetic_case(function, form, operation, scalar, cluster_size=None):
    def generate_cluster(rng, active, pattern_index):
        x = generate_operands(rng, operation, scalar, len(active), pattern_index)
        return x, compute_collective(form, operation, x, get_identity(operation, scalar), active)

    return make_combining_case(f"{function} {scalar}", function, scalar, COMPARE_VALUE, generate_cluster, cluster_size)


def make_logical_case(function, form, operation, true_values, cluster_size=None):
    def generate_cluster(rng, active, pattern_index):
        values = generate_flags(rng, active, pattern_index)
        return to_predicates(rng, values, TRUE_VALUES[true_values]), compute_collective(
            form, operation, values, operation == "and", active
        )

    return make_combining_case(
        f"{function} of {true_values}", function, INT, COMPARE_TRUTH, generate_cluster, cluster_size
    )


def make_vote_cases(prefix):
    return [
        make_logical_case(f"{prefix}_{vote}", "reduce", operation, true_values)
        for vote, operation in (("all", "and"), ("any", "or"))
        for true_values in TRUE_VALUES
    ]


def make_basic_arithmetic_cases(prefix, scalars):
    return [
        make_arithmetic_case(f"{prefix}_{form}_{operation}", form, operation, scalar)
        for scalar in scalars
        for form in COLLECTIVE_FORMS
        for operation in ("add", "min", "max")
    ]


def make_permutation_case(name, call, value_type, select_source):
    """Return a case in which each lane reads the `x` of another. `select_source` returns `a` and that lane."""

    def generate_data(rng, group):
        x = generate_random_bits(rng, value_type, group.size)
        argument, source_lane = select_source(rng, group)
        exists = (source_lane >= 0) & (source_lane < group.size)
        source_lane = np.where(exists, source_lane, 0)
        return x, argument, x[source_lane], exists & group.active[source_lane]

    return CollectiveCase(f"{name} {value_type}", call, value_type, value_type, generate_data)


def select_first_lane(rng, group):
    return 0, group.active.argmax()


def select_broadcast_lane(rng, group):
    """Select the last, the first or a random active lane, by the group's pattern index."""
    lanes = np.flatnonzero(group.active)
    lane = lanes[(-1, 0, *rng.integers(len(lanes), size=2))[group.pattern_index % 4]]
    return lane, lane


def make_loop_case(prefix):
    """Return a case of dependent calls in a function, in a loop whose iteration count differs between groups."""
    functions = f"""
uint iterate(uint x, uint iteration_count)
{{
    for (uint i = 0; i < iteration_count; i++) {{
        x += {prefix}_scan_exclusive_add(x);
        if ({prefix}_reduce_max(x) & 1)
            x ^= {prefix}_broadcast(x, 0) >> 1;
    }}
    return x;
}}
"""

    def generate_data(rng, group):
        initial = x = generate_random_bits(rng, ValueType(UINT), group.size)
        iteration_count = group.pattern_index % 5
        for _ in range(iteration_count):
            x = np.cumsum(x, dtype=np.uint32)
            if x.max() & 1:
                x = x ^ x[0] >> 1
        return initial, iteration_count, x, True

    return CollectiveCase(
        "calls in a loop", "iterate(x, a)", ValueType(UINT), ValueType(UINT), generate_data, functions=functions
    )
