"""The commands that process stored results: `baseline` and `merge`."""

from pathlib import Path

import click

from piglit_cl.cli.options import overwrite_option
from piglit_cl.core.errors import UsageError
from piglit_cl.core.lines import read_lines
from piglit_cl.core.printing import escape_control_characters
from piglit_cl.findings import Finding, collect_findings
from piglit_cl.report.gate import print_run_summary
from piglit_cl.results.baseline import parse_baselines
from piglit_cl.results.deqp_output import generate_baseline
from piglit_cl.results.layout import load_run, validate_output_directory
from piglit_cl.results.shards import join_shards, save_joined
from piglit_cl.results.writer import write_atomically


@click.command()
@click.argument("results", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Write to this file, not standard output. It stays as it is unless the baseline is complete.",
)
def baseline(results: Path, output: Path | None) -> None:
    """Print a complete baseline that expects what the run found.

    The comments of the run's own baselines are kept, and so are their lines for tests that it did not select.
    New lines are grouped by finding.
    """
    run = load_run(results)
    groups = [(_format_comment(each), [failure.name for failure in each.failures]) for each in collect_findings(run)]
    content = escape_control_characters("".join(f"{line}\n" for line in generate_baseline(run, groups))).encode()
    if output is None or output == Path("-"):
        click.echo(content, nl=False)
    elif output.exists() and not output.is_file():  # Such as /dev/stdout.
        output.write_bytes(content)
    else:
        if output.exists():
            _check_is_baseline(output)
        write_atomically(output.resolve(), content)
    if dropped := len(run.expectation_files.get("unmatched", ())):
        click.echo(f"piglit-cl: left out {dropped} line(s) that match no test", err=True)


def _format_comment(finding: Finding) -> str:
    """Without double quotes, so that the line is still a comment after a spreadsheet has saved it."""
    citation = f" [{finding.section.citation}]" if finding.section else ""
    return " ".join(f"{finding.harm.value.capitalize()}: {finding.title}{citation}".replace('"', "'").split())


def _check_is_baseline(path: Path) -> None:
    try:
        parse_baselines({str(path): read_lines(path)})
    except UsageError as error:
        raise UsageError(f"{path} exists and is not a baseline, so it is not replaced ({error})") from error


@click.command()
@click.argument("shards", nargs=-1, type=click.Path(path_type=Path))
@click.argument("results", type=click.Path(path_type=Path))
@overwrite_option
@click.option("-n", "--name", help="The run's name.  [default: the directory's]")
def merge(shards: tuple[Path, ...], results: Path, overwrite: bool, name: str | None) -> int:
    """Merge the SHARDS of a run with --fraction into the directory RESULTS. Exits as the whole run would."""
    if not shards:
        raise click.UsageError("name the shards and then a new directory, as in: piglit-cl merge shard-* results/")
    if len({path.resolve() for path in shards}) < len(shards):
        raise UsageError("overlap: a shard is named twice")
    if results.resolve() in ((path.parent if path.is_file() else path).resolve() for path in shards):
        raise UsageError(f"{results} holds a shard; the last argument must be another directory")
    validate_output_directory(results, overwrite)
    run = join_shards({path: load_run(path) for path in shards}, name or results.resolve().name)
    save_joined(run, results, overwrite)
    return print_run_summary(run, results)
