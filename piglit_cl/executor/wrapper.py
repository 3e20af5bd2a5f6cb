"""Starts workers under the tool of `--wrapper`. They are not forked, since a tool may not follow a fork."""

import os
import shlex
import subprocess
from collections.abc import Mapping, Sequence

from piglit_cl.core.errors import UsageError
from piglit_cl.executor.bootstrap import build_command, get_module_path

#: Has the value of --wrapper, so that results record it and cluster nodes receive it as any driver variable.
WRAPPER_VARIABLE = "PIGLIT_CL_WRAPPER"


def has_wrapper(added_env: Mapping[str, str]) -> bool:
    return bool(added_env.get(WRAPPER_VARIABLE, os.environ.get(WRAPPER_VARIABLE, "")).strip())


def start_wrapped_worker(env: Mapping[str, str], descriptors: Sequence[int]) -> int:
    """Return the pid of the tool, if any, or the worker. `env` is complete; see `start_worker` for `descriptors`."""
    channel, stdout, stderr, crash_pipe = descriptors
    worker = build_command("piglit_cl.executor.worker", get_module_path(), [str(channel), str(crash_pipe)])
    wrapper = env.get(WRAPPER_VARIABLE, "")
    try:
        process = subprocess.Popen(
            [*shlex.split(wrapper), *worker],
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            pass_fds=[channel, crash_pipe],
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot start --wrapper '{wrapper}': {error}") from error
    process.returncode = 0  # Keeps Popen from reaping the process, which the caller does.
    return process.pid
