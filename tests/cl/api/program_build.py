"""Building and compiling programs, and unloading the compiler."""

import re
import tempfile
from pathlib import Path

from piglit_cl.api import CL, ApiTest, Call, call, rules
from piglit_cl.testing.waiting import start_in_background

from ._device import get_reported_version, unpack_version
from ._program import (
    CALLEE,
    CALLER,
    DEFAULT_ADDEND,
    INVALID_SOURCE,
    LINKED_ADDEND,
    SOURCE,
    add_language_for,
    check_add_program,
    check_addend,
    check_build_info,
    compile_object,
    create_built_in_program,
    create_program,
    get_build_info,
    get_shared_executable,
    link_library,
    link_programs,
    load_binary,
    make_device_arguments,
    read_binary,
    reload_program,
    select_second_device,
)
from ._program_steps import add_build_step_rules

building = ApiTest("clBuildProgram")
compiling = ApiTest("clCompileProgram")
unloading = ApiTest("clUnloadCompiler")
platform_unloading = ApiTest("clUnloadPlatformCompiler")

#: With any header that defines ADDEND as 1, this is the same program, which a driver may have cached.
INCLUDING_SOURCE = '#include "outer.h"\n' + SOURCE
MISSING_HEADER_SOURCE = '#include "missing.h"\n' + SOURCE
EXPECTED_HEADER, OTHER_HEADER = "#define ADDEND 1\n", "#define ADDEND 2\n"


def make_build_arguments(cl):
    cl.require(features="compiler")
    return make_device_arguments(cl) | {"program": create_program(cl), "options": ""}


def make_arguments_without_compiler(cl):
    if "compiler" in cl.info.features:
        cl.skip("the device has a compiler")
    return make_device_arguments(cl) | {"program": create_program(cl)}


def create_program_with_kernel(cl, args):
    program = cl.program(SOURCE)
    cl.clCreateKernel(program, "add")
    return program


def make_unsupported_language_option(version):
    def make_option(cl, args):
        default_version = tuple(
            map(int, re.search(r"(\d+)\.(\d+)", cl.get(cl.device, "CL_DEVICE_OPENCL_C_VERSION")).groups())
        )
        listed = cl.get(cl.device, "CL_DEVICE_OPENCL_C_ALL_VERSIONS") if get_reported_version(cl) >= (3, 0) else []
        if default_version >= version or version in [unpack_version(packed) for _, packed in listed]:
            cl.skip(f"the device has OpenCL C {version[0]}.{version[1]}")
        return "-cl-std=CL{}.{}".format(*version)

    return make_option


def add_source_build_rules(test, valid, failure_code, options_code):
    add_build_step_rules(
        test,
        valid,
        valid.with_arguments(program=lambda cl, args: create_program(cl, INVALID_SOURCE)),
        failure_code,
        options_code,
    )
    test.refuses(Call(valid.entry, make_arguments_without_compiler), CL.COMPILER_NOT_AVAILABLE, "a device without one")
    for name, program in (
        ("a program with a kernel object", create_program_with_kernel),
        ("a linked program", lambda cl, args: link_programs(cl, compile_object(cl))),
        ("a program of built-in kernels", lambda cl, args: create_built_in_program(cl)),
    ):
        test.refuses(valid, CL.INVALID_OPERATION, name, program=program)
    test.refuses(valid, [options_code, failure_code], "an unknown -cl-std", {"version": "1.1"}, options="-cl-std=CL0.7")
    for version in ((1, 2), (2, 0), (3, 0), (3, 1)):
        name = "OpenCL C {}.{} where the device lacks it".format(*version)
        test.refuses(
            valid,
            [failure_code, options_code],
            name,
            {"version": "1.1"},
            options=make_unsupported_language_option(version),
        )

    @test.case("takes correct rounding only if the device has it", version="1.2")
    def check_correct_rounding(cl):
        is_supported = cl.get(cl.device, "CL_DEVICE_SINGLE_FP_CONFIG") & CL.FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
        args = valid.make_arguments(cl, {"options": "-cl-fp32-correctly-rounded-divide-sqrt"})
        cl.expect(CL.SUCCESS if is_supported else [failure_code, options_code], valid.name, **args)

    @test.case("leaves an unlisted device alone")
    def check_unlisted_device(cl):
        second = select_second_device(cl, in_context=True)
        args = valid.make_arguments(cl)
        cl.call_checked(valid.name, **args)
        check_build_info(cl, args["program"], "BUILD_STATUS", CL.BUILD_SUCCESS)
        status = cl.get(args["program"], "CL_PROGRAM_BUILD_STATUS", second)
        cl.check_equal(status, CL.BUILD_NONE, "CL_PROGRAM_BUILD_STATUS of the other device")


build_call, compile_call = call("clBuildProgram")(make_build_arguments), call("clCompileProgram")(make_build_arguments)
add_source_build_rules(building, build_call, CL.BUILD_PROGRAM_FAILURE, CL.INVALID_BUILD_OPTIONS)
add_source_build_rules(compiling, compile_call, CL.COMPILE_PROGRAM_FAILURE, CL.INVALID_COMPILER_OPTIONS)


@building.case("CL_INVALID_BINARY for a device without a binary")
def check_missing_binary(cl):
    second = select_second_device(cl, in_context=True)
    # A device without a binary is not one of the program's devices either.
    cl.expect(
        [CL.INVALID_BINARY, CL.INVALID_DEVICE],
        build_call.name,
        reload_program(cl, get_shared_executable(cl)),
        1,
        [second],
    )


for name, options, addend in (
    ("defines a macro as 1", "-D ADDEND", 1),
    ("defines macros with values", "-D ADDEND=BASE+2 -D BASE=30", 32),
):
    building.add(name, lambda cl, options=options, n=addend: check_add_program(cl, cl.program(SOURCE, options), n))

for version, options in (
    ("1.0", "-cl-single-precision-constant -cl-denorms-are-zero -cl-opt-disable -w"),
    ("1.1", "-cl-std=CL1.1"),
    ("1.2", "-cl-kernel-arg-info"),
    ("2.0", "-cl-uniform-work-group-size"),
    ("2.0", "-g"),
    ("2.1", "-cl-no-subgroup-ifp"),
):

    @building.case(f"takes {options}", version=version, spec="5.8.6")
    def check_build_option(cl, options=options, version=version):
        program = cl.program(SOURCE, add_language_for(cl, options, version))
        check_build_info(cl, program, "BUILD_STATUS", CL.BUILD_SUCCESS)


for version, name, directory, quote in (
    ("1.0", "a directory", "headers", ""),
    ("3.0", "a quoted directory", "a b", '"'),
):

    @building.case(f"searches {name} given with -I", version=version, spec="5.8.6")
    def check_include_directory(cl, directory=directory, quote=quote):
        with tempfile.TemporaryDirectory() as root:
            path = Path(root, directory)
            path.mkdir()
            (path / "outer.h").write_text(EXPECTED_HEADER)
            check_add_program(cl, cl.program(INCLUDING_SOURCE, f"-I {quote}{path}{quote}"), 1)


@building.case("builds again with other options")
def check_rebuild_with_options(cl):
    program = cl.program(SOURCE)
    cl.clReleaseKernel(cl.clCreateKernel(program, "add"))
    cl.clBuildProgram(program, 1, [cl.device], "-D ADDEND")
    check_add_program(cl, program, 1)


@building.case("builds again after a failure", features="compiler")
def check_rebuild_after_failure(cl):
    program = create_program(cl)
    cl.expect(CL.BUILD_PROGRAM_FAILURE, build_call.name, program, 1, [cl.device], "-D ADDEND=undeclared")
    cl.clBuildProgram(program, 1, [cl.device], "")
    check_build_info(cl, program, "BUILD_STATUS", CL.BUILD_SUCCESS)
    check_add_program(cl, program)


def make_header_arguments(cl, *headers):
    names, texts = zip(*headers)
    programs = [create_program(cl, text) for text in texts]
    return {"num_input_headers": len(headers), "input_headers": programs, "header_include_names": list(names)}


@call("clCompileProgram")
def compile_with_header(cl):
    return make_build_arguments(cl) | make_header_arguments(cl, ("outer.h", EXPECTED_HEADER))


for name, changes in (
    ("headers and names without a count", {"num_input_headers": 0}),
    ("headers alone", {"num_input_headers": 0, "header_include_names": None}),
    ("header names alone", {"num_input_headers": 0, "input_headers": None}),
    ("NULL input_headers", {"input_headers": None}),
    ("NULL header_include_names", {"header_include_names": None}),
):
    compiling.refuses(compile_with_header, CL.INVALID_VALUE, name, **changes)
compiling.refuses(
    compile_with_header,
    CL.INVALID_CONTEXT,
    "a header of another context",
    {"version": "3.1"},
    input_headers=lambda cl, args: [create_program(cl.foreign, EXPECTED_HEADER)],
)
compiling.refuses(
    compile_with_header,
    CL.COMPILE_PROGRAM_FAILURE,
    "a missing header",
    program=lambda cl, args: create_program(cl, MISSING_HEADER_SOURCE),
)
compiling.refuses(
    compile_call,
    CL.INVALID_OPERATION,
    "a program from a binary",
    program=lambda cl, args: reload_program(cl, compile_object(cl)),
)


def check_included(cl, headers, options=""):
    program = create_program(cl, INCLUDING_SOURCE)
    cl.clCompileProgram(program, 1, [cl.device], options, **make_header_arguments(cl, *headers))
    check_add_program(cl, link_programs(cl, program), 1)


for name, headers in (
    ("finds a header by its name", [("other.h", OTHER_HEADER), ("outer.h", EXPECTED_HEADER)]),
    (
        "finds a nested header in a directory",
        [("outer.h", "#include <deep/inner.h>\n"), ("deep/inner.h", EXPECTED_HEADER)],
    ),
    ("takes the first header of a name", [("outer.h", EXPECTED_HEADER), ("outer.h", OTHER_HEADER)]),
):
    compiling.add(name, lambda cl, headers=headers: check_included(cl, headers), features="compiler")


@compiling.case("searches embedded headers before -I", features="compiler")
def check_header_precedence(cl):
    with tempfile.TemporaryDirectory() as root:
        Path(root, "outer.h").write_text(OTHER_HEADER)
        check_included(cl, [("outer.h", EXPECTED_HEADER)], f"-I {root}")


@compiling.case("compiles again with other options")
def check_recompile_with_options(cl):
    program = compile_object(cl)
    cl.clCompileProgram(program, 1, [cl.device], "-D ADDEND")
    check_add_program(cl, link_programs(cl, program), 1)


@compiling.case("makes no executable", spec="5.9.1")
def check_no_executable(cl):
    cl.expect(CL.INVALID_PROGRAM_EXECUTABLE, "clCreateKernel", compile_object(cl), "add")


def add_unload_rules(test, unload):
    # The loader replaces NULL with its default platform, so the driver never receives NULL.
    rules.basics(test, unload, nullable=["platform"])

    @test.case("leaves kernels working")
    def check_kernel_after_unload(cl):
        kernel = cl.kernel(SOURCE, "add", options="-D ADDEND")
        cl.call_checked(unload.name, **unload.make_arguments(cl))
        check_addend(cl, kernel, 1)

    @test.case("lets a build follow")
    def check_build_after_unload(cl):
        cl.call_checked(unload.name, **unload.make_arguments(cl))
        check_add_program(cl, cl.program(SOURCE))


add_unload_rules(unloading, call("clUnloadCompiler")(lambda cl: {}))
add_unload_rules(platform_unloading, call("clUnloadPlatformCompiler")(lambda cl: {"platform": cl.platform}))


@platform_unloading.case("lets a compilation and a link follow")
def check_link_after_unload(cl):
    cl.clUnloadPlatformCompiler(cl.platform)
    program = compile_object(cl)
    cl.clUnloadPlatformCompiler(cl.platform)
    check_add_program(cl, link_programs(cl, program))


def unload_after(cl, result):
    cl.clUnloadPlatformCompiler(cl.platform)
    return result


@platform_unloading.case("can follow each step from source through a library to a launch", features="compiler")
def check_unload_between_link_steps(cl):
    units = [unload_after(cl, create_program(cl, source)) for source in (CALLER, CALLEE)]
    for unit in units:
        unload_after(cl, cl.clCompileProgram(unit, 1, [cl.device], ""))
    library = unload_after(cl, link_library(cl, units[1]))
    program = unload_after(cl, link_programs(cl, units[0], library))
    check_addend(cl, unload_after(cl, cl.clCreateKernel(program, "add")), LINKED_ADDEND)


@platform_unloading.case("can follow each step from source through a binary to a launch", features="compiler")
def check_unload_between_binary_steps(cl):
    program = unload_after(cl, create_program(cl))
    unload_after(cl, cl.clBuildProgram(program, 1, [cl.device], ""))
    loaded = unload_after(cl, load_binary(cl, unload_after(cl, read_binary(cl, program))))
    unload_after(cl, cl.clBuildProgram(loaded, 1, [cl.device], ""))
    check_addend(cl, unload_after(cl, cl.clCreateKernel(loaded, "add")), DEFAULT_ADDEND)


@platform_unloading.case("keeps the build information, and lets a rebuild follow", version="1.2")
def check_build_info_after_unload(cl):
    program = cl.program(SOURCE, "-D ADDEND=1")
    names = "BUILD_STATUS", "BUILD_OPTIONS", "BUILD_LOG", "BINARY_TYPE"
    for name, expected in zip(names, unload_after(cl, [get_build_info(cl, program, name) for name in names])):
        check_build_info(cl, program, name, expected)
    cl.clBuildProgram(program, 1, [cl.device], "-D ADDEND=2")
    check_add_program(cl, unload_after(cl, program), 2)


@platform_unloading.case("can be called while another thread builds", version="1.2", features="compiler")
def check_unload_during_build(cl):
    build = start_in_background(lambda: cl.program(SOURCE, "-D ADDEND=3"))
    cl.waiter.wait_until(lambda: unload_after(cl, build.done()), compiles=True)
    check_add_program(cl, cl.promptly(build.result, compiles=True), 3)
