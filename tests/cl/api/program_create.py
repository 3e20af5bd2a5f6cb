"""Creating programs from source, binaries and built-in kernels."""

from contextlib import nullcontext

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.invalid_use import mark_invalid_use

from ._program import (
    CALLEE,
    CALLER,
    INVALID_SOURCE,
    LINKED_ADDEND,
    SOURCE,
    add_device_list_rules,
    check_add_program,
    compile_object,
    create_built_in_program,
    get_shared_executable,
    link_library,
    link_programs,
    list_built_in_names,
    load_binary,
    make_device_arguments,
    read_binary,
    reload_program,
    select_built_in_names,
    select_second_device,
)

source = ApiTest("clCreateProgramWithSource")
binary = ApiTest("clCreateProgramWithBinary")
built_ins = ApiTest("clCreateProgramWithBuiltInKernels")

#: The boundaries are inside tokens, so the driver must not insert anything between the strings.
STRINGS = [SOURCE[:4], SOURCE[4:-20], SOURCE[-20:]]
LENGTHS = [len(text) for text in STRINGS]
INVALID_SUFFIX = " @ not source"


@call("clCreateProgramWithSource")
def with_source(cl):
    return {"context": cl.context, "count": len(STRINGS), "strings": STRINGS}


rules.basics(source, with_source)
source.refuses(with_source, CL.INVALID_VALUE, "a count of zero", count=0)
source.refuses(with_source, CL.INVALID_VALUE, "NULL strings", strings=None)
source.refuses(with_source, CL.INVALID_VALUE, "a NULL first string", strings=[None, *STRINGS[1:]])
source.refuses(with_source, CL.INVALID_VALUE, "a NULL last string", strings=[*STRINGS[:2], None])
source.refuses(with_source, CL.INVALID_VALUE, "a NULL string with a length", strings=[None] * 3, lengths=LENGTHS)

for name, count, strings, lengths in (
    ("joins terminated strings", 3, STRINGS, None),
    ("takes a length of zero as terminated", 3, STRINGS, [0, 0, 0]),
    ("stops at each length", 3, [text + INVALID_SUFFIX for text in STRINGS], LENGTHS),
    ("mixes lengths and terminators", 3, [STRINGS[0], STRINGS[1] + INVALID_SUFFIX, STRINGS[2]], [0, LENGTHS[1], 0]),
    ("stops at count", 3, [*STRINGS, INVALID_SUFFIX], None),
    ("takes an empty string", 4, [STRINGS[0], "", *STRINGS[1:]], None),
    ("takes a string for each character", len(SOURCE), list(SOURCE), None),
):

    @source.case(name)
    def check_source_strings(cl, args=(count, strings, lengths)):
        program = cl.clCreateProgramWithSource(cl.context, *args)
        cl.check_equal(cl.get(program, "CL_PROGRAM_SOURCE"), SOURCE, "CL_PROGRAM_SOURCE")


@source.case("builds its own copy of the pieces", features="compiler")
def check_source_copied(cl):
    strings = [np.frombuffer((text + INVALID_SUFFIX).encode(), np.uint8).copy() for text in STRINGS]
    program = cl.clCreateProgramWithSource(cl.context, len(strings), strings, LENGTHS)
    for string in strings:
        string[:] = ord("@")
    cl.clBuildProgram(program)
    check_add_program(cl, program)


@source.case("takes source that will not compile")
def check_invalid_source_accepted(cl):
    cl.expect(CL.SUCCESS, with_source.name, cl.context, 1, [INVALID_SOURCE])


@source.case("takes every device of the context")
def check_all_context_devices(cl):
    second = select_second_device(cl, in_context=True)
    program = cl.clCreateProgramWithSource(**with_source.make_arguments(cl))
    cl.check_equal(cl.get(program, "CL_PROGRAM_NUM_DEVICES"), 2, "CL_PROGRAM_NUM_DEVICES")
    cl.check_equal(sorted(cl.get(program, "CL_PROGRAM_DEVICES")), sorted([cl.device, second]), "CL_PROGRAM_DEVICES")


@call("clCreateProgramWithBinary")
def with_binary(cl):
    data = read_binary(cl, get_shared_executable(cl))
    return make_device_arguments(cl) | {"context": cl.context, "lengths": [data.size], "binaries": [data]}


rules.basics(binary, with_binary)
add_device_list_rules(binary, with_binary)
binary.refuses(with_binary, CL.INVALID_VALUE, "no devices", num_devices=0, device_list=None)
binary.refuses(with_binary, CL.INVALID_VALUE, "NULL lengths", lengths=None)
binary.refuses(with_binary, CL.INVALID_VALUE, "NULL binaries", binaries=None)

for name, code, changes in (
    ("a valid binary", CL.SUCCESS, {}),
    ("a length of zero", CL.INVALID_VALUE, {"lengths": [0]}),
    ("a NULL binary", CL.INVALID_VALUE, {"binaries": [None]}),
    (
        "bytes that are no binary",
        CL.INVALID_BINARY,
        {"binaries": lambda cl, args: [cl.make_poisoned_array(args["lengths"][0])]},
    ),
):
    if code:
        binary.refuses(with_binary, code, name, **changes)

    @binary.case(f"sets binary_status for {name}")
    def check_binary_status(cl, code=code, changes=changes):
        status = cl.make_poisoned_array(8).view(np.int32)
        expected = [code, status[1]]
        args = with_binary.make_arguments(cl, changes)
        with mark_invalid_use(cl, with_binary.name) if code else nullcontext():
            cl.attempt(with_binary.name, **args, binary_status=status)
            cl.check_equal(status, expected, "binary_status and the element after it")


@binary.case("sets binary_status for each device")
def check_binary_status_per_device(cl):
    valid_binary = read_binary(cl, get_shared_executable(cl))
    second = select_second_device(cl, in_context=True)
    status = cl.make_poisoned_array(8).view(np.int32)
    binaries = [valid_binary, cl.make_poisoned_array(valid_binary.size)]
    cl.expect(
        CL.INVALID_BINARY,
        with_binary.name,
        cl.context,
        2,
        [cl.device, second],
        [valid_binary.size] * 2,
        binaries,
        status,
    )
    cl.check_equal(status, [CL.SUCCESS, CL.INVALID_BINARY], "binary_status")


@binary.case("takes only the listed devices")
def check_listed_devices(cl):
    select_second_device(cl, in_context=True)
    program = cl.clCreateProgramWithBinary(**with_binary.make_arguments(cl))
    cl.check_equal(cl.get(program, "CL_PROGRAM_DEVICES"), [cl.device], "CL_PROGRAM_DEVICES")


@binary.case("builds its own copy of an executable")
def check_binary_copied(cl):
    data = read_binary(cl, get_shared_executable(cl))
    program = load_binary(cl, data)
    data[:] = 0
    cl.clBuildProgram(program)
    check_add_program(cl, program)


@binary.case("loads an executable of another context")
def check_binary_of_other_context(cl):
    program = reload_program(cl, get_shared_executable(cl.foreign))
    cl.clBuildProgram(program, 1, [cl.device], "")
    check_add_program(cl, program)


@binary.case("loads the binary of a program from a binary")
def check_binary_round_trip(cl):
    first = reload_program(cl, get_shared_executable(cl))
    cl.clBuildProgram(first)
    second = reload_program(cl, first)
    cl.clBuildProgram(second)
    check_add_program(cl, second)


@binary.case("loads compiled objects")
def check_object_binaries(cl):
    objects = [reload_program(cl, compile_object(cl, text)) for text in (CALLER, CALLEE)]
    check_add_program(cl, link_programs(cl, *objects), LINKED_ADDEND)


@binary.case("loads a library")
def check_library_binary(cl):
    loaded = reload_program(cl, link_library(cl, compile_object(cl, CALLEE)))
    check_add_program(cl, link_programs(cl, compile_object(cl, CALLER), loaded), LINKED_ADDEND)


@binary.case("loads a linked executable")
def check_linked_binary(cl):
    program = reload_program(cl, link_programs(cl, compile_object(cl, CALLER), compile_object(cl, CALLEE)))
    cl.clBuildProgram(program)
    check_add_program(cl, program, LINKED_ADDEND)


@call("clCreateProgramWithBuiltInKernels")
def with_unknown_name(cl):
    return make_device_arguments(cl) | {"context": cl.context, "kernel_names": "no_such_kernel"}


with_built_ins = with_unknown_name.with_arguments(kernel_names=lambda cl, args: ";".join(select_built_in_names(cl)))

rules.basics(built_ins, with_built_ins)
add_device_list_rules(built_ins, with_built_ins)
built_ins.refuses(with_built_ins, CL.INVALID_VALUE, "no devices", num_devices=0, device_list=None)
built_ins.refuses(with_unknown_name, CL.INVALID_VALUE, "NULL kernel_names", kernel_names=None)
built_ins.refuses(with_unknown_name, CL.INVALID_VALUE, "an unknown name")
for name, change in (
    ("an unknown name after a known one", lambda cl, args: args["kernel_names"] + ";no_such_kernel"),
    ("the start of a known name", lambda cl, args: min(list_built_in_names(cl), key=len)[:-1]),
):
    built_ins.refuses(with_built_ins, CL.INVALID_VALUE, name, kernel_names=change)


@built_ins.case("takes the context and the listed devices")
def check_built_in_queries(cl):
    program = create_built_in_program(cl)
    cl.check_equal(cl.get(program, "CL_PROGRAM_CONTEXT"), cl.context, "CL_PROGRAM_CONTEXT")
    cl.check_equal(cl.get(program, "CL_PROGRAM_DEVICES"), [cl.device], "CL_PROGRAM_DEVICES")


@built_ins.case("gives the kernels without a build")
def check_built_in_kernels(cl):
    program = create_built_in_program(cl)
    for name in select_built_in_names(cl):
        kernel = cl.clCreateKernel(program, name)
        cl.check_equal(cl.get(kernel, "CL_KERNEL_PROGRAM"), program, f"CL_KERNEL_PROGRAM of {name}")
