"""Tables of small OpenCL C functions that run in one kernel and are compared with host models."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from piglit_cl.numeric.types import UINT
from piglit_cl.testing.c_integers import INTEGER_MACROS, to_signed, to_unsigned
from piglit_cl.testing.ndrange import fit_local_size
from piglit_cl.testing.operands import generate_operand_rows

from ._fused_kernel import run_fused

ROW_COUNT = 256
#: The maximum size in bytes of a case's `memory` type.
CELL_SIZE = 128


@dataclass(frozen=True)
class FunctionCase:
    body: str
    model: Callable
    #: OpenCL C source that precedes the function.
    helpers: str = ""
    #: A type name. The function gets its own uninitialised object of this type through `SPACE memory *m`.
    memory: str = ""


class FunctionTable:
    """Functions of four operands `a`, `b`, `c` and `d` of the unsigned type `scalar`.

    `sa` and `sb` are `a` and `b` as signed values. A model takes any of the six by parameter name, and its result is
    truncated to `scalar`. `shared` is OpenCL C source that precedes all functions.
    """

    def __init__(self, scalar=UINT, shared=""):
        self.scalar, self.shared, self.cases = scalar, shared, {}

    def case(self, name, body, **options):
        """Return a decorator that adds a case with the decorated function as its model."""
        assert name not in self.cases, name
        return lambda model: self.cases.setdefault(name, FunctionCase(body, model, **options))

    def add_expression(self, name, text, model, **options):
        self.case(name, f"return {text};", **options)(model)

    def generate_source(self, names, space, local_size, uniform):
        word, signed, functions, calls = self.scalar, self.scalar.signed, [], []
        for index, name in enumerate(names):
            case = self.cases[name]
            parameter = f", SPACE {case.memory} *m" if case.memory else ""
            functions.append(
                f"/* {name} */\n{word} case_{index}({word} a, {word} b, {word} c, {word} d{parameter})\n{{\n"
                f"    {signed} sa = as_{signed}(a), sb = as_{signed}(b);\n    {case.body}\n}}"
            )
            pointer = ""
            if case.memory:
                declaration, pointer = {
                    "private": (f"{case.memory} m{index};", f", &m{index}"),
                    "local": (f"local {case.memory} m{index}[{local_size}];", f", m{index} + get_local_id(0)"),
                    "global": ("", f", (global {case.memory} *)(cells + ({index} * items + item) * {CELL_SIZE})"),
                }[space]
                calls.append(declaration)
            calls.append(
                f"v = in[{index * ROW_COUNT} + row];"
                f" out[{index} * items + item] = case_{index}(v.x, v.y, v.z, v.w{pointer});"
            )
        helpers = dict.fromkeys(self.cases[name].helpers for name in names)
        kernel = f"""
kernel void cases(global const {word}4 *in, global {word} *out, global uchar *cells)
{{
    size_t item = get_global_id(0), items = get_global_size(0), row = {"get_group_id(0)" if uniform else "item"};
    {word}4 v;"""
        calls.append(f"out[{len(names)} * items + item] = item;")
        prelude = f"#define SPACE {space}", INTEGER_MACROS, self.shared
        return "\n".join([*prelude, *helpers, *functions, kernel, *calls, "}"])

    def compute_expected(self, name, rows):
        model, bits = self.cases[name].model, self.scalar.bits
        operands = dict(zip("abcd", rows.T.tolist()))
        operands |= {f"s{key}": [to_signed(value, bits) for value in operands[key]] for key in "ab"}
        columns = [operands[key] for key in inspect.signature(model).parameters if key in operands]
        return np.array([to_unsigned(model(*values), bits) for values in zip(*columns)], self.scalar.dtype)

    def run(self, cl, *, space="private", uniform=False, prefix="", language=None, rejection_skip_reason=""):
        """Give each case a subtest, with SPACE defined as `space` and the source text `prefix` first.

        If `uniform` is true, all work-items of a work-group have the same operands. If `rejection_skip_reason` is
        set, a source that the compiler rejects is a skip instead of a failure.
        """
        cl.require(version="1.1", features=self.scalar.feature)
        rows = generate_operand_rows(cl.rng, self.scalar, ROW_COUNT)

        def launch_cases(names):
            bytes_per_item = CELL_SIZE * len(names) if any(self.cases[name].memory for name in names) else 0
            max_local_size = 8 if uniform else 64
            if space == "local" and bytes_per_item:
                max_local_size = max(1, min(max_local_size, cl.limits.local_mem_size // bytes_per_item))
            build = cl.try_build if rejection_skip_reason else cl.build
            program = build(prefix + self.generate_source(names, space, max_local_size, uniform), language=language)
            if program is None:
                cl.skip(rejection_skip_reason)
            (local_size,) = fit_local_size(cl, program, "cases", [max_local_size], "power_of_two")
            item_count = ROW_COUNT * local_size if uniform else ROW_COUNT
            # A copy of the operands for each case keeps the optimiser from sharing work between cases.
            operands = cl.buffer(np.tile(rows, (len(names), 1)))
            out = cl.output(self.scalar.dtype, (len(names) + 1) * item_count)
            cells = cl.output(np.uint8, bytes_per_item * item_count or CELL_SIZE)
            cl.launch(program, "cases", operands, out, cells, global_size=[item_count], local_size=[local_size])
            cells.read()  # Checks the guard zones.
            *results, final_ids = out.read().reshape(-1, item_count)
            cl.check_equal(final_ids, np.arange(item_count), "index that each work-item writes as it ends")
            return results

        def check_case(name, actual):
            repeat_count = len(actual) // ROW_COUNT
            expected = self.compute_expected(name, rows).repeat(repeat_count)
            operands = ", ".join(map(hex, rows[np.argmax(actual != expected) // repeat_count]))
            cl.check_equal(actual, expected, f"result (first wrong for a, b, c, d = {operands})")

        run_fused(cl, list(self.cases), launch_cases, check_case)
