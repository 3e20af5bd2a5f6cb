"""Long programs and names, and many kernels, source strings, headers and linked units (API 5.8 and 5.9.1).

The specification sets no limit. The sizes that the CTS uses (test_conformance/compiler) must work.
"""

from functools import reduce

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.testing.c_integers import INTEGER_MACROS, mix_words
from piglit_cl.testing.operands import generate_values

from ._memory_budget import build_or_skip, report_reduction, select_by_depth

#: The largest sizes of the CTS.
STATEMENT_COUNT, NAME_LENGTH, UNIT_COUNT = 4096, 2048, 256
LIBRARY_COUNT = 4


def render_kernel(statements, name="run", parameters=""):
    """The statements update `x`."""
    body = "\n".join(["uint x = data[get_global_id(0)];", *statements, "data[get_global_id(0)] = x;"])
    return f"kernel void {name}(global uint *data{parameters})\n{{\n{body}\n}}\n"


def check_hash(cl, program, keys, kernel_name="run"):
    """The kernel must apply MIX to its value with each of `keys`."""
    values = generate_values(cl.rng, np.uint32, 4)
    expected = [mix_words(value, *keys) for value in values.tolist()]
    cl.launch(program, kernel_name, cl.guarded(values), global_size=[4], local_size=[1], expected={0: expected})


@python_test("Program size")
def check_program_size(cl):
    def check_statements():
        """The keys are loaded and the operators alternate, so that the statements do not fold into one."""
        count, keys = select_by_depth(cl, 256, 1024, STATEMENT_COUNT), generate_values(cl.rng, np.uint32, 16)
        statements = (f"x = MIX(x ^ keys[{k % 16}], {k});" for k in range(count))
        program = cl.build(INTEGER_MACROS + render_kernel(statements, parameters=", global const uint *keys"))
        expected = reduce(lambda x, k: mix_words(x ^ int(keys[k % 16]), k), range(count), 1)
        cl.launch(program, "run", cl.guarded(np.uint32([1])), cl.buffer(keys), global_size=[1], expected={0: expected})
        report_reduction(cl, count, STATEMENT_COUNT, "statements")

    def check_source_strings():
        lines = render_kernel(f"x = MIX(x, {k});" for k in range(256)).splitlines(keepends=True)
        # Most strings end inside a token.
        strings = [INTEGER_MACROS, *(line[start : start + 2] for line in lines for start in range(0, len(line), 2))]
        cl.require(features="compiler")
        program = cl.clCreateProgramWithSource(cl.context, len(strings), strings)
        cl.clBuildProgram(program, 1, [cl.device], "")
        check_hash(cl, program, range(256))

    def check_kernel_count():
        count = select_by_depth(cl, 64, 64, 1024)
        kernels = (render_kernel([f"x = MIX(x, {k});"], f"run{k}") for k in range(count))
        program = build_or_skip(cl, INTEGER_MACROS + "".join(kernels))
        actual_count = cl.make_poisoned_array(4).view(np.uint32)
        cl.clCreateKernelsInProgram(program, num_kernels_ret=actual_count)
        cl.check_equal(actual_count, count, "num_kernels_ret")
        for k in (1, count - 1):
            check_hash(cl, program, [k], f"run{k}")
        report_reduction(cl, count, 1024, "kernels")

    def check_call_depth():
        depth = select_by_depth(cl, 128, 128, 1024)
        functions = (
            f"uint f{k}(uint x) {{ return MIX({f'f{k - 1}(x)' if k else 'x'}, {k}); }}\n" for k in range(depth)
        )
        source = INTEGER_MACROS + "".join(functions) + render_kernel([f"x = f{depth - 1}(x);"])
        check_hash(cl, build_or_skip(cl, source), range(depth))
        report_reduction(cl, depth, 1024, "calls")

    cl.subtest("many statements", check_statements)
    cl.subtest("thousands of source strings", check_source_strings)
    cl.subtest("many kernels", check_kernel_count)
    cl.subtest("deeply nested calls", check_call_depth)


@python_test("Name length")
def check_name_lengths(cl):
    def check_kernel_name(length):
        name = ("kernel_" * length)[:length]
        program = cl.build(INTEGER_MACROS + render_kernel(["x = MIX(x, 7);"], name))
        cl.check_equal(cl.get(cl.clCreateKernel(program, name), "CL_KERNEL_FUNCTION_NAME"), name, "the kernel's name")
        check_hash(cl, program, [7], name)

    def check_identifiers():
        """The names differ within the 31 characters that C99 makes significant."""
        function, parameter, macro = (letter * NAME_LENGTH for letter in "fpM")
        source = f"#define {macro} 7\nuint {function}(\nuint {parameter})\n{{ return MIX({parameter},\n{macro}); }}\n"
        check_hash(cl, build_or_skip(cl, INTEGER_MACROS + source + render_kernel([f"x = {function}(x);"])), [7])

    for length in (128, NAME_LENGTH):
        cl.subtest(f"kernel name of {length} characters", check_kernel_name, length)
    cl.subtest(f"identifiers of {NAME_LENGTH} characters", check_identifiers)


def compile_unit(cl, source, headers=None):
    """`headers` has the source of each embedded header, by name."""
    program, headers = cl.program(INTEGER_MACROS + source, None), headers or {}
    header_programs = [cl.program(text, None) for text in headers.values()]
    cl.clCompileProgram(program, 1, [cl.device], "", len(headers), header_programs or None, list(headers) or None)
    cl.reset_timeout()
    return program


def link_units(cl, units, options=""):
    return cl.clLinkProgram(cl.context, 1, [cl.device], options, len(units), units)


@python_test("Linked units", requires=Requires(version="1.2", features="compiler"))
def check_linked_units(cl):
    unit_count = select_by_depth(cl, 8, 16, UNIT_COUNT)

    def compile_units():
        """Return the unit with the kernel, and the units with one function each."""
        declarations = "".join(f"uint f{k}(uint x);\n" for k in range(unit_count))
        main_unit = compile_unit(cl, declarations + render_kernel(f"x = f{k}(x);" for k in range(unit_count)))
        return main_unit, [compile_unit(cl, f"uint f{k}(uint x) {{ return MIX(x, {k}); }}") for k in range(unit_count)]

    def check_link(library_count):
        main_unit, units = cl.run_once("units", compile_units)
        if library_count:
            count = min(library_count, unit_count)
            units = [link_units(cl, units[k::count], "-create-library") for k in range(count)]
        check_hash(cl, link_units(cl, [main_unit, *units]), range(unit_count))
        report_reduction(cl, unit_count, UNIT_COUNT, "units")

    def check_headers(count, is_nested):
        includes = [f'#include "header{k}.h"\n' for k in range(count)]
        headers = {
            f"header{k}.h": f"x = MIX(x, {k});\n" + "".join(includes[k + 1 : k + 2] * is_nested) for k in range(count)
        }
        unit = compile_unit(cl, render_kernel(includes[:1] if is_nested else includes), headers)
        check_hash(cl, link_units(cl, [unit]), range(count))

    cl.subtest("objects", check_link, 0)
    cl.subtest("one library", check_link, 1)
    cl.subtest(f"{LIBRARY_COUNT} libraries", check_link, LIBRARY_COUNT)
    cl.subtest("a library for each unit", check_link, UNIT_COUNT)
    cl.subtest(f"{UNIT_COUNT} embedded headers", check_headers, UNIT_COUNT, False)
    # C99 5.2.4.1.
    cl.subtest("15 nested embedded headers", check_headers, 15, True)
