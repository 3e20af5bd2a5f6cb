"""Filling buffers with a pattern."""

from functools import partial

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules

from ._buffers import (
    BUFFER_KINDS,
    HOST_ACCESS,
    KERNEL_ACCESS,
    SIZE,
    ModeledBuffer,
    add_invalid_value_case,
    add_range_rules,
    parse_mem_flags,
)

PATTERN_SIZE, START, COUNT = 4, 100, 83
RANGE = slice(START, START + COUNT * PATTERN_SIZE)

test = ApiTest("clEnqueueFillBuffer")


@call("clEnqueueFillBuffer")
def fill_buffer(cl):
    base_args = {"command_queue": cl.queue, "buffer": cl.buffer(SIZE), "offset": START, "size": COUNT * PATTERN_SIZE}
    return base_args | {"pattern": cl.data(256), "pattern_size": PATTERN_SIZE}


def is_filled(cl, args):
    content = cl.read(args["buffer"], queue=cl.create_queue())
    return np.array_equal(content[RANGE], np.tile(args["pattern"][:PATTERN_SIZE], COUNT))


def check_fill(cl, pattern_size=PATTERN_SIZE, **options):
    """Fill an interior range, the last element, and the whole buffer."""
    if pattern_size > 64:
        cl.require(features="fp64" if "fp64" in cl.info.features else "int64")
    buffer = ModeledBuffer(cl, size=41 * pattern_size, **options)
    for first, count in ((3, 35), (40, 1), (0, 41)):
        pattern = cl.data(pattern_size)
        cl.clEnqueueFillBuffer(
            cl.queue, buffer.handle, pattern, pattern_size, first * pattern_size, count * pattern_size
        )
        buffer.model[first * pattern_size : (first + count) * pattern_size] = np.tile(pattern, count)
        buffer.check_content(f"the buffer after filling {count} elements from element {first}")


rules.command(test, fill_buffer, CL.COMMAND_FILL_BUFFER, has_taken_effect=is_filled, foreign=["buffer"])
for pattern_size in (1, 2, 4, 8, 16, 32, 64, 128):
    test.add(f"repeats a pattern of size {pattern_size}", partial(check_fill, pattern_size=pattern_size))
for kind in BUFFER_KINDS[1:]:
    test.add(f"fills {kind}", partial(check_fill, pattern_size=16, kind=kind))
for name in KERNEL_ACCESS[1:] + HOST_ACCESS:
    test.add(f"ignores {name}", partial(check_fill, flags=parse_mem_flags(name)))


@test.case("takes a copy of the pattern")
def check_pattern_copied(cl):
    buffer, pattern, user_event = ModeledBuffer(cl), cl.data(PATTERN_SIZE), cl.user_event()
    buffer.model[RANGE] = np.tile(pattern, COUNT)
    args = cl.queue, buffer.handle, pattern, PATTERN_SIZE, START, COUNT * PATTERN_SIZE
    cl.promptly(lambda: cl.enqueue(fill_buffer.name, *args, wait_for=[user_event]))
    pattern[:] = ~pattern
    cl.clSetUserEventStatus(user_event, CL.COMPLETE)
    buffer.check_content()


@test.case("takes effect between kernels")
def check_fill_between_kernels(cl):
    buffer, pattern = ModeledBuffer(cl), cl.data(PATTERN_SIZE)
    buffer.overwrite_in_kernel()
    cl.clEnqueueFillBuffer(cl.queue, buffer.handle, pattern, PATTERN_SIZE, START, COUNT * PATTERN_SIZE)
    buffer.model[RANGE] = np.tile(pattern, COUNT)
    buffer.check_in_kernel()


add_range_rules(test, fill_buffer, "buffer", "offset", PATTERN_SIZE)
test.refuses(fill_buffer, CL.INVALID_VALUE, "NULL pattern", pattern=None)
for pattern_size in (0, 3, 12, 256):
    add_invalid_value_case(
        test,
        fill_buffer,
        f"pattern_size {pattern_size}",
        pattern_size=pattern_size,
        offset=pattern_size,
        size=2 * pattern_size or PATTERN_SIZE,
    )
add_invalid_value_case(test, fill_buffer, "an offset within an element", offset=START + PATTERN_SIZE // 2)
add_invalid_value_case(
    test, fill_buffer, "a size that ends within an element", size=COUNT * PATTERN_SIZE + PATTERN_SIZE // 2
)
