"""The backend for a Dask cluster: validates nodes, assigns jobs to them, and retries the jobs of a lost node."""

import asyncio
import itertools
import time
import uuid
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from distributed import Client

from piglit_cl.core.device import DeviceInfo
from piglit_cl.core.errors import UsageError
from piglit_cl.core.printing import print_escaped
from piglit_cl.executor.backend import WorkerSlot
from piglit_cl.executor.cluster import node as remote
from piglit_cl.executor.cluster.suite import ROOTS, compute_job_digest, compute_suite_version
from piglit_cl.executor.jobs import Job
from piglit_cl.executor.slot import DeviceLostError
from piglit_cl.results.model import Outcome, Result, Status

#: Seconds to wait for the scheduler's response, and for a node when there is none.
_TIMEOUT = 20.0
_POLL_INTERVAL = 0.5
#: A job is abandoned after this many nodes were lost while running it, since it may be the cause.
_MAX_NODE_LOSSES = 3


class _NodeLostError(Exception):
    pass


@dataclass(eq=False)
class _Node:
    address: str
    thread_count: int
    is_lost: asyncio.Event = field(default_factory=asyncio.Event)
    #: None until the node is validated.
    info: remote.NodeInfo | None = None


@dataclass
class _NodeSlot:
    """One thread of a node. `device` has that node's platform and device indices."""

    node: _Node
    slot_id: int
    device: DeviceInfo
    needs_health_check: bool = False


class ClusterBackend:
    def __init__(self, client: Any, env: Mapping[str, str], platform: str | None) -> None:
        self._client, self._env, self._platform = client, dict(env), platform
        self._run_id = uuid.uuid4().hex
        self._nodes: dict[str, _Node] = {}
        self._slot_ids = itertools.count()
        self._device: DeviceInfo | None = None
        self._free_slots: asyncio.Queue[_NodeSlot] = asyncio.Queue()
        self._tasks: set[asyncio.Task[None]] = set()

    @classmethod
    async def connect_scheduler(cls, address: str, env: Mapping[str, str], platform: str | None) -> "ClusterBackend":
        try:
            client = await Client(address, asynchronous=True, timeout=_TIMEOUT, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise UsageError(f"cannot reach the scheduler at {address}: {error}") from error
        backend = cls(client, env, platform)
        try:
            await backend._add_initial_nodes()
        except BaseException:
            await backend.aclose()
            raise
        return backend

    async def _add_initial_nodes(self) -> None:
        deadline = time.monotonic() + _TIMEOUT
        while not (nodes := await self._update_nodes()):
            if time.monotonic() > deadline:
                raise UsageError("the cluster has no node; start a `dask worker`")
            await asyncio.sleep(_POLL_INTERVAL)
        self._start_task(self._poll_nodes())
        await asyncio.gather(*map(self._validate_node, nodes))
        if not (info := next((node.info for node in self._list_usable_nodes()), None)):
            raise UsageError("every node of the cluster was lost")
        self.inventory, self.embedded_runtime_reason = info.inventory, info.embedded_runtime_reason
        self.environment = info.environment

    def _start_task(self, coroutine: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(asyncio.create_task(coroutine))

    def _list_usable_nodes(self) -> list[_Node]:
        return [node for node in self._nodes.values() if node.info and not node.is_lost.is_set()]

    async def _update_nodes(self) -> list[_Node]:
        """Drop the nodes that have left, and return the new ones. A scheduler that does not respond has no nodes."""
        try:
            thread_counts = await asyncio.wait_for(self._client.nthreads(), _TIMEOUT)
        except Exception:
            thread_counts = {}
        for address in self._nodes.keys() - thread_counts.keys():
            self._drop_node(self._nodes.pop(address), "it left the cluster, or the scheduler does not respond")
        new_nodes = [_Node(address, thread_counts[address]) for address in sorted(thread_counts.keys() - self._nodes)]
        self._nodes |= {node.address: node for node in new_nodes}
        return new_nodes

    async def _poll_nodes(self) -> None:
        while True:
            await asyncio.sleep(_POLL_INTERVAL)
            for node in await self._update_nodes():
                self._start_task(self._add_node(node))

    async def _add_node(self, node: _Node) -> None:
        try:
            await self._validate_node(node)
            if node.info:
                self._add_node_slots(node)
        except UsageError as error:
            self._drop_node(node, str(error))

    def _drop_node(self, node: _Node, reason: str) -> None:
        if not node.is_lost.is_set():
            node.is_lost.set()
            print_escaped(f"Continuing without the node {node.address}: {reason}")

    async def _call_node(self, node: _Node, function: Callable[..., Any], *args: Any) -> Any:
        future = self._client.submit(function, *args, workers=[node.address], pure=False)
        response, loss = asyncio.ensure_future(future.result()), asyncio.ensure_future(node.is_lost.wait())
        try:
            await asyncio.wait([response, loss], return_when=asyncio.FIRST_COMPLETED)
            if not response.done() or future.status in ("cancelled", "lost"):
                raise _NodeLostError
            return response.result()
        finally:
            response.cancel()
            loss.cancel()
            future.release()

    async def _validate_node(self, node: _Node) -> None:
        try:
            if (version := await self._call_node(node, remote.get_suite_version)) != compute_suite_version():
                raise UsageError(f"it has piglit-cl {version}, and this machine has {compute_suite_version()}")
            node.info = await self._call_node(node, remote.collect_node_info, self._env, self._platform)
        except _NodeLostError:
            self._drop_node(node, "it was lost")
        except Exception as error:
            raise UsageError(f"the node {node.address} cannot be used: {error}") from error

    def _add_node_slots(self, node: _Node) -> None:
        assert node.info
        if (selected := self._device) is None:
            return
        matches = [
            device
            for device in node.info.inventory.devices
            if replace(device.limit_version(selected.version), platform_index=0, index=0)
            == replace(selected.limit_version(selected.version), platform_index=0, index=0)
        ]
        if not matches:
            listing = "".join(f"\n  {device}" for device in node.info.inventory.devices) or " nothing"
            raise UsageError(f"the node {node.address} has another device or driver than {selected}. It has:{listing}")
        match = next((device for device in matches if device.address == selected.address), matches[0])
        device = replace(selected, platform_index=match.platform_index, index=match.index)
        for _ in range(node.thread_count):
            self._free_slots.put_nowait(_NodeSlot(node, next(self._slot_ids), device))

    async def select_device(self, device: DeviceInfo) -> int:
        if device != self._device:
            self._device, self._free_slots = device, asyncio.Queue()
            for node in self._list_usable_nodes():
                self._add_node_slots(node)
        return max(1, sum(node.thread_count for node in self._list_usable_nodes()))

    def create_slot(self, device: DeviceInfo, isolate: bool) -> WorkerSlot:
        return _RemoteSlot(self, isolate)

    async def run_job(self, job: Job, isolate: bool) -> tuple[Result, _NodeSlot]:
        start = time.time()
        for _ in range(_MAX_NODE_LOSSES):
            slot = await self._acquire_slot()
            request = self._create_request(job, slot, isolate)
            slot.needs_health_check = False
            try:
                result, node_error = await self._call_node(slot.node, remote.run_job, request)
            except Exception as error:
                result, node_error = None, str(error) or "it was lost"
            if node_error:
                self._drop_node(slot.node, node_error)
            self._free_slots.put_nowait(slot)
            if result:  # The node's clock may differ from the local one.
                return replace(result, start=time.time() - (result.end - result.start), end=time.time()), slot
        outcome = Outcome(Status.INCOMPLETE, f"abandoned, since {_MAX_NODE_LOSSES} nodes were lost while running it")
        return Result(job.request.name, outcome, start=start, end=time.time()), slot

    def _create_request(self, job: Job, slot: _NodeSlot, isolate: bool) -> remote.JobRequest:
        assert slot.node.info
        return remote.JobRequest(
            run_id=self._run_id,
            slot_id=slot.slot_id,
            device=slot.device,
            env=slot.node.info.worker_env,
            isolate=isolate,
            needs_health_check=slot.needs_health_check,
            job=job,
            digest=compute_job_digest(job),
            roots=ROOTS,
        )

    async def _acquire_slot(self) -> _NodeSlot:
        last_usable_time = time.monotonic()
        while time.monotonic() - last_usable_time < _TIMEOUT:
            with suppress(asyncio.QueueEmpty):
                while (slot := self._free_slots.get_nowait()).node.is_lost.is_set():
                    pass
                return slot
            await asyncio.sleep(_POLL_INTERVAL / 10)
            if self._list_usable_nodes():
                last_usable_time = time.monotonic()
        raise DeviceLostError("the cluster has no usable node left")

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        with suppress(Exception):
            call = self._client.run(remote.kill_workers, self._run_id, workers=list(self._nodes), on_error="ignore")
            await asyncio.wait_for(call, _TIMEOUT / 4)
        with suppress(Exception):
            await self._client.close(timeout=_TIMEOUT / 4)


class _RemoteSlot:
    """Acquires a free node slot for each job. The node starts and stops the workers."""

    partial_result: Result | None = None

    def __init__(self, backend: ClusterBackend, isolate: bool) -> None:
        self._backend, self._isolate = backend, isolate
        self._last_slot: _NodeSlot | None = None

    async def run(self, job: Job, on_idle: Callable[[], None] = lambda: None) -> Result:
        result, self._last_slot = await self._backend.run_job(job, self._isolate)
        return result

    def request_health_check(self) -> None:
        if self._last_slot:
            self._last_slot.needs_health_check = True

    async def prepare_worker(self) -> None:
        pass

    async def stop_worker(self) -> None:
        pass

    def close(self) -> None:
        pass
