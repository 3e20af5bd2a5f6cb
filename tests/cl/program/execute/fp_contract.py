"""With FP_CONTRACT OFF, a product is rounded before it is added (OpenCL C 6.15.2 and 7.4)."""

import numpy as np

from piglit_cl import python_test
from piglit_cl.numeric.types import DOUBLE, FLOAT
from piglit_cl.testing.operands import generate_values

from ._fused_kernel import run_fused

ROW_COUNT, WIDTH = 256, 4
#: By name: statements that set `r`, and the signs of the product and of `c` in it.
FORMS = {
    "a * b + c": ("r = a * b + c;", 1, 1),
    "a * b - c": ("r = a * b - c;", 1, -1),
    "c + a * b": ("r = c + a * b;", 1, 1),
    "c - a * b": ("r = c - a * b;", -1, 1),
    "-(a * b + c)": ("r = -(a * b + c);", -1, -1),
    "-(a * b - c)": ("r = -(a * b - c);", -1, 1),
    "-(c + a * b)": ("r = -(c + a * b);", -1, -1),
    "-(c - a * b)": ("r = -(c - a * b);", 1, -1),
    "compound assignment": ("r = c; r += a * b;", 1, 1),
    "two statements": ("r = a * b; r = r - c;", 1, -1),
}


def generate_operands(rng, scalar, product_sign, addend_sign):
    """In half of the rows, `c` cancels the product to a few ULP, so that its rounding error dominates the result."""
    a, b, c = generate_values(rng, scalar.dtype, (3, ROW_COUNT * WIDTH))
    residues = rng.choice(np.array([-2, -1, 1, 2], scalar.dtype), a.size) * np.spacing(a * b)
    c[::2] = (-product_sign * addend_sign * (a * b + residues))[::2]
    return a, b, c


def check_type(cl, scalar):
    cl.require(features=scalar.feature)
    if "round_to_nearest" not in cl.info.float_support[scalar.name]:
        cl.skip("needs rounding to nearest")
    cases = {f"{scalar.get_vector_name(width)} {name}": (width, *FORMS[name]) for width in (1, WIDTH) for name in FORMS}
    operands = {name: generate_operands(cl.rng, scalar, *case[2:]) for name, case in cases.items()}

    def launch_cases(names):
        """Each case has its own operands, since a compiler does not contract a product that has other uses."""
        blocks = []
        for index, name in enumerate(names):
            width, statements, *_ = cases[name]
            vector, length = scalar.get_vector_name(width), ROW_COUNT * WIDTH // width
            blocks.append(
                f"for (size_t i = get_global_id(0); i < {length}; i += {ROW_COUNT}) {{"
                f" global const {vector} *p = (global const {vector} *)in + {3 * index * length} + i;"
                f" {vector} a = p[0], b = p[{length}], c = p[{2 * length}], r; {statements}"
                f" ((global {vector} *)out)[{index * length} + i] = r; }}\n"
            )
        source = f"""{scalar.pragma}
#pragma OPENCL FP_CONTRACT OFF
kernel void run(global {scalar} *out, global const {scalar} *in)\n{{\n{"".join(blocks)}}}"""
        out, inputs = cl.output(scalar.dtype, len(names) * ROW_COUNT * WIDTH), np.array([operands[n] for n in names])
        cl.launch(cl.build(source), "run", out, cl.buffer(inputs), global_size=[ROW_COUNT])
        return out.read().reshape(len(names), -1)

    def check_case(name, actual):
        (a, b, c), (*_, product_sign, addend_sign) = operands[name], cases[name]
        cl.check_equal(actual, product_sign * (a * b) + addend_sign * c, "the result of two roundings")

    run_fused(cl, list(cases), launch_cases, check_case)


@python_test("FP_CONTRACT OFF float")
def check_float(cl):
    check_type(cl, FLOAT)


@python_test("FP_CONTRACT OFF double")
def check_double(cl):
    check_type(cl, DOUBLE)
