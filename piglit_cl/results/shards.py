"""Joins the shards of one run."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from piglit_cl.core.errors import UsageError
from piglit_cl.results.model import Run
from piglit_cl.results.subtest_filter import read_subtest_filters
from piglit_cl.results.writer import create_results

#: These may differ between machines that have the same device and driver.
_LOCAL_INFO = ("device_index", "environment", "embedded_runtime")


def join_shards(shards: Mapping[Path, Run], name: str) -> Run:
    first_path, first = next(iter(shards.items()))
    by_start: dict[int, Path] = {}
    for path, run in shards.items():
        if not (shard := run.options.get("shard")):
            raise UsageError(f"{path} is not a shard: it was not run with --fraction")
        for property_name, own, others in _list_shared_properties(run, first):
            if own != others:
                raise UsageError(f"{path} and {first_path} differ in {property_name}" + _format_values(own, others))
        if shard["start"] in by_start:
            raise UsageError(f"overlap: {by_start[shard['start']]} and {path} are both shard {shard['start']}")
        by_start[shard["start"]] = path
        if unfinished := [result.name for result in run.results.values() if not result.is_finished]:
            raise UsageError(f"gap: {path} lacks {len(unfinished)} result(s), such as {unfinished[0]}; resume it")
    count = first.options["shard"]["count"]
    if absent := [str(start) for start in range(1, count + 1) if start not in by_start]:
        raise UsageError(f"gap: of {count} shards, none is number {', '.join(absent)}")
    results = {test: result for run in shards.values() for test, result in run.results.items()}
    if len(results) != sum(len(run.results) for run in shards.values()):
        raise UsageError("overlap: the shards share tests, so they come from different versions of the suite")
    return replace(
        first,
        name=name,
        options=first.options | {"shard": None, "tests_digest": first.options["shard"].get("tests_digest", "")},
        start=min(run.start for run in shards.values()),
        end=max(run.end for run in shards.values()),
        results=dict(sorted(results.items())),
    )


def _list_shared_properties(run: Run, first: Run) -> list[tuple[str, object, object]]:
    def get_expectation_content(run: Run) -> list[object]:
        """The files' content; their paths may differ."""
        by_path = [
            list(run.expectation_files.get(key, {}).values()) for key in ("baselines", "flake_names", "skip_names")
        ]
        return [*by_path, run.expectation_files.get("flakes"), run.expectation_files.get("skips")]

    own, others = run.options["shard"], first.options["shard"]
    keys = [key for key in first.info | run.info if key not in _LOCAL_INFO]
    return [
        *((key.replace("_", " "), run.info.get(key), first.info.get(key)) for key in keys),
        ("--fraction", own["count"], others["count"]),
        ("the tests that they select from", [own["selection"]], [others["selection"]]),
        ("the subtests that they select", [read_subtest_filters(run)], [read_subtest_filters(first)]),
        ("the content of their tests", [own.get("tests_digest")], [others.get("tests_digest")]),
        ("their baselines, flakes or skips", get_expectation_content(run), get_expectation_content(first)),
    ]


def _format_values(own: object, others: object) -> str:
    return "" if isinstance(own, list) else f": '{own}' and '{others}'"


def save_joined(run: Run, results: Path, overwrite: bool) -> None:
    """Write `run` as an ordinary results directory."""
    with create_results(results, overwrite) as writer:
        writer.journal.write_header(run)
        for result in run.results.values():
            writer.journal.write_result(result)
            writer.write_reproducers(result)
        writer.write_final_files(run)
