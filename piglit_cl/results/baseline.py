"""Baseline files: deqp-runner's lines, and our records, which deqp-runner reads as comments."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from piglit_cl.core.errors import UsageError
from piglit_cl.results.deqp_format import Line, Verdict, format_listed_name, normalize_name, parse_line, split_cells
from piglit_cl.results.model import SEPARATOR
from piglit_cl.results.signature import Signature, normalize_value

# A spreadsheet may quote the first cell.
_RECORD_PREFIX = re.compile(r'("?)#\s*piglit-cl\s+(platform|failure|passed)\s*:\s*', re.IGNORECASE)


@dataclass
class Baseline:
    #: By listed name. Each recorded pass is a line too, unless the files have a line of that name.
    lines: dict[str, Line] = field(default_factory=dict)
    #: The platform of each record, by FILE:LINE.
    platforms: dict[str, str] = field(default_factory=dict)


def format_platform_record(platform: str) -> str:
    return f"# piglit-cl platform: {normalize_value(platform)}"


def format_failure_record(name: str, verdict: Verdict, signature: Signature) -> str:
    properties = (normalize_value(f"{key}={value}") for key, value in signature.items())
    return f"# piglit-cl failure: {name},{verdict.value},{','.join(properties)}"


def format_passed_record(test: str, subtests: Iterable[str]) -> str:
    """Each subtest starts with the separator, so that no cell starts with a quote."""
    return f"# piglit-cl passed: {','.join([test, *(SEPARATOR + subtest for subtest in subtests)])}"


def parse_record(location: str, text: str) -> tuple[str, list[str]]:
    """Return the record's kind and cells. The kind is empty for any other line."""
    if not (prefix := _RECORD_PREFIX.match(text)):
        return "", []
    if not (cells := list(filter(None, split_cells(location, prefix[1] + text[prefix.end() :])))):
        raise UsageError(f"{location}: the record is empty; delete the line, or write the baseline again")
    return prefix[2].lower(), cells


def parse_passed_names(cells: Sequence[str]) -> list[str]:
    test = normalize_name(cells[0])
    return [test + format_listed_name(" ".join(cell.lower().split())).removeprefix("'") for cell in cells[1:]] or [test]


def _parse_failure(location: str, cells: Sequence[str]) -> Line:
    line = parse_line(location, ",".join(cells[:2]))
    if line is None or not all("=" in cell for cell in cells[2:]):
        raise UsageError(f"{location}: a failure record has the form name,Status,property=value,...")
    properties = (cell.partition("=") for cell in cells[2:])
    return replace(line, signature={key.strip().lower(): value.strip() for key, _, value in properties})


def _iter_lines(files: Mapping[str, Sequence[str]]) -> Iterator[tuple[str, str]]:
    return ((f"{path}:{number}", text) for path, lines in files.items() for number, text in enumerate(lines, 1) if text)


def parse_baselines(files: Mapping[str, Sequence[str]]) -> Baseline:
    """`files` has the lines of each file. A failure record applies only to a line of its name and status."""
    baseline, failures = Baseline(), []
    passes: dict[str, Line] = {}
    for location, text in _iter_lines(files):
        kind, cells = parse_record(location, text)
        if kind == "platform":
            baseline.platforms[location] = cells[0]
        elif kind == "failure":
            failures.append(_parse_failure(location, cells))
        elif kind == "passed":
            passes |= {name: Line(name, Verdict.PASS, location, has_passed=True) for name in parse_passed_names(cells)}
        elif not text.startswith("#") and (line := parse_line(location, text)):
            first = baseline.lines.setdefault(line.name, line)
            if first.expected is not line.expected:
                conflict = f"{line.expected.value} here, and {first.expected.value} at {first.where}"
                raise UsageError(f"{location}: {line.name} is {conflict}")
            if line.has_passed:
                baseline.lines[line.name] = line
    for failure in failures:
        if (line := baseline.lines.get(failure.name)) and line.expected is failure.expected:
            baseline.lines[line.name] = replace(line, signature=failure.signature)
    for name, line in passes.items():
        if name not in baseline.lines or baseline.lines[name].expected is Verdict.PASS:
            baseline.lines[name] = line
    return baseline
