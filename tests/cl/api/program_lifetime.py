"""Reference counts of programs, and their release callbacks."""

from piglit_cl.api import CL, ApiTest, call, rules

from ._device import get_reported_version
from ._program import DEFAULT_ADDEND, SOURCE, check_add_program, check_addend, create_program

counting = ApiTest("clRetainProgram and clReleaseProgram")
callbacks = ApiTest("clSetProgramReleaseCallback")

rules.reference_counting(counting, "Program", create_program, "CL_PROGRAM_REFERENCE_COUNT")


@counting.case("a retained program survives a release")
def check_retained_program(cl):
    program = cl.program(SOURCE)
    cl.clRetainProgram(program)
    cl.clReleaseProgram(program)
    check_add_program(cl, program)


@counting.case("a kernel keeps its program")
def check_kernel_retains_program(cl):
    program = cl.program(SOURCE)
    kernel = cl.clCreateKernel(program, "add")
    cl.clReleaseProgram(program)
    check_addend(cl, kernel, DEFAULT_ADDEND)


@call("clSetProgramReleaseCallback")
def set_callback(cl):
    return {"program": create_program(cl), "pfn_notify": cl.callback("pp")}


def is_supported(cl):
    """OpenCL 2.2 requires destructors. In later versions, only this call shows whether they are supported."""
    return (
        get_reported_version(cl) == (2, 2)
        or cl.attempt(set_callback.name, **set_callback.make_arguments(cl)).code == CL.SUCCESS
    )


def require_support(cl):
    if not is_supported(cl):
        cl.skip("the device has no destructors for program scope variables")


callbacks.refuses(set_callback, CL.INVALID_PROGRAM, "NULL program", program=None)


@callbacks.case("CL_INVALID_OPERATION for a device without destructors", version="3.0")
def check_unsupported(cl):
    if is_supported(cl):
        cl.skip("the device supports release callbacks")
    args = set_callback.make_arguments(cl)
    cl.expect(CL.INVALID_OPERATION, set_callback.name, **args)
    cl.clReleaseProgram(args["program"])
    cl.check(not args["pfn_notify"].collect_calls(0), "the rejected callback was called")


@callbacks.case("CL_INVALID_VALUE for NULL pfn_notify")
def check_null_callback(cl):
    codes = [CL.INVALID_VALUE] if is_supported(cl) else [CL.INVALID_VALUE, CL.INVALID_OPERATION]
    cl.expect(codes, set_callback.name, create_program(cl), None)


@callbacks.case("calls back in reverse order")
def check_callback_order(cl):
    require_support(cl)
    program, callback = create_program(cl), cl.callback("pp")
    for user_data in (None, 16, 32):
        cl.clSetProgramReleaseCallback(program, callback, user_data)
    cl.clReleaseProgram(program)
    calls, expected = callback.collect_calls(3), [(program, 32), (program, 16), (program, None)]
    cl.check(calls == expected, f"expected the callbacks {expected}, got {calls}")


def create_retained_program(cl):
    program = create_program(cl)
    cl.clRetainProgram(program)
    return program, lambda: cl.clReleaseProgram(program)


def create_program_with_kernel(cl):
    program = cl.program(SOURCE)
    kernel = cl.clCreateKernel(program, "add")
    return program, lambda: cl.clReleaseKernel(kernel)


for name, create_held_program in (("reference", create_retained_program), ("kernel", create_program_with_kernel)):

    @callbacks.case(f"waits for the last {name}")
    def check_callback_after_last_holder(cl, create_held_program=create_held_program):
        require_support(cl)
        (program, release_holder), callback = create_held_program(cl), cl.callback("pp")
        cl.clSetProgramReleaseCallback(program, callback)
        cl.clReleaseProgram(program)
        cl.check(not callback.collect_calls(0), "the callback was called while the program was in use")
        release_holder()
        cl.check_equal(len(callback.collect_calls()), 1, "the number of callbacks")
