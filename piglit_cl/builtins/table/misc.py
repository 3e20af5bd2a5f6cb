"""Miscellaneous vector functions (OpenCL C 6.15.13)."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from piglit_cl.builtins.builtin import Builtin, Check
from piglit_cl.builtins.conditions import Conditions
from piglit_cl.builtins.references import Bits
from piglit_cl.builtins.shapes import Operand, Shape, Signature, create_vector_shape, create_vector_signature
from piglit_cl.numeric.types import FLOATS, INT, INTEGERS, WIDTHS, Array

_SHUFFLE_WIDTHS = (2, 4, 8, 16)


def _create_shuffle_shape(names: str) -> Shape:
    def iter_signatures() -> Iterator[Signature]:
        for scalar, input_width, result_width in product(INTEGERS + FLOATS, _SHUFFLE_WIDTHS, _SHUFFLE_WIDTHS):
            args = [
                *(Operand(name, scalar, input_width) for name in names),
                Operand("mask", scalar.unsigned, result_width),
            ]
            yield create_vector_signature(scalar, args, Operand("r", scalar, result_width))

    return iter_signatures


def _compute_shuffle(conditions: Conditions, *args: Array) -> Array:
    lanes = np.hstack(args[:-1])
    return np.take_along_axis(lanes, (args[-1] % lanes.shape[1]).astype(np.intp), axis=1)


def _compute_vec_step(conditions: Conditions, x: Array) -> Array:
    return np.full(len(x), 4 if conditions.width == 3 else conditions.width)


ROWS = [
    Builtin("misc", name, "6.15.13", shape, (Check(Bits(function)),))
    for name, shape, function in (
        ("shuffle", _create_shuffle_shape("x"), _compute_shuffle),
        ("shuffle2", _create_shuffle_shape("xy"), _compute_shuffle),
        ("vec_step", create_vector_shape("x", INTEGERS + FLOATS, WIDTHS, INT), _compute_vec_step),
    )
]
