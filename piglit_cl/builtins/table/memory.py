"""Vector loads and stores (OpenCL C 6.15.7). A store must not modify the rest of its window."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from gmpy2 import mpfr

from piglit_cl.builtins.accuracy import Accuracy, create_rounding_accuracy
from piglit_cl.builtins.builtin import Builtin, Check, select_all_cases
from piglit_cl.builtins.conditions import Conditions
from piglit_cl.builtins.hard_cases import generate_conversion_limits
from piglit_cl.builtins.references import Bits, Real
from piglit_cl.builtins.shapes import OFFSETS, Operand, Shape, create_memory_shape
from piglit_cl.builtins.table.convert import MODES
from piglit_cl.numeric.compare import POISON_BYTE
from piglit_cl.numeric.inputs import enumerate_values
from piglit_cl.numeric.rules import Rounded
from piglit_cl.numeric.types import DOUBLE, FLOAT, FLOATS, HALF, INTEGERS, WIDTHS, Array

_VECTORS = WIDTHS[1:]


def _get_window(conditions: Conditions) -> Operand:
    return next(
        operand for operand in conditions.signature.args + conditions.signature.results if operand.name == "window"
    )


def _get_stride(conditions: Conditions) -> int:
    lanes = _get_window(conditions).lanes
    return lanes // OFFSETS if lanes % OFFSETS == 0 else conditions.width


def _compute_indices(conditions: Conditions, offset: Array, skew: Array) -> Array:
    return (offset * _get_stride(conditions) + skew).astype(np.intp)[:, None] + np.arange(conditions.width)


def _simulate_load(conditions: Conditions, window: Array, offset: Array, skew: Array) -> Array:
    return np.take_along_axis(window, _compute_indices(conditions, offset, skew), axis=1)


def _simulate_store(conditions: Conditions, data: Array, offset: Array, skew: Array) -> Array:
    """Return the window after the store, in the type of `data`."""
    operand = _get_window(conditions)
    poison = np.full(operand.scalar.size, POISON_BYTE, np.uint8).view(HALF.dtype if operand.storage else data.dtype)
    window = np.full(operand.get_shape(len(data)), poison[0], data.dtype)
    np.put_along_axis(window, _compute_indices(conditions, offset, skew), data, axis=1)
    return window


def _create_half_reference(simulate: Any) -> Real:
    def compute_mpfr(conditions: Conditions, *case: Any) -> list[Any]:
        return [mpfr(value) for value in simulate(conditions, *(np.array([arg]) for arg in case))[0].tolist()]

    return Real(simulate, compute_mpfr, exact=True, typed=True)


def _is_padding(conditions: Conditions, data: Array, offset: Array, skew: Array) -> Array:
    """An aligned half3 occupies four elements, and the specification does not say whether the fourth is written."""
    padding = np.where(_get_stride(conditions) > conditions.width, offset.astype(int) * 4 + 3, -1)
    return padding[:, None] == np.arange(_get_window(conditions).lanes)


def _add_random_addresses(conditions: Conditions, values: Array, rng: np.random.Generator) -> Sequence[Array]:
    data = np.resize(values, (-(-len(values) // conditions.width), conditions.width))
    return data, *(rng.integers(0, arg.limit, len(data)) for arg in conditions.signature.args[1:])


def _generate_all_halves(conditions: Conditions, rng: np.random.Generator) -> Sequence[Array]:
    data, offset, skew = _add_random_addresses(conditions, enumerate_values(HALF), rng)
    return _simulate_store(conditions, data, offset, skew), offset, skew


def _generate_half_limits(conditions: Conditions, rng: np.random.Generator) -> Sequence[Array]:
    return _add_random_addresses(conditions, generate_conversion_limits(conditions.type, HALF, rng), rng)


def _create_store_accuracy(mode: str) -> Accuracy:
    """With no suffix a store uses float's default mode, or half's on a device that has that type."""
    if mode:
        return create_rounding_accuracy(mode[1:])
    return lambda conditions: Rounded(("rte", "rtz") if conditions.truncating & {FLOAT, HALF} else ("rte",))


def row(name: str, shape: Shape, check: Check, *hard: Any) -> Builtin:
    """`name` has {n} as a placeholder for the width."""
    return Builtin("memory", name.format(n="n"), "6.15.7", shape, (check,), name + "({args})", hard_cases=hard)


def _iter_half_rows() -> Iterator[Builtin]:
    for infix, widths, aligned in (
        ("_half", [1], False),
        ("_half{n}", _VECTORS, False),
        ("a_half{n}", _VECTORS, True),
    ):
        loads = create_memory_shape("load", [FLOAT], widths, half=True, aligned=aligned)
        yield row(
            f"vload{infix}",
            loads,
            Check(_create_half_reference(_simulate_load), prescribed=select_all_cases),
            _generate_all_halves,
        )
        stores = create_memory_shape("store", [FLOAT, DOUBLE], widths, half=True, aligned=aligned)
        for mode in MODES:
            check = Check(
                _create_half_reference(_simulate_store),
                _create_store_accuracy(mode),
                select_all_cases,
                unchecked=_is_padding,
            )
            yield row(f"vstore{infix}{mode}", stores, check, _generate_half_limits)


ROWS = [
    row("vload{n}", create_memory_shape("load", INTEGERS + FLOATS, _VECTORS), Check(Bits(_simulate_load))),
    row("vstore{n}", create_memory_shape("store", INTEGERS + FLOATS, _VECTORS), Check(Bits(_simulate_store))),
    *_iter_half_rows(),
]
