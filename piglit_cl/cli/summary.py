"""`summary`: reports on one run, or on several side by side."""

import gc
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from piglit_cl.findings import FailedResult
    from piglit_cl.report.compare import Comparison
    from piglit_cl.report.findings import RunFindings

#: The flag and help of each of compare.FILTERS.
_FILTERS = {
    "problems": ("-p", "Only what neither passed nor skipped."),
    "diff": ("-d", "Only what differs between the runs."),
    "regressions": ("-r", "Only what got worse: failing, missing, newly skipped or less accurate."),
    "fixes": ("-g", "Only what failed and now passes."),
    "unexpected": ("-u", "Only what contradicts a run's baseline."),
}

_results_argument = click.argument("results", nargs=-1, required=True, type=click.Path(path_type=Path))
_output_option = click.option(
    "-o", "--output", type=click.Path(path_type=Path, dir_okay=False), help="Write to this file, not standard output."
)


def _add_filter_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for name, (flag, text) in reversed(_FILTERS.items()):
        command = click.option(flag, f"--{name}", is_flag=True, help=text)(command)
    return command


def _compare_runs(results: Sequence[Path], flags: dict[str, bool]) -> tuple["Comparison", str]:
    """Also return the filter that `flags` select. Reject one that cannot match, since it would hide failures."""
    from piglit_cl.report.columns import build_columns
    from piglit_cl.report.compare import Comparison
    from piglit_cl.results.layout import load_runs

    filter_name, *others = [name for name, given in flags.items() if given] or ["all"]
    if others:
        raise click.UsageError(f"give only one of --{filter_name} and --{others[0]}")
    gc.disable()  # All objects live until exit, and garbage collection would take a third of the time.
    columns = build_columns([(str(path), load_runs(path)) for path in results])
    if filter_name in ("regressions", "fixes") and not any(column.reference for column in columns):
        raise click.UsageError(f"--{filter_name} needs two RESULTS to compare, the earlier one first")
    if filter_name == "unexpected" and not any(column.expectations for column in columns):
        raise click.UsageError("--unexpected needs a run that was made with a baseline")
    return Comparison(columns), filter_name


def _write_output(text: str, output: Path | None, signature: str | tuple[str, ...]) -> None:
    from piglit_cl.report.output import write_report

    if output is None or output == Path("-"):
        sys.stdout.buffer.write(text.encode())
    else:
        write_report(output, text, signature)


@click.group()
def summary() -> None:
    """Report on results, piglit's too.

    Give several RESULTS, the earliest first, to see what changed from each to the next.
    """


@summary.command()
@_results_argument
@click.option("-s", "--summary", is_flag=True, help="Only the totals.")
@_add_filter_options
@click.option("-v", "--verbose", is_flag=True, help="With messages and measured errors.")
def console(results: tuple[Path, ...], verbose: bool, **flags: bool) -> None:
    """Print each result, the totals, and what changed."""
    from piglit_cl.core.printing import escape_control_characters
    from piglit_cl.report.console import format_summary

    click.echo(escape_control_characters("\n".join(format_summary(*_compare_runs(results, flags), verbose))))


@summary.command()
@_results_argument
@_output_option
@_add_filter_options
def csv(results: tuple[Path, ...], output: Path | None, **flags: bool) -> None:
    """Write a line for each result, for spreadsheets and scripts."""
    from piglit_cl.report import spreadsheet

    _write_output(spreadsheet.render_csv(*_compare_runs(results, flags)), output, spreadsheet.SIGNATURE)


@summary.command()
@_results_argument
@_output_option
@_add_filter_options
def junit(results: tuple[Path, ...], output: Path | None, **flags: bool) -> None:
    """Write JUnit XML for GitLab and Jenkins."""
    from piglit_cl.report import junit

    _write_output(junit.render_junit(*_compare_runs(results, flags)), output, junit.SIGNATURE)


@summary.command()
@click.argument("results", type=click.Path(path_type=Path))
@_output_option
@click.option("-s", "--summary", is_flag=True, help="One line for each finding.")
@click.option("--json", is_flag=True, help="An array with an object for each finding.")
@click.option("--markdown", is_flag=True, help="A report for a bug tracker for each finding.")
@click.option("-u", "--unexpected", is_flag=True, help="Only findings with failures that the baseline lacks.")
def findings(results: Path, output: Path | None, unexpected: bool, **formats: bool) -> None:
    """Group the failures by probable cause, and print the most harmful first."""
    from piglit_cl.report import findings as report
    from piglit_cl.results.layout import list_run_directories

    if len(given := [name for name, is_given in formats.items() if is_given]) > 1:
        raise click.UsageError(f"give only one of --{given[0]} and --{given[1]}")
    gc.disable()
    reports = [_load_findings(directory, unexpected) for directory in list_run_directories(results)]
    if formats["json"]:
        _write_output(report.render_json(reports), output, report.JSON_SIGNATURES)
    elif formats["markdown"]:
        _write_output(report.render_markdown(reports), output, report.MARKDOWN_SIGNATURE)
    else:
        _write_output(report.render_text(reports, formats["summary"]), output, report.TEXT_SIGNATURE)


def _load_findings(directory: Path, only_unexpected: bool) -> "RunFindings":
    from piglit_cl.findings import collect_findings
    from piglit_cl.report.findings import RunFindings
    from piglit_cl.repro.printing import iter_reproducers
    from piglit_cl.results.layout import load_run
    from piglit_cl.results.verdict import Expectations

    run = load_run(directory)
    expectations = Expectations.from_run(run)
    if only_unexpected and not expectations:
        raise click.UsageError("--unexpected needs a run that was made with a baseline")
    selected = [each for each in collect_findings(run, expectations) if each.unexpected_count or not only_unexpected]

    def render_reproducer(failure: "FailedResult") -> str:
        return next((text for _, text in iter_reproducers(run, failure.name, failure.outcome)), "")

    return RunFindings(directory, run, selected, bool(expectations), render_reproducer)


@summary.command()
@click.argument("out_dir", type=click.Path(path_type=Path))
@_results_argument
@click.option("-o", "--overwrite", is_flag=True, help="Use a non-empty directory. Only an earlier report is replaced.")
def html(out_dir: Path, results: tuple[Path, ...], overwrite: bool) -> None:
    """Write OUT_DIR/index.html, one page that needs no network."""
    from piglit_cl.report import html
    from piglit_cl.report.output import validate_report_directory, write_report

    validate_report_directory(out_dir, results, overwrite)
    comparison, _ = _compare_runs(results, {})
    write_report(out_dir / html.PAGE, html.render_html(comparison), html.SIGNATURE)
    click.echo(f"The report is {(out_dir / html.PAGE).resolve().as_uri()}")
