"""Linking compiled objects and libraries."""

from piglit_cl.api import CL, ApiTest, call
from piglit_cl.testing.invalid_use import mark_invalid_use

from ._program import (
    CALLEE,
    CALLER,
    LINKED_ADDEND,
    add_language_for,
    check_add_program,
    check_build_info,
    compile_object,
    create_program,
    get_build_info,
    get_shared_executable,
    link_library,
    link_programs,
    make_device_arguments,
    select_second_device,
)
from ._program_steps import add_build_step_rules

linking = ApiTest("clLinkProgram")


@call("clLinkProgram")
def link_object(cl):
    inputs = {"num_input_programs": 1, "input_programs": [compile_object(cl)]}
    return make_device_arguments(cl) | inputs | {"context": cl.context, "options": ""}


@call("clLinkProgram")
def link_unresolved(cl):
    inputs = {"num_input_programs": 1, "input_programs": [compile_object(cl, CALLER)]}
    return make_device_arguments(cl) | inputs | {"context": cl.context, "options": ""}


def with_second_input(make):
    return link_object.with_arguments(
        num_input_programs=2, input_programs=lambda cl, args: [*args["input_programs"], make(cl)]
    )


add_build_step_rules(linking, link_object, link_unresolved, CL.LINK_PROGRAM_FAILURE, CL.INVALID_LINKER_OPTIONS)
linking.refuses(link_object, CL.INVALID_VALUE, "no inputs", num_input_programs=0, input_programs=None)
linking.refuses(link_object, CL.INVALID_VALUE, "inputs without a count", num_input_programs=0)
linking.refuses(link_object, CL.INVALID_VALUE, "a count without inputs", input_programs=None)
linking.refuses(link_object, CL.INVALID_LINKER_OPTIONS, "-enable-link-options alone", options="-enable-link-options")
linking.refuses(with_second_input(lambda cl: None), CL.INVALID_PROGRAM, "a NULL input")
linking.refuses(
    with_second_input(lambda cl: create_program(cl, CALLEE)), CL.INVALID_OPERATION, "an input that is not compiled"
)
linking.refuses(with_second_input(compile_object), CL.LINK_PROGRAM_FAILURE, "two definitions of a kernel")
linking.refuses(
    with_second_input(lambda cl: compile_object(cl.foreign, CALLEE)),
    CL.INVALID_CONTEXT,
    "an input of another context",
    {"version": "3.1"},
)


@linking.case("CL_INVALID_OPERATION for an executable among the inputs")
def check_executable_input(cl):
    inputs = [compile_object(cl, CALLEE), get_shared_executable(cl)]
    cl.expect(CL.INVALID_OPERATION, link_object.name, cl.context, 1, [cl.device], "", 2, inputs)


@linking.case("CL_LINKER_NOT_AVAILABLE for a device without one")
def check_no_linker(cl):
    if cl.get(cl.device, "CL_DEVICE_LINKER_AVAILABLE"):
        cl.skip("the device has a linker")
    # Such a device has no compiler to create a valid input.
    codes = [CL.LINKER_NOT_AVAILABLE, CL.INVALID_OPERATION]
    cl.expect(codes, link_object.name, cl.context, 1, [cl.device], "", 1, [create_program(cl)])


@linking.case("gives no program when it cannot begin")
def check_no_program_on_error(cl):
    args = link_object.make_arguments(cl, {"num_input_programs": 0})
    with mark_invalid_use(cl, link_object.name):
        cl.check(not cl.attempt(link_object.name, **args).value, "clLinkProgram gave a program for no inputs")


for name, make_inputs in (
    ("links two objects", lambda cl, caller, callee: [caller, callee]),
    ("links two objects in the other order", lambda cl, caller, callee: [callee, caller]),
    ("links an object with a library", lambda cl, caller, callee: [caller, link_library(cl, callee)]),
    ("links a library of two objects", lambda cl, caller, callee: [link_library(cl, caller, callee)]),
    ("links two libraries", lambda cl, caller, callee: [link_library(cl, caller), link_library(cl, callee)]),
    ("links a library of a library", lambda cl, caller, callee: [caller, link_library(cl, link_library(cl, callee))]),
):

    @linking.case(name)
    def check_link_inputs(cl, make_inputs=make_inputs):
        check_add_program(
            cl,
            link_programs(cl, *make_inputs(cl, compile_object(cl, CALLER), compile_object(cl, CALLEE))),
            LINKED_ADDEND,
        )


@linking.case("links one object into two programs")
def check_shared_object(cl):
    caller = compile_object(cl, CALLER)
    first = link_programs(cl, caller, compile_object(cl, CALLEE))
    second = link_programs(cl, caller, compile_object(cl, "uint finish(uint x) { return x + 900; }"))
    check_add_program(cl, first, LINKED_ADDEND)
    check_add_program(cl, second, 900)


@linking.case("gives a program that outlives its inputs")
def check_inputs_released(cl):
    inputs = [compile_object(cl, CALLER), compile_object(cl, CALLEE)]
    program = link_programs(cl, *inputs)
    for input_program in inputs:
        cl.clReleaseProgram(input_program)
    check_add_program(cl, program, LINKED_ADDEND)


@linking.case("gives a new program of the context")
def check_new_program(cl):
    source = compile_object(cl)
    program = link_programs(cl, source)
    cl.check(program != source, "clLinkProgram returned its input")
    cl.check_equal(cl.get(program, "CL_PROGRAM_CONTEXT"), cl.context, "CL_PROGRAM_CONTEXT")
    check_build_info(cl, source, "BINARY_TYPE", CL.PROGRAM_BINARY_TYPE_COMPILED_OBJECT)


@linking.case("takes only the listed devices")
def check_listed_devices(cl):
    select_second_device(cl, in_context=True)
    cl.check_equal(
        cl.get(link_programs(cl, compile_object(cl)), "CL_PROGRAM_DEVICES"), [cl.device], "CL_PROGRAM_DEVICES"
    )


@linking.case("takes -enable-link-options for a library", spec="5.8.7")
def check_enable_link_options(cl):
    library_with_options = link_programs(cl, compile_object(cl, CALLEE), options="-create-library -enable-link-options")
    check_add_program(cl, link_programs(cl, compile_object(cl, CALLER), library_with_options), LINKED_ADDEND)


for version, option in (
    ("1.2", "-cl-denorms-are-zero"),
    ("1.2", "-cl-unsafe-math-optimizations"),
    ("1.2", "-cl-finite-math-only"),
    ("1.2", "-cl-fast-relaxed-math"),
    ("2.1", "-cl-no-subgroup-ifp"),
    ("3.0", "-cl-no-signed-zeros"),  # Older specifications spell it "zeroes" for the linker.
):

    @linking.case(f"takes {option}", version=version, spec="5.8.7")
    def check_link_option(cl, option=option, version=version):
        program = compile_object(cl, options=add_language_for(cl, "", version))
        check_build_info(cl, link_programs(cl, program, options=option), "BUILD_STATUS", CL.BUILD_SUCCESS)


@linking.case("gives a program with a log after a failed link")
def check_program_after_failure(cl):
    """A link that can begin returns a program, and the Khronos CTS requires it after a failure too."""
    program = cl.expect(CL.LINK_PROGRAM_FAILURE, link_unresolved.name, **link_unresolved.make_arguments(cl)).value
    cl.check(program, "clLinkProgram gave CL_LINK_PROGRAM_FAILURE and no program")
    cl.resources.track_handle("Program", program)
    get_build_info(cl, program, "BUILD_LOG")


ADD_KERNEL = "kernel void add(global uint *p) { *p = 3 * *p + get_addend(); }"
DECLARATION, DEFINITION = "uint get_addend(void);", "uint get_addend(void) { return 40; }"
SUM = "uint get_rest(void); uint get_addend(void) { return part + get_rest(); }"
#: Pairs of units in which `get_addend` returns LINKED_ADDEND, which is 40 (C99 6.2.2 and 6.7.4).
LINKAGE_CASES = {
    "an inline definition with an extern inline one": (f"inline {DEFINITION}", f"extern inline {DEFINITION}"),
    "an inline definition with an external one": (f"inline {DEFINITION}", DEFINITION),
    "an inline definition that a declaration makes external": (
        DECLARATION,
        f"inline {DEFINITION} extern {DECLARATION}",
    ),
    "static functions of one name": (
        "static uint get_part(void) { return 33; }" + SUM.replace("part", "get_part()"),
        "static uint get_part(void) { return 7; } uint get_rest(void) { return get_part(); }",
    ),
    "a static function with an external one of its name": (f"static {DEFINITION}", DEFINITION.replace("40", "41")),
    "an extern constant": (
        "extern constant uint table[3]; uint get_addend(void) { return table[2]; }",
        "constant uint table[3] = {1, 2, 40};",
    ),
    "static constants of one name": (
        f"static constant uint part = 33; {SUM}",
        "static constant uint part = 7; uint get_rest(void) { return part; }",
    ),
}


def compile_units(cl, first_unit, second_unit, options=""):
    return [compile_object(cl, first_unit + ADD_KERNEL, options), compile_object(cl, second_unit, options)]


def check_linkage(cl, units, options=""):
    check_add_program(cl, link_programs(cl, *compile_units(cl, *units, options)), LINKED_ADDEND)


for name, units in LINKAGE_CASES.items():
    linking.add(f"links {name}", lambda cl, units=units: check_linkage(cl, units))


@linking.case("links a variable that one unit writes and another reads", features="program_scope_global_variables")
def check_shared_variable(cl):
    units = (
        "extern global uint total; uint get_total(void); uint get_addend(void) { total += 33; return get_total(); }",
        "global uint total = 7; uint get_total(void) { return total; }",
    )
    check_linkage(cl, units, add_language_for(cl, "", "2.0"))


@linking.case("links a call of another unit's kernel")
def check_kernel_call(cl):
    caller = "kernel void finish(global uint *p); kernel void add(global uint *p) { *p *= 3; finish(p); }"
    callee = f"kernel void finish(global uint *p) {{ *p += {LINKED_ADDEND}; }}"
    check_add_program(cl, link_programs(cl, compile_object(cl, caller), compile_object(cl, callee)), LINKED_ADDEND)


STATIC_DEFINITION = f"static {DEFINITION} kernel void store(global uint *p) {{ *p = get_addend(); }}"
linking.refuses(
    link_object,
    CL.LINK_PROGRAM_FAILURE,
    "a function that is static in the other unit",
    num_input_programs=2,
    input_programs=lambda cl, _: compile_units(cl, DECLARATION, STATIC_DEFINITION),
)
