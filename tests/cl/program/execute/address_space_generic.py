"""The generic address space (OpenCL C 6.7.5) and its functions (6.15.10)."""

from piglit_cl import Requires, python_test
from piglit_cl.testing.c_integers import mix_words, to_signed

from ._function_table import FunctionTable

#: `p` is `m` if `a` is odd, and points to a private object otherwise, so its address space is known only at run time.
SELECT_POINTER = "Cell priv; Cell *p = a & 1 ? (Cell *)m : &priv; "
GENERIC = FunctionTable(
    shared="""
typedef struct { uint words[4]; char bytes[4]; ushort halves[2]; uint4 vector; } Cell;

void fill(Cell *p, uint seed)
{
    for (uint i = 0; i < 4; i++) {
        p->words[i] = seed + i;
        p->bytes[i] = S8(seed >> i);
    }
    p->halves[0] = seed;
    p->halves[1] = seed >> 16;
    p->vector = seed * (uint4)(2, 3, 4, 5);
}
"""
)
for name, body, model in [
    (
        "store reaches the named pointer",
        "fill(m, b); fill(p, c); return m->words[d & 3];",
        lambda a, b, c, d: (c if a & 1 else b) + d % 4,
    ),
    (
        "narrow and vector loads",
        "fill(m, b); fill(&priv, c); return MIX(MIX(p->bytes[d & 3], p->halves[d & 1]), p->vector.w);",
        lambda a, b, c, d: hash_loaded_values(b if a & 1 else c, d),
    ),
    (
        "struct copy",
        "Cell other; fill(&other, b); fill(m, c); *p = other; return m->words[d & 3];",
        lambda a, b, c, d: (b if a & 1 else c) + d % 4,
    ),
    (
        "cast back",
        "fill(p, b); return a & 1 ? ((SPACE Cell *)p)->words[c & 3] : ((private Cell *)p)->words[d & 3];",
        lambda a, b, c, d: b + (c if a & 1 else d) % 4,
    ),
    ("comparison", "return 2 * (p == m) + (p == &priv);", lambda a: 2 if a & 1 else 1),
    ("difference", "return &p->words[b & 3] - &p->words[c & 3];", lambda b, c: b % 4 - c % 4),
    (
        "null stays null",
        "SPACE Cell *named = b & 1 ? m : NULL; p = named; return 2 * (p == NULL) + ((SPACE Cell *)p == NULL);",
        lambda b: 0 if b & 1 else 3,
    ),
    (
        "pointers trade places in a loop",
        "fill(m, 0); fill(&priv, 0); Cell *q = a & 1 ? &priv : (Cell *)m; for (uint n = b & 7; n;"
        " n--) { p->words[0] += c; Cell *t = p; p = q; q = t; } return m->words[0];",
        lambda a, b, c: (b % 8 + a % 2) // 2 * c,
    ),
    (
        "pointer kept in memory",
        "fill(m, b); fill(&priv, c); Cell *volatile saved[2] = {&priv, m}; return saved[d & 1]->words[0];",
        lambda b, c, d: b if d & 1 else c,
    ),
    (
        "through an integer",
        "fill(p, b); volatile uintptr_t address = (uintptr_t)p; return ((Cell *)address)->words[c & 3];",
        lambda b, c: b + c % 4,
    ),
    # Any valid fence value is accepted.
    (
        "get_fence",
        "uint flags = get_fence(p->words) | get_fence((const uint *)p->words);"
        " return b + (flags & ~(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE));",
        lambda b: b,
    ),
]:
    GENERIC.case(name, SELECT_POINTER + body, memory="Cell")(model)


def hash_loaded_values(seed, index):
    return mix_words(to_signed(seed >> index % 4, 8), (seed >> index % 2 * 16) % 65536, 5 * seed)


def run_cases(cl, space):
    """Run GENERIC, and the cases for to_global, to_local and to_private, with `m` in the address space `space`.

    A conversion to the object's address space must succeed. One to another space returns NULL unless the function "can
    cast" the pointer, which the specification does not define. With flat memory it can, so both results are accepted.
    """
    table = FunctionTable(shared=GENERIC.shared)
    table.cases.update(GENERIC.cases)
    for target in ("global", "local", "private"):
        for const in ("", "const "):
            # `a` selects whether `p` points into `target`. The volatile `choice` prevents constant folding.
            for relation, spaces in (("in", {target}), ("outside", {space, "private"} - {target})):
                if not spaces <= {space, "private"}:
                    continue
                selection = "" if len(spaces) == 2 else "a |= 1;" if space in spaces else "a &= ~1u;"
                table.case(
                    f"to_{target} of a {const}pointer {relation} that space",
                    f"volatile uint choice; {selection} choice = a; a = choice; {SELECT_POINTER} fill(p, b);"
                    f" {const}uint *word = p->words + (d & 3); {const}{target} uint *named = to_{target}(word);"
                    + (" return named ? *named : ~b;" if relation == "in" else " return !named || named == word;"),
                    memory="Cell",
                )((lambda b, d: b + d % 4) if relation == "in" else (lambda a: 1))
    table.run(cl, space=space, language="2.0")


@python_test("Address space generic over global", requires=Requires(features="generic_address_space"))
def check_generic_over_global(cl):
    run_cases(cl, "global")


@python_test("Address space generic over local", requires=Requires(features="generic_address_space"))
def check_generic_over_local(cl):
    run_cases(cl, "local")
