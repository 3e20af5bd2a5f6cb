"""Branches, loops, switches and jumps (C99 6.8), and the values that merge at control-flow joins."""

from piglit_cl import python_test
from piglit_cl.testing.c_integers import UINT_MAX, mix_words

from ._function_table import FunctionTable

FLOW = FunctionTable()
IRREDUCIBLE = FunctionTable()

FLOW.case(
    "else-if chain",
    "if (sa < -999) return b + 1; else if (sa < 0) return c ^ d; else if (a & 1) c *= 3; else c -= b; return c + d;",
)(lambda sa, b, c, d: b + 1 if sa < -999 else c ^ d if sa < 0 else c * 3 + d if sa & 1 else c - b + d)
FLOW.case("dangling else", "if (a & 1) if (a & 2) b += c; else b -= d; return b;")(
    lambda a, b, c, d: [b, b - d, b, b + c][a & 3]
)
FLOW.case("swap in a branch", "if (c < d) { uint t = a; a = b; b = t; } return MIX(a, b);")(
    lambda a, b, c, d: mix_words(b, a) if c < d else mix_words(a, b)
)
FLOW.case("division under its guard", "b &= 3; if (b) a /= b; return a;")(lambda a, b: a // (b & 3 or 1))
FLOW.case("swap in a loop", "for (uint n = c & 7; n; n--) { uint t = a; a = b; b = t; } return MIX(a, b);")(
    lambda a, b, c: mix_words(b, a) if c & 1 else mix_words(a, b)
)
FLOW.case(
    "value of the last iteration but one",
    "uint old, n = c & 7; do { old = a; a += b; } while (n--); return MIX(old, a);",
)(lambda a, b, c: mix_words(a + (c & 7) * b, a + (c & 7) * b + b))
FLOW.case("loop with a closed form", "for (uint i = 0; i < (b & 63); i++) a += i * i * c + i; return a;")(
    lambda a, b, c: a + sum(i * i * c + i for i in range(b & 63))
)
FLOW.case(
    "counter that wraps around",
    "for (uchar i = 250 + (a & 3); i != (b & 7); i++) c = MIX(c, i); return c;",
)(lambda a, b, c: mix_words(c, *range(250 + (a & 3), 256), *range(b & 7)))
FLOW.case(
    "signed counter with a variable step",
    "for (int i = a & 15; i > -(int)(b & 7); i -= 1 + (int)(c & 3)) d = MIX(d, i); return d;",
)(lambda a, b, c, d: mix_words(d, *range(a & 15, -(b & 7), -1 - (c & 3))))
FLOW.case(
    "counter read after a break",
    "uint i; for (i = 0; i < 20; i++) if ((a >> i & 7) == 5) break; return i;",
)(lambda a: next((i for i in range(20) if a >> i & 7 == 5), 20))
FLOW.case(
    "continue in do-while",
    "uint i = 0; do { if (a >> i & 1) continue; c = MIX(c, i); } while (++i < (b & 15)); return c;",
)(lambda a, b, c: mix_words(c, *(i for i in range(b & 15 or 1) if not a >> i & 1)))
FLOW.case(
    "bool carried out of a loop",
    "bool odd = false, seen = false; for (uint i = 0; i < (b & 7); i++) { seen = odd; if (a >> i & 1) odd = !odd; }"
    " return odd ? c + seen : d - seen;",
)(
    lambda a, b, c, d: (
        c + (a % 2 ** max((b & 7) - 1, 0)).bit_count() % 2
        if (a % 2 ** (b & 7)).bit_count() % 2
        else d - (a % 2 ** max((b & 7) - 1, 0)).bit_count() % 2
    )
)
FLOW.case(
    "switch to constants",
    "switch (a & 7) { case 0: return 17; case 1: return 3; case 2: return 250; case 4: return 9; case 5: return 77;"
    " case 6: return 1; } return 40;",
)(lambda a: [17, 3, 250, 40, 9, 77, 1, 40][a & 7])
FLOW.case(
    "sparse switch",
    "switch (sa) { case INT_MIN: return b; case -129: return c; case -1: return d; case 0: return b + c;"
    " case 65536: return c + d; case INT_MAX: return b + d; default: return ~b; }",
)(lambda sa, b, c, d: {-(2**31): b, -129: c, -1: d, 0: b + c, 65536: c + d, 2**31 - 1: b + d}.get(sa, ~b))
FLOW.case(
    "switch on a promoted char",
    "switch (S8(a | 0xfc)) { case -1: return b; case 254: return c; case -3: return d; } return 5;",
)(lambda a, b, d: [5, d, 5, b][a & 3])
FLOW.case(
    "fall through a default in the middle",
    "switch (a & 7) { case 3: b = MIX(b, 1); case 0: case 6: b = MIX(b, 2); default: b = MIX(b, 3);"
    " case 1: b = MIX(b, 4); break; case 5: b = MIX(b, 5); } return b;",
)(lambda a, b: mix_words(b, *{3: [1, 2, 3, 4], 0: [2, 3, 4], 6: [2, 3, 4], 1: [4], 5: [5]}.get(a & 7, [3, 4])))
FLOW.case(
    "nested switches",
    "switch (a & 3) { case 0: switch (b & 3) { case 1: c++; break; case 2: return d; default: c--; } c *= 3; break;"
    " case 2: c = ~c; } return c;",
)(lambda a, b, c, d: [[3 * c - 3, 3 * c + 3, d, 3 * c - 3][b & 3], c, ~c, c][a & 3])


@FLOW.case(
    "swaps in nested loops",
    """for (uint i = 0; i < (d & 3); i++) {
        for (uint j = 0; j < (d >> 2 & 3) + i; j++) { uint t = a; a = b; b = t + j; }
        uint t = b; b = c; c = t;
    }
    return MIX(MIX(a, b), c);""",
)
def _(a, b, c, d):
    for i in range(d & 3):
        for j in range((d >> 2 & 3) + i):
            a, b = b, a + j
        b, c = c, b
    return mix_words(a, b, c)


@FLOW.case(
    "break, continue and return in one loop",
    """for (uint i = 0; i < 10; i++, a >>= 3) {
        if ((a & 7) == 1) continue;
        b = MIX(b, i);
        if ((a & 7) == 2) break;
        if ((a & 7) == 3) return b ^ c;
        c += b;
    }
    return MIX(b, c);""",
)
def _(a, b, c):
    for i in range(10):
        action = a >> 3 * i & 7
        if action == 1:
            continue
        b = mix_words(b, i)
        if action == 2:
            break
        if action == 3:
            return b ^ c
        c += b
    return mix_words(b, c)


@FLOW.case(
    "goto out of nested loops",
    """uint i, j = 0;
    for (i = 0; i < 4; i++)
        for (j = 0; j <= i; j++) {
            if ((a >> (4 * i + j) & 7) == 6) goto found;
            if ((b >> (4 * i + j) & 3) == 0) break;
            c = MIX(c, j);
        }
    return c;
found:
    return MIX(MIX(c, i), j);""",
)
def _(a, b, c):
    for i in range(4):
        for j in range(i + 1):
            if a >> 4 * i + j & 7 == 6:
                return mix_words(c, i, j)
            if b >> 4 * i + j & 3 == 0:
                break
            c = mix_words(c, j)
    return c


@FLOW.case(
    "switch in a loop",
    """for (uint left = 8; left--; a >>= 3) {
        switch (a & 7) {
        case 0: b += c; continue;
        case 1: b ^= c; break;
        case 2: case 3: { uint t = b; b = c; c = t; } break;
        case 7: return b;
        }
        c++;
    }
    return MIX(b, c);""",
)
def _(a, b, c):
    for action in (a >> 3 * i & 7 for i in range(8)):
        if action == 7:
            return b
        b, c = {0: (b + c, c), 1: (b ^ c, c + 1), 2: (c, b + 1), 3: (c, b + 1)}.get(action, (b, c + 1))
    return mix_words(b, c)


@FLOW.case(
    "loop made of gotos",
    "a &= 0xffff; b &= 0xfff; again: if (!b) goto done; { uint t = a % b; a = b; b = t; } c++; goto again;"
    " done: return MIX(a, c);",
)
def _(a, b, c):
    a, b = a & 0xFFFF, b & 0xFFF
    while b:
        a, b, c = b, a % b, c + 1
    return mix_words(a, c)


@FLOW.case(
    "float and vector carried by a loop",
    """float sum = a & 255;
    uint2 pair = (uint2)(b, c);
    for (uint i = 0; i < (d & 7); i++) {
        if (a >> i & 1) pair = pair.yx; else sum += (float)(pair.x & 255);
        pair.y += i;
    }
    return MIX(MIX(pair.x, pair.y), sum);""",
)
def _(a, b, c, d):
    total = a & 255
    for i in range(d & 7):
        if a >> i & 1:
            b, c = c, b
        else:
            total += b & 255
        c += i
    return mix_words(b, c, total)


IRREDUCIBLE.case(
    "goto into a loop",
    "uint n = b & 7; if (a & 1) goto middle; do { c = MIX(c, 1); middle: c = MIX(c, 2); } while (n--); return c;",
)(lambda a, b, c: mix_words(c, *([1, 2] * (1 + (b & 7)))[a & 1 :]))
IRREDUCIBLE.case(
    "switch into a loop",
    "uint n = b & 3; switch (a % 3) { case 0: do { c = MIX(c, 0); case 1: c = MIX(c, 1); case 2: c = MIX(c, 2); }"
    " while (n--); } return c;",
)(lambda a, b, c: mix_words(c, *([0, 1, 2] * (1 + (b & 3)))[a % 3 :]))


@IRREDUCIBLE.case(
    "two blocks that jump to each other",
    """uint left = d & 7;
    if (a & 1) goto second;
first:
    b = MIX(b, c);
    if (!left--) return b;
second:
    c += b >> 3;
    if (!left--) return c;
    goto first;""",
)
def _(a, b, c, d):
    for step in range(a & 1, (a & 1) + (d & 7) + 1):
        if step % 2:
            last = c = (c + (b >> 3)) & UINT_MAX
        else:
            last = b = mix_words(b, c)
    return last


@python_test("Control flow divergent")
def check_divergent_flow(cl):
    FLOW.run(cl)


@python_test("Control flow uniform")
def check_uniform_flow(cl):
    """GPUs compile a branch differently when a whole work-group takes it."""
    FLOW.run(cl, uniform=True)


@python_test("Control flow irreducible")
def check_irreducible_flow(cl):
    """A compiler may reject irreducible control flow (OpenCL C 6.11). If it builds, the results must be correct."""
    IRREDUCIBLE.run(cl, rejection_skip_reason="the compiler rejects irreducible control flow, as permitted")
