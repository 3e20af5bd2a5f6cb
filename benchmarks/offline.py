"""Times the commands that need no driver, at the suite's size and at ten times that size."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import PIGLIT_CL_COMMAND, BenchmarkHarness, create_temporary_directory, print_row
from piglit_cl.results.model import Run
from piglit_cl.results.shards import save_joined

_COPIES = (1, 10)
_PROFILE = """from piglit_cl import Group, TestProfile
from piglit_cl.planning.loader import load_profile, resolve_source_path
profile = TestProfile()
for copy in range({copies}):
    profile.tests[f"copy {{copy}}"] = load_profile(resolve_source_path("all")).tests
"""


def _write_shards(run: Run, copies: int, directory: Path) -> None:
    results = [replace(result, name=f"{n}@{result.name}") for n in range(copies) for result in run.results.values()]
    for start in (1, 2, 3):
        options = run.options | {"shard": {"count": 3, "start": start, "selection": 0}}
        shard = replace(run, options=options, results={result.name: result for result in results[start - 1 :: 3]})
        save_joined(shard, directory / str(start), overwrite=False)


def measure_commands(harness: BenchmarkHarness) -> None:
    """The input is 1 and 10 copies of the results of a real run."""
    run = harness.measure_run("all")[1]
    times: dict[str, list[float]] = {}
    for copies in _COPIES:
        with create_temporary_directory() as directory:
            _write_shards(run, copies, directory)
            (directory / "profile.py").write_text(_PROFILE.format(copies=copies))
            merged = directory / "merged"
            workloads: dict[str, Sequence[object]] = {
                "list": ["list", directory / "profile.py"],
                "merge": ["merge", *(directory / name for name in "123"), merged],
                "baseline": ["baseline", merged],
                **{f"summary {form}": ["summary", form, merged] for form in ("console", "csv", "junit")},
                "summary html": ["summary", "html", directory / "html", merged],
                "summary console, two runs": ["summary", "console", "-d", merged, merged],
            }
            for label, args in workloads.items():
                times.setdefault(label, []).append(harness.measure_command([*PIGLIT_CL_COMMAND, *args], directory))
    print_row("results", ", ".join(f"{copies * run.count_statuses().total():,}" for copies in _COPIES))
    for label, (small, large) in times.items():
        print_row(label, f"{small:6.2f} s, {large:6.2f} s: {large / small:4.1f} times")
    with create_temporary_directory() as directory:
        seconds = min(harness.measure_command([*PIGLIT_CL_COMMAND, "--help"], directory) for _ in range(5))
        print_row("--help", f"{seconds:6.2f} s")
        seconds = harness.measure_command([*PIGLIT_CL_COMMAND, "generate", directory / "generated"], directory, [0])
        print_row("generate", f"{seconds:6.2f} s")
