"""Copies, fills and hints on unified shared memory."""

import itertools
from functools import partial

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules

from ._usm import EXTENSION, KINDS, REQUIRES, allocate_usm, check_content, get_largest_type_size, read_usm, upload_usm

SIZE, OFFSET, LENGTH = 1024, 101, 333

copying = ApiTest("clEnqueueMemcpyINTEL", requires=REQUIRES)
filling = ApiTest("clEnqueueMemFillINTEL", requires=REQUIRES)
migration = ApiTest("clEnqueueMigrateMemINTEL", requires=REQUIRES)
advising = ApiTest("clEnqueueMemAdviseINTEL", requires=REQUIRES)


@call("clEnqueueMemcpyINTEL")
def copy_memory(cl):
    ends = {"dst_ptr": upload_usm(cl, "device", cl.data(SIZE)), "src_ptr": cl.data(SIZE)}
    return ends | {"command_queue": cl.queue, "blocking": True, "size": LENGTH}


def has_content(cl, pointer, expected):
    return np.array_equal(read_usm(cl, "device", pointer, expected.size, cl.create_queue()), expected)


def is_copied(cl, args):
    return has_content(cl, args["dst_ptr"], args["src_ptr"][:LENGTH])


rules.command(copying, copy_memory, CL.COMMAND_MEMCPY_INTEL, has_taken_effect=is_copied)
copying.refuses(copy_memory, CL.INVALID_VALUE, "NULL dst_ptr", dst_ptr=None)
copying.refuses(copy_memory, CL.INVALID_VALUE, "NULL src_ptr", src_ptr=None)
for name, distance in (("the same range", 0), ("the last byte shared", LENGTH - 1), ("the first shared", 1 - LENGTH)):
    copying.refuses(
        copy_memory.with_arguments(dst_ptr=lambda cl, args: args["dst_ptr"] + LENGTH),
        CL.MEM_COPY_OVERLAP,
        name,
        src_ptr=lambda cl, args, distance=distance: args["dst_ptr"] + distance,
    )

for source_kind, target_kind in itertools.product((*KINDS, "system"), repeat=2):

    @copying.case(f"copies from {source_kind} to {target_kind} memory")
    def check_copy(cl, source_kind=source_kind, target_kind=target_kind):
        source_content, expected = cl.data(SIZE), cl.data(SIZE)
        source, target = upload_usm(cl, source_kind, source_content), upload_usm(cl, target_kind, expected)
        cl.clEnqueueMemcpyINTEL(cl.queue, False, target + OFFSET, source + 7, LENGTH)
        expected[OFFSET : OFFSET + LENGTH] = source_content[7 : 7 + LENGTH]
        check_content(cl, target_kind, target, expected)
        check_content(cl, source_kind, source, source_content)


for name, start, end in (("up", 7, 7 + LENGTH), ("down", 7 + LENGTH, 7)):

    @copying.case(f"copies {name} to the adjacent range")
    def check_adjacent_copy(cl, start=start, end=end):
        content = cl.data(SIZE)
        pointer = upload_usm(cl, "device", content)
        cl.clEnqueueMemcpyINTEL(cl.queue, False, pointer + end, pointer + start, LENGTH)
        content[end : end + LENGTH] = content[start : start + LENGTH]
        check_content(cl, "device", pointer, content)


@call("clEnqueueMemFillINTEL")
def fill_memory(cl):
    base_args = {"command_queue": cl.queue, "dst_ptr": upload_usm(cl, "device", cl.data(2 * SIZE))}
    return base_args | {"pattern": cl.data(256), "pattern_size": 8, "size": 768}


def is_filled(cl, args):
    return has_content(cl, args["dst_ptr"], np.resize(args["pattern"][:8], 768))


def make_pointer_aligner(size):
    return lambda cl, args: args["dst_ptr"] + -args["dst_ptr"] % size


rules.command(filling, fill_memory, CL.COMMAND_MEMFILL_INTEL, has_taken_effect=is_filled)
for name, changes in {
    "NULL dst_ptr": {"dst_ptr": None},
    "a misaligned dst_ptr": {"dst_ptr": lambda cl, args: args["dst_ptr"] + 4},
    "NULL pattern": {"pattern": None},
    "a pattern of 0 bytes": {"pattern_size": 0},
    "a pattern of 12 bytes": {"pattern_size": 12, "dst_ptr": make_pointer_aligner(48)},
    "a pattern of 256 bytes": {"pattern_size": 256, "dst_ptr": make_pointer_aligner(256)},
    "a size with part of a pattern": {"size": 772},
}.items():
    filling.refuses(fill_memory, CL.INVALID_VALUE, name, **changes)

for kind in KINDS:

    @filling.case(f"fills {kind} memory with patterns of each size")
    def check_patterns(cl, kind=kind):
        for size in (1 << power for power in range(get_largest_type_size(cl).bit_length())):
            content, pattern = cl.data(9 * size), cl.data(size)
            pointer = upload_usm(cl, kind, content)
            cl.clEnqueueMemFillINTEL(cl.queue, pointer + 3 * size, pattern, size, 5 * size)
            content[3 * size : 8 * size] = np.tile(pattern, 5)
            check_content(cl, kind, pointer, content)


@filling.case("copies the pattern")
def check_pattern_copied(cl):
    args, blocking_event = fill_memory.make_arguments(cl), cl.user_event()
    expected = np.resize(args["pattern"][:8], 768)
    cl.promptly(partial(cl.enqueue, fill_memory.name, **args, wait_for=[blocking_event]))
    args["pattern"] ^= 0xFF
    cl.clSetUserEventStatus(blocking_event, CL.COMPLETE)
    check_content(cl, "device", args["dst_ptr"], expected)


@call("clEnqueueMigrateMemINTEL")
def migrate_memory(cl):
    pointer = allocate_usm(cl, "shared", SIZE)
    return {"command_queue": cl.queue, "ptr": pointer, "size": SIZE, "flags": CL.MIGRATE_MEM_OBJECT_HOST}


rules.command(migration, migrate_memory, CL.COMMAND_MIGRATEMEM_INTEL)
migration.refuses(migrate_memory, CL.INVALID_VALUE, "an unknown flag", flags=1 << 30)


def check_migration(flags, cl):
    if not flags:
        cl.require_revision(EXTENSION, "1.2.0")
    content = cl.data(SIZE)
    pointer = upload_usm(cl, "shared", content)
    cl.clEnqueueMigrateMemINTEL(cl.queue, pointer, SIZE, flags)
    check_content(cl, "shared", pointer, content)


migration.add("keeps the data on the way to the host", partial(check_migration, CL.MIGRATE_MEM_OBJECT_HOST))
migration.add("keeps the data on the way to the device", partial(check_migration, 0))


@call("clEnqueueMemAdviseINTEL")
def advise_memory(cl):
    """The extension defines no advice, so no call is certain to be valid."""
    return {
        "command_queue": cl.queue,
        "ptr": allocate_usm(cl, "shared", SIZE),
        "size": SIZE,
        "advice": rules.INVALID_ENUM,
    }


advising.refuses(advise_memory, CL.INVALID_VALUE, "unknown advice")
advising.refuses(advise_memory, [CL.INVALID_COMMAND_QUEUE, CL.INVALID_VALUE], "NULL command_queue", command_queue=None)
advising.refuses(
    advise_memory,
    [CL.INVALID_EVENT_WAIT_LIST, CL.INVALID_VALUE],
    "a count without a wait list",
    num_events_in_wait_list=1,
)
