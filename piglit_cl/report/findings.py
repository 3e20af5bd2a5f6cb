"""`summary findings`: as text, as JSON, and as Markdown reports for a bug tracker."""

import json
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from piglit_cl.core.printing import escape_control_characters
from piglit_cl.findings import FailedResult, Finding, serialize_finding
from piglit_cl.report.text import escape_line, format_reproducer_command, limit_message_lines, truncate_text
from piglit_cl.results.model import Run

#: The prefixes that identify reports of these formats.
TEXT_SIGNATURE, MARKDOWN_SIGNATURE = "Findings of ", "<!-- piglit-cl findings -->\n"
JSON_SIGNATURES = ('[{"finding": "', "[]\n")
BEYOND_CTS = "not checked by the Khronos CTS"
_MAX_LISTED_FAILURES = 20
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>&|~#@$!]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_ENVIRONMENT_KEYS = ("platform", "device", "device_version", "driver", "suite_version")


@dataclass(frozen=True)
class RunFindings:
    directory: Path
    run: Run
    findings: Sequence[Finding]
    #: Whether the run had a baseline, flakes or skips.
    is_gated: bool
    #: Returns "" for a failure that has no reproducer.
    render_reproducer: Callable[[FailedResult], str]


def format_count(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def format_failure_count(finding: Finding, is_gated: bool) -> str:
    text = format_count(len(finding.failures), "failure")
    return text + f", {finding.unexpected_count} unexpected" * (is_gated and finding.unexpected_count > 0)


def format_totals(findings: Sequence[Finding]) -> str:
    failure_count = sum(len(finding.failures) for finding in findings)
    return f"{format_count(len(findings), 'finding')} in {format_count(failure_count, 'failure')}"


def _format_text_finding(finding: Finding, report: RunFindings) -> Iterator[str]:
    example, section = finding.example, finding.section
    yield "; ".join(
        [finding.harm.value, format_failure_count(finding, report.is_gated), *[BEYOND_CTS] * finding.is_beyond_cts]
    )
    yield f"example: {escape_line(example.name)}"
    lines = limit_message_lines(example.outcome.message)
    yield from (f"  {line}" for line in lines if not line.startswith("(specification: "))
    if section:
        yield f"specification: {section} {section.url}".rstrip()
    if example.rerun_command:
        yield f"rerun: {example.rerun_command}"
    if command := format_reproducer_command(report.directory, example.name, example.outcome):
        yield f"reproducer: {command}"


def _format_text_report(report: RunFindings, is_brief: bool) -> Iterator[str]:
    findings, info = report.findings, report.run.info
    device = f" ({info['device']})" if info.get("device") else ""
    yield escape_line(f"{TEXT_SIGNATURE}{report.run.name}{device}: {format_totals(findings)}")
    yield from (f"{count:5} {harm.value}" for harm, count in sorted(Counter(each.harm for each in findings).items()))
    heading = ""
    for rank, finding in enumerate(findings, 1):
        expectation = "Unexpected" if finding.unexpected_count else "Expected by the baseline"
        if (new_heading := f"{expectation}: " * report.is_gated + finding.harm.value) != heading:
            heading = new_heading
            yield f"\n== {heading[0].upper()}{heading[1:]} =="
        title = f"{rank:3}. {escape_line(finding.title)}"
        if is_brief:
            yield f"{title} ({format_failure_count(finding, report.is_gated)})"
        else:
            yield f"\n{title}\n" + textwrap.indent("\n".join(_format_text_finding(finding, report)), " " * 5)


def render_text(reports: Sequence[RunFindings], is_brief: bool) -> str:
    text = "\n\n".join("\n".join(_format_text_report(report, is_brief)) for report in reports)
    return escape_control_characters(text) + "\n"


def render_json(reports: Sequence[RunFindings]) -> str:
    """Return one array for all devices, with an object on each line."""
    records = (
        serialize_finding(finding, report.render_reproducer(finding.example))
        | {"device": report.run.info.get("device", "")}
        for report in reports
        for finding in report.findings
    )
    return "[" + ",\n".join(map(json.dumps, records)) + "]\n"


def _escape_markdown(text: str) -> str:
    """Keep `text` on one line and free of markup, mentions and links."""
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", escape_line(text))


def _format_code_block(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _format_markdown_finding(finding: Finding, report: RunFindings) -> Iterator[str]:
    """Yield the paragraphs of a report that is complete without the others."""
    example, section, info = finding.example, finding.section, report.run.info
    facts = {"Harm": finding.harm.value, "Results": format_failure_count(finding, report.is_gated)}
    if section:
        label = _escape_markdown(str(section))
        facts["Specification"] = f"[{label}]({section.url})" if section.url else label
        facts["Specification"] += f" ({BEYOND_CTS})" * finding.is_beyond_cts
    for key in filter(info.get, _ENVIRONMENT_KEYS):
        facts["piglit-cl" if key == "suite_version" else key.replace("_", " ").capitalize()] = _escape_markdown(
            str(info[key])
        )
    yield f"## {_escape_markdown(finding.title)}"
    yield "\n".join(f"- **{name}:** {value}" for name, value in facts.items())
    yield "### Example"
    yield _format_code_block(
        f"{example.name}: {example.outcome.status.value}\n{truncate_text(example.outcome.message)}"
    )
    if example.rerun_command:
        yield from ("### Rerun", _format_code_block(example.rerun_command, "sh"))
    if reproducer := report.render_reproducer(example):
        yield from ("### Reproducer", _format_code_block(reproducer, "c"))
    if others := [failure.name for failure in finding.failures[1:]]:
        omitted = [f"and {len(others) - _MAX_LISTED_FAILURES} more"] * (len(others) > _MAX_LISTED_FAILURES)
        yield from ("### Other failures", _format_code_block("\n".join(others[:_MAX_LISTED_FAILURES] + omitted)))


def render_markdown(reports: Sequence[RunFindings]) -> str:
    paragraphs = []
    for report in reports:
        paragraphs.append(f"# {_escape_markdown(report.run.name)}: {format_totals(report.findings)}")
        paragraphs += (text for finding in report.findings for text in _format_markdown_finding(finding, report))
    return MARKDOWN_SIGNATURE + escape_control_characters("\n\n".join(paragraphs)) + "\n"
