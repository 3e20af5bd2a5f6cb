"""pytest's handle on the broker process."""

import os
import socket
import subprocess
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from piglit_cl.core.process_utils import describe_exit
from piglit_cl.executor.bootstrap import get_module_path, spawn_server
from piglit_cl.pytest_plugin.requests import DeviceSelection, ErrorResponse, FindDevices, PluginOptions, RunFile

#: Seconds for the broker to stop its workers.
_EXIT_TIMEOUT = 15.0


class BrokerClient:
    """Starts the broker at the first request, and restarts it if it has exited."""

    def __init__(self, options: PluginOptions, working_directory: Path) -> None:
        self._options = options
        self._selection: DeviceSelection | None = None
        # Copied now, so that a test's patches do not affect the workers.
        self._working_directory, self._env, self._module_path = working_directory, dict(os.environ), get_module_path()
        self._process: subprocess.Popen[bytes] | None = None
        self._socket: socket.socket
        self._channel: Connection

    def send_request(self, request: FindDevices | RunFile) -> Any:
        if self._process and self._process.poll() is not None:
            self.close()
        is_new = self._process is None
        process = self._process = self._process or self._start_broker()
        try:
            if is_new:
                self._channel.send((self._options, self._selection))
            self._channel.send(request)
            response = self._channel.recv()
        except (EOFError, ConnectionError):
            self.close()
            return ErrorResponse(f"the process that supervises the workers ended: {describe_exit(process.returncode)}")
        except BaseException:  # Ctrl-C, or another plugin's timeout. The response must not go to the next test.
            self.close()
            raise
        if isinstance(response, DeviceSelection):
            self._selection = response
        return response

    def _start_broker(self) -> subprocess.Popen[bytes]:
        process, self._socket = spawn_server(
            "piglit_cl.pytest_plugin.broker", self._module_path, self._env, self._working_directory
        )
        self._channel = Connection(os.dup(self._socket.fileno()))
        return process

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            # Closing is not enough: a process that a test forked can hold a copy.
            self._socket.shutdown(socket.SHUT_RDWR)
            self._socket.close()
            self._channel.close()
            try:
                process.wait(_EXIT_TIMEOUT)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
