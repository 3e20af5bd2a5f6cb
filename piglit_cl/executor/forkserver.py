"""Forks workers from a server process that has imported the package and never initializes OpenCL."""

import atexit
import os
import socket
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from piglit_cl.core.process_utils import set_child_subreaper, set_parent_death_signal
from piglit_cl.executor.bootstrap import get_channel_descriptor, get_module_path, spawn_server
from piglit_cl.executor.wrapper import has_wrapper, start_wrapped_worker

_RESPONSE_TIMEOUT = 120.0
#: Variables such as LD_PRELOAD take effect at process start, so each environment needs its own server.
_MAX_SERVER_COUNT = 3


def _build_environment(added_env: Mapping[str, str]) -> dict[str, str]:
    # numpy's thread pool would only slow the start.
    env = {"OPENBLAS_NUM_THREADS": "1", **os.environ, **added_env}
    if env.get("OCL_ICD_FILENAMES") == "":  # An empty list makes ocl-icd abort.
        del env["OCL_ICD_FILENAMES"]
    return env


class _ForkServer:
    def __init__(self, added_env: Mapping[str, str]) -> None:
        env = _build_environment(added_env)
        self._process, self.channel = spawn_server("piglit_cl.executor.worker", get_module_path(), env)
        self.channel.settimeout(_RESPONSE_TIMEOUT)
        atexit.register(self.close)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self.channel.close()


#: By added variables, with the least recently used first.
_servers: dict[frozenset[tuple[str, str]], _ForkServer] = {}


def _ensure_server(env: Mapping[str, str]) -> _ForkServer:
    key = frozenset(env.items())
    server = _servers[key] = _servers.pop(key) if key in _servers else _ForkServer(env)
    while len(_servers) > _MAX_SERVER_COUNT:
        _servers.pop(next(iter(_servers))).close()
    return server


def stop_fork_server(env: Mapping[str, str]) -> None:
    _servers.pop(frozenset(env.items())).close()


@contextmanager
def prestart_fork_server(env: Mapping[str, str]) -> Iterator[None]:
    """Start the server in parallel with the block. Discard it if the block changes what a new process inherits."""

    def get_inherited_state() -> object:
        # Importing pyopencl sets PYOPENCL_HOME, in the server too.
        return os.environ | {"PYOPENCL_HOME": ""}, list(sys.path), os.getcwd()

    if not set_child_subreaper():
        yield
        return
    initial_state = get_inherited_state()
    _ensure_server(env)
    yield
    if get_inherited_state() != initial_state:
        stop_fork_server(env)


def start_worker(env: Mapping[str, str], descriptors: Sequence[int]) -> int:
    """Return the pid of a new child process. `descriptors` are its channel, stdout, stderr and crash pipe."""
    if not set_child_subreaper() or has_wrapper(env):  # A forked worker would not become a child of this process.
        return start_wrapped_worker(_build_environment(env), descriptors)
    server = _ensure_server(env)
    socket.send_fds(server.channel, [b"+"], descriptors)
    if not (response := server.channel.recv(32)):
        raise OSError("a worker process could not be started")
    return int(response)


def serve_fork_requests(run_worker: Callable[[int, int], None]) -> None:
    """The server's loop. Each forked process calls `run_worker` with its channel and crash pipe, and returns."""
    set_parent_death_signal()
    with socket.socket(fileno=get_channel_descriptor()) as channel:
        while descriptors := socket.recv_fds(channel, 1, 4)[1]:
            if (pid := _fork_orphan()) == 0:
                break
            channel.sendall(b"%d" % pid)
            for descriptor in descriptors:
                os.close(descriptor)
        else:
            return
    channel_descriptor, *stream_descriptors, crash_descriptor = descriptors
    for standard_descriptor, descriptor in enumerate(stream_descriptors, 1):
        os.dup2(descriptor, standard_descriptor)
        os.close(descriptor)
    run_worker(channel_descriptor, crash_descriptor)


def _fork_orphan() -> int:
    """Like `os.fork`, but the new process leads a process group and is reparented to the nearest subreaper."""
    reader, writer = os.pipe()
    if (intermediate_pid := os.fork()) == 0:
        os.setsid()
        if (pid := os.fork()) == 0:
            os.close(reader)
            os.close(writer)
            return 0
        os.setpgid(pid, pid)
        os.write(writer, b"%d" % pid)
        os._exit(0)
    os.close(writer)
    os.waitpid(intermediate_pid, 0)
    with open(reader, "rb", buffering=0) as pipe:
        return int(pipe.read(32))
