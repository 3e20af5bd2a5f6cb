"""Mapping and unmapping buffers."""

from functools import partial

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.host_memory import view_bytes

from ._buffers import (
    BUFFER_KINDS,
    KERNEL_ACCESS,
    LENGTH,
    OFFSET,
    SIZE,
    UNKNOWN_FLAG,
    ModeledBuffer,
    add_host_access_rules,
    add_invalid_value_case,
    add_range_rules,
    create_sub_buffer,
    get_base_alignment,
    get_flag_requirements,
    parse_mem_flags,
)

READ, WRITE, INVALIDATE = CL.MAP_READ, CL.MAP_WRITE, CL.MAP_WRITE_INVALIDATE_REGION
MODES = {"reading": READ, "writing": WRITE, "reading and writing": READ | WRITE, "overwriting": INVALIDATE}
RANGE = slice(OFFSET, OFFSET + LENGTH)
UNRELATED = np.zeros(SIZE, np.uint8)
SINCE_1_2 = {"version": "1.2"}

mapping = ApiTest("clEnqueueMapBuffer")
unmapping = ApiTest("clEnqueueUnmapMemObject")


def map_range(cl, buffer, flags, offset=OFFSET, size=LENGTH):
    return view_bytes(cl.clEnqueueMapBuffer(cl.queue, buffer, True, flags, offset, size), size)


def unmap_view(cl, buffer, view):
    cl.clEnqueueUnmapMemObject(cl.queue, buffer, view.ctypes.data)


@call("clEnqueueMapBuffer")
def map_buffer(cl):
    base_args = {"command_queue": cl.queue, "buffer": cl.buffer(SIZE), "offset": OFFSET, "size": LENGTH}
    return base_args | {"blocking_map": True, "map_flags": READ}


@call("clEnqueueUnmapMemObject")
def unmap_buffer(cl):
    buffer = cl.buffer(SIZE)
    return {"command_queue": cl.queue, "memobj": buffer, "mapped_ptr": map_range(cl, buffer, WRITE).ctypes.data}


rules.command(mapping, map_buffer, CL.COMMAND_MAP_BUFFER, foreign=["buffer"])
rules.command(unmapping, unmap_buffer, CL.COMMAND_UNMAP_MEM_OBJECT, foreign=["command_queue"])


def check_ranges(cl, mode, **options):
    buffer = ModeledBuffer(cl, **options)
    for offset, size in ((OFFSET, LENGTH), (SIZE - 1, 1), (0, SIZE)):
        view, model = map_range(cl, buffer.handle, mode, offset, size), buffer.model[offset : offset + size]
        if mode != INVALIDATE:
            cl.check_equal(view.copy(), model, f"the mapping of {size} bytes at {offset}")
        if mode != READ:
            # A mapping that is not invalidated keeps the bytes that the host does not write.
            written = slice(None, None, 1 if mode == INVALIDATE else 2)
            view[written] = model[written] = ~model[written]
        unmap_view(cl, buffer.handle, view)
        buffer.check_content(f"the buffer after unmapping {size} bytes at {offset}")


def check_map_between_kernels(kind, cl):
    buffer = ModeledBuffer(cl, kind)
    buffer.overwrite_in_kernel()
    view = map_range(cl, buffer.handle, READ | WRITE)
    cl.check_equal(view.copy(), buffer.model[RANGE], "the mapping")
    view[:] = buffer.model[RANGE] = cl.data(LENGTH)
    unmap_view(cl, buffer.handle, view)
    buffer.check_in_kernel()


def check_host_ptr_mapping(kind, cl):
    buffer = ModeledBuffer(cl, kind)
    buffer.overwrite_in_kernel()
    pointer = map_range(cl, buffer.handle, READ).ctypes.data
    cl.check_equal(pointer - buffer.host.ctypes.data, OFFSET, "the pointer's distance from host_ptr")
    cl.check_equal(buffer.host[RANGE], buffer.model[RANGE], "the mapped range of host_ptr")


for kind in BUFFER_KINDS:
    for purpose, mode in MODES.items():
        version = "1.2" if mode == INVALIDATE else None
        mapping.add(f"maps {kind} for {purpose}", partial(check_ranges, mode=mode, kind=kind), version=version)
    mapping.add(f"maps {kind} between kernels", partial(check_map_between_kernels, kind))
    if "host_ptr" in kind:
        mapping.add(f"maps {kind} in place", partial(check_host_ptr_mapping, kind))
for name, purpose in (
    *((name, "reading and writing") for name in KERNEL_ACCESS[1:]),
    ("HOST_READ_ONLY", "reading"),
    ("HOST_WRITE_ONLY", "writing"),
    ("HOST_WRITE_ONLY", "overwriting"),
):
    body = partial(check_ranges, mode=MODES[purpose], flags=parse_mem_flags(name))
    mapping.add(f"allows {purpose} with {name}", body, **get_flag_requirements(name))


@mapping.case("shows the data of when it runs", version="1.1")
def check_deferred_map(cl):
    """The call returns the pointer before the write whose data the mapping must contain."""
    buffer, data, user_event = cl.buffer(SIZE), cl.data(SIZE), cl.user_event()
    cl.promptly(
        lambda: cl.enqueue("clEnqueueWriteBuffer", cl.queue, buffer, False, 0, SIZE, data, wait_for=[user_event])
    )
    pointer = cl.promptly(lambda: cl.clEnqueueMapBuffer(cl.queue, buffer, False, READ, OFFSET, LENGTH))
    cl.clSetUserEventStatus(user_event, CL.COMPLETE)
    cl.promptly(lambda: cl.clFinish(cl.queue))
    cl.check_equal(view_bytes(pointer, LENGTH).copy(), data[RANGE], "the mapping")


@mapping.case("maps overlapping ranges for reading")
def check_overlapping_reads(cl):
    buffer = ModeledBuffer(cl)
    views = [(offset, map_range(cl, buffer.handle, READ, offset)) for offset in (OFFSET, OFFSET + 50, OFFSET, 0)]
    while views:
        for offset, view in views:
            cl.check_equal(view.copy(), buffer.model[offset : offset + LENGTH], f"the mapping at {offset}")
        unmap_view(cl, buffer.handle, views.pop(0)[1])
        cl.clFinish(cl.queue)


@mapping.case("maps adjacent ranges for writing")
def check_adjacent_writes(cl):
    buffer = ModeledBuffer(cl)
    views = [(offset, map_range(cl, buffer.handle, WRITE, offset)) for offset in (LENGTH, 0, 2 * LENGTH)]
    for offset, view in views:
        view[:] = buffer.model[offset : offset + LENGTH] = cl.data(LENGTH)
    for _, view in views:
        unmap_view(cl, buffer.handle, view)
    buffer.check_content()


@mapping.case("lets commands read a range that is mapped for reading")
def check_commands_during_read_map(cl):
    buffer = ModeledBuffer(cl)
    view = map_range(cl, buffer.handle, READ)
    buffer.check_content()
    buffer.check_in_kernel()
    cl.check_equal(view.copy(), buffer.model[RANGE], "the mapping")


@mapping.case("gives a pointer that transfers can use")
def check_transfers_through_mapping(cl):
    source, staging, target = ModeledBuffer(cl), ModeledBuffer(cl, "a host-accessible buffer"), ModeledBuffer(cl)
    view = map_range(cl, staging.handle, READ | WRITE)
    cl.clEnqueueReadBuffer(cl.queue, source.handle, True, 0, LENGTH, view)
    cl.clEnqueueWriteBuffer(cl.queue, target.handle, True, 5, LENGTH, view)
    unmap_view(cl, staging.handle, view)
    staging.model[RANGE] = target.model[5 : 5 + LENGTH] = source.model[:LENGTH]
    staging.check_content("the mapped buffer")
    target.check_content("the buffer that was written from the mapping")


add_range_rules(mapping, map_buffer)
add_invalid_value_case(mapping, map_buffer, "size 0", SINCE_1_2, size=0)
add_invalid_value_case(mapping, map_buffer, "an unknown flag", map_flags=READ | UNKNOWN_FLAG)
for purpose in ("reading", "writing"):
    add_invalid_value_case(
        mapping, map_buffer, f"{purpose} with invalidation", SINCE_1_2, map_flags=MODES[purpose] | INVALIDATE
    )
for purpose, forbidding_flag in (
    ("reading", "HOST_WRITE_ONLY"),
    ("writing", "HOST_READ_ONLY"),
    ("overwriting", "HOST_READ_ONLY"),
):
    add_host_access_rules(mapping, map_buffer.with_arguments(map_flags=MODES[purpose]), forbidding_flag, f"{purpose} ")


@mapping.case("CL_INVALID_OPERATION for overlapping ranges for writing", **SINCE_1_2)
def check_overlapping_writes(cl):
    buffer = cl.buffer(SIZE)
    map_range(cl, buffer, WRITE)
    cl.expect(CL.INVALID_OPERATION, map_buffer.name, cl.queue, buffer, True, WRITE, OFFSET + LENGTH - 1, LENGTH)


@mapping.case("CL_INVALID_OPERATION for writing a range through a sub-buffer too", **SINCE_1_2)
def check_overlapping_sub_buffer_write(cl):
    alignment = get_base_alignment(cl)
    parent = cl.buffer(2 * alignment)
    child = create_sub_buffer(cl, parent, alignment, alignment)
    map_range(cl, parent, WRITE, alignment, alignment)
    cl.expect(CL.INVALID_OPERATION, map_buffer.name, cl.queue, child, True, WRITE, 0, alignment)


@unmapping.case("publishes the writes on another queue")
def check_unmap_on_other_queue(cl):
    buffer = ModeledBuffer(cl)
    view = map_range(cl, buffer.handle, WRITE)
    view[:] = buffer.model[RANGE] = cl.data(LENGTH)
    cl.wait_for_events(cl.enqueue(unmap_buffer.name, cl.create_queue(), buffer.handle, view.ctypes.data))
    buffer.check_content()


for name, pointer in {
    "NULL mapped_ptr": None,
    "unrelated host memory": UNRELATED.ctypes.data,
    "a pointer into the mapping": lambda cl, args: args["mapped_ptr"] + 1,
    "the mapping of another buffer": lambda cl, args: unmap_buffer.make_arguments(cl)["mapped_ptr"],
}.items():
    unmapping.refuses(unmap_buffer, CL.INVALID_VALUE, name, mapped_ptr=pointer)


@unmapping.case("CL_INVALID_VALUE for a range that is no longer mapped")
def check_second_unmap(cl):
    """The pointer is inside host_ptr, so the memory is still valid."""
    buffer = ModeledBuffer(cl, "a buffer on host_ptr")
    view = map_range(cl, buffer.handle, READ)
    unmap_view(cl, buffer.handle, view)
    cl.clFinish(cl.queue)
    cl.expect(CL.INVALID_VALUE, unmap_buffer.name, cl.queue, buffer.handle, view.ctypes.data)


# No pointer is a mapping of a pipe, so both conditions hold.
unmapping.refuses(
    unmap_buffer,
    [CL.INVALID_MEM_OBJECT, CL.INVALID_VALUE],
    "a pipe",
    {"version": "2.0", "features": "pipes"},
    memobj=lambda cl, args: cl.clCreatePipe(cl.context, 0, 4, 16),
)
