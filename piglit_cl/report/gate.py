"""The summary at the end of a run: totals, unexpected results and the exit code."""

import shlex
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from piglit_cl.core.printing import print_escaped
from piglit_cl.findings import Finding, collect_findings
from piglit_cl.report.extension_coverage import format_extension_summary
from piglit_cl.report.findings import format_failure_count, format_totals
from piglit_cl.report.text import escape_line, format_status_counts
from piglit_cl.results.deqp_format import Verdict, format_listed_name
from piglit_cl.results.layout import FAILURES_CSV
from piglit_cl.results.model import Run, Status
from piglit_cl.results.value_limit import format_omission_summary
from piglit_cl.results.verdict import Expectations, VerdictRow

_MAX_LISTED_LINES = 25
_MAX_LISTED_FINDINGS = 5


def print_run_summary(run: Run, results: Path, stopped: str = "") -> int:
    """Return the exit code. `stopped` is the reason why the run was aborted, if it was."""
    test_counts, leaf_counts = Counter(result.status for result in run.results.values()), run.count_statuses()
    print_escaped(f"\n{test_counts.total()} tests in {run.end - run.start:.1f} s: {format_status_counts(test_counts)}")
    if any(result.subtests for result in run.results.values()):
        print_escaped(f"Counting subtests: {format_status_counts(leaf_counts)}")
    expectations = Expectations.from_run(run)
    rows = [row for result in run.results.values() for row in expectations.compute_verdicts(result)]
    unexpected = [row for row in rows if not row.verdict.is_success]
    if expectations:
        verdicts = Counter(row.verdict for row in rows)
        print_escaped("Verdicts: " + ", ".join(f"{verdicts[v]} {v.value}" for v in Verdict if verdicts[v]))
        unmatched = [f"{line.where}: {line.name}" for line in expectations.unmatched]
        _print_list("Baseline lines that match no test", unmatched[:_MAX_LISTED_LINES], len(unmatched))
        unexpected.sort(key=lambda row: (row.verdict is Verdict.MISSING, row.name))
        lines = [
            f"{format_listed_name(row.name)},{row.verdict.value}{_format_reason(row)}"
            for row in unexpected[:_MAX_LISTED_LINES]
        ]
        _print_list(f"Unexpected results (all are in {results / FAILURES_CSV})", lines, len(unexpected))
    if omission_summary := format_omission_summary(run):
        count = sum(row.is_inconclusive for row in rows)
        print_escaped(omission_summary + f"; {count} of the baseline's failures may need the others" * bool(count))
    # A `fuzz` campaign has no sources, and does not try to cover extensions.
    if run.options.get("sources") and (extension_summary := format_extension_summary(run)):
        print_escaped(extension_summary)
    _print_findings(collect_findings(run, expectations), bool(expectations), results)
    print_escaped(f"Results are in {results}")
    invalid_patterns = (
        error for result in run.results.values() for error in expectations.find_invalid_patterns(result)
    )
    if error_message := stopped or _describe_invalid_run(leaf_counts) or next(invalid_patterns, ""):
        print_escaped(f"piglit-cl: {error_message}", sys.stderr)
    return 2 if error_message else int(bool(unexpected))


def _print_findings(findings: Sequence[Finding], is_gated: bool, results: Path) -> None:
    if not findings:
        return
    unexpected = [finding for finding in findings if finding.unexpected_count]
    heading = format_totals(findings) + f", {len(unexpected)} of the findings unexpected" * is_gated
    lines = [
        f"{rank}. {finding.harm.value}: {escape_line(finding.title)} ({format_failure_count(finding, is_gated)})"
        for rank, finding in enumerate(unexpected[:_MAX_LISTED_FINDINGS], 1)
    ]
    heading += f"; the worst {len(lines)}" * (len(unexpected) > len(lines))
    print_escaped("\n  ".join([heading + ":" * bool(lines), *lines]))
    print_escaped(f"To see each finding: {shlex.join(['piglit-cl', 'summary', 'findings', str(results)])}")


def _format_reason(row: VerdictRow) -> str:
    return f"  # {row.reason}" if row.reason else ""


def _print_list(title: str, lines: list[str], count: int) -> None:
    if lines:
        ellipsis = [f"... and {count - len(lines)} more"] * (count > len(lines))
        print_escaped("\n  ".join([f"{title}:", *lines, *ellipsis]))


def _describe_invalid_run(counts: Counter[Status]) -> str:
    if counts[Status.ERROR]:
        return f"{counts[Status.ERROR]} result(s) are errors of a test or of the suite, not of the driver"
    return "every test was skipped" if max(counts) <= Status.SKIP else ""
