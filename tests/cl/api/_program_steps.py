"""Rules that clBuildProgram, clCompileProgram and clLinkProgram share."""

import numpy as np

from piglit_cl.api import CL, rules
from piglit_cl.spec import get_error_name

from ._program import DEFAULT_ADDEND, add_device_list_rules, check_addend, check_build_info

USER_DATA = 0x5EED0


def _get_program(args, reply):
    """Return the program that a build step operates on. clLinkProgram creates a new one."""
    return args.get("program") or reply.value


def add_build_step_rules(test, valid, failing, failure_code, options_code, **options):
    """`failing` is a call with valid arguments whose build ends with the error `failure_code`."""
    rules.basics(test, valid, **options)
    add_device_list_rules(test, valid)
    test.refuses(valid, CL.INVALID_VALUE, "user_data without a callback", user_data=USER_DATA)
    test.refuses(valid, options_code, "an unknown option", options="-no-such-option")

    @test.case("takes NULL for the devices and options")
    def check_null_devices_and_options(cl):
        args = valid.make_arguments(cl, {"num_devices": 0, "device_list": None, "options": None})
        program = _get_program(args, cl.expect(CL.SUCCESS, valid.name, **args))
        check_build_info(cl, program, "BUILD_STATUS", CL.BUILD_SUCCESS)

    @test.case(f"{get_error_name(failure_code)} for a faulty program")
    def check_invalid_program(cl):
        args = failing.make_arguments(cl)
        # The specification is ambiguous on whether a failed link returns a program.
        if program := _get_program(args, reply := cl.expect(failure_code, valid.name, **args)):
            if reply.value:
                cl.resources.track_handle("Program", program)
            check_build_info(cl, program, "BUILD_STATUS", CL.BUILD_ERROR)

    for outcome, step, codes, status in (
        ("success", valid, [CL.SUCCESS], CL.BUILD_SUCCESS),
        ("failure", failing, [CL.SUCCESS, failure_code], CL.BUILD_ERROR),
    ):
        test.add(f"calls back after {outcome}", lambda cl, s=step, c=codes: _check_callback(cl, s, c))
        test.add(
            f"shows {outcome} to the callback",
            lambda cl, s=step, c=codes, x=status: _check_status_in_callback(cl, s, c, x),
        )
    test.add("lets the callback use its program", lambda cl: _check_calls_in_callback(cl, valid))


def _call_with_callback(cl, step, codes, callback):
    """Make the call `step`, wait for `callback`, and return the program."""
    args = step.make_arguments(cl, {"pfn_notify": callback, "user_data": USER_DATA})
    reply = cl.promptly(lambda: cl.expect(codes, step.name, **args), compiles=True)
    if reply.code and reply.value:
        cl.resources.track_handle("Program", reply.value)
    # A call that returns the failure has finished compiling.
    cl.check(callback.wait(compiles=not reply.code), "the callback was not called")
    return _get_program(args, reply)


def _check_callback(cl, step, codes):
    callback = cl.callback("pp")
    program = _call_with_callback(cl, step, codes, callback)
    cl.check_equal(len(callback.collect_calls()), 1, "the number of callbacks")
    actual_program, user_data = callback.calls[0]
    cl.check(user_data == USER_DATA, f"the callback got the user_data {user_data}, not {USER_DATA}")
    cl.check(actual_program == program or not program, f"the callback got the program {actual_program}, not {program}")


def _check_status_in_callback(cl, step, codes, expected):
    def get_build_status(program, user_data):
        status = cl.make_poisoned_array(4).view(np.int32)
        code = cl.attempt("clGetProgramBuildInfo", program, cl.device, CL.PROGRAM_BUILD_STATUS, 4, status).code
        return get_error_name(code) if code else int(status[0])

    callback = cl.callback("pp", get_build_status)
    _call_with_callback(cl, step, codes, callback)
    actual = callback.results[0]
    cl.check(actual == expected, f"CL_PROGRAM_BUILD_STATUS in the callback: expected {expected}, got {actual}")


def _check_calls_in_callback(cl, step):
    """The callback retains, queries and releases its program, and creates a kernel if that is an executable."""

    def use_program(program, user_data):
        cl.clRetainProgram(program)
        cl.get(program, "CL_PROGRAM_BUILD_LOG", cl.device)
        kernel = None if step.name == "clCompileProgram" else cl.clCreateKernel(program, "add")
        context = cl.get(program, "CL_PROGRAM_CONTEXT")
        cl.clReleaseProgram(program)
        return kernel, context

    callback = cl.callback("pp", use_program)
    _call_with_callback(cl, step, [CL.SUCCESS], callback)
    if isinstance(result := callback.results[0], Exception):
        raise result
    kernel, context = result
    cl.check(context == cl.context, "CL_PROGRAM_CONTEXT is wrong in the callback")
    if kernel:
        check_addend(cl, kernel, DEFAULT_ADDEND)
