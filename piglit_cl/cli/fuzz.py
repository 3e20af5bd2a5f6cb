"""The `fuzz` command."""

import math
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import click

from piglit_cl.cli.options import (
    compile_options,
    create_settings,
    device_options,
    env_option,
    overwrite_option,
    scheduling_options,
)
from piglit_cl.cli.run import HAS_STARTED, RunCommand
from piglit_cl.core.settings import Settings
from piglit_cl.results.layout import validate_output_directory
from piglit_cl.runner.fuzz_options import KERNELS_PER_SEED, CampaignLimits, format_kernel_name, serialize_limits

_DEFAULT_TIME, _DEFAULT_TIMEOUT = 60, 15
_SECONDS = click.FloatRange(0, math.inf, min_open=True, max_open=True)


@click.command(cls=RunCommand)
@click.argument("results", type=click.Path(path_type=Path))
@click.option(
    "--time",
    "time_limit",
    type=_SECONDS,
    metavar="SECONDS",
    help=f"Stop after this time on each device, reduction included.  [default: {_DEFAULT_TIME} without --count]",
)
@click.option("--count", type=click.IntRange(1, KERNELS_PER_SEED), metavar="N", help="Stop after N kernels.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Each seed has its own kernels.")
@click.option(
    "--start", type=click.IntRange(0, KERNELS_PER_SEED - 1), default=0, metavar="K", help="Start at kernel K."
)
@scheduling_options
@click.option(
    "--timeout",
    type=_SECONDS,
    default=_DEFAULT_TIMEOUT,
    show_default=True,
    metavar="SECONDS",
    help="A kernel whose build and launch take longer has hung.",
)
@overwrite_option
@click.option("-n", "--name", help="The run's name.  [default: the directory's]")
@device_options
@env_option
@compile_options
def fuzz(
    results: Path,
    time_limit: float | None,
    count: int | None,
    seed: int,
    start: int,
    jobs: int | None,
    scheduler: str | None,
    max_fails: int | None,
    timeout: float,
    overwrite: bool,
    name: str | None,
    platform: str | None,
    device: tuple[str, ...],
    env: dict[str, str],
    **compile_settings: Any,
) -> int:
    """Test the compiler with random kernels, and write the results to the directory RESULTS.

    Each distinct failure is reduced to a program test in RESULTS/repro. `resume` continues a run that was interrupted.

    Exit code 0: all kernels pass. 1: some do not. 2: the run cannot be trusted.
    """
    from piglit_cl.executor.forkserver import prestart_fork_server
    from piglit_cl.executor.supervisor import Scheduling
    from piglit_cl.planning.plan import Plan
    from piglit_cl.planning.profile import ProfileEntry
    from piglit_cl.runner.header import RunOptions
    from piglit_cl.runner.start import DeviceTarget, start_run

    if math.isnan(timeout + (time_limit or 0)):
        raise click.UsageError("--time and --timeout take a number of seconds")
    validate_output_directory(results, overwrite)
    settings = create_settings(Settings.depth, not scheduler, depth=None, seed=seed, **compile_settings)
    with nullcontext() if scheduler else prestart_fork_server(env):
        from piglit_cl.fuzz.worker_tests import FeatureQuery

    # Only the first kernel is planned. The others enter the journal as they start.
    entry = ProfileEntry(format_kernel_name(seed, start), FeatureQuery(), {})
    limits = CampaignLimits(time_limit or (None if count else _DEFAULT_TIME), count, start)
    plan = Plan([entry], {entry.name: Path(__file__)}, settings.depth, serialize_limits(limits))
    options = RunOptions(settings, Scheduling(jobs, timeout), env, scheduler, max_fails)
    target = DeviceTarget(platform, device, None)
    on_start = partial(click.get_current_context().meta.__setitem__, HAS_STARTED, True)
    return start_run(plan, target, options, {}, results, name or results.resolve().name, overwrite, on_start)
