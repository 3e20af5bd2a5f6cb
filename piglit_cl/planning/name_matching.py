"""Resolves the values of `-t`, `-x`, `--test-list` and `--only-failed` to tests and subtests."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from piglit_cl.core.errors import UsageError, format_suggestion
from piglit_cl.core.lines import iter_items, read_lines
from piglit_cl.results.deqp_format import format_listed_name, is_baseline_line, normalize_name
from piglit_cl.results.layout import load_runs
from piglit_cl.results.model import SEPARATOR, WHOLE_TEST
from piglit_cl.results.patterns import escape_name, find_expression_error, has_alternation, is_listed
from piglit_cl.results.subtest_filter import get_subtest_key
from piglit_cl.results.verdict import Expectations

#: By test name, the keys of its matched subtests. An empty set means the whole test.
Matches = dict[str, frozenset[str]]

#: Characters. Bounds the search for the end of a test's name in a full name.
_MAX_TEST_NAME_LENGTH = 4096
#: Subtest names can contain `#`, as in "arithmetic in #if".
_SUBTEST_COMMENT = re.compile(r"\s#(\s.*)?$")


def unite_matches(matches: Iterable[Matches]) -> Matches:
    union: Matches = {}
    for test, subtests in (item for each in matches for item in each.items()):
        earlier = union.get(test, subtests)
        union[test] = earlier | subtests if earlier and subtests else frozenset()
    return union


def intersect_matches(first: Matches, second: Matches) -> Matches:
    """The result has the order of `first`."""
    pairs = ((test, subtests, second[test]) for test, subtests in first.items() if test in second)
    return {test: (own & other) or own or other for test, own, other in pairs if own & other or not (own and other)}


class NameMatcher:
    def __init__(self, tests: Collection[str]) -> None:
        self._tests = tests
        self._tests_by_listed_name = {format_listed_name(test): test for test in tests}

    def match_included(self, pattern: str) -> Matches:
        """Resolve a value of -t. Unlike -x, it can name a subtest by the last levels of its test's name."""
        if matches := self._match_pattern("-t", pattern) or self._match_name_suffix(pattern):
            return matches
        test, _, subtest = pattern.lower().rpartition(SEPARATOR)
        suggestion = format_suggestion(pattern.lower(), self._tests, 0.9) or format_suggestion(
            pattern.lower(), (f"{name}{SEPARATOR}{subtest}" for name in self._tests if test), 0.9
        )
        raise UsageError(f"no test is selected by -t '{pattern}' (of {len(self._tests)} found){suggestion}")

    def match_excluded(self, pattern: str) -> Matches:
        return self._match_pattern("-x", pattern)

    def _match_pattern(self, option: str, pattern: str) -> Matches:
        """A `pattern` that equals a full name matches it, even if it is not a valid regular expression."""
        error = find_expression_error(pattern)
        if (name := pattern.lower()) in self._tests:
            return self._match_tests([escape_name(name)] if error or "|" in name else [escape_name(name), pattern])
        unescaped = re.sub(r"\\(.)", r"\1", pattern[1:-1])
        is_anchored = pattern.startswith("^") and pattern.endswith("$")
        named = self._match_name(unescaped if is_anchored else pattern)
        if error and not named:
            raise UsageError(f"{option} '{pattern}': {error}")
        if error or (named and "|" in pattern and not has_alternation(pattern)):
            return named
        return self._match_tests([pattern]) or named

    def _match_tests(self, expressions: list[str]) -> Matches:
        return {test: frozenset() for test in self._tests if is_listed(test, expressions)}

    def _find_test(self, text: str) -> str | None:
        """`text` has `@` between levels, or `/` as piglit's summaries print it."""
        spellings = (text, text.replace("/", SEPARATOR))
        return next(filter(None, (self._tests_by_listed_name.get(normalize_name(each)) for each in spellings)), None)

    def _match_name(self, text: str) -> Matches:
        """Match the full name of a test or subtest. Only a run shows whether the subtest exists."""
        if test := self._find_test(text):
            return {test: frozenset()}
        for separator in re.finditer(f"[/{SEPARATOR}]", text[:_MAX_TEST_NAME_LENGTH]):
            subtest = text[separator.end() :]
            if subtest.strip() and SEPARATOR not in subtest and (test := self._find_test(text[: separator.start()])):
                key = get_subtest_key(subtest)
                return {test: frozenset() if key == WHOLE_TEST else frozenset([key])}
        return {}

    def _match_name_suffix(self, pattern: str) -> Matches:
        test_suffix, _, subtest = pattern.rpartition(SEPARATOR)
        suffix = SEPARATOR + normalize_name(test_suffix)
        tests = [test for listed, test in self._tests_by_listed_name.items() if listed.endswith(suffix)]
        if len(tests) > 1:
            raise UsageError(f"-t '{pattern}' is ambiguous: '{test_suffix}' can be {', '.join(tests)}")
        return self._match_name(tests[0] + SEPARATOR + subtest) if tests else {}

    def read_test_list(self, path: Path) -> Matches:
        """The file has one full name per line, or the lines of a failures.csv."""
        return unite_matches(self._match_line(*item) for item in iter_items(path, read_lines(path)))

    def _match_line(self, location: str, line: str) -> Matches:
        text = line.partition("#")[0].strip()
        if test := self._find_test(text):
            return {test: frozenset()}
        name = _SUBTEST_COMMENT.sub("", line).strip()
        if matches := self._match_name(name.rpartition(",")[0] if is_baseline_line(name) else name):
            return matches
        suggestion = format_suggestion(normalize_name(text.replace("/", SEPARATOR)), self._tests)
        raise UsageError(f"{location}: no test is named '{text}'{suggestion}")


def find_failures(results: Path) -> Matches:
    """Return what had an unexpected result on any device.

    A test is matched whole if that result is not of a subtest that every device reported.
    """
    runs, matches = load_runs(results), []
    for run in runs:
        expectations = Expectations.from_run(run)
        for test, result in run.results.items():
            for row in expectations.find_unexpected(result):
                subtest = row.name.removeprefix(test + SEPARATOR)
                is_subtest = row.name != test and all(
                    test in each.results and subtest in each.results[test].subtests for each in runs
                )
                matches.append({test: frozenset([get_subtest_key(subtest)] if is_subtest else ())})
    return unite_matches(matches)
