"""Numerical conversions (SPIR-V 3.3.11), with their decorations (SPIR-V Environment 6.2 and 6.3)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from piglit_cl.builtins.builtin import Check
from piglit_cl.builtins.conditions import Conditions
from piglit_cl.builtins.hard_cases import generate_conversion_limits
from piglit_cl.builtins.references import Bits
from piglit_cl.builtins.shapes import Shape, Signature, create_elementwise_shape
from piglit_cl.numeric.types import FLOAT, FLOATS, WIDTHS, Array, Scalar
from piglit_cl.spirv.instruction import SIGNED, UNSIGNED, Instruction, create_builtin, create_instruction, find_builtin

SECTION = "3.3.11"
_MODES = ("", "RTE", "RTZ", "RTP", "RTN")

Pairs = Iterable[tuple[Scalar, Scalar]]


def _create_shape(pairs: Pairs, has_all_widths: bool = True) -> Shape:
    """Unless `has_all_widths`, each pair has the scalar form and the vector widths are distributed over the pairs."""
    pairs = list(pairs)

    def iter_signatures() -> Iterator[Signature]:
        period = 1 if has_all_widths else min(len(pairs), len(WIDTHS) - 1)
        for index, (source, target) in enumerate(pairs):
            widths = (1, *WIDTHS[1:][index % period :: period])
            (signature,) = create_elementwise_shape("x", [source], result=target)()
            overloads = (
                replace(each, name=f"{each.name} to {target.get_vector_name(each.width)}")
                for each in signature.overloads
                if each.width in widths
            )
            yield replace(signature, overloads=tuple(overloads))

    return iter_signatures


def _generate_limits(conditions: Conditions, rng: np.random.Generator) -> Sequence[Array]:
    return [generate_conversion_limits(conditions.type, conditions.result, rng)]


def _create_row(opcode: str, pairs: Pairs, mode: str = "", saturates: bool = False) -> Instruction:
    """The rules of a convert_ builtin depend on its target only through the signature."""
    pairs = list(pairs)
    suffix = "_sat" * saturates + f"_{mode.lower()}" * bool(mode)
    builtin = find_builtin(f"convert/convert_{pairs[0][1]}{suffix}")
    # SPIR-V requires that NaN saturates to 0 in every OpenCL version.
    checks = (replace(builtin.checks[0], recommended=None),)
    builtin = replace(builtin, shape=_create_shape(pairs, not mode), checks=checks, hard_cases=(_generate_limits,))
    if opcode.startswith("OpSat"):
        return create_instruction(opcode, SECTION, builtin)
    decorations = ("SaturatedConversion",) * saturates + (f"FPRoundingMode {mode}",) * bool(mode)
    return create_instruction(opcode, SECTION, builtin, suffix[1:], decorations=decorations)


def _is_inexact(source: Scalar, target: Scalar) -> bool:
    return (source.precision if source.is_float else source.bits) > target.precision


def _iter_rows() -> Iterator[Instruction]:
    for letter, integers in (("S", SIGNED), ("U", UNSIGNED)):
        for mode, saturates in product(_MODES, (False, True)):
            # With a rounding mode, each type is a source or a target at least once.
            pairs = list(zip((FLOAT, *FLOATS), integers) if mode else product(FLOATS, integers))
            yield _create_row(f"OpConvertFTo{letter}", pairs, mode, saturates)
        pairs = [(source, target) for source, target in product(integers, integers) if source != target]
        yield _create_row(f"Op{letter}Convert", pairs)
        yield _create_row(f"Op{letter}Convert", [(a, b) for a, b in pairs if a.size > b.size], saturates=True)
    for opcode, sources in (("OpConvertSToF", SIGNED), ("OpConvertUToF", UNSIGNED), ("OpFConvert", FLOATS)):
        pairs = [(source, target) for source, target in product(sources, FLOATS) if source != target]
        for mode in _MODES:
            yield _create_row(opcode, [pair for pair in pairs if not mode or _is_inexact(*pair)], mode)
    yield _create_row("OpSatConvertSToU", product(SIGNED, UNSIGNED), saturates=True)
    yield _create_row("OpSatConvertUToS", product(UNSIGNED, SIGNED), saturates=True)


_BITCAST_PAIRS = [pair for scalar in FLOATS for pair in ((scalar, scalar.unsigned), (scalar.unsigned, scalar))]
_BITCAST = create_builtin(_create_shape(_BITCAST_PAIRS), Check(Bits(lambda conditions, x: x)))

ROWS = [*_iter_rows(), create_instruction("OpBitcast", SECTION, _BITCAST)]
