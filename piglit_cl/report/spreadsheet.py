"""`summary csv`: a line for each result, with the runs side by side."""

import csv
import io
from collections.abc import Callable
from typing import Any

from piglit_cl.core.printing import escape_control_characters
from piglit_cl.report.columns import Column
from piglit_cl.report.compare import Cell, Comparison
from piglit_cl.report.console import format_row_rerun_command
from piglit_cl.report.text import truncate_text

#: The prefix that identifies a report of this format.
SIGNATURE = '"test","subtest","'


def _make_measurement_getter(key: str) -> Callable[[Cell], Any]:
    return lambda cell: cell.outcome and cell.outcome.measured.get(key)


_FIELDS: dict[str, Callable[[Cell], Any]] = {
    "status": lambda cell: cell.outcome and cell.status.value,
    "verdict": lambda cell: cell.verdict and cell.verdict.value,
    "change": lambda cell: cell.change and cell.change.value,
    **{key: _make_measurement_getter(key) for key in ("worst_ulp", "bound", "worst_input")},
    "message": lambda cell: cell.outcome and cell.outcome.message,
}


def render_csv(comparison: Comparison, filter_name: str) -> str:
    columns = comparison.columns
    fields = [(column, key) for key in _FIELDS for column in columns]
    file = io.StringIO()
    # With all text in quotes, a spreadsheet that splits at semicolons starts no cell inside it.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    headings = [*fields, *((column, "rerun") for column in columns)]
    writer.writerow(["test", "subtest", *(_format_heading(key, column, len(columns) > 1) for column, key in headings)])
    for row in comparison.select_rows(filter_name):
        values = [row.test, row.subtest, *(_FIELDS[key](row.cells[column.index]) for column, key in fields)]
        values += (format_row_rerun_command(row, column) or None for column in columns)
        writer.writerow([_escape_text(value) if value and isinstance(value, str) else value for value in values])
    return file.getvalue()


def _format_heading(key: str, column: Column, has_multiple_runs: bool) -> str:
    return escape_control_characters(f"{key}: {column.label}") if has_multiple_runs else key


def _escape_text(text: str) -> str:
    """Prefix an apostrophe where a spreadsheet would interpret `text` as a formula."""
    text = escape_control_characters(truncate_text(text))
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
