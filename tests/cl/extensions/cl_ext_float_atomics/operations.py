"""The atomic functions on half, float and double: each address space and overload, contention and special values."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from piglit_cl.api.bundled_tests.program.execute._atomic_cases import INT64_ATOMICS, AtomicCallForm, format_pragmas

from piglit_cl import Requires, python_test
from piglit_cl.numeric.types import DOUBLE, HALF, get_bits
from piglit_cl.testing.atomic_model import ATOMIC_UPDATES, find_chain_violation, find_store_violation
from piglit_cl.testing.batching import run_batched

from ._capabilities import EXTENSION, QUERIES, SPACES, has_capability, list_families

GROUP_COUNT, GROUP_SIZE = 6, 32
#: The groups of the launch in which lost updates show. Their total is exact in float.
CONTENDED_GROUP_COUNT = 2048
OPERATIONS = {"load_store": ("store", "exchange"), "add": ("add", "sub"), "min_max": ("min", "max")}
#: A quiet NaN operand of min or max gives the other operand.
UPDATES = ATOMIC_UPDATES | {"min": np.fmin, "max": np.fmax}
MINIMAL_FORM = AtomicCallForm("relaxed", "work_group")
FORMS = (MINIMAL_FORM, AtomicCallForm("relaxed", "device"), AtomicCallForm("acq_rel"), AtomicCallForm())


@dataclass(frozen=True)
class FloatAtomicCase:
    family: str
    operation: str
    space: str
    is_generic: bool
    form: AtomicCallForm
    #: "serial order", "special values" or "contention".
    mode: str = "serial order"

    def __str__(self):
        return f"{self.operation} {'generic ' * self.is_generic}{self.space} {self.form}, {self.mode}"

    def format_code(self, scalar):
        address = "shared + index % get_local_size(0)" if self.space == "local" else "objects + index"
        pointer = f"(volatile {'' if self.is_generic else self.space} atomic_{scalar} *)({address})"
        if self.operation == "store":
            store = self.form.format_call("atomic_store", pointer, "x")
            return f"{store}; old = {self.form.format_call('atomic_load', pointer)}"
        function = "atomic_exchange" if self.operation == "exchange" else f"atomic_fetch_{self.operation}"
        return f"old = {self.form.format_call(function, pointer, 'x')}"


def iter_cases(scalar):
    for family, space, is_generic in product(list_families(scalar), SPACES, (False, True)):
        for operation in OPERATIONS[family]:
            pointer = family, operation, space, is_generic
            yield from (FloatAtomicCase(*pointer, form) for form in FORMS)
            if family != "load_store":
                yield FloatAtomicCase(*pointer, MINIMAL_FORM, "special values")
            if family == "add" and space == "global" and scalar is not HALF:
                yield FloatAtomicCase(*pointer, FORMS[1], "contention")


def require_case(cl, scalar, case):
    for space in SPACES if case.is_generic else (case.space,):
        if not has_capability(cl, scalar, space, case.family):
            cl.skip(f"needs {space} {case.family} in {QUERIES[scalar]}")
    cl.require(features=case.form.features + " generic_address_space" * case.is_generic)


def list_extensions(scalar):
    return {HALF: "cl_khr_fp16", DOUBLE: f"cl_khr_fp64 {INT64_ATOMICS}"}.get(scalar, "")


def generate_source(scalar, statements):
    """Work-item i updates the object `indices[i]`. A local object is a copy of the global one with that index."""
    cases = "".join(f"    case {index}: {code}; break;\n" for index, code in enumerate(statements))
    return f"""{format_pragmas(list_extensions(scalar))}
kernel void update(int statement, global {scalar} *objects, global {scalar} *local_values, global const uint *indices,
                   global const {scalar} *operands, global {scalar} *olds)
{{
    local {scalar} shared[{GROUP_SIZE}];
    size_t i = get_global_id(0), index = indices[i];
    {scalar} x = operands[i], old = 0;
    shared[get_local_id(0)] = local_values[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    switch (statement) {{
{cases}    }}
    barrier(CLK_LOCAL_MEM_FENCE);
    local_values[i] = shared[get_local_id(0)];
    olds[i] = old;
}}
"""


def check_serial_order(cl, scalar, case, group_size, launch):
    """Multiples of 1/8 with a sum below 2048/8 add exactly in every type."""
    count = GROUP_COUNT * group_size
    limit = 8 if case.family == "add" else 2000
    initial, operands = (cl.rng.integers(1, limit, (2, count)) * cl.rng.choice([-1, 1], (2, count)) / 8).astype(
        scalar.dtype
    )
    is_device_wide = case.space == "global" and case.form.scope != "work_group"
    indices = np.zeros(count, int) if is_device_wide else np.arange(count) // group_size * group_size
    olds, final = launch(initial, indices, operands)
    news = operands if case.operation == "store" else UPDATES[case.operation](olds, operands)
    for index in np.unique(indices):
        # Adding 0 turns -0 into +0, which a sum may be in another rounding mode.
        before, after = (get_bits(values[indices == index] + 0).tolist() for values in (olds, news))
        first, last = (int(get_bits(values + 0)[index]) for values in (initial, final))
        if case.operation == "store":
            violation = find_store_violation(after, before, last, len(after))
        else:
            violation = find_chain_violation(first, [*zip(before, after)], last)
        cl.check(not violation, f"object {index}: {violation}")
    final[indices] = initial[indices]
    cl.check_equal(final, initial, "objects that no work-item used")


def check_special_values(cl, scalar, case, group_size, launch):
    """Each work-item has its own object. Inexact sums and the sign of a zero from unlike zeros are left out."""
    values = [0.0, -0.0, 1.5, -1.5, -3.0, 1 + float(np.finfo(scalar.dtype).eps)]
    values += [np.inf, -np.inf, np.nan] * ("inf_nan" in cl.info.float_support[scalar.name])
    pairs = np.array(list(product(values, values)), scalar.dtype)
    results = UPDATES[case.operation](*pairs.T)
    if case.family == "add":
        undone = (results - pairs[:, 0]) * (1 if case.operation == "add" else -1)
        is_kept = ~np.isfinite(results) | ((undone == pairs[:, 1]) & (np.abs(results) < 2))
    else:
        is_kept = pairs.any(axis=1) | (np.signbit(pairs[:, 0]) == np.signbit(pairs[:, 1]))
    count = -(-len(pairs) // group_size) * group_size
    initial, operands = np.resize(pairs[is_kept], (count, 2)).T.copy()
    olds, final = launch(initial, np.arange(count), operands)
    cl.check_equal(olds, initial, "the returned values")
    cl.check_equal(final, UPDATES[case.operation](initial, operands), "the stored values")


def check_contention(cl, scalar, case, group_size, launch):
    count = CONTENDED_GROUP_COUNT * group_size
    olds, final = launch(np.zeros(count, scalar.dtype), np.zeros(count), np.ones(count, scalar.dtype))
    is_complete = abs(final[0]) == count and np.array_equal(np.sort(np.abs(olds)), np.arange(count))
    cl.check(is_complete, f"expected {count} calls with the operand 1 to return each count once, and to sum up")


CHECKS = {"serial order": check_serial_order, "special values": check_special_values, "contention": check_contention}


def create_type_test(scalar):
    @python_test(scalar.name, requires=Requires(extensions=f"{EXTENSION} {list_extensions(scalar)}"))
    def check_type(cl):
        def build_program(cases):
            statements = list(dict.fromkeys(case.format_code(scalar) for case in cases))
            return cl.build(generate_source(scalar, statements), language="2.0"), statements

        def check_case(case, build_result, _index):
            program, statements = build_result
            group_size = cl.group_size(program, "update", GROUP_SIZE)

            def launch_kernel(initial, indices, operands):
                objects, olds = {space: cl.guarded(initial) for space in SPACES}, cl.output(scalar.dtype, len(initial))
                statement = np.int32(statements.index(case.format_code(scalar)))
                arguments = statement, *objects.values(), cl.buffer(indices.astype(np.uint32)), cl.buffer(operands)
                cl.launch(program, "update", *arguments, olds, global_size=[len(initial)], local_size=[group_size])
                return olds.read(), objects[case.space].read()

            with np.errstate(all="ignore"):
                CHECKS[case.mode](cl, scalar, case, group_size, launch_kernel)

        run_batched(
            cl, iter_cases(scalar), build_program, check_case, require=lambda case: require_case(cl, scalar, case)
        )

    return check_type


half_test, float_test, double_test = map(create_type_test, QUERIES)
