"""The builtin table: one module per family, with one row per builtin."""

from functools import cache
from importlib import import_module

from piglit_cl.builtins.builtin import Builtin

FAMILIES = (
    "math",
    "int",
    "common",
    "geometric",
    "relational",
    "misc",
    "convert",
    "reinterpret",
    "memory",
    "operator",
    "relaxed",
    "denorms_are_zero",
    "correctly_rounded",
)


@cache
def load_family(name: str) -> dict[str, Builtin]:
    return {builtin.name: builtin for builtin in import_module(f"{__name__}.{name}").ROWS}


def list_rows() -> list[Builtin]:
    return [builtin for name in FAMILIES for builtin in load_family(name).values()]


def find_row(key: str) -> Builtin | None:
    """Return the builtin whose key is "family/name", or None."""
    family, _, name = key.partition("/")
    return load_family(family).get(name) if family in FAMILIES else None
