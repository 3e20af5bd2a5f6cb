"""Process lifetime, termination and exit status."""

import ctypes
import os
import re
import signal
import sys
from contextlib import suppress
from pathlib import Path

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_LIBC = ctypes.CDLL(None)


def set_parent_death_signal(signal_number: int = signal.SIGKILL) -> None:
    """Make the kernel send `signal_number` to this process when its parent ends, even by SIGKILL."""
    _LIBC.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal_number))


def set_child_subreaper() -> bool:
    """Make this process the parent of its orphaned descendants. Return False if that is refused, as by qemu-user 7."""
    return _LIBC.prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1)) == 0


def flush_output() -> None:
    """Flush Python's streams and the C streams, which drivers write to."""
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    _LIBC.fflush(None)


def read_process_status(pid: int, proc: Path = Path("/proc")) -> list[bytes]:
    """Return the fields of /proc/PID/stat after the command name: state, parent, group, session and so on."""
    return (proc / f"{pid}/stat").read_bytes().rpartition(b")")[2].split()


def list_child_processes() -> list[int]:
    child_pids = []
    for pid in map(int, filter(str.isdecimal, os.listdir("/proc"))):
        with suppress(OSError, IndexError):  # The process has ended.
            if int(read_process_status(pid)[1]) == os.getpid():
                child_pids.append(pid)
    return child_pids


def count_oom_kills() -> int:
    """Return the number of processes that the kernel has killed for lack of memory, in any cgroup."""
    with suppress(OSError):  # Some sandboxes have no vmstat.
        if match := re.search(r"\noom_kill (\d+)", Path("/proc/vmstat").read_text()):
            return int(match[1])
    return 0


def get_signal_name(signal_number: int) -> str:
    return next((known.name for known in signal.Signals if known == signal_number), f"signal {signal_number}")


def describe_exit(returncode: int) -> str:
    return f"exited with code {returncode}" if returncode >= 0 else f"killed by {get_signal_name(-returncode)}"
