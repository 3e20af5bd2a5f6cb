"""Renders the content of host memory as C."""

import textwrap
from collections.abc import Sequence

import numpy as np

from piglit_cl.numeric.types import Array, get_bits
from piglit_cl.repro.c_expressions import format_integer, format_real

_LINE_WIDTH = 116
_MAX_PERIOD = 64


def format_values(values: Array) -> list[str]:
    """NaNs lose their payload. `has_exact_literals` tells whether that matters."""
    if values.dtype == np.uint8:
        return list(map(str, values.tolist()))
    if values.dtype == np.float16:
        values = get_bits(values)
    if values.dtype == np.float32:
        return [f"{value!s}f" if np.isfinite(value) else format_real(float(value)) for value in values]
    return list(map(format_real if values.dtype.kind == "f" else format_integer, values.tolist()))


def has_exact_literals(values: Array) -> bool:
    if values.dtype.kind != "f" or values.dtype == np.float16:
        return True
    nan_values = values[np.isnan(values)]
    return nan_values.tobytes() == np.full(len(nan_values), np.nan, values.dtype).tobytes()


def format_initializer(items: Sequence[str]) -> str:
    text = ", ".join(items) or "0"
    if len(text) <= 72:
        return f"{{{text}}}"
    lines = textwrap.wrap(text, _LINE_WIDTH, break_on_hyphens=False) if len(text) < 4096 else _split_items(items)
    return "{\n" + "".join(f"    {line}\n" for line in lines) + "}"


def _split_items(items: Sequence[str]) -> list[str]:
    """A faster substitute for textwrap, with the same number of items in each line."""
    item_count = max(_LINE_WIDTH // (max(map(len, items)) + 2), 1)
    return [", ".join(items[start : start + item_count]) + "," for start in range(0, len(items), item_count)]


def find_period(values: Array) -> int | None:
    """Return the length of a short prefix that `values` repeats at least twice."""
    bits = get_bits(values)
    periods = range(1, min(_MAX_PERIOD, len(bits) // 2) + 1)
    return next(
        (period for period in periods if bits[0] == bits[period] and np.array_equal(bits[period:], bits[:-period])),
        None,
    )


def trim_zeros(values: Array) -> Array:
    indices = np.flatnonzero(get_bits(values))
    return values[: indices[-1] + 1 if len(indices) else 0]
