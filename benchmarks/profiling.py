"""Measures the memory of a run's processes, and the workers' time outside the driver."""

import linecache
import re
import subprocess
import time
from collections import Counter
from contextlib import suppress

import psutil

from benchmarks.harness import BenchmarkHarness, create_temporary_directory, print_row
from benchmarks.versus_cts import FUNCTIONS, make_sweep_arguments

_FRAME = re.compile(r"(\S+) \((.*):(\d+)\)")
#: A worker whose innermost Python line matches is in a driver call, or is waiting for one to return.
_IN_DRIVER = re.compile(r"pyopencl|_cl\.|function\(\*arguments|\.wait\(|\.finish\(|\.acquire\(|sleep\(|\.release\(")
#: A driver call is attributed to the innermost function outside these files.
_BINDING_FILES = ("/opencl/raw.py", "/opencl/objects.py")


def profile_workers(harness: BenchmarkHarness, only_sweeps: bool) -> None:
    """Sample the resident size of each process, and the stack of each worker's main thread with py-spy."""
    with create_temporary_directory() as directory:
        profiler = ["py-spy", "record", "-s", "-i", "-r25", "-fraw", "--nonblocking", "--full-filenames"]
        run_command = harness.make_run_command(
            make_sweep_arguments(FUNCTIONS, 16, directory) if only_sweeps else ["all"], directory
        )
        command = [*profiler, "-o", directory / "stacks", "--", *run_command]
        _print_peak_memory(psutil.Popen(command, env=harness.create_environment(directory), stdout=subprocess.DEVNULL))
        locations = _count_samples((directory / "stacks").read_text().splitlines())
    total = locations.total()
    print_row(
        "outside the driver",
        f"{sum(n for location, n in locations.items() if not location.startswith('driver')) / total:6.1%}",
    )
    for location, count in locations.most_common(14):
        print_row(f"{count / total:.1%}", location)


def _print_peak_memory(profiler: psutil.Popen) -> None:
    """Print the peak resident size in each third of the run, which exposes a leak."""
    samples = []
    while profiler.poll() is None:
        with suppress(psutil.Error):
            for run in profiler.children():
                workers = [process.memory_info().rss >> 20 for process in run.children()]
                samples.append((run.memory_info().rss >> 20, max(workers, default=0)))
        time.sleep(0.25)
    period = -(-len(samples) // 3)
    for process_name, sizes in zip(("supervisor", "largest worker"), zip(*samples)):
        print_row(
            process_name,
            ", ".join(f"{max(sizes[start : start + period])} MB" for start in range(0, len(samples), period)),
        )


def _count_samples(stacks: list[str]) -> Counter[str]:
    locations: Counter[str] = Counter()
    for line in stacks:
        stack, _, count = line.rpartition(" ")
        if "executor/worker.py" in stack and (frames := _FRAME.findall(stack.replace(";", "\n"))):
            _, file, number = frames[-1]
            in_driver = "pyopencl" in file or _IN_DRIVER.search(linecache.getline(file, int(number)))
            own_frames = [(function, file) for function, file, _ in frames if re.search("/(piglit_cl|tests/cl)/", file)]
            location = "/".join(own_frames[-1][1].split("/")[-2:])
            caller = next(function for function, file in reversed(own_frames) if not file.endswith(_BINDING_FILES))
            locations[f"driver, from {caller}" if in_driver else location] += int(count)
    return locations
