"""The device's and the host's timers."""

import time
from itertools import pairwise

import numpy as np

from piglit_cl.api import CL, ApiTest, call
from piglit_cl.testing.host_memory import make_poisoned_values
from piglit_cl.testing.waiting import sleep_on_host

from ._device import query_device

PAUSE_SECONDS = 0.04
#: Nanoseconds by which "reasonably synchronized" clocks may disagree, beyond their resolution.
TOLERANCE_NS = 5_000_000

timers = ApiTest("clGetDeviceAndHostTimer and clGetHostTimer")


@call("clGetDeviceAndHostTimer")
def get_both_timers(cl):
    return get_host_timer.make_arguments(cl) | {"device_timestamp": make_poisoned_values(cl, 1, np.uint64)}


@call("clGetHostTimer")
def get_host_timer(cl):
    return {"device": cl.device, "host_timestamp": make_poisoned_values(cl, 1, np.uint64)}


def get_host_resolution(cl):
    return cl.get(cl.platform, "CL_PLATFORM_HOST_TIMER_RESOLUTION")


def require_timers(cl):
    if not get_host_resolution(cl):
        cl.skip("the platform has no timer synchronization")


def get_tolerance(cl):
    require_timers(cl)
    return TOLERANCE_NS + 2 * max(get_host_resolution(cl), query_device(cl, "PROFILING_TIMER_RESOLUTION"))


def sample_timer(cl, valid, clock):
    args = valid.make_arguments(cl)
    cl.call_checked(valid.name, **args)
    cl.check(args[clock][0] != make_poisoned_values(cl, 1, np.uint64)[0], f"{valid.name} did not write {clock}")
    return int(args[clock][0])


for valid, clock in (
    (get_both_timers, "device_timestamp"),
    (get_both_timers, "host_timestamp"),
    (get_host_timer, "host_timestamp"),
):

    @timers.case(f"{clock} counts nanoseconds", of=valid)
    def check_nanosecond_unit(cl, valid=valid, clock=clock):
        # The true interval is between the inner and the outer measurement, under any system load.
        tolerance, outer_start = get_tolerance(cl), time.monotonic_ns()
        first = sample_timer(cl, valid, clock)
        inner_start = time.monotonic_ns()
        sleep_on_host(PAUSE_SECONDS)
        minimum = time.monotonic_ns() - inner_start
        elapsed = sample_timer(cl, valid, clock) - first
        maximum = time.monotonic_ns() - outer_start
        cl.check(
            minimum - tolerance <= elapsed <= maximum + tolerance,
            f"the timer advanced by {elapsed} in {minimum} to {maximum} ns",
        )

    @timers.case(f"CL_INVALID_VALUE for NULL {clock}", of=valid)
    def check_null_timestamp(cl, valid=valid, clock=clock):
        codes = [CL.INVALID_VALUE] if get_host_resolution(cl) else [CL.INVALID_OPERATION, CL.INVALID_VALUE]
        cl.expect(codes, valid.name, **valid.make_arguments(cl, {clock: None}))


for valid in (get_both_timers, get_host_timer):
    timers.refuses(valid, CL.INVALID_DEVICE, "NULL device", device=None)

    @timers.case("CL_INVALID_OPERATION for a platform without timer synchronization", of=valid, version="3.0")
    def check_unsupported(cl, valid=valid):
        if get_host_resolution(cl):
            cl.skip("the platform has timer synchronization")
        cl.expect(CL.INVALID_OPERATION, valid.name, **valid.make_arguments(cl))


def check_in_order(cl, times, tolerance):
    cl.check(all(a <= b + tolerance for a, b in pairwise(times.values())), f"these times are out of order: {times}")


@timers.case("the host timestamps share a timebase")
def check_host_timebase(cl):
    tolerance = get_tolerance(cl)
    calls = {"before": get_host_timer, "paired": get_both_timers, "after": get_host_timer}
    check_in_order(cl, {name: sample_timer(cl, valid, "host_timestamp") for name, valid in calls.items()}, tolerance)


@timers.case("the device timestamp shares the timebase of profiling")
def check_profiling_timebase(cl):
    tolerance, queue, buffer = get_tolerance(cl), cl.create_queue(CL.QUEUE_PROFILING_ENABLE), cl.buffer(256)
    times = {"before": sample_timer(cl, get_both_timers, "device_timestamp")}
    event = cl.enqueue("clEnqueueCopyBuffer", queue, buffer, buffer, 0, 128, 128)
    cl.wait_for_events(event)
    times |= {name: cl.get(event, f"CL_PROFILING_COMMAND_{name}") for name in ("START", "END")}
    check_in_order(cl, times | {"after": sample_timer(cl, get_both_timers, "device_timestamp")}, tolerance)
