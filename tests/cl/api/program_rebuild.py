"""A rebuild with other options, which a driver's program cache must not answer with the earlier executable."""

import numpy as np

from piglit_cl.api import CL, ApiTest

from ._kernel import enqueue_kernel

SOURCE = "kernel void add(global float *values) { values[0] += values[1]; }"

test = ApiTest("clBuildProgram with other math options")


@test.case("keeps subnormals after a build with -cl-denorms-are-zero", spec="5.8.6", features="compiler")
def check_subnormals_after_rebuild(cl):
    if not cl.get(cl.device, "CL_DEVICE_SINGLE_FP_CONFIG") & CL.FP_DENORM:
        cl.skip("needs subnormal floats")
    program = cl.program(SOURCE, None)
    for options in ("-cl-denorms-are-zero", ""):
        cl.clBuildProgram(program, 1, [cl.device], options)
        kernel, bits = cl.clCreateKernel(program, "add"), cl.buffer(np.uint32([3, 4]))
        cl.set_arg(kernel, 0, bits)
        enqueue_kernel(cl, kernel)
        actual = cl.read(bits, np.uint32)[0]
        if actual or not options:
            cl.check_equal(actual, 7, f"the bits of the sum with options={options!r}")
        cl.clReleaseKernel(kernel)
