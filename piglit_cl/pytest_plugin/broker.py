"""The process that runs worker pools for pytest.

A pool's process is a child subreaper, runs an event loop, and loses its workers when the thread that started them
exits. A process that runs unrelated tests must have none of those properties. The broker exits when its channel closes.
"""

import asyncio
from contextlib import AsyncExitStack, suppress
from functools import reduce
from multiprocessing.connection import Connection
from pathlib import Path

from piglit_cl.core.errors import UsageError
from piglit_cl.executor.backend import LocalBackend
from piglit_cl.executor.bootstrap import get_channel_descriptor
from piglit_cl.executor.jobs import create_jobs
from piglit_cl.executor.pool import WorkerPool
from piglit_cl.executor.slot import DeviceLostError
from piglit_cl.executor.target import choose_devices
from piglit_cl.formats.program.test import ProgramTest
from piglit_cl.planning.profile import ProfileEntry
from piglit_cl.pytest_plugin.requests import DeviceSelection, ErrorResponse, FindDevices, PluginOptions, RunFile
from piglit_cl.results.merge import merge_partition_results
from piglit_cl.results.model import Result


class _Broker:
    def __init__(self, options: PluginOptions, selection: DeviceSelection | None) -> None:
        self._options, self._selection = options, selection
        self._backend = selection and LocalBackend(selection.inventory, selection.env)
        self._resources = AsyncExitStack()
        #: Both by device address.
        self._pools: dict[str, WorkerPool] = {}
        self._device_errors: dict[str, ErrorResponse] = {}

    async def serve_requests(self, channel: Connection) -> None:
        async with self._resources:
            with suppress(EOFError, ConnectionError):
                while True:
                    await _wait_until_readable(channel)
                    handler = asyncio.create_task(self._handle_request(channel.recv()))
                    # pytest sends nothing while it waits, so a readable channel means that it was closed.
                    disconnection = asyncio.create_task(_wait_until_readable(channel))
                    await asyncio.wait([handler, disconnection], return_when=asyncio.FIRST_COMPLETED)
                    handler.cancel()
                    disconnection.cancel()
                    await asyncio.wait([handler, disconnection])
                    if handler.cancelled():
                        return
                    channel.send(handler.result())

    async def _handle_request(self, request: FindDevices | RunFile) -> DeviceSelection | Result | ErrorResponse:
        try:
            return await (self._select_devices() if isinstance(request, FindDevices) else self._run_file(request))
        except (UsageError, OSError) as error:
            return ErrorResponse(str(error))

    async def _select_devices(self) -> DeviceSelection | ErrorResponse:
        options = self._options
        backend = self._backend = await LocalBackend.open_drivers(options.env, options.platform)
        self._resources.push_async_callback(backend.aclose)
        try:
            devices = choose_devices(backend.inventory, options.platform, options.device)
        except UsageError as error:
            return ErrorResponse(str(error), is_selection_error=bool(backend.inventory.devices))
        limited = tuple(device.limit_version(options.version) for device in devices)
        self._selection = DeviceSelection(
            limited, backend.inventory, backend.worker_env, backend.embedded_runtime_reason
        )
        return self._selection

    async def _get_pool(self, address: str) -> WorkerPool:
        if address not in self._pools:
            assert self._selection and self._backend
            device = next(device for device in self._selection.devices if device.address == address)
            pool = WorkerPool(self._backend, device, 1, self._options.isolate)
            self._pools[address] = await self._resources.enter_async_context(pool)
        return self._pools[address]

    async def _run_file(self, request: RunFile) -> Result | ErrorResponse:
        address, path, options = request.device, Path(request.path), self._options
        if address in self._device_errors:
            return self._device_errors[address]
        pool, results = await self._get_pool(address), []
        try:
            for job in create_jobs(
                ProfileEntry(path.stem, ProgramTest(path), {}), path, options.settings, options.timeout
            ):
                results.append(await pool.run(job))
        except DeviceLostError as error:
            self._device_errors[address] = ErrorResponse(f"device {address} is lost: {error}")
            # A file that failed before the device was lost reports that failure.
            if not (error.partial_result and error.partial_result.status.is_worse_than_pass):
                return self._device_errors[address]
            results.append(error.partial_result)
        return reduce(merge_partition_results, results)


async def _wait_until_readable(channel: Connection) -> None:
    loop, is_readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(channel.fileno(), is_readable.set)
    try:
        await is_readable.wait()
    finally:
        loop.remove_reader(channel.fileno())


def main() -> None:
    with Connection(get_channel_descriptor()) as channel:
        asyncio.run(_Broker(*channel.recv()).serve_requests(channel))
