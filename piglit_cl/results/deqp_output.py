"""What a run gives deqp-runner's users: results.csv, failures.csv and a new baseline."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from piglit_cl.core.errors import UsageError
from piglit_cl.results import baseline
from piglit_cl.results.deqp_format import Line, Verdict, format_listed_name, normalize_name, parse_line
from piglit_cl.results.model import SEPARATOR, Result, Run, Status
from piglit_cl.results.value_limit import add_limit_to_record, get_value_limit, may_omit_failure
from piglit_cl.results.verdict import PIGLIT_UNNAMED_SUBTEST, Expectations, VerdictRow, get_plain_verdict

#: A comment of one line, and the full names of the results that it describes.
NameGroup = tuple[str, Sequence[str]]

_BASELINED = (Verdict.WARN, Verdict.FAIL, Verdict.TIMEOUT, Verdict.CRASH)


def format_csv_files(run: Run) -> tuple[str, str]:
    """results.csv and failures.csv. A test with subtests has a row too, and only tests have durations."""
    expectations = Expectations.from_run(run)
    rows = []
    for result in run.results.values():
        verdict_rows = expectations.compute_verdicts(result)
        verdicts = {result.name: _summarize_verdicts(result, verdict_rows)} | {
            row.name: row.verdict for row in verdict_rows
        }
        for name, verdict in verdicts.items():
            rows.append((format_listed_name(name), verdict, result.end - result.start if name == result.name else 0))
    rows.sort(key=lambda row: row[0])
    return (
        "".join(f"{name},{verdict.value},{round(seconds, 3):g}\n" for name, verdict, seconds in rows),
        "".join(f"{name},{verdict.value}\n" for name, verdict, _ in rows if not verdict.is_success),
    )


def _summarize_verdicts(result: Result, rows: list[VerdictRow]) -> Verdict:
    if any(row.status.is_worse_than_pass and not row.verdict.is_success for row in rows):
        return get_plain_verdict(result.status)
    excuses = (row.verdict for row in rows if row.status is result.status and row.status.is_worse_than_pass)
    return next(excuses, get_plain_verdict(result.status))


@dataclass
class _BaselineUpdate:
    #: All names are listed names.
    failures: dict[str, Line] = field(default_factory=dict)
    passes: set[str] = field(default_factory=set)
    flakes: list[str] = field(default_factory=list)
    #: The names whose old lines and records no longer hold.
    outdated: set[str] = field(default_factory=set)

    def add_result(self, result: Result, expectations: Expectations, run: Run) -> None:
        if not result.is_finished or any(outcome.status is Status.ERROR for _, outcome in result.iter_leaf_outcomes()):
            remedy = "has status 'error'; fix it and rerun it" if result.is_finished else "did not end; resume the run"
            raise UsageError(f"cannot write a baseline: test '{result.name}' {remedy}")
        outcomes = dict(result.iter_leaf_outcomes())
        if result.subtests:  # Each of the unnamed subtests gets a line of its own.
            self.outdated.add(format_listed_name(result.name + SEPARATOR + PIGLIT_UNNAMED_SUBTEST))
        for row in expectations.compute_verdicts(result):
            name, verdict = format_listed_name(row.name), get_plain_verdict(row.status)
            if row.verdict is Verdict.KNOWN_FLAKE or row.status is Status.INCOMPLETE or row.is_inconclusive:
                continue
            if row.verdict is Verdict.EXPECTED_FAIL and row.name in outcomes and name in expectations.baseline.lines:
                recorded = expectations.baseline.lines[name].signature
                if recorded and may_omit_failure(get_value_limit(outcomes[row.name]), recorded):
                    continue  # The old record describes more inputs.
            if verdict is Verdict.FLAKE:
                self.flakes.append(name)
            elif verdict in _BASELINED:
                signature = outcomes[row.name].signature if row.name in outcomes else {}
                self.failures[name] = Line(name, verdict, "", signature=add_limit_to_record(signature, run))
            elif not row.verdict.is_success:
                self.outdated.add(name)
            if verdict is Verdict.PASS and row.name in outcomes:
                self.passes.add(name)


def _group_names(names: Collection[str], groups: Iterable[NameGroup]) -> Iterator[NameGroup]:
    """Yield the listed `names` that are in no group, under an empty comment, and then those of each group."""
    groups = [
        (comment, sorted(filter(names.__contains__, map(format_listed_name, members)))) for comment, members in groups
    ]
    yield "", sorted(set(names).difference(*(members for _, members in groups)))
    yield from (group for group in groups if group[1])


def generate_baseline(run: Run, groups: Iterable[NameGroup] = ()) -> Iterator[str]:
    """The run's own baselines brought up to date. Comments stay, as do the lines of tests that it left out.

    The new lines of each of `groups` form a paragraph under its comment.
    """
    expectations = Expectations.from_run(run)
    old_lines = expectations.baseline.lines
    update = _BaselineUpdate(outdated={line.name for line in expectations.unmatched})
    for result in run.results.values():
        update.add_result(result, expectations, run)

    def format_line(line: Line, text: str = "") -> Iterator[str]:
        if line.signature:
            yield baseline.format_failure_record(line.name, line.expected, line.signature)
        yield text or f"{line.name},{line.expected.value}"

    output, written = [], set()
    passes_by_test: defaultdict[str, set[str]] = defaultdict(set)
    for path, text in ((path, text) for path, lines in expectations.files.items() for text in lines):
        kind, cells = baseline.parse_record(path, text)
        if kind == "passed":
            names = set(baseline.parse_passed_names(cells)) - update.outdated - update.failures.keys()
            passes_by_test[normalize_name(cells[0])] |= names
        elif kind:
            continue
        elif not text or text.startswith("#") or (line := parse_line(path, text)) is None:
            output.append(text)
        elif line.name not in written and (line.name in update.failures or line.name not in update.outdated):
            written.add(line.name)
            new_line = update.failures.get(line.name, old_lines[line.name])
            output += format_line(new_line, text if new_line.expected is line.expected else "")
    while output and not output[-1]:
        output.pop()
    if new_names := update.failures.keys() - written:
        output += ("", "# New failures.") if expectations.files else ()
        for comment, names_in_group in _group_names(new_names, groups):
            output += [""] * bool(comment and output) + [f"# {comment}"] * bool(comment)
            output += (text for name in names_in_group for text in format_line(update.failures[name]))
    yield from output
    yield from (f"# Flaky, so it belongs in a --flakes file: {name}" for name in sorted(update.flakes))

    tests = set(map(format_listed_name, run.results))
    for name in update.passes:
        passes_by_test[name if name in tests else name.rpartition(SEPARATOR)[0]].add(name)
    records = [baseline.format_platform_record(run.info["platform"])] if "platform" in run.info else []
    for test, names in sorted(passes_by_test.items()):
        if names:
            subtests = sorted(name.rpartition(SEPARATOR)[2] for name in names - {test})
            records.append(baseline.format_passed_record(test, subtests))
    yield from [""] * bool(output and records) + records
