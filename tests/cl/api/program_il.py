"""Programs from an intermediate language, and their specialization constants."""

import numpy as np

from piglit_cl.api import CL, ApiTest, Call, call, rules
from piglit_cl.spirv.api_modules import ADDEND_ID, DEFAULT_ADDEND, FLAG_ADDEND, FLAG_ID

from ._program import (
    check_add_program,
    check_bytes,
    create_program,
    get_shared_executable,
    link_programs,
    reload_program,
)
from ._spirv import list_spirv_versions, load_add_module

creation = ApiTest("clCreateProgramWithIL")
specialization = ApiTest("clSetProgramSpecializationConstant")


def load_supported_module(cl):
    """Load the module in the oldest SPIR-V version that the device supports."""
    versions = list_spirv_versions(cl)
    if not versions:
        cl.skip("the device does not support SPIR-V")
    return load_add_module(cl, versions[0])


def require_no_il(cl):
    if cl.get(cl.device, "CL_DEVICE_IL_VERSION").strip():
        cl.skip("the device supports an intermediate language")


@call("clCreateProgramWithIL")
def create_with_il(cl):
    il = load_supported_module(cl)
    return {"context": cl.context, "il": il, "length": il.size}


def create_il_program(cl):
    return cl.clCreateProgramWithIL(**create_with_il.make_arguments(cl))


def build_program(cl, program, options=""):
    cl.require(features="compiler")
    cl.clBuildProgram(program, 1, [cl.device], options)
    return program


rules.basics(creation, create_with_il)
creation.refuses(create_with_il, CL.INVALID_VALUE, "NULL il", il=None)
creation.refuses(create_with_il, CL.INVALID_VALUE, "a length of zero", length=0)
creation.refuses(
    create_with_il,
    CL.INVALID_VALUE,
    "bytes that are no module",
    il=lambda cl, args: cl.make_poisoned_array(args["length"]),
)


@creation.case("CL_INVALID_OPERATION for a device without IL", version="3.0")
def check_unsupported(cl):
    require_no_il(cl)
    il = load_add_module(cl)
    cl.expect(CL.INVALID_OPERATION, create_with_il.name, cl.context, il, il.size)


@creation.case("copies only length bytes and builds them")
def check_module_copied(cl):
    il = load_supported_module(cl)
    padded = np.concatenate([il, cl.make_poisoned_array(64)])
    program = cl.clCreateProgramWithIL(cl.context, padded, il.size)
    padded[:] = 0
    check_add_program(cl, build_program(cl, program), DEFAULT_ADDEND)


@creation.case("takes the context and its devices")
def check_context_and_devices(cl):
    program = create_il_program(cl)
    cl.check_equal(cl.get(program, "CL_PROGRAM_CONTEXT"), cl.context, "CL_PROGRAM_CONTEXT")
    cl.check_equal(cl.get(program, "CL_PROGRAM_DEVICES"), [cl.device], "CL_PROGRAM_DEVICES")


@creation.case("ignores preprocessor options", spec="5.8.6")
def check_preprocessor_options(cl):
    check_add_program(cl, build_program(cl, create_il_program(cl), "-D add=renamed"), DEFAULT_ADDEND)


@creation.case("compiles and links", spec="5.8.5", features="compiler")
def check_compile_and_link(cl):
    program = create_il_program(cl)
    cl.clCompileProgram(program, 1, [cl.device], "")
    check_add_program(cl, link_programs(cl, program), DEFAULT_ADDEND)


@creation.case("gives a binary that loads again", spec="5.8.9")
def check_binary_round_trip(cl):
    check_add_program(
        cl, build_program(cl, reload_program(cl, build_program(cl, create_il_program(cl)))), DEFAULT_ADDEND
    )


@creation.case("CL_PROGRAM_IL is the module", spec="5.8.9")
def check_il_query(cl):
    check_bytes(cl, create_il_program(cl), "CL_PROGRAM_IL", load_supported_module(cl).tobytes())


@creation.case("CL_PROGRAM_SOURCE is empty", spec="5.8.9")
def check_source_query(cl):
    check_bytes(cl, create_il_program(cl), "CL_PROGRAM_SOURCE", b"\0", b"")


def make_constant_arguments(program):
    return {"program": program, "spec_id": ADDEND_ID, "spec_size": 4, "spec_value": np.ones(4, np.uint32)}


@call("clSetProgramSpecializationConstant")
def set_addend(cl):
    cl.require(features="compiler")
    return make_constant_arguments(create_il_program(cl))


def set_constant(cl, program, spec_id, value):
    """Overwrite the value after the call, since the driver must have copied it."""
    data = np.array([value])
    cl.clSetProgramSpecializationConstant(program, spec_id, data.nbytes, data)
    data[0] = not value


def make_arguments_without_il(cl):
    require_no_il(cl)
    return make_constant_arguments(create_program(cl))


def make_arguments_without_compiler(cl):
    if "compiler" in cl.info.features:
        cl.skip("the device has a compiler")
    return make_constant_arguments(create_il_program(cl))


rules.basics(specialization, set_addend)
for code, name, changes in (
    (CL.INVALID_PROGRAM, "a program from source", {"program": lambda cl, args: create_program(cl)}),
    (
        CL.INVALID_PROGRAM,
        "a program from a binary",
        {"program": lambda cl, args: reload_program(cl, get_shared_executable(cl))},
    ),
    (CL.INVALID_SPEC_ID, "an unknown id", {"spec_id": ADDEND_ID + 1}),
    (CL.INVALID_VALUE, "too small a size", {"spec_size": 2}),
    (CL.INVALID_VALUE, "too large a size", {"spec_size": 8}),
    (CL.INVALID_VALUE, "four bytes for a boolean", {"spec_id": FLAG_ID}),
    (CL.INVALID_VALUE, "NULL spec_value", {"spec_value": None}),
):
    specialization.refuses(set_addend, code, name, **changes)
# Such a device cannot create a program from IL, so appendix H's code takes precedence over CL_INVALID_PROGRAM.
specialization.refuses(
    Call(set_addend.entry, make_arguments_without_il), CL.INVALID_OPERATION, "a device without IL", {"version": "3.0"}
)
specialization.refuses(
    Call(set_addend.entry, make_arguments_without_compiler),
    CL.COMPILER_NOT_AVAILABLE,
    "a device without one",
    {"version": "3.0"},
)

for name, settings, addend in (
    ("sets an integer", [(ADDEND_ID, np.uint32(0x1234567))], 0x1234567),
    ("keeps the last value", [(ADDEND_ID, np.uint32(5)), (ADDEND_ID, np.uint32(600))], 600),
    ("sets a boolean", [(FLAG_ID, np.uint8(1))], DEFAULT_ADDEND + FLAG_ADDEND),
    ("takes any nonzero byte as true", [(FLAG_ID, np.uint8(0x40))], DEFAULT_ADDEND + FLAG_ADDEND),
    ("takes zero as false", [(FLAG_ID, np.uint8(1)), (FLAG_ID, np.uint8(0))], DEFAULT_ADDEND),
    (
        "sets two constants",
        [(FLAG_ID, np.uint8(1)), (ADDEND_ID, np.uint32(600))],
        600 + FLAG_ADDEND,
    ),
):

    @specialization.case(name, features="compiler")
    def check_specialization(cl, settings=settings, addend=addend):
        program = create_il_program(cl)
        for spec_id, value in settings:
            set_constant(cl, program, spec_id, value)
        check_add_program(cl, build_program(cl, program), addend)


@specialization.case("holds until it is changed for a later build", features="compiler")
def check_rebuild_with_new_value(cl):
    program = create_il_program(cl)
    set_constant(cl, program, FLAG_ID, np.uint8(1))
    set_constant(cl, program, ADDEND_ID, np.uint32(5))
    build_program(cl, program)
    set_constant(cl, program, ADDEND_ID, np.uint32(600))
    check_add_program(cl, build_program(cl, program), 600 + FLAG_ADDEND)
