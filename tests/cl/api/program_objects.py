"""Compiled objects with embedded headers, shared structs and specialization constants."""

import numpy as np

from piglit_cl import Requires
from piglit_cl.api import CL, ApiTest

from ._program import check_add_program, check_build_info, create_program, link_programs, reload_program
from .program_il import set_addend, set_constant
from .program_link import ADD_KERNEL, DEFINITION, check_linkage

test = ApiTest("clCompileProgram and clLinkProgram", requires=Requires(version="1.2", features="compiler"))


@test.case("the binary of an object contains its embedded header")
def check_header_in_binary(cl):
    header, program = create_program(cl, DEFINITION), create_program(cl, f'#include "addend.h"\n{ADD_KERNEL}')
    cl.clCompileProgram(program, 1, [cl.device], "", 1, [header], ["addend.h"])
    loaded = reload_program(cl, program)
    check_build_info(cl, loaded, "BINARY_TYPE", CL.PROGRAM_BINARY_TYPE_COMPILED_OBJECT)
    check_add_program(cl, link_programs(cl, loaded), 40)


@test.case("links an extern constant struct")
def check_extern_struct(cl):
    definition = "struct terms { char tag; uint2 values; };"
    user = "extern constant struct terms shared; uint get_addend(void) { return shared.tag + shared.values.y; }"
    check_linkage(cl, (definition + user, definition + "constant struct terms shared = {7, (uint2)(1, 33)};"))


for name, addends in (("a compilation uses", [600]), ("a second compilation uses the new value of", [5, 600])):

    @test.case(f"{name} a specialization constant", spec="5.8.3", version="2.2")
    def check_specialized_object(cl, addends=addends):
        arguments = set_addend.make_arguments(cl)
        program = arguments["program"]
        for addend in addends:
            set_constant(cl, program, arguments["spec_id"], np.uint32(addend))
            cl.clCompileProgram(program, 1, [cl.device], "")
            check_add_program(cl, link_programs(cl, program), addend)
