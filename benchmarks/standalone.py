"""Workloads that run piglit-cl without a peer."""

import statistics
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import BenchmarkHarness, count_values, create_temporary_directory, print_row, print_run
from piglit_cl.results.layout import load_run

_SMALL_FILE = """/*!
[config]
kernel_name: add
[test]
arg_out: 0 buffer int[1] {expected}
arg_in: 1 int 1
!*/
kernel void add(global int *out, int n) {{ out[0] = n + {index}; }}
"""
#: The test, and the types whose subtests are skipped.
_DEEP_SWEEPS = {
    "double sin": ("math@sin", "half|float"),
    "double pow": ("math@pow", "half|float"),
    "half pow": ("math@pow", "float|double"),
    "float pow": ("math@pow", "half|double"),
    "convert_float_rtz": ("convert@convert_float_rtz", "half|double"),
    "convert_int_sat": ("convert@convert_int_sat", "half|double"),
    "mul_hi": ("int@mul_hi", "half"),
}


def write_small_files(directory: Path, count: int, should_fail: bool = False) -> Path:
    """Each file has a different source, so that no build cache applies."""
    (directory := directory / "tests").mkdir()
    for index in range(count):
        (directory / f"t{index}.cl").write_text(_SMALL_FILE.format(index=index, expected=index + 1 + should_fail))
    return directory


def measure_single_tests(harness: BenchmarkHarness) -> None:
    """Print the median of five runs, after one run that fills the driver's cache."""
    with create_temporary_directory() as directory:
        workloads: dict[str, Sequence[object]] = {
            "a file": [write_small_files(directory, 1)],
            "a builtin": ["all", "-t", "@native_exp$"],
        }
        workloads |= {
            "an API test": ["all", "-t", "^api@clCreateSubBuffer$"],
            "exp, all types": ["all", "-t", "math@exp$"],
        }
        for label, args in workloads.items():
            times = [harness.measure_command(harness.make_run_command(args, directory), directory) for _ in range(6)]
            print_row(label, f"{statistics.median(times[1:]):6.2f} s")


def measure_scaling(harness: BenchmarkHarness) -> None:
    counts = [2**power for power in range(harness.jobs.bit_length())]
    times = [replace(harness, jobs=count).measure_run("all", "-t", "@builtin@math@[a-l]")[0] for count in counts]
    for count, seconds in zip(counts, times):
        print_row(f"-j{count}", f"{seconds:6.1f} s, {times[0] / seconds:4.1f} times as fast")


def print_longest_tests(harness: BenchmarkHarness) -> None:
    results = harness.measure_run("all")[1].results.values()
    for result in sorted(results, key=lambda result: result.start - result.end)[:20]:
        print_row(f"{result.end - result.start:.1f} s", result.name)


def measure_failures(harness: BenchmarkHarness) -> None:
    for label, should_fail in (("100 files that pass", False), ("100 files that fail", True)):
        with create_temporary_directory() as directory:
            print_run(label, *harness.measure_run(write_small_files(directory, 100, should_fail)))


def measure_small_files(harness: BenchmarkHarness) -> None:
    for count in (1000, 10_000):
        with create_temporary_directory() as directory:
            print_run(f"{count} files", *harness.measure_run(write_small_files(directory, count)))
    with create_temporary_directory() as directory:
        pytest = [sys.executable, "-m", "pytest", "--piglit-cl", "-q", "-n", harness.jobs]
        print_row(
            "1000 files in pytest",
            f"{harness.measure_command([*pytest, write_small_files(directory, 1000)], directory, [0]):6.1f} s",
        )


def measure_deep_sweeps(harness: BenchmarkHarness) -> None:
    for label, (test, skipped_types) in _DEEP_SWEEPS.items():
        with create_temporary_directory() as directory:
            (directory / "skips").write_text(f"{test}@({skipped_types})\n")
            seconds = harness.measure_command(
                harness.make_run_command(
                    ["all", "-t", f"@{test}$", "--depth=deep", "--skips", directory / "skips"], directory
                ),
                directory,
                exit_codes=(0, 1, 2),  # 2 if the device lacks the type.
            )
            values = count_values(load_run(directory / "results"))
        print_row(label, f"{seconds:6.1f} s, {values / seconds / 1e6:6.1f} million values a second")
    print_run("images", *harness.measure_run("all", "-t", "image"))
