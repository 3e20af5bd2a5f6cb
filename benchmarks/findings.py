"""`python -m benchmarks.findings BASELINE RESULTS...`: compares a run's findings with the causes in a baseline."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage

import click

from benchmarks.harness import PIGLIT_CL_COMMAND, BenchmarkHarness, create_temporary_directory, print_row
from piglit_cl.core.lines import read_lines
from piglit_cl.findings import Finding, FindingLog, Harm, collect_findings
from piglit_cl.findings.citations import get_citation
from piglit_cl.results.baseline import parse_record
from piglit_cl.results.deqp_format import format_listed_name, parse_line
from piglit_cl.results.layout import load_run
from piglit_cl.results.model import Run
from piglit_cl.results.shards import save_joined

_TOP_COUNT = 10


def read_causes(baseline: Path) -> dict[str, str]:
    """Return the comment above each line, by the line's name."""
    causes, comment = {}, ""
    for text in read_lines(baseline):
        if text.startswith("#"):
            comment = comment if parse_record(str(baseline), text)[0] else text
        elif text and (line := parse_line(str(baseline), text)):
            causes[line.name] = comment
    return causes


def print_agreement(findings: Sequence[Finding], causes: dict[str, str]) -> None:
    """Failures that the baseline lacks are left out."""
    names = ([format_listed_name(failure.name) for failure in finding.failures] for finding in findings)
    counters = [counter for each in names if (counter := Counter(causes[name] for name in each if name in causes))]
    if not counters:
        raise click.ClickException("the baseline has none of the run's failures")
    failure_count, cause_count = sum(counter.total() for counter in counters), len(set().union(*counters))
    main_counts = [max(counter.values()) for counter in counters]
    pure_count = sum(count >= 0.9 * counter.total() for count, counter in zip(main_counts, counters))
    print_row("labelled", f"{failure_count} failures of {cause_count} causes, in {len(counters)} findings")
    print_row("purity", f"{sum(main_counts) / failure_count:.1%} of the failures have their finding's main cause")
    print_row("findings 90% pure", f"{pure_count} of {len(counters)}")
    print_row("findings / causes", f"{len(counters) / cause_count:.2f}")
    print_row("findings per cause", f"{sum(map(len, counters)) / cause_count:.2f} have a failure of it, on average")


def print_log_repeats(run: Run, findings: Sequence[Finding]) -> None:
    """The live log has only one result at a time, so it can group differently."""
    finding_by_name = {failure.name: finding for finding in findings for failure in finding.failures}
    log = FindingLog()
    logged = [
        finding_by_name[finding.example.name]
        for result in sorted(run.results.values(), key=lambda result: result.end)
        for finding in log.collect_new_findings(result, finding_by_name)
    ]
    print_row("live log", f"{len(logged)} entries for {len(set(logged))} findings")


def measure_speed(run: Run, copies: int) -> float:
    """Return the CPU seconds of `summary findings` on `copies` copies of `run`, each in groups of its own."""
    results = [replace(result, name=f"{n}@{result.name}") for n in range(1, copies) for result in run.results.values()]
    with create_temporary_directory() as directory:
        save_joined(replace(run, results=run.results | {each.name: each for each in results}), directory / "run", False)
        start = sum(getrusage(RUSAGE_CHILDREN)[:2])
        command = [*PIGLIT_CL_COMMAND, "summary", "findings", directory / "run"]
        BenchmarkHarness("", 1, "", "").measure_command(command, directory, [0])
        return sum(getrusage(RUSAGE_CHILDREN)[:2]) - start


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("baseline", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("results", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--speed", is_flag=True, help="Also time `summary findings` on 1 and 10 copies of the results.")
def main(baseline: Path, results: tuple[Path, ...], speed: bool) -> None:
    """The tests of later RESULTS replace those of earlier ones. The run is treated as one without a baseline."""
    run, *later_runs = map(load_run, results)
    run.expectation_files = {}
    for later_run in later_runs:
        run.results |= {name: result for name, result in later_run.results.items() if result.is_finished}
    findings = collect_findings(run)
    failures = [failure for finding in findings for failure in finding.failures]
    uncited_count = sum(not get_citation(failure.result.name, failure.outcome) for failure in failures)
    print_row("findings", f"{len(findings)} in {len(failures)} failures, of which {uncited_count} cite no section")
    print_agreement(findings, read_causes(baseline))
    print_log_repeats(run, findings)
    severe_count = sum(finding.harm <= Harm.WRONG_RESULT for finding in findings[:_TOP_COUNT])
    print_row("top ten", f"{severe_count} are crashes, hangs or wrong results on valid use")
    for rank, finding in enumerate(findings[:_TOP_COUNT], 1):
        print_row(str(rank), f"{finding.title} ({len(finding.failures)})")
    for copies in (1, 10) if speed else ():
        print_row(f"{copies * run.count_statuses().total():,} results", f"{measure_speed(run, copies):.2f} CPU seconds")


if __name__ == "__main__":
    main()
