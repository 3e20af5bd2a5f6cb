"""The queues, events and waits of the `cl` fixture."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from piglit_cl.core.errors import Failure
from piglit_cl.core.failure import FailureDetail, FailureKind, Phase
from piglit_cl.framework.context import TestContext
from piglit_cl.numeric.compare import POISON_BYTE
from piglit_cl.numeric.types import Array
from piglit_cl.opencl import raw
from piglit_cl.opencl.float_mode import restore_float_mode
from piglit_cl.opencl.resources import ResourceTracker
from piglit_cl.opencl.session import Session
from piglit_cl.opencl.tracing import AWAITED_THREAD_NAME, get_tracer
from piglit_cl.spec import CL
from piglit_cl.testing.callback import Callback
from piglit_cl.testing.extension_calls import ExtensionCalls
from piglit_cl.testing.waiting import CallTimeoutError, Waiter, start_in_background

#: clFlush counts as blocked after this fraction of --timeout, plus a multiple of the time of an ordinary flush.
_FLUSH_FRACTION, _FLUSH_MULTIPLE = 1 / 120, 10
#: The result of `is_flush_blocking` by device handle.
_IS_FLUSH_BLOCKING: dict[int, bool] = {}


class Commands(ExtensionCalls):
    def __init__(self, context: TestContext, resources: ResourceTracker, session: Session, waiter: Waiter) -> None:
        super().__init__(context, resources)
        self._session = session
        self.waiter = waiter

    def make_poisoned_array(self, size: int) -> Array:
        return np.full(size, POISON_BYTE, np.uint8)

    def create_queue(self, properties: int = 0, *, context: raw.Handle | None = None) -> int:
        """Skip if the device does not support `properties`."""
        device = self._session.device
        if properties and properties & ~self.get(device, "CL_DEVICE_QUEUE_PROPERTIES"):
            self.skip(f"the device has no queues with the properties {properties:#x}")
        return self.clCreateCommandQueue(context or self._session.context, device, properties)

    def enqueue(self, name: str, /, *args: Any, wait_for: Sequence[raw.Handle] = (), **named: Any) -> int:
        """Make an enqueue call that must succeed, and return its event."""
        if wait_for:
            named |= {"num_events_in_wait_list": len(wait_for), "event_wait_list": list(wait_for)}
        event = np.zeros(1, np.uintp)
        self.call_checked(name, *args, event=event, **named)
        if not event[0]:
            description = f"{name} succeeded, but gave no event"
            raise Failure(FailureDetail(description=description, phase=Phase.CALL, subject=name))
        self.resources.track_handle("Event", int(event[0]))
        return int(event[0])

    def user_event(self) -> int:
        """Create a user event. If it is incomplete when the subtest ends, it is completed then."""
        return self.clCreateUserEvent(self._session.context)

    def create_failed_event(self) -> int:
        """Create a user event with an error status. Its use may legally make the context unusable."""
        self.request_context_check()
        event = self.user_event()
        self.clSetUserEventStatus(event, -1234)
        return event

    def request_context_check(self) -> None:
        """Check the shared context after this subtest, and replace it if it is unusable."""
        self._context.needs_context_check = True

    def get_event_status(self, event: raw.Handle) -> int:
        return self.get(event, "CL_EVENT_COMMAND_EXECUTION_STATUS")

    def wait_for_events(self, *events: raw.Handle) -> None:
        self.promptly(lambda: self.clWaitForEvents(len(events), list(events)))
        restore_float_mode()

    def wait_until(self, condition: Callable[[], object]) -> bool:
        """Poll `condition`, and return whether it became true before the timeout."""
        return self.waiter.wait_until(condition, compiles=self.resources.has_launched_kernel)

    def wait_briefly(self) -> None:
        """Sleep long enough for a command or callback that wrongly does not wait to run."""
        self.waiter.pause()

    def promptly(self, function: Callable[[], Any], *, compiles: bool = False) -> Any:
        """Return `function()`, or end the subtest with a timeout. `compiles` allows time for a build."""
        timeout = self.waiter.get_timeout(compiles or self.resources.has_launched_kernel)
        call = start_in_background(function, AWAITED_THREAD_NAME)
        if not self.waiter.wait_for_future(call, timeout / 2):
            # Other work on the machine or device delays this read too, and that delay does not count.
            with get_tracer().suspend_recording():
                read = start_in_background(lambda: self._enqueue_small_read(self.create_queue(), is_blocking=True))
                self.waiter.wait_in_slices(
                    lambda seconds: read.done() or self.waiter.wait_for_future(call, seconds),
                    self.waiter.get_timeout() / 2,
                )
            if not self.waiter.wait_for_future(call, timeout / 2):
                description = f"a call did not return within timeout={timeout:g} s, a share of --timeout"
                raise CallTimeoutError(FailureDetail(FailureKind.TIMEOUT, description, Phase.CALL))
        return call.result()

    def _enqueue_small_read(self, queue: int, *, is_blocking: bool, wait_for: Sequence[int] = ()) -> None:
        buffer = self.clCreateBuffer(self._session.context, CL.MEM_COPY_HOST_PTR, 4, np.zeros(4, np.uint8))
        target = self.make_poisoned_array(4)
        self.enqueue("clEnqueueReadBuffer", queue, buffer, is_blocking, 0, 4, target, wait_for=wait_for)

    def flush(self, *queues: raw.Handle) -> None:
        """Flush queues whose commands may wait for a user event, unless clFlush would block on that event."""
        if not (self.resources.has_open_user_event and self.is_flush_blocking()):
            for queue in queues:
                self.promptly(partial(self.clFlush, queue))

    def is_flush_blocking(self) -> bool:
        """Whether clFlush blocks on a command that waits for a user event. The specification allows that."""
        device = self._session.device.int_ptr
        if device not in _IS_FLUSH_BLOCKING:
            with get_tracer().suspend_recording():
                _IS_FLUSH_BLOCKING[device] = self._probe_flush()
        return _IS_FLUSH_BLOCKING[device]

    def _probe_flush(self) -> bool:
        queue, blocking_event = self.create_queue(), self.user_event()
        self._enqueue_small_read(queue, is_blocking=False)
        start = time.monotonic()
        self.promptly(partial(self.clFlush, queue))
        timeout = self._context.timeout * _FLUSH_FRACTION + _FLUSH_MULTIPLE * (time.monotonic() - start)
        self._enqueue_small_read(queue, is_blocking=False, wait_for=[blocking_event])
        flush = start_in_background(partial(self.clFlush, queue))
        is_blocking = not self.waiter.wait_for_future(flush, min(timeout, self._context.timeout / 2))
        self.clSetUserEventStatus(blocking_event, CL.COMPLETE)
        self.promptly(flush.result)
        self.promptly(partial(self.clFinish, queue))
        return is_blocking

    def run_while_blocked(
        self,
        blocking_event: int,
        enqueue: Callable[[], Any],
        queues: Sequence[raw.Handle],
        check_pending: Callable[[Any], None],
        may_block: bool = False,
    ) -> Any:
        """Call `enqueue`, flush `queues`, pass the result to `check_pending`, and complete the user event.

        Return the result. With `may_block`, the calls may block on `blocking_event`; `check_pending` is then omitted.
        """

        def enqueue_and_flush() -> Any:
            result = enqueue()
            for queue in queues:
                self.clFlush(queue)
            return result

        if may_block:
            call = start_in_background(enqueue_and_flush)
            has_returned = self.waiter.wait_for_future(call, self._context.timeout * _FLUSH_FRACTION)
            result = call.result() if has_returned else None
        else:
            has_returned, result = True, self.promptly(enqueue)
            self.flush(*queues)
        if has_returned:
            self.wait_briefly()
            check_pending(result)
        self.clSetUserEventStatus(blocking_event, CL.COMPLETE)
        return result if has_returned else self.promptly(call.result)

    def callback(self, parameters: str, action: Callable[..., object] | None = None) -> Callback:
        return Callback(self.waiter, parameters, action)
