"""The supervisor's handle on one worker process."""

import asyncio
import os
import pickle
import signal
import socket
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from piglit_cl.core.failure import FailureDetail, FailureKind
from piglit_cl.core.process_utils import count_oom_kills, list_child_processes
from piglit_cl.executor.capture import OutputCapture
from piglit_cl.executor.crash_monitor import HANDLER_TIMEOUT_SECONDS, CrashMonitor
from piglit_cl.executor.disk_space import convert_if_disk_full
from piglit_cl.executor.forkserver import start_worker
from piglit_cl.executor.memory_pressure import is_exhausting_memory
from piglit_cl.executor.suspension import RunningTimeClock
from piglit_cl.executor.wrapper import has_wrapper
from piglit_cl.framework import protocol
from piglit_cl.results.crash import create_crash_outcome, create_exit_outcome
from piglit_cl.results.model import Outcome, Status

_POLL_INTERVAL = 0.2
#: Seconds for a worker to exit normally, so that drivers and layers can write their files.
_EXIT_TIMEOUT = 3.0
#: The same under --wrapper, for a leak check or a profile.
_WRAPPER_EXIT_TIMEOUT = 120.0
_MEMORY_KILL_MESSAGE = "out of memory: killed for using over 20% of the machine's memory with under 10% available"


class WorkerExitError(Exception):
    """The worker exited, was killed, or must be replaced."""

    def __init__(self, outcome: Outcome, returncode: int | None) -> None:
        super().__init__(outcome.message)
        self.outcome, self.returncode = outcome, returncode


class WorkerProcess:
    """A new process with OpenCL uninitialized. It leads a process group, so that its children are killed with it."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self.env = dict(env)
        #: Whether it has started a test, and whether it was killed at a timeout.
        self.is_used = self.has_timed_out = False
        self.out, self.err = OutputCapture(), OutputCapture()
        self.crash_monitor = CrashMonitor()
        #: When this process first saw that the worker's crash handler had started.
        self._handler_start_time: float | None = None
        self._received = bytearray()
        self._is_closed = False
        self._exit_timeout = _WRAPPER_EXIT_TIMEOUT if has_wrapper(env) else _EXIT_TIMEOUT
        self._channel, worker_channel = socket.socketpair()
        self._channel.setblocking(False)
        with worker_channel:
            self._pid = start_worker(
                env, [worker_channel.fileno(), self.out.sink, self.err.sink, self.crash_monitor.sink]
            )
        self._returncode: int | None = None
        self._session_id = os.getsid(self._pid)
        self._clock, self._handler_clock = (RunningTimeClock(self._pid, _POLL_INTERVAL) for _ in range(2))
        self._oom_kill_count = 0

    async def send_request(self, request: object) -> None:
        self._oom_kill_count = count_oom_kills()
        self.crash_monitor.discard_reports()
        with suppress(ConnectionError):  # `receive_message` reports the exit.
            await asyncio.get_running_loop().sock_sendall(self._channel, protocol.encode_message(request))

    async def receive_message(self, timeout: float, start_time: float | None = None) -> Any:
        """Raise WorkerExitError if the worker exits, or sends nothing within `timeout` seconds of `start_time`.

        Time during which the worker or this process is suspended does not count.
        """
        start_time = start_time or time.monotonic()
        while (message := self._pop_message()) is None:
            # A child of the worker can keep the channel open after the worker exits, so poll the process too.
            has_exited = self._poll_returncode() is not None
            chunk = self._read_chunk()
            if chunk:
                self._received += chunk
            elif has_exited or chunk is not None:
                raise await self._collect_exit()
            elif (remaining := timeout - self._clock.measure_since(start_time)) <= 0:
                self._check_crash_handler(0)
                self.has_timed_out = True
                raise self._kill_as_timeout(f"no result after {timeout:g} s")
            elif not await self._wait_until_readable(min(_POLL_INTERVAL, max(remaining, 0.01))):
                self._check_crash_handler(HANDLER_TIMEOUT_SECONDS)
                if is_exhausting_memory(self._pid):
                    raise self._kill_as_timeout(_MEMORY_KILL_MESSAGE)
        if isinstance(message, protocol.SubtestDone | protocol.WorkerAborted | protocol.Done):
            return replace(message, outcome=self._check_disk_space(message.outcome))
        return message

    def _check_crash_handler(self, timeout: float) -> None:
        """Raise WorkerExitError if the worker has been in its crash handler for `timeout` seconds."""
        if not (signal_number := self.crash_monitor.get_unhandled_signal()):
            self._handler_start_time = None
            return
        self._handler_start_time = self._handler_start_time or time.monotonic()
        if self._handler_clock.measure_since(self._handler_start_time) >= timeout:
            raise self._create_exit_error(-signal_number)

    def _create_exit_error(self, returncode: int) -> WorkerExitError:
        outcome = create_exit_outcome(returncode, self._oom_kill_count, " before giving a result")
        self._kill_group()
        return WorkerExitError(self._check_disk_space(outcome), returncode)

    def _kill_as_timeout(self, description: str) -> WorkerExitError:
        outcome = Outcome.from_detail(Status.TIMEOUT, FailureDetail(FailureKind.TIMEOUT, description))
        return WorkerExitError(outcome, self._kill_group())

    async def _collect_exit(self) -> WorkerExitError:
        await self._wait_for_exit(self._exit_timeout)
        if signal_number := self.crash_monitor.get_unhandled_signal():  # The handler itself crashed.
            return self._create_exit_error(-signal_number)
        if (returncode := self._poll_returncode()) is not None:
            return self._create_exit_error(returncode)
        outcome = create_crash_outcome("the worker closed its channel before giving a result", "closed channel")
        return WorkerExitError(self._check_disk_space(outcome), self._kill_group())

    def _check_disk_space(self, outcome: Outcome) -> Outcome:
        return convert_if_disk_full(outcome, os.environ | self.env) if outcome.status.is_driver_failure else outcome

    def _read_chunk(self) -> bytes | None:
        try:
            return self._channel.recv(1 << 18)
        except BlockingIOError:
            return None
        except ConnectionError:
            return b""

    async def _wait_until_readable(self, timeout: float) -> bool:
        """Return False if `timeout` expired."""
        loop, ready, start = asyncio.get_running_loop(), asyncio.Event(), time.monotonic()
        loop.add_reader(self._channel, ready.set)
        timer = loop.call_later(timeout, ready.set)
        try:
            await ready.wait()
        finally:
            timer.cancel()
            loop.remove_reader(self._channel)
        return time.monotonic() - start < timeout

    def _pop_message(self) -> Any:
        start = protocol.LENGTH.size
        if len(self._received) < start:
            return None
        end = start + protocol.LENGTH.unpack_from(self._received)[0]
        if len(self._received) < end:
            return None
        data = self._received[start:end]
        del self._received[:end]
        try:
            return pickle.loads(data)
        except Exception as error:
            outcome = create_crash_outcome("the worker sent a corrupt message", "corrupt message")
            raise WorkerExitError(outcome, self._kill_group()) from error

    async def _wait_for_exit(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._poll_returncode() is None and time.monotonic() < deadline:
            await asyncio.sleep(0.005)

    def _poll_returncode(self) -> int | None:
        if self._returncode is None:
            pid, status = os.waitpid(self._pid, os.WNOHANG)
            self._returncode = os.waitstatus_to_exitcode(status) if pid else None
        return self._returncode

    def _kill_group(self) -> int:
        """Kill and reap the process group, except a process in uninterruptible sleep. Return the exit status."""
        with suppress(ProcessLookupError):
            os.killpg(self._pid, signal.SIGKILL)
        deadline = time.monotonic() + _EXIT_TIMEOUT
        with suppress(ChildProcessError):
            while time.monotonic() < deadline:
                if self._poll_returncode() is None or not os.waitpid(-self._pid, os.WNOHANG)[0]:
                    time.sleep(0.002)
        if self._returncode:
            self._terminate_orphans(deadline)
        return -signal.SIGKILL if self._returncode is None else self._returncode

    def _terminate_orphans(self, deadline: float) -> None:
        """End the worker's children outside its group, such as the reaper of an external program, and wait."""
        for pid in list_child_processes():
            with suppress(OSError):
                if os.getsid(pid) == self._session_id:
                    os.kill(pid, signal.SIGTERM)
                    while not os.waitpid(pid, os.WNOHANG)[0] and time.monotonic() < deadline:
                        time.sleep(0.002)

    async def stop_gracefully(self) -> None:
        try:
            with suppress(OSError):
                self._channel.shutdown(socket.SHUT_WR)
            await self._wait_for_exit(self._exit_timeout)
        finally:
            self.close()

    def close(self) -> None:
        """Kill the worker and its descendants."""
        if not self._is_closed:
            self._is_closed = True
            self._kill_group()
            for resource in (self._channel, self.out, self.err, self.crash_monitor):
                resource.close()
