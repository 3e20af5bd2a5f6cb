"""Checks of event statuses and of blocking calls."""

import threading

from piglit_cl.api import CL
from piglit_cl.testing.waiting import start_in_background

from ._queues import OUT_OF_ORDER

QUEUE_MODES = {"an in-order queue": 0, "an out-of-order queue": OUT_OF_ORDER}
#: An error status for a user event.
ERROR_STATUS = -77


def flush_and_pause(cl, *queues):
    """Flush `queues` and pause, so that a command that wrongly does not wait has time to run."""
    cl.flush(*queues)
    cl.wait_briefly()


def check_not_started(cl, event, description):
    status = cl.get_event_status(event)
    cl.check(status in (CL.QUEUED, CL.SUBMITTED), f"{description} has status {status} while it should be waiting")


def check_complete(cl, *events):
    cl.check_equal([cl.get_event_status(event) for event in events], CL.COMPLETE, "the statuses of the commands")


def set_complete(cl, user_event):
    cl.promptly(lambda: cl.clSetUserEventStatus(user_event, CL.COMPLETE))


def check_blocks(cl, blocking_call, user_event, status=CL.COMPLETE):
    """Check that `blocking_call` returns only after another thread has set the status of `user_event`."""
    status_is_set, futures = threading.Event(), []

    def set_status():
        cl.wait_briefly()
        status_is_set.set()
        cl.attempt("clSetUserEventStatus", user_event, status)

    def is_return_after_status():
        futures.append(start_in_background(set_status))
        blocking_call()
        return status_is_set.is_set()

    try:
        cl.check(cl.promptly(is_return_after_status), "the call returned before its user event had a final status")
    finally:
        for future in futures:
            cl.waiter.wait_for_future(future)
