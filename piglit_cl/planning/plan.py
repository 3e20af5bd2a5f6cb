"""Selects the tests of a run."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from piglit_cl.core.errors import UsageError
from piglit_cl.core.settings import DEPTHS
from piglit_cl.formats.program.test import ProgramTest
from piglit_cl.planning.digests import ContentDigests, combine_digests
from piglit_cl.planning.loader import derive_test_names, is_test_file, load_profile, resolve_source_path
from piglit_cl.planning.name_matching import Matches, NameMatcher, find_failures, intersect_matches, unite_matches
from piglit_cl.planning.profile import ProfileEntry
from piglit_cl.results.model import SEPARATOR
from piglit_cl.results.subtest_filter import OPTIONS_KEY, SubtestFilter, serialize_filters


@dataclass(frozen=True)
class Selection:
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    test_list: Path | None = None
    only_failed: Path | None = None
    fraction: int | None = None
    fraction_start: int | None = None


@dataclass(frozen=True)
class Plan:
    entries: list[ProfileEntry]
    #: For each test, selected or not, the profile, file or directory that it came from.
    sources: dict[str, Path]
    depth: str
    #: The selection options, which the journal records.
    selection: dict[str, Any]

    def list_names(self) -> list[str]:
        """Return the full name of each selected test, or of its subtests if they are selected by name."""
        return [
            name
            for entry in self.entries
            for name in [entry.name + SEPARATOR + key for key in sorted(entry.subtest_filter.included)] or [entry.name]
        ]

    @property
    def input_files(self) -> set[Path]:
        """The files that the run reads, and so must not remove."""
        program_files = (entry.test.path for entry in self.entries if isinstance(entry.test, ProgramTest))
        return {*self.sources.values(), *program_files}


def make_plan(sources: Sequence[str], selection: Selection = Selection()) -> Plan:
    """The plan is empty only if `selection.only_failed` names a run in which nothing failed."""
    entries: dict[str, ProfileEntry] = {}
    origins: dict[str, Path] = {}
    depths = []
    paths = [resolve_source_path(source) for source in sources]
    file_names = derive_test_names([path for path in paths if is_test_file(path) and not path.is_dir()])
    for source in paths:
        profile = load_profile(source)
        depths.append(profile.depth)
        for entry in profile.list_entries():
            entry = replace(entry, name=file_names.get(source, entry.name))
            if entry.name in entries:
                raise UsageError(f"duplicate name '{entry.name}': in {origins[entry.name]} and in {source}")
            entries[entry.name], origins[entry.name] = entry, source

    selected = _select_tests(entries, selection)
    names, shard = _select_shard(list(selected), selection)
    if shard:
        shard["tests_digest"] = compute_tests_digest([entries[name] for name in selected], origins)
    record: dict[str, Any] = {
        "profile": list(sources),
        "sources": list(map(str, paths)),
        "include_filter": selection.include,
        "exclude_filter": selection.exclude,
        "shard": shard,
    }
    if filters := {name: subtest_filter for name, subtest_filter in selected.items() if subtest_filter}:
        record[OPTIONS_KEY] = serialize_filters(filters)
    planned = [replace(entries[name], subtest_filter=selected[name]) for name in names]
    return Plan(planned, origins, max(depths, key=DEPTHS.index), record)


def compute_tests_digest(entries: Iterable[ProfileEntry], sources: Mapping[str, Path]) -> str:
    digests = ContentDigests()
    ordered = sorted(entries, key=lambda entry: entry.name)
    return combine_digests(digests.compute_test_digest(entry.test, sources[entry.name]) for entry in ordered)


def _select_tests(entries: dict[str, ProfileEntry], selection: Selection) -> dict[str, SubtestFilter]:
    matcher = NameMatcher(entries)
    restrictions = [unite_matches(map(matcher.match_included, selection.include))] if selection.include else []
    excluded = unite_matches(map(matcher.match_excluded, selection.exclude))
    failures = find_failures(selection.only_failed) if selection.only_failed else None
    matches: Matches = dict.fromkeys(entries, frozenset())
    if selection.test_list:
        matches = matcher.read_test_list(selection.test_list)
    for restriction in restrictions if failures is None else [*restrictions, failures]:
        matches = intersect_matches(matches, restriction)
    selected = {}
    for name, subtests in matches.items():
        if name not in excluded:
            selected[name] = SubtestFilter(subtests)
        elif excluded[name] and (not subtests or subtests - excluded[name]):
            selected[name] = SubtestFilter(subtests - excluded[name], excluded[name])
    if not selected and failures != {}:
        raise UsageError(f"no test is selected (of {len(entries)} found)")
    return selected


def _select_shard(names: list[str], selection: Selection) -> tuple[list[str], dict[str, Any] | None]:
    """Assign the tests to shards round-robin in name order, so that each group is spread evenly."""
    count, start = selection.fraction or 1, selection.fraction_start or 1
    if start > count:
        raise UsageError(f"--fraction-start {start} needs a --fraction of at least {start}")
    if selection.fraction is None or not names:
        return names, None
    if count > len(names):
        raise UsageError(f"{len(names)} tests cannot be cut into {count} shards")
    ordered = sorted(names)
    shard_names = set(ordered[start - 1 :: count])
    shard = {
        "count": count,
        "start": start,
        "selection": zlib.crc32("\n".join(ordered).encode(errors="surrogateescape")),
    }
    return [name for name in names if name in shard_names], shard
