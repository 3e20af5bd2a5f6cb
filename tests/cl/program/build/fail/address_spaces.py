"""Misuse of address spaces (OpenCL C 6.7)."""

from piglit_cl import python_test

from ._compile_errors import CompileErrorCase, check_compile_errors, make_statement_case

GENERIC = {"since": "2.0", "features": "generic_address_space"}
GLOBALS = {"since": "2.0", "features": "program_scope_global_variables"}
POINTERS = {"global": "g", "local": "l", "constant": "c", "private": "&x"}


def make_conversion_case(operation, source, target):
    cast = f"({target} int *)" if operation == "cast" else ""
    body = f"int x = *g; {target} int *p = {cast}$; *g = *p;"
    return make_statement_case(f"{operation} {source} to {target}", "6.7.9", body, POINTERS[target], POINTERS[source])


# Each space is a source and a target once for assignments and once for casts.
SPACES = list(POINTERS)
CONVERSIONS = [
    *(make_conversion_case("assign", space, SPACES[n - 1]) for n, space in enumerate(SPACES)),
    *(make_conversion_case("cast", SPACES[n - 1], space) for n, space in enumerate(SPACES)),
    CompileErrorCase(
        "pass local for global",
        "6.7.9",
        "void NAME_set(global int *p) { *p = 1; } kernel void NAME(global int *g, local int *l) { NAME_set($); }",
        "g",
        "l",
    ),
    make_statement_case("compare local with global", "6.7.9", "*g = g + *c == $;", "g", "l"),
    make_statement_case("choose between local and global", "6.7.9", "*g = *(*c ? g + 1 : $);", "g", "l"),
    make_statement_case(
        "assign nested pointers",
        "6.7.9",
        "$ int *private *p = 0; local int *private *q = p;",
        "local",
        "global",
        # Earlier versions defer to C99, which only requires a diagnostic.
        since="3.0",
    ),
    make_statement_case("assign global to unqualified", "6.7.8", "$ int *p = g; *p = 1;", "global", "", until="1.2"),
    make_statement_case(
        "assign global to unqualified without the generic space",
        "6.7.8",
        "$ int *p = g; *p = 1;",
        "global",
        "",
        since="3.0",
        absent_feature="generic_address_space",
    ),
    make_statement_case("assign constant to generic", "6.7.9", "const int *p = $; *g = *p;", "l", "c", **GENERIC),
    make_statement_case("cast constant to generic", "6.7.9", "*g = *(const int *)$;", "l", "c", **GENERIC),
    make_statement_case(
        "assign generic to global", "6.7.9", "int *p = g; g = $p; *g = 1;", "(global int *)", "", **GENERIC
    ),
]

READ = "kernel void NAME(global int *g) { *g = NAME_x; }"
DECLARATIONS = [
    CompileErrorCase(
        "write to a constant variable", "6.7.3", "constant int NAME_x = 1; void NAME(int y) { $ = 2; }", "y", "NAME_x"
    ),
    make_statement_case("increment through a constant pointer", "6.7.3", "$[1]++;", "g", "c"),
    CompileErrorCase("constant without a value", "6.7.7", "constant int NAME_x $;" + READ, "= 1", ""),
    make_statement_case(
        "constant with a run-time value", "6.7.7", "constant int x = $; *g = x;", "4", "g[1]", since="1.2"
    ),
    make_statement_case("constant in an inner block", "6.7.6", "if (*g) { $ int x = 1; *g = x; }", "const", "constant"),
    make_statement_case("local with a value", "6.7.7", "local int x $ = 1; *g = x;", "; x", ""),
    make_statement_case("local in an inner block", "6.7.6", "if (*g) { $ int x; x = 1; *g = x; }", "private", "local"),
    CompileErrorCase(
        "local in a plain function", "6.7.6", "$ void NAME(global int *g) { local int x; *g = x = 1; }", "kernel", ""
    ),
    CompileErrorCase("local at program scope", "6.7.6", "$;" + READ, "constant int NAME_x = 1", "local int NAME_x"),
    CompileErrorCase("private at program scope", "6.7.6", "$ int NAME_x = 1;" + READ, "constant", "private"),
    CompileErrorCase("global at program scope", "6.7.6", "$ int NAME_x = 1;" + READ, "constant", "global", until="1.2"),
    CompileErrorCase("unqualified at program scope", "6.7.6", "$ int NAME_x = 1;" + READ, "constant", "", until="1.2"),
    CompileErrorCase(
        "global at program scope without the feature",
        "6.7.6",
        "$ int NAME_x = 1;" + READ,
        "constant",
        "global",
        since="3.0",
        absent_feature="program_scope_global_variables",
    ),
    CompileErrorCase(
        "a constant pointer to a global variable",
        "6.7.6",
        "global int NAME_x; $ int *global NAME = &NAME_x;",
        "global",
        "constant",
        **GLOBALS,
    ),
    make_statement_case("an automatic global variable", "6.10", "$ int x; x = 1; *g = x;", "private", "global"),
    make_statement_case("two address spaces", "6.7", "$ local int x; x = 1; *g = x;", "volatile", "private"),
    CompileErrorCase("an address space on a result", "6.7", "$ int NAME(void) { return 1; }", "", "private"),
    CompileErrorCase("an address space on a parameter", "6.7", "int NAME($ int x) { return x; }", "const", "global"),
]


@python_test("Address space conversions")
def check_conversions(cl):
    check_compile_errors(cl, CONVERSIONS)


@python_test("Address space declarations")
def check_declarations(cl):
    check_compile_errors(cl, DECLARATIONS)
