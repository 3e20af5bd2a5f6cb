"""The compiler's options for mathematics, optimisation and warnings (API specification 5.8.6)."""

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.core.device import format_version

from ._probes import Probe, get_newest_language, get_type_requirements, run_probes

#: The minimum OpenCL version of each option.
OPTIONS = {
    "-cl-single-precision-constant": "1.0",
    "-cl-denorms-are-zero": "1.0",
    "-cl-opt-disable": "1.0",
    "-cl-strict-aliasing": "1.0",
    "-cl-mad-enable": "1.0",
    "-cl-no-signed-zeros": "1.0",
    "-cl-unsafe-math-optimizations": "1.0",
    "-cl-finite-math-only": "1.0",
    "-cl-fast-relaxed-math": "1.0",
    "-cl-kernel-arg-info": "1.2",
    "-cl-uniform-work-group-size": "2.0",
    "-g": "2.0",
    "-cl-no-subgroup-ifp": "2.1",
}
#: These concern features of OpenCL C 2.0 and later, so they are passed with the newest -cl-std, as the CTS does.
NEWEST_LANGUAGE_OPTIONS = ("-cl-uniform-work-group-size", "-cl-no-subgroup-ifp")
MULTIPLY_ADD_SOURCE = """
kernel void combine(global const float *in, global float *out, global int *relaxed)
{
    size_t i = get_global_id(0);
    out[i] = in[3 * i] * in[3 * i + 1] + in[3 * i + 2];
#ifdef __FAST_RELAXED_MATH__
    relaxed[i] = __FAST_RELAXED_MATH__;
#else
    relaxed[i] = -1;
#endif
}
"""
DIVIDE_SQRT_SOURCE = """
kernel void divide(global const float *x, global const float *y, global float *out)
{
    size_t i = get_global_id(0), n = get_global_size(0);
    out[i] = x[i] / y[i];
    out[n + i] = 1.0f / y[i];
    out[2 * n + i] = sqrt(x[i]);
}
"""
WARNING_FREE_SOURCE = "kernel void store(global int *out) { *out = 1; }\n"
#: OpenCL C 6.12.1 requires a warning for a pragma that disables an unknown extension.
UNKNOWN_EXTENSION = "cl_piglit_no_such_extension"
WARNING_SOURCE = f"#pragma OPENCL EXTENSION {UNKNOWN_EXTENSION} : disable\n{WARNING_FREE_SOURCE}"


@python_test("Options keep exact results")
def check_exact_results(cl):
    """No option allows an error in a product and a sum of small positive integers. Only one defines a macro."""
    data = cl.rng.integers(1, 30, (16, 3)).astype(np.float32)

    def check_options(options, version):
        cl.require(version=version)
        if options == "-cl-strict-aliasing" and cl.info.version > (1, 0):
            cl.skip("by appendix E, -cl-strict-aliasing is not required since OpenCL 1.1")
        out, relaxed = cl.output(np.float32, len(data)), cl.output(np.int32, len(data))
        language = format_version(get_newest_language(cl)) if options in NEWEST_LANGUAGE_OPTIONS else None
        program = cl.build(MULTIPLY_ADD_SOURCE, options, language=language)
        cl.launch(program, "combine", cl.buffer(data), out, relaxed, global_size=[len(data)])
        cl.check_equal(out.read(), data[:, 0] * data[:, 1] + data[:, 2], "a * b + c")
        expected = 1 if "-cl-fast-relaxed-math" in options else -1
        cl.check_equal(relaxed.read(), expected, "__FAST_RELAXED_MATH__ (-1 if undefined)")

    for option, version in OPTIONS.items():
        cl.subtest(option, check_options, option, version)
    combined_options = " ".join(
        option for option, version in OPTIONS.items() if version == "1.0" and "alias" not in option
    )
    cl.subtest("those of OpenCL 1.0 together", check_options, combined_options, "1.0")


@python_test("Option -cl-single-precision-constant", requires=Requires(features="fp64"))
def check_single_precision_constant(cl):
    """An unsuffixed literal is a float with the option, and a double without.

    In an expression with a double it may keep its precision either way, as C99 5.2.4.2.2 allows.
    """

    def get_low_word(host_type):
        return int(np.float64(host_type(0.1)).view(np.uint64).astype(np.int32))

    for name, options, host_type in (
        ("with", "-cl-single-precision-constant", np.float32),
        ("without", "", np.float64),
    ):
        values = dict.fromkeys(("sizeof(0.1)", "sizeof(1.0f * 0.1)", "sizeof(sqrt(0.1))"), host_type().itemsize)
        values["(uint)as_ulong((double)in[1] * 0.1)"] = tuple({get_low_word(host_type), get_low_word(np.float64)})
        run_probes(cl, [Probe(name, values, options=options, **get_type_requirements("double"))])


@python_test("Option -cl-fp32-correctly-rounded-divide-sqrt", requires=Requires(version="1.2"))
def check_correct_rounding(cl):
    if not {"correctly_rounded_divide_sqrt", "round_to_nearest"} <= cl.info.float_support["float"]:
        cl.skip("needs CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT and CL_FP_ROUND_TO_NEAREST")
    x, y = np.exp2(cl.rng.uniform(-60, 60, (2, 4096))).astype(np.float32)
    out = cl.output(np.float32, 3 * x.size)
    program = cl.build(DIVIDE_SQRT_SOURCE, "-cl-fp32-correctly-rounded-divide-sqrt")
    cl.launch(program, "divide", cl.buffer(x), cl.buffer(y), out, global_size=[x.size])
    references = {"x / y": x / y, "1 / y": np.float32(1) / y, "sqrt(x)": np.sqrt(x)}
    for (name, expected), actual in zip(references.items(), out.read().reshape(3, -1)):
        cl.subtest(name, cl.check_equal, actual, expected, name)


@python_test("Warning options")
def check_warning_options(cl):
    def get_build_log(options):
        return cl.get(cl.build(WARNING_SOURCE, options), "CL_PROGRAM_BUILD_LOG", cl.device)

    def check_warning_inhibited():
        # The log's format is unspecified, but a log that names the extension contains the warning.
        log = get_build_log("-w")
        cl.check(UNKNOWN_EXTENSION not in log, f"expected no warning with -w, got: {log}")

    def check_builds(source, options):
        log = cl.build_log(source, options)
        cl.check(log is None, f"expected the program to build: {log}")

    def check_warning_is_error():
        log = get_build_log("")
        check_builds(WARNING_FREE_SOURCE, "-Werror")
        cl.check(
            cl.try_build(WARNING_SOURCE, "-Werror") is None,
            f"expected -Werror to reject the program, but it built; without the option the log is {log!r}",
        )

    cl.subtest("-w inhibits a warning", check_warning_inhibited)
    cl.subtest("-Werror makes a warning an error", check_warning_is_error)
    cl.subtest("-Werror takes a clean program", check_builds, WARNING_FREE_SOURCE, "-Werror")
