"""The profiling timestamps of commands."""

import time
from functools import partial

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.command_chain import CommandChain
from piglit_cl.testing.images.image_types import IMAGE_2D

from . import (
    buffer_rect,
    image_buffer_copy,
    image_copy,
    image_fill,
    image_map,
    image_transfer,
    memory_migrate,
    native_kernel,
    ndrange,
    svm_commands,
)
from ._events import set_complete
from ._queues import OUT_OF_ORDER, PROFILING, has_device_queues

STAGES = ["QUEUED", "SUBMIT", "START", "END"]
SIZE = 4096

profiling = ApiTest("clGetEventProfilingInfo")


def get_timestamp(cl, event, stage):
    return cl.get(event, f"CL_PROFILING_COMMAND_{stage}")


def enqueue_copy(cl, queue):
    return CommandChain(cl, 1).enqueue_stage(queue)


def run_profiled_command(cl, enqueue=enqueue_copy, queue=None):
    """Run one command to completion, and return its event."""
    event = enqueue(cl, queue or cl.create_queue(PROFILING))
    cl.wait_for_events(event)
    return event


@call("clGetEventProfilingInfo")
def query_end_time(cl):
    return {"event": run_profiled_command(cl), "param_name": CL.PROFILING_COMMAND_END}


rules.info(profiling, query_end_time)


def create_complete_user_event(cl):
    set_complete(cl, event := cl.user_event())
    return event


for name, make in {
    "a queue without profiling": rules.create_completed_event,
    "a waiting command": lambda cl: CommandChain(cl, 1).enqueue_stage(cl.create_queue(PROFILING), cl.user_event()),
    "an open user event": lambda cl: cl.user_event(),
    "a complete user event": create_complete_user_event,
}.items():
    profiling.refuses(
        query_end_time,
        CL.PROFILING_INFO_NOT_AVAILABLE,
        name,
        event=lambda cl, args, make=make: make(cl),
        param_value_size=8,
        param_value=lambda cl, args: cl.make_poisoned_array(8),
    )


def enqueue_kernel(cl, queue):
    return CommandChain(cl, 1, use_kernels=True).enqueue_stage(queue)


def enqueue_unmap(cl, queue):
    buffer = cl.buffer(SIZE)
    pointer = cl.clEnqueueMapBuffer(queue, buffer, True, CL.MAP_WRITE, 0, SIZE)
    return cl.enqueue("clEnqueueUnmapMemObject", queue, buffer, pointer)


def check_timestamps_ascend(enqueue, properties, cl):
    event = run_profiled_command(cl, enqueue, cl.create_queue(PROFILING | properties))
    timestamps = {stage: get_timestamp(cl, event, stage) for stage in STAGES}
    cl.check(list(timestamps.values()) == sorted(timestamps.values()), f"the time stamps do not ascend: {timestamps}")
    cl.check(timestamps["END"], "all time stamps are 0")


for name, enqueue in {
    "a kernel": enqueue_kernel,
    "a copy": enqueue_copy,
    "a read": lambda cl, q: CommandChain(cl, 0).enqueue_final_read(q),
    "a write": lambda cl, q: cl.enqueue("clEnqueueWriteBuffer", q, cl.buffer(SIZE), False, 0, SIZE, cl.data(SIZE)),
    "a fill": lambda cl, q: cl.enqueue("clEnqueueFillBuffer", q, cl.buffer(SIZE), cl.data(4), 4, 0, SIZE),
    "a map": lambda cl, q: cl.enqueue("clEnqueueMapBuffer", q, cl.buffer(SIZE), False, CL.MAP_READ, 0, SIZE),
    "an unmap": enqueue_unmap,
    "a marker": lambda cl, q: cl.enqueue("clEnqueueMarkerWithWaitList", q),
    "a barrier": lambda cl, q: cl.enqueue("clEnqueueBarrierWithWaitList", q),
}.items():
    profiling.add(f"the stamps of {name} ascend", partial(check_timestamps_ascend, enqueue, 0))
profiling.add(
    "the stamps ascend in an out-of-order queue", partial(check_timestamps_ascend, enqueue_copy, OUT_OF_ORDER)
)


def enqueue_call(valid, cl, queue):
    cl.queue = queue
    return cl.enqueue(valid.name, **valid.make_arguments(cl))


for valid in (
    buffer_rect.read,
    buffer_rect.write,
    buffer_rect.copy,
    image_transfer.READ,
    image_transfer.WRITE,
    image_copy.COPY,
    image_fill.FILL,
    image_buffer_copy.make_copy_call(image_buffer_copy.TO_BUFFER, IMAGE_2D),
    image_buffer_copy.make_copy_call(image_buffer_copy.TO_IMAGE, IMAGE_2D),
    image_map.MAP,
    memory_migrate.migrate_objects,
    native_kernel.with_buffer,
    ndrange.enqueue_task,
    svm_commands.copy_memory,
    svm_commands.fill_memory,
    svm_commands.map_region,
    svm_commands.unmap_region,
    svm_commands.migrate_memory,
    svm_commands.free_memory,
    call("clEnqueueMarker")(lambda cl: {"command_queue": cl.queue}),
):
    profiling.add(
        f"the stamps of {valid.name} ascend", partial(check_timestamps_ascend, partial(enqueue_call, valid), 0)
    )


def check_interval(cl, interval, minimum, maximum, description):
    """The host and device clocks differ, so this detects only a wrong unit or a timestamp of the wrong stage."""
    tolerance = 2 * cl.get(cl.device, "CL_DEVICE_PROFILING_TIMER_RESOLUTION")
    cl.check(
        minimum / 2 - tolerance <= interval <= maximum * 2 + tolerance,
        f"{description} is {interval} ns; the host measured {minimum} to {maximum} ns",
    )


def check_nanosecond_unit(stage, cl):
    queue, before = cl.create_queue(PROFILING), time.perf_counter_ns()
    first = run_profiled_command(cl, enqueue_copy, queue)
    cl.wait_briefly()
    second = run_profiled_command(cl, enqueue_copy, queue)
    maximum = time.perf_counter_ns() - before
    interval = get_timestamp(cl, second, stage) - get_timestamp(cl, first, stage)
    check_interval(cl, interval, int(cl.waiter.pause_seconds * 1e9), maximum, "the time between two commands")


for stage in STAGES:
    profiling.add(f"CL_PROFILING_COMMAND_{stage} counts nanoseconds", partial(check_nanosecond_unit, stage))


@profiling.case("a wait lies between QUEUED and START")
def check_wait_before_start(cl):
    queue, chain, user_event = cl.create_queue(PROFILING), CommandChain(cl, 1), cl.user_event()
    before = time.perf_counter_ns()
    event = chain.enqueue_stage(queue, user_event)
    cl.flush(queue)
    cl.wait_briefly()
    set_complete(cl, user_event)
    cl.wait_for_events(event)
    maximum = time.perf_counter_ns() - before
    interval = get_timestamp(cl, event, "START") - get_timestamp(cl, event, "QUEUED")
    check_interval(cl, interval, int(cl.waiter.pause_seconds * 1e9), maximum, "the time from QUEUED to START")


@profiling.case("commands of an in-order queue do not overlap")
def check_no_overlap(cl):
    queue, chain = cl.create_queue(PROFILING), CommandChain(cl, 4, use_kernels="compiler" in cl.info.features)
    events = [chain.enqueue_stage(queue) for _ in range(4)]
    cl.wait_for_events(*events)
    timestamps = [get_timestamp(cl, event, stage) for event in events for stage in ("START", "END")]
    cl.check(timestamps == sorted(timestamps), f"START and END of four commands do not ascend: {timestamps}")


def check_complete_after_end(enqueue, cl):
    event = run_profiled_command(cl, enqueue)
    end, completed = get_timestamp(cl, event, "END"), get_timestamp(cl, event, "COMPLETE")
    if cl.info.version >= (3, 0) and not has_device_queues(cl):
        cl.check_equal(completed - end, 0, "COMPLETE - END on a device without device-side enqueue")
    cl.check(completed >= end, f"COMPLETE is {completed}, which is before END at {end}")


for name, enqueue in (("a kernel", enqueue_kernel), ("a copy", enqueue_copy)):
    profiling.add(f"CL_PROFILING_COMMAND_COMPLETE of {name}", partial(check_complete_after_end, enqueue), version="2.0")
