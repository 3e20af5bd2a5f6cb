"""A local worker slot: runs one job at a time, and restarts its worker when necessary."""

import asyncio
import time
from collections.abc import Callable, Mapping

from piglit_cl.core.device import DeviceInfo
from piglit_cl.core.settings import TIMEOUT
from piglit_cl.executor.attempt import STDERR_TAIL_LENGTH, Attempt
from piglit_cl.executor.jobs import Job
from piglit_cl.executor.process import WorkerExitError, WorkerProcess
from piglit_cl.executor.retry import run_with_retries
from piglit_cl.executor.target import START_TIMEOUT
from piglit_cl.framework.protocol import CheckHealth, Open
from piglit_cl.results.model import Outcome, Result, Status

#: Seconds before each attempt to open the device, since a GPU reset takes time.
_RETRY_DELAYS = (0.0, 1.0, 4.0)
#: A longer job timeout, as on a simulator, extends this and START_TIMEOUT in proportion.
_HEALTH_CHECK_TIMEOUT = 30.0


class DeviceLostError(Exception):
    """No new worker can use the device."""

    #: The result of the job's first attempt, if that started.
    partial_result: Result | None = None


class Slot:
    def __init__(
        self, device: DeviceInfo, env: Mapping[str, str], isolate: bool, initial_worker: WorkerProcess | None
    ) -> None:
        self._device, self._env, self._isolate = device, dict(env), isolate
        self._worker = initial_worker
        self._is_device_open = False
        self._on_idle: Callable[[], None]
        self._needs_health_check = False
        self._timeout_factor = 1.0
        #: The first attempt's result while a job is in progress, and after its cancellation.
        self.partial_result: Result | None = None

    async def prepare_worker(self) -> None:
        await self._ensure_worker(self._env)

    async def run(self, job: Job, on_idle: Callable[[], None] = lambda: None) -> Result:
        """Call `on_idle` when the test starts a long wait. Raise DeviceLostError if no worker can use the device."""
        self._on_idle, self.partial_result = on_idle, None
        self._timeout_factor = max(1.0, job.request.timeout / TIMEOUT)
        try:
            result = await self._run_in_group_environment(job)
        except DeviceLostError as error:
            error.partial_result = self.partial_result
            raise
        self.partial_result = None
        if self._isolate:
            await self.stop_worker()
        return result

    def request_health_check(self) -> None:
        """Make the next job wait until a new worker has run a trivial kernel."""
        self._needs_health_check = True

    async def _run_in_group_environment(self, job: Job) -> Result:
        """The result is an error if the device is unusable only with `job.env`."""
        try:
            return await run_with_retries(job, self._run_attempt, self.stop_worker)
        except DeviceLostError as error:
            if not job.env:
                raise
            await self._ensure_worker(self._env)
            message = f"the device cannot be used with the group's variables ({', '.join(job.env)}): {error}"
            return Result(job.request.name, Outcome(Status.ERROR, message), start=time.time(), end=time.time())

    async def _run_attempt(self, job: Job, finished_subtests: dict[str, Outcome]) -> Attempt:
        attempt = Attempt(job, finished_subtests, self._on_idle)
        while not attempt.is_finished:
            worker = await self._ensure_worker(self._env | job.env)
            is_reusable = await attempt.run_in_worker(worker)
            self.partial_result = self.partial_result or attempt.result
            if not is_reusable:
                if worker.has_timed_out and job.shares_worker:
                    self.request_health_check()
                await self.stop_worker()
        return attempt

    async def _ensure_worker(self, env: dict[str, str]) -> WorkerProcess:
        if self._worker and (self._worker.env != env or self._needs_health_check):
            await self.stop_worker()
        return self._worker if self._worker and self._is_device_open else await self._start_worker(env)

    async def _start_worker(self, env: dict[str, str]) -> WorkerProcess:
        requests: list[tuple[object, float]] = [(Open(self._device), START_TIMEOUT)]
        if self._needs_health_check:
            requests.append((CheckHealth(), _HEALTH_CHECK_TIMEOUT))
        for delay in _RETRY_DELAYS:
            await asyncio.sleep(delay)
            worker = self._worker = self._worker or WorkerProcess(env)
            try:
                for request, timeout in requests:
                    await worker.send_request(request)
                    timeout *= self._timeout_factor
                    if (response := await worker.receive_message(timeout)).outcome.status is not Status.PASS:
                        raise WorkerExitError(response.outcome, None)
            except WorkerExitError as error:
                message = f"{error}\n{worker.err.read_text()[-STDERR_TAIL_LENGTH:]}".strip()
                self.close()
            else:
                self._is_device_open, self._needs_health_check = True, False
                return worker
        raise DeviceLostError(message)

    async def stop_worker(self) -> None:
        """Let the worker exit normally."""
        if self._worker:
            await self._worker.stop_gracefully()
        self.close()

    def close(self) -> None:
        """Kill the worker. The next job starts a new one."""
        if self._worker:
            self._worker.close()
        self._worker, self._is_device_open = None, False
