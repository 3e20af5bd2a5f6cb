"""The coroutines that run in a node's Dask worker, which never initializes OpenCL itself."""

import asyncio
import socket
import time
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path

from piglit_cl.core.device import DeviceInfo, Inventory
from piglit_cl.executor.backend import LocalBackend
from piglit_cl.executor.cluster.suite import compute_job_digest, compute_suite_version, get_job_file, translate_job_path
from piglit_cl.executor.jobs import Job
from piglit_cl.executor.slot import DeviceLostError, Slot
from piglit_cl.results.model import Outcome, Result, Status

#: Seconds until an idle worker is killed, since a client that was killed cannot call `kill_workers`.
_IDLE_TIMEOUT = 30.0


@dataclass(frozen=True)
class NodeInfo:
    """The fields of the node's LocalBackend."""

    inventory: Inventory
    embedded_runtime_reason: str
    environment: dict[str, str]
    worker_env: dict[str, str]


@dataclass(frozen=True)
class JobRequest:
    run_id: str
    slot_id: int
    device: DeviceInfo
    env: dict[str, str]
    isolate: bool
    needs_health_check: bool
    job: Job
    #: The client's values of `compute_job_digest(job)` and `ROOTS`.
    digest: str
    roots: tuple[Path, ...]


#: Both by run id and slot id.
_idle_slots: dict[tuple[str, int], tuple[Slot, asyncio.TimerHandle]] = {}
_tasks: dict[tuple[str, int], "asyncio.Task[Result]"] = {}


async def get_suite_version() -> str:
    return compute_suite_version()


async def collect_node_info(env: dict[str, str], platform: str | None) -> NodeInfo:
    async with aclosing(await LocalBackend.open_drivers(env, platform)) as backend:
        return NodeInfo(backend.inventory, backend.embedded_runtime_reason, backend.environment, backend.worker_env)


async def run_job(request: JobRequest) -> tuple[Result | None, str]:
    """Return the result, if any, and an error message if the node can run no more jobs."""
    key, job = (request.run_id, request.slot_id), translate_job_path(request.job, request.roots)
    if compute_job_digest(job) != request.digest:
        path = get_job_file(job) or job.request.test
        message = f"{path}, or a file that it uses, is absent or different on the node {socket.gethostname()}"
        return Result(job.request.name, Outcome(Status.ERROR, message), start=time.time(), end=time.time()), ""
    slot = _pop_idle_slot(key) or Slot(request.device, request.env, request.isolate, None)
    if request.needs_health_check:
        slot.request_health_check()
    task = _tasks[key] = asyncio.create_task(slot.run(job))
    try:
        await asyncio.wait([task])
        if task.cancelled():
            return None, "the run has ended"
        return task.result(), ""
    except DeviceLostError as error:
        result = error.partial_result
        return result if result and result.is_finished else None, f"its device is lost: {error}"
    finally:
        del _tasks[key]
        if task.done() and not task.cancelled() and not task.exception():
            _idle_slots[key] = slot, asyncio.get_running_loop().call_later(_IDLE_TIMEOUT, _close_idle_slot, key)
        else:
            task.cancel()
            slot.close()


async def kill_workers(run_id: str) -> None:
    for key in [key for key in _idle_slots if key[0] == run_id]:
        _close_idle_slot(key)
    for key, task in _tasks.items():
        if key[0] == run_id:
            task.cancel()


def _pop_idle_slot(key: tuple[str, int]) -> Slot | None:
    if key not in _idle_slots:
        return None
    slot, timer = _idle_slots.pop(key)
    timer.cancel()
    return slot


def _close_idle_slot(key: tuple[str, int]) -> None:
    if slot := _pop_idle_slot(key):
        slot.close()
