"""Reading and writing buffers."""

from functools import partial

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules

from ._buffers import (
    BUFFER_KINDS,
    KERNEL_ACCESS,
    LENGTH,
    OFFSET,
    SIZE,
    ModeledBuffer,
    add_host_access_rules,
    add_range_rules,
    get_flag_requirements,
    parse_mem_flags,
)

#: (offset, size) of an interior range, the first byte, the last byte and the whole buffer.
RANGES = ((OFFSET, LENGTH), (0, 1), (SIZE - 1, 1), (0, SIZE))
#: The transfer takes long enough to detect a blocking call that returns early.
LARGE_SIZE = 2**20 - 4

transfer = ApiTest("clEnqueueReadBuffer and clEnqueueWriteBuffer")


@call("clEnqueueReadBuffer")
def read_buffer(cl):
    base_args = {"command_queue": cl.queue, "buffer": cl.buffer(SIZE), "offset": OFFSET, "size": LENGTH}
    return base_args | {"blocking_read": True, "ptr": cl.make_poisoned_array(SIZE)}


@call("clEnqueueWriteBuffer")
def write_buffer(cl):
    base_args = {"command_queue": cl.queue, "buffer": cl.buffer(SIZE), "offset": OFFSET, "size": LENGTH}
    return base_args | {"blocking_write": True, "ptr": cl.data(SIZE)}


def is_transferred(cl, args):
    content = cl.read(args["buffer"], queue=cl.create_queue())
    return np.array_equal(content[OFFSET : OFFSET + LENGTH], args["ptr"][:LENGTH])


rules.command(transfer, read_buffer, CL.COMMAND_READ_BUFFER, has_taken_effect=is_transferred, foreign=["buffer"])
rules.command(transfer, write_buffer, CL.COMMAND_WRITE_BUFFER, has_taken_effect=is_transferred, foreign=["buffer"])


def check_read_ranges(cl, **options):
    buffer = ModeledBuffer(cl, **options)
    for offset, size in RANGES:
        host, expected = cl.make_poisoned_array(SIZE + 16), cl.make_poisoned_array(SIZE + 16)
        cl.clEnqueueReadBuffer(cl.queue, buffer.handle, True, offset, size, host[7:])
        expected[7 : 7 + size] = buffer.model[offset : offset + size]
        cl.check_equal(host, expected, f"host memory after reading {size} bytes at {offset}")
    buffer.check_content()


def check_write_ranges(cl, **options):
    buffer = ModeledBuffer(cl, **options)
    for offset, size in RANGES:
        data = cl.data(size + 7)[7:]
        buffer.model[offset : offset + size] = data
        cl.clEnqueueWriteBuffer(cl.queue, buffer.handle, True, offset, size, data)
        buffer.check_content(f"the buffer after writing {size} bytes at {offset}")


def check_zero_size(valid, cl):
    """Some versions reject size 0. In the others, it must transfer nothing."""
    buffer, host = ModeledBuffer(cl), cl.make_poisoned_array(SIZE)
    args = valid.make_arguments(cl, {"buffer": buffer.handle, "size": 0, "ptr": host})
    cl.expect([CL.SUCCESS, CL.INVALID_VALUE], valid.name, **args)
    buffer.check_content()
    cl.check_equal(host, cl.make_poisoned_array(SIZE), "host memory")


for valid, body, allowing_flag, forbidding_flag in (
    (read_buffer, check_read_ranges, "HOST_READ_ONLY", "HOST_WRITE_ONLY"),
    (write_buffer, check_write_ranges, "HOST_WRITE_ONLY", "HOST_READ_ONLY"),
):
    for kind in BUFFER_KINDS:
        transfer.add(f"moves only the range of {kind}", partial(body, kind=kind), of=valid)
    for name in (*KERNEL_ACCESS[1:], allowing_flag):
        transfer.add(
            f"works with {name}", partial(body, flags=parse_mem_flags(name)), of=valid, **get_flag_requirements(name)
        )
    transfer.add("moves nothing for size 0", partial(check_zero_size, valid), of=valid)
    add_range_rules(transfer, valid)
    add_host_access_rules(transfer, valid, forbidding_flag)
    transfer.refuses(valid, CL.INVALID_VALUE, "NULL ptr", ptr=None)


@transfer.case("blocks until earlier commands and the read are done", of=read_buffer)
def check_blocking_read(cl):
    buffer, host = ModeledBuffer(cl, size=LARGE_SIZE), cl.make_poisoned_array(LARGE_SIZE)
    buffer.overwrite_in_kernel()
    cl.clEnqueueReadBuffer(cl.queue, buffer.handle, True, 0, LARGE_SIZE, host)
    cl.check_equal(host[::-1].copy(), buffer.model[::-1], "host memory from its end")


@transfer.case("frees ptr for reuse when it blocks", of=write_buffer)
def check_blocking_write(cl):
    buffer, host = ModeledBuffer(cl, size=LARGE_SIZE), cl.data(LARGE_SIZE)
    buffer.overwrite_in_kernel()
    buffer.model[:] = host
    cl.clEnqueueWriteBuffer(cl.queue, buffer.handle, True, 0, LARGE_SIZE, host)
    host[::-1] = 0
    buffer.check_content()


@transfer.case("keep their order without blocking")
def check_non_blocking_order(cl):
    buffer, reads = ModeledBuffer(cl), []
    for offset, size in RANGES:
        data, host = cl.data(size), cl.make_poisoned_array(SIZE)
        cl.clEnqueueWriteBuffer(cl.queue, buffer.handle, False, offset, size, data)
        cl.clEnqueueReadBuffer(cl.queue, buffer.handle, False, 0, SIZE, host)
        buffer.model[offset : offset + size] = data
        reads.append((host, buffer.model.copy()))
    cl.clFinish(cl.queue)
    for index, (host, expected) in enumerate(reads):
        cl.check_equal(host, expected, f"read {index}")


@transfer.case("updates host_ptr in place", of=read_buffer)
def check_read_into_host_ptr(cl):
    buffer, byte_range = ModeledBuffer(cl, "a buffer on host_ptr"), slice(OFFSET, OFFSET + LENGTH)
    buffer.overwrite_in_kernel()
    cl.clFinish(cl.queue)
    cl.clEnqueueReadBuffer(cl.queue, buffer.handle, True, OFFSET, LENGTH, buffer.host[byte_range])
    cl.check_equal(buffer.host[byte_range], buffer.model[byte_range], "the range of host_ptr")


@transfer.case("publishes host_ptr in place", of=write_buffer)
def check_write_from_host_ptr(cl):
    buffer, byte_range = ModeledBuffer(cl, "a buffer on host_ptr"), slice(OFFSET, OFFSET + LENGTH)
    buffer.check_in_kernel()
    buffer.host[byte_range] = buffer.model[byte_range] = cl.data(LENGTH)
    cl.clEnqueueWriteBuffer(cl.queue, buffer.handle, True, OFFSET, LENGTH, buffer.host[byte_range])
    buffer.check_in_kernel()
