"""Illegal signatures, misuse of the opaque types, and reserved names (OpenCL C 6.3, 6.8 to 6.14)."""

from piglit_cl import python_test

from ._compile_errors import CompileErrorCase, check_compile_errors, make_parameter_case, make_statement_case

IMAGES = {"features": "images"}
PIPES = {"since": "2.0", "features": "pipes"}
BLOCKS = {"since": "2.0", "features": "device_enqueue"}

SIGNATURES = [
    CompileErrorCase("a kernel with a result", "6.11", "$ int NAME(global int *g) { return *g; }", "", "kernel"),
    CompileErrorCase(
        "a static kernel", "6.10", "$ kernel void NAME(global int *g) { *g = 1; }", "extern", "static", since="1.2"
    ),
    CompileErrorCase("a function called main", "6.11", "int $(void) { return 0; }", "NAME", "main", since="1.2"),
    make_parameter_case("an unqualified pointer", "6.7.6", "global int *p", "int *p"),
    make_parameter_case("a private pointer", "6.7.6", "local int *p", "private int *p"),
    make_parameter_case("a pointer to a pointer", "6.11", "global int *p", "global int *global *p", until="1.2"),
    *(
        make_parameter_case(name, "6.11", "uint x", f"{name} x")
        for name in ("bool", "size_t", "ptrdiff_t", "uintptr_t", "event_t")
    ),
    CompileErrorCase(
        "a struct with a bool", "6.11", "struct NAME { $ x; }; kernel void NAME(struct NAME s) {}", "char", "bool"
    ),
    CompileErrorCase(
        "a union with a size_t", "6.11", "union NAME { $ x; }; kernel void NAME(union NAME u) {}", "uint", "size_t"
    ),
]


def make_image_case(name, section, parameters, body, valid, invalid, **conditions):
    source = f"kernel void NAME(global float4 *v, sampler_t s, {parameters}) {{ {body} }}"
    return CompileErrorCase(name, section, source, valid, invalid, **IMAGES | conditions)


SAMPLE = "*v = read_imagef(a, s, (int2)(0));"
OPAQUE = [
    make_image_case("an image variable", "6.11", "image2d_t a", "$ b;", "int", "image2d_t"),
    make_image_case("assign to an image", "6.11", "image2d_t a, image2d_t b", "$" + SAMPLE, "", "a = b;"),
    make_image_case("a pointer to an image", "6.11", "image2d_t $", "", "a", "global *a"),
    make_image_case("an image in an address space", "6.11", "$ image2d_t a", SAMPLE, "", "local"),
    make_image_case("read a write-only image", "6.8", "$ image2d_t a", SAMPLE, "read_only", "write_only"),
    make_image_case(
        "write an image by default", "6.8", "$ image2d_t a", "write_imagef(a, (int2)(0), *v);", "write_only", ""
    ),
    make_image_case(
        "sample a read-write image",
        "6.8",
        "$ image2d_t a",
        SAMPLE,
        "read_only",
        "read_write",
        since="2.0",
        features="read_write_images",
    ),
    make_image_case("assign to a sampler", "6.11", "image2d_t a, sampler_t t", "$" + SAMPLE, "", "s = t;"),
    make_image_case("an array of samplers", "6.11", "int n", "$ t[2];", "int", "sampler_t"),
    *(
        CompileErrorCase(f"{name} as a member", "6.11", "struct NAME { $ x; };", "int", name, features=features)
        for name, features in (("image2d_t", "images"), ("sampler_t", "images"), ("event_t", ""))
    ),
    make_statement_case("an event in local memory", "6.11", "$ event_t e;", "private", "local"),
    make_statement_case("assign to an atomic", "6.15.12.9", "$ x; x = 1;", "int", "atomic_int", since="2.0"),
    CompileErrorCase(
        "a pipe as a variable", "6.15.16.1", "kernel void NAME(pipe int p) { $ int q; }", "", "pipe", **PIPES
    ),
    make_statement_case(
        "assign to a block", "6.14.5", "int (^b)(void) = ^{ return 1; }; $ *g = b();", "", "b = b;", **BLOCKS
    ),
    make_statement_case("a block without a value", "6.14.5", "int (^b)(void) $;", "= ^{ return 1; }", "", **BLOCKS),
]

LOOP = "for (int i = 0; i < *c; i++) g[i] = i;"
LANGUAGE = [
    *(
        make_statement_case(f"the type {name}", "6.3.4", "$ x;", "int", name)
        for name in ("bool2", "quad", "float5", "float4x4", "complex float")
    ),
    *(
        make_statement_case(f"a variable called {name}", "6.3.9", "int $ = *c; *g = $;", "plain", name)
        for name in ("global", "kernel", "read_only")
    ),
    make_statement_case("a half variable", "6.3.1.2", "$ x[2];", "short", "half", absent_feature="fp16"),
    make_statement_case(
        "load a half directly", "6.3.1.2", "*g = *(constant $ *)c;", "short", "half", absent_feature="fp16"
    ),
    CompileErrorCase(
        "a pointer to a function", "6.11", "int NAME_f(void); void NAME(void) { int $; }", "*p", "(*p)(void)"
    ),
    make_statement_case("restrict on a number", "6.11", "int $ x = *c; *g = x;", "const", "restrict"),
    make_statement_case("an alignment of three", "6.13.3", "int x __attribute__((aligned($))) = *c; *g = x;", "4", "3"),
    make_statement_case(
        "unroll by -1", "6.13.5", "__attribute__((opencl_unroll_hint($)))" + LOOP, "1", "-1", since="2.0"
    ),
    make_statement_case(
        "unroll by a variable", "6.13.5", "__attribute__((opencl_unroll_hint($)))" + LOOP, "2", "*c", since="2.0"
    ),
    make_statement_case(
        "unroll an if", "6.13.5", "__attribute__((opencl_unroll_hint)) $ (*g) --*g;", "while", "if", since="2.0"
    ),
    CompileErrorCase("#error", "6.12", "#if $\n#error stop\n#endif\nkernel void NAME(void) {}", "0", "1"),
    *(
        CompileErrorCase(
            name, "6.12.1", f"#pragma OPENCL EXTENSION {what} : $\nkernel void NAME(void) {{}}", "disable", "enable"
        )
        for name, what in (("enable all extensions", "all"), ("enable an unknown extension", "cl_piglit_unknown"))
    ),
]


@python_test("Signatures")
def check_signatures(cl):
    check_compile_errors(cl, SIGNATURES)


@python_test("Opaque types")
def check_opaque_types(cl):
    check_compile_errors(cl, OPAQUE)


@python_test("Reserved names and other rules")
def check_language_rules(cl):
    check_compile_errors(cl, LANGUAGE)
