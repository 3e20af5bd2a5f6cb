"""A valid call of an entry point, from which subtests derive invalid ones."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from piglit_cl.spec import EntryPoint, get_entry_points, get_extension_entry_points

if TYPE_CHECKING:
    from piglit_cl.testing.api_fixture import ApiFixture

Arguments = dict[str, Any]


@dataclass(frozen=True)
class Call:
    entry: EntryPoint
    #: Creates new objects, and returns the arguments by parameter name. Omitted arguments are 0 or NULL.
    make: Callable[["ApiFixture"], Arguments]

    @property
    def name(self) -> str:
        return self.entry.name

    def make_arguments(self, cl: "ApiFixture", changes: Mapping[str, Any] | None = None) -> Arguments:
        """A change that is a function is called with `cl` and the current arguments, and returns the value."""
        arguments = self.make(cl)
        for name, change in (changes or {}).items():
            arguments[name] = change(cl, arguments) if callable(change) else change
        return arguments

    def with_arguments(self, **changes: Any) -> "Call":
        return Call(self.entry, lambda cl: self.make_arguments(cl, changes))


def find_entry_point(name: str) -> EntryPoint | None:
    return get_entry_points().get(name) or get_extension_entry_points().get(name)


def get_entry_point(name: str) -> EntryPoint:
    if (entry := find_entry_point(name)) is None:
        raise ValueError(f"'{name}' is not an OpenCL entry point")
    return entry


def call(entry_point: str) -> Callable[[Callable[["ApiFixture"], Arguments]], Call]:
    entry = get_entry_point(entry_point)
    return lambda make: Call(entry, make)
