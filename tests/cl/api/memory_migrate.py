"""Migrating memory objects. The location of an object is not observable, so the checks are on its content."""

from functools import partial

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.devices import create_two_sub_devices

from ._buffers import (
    BUFFER_KINDS,
    HOST_ACCESS,
    SIZE,
    UNKNOWN_FLAG,
    ModeledBuffer,
    add_invalid_value_case,
    parse_mem_flags,
)

HOST, UNDEFINED = CL.MIGRATE_MEM_OBJECT_HOST, CL.MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED

test = ApiTest("clEnqueueMigrateMemObjects")


@call("clEnqueueMigrateMemObjects")
def migrate_objects(cl):
    return {"command_queue": cl.queue, "num_mem_objects": 2, "mem_objects": [cl.buffer(SIZE), cl.buffer(SIZE)]}


rules.command(test, migrate_objects, CL.COMMAND_MIGRATE_MEM_OBJECTS, foreign=["mem_objects"])


def enqueue_migration(cl, flags, *buffers):
    cl.clEnqueueMigrateMemObjects(cl.queue, len(buffers), [buffer.handle for buffer in buffers], flags)


def check_content_kept(cl, **options):
    """Migrate objects that a kernel or the host wrote last, and then read them from both."""
    buffers = [ModeledBuffer(cl, **options) for _ in range(2)]
    for flags in (0, HOST):
        buffers[1].overwrite_in_kernel()
        enqueue_migration(cl, flags, *buffers)
        for buffer in buffers:
            buffer.check_content(f"the buffer after a migration with the flags {flags}")
        enqueue_migration(cl, flags, *buffers)
        for buffer in buffers:
            buffer.check_in_kernel()


def check_usable_after_discard(kind, flags, cl):
    """Only the object's own bytes become undefined, and not the rest of its parent."""
    buffer = ModeledBuffer(cl, kind)
    enqueue_migration(cl, flags, buffer)
    buffer.overwrite_in_kernel()
    buffer.check_content()


for kind in BUFFER_KINDS:
    test.add(f"keeps the content of {kind}", partial(check_content_kept, kind=kind))
for name in HOST_ACCESS:
    test.add(f"keeps the content with {name}", partial(check_content_kept, flags=parse_mem_flags(name)))
for kind in ("a buffer", "a sub-buffer"):
    test.add(f"discards {kind} on the way to the device", partial(check_usable_after_discard, kind, UNDEFINED))
    test.add(f"discards {kind} on the way to the host", partial(check_usable_after_discard, kind, UNDEFINED | HOST))


@test.case("discards only the counted objects")
def check_uncounted_object(cl):
    counted, uncounted = ModeledBuffer(cl), ModeledBuffer(cl)
    uncounted.overwrite_in_kernel()
    cl.clEnqueueMigrateMemObjects(cl.queue, 1, [counted.handle, uncounted.handle], UNDEFINED)
    uncounted.check_content()


@test.case("carries the content between devices")
def check_migration_between_devices(cl):
    devices, model = create_two_sub_devices(cl), cl.data(SIZE)
    context = cl.clCreateContext(None, 2, devices)
    queues = [cl.clCreateCommandQueue(context, device) for device in devices]
    buffer = cl.clCreateBuffer(context, CL.MEM_COPY_HOST_PTR, SIZE, model)
    for index, queue in enumerate(queues * 2):
        cl.wait_for_events(cl.enqueue(migrate_objects.name, queue, 1, [buffer], 0))
        cl.check_equal(cl.read(buffer, queue=queue), model, f"the buffer after migration {index}")
        data = model[100 * index : 100 * index + 150] = cl.data(150)
        cl.wait_for_events(cl.enqueue("clEnqueueWriteBuffer", queue, buffer, False, 100 * index, data.size, data))


def replace_last_object(make):
    return lambda cl, args: [args["mem_objects"][0], make(cl)]


add_invalid_value_case(test, migrate_objects, "no objects", num_mem_objects=0)
add_invalid_value_case(test, migrate_objects, "NULL mem_objects", mem_objects=None)
add_invalid_value_case(test, migrate_objects, "an unknown flag", flags=UNKNOWN_FLAG)
test.refuses(migrate_objects, CL.INVALID_MEM_OBJECT, "a NULL object", mem_objects=replace_last_object(lambda cl: None))
test.refuses(
    migrate_objects,
    CL.INVALID_CONTEXT,
    "one object of another context",
    mem_objects=replace_last_object(lambda cl: cl.foreign.buffer(4)),
)
