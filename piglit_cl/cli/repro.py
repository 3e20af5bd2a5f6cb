"""The `repro` command."""

import shlex
from pathlib import Path

import click

from piglit_cl.core.errors import UsageError, format_suggestion
from piglit_cl.repro.printing import MissingReproducerError, format_c_reproducer, format_program_test
from piglit_cl.results.layout import load_run
from piglit_cl.results.model import SEPARATOR, Outcome, Result, Run
from piglit_cl.results.rerun import format_rerun_command
from piglit_cl.results.subtest_filter import get_subtest_key

_MAX_LISTED_NAMES = 10

Failure = tuple[Result, str, Outcome]


@click.command()
@click.argument("results", type=click.Path(path_type=Path))
@click.argument("name")
@click.option("--c", "as_c", is_flag=True, help="As a C program. Without this, as a program test.")
def repro(results: Path, name: str, as_c: bool) -> None:
    """Print the reproducer of a failure. This needs no device.

    NAME is the full name of a subtest or test, or its end, such as sinpi@float4. A test gives its first reproducer.
    """
    run, messages = load_run(results), []
    for result, full_name, outcome in _find_failures(run, name, results):
        try:
            click.echo((format_c_reproducer if as_c else format_program_test)(run, full_name, outcome), nl=False)
            return
        except MissingReproducerError as error:
            if not as_c and _has_c_reproducer(run, full_name, outcome):
                advice = f"For a C program: piglit-cl repro {shlex.join([str(results), full_name])} --c"
            elif outcome.recording:
                advice = f"To debug it in one process: piglit-cl debug {shlex.quote(full_name)}"
            else:
                advice = f"To record it: {format_rerun_command(result, full_name, run)}"
            kind = "C reproducer" if as_c else "program test"
            messages.append(f"'{full_name}' has no {kind}, because {error}.\n{advice}")
    raise UsageError(messages[0])


def _has_c_reproducer(run: Run, name: str, outcome: Outcome) -> bool:
    try:
        return bool(format_c_reproducer(run, name, outcome))
    except MissingReproducerError:
        return False


def _get_name_key(name: str) -> str:
    """Return the form of `name` that every report's spelling has, with a leading separator."""
    return "".join(SEPARATOR + get_subtest_key(level) for level in name.split(SEPARATOR))


def _find_failures(run: Run, name: str, results: Path) -> list[Failure]:
    """Return the failures of the one test that `name` matches. A full name takes precedence over the end of one."""
    failures = [
        (result, full_name, outcome)
        for result in run.results.values()
        for full_name, outcome in result.iter_leaf_outcomes()
        if outcome.status.is_driver_failure or outcome.reproducer or outcome.recording
    ]
    for key in dict.fromkeys((_get_name_key(name), _get_name_key(name.replace("/", SEPARATOR)))):
        for is_match in (str.__eq__, str.endswith):
            matches = [
                failure
                for failure in failures
                if is_match(_get_name_key(failure[1]), key) or is_match(_get_name_key(failure[0].name), key)
            ]
            if len(tests := list(dict.fromkeys(result.name for result, _, _ in matches))) > 1:
                raise UsageError(f"'{name}' is ambiguous: {', '.join(tests[:_MAX_LISTED_NAMES])}")
            if matches:
                return matches
    suggestion = format_suggestion(name.lower(), (full_name for _, full_name, _ in failures))
    raise UsageError(f"{results} has no reproducer for '{name}', since no failure has that name{suggestion}")
