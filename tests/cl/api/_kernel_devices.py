"""Kernels in a context of two devices."""

from piglit_cl.api import CL
from piglit_cl.testing.devices import find_two_devices

#: With -DEXTRA, `varying` has a second argument.
_SOURCE = """
kernel void invariant() {}
#ifdef EXTRA
kernel void varying(global int *a, int b) {}
#else
kernel void varying(global int *a) {}
#endif
"""


def _create_context_and_program(cl, devices):
    context = cl.clCreateContext(None, len(devices), devices)
    return context, cl.clCreateProgramWithSource(context, 1, [_SOURCE])


def _create_kernel_for_devices(cl, devices):
    """Create a kernel in a new context of exactly `devices`."""
    _, program = _create_context_and_program(cl, devices)
    cl.clBuildProgram(program, len(devices), devices, "")
    return cl.clCreateKernel(program, "invariant")


def create_kernel_without_executable(cl):
    """Return the arguments `kernel` and `command_queue`, where the kernel is not built for the queue's device."""
    first, second = find_two_devices(cl, needs_compiler=True)
    context, program = _create_context_and_program(cl, [first, second])
    cl.clBuildProgram(program, 1, [first], "")
    if cl.get(program, "CL_PROGRAM_BUILD_STATUS", second) == CL.BUILD_SUCCESS:
        cl.skip("the two devices share one executable")
    return {
        "kernel": cl.clCreateKernel(program, "invariant"),
        "command_queue": cl.clCreateCommandQueue(context, second),
    }


def create_inconsistent_program(cl):
    """Create a program in which the signature of `varying` differs between two devices, unlike that of `invariant`."""
    devices = find_two_devices(cl, needs_compiler=True)
    _, program = _create_context_and_program(cl, devices)
    for device, options in zip(devices, ("-DEXTRA", "-DPLAIN")):
        cl.clBuildProgram(program, 1, [device], options)
    is_built = cl.get(program, "CL_PROGRAM_BUILD_STATUS", devices[0]) == CL.BUILD_SUCCESS
    if not is_built or "EXTRA" not in cl.get(program, "CL_PROGRAM_BUILD_OPTIONS", devices[0]):
        cl.skip("the build for the second device replaced that for the first")
    return program


def add_device_rules(test, call):
    """Add the rules for the `device` parameter of a query. `call` must not depend on the kernel's arguments."""

    def make_check(select_devices):
        def check_invalid_device(cl):
            args = call.make_arguments(cl, {"param_value_size": 64, "param_value": cl.make_poisoned_array(64)})
            associated, queried = select_devices(*find_two_devices(cl, needs_compiler=True))
            cl.expect(
                CL.INVALID_DEVICE,
                call.name,
                **args | {"kernel": _create_kernel_for_devices(cl, associated), "device": queried},
            )

        return check_invalid_device

    test.add("CL_INVALID_DEVICE for a device of another context", make_check(lambda a, b: ([a], b)))
    test.add("CL_INVALID_DEVICE for NULL with two devices", make_check(lambda a, b: ([a, b], None)))
