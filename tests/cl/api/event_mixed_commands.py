"""Events of several kinds of command that are pending at the same time."""

from functools import partial
from itertools import product

from piglit_cl import Requires
from piglit_cl.api import CL, ApiTest
from piglit_cl.testing.command_chain import CommandChain
from piglit_cl.testing.images.image_types import IMAGE_2D, IMAGE_3D

from . import buffer_rect, image_buffer_copy, image_copy, image_map, image_transfer
from ._events import QUEUE_MODES, check_blocks, check_complete, flush_and_pause, set_complete

SIZE = 4096
IMAGE_CALLS = [
    image_transfer.READ,
    image_transfer.WRITE,
    image_copy.COPY,
    image_map.MAP,
    *(
        image_buffer_copy.make_copy_call(direction, image_type)
        for direction in (image_buffer_copy.TO_BUFFER, image_buffer_copy.TO_IMAGE)
        for image_type in (IMAGE_2D, IMAGE_3D)
    ),
]

test = ApiTest("Events of mixed commands", requires=Requires(version="1.1", features="compiler"))


def prepare_commands(cl):
    """Return a function for each command, which takes `wait_for`, does not block, and returns the event."""
    queue, mapped_buffer = cl.queue, cl.buffer(SIZE)
    pointer = cl.clEnqueueMapBuffer(queue, mapped_buffer, True, CL.MAP_WRITE, 0, SIZE)
    chain = CommandChain(cl, 1, use_kernels=True)
    commands = [
        lambda wait_for: chain.enqueue_stage(queue, *wait_for),
        partial(cl.enqueue, "clEnqueueReadBuffer", queue, cl.buffer(SIZE), False, 0, SIZE, cl.data(SIZE)),
        partial(cl.enqueue, "clEnqueueWriteBuffer", queue, cl.buffer(SIZE), False, 0, SIZE, cl.data(SIZE)),
        partial(cl.enqueue, "clEnqueueMapBuffer", queue, cl.buffer(SIZE), False, CL.MAP_READ, 0, SIZE),
        partial(cl.enqueue, "clEnqueueUnmapMemObject", queue, mapped_buffer, pointer),
    ]
    has_images = "images" in cl.info.features and not cl.info.embedded
    for valid in [buffer_rect.copy, *IMAGE_CALLS * has_images]:
        arguments = valid.make_arguments(cl)
        arguments |= {name: False for name in arguments if name.startswith("blocking_")}
        commands.append(partial(cl.enqueue, valid.name, **arguments))
    return commands


def encode_user_data(command_index, status):
    return 4 * (command_index + 1) + status


def check_callbacks(properties, cl):
    """A command waits for the user event or for the previous command, and has a callback for each status."""
    cl.queue = cl.create_queue(properties)
    commands, events, user_event, callback = prepare_commands(cl), [], cl.user_event(), cl.callback("pip")
    statuses = [CL.COMPLETE, CL.RUNNING, CL.SUBMITTED] if cl.info.version >= (1, 2) else [CL.COMPLETE]
    for index, enqueue in enumerate(commands):
        events.append(enqueue(wait_for=[events[-1] if index % 3 else user_event]))
        for status in statuses:
            cl.clSetEventCallback(events[-1], status, callback, encode_user_data(index, status))
    flush_and_pause(cl, cl.queue)
    early_count = sum(user_data % 4 != CL.SUBMITTED for *_, user_data in callback.calls)
    cl.check_equal(early_count, 0, "the count of CL_RUNNING and CL_COMPLETE callbacks before the user event")
    set_complete(cl, user_event)
    cl.wait_for_events(*events)
    calls = callback.collect_calls(len(statuses) * len(events))
    for status, event_index in product(statuses, range(len(events))):
        handles = [event for event, _, user_data in calls if user_data == encode_user_data(event_index, status)]
        cl.check(
            handles == [events[event_index]],
            f"expected one callback with its event for status={status} of command {event_index}, got {len(handles)}",
        )


for name, properties in QUEUE_MODES.items():
    test.add(f"each callback is called once in {name}", partial(check_callbacks, properties), spec="5.11")


@test.case("another thread completes the user event that they wait for", spec="5.11")
def check_user_event_in_thread(cl):
    commands, user_event = prepare_commands(cl), cl.user_event()
    events = [enqueue(wait_for=[user_event]) for enqueue in commands]
    check_blocks(cl, lambda: cl.clWaitForEvents(len(events), events), user_event)
    check_complete(cl, *events)


@test.case("the release of a queue flushes a command that another queue waits for", spec="5.1")
def check_release_unblocks_queue(cl):
    released_queue, chain = cl.create_queue(), CommandChain(cl, 2, use_kernels=True)
    first = chain.enqueue_stage(released_queue)
    chain.enqueue_stage(cl.queue, first)
    last = chain.enqueue_final_read(cl.queue)
    cl.promptly(lambda: cl.clReleaseCommandQueue(released_queue))
    cl.flush(cl.queue)
    cl.wait_until(lambda: cl.get_event_status(last) <= CL.COMPLETE)
    cl.check_equal(cl.get_event_status(last), CL.COMPLETE, "the status of the last command")
    cl.wait_for_events(last)
    chain.check_final_data()
