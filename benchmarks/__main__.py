"""`python -m benchmarks`: times piglit-cl, alone or after a peer, and prints the results."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import click

from benchmarks import offline, profiling, standalone, versus_cts, versus_piglit
from benchmarks.harness import BenchmarkHarness

WORKLOADS: dict[str, Callable[[BenchmarkHarness], None]] = {
    **{name: partial(versus_piglit.compare_speed, workload=name) for name in versus_piglit.WORKLOADS},
    "exhaustive": partial(versus_cts.compare_speed, stride=1),
    "strided": partial(versus_cts.compare_speed, stride=16),
    "one-test": standalone.measure_single_tests,
    "jobs": standalone.measure_scaling,
    "longest": standalone.print_longest_tests,
    "failures": standalone.measure_failures,
    "small-files": standalone.measure_small_files,
    "deep": standalone.measure_deep_sweeps,
    "profile": partial(profiling.profile_workers, only_sweeps=False),
    "profile-sweeps": partial(profiling.profile_workers, only_sweeps=True),
    "offline": offline.measure_commands,
}


@click.command(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.argument("driver")
@click.argument("workloads", nargs=-1, required=True, type=click.Choice(list(WORKLOADS)))
@click.option("--piglit", default="piglit", help="piglit's command.")
@click.option("--cts", default="test_bruteforce", help="The Khronos CTS's test_bruteforce.")
@click.option("-j", "--jobs", default=len(os.sched_getaffinity(0)))
def main(workloads: tuple[str, ...], **options: Any) -> None:
    """DRIVER is a value for OCL_ICD_VENDORS: a directory of .icd files, or one such file."""
    harness = BenchmarkHarness(**options)
    for workload in workloads:
        click.echo(f"{workload}, {harness.jobs} jobs")
        WORKLOADS[workload](harness)


if __name__ == "__main__":
    main()
