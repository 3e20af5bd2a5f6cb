"""Compares piglit-cl with `piglit run -c`."""

from functools import cache
from pathlib import Path

from benchmarks.harness import BenchmarkHarness, create_temporary_directory, print_device, print_row, print_run
from piglit_cl.planning.plan import Selection, make_plan
from piglit_cl.results.model import Run

FILES = str(Path(__file__).with_name("piglit_files.py"))
#: These write past their buffers, which piglit does not guard. That is unsafe on a shared GPU.
_OUT_OF_BOUNDS_TESTS = "@(bswap|clz-optimizations|constant-load|pyrit-wpa-psk)$"
#: piglit-cl's arguments. piglit runs the same tests for "files", and otherwise its whole cl profile.
WORKLOADS = {
    "files": [FILES, "-x", _OUT_OF_BOUNDS_TESTS],
    "all": ["all"],
    "core": ["all", "-x", "^(extensions|limits|program@spir-v)@|^program@execute@random$"],
    "builtins": ["all", "-t", "@builtin@"],
    "api": ["all", "-t", "^api@"],
    "quick": ["quick"],
}


@cache
def _measure_piglit(harness: BenchmarkHarness, only_files: bool) -> tuple[float, Run]:
    if not only_files:
        return harness.measure_run("-c", "cl", tool=[harness.piglit])
    with create_temporary_directory() as directory:
        entries = make_plan([FILES], Selection(exclude=[_OUT_OF_BOUNDS_TESTS])).entries
        (directory / "names").write_text("".join(f"{entry.name}\n" for entry in entries))
        return harness.measure_run(
            "-c", "--timeout=120", "--test-list", directory / "names", "cl", tool=[harness.piglit]
        )


def compare_speed(harness: BenchmarkHarness, workload: str) -> None:
    peer_seconds, peer_run = _measure_piglit(harness, workload == "files")
    print_run("piglit", peer_seconds, peer_run)
    own_seconds, own_run = harness.measure_run(*WORKLOADS[workload])
    print_run("piglit-cl", own_seconds, own_run)
    print_row("ratio", f"{peer_seconds / own_seconds:6.2f}")
    print_device(own_run)
    for name, result in own_run.results.items() if workload == "files" else ():
        if (status := peer_run.results[name].status) is not result.status:
            print_row("differs", f"{name}: piglit {status.value}, piglit-cl {result.status.value}")
