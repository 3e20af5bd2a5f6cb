"""`python -m benchmarks.versus_clsmith`: runs `piglit-cl fuzz` and CLsmith at the same time, on one core each."""

import os
import re
import shutil
import signal
import subprocess
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import click

from benchmarks.harness import PIGLIT_CL_COMMAND, BenchmarkHarness, print_device, print_row
from piglit_cl.results.layout import load_run
from piglit_cl.results.model import Status

_GENERATOR_OPTIONS = (
    "--fake_divergence",
    "--group_divergence",
    "--vectors",
    "--inter_thread_comm",
    "--atomics",
    "--atomic_reductions",
)
#: What CLsmith's kernels include, relative to its build directory.
_HEADERS = ("safe_math_macros.h", "cl_safe_math_macros.h", "../runtime/CLSmith.h")
#: CLsmith's kernels are large, so they get a longer timeout than those of `fuzz`.
_TIMEOUT_SECONDS = 60
_FRAME_COUNT = 3


@dataclass(frozen=True)
class KernelRun:
    path: Path
    #: None after a timeout.
    returncode: int | None
    output: bytes


@dataclass(frozen=True)
class ClsmithRunner:
    build_directory: Path
    directory: Path
    environment: dict[str, str]
    #: Precedes each command.
    prefix: tuple[str, ...] = ()

    def run_command(self, command: list[object], timeout: float) -> tuple[int | None, bytes]:
        arguments = [*self.prefix, *map(str, command)]
        try:
            process = subprocess.run(
                arguments, cwd=self.directory, env=self.environment, capture_output=True, timeout=timeout
            )
        except subprocess.TimeoutExpired:
            return None, b""
        return process.returncode, process.stdout

    def make_launch_command(self, path: Path) -> list[object]:
        return [self.build_directory / "cl_launcher", "-f", path.name, "-p", 0, "-d", 0]

    def launch_kernel(self, path: Path, timeout: float = _TIMEOUT_SECONDS) -> KernelRun:
        return KernelRun(path, *self.run_command(self.make_launch_command(path), timeout))

    def run_campaign(self, seed: int, seconds: float) -> list[KernelRun]:
        """A kernel that is running at the end does not count."""
        runs, deadline = [], time.monotonic() + seconds
        for kernel_seed in count(seed * 100_000 + 1):
            path = self.directory / f"kernel-{kernel_seed}.cl"
            command = [self.build_directory / "CLSmith", "--seed", kernel_seed, *_GENERATOR_OPTIONS, "-o", path.name]
            if self.run_command(command, max(0, min(_TIMEOUT_SECONDS, deadline - time.monotonic())))[0] == 0:
                runs.append(self.launch_kernel(path, max(0, min(_TIMEOUT_SECONDS, deadline - time.monotonic()))))
            if time.monotonic() >= deadline:
                break
        return runs[:-1] if runs and runs[-1].returncode is None else runs

    def describe_crash(self, run: KernelRun) -> str:
        """Return the signal and gdb's innermost frames: each function's name, or else its library."""
        command = ["gdb", "-batch", "-ex", "run", "-ex", f"backtrace {_FRAME_COUNT}", "--args"]
        output = self.run_command([*command, *self.make_launch_command(run.path)], 2 * _TIMEOUT_SECONDS)[1]
        frames = re.findall(r"^#\d+ +(?:0x\w+ in )?([^\s(]+).*?([^/\s]*)$", output.decode(errors="replace"), re.M)
        names = (library if function == "??" else function for function, library in frames)
        return f"{signal.Signals(-(run.returncode or 0)).name} in {' < '.join(names) or 'an unknown function'}"


def group_clsmith_failures(
    runs: list[KernelRun], runner: ClsmithRunner, reference: ClsmithRunner | None
) -> dict[str, list[Path]]:
    """CLsmith has no oracle, so only a `reference` driver reveals a wrong result."""
    groups = defaultdict(list)
    for run in runs:
        if run.returncode is None:
            groups[f"no result within {_TIMEOUT_SECONDS} s"].append(run.path)
        elif run.returncode < 0:
            groups[runner.describe_crash(run)].append(run.path)
        elif run.returncode:
            groups[f"launcher exit code {run.returncode}"].append(run.path)
        elif reference and (other := reference.launch_kernel(run.path)).returncode == 0 and other.output != run.output:
            groups["differs from the reference driver"].append(run.path)
    return groups


@click.command(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.argument("driver")
@click.argument("clsmith", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.argument("output", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.option("--seconds", default=600, type=click.IntRange(1), help="The time for each tool.")
@click.option("--seed", default=1, type=click.IntRange(0), help="For both tools.")
@click.option("--reference", metavar="DRIVER", help="Afterwards, compare CLsmith's results with this driver's.")
def main(driver: str, clsmith: Path, output: Path, seconds: int, seed: int, reference: str | None) -> None:
    """DRIVER is a value for OCL_ICD_VENDORS. CLSMITH is CLsmith's CMake build directory, inside its source tree.

    The new directory OUTPUT receives the kernels of both tools. Grouping CLsmith's crashes needs gdb.
    """
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2 or output.exists():
        raise click.UsageError("this needs two cores, and an OUTPUT directory that does not exist")
    (directory := output / "clsmith").mkdir(parents=True)
    for header in _HEADERS:
        shutil.copy(clsmith / header, directory)
    harness = BenchmarkHarness(driver, 1, "", "")
    runner = ClsmithRunner(clsmith, directory, harness.create_environment(directory))
    command = [*PIGLIT_CL_COMMAND, "fuzz", str(output / "results"), "-j1", f"--time={seconds}", f"--seed={seed}"]
    with (output / "fuzz.log").open("wb") as log:
        environment = harness.create_environment(output)
        with subprocess.Popen(
            ["taskset", "-c", str(cores[0]), *command], env=environment, stdout=log, stderr=log
        ) as own:
            peer_runs = replace(runner, prefix=("taskset", "-c", str(cores[1]))).run_campaign(seed, seconds)
    if own.returncode not in (0, 1):
        raise click.ClickException(f"fuzz exited with {own.returncode}; see {output / 'fuzz.log'}")
    run = load_run(output / "results")
    outcomes = {name: result.outcome for name, result in run.results.items() if result.status > Status.SKIP}
    print_device(run)
    print_row("piglit-cl", f"{len(outcomes)} kernels, {len(outcomes) / seconds:.3f} per second")
    print_row("CLsmith", f"{len(peer_runs)} kernels, {len(peer_runs) / seconds:.3f} per second")
    print_row("ratio", f"{len(outcomes) / len(peer_runs):.1f}" if peer_runs else "none")
    findings = {name: outcome for name, outcome in outcomes.items() if outcome.reproducer}
    print_row("piglit-cl's groups", str(len(findings)))
    for name, outcome in findings.items():
        size = 1 + sum(other.measured.get("duplicate_of") == name for other in outcomes.values())
        print_row(name.rpartition("@")[2], f"{size} x {outcome.reproducer.splitlines()[0].partition('# ')[2]}")
    reference_environment = replace(harness, driver=reference or "").create_environment(directory)
    reference_runner = replace(runner, environment=reference_environment) if reference else None
    groups = group_clsmith_failures(peer_runs, runner, reference_runner)
    print_row("CLsmith's groups", str(len(groups)))
    for description, paths in groups.items():
        print_row(paths[0].name, f"{len(paths)} x {description}")


if __name__ == "__main__":
    main()
