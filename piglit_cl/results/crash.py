"""The outcome of a process that ended without a result."""

import signal

from piglit_cl.core.failure import FailureDetail, FailureKind
from piglit_cl.core.process_utils import count_oom_kills, describe_exit, get_signal_name
from piglit_cl.results.model import Outcome, Status


def create_crash_outcome(message: str, cause: str) -> Outcome:
    detail = FailureDetail(FailureKind.CRASH, message, signal=cause if cause.startswith("SIG") else "")
    # LLVM's crash handler ends the process with SIGALRM if it is slow, which hides the original signal.
    signature = {"kind": "crash"} | ({} if cause == "SIGALRM" else {"cause": cause})
    return Outcome.from_detail(Status.CRASH, detail, signature=signature)


def create_exit_outcome(returncode: int, initial_oom_kill_count: int, suffix: str = "") -> Outcome:
    """`initial_oom_kill_count` is the value of `count_oom_kills` when the process started its work."""
    message = describe_exit(returncode) + suffix
    if returncode == -signal.SIGKILL:
        if count_oom_kills() > initial_oom_kill_count:
            message = f"out of memory: the kernel's OOM killer ended the process ({message})"
        else:
            message += ", possibly by an out-of-memory daemon or a job scheduler"
    return create_crash_outcome(message, get_signal_name(-returncode) if returncode < 0 else f"exit code {returncode}")
