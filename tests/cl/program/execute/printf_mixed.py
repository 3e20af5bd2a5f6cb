"""printf formats with several conversions of random types, in random order (OpenCL C 6.15.14)."""

import numpy as np

from piglit_cl import python_test
from piglit_cl.numeric.types import SCALARS
from piglit_cl.testing.batching import run_batched

from .printf_conversions import PRINTF

FORMAT_COUNT, ARGUMENT_COUNT = 12, 8
#: A conversion specification and its argument's type. Python formats each in the same way as C.
CONVERSIONS = {
    "%hhd": "char",
    "%hu": "ushort",
    "%d": "int",
    "%#x": "uint",
    "%o": "uint",
    "%c": "int",
    "%f": "float",
    "%.8e": "float",
    "%G": "float",
    "%ld": "long",
    "%s": None,
}


def create_argument(specification, index):
    """Return the C expression of an argument that depends on `in[index]`, and a function that gives its text."""
    type_name, python_format = CONVERSIONS[specification], specification.replace("h", "")
    if type_name is None:
        return f'"text {index}"', lambda value: f"text {index}"
    if type_name == "float":
        return f"in[{index}] * 0.25f", lambda value: python_format % (value / 4)
    if type_name == "long":
        return f"in[{index}] * -5000000000L", lambda value: python_format % (value * -5_000_000_000)
    return f"({type_name})in[{index}]", lambda value: python_format % value


@python_test("Printf mixed formats", requires=PRINTF)
def check_mixed_formats(cl):
    """The formats do not depend on --seed. Each value is a printable character, and exact in every conversion."""
    has_long = SCALARS["long"].feature in cl.info.features
    specifications, rng = [each for each in CONVERSIONS if has_long or each != "%ld"], np.random.default_rng(0)
    formats = [rng.choice(specifications, ARGUMENT_COUNT).tolist() for _ in range(FORMAT_COUNT)]
    arguments = [[create_argument(each, index) for index, each in enumerate(row)] for row in formats]

    def build_program(indices):
        calls = "".join(
            f'    if (format == {k}) printf("{"|".join(formats[k])}\\n", {", ".join(c for c, _ in arguments[k])});\n'
            for k in indices
        )
        return cl.build(f"kernel void print(int format, global const int *in)\n{{\n{calls}}}", language="1.2")

    def check_format(index, program, _batch_index):
        values = cl.rng.integers(ord("0"), ord("z"), ARGUMENT_COUNT, np.int32)
        actual = cl.printed_by(lambda: cl.launch(program, "print", np.int32(index), cl.buffer(values), global_size=[1]))
        texts = [format_value(value) for (_, format_value), value in zip(arguments[index], values.tolist())]
        cl.check_equal(actual, "|".join(texts) + "\n", f"the output of {'|'.join(formats[index])}")

    run_batched(cl, range(FORMAT_COUNT), build_program, check_format, prefix="format ")
