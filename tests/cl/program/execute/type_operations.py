"""Operations that exist for each scalar type and vector width (OpenCL C 6.3, 6.4.2 and 6.5).

Each generator yields statements that set a value `r`, its width, and its expected elements. The statements read
`in`, which has 16 elements each of `x`, `y` and `z`.
"""

import operator
from itertools import product

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.numeric.types import SCALARS, WIDTHS
from piglit_cl.testing.c_integers import compute_quotient, compute_remainder, to_signed, to_unsigned
from piglit_cl.testing.operands import generate_values

from ._fused_kernel import run_fused
from .vector import format_swizzle

VECTOR_WIDTHS = WIDTHS[1:]
#: By operator: the index of its right operand in `in`, and its model. The elements of `z` are 1 to 3.
ASSIGNMENTS = {
    "+": (16, operator.add),
    "-": (16, operator.sub),
    "*": (32, operator.mul),
    "/": (16, compute_quotient),
    "%": (16, compute_remainder),
    "&": (16, operator.and_),
    "|": (16, operator.or_),
    "^": (16, operator.xor),
    "<<": (32, operator.lshift),
    ">>": (32, operator.rshift),
}


def format_load(width, index):
    return f"in[{index}]" if width == 1 else f"vload{width}(0, in + {index})"


def wrap_integers(scalar, values):
    return [(to_signed if scalar.is_signed else to_unsigned)(value, scalar.bits) for value in values]


def generate_assignments(scalar, inputs, _rng):
    for (symbol, (index, model)), width in product(ASSIGNMENTS.items(), WIDTHS):
        expected = wrap_integers(scalar, map(model, inputs[:width], inputs[index:]))
        yield f"r = {format_load(width, 0)}; r {symbol}= {format_load(width, index)};", width, expected


def generate_increments(scalar, inputs, _rng):
    """Each form gives its own value, and then that of its operand."""
    forms = {"++v": (1, 1), "v++": (0, 1), "--v": (-1, -1), "v--": (0, -1)}
    for (form, steps), width in product(forms.items(), WIDTHS):
        for ending, step in zip(("", " r = v;"), steps):
            statements = f"{scalar.get_vector_name(width)} v = {format_load(width, 0)}; r = {form};{ending}"
            yield statements, width, wrap_integers(scalar, (value + step for value in inputs[:width]))


def generate_broadcasts(scalar, inputs, _rng):
    """6.4.2: a cast converts the scalar to the element type, and then widens it."""
    for width in VECTOR_WIDTHS:
        vector = scalar.get_vector_name(width)
        yield f"r = ({vector})in[{width}];", width, [inputs[width]] * width
        yield f"r = in[{width + 1}];", width, [inputs[width + 1]] * width
        for source in ("char", "ushort", "int", "float"):
            yield f"r = ({vector})({source})in[{31 + width}];", width, [inputs[31 + width]] * width


def list_partitions(width):
    """Return each way to make a vector of `width` from scalars and vectors, in order."""
    return [[first, *rest] for first in WIDTHS if first <= width for rest in list_partitions(width - first)] or [[]]


def generate_literals(scalar, inputs, rng):
    """6.3.6: all forms up to a width of 4, and a sample of the wider ones."""
    for width in VECTOR_WIDTHS:
        partitions = list_partitions(width)
        for index in rng.permutation(len(partitions))[:12]:
            parts = map(format_load, partitions[index], np.cumsum([0, *partitions[index]]))
            yield f"r = ({scalar.get_vector_name(width)})({', '.join(parts)});", width, inputs[:width]


def generate_swizzles(scalar, inputs, rng):
    """6.3.7: random components of one vector are assigned to distinct random components of another."""
    for source_width, width in product(VECTOR_WIDTHS, repeat=2):
        count = rng.choice([each for each in WIDTHS if each <= width])
        targets, sources = rng.permutation(width)[:count].tolist(), rng.integers(source_width, size=count).tolist()
        expected = inputs[:width]
        for target, source in zip(targets, sources):
            expected[target] = inputs[16 + source]
        operands = (
            f"{scalar.get_vector_name(source_width)} v = {format_load(source_width, 16)}; r = {format_load(width, 0)};"
        )
        yield f"{operands} r.{format_swizzle(targets)} = v.{format_swizzle(sources)};", width, expected


def generate_indirect_swizzles(scalar, inputs, rng):
    """6.3.7: a swizzle is a function's argument, and components are read from an array of another width."""
    for width in VECTOR_WIDTHS:
        vector, sources = scalar.get_vector_name(width), rng.integers(16, size=width).tolist()
        expected = [inputs[source] for source in sources]
        yield f"r = reverse{width}({format_load(16, 0)}.{format_swizzle(sources)});", width, expected[::-1]
        operand = f"union {{ {scalar}2 pairs[8]; {scalar}16 whole; }} u; u.whole = {format_load(16, 0)};"
        copies = " ".join(f"r.s{k:x} = u.pairs[{source // 2}].s{source % 2};" for k, source in enumerate(sources))
        yield f"{operand} r = ({vector})(0); {copies}", width, expected


def format_functions(scalar):
    return "".join(
        f"{scalar}{width} reverse{width}({scalar}{width} v) {{ return v.{format_swizzle(range(width)[::-1])}; }}\n"
        for width in VECTOR_WIDTHS
    )


def generate_layouts(scalar, _inputs, _rng):
    """6.3.5 and 6.15.13: vec_step, and the offsets of members in elements, in arrays of plain and packed structs."""
    for width in WIDTHS:
        vector, step = scalar.get_vector_name(width), 4 if width == 3 else width
        yield f"typedef {vector} alias; alias v; r = vec_step({vector}) + vec_step(alias) + vec_step(v);", 1, [3 * step]
        for attribute, offset in (("", 4 * step), ("__attribute__((packed))", step + 3)):
            declaration = f"struct {attribute} {{ {scalar} head; {vector} v; {scalar} tail; }} s[2];"
            yield f"{declaration} r = ((char *)&s[1].v - (char *)s) / sizeof({scalar});", 1, [offset]


GENERATORS = {
    "scalar to vector": generate_broadcasts,
    "vector literals": generate_literals,
    "random swizzles": generate_swizzles,
    "swizzles of arguments and array elements": generate_indirect_swizzles,
    "vec_step and struct layout": generate_layouts,
}
INTEGER_GENERATORS = {"compound assignment": generate_assignments, "increment and decrement": generate_increments}


def generate_inputs(rng, scalar):
    """No signed operation overflows, and no divisor is 0."""
    values = generate_values(rng, scalar.dtype, 48)
    if scalar.is_signed:
        values //= 16
    values[16:32][values[16:32] == 0] = 1
    values[32:] = rng.integers(1, 4, 16)
    return values


def create_test(scalar):
    @python_test(f"Type operations {scalar}", requires=Requires(version="1.1", features=scalar.feature))
    def check_operations(cl):
        inputs = generate_inputs(cl.rng, scalar)
        generators = GENERATORS if scalar.is_float else GENERATORS | INTEGER_GENERATORS
        # The source does not depend on --seed.
        cases = {name: [*each(scalar, inputs.tolist(), np.random.default_rng(0))] for name, each in generators.items()}

        def launch_cases(names):
            blocks, ends = [], [0]
            for name in names:
                ends.append(ends[-1])
                for statements, width, _ in cases[name]:
                    store = f"out[{ends[-1]}] = r" if width == 1 else f"vstore{width}(r, 0, out + {ends[-1]})"
                    blocks.append(f"    {{ {scalar.get_vector_name(width)} r; {statements} {store}; }}\n")
                    ends[-1] += width
            parameters = f"global {scalar} *restrict out, global const {scalar} *restrict in"
            prelude = f"{scalar.pragma}\n{format_functions(scalar)}"
            program = cl.build(f"{prelude}kernel void run({parameters})\n{{\n{''.join(blocks)}}}")
            out = cl.output(scalar.dtype, ends[-1])
            cl.launch(program, "run", out, cl.buffer(inputs), global_size=[1])
            return np.split(out.read(), ends[1:-1])

        def check_case(name, actual):
            start = 0
            for statements, width, expected in cases[name]:
                cl.check_equal(
                    actual[start : start + width], np.array(expected, scalar.dtype), f"r after `{statements}`"
                )
                start += width

        run_fused(cl, list(cases), launch_cases, check_case)

    return check_operations


globals().update({f"type_{name}": create_test(scalar) for name, scalar in SCALARS.items()})
