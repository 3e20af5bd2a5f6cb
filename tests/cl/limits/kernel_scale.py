"""Kernels with long loops and with many barriers. No specification limits either (OpenCL C 6.15.8)."""

import numpy as np

from piglit_cl import python_test
from piglit_cl.core.failure import FailureDetail, FailureKind, Phase
from piglit_cl.opencl.tracing import AWAITED_THREAD_NAME
from piglit_cl.testing.operands import generate_values
from piglit_cl.testing.waiting import CallTimeoutError, start_in_background

from ._memory_budget import select_by_depth

GROUP_SIZE = 4
MULTIPLIER = 1664525
#: Gives 1/4 of --timeout, or 1/40 if the baseline expects the hang.
BUILD_TIMEOUT_FACTOR = 3
MACROS = f"""
#define N {GROUP_SIZE}
#define STEP x = x * {MULTIPLIER}u + increment;
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE);
#define ROTATE tile[lid] = x; BARRIER x = tile[(lid + 1) % n]; BARRIER
"""
TEMPLATE = """
kernel void run(global uint *data, uint increment, uint count)
{{
    local uint tile[N];
    uint lid = get_local_id(0), n = get_local_size(0), x = data[lid];
    {body}
    data[lid] = x;
}}
"""


def apply_steps(values, increment, count):
    """Apply STEP `count` times, in closed form."""
    power = pow(MULTIPLIER, count, (MULTIPLIER - 1) << 32)
    return values * np.uint32(power % 2**32) + np.uint32((power - 1) // (MULTIPLIER - 1) * increment % 2**32)


def check_kernel(cl, body, count, model):
    """`model(values, increment)` returns the results of the one work-group."""
    program = cl.build(MACROS + TEMPLATE.format(body=body))
    size = [cl.group_size(program, "run", GROUP_SIZE)]
    values, increment = generate_values(cl.rng, np.uint32, size[0]), int(cl.rng.integers(2**31)) * 2 + 1
    arguments = cl.guarded(values), np.uint32(increment), np.uint32(count)
    cl.launch(program, "run", *arguments, global_size=size, local_size=size, expected={0: model(values, increment)})


@python_test("Loop length")
def check_loop_lengths(cl):
    """Every count exceeds 16 bits. The kernels stay far below the watchdog timeout of a display GPU."""

    def check_loop(body, count, step_count, rotation_count=0):
        check_kernel(cl, body, count, lambda x, step: np.roll(apply_steps(x, step, step_count), -rotation_count))

    count, side = select_by_depth(cl, (70_001, 265), (1_000_003, 1001), (30_000_001, 5001))
    cl.subtest("one loop", check_loop, "for (uint i = 0; i < count; i++) STEP", count, count)
    nested = "for (uint i = 0; i < count; i++) for (uint j = 0; j < count; j++) STEP"
    cl.subtest("nested loops", check_loop, nested, side, side * side)
    cl.subtest("loop with barriers", check_loop, "for (uint i = 0; i < count; i++) { STEP ROTATE }", *[70_001] * 3)


#: By name: the statement for the bit `$` of `count`, and the numbers of STEP and of ROTATE if that bit is 0 and if 1.
STAGES = {
    "if": ("if (count >> $ & 1) { STEP ROTATE }", (0, 0), (1, 1)),
    "if else": ("if (count >> $ & 1) { STEP ROTATE } else { ROTATE STEP STEP }", (2, 1), (1, 1)),
    "loop": ("for (uint i = 0; i < 2 * (count >> $ & 1); i++) { STEP ROTATE }", (0, 0), (2, 2)),
}


@python_test("Barrier count")
def check_barrier_counts(cl):
    """A compiler that copies the code after each conditional barrier needs exponential time."""

    def check_chain(stage_name, length):
        statement, *effects = STAGES[stage_name]
        mask = 0x6B2D9AD5
        step_count, rotation_count = np.sum([effects[mask >> bit & 1] for bit in range(length)], axis=0).tolist()
        body = "\n".join(statement.replace("$", str(bit)) for bit in range(length))
        check_kernel(cl, body, mask, lambda x, step: np.roll(apply_steps(x, step, step_count), -rotation_count))

    def check_long_chain(*options):
        """Such a compiler also allocates memory without end, so it does not get the whole timeout."""
        timeout, check = (
            BUILD_TIMEOUT_FACTOR * cl.waiter.get_timeout(),
            start_in_background(lambda: check_chain(*options), AWAITED_THREAD_NAME),
        )
        if not cl.waiter.wait_for_future(check, timeout):
            description = f"the build and the launch did not end within timeout={timeout:g} s, a share of --timeout"
            raise CallTimeoutError(FailureDetail(FailureKind.TIMEOUT, description, Phase.BUILD))
        check.result()

    def check_sequence():
        check_kernel(cl, "STEP ROTATE\n" * 33, 0, lambda x, step: np.roll(apply_steps(x, step, 33), -33))

    cl.subtest("66 barriers in sequence", check_sequence)
    for stage_name in STAGES:
        cl.subtest(f"4 {stage_name} statements with barriers", check_chain, stage_name, 4)
    cl.subtest("32 if statements with barriers", check_long_chain, "if", 32)
