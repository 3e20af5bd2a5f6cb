"""Flags, initialisation, and atomics and fences that publish ordinary data (OpenCL C 6.15.12)."""

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.testing.batching import run_batched

from ._atomic_cases import ORDER_FEATURES, SCOPE_FEATURES, AtomicCallForm

GROUP_COUNT, GROUP_SIZE, FLAG_COUNT = 16, 32, 5
C11 = Requires(version="2.0")
RELAXED = AtomicCallForm("relaxed", "work_group")


def format_switch_cases(codes):
    return "".join(f"\n    case {index}: {code}; break;" for index, code in enumerate(codes))


def generate_flag_source(cases):
    def format_switch(template):
        codes = (
            template.format(
                set=form.format_call("atomic_flag_test_and_set", f"{space}_flag"),
                clear=form.format_call("atomic_flag_clear", f"{space}_flag"),
            )
            for space, form in cases
        )
        return f"switch (case_index) {{{format_switch_cases(codes)}\n    }}"

    return f"""
#define FLAGS {FLAG_COUNT}
kernel void race(int case_index, global atomic_flag *flags, global int *was_set)
{{
    local atomic_flag local_flags[FLAGS];
    size_t i = get_global_id(0), lane = get_local_id(0);
    global atomic_flag *global_flag = flags + get_group_id(0) * FLAGS + lane % FLAGS;
    local atomic_flag *local_flag = local_flags + lane % FLAGS;
    {format_switch("if (lane < FLAGS) {clear}")}
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    {format_switch("was_set[2 * i] = {set}")}
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    {format_switch("if (lane % FLAGS % 2) {clear}")}
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    {format_switch("was_set[2 * i + 1] = {set}")}
}}
"""


@python_test("Atomic flags", requires=C11)
def check_flags(cl):
    """6.15.12.7.6 to 8: exactly one work-item finds each flag clear. Only odd flags are cleared before round two."""
    forms = [
        AtomicCallForm(),
        *(AtomicCallForm(order, scope) for order in ORDER_FEATURES for scope in ("", "work_group", "device")),
    ]
    cases = [(space, form) for space in ("global", "local") for form in forms]

    def check_case(case, program, index):
        space, _ = case
        size = cl.group_size(program, "race", GROUP_SIZE)
        objects, out = (
            cl.guarded(np.zeros(GROUP_COUNT * FLAG_COUNT, np.int32)),
            cl.output(np.int32, 2 * GROUP_COUNT * size),
        )
        case_index = np.int32(index)
        cl.launch(program, "race", case_index, objects, out, global_size=[GROUP_COUNT * size], local_size=[size])
        was_set, final_flags = out.read().reshape(GROUP_COUNT, size, 2), objects.read().reshape(GROUP_COUNT, FLAG_COUNT)
        cl.check(np.isin(was_set, (0, 1)).all(), f"expected only false and true, got {np.unique(was_set)}")
        for flag in range(min(FLAG_COUNT, size)):
            winners = (was_set[:, flag::FLAG_COUNT] == 0).sum(axis=1)
            cl.check_equal(
                winners, np.tile([1, flag % 2], (GROUP_COUNT, 1)), f"winners of flag {flag} by group and race"
            )
            cl.check_equal(final_flags[:, flag] != 0, space == "global", f"whether global flag {flag} is set")

    run_batched(
        cl,
        cases,
        lambda batch: cl.build(generate_flag_source(batch), language="2.0"),
        check_case,
        get_name=lambda case: f"{case[0]} {case[1]}",
        require=lambda case: cl.require(features=case[1].features),
    )


def iter_publishing_cases():
    """Yield (name, (features, whether work-groups share the atomic object, code))."""
    for space, scope in (("local", "work_group"), ("global", "work_group"), ("global", "device")):
        head = "&local_head" if space == "local" else "heads" if scope == "device" else "heads + get_group_id(0)"
        data = "local_data[{} % get_local_size(0)]" if space == "local" else "global_data[{}]"

        def format_fence(order, flags, scope=scope):
            return f"atomic_work_item_fence({flags}, memory_order_{order}, memory_scope_{scope})"

        space_flag, both_flags = f"CLK_{space.upper()}_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE"
        # Every device has acquire and release fences, whichever orders its other atomics have.
        for name, before, order, after in (
            ("acq_rel exchange", "", "acq_rel", ""),
            ("seq_cst exchange", "", "seq_cst", ""),
            (
                "release and acquire fences",
                format_fence("release", space_flag),
                "relaxed",
                format_fence("acquire", space_flag),
            ),
            ("acq_rel fences", format_fence("acq_rel", space_flag), "relaxed", format_fence("acq_rel", space_flag)),
            (
                "acq_rel fences on both spaces",
                format_fence("acq_rel", both_flags),
                "relaxed",
                format_fence("acq_rel", both_flags),
            ),
            ("seq_cst fences", format_fence("seq_cst", space_flag), "relaxed", format_fence("seq_cst", space_flag)),
            ("release fence and acquire exchange", format_fence("release", space_flag), "acquire", ""),
            ("release exchange and acquire fence", "", "release", format_fence("acquire", space_flag)),
            ("relaxed fences", format_fence("relaxed", space_flag), "acq_rel", format_fence("relaxed", space_flag)),
        ):
            features = f"{ORDER_FEATURES['seq_cst' if 'seq_cst' in name else order]} {SCOPE_FEATURES[scope]}"
            exchange = AtomicCallForm(order, scope).format_call("atomic_exchange", head, "i")
            code = (
                f"{data.format('i')} = in[i]; {before}; previous = {exchange}; {after};\n"
                f"        if (previous >= 0 && previous < get_global_size(0)) seen = {data.format('previous')}"
            )
            yield f"{name}, {space} {scope}", (features, scope == "device", code)


@python_test("Atomic publishing", requires=C11)
def check_publishing(cl):
    """6.15.12.3 and 5: a work-item writes data, exchanges its ID, and must see the data of the returned ID."""
    cases = dict(iter_publishing_cases())

    def build_program(names):
        source = f"""
kernel void publish(int case_index, global atomic_int *heads, global const int *in, global int *global_data,
                    global int *out)
{{
    local atomic_int local_head;
    local int local_data[{GROUP_SIZE}];
    int i = get_global_id(0), previous = -2, seen = 0;
    local_data[get_local_id(0)] = 0;
    if (get_local_id(0) == 0)
        atomic_init(&local_head, -1);
    barrier(CLK_LOCAL_MEM_FENCE);
    switch (case_index) {{{format_switch_cases(cases[name][2] for name in names)}
    }}
    out[2 * i] = previous;
    out[2 * i + 1] = seen;
}}
"""
        return cl.build(source, language="2.0")

    def check_case(name, program, index):
        _, is_across_groups, _ = cases[name]
        size = cl.group_size(program, "publish", GROUP_SIZE)
        count = 16 * GROUP_COUNT * size
        data, out = cl.rng.integers(1, 1 << 30, count, dtype=np.int32), cl.output(np.int32, 2 * count)
        args = cl.guarded(np.full(count, -1, np.int32)), cl.buffer(data), cl.output(np.int32, count), out
        cl.launch(program, "publish", np.int32(index), *args, global_size=[count], local_size=[size])
        previous, seen = out.read().reshape(-1, 2).T
        ids = previous[previous != -1]
        cl.check_equal(count - ids.size, 1 if is_across_groups else count // size, "work-items that came first")
        cl.check_equal(np.intersect1d(ids, np.arange(count)).size, ids.size, "distinct valid ids")
        cl.check_equal(seen, np.where(previous == -1, 0, data[previous]), "the data of the previous work-item")

    run_batched(cl, cases, build_program, check_case, require=lambda name: cl.require(features=cases[name][0]))


@python_test("Atomic initialisation", requires=C11)
def check_initialisation(cl):
    """6.15.12.1, 2 and 7.6. Local objects get atomic_init in the tests of each type."""

    def check_initial_values(features, declaration, body, compute_expected):
        cl.require(features=features)
        source = f"""{declaration}
kernel void start(global atomic_int *objects, global const int *in, global int *out)
{{
    size_t i = get_global_id(0);
    {body};
}}
"""
        program = cl.build(source, language="2.0")
        size = cl.group_size(program, "start", GROUP_SIZE)
        data, out = cl.rng.integers(-1000, 1000, size, dtype=np.int32), cl.output(np.int32, size)
        args = cl.output(np.int32, size), cl.buffer(data), out
        cl.launch(program, "start", *args, global_size=[size], local_size=[size])
        cl.check_equal(np.sort(out.read()), np.sort(compute_expected(data)), "the values read, sorted")

    load = "out[i] = " + RELAXED.format_call("atomic_load", "objects + i")
    count = "out[i] = " + RELAXED.format_call("atomic_fetch_add", "&counter", "1")
    race = "out[i] = " + RELAXED.format_call("atomic_flag_test_and_set", "&flag")
    globals_feature = "program_scope_global_variables"
    for name, *case in (
        ("atomic_init global", "", "", f"atomic_init(objects + i, in[i]); {load}", lambda data: data),
        (
            "atomic_init generic",
            "generic_address_space",
            "",
            f"atomic_init((atomic_int *)objects + i, in[i]); {load}",
            lambda data: data,
        ),
        (
            "ATOMIC_VAR_INIT",
            globals_feature,
            "global atomic_int counter = ATOMIC_VAR_INIT(-7);",
            count,
            lambda data: np.arange(data.size) - 7,
        ),
        ("zero by default", globals_feature, "global atomic_int counter;", count, lambda data: np.arange(data.size)),
        (
            "ATOMIC_FLAG_INIT",
            globals_feature,
            "global atomic_flag flag = ATOMIC_FLAG_INIT;",
            race,
            lambda data: np.arange(data.size) > 0,
        ),
    ):
        cl.subtest(name, check_initial_values, *case)
