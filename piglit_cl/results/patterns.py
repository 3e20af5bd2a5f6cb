"""Patterns of test names: `-t`, `-x`, and the lines of `--flakes` and `--skips` files."""

import re
import signal
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import NoReturn

from piglit_cl.core.errors import UsageError
from piglit_cl.core.lines import iter_items, read_lines
from piglit_cl.results.deqp_format import format_listed_name, is_baseline_line, normalize_name
from piglit_cl.results.model import SEPARATOR, normalize_name_level

#: CPU seconds for matching one name. Only an expression that backtracks exponentially needs more than microseconds.
MATCH_TIMEOUT_SECONDS = 2
#: Expressions that match the empty string on purpose: "everything", and "everything except".
_MATCH_ALL = re.compile(r"\^?(\.\*\$?)?|\^?\(\?!.*[^|]")


@cache
def _compile_expression(expression: str) -> re.Pattern[str]:
    return re.compile(expression, re.IGNORECASE)


def is_listed(name: str, expressions: Iterable[str]) -> bool:
    """Raises UsageError if an expression exceeds MATCH_TIMEOUT_SECONDS. Call it from the main thread."""
    if not expressions:
        return False

    def abort_match(*signal_arguments: object) -> NoReturn:
        raise UsageError(f"matching '{expression}' on '{name}' takes over {MATCH_TIMEOUT_SECONDS} s; simplify it")

    spellings = {name, name.replace(",", "-")}
    previous_handler = signal.signal(signal.SIGVTALRM, abort_match)
    signal.setitimer(signal.ITIMER_VIRTUAL, MATCH_TIMEOUT_SECONDS)
    try:
        for expression in expressions:  # noqa: SIM110 (abort_match reads the variable)
            if any(map(_compile_expression(expression).search, spellings)):
                return True
        return False
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous_handler)


def find_expression_error(text: str) -> str:
    """Return why `text` cannot be used as a regular expression, or an empty string."""
    try:
        # Python only warns of POSIX classes, and then reads them otherwise than deqp-runner does.
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            re.compile(text)
    except (re.error, Warning, OverflowError, RecursionError) as error:
        return f"not a regular expression in Python's syntax: {error}"
    if is_listed("", [text]) and not _MATCH_ALL.fullmatch(text):
        return "the expression matches the empty string, and so every name; look for a stray '|', '*' or '?'"
    return ""


def find_subtest_expression_error(text: str) -> str:
    """Like `find_expression_error`, for the part of a line after `TEST@`, where a bare `|` would end that prefix."""
    bare_text, group_count = re.sub(r"\\.|\[[^]]*\]", "", text), 1
    while group_count:
        bare_text, group_count = re.subn(r"\([^()]*\)", "", bare_text)
    return (
        "write alternatives as (a|b), or on separate lines" if "|" in bare_text else find_expression_error(f"@{text}")
    )


def has_alternation(text: str) -> bool:
    """Whether `text` has a `|` that cannot be taken for an operator in a subtest's name, such as "a | b"."""
    return "|" in text and " |" not in text and "||" not in text


def escape_name(name: str) -> str:
    """Return an expression that matches only `name`."""
    return "^" + re.sub(r"\\([ -])", r"\1", re.escape(name)) + "$"


def read_patterns(paths: Iterable[Path], tests: Collection[str]) -> tuple[list[str], dict[str, str]]:
    """Return the lines that are expressions, and by FILE:LINE those that are a test's name or start with one."""
    known_tests = set(map(format_listed_name, tests))
    expressions, names = [], {}
    for location, text in (item for path in paths for item in iter_items(path, read_lines(path))):
        name = normalize_name(text)
        if name in known_tests:
            names[location] = text
        elif is_baseline_line(text):
            raise UsageError(f"{location}: this is a baseline's line; give a name or an expression with no status")
        elif name.rpartition(SEPARATOR)[0] in known_tests:
            names[location] = text
        elif error := find_expression_error(text):
            raise UsageError(f"{location}: {error}")
        else:
            expressions.append(text)
    for test in tests:  # Refuses a slow expression before the run starts.
        is_listed(test, expressions)
    return expressions, names


class PatternList:
    """The content of the `--flakes` or the `--skips` files, as `read_patterns` returns it."""

    def __init__(self, expressions: Iterable[str], names: Mapping[str, str]) -> None:
        self._expressions = tuple(expressions)
        self._names = set(map(normalize_name, names.values()))
        self._lines_by_parent: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for location, text in names.items():
            self._lines_by_parent[normalize_name(text).rpartition(SEPARATOR)[0]][location] = text

    def get_expressions(self, test: str, subtests: Iterable[str] = ()) -> tuple[str, ...]:
        """Return the expressions for `test` and its subtests. A line that names one of `subtests` is only a name."""
        expressions = [escape_name(test)] if format_listed_name(test) in self._names else []
        prefix = escape_name(test + SEPARATOR).removesuffix("$")
        for _, suffix, is_known in self._iter_subtest_lines(test, subtests):
            expressions.append(escape_name(f"{test}{SEPARATOR}{normalize_name_level(suffix)}".replace(",", "-")))
            if not is_known and not find_subtest_expression_error(suffix):
                expressions.append(prefix + suffix)
        return (*expressions, *self._expressions)

    def find_invalid_lines(self, test: str, subtests: Iterable[str]) -> list[str]:
        """Describe each `TEST@...` line that is neither one of `subtests` nor a usable expression."""
        return [
            f"{location}: {test} has no subtest '{suffix}', and as an expression: {error}"
            for location, suffix, is_known in self._iter_subtest_lines(test, subtests)
            if not is_known and (error := find_subtest_expression_error(suffix))
        ]

    def _iter_subtest_lines(self, test: str, subtests: Iterable[str]) -> Iterable[tuple[str, str, bool]]:
        if lines := self._lines_by_parent.get(format_listed_name(test)):
            known_names = {format_listed_name(test + SEPARATOR + subtest) for subtest in subtests}
            for location, text in lines.items():
                yield location, text.rpartition(SEPARATOR)[2], normalize_name(text) in known_names
