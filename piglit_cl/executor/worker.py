"""The worker process: handles the supervisor's requests, one at a time."""

import gc
import os
import pickle
import socket
import sys
from importlib import import_module

from piglit_cl.core.process_utils import flush_output, set_parent_death_signal
from piglit_cl.executor.capture import SCOPE_MARKER
from piglit_cl.executor.crash_handler import CrashHandler, load_report_tables
from piglit_cl.executor.execution import execute_test
from piglit_cl.executor.forkserver import serve_fork_requests
from piglit_cl.framework import protocol
from piglit_cl.framework.protocol import Done, ScopeEntered
from piglit_cl.framework.run_request import RunTest
from piglit_cl.opencl.discovery import enumerate_devices
from piglit_cl.opencl.raw import register_observer
from piglit_cl.opencl.session import Session
from piglit_cl.opencl.tracing import install_tracer
from piglit_cl.repro.recorder import Recorder
from piglit_cl.results.model import Outcome, Status

#: Tests import these when they run. The fork server imports them once for all its workers.
for _name in (
    "testing.api_fixture",
    "api.rules",
    "testing.kernel_fixture",
    "formats.program.parse",
    "formats.program.run",
):
    import_module(f"piglit_cl.{_name}")


class Worker:
    def __init__(self, channel: socket.socket, crash_handler: CrashHandler) -> None:
        self._channel, self._crash_handler = channel, crash_handler
        self._stderr_descriptor = os.dup(2)  # A test can redirect the original.
        #: The subtest or step that the standard error since the last marker belongs to. None between tests.
        self._output_scope: ScopeEntered | None = None
        self._session: Session

    def serve_requests(self) -> None:
        requests = self._channel.makefile("rb")
        while header := requests.read(protocol.LENGTH.size):
            # Only at the first request is this process certain to have been reparented to the supervisor.
            set_parent_death_signal()
            request = pickle.loads(requests.read(*protocol.LENGTH.unpack(header)))
            response = (
                self._run_test(request) if isinstance(request, RunTest) else self._handle_control_request(request)
            )
            flush_output()
            self._send_message(response)

    def _send_message(self, message: object) -> None:
        if isinstance(message, ScopeEntered):
            self._mark_scope(message)
        with self._crash_handler.lock:
            self._channel.sendall(protocol.encode_message(message))

    def _mark_scope(self, scope: ScopeEntered) -> None:
        """A step's output also belongs to the subtest around it, or to the code that follows it."""
        current = self._output_scope
        if current and (
            scope == current or (current.subtest and scope.step) or (current.step and scope == ScopeEntered())
        ):
            return
        self._output_scope = scope
        os.write(self._stderr_descriptor, SCOPE_MARKER)

    def _handle_control_request(self, request: object) -> object:
        try:
            if isinstance(request, protocol.ListDevices):
                return enumerate_devices()
            if isinstance(request, protocol.Open):
                self._session = Session(request.device)
                gc.freeze()  # Keeps the collection after each test short.
            else:
                self._session.check_health()
        except Exception as error:
            return Done(Outcome(Status.FAIL, str(error)))
        return Done(Outcome(Status.PASS))

    def _run_test(self, request: RunTest) -> Done:
        self._output_scope = None
        env, working_directory = dict(os.environ), os.getcwd()
        if request.records_trace:
            recorder = Recorder(self._session, self._send_message)
            with install_tracer(recorder):
                context = execute_test(request, self._session, recorder.send_message)
            recorder.flush_steps()
        else:
            context = execute_test(request, self._session, self._send_message)
        return Done(
            context.outcome, context.needs_worker_restart or (env, working_directory) != (dict(os.environ), os.getcwd())
        )


def _run_worker(channel_descriptor: int, crash_descriptor: int) -> None:
    crash_handler = CrashHandler(crash_descriptor)
    sys.stdout, sys.stderr = (open(n, "w", 1, "utf-8", "backslashreplace", closefd=False) for n in (1, 2))  # noqa: SIM115
    for descriptor in (channel_descriptor, crash_descriptor):
        os.set_inheritable(descriptor, False)
    with register_observer(crash_handler):
        Worker(socket.socket(fileno=channel_descriptor), crash_handler).serve_requests()


def main() -> None:
    """The entry point of the fork server, or with two descriptors as arguments, of one worker."""
    load_report_tables()
    if len(sys.argv) > 2:
        _run_worker(*map(int, sys.argv[1:]))
    else:
        serve_fork_requests(_run_worker)
