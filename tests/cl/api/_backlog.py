"""Delay commands while their objects are released.

A user event cannot do this: a release is undefined while one is incomplete.
"""

import time
from contextlib import contextmanager
from functools import partial

from piglit_cl.api import CL

_WRITE_SIZE = 16 << 20
_GROWTH_FACTOR = 8
#: The number of writes in each attempt.
_WRITE_COUNTS = [_GROWTH_FACTOR**power for power in (1, 2, 3)]


def with_backlog(body):
    """Wrap `body(cl, backlog)`. Commands that it enqueues under `with backlog(queue)` wait behind large writes.

    If the writes finish before the block ends, `body` runs again with more, so that no race decides the result.
    """

    def run_attempts(cl):
        data = cl.make_poisoned_array(min(_WRITE_SIZE, cl.get(cl.device, "CL_DEVICE_MAX_MEM_ALLOC_SIZE")))
        buffer, statuses = cl.buffer(data), []

        @contextmanager
        def enqueue_backlog(write_count, queue):
            write = "clEnqueueWriteBuffer", queue, buffer, False, 0, data.size, data
            for _ in range(write_count - 1):
                cl.call_checked(*write)
            last_event = cl.enqueue(*write)
            yield
            statuses.append(cl.get_event_status(last_event))
            # A live event would prevent the deletion of the queue.
            cl.clReleaseEvent(last_event)

        # A driver that runs each command when it is enqueued completes every attempt, and cannot be delayed.
        for write_count in _WRITE_COUNTS:
            start = time.monotonic()
            body(cl, partial(enqueue_backlog, write_count))
            # On a slow device, the next attempt would exceed --timeout.
            if (
                statuses[-1] != CL.COMPLETE
                or _GROWTH_FACTOR * (time.monotonic() - start) > cl.waiter.get_timeout(compiles=True) / 2
            ):
                break

    return run_attempts
