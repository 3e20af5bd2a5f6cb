"""The interface to the machines that run jobs, and its implementation for the local machine."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from piglit_cl.core.device import DeviceInfo, Inventory
from piglit_cl.core.environment import select_recorded_variables
from piglit_cl.executor.jobs import Job
from piglit_cl.executor.process import WorkerProcess
from piglit_cl.executor.slot import Slot
from piglit_cl.executor.target import find_drivers
from piglit_cl.results.model import Result


class WorkerSlot(Protocol):
    """Runs one job at a time. `Slot` documents the members."""

    partial_result: Result | None

    async def prepare_worker(self) -> None: ...

    async def run(self, job: Job, on_idle: Callable[[], None] = ...) -> Result: ...

    def request_health_check(self) -> None: ...

    async def stop_worker(self) -> None: ...

    def close(self) -> None: ...


class Backend(Protocol):
    inventory: Inventory
    #: Empty unless the embedded runtime is in use.
    embedded_runtime_reason: str
    #: The variables to record in the run.
    environment: dict[str, str]

    async def select_device(self, device: DeviceInfo) -> int:
        """Prepare to run jobs on `device`, and return the default slot count."""

    def create_slot(self, device: DeviceInfo, isolate: bool) -> WorkerSlot: ...

    async def aclose(self) -> None: ...


@dataclass
class LocalBackend:
    inventory: Inventory
    #: The variables with which a worker enumerates `inventory`.
    worker_env: dict[str, str]
    embedded_runtime_reason: str = ""
    environment: dict[str, str] = field(default_factory=dict)
    #: The worker that enumerated the devices. The first slot reuses it.
    initial_worker: WorkerProcess | None = None

    @classmethod
    async def open_drivers(cls, env: Mapping[str, str], platform: str | None) -> "LocalBackend":
        drivers = await find_drivers(env, platform)
        environment = select_recorded_variables(os.environ, env)
        return cls(drivers.inventory, drivers.worker.env, drivers.embedded_runtime_reason, environment, drivers.worker)

    async def select_device(self, device: DeviceInfo) -> int:
        return len(os.sched_getaffinity(0))

    def create_slot(self, device: DeviceInfo, isolate: bool) -> WorkerSlot:
        worker, self.initial_worker = self.initial_worker, None
        return Slot(device, self.worker_env, isolate, worker)

    async def aclose(self) -> None:
        if self.initial_worker:
            self.initial_worker.close()
