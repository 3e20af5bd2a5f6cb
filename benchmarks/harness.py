"""Times commands on one driver, each with empty driver caches."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import click

from piglit_cl.report.text import format_status_counts
from piglit_cl.results.layout import load_run
from piglit_cl.results.model import Run

PIGLIT_CL_COMMAND = (sys.executable, "-m", "piglit_cl")


@contextmanager
def create_temporary_directory() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="piglit-cl-") as directory:
        yield Path(directory)


@dataclass(frozen=True)
class BenchmarkHarness:
    driver: str
    jobs: int
    piglit: str
    cts: str

    def create_environment(self, directory: Path) -> dict[str, str]:
        """Return an environment that selects the driver and keeps its caches in `directory`."""
        caches = dict.fromkeys(("POCL_CACHE_DIR", "XDG_CACHE_HOME", "CUDA_CACHE_PATH"), str(directory / "cache"))
        env = os.environ | caches | {"OCL_ICD_VENDORS": self.driver}
        env.pop("OCL_ICD_FILENAMES", None)
        return env

    def measure_command(self, command: Sequence[object], directory: Path, exit_codes: Sequence[int] = (0, 1)) -> float:
        """Return the wall-clock seconds of `command`. Its output goes to the file `log` in `directory`."""
        with (directory / "log").open("wb") as log:
            start = time.perf_counter()
            process = subprocess.run(
                list(map(str, command)), env=self.create_environment(directory), stdout=log, stderr=log
            )
        seconds = time.perf_counter() - start
        if process.returncode not in exit_codes:
            output = (directory / "log").read_text(errors="replace")[-2000:]
            raise click.ClickException(f"{command} exited with {process.returncode}:\n{output}")
        return seconds

    def make_run_command(
        self, args: Sequence[object], directory: Path, tool: Sequence[str] = PIGLIT_CL_COMMAND
    ) -> list[str]:
        return [*tool, "run", *map(str, args), str(directory / "results"), "-o", "-j", str(self.jobs)]

    def measure_run(self, *args: object, tool: Sequence[str] = PIGLIT_CL_COMMAND) -> tuple[float, Run]:
        with create_temporary_directory() as directory:
            return self.measure_command(self.make_run_command(args, directory, tool), directory), load_run(
                directory / "results"
            )


def count_values(run: Run) -> int:
    return sum(outcome.measured.get("values", 0) for _, outcome in run.iter_leaf_outcomes())


def print_row(label: str, text: str) -> None:
    click.echo(f"{label:>26}: {text}")


def print_run(label: str, seconds: float, run: Run) -> None:
    values = f"; {count:,} values" if (count := count_values(run)) else ""
    print_row(
        label, f"{seconds:6.1f} s, {len(run.results)} tests: {format_status_counts(run.count_statuses())}{values}"
    )


def print_device(run: Run) -> None:
    print_row("device", f"{run.info['platform']} {run.info['driver']}, {run.info['device']}")
