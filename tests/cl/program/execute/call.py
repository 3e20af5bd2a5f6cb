"""Function calls: arguments, results and values that are live across a call (C99 6.5.2.2, OpenCL C 6.9)."""

import numpy as np

from piglit_cl import python_test
from piglit_cl.testing.c_integers import UINT_MAX, mix_words, to_signed
from piglit_cl.testing.operands import generate_values

from ._function_table import FunctionTable

NO_INLINING = """
#ifdef __has_attribute
#if __has_attribute(noinline)
#define CALLEE __attribute__((noinline))
#endif
#endif
#ifndef CALLEE
#define CALLEE
#endif
"""
CALLS = FunctionTable()

CALLS.add_expression(
    "narrow arguments",
    "widen(S8(a), b, S16(c), d)",
    lambda a, b, c, d: mix_words(to_signed(a, 8), b % 256, to_signed(c, 16), d % 65536),
    helpers="CALLEE uint widen(char w, uchar x, short y, ushort z) { return MIX(MIX(MIX(w, x), y), z); }",
)
CALLS.add_expression(
    "narrow results",
    "MIX(MIX(to_char(a), to_ushort(b)), to_bool(c))",
    lambda a, b, c: mix_words(to_signed(a, 8), b % 65536, c & 0x100 > 0),
    helpers="""CALLEE char to_char(uint x) { return S8(x); }
CALLEE ushort to_ushort(uint x) { return x; }
CALLEE bool to_bool(uint x) { return x & 0x100; }""",
)
CALLS.add_expression(
    "forty arguments",
    f"forty({', '.join(f'(a >> {i // 2}) & 0xffff' if i % 2 else f'b + {i}' for i in range(40))})",
    lambda a, b: mix_words(0, *((a >> i // 2) % 65536 if i % 2 else b + i for i in range(40))),
    helpers=f"CALLEE uint forty({', '.join(('uint', 'float')[i % 2] + f' x{i}' for i in range(40))})"
    f"{{ uint h = 0; {' '.join(f'h = MIX(h, x{i});' for i in range(40))} return h; }}",
)
CALLS.case(
    "vector arguments and result",
    "uint3 r = gather((uchar3)((uchar)a, (uchar)b, (uchar)c), (uint16)((uint8)(a), (uint4)(b), c, c, c, d),"
    " (float2)(1.0f, (float)(d & 255))); return MIX(MIX(r.x, r.y), r.z);",
    helpers="CALLEE uint3 gather(uchar3 x, uint16 y, float2 z) { return (uint3)((uint)x.z, y.s9 - y.sf, (uint)z.y); }",
)(lambda b, c, d: mix_words(c % 256, b - d, d % 256))
CALLS.case(
    "results through pointers",
    "uint x[2] = {a, b}, *p = x; exchange(&p, &c, d & 1); return MIX(MIX(MIX(x[0], x[1]), c), p - x);",
    helpers="CALLEE void exchange(uint **p, uint *q, uint step) { *p += step; uint t = **p; **p = *q; *q = t; }",
)(lambda a, b, c, d: mix_words(a, c, b, 1) if d & 1 else mix_words(c, b, a, 0))
CALLS.add_expression(
    "tail calls that reorder arguments",
    "outer(a, b, c)",
    lambda a, b, c: mix_words(c, a, b + 1) if a & 1 else mix_words(b, a, c),
    helpers="""CALLEE uint inner(uint x, uint y, uint z) { return MIX(MIX(x, y), z); }
CALLEE uint middle(uint x, uint y, uint z) { return inner(y, z, x + 1); }
CALLEE uint outer(uint x, uint y, uint z) { if (x & 1) return middle(y, z, x); return inner(y, x, z); }""",
)
CALLS.case(
    "values live across a call",
    " ".join(f"volatile uint v{i} = a * {i + 2}; uint x{i} = v{i};" for i in range(20))
    + " b = clobber(b, c); "
    + " ".join(f"b = MIX(b, x{i});" for i in range(20))
    + " return b;",
    helpers="CALLEE uint clobber(uint x, uint y) { uint t[8]; for (uint i = 0; i < 8; i++) t[i] = x << i;"
    " return t[y & 7]; }",
)(lambda a, b, c: mix_words(b << c % 8, *(a * (i + 2) for i in range(20))))
CALLS.case(
    "call in a divergent loop",
    "for (uint i = 0; i < (a & 7); i++) if (b >> i & 1) advance(&c, i); return c;",
    helpers="CALLEE void advance(uint *x, uint i) { if (i == 2) return; *x = MIX(*x, i); }",
)(lambda a, b, c: mix_words(c, *(i for i in range(a & 7) if b >> i & 1 and i != 2)))
CALLS.add_expression(
    "work-item functions in a callee",
    "a + position() - get_global_id(0)",
    lambda a: a,
    helpers="CALLEE uint position(void) { return get_group_id(0) * get_local_size(0) + get_local_id(0); }",
)

#: Calling conventions pass each of these shapes differently. The masks keep values exact in their members.
STRUCTS = {
    "one byte": ("uchar x;", {"x": 255}),
    "three bytes": ("uchar x[3];", {"x[0]": 255, "x[1]": 255, "x[2]": 255}),
    "two floats": ("float x, y;", {"x": 4095, "y": 4095}),
    "mixed members": ("uchar x; float y; ushort z; uint w;", {"x": 255, "y": 4095, "z": 65535, "w": UINT_MAX}),
    "vector member": ("uchar x; uint3 y;", {"x": 255, "y.x": UINT_MAX, "y.y": UINT_MAX, "y.z": UINT_MAX}),
    "nested members": (
        "struct { ushort x; uchar y; } s[2]; union { uint z; uchar w; } u;",
        {"s[0].x": 65535, "s[0].y": 255, "s[1].x": 65535, "s[1].y": 255, "u.z": UINT_MAX},
    ),
    "large array": ("uint x[20];", {f"x[{i}]": UINT_MAX for i in range(20)}),
}
for index, (name, (members, masks)) in enumerate(STRUCTS.items()):
    struct = f"Shape{index}"
    fill = " ".join(f"s.{member} = x >> {i} & {mask}u;" for i, (member, mask) in enumerate(masks.items()))
    change = " ".join(f"s.{member} = ((uint)s.{member} + x) & {mask}u;" for member, mask in masks.items())
    digest = " ".join(f"c = MIX(MIX(c, before.{member}), after.{member});" for member in masks)
    CALLS.case(
        f"struct by value with {name}",
        f"{struct} before = make{index}(a), after = change{index}(before, b); {digest} return c;",
        helpers=f"""typedef struct {{ {members} }} {struct};
CALLEE {struct} make{index}(uint x) {{ {struct} s; {fill} return s; }}
CALLEE {struct} change{index}({struct} s, uint x) {{ {change} return s; }}""",
    )(
        lambda a, b, c, masks=masks: mix_words(
            c, *((a >> i) + step & mask for i, mask in enumerate(masks.values()) for step in (0, b))
        )
    )

CALLS.case(
    "result assigned to the argument",
    "Five s = {{a, b, c, d, 9}}; s = reversed(&s); return MIX(s.x[a % 5], reversed(&s).x[1]);",
    helpers="""typedef struct { uint x[5]; } Five;
CALLEE Five reversed(const Five *s) { Five r; for (int i = 0; i < 5; i++) r.x[i] = s->x[4 - i]; return r; }""",
)(lambda a, b, c, d: mix_words([9, d, c, b, a][a % 5], b))


@python_test("Call functions")
def check_calls(cl):
    CALLS.run(cl, prefix="#define CALLEE\n")


@python_test("Call functions without inlining")
def check_calls_without_inlining(cl):
    CALLS.run(cl, prefix=NO_INLINING)


@python_test("Call a kernel from a kernel")
def check_kernel_called_from_kernel(cl):
    source = """
    typedef struct { uint factor, term; } Line;
    kernel void callee(global uint *data, Line line) { line.term++; data[get_global_id(0)] *= line.factor;
                                                       data[get_global_id(0)] += line.term; }
    kernel void caller(global uint *data, Line line) { callee(data, line); callee(data, line); }
    """
    program = cl.build(source)
    values, line = generate_values(cl.rng, np.uint32, 64), generate_values(cl.rng, np.uint32, 2)
    expected = values
    for kernel in ("callee", "caller"):
        expected = expected * line[0] + line[1] + 1
        data = cl.guarded(values)
        cl.launch(program, kernel, data, line.tobytes(), global_size=[len(values)])
        cl.check_equal(data.read(), expected, f"data after {kernel}")
