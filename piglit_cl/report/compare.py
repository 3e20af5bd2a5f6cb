"""The table of results by run, with the changes between runs. Every `summary` format renders it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from piglit_cl.report.changes import Change, State, compare_accuracy, compare_states, identify_suite, infer_status
from piglit_cl.report.columns import Column
from piglit_cl.results.deqp_format import format_listed_name
from piglit_cl.results.model import SEPARATOR, Outcome, Result, Status
from piglit_cl.results.verdict import Verdict

__all__ = ["FILTERS", "Cell", "Change", "Comparison", "Row", "build_states"]


@dataclass(slots=True)
class Cell:
    #: None where the run has no such result.
    outcome: Outcome | None
    #: None where the run has no expectations.
    verdict: Verdict | None = None
    change: Change | None = None
    #: The change as text, such as "pass -> fail" or "1.2 -> 2.4 ulp".
    transition: str = ""
    #: Why the verdict is unexpected, where the status does not show it.
    reason: str = ""

    @property
    def status(self) -> Status:
        return self.outcome.status if self.outcome else Status.NOTRUN

    @property
    def status_with_verdict(self) -> str:
        """The status, with the verdict unless that is Pass or Skip."""
        if self.verdict is None or self.verdict in (Verdict.PASS, Verdict.SKIP):
            return self.status.value
        return f"{self.status.value} [{self.verdict.value}{f': {self.reason}' if self.reason else ''}]"

    @property
    def is_unexpected(self) -> bool:
        return self.verdict is not None and not self.verdict.is_success


@dataclass(slots=True)
class Row:
    test: str
    #: Empty for a test without subtests.
    subtest: str
    cells: list[Cell]

    @property
    def name(self) -> str:
        return self.test + SEPARATOR + self.subtest if self.subtest else self.test


def _make_row_filter(predicate: Callable[[Cell], bool]) -> Callable[[Row], bool]:
    return lambda row: any(map(predicate, row.cells))


FILTERS: dict[str, Callable[[Row], bool]] = {
    "all": lambda row: True,
    "problems": _make_row_filter(lambda cell: cell.status.is_worse_than_pass),
    "diff": lambda row: any(cell.change or cell.status is not row.cells[0].status for cell in row.cells),
    "regressions": _make_row_filter(lambda cell: cell.change is not None and cell.change.is_bad),
    "fixes": _make_row_filter(lambda cell: cell.change is Change.FIX),
    "unexpected": _make_row_filter(lambda cell: cell.is_unexpected),
}


class Comparison:
    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns = columns
        tests = sorted({name for column in columns for name in column.run.results})
        self.rows = [row for test in tests for row in _build_rows(test, columns)]

    def select_rows(self, filter_name: str) -> list[Row]:
        """`filter_name` is a key of FILTERS."""
        return list(filter(FILTERS[filter_name], self.rows))

    def count_changes(self, column: Column) -> Counter[Change]:
        return Counter(change for row in self.rows if (change := row.cells[column.index].change))


def _build_rows(test: str, columns: Sequence[Column]) -> list[Row]:
    results = [column.run.results.get(test) for column in columns]
    outcomes_by_run = [(result.get_subtest_outcomes() or {"": result.outcome}) if result else {} for result in results]
    rows = {
        sub: Row(test, sub, [Cell(outcomes.get(sub)) for outcomes in outcomes_by_run])
        for sub in set().union(*outcomes_by_run)
    }
    for column, result in zip(columns, results):
        if result and column.expectations:
            _add_verdicts(rows, result, column, len(columns))
    sorted_rows = [rows[subtest] for subtest in sorted(rows)]
    for column in columns:
        if column.reference:
            _add_changes(sorted_rows, column.reference, column)
    return sorted_rows


def build_states(rows: Sequence[Row], column: Column) -> list[State]:
    """`rows` are those of one test."""
    result = column.run.results.get(rows[0].test)
    suite = identify_suite(column.run, result) if result else ""
    subtest_filter = column.subtest_filters.get(rows[0].test)
    states = []
    for row in rows:
        cell = row.cells[column.index]
        status = cell.outcome.status if cell.outcome else infer_status(result, row.subtest)
        is_selected = subtest_filter is None or subtest_filter.is_selected(row.subtest)
        states.append(State(status, cell.outcome is not None, is_selected, cell.verdict is Verdict.KNOWN_FLAKE, suite))
    return states


def _add_changes(rows: Sequence[Row], reference: Column, column: Column) -> None:
    has_same_inputs = reference.input_key == column.input_key
    for row, old_state, new_state in zip(rows, build_states(rows, reference), build_states(rows, column)):
        old, new = row.cells[reference.index], row.cells[column.index]
        new.change, new.transition = compare_states(old_state, new_state)
        if has_same_inputs and not new.change and old.outcome and new.outcome:
            new.change, new.transition = compare_accuracy(old.outcome, new.outcome)


def _add_verdicts(rows: dict[str, Row], result: Result, column: Column, column_count: int) -> None:
    """Add every verdict that affects the exit code. A baseline line without a matching result gets a new row."""
    rows_by_name = {row.name: row for row in rows.values()}
    rows_by_name = {format_listed_name(name): row for name, row in rows_by_name.items()} | rows_by_name
    for verdict_row in column.expectations.compute_verdicts(result):
        if (row := rows_by_name.get(verdict_row.name)) is None:
            subtest = "" if verdict_row.name == result.name else verdict_row.name.rpartition(SEPARATOR)[2]
            row = rows.setdefault(subtest, Row(result.name, subtest, [Cell(None) for _ in range(column_count)]))
        cell = row.cells[column.index]
        cell.verdict, cell.reason = verdict_row.verdict, verdict_row.reason
