"""`python baselines/table.py` rewrites the table of docs/driver-bugs.md from the baselines' comments."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from piglit_cl.core.lines import read_lines
from piglit_cl.planning.plan import make_plan
from piglit_cl.results.baseline import parse_record
from piglit_cl.results.deqp_format import format_listed_name, parse_line
from piglit_cl.results.model import SEPARATOR
from piglit_cl.results.patterns import escape_name

BASELINES_DIRECTORY = Path(__file__).parent
PAGE = BASELINES_DIRECTORY.parent / "docs/driver-bugs.md"
_HEADING = "| Drivers | What is wrong | Section | Rerun |\n| --- | --- | --- | --- |\n"
_CAUSE = re.compile(r"# (.+) \[((?:API |C |C99 |SPIR-V|OpenCL\.std|Env|cl_).+)\]")


@dataclass
class DriverBug:
    text: str
    section: str
    drivers: list[str]
    #: The tests that fail because of it on all of `drivers`.
    tests: set[str] = field(default_factory=set)


def read_bugs(path: Path, tests: dict[str, str]) -> list[DriverBug]:
    """The first line names the driver. Each paragraph after the first is a cause and its lines."""
    lines_without_records = (text for text in read_lines(path) if not parse_record(str(path), text)[0])
    header, *paragraphs = "\n".join(lines_without_records).strip().split("\n\n")
    bugs = []
    for comment, *lines in map(str.splitlines, paragraphs):
        if not (cause := _CAUSE.fullmatch(comment)):
            raise SystemExit(f"{path}: '{comment}' is not a cause with its [section]")
        bugs.append(DriverBug(cause[1], cause[2], [header.splitlines()[0].removeprefix("# ")]))
        for line in filter(None, (parse_line(str(path), text) for text in lines)):
            if not (test := tests.get(line.name) or tests.get(line.name.rpartition(SEPARATOR)[0])):
                raise SystemExit(f"{path}: no test has {line.name}")
            bugs[-1].tests.add(test)
    return bugs


def _merge_bugs(bugs: list[DriverBug]) -> Iterator[DriverBug]:
    """Merge bugs that have the same cause and a failing test in common."""
    rows: defaultdict[tuple[str, str], list[DriverBug]] = defaultdict(list)
    for bug in bugs:
        same_cause = rows[bug.text, bug.section]
        if row := next((row for row in same_cause if row.tests & bug.tests), None):
            row.drivers += bug.drivers
            row.tests &= bug.tests
        else:
            same_cause.append(bug)
            yield bug


def _make_test_pattern(test: str, names: list[str]) -> str:
    """Return a pattern for the shortest suffix of name levels that only `test` has among `names`."""
    levels = test.split(SEPARATOR)
    suffixes = (SEPARATOR + SEPARATOR.join(levels[start:]) for start in reversed(range(1, len(levels))))
    suffix = next((suffix for suffix in suffixes if sum(name.endswith(suffix) for name in names) == 1), None)
    return escape_name(suffix).removeprefix("^") if suffix else escape_name(test)


def _get_sort_key(bug: DriverBug) -> list[tuple[int, str]]:
    return [(len(word) if word.isdigit() else 9, word) for word in re.findall(r"\w+", bug.section.partition(",")[0])]


def render_page() -> str:
    names = [entry.name for entry in make_plan(["all"]).entries]
    tests = {format_listed_name(name): name for name in names}
    bugs = [bug for path in sorted(BASELINES_DIRECTORY.glob("*-fails.txt")) for bug in read_bugs(path, tests)]
    rows = (
        f"| {', '.join(bug.drivers)} | {bug.text} | {bug.section} "
        f"| `piglit-cl run all out -o -t '{_make_test_pattern(min(bug.tests), names)}'` |\n"
        for bug in sorted(_merge_bugs(bugs), key=_get_sort_key)
    )
    return PAGE.read_text().partition(_HEADING)[0] + _HEADING + "".join(rows)


if __name__ == "__main__":
    PAGE.write_text(render_page())
