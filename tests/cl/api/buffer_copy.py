"""Copying a range from buffer to buffer."""

from functools import partial

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules

from ._buffers import (
    BUFFER_KINDS,
    HOST_ACCESS,
    KERNEL_ACCESS,
    LENGTH,
    OFFSET,
    SIZE,
    ModeledBuffer,
    add_range_rules,
    create_sub_buffer,
    get_base_alignment,
    get_flag_requirements,
    parse_mem_flags,
)

TARGET_OFFSET = 470

test = ApiTest("clEnqueueCopyBuffer")


@call("clEnqueueCopyBuffer")
def copy_buffer(cl):
    buffers = {"src_buffer": cl.buffer(SIZE), "dst_buffer": cl.buffer(SIZE)}
    return buffers | {"command_queue": cl.queue, "src_offset": OFFSET, "dst_offset": TARGET_OFFSET, "size": LENGTH}


def is_copied(cl, args):
    source, target = (cl.read(args[name], queue=cl.create_queue()) for name in ("src_buffer", "dst_buffer"))
    return np.array_equal(source[OFFSET : OFFSET + LENGTH], target[TARGET_OFFSET : TARGET_OFFSET + LENGTH])


rules.command(
    test, copy_buffer, CL.COMMAND_COPY_BUFFER, has_taken_effect=is_copied, foreign=["src_buffer", "dst_buffer"]
)
add_range_rules(test, copy_buffer, "src_buffer", "src_offset")
add_range_rules(test, copy_buffer, "dst_buffer", "dst_offset")


def check_copy(cl, source, target, source_offset, target_offset, size):
    cl.clEnqueueCopyBuffer(cl.queue, source.handle, target.handle, source_offset, target_offset, size)
    target.model[target_offset : target_offset + size] = source.model[source_offset : source_offset + size]
    target.check_content(f"the target after copying {size} bytes from {source_offset} to {target_offset}")


def check_ranges(cl, source_options, target_options):
    source, target = ModeledBuffer(cl, **source_options), ModeledBuffer(cl, **target_options)
    for source_offset, target_offset, size in (
        (OFFSET, TARGET_OFFSET, LENGTH),
        (0, SIZE - 1, 1),
        (SIZE - 64, 0, 64),
        (0, 0, SIZE),
    ):
        check_copy(cl, source, target, source_offset, target_offset, size)
    source.check_content("the source")


for kind in BUFFER_KINDS:
    test.add(f"copies from {kind}", partial(check_ranges, source_options={"kind": kind}, target_options={}))
for kind in BUFFER_KINDS[1:]:
    test.add(f"copies to {kind}", partial(check_ranges, source_options={}, target_options={"kind": kind}))
for name in KERNEL_ACCESS[1:] + HOST_ACCESS:
    options = {"flags": parse_mem_flags(name)}
    test.add(
        f"ignores {name}",
        partial(check_ranges, source_options=options, target_options=options),
        **get_flag_requirements(name),
    )


@test.case("passes data between kernels")
def check_copy_between_kernels(cl):
    source, target = ModeledBuffer(cl), ModeledBuffer(cl)
    source.overwrite_in_kernel()
    target.overwrite_in_kernel()
    cl.clEnqueueCopyBuffer(cl.queue, source.handle, target.handle, OFFSET, TARGET_OFFSET, LENGTH)
    target.model[TARGET_OFFSET : TARGET_OFFSET + LENGTH] = source.model[OFFSET : OFFSET + LENGTH]
    target.check_in_kernel()


@test.case("copies nothing for size 0")
def check_zero_size(cl):
    target = ModeledBuffer(cl)
    # Some versions reject size 0.
    cl.expect(
        [CL.SUCCESS, CL.INVALID_VALUE],
        copy_buffer.name,
        **copy_buffer.make_arguments(cl, {"dst_buffer": target.handle, "size": 0}),
    )
    target.check_content()


def check_adjacent_range(kind, source_offset, target_offset, cl):
    buffer = ModeledBuffer(cl, kind)
    check_copy(cl, buffer, buffer, source_offset, target_offset, LENGTH)


for kind in ("a buffer", "a sub-buffer"):
    test.add(f"copies to the next range of {kind}", partial(check_adjacent_range, kind, OFFSET, OFFSET + LENGTH))
    test.add(f"copies to the previous range of {kind}", partial(check_adjacent_range, kind, OFFSET + LENGTH, OFFSET))
    same_buffer_call = copy_buffer.with_arguments(
        src_buffer=lambda cl, args, kind=kind: ModeledBuffer(cl, kind).handle,
        dst_buffer=lambda cl, args: args["src_buffer"],
    )
    for name, source_offset, target_offset in (
        ("the same range", OFFSET, OFFSET),
        ("the source's last byte", OFFSET, OFFSET + LENGTH - 1),
        ("the source's first byte", OFFSET + LENGTH - 1, OFFSET),
    ):
        test.refuses(
            same_buffer_call,
            CL.MEM_COPY_OVERLAP,
            f"{name} of {kind}",
            src_offset=source_offset,
            dst_offset=target_offset,
        )


@test.case("copies between sub-buffers of one parent")
def check_copy_between_sub_buffers(cl):
    alignment = get_base_alignment(cl)
    parent = ModeledBuffer(cl, size=3 * alignment)
    source, target = (create_sub_buffer(cl, parent.handle, origin, alignment) for origin in (alignment, 2 * alignment))
    cl.clEnqueueCopyBuffer(cl.queue, source, target, 1, 2, alignment - 3)
    parent.model[2 * alignment + 2 : -1] = parent.model[alignment + 1 : 2 * alignment - 2]
    parent.check_content()


@test.case("CL_MEM_COPY_OVERLAP for overlapping sub-buffers", version="1.1")
def check_overlapping_sub_buffers(cl):
    """The offsets differ, but address the same bytes of the parent."""
    alignment = get_base_alignment(cl)
    parent = cl.buffer(3 * alignment)
    source, target = (create_sub_buffer(cl, parent, origin, 2 * alignment) for origin in (0, alignment))
    cl.expect(CL.MEM_COPY_OVERLAP, copy_buffer.name, cl.queue, source, target, alignment, 0, alignment // 2)
