"""Blocks that a kernel calls directly (OpenCL C 6.14)."""

import numpy as np

from piglit_cl import Requires, python_test

from ._kernel_cases import GROUP_COUNT, KernelCase, run_kernel_cases

TEMPLATE = """
{declarations}
kernel void NAME(global uint *out, global const uint *in)
{{
    uint x = in[get_global_id(0)], r;
    {body}
    out[get_global_id(0)] = r;
}}
"""
#: By name: statements that set `r` from `x`, their model, and optional program-scope declarations.
CASES = {
    "parameters": (
        "uint (^f)(uint, uchar) = ^(uint a, uchar b) { return 3 * a + b; }; r = f(x, x);",
        lambda x: 3 * x + x % 256,
    ),
    "literal": ("r = ^(uint a) { return a ^ x >> 1; }(5);", lambda x: 5 ^ x >> 1),
    "capture is a copy": ("uint (^f)(void) = ^{ return x; }; x = ~x; r = 2 * f() + x;", lambda x: 2 * x + ~x),
    "captured struct and vector": (
        "struct { char tag; uint4 v; } s = {3, x + (uint4)(0, 1, 2, 3)}; r = ^{ return s.tag * s.v.z; }();",
        lambda x: 3 * (x + 2),
    ),
    "captured pointers": (
        "local uint tile[N]; local uint *l = tile + get_local_id(0); uint *p = &r;"
        " ^{ *l = in[get_global_id(0)]; *p = 7; }(); barrier(CLK_LOCAL_MEM_FENCE); r += tile[N - 1 - get_local_id(0)];",
        lambda x: 7 + x[::-1],
    ),
    "nested blocks": (
        "uint (^f)(uint) = ^(uint a) { uint (^g)(uint) = ^(uint b) { return a * b + x; }; return g(3) + g(4); };"
        " r = f(x >> 4);",
        lambda x: 7 * (x >> 4) + 2 * x,
    ),
    "calls in a divergent loop": (
        "uint (^f)(uint) = ^(uint a) { return a + x; }; r = 1; for (uint i = 0; i < x % 4; i++) r = f(r);",
        lambda x: 1 + x % 4 * x,
    ),
    "struct result": (
        "NAME_t (^f)(void) = ^{ NAME_t s = {x, x >> 3}; return s; }; r = f().a - f().b;",
        lambda x: x - (x >> 3),
        "typedef struct { uint a, b; } NAME_t;",
    ),
    "program scope": ("r = NAME_f(x);", np.invert, "uint (^const NAME_f)(uint) = ^(uint a) { return ~a; };"),
}
#: Like CASES, for the statements in which a block is defined or called, and for the data that it accesses.
CONTEXT_CASES = {
    "for clauses": (
        "uint (^f)(uint) = ^(uint a) { return a + x % 3 + 1; }; r = 0; for (uint i = f(0); i < f(6); i = f(i)) r += i;",
        lambda x: np.choose(x % 3, [21, 12, 9]),
    ),
    "while and do": (
        "r = 0; while (^{ return r < x % 8; }()) r = ^{ return r + 1; }(); do r = ^{ return r + 5; }(); while (r < 9);",
        lambda x: x % 8 + np.where(x % 8 < 4, 10, 5),
    ),
    "if and conditional operator": (
        "uint (^f)(uint) = ^(uint a) { return x & a; };"
        " if (f(1)) { uint (^g)(void) = ^{ return ~x; }; r = g(); } else r = f(2) ? x & 0xf0 : x & 0xf00;",
        lambda x: np.where(x & 1, ~x, np.where(x & 2, x & 0xF0, x & 0xF00)),
    ),
    "switch": (
        "uint (^f)(uint) = ^(uint a) { return x % a; };"
        " switch (f(3)) { case 0: r = f(7); break; case 1: { r = ^{ return x; }(); break; } default: r = f(11); }",
        lambda x: np.choose(x % 3, [x % 7, x, x % 11]),
    ),
    "in a function": (
        "r = NAME_f(x);",
        lambda x: 5 * x,
        "uint NAME_f(uint a) { { uint (^f)(uint) = ^(uint b) { return a * b; }; { return f(5); } } }",
    ),
    "typedefs": (
        "typedef uint (^unary)(uint); unary f = ^(uint a) { return a + x; }; r = NAME_g(x);"
        " for (uint i = 0; i < 2; i++) { NAME_t g = ^(uint a) { return a * i; }; if (x & 1) r += g(f(1)); }",
        lambda x: ~x + (x & 1) * (x + 1),
        "typedef uint (^NAME_t)(uint); const NAME_t NAME_g = ^(uint a) { return ~a; };",
    ),
    "constant and volatile data": (
        "volatile uint v = x; const uint c = x >> 2; r = ^{ return v + c * NAME_table[x & 1]; }();",
        lambda x: x + (x >> 2) * (3 + 4 * (x & 1)),
        "constant uint NAME_table[2] = {3, 7};",
    ),
    "struct, union and enum parameters": (
        "NAME_t s = {2, x}; union NAME_u u; u.word = x >> 1;"
        " r = ^(NAME_t a, union NAME_u b, enum NAME_e c, float d) { return a.tag * a.word + b.word + c + (uint)d; }"
        "(s, u, NAME_nine, 4.5f);",
        lambda x: 2 * x + (x >> 1) + 13,
        "typedef struct { char tag; uint word; } NAME_t; union NAME_u { uint word; float real; };"
        " enum NAME_e { NAME_nine = 9 };",
    ),
    "pointer parameters": (
        "^(uint *p, global const uint *g, constant uint *c) { *p = g[get_global_id(0)] * *c; }(&r, in, &NAME_c);",
        lambda x: 11 * x,
        "constant uint NAME_c = 11;",
    ),
    "empty block": ("r = x; ^{}();", lambda x: x),
    "builtins and a barrier": (
        "local uint tile[N]; local uint *l = tile; r = ^{ l[get_local_id(0)] = rotate(x, 1u);"
        " barrier(CLK_LOCAL_MEM_FENCE); return l[N - 1 - get_local_id(0)]; }();",
        lambda x: 2 * x[::-1],
    ),
    "program-scope variable": (
        "r = ^(global uint *p) { p[get_global_id(0)] = x; return NAME_v[get_global_id(0)] + NAME_w; }(NAME_v);",
        lambda x: x + 6,
        f"global uint NAME_v[{GROUP_COUNT} * N], NAME_w = 6;",
    ),
}


def create_case(name, body, model, declarations=""):
    return KernelCase(name, TEMPLATE.format(declarations=declarations, body=body), model, (8,))


@python_test("Block calls", requires=Requires(version="2.0", features="device_enqueue"))
def check_block_calls(cl):
    run_kernel_cases(cl, [create_case(name, *fields) for name, fields in CASES.items()], "2.0")


@python_test("Block calls in each context", requires=Requires(version="2.0", features="device_enqueue"))
def check_block_contexts(cl):
    """A device with device-side enqueue also has program-scope variables (OpenCL C 6.2.1)."""
    run_kernel_cases(cl, [create_case(name, *fields) for name, fields in CONTEXT_CASES.items()], "2.0")
