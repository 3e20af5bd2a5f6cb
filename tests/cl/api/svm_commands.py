"""Commands on shared virtual memory."""

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.host_memory import view_bytes

from ._buffers import add_invalid_value_case
from ._kernel import HANDLE_SIZE
from ._svm import allocate_svm, check_svm_content, read_svm, require_svm, upload_svm

SIZE, OFFSET, LENGTH = 1000, 101, 333
REGION = slice(OFFSET, OFFSET + LENGTH)

memcpy = ApiTest("clEnqueueSVMMemcpy")
mem_fill = ApiTest("clEnqueueSVMMemFill")
mapping = ApiTest("clEnqueueSVMMap and clEnqueueSVMUnmap")
migration = ApiTest("clEnqueueSVMMigrateMem")
freeing = ApiTest("clEnqueueSVMFree")


@call("clEnqueueSVMMemcpy")
def copy_memory(cl):
    ends = {"dst_ptr": upload_svm(cl, cl.data(SIZE)), "src_ptr": cl.data(SIZE)}
    return ends | {"command_queue": cl.queue, "blocking_copy": True, "size": LENGTH}


def is_copied(cl, args):
    return np.array_equal(read_svm(cl, args["dst_ptr"], LENGTH, cl.create_queue()), args["src_ptr"][:LENGTH])


rules.command(memcpy, copy_memory, CL.COMMAND_SVM_MEMCPY, has_taken_effect=is_copied)
memcpy.refuses(copy_memory, CL.INVALID_VALUE, "NULL dst_ptr", dst_ptr=None)
memcpy.refuses(copy_memory, CL.INVALID_VALUE, "NULL src_ptr", src_ptr=None)
for name, distance in (("the same range", 0), ("the last byte shared", LENGTH - 1), ("the first shared", 1 - LENGTH)):
    memcpy.refuses(
        copy_memory.with_arguments(dst_ptr=lambda cl, args: args["dst_ptr"] + LENGTH),
        CL.MEM_COPY_OVERLAP,
        name,
        src_ptr=lambda cl, args, distance=distance: args["dst_ptr"] + distance,
    )

for source in ("host", "SVM"):
    for target in ("host", "SVM"):

        @memcpy.case(f"copies from {source} to {target} memory")
        def check_copy_direction(cl, source=source, target=target):
            require_svm(cl)
            contents = cl.data(SIZE), cl.data(SIZE)
            expected = contents[1].copy()
            expected[REGION] = contents[0][7 : 7 + LENGTH]
            start, end = (
                upload_svm(cl, content) if location == "SVM" else content.ctypes.data
                for location, content in zip((source, target), contents)
            )
            cl.clEnqueueSVMMemcpy(cl.queue, True, end + OFFSET, start + 7, LENGTH)
            cl.check_equal(read_svm(cl, end, SIZE) if target == "SVM" else contents[1], expected, "the target")


for name, start, end in (("up", 7, 7 + LENGTH), ("down", 7 + LENGTH, 7)):

    @memcpy.case(f"copies {name} to the adjacent range")
    def check_adjacent_copy(cl, start=start, end=end):
        content = cl.data(SIZE)
        pointer = upload_svm(cl, content)
        cl.clEnqueueSVMMemcpy(cl.queue, False, pointer + end, pointer + start, LENGTH)
        content[end : end + LENGTH] = content[start : start + LENGTH]
        check_svm_content(cl, pointer, content)


@call("clEnqueueSVMMemFill")
def fill_memory(cl):
    base_args = {"command_queue": cl.queue, "svm_ptr": upload_svm(cl, cl.data(2 * SIZE))}
    return base_args | {"pattern": cl.data(256), "pattern_size": 8, "size": 768}


def is_filled(cl, args):
    return np.array_equal(read_svm(cl, args["svm_ptr"], 768, cl.create_queue()), np.resize(args["pattern"][:8], 768))


def make_pointer_aligner(size):
    return lambda cl, args: args["svm_ptr"] + -args["svm_ptr"] % size


rules.command(mem_fill, fill_memory, CL.COMMAND_SVM_MEMFILL, has_taken_effect=is_filled)
for name, changes in {
    "NULL svm_ptr": {"svm_ptr": None},
    "a misaligned svm_ptr": {"svm_ptr": lambda cl, args: args["svm_ptr"] + 4},
    "NULL pattern": {"pattern": None},
    "a pattern of 0 bytes": {"pattern_size": 0},
    "a pattern of 12 bytes": {"pattern_size": 12, "svm_ptr": make_pointer_aligner(48)},
    "a pattern of 256 bytes": {"pattern_size": 256, "svm_ptr": make_pointer_aligner(256)},
    "a size with part of a pattern": {"size": 772},
}.items():
    mem_fill.refuses(fill_memory, CL.INVALID_VALUE, name, **changes)

for size in (1 << power for power in range(8)):

    @mem_fill.case(f"fills with a pattern of {size} bytes", features="int64" if size == 128 else "")
    def check_fill_pattern(cl, size=size):
        content, pattern = cl.data(9 * size), cl.data(size)
        pointer = upload_svm(cl, content)
        cl.clEnqueueSVMMemFill(cl.queue, pointer + 3 * size, pattern, size, 5 * size)
        content[3 * size : 8 * size] = np.tile(pattern, 5)
        check_svm_content(cl, pointer, content)


@mem_fill.case("copies the pattern")
def check_pattern_copied(cl):
    args, user_event = fill_memory.make_arguments(cl), cl.user_event()
    expected = np.resize(args["pattern"][:8], 768)
    cl.enqueue(fill_memory.name, **args, wait_for=[user_event])
    args["pattern"] ^= 0xFF
    cl.clSetUserEventStatus(user_event, CL.COMPLETE)
    check_svm_content(cl, args["svm_ptr"], expected)


@call("clEnqueueSVMMap")
def map_region(cl):
    base_args = {"command_queue": cl.queue, "svm_ptr": allocate_svm(cl, SIZE), "size": LENGTH}
    return base_args | {"blocking_map": True, "flags": CL.MAP_READ}


@call("clEnqueueSVMUnmap")
def unmap_region(cl):
    args = map_region.make_arguments(cl)
    cl.clEnqueueSVMMap(**args)
    return {"command_queue": cl.queue, "svm_ptr": args["svm_ptr"]}


rules.command(mapping, map_region, CL.COMMAND_SVM_MAP)
rules.command(mapping, unmap_region, CL.COMMAND_SVM_UNMAP)
mapping.refuses(unmap_region, CL.INVALID_VALUE, "NULL svm_ptr", svm_ptr=None)
for name, changes in {
    "NULL svm_ptr": {"svm_ptr": None},
    "a size of 0": {"size": 0},
    "an unknown flag": {"flags": CL.MAP_READ | 1 << 30},
    "invalidating with reading": {"flags": CL.MAP_WRITE_INVALIDATE_REGION | CL.MAP_READ},
    "invalidating with writing": {"flags": CL.MAP_WRITE_INVALIDATE_REGION | CL.MAP_WRITE},
}.items():
    add_invalid_value_case(mapping, map_region, name, **changes)

for name, flags, blocking in (
    ("reading", CL.MAP_READ, True),
    ("writing", CL.MAP_WRITE, True),
    ("both without blocking", CL.MAP_READ | CL.MAP_WRITE, False),
    ("overwriting", CL.MAP_WRITE_INVALIDATE_REGION, True),
):

    @mapping.case(f"maps a region for {name}")
    def check_map_region(cl, flags=flags, blocking=blocking):
        pointer, content, actual = allocate_svm(cl, SIZE), cl.data(SIZE), cl.make_poisoned_array(SIZE)
        cl.clEnqueueSVMMemcpy(cl.queue, False, pointer, content.copy(), SIZE)
        event = cl.enqueue("clEnqueueSVMMap", cl.queue, blocking, flags, pointer + OFFSET, LENGTH)
        if not blocking:
            cl.wait_for_events(event)
        region = view_bytes(pointer + OFFSET, LENGTH)
        if flags != CL.MAP_WRITE_INVALIDATE_REGION:
            cl.check_equal(region.copy(), content[REGION], "the mapped region")
        if flags != CL.MAP_READ:
            region[:] = content[REGION] = cl.data(LENGTH)
        cl.clEnqueueSVMUnmap(cl.queue, pointer + OFFSET)
        cl.clEnqueueSVMMemcpy(cl.queue, True, actual, pointer, SIZE)
        cl.check_equal(actual, content, "the allocation")


@mapping.case("maps two regions at once")
def check_two_mappings(cl):
    content = cl.data(SIZE)
    pointer, starts = upload_svm(cl, content), (OFFSET, OFFSET + LENGTH)
    for start in starts:
        cl.clEnqueueSVMMap(cl.queue, True, CL.MAP_WRITE, pointer + start, LENGTH)
    for start in starts:
        view_bytes(pointer + start, LENGTH)[:] = content[start : start + LENGTH] = cl.data(LENGTH)
        cl.clEnqueueSVMUnmap(cl.queue, pointer + start)
    check_svm_content(cl, pointer, content)


@call("clEnqueueSVMMigrateMem")
def migrate_memory(cl):
    ranges = {"svm_pointers": [allocate_svm(cl, SIZE), allocate_svm(cl, SIZE) + OFFSET], "sizes": [SIZE, LENGTH]}
    return ranges | {"command_queue": cl.queue, "num_svm_pointers": 2}


# Before OpenCL 3.0 the command type is implementation-defined, so it has a subtest of its own.
rules.command(migration, migrate_memory, None)
for name, changes in {
    "a count of 0": {"num_svm_pointers": 0},
    "NULL svm_pointers": {"svm_pointers": None},
    "one byte past the end": {"sizes": [SIZE, SIZE - OFFSET + 1]},
}.items():
    add_invalid_value_case(migration, migrate_memory, name, **changes)
add_invalid_value_case(migration, migrate_memory, "an unknown flag", {"version": "3.1"}, flags=1 << 30)


@migration.case("has its own command type", version="3.0")
def check_migration_command_type(cl):
    event = cl.enqueue(migrate_memory.name, **migrate_memory.make_arguments(cl))
    cl.check_equal(cl.get(event, "CL_EVENT_COMMAND_TYPE"), CL.COMMAND_SVM_MIGRATE_MEM, "CL_EVENT_COMMAND_TYPE")


for name, sizes in (("ranges", [LENGTH, SIZE - OFFSET]), ("sizes of 0", [0, 0]), ("NULL sizes", None)):

    @migration.case(f"keeps the data with {name}")
    def check_migration_keeps_data(cl, sizes=sizes):
        contents = cl.data(SIZE), cl.data(SIZE)
        pointers = [upload_svm(cl, content) for content in contents]
        for flags in (0, CL.MIGRATE_MEM_OBJECT_HOST):
            cl.clEnqueueSVMMigrateMem(cl.queue, 2, [pointer + OFFSET for pointer in pointers], sizes, flags)
            for pointer, content in zip(pointers, contents):
                check_svm_content(cl, pointer, content)


@migration.case("leaves usable memory with undefined content")
def check_migration_discards_data(cl):
    pointer, content = allocate_svm(cl, SIZE), cl.data(SIZE)
    cl.clEnqueueSVMMigrateMem(cl.queue, 1, [pointer], None, CL.MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED)
    cl.clEnqueueSVMMemcpy(cl.queue, True, pointer, content, SIZE)
    check_svm_content(cl, pointer, content)


def create_recording_callback(cl):
    """Return a callback that frees nothing, and records its list of pointers in `results`."""
    return cl.callback("pupp", lambda queue, count, pointers, data: read_pointers(pointers, min(count, 2)))


def read_pointers(pointers, count):
    return view_bytes(pointers, count * HANDLE_SIZE).view(np.uintp).tolist() if pointers else []


@call("clEnqueueSVMFree")
def free_memory(cl):
    pointers = np.array([allocate_svm(cl, SIZE), allocate_svm(cl, SIZE)], np.uintp)
    return {
        "command_queue": cl.queue,
        "num_svm_pointers": 2,
        "svm_pointers": pointers,
        "pfn_free_func": create_recording_callback(cl),
    }


rules.command(freeing, free_memory, CL.COMMAND_SVM_FREE)
freeing.refuses(free_memory, CL.INVALID_VALUE, "pointers with a count of 0", num_svm_pointers=0)
freeing.refuses(free_memory, CL.INVALID_VALUE, "a count without pointers", svm_pointers=None)


@freeing.case("accepts an empty list", version="2.1")
def check_empty_free_list(cl):
    require_svm(cl)
    cl.expect(CL.SUCCESS, free_memory.name, cl.queue, 0, None)


@freeing.case("frees only the listed allocations")
def check_listed_allocations_freed(cl):
    content = cl.data(SIZE)
    first, kept, last = (upload_svm(cl, content) for _ in range(3))
    event = cl.enqueue(free_memory.name, cl.queue, 2, [first, last])
    cl.resources.untrack_handle(first)
    cl.resources.untrack_handle(last)
    cl.wait_for_events(event)
    for _ in range(3):
        upload_svm(cl, cl.data(SIZE))
    check_svm_content(cl, kept, content)


@freeing.case("calls back once with its arguments")
def check_free_callback_arguments(cl):
    args = free_memory.make_arguments(cl, {"user_data": 0x5EED})
    cl.wait_for_events(cl.enqueue(free_memory.name, **args))
    calls = [(queue, count, data) for queue, count, _, data in args["pfn_free_func"].collect_calls()]
    cl.check(calls == [(cl.queue, 2, 0x5EED)], f"expected one call with {(cl.queue, 2, 0x5EED)}, got {calls}")
    cl.check_equal(args["pfn_free_func"].results[0], args["svm_pointers"], "the pointers")


@freeing.case("calls back after its wait list with a copy of the list")
def check_deferred_free_callback(cl):
    args, user_event = free_memory.make_arguments(cl), cl.user_event()
    callback, expected = args["pfn_free_func"], args["svm_pointers"].tolist()
    event = cl.enqueue(free_memory.name, **args, wait_for=[user_event])
    args["svm_pointers"][:] = expected[::-1]
    cl.flush(cl.queue)
    cl.check(not callback.collect_calls(0), "the callback ran while the wait list was incomplete")
    cl.clSetUserEventStatus(user_event, CL.COMPLETE)
    cl.wait_for_events(event)
    cl.check(callback.wait(), "the callback never ran")
    cl.check_equal(callback.results[0], expected, "the pointers")


@freeing.case("leaves the freeing to the callback")
def check_callback_replaces_free(cl):
    content, callback = cl.data(SIZE), create_recording_callback(cl)
    pointer = upload_svm(cl, content)
    cl.wait_for_events(cl.enqueue(free_memory.name, cl.queue, 1, [pointer], callback))
    upload_svm(cl, cl.data(SIZE))
    check_svm_content(cl, pointer, content)


@freeing.case("hands a system pointer to the callback")
def check_system_pointer_callback(cl):
    require_svm(cl, CL.DEVICE_SVM_FINE_GRAIN_SYSTEM)
    host, callback = cl.data(SIZE), create_recording_callback(cl)
    cl.wait_for_events(cl.enqueue(free_memory.name, cl.queue, 1, [host], callback))
    cl.check(callback.wait(), "the callback never ran")
    cl.check_equal(callback.results[0], [host.ctypes.data], "the pointers")
