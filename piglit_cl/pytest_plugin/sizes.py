"""Pairs global and local sizes for parametrised tests."""

import operator
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any, SupportsIndex

Size = SupportsIndex | Sequence[SupportsIndex]


def size_pairs(global_sizes: Iterable[Size], local_sizes: Iterable[Size | None], *, pad: bool = False) -> list[Any]:
    """Parameters for "global_size, local_size": each pair of equal rank in which the work-groups tile the range.

    Sizes arrive as tuples; a local size of None leaves the choice to the driver. With `pad`, each global size is
    rounded up to whole work-groups. A size that is in no pair is an error, since it would never be tested.
    """
    import pytest

    global_shapes = [_normalize_size(size) for size in global_sizes]
    local_shapes = [None if size is None else _normalize_size(size) for size in local_sizes]
    if not global_shapes or not local_shapes:
        raise ValueError("size_pairs needs at least one global size and one local size")
    fits = {
        (global_size, local_size): fit
        for global_size, local_size in product(global_shapes, local_shapes)
        if (fit := _fit_global_size(global_size, local_size, pad))
    }
    paired_globals, paired_locals = {global_size for global_size, _ in fits}, {local_size for _, local_size in fits}
    unused = [
        f"global size {_format_size(global_size)}" for global_size in global_shapes if global_size not in paired_globals
    ]
    unused += [
        f"local size {_format_size(local_size)}" for local_size in local_shapes if local_size not in paired_locals
    ]
    if unused:
        raise ValueError(f"no pair has the {', '.join(unused)}")
    pairs = dict.fromkeys((fit, local_size) for (_, local_size), fit in fits.items())
    return [
        pytest.param(global_size, local_size, id=f"global{_format_size(global_size)}-local{_format_size(local_size)}")
        for global_size, local_size in pairs
    ]


def _normalize_size(size: Any) -> tuple[int, ...]:
    shape = tuple(map(operator.index, size if isinstance(size, Iterable) else [size]))
    if not 1 <= len(shape) <= 3 or min(shape) < 1:
        raise ValueError(f"{size!r} is not a size: expected one to three positive integers")
    return shape


def _fit_global_size(
    global_size: tuple[int, ...], local_size: tuple[int, ...] | None, pad: bool
) -> tuple[int, ...] | None:
    """Return the global size to launch with `local_size`, or None if the sizes are incompatible."""
    if local_size is None:
        return global_size
    if len(global_size) != len(local_size):
        return None
    padded = tuple(length + -length % step for length, step in zip(global_size, local_size))
    return padded if pad or padded == global_size else None


def _format_size(shape: tuple[int, ...] | None) -> str:
    return "x".join(map(str, shape)) if shape else "Auto"
