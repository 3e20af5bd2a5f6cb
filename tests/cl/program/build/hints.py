"""Attributes and pragmas that must not change a program's results, and FP_CONTRACT, which constrains them."""

import functools

import numpy as np

from piglit_cl import python_test

from ._probes import Probe, get_newest_language, run_probes

WORK_ITEM_COUNT = 21
#: The kernel's qualifiers and the launch's local size. A hint does not constrain the local size.
KERNELS = {
    "vec_type_hint": ("kernel __attribute__((vec_type_hint(float4)))", 1),
    "work_group_size_hint": ("__attribute__((work_group_size_hint(4, 2, 1))) kernel", 1),
    "reqd_work_group_size": ("kernel __attribute__((reqd_work_group_size(1 + 2, 1, 1), vec_type_hint(char16)))", 3),
    "kernel_exec": ("kernel_exec(8, int2)", 1),
    "__kernel_exec": ("__kernel_exec(1, float8)", 1),
}
LOOPS = {
    "for": "for (; {n} < in[6]; {n}++) {sum} += {n};",
    "while": "while ({n} < in[6]) {sum} += {n}++;",
    "do": "do {sum} += {n}; while (++{n} < in[6]);",
}


@python_test("Kernel attributes")
def check_kernel_attributes(cl):
    """OpenCL C 6.9.2 and 6.12. WORK_ITEM_COUNT is not a multiple of any hinted width."""
    data = cl.rng.integers(-1000, 1000, WORK_ITEM_COUNT, dtype=np.int32)

    @functools.cache
    def build_program(qualifiers):
        body = "{ size_t i = get_global_id(0); out[i] = in[i] * 3 + (int)get_local_id(0); }"
        return cl.build(f"{qualifiers} void scale(global const int *in, global int *out) {body}")

    def check_kernel(qualifiers, group_size):
        if group_size > min(cl.limits.max_work_group_size, cl.limits.max_work_item_sizes[0]):
            cl.skip(f"needs work-groups of {group_size}")
        out = cl.output(np.int32, WORK_ITEM_COUNT)
        cl.launch(
            build_program(qualifiers),
            "scale",
            cl.buffer(data),
            out,
            global_size=[WORK_ITEM_COUNT],
            local_size=[group_size],
        )
        cl.check_equal(out.read(), data * 3 + np.arange(WORK_ITEM_COUNT) % group_size, "out")

    for name, row in KERNELS.items():
        cl.subtest(name, check_kernel, *row)


def make_unroll_probe(keyword, factor):
    n, total = f"n_{keyword}_{factor}", f"sum_{keyword}_{factor}"
    hint = f"opencl_unroll_hint({factor})" if factor else "opencl_unroll_hint"
    body = f"int {n} = 0, {total} = 0; __attribute__(({hint})) " + LOOPS[keyword].format(n=n, sum=total)
    return Probe(f"{hint} on {keyword}", {total: sum(range(13))}, body=body, since=(2, 0))


@python_test("Statement and pointer attributes")
def check_statement_and_pointer_attributes(cl):
    """OpenCL C 6.13.3 and 6.13.5. No unroll factor but 1 divides the 13 iterations."""
    probes = [make_unroll_probe(keyword, factor) for keyword in LOOPS for factor in (0, 1, 4, 16)]
    for name, attribute, since in (("own", "endian(device)", (1, 0)), ("unshared", "nosvm", (2, 0))):
        body = f"global const int *{name} __attribute__(({attribute})) = in;"
        probes.append(Probe(attribute, {f"{name}[7]": 21}, body=body, since=since))
    run_probes(cl, probes, get_newest_language(cl))


def make_contraction_case(name, statements, values, declarations=""):
    """`a * a - c` is 0 if the product is rounded, and 2^-24 if it is not. The result is scaled by 2^24."""
    operands = f"float a = 1 + in[1] * 0x1p-12f, c = 1 + in[1] * 0x1p-11f; {statements}"
    function = f"{declarations}\nint {name}(global const int *in) {{ float r; {operands} return r * 0x1p24f; }}"
    return {f"{name}(in)": values}, function + "\n#pragma OPENCL FP_CONTRACT DEFAULT"


@python_test("FP_CONTRACT")
def check_fp_contract(cl):
    """OpenCL C 6.15.2, Floating-point Macros and Pragmas. ON allows contraction, but does not require it."""
    on, off, default = (f"\n#pragma OPENCL FP_CONTRACT {state}\n" for state in ("ON", "OFF", "DEFAULT"))
    fusable = "r = a * a - c;"
    cases = {
        "OFF at program scope": make_contraction_case("outside", fusable, 0, off),
        "OFF in a block": make_contraction_case("inside", f"{{ {off} {fusable} }}", 0, on),
        "OFF returns after a block": make_contraction_case("after", f"{{ {on} r = a; }} {fusable}", 0, off),
        "OFF through _Pragma": make_contraction_case("quoted", fusable, 0, '_Pragma("OPENCL FP_CONTRACT OFF")'),
        "OFF is not replaced as a macro": make_contraction_case("kept", fusable, 0, f"#define OFF ON{off}#undef OFF"),
        "ON": make_contraction_case("allowed", fusable, (0, 1), on),
        "DEFAULT": make_contraction_case("either", fusable, (0, 1), default),
    }
    run_probes(cl, [Probe(name, *case) for name, case in cases.items()])
