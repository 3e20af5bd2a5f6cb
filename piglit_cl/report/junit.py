"""`summary junit`: a test suite for each run, by Jenkins's junit-10.xsd.

GitLab shows the text of <failure>, <error> and <skipped>, not their attributes, and drops a case whose names repeat.
"""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from piglit_cl.core.printing import escape_control_characters
from piglit_cl.report.columns import HEADER_KEYS, Column
from piglit_cl.report.compare import Cell, Change, Comparison, Row
from piglit_cl.report.text import escape_line, format_measurements, format_reproducer_command, truncate_text
from piglit_cl.results.layout import get_reproducer_path
from piglit_cl.results.model import SEPARATOR, Result, Status
from piglit_cl.results.rerun import format_rerun_command

_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
#: The prefix that identifies a report of this format.
SIGNATURE = _DECLARATION + '<testsuites name="piglit-cl"'
#: The statuses that are not driver failures.
_ERROR_STATUSES = (Status.ERROR, Status.INCOMPLETE, Status.NOTRUN)


def render_junit(comparison: Comparison, filter_name: str) -> str:
    rows = comparison.select_rows(filter_name)
    root = Element("testsuites", name="piglit-cl")
    root.extend(_build_suite(column, rows, len(comparison.columns) > 1) for column in comparison.columns)
    for key in ("tests", "failures", "errors"):
        root.set(key, str(sum(int(suite.attrib[key]) for suite in root)))
    indent(root, space="")
    return _DECLARATION + tostring(root, encoding="unicode") + "\n"


def _build_suite(column: Column, rows: Sequence[Row], has_multiple_runs: bool) -> Element:
    run = column.run
    suite = Element("testsuite", name=escape_line(column.label), time=_format_seconds(run.end - run.start))
    if run.start:
        suite.set("timestamp", f"{datetime.fromtimestamp(run.start, timezone.utc):%Y-%m-%dT%H:%M:%S}")
    properties = SubElement(suite, "properties")
    for key in filter(run.info.__contains__, HEADER_KEYS):
        SubElement(properties, "property", name=key, value=escape_line(str(run.info[key])))
    tags: Counter[str] = Counter()
    names: Counter[tuple[str, str]] = Counter()
    with_output: set[str] = set()
    for row in rows:
        cell = row.cells[column.index]
        if not (cell.outcome or cell.verdict or cell.change in (Change.MISSING, Change.NEWLY_SKIPPED)):
            continue
        classname, name = _make_case_names(row, [column.label] * has_multiple_runs)
        names[classname, name] += 1
        name += f" #{names[classname, name]}" * (names[classname, name] > 1)
        case = SubElement(suite, "testcase", classname=classname, name=name)
        result = run.results[row.test] if cell.outcome else None
        if result:
            case.set("time", _format_seconds((result.end - result.start) / max(1, len(result.subtests))))
        tags[tag := _choose_tag(cell)] += 1
        if tag or cell.change:
            _add_explanation(case, tag, row, column, result)
        # A test's output is written once, because a file must stay under GitLab's 30 MB.
        if result and tag in ("failure", "error") and row.test not in with_output:
            with_output.add(row.test)
            for stream, text in (("system-out", result.out), ("system-err", result.err)):
                if text:
                    SubElement(case, stream).text = _escape_text(text)
    totals = {"tests": tags.total(), "failures": tags["failure"], "errors": tags["error"], "skipped": tags["skipped"]}
    suite.attrib |= {key: str(count) for key, count in totals.items()}
    return suite


def _format_seconds(time: float) -> str:
    return f"{max(0.0, time):.3f}"


def _make_case_names(row: Row, prefix: list[str]) -> tuple[str, str]:
    """Jenkins splits a class name at its dots."""
    *groups, name = *prefix, *row.test.split(SEPARATOR), *[row.subtest] * bool(row.subtest)
    return escape_line(".".join(group.replace(".", "_") for group in groups)) or "piglit-cl", escape_line(name)


def _choose_tag(cell: Cell) -> str:
    """Return "" for a pass. An expected failure counts as skipped, as in pytest."""
    if cell.outcome is None:
        return "failure" if cell.is_unexpected else "skipped"
    if cell.status in _ERROR_STATUSES and (cell.verdict is None or cell.is_unexpected):
        return "error"
    if cell.is_unexpected or (cell.verdict is None and cell.status.is_worse_than_pass):
        return "failure"
    return "" if cell.status is Status.PASS else "skipped"


def _add_explanation(case: Element, tag: str, row: Row, column: Column, result: Result | None) -> None:
    cell = row.cells[column.index]
    heading = cell.status_with_verdict
    if cell.change and column.reference:
        change = f"{cell.change.value} since {column.reference.label}: {cell.transition}"
        heading = f"{heading} ({change})" if cell.outcome or cell.verdict else change
    message = cell.outcome.message if cell.outcome else ""
    lines = [f"{heading}: {message}" if message else heading]
    if cell.outcome and tag != "skipped":
        lines.append(format_measurements(cell.outcome))
    if cell.outcome and result and tag in ("failure", "error"):
        if cell.outcome.reproducer:
            lines.append(f"reproducer, in the results directory: {get_reproducer_path(Path(), row.name)}")
        elif command := format_reproducer_command(Path("RESULTS"), row.name, cell.outcome):
            lines.append(f"reproducer: {command}")
        if result.command:
            lines.append(f"rerun: {format_rerun_command(result, row.name, column.run)}")
    element = SubElement(case, tag or "system-out")
    element.text = _escape_text("\n".join(filter(None, lines)))
    if tag:
        element.set("message", element.text.partition("\n")[0][:300])


def _escape_text(text: str) -> str:
    """GitLab and Jenkins interpret `[[ATTACHMENT|path]]` as a directive to publish a file."""
    return escape_control_characters(truncate_text(text)).replace("[[ATTACHMENT|", "[[ATTACHMENT |")
