"""printf's numeric conversions, with their flags, widths, precisions, lengths and vectors (OpenCL C 6.15.14.2)."""

from dataclasses import dataclass

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.numeric.types import SCALARS
from piglit_cl.testing.batching import run_batched
from piglit_cl.testing.printf_model import PrintfConversion

PRINTF = Requires(version="1.2")
LENGTHS = {"char": "hh", "short": "h", "int": "hl", "long": "l", "half": "h", "float": "hl", "double": "l"}
WIDTHS = (2, 3, 4, 8, 16)
SPECIAL_VALUES = {
    "not finite": [np.inf, -np.inf, np.nan],
    "beyond float": [0.1, -1 / 3, 16777217, 1 + 2.0**-40, 54321.7],
}


@dataclass(frozen=True)
class PrintfCase:
    specification: str
    type: str
    lanes: int = 1
    #: For floating-point types: a key of SPECIAL_VALUES, or empty for the default values.
    special: str = ""
    #: The type that the argument is cast to, or empty for `type`.
    cast: str = ""

    def __str__(self):
        """Subtest names are lower-cased, so an upper-case conversion gets the suffix "(capital)"."""
        text = self.specification.replace(" ", "_")
        text = f"{text} (capital)" if text[-1].isupper() else text
        return f"{self.cast or self.type} {text} {self.special}".rstrip()

    @property
    def prefix(self):
        """Vectors get no prefix, so a driver that drops it fails only "Printf calls" and not every conversion."""
        return "[" if self.lanes == 1 else ""

    @property
    def argument(self):
        load = f"((global const {self.type}{self.lanes if self.lanes > 1 else ''} *)values)[index]"
        return f"({self.cast}){load}" if self.cast else load

    def generate_values(self, rng):
        """Return an array with a row of `lanes` values for each printf call."""
        dtype, letter = SCALARS[self.type].dtype, self.specification[-1]
        if letter == "c":
            values = [ord("a"), ord("%"), ord(" "), 256 + ord("Z"), ord("7") - 256]
        elif self.cast:
            values = [0, 9, 1234567, np.iinfo(np.int32).max, *([-1, -7654321] if dtype.kind == "i" else [])]
        elif dtype.kind != "f":
            info = np.iinfo(dtype)
            values = [0, 1, 8, 107, info.max, info.min, *([-1, -42] if info.min else [])]
            values += rng.integers(info.min, info.max, 2, dtype).tolist()
        elif self.special:
            values = SPECIAL_VALUES[self.special]
            if self.special == "beyond float" and letter not in "fF":
                values = [*values, 1e100, -1e-100, np.finfo(dtype).max, np.finfo(dtype).tiny]
        else:
            # Rounding that carries, and both sides of each change of style in %g.
            values = [0, -0.0, 1, -2.75, 100, 0.1, -1 / 3, 9.9999996, 0.99996, 0.00012345, -7.5e-5, 999.96, 54321.7]
            if dtype.itemsize > 2:
                values += [100000, 1e6, -1234567.25, -1e-9]
                # %f would print more digits of these values than C99 requires to be correctly rounded.
                if letter not in "fF":
                    values += [6.02e23, np.finfo(np.float32).max, -np.finfo(np.float32).tiny]
            values = np.array(values, np.float32)
        values = np.array(values, dtype)
        rows = -(-len(values) // self.lanes)
        return np.resize(rng.permutation(values), (rows, self.lanes))


def make_scalar_cases(name, letters, modifiers, length="", **case_arguments):
    return [
        PrintfCase(f"%{modifier}{length}{letter}", name, **case_arguments)
        for letter in letters
        for modifier in modifiers.split("|")
    ]


def make_vector_cases(name, letters, modifiers):
    """Return a case without modifiers for each width, and one for each letter and modifier, cycling the widths."""
    length = LENGTHS[name.removeprefix("u")]
    variants = [("", lanes, letters[0]) for lanes in WIDTHS]
    mixed = [(modifier, letter) for letter in letters for modifier in modifiers.split("|")]
    variants += [(modifier, WIDTHS[index % len(WIDTHS)], letter) for index, (modifier, letter) in enumerate(mixed)]
    return [PrintfCase(f"%{modifier}v{lanes}{length}{letter}", name, lanes) for modifier, lanes, letter in variants]


def make_integer_cases(name, length):
    return [
        *make_scalar_cases(name, "di", "|+024", length),
        *make_scalar_cases(f"u{name}", "ouxX", "|-.4", length),
        *make_vector_cases(name, "di", "+6"),
        *make_vector_cases(f"u{name}", "uoxX", "05"),
    ]


def make_float_cases(name, modifiers):
    return [
        *make_scalar_cases(name, "fFeEgGaA", "|14.3"),
        *make_scalar_cases(name, "fega", modifiers),
        *make_scalar_cases(name, "fFeEgGaA", "", special="not finite"),
        *make_vector_cases(name, "fFeEgGaA", "+11.2"),
    ]


def generate_source(cases):
    pragmas = "".join(f"{pragma}\n" for pragma in sorted({SCALARS[case.type].pragma for case in cases}) if pragma)
    calls = "".join(
        f'    if (case_index == {case_index}) printf("{case.prefix}{case.specification}]\\n", {case.argument});\n'
        for case_index, case in enumerate(cases)
    )
    return f"""{pragmas}
kernel void print(int case_index, int index, global const void *values)
{{
{calls}}}"""


def check_printed(cl, case, rows, printed):
    conversion, lines = PrintfConversion.from_specification(case.specification), printed.split("\n")
    cl.check(len(lines) == len(rows) + 1 and not lines[-1], f"expected {len(rows)} lines, got {printed!r}")
    mismatches = []
    for row, line in zip(rows.tolist(), lines):
        fields = line[len(case.prefix) : -1].split(",")
        allowed = [conversion.list_valid_outputs(value, field) for value, field in zip(row, fields + [""] * len(row))]
        is_well_formed = line.startswith(case.prefix) and line.endswith("]") and len(fields) == len(row)
        if not is_well_formed or any(field not in outputs for field, outputs in zip(fields, allowed)):
            mismatches.append(
                f"  {row}: expected '{case.prefix}{','.join(outputs[0] for outputs in allowed)}]', got {line!r}"
            )
    cl.check(
        not mismatches,
        "\n".join([f"{case.specification}: {len(mismatches)} of {len(rows)} calls differ", *mismatches[:4]]),
    )


def run_printf_cases(cl, cases, language="1.2"):
    """Each printf call has its own launch, because the output of several work-items may interleave."""

    def check_case(case, program, case_index):
        rows = case.generate_values(cl.rng)
        values = cl.buffer(np.pad(rows, ((0, 0), (0, int(case.lanes == 3)))))

        def launch_calls():
            for index in range(len(rows)):
                cl.launch(program, "print", np.int32(case_index), np.int32(index), values, global_size=[1])

        check_printed(cl, case, rows, cl.printed_by(launch_calls))

    run_batched(cl, cases, lambda batch: cl.build(generate_source(batch), language=language), check_case)


@python_test("Printf int", requires=PRINTF)
def check_int(cl):
    cases = [
        *make_scalar_cases("int", "d", "1|12|-12|+| |+ | +|012|-012|+012| 012|.|.0|+.0| .0|5.0|.7|12.7|012.7|-+12.7"),
        *make_scalar_cases("uint", "oxX", "#|#.0|#014|#-14|#14.6|.0"),
        *make_scalar_cases("uint", "u", "+| |12|012|.0|.12"),
        *make_scalar_cases("int", "c", "|4|-4"),
        *make_scalar_cases("int", "di", ""),
        *make_scalar_cases("uint", "ouxX", ""),
        *make_vector_cases("int", "di", "+6|-8.3"),
        *make_vector_cases("uint", "uoxX", "05"),
        *make_vector_cases("uint", "xo", "#")[len(WIDTHS) :],
    ]
    run_printf_cases(cl, cases)


@python_test("Printf char and short", requires=PRINTF)
def check_char_and_short(cl):
    """A promoted argument is converted back, to the signedness of the conversion."""
    mixed_sign_cases = [
        case
        for name, length in (("char", "hh"), ("short", "h"))
        for case in make_scalar_cases(name, "ux", "", length) + make_scalar_cases(f"u{name}", "d", "", length)
    ]
    run_printf_cases(cl, make_integer_cases("char", "hh") + make_integer_cases("short", "h") + mixed_sign_cases)


@python_test("Printf long", requires=Requires(version="1.2", features="int64"))
def check_long(cl):
    run_printf_cases(cl, make_integer_cases("long", "l"))


@python_test("Printf size_t and ptrdiff_t", requires=PRINTF)
def check_size_types(cl):
    run_printf_cases(
        cl,
        make_scalar_cases("uint", "ouxX", "|12", "z", cast="size_t")
        + make_scalar_cases("int", "di", "|+12", "t", cast="ptrdiff_t"),
        "3.1",
    )


@python_test("Printf float", requires=PRINTF)
def check_float(cl):
    modifiers = ".0|#.0|.1|.8|#|+| |+ |-16|016|-016|+016.2| 016.2"
    run_printf_cases(
        cl,
        make_float_cases("float", modifiers)
        + make_scalar_cases("float", "fE", "+| |12|-12|012|.1|#", special="not finite"),
    )


@python_test("Printf double", requires=Requires(version="1.2", features="fp64"))
def check_double(cl):
    double_precision_cases = [
        *make_scalar_cases("double", "fega", "|.9", special="beyond float"),
        *make_scalar_cases("double", "eg", ".16", special="beyond float"),
        PrintfCase("%.12v2le", "double", 2, special="beyond float"),
    ]
    run_printf_cases(cl, make_float_cases("double", ".0|.9") + double_precision_cases)


@python_test("Printf half", requires=Requires(version="1.2", features="fp16"))
def check_half(cl):
    run_printf_cases(cl, make_float_cases("half", ".0"))
