"""Kernels, events and memory objects in a context of several devices or sub-devices (API 4.3, 5.5.4 and 5.11)."""

from functools import partial

import numpy as np
from piglit_cl.api.bundled_tests.api import sub_device
from piglit_cl.api.bundled_tests.api._events import check_not_started, flush_and_pause, set_complete

from piglit_cl import Requires
from piglit_cl.api import CL, ApiTest
from piglit_cl.testing.devices import create_sub_devices, find_two_devices, list_devices

from ._hash_kernels import SOURCE, WORD_COUNT, compute_expected_hash, create_buffer, enqueue_hash_update, generate_words

MIGRATION_FLAGS = (0, CL.MIGRATE_MEM_OBJECT_HOST, CL.MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED)
#: A partition into more sub-devices is tested on its first and last ones.
MAX_DEVICE_COUNT = 8
IMAGE_SOURCE = """
kernel void increment(read_only image2d_t source, write_only image2d_t target)
{
    const sampler_t sampler = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
    int2 position = (int2)(get_global_id(0), get_global_id(1));
    write_imageui(target, position, read_imageui(source, sampler, position) + 1);
}
"""

test = ApiTest("Several devices", requires=Requires(features="compiler"))


def create_queues_and_program(cl, devices, source=SOURCE, properties=0):
    """Return a context of `devices`, a queue on each with those of `properties` that it supports, and a program."""
    context = cl.clCreateContext(None, len(devices), devices)
    program = cl.clCreateProgramWithSource(context, 1, [source])
    cl.clBuildProgram(program, len(devices), devices, "")
    supported = [properties & cl.get(device, "CL_DEVICE_QUEUE_PROPERTIES") for device in devices]
    return context, [cl.clCreateCommandQueue(context, *pair) for pair in zip(devices, supported)], program


def check_buffer_chain(get_devices, cl):
    """Each device updates one buffer twice, after the previous device."""
    devices = get_devices(cl)
    if len(devices) > MAX_DEVICE_COUNT:
        devices = devices[: MAX_DEVICE_COUNT // 2] + devices[-MAX_DEVICE_COUNT // 2 :]
    context, queues, program = create_queues_and_program(cl, devices)
    values, wait_for = generate_words(cl), []
    buffer = create_buffer(cl, context, values)
    for key, queue in enumerate(2 * queues):
        wait_for = [enqueue_hash_update(cl, queue, program, buffer, key, wait_for)]
        cl.flush(queue)
    cl.wait_for_events(*wait_for)
    expected = compute_expected_hash(values, *range(2 * len(queues)))
    cl.check_equal(cl.read(buffer, np.uint32, queues[0]), expected, "the buffer")


def list_root_devices(cl):
    queries = "CL_DEVICE_AVAILABLE", "CL_DEVICE_COMPILER_AVAILABLE"
    devices = [each for each in list_devices(cl, CL.DEVICE_TYPE_ALL) if all(cl.get(each, query) for query in queries)]
    return devices if len(devices) > 1 else cl.skip("needs a platform with two devices")


def partition_device(make_properties, cl):
    return create_sub_devices(cl, make_properties(cl))


def partition_recursively(cl):
    """Halve the first sub-device until it cannot be partitioned. Return the sub-devices that are not partitioned."""
    device, leaves = cl.device, []
    while sub_device.supports_partition(cl, sub_device.EQUALLY, device):
        unit_count = sub_device.get_unit_count(cl, device)
        if min(unit_count, cl.get(device, "CL_DEVICE_PARTITION_MAX_SUB_DEVICES")) < 2:
            break
        device, *siblings = create_sub_devices(cl, [sub_device.EQUALLY, unit_count // 2, 0], device)
        leaves += siblings
    if len(leaves) < 2:
        cl.skip("needs a sub-device that can be partitioned equally")
    return [device, *leaves]


PARTITIONS = {
    "an equal partition": sub_device.make_equal_partition,
    "a partition by counts": sub_device.make_counts_partition,
    **{
        f"a partition by {name}": partial(sub_device.make_domain_partition, domain=domain)
        for name, domain in sub_device.DOMAIN_BITS.items()
    },
}
DEVICE_LISTS = {
    "the platform": list_root_devices,
    **{name: partial(partition_device, make_properties) for name, make_properties in PARTITIONS.items()},
    "a recursive partition": partition_recursively,
}
for name, get_devices in DEVICE_LISTS.items():
    test.add(f"kernels share a buffer on each device of {name}", partial(check_buffer_chain, get_devices), spec="4.3")


def enqueue_dependency(cl, entry_point, producer_queue, consumer_queue, event):
    """Order the next command of `consumer_queue` after `event` with `entry_point`. Return that command's wait list."""
    if entry_point == "clEnqueueMarkerWithWaitList":
        return [cl.enqueue(entry_point, producer_queue)]
    if entry_point == "clEnqueueBarrierWithWaitList":
        cl.enqueue(entry_point, consumer_queue, wait_for=[event])
        return []
    return [event]


def check_event_order(entry_point, cl):
    """Kernels alternate between two devices, in out-of-order queues if possible. A user event blocks the first."""
    devices, out_of_order = find_two_devices(cl, needs_compiler=True), CL.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
    context, queues, program = create_queues_and_program(cl, devices, properties=out_of_order)
    values, user_event = generate_words(cl), cl.clCreateUserEvent(context)
    buffer = create_buffer(cl, context, values)
    events = [enqueue_hash_update(cl, queues[0], program, buffer, 0, [user_event])]
    for key in range(1, 6):
        producer_queue, consumer_queue = queues[1 - key % 2], queues[key % 2]
        wait_for = enqueue_dependency(cl, entry_point, producer_queue, consumer_queue, events[-1])
        cl.flush(producer_queue)
        events.append(enqueue_hash_update(cl, consumer_queue, program, buffer, key, wait_for))
    flush_and_pause(cl, *queues)
    for index, event in enumerate(events):
        check_not_started(cl, event, f"kernel {index}")
    set_complete(cl, user_event)
    cl.flush(*queues)
    cl.wait_for_events(*events)
    cl.check_equal(cl.read(buffer, np.uint32, queues[0]), compute_expected_hash(values, *range(6)), "the buffer")


for name, entry_point, version in (
    ("a wait list", None, "1.1"),
    ("a marker", "clEnqueueMarkerWithWaitList", "1.2"),
    ("a barrier", "clEnqueueBarrierWithWaitList", "1.2"),
):
    test.add(f"{name} orders two devices", partial(check_event_order, entry_point), spec="5.11", version=version)


@test.case("two devices write disjoint sub-buffers", spec="5.2.1", version="1.1")
def check_disjoint_sub_buffers(cl):
    devices = find_two_devices(cl, needs_compiler=True)
    context, queues, program = create_queues_and_program(cl, devices)
    alignment = max(cl.get(device, "CL_DEVICE_MEM_BASE_ADDR_ALIGN") for device in devices) // 32
    row_length = WORD_COUNT + -WORD_COUNT % alignment
    rows = generate_words(cl, 4 * row_length).reshape(4, row_length)
    parent = create_buffer(cl, context, rows)
    regions = [np.uintp([index * rows[0].nbytes, 4 * WORD_COUNT]) for index in range(len(rows))]
    sub_buffers = [cl.clCreateSubBuffer(parent, 0, CL.BUFFER_CREATE_TYPE_REGION, region) for region in regions]
    for phase in range(2):
        events = []
        for index, sub_buffer in enumerate(sub_buffers):
            queue, values = queues[(index + phase) % 2], generate_words(cl)
            if index >= 2:
                cl.clEnqueueWriteBuffer(queue, sub_buffer, True, 0, values.nbytes, values)
                rows[index, :WORD_COUNT] = values
            events.append(enqueue_hash_update(cl, queue, program, sub_buffer, index))
            rows[index, :WORD_COUNT] = compute_expected_hash(rows[index, :WORD_COUNT], index)
        cl.wait_for_events(*events)
        cl.check_equal(cl.read(parent, np.uint32, queues[phase]), rows.ravel(), f"the parent after phase {phase}")


def migrate_objects(cl, queue, objects, flags):
    cl.wait_for_events(cl.enqueue("clEnqueueMigrateMemObjects", queue, len(objects), objects, flags))


@test.case("kernels use migrated buffers", spec="5.5.4", version="1.2")
def check_buffer_migration(cl):
    """The objects migrate to one device, and then a kernel on each device uses one of them."""
    context, queues, program = create_queues_and_program(cl, find_two_devices(cl, needs_compiler=True))
    contents = [generate_words(cl) for _ in queues]
    buffers = [create_buffer(cl, context, values) for values in contents]
    for key, flags in enumerate(2 * MIGRATION_FLAGS):
        migrate_objects(cl, queues[key % 2], buffers, flags)
        for index, (queue, buffer) in enumerate(zip(queues, buffers)):
            if flags == CL.MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED:
                cl.clEnqueueWriteBuffer(queue, buffer, True, 0, contents[index].nbytes, contents[index])
            cl.wait_for_events(enqueue_hash_update(cl, queue, program, buffer, key))
            contents[index] = compute_expected_hash(contents[index], key)
        if flags == CL.MIGRATE_MEM_OBJECT_HOST:
            for buffer, expected in zip(buffers, contents):
                cl.check_equal(cl.read(buffer, np.uint32, queues[0]), expected, f"the buffer after migration {key}")


@test.case("kernels use migrated images", spec="5.5.4", version="1.2", features="images")
def check_image_migration(cl):
    """Each kernel reads the image that the previous one wrote. Only its target is migrated with undefined content."""
    devices, size = find_two_devices(cl, needs_compiler=True), [13, 7]
    if not cl.get(devices[1], "CL_DEVICE_IMAGE_SUPPORT"):
        cl.skip("needs two devices with images")
    context, queues, program = create_queues_and_program(cl, devices, IMAGE_SOURCE)
    pixels, image_format = generate_words(cl, 4 * size[0] * size[1]), np.uint32([CL.RGBA, CL.UNSIGNED_INT32])
    images = [cl.clCreateImage2D(context, CL.MEM_COPY_HOST_PTR, image_format, *size, 0, pixels) for _ in queues]
    for index, flags in enumerate(2 * MIGRATION_FLAGS):
        is_discarded, queue = flags == CL.MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, queues[index % 2]
        migrate_objects(cl, queue, images[is_discarded:], flags)
        cl.wait_for_events(cl.enqueue_kernel(program, "increment", *images, global_size=size, queue=queue))
        images.reverse()
    actual = cl.make_poisoned_array(pixels.nbytes).view(np.uint32)
    cl.clEnqueueReadImage(queues[0], images[0], True, [0, 0, 0], [*size, 1], 0, 0, actual)
    cl.check_equal(actual, pixels + np.uint32(2 * len(MIGRATION_FLAGS)), "the last kernel's image")
