"""Compile and run the C reproducer of each failure in RESULTS, on the driver of that run and on a reference driver.

Each driver is selected by the environment variables that its run recorded. The exit code is 1 if fewer than
--min-share of the failures reproduce, or if a reproducer fails on the reference driver, where its subtest passed.
"""

import os
import random
import statistics
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import click

from piglit_cl.core.errors import UsageError
from piglit_cl.repro.printing import MissingReproducerError, format_c_reproducer
from piglit_cl.results.layout import load_run, make_file_name
from piglit_cl.results.model import Outcome, Run, Status

_HANG = "hang"


@dataclass
class Trial:
    name: str
    #: Why the failure did not reproduce, or "".
    problem: str = ""
    line_count: int = 0
    #: None if the reproducer did not run on the reference driver. Otherwise what went wrong there, or "".
    reference_problem: str | None = None


def run_program(program: Path, run: Run, timeout: float) -> tuple[int | str, str]:
    """Return the exit code or _HANG, and the last line of standard error."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OCL_ICD")}
    try:
        process = subprocess.run(
            [program, *run.info.get("device_index", "0:0").split(":")],
            env=environment | run.info["environment"],
            capture_output=True,
            timeout=timeout,
            cwd=program.parent,
        )
    except subprocess.TimeoutExpired:
        return _HANG, ""
    return process.returncode, process.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]


def try_reproducer(run: Run, name: str, outcome: Outcome, reference: Run | None, source: Path, timeout: float) -> Trial:
    try:
        source.write_text(text := format_c_reproducer(run, name, outcome))
    except MissingReproducerError as error:
        return Trial(name, f"none, because {error}")
    trial, program = Trial(name, line_count=text.count("\n")), source.with_suffix("")
    command = ["cc", "-Werror", str(source), "-o", str(program), "-lOpenCL", "-lm", "-pthread"]
    if (compiler := subprocess.run(command, capture_output=True, text=True)).returncode:
        trial.problem = "does not compile: " + next(iter(compiler.stderr.partition("error")[2].splitlines()), "")
        return trial
    code, last_line = run_program(program, run, timeout / 4 if outcome.status is Status.TIMEOUT else timeout)
    if code == 0 or last_line.startswith("cannot run") or (code == _HANG and outcome.status is not Status.TIMEOUT):
        trial.problem = f"exits with {code}: {last_line}"
    if reference:
        code, last_line = run_program(program, reference, timeout)
        trial.reference_problem = f"exits with {code}: {last_line}" if code else ""
    program.unlink()
    return trial


@click.command(help=__doc__)
@click.argument("results", type=click.Path(path_type=Path))
@click.option("--reference", type=click.Path(path_type=Path), help="The results of the same tests on another driver.")
@click.option("-t", "pattern", default="", help="Only the failures whose names contain this text.")
@click.option("--sample", type=click.IntRange(1), help="Only this many failures, drawn with --seed.")
@click.option("--seed", default=0)
@click.option("--min-share", default=0.95, show_default=True)
@click.option("--timeout", default=30.0, show_default=True, help="Seconds for one program.")
@click.option("-j", "--jobs", default=os.cpu_count())
@click.option("--keep", type=click.Path(path_type=Path), help="Keep the C files in this directory.")
def main(
    results: Path,
    reference: Path | None,
    pattern: str,
    sample: int | None,
    seed: int,
    min_share: float,
    timeout: float,
    jobs: int,
    keep: Path | None,
) -> None:
    try:
        run, reference_run = load_run(results), load_run(reference) if reference else None
    except UsageError as error:
        raise click.UsageError(str(error)) from error
    passed = (
        {name for name, each in reference_run.iter_leaf_outcomes() if each.status is Status.PASS}
        if reference_run
        else set()
    )
    failures = sorted(
        (name, each) for name, each in run.iter_leaf_outcomes() if each.status.is_driver_failure and pattern in name
    )
    if not failures:
        raise click.UsageError(f"{results} has no such failure")
    failures = random.Random(seed).sample(failures, min(sample, len(failures))) if sample else failures
    with tempfile.TemporaryDirectory() as temporary_directory, ThreadPoolExecutor(jobs) as pool:
        (directory := (keep or Path(temporary_directory)).absolute()).mkdir(parents=True, exist_ok=True)

        def run_trial(index: int) -> Trial:
            name, outcome = failures[index]
            source = directory / f"{index}-{make_file_name(name)[-100:]}.c"
            trial = try_reproducer(run, name, outcome, reference_run if name in passed else None, source, timeout)
            for prefix, problem in (("", trial.problem), ("on the reference driver, ", trial.reference_problem)):
                if problem:
                    click.echo(f"{index} {name}: {prefix}{problem}")
            return trial

        trials = list(pool.map(run_trial, range(len(failures))))
    reproduced_count = sum(not trial.problem for trial in trials)
    reference_counts = Counter(not trial.reference_problem for trial in trials if trial.reference_problem is not None)
    click.echo(f"Reproduced: {reproduced_count} of {len(trials)} ({reproduced_count / len(trials):.1%})")
    click.echo(f"Passed on the reference driver: {reference_counts[True]} of {reference_counts.total()}")
    if line_counts := [trial.line_count for trial in trials if trial.name.startswith("api@") and trial.line_count]:
        click.echo(f"Median lines of an API reproducer: {statistics.median(line_counts):g}")
    raise SystemExit(int(reproduced_count < min_share * len(trials) or reference_counts[False] > 0))


if __name__ == "__main__":
    main()
