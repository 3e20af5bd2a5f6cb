"""The SPIR-V table: one module per family, with one row per test."""

from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Protocol

from piglit_cl.core.settings import Settings

if TYPE_CHECKING:
    from piglit_cl.framework.context import TestContext
    from piglit_cl.spirv.source import ModuleSource

FAMILIES = (
    "arithmetic",
    "bit",
    "comparison",
    "conversion",
    "opencl_std",
    "constant",
    "composite",
    "control_flow",
    "function",
    "memory",
    "pointer",
    "decoration",
    "atomic",
    "group",
    "non_uniform",
    "image",
    "pipe",
    "enqueue",
    "execution",
    "linkage",
    "environment",
)


class Row(Protocol):
    """`directory` is that of the row's modules, below generated_tests/spirv/."""

    @property
    def name(self) -> str: ...

    def list_sources(self, directory: str) -> Iterable["ModuleSource"]: ...

    def list_partitions(self, settings: Settings) -> Iterable[object]:
        """Return a value for each additional job at the depth of `settings`."""

    def run(self, context: "TestContext", directory: str) -> None: ...


@cache
def load_family(name: str) -> dict[str, Row]:
    """Return the rows by their names in lower case."""
    return {row.name.lower(): row for row in import_module(f"{__name__}.{name}").ROWS}


def find_row(family: str, name: str) -> Row | None:
    return load_family(family).get(name) if family in FAMILIES else None


def iter_sources() -> Iterator["ModuleSource"]:
    """Yield the source of every generated module."""
    from piglit_cl.spirv.api_modules import ADD_MODULE, RESTRICTED_MODULE

    yield from (ADD_MODULE, RESTRICTED_MODULE)
    for family in FAMILIES:
        for name, row in load_family(family).items():
            yield from row.list_sources(f"{family}/{name}")
