"""Sources, programs and checks that the tests of program objects share."""

import numpy as np

from piglit_cl.api import CL, Call
from piglit_cl.spec.requirements import with_language
from piglit_cl.testing.devices import find_two_devices

#: Each `add` kernel computes 3 * x + addend. The addend identifies the build.
DEFAULT_ADDEND = 7
SOURCE = f"""
#ifndef ADDEND
#define ADDEND {DEFAULT_ADDEND}
#endif
uint triple(uint x) {{ return 3 * x; }}
kernel void add(global uint *p) {{ *p = triple(*p) + ADDEND; }}
kernel void clear(global uint *p) {{ *p = 0; }}
"""
KERNEL_NAMES = ["add", "clear"]
INVALID_SOURCE = "kernel void add(global uint *p) { *p = undeclared; }"

#: CALLER and CALLEE link to an `add` kernel with this addend.
LINKED_ADDEND = 40
CALLER = "uint finish(uint x); kernel void add(global uint *p) { *p = finish(3 * *p); }"
CALLEE = f"uint finish(uint x) {{ return x + {LINKED_ADDEND}; }}"


def make_device_arguments(cl):
    return {"num_devices": 1, "device_list": [cl.device]}


def create_program(cl, source=SOURCE):
    return cl.program(source, None, context=cl.context)


def get_shared_executable(cl):
    """Return a built program that other subtests share. Do not modify it."""
    return cl.get(cl.kernel(SOURCE, "add"), "CL_KERNEL_PROGRAM")


def add_language_for(cl, options, version):
    """Add the newest -cl-std to `options` if `version` is 2.0 or later, as the Khronos CTS does.

    The default language is OpenCL C 1.x, whose compiler need not know the options of later versions.
    """
    cl.require(features="compiler")
    return with_language(options, max(cl.info.languages)) if version >= "2.0" else options


def compile_object(cl, source=SOURCE, options=""):
    cl.require(version="1.2", features="compiler")
    program = create_program(cl, source)
    cl.clCompileProgram(program, 1, [cl.device], options)
    return program


def link_programs(cl, *programs, options=""):
    return cl.clLinkProgram(cl.context, 1, [cl.device], options, len(programs), list(programs))


def link_library(cl, *programs):
    return link_programs(cl, *programs, options="-create-library")


def _check_sum(cl, addend, run_kernel):
    """`run_kernel(buffer)` runs an `add` kernel and waits for it."""
    start = int(cl.rng.integers(1, 1 << 20))
    buffer = cl.guarded(np.array([start], np.uint32))
    run_kernel(buffer)
    cl.check_equal(buffer.read(), [3 * start + addend], f"3 * {start} + {addend} from the kernel")


def check_addend(cl, kernel, addend):
    """Run and check an existing `add` kernel object."""

    def run_kernel(buffer):
        cl.set_arg(kernel, 0, buffer)
        cl.clEnqueueNDRangeKernel(cl.queue, kernel, 1, None, [1], [1])
        cl.clFinish(cl.queue)

    _check_sum(cl, addend, run_kernel)


def check_add_program(cl, program, addend=DEFAULT_ADDEND):
    """Run and check the `add` kernel of `program`. No kernel object remains, so the program can be rebuilt."""
    _check_sum(cl, addend, lambda buffer: cl.launch(program, "add", buffer, global_size=[1], local_size=[1]))


def get_build_info(cl, program, name):
    return cl.get(program, f"CL_PROGRAM_{name}", cl.device)


def check_build_info(cl, program, name, expected):
    cl.check_equal(get_build_info(cl, program, name), expected, f"CL_PROGRAM_{name}")


def query_into_array(cl, program, query, output):
    """Query into the array `output` and return param_value_size_ret. For values that `cl.get` cannot decode."""
    size = cl.make_poisoned_array(8).view(np.uintp)
    cl.record_query_coverage(query)
    cl.clGetProgramInfo(program, getattr(CL, query.removeprefix("CL_")), output.nbytes, output, size)
    return int(size[0])


def check_bytes(cl, program, query, *legal):
    """Check that `query` returns one of the byte strings `legal`, and writes nothing after it."""
    output = cl.make_poisoned_array(max(map(len, legal)) + 64)
    size = query_into_array(cl, program, query, output)
    cl.check(
        size < output.size and output[:size].tobytes() in legal, f"{query}: got {size} bytes:\n{output[:size][:60]}"
    )
    cl.check_equal(output[size:], cl.make_poisoned_array(output.size - size), f"the bytes after {query}")


def read_binary(cl, program):
    """Return the binary of a program that has one device."""
    sizes = cl.get(program, "CL_PROGRAM_BINARY_SIZES")
    cl.check(len(sizes) == 1 and sizes[0], f"CL_PROGRAM_BINARY_SIZES is {sizes} for one device with a binary")
    output = cl.make_poisoned_array(sizes[0] + 64)
    pointers = np.array([output.ctypes.data], np.uintp)
    cl.check_equal(
        query_into_array(cl, program, "CL_PROGRAM_BINARIES", pointers), pointers.nbytes, "param_value_size_ret"
    )
    cl.check_equal(pointers, [output.ctypes.data], "the array of pointers")
    cl.check_equal(output[sizes[0] :], cl.make_poisoned_array(64), "the bytes after the binary")
    return output[: sizes[0]]


def load_binary(cl, binary):
    return cl.clCreateProgramWithBinary(cl.context, 1, [cl.device], [binary.size], [binary])


def reload_program(cl, program):
    return load_binary(cl, read_binary(cl, program))


def list_built_in_names(cl):
    names = cl.get(cl.device, "CL_DEVICE_BUILT_IN_KERNELS").split(";")
    return [name.strip() for name in names if name.strip()]


def select_built_in_names(cl):
    return list_built_in_names(cl)[:2] or cl.skip("the device has no built-in kernels")


def create_built_in_program(cl):
    return cl.clCreateProgramWithBuiltInKernels(cl.context, 1, [cl.device], ";".join(select_built_in_names(cl)))


def select_second_device(cl, *, in_context):
    """Return a second device, and replace `cl.context` and `cl.device` to match. Call this before any other helper.

    A sub-device may count as a member of its parent's context, so the foreign device is a sibling sub-device.
    """
    first, second = find_two_devices(cl)
    if in_context or first != cl.device:
        devices = [first, second] if in_context else [first]
        cl.context = cl.clCreateContext([CL.CONTEXT_PLATFORM, cl.platform, 0], len(devices), devices)
        cl.device = first
    return second


def with_foreign_device(valid):
    """Return the call `valid` with a device that is not in its context."""

    def make_arguments(cl):
        foreign_device = select_second_device(cl, in_context=False)
        args = valid.make_arguments(cl)
        return args | ({"device": foreign_device} if "device" in args else {"device_list": [foreign_device]})

    return Call(valid.entry, make_arguments)


def add_device_list_rules(test, valid):
    test.refuses(valid, CL.INVALID_VALUE, "a count without a device list", device_list=None)
    test.refuses(valid, CL.INVALID_VALUE, "a device list without a count", num_devices=0)
    test.refuses(valid, CL.INVALID_DEVICE, "a NULL device", device_list=[None])
    test.refuses(with_foreign_device(valid), CL.INVALID_DEVICE, "a device outside the context")
