"""Serializes what the page shows of a run as a whole: its header, caveats, findings and coverage."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from piglit_cl.findings import FailedResult, Finding, collect_findings
from piglit_cl.report.columns import Column, describe_unpaired_run, iter_pair_caveats
from piglit_cl.report.coverage import TITLES, group_missing, measure_coverage
from piglit_cl.repro.printing import iter_reproducers
from piglit_cl.results.layout import get_reproducer_path
from piglit_cl.results.model import Run

#: In characters. For a longer reproducer the page has only the command that prints it.
_MAX_REPRODUCER_LENGTH = 1 << 18


def serialize_run(column: Column, columns: Sequence[Column]) -> dict[str, Any]:
    run = column.run
    return {
        "label": column.label,
        "reference": column.reference and column.reference.index,
        "gated": bool(column.expectations),
        "info": run.info,
        "start": run.start,
        "seconds": run.end - run.start,
        "input_key": repr(column.input_key),
        # Indexed by the run that this run is compared with.
        "caveats": [list(iter_pair_caveats(other, column)) for other in columns],
        "unpaired_caveat": describe_unpaired_run(column, columns),
        "findings": [_serialize_finding(run, finding) for finding in collect_findings(run, column.expectations)],
        "coverage": _serialize_coverage(run),
    }


def _serialize_finding(run: Run, finding: Finding) -> dict[str, Any]:
    return {
        "id": finding.identifier,
        "title": finding.title,
        "harm": finding.harm.value,
        "beyond_cts": finding.is_beyond_cts,
        "section": finding.section and finding.section.citation,
        "failures": [failure.name for failure in finding.failures],
        "reproducers": _serialize_reproducers(run, finding.example),
    }


def _serialize_reproducers(run: Run, failure: FailedResult) -> list[dict[str, str]]:
    path = get_reproducer_path(Path(), failure.name)
    return [
        {
            "title": "Reproducer, as a program test" if suffix == ".cl" else "C reproducer",
            "file": path.with_suffix(suffix).name,
            "text": text,
        }
        for suffix, text in iter_reproducers(run, failure.name, failure.outcome)
        if len(text) <= _MAX_REPRODUCER_LENGTH
    ]


def _serialize_coverage(run: Run) -> list[dict[str, Any]]:
    """Return no categories for results that record no coverage, such as piglit's."""
    if not any(result.covered for result in run.results.values()):
        return []
    coverage = measure_coverage([run])
    return [
        {
            "key": key,
            "title": title,
            "total": coverage[key]["total"],
            "covered": coverage[key]["covered"],
            "groups": [[label, names] for label, names in group_missing(coverage[key]).items()],
        }
        for key, title in TITLES.items()
    ]
