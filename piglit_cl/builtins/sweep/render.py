"""Renders the templates of gen/."""

import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from piglit_cl.builtins import table
from piglit_cl.builtins.builtin import Builtin
from piglit_cl.builtins.shapes import Overload, Signature
from piglit_cl.builtins.sweep.cases import get_literal_cases
from piglit_cl.builtins.sweep.sweep_file import SweepFile
from piglit_cl.core.errors import TestError
from piglit_cl.core.paths import SUITE
from piglit_cl.numeric.types import DOUBLE, FLOAT, HALF, get_bits, get_scalar_type

#: The maximum work-group size, and the local memory available to each work-item.
MAX_GROUP_SIZE = 32
SCRATCH_BYTES = 512
#: Raise this when the kernel's parameters change their meaning.
_KERNEL_INTERFACE_VERSION = 2


@dataclass(frozen=True)
class KernelParameters:
    """The parameters of a generated file's kernel, which all of its signatures share."""

    input_count: int
    output_count: int
    has_constant_window: bool
    uses_local_memory: bool

    @classmethod
    def from_builtin(cls, builtin: Builtin) -> "KernelParameters":
        spaces = {overload.space for signature in builtin.signatures for overload in signature.overloads}
        input_count = max(len(signature.args) for signature in builtin.signatures)
        return cls(input_count, len(builtin.checks), "constant" in spaces, "local" in spaces)

    @property
    def buffer_count(self) -> int:
        return self.input_count + self.output_count + (self.output_count > 1) + self.has_constant_window


def compute_checksum(builtin: Builtin) -> str:
    """Return a checksum of the kernel's interface and the overload names in order, to detect a stale generated file."""
    names = "\n".join(",".join(overload.name for overload in signature.overloads) for signature in builtin.signatures)
    return f"{zlib.crc32(names.encode(), _KERNEL_INTERFACE_VERSION):08x}"


def find_file_row(file: SweepFile) -> Builtin:
    assert file.sweep is not None
    location = f"{file.path}:{file.sweep.line}"
    if (builtin := table.find_row(file.sweep.builtin.lower())) is None:
        raise TestError(f"{location}: the builtin table has no row '{file.sweep.builtin}'")
    if file.sweep.overloads.lower() != compute_checksum(builtin):
        raise TestError(f"{location}: the file's kernel or overloads are out of date; run `piglit-cl generate`")
    return builtin


def format_hex_bits(value: Any) -> str:
    return f"0x{int(get_bits(np.asarray(value))):0{2 * value.itemsize}x}"


def format_literal(value: Any) -> str:
    """Format a numpy scalar as an OpenCL C constant of its type."""
    scalar, number = get_scalar_type(value.dtype), value.item()
    if not scalar.is_float:
        suffix = "U" * (not scalar.is_signed and scalar.size >= 4) + "L" * (scalar.size == 8)
        text = f"({number + 1}{suffix} - 1)" if number == scalar.min < -(2**15) else f"{number}{suffix}"
        return f"({scalar}){text}" if scalar.size < 4 else text
    if math.isnan(number):
        return f"as_{scalar}(({scalar.unsigned}){format_hex_bits(value)})"
    if math.isinf(number):
        return f"({scalar}){'-' * (number < 0)}INFINITY"
    digits, _, exponent = number.hex().partition("p")
    text = repr(number) if abs(number) <= 4 and (4 * number).is_integer() else f"{digits.rstrip('0')}p{exponent}"
    return {HALF: f"(half){text}f", FLOAT: f"{text}f", DOUBLE: text}[scalar]


def format_literal_arguments(builtin: Builtin, signature: Signature) -> list[list[str]]:
    """Return the formatted arguments of each literal case."""
    return [[format_literal(value) for value in case] for case in zip(*get_literal_cases(builtin, signature))]


def _list_extensions(signatures: Iterable[Signature]) -> list[str]:
    scalars = {operand.scalar for s in signatures for operand in s.args + s.results if not operand.storage}
    return sorted(scalar.extension for scalar in scalars if scalar.extension)


def create_template_environment(directory: Path) -> Any:
    import jinja2  # Imported late: only `generate` and reproducers need it.

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(directory),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.globals.update(zip=zip, SCRATCH_BYTES=SCRATCH_BYTES)
    return environment


@cache
def _get_environment() -> Any:
    environment = create_template_environment(SUITE / "gen")
    environment.globals.update(
        format_literal_arguments=format_literal_arguments,
        list_extensions=_list_extensions,
        render_statement=_render_statement,
    )
    return environment


def _render_statement(builtin: Builtin, signature: Signature, overload: Overload) -> str:
    """Render the OpenCL C statement that calls `overload`, from the template of its shape."""
    template = _get_environment().get_template(f"shapes/{signature.shape}.cl.j2")
    return template.module.render_statement(builtin, signature, overload).strip()


def render_template(template: str, **values: Any) -> str:
    return _get_environment().get_template(template).render(**values)


def render_sweep(builtin: Builtin) -> str:
    return render_template(
        "sweep.cl.j2",
        builtin=builtin,
        parameters=KernelParameters.from_builtin(builtin),
        checksum=compute_checksum(builtin),
    )
