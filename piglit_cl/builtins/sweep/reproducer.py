"""Renders a wrong value as a plain piglit program test that compares bit patterns."""

from collections.abc import Sequence
from dataclasses import dataclass

from piglit_cl.builtins.shapes import Overload
from piglit_cl.builtins.sweep.lane_mismatch import LaneMismatch
from piglit_cl.builtins.sweep.render import format_hex_bits, render_template
from piglit_cl.numeric.compare import POISON_BYTE
from piglit_cl.numeric.types import Array


@dataclass(frozen=True)
class BuildConfiguration:
    options: str
    #: True if `options` has a -cl-std above the device's reported version, which piglit would not select.
    has_explicit_language: bool
    #: Compilers vectorize across work-items, and some bugs occur only then.
    group_size: int


def render_reproducer(
    mismatch: LaneMismatch, overload: Overload, args: Sequence[Array], description: str, build: BuildConfiguration
) -> str:
    """The other lanes of the call get the same values as in the sweep."""
    builtin, signature = mismatch.oracle.builtin, mismatch.oracle.conditions.signature
    result = signature.results[mismatch.result]
    first = mismatch.case // overload.width * overload.width
    ranges = mismatch.find_legal_bit_ranges()
    expected = format_hex_bits(mismatch.expected)
    return render_template(
        "reproducer.cl.j2",
        builtin=builtin,
        signature=signature,
        overload=overload,
        description=description.replace("*/", "* /"),
        build=build,
        input_patterns=[" ".join(map(format_hex_bits, arg[first : first + overload.width].ravel())) for arg in args],
        poison=f"{POISON_BYTE:02x}",
        result=result,
        reduction=builtin.checks[mismatch.result].reduction,
        lane=mismatch.lane if result.lanes else mismatch.case - first,
        expected=expected,
        ranges=[] if ranges == [(int(expected, 16),) * 2] else ranges,
    )
