"""Launches long enough for work-groups to overlap even on a CPU, to detect lost updates (OpenCL C 6.15.12)."""

import time

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.testing.batching import run_batched

from ._atomic_cases import INT64_ATOMICS, AtomicCallForm, format_pragmas

#: One work-item for each value bit of an int, each in a separate work-group.
WORK_ITEM_COUNT = 31
#: Iterations per launch. The count grows until a launch takes LAUNCH_SECONDS; the first launch may compile.
ITERATION_COUNTS, LAUNCH_SECONDS = (16, 1024, 8192, 65536), 0.015
#: A work-item samples, once in this many iterations, whether another one has run since its last sample.
SAMPLE_PERIOD = 16
#: Launches repeat until work-groups have interleaved this often, or have run for MAX_SECONDS in total.
MIN_INTERLEAVINGS, MAX_SECONDS = 2000, 0.3
INT32_ATOMICS = "cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics"


def make_loop_bodies(format_call, cmpxchg_call):
    """Each body runs `iteration_count` times in each work-item. `p` and `tickets` start at zero."""
    ticket = f"T ticket = {format_call('add', '1', 'tickets')}"
    return {
        "add": f"sum += {format_call('add', '3')}",
        "sub": f"sum += {format_call('sub', '3')}",
        "exchange": f"sum += {format_call('exchange', 'id * iteration_count + iteration + 1')}",
        "xor": f"sum += ({format_call('xor', 'bit')} & bit) != (iteration % 2 ? bit : 0)",
        "or and and": f"sum += ({format_call('or', 'bit')} & bit) != 0; "
        f"sum += ({format_call('and', '~bit')} & bit) == 0",
        "max": f"{ticket}; {format_call('max', 'ticket')}; sum += {format_call('add', '0')} < ticket",
        "min": f"{ticket}; {format_call('min', '-ticket')}; sum += {format_call('add', '0')} > -ticket",
        "compare-exchange": f"T old = {format_call('add', '0')}; sum += {cmpxchg_call}",
    }


def check_outcome(cl, name, iteration_count, total, final):
    """`total` is the sum of the old values, the violations, or for compare-exchange the successes."""
    call_count = WORK_ITEM_COUNT * iteration_count
    series = call_count * (call_count - 1) // 2
    expected_total, expected_final = {
        "add": (3 * series, 3 * call_count),
        "sub": (-3 * series, -3 * call_count),
        "exchange": (
            series + call_count - final,
            np.clip(final // iteration_count, 1, WORK_ITEM_COUNT) * iteration_count,
        ),
        "inc": (series, call_count),
        "dec": (-series, -call_count),
        "max": (0, call_count - 1),
        "min": (0, 1 - call_count),
        # A success fails at most one attempt of each other work-item.
        "compare-exchange": (final, np.clip(final, iteration_count, call_count)),
    }.get(name, (0, 0))
    cl.check_equal(final, expected_final, "the final value")
    cl.check_equal(total, expected_total, "the sum over all work-items")


def run_contention(cl, type_name, atomic_type, format_call, cases, *, extensions="", language=None, suffix=""):
    dtype = np.int32 if type_name == "int" else np.int64

    def build_program(names):
        switch_cases = "".join(
            f"\n        case {index}: {{ {cases[name]}; break; }}" for index, name in enumerate(names)
        )
        source = f"""{format_pragmas(extensions)}
typedef {type_name} T;
kernel void contend(int case_index, int iteration_count, volatile global {atomic_type} *p,
                    global long *sums, global int *interleavings)
{{
    volatile global {atomic_type} *tickets = p + 1, *last_id = p + 2;
    T id = get_global_id(0), bit = (T)1 << (id * sizeof(T) / 4);
    long sum = 0;
    int interleaved = 0;
    for (T iteration = 0; iteration < iteration_count; iteration++) {{
        if (iteration % {SAMPLE_PERIOD} == 0)
            interleaved += {format_call("exchange", "id", "last_id")} != id && iteration;
        switch (case_index) {{{switch_cases}
        }}
    }}
    sums[id] = sum;
    interleavings[id] = interleaved;
}}
"""
        return cl.build(source, language=language)

    def check_case(name, program, index):
        def launch_and_check(iteration_count):
            objects = cl.guarded(np.zeros(3, dtype))
            sums, interleavings = cl.output(np.int64, WORK_ITEM_COUNT), cl.output(np.int32, WORK_ITEM_COUNT)
            args, start = (np.int32(index), np.int32(iteration_count), objects, sums, interleavings), time.monotonic()
            cl.launch(program, "contend", *args, global_size=[WORK_ITEM_COUNT], local_size=[1])
            seconds = time.monotonic() - start
            check_outcome(cl, name, iteration_count, sums.read().sum(), int(objects.read()[0]))
            return seconds, interleavings.read().sum()

        launch_and_check(ITERATION_COUNTS[0])
        level, total_seconds, interleaving_count = 1, 0, 0
        while interleaving_count < MIN_INTERLEAVINGS and total_seconds < MAX_SECONDS:
            seconds, count = launch_and_check(ITERATION_COUNTS[level])
            total_seconds += seconds
            interleaving_count += count
            if seconds < LAUNCH_SECONDS:
                level = min(level + 1, len(ITERATION_COUNTS) - 1)

    run_batched(
        cl,
        cases,
        build_program,
        check_case,
        get_name=lambda name: f"{name} {type_name}{suffix}",
        require=lambda name: cl.require(extensions=extensions, features="int64"),
    )


def run_legacy_contention(cl, prefix, type_name, **options):
    def format_call(key, operand, pointer="p"):
        return f"{prefix}_{key.replace('exchange', 'xchg')}({pointer}, (T)({operand}))"

    cases = make_loop_bodies(format_call, f"{prefix}_cmpxchg(p, old, old + 1) == old")
    cases |= {key: f"sum += {prefix}_{key}(p)" for key in ("inc", "dec")}
    run_contention(cl, type_name, type_name, format_call, cases, **options)


@python_test("Atomic contention legacy", requires=Requires(version="1.1"))
def check_legacy_functions(cl):
    """The CTS (test_conformance/atomics) has work-groups contend for these functions on every version."""
    run_legacy_contention(cl, "atomic", "int")
    for type_name, extensions in (("int", INT32_ATOMICS), ("long", INT64_ATOMICS)):
        run_legacy_contention(cl, "atom", type_name, extensions=extensions, suffix=" with the atom prefix")


@python_test("Atomic contention C11", requires=Requires(version="2.0", features="atomic_scope_device"))
def check_c11_functions(cl):
    form = AtomicCallForm("relaxed", "device")

    def format_call(key, operand, pointer="p"):
        return form.format_call(
            "atomic_exchange" if key == "exchange" else f"atomic_fetch_{key}", pointer, f"(T)({operand})"
        )

    cases = make_loop_bodies(format_call, form.format_call("atomic_compare_exchange_strong", "p", "&old", "old + 1"))
    for type_name, extensions in (("int", ""), ("long", INT64_ATOMICS)):
        run_contention(cl, type_name, f"atomic_{type_name}", format_call, cases, extensions=extensions, language="2.0")
