"""Expressions that back ends turn into special instructions or sequences (OpenCL C 6.5)."""

from piglit_cl import python_test
from piglit_cl.numeric.types import UINT, ULONG
from piglit_cl.testing.c_integers import UINT_MAX, compute_quotient, compute_remainder, to_signed

from ._function_table import FunctionTable


def reverse_bytes(value, count):
    return int.from_bytes((value % 256**count).to_bytes(count, "little"), "big")


def clamp_value(value, low, high):
    return max(low, min(value, high))


IDIOMS_32 = FunctionTable()
for name, text, model in [
    ("extract a field", "a >> 7 & 0x1ff", lambda a: a // 128 % 512),
    ("extract a signed field", "as_int(a << 9) >> 21", lambda a: to_signed(a >> 12, 11)),
    (
        "extract a variable field",
        "a >> (b & 31) & ((1u << (c & 31)) - 1)",
        lambda a, b, c: (a >> b % 32) % 2 ** (c % 32),
    ),
    ("extract a field past the top", "sa >> 28 & 0xff", lambda sa: sa >> 28 & 255),
    ("extend a variable sign", "as_int(a << (b & 31)) >> (b & 31)", lambda a, b: to_signed(a, 32 - b % 32)),
    ("extend bit 0", "as_int(a << 31) >> 31", lambda a: -(a & 1)),
    ("insert a field", "(a & ~0xff0u) | (b << 4 & 0xff0)", lambda a, b: a - (a & 0xFF0) + b % 256 * 16),
    ("choose bits", "c ^ (a & (b ^ c))", lambda a, b, c: a & b | ~a & c),
    ("majority", "(a & b) | (c & (a | b))", lambda a, b, c: a & b ^ a & c ^ b & c),
    ("swap 4 bytes", "a << 24 | (a & 0xff00) << 8 | (a >> 8 & 0xff00) | a >> 24", lambda a: reverse_bytes(a, 4)),
    ("swap 2 bytes", "(ushort)((ushort)a << 8 | (ushort)a >> 8)", lambda a: reverse_bytes(a, 2)),
    (
        "swap bytes in halves",
        "(a & 0xff00ff) << 8 | (a >> 8 & 0xff00ff)",
        lambda a: reverse_bytes(a >> 16, 2) << 16 | reverse_bytes(a, 2),
    ),
    ("swap bytes by swizzle", "as_uint(as_uchar4(a).wzyx)", lambda a: reverse_bytes(a, 4)),
    ("pack halves", "a >> 16 | (b & 0xffff0000)", lambda a, b: a // 65536 + b // 65536 * 65536),
    ("rotate by a constant", "a << 13 | a >> 19", lambda a: a * (2**32 + 1) >> 19),
    ("rotate by a variable", "a >> b | a << (32 - b)", lambda a, b: a * (2**32 + 1) >> b % 32),
    (
        "rotate a byte",
        "(uchar)((uchar)a << (b & 7) | (uchar)a >> (-b & 7))",
        lambda a, b: (a % 256 * 257 << b % 8 >> 8) % 256,
    ),
    ("funnel shift", "c & 31 ? a << c | b >> (32 - c) : a", lambda a, b, c: (a << 32 | b) << c % 32 >> 32),
    ("24-bit multiply-add", "(a & 0xffffff) * (b & 0xffffff) + c", lambda a, b, c: a % 2**24 * (b % 2**24) + c),
    ("signed 24-bit multiply", "as_uint(sa >> 8) * as_uint(sb >> 8)", lambda sa, sb: (sa >> 8) * (sb >> 8)),
    ("16-bit multiply-high", "S16(a) * S16(b) >> 16", lambda a, b: to_signed(a, 16) * to_signed(b, 16) >> 16),
    ("carry", "c + d + (a + b < a)", lambda a, b, c, d: c + d + (a + b >> 32)),
    ("borrow", "c - d - (a < b)", lambda a, b, c, d: c - d + (a - b >> 32)),
    ("saturating add", "a + b < a ? UINT_MAX : a + b", lambda a, b: min(a + b, UINT_MAX)),
    ("saturating subtract", "a > b ? a - b : 0", lambda a, b: max(a - b, 0)),
    ("clamp to a char", "sa < -128 ? -128 : sa > 127 ? 127 : sa", lambda sa: clamp_value(sa, -128, 127)),
    ("absolute difference", "(sa > sb ? a - b : b - a) + c", lambda sa, sb, c: abs(sa - sb) + c),
    ("three-way comparison", "(sa > sb) - (sa < sb)", lambda sa, sb: clamp_value(sa - sb, -1, 1)),
    ("range check", "sa >= -128 && sa <= 255", lambda sa: sa in range(-128, 256)),
    ("rounded average", "(a | b) - ((a ^ b) >> 1)", lambda a, b: (a + b + 1) // 2),
    ("lowest set bit", "a & -a", lambda a: a ^ a & a - 1),
    ("leading zeros, or -1", "a ? clz(a) : -1", lambda a: 32 - a.bit_length() if a else -1),
    ("highest set bit", "31 - clz(a)", lambda a: a.bit_length() - 1),
    (
        "byte to float",
        "(uint)((float)(a >> 16 & 255) * 4.0f - (float)(a >> 16 & 3))",
        lambda a: 4 * (a >> 16 & 255) - (a >> 16 & 3),
    ),
    (
        "negation folded into a product",
        "(int)(-(float)S8(a) * fabs((float)S8(b)) - -(float)S8(c))",
        lambda a, b, c: to_signed(c, 8) - to_signed(a, 8) * abs(to_signed(b, 8)),
    ),
]:
    IDIOMS_32.add_expression(name, text, model)

IDIOMS_64 = FunctionTable(ULONG)
for name, text, model in [
    ("add three", "a + b + c", lambda a, b, c: a + b + c),
    ("subtract a uint", "a - (uint)b", lambda a, b: a - b % 2**32),
    ("add an int", "a + as_int((uint)b)", lambda a, b: a + to_signed(b)),
    ("add a constant that carries", "a + 0xffffffffUL", lambda a: a + UINT_MAX),
    ("128-bit carry", "c + d + (a + b < b)", lambda a, b, c, d: c + d + (a + b >> 64)),
    ("multiply-high", "(ulong)(uint)a * (uint)b >> 32", lambda a, b: (a & UINT_MAX) * (b & UINT_MAX) >> 32),
    (
        "signed multiply-high",
        "(long)as_int((uint)a) * as_int((uint)b) >> 32",
        lambda a, b: to_signed(a) * to_signed(b) >> 32,
    ),
    ("mixed widening multiply", "(long)as_int((uint)a) * (uint)b", lambda a, b: to_signed(a) * (b & UINT_MAX)),
    ("24-bit multiply-high", "(a & 0xffffff) * (b & 0xffffff) >> 32", lambda a, b: a % 2**24 * (b % 2**24) >> 32),
    ("widening multiply-add", "(ulong)(uint)a * (uint)b + c", lambda a, b, c: (a & UINT_MAX) * (b & UINT_MAX) + c),
    (
        "shift by 32 or more",
        "(a << (b | 32)) ^ (sa >> (c | 32))",
        lambda sa, b, c: sa << 32 + b % 32 ^ sa >> 32 + c % 32,
    ),
    ("field across the halves", "a >> 27 & 0xfff", lambda a: a // 2**27 % 4096),
    ("signed field across the halves", "as_long(a << 20) >> 40", lambda a: to_signed(a >> 20, 24)),
    ("extend a char", "(long)S8(a >> 32)", lambda a: to_signed(a >> 32, 8)),
    ("swap the halves", "a << 32 | a >> 32", lambda a: a * (2**64 + 1) >> 32),
    ("rotate by a variable", "a >> b | a << (64 - b)", lambda a, b: a * (2**64 + 1) >> b % 64),
    (
        "swap 8 bytes",
        " | ".join(f"(a >> {8 * i} & 255) << {56 - 8 * i}" for i in range(8)),
        lambda a: reverse_bytes(a, 8),
    ),
    ("signed and unsigned order", "2 * (sa < sb) + (a < b)", lambda a, b, sa, sb: 2 * (sa < sb) + (a < b)),
    ("uint against long", "(uint)a > sb", lambda a, sb: a & UINT_MAX > sb),
    ("truth of the upper half", "a & 0xff00000000UL ? b : c", lambda a, b, c: b if a >> 32 & 255 else c),
    ("division of small values", "(a >> 33) / ((b >> 50) + 1)", lambda a, b: (a >> 33) // ((b >> 50) + 1)),
    ("sizeof", "a + sizeof(long3) * sizeof(1L) + sizeof(4294967296)", lambda a: a + 32 * 8 + 8),
]:
    IDIOMS_64.add_expression(name, text, model)


def create_division_table(scalar, suffix, unsigned_divisors, signed_divisors):
    table = FunctionTable(scalar)
    for n in unsigned_divisors:
        table.add_expression(f"unsigned / {n}", f"a / {n}U{suffix}", lambda a, n=n: a // n)
        table.add_expression(f"unsigned % {n}", f"a % {n}U{suffix}", lambda a, n=n: a % n)
    for n in signed_divisors:
        table.add_expression(f"signed / {n}", f"sa / {n}{suffix}", lambda sa, n=n: compute_quotient(sa, n))
        table.add_expression(f"signed % {n}", f"sa % {n}{suffix}", lambda sa, n=n: compute_remainder(sa, n))
    table.add_expression("unsigned multiple of 6", "a % 6 == 0", lambda a: a % 6 == 0)
    table.add_expression("signed multiple of 6", "sa % 6 == 0", lambda sa: sa % 6 == 0)
    return table


DIVISION_32 = create_division_table(UINT, "", [3, 7, 14, 641, 2**31 + 1, UINT_MAX], [2, -8, 3, 7, -5, 2**31 - 1])
DIVISION_32.add_expression("uchar / 7", "(uchar)a / 7", lambda a: a % 256 // 7)
DIVISION_32.add_expression("short / -7", "S16(a) / -7", lambda a: compute_quotient(to_signed(a, 16), -7))
DIVISION_32.add_expression("signed / INT_MIN", "sa / INT_MIN", lambda sa: compute_quotient(sa, -(2**31)))
DIVISION_64 = create_division_table(ULONG, "L", [7, 10, 2**32 + 1, 2**63 + 1], [2**32, -3, 15, 10**12])


@python_test("Expression idioms 32-bit")
def check_idioms_32(cl):
    IDIOMS_32.run(cl)


@python_test("Expression idioms 64-bit")
def check_idioms_64(cl):
    IDIOMS_64.run(cl)


@python_test("Expression division by constants 32-bit")
def check_division_32(cl):
    DIVISION_32.run(cl)


@python_test("Expression division by constants 64-bit")
def check_division_64(cl):
    DIVISION_64.run(cl)
