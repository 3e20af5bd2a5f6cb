"""Detects a worker that is about to exhaust the machine's memory."""

import os
import re
from pathlib import Path


def is_exhausting_memory(pid: int, proc: Path = Path("/proc")) -> bool:
    """Whether under 10% of the machine's memory is available, and over 20% is resident in process `pid`."""
    try:
        sizes = dict(re.findall(r"(\w+): +(\d+) kB", (proc / "meminfo").read_text()))
        resident = int((proc / f"{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") // 1024
    except OSError:  # The process has exited.
        return False
    total = int(sizes["MemTotal"])
    return int(sizes["MemAvailable"]) < total / 10 and resident > total / 5
