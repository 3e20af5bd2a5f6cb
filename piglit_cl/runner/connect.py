"""Opens the backend, and cancels the work on it at a termination signal."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Mapping
from contextlib import aclosing

from piglit_cl.core.errors import UsageError
from piglit_cl.executor.backend import Backend, LocalBackend

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run_with_backend(
    function: Callable[[Backend], Awaitable[int]], env: Mapping[str, str], platform: str | None, scheduler: str | None
) -> int:
    """Run `function` in a new event loop, and return its value."""

    async def main() -> int:
        _cancel_on_signal()
        async with aclosing(await _open_backend(env, platform, scheduler)) as backend:
            return await function(backend)

    try:
        return asyncio.run(main())
    except asyncio.CancelledError:
        raise UsageError("interrupted") from None


async def _open_backend(env: Mapping[str, str], platform: str | None, scheduler: str | None) -> Backend:
    if not scheduler:
        return await LocalBackend.open_drivers(env, platform)
    try:
        from piglit_cl.executor.cluster.client import ClusterBackend
    except ModuleNotFoundError as error:
        raise UsageError(f"--scheduler needs the [cluster] extra: {error}") from error
    return await ClusterBackend.connect_scheduler(scheduler, env, platform)


def _cancel_on_signal() -> None:
    """Only the first signal cancels the task, so that a second Ctrl-C cannot interrupt the clean-up."""
    task = asyncio.current_task()
    assert task is not None
    uncancelled = [task]
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:  # nohup ignores SIGHUP.
            asyncio.get_running_loop().add_signal_handler(number, lambda: uncancelled and uncancelled.pop().cancel())
