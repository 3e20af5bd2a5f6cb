"""Creating and querying pipes."""

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules

from ._device import get_reported_version
from ._kernel import (
    HANDLE_SIZE,
    create_zero_buffer,
    enqueue_kernel,
    generate_words,
    get_language_option,
    make_handle_array,
)

create = ApiTest("clCreatePipe")
pipe_info = ApiTest("clGetPipeInfo")

PACKET_SIZE, MAX_PACKETS = 12, 37
SOURCE = """
typedef struct { uint words[3]; } Packet;

kernel void produce(write_only pipe Packet out, global const Packet *packets, uint count, global uint *moved) {
    for (uint i = 0; i < count; i++) {
        Packet packet = packets[i];
        *moved += write_pipe(out, &packet) == 0;
    }
}

kernel void consume(read_only pipe Packet in, global Packet *packets, uint count, global uint *moved) {
    for (uint i = 0; i < count; i++) {
        Packet packet;
        if (read_pipe(in, &packet) == 0)
            packets[(*moved)++] = packet;
    }
}
"""


def has_pipes(cl):
    cl.require(version="2.0")
    return get_reported_version(cl) < (3, 0) or cl.get(cl.device, "CL_DEVICE_PIPE_SUPPORT")


@call("clCreatePipe")
def create_default_pipe(cl):
    if not has_pipes(cl):
        cl.skip("the device has no pipes")
    return {"context": cl.context, "pipe_packet_size": PACKET_SIZE, "pipe_max_packets": MAX_PACKETS}


def create_pipe(cl, **changes):
    return cl.clCreatePipe(**create_default_pipe.make_arguments(cl, changes))


def get_max_packet_size(cl):
    return cl.get(cl.device, "CL_DEVICE_PIPE_MAX_PACKET_SIZE")


def transfer_packets(cl, name, pipe, packets, count):
    """Run the kernel `produce` or `consume` for `count` packets, and return the number that it transferred."""
    transfer_count = create_zero_buffer(cl, 1)
    enqueue_kernel(
        cl, cl.kernel(SOURCE, name, pipe, packets, np.uint32(count), transfer_count, options=get_language_option(cl))
    )
    return cl.read(transfer_count, np.uint32)[0]


rules.basics(create, create_default_pipe)
for name in ("READ_ONLY", "WRITE_ONLY", "USE_HOST_PTR", "ALLOC_HOST_PTR", "COPY_HOST_PTR", "HOST_READ_ONLY"):
    create.refuses(create_default_pipe, CL.INVALID_VALUE, f"CL_MEM_{name}", flags=getattr(CL, f"MEM_{name}"))
create.refuses(create_default_pipe, CL.INVALID_VALUE, "an unknown flag", flags=1 << 62)
create.refuses(create_default_pipe, CL.INVALID_VALUE, "a property", properties=[rules.INVALID_ENUM, 1, 0])
create.refuses(create_default_pipe, CL.INVALID_PIPE_SIZE, "a packet size of 0", pipe_packet_size=0)
create.refuses(create_default_pipe, CL.INVALID_PIPE_SIZE, "0 packets", pipe_max_packets=0)


@create.case("CL_INVALID_PIPE_SIZE for a packet one byte too large")
def check_oversized_packet(cl):
    args = create_default_pipe.make_arguments(
        cl, {"pipe_packet_size": get_max_packet_size(cl) + 1, "pipe_max_packets": 1}
    )
    if args["pipe_packet_size"] >= 2**32:
        cl.skip("no packet size is too large")
    cl.expect(CL.INVALID_PIPE_SIZE, "clCreatePipe", **args)


@create.case("CL_INVALID_OPERATION without pipes")
def check_unsupported(cl):
    if has_pipes(cl):
        cl.skip("the device has pipes")
    cl.expect(CL.INVALID_OPERATION, "clCreatePipe", cl.context, 0, PACKET_SIZE, MAX_PACKETS)


for name, flags in {
    "CL_MEM_READ_WRITE": CL.MEM_READ_WRITE,
    "CL_MEM_HOST_NO_ACCESS": CL.MEM_HOST_NO_ACCESS,
    "both flags": CL.MEM_READ_WRITE | CL.MEM_HOST_NO_ACCESS,
}.items():

    @create.case(f"accepts {name}")
    def check_flags(cl, flags=flags):
        actual = cl.get(create_pipe(cl, flags=flags), "CL_MEM_FLAGS")
        cl.check(actual & flags == flags, f"CL_MEM_FLAGS is {actual:#x}, which lacks some of {flags:#x}")


@create.case("accepts a large packet")
def check_large_packet(cl):
    size = min(get_max_packet_size(cl), 1 << 20)
    pipe = create_pipe(cl, pipe_packet_size=size, pipe_max_packets=1)
    cl.check_equal(cl.get(pipe, "CL_PIPE_PACKET_SIZE"), size, "CL_PIPE_PACKET_SIZE")


@create.case("gives a memory object of its context")
def check_memory_object(cl):
    pipe = create_pipe(cl)
    cl.check_equal(cl.get(pipe, "CL_MEM_TYPE"), CL.MEM_OBJECT_PIPE, "CL_MEM_TYPE")
    cl.check_equal(cl.get(pipe, "CL_MEM_CONTEXT"), cl.context, "CL_MEM_CONTEXT")


def check_round_trip(cl, pipe, count):
    sent, received = generate_words(cl, 3 * count), create_zero_buffer(cl, 3 * count)
    cl.check_equal(transfer_packets(cl, "produce", pipe, cl.buffer(sent), count), count, "the packets written")
    cl.check_equal(transfer_packets(cl, "consume", pipe, received, count), count, "the packets read")
    cl.check_equal(cl.read(received, np.uint32), sent, "the packets")


@create.case("starts empty")
def check_initially_empty(cl):
    cl.check_equal(
        transfer_packets(cl, "consume", create_pipe(cl), create_zero_buffer(cl, 3), 1), 0, "the packets read"
    )


@create.case("carries its capacity in order between kernels")
def check_packet_order(cl):
    pipe = create_pipe(cl)
    for count in (5, MAX_PACKETS):
        check_round_trip(cl, pipe, count)


@create.case("still works after a read that found it empty")
def check_use_after_empty_read(cl):
    pipe = create_pipe(cl)
    check_round_trip(cl, pipe, 5)
    cl.check_equal(
        transfer_packets(cl, "consume", pipe, create_zero_buffer(cl, 3), 1), 0, "the packets read from the empty pipe"
    )
    check_round_trip(cl, pipe, 5)


# Before 3.1, no error is defined for a valid memory object of the wrong type.
for name, make, version in (("NULL", lambda cl: 0, "2.0"), ("a buffer", create_zero_buffer, "3.1")):

    @create.case(f"clSetKernelArg refuses {name} as a pipe", version=version, features="pipes", spec="5.9.2")
    def check_invalid_pipe_argument(cl, make=make):
        kernel = cl.kernel(SOURCE, "consume", options=get_language_option(cl))
        codes = [CL.INVALID_MEM_OBJECT, CL.INVALID_ARG_VALUE]
        cl.expect(codes, "clSetKernelArg", kernel, 0, HANDLE_SIZE, make_handle_array(make(cl)))


@call("clGetPipeInfo")
def query_packet_size(cl):
    return {"pipe": create_pipe(cl), "param_name": CL.PIPE_PACKET_SIZE}


rules.info(pipe_info, query_packet_size)
for query, expected in {
    "CL_PIPE_PACKET_SIZE": PACKET_SIZE,
    "CL_PIPE_MAX_PACKETS": MAX_PACKETS,
    "CL_PIPE_PROPERTIES": [],
}.items():

    @pipe_info.case(query)
    def check_pipe_query(cl, query=query, expected=expected):
        actual = cl.get(create_pipe(cl), query)
        cl.check(actual == expected, f"{query}: expected {expected}, got {actual}")


@pipe_info.case("CL_INVALID_MEM_OBJECT for a buffer")
def check_buffer_as_pipe(cl):
    """A device without pipes must also return this error."""
    cl.expect(
        CL.INVALID_MEM_OBJECT,
        "clGetPipeInfo",
        create_zero_buffer(cl),
        CL.PIPE_PACKET_SIZE,
        4,
        cl.make_poisoned_array(64),
    )
