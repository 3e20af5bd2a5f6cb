"""The subtests of one test that a run selects."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from piglit_cl.core.printing import escape_control_characters
from piglit_cl.results.fields import get_field
from piglit_cl.results.model import Run, normalize_name_level

#: The key in `Run.options` of the serialized filters, by test name.
OPTIONS_KEY = "subtests"


def get_subtest_key(name: str) -> str:
    """Return the form in which subtest names are compared. It is the same for each spelling that a report prints."""
    return normalize_name_level(escape_control_characters(name)).replace(",", "-")


@dataclass(frozen=True)
class SubtestFilter:
    """Both fields have values of `get_subtest_key`. False if it selects every subtest."""

    #: Empty if all subtests are included.
    included: frozenset[str] = frozenset()
    excluded: frozenset[str] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.included or self.excluded)

    def is_selected(self, name: str) -> bool:
        if not self:
            return True
        key = get_subtest_key(name)
        return key not in self.excluded and (not self.included or key in self.included)


def serialize_filters(filters: Mapping[str, SubtestFilter]) -> dict[str, Any]:
    return {
        test: {"include": sorted(each.included), "exclude": sorted(each.excluded)}
        for test, each in sorted(filters.items())
    }


def read_subtest_filters(run: Run) -> dict[str, SubtestFilter]:
    """Return the filter of each test of which `run` selected only some subtests."""
    return {
        test: SubtestFilter(*(frozenset(get_field(record, key, list, item_type=str)) for key in ("include", "exclude")))
        for test, record in get_field(run.options, OPTIONS_KEY, dict, {}, item_type=dict).items()
    }
