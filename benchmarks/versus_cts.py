"""Compares piglit-cl with the Khronos CTS's test_bruteforce, on unary float functions in six widths."""

import os
import re
from pathlib import Path

from benchmarks.harness import BenchmarkHarness, create_temporary_directory, print_device, print_row, print_run
from piglit_cl.results.model import Status

FUNCTIONS = ("floor", "sqrt", "cbrt", "exp", "log", "sin", "atan", "tanh", "erf", "tgamma")


def make_sweep_arguments(functions: tuple[str, ...], stride: int, directory: Path) -> list[object]:
    (skips := directory / "skips").write_text("@(half|double)\n")
    pattern = f"@math@({'|'.join(functions)})$"
    return ["all", "-t", pattern, "--depth=exhaustive", f"--stride={stride}", "--skips", skips]


def _make_cts_command(harness: BenchmarkHarness, stride: int) -> list[str]:
    """-r, -d and -g toggle relaxed math, double and half. The CTS starts a thread for each permitted core."""
    probe = harness.measure_run("all", "-t", "@math@fabs$", "--depth=quick")[1]
    (types,) = (result.subtests for result in probe.results.values())
    toggles = [flag for flag, name in (("-d", "double"), ("-g", "half")) if types[name].status is not Status.SKIP]
    # In wimpy mode, the CTS's stride is eight times the reduction factor.
    wimpy = ["-w", f"-[{stride // 8}]"] if stride > 1 else []
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[: harness.jobs]))
    return ["taskset", "-c", cores, harness.cts, "-r", *toggles, *wimpy]


def compare_speed(harness: BenchmarkHarness, stride: int) -> None:
    """The CTS stops a function at its first wrong value, so a function that fails there is omitted from both."""
    command = _make_cts_command(harness, stride)
    peer_times = {}
    for function in FUNCTIONS:
        with create_temporary_directory() as directory:
            seconds = harness.measure_command([*command, function], directory)
            passed = re.search(rf"{function} passed", (directory / "log").read_text(errors="replace"))
        print_row(f"CTS {function}", f"{seconds:6.1f} s" + ", failed: omitted" * (not passed))
        if passed:
            peer_times[function] = seconds
    with create_temporary_directory() as directory:
        own_seconds, own_run = harness.measure_run(*make_sweep_arguments(tuple(peer_times), stride, directory))
    for name, result in own_run.results.items():
        print_row(name.rpartition("@")[2], f"{result.end - result.start:6.1f} s from its first partition to its last")
    print_row("CTS", f"{sum(peer_times.values()):6.1f} s")
    print_run("piglit-cl", own_seconds, own_run)
    print_row("ratio", f"{sum(peer_times.values()) / own_seconds:6.2f}")
    print_device(own_run)
