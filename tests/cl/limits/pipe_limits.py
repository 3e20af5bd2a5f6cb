"""Pipes at the device's limits (API 4.2 and 5.4, OpenCL C 6.15.18)."""

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.spec import CL
from piglit_cl.testing.operands import generate_values

from ._arguments import fit_argument_count, render_kernel
from ._memory_budget import KIB, report_reduction, run_within_budget, select_by_depth, skip_if_out_of_resources

PACKET_KERNELS = """
typedef struct {{ uchar bytes[{size}]; }} packet;
kernel void produce(global int *codes, write_only pipe packet p, global const packet *in)
{{
    codes[get_global_id(0)] = write_pipe(p, in + get_global_id(0));
}}

kernel void consume(global int *codes, read_only pipe packet p, global packet *out)
{{
    codes[get_global_id(0)] = read_pipe(p, out + get_global_id(0));
}}
"""
#: One work-item holds all reservations at once. It uses them in reverse order, and commits them in order.
RESERVATION_KERNEL = """
kernel void {access}_reserved(global int *codes, {access}_only pipe uint p, global uint *data)
{{
    reserve_id_t ids[{count}];
    for (int i = 0; i < {count}; i++)
        ids[i] = reserve_{access}_pipe(p, 1);
    for (int i = {count} - 1; i >= 0; i--)
        codes[i] = is_valid_reserve_id(ids[i]) ? {access}_pipe(p, ids[i], 0, data + i) : 1;
    for (int i = 0; i < {count}; i++)
        if (is_valid_reserve_id(ids[i]))
            commit_{access}_pipe(p, ids[i]);
}}
"""


def create_pipe(cl, packet_size, capacity):
    return cl.clCreatePipe(cl.context, CL.MEM_READ_WRITE, packet_size, capacity)


def check_packets(cl, packet_size, count):
    """Work-items fill the pipe and then empty it. The packets arrive in any order."""
    program, pipe = (
        cl.build(PACKET_KERNELS.format(size=packet_size), language="2.0"),
        create_pipe(cl, packet_size, count),
    )
    packets, out = cl.data(count * packet_size), cl.output(np.uint8, count * packet_size)
    for kernel_name, memory in (("produce", cl.buffer(packets)), ("consume", out)):
        cl.launch(program, kernel_name, cl.output(np.int32, count), pipe, memory, global_size=[count], expected={0: 0})
    actual, expected = (np.sort(data.view(f"S{packet_size}")).view(np.uint8) for data in (out.read(), packets))
    cl.check_equal(actual, expected, "the bytes of the sorted packets")


@python_test("Pipe limits", requires=Requires(version="2.0", features="pipes"))
def check_pipe_limits(cl):
    def check_argument_count():
        count = fit_argument_count(cl, cl.limits.max_pipe_args, 2)
        pipes, values = [create_pipe(cl, 4, 2) for _ in range(count)], generate_values(cl.rng, np.uint32, count)
        for access, data in (("write", cl.guarded(values)), ("read", cl.output(np.uint32, count))):
            texts = f"{access}_only pipe uint p#", f"codes[#] = {access}_pipe(p#, data + #);"
            program = cl.build(render_kernel(count, *texts, "global int *codes, global uint *data"), language="2.0")
            codes = cl.output(np.int32, count)
            cl.launch(program, "run", codes, data, *pipes, global_size=[1], expected={0: 0, 1: values})

    def check_packet_size():
        limit = cl.limits.pipe_max_packet_size
        cl.check(limit, "expected a CL_DEVICE_PIPE_MAX_PACKET_SIZE of at least 1, got 0")
        run_within_budget(cl, limit, lambda size: check_packets(cl, size, 4), cost=64)

    def check_reservation_count():
        """The IDs are a private array, which bounds their count at every depth."""
        limit = cl.limits.pipe_max_active_reservations
        cl.check(limit, "expected a CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS of at least 1, got 0")
        count = min(limit, select_by_depth(cl, 256, 256, 4 * KIB))
        source = "".join(RESERVATION_KERNEL.format(access=access, count=count) for access in ("write", "read"))
        program, pipe = cl.build(source, language="2.0"), create_pipe(cl, 4, count)
        values = generate_values(cl.rng, np.uint32, count)
        for access, data in (("write", cl.guarded(values)), ("read", cl.output(np.uint32, count))):
            codes = cl.output(np.int32, count)
            cl.launch(program, f"{access}_reserved", codes, pipe, data, global_size=[1], expected={0: 0, 2: values})
        report_reduction(cl, count, limit, "reservations")

    def check_capacity():
        with skip_if_out_of_resources(cl):
            check_packets(cl, 4, select_by_depth(cl, 1 << 12, 1 << 17, 1 << 22))

    cl.subtest("CL_DEVICE_MAX_PIPE_ARGS", check_argument_count)
    cl.subtest("CL_DEVICE_PIPE_MAX_PACKET_SIZE", check_packet_size)
    cl.subtest("CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS", check_reservation_count)
    cl.subtest("many packets", check_capacity)
