"""Decides which subtests of a running test run, and detects selected names that the test does not have."""

from enum import Enum

from piglit_cl.core.errors import format_suggestion
from piglit_cl.results.subtest_filter import SubtestFilter, get_subtest_key


class SharingMode(Enum):
    """How a subtest that is selected by name runs, if it shares a program with others."""

    #: In the program that it has in a run of the whole test.
    SHARED = "shared"
    #: In a program of its own.
    ISOLATED = "isolated"
    #: After all earlier subtests, whose results are discarded.
    REPLAYED = "replayed"


class ReplayRequired(BaseException):
    """The inputs of a selected subtest depend on earlier subtests, so the test must restart in REPLAYED mode."""


class SubtestSelector:
    def __init__(self, subtest_filter: SubtestFilter, mode: SharingMode) -> None:
        self.filter, self.mode = subtest_filter, mode
        #: Whether ISOLATED mode has changed a program.
        self.has_isolated = False
        self._names_by_key: dict[str, str] = {}
        self._unfinished_keys = set(subtest_filter.included)

    def declare_subtest(self, name: str) -> None:
        """Record that the test has, or after a failure can have, the subtest `name`."""
        if self.filter:
            self._names_by_key[get_subtest_key(name)] = name

    def mark_finished(self, name: str) -> None:
        self.declare_subtest(name)
        if self._unfinished_keys:
            self._unfinished_keys.discard(get_subtest_key(name))

    @property
    def runs_all(self) -> bool:
        """Whether subtests that are not selected by name run too."""
        return not self.filter.included or (self.mode is SharingMode.REPLAYED and bool(self._unfinished_keys))

    def is_named(self, name: str) -> bool:
        """Declare the subtest, and return whether it is selected by name."""
        self.declare_subtest(name)
        return bool(self.filter.included) and self.filter.is_selected(name)

    def is_excluded(self, name: str) -> bool:
        self.declare_subtest(name)
        return bool(self.filter.excluded) and get_subtest_key(name) in self.filter.excluded

    def describe_unknown_names(self) -> str:
        """Return an error message for the filter's names that were not declared, or ""."""
        lines = []
        for key in sorted((self.filter.included | self.filter.excluded) - self._names_by_key.keys()):
            hint = format_suggestion(key, self._names_by_key.values(), cutoff=0) or "; the test has no subtests"
            lines.append(f"no subtest is named '{key}'{hint}")
        return "\n".join(lines)
