"""Promotions, casts, side effects and sizeof (OpenCL C 6.4 and 6.5)."""

from piglit_cl import python_test
from piglit_cl.testing.c_integers import UINT_MAX, compute_quotient, mix_words, to_signed

from ._function_table import FunctionTable

PROMOTIONS = FunctionTable()
for name, text, model in [
    ("uchar sum is an int", "(uchar)a + (uchar)b", lambda a, b: a % 256 + b % 256),
    ("uchar difference is signed", "((uchar)a - (uchar)b) >> 1", lambda a, b: (a % 256 - b % 256) >> 1),
    ("complement of a uchar", "~(uchar)a", lambda a: ~(a % 256)),
    ("negated ushort", "-(ushort)a / 3", lambda a: compute_quotient(-(a % 65536), 3)),
    ("char times ushort", "S8(a) * (ushort)b", lambda a, b: to_signed(a, 8) * (b % 65536)),
    ("char against uchar", "S8(a) == (uchar)b", lambda a, b: to_signed(a, 8) == b % 256),
    ("short against ushort", "S16(a) < (ushort)b", lambda a, b: to_signed(a, 16) < b % 65536),
    ("int against uint", "sa < b", lambda a, b: a < b),
    ("char against uint", "S8(a) > b", lambda a, b: to_signed(a, 8) & UINT_MAX > b),
    ("int divided by uint", "sa / (b % 999 + 1)", lambda a, b: a // (b % 999 + 1)),
    ("char divided by -1", "S8(a) / (sb | -1)", lambda a: -to_signed(a, 8)),
    ("char to ushort", "(ushort)S8(a)", lambda a: to_signed(a, 8) % 65536),
    ("uchar shifts as an int", "(uchar)a >> b", lambda a, b: a % 256 >> b % 32),
    ("uchar vector shifts as a uchar", "((uchar2)((uchar)a) >> (uchar2)((uchar)b)).y", lambda a, b: a % 256 >> b % 8),
    ("shift keeps the left type", "sa >> b", lambda sa, b: sa >> b % 32),
    ("constant shift count wraps", "a << 35", lambda a: a << 3),
    ("arms of ?: become unsigned", "(c & 1 ? sa : b) >> 4", lambda a, b, c: (a if c & 1 else b) >> 4),
    ("arms of ?: become int", "c & 1 ? S8(a) : (uchar)b", lambda a, b, c: to_signed(a, 8) if c & 1 else b % 256),
    (
        "arms of ?: become float",
        "(uint)((c & 1 ? (int)(a & 255) : 0.5f) * 2)",
        lambda a, c: a % 256 * 2 if c & 1 else 1,
    ),
    ("cast to bool", "(bool)(a & 0x300) + (bool)(0.25f * (b & 1))", lambda a, b: bool(a & 0x300) + (b & 1)),
    ("float to int truncates", "(int)(S16(a) * 0.25f)", lambda a: compute_quotient(to_signed(a, 16), 4)),
    ("hexadecimal literal is unsigned", "sa < 0x80000000", lambda sa: sa >= 0),
    ("bool to vector is all ones", "((uint2)(bool)(a & 1)).y", lambda a: -(a & 1)),
    ("scalar widens to a vector", "((uchar4)((uchar)a) + (uchar)b).z", lambda a, b: (a + b) % 256),
    ("precedence", "a + b * c << 2 ^ d & a | b < c", lambda a, b, c, d: ((a + b * c) << 2) ^ (d & a) | (b < c)),
]:
    PROMOTIONS.add_expression(name, text, model)

EFFECTS = FunctionTable()
for name, body, model in [
    ("postfix", "c = a++; d = b--; return MIX(MIX(MIX(a, b), c), d);", lambda a, b: mix_words(a + 1, b - 1, a, b)),
    (
        "prefix",
        "c = ++a; d = --b; return MIX(MIX(MIX(a, b), c), d);",
        lambda a, b: mix_words(a + 1, b - 1, a + 1, b - 1),
    ),
    (
        "narrow increment",
        "uchar x = a; ushort y = b; return MIX(++x, --y);",
        lambda a, b: mix_words((a + 1) % 256, (b - 1) % 65536),
    ),
    ("bool increment", "bool x = a & 1; x++; return x + b;", lambda b: b + 1),
    (
        "vector increment",
        "uint2 x = (uint2)(a, b), y = x++; --x.y; return MIX(MIX(x.x, x.y), y.x);",
        lambda a, b: mix_words(a + 1, b, a),
    ),
    (
        "pointer increment",
        "uint x[3] = {a, b, c}, *p = x; d = *p++; (*p)++; d += *++p; return MIX(d, x[1]);",
        lambda a, b, c: mix_words(a + c, b + 1),
    ),
    (
        "index evaluated once",
        "uint x[2] = {a, b}, i = c & 1; x[i++] += d; return MIX(MIX(x[0], x[1]), i);",
        lambda a, b, c, d: mix_words(a, b + d, 2) if c & 1 else mix_words(a + d, b, 1),
    ),
    (
        "value of an assignment",
        "uchar x; ushort y; c = y = x = a; return MIX(c, y);",
        lambda a: mix_words(a % 256, a % 256),
    ),
    (
        "uchar /= int",
        "uchar x = a; x /= -(int)(b % 300) - 1; return x;",
        lambda a, b: compute_quotient(a % 256, -(b % 300) - 1) % 256,
    ),
    ("int *= float", "int x = S16(a); x *= 0.75f; return x;", lambda a: compute_quotient(3 * to_signed(a, 16), 4)),
    ("comma", "return (a += b, b = a * 3, c ^= b, c + a);", lambda a, b, c: (c ^ (a + b) * 3) + a + b),
    (
        "&& stops early",
        "d = (a & 1) && (c++, b & 1); return MIX(c, d);",
        lambda a, b, c: mix_words(c + (a & 1), a & b & 1),
    ),
    (
        "|| stops early",
        "d = (a & 1) || (c++, b & 1); return MIX(c, d);",
        lambda a, b, c: mix_words(c + (~a & 1), (a | b) & 1),
    ),
    (
        "&& inside ||",
        "d = ((a & 1) && (c += 2, a & 2)) || (c *= 3, a & 4); return MIX(c, d);",
        lambda a, c: mix_words([3 * c, 3 * c + 6, 3 * c, c + 2][a & 3], a & 3 == 3 or a & 4 > 0),
    ),
    (
        "?: evaluates one arm",
        "d = a & 1 ? b++ : c--; return MIX(MIX(b, c), d);",
        lambda a, b, c: mix_words(b + 1, c, b) if a & 1 else mix_words(b, c - 1, c),
    ),
    (
        "vector && evaluates both",
        "int2 x = (uint2)(a & 1) && (uint2)(c++, b & 1); return MIX(c, x.y);",
        lambda a, b, c: mix_words(c + 1, -(a & b & 1)),
    ),
    (
        "vector ?: tests the top bit",
        "uint2 x = (int2)(sa, sb) ? (uint2)(c) : (uint2)(d); return MIX(x.x, x.y);",
        lambda sa, sb, c, d: mix_words(c if sa < 0 else d, c if sb < 0 else d),
    ),
    (
        "?: chooses a pointer",
        "*(a & 1 ? &b : &c) += d; return MIX(b, c);",
        lambda a, b, c, d: mix_words(b + d, c) if a & 1 else mix_words(b, c + d),
    ),
    ("sizeof does not evaluate", "b = sizeof(a++); return MIX(a, b);", lambda a: mix_words(a, 4)),
    (
        "enumerators",
        "enum { LOW = -2, NEXT, HIGH = 70000, LAST }; return a & 1 ? NEXT : LAST;",
        lambda a: -1 if a & 1 else 70001,
    ),
    (
        "inner scope hides a name",
        "{ uint a = b + 1; c += a; } return MIX(a, c);",
        lambda a, b, c: mix_words(a, c + b + 1),
    ),
]:
    EFFECTS.case(name, body)(model)

for operator, model in {
    "+": lambda x, y: x + y,
    "-": lambda x, y: x - y,
    "*": lambda x, y: x * y,
    "/": lambda x, y: x // y,
    "%": lambda x, y: x % y,
    "<<": lambda x, y: x << y % 32,
    ">>": lambda x, y: x >> y % 32,
    "&": lambda x, y: x & y,
    "|": lambda x, y: x | y,
    "^": lambda x, y: x ^ y,
}.items():
    EFFECTS.case(f"ushort {operator}= uint", f"ushort x = a; return x {operator}= b % 70000 + 1;")(
        lambda a, b, model=model: model(a % 65536, b % 70000 + 1) % 65536
    )

SIZES = FunctionTable()
for element, size in {"char": 1, "uchar": 1, "short": 2, "ushort": 2, "int": 4, "uint": 4, "float": 4}.items():
    arms = " ".join(f"a % 6 == {i} ? sizeof({element}{width}) :" for i, width in enumerate(("", 2, 3, 4, 8, 16)))
    SIZES.add_expression(
        f"{element} and its vectors", f"{arms} 0", lambda a, size=size: size * [1, 2, 4, 4, 8, 16][a % 6]
    )
for operand, size in {
    "half": 2,
    "'x'": 4,
    '"four"': 5,
    "short[3][5]": 30,
    "(char)1 + (char)1": 4,
    "(char2)(1) + (char)1": 2,
    "1.0f < 2.0f": 4,
    "(short4)(1) < (short4)(2)": 8,
    "((int3)(1)).hi": 8,
    "struct { char x; int3 y; char z; }": 48,
    "union { char x[5]; short y; }": 6,
}.items():
    SIZES.add_expression(operand, f"a + sizeof({operand})", lambda a, size=size: a + size)


@python_test("Expression promotions")
def check_promotions(cl):
    PROMOTIONS.run(cl)


@python_test("Expression side effects")
def check_side_effects(cl):
    EFFECTS.run(cl)


@python_test("Expression sizeof")
def check_sizeof(cl):
    SIZES.run(cl)
