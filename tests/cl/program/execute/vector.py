"""Vector literals and components (OpenCL C 6.3.6 and 6.3.7)."""

import numpy as np

from piglit_cl import python_test
from piglit_cl.numeric.types import SCALARS
from piglit_cl.testing.operands import generate_values

from ._fused_kernel import run_fused

ITEM_COUNT = 16
WIDTHS = (2, 3, 4, 8, 16)


def format_swizzle(lanes):
    return "s" + "".join(f"{lane:x}" for lane in lanes)


def generate_cases(width, has_rgba):
    """Yield a name, statements that set `r` from the vectors `x` and `y`, and the source of each lane of `r`.

    The lanes of `x` count from 0, and those of `y` from 16.
    """
    x, y = list(range(width)), list(range(16, 16 + width))
    vector, last = f"T{width}", width - 1
    yield "reversed", f"r = x.{format_swizzle(x[::-1]).upper()};", x[::-1]
    spread = [(5 * i + i // 3 + 1) % width for i in range(16)]
    yield "spread to 16", f"r = x.{format_swizzle(spread)};", spread
    yield "swizzle of a swizzle", f"r = x.{format_swizzle(x[1:] + x[:1])}.s101;", [2 % width, 1, 2 % width]
    yield "assigned to itself", f"r = x; r.{format_swizzle(x[1:] + x[:1])} = r;", x[-1:] + x[:-1]
    yield "two lanes written", f"r = x; r.{format_swizzle([last, 0])} = y.s01;", [17, *x[1:-1], 16]
    yield "one lane stored", f"*p = x; p->{format_swizzle([last])} = y.s0; r = *p;", [*x[:-1], 16]
    yield "literal of one scalar", f"r = ({vector})(x.s1);", [1] * width
    mixed = [(y if i % 2 else x)[last - i] for i in x]
    scalars = ", ".join(f"{'xy'[lane // 16]}.{format_swizzle([lane % 16])}" for lane in mixed)
    yield "literal of scalars", f"r = ({vector})({scalars});", mixed
    if width <= 4:
        for letters in ("xyzw", "rgba") if has_rgba else ("xyzw",):
            selectors = letters[:width]
            yield (
                letters,
                f"r = x.{selectors[::-1]}; r.{selectors[1]} = y.{selectors[-1]};",
                [last, y[-1], *x[::-1][2:]],
            )
    if width == 3:
        yield "halves", "r = (T4)(x.hi.x, x.odd.x, y.even);", [2, 1, 16, 18]
        yield "literal of vectors", "r = (T8)(x, y.lo, y);", x + y[:2] + y
        return
    half = width // 2
    yield "hi and lo", f"r = ({vector})(x.hi, y.lo);", x[half:] + y[:half]
    yield "odd and even", f"r = ({vector})(x.odd, y.even);", x[1::2] + y[::2]
    interleaved = [lane for pair in zip(y[half:], x[:half]) for lane in pair]
    yield "odd and even written", "r = x; r.even = y.hi; r.odd = x.lo;", interleaved
    if width >= 8:
        result = x[:]
        result[half + 1 :: 2] = y[::2][: half // 2]
        yield "nested halves", "r = x; r.hi.odd = y.even.lo;", result
        yield "literal of vectors", "r = (T8)(y.s7, x.s654, y.s10, x.s3, y.s2);", [23, 6, 5, 4, 17, 16, 3, 18]


def check_components(cl, element):
    scalar = SCALARS[element]
    cl.require(version="1.1", features=scalar.feature)
    language = "3.0" if any(version >= (3, 0) for version in cl.info.languages) else None
    cases = {
        f"{element}{width} {name}": (width, statements, lanes)
        for width in WIDTHS
        for name, statements, lanes in generate_cases(width, has_rgba=bool(language))
    }
    data = generate_values(cl.rng, scalar.dtype, (ITEM_COUNT, 32))

    def launch_cases(names):
        blocks = []
        for index, name in enumerate(names):
            width, statements, lanes = cases[name]
            blocks.append(f"""{{
    global const T{width} *from = (global const T{width} *)(in + {index * data.size} + 32 * item);
    global T{len(lanes)} *p = (global T{len(lanes)} *)(out + 16 * ({index * ITEM_COUNT} + item)); T{len(lanes)} r;
    T{width} x = from[0], y = from[16 / vec_step(x)];
    {statements} *p = r;
}}""")
        source = f"""{scalar.pragma}
{"".join(f"typedef {element}{n} T{n};" for n in WIDTHS)}
kernel void components(global const {element} *in, global {element} *out)
{{ size_t item = get_global_id(0); {" ".join(blocks)} }}"""
        out = cl.output(scalar.dtype, len(names) * ITEM_COUNT * 16)
        operands = cl.buffer(np.tile(data, (len(names), 1)))
        cl.launch(cl.build(source, language=language), "components", operands, out, global_size=[ITEM_COUNT])
        return out.read().reshape(len(names), ITEM_COUNT, 16)

    def check_case(name, actual):
        _, statements, lanes = cases[name]
        cl.check_equal(actual[:, : len(lanes)].copy(), data[:, lanes], f"r after '{statements}'")

    run_fused(cl, list(cases), launch_cases, check_case)


def create_test(element):
    return python_test(f"Vector components {element}")(lambda cl: check_components(cl, element))


# Moving lanes does not depend on their sign, so each size has one integer type.
char_test, ushort_test, int_test, ulong_test, half_test, float_test, double_test = map(
    create_test, ["char", "ushort", "int", "ulong", "half", "float", "double"]
)
