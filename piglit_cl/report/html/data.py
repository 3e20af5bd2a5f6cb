"""The comparison as the JSON that model.js reads."""

import json
import math
import sys
from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import Any

from piglit_cl import spec
from piglit_cl.core.printing import escape_control_characters
from piglit_cl.findings import Harm
from piglit_cl.findings.sections import find_section
from piglit_cl.report.changes import (
    ULP_CHANGE_THRESHOLD,
    Change,
    State,
    compare_states,
    has_comparable_error,
    has_relative_bound,
)
from piglit_cl.report.columns import Column
from piglit_cl.report.compare import Comparison, Row, build_states
from piglit_cl.report.html.runs import serialize_run
from piglit_cl.report.text import format_reproducer_command, truncate_text
from piglit_cl.results.layout import list_run_directories
from piglit_cl.results.model import SEPARATOR, Outcome, Result, Status
from piglit_cl.results.rerun import format_rerun_command
from piglit_cl.results.verdict import Verdict

#: The character limits for the messages and output of a failed test, and for the output of any other test.
_FAILURE_TEXT_LIMIT, _OTHER_TEXT_LIMIT = 1 << 17, 2000
#: Every kernel calls these.
_WORK_ITEM_FUNCTIONS = "6.15.1"


class _CellTable:
    """Most cells are equal, so rows contain indexes into a list of the distinct cells.

    A cell holds the index of its `State`, and no change. With the table of changes between the few distinct states,
    the page can compare any two runs, and its size stays linear in the number of runs.
    """

    def __init__(self, columns: Sequence[Column]) -> None:
        self.records: list[dict[str, Any]] = []
        self._columns = columns
        self._directories = [list_run_directories(Path(column.source))[column.source_index] for column in columns]
        self._record_indexes: dict[str, int] = {}
        self._state_indexes: dict[State, int] = {}

    def add_rows(self, rows: Sequence[Row]) -> list[list[str | int]]:
        """Return for each of one test's `rows` its subtest and the indexes of its cells."""
        indexes_by_run = [
            [self._add_cell(row, column, state) for row, state in zip(rows, build_states(rows, column))]
            for column in self._columns
        ]
        return [[escape_control_characters(row.subtest), *indexes] for row, *indexes in zip(rows, *indexes_by_run)]

    def _add_cell(self, row: Row, column: Column, state: State) -> int:
        record = _serialize_cell(row, column, self._directories[column.index])
        record["state"] = self._state_indexes.setdefault(state, len(self._state_indexes))
        if (index := self._record_indexes.setdefault(repr(record), len(self.records))) == len(self.records):
            self.records.append(_to_json_value(record))
        return index

    def build_transitions(self) -> list[list[tuple[str, str] | None]]:
        """Return the change and its text, indexed by the old state and the new state."""
        table = [[compare_states(old, new) for new in self._state_indexes] for old in self._state_indexes]
        return [[(change.value, text) if change else None for change, text in row] for row in table]


def serialize_comparison(comparison: Comparison) -> str:
    columns, cells = comparison.columns, _CellTable(comparison.columns)
    sections = {name.lower(): entry.section for name, entry in spec.get_entry_points().items()}
    tests = [
        {
            "name": escape_control_characters(name),
            "runs": [_to_json_value(_serialize_result(column, name, sections)) for column in columns],
            "rows": cells.add_rows(list(rows)),
        }
        for name, rows in groupby(comparison.rows, key=lambda row: row.test)
    ]
    runs = _to_json_value([serialize_run(column, columns) for column in columns])
    citing_records = [*cells.records, *(finding for run in runs for finding in run["findings"])]
    citations = {record["section"] for record in citing_records if record.get("section")}
    document = {
        "statuses": [{"name": status.value, "problem": status.is_worse_than_pass} for status in Status],
        "changes": [{"name": change.value, "plural": change.plural, "bad": change.is_bad} for change in Change],
        "verdicts": [{"name": verdict.value, "success": verdict.is_success} for verdict in Verdict],
        "harms": [{"name": harm.value, "valid_use": harm.is_valid_use} for harm in Harm],
        "sections": [asdict(find_section(citation)) | {"citation": citation} for citation in sorted(citations)],
        "transitions": cells.build_transitions(),
        "ulp_change_threshold": ULP_CHANGE_THRESHOLD,
        "runs": runs,
        "cells": cells.records,
        "tests": tests,
    }
    return json.dumps(document, separators=(",", ":"), allow_nan=False)


def _to_json_value(value: Any) -> Any:
    """Escape control characters, and replace the infinities and NaNs that JSON cannot represent."""
    if isinstance(value, str):
        return escape_control_characters(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else math.copysign(sys.float_info.max, value)
    if isinstance(value, list):
        return [_to_json_value(item) for item in value]
    if isinstance(value, dict):
        return {escape_control_characters(key): _to_json_value(item) for key, item in value.items()}
    return value


def _serialize_cell(row: Row, column: Column, results_directory: Path) -> dict[str, Any]:
    cell = row.cells[column.index]
    record: dict[str, Any] = {}
    if outcome := cell.outcome:
        record = _serialize_measurements(outcome) | {"status": outcome.status.value}
        if outcome.message:
            record["message"] = truncate_text(outcome.message, _FAILURE_TEXT_LIMIT)
        if outcome.detail and outcome.detail.section:
            record["section"] = outcome.detail.section
        if outcome.status.is_worse_than_pass:
            record["rerun"] = format_rerun_command(column.run.results[row.test], row.name, column.run)
        if command := format_reproducer_command(results_directory, row.name, outcome):
            record["repro_command"] = command
    if cell.verdict:
        record["verdict"] = cell.verdict.value
    if cell.reason:
        record["reason"] = cell.reason
    return record


def _serialize_measurements(outcome: Outcome) -> dict[str, Any]:
    record = dict(outcome.measured)
    if "worst_ulp" not in record:
        return record
    if has_comparable_error(outcome):
        record["has_comparable_error"] = True
    if not has_relative_bound(outcome):
        record["has_absolute_bound"] = True
    if outcome.status is Status.PASS and record["worst_ulp"] > record.get("bound_ulp", math.inf):
        # The bound is not the whole rule: `mad`, for example, may also round its product.
        del record["bound_ulp"]
        record["bound"] = f"{record.get('bound')}, or another result that the specification allows"
    return record


def _serialize_result(column: Column, name: str, sections: dict[str, str]) -> dict[str, Any] | None:
    if (result := column.run.results.get(name)) is None:
        return None
    limit = _FAILURE_TEXT_LIMIT if result.status.is_worse_than_pass else _OTHER_TEXT_LIMIT
    return {
        "command": format_rerun_command(result, name, column.run),
        "out": truncate_text(result.out, limit),
        "err": truncate_text(result.err, limit),
        "seconds": result.end - result.start,
        "sections": _find_sections(result, sections),
    }


def _find_sections(result: Result, sections: dict[str, str]) -> list[str]:
    """Return the sections of the entry points in the test's name, or of its builtins, for failures that cite none."""
    named = {sections[word] for word in result.name.rpartition(SEPARATOR)[2].split() if word in sections}
    called = {item.split()[1] for item in result.covered if item.startswith("builtin ")} - {_WORK_ITEM_FUNCTIONS}
    return [f"API specification {n}" for n in sorted(named)] or [f"OpenCL C {n}" for n in sorted(called)]
