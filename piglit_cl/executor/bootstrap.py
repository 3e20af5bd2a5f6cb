"""Runs a module's `main` in a new interpreter, with an explicit module path."""

import os
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

# The module path is replaced before any import, since `-c` puts the working directory on it.
_SCRIPT = """import sys
module_name, separator = sys.argv[1], sys.argv.index("--")
sys.path[:], sys.argv[:] = sys.argv[2:separator], ["piglit-cl", *sys.argv[separator + 1 :]]
try:
    main = __import__(module_name, fromlist=["main"]).main
except Exception as error:
    import traceback
    frame = traceback.extract_tb(error.__traceback__)[-1]
    origin = error if isinstance(error, SyntaxError) else frame
    print(f"piglit-cl: cannot import piglit_cl: {origin.filename}:{origin.lineno}: {error!r}", file=sys.stderr)
    sys.exit(2)
main()
"""


def get_module_path() -> list[str]:
    return list(map(os.path.abspath, sys.path))


def build_command(module_name: str, module_path: Sequence[str], arguments: Sequence[str]) -> list[str]:
    """Return a command that calls `main()` of `module_name`, with `arguments` in `sys.argv[1:]`."""
    return [sys.executable, "-c", _SCRIPT, module_name, *module_path, "--", *arguments]


def spawn_server(
    module_name: str, module_path: Sequence[str], env: Mapping[str, str], working_directory: Path | None = None
) -> tuple[subprocess.Popen[bytes], socket.socket]:
    """Start `module_name` in a new session, and return a socket whose peer is its `get_channel_descriptor()`."""
    channel, child_channel = socket.socketpair()
    with child_channel:
        for end in (channel, child_channel):
            end.setblocking(True)  # Overrides socket.setdefaulttimeout.
        process = subprocess.Popen(
            build_command(module_name, module_path, [str(child_channel.fileno())]),
            cwd=working_directory,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[child_channel.fileno()],
            start_new_session=True,
        )
    return process, channel


def get_channel_descriptor() -> int:
    """For use in a process that `spawn_server` started."""
    return int(sys.argv[1])
