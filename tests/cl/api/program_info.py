"""Queries of programs and of their builds."""

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules

from ._program import (
    CALLEE,
    CALLER,
    INVALID_SOURCE,
    KERNEL_NAMES,
    SOURCE,
    check_build_info,
    check_bytes,
    compile_object,
    create_program,
    get_build_info,
    get_shared_executable,
    link_library,
    link_programs,
    read_binary,
    reload_program,
    with_foreign_device,
)

info = ApiTest("clGetProgramInfo")
builds = ApiTest("clGetProgramBuildInfo")

OPTIONS = "-D ADDEND"


def create_failed_program(cl):
    cl.require(features="compiler")
    program = create_program(cl, INVALID_SOURCE)
    cl.expect(CL.BUILD_PROGRAM_FAILURE, "clBuildProgram", program, 1, [cl.device], OPTIONS)
    return program


def rebuild_without_options(cl):
    program = cl.program(SOURCE, OPTIONS)
    cl.clBuildProgram(program, 1, [cl.device], None)
    return program


def build_from_binary(cl):
    program = reload_program(cl, get_shared_executable(cl))
    cl.clBuildProgram(program)
    return program


@call("clGetProgramInfo")
def query_source(cl):
    return {"program": create_program(cl), "param_name": CL.PROGRAM_SOURCE}


rules.info(info, query_source)

for query, expected in (
    ("CL_PROGRAM_CONTEXT", lambda cl: cl.context),
    ("CL_PROGRAM_NUM_DEVICES", lambda cl: 1),
    ("CL_PROGRAM_DEVICES", lambda cl: [cl.device]),
    ("CL_PROGRAM_SOURCE", lambda cl: SOURCE),
    ("CL_PROGRAM_BINARY_SIZES", lambda cl: [0]),
):

    @info.case(f"{query} before a build")
    def check_query_before_build(cl, query=query, expected=expected):
        cl.check_equal(cl.get(create_program(cl), query), expected(cl), query)


@info.case("CL_PROGRAM_REFERENCE_COUNT")
def check_reference_count(cl):
    cl.check(cl.get(create_program(cl), "CL_PROGRAM_REFERENCE_COUNT") >= 1, "a new program has no references")


@info.case("CL_PROGRAM_SOURCE after a build")
def check_source_after_build(cl):
    cl.check_equal(cl.get(get_shared_executable(cl), "CL_PROGRAM_SOURCE"), SOURCE, "CL_PROGRAM_SOURCE")


@info.case("CL_PROGRAM_SOURCE of a binary")
def check_source_of_binary(cl):
    check_bytes(cl, build_from_binary(cl), "CL_PROGRAM_SOURCE", b"\0", b"", SOURCE.encode() + b"\0")


for name, make in (("source", create_program), ("a binary", build_from_binary)):
    info.add(
        f"CL_PROGRAM_IL of {name}", lambda cl, make=make: check_bytes(cl, make(cl), "CL_PROGRAM_IL", b""), version="2.1"
    )


@info.case("CL_PROGRAM_BINARIES")
def check_binaries(cl):
    binary = read_binary(cl, get_shared_executable(cl))
    cl.check((binary != cl.make_poisoned_array(binary.size)).any(), "no binary was written")


@info.case("CL_INVALID_VALUE for too small an array of binaries")
def check_short_binaries_array(cl):
    program = get_shared_executable(cl)
    output = cl.make_poisoned_array(max(cl.get(program, "CL_PROGRAM_BINARY_SIZES")))
    pointers = np.array([output.ctypes.data], np.uintp)
    cl.expect(CL.INVALID_VALUE, query_source.name, program, CL.PROGRAM_BINARIES, pointers.nbytes - 1, pointers)


for name, make, kernels in (
    ("source", get_shared_executable, KERNEL_NAMES),
    ("a binary", build_from_binary, KERNEL_NAMES),
    ("a link", lambda cl: link_programs(cl, compile_object(cl, CALLER), compile_object(cl, CALLEE)), ["add"]),
):

    @info.case(f"CL_PROGRAM_NUM_KERNELS of {name}", version="1.2")
    def check_kernel_count(cl, make=make, kernels=kernels):
        cl.check_equal(cl.get(make(cl), "CL_PROGRAM_NUM_KERNELS"), len(kernels), "CL_PROGRAM_NUM_KERNELS")

    @info.case(f"CL_PROGRAM_KERNEL_NAMES of {name}", version="1.2")
    def check_kernel_names(cl, make=make, kernels=kernels):
        names = cl.get(make(cl), "CL_PROGRAM_KERNEL_NAMES")
        cl.check(sorted(names.split(";")) == kernels, f"CL_PROGRAM_KERNEL_NAMES: expected {kernels}, got '{names}'")


buffered_query = query_source.with_arguments(
    param_value_size=256, param_value=lambda cl, args: cl.make_poisoned_array(256)
)

for query in ("PROGRAM_NUM_KERNELS", "PROGRAM_KERNEL_NAMES"):
    for name, make in (
        ("before a build", create_program),
        ("after a failed build", create_failed_program),
        ("of an object", compile_object),
    ):
        changes = {"param_name": getattr(CL, query), "program": lambda cl, args, make=make: make(cl)}
        info.refuses(buffered_query, CL.INVALID_PROGRAM_EXECUTABLE, f"CL_{query} {name}", {"version": "1.2"}, **changes)

for query in ("PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT", "PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT"):

    @info.case(f"CL_{query}")
    def check_constructors(cl, query=query):
        cl.check_equal(cl.get(get_shared_executable(cl), f"CL_{query}"), CL.FALSE, f"CL_{query} of OpenCL C")

    @info.case(f"CL_{query} before a build", version="2.2")
    def check_constructors_before_build(cl, query=query):
        # A device without constructors and destructors may always return CL_FALSE, and 2.2 defines no error.
        codes = [CL.INVALID_PROGRAM_EXECUTABLE, CL.SUCCESS]
        present = cl.make_poisoned_array(4).view(np.uint32)
        if not cl.expect(codes, query_source.name, create_program(cl), getattr(CL, query), 4, present).code:
            cl.check_equal(present, [CL.FALSE], f"CL_{query}")


@call("clGetProgramBuildInfo")
def query_build_status(cl):
    return {"program": create_program(cl), "device": cl.device, "param_name": CL.PROGRAM_BUILD_STATUS}


rules.info(builds, query_build_status)
builds.refuses(with_foreign_device(query_build_status), CL.INVALID_DEVICE, "a device outside the context")

#: For each state of a program: its factory, status, options and binary type. None is unspecified.
STATES = {
    "before a build": (create_program, CL.BUILD_NONE, "", CL.PROGRAM_BINARY_TYPE_NONE),
    "after a build": (
        lambda cl: cl.program(SOURCE, OPTIONS),
        CL.BUILD_SUCCESS,
        OPTIONS,
        CL.PROGRAM_BINARY_TYPE_EXECUTABLE,
    ),
    "after a build with NULL options": (rebuild_without_options, None, "", None),
    "after a failed build": (create_failed_program, CL.BUILD_ERROR, OPTIONS, CL.PROGRAM_BINARY_TYPE_NONE),
    "of an object": (
        lambda cl: compile_object(cl, SOURCE, OPTIONS),
        CL.BUILD_SUCCESS,
        OPTIONS,
        CL.PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
    ),
    "of a library": (
        lambda cl: link_library(cl, compile_object(cl)),
        CL.BUILD_SUCCESS,
        "-create-library",
        CL.PROGRAM_BINARY_TYPE_LIBRARY,
    ),
    "after a link": (
        lambda cl: link_programs(cl, compile_object(cl, SOURCE, OPTIONS)),
        CL.BUILD_SUCCESS,
        "",
        CL.PROGRAM_BINARY_TYPE_EXECUTABLE,
    ),
    "of a loaded executable": (
        lambda cl: reload_program(cl, get_shared_executable(cl)),
        CL.BUILD_NONE,
        "",
        CL.PROGRAM_BINARY_TYPE_EXECUTABLE,
    ),
    "of a built binary": (build_from_binary, CL.BUILD_SUCCESS, None, CL.PROGRAM_BINARY_TYPE_EXECUTABLE),
    "of a loaded object": (
        lambda cl: reload_program(cl, compile_object(cl)),
        None,
        None,
        CL.PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
    ),
    "of a loaded library": (
        lambda cl: reload_program(cl, link_library(cl, compile_object(cl))),
        None,
        None,
        CL.PROGRAM_BINARY_TYPE_LIBRARY,
    ),
}

for state, (make, *expected_values) in STATES.items():
    for name, expected_value in zip(("BUILD_STATUS", "BUILD_OPTIONS", "BINARY_TYPE"), expected_values):
        if expected_value is not None:

            @builds.case(f"CL_PROGRAM_{name} {state}")
            def check_build_state(cl, make=make, name=name, expected_value=expected_value):
                check_build_info(cl, make(cl), name, expected_value)


builds.add("CL_PROGRAM_BUILD_LOG before a build", lambda cl: check_build_info(cl, create_program(cl), "BUILD_LOG", ""))
# The text of a log is implementation-defined, but it must be one string of the reported size.
builds.add("CL_PROGRAM_BUILD_LOG after a build", lambda cl: get_build_info(cl, get_shared_executable(cl), "BUILD_LOG"))
builds.add(
    "CL_PROGRAM_BUILD_LOG after a failed build", lambda cl: get_build_info(cl, create_failed_program(cl), "BUILD_LOG")
)


@builds.case("CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE", version="2.0", features="program_scope_global_variables")
def check_global_variable_size(cl):
    source = "global uint table[300]; kernel void swap(global uint *p) { p[0] = table[p[1]]; table[p[2]] = p[3]; }"
    program = cl.program(source, "-cl-std=CL3.0" if (3, 0) in cl.info.languages else "-cl-std=CL2.0")
    size = get_build_info(cl, program, "BUILD_GLOBAL_VARIABLE_TOTAL_SIZE")
    cl.check(size >= 1200, f"the program has 1200 bytes of global variables, but the total is {size}")


@builds.case("CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE without the feature", version="3.0", spec="appendix H")
def check_global_variable_size_unsupported(cl):
    if cl.get(cl.device, "CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE"):
        cl.skip("the device has program scope global variables")
    check_build_info(cl, get_shared_executable(cl), "BUILD_GLOBAL_VARIABLE_TOTAL_SIZE", 0)
