"""The section that a failure cites if its test gave none: a default for each of the suite's tests, by name."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

from piglit_cl import spec
from piglit_cl.core.failure import FailureDetail
from piglit_cl.results.model import SEPARATOR, Outcome, Result

#: In a message of format 1 or 2, and in that of a program that must not compile.
_CITATION = re.compile(r"\((?:specification: )?((?:API|OpenCL C) (?:appendix )?[A-Z\d][\d.]*)\)")
_EXTENSION_TEST = re.compile(r"extensions@(cl_\w+)@")


@cache
def _load_defaults() -> list[tuple[str, str]]:
    """Return each prefix of test names with its section, the longest prefix first."""
    lines = Path(__file__).with_name("default_sections.txt").read_text().splitlines()
    rows = (line.rpartition(": ") for line in lines if line and not line.startswith("#"))
    return sorted(((prefix, section) for prefix, _, section in rows), key=lambda row: -len(row[0]))


@cache
def get_entry_points_by_lower_name() -> dict[str, spec.EntryPoint]:
    """Include the extension functions. The names of tests are in lower case."""
    return {
        name.lower(): entry for name, entry in (spec.get_extension_entry_points() | spec.get_entry_points()).items()
    }


@cache
def get_default_section(test: str) -> str:
    """Return "" for a test that is not the suite's."""
    if extension := _EXTENSION_TEST.match(test):
        return extension[1]
    group, _, name = test.rpartition(SEPARATOR)
    if group == "api" and (entry := get_entry_points_by_lower_name().get(re.split("[ ,]", name)[0])):
        return entry.extension or f"API {entry.section}"
    if "@builtin@" in group:
        for section, names in spec.get_builtins().items():
            if name in names:
                return f"OpenCL C {section}"
    return next((section for prefix, section in _load_defaults() if test.startswith(prefix)), "")


def get_citation(test: str, outcome: Outcome) -> str:
    if outcome.detail and outcome.detail.section:
        return outcome.detail.section
    cited = _CITATION.search(outcome.message)
    return cited[1] if cited else get_default_section(test)


def cite_sections(result: Result) -> None:
    """Give each failure in `result` that has no section its default one, in the detail and in the message."""

    def add_section(outcome: Outcome) -> Outcome:
        if not outcome.status.is_driver_failure or (outcome.detail and outcome.detail.section):
            return outcome
        if not (citation := get_citation(result.name, outcome)):
            return outcome
        defaults = FailureDetail(section=citation)
        message = f"{outcome.message}\n{defaults.format_message()}"
        return replace(outcome.with_defaults(defaults), message=message)

    result.outcome = add_section(result.outcome)
    result.subtests = {name: add_section(outcome) for name, outcome in result.subtests.items()}
