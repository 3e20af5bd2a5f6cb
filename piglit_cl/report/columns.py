"""The runs of a report, each with its label and the earlier run that it is compared with."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

from piglit_cl.report.changes import are_different_tests, identify_suite
from piglit_cl.results.model import Run
from piglit_cl.results.subtest_filter import SubtestFilter, read_subtest_filters
from piglit_cl.results.verdict import Expectations

#: The keys of `Run.info` that report headers show.
HEADER_KEYS = ("platform", "device", "driver", "suite_version", "seed", "depth", "max_values")
#: A sweep's inputs depend on these.
_INPUT_KEYS = ("seed", "depth", "max_values")
_SETTING_KEYS = ("device", "suite_version", "tested_version", "compile_mode", "il_compiler", "build_options")
_SELECTION_KEYS = ("include_filter", "exclude_filter", "shard")


@dataclass(eq=False)
class Column:
    index: int
    label: str
    run: Run
    expectations: Expectations
    #: The RESULTS argument, and the index of the run among those of its devices.
    source: str
    source_index: int
    #: The earlier run that this run is compared with.
    reference: "Column | None" = None

    @property
    def input_key(self) -> list[object]:
        """Equal for runs whose sweeps have the same inputs."""
        return [self.run.info.get(key) for key in _INPUT_KEYS]

    @cached_property
    def subtest_filters(self) -> dict[str, SubtestFilter]:
        return read_subtest_filters(self.run)

    @cached_property
    def tests_by_suite(self) -> dict[str, set[str]]:
        """The names of the tests, by the result of `identify_suite`."""
        tests: dict[str, set[str]] = {}
        for name, result in self.run.results.items():
            tests.setdefault(identify_suite(self.run, result), set()).add(name)
        return tests


def build_columns(sources: Sequence[tuple[str, Sequence[Run]]]) -> list[Column]:
    """`sources` has each RESULTS argument with its runs, one per device. Runs of one source are not compared."""
    labels = _make_labels([(source, run) for source, runs in sources for run in runs])
    columns: list[Column] = []
    previous: list[Column] = []
    for source, runs in sources:
        current = [
            Column(index, labels[index], run, Expectations.from_run(run), source, index - len(columns))
            for index, run in enumerate(runs, len(columns))
        ]
        _set_references(current, previous, columns)
        columns += current
        previous = current
    return columns


def _make_labels(runs: Sequence[tuple[str, Run]]) -> list[str]:
    """Return labels in the simplest format that makes them unique."""
    for labels in (
        [run.name for _, run in runs],
        [PurePath(source).name or source for source, _ in runs],
        [source for source, _ in runs],
        [f"{source} ({run.info.get('device', run.name)})" for source, run in runs],
    ):
        if len(set(labels)) == len(runs):
            return labels
    return [f"{run.name} #{number}" for number, (_, run) in enumerate(runs, 1)]


def _get_device_key(column: Column) -> tuple[str, str]:
    return str(column.run.info.get("platform")), str(column.run.info.get("device"))


def _set_references(current: list[Column], previous: list[Column], earlier: list[Column]) -> None:
    """Use the latest run on the same device. A driver may rename a device, so the other runs are paired in order."""
    device_counts: Counter[tuple[str, str]] = Counter()
    for column in current:
        device = _get_device_key(column)
        candidates = [other for other in previous if _get_device_key(other) == device]
        candidates = candidates or [other for other in earlier if _get_device_key(other) == device][-1:]
        if candidates:
            column.reference = candidates[min(device_counts[device], len(candidates) - 1)]
        device_counts[device] += 1
    unpaired = [column for column in current if column.reference is None]
    unused = [other for other in previous if all(column.reference is not other for column in current)]
    if len(unpaired) == len(unused):
        for column, other in zip(unpaired, unused):
            column.reference = other


def iter_caveats(columns: Sequence[Column]) -> Iterator[str]:
    for column in columns:
        if column.reference:
            yield from iter_pair_caveats(column.reference, column)
        elif caveat := describe_unpaired_run(column, columns):
            yield caveat


def describe_unpaired_run(column: Column, columns: Sequence[Column]) -> str:
    """Return "" unless other runs are compared and `column` is in no pair."""
    references = [other.reference for other in columns if other.reference]
    if references and not column.reference and column not in references:
        return f"{column.label} is compared with nothing: no other run is of its device."
    return ""


def iter_pair_caveats(reference: Column, column: Column) -> Iterator[str]:
    """Yield the differences between two runs, other than the driver, that may explain a change."""
    label_pair = f"{reference.label} and {column.label}"
    if inputs := _format_differences(reference, column, _INPUT_KEYS):
        yield f"{label_pair} differ in {inputs}, so their inputs differ and worst errors are not compared."
    if settings := _format_differences(reference, column, _SETTING_KEYS):
        yield f"{label_pair} differ in {settings}."
    if any(
        (reference.run.options.get(key) or None) != (column.run.options.get(key) or None) for key in _SELECTION_KEYS
    ):
        yield f"{label_pair} differ in -t, -x or their shard, so tests may be missing or new for that reason."
    if shared_name_count := sum(
        len(first_names & second_names)
        for first_suite, first_names in reference.tests_by_suite.items()
        for second_suite, second_names in column.tests_by_suite.items()
        if are_different_tests(first_suite, second_suite)
    ):
        yield (
            f"{label_pair} have different tests under {shared_name_count} shared name(s), "
            "so those results count as missing or new, and never as fixes or regressions."
        )


def _format_differences(first: Column, second: Column, keys: Sequence[str]) -> str:
    old, new = ({"max_values": None} | column.run.info for column in (first, second))
    changed_keys = [key for key in keys if key in old and key in new and old[key] != new[key]]
    return ", ".join(f"{key.replace('_', ' ')} ({old[key]!r}, {new[key]!r})" for key in changed_keys)
