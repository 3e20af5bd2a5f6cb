"""Computes verdicts from results, baselines, known flakes and skips."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from piglit_cl.core.errors import UsageError
from piglit_cl.core.lines import read_lines
from piglit_cl.results.baseline import parse_baselines
from piglit_cl.results.deqp_format import IMPROVEMENTS, Line, Verdict, format_listed_name
from piglit_cl.results.model import SEPARATOR, WHOLE_TEST, Outcome, Result, Run, Status
from piglit_cl.results.patterns import PatternList, is_listed, read_patterns
from piglit_cl.results.signature import find_differences, normalize_value
from piglit_cl.results.subtest_filter import SubtestFilter, read_subtest_filters
from piglit_cl.results.value_limit import find_subset_differences, find_value_limit, get_value_limit, may_omit_failure

__all__ = ["Expectations", "TestBaseline", "Verdict", "VerdictRow", "get_plain_verdict", "read_expectation_files"]

_PLAIN = {
    Status.PASS: Verdict.PASS,
    Status.SKIP: Verdict.SKIP,
    Status.WARN: Verdict.WARN,
    Status.DMESG_WARN: Verdict.WARN,
    Status.FLAKY: Verdict.FLAKE,
    Status.FAIL: Verdict.FAIL,
    Status.DMESG_FAIL: Verdict.FAIL,
    Status.TIMEOUT: Verdict.TIMEOUT,
    Status.CRASH: Verdict.CRASH,
}
#: The failures that a baseline can expect, by how bad they are.
_SEVERITY = {Verdict.WARN: 1, Verdict.FAIL: 2, Verdict.TIMEOUT: 3, Verdict.CRASH: 3}
#: Our names for the [test] sections that have none, and piglit's one name for them all.
_UNNAMED_SUBTEST, PIGLIT_UNNAMED_SUBTEST = re.compile(r"test \d+"), "(null)"


def get_plain_verdict(status: Status) -> Verdict:
    return _PLAIN.get(status, Verdict.MISSING)


def get_parent_name(name: str) -> str:
    return name.rpartition(SEPARATOR)[0]


def read_expectation_files(
    baselines: Sequence[Path], flakes: Sequence[Path], skips: Sequence[Path], tests: Collection[str]
) -> dict[str, Any]:
    """The files' content as a run keeps it. `tests` are all that its sources have, selected or not."""
    if not (baselines or flakes or skips):
        return {}
    files = {str(path): read_lines(path) for path in baselines}
    known = set(map(format_listed_name, tests))
    names = parse_baselines(files).lines
    expectation_files: dict[str, Any] = {"baselines": files}
    expectation_files["flakes"], expectation_files["flake_names"] = read_patterns(flakes, tests)
    expectation_files["skips"], expectation_files["skip_names"] = read_patterns(skips, tests)
    return expectation_files | {
        "unmatched": [name for name in names if name not in known and get_parent_name(name) not in known]
    }


@dataclass(frozen=True)
class VerdictRow:
    name: str
    status: Status
    verdict: Verdict
    #: How the result differs from the baseline, where status and verdict do not show it.
    reason: str = ""
    #: The result is better than the baseline's, but --max-values may have omitted the inputs that fail.
    is_inconclusive: bool = False


@dataclass(frozen=True)
class TestBaseline:
    """The baseline's lines for one test and its subtests, by listed name."""

    __test__ = False  # Not for pytest to collect.

    lines: dict[str, Line] = field(default_factory=dict)
    #: A subtest that the run did not select is not absent.
    subtest_filter: SubtestFilter = field(default_factory=SubtestFilter)

    def compute_verdicts(self, result: Result) -> list[VerdictRow]:
        """For each subtest, or for the test itself if it has none."""
        if not self.lines:
            return [
                VerdictRow(name, outcome.status, get_plain_verdict(outcome.status))
                for name, outcome in result.iter_leaf_outcomes()
            ]
        lines = self._match_lines(result)
        return [
            _compare_outcome(name, outcome, lines.get(format_listed_name(name)), get_value_limit(outcome))
            for name, outcome in result.iter_leaf_outcomes()
        ]

    def find_absent_subtests(self, result: Result) -> Iterator[VerdictRow]:
        """The subtests that failed or passed in the baseline, and that a test which ended did not report."""
        if not (self.lines and result.is_finished):
            return
        test, lines = format_listed_name(result.name), self._match_lines(result)
        reported = {test, *(format_listed_name(name) for name, _ in result.iter_leaf_outcomes())}
        outcome = Outcome(Status.SKIP if result.status is Status.SKIP else Status.NOTRUN)
        # A test that ends early is reported once, and not again for each pass that it did not reach.
        own_line = lines.get(format_listed_name(result.name + SEPARATOR + WHOLE_TEST))
        ended_early = result.outcome.status.is_worse_than_pass and not (
            result.subtests and own_line and own_line.signature
        )
        for name, line in lines.items():
            if name in reported or (line.has_passed and ended_early):
                continue
            if not self.subtest_filter.is_selected(name.rpartition(SEPARATOR)[2]):
                continue
            if not _compare_outcome(name, Outcome(Status.SKIP), line, find_value_limit(result)).verdict.is_success:
                yield _compare_outcome(name, outcome, line)

    def _match_lines(self, result: Result) -> dict[str, Line]:
        """Add the subtests that a line of another name covers, as lists made with piglit need."""
        test, lines = format_listed_name(result.name), dict(self.lines)
        expected = {line.expected for name, line in lines.items() if name != test}
        unlisted = {
            name: (subtest, outcome.status)
            for subtest, outcome in result.get_subtest_outcomes().items()
            if (name := format_listed_name(result.name + SEPARATOR + subtest)) not in lines or lines[name].has_passed
        }
        if own_line := lines.get(test):
            # piglit's test process dies with a crash or timeout, and names no subtest for it.
            is_fatal = own_line.expected in (Verdict.CRASH, Verdict.TIMEOUT) and not own_line.signature
            is_fatal &= expected.isdisjoint({own_line.expected, Verdict.EXPECTED_FAIL})
            for name, (subtest, status) in unlisted.items():
                if subtest == WHOLE_TEST or (is_fatal and get_plain_verdict(status) is own_line.expected):
                    lines[name] = own_line
        unnamed = {name: status for name, (subtest, status) in unlisted.items() if _UNNAMED_SUBTEST.fullmatch(subtest)}
        piglit_name = test + SEPARATOR + PIGLIT_UNNAMED_SUBTEST
        if unnamed and piglit_name in lines and PIGLIT_UNNAMED_SUBTEST not in result.subtests:
            line, worst_status = lines.pop(piglit_name), max(unnamed.values())
            lines |= {name: line for name, status in unnamed.items() if status is worst_status}
        return lines


class Expectations:
    """False if the run was given no baseline, flakes or skips."""

    def __init__(
        self,
        expectation_files: Mapping[str, Any],
        tests: Iterable[str],
        filters: Mapping[str, SubtestFilter] | None = None,
    ) -> None:
        self._filters = filters or {}
        self._given = bool(expectation_files)
        self.files: dict[str, list[str]] = expectation_files.get("baselines", {})
        self.baseline = parse_baselines(self.files)
        self.flakes = PatternList(expectation_files.get("flakes", ()), expectation_files.get("flake_names", {}))
        self.skips = PatternList(expectation_files.get("skips", ()), expectation_files.get("skip_names", {}))
        lines = self.baseline.lines
        #: The lines that name no test of the run's sources.
        self.unmatched = [lines[name] for name in expectation_files.get("unmatched", ()) if name in lines]
        known = set(map(format_listed_name, tests))
        self._lines_by_test: defaultdict[str, dict[str, Line]] = defaultdict(dict)
        for name, line in lines.items():
            self._lines_by_test[name if name in known else get_parent_name(name)][name] = line

    @classmethod
    def from_run(cls, run: Run) -> "Expectations":
        return cls(run.expectation_files, run.results, read_subtest_filters(run))

    def __bool__(self) -> bool:
        return self._given

    def check_platform(self, platform: str) -> None:
        for location, recorded in self.baseline.platforms.items():
            if normalize_value(recorded).lower() != normalize_value(platform).lower():
                raise UsageError(
                    f"{location}: the baseline is for the platform '{recorded}', but the run would test '{platform}'; "
                    "`piglit-cl devices` lists the drivers"
                )

    def get_test_baseline(self, test: str) -> TestBaseline:
        return TestBaseline(
            self._lines_by_test.get(format_listed_name(test), {}), self._filters.get(test, SubtestFilter())
        )

    def is_skipped(self, test: str) -> bool:
        return is_listed(test, self.skips.get_expressions(test))

    def find_invalid_patterns(self, result: Result) -> list[str]:
        """Subtests are known only once their test has run to its end."""
        if not result.subtests or result.outcome.status is not Status.PASS or result.name in self._filters:
            return []
        return [
            error
            for lines in (self.flakes, self.skips)
            for error in lines.find_invalid_lines(result.name, result.subtests)
        ]

    def compute_verdicts(self, result: Result) -> list[VerdictRow]:
        """Each subtest, or the test itself; absent subtests; and a line for the whole test, if that is now wrong."""
        baseline = self.get_test_baseline(result.name)
        rows = [*baseline.compute_verdicts(result), *baseline.find_absent_subtests(result)]
        flakes = self.flakes.get_expressions(result.name, result.subtests)
        skips = self.skips.get_expressions(result.name)

        def matches_row(row: VerdictRow, expressions: tuple[str, ...]) -> bool:
            return is_listed(row.name, expressions) or is_listed(result.name, expressions)

        def apply_lists(row: VerdictRow) -> VerdictRow:
            if row.verdict.is_success:
                return row
            if row.status in (Status.SKIP, Status.NOTRUN) and matches_row(row, skips):
                return VerdictRow(row.name, row.status, Verdict.SKIP)
            # A test that did not end, or was at fault, is no flake.
            is_from_driver = row.status in _PLAIN or (row.status is Status.NOTRUN and row.name != result.name)
            if is_from_driver and matches_row(row, flakes):
                return VerdictRow(row.name, row.status, Verdict.KNOWN_FLAKE)
            return row

        rows = list(map(apply_lists, rows))
        if (
            result.subtests
            and not baseline.subtest_filter
            and (line := baseline.lines.get(format_listed_name(result.name)))
        ):
            own_row = _compare_outcome(result.name, Outcome(result.status), line, find_value_limit(result))
            is_explained = line.has_passed and result.status.is_worse_than_pass
            if not (
                own_row.verdict.is_success or is_explained or any(matches_row(row, flakes + skips) for row in rows)
            ):
                rows.append(own_row)
        return rows

    def find_unexpected(self, result: Result) -> list[VerdictRow]:
        return [row for row in self.compute_verdicts(result) if not row.verdict.is_success]


def _compare_outcome(name: str, outcome: Outcome, line: Line | None, max_values: int = 0) -> VerdictRow:
    """`max_values` is the limit that omitted some of the inputs, or 0."""
    status, found = outcome.status, get_plain_verdict(outcome.status)
    if line is None:
        return VerdictRow(name, status, found)
    expected = line.expected
    if line.has_passed and status in (Status.SKIP, Status.NOTRUN):
        return VerdictRow(name, status, Verdict.MISSING, "it passed when the baseline was made")
    if found in _SEVERITY and expected in (found, Verdict.EXPECTED_FAIL):
        signatures = line.signature, outcome.signature
        if differences := [*find_differences(*signatures), *find_subset_differences(*signatures)]:
            return VerdictRow(name, status, found, f"the failure has changed: {'; '.join(differences)}")
        return VerdictRow(name, status, Verdict.EXPECTED_FAIL)
    expects_problem = expected in _SEVERITY or expected in (Verdict.EXPECTED_FAIL, Verdict.MISSING)
    if expects_problem and found in IMPROVEMENTS and _SEVERITY.get(found, 0) < _SEVERITY.get(expected, 1):
        if may_omit_failure(max_values, line.signature):
            reason = f"the baseline's {expected.value} may need values that --max-values omitted"
            return VerdictRow(name, status, Verdict.EXPECTED_FAIL if found in _SEVERITY else found, reason, True)
        return VerdictRow(name, status, IMPROVEMENTS[found])
    return VerdictRow(name, status, found)
