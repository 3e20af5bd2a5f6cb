"""The live report of a run: a bar on a terminal, plain lines in a log."""

import sys
import textwrap
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from piglit_cl.core.device import DeviceInfo, Inventory
from piglit_cl.core.printing import escape_control_characters, print_escaped
from piglit_cl.findings import Finding, FindingLog
from piglit_cl.report.findings import format_count, format_failure_count
from piglit_cl.report.text import escape_line, format_reproducer_command, format_status_counts, limit_message_lines
from piglit_cl.results.layout import get_reproducer_path
from piglit_cl.results.model import Outcome, Result, Status
from piglit_cl.results.rerun import format_rerun_command
from piglit_cl.results.verdict import Expectations, VerdictRow, get_plain_verdict

_MAX_DETAILED_ROWS = 2
_MAX_LISTED_ROWS = 12


def print_device_list(tested: Sequence[DeviceInfo], inventory: Inventory, embedded_runtime_reason: str) -> None:
    if embedded_runtime_reason:
        print_escaped(f"Using the embedded CPU runtime (Intel's), because {embedded_runtime_reason}.")
    for other in inventory.devices:
        if other.address not in (device.address for device in tested):
            print_escaped(f"Not tested: {other}")
    for problem in inventory.problems:
        print_escaped(f"Unusable: {problem}")


class Progress:
    def __init__(self, total: int, expectations: Expectations) -> None:
        self._total, self._is_gated = total, bool(expectations)
        self._counts: Counter[Status] = Counter()
        self._bar: Any = None
        self._finding_log = FindingLog()

    def __enter__(self) -> "Progress":
        if sys.stdout.isatty():
            from tqdm import tqdm

            layout = "{percentage:3.0f}%|{bar}| {n}/{total}{postfix} [{elapsed}, {remaining} left]"
            self._bar = tqdm(
                total=self._total,
                file=sys.stdout,
                bar_format=layout,
                leave=False,
                smoothing=0,
                dynamic_ncols=True,
            )
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = None

    def show_result(self, result: Result, unexpected: Sequence[VerdictRow], results: Path) -> None:
        status = result.status
        self._counts[status] += 1
        line = f"[{self._counts.total()}/{self._total}] {status.value}: {result.name}"
        if unexpected:
            findings = self._finding_log.collect_new_findings(result, {row.name for row in unexpected})
            line += " (unexpected)" * self._is_gated + _format_unexpected(result, unexpected, findings, results)
        elif status.is_worse_than_pass:
            line += " (expected)"
        elif status is Status.SKIP:
            line += f" ({next(result.iter_leaf_outcomes())[1].message})"
        if self._bar is None:
            print_escaped(line)
            return
        self._bar.set_postfix_str(format_status_counts(self._counts), refresh=False)
        self._bar.update()
        if unexpected:
            with suppress(OSError):
                self._bar.write(escape_control_characters(line), file=sys.stdout)


def _format_unexpected(
    result: Result, unexpected: Sequence[VerdictRow], findings: Sequence[Finding], results: Path
) -> str:
    """Describe each of the new `findings` by its example, and the rows that are not failures of the driver."""
    rows = {row.name: row for row in unexpected}
    outcomes = dict(result.iter_leaf_outcomes())
    failed_names = {name for name in rows if name in outcomes and outcomes[name].status.is_driver_failure}
    others = sorted((rows[name] for name in rows if name not in failed_names), key=lambda row: row.status, reverse=True)
    lines = []
    for index, finding in enumerate(findings):
        lines.append(f"{finding.harm.value}: {escape_line(finding.title)} ({format_failure_count(finding, False)})")
        if index < _MAX_DETAILED_ROWS:
            lines += (
                f"  {line}"
                for line in _format_row(result, rows[finding.example.name], finding.example.outcome, results)
            )
    if repeated_count := len(failed_names) - sum(finding.unexpected_count for finding in findings):
        lines.append(f"{format_count(repeated_count, 'failure')} like those of an earlier test")
    for row in others[:_MAX_DETAILED_ROWS]:
        lines += _format_row(result, row, outcomes.get(row.name), results)
    if remaining_names := [row.name[len(result.name) + 1 :] or row.name for row in others[_MAX_DETAILED_ROWS:]]:
        ellipsis = ", ..." * (len(remaining_names) > _MAX_LISTED_ROWS)
        lines.append(f"and {len(remaining_names)} more: {', '.join(remaining_names[:_MAX_LISTED_ROWS])}{ellipsis}")
    return "\n" + textwrap.indent("\n".join(lines), "    ")


def _format_row(result: Result, row: VerdictRow, outcome: Outcome | None, results: Path) -> list[str]:
    """`outcome` is None for a row that only the baseline has."""
    lines = limit_message_lines(outcome.message) if outcome else []
    if outcome and outcome.reproducer:
        lines.append(f"reproducer: {get_reproducer_path(results, row.name)}")
    elif outcome and (command := format_reproducer_command(results, row.name, outcome)):
        lines.append(f"reproducer: {command}")
    if row.reason:
        lines.insert(0, f"{row.verdict.value}: {row.reason}")
    elif row.verdict is not get_plain_verdict(row.status) or outcome is None:
        lines.insert(0, f"{row.verdict.value}: the baseline expects another result")
    lines.append(f"rerun: {format_rerun_command(result, row.name)}")
    if row.name == result.name:
        return lines
    return [f"{row.status.value}: {row.name[len(result.name) + 1 :]}", *(f"  {line}" for line in lines)]
