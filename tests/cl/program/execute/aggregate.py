"""Structs, unions and arrays, with constant and dynamic indices (C99 6.5.2 and 6.7.8, OpenCL C 6.4.4.1)."""

import sys

from piglit_cl import python_test
from piglit_cl.testing.c_integers import mix_words, to_signed

from ._function_table import FunctionTable

NESTED = FunctionTable(
    shared="""
typedef struct { uchar tag; ushort parts[3]; uint word; } Leaf;
typedef struct { uchar head; Leaf leaves[3]; uint3 vector; uchar tail; } Tree;
typedef struct { uint cells[3][5]; } Grid;
typedef union { uint words[2]; ushort halves[4]; uchar bytes[8]; float real; uint2 pair; } Overlay;
typedef struct { uint kind; union { struct { uchar low; uint high; } two; ushort four[4]; } as; } Variant;
typedef struct __attribute__((packed)) { uchar first; uint second; ushort third; } Packed;
typedef struct { Packed items[3]; } PackedRow;

void init(SPACE Tree *tree, uint seed)
{
    tree->head = seed;
    for (uint i = 0; i < 3; i++) {
        tree->leaves[i].tag = seed + i;
        tree->leaves[i].word = seed * (i + 2);
        for (uint j = 0; j < 3; j++) tree->leaves[i].parts[j] = seed >> (3 * i + j);
    }
    tree->vector = (uint3)(seed + 1, seed + 2, seed + 3);
    tree->tail = ~seed;
}

uint digest(SPACE const Leaf *leaf)
{
    return MIX(MIX(MIX(MIX(leaf->tag, leaf->parts[0]), leaf->parts[1]), leaf->parts[2]), leaf->word);
}
"""
)


def get_leaf(seed, i):
    """Return the members of `leaves[i]` after `init(tree, seed)`, in declaration order."""
    return [(seed + i) % 256, *((seed >> 3 * i + j) % 65536 for j in range(3)), seed * (i + 2)]


def pack_words(*words):
    return bytearray(b"".join(word.to_bytes(4, sys.byteorder) for word in words))


def unpack_integer(data):
    return int.from_bytes(data, sys.byteorder)


NESTED.case(
    "constant indices",
    "init(m, a); return MIX(MIX(MIX(m->head, m->leaves[2].parts[1]), m->vector.z), m->tail);",
    memory="Tree",
)(lambda a: mix_words(a % 256, get_leaf(a, 2)[2], a + 3, ~a % 256))
NESTED.case("dynamic read", "init(m, a); return m->leaves[b % 3].parts[c % 3];", memory="Tree")(
    lambda a, b, c: get_leaf(a, b % 3)[1 + c % 3]
)
NESTED.case(
    "dynamic write",
    "init(m, a); m->leaves[b % 3].parts[c % 3] = d; return digest(&m->leaves[1]);",
    memory="Tree",
)(
    lambda a, b, c, d: mix_words(
        *(d % 65536 if (b % 3, c % 3 + 1) == (1, i) else x for i, x in enumerate(get_leaf(a, 1)))
    )
)
NESTED.case(
    "member assigned to a member",
    "init(m, a); m->leaves[b % 3] = m->leaves[c % 3]; return digest(m->leaves + d % 3);",
    memory="Tree",
)(lambda a, b, c, d: mix_words(*get_leaf(a, c % 3 if b % 3 == d % 3 else d % 3)))
NESTED.case(
    "copy is independent",
    "init(m, a); Tree copy = *m; init(m, b); copy.vector.y = m->tail; *m = copy;"
    " return MIX(MIX(digest(m->leaves + c % 3), m->vector.y), m->vector.z);",
    memory="Tree",
)(lambda a, b, c: mix_words(*get_leaf(a, c % 3), ~b % 256, a + 3))
NESTED.case(
    "?: chooses a struct",
    "init(m, a); Leaf chosen = b & 1 ? m->leaves[0] : m->leaves[2]; return MIX(chosen.parts[c % 3], chosen.word);",
    memory="Tree",
)(lambda a, b, c: mix_words(*(get_leaf(a, 0 if b & 1 else 2)[i] for i in (1 + c % 3, 4))))
NESTED.case(
    "negative index and pointer difference",
    "init(m, a); SPACE Leaf *end = m->leaves + 3, *p = &end[-1 - (int)(b % 3)]; return MIX(p->word, p - end);",
    memory="Tree",
)(lambda a, b: mix_words(get_leaf(a, 2 - b % 3)[4], -1 - b % 3))
NESTED.case(
    "pointer to a row",
    "for (uint i = 0; i < 15; i++) m->cells[i / 5][i % 5] = a * i; SPACE uint (*row)[5] = m->cells + b % 3;"
    " (*row)[c % 5] += d; return MIX(m->cells[b % 3][c % 5], m->cells[1][2]);",
    memory="Grid",
)(lambda a, b, c, d: mix_words(a * (b % 3 * 5 + c % 5) + d, 7 * a + d * (b % 3 == 1 and c % 5 == 2)))
NESTED.case("union read in halves", "m->pair = (uint2)(a, b); return m->halves[c & 3];", memory="Overlay")(
    lambda a, b, c: unpack_integer(pack_words(a, b)[c % 4 * 2 :][:2])
)
NESTED.case(
    "union written in bytes",
    "for (uint i = 0; i < 8; i++) m->bytes[i] = a >> i; return m->words[b & 1];",
    memory="Overlay",
)(lambda a, b: unpack_integer(bytes(a >> b % 2 * 4 + i & 255 for i in range(4))))
NESTED.case("union of float and uint", "m->words[0] = 0x4b000000 | a >> 9; return m->real;", memory="Overlay")(
    lambda a: 2**23 + (a >> 9)
)
NESTED.case(
    "copy of a union keeps bytes that pad another member",
    "Variant v; v.kind = c; for (uint i = 0; i < 4; i++) v.as.four[i] = a >> i; *m = v;"
    " return MIX(m->kind, m->as.four[b & 3]);",
    memory="Variant",
)(lambda a, b, c: mix_words(c, (a >> b % 4) % 65536))
NESTED.case(
    "packed structs",
    "for (uint i = 0; i < 3; i++) { m->items[i].second = a + i; m->items[i].first = b; m->items[i].third = c; }"
    " Packed p = m->items[d % 3]; return MIX(MIX(MIX(p.first, p.second), p.third), sizeof *m);",
    memory="PackedRow",
)(lambda a, b, c, d: mix_words(b % 256, a + d % 3, c % 65536, 21))

ARRAYS = FunctionTable()
for element, lane, bits in [
    ("uchar", "", 8),
    ("ushort", "", 16),
    ("uint", "", 32),
    ("uchar3", ".z", 8),
    ("uint2", ".y", 32),
    ("uint3", ".z", 32),
    ("uint4", ".w", 32),
]:
    ARRAYS.case(
        f"array of {element}",
        f"{element} x[5]; for (uint i = 0; i < 5; i++) x[i] = ({element})(a >> i); x[b % 5]{lane} = d;"
        f" return MIX(x[c % 5]{lane}, x[4]{lane and '.x'});",
    )(
        lambda a, b, c, d, lane=lane, bits=bits: mix_words(
            (d if b % 5 == c % 5 else a >> c % 5) % 2**bits, (d if b % 5 == 4 and not lane else a >> 4) % 2**bits
        )
    )
for name, body, model in [
    (
        "large array",
        "uint x[300]; for (uint i = 0; i < 300; i++) x[i * 7 % 300] = a + i; return x[b % 300];",
        lambda a, b: a + b * pow(7, -1, 300) % 300,
    ),
    (
        "several arrays",
        "char x[3] = {S8(a), S8(b), S8(c)}; uint y[3] = {a, b, c}; short z[3] = {S16(c), S16(b), S16(a)};"
        " y[d % 3] = 0; return MIX(MIX(x[d % 3], y[1]), z[d % 3]);",
        lambda a, b, c, d: mix_words(to_signed([a, b, c][d % 3], 8), b * (d % 3 != 1), to_signed([c, b, a][d % 3], 16)),
    ),
    (
        "index from an array",
        "uchar next[5] = {3, 0, 4, 2, 1}; uint x[5] = {a, b, c, 7, 9}; return x[next[next[d % 5]]];",
        lambda a, b, c, d: [c, 7, b, 9, a][d % 5],
    ),
    (
        "array in a branch",
        "if (a & 1) { uint x[3] = {b, c, 1}; return x[d % 3]; } else { ushort y[2] = {c, b}; return y[d & 1]; }",
        lambda a, b, c, d: [b, c, 1][d % 3] if a & 1 else [c, b][d & 1] % 65536,
    ),
    (
        "initialised on each iteration",
        "for (uint i = 0; i < 3; i++) { uint x[4] = {0}; x[a >> 2 * i & 3] = i + 1; c = MIX(c, x[b & 3]); } return c;",
        lambda a, b, c: mix_words(c, *((i + 1) * (a >> 2 * i & 3 == b & 3) for i in range(3))),
    ),
    (
        "partial initialiser",
        "uint x[3][3] = {{a}, {b, c}}; return x[d % 3][d / 3 % 3];",
        lambda a, b, c, d: [a, b, 0, 0, c, 0, 0, 0, 0][d % 9],
    ),
    (
        "designated initialiser",
        "struct { uint x, y[4]; } s = {.y[2] = a, b, .x = c}; return MIX(s.x, s.y[d & 3]);",
        lambda a, b, c, d: mix_words(c, [0, 0, a, b][d & 3]),
    ),
    ("compound literal", "return (uint[]){a, b, c}[d % 3];", lambda a, b, c, d: [a, b, c][d % 3]),
    (
        "array of pointers",
        "uint *p[3] = {&c, &a, &b}; *p[d % 3] += 5; return MIX(MIX(c, a), b);",
        lambda a, b, c, d: mix_words(*(x + 5 * (d % 3 == i) for i, x in enumerate([c, a, b]))),
    ),
    (
        "vectors are aligned to their size",
        "uchar odd[3] = {a, b, c}; uint16 x[2] = {(uint16)(a), (uint16)(b)};"
        " volatile uintptr_t address = (uintptr_t)x; return MIX(MIX(address % 64, x[d & 1].s9), odd[d % 3]);",
        lambda a, b, c, d: mix_words(0, [a, b][d & 1], [a, b, c][d % 3] % 256),
    ),
]:
    ARRAYS.case(name, body)(model)


@python_test("Aggregate in private memory")
def check_private_aggregates(cl):
    NESTED.run(cl, space="private")


@python_test("Aggregate in local memory")
def check_local_aggregates(cl):
    NESTED.run(cl, space="local")


@python_test("Aggregate in global memory")
def check_global_aggregates(cl):
    NESTED.run(cl, space="global")


@python_test("Aggregate private arrays")
def check_private_arrays(cl):
    ARRAYS.run(cl)
