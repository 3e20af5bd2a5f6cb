"""cl_khr_kernel_clock (OpenCL C 6.15.21).

A clock's rate is unspecified and its value may wrap, so order is checked only within a burst of consecutive samples.
"""

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.api import CL

SCOPES = ("device", "work_group", "sub_group")
ITEM_COUNT, BURST_COUNT, SAMPLE_COUNT, STEP_COUNT = 64, 3, 8, 20_000
MULTIPLIER = 0x9E3779B1

SAMPLING_KERNEL = """
kernel void sample(global volatile uint *work, global ulong *out)
{{
    size_t item = get_global_id(0);
    for (int burst = 0; burst < {bursts}; burst++) {{
        for (int i = 0; i < {samples}; i += 2) {{
            out[(item * {bursts} + burst) * {samples} + i] = {first};
            out[(item * {bursts} + burst) * {samples} + i + 1] = {second};
        }}
        for (int step = 0; step < {steps}; step++)
            work[item] *= {multiplier}u;
    }}
}}
"""
JOIN = "ulong join(uint2 halves) { return upsample(halves.hi, halves.lo); }\n"


def has_scope(cl, scope):
    capabilities = np.zeros(1, np.uint64)
    cl.clGetDeviceInfo(cl.device, CL.DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR, capabilities.nbytes, capabilities)
    return bool(int(capabilities[0]) & getattr(CL, f"DEVICE_KERNEL_CLOCK_SCOPE_{scope.upper()}_KHR"))


def check_order(cl, scope, first, second):
    if not has_scope(cl, scope):
        cl.skip(f"needs a clock of {scope} scope")
    cl.require(features="int64")
    body = SAMPLING_KERNEL.format(
        bursts=BURST_COUNT, samples=SAMPLE_COUNT, steps=STEP_COUNT, multiplier=MULTIPLIER, first=first, second=second
    )
    program = cl.build(JOIN + body, language="3.0" if cl.info.version >= (3, 0) else None)
    start = cl.rng.integers(1 << 32, size=ITEM_COUNT, dtype=np.uint32)
    work, out = cl.guarded(start), cl.output(np.uint64, ITEM_COUNT * BURST_COUNT * SAMPLE_COUNT)
    cl.launch(program, "sample", work, out, global_size=[ITEM_COUNT])
    cl.check_equal(work.read(), start * np.uint32(pow(MULTIPLIER, STEP_COUNT * BURST_COUNT, 1 << 32)), "the timed work")
    samples = out.read().reshape(-1, SAMPLE_COUNT)
    # A clock may have fewer than 64 bits. A wrap is then one decrease, and a burst is too short for two wraps.
    decrease_counts = (np.diff(samples).view(np.int64) < 0).sum(axis=1)
    cl.check(
        decrease_counts.max() <= 1, f"expected samples that increase, got {samples[decrease_counts.argmax()].tolist()}"
    )
    has_advanced = np.any(np.diff(samples.reshape(ITEM_COUNT, -1)))
    cl.check(has_advanced, f"expected the clock to advance, got {samples[0, 0]} throughout")


def check_macro(cl, scope):
    """From OpenCL C 3.0 on, the compiler defines a macro for each feature that it supports (6.2.1)."""
    macro = f"__opencl_c_kernel_clock_scope_{scope}"
    source = f"kernel void query(global int *out) {{\n#ifdef {macro}\n*out = 1;\n#else\n*out = 0;\n#endif\n}}"
    out = cl.output(np.int32, 1)
    cl.launch(cl.build(source, language="3.0"), "query", out, global_size=[1])
    cl.check_equal(
        out.read(), has_scope(cl, scope), f"whether {macro} is defined, according to the device's capabilities"
    )


@python_test("kernel-clock", requires=Requires(extensions="cl_khr_kernel_clock"))
def check_kernel_clock(cl):
    for scope in SCOPES:
        read_ulong, read_hilo = f"clock_read_{scope}()", f"join(clock_read_hilo_{scope}())"
        cl.subtest(f"clock_read_{scope}", check_order, cl, scope, read_ulong, read_ulong)
        cl.subtest(f"clock_read_hilo_{scope}", check_order, cl, scope, read_hilo, read_hilo)
        cl.subtest(f"both forms read one {scope} clock", check_order, cl, scope, read_ulong, read_hilo)
        cl.subtest(f"feature macro of {scope} scope", check_macro, cl, scope)
