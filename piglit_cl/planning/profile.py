"""The tree of groups that gives tests their names."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from piglit_cl.core.errors import UsageError
from piglit_cl.core.paths import MAX_DEPTH
from piglit_cl.core.settings import DEPTHS
from piglit_cl.framework.test import Test
from piglit_cl.results.model import SEPARATOR, normalize_name_level
from piglit_cl.results.subtest_filter import SubtestFilter


@dataclass(frozen=True)
class ProfileEntry:
    """A test under its full name, with the environment variables that its groups set."""

    name: str
    test: Test
    env: dict[str, str]
    #: Set by the run's selection options.
    subtest_filter: SubtestFilter = field(default_factory=SubtestFilter)


class Group:
    """Maps names to tests and groups. Letter case is ignored, and a name is set only once."""

    def __init__(
        self, members: Mapping[str, "Test | Group"] | None = None, *, env: Mapping[str, str] | None = None
    ) -> None:
        self.env = dict(env or {})
        self._members: dict[str, Test | Group] = {}
        for name, member in (members or {}).items():
            self[name] = member

    def __setitem__(self, name: str, member: "Test | Group") -> None:
        if not isinstance(member, Test | Group):
            raise UsageError(f"'{name}' is set to {member!r}, which is neither a test object nor a Group")
        if not (key := normalize_name_level(name)):
            raise UsageError("a test or group has an empty name")
        if key in self._members:
            raise UsageError(f"duplicate name '{key}': {self._members[key]} and {member}")
        self._members[key] = member

    def __getitem__(self, name: str) -> Any:
        return self._members[normalize_name_level(name)]

    def __delitem__(self, name: str) -> None:
        del self._members[normalize_name_level(name)]

    def __contains__(self, name: str) -> bool:
        return normalize_name_level(name) in self._members

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __str__(self) -> str:
        return "a group"

    def list_entries(self, prefix: str = "", inherited: Mapping[str, str] | None = None) -> Iterator[ProfileEntry]:
        if prefix.count(SEPARATOR) > MAX_DEPTH + 1:  # A directory source adds one group for its root.
            raise UsageError(f"group '{prefix[:40]}...' is nested deeper than the limit of {MAX_DEPTH} levels")
        env = {**(inherited or {}), **{key: str(value) for key, value in self.env.items()}}
        for name, member in self._members.items():
            if isinstance(member, Group):
                yield from member.list_entries(prefix + name + SEPARATOR, env)
            else:
                yield ProfileEntry(prefix + name, member, env)


@dataclass
class TestProfile:
    """The value that a profile file names `profile`."""

    __test__ = False  # Not for pytest to collect.

    tests: Group = field(default_factory=Group)
    #: Only tests whose full name passes every filter belong to the profile.
    filters: list[Callable[[str], bool]] = field(default_factory=list)
    #: The depth of builtin sweeps when the command line names none.
    depth: str = "default"

    def list_entries(self) -> list[ProfileEntry]:
        if not isinstance(self.tests, Group):
            raise UsageError("profile.tests is not a Group")
        if self.depth not in DEPTHS:
            raise UsageError(f"profile.depth is '{self.depth}', not one of {', '.join(DEPTHS)}")
        return [
            entry for entry in self.tests.list_entries() if all(predicate(entry.name) for predicate in self.filters)
        ]
