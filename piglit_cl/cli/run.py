"""The commands that run tests: `run`, `resume` and `selftest`."""

from contextlib import nullcontext
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import click

from piglit_cl.cli.options import (
    BISECT_OPTION,
    FILE,
    cl_version_option,
    create_settings,
    device_options,
    env_option,
    overwrite_option,
    scheduling_options,
    selection_options,
    settings_options,
    timeout_option,
    wrapper_option,
)
from piglit_cl.core.device import Version
from piglit_cl.core.printing import escape_control_characters
from piglit_cl.core.settings import TIMEOUT
from piglit_cl.planning.plan import Selection, make_plan
from piglit_cl.results.layout import validate_output_directory
from piglit_cl.results.verdict import read_expectation_files
from piglit_cl.results.writer import move_earlier_run

HAS_STARTED = "piglit_cl.has_started"


class RunCommand(click.Command):
    """If `run -o` ends before it starts, the earlier results must not remain as if they were its own."""

    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        original_arguments = list(arguments)
        try:
            return super().parse_args(context, arguments)
        except click.UsageError as error:
            unknown_option = getattr(error, "option_name", None) if isinstance(error, click.NoSuchOption) else None
            known_arguments = [word for word in original_arguments if word.partition("=")[0] != unknown_option]
            _move_earlier_results(self.make_context(None, known_arguments, resilient_parsing=True).params)
            raise

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        finally:
            if not context.meta.get(HAS_STARTED):
                _move_earlier_results(context.params)


def _move_earlier_results(parameters: dict[str, Any]) -> None:
    results, only_failed = parameters.get("results"), parameters.get("only_failed")
    if not (parameters.get("overwrite") and isinstance(results, Path)) or parameters.get("dry_run"):
        return
    if isinstance(only_failed, Path) and only_failed.resolve() == results.resolve():
        return
    inputs = [Path(path) for key in ("sources", "baseline") for path in parameters.get(key) or ()]
    if target := move_earlier_run(results, inputs):
        click.echo(
            escape_control_characters(f"piglit-cl: no run started; the earlier results are now in {target}"), err=True
        )


@click.command(cls=RunCommand)
@click.argument("sources", nargs=-1, metavar="PROFILE|FILE|DIRECTORY...")
@click.argument("results", type=click.Path(path_type=Path))
@selection_options
@click.option("--baseline", multiple=True, type=FILE, help="Expected failures, as name,Status lines.")
@click.option("--flakes", multiple=True, type=FILE, help="Regular expressions of tests whose results may vary.")
@click.option("--skips", multiple=True, type=FILE, help="Regular expressions of tests to report as skipped.")
@scheduling_options
@click.option("-c", "--all-concurrent", is_flag=True, help="Run non-concurrent tests in parallel too.")
@click.option("-1", "--no-concurrency", is_flag=True, help="Run one test at a time.")
@click.option("--isolate", is_flag=True, help="Run each test in a new process.")
@timeout_option
@overwrite_option
@click.option("-n", "--name", help="The run's name.  [default: the directory's]")
@click.option("-d", "--dry-run", is_flag=True, help="Print the selected tests; run and write nothing.")
@device_options
@cl_version_option
@env_option
@wrapper_option
@click.option(BISECT_OPTION, is_flag=True, help="For `git bisect run`: exit with 125 instead of 2.")
@settings_options
def run(
    sources: tuple[str, ...],
    results: Path,
    baseline: tuple[Path, ...],
    flakes: tuple[Path, ...],
    skips: tuple[Path, ...],
    jobs: int | None,
    scheduler: str | None,
    max_fails: int | None,
    all_concurrent: bool,
    no_concurrency: bool,
    isolate: bool,
    timeout: float,
    overwrite: bool,
    name: str | None,
    dry_run: bool,
    platform: str | None,
    device: tuple[str, ...],
    cl_version: Version | None,
    env: dict[str, str],
    bisect: bool,
    **values: Any,
) -> int:
    """Run tests, and write their results to the directory RESULTS.

    Exit code 0: all results are expected. 1: some are not. 2: the run cannot be trusted.
    """
    from piglit_cl.executor.forkserver import prestart_fork_server
    from piglit_cl.executor.supervisor import Scheduling
    from piglit_cl.runner.header import RunOptions
    from piglit_cl.runner.start import DeviceTarget, start_run

    if not sources:
        raise click.UsageError("name what to run and a results directory, as in: piglit-cl run all results/")
    if all_concurrent and no_concurrency:
        raise click.UsageError("-c and -1 contradict each other")
    with nullcontext() if dry_run or scheduler else prestart_fork_server(env):
        plan = make_plan(sources, Selection(**{field.name: values.pop(field.name) for field in fields(Selection)}))
    expectation_files = read_expectation_files(baseline, flakes, skips, plan.sources)
    if not plan.entries:
        click.echo("Nothing failed in that run, so there is nothing to run again.", err=True)
        return 0
    if dry_run:
        click.echo(escape_control_characters("\n".join(plan.list_names())))
        return 0
    validate_output_directory(results, overwrite)
    settings = create_settings(plan.depth, not scheduler, **values)
    scheduling = Scheduling(1 if no_concurrency else jobs, timeout, isolate, all_concurrent)
    options = RunOptions(settings, scheduling, env, scheduler, max_fails)
    target = DeviceTarget(platform, device, cl_version, allows_fallback=not bisect)
    on_start = partial(click.get_current_context().meta.__setitem__, HAS_STARTED, True)
    return start_run(
        plan, target, options, expectation_files, results, name or results.resolve().name, overwrite, on_start
    )


@click.command()
@click.argument("results", type=click.Path(path_type=Path))
@click.option("-n", "--no-retry", is_flag=True, help="Exclude the tests that were running when the run stopped.")
@scheduling_options
@env_option
def resume(results: Path, no_retry: bool, **overrides: Any) -> int:
    """Resume a run that stopped, on the same device and driver. Exits as the whole run would."""
    from piglit_cl.runner.resume import resume_run

    return resume_run(results, not no_retry, **overrides)


@click.command()
@device_options
@env_option
def selftest(platform: str | None, device: tuple[str, ...], env: dict[str, str]) -> int:
    """Check that wrong values, out-of-bounds writes, crashes and hangs get the correct status."""
    from piglit_cl.runner.selftest import run_selftest
    from piglit_cl.runner.start import DeviceTarget

    return run_selftest(DeviceTarget(platform, device, None), env, TIMEOUT)
