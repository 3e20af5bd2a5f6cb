"""Collects .cl and .program_test files: an item for each file and device."""

import textwrap
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from piglit_cl.core.printing import escape_control_characters
from piglit_cl.formats.program.sections import FormatError, parse_header_sections
from piglit_cl.planning.loader import is_test_file
from piglit_cl.pytest_plugin.state import STATE_KEY, SetupError
from piglit_cl.results.model import Outcome, Result, Status
from piglit_cl.results.value_limit import get_value_limit

#: Without -v, subtests beyond this count show only the first line of their message.
_MAX_FULL_MESSAGES = 10


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.File | None:
    state, is_named = parent.config.stash[STATE_KEY], parent.session.isinitpath(file_path)
    if not is_test_file(file_path) or (file_path.name.startswith(".") and not is_named):
        return None
    if not (is_named or state.options.build_plain) and _is_plain(file_path):
        # pytest also lists the parent directories of its arguments.
        if any(map(parent.session.isinitpath, file_path.parents)):
            state.plain_files.add(file_path)
        return None
    return ProgramFile.from_parent(parent, path=file_path)


def _is_plain(path: Path) -> bool:
    """Whether `path` is a kernel without a header. A file with a malformed header is a test, and reports an error."""
    try:
        if path.suffix.lower() != ".cl" or not path.is_file():
            return False
        text = path.read_text("utf-8-sig", "replace")
        # The worker parses headers. Only files that appear to have none are parsed here.
        return "!*/" not in text.partition("/*!")[2] and "\0" not in text and parse_header_sections(text) is None
    except (OSError, FormatError):
        return False


class ProgramFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        for name in self.config.stash[STATE_KEY].devices:
            yield ProgramItem.from_parent(self, name=f"{self.path.stem}[{name}]", device_name=name)


class ProgramItem(pytest.Item):
    def __init__(self, *, device_name: str, **node: Any) -> None:
        super().__init__(**node)
        self.device_name = device_name
        self.add_marker("opencl")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name

    def runtest(self) -> None:
        result = self.config.stash[STATE_KEY].run_file(self.path, self.device_name)
        outcomes = [outcome for _, outcome in result.iter_leaf_outcomes()]
        skips = [
            f"{name}: {subtest.message}" for name, subtest in result.subtests.items() if subtest.status is Status.SKIP
        ]
        reductions = [
            f"{name}: {subtest.message}"
            for name, subtest in result.subtests.items()
            if subtest.status is Status.PASS and get_value_limit(subtest)
        ]
        sections = {
            "stdout": result.out,
            "stderr": result.err,
            "skipped subtests": "\n".join(skips),
            "reduced subtests": "\n".join(reductions),
            "reproducer": next((outcome.reproducer for outcome in outcomes if outcome.reproducer), ""),
        }
        for title, text in sections.items():
            self.add_report_section("call", title, escape_control_characters(text))
        if result.status <= Status.SKIP:
            pytest.skip(escape_control_characters("; ".join(dict.fromkeys(outcome.message for outcome in outcomes))))
        if result.status.is_worse_than_pass:
            message = escape_control_characters(_format_failures(result, self.config.getoption("verbose") > 0))
            if result.status is Status.ERROR:
                raise SetupError(message)
            pytest.fail(message, pytrace=False)


def _format_failures(result: Result, is_verbose: bool) -> str:
    if not result.subtests:
        return _format_outcome(result.outcome)
    outcomes = result.get_subtest_outcomes()
    problems = sorted(
        (name for name in outcomes if outcomes[name].status.is_worse_than_pass),
        key=lambda name: outcomes[name].status,
        reverse=True,
    )
    listed = ", ".join(f"{name} ({outcomes[name].status.value})" for name in problems)
    lines = [f"{len(problems)} of {len(outcomes)} subtests: {listed}"]
    for index, name in enumerate(problems):
        status, message = outcomes[name].status, outcomes[name].message
        shown = message if is_verbose or index < _MAX_FULL_MESSAGES else message.partition("\n")[0]
        lines += ["", f"{status.value}: {name}", textwrap.indent(shown, "    ")]
    return "\n".join(lines)


def _format_outcome(outcome: Outcome) -> str:
    """Prefix the status, except for `fail` and `error`, which pytest reports itself."""
    is_plain = outcome.status in (Status.FAIL, Status.ERROR)
    return outcome.message if is_plain else f"{outcome.status.value}: {outcome.message}"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Set the location of a skip to the test's file."""
    report = yield
    if isinstance(item, ProgramItem) and isinstance(report.longrepr, tuple):
        report.longrepr = (str(item.path), 1, report.longrepr[2])
    return report
