"""Every wait of a test for the driver. All durations derive from --timeout."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

from piglit_cl.core.errors import Failure
from piglit_cl.framework.context import TestContext
from piglit_cl.opencl.tracing import AWAITED_THREAD_NAME, get_tracer

#: A wait that includes a compilation is this many times longer: 3/4 of --timeout, in place of 1/12.
_BUILD_FACTOR = 9
#: Fraction of --timeout for `pause`, and the limits of the result in seconds.
_PAUSE_FRACTION, _MIN_PAUSE, _MAX_PAUSE = 1 / 6000, 0.02, 0.5
_POLL_INTERVAL = 0.002
#: Seconds of one blocking slice. A slice counts for at most twice this, which excludes time spent under SIGSTOP.
_SLICE = 0.05
_IDLE_AFTER = 0.2


class CallTimeoutError(Failure):
    """A call did not return, or a callback did not finish, within its timeout."""


class Waiter:
    """The waits of one subtest."""

    def __init__(self, context: TestContext) -> None:
        self._context = context
        #: Seconds in which a command or callback that wrongly does not wait would run.
        self.pause_seconds = min(max(context.timeout * _PAUSE_FRACTION, _MIN_PAUSE), _MAX_PAUSE)
        #: Whether a wait with a default timeout has expired.
        self.has_expired = False

    def get_timeout(self, compiles: bool = False) -> float:
        return self._context.wait_timeout * (_BUILD_FACTOR if compiles else 1)

    def pause(self) -> None:
        """Give the driver time to do something that it must not do yet. A correct driver passes at any speed."""
        sleep_on_host(self.pause_seconds)

    def wait_until(self, condition: Callable[[], object], *, compiles: bool = False) -> bool:
        """Poll `condition`, and return whether it became true before the timeout."""

        def poll(_: float) -> bool:
            get_tracer().note_sleep(_POLL_INTERVAL, is_poll=True)
            if condition():
                return True
            time.sleep(_POLL_INTERVAL)
            return False

        return self.wait_in_slices(poll, compiles=compiles)

    def wait_for_future(self, future: Future[Any], timeout: float | None = None) -> bool:
        return self.wait_in_slices(lambda seconds: wait([future], seconds).done, timeout)

    def wait_in_slices(
        self, wait_slice: Callable[[float], object], timeout: float | None = None, *, compiles: bool = False
    ) -> bool:
        """Call `wait_slice(seconds)`, which blocks for at most `seconds`, until it returns true or the timeout."""
        limit = self.get_timeout(compiles) if timeout is None else timeout
        elapsed, is_idle = 0.0, False
        while elapsed < limit:
            start = time.monotonic()
            if wait_slice(_SLICE):
                return True
            elapsed += min(time.monotonic() - start, 2 * _SLICE)
            if elapsed >= _IDLE_AFTER and not is_idle and threading.current_thread() is threading.main_thread():
                is_idle = True
                self._context.report_idle()
        self.has_expired |= timeout is None
        return False


def sleep_on_host(seconds: float) -> None:
    """Like `time.sleep`, and a reproducer sleeps too."""
    get_tracer().note_sleep(seconds)
    time.sleep(seconds)


def start_in_background(function: Callable[[], Any], thread_name: str | None = None) -> Future[Any]:
    """Run `function` in a daemon thread, which, unlike a thread pool's, cannot keep the worker from exiting."""
    if thread_name != AWAITED_THREAD_NAME:
        get_tracer().note_gap("the test uses several threads")
    future: Future[Any] = Future()

    def run() -> None:
        try:
            future.set_result(function())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name=thread_name, daemon=True).start()
    return future
