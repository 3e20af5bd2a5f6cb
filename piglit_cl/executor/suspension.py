"""Measures the time during which a worker or the supervisor was suspended, which no timeout includes."""

import time
from contextlib import suppress
from pathlib import Path

from piglit_cl.core.process_utils import read_process_status


def is_suspended(pid: int, proc: Path = Path("/proc"), cgroup_root: Path = Path("/sys/fs/cgroup")) -> bool:
    """Whether the process is stopped by a signal or a debugger, or is in a frozen cgroup."""
    with suppress(OSError):  # The process has ended, or its cgroup is not mounted.
        if read_process_status(pid, proc)[0] in (b"T", b"t"):
            return True
        for line in (proc / f"{pid}/cgroup").read_text(errors="surrogateescape").splitlines():
            _, controllers, path = line.split(":", 2)
            with suppress(OSError):
                if controllers == "freezer" and "FROZEN" in (cgroup_root / f"freezer{path}/freezer.state").read_text():
                    return True
                if not controllers and "frozen 1" in (cgroup_root / f".{path}/cgroup.events").read_text():
                    return True
    return False


class RunningTimeClock:
    """Must be polled every `poll_interval` seconds. The rest of a longer gap is the supervisor's own suspension."""

    def __init__(self, pid: int, poll_interval: float) -> None:
        self._pid, self._poll_interval = pid, poll_interval
        self._start = self._last_poll = self._elapsed = 0.0

    def measure_since(self, start: float) -> float:
        """Return the running time since `start`, a value of `time.monotonic`."""
        if start != self._start:
            self._start, self._last_poll, self._elapsed = start, start, 0.0
        now = time.monotonic()
        if not is_suspended(self._pid):
            self._elapsed += min(now - self._last_poll, 1.25 * self._poll_interval)
        self._last_poll = now
        return self._elapsed
