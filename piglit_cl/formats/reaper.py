"""A parent process for an external program, which kills all of the program's descendants, daemons included."""

import os
import resource
import signal
from contextlib import suppress
from typing import NoReturn

from piglit_cl.core.process_utils import list_child_processes, set_child_subreaper, set_parent_death_signal


def fork_under_reaper(worker_pid: int) -> None:
    """A `preexec_fn` that forks again. It returns in the program's process, and Popen's child is the reaper.

    The reaper kills its descendants when the program exits, on SIGTERM, and when the worker ends for any reason.
    It then exits with the program's status.
    """
    signal_mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    os.setpgid(0, 0)  # The reaper must outlive a SIGKILL to the worker's group.
    set_child_subreaper()
    set_parent_death_signal(signal.SIGTERM)
    if os.getppid() != worker_pid:
        os._exit(1)
    if (program_pid := os.fork()) == 0:
        # If it were in the worker's group, its exit would orphan that group, and a stopped worker would get SIGHUP.
        os.setpgid(0, 0)
        set_parent_death_signal()
        signal.pthread_sigmask(signal.SIG_SETMASK, signal_mask)
        return
    os.closerange(0, max(map(int, os.listdir("/proc/self/fd"))) + 1)
    returncode = _wait_for_program(program_pid)
    _kill_descendants()
    _exit_with(returncode)


def _wait_for_program(program_pid: int) -> int:
    while signal.sigwait({signal.SIGCHLD, signal.SIGTERM}) == signal.SIGCHLD:
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            if child[0] == program_pid:
                return os.waitstatus_to_exitcode(child[1])
    return -signal.SIGTERM


def _kill_descendants() -> None:
    """Each killed child's own children become children of this process."""
    while True:
        killed_pids = []
        for pid in list_child_processes():
            with suppress(PermissionError):
                os.kill(pid, signal.SIGKILL)
                killed_pids.append(pid)
        if not killed_pids:
            return
        for pid in killed_pids:
            os.waitpid(pid, 0)


def _exit_with(returncode: int) -> NoReturn:
    if returncode < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):  # SIGKILL has no handler.
            signal.signal(-returncode, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {-returncode})
        os.kill(os.getpid(), -returncode)
    os._exit(returncode)
