"""`summary console`: one run, or several side by side."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby

from piglit_cl.report.columns import HEADER_KEYS, Column, iter_caveats
from piglit_cl.report.compare import Cell, Change, Comparison, Row
from piglit_cl.report.text import escape_line, format_measurements
from piglit_cl.results.model import Status
from piglit_cl.results.rerun import format_rerun_command

_ALWAYS_COUNTED = (Status.PASS, Status.FAIL, Status.CRASH, Status.SKIP, Status.TIMEOUT)
#: The maximum number of tests listed for each kind of change.
_MAX_LISTED_TESTS = 10


def format_summary(comparison: Comparison, filter_name: str, verbose: bool) -> Iterator[str]:
    """`filter_name` is "summary" or a key of FILTERS."""
    rows = [] if filter_name == "summary" else comparison.select_rows(filter_name)
    for row in rows:
        yield f"{escape_line(row.name)}: {' '.join(map(_format_cell, row.cells))}"
        if verbose:
            yield from _format_details(row, comparison.columns)
    yield from _format_totals(comparison)
    yield from (f"note: {escape_line(caveat)}" for caveat in iter_caveats(comparison.columns))
    for column in comparison.columns:
        yield from _format_changes(rows, column)


def format_row_rerun_command(row: Row, column: Column) -> str:
    """Return "" unless the row's result in `column` is worse than a pass."""
    outcome = row.cells[column.index].outcome
    if outcome is None or not outcome.status.is_worse_than_pass:
        return ""
    return format_rerun_command(column.run.results[row.test], row.name, column.run)


def _format_cell(cell: Cell) -> str:
    if cell.change is Change.LESS_ACCURATE or cell.change is Change.MORE_ACCURATE:
        return f"{cell.status_with_verdict} ({cell.change.value}: {cell.transition})"
    return cell.status_with_verdict


def _format_details(row: Row, columns: Sequence[Column]) -> Iterator[str]:
    for column, cell in zip(columns, row.cells):
        if cell.outcome is None:
            continue
        command = format_row_rerun_command(row, column)
        lines = cell.outcome.message, format_measurements(cell.outcome), command and f"rerun: {command}"
        if text := "\n".join(filter(None, lines)):
            yield textwrap.indent(f"{column.label}: {text}" if len(columns) > 1 else text, "    ")


def _format_totals(comparison: Comparison) -> Iterator[str]:
    columns = comparison.columns
    runs = [column.run for column in columns]
    counts = [run.count_statuses() for run in runs]
    rows: dict[str, list[object]] = {"name": [column.label for column in columns]}
    for key in HEADER_KEYS:
        if any(key in run.info for run in runs):
            rows[key.replace("_", " ")] = [run.info.get(key, "") for run in runs]
    for status in (*_ALWAYS_COUNTED, *Status):
        if status in _ALWAYS_COUNTED or any(count[status] for count in counts):
            rows[status.value] = [count[status] for count in counts]
    rows["total"] = [count.total() for count in counts]
    rows["time"] = [f"{run.end - run.start:.1f} s" for run in runs]
    if any(column.expectations for column in columns):
        unexpected = [sum(row.cells[column.index].is_unexpected for row in comparison.rows) for column in columns]
        rows["unexpected"] = [count if column.expectations else "-" for column, count in zip(columns, unexpected)]
    if any(column.reference for column in columns):
        rows["compared with"] = [column.reference.label if column.reference else "-" for column in columns]
        changes = [comparison.count_changes(column) for column in columns]
        for change in Change:
            if change in (Change.REGRESSION, Change.FIX) or any(count[change] for count in changes):
                rows[change.plural] = [n[change] if column.reference else "-" for column, n in zip(columns, changes)]
    texts = {label: [escape_line(str(cell)) for cell in row] for label, row in rows.items()}
    widths = [max(len(row[column.index]) for row in texts.values()) for column in columns]
    yield "summary:"
    for label, row in texts.items():
        yield f"{label:>15}: " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip()


def _format_changes(rows: Sequence[Row], column: Column) -> Iterator[str]:
    """Yield a line per changed test. The highest-priority kind comes last, so that it ends the terminal or CI log."""
    if column.reference is None:
        return
    changed = [row for row in rows if row.cells[column.index].change]
    for change in reversed(Change):
        matching_rows = [row for row in changed if row.cells[column.index].change is change]
        if not matching_rows or not (change.is_bad or change is Change.FIX):
            continue
        yield "\n" + escape_line(
            f"{change.plural} from {column.reference.label} to {column.label}: {len(matching_rows)}"
        )
        tests = [list(group) for _, group in groupby(matching_rows, key=lambda row: row.test)]
        for group in tests[:_MAX_LISTED_TESTS]:
            worst = max(group, key=lambda row: _get_severity(row.cells[column.index]))
            suffix = f", and {len(group) - 1} more in this test" * (len(group) > 1)
            yield f"  {escape_line(worst.name)}: {worst.cells[column.index].transition}{suffix}"
        if len(tests) > _MAX_LISTED_TESTS:
            yield f"  and in {len(tests) - _MAX_LISTED_TESTS} more of the tests"


def _get_severity(cell: Cell) -> tuple[Status, float]:
    return cell.status, cell.outcome.measured.get("worst_ulp", 0) if cell.outcome else 0
