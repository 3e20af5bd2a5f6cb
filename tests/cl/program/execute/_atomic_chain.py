"""Runs work-items that contend for atomic objects, and checks that a serial order explains the returned values."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from piglit_cl.numeric.types import get_bits
from piglit_cl.testing.atomic_model import ATOMIC_UPDATES, find_chain_violation, find_store_violation
from piglit_cl.testing.batching import run_batched, split_into_cases

from ._atomic_cases import DTYPES, format_pragmas, get_atomic_dtype

GROUP_COUNT, GROUP_SIZE, ITERATION_COUNT = 6, 32, 3
#: The index of the object that a work-item uses, by the scope of the work-items that share it.
OBJECT_INDICES = {
    "device": "0",
    "work_group": "get_group_id(0)",
    "sub_group": "get_group_id(0) * get_local_size(0) + get_sub_group_id()",
}


@dataclass(frozen=True)
class AtomicCase:
    name: str
    #: A key of ATOMIC_UPDATES, or cmpxchg, strong, weak or store.
    operation: str
    #: Statements that operate on the pointer `{p}` with the operand `x`. They set `old`, which initially holds the
    #: comparand. A C11 compare-exchange also sets `ok`.
    code: str
    space: str
    scope: str = "work_group"
    is_generic: bool = False
    features: str = ""
    extensions: str = ""
    #: The floating-point values of a compare-exchange.
    float_values: tuple = (1.5, -1.5, 3e20)


def generate_source(cl, cases, type_name, is_c11):
    storage_type = next(name for name, code in DTYPES.items() if code == get_atomic_dtype(cl, type_name))
    atomic_type = f"atomic_{type_name}" if is_c11 else type_name
    switch_cases = ""
    for index, case in enumerate(cases):
        pointer = "&shared" if case.space == "local" else "objects + object_index"
        code = case.code.format(p=f"(volatile {atomic_type} *)({pointer})" if case.is_generic else pointer)
        switch_cases += f"        case {index}: object_index = {OBJECT_INDICES[case.scope]}; {code}; break;\n"
    load = "atomic_load_explicit(&shared, memory_order_relaxed, memory_scope_work_group)"
    return f"""{format_pragmas(" ".join(case.extensions for case in cases))}
kernel void run_atomic(int case_index, volatile global {atomic_type} *objects, global {storage_type} *local_values,
                       global const {storage_type} *operands, global {storage_type} *olds, global uint *statuses)
{{
    volatile local {atomic_type} shared;
    local {type_name} local_olds[{GROUP_SIZE}];
    if (get_local_id(0) == 0)
        {"atomic_init(&shared, local_values[get_group_id(0)])" if is_c11 else "shared = local_values[get_group_id(0)]"};
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int iteration = 0; iteration < {ITERATION_COUNT}; iteration++) {{
        size_t i = iteration * get_global_size(0) + get_global_id(0);
        {type_name} x = operands[i], old = olds[i];
        uint object_index = 0, ok = 0;
        switch (case_index) {{
{switch_cases}        }}
        olds[i] = old;
        statuses[i] = 2 * object_index + ok;
    }}
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        local_values[get_group_id(0)] = {load if is_c11 else "shared"};
}}
"""


def generate_inputs(rng, case, dtype, count, may_overflow):
    """Return initial values, operands and comparands, chosen so that most operations change the object."""
    operation, width = case.operation, 8 * dtype.itemsize
    unsigned = np.dtype(f"u{dtype.itemsize}")

    def generate_values():
        if dtype.kind == "f":
            return rng.normal(0, 1000, count).astype(dtype)
        return rng.integers(0, 1 << width, count, dtype=unsigned).view(dtype)

    initial_values, operands, comparands = generate_values(), generate_values(), generate_values()
    if operation in ("cmpxchg", "strong", "weak"):
        if dtype.kind == "f":
            candidates = np.array(case.float_values, dtype)
        else:  # The values differ in a single low or high bit.
            candidates = initial_values[0] ^ np.array([0, 1, 1 << width - 2], dtype)
        return (rng.choice(candidates, count) for _ in range(3))
    if operation in ("and", "or"):
        operands = (unsigned.type(1) << rng.integers(0, width, count, dtype=unsigned)).view(dtype)
        initial_values &= generate_values()
        if operation == "and":
            initial_values, operands = ~initial_values, ~operands
    elif operation in ("inc", "dec"):  # Crossing zero carries through every bit.
        initial_values = (rng.integers(1, ITERATION_COUNT + 1, count) * (-1 if operation == "inc" else 1)).astype(dtype)
    elif operation in ("add", "sub") and dtype.kind == "i" and not may_overflow:
        initial_values, operands = (values // dtype.type(2 * count) for values in (initial_values, operands))
    return initial_values, operands, comparands


def compute_new_values(cl, operation, old_values, operands, comparands, ok):
    if operation == "store":
        return operands
    if operation in ATOMIC_UPDATES:
        return ATOMIC_UPDATES[operation](old_values, operands)
    equal = get_bits(old_values) == get_bits(comparands)
    if operation == "strong":
        cl.check_equal(ok, equal, "the result, against whether `expected` kept its bits")
    elif operation == "weak":
        cl.check(not np.any(ok > equal), "expected a successful exchange to leave `expected` alone; it changed")
        cl.check(ok.any(), f"expected some of {equal.sum()} exchanges with equal values to succeed; none did")
    return np.where(ok if operation == "weak" else equal, operands, old_values)


def run_atomic_cases(cl, cases, type_name, language=None):
    """Run each case as a subtest. `language` is None for the legacy functions."""
    dtype = get_atomic_dtype(cl, type_name)

    def build_program(batch):
        program = cl.build(generate_source(cl, batch, type_name, bool(language)), language=language)
        return program, cl.group_size(program, "run_atomic", GROUP_SIZE)

    def split_by_operation(batch):
        parts = defaultdict(list)
        for index in batch:
            parts[cases[index].operation].append(index)
        return [tuple(part) for part in parts.values()] if len(parts) > 1 else split_into_cases(batch)

    def check_case(case, build_result, index):
        program, size = build_result
        count = GROUP_COUNT * size * ITERATION_COUNT
        initial_values, operands, comparands = generate_inputs(cl.rng, case, dtype, count, may_overflow=bool(language))
        objects = {"global": cl.guarded(initial_values), "local": cl.guarded(initial_values)}
        old_buffer, statuses = cl.guarded(comparands), cl.output(np.uint32, count)
        args = np.int32(index), *objects.values(), cl.buffer(operands), old_buffer, statuses
        cl.launch(program, "run_atomic", *args, global_size=[GROUP_COUNT * size], local_size=[size])

        old_values, final_values = old_buffer.read(), get_bits(objects[case.space].read())
        object_indices, ok = np.divmod(statuses.read(), 2)
        cl.check(
            object_indices.max() < count,
            f"expected the index of an object from each work-item, got {object_indices.max():#x}",
        )
        new_values = compute_new_values(cl, case.operation, old_values, operands, comparands, ok)
        for object_index in np.unique(object_indices):
            before, after = (
                get_bits(values)[object_indices == object_index].tolist() for values in (old_values, new_values)
            )
            initial, final = int(get_bits(initial_values)[object_index]), int(final_values[object_index])
            if case.operation == "store":
                violation = find_store_violation(after, before, final, len(after) // ITERATION_COUNT)
            else:
                violation = find_chain_violation(initial, [*zip(before, after)], final)
            cl.check(not violation, f"object {object_index}: {violation}")
        final_values[object_indices] = get_bits(initial_values)[object_indices]
        cl.check_equal(final_values, get_bits(initial_values), "objects that no work-item used")

    run_batched(
        cl,
        cases,
        build_program,
        check_case,
        get_name=lambda case: case.name,
        require=lambda case: cl.require(features=case.features, extensions=case.extensions),
        split=split_by_operation,
    )
