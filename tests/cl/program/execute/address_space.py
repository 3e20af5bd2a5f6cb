"""Loads, stores and variables in the named address spaces (OpenCL C 6.7), and aliasing (6.3.8)."""

import sys

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.numeric.types import SCALARS
from piglit_cl.testing.c_integers import mix_words, to_signed
from piglit_cl.testing.ndrange import fit_local_size
from piglit_cl.testing.operands import generate_values

from ._function_table import FunctionTable
from ._fused_kernel import run_fused

ITEM_COUNT = 64

# Each variable may count as a constant argument, of which the embedded profile guarantees four.
CONSTANTS = FunctionTable()
CONSTANTS.add_expression(
    "array of short",
    "MIX(steps[a % 5], steps[3])",
    lambda a: mix_words([-32768, 7, -1, 300, 0][a % 5], 300),
    helpers="constant short steps[5] = {-32768, 7, -1, 300};",
)
CONSTANTS.case(
    "nested structs",
    "Entry e = entries[a & 1]; return MIX(MIX(MIX(e.tag, e.lanes.z), 4 * e.weights[b & 1]), entries[c & 1].lanes.y);",
    helpers="""typedef struct { char tag; uint3 lanes; float weights[2]; } Entry;
constant Entry entries[] = {{-3, (uint3)(1, 2, 3), {0.25f, 8.0f}}, {'q', (uint3)(40, 50, 60), {1.5f, 0.75f}}};""",
)(lambda a, b, c: mix_words(*[(-3, 3), (ord("q"), 60)][a & 1], [[1, 32], [6, 3]][a & 1][b & 1], [2, 50][c & 1]))
CONSTANTS.add_expression(
    "string",
    "text[a % sizeof text]",
    lambda a: b"a\tb\x7f\\\0"[a % 6],
    helpers=r'constant char text[] = "a\tb" "\177\\";',
)
CONSTANTS.case(
    "pointers into an array",
    "constant uint *p = a & 1 ? grid[1] : &grid[0][1]; return p[b & 1];",
    helpers="constant uint grid[2][3] = {{11, 12, 13}, {1 << 20, 7 * 6, 0}};",
)(lambda a, b: [[12, 13], [2**20, 42]][a & 1][b & 1])

ALIASING = FunctionTable(
    shared="""
typedef struct { uint x[8]; } Words;
void fill(SPACE Words *m, uint seed) { for (uint i = 0; i < 8; i++) m->x[i] = seed + i; }
"""
)


def replace_byte(word, index, value):
    data = bytearray(word.to_bytes(4, sys.byteorder))
    data[index] = value % 256
    return int.from_bytes(data, sys.byteorder)


for name, body, model in [
    (
        "store after store",
        "SPACE uint *p = m->x + (a & 1), *q = m->x + (b & 1); *p = c; *q = d; return *p;",
        lambda a, b, c, d: c if (a ^ b) & 1 else d,
    ),
    (
        "load again after a store",
        "fill(m, a); uint old = m->x[b & 1]; m->x[c & 1] = d; return MIX(old, m->x[b & 1]);",
        lambda a, b, c, d: mix_words(a + b % 2, a + b % 2 if (b ^ c) & 1 else d),
    ),
    (
        "uchar aliases uint",
        "m->x[0] = a; ((SPACE uchar *)m)[b & 3] = c; return m->x[0];",
        lambda a, b, c: replace_byte(a, b & 3, c),
    ),
    (
        "int aliases uint",
        "fill(m, a); *(SPACE int *)&m->x[c & 1] = sb; return m->x[1];",
        lambda a, b, c: b if c & 1 else a + 1,
    ),
    (
        "overlapping copy forward",
        "fill(m, a); uint gap = 1 + b % 3; for (uint i = 0; i < 5; i++) m->x[i + gap] = m->x[i]; return m->x[c % 6];",
        lambda a, b, c: a + c % 6 % (1 + b % 3),
    ),
    (
        "loop changes its own bound",
        "fill(m, 4); uint n = 0; for (; n < m->x[0]; n++) m->x[a & 1]--; return n;",
        lambda a: 4 if a & 1 else 2,
    ),
    (
        "sum kept in an element",
        "fill(m, a); for (uint i = 0; i < 4; i++) m->x[b & 7] += m->x[i]; return m->x[b & 7];",
        lambda a, b: a + b % 8 + sum(a + i for i in range(4)) + (sum(a + i for i in range(b % 8)) if b % 8 < 4 else 0),
    ),
    (
        "volatile",
        "volatile SPACE uint *p = m->x; p[0] = a; p[1] = b; p[c & 1] += d; p[0]++; a = p[0]; return MIX(a, p[1]);",
        lambda a, b, c, d: mix_words(a + 1, b + d) if c & 1 else mix_words(a + d + 1, b),
    ),
    (
        "volatile narrow values",
        "volatile SPACE char *p = (SPACE char *)m; p[0] = S8(a); p[1] = S8(b); a = p[0]; return MIX(a, p[1]);",
        lambda a, b: mix_words(to_signed(a, 8), to_signed(b, 8)),
    ),
    (
        "pointer through an integer",
        "fill(m, a); volatile uintptr_t address = (uintptr_t)&m->x[b & 7]; *(SPACE uint *)address = c;"
        " return m->x[d & 7];",
        lambda a, b, c, d: a + d % 8 if (b ^ d) & 7 else c,
    ),
    (
        "order of pointers",
        "SPACE uint *p = m->x + (a & 7), *q = m->x + b % 9; return 4 * (p < q) + 2 * (p == q) + (p != 0);",
        lambda a, b: 4 * (a % 8 < b % 9) + 2 * (a % 8 == b % 9) + 1,
    ),
]:
    ALIASING.case(name, body, memory="Words")(model)


@python_test("Address space constant variables")
def check_constant_variables(cl):
    CONSTANTS.run(cl)


@python_test("Address space aliasing in private memory")
def check_private_aliasing(cl):
    ALIASING.run(cl, space="private")


@python_test("Address space aliasing in local memory")
def check_local_aliasing(cl):
    ALIASING.run(cl, space="local")


@python_test("Address space aliasing in global memory")
def check_global_aliasing(cl):
    ALIASING.run(cl, space="global")


NARROW_TYPES = ("char", "uchar", "short", "ushort")


@python_test("Address space sub-word loads", requires=Requires(version="1.1"))
def check_sub_word_loads(cl):
    """A narrow value is extended to 32 bits, and packed into each half of a word without changing the other half."""
    data, words = generate_values(cl.rng, np.uint8, 2 * ITEM_COUNT), generate_values(cl.rng, np.uint32, ITEM_COUNT)
    order = cl.rng.permutation(ITEM_COUNT).astype(np.uint32)
    cases = {
        f"{space} {element}": (space, element)
        for space in ("global", "constant", "local", "private")
        for element in NARROW_TYPES
    }

    def launch_cases(names):
        blocks = []
        for k, name in enumerate(names):
            space, element = cases[name]
            from_global = f"((global const {element} *)in)"
            setup = {
                "global": f"global const {element} *p = {from_global} + index;",
                "constant": f"constant {element} *p = (constant {element} *)table + index;",
                "local": f"local {element} *p = shared{k} + get_local_id(0); *p = {from_global}[index];",
                "private": f"{element} x[4]; private {element} *p = x + index % 4; *p = {from_global}[index];",
            }[space]
            blocks.append(f"""{f"local {element} shared{k}[16];" if space == "local" else ""}
    {{ {setup} volatile {space} const {element} *v = p; global uint *dst = out + {3 * k * ITEM_COUNT} + 3 * i;
      dst[0] = *v; dst[1] = (word & 0xffff0000) | (ushort)*v; dst[2] = (word & 0xffff) | (uint)*v << 16; }}""")
        program = cl.build(f"""
kernel void loads(global const uchar *in, constant uchar *table, global const uint *words, global const uint *order,
                  global uint *out)
{{ size_t i = get_global_id(0); uint word = words[i], index = order[i]; {"".join(blocks)} }}""")
        out = cl.output(np.uint32, len(names) * ITEM_COUNT * 3)
        buffers = map(cl.buffer, (data, data, words, order))
        (local_size,) = fit_local_size(cl, program, "loads", [16], "power_of_two")
        cl.launch(program, "loads", *buffers, out, global_size=[ITEM_COUNT], local_size=[local_size])
        return out.read().reshape(len(names), ITEM_COUNT, 3)

    def check_case(name, actual):
        value = data.view(SCALARS[cases[name][1]].dtype)[order].astype(np.uint32)
        cl.check_equal(actual[:, 0], value, "extended")
        cl.check_equal(actual[:, 1], words & 0xFFFF0000 | value & 0xFFFF, "in the lower half")
        cl.check_equal(actual[:, 2], words & 0xFFFF | value << 16, "in the upper half")

    run_fused(cl, list(cases), launch_cases, check_case)


@python_test("Address space sub-word stores", requires=Requires(version="1.1"))
def check_sub_word_stores(cl):
    """Work-items store parts of words to adjacent elements. An element with no store keeps its initial value."""
    words, initial = generate_values(cl.rng, np.uint32, (2, ITEM_COUNT))
    cases = {
        f"{space} {element} from bit {shift}": (space, element, shift)
        for space in ("global", "local", "private")
        for element, shift in [("uchar", 0), ("uchar", 16), ("uchar", 24), ("ushort", 0), ("ushort", 16)]
    }

    def launch_cases(names):
        blocks = []
        for k, name in enumerate(names):
            space, element, shift = cases[name]
            target = f"((global {element} *)(out + {k * ITEM_COUNT}))[i]"
            blocks.append(
                {
                    "global": f"if (word & 256) {target} = word >> {shift};",
                    "local": f"local {element} x{k}[16]; x{k}[lid] = {target};"
                    f" if (word & 256) x{k}[lid] = word >> {shift};"
                    f" barrier(CLK_LOCAL_MEM_FENCE); {target} = x{k}[lid];",
                    "private": f"{element} x{k}[2] = {{{target}, 0}}; x{k}[!(word & 256)] = word >> {shift};"
                    f" {target} = x{k}[0];",
                }[space]
            )
        program = cl.build(f"""
kernel void stores(global const uint *words, global uint *out)
{{ size_t i = get_global_id(0), lid = get_local_id(0); uint word = words[i]; {" ".join(blocks)} }}""")
        out = cl.guarded(np.tile(initial, len(names)))
        (local_size,) = fit_local_size(cl, program, "stores", [16], "power_of_two")
        cl.launch(program, "stores", cl.buffer(words), out, global_size=[ITEM_COUNT], local_size=[local_size])
        return out.read().reshape(len(names), ITEM_COUNT)

    def check_case(name, actual):
        _, element, shift = cases[name]
        expected = initial.copy().view(SCALARS[element].dtype)
        expected[:ITEM_COUNT] = np.where(words & 256, (words >> shift).astype(expected.dtype), expected[:ITEM_COUNT])
        cl.check_equal(actual.view(expected.dtype), expected, "elements")

    run_fused(cl, list(cases), launch_cases, check_case)


PROGRAM_SCOPE = """
global uint zeroed[64];
uint counters[64] = {5, 6, 7};
global struct { char tag; uint3 lanes; } record = {-2, (uint3)(10, 20, 30)};
global uint *global cursor = &counters[2];

uint count_call(size_t i) { static global uint calls[64]; return calls[i]++; }

kernel void observe(global uint *out)
{
    size_t i = get_global_id(0);
    out[i] = zeroed[i];
    out[64 + i] = counters[i];
    out[128 + i] = record.tag + record.lanes.z;
    out[192 + i] = *cursor;
    out[256 + i] = count_call(i);
}

kernel void change(global const uint *in)
{
    size_t i = get_global_id(0);
    zeroed[i] = in[i];
    counters[i] += in[i];
    if (i == 9) {
        record.lanes.z = in[i];
        cursor = &zeroed[in[i] % 64];
    }
}
"""


@python_test("Address space program-scope variables", requires=Requires(features="program_scope_global_variables"))
def check_program_scope_variables(cl):
    """Program-scope variables start with their initialiser or zero, and keep their values between launches."""
    program = cl.build(PROGRAM_SCOPE, language="2.0")
    data = generate_values(cl.rng, np.uint32, 64)
    counters = np.pad(np.uint32([5, 6, 7]), (0, 61))

    def check_variables(phase, *expected):
        out = cl.output(np.uint32, 5 * 64)
        cl.launch(program, "observe", out, global_size=[64])
        names = ("zeroed", "counters", "record", "*cursor", "static variable")
        for name, actual, values in zip(names, out.read().reshape(5, 64), expected):
            cl.check_equal(actual, values, f"{name} {phase}")

    check_variables("before the change", 0, counters, 28, 7, 0)
    cl.launch(program, "change", cl.buffer(data), global_size=[64])
    check_variables("after the change", data, counters + data, (int(data[9]) - 2) % 2**32, data[data[9] % 64], 1)
