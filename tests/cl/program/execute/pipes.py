"""Pipes between kernels (OpenCL C 6.15.18 and 6.15.20)."""

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.api import CL
from piglit_cl.testing.batching import run_batched

PIPES = Requires(version="2.0", features="pipes")
GROUP_COUNT, GROUP_SIZE, PACKETS_PER_ITEM = 6, 32, 3
#: The size of each packet type.
PACKET_SIZES = {"char": 1, "ushort": 2, "uchar4": 4, "float": 4, "long": 8, "int4": 16, "uint16": 64, "record": 12}
UNRESERVED_KERNELS = """
kernel void write_{name}(write_only pipe {name} p, global const {name} *in, global int *codes)
{{
    {name} packet = in[get_global_id(0)];
    codes[get_global_id(0)] = write_pipe(p, &packet);
}}

kernel void read_{name}(read_only pipe {name} p, global {name} *out, global int *codes)
{{
    codes[get_global_id(0)] = read_pipe(p, out + get_global_id(0));
}}
"""
#: Each work-item, work-group or sub-group makes one reservation, and records the range of `data` that it covers.
RESERVED_KERNEL = """
kernel void reserved_{access}({access}_only pipe int p, global int *data, global int *codes, global uint2 *ranges)
{{
    uint count = {packets_per_item} * {size}, first = {packets_per_item} * {first};
    reserve_id_t id = {prefix}reserve_{access}_pipe(p, count);
    int code = 1;
    if (is_valid_reserve_id(id)) {{
        code = 0;
        for (int step = {packets_per_item} - 1; step >= 0; step--) {{
            uint index = step * {size} + {member};
            code |= {access}_pipe(p, id, index, data + first + index);
        }}
        {prefix}commit_{access}_pipe(p, id);
    }}
    codes[get_global_id(0)] = code;
    ranges[get_global_id(0)] = (uint2)(first, first + count);
}}
"""
#: By reservation scope: the function prefix, the work-item count, the first global ID, and a work-item's index.
RESERVATION_SCOPES = {
    "work-item": ("", "1", "get_global_id(0)", "0"),
    "work-group": ("work_group_", "get_local_size(0)", "(get_global_id(0) - get_local_id(0))", "get_local_id(0)"),
    "sub-group": (
        "sub_group_",
        "get_sub_group_size()",
        "(get_group_id(0) * get_local_size(0) + get_sub_group_id() * get_max_sub_group_size())",
        "get_sub_group_local_id()",
    ),
}
SERIAL_KERNELS = """
kernel void fill(write_only pipe int p, global const int *in, global int *out, int count)
{
    for (int i = 0; i < count; i++)
        out[i] = write_pipe(p, in + i);
}

int read_packet(pipe int p, int *packet) { return read_pipe(p, packet); }

kernel void drain(pipe int p, global int *packets, global int *out, int count)
{
    local int staged;
    for (int i = 0; i < count; i++)
        if ((out[i] = read_packet(p, &staged)) == 0)
            packets[i] = staged;
}

kernel void query_writer(write_only pipe int p, global uint *out) { out[0] = get_pipe_max_packets(p); }

kernel void query_reader(read_only pipe int p, global uint *out)
{
    out[0] = get_pipe_max_packets(p);
    out[1] = get_pipe_num_packets(p);
}

kernel void overwrite(write_only pipe int p, global const int *in, global int *out, uint count)
{
    reserve_id_t id = reserve_write_pipe(p, count);
    if ((out[0] = is_valid_reserve_id(id))) {
        for (uint i = 0; i < 2 * count; i++)
            write_pipe(p, id, i % count, in + i);
        commit_write_pipe(p, id);
    }
}

kernel void reread(read_only pipe int p, global int *packets, global int *out, uint count)
{
    reserve_id_t id = reserve_read_pipe(p, count);
    if ((out[0] = is_valid_reserve_id(id))) {
        for (uint i = 0; i < 2 * count; i++)
            read_pipe(p, id, i % count, packets + i);
        commit_read_pipe(p, id);
    }
}
"""


def create_pipe(cl, packet_size, capacity):
    return cl.clCreatePipe(cl.context, CL.MEM_READ_WRITE, packet_size, capacity)


def generate_distinct_values(cl, count):
    return cl.rng.choice(1 << 30, count, replace=False).astype(np.int32)


@python_test("Pipe packets", requires=PIPES)
def check_packets(cl):
    """6.15.18.2: each packet that many work-items write is read exactly once."""
    count = GROUP_COUNT * GROUP_SIZE

    def build_program(names):
        source = "typedef struct { int a; short b; uchar c[6]; } record;\n"
        return cl.build(source + "".join(UNRESERVED_KERNELS.format(name=name) for name in names), language="2.0")

    def check_case(name, program, _index):
        size = PACKET_SIZES[name]
        # Any four of these bytes are a normal float.
        data, out = cl.rng.integers(1, 0x7F, (count, size), dtype=np.uint8), cl.output(np.uint8, count * size)
        pipe = create_pipe(cl, size, count)
        for kernel_name, memory in ((f"write_{name}", cl.buffer(data)), (f"read_{name}", out)):
            codes = cl.output(np.int32, count)
            cl.launch(program, kernel_name, pipe, memory, codes, global_size=[count])
            cl.check_equal(codes.read(), 0, f"the codes in {kernel_name}")
        actual = np.array(sorted(out.read().reshape(count, size).tolist()))
        cl.check_equal(actual, sorted(data.tolist()), "the bytes of the sorted packets")

    run_batched(
        cl,
        PACKET_SIZES,
        build_program,
        check_case,
        require=lambda name: cl.require(features="int64" * (name == "long")),
    )


@python_test("Pipe reservations", requires=PIPES)
def check_reservations(cl):
    """6.15.18.2 and 3, 6.15.20: the packets of a reservation are contiguous and in the order of their indices."""

    def build_program(scope):
        cl.require(features="subgroups" * (scope == "sub-group"))
        fields = dict(
            zip(("prefix", "size", "first", "member"), RESERVATION_SCOPES[scope]), packets_per_item=PACKETS_PER_ITEM
        )
        source = "".join(RESERVED_KERNEL.format(access=access, **fields) for access in ("read", "write"))
        return cl.build_once(source, language="3.0" if scope == "sub-group" else "2.0")

    def get_group_size(scope, access):
        return cl.group_size(build_program(scope), f"reserved_{access}", GROUP_SIZE)

    def launch_reserved(scope, access, pipe, data, size):
        codes, ranges = cl.output(np.int32, GROUP_COUNT * size), cl.output(np.uint32, 2 * GROUP_COUNT * size)
        args = pipe, data, codes, ranges
        cl.launch(
            build_program(scope), f"reserved_{access}", *args, global_size=[GROUP_COUNT * size], local_size=[size]
        )
        return codes.read(), np.unique(ranges.read().reshape(-1, 2), axis=0)

    def launch_serial(kernel_name, pipe, memory, count):
        codes = cl.output(np.int32, count)
        cl.launch(
            cl.build_once(SERIAL_KERNELS, language="2.0"),
            kernel_name,
            pipe,
            memory,
            codes,
            np.int32(count),
            global_size=[1],
        )
        cl.check_equal(codes.read(), 0, f"the codes in {kernel_name}")

    def check_reservation(scope, access):
        """A single work-item accesses the other end of the pipe, so the order of the packets is observable."""
        size = get_group_size(scope, access)
        count = GROUP_COUNT * size * PACKETS_PER_ITEM
        data, out, pipe = generate_distinct_values(cl, count), cl.output(np.int32, count), create_pipe(cl, 4, count)
        if access == "read":
            launch_serial("fill", pipe, cl.buffer(data), count)
        codes, ranges = launch_reserved(scope, access, pipe, out if access == "read" else cl.buffer(data), size)
        cl.check_equal(codes, 0, "the codes, with 1 for a refused reservation")
        if access == "write":
            launch_serial("drain", pipe, out, count)
        actual = out.read()
        cl.check_equal(np.sort(actual), np.sort(data), "the sorted packets")
        in_pipe, in_buffer = (data, actual) if access == "read" else (actual, data)
        for first, end in ranges:
            start = np.flatnonzero(in_pipe == in_buffer[first])[0]
            cl.check_equal(in_pipe[start : start + end - first], in_buffer[first:end], f"the run from packet {start}")

    def check_failed_reservation(scope, access):
        size = get_group_size(scope, access)
        codes, _ = launch_reserved(
            scope,
            access,
            create_pipe(cl, 4, PACKETS_PER_ITEM - 1),
            cl.buffer(generate_distinct_values(cl, GROUP_COUNT * size * PACKETS_PER_ITEM)),
            size,
        )
        cl.check_equal(codes, 1, "the codes, with 1 for a refused reservation")

    for scope in RESERVATION_SCOPES:
        for access, condition in (("write", "little room"), ("read", "few packets")):
            cl.subtest(f"{scope} {access}", check_reservation, scope, access)
            cl.subtest(f"{scope} {access} with too {condition}", check_failed_reservation, scope, access)


@python_test("Pipe state", requires=PIPES)
def check_pipe_state(cl):
    """6.15.18: order, full and empty pipes, and the queries, with one work-item at a time."""
    capacity = 13

    def launch_serial(kernel_name, pipe, memory, count, result_count):
        out = cl.output(np.int32, result_count)
        cl.launch(
            cl.build_once(SERIAL_KERNELS, language="2.0"),
            kernel_name,
            pipe,
            memory,
            out,
            np.int32(count),
            global_size=[1],
        )
        return out.read()

    def fill_pipe(pipe, data, accepted_count):
        codes = launch_serial("fill", pipe, cl.buffer(data), data.size, data.size)
        cl.check_equal(
            np.sign(codes), np.where(np.arange(data.size) < accepted_count, 0, -1), "the signs of write_pipe"
        )

    def drain_pipe(pipe, expected, excess_count=0):
        count = expected.size + excess_count
        out = cl.output(np.int32, count)
        codes = launch_serial("drain", pipe, out, count, count)
        cl.check_equal(np.sign(codes), np.where(np.arange(count) < expected.size, 0, -1), "the signs of read_pipe")
        cl.check_equal(out.read()[: expected.size], expected, "the packets")

    def query_pipe(kernel_name, pipe):
        out = cl.output(np.uint32, 2)
        cl.launch(cl.build_once(SERIAL_KERNELS, language="2.0"), kernel_name, pipe, out, global_size=[1])
        return out.read()

    def check_empty_pipe(pipe, data):
        drain_pipe(pipe, data[:0], excess_count=2)
        fill_pipe(pipe, data[:4], 4)
        drain_pipe(pipe, data[:4], excess_count=2)

    def check_full_pipe(pipe, data):
        fill_pipe(pipe, data[: capacity + 3], capacity)
        drain_pipe(pipe, data[:capacity], excess_count=1)

    def check_wraparound(pipe, data):
        fill_pipe(pipe, data[:3], 3)
        for start in range(0, 36, 9):
            fill_pipe(pipe, data[start + 3 : start + 12], 9)
            drain_pipe(pipe, data[start : start + 9])

    def check_max_packets(pipe, data):
        fill_pipe(pipe, data[:4], 4)
        for kernel_name in ("query_reader", "query_writer"):
            cl.check_equal(query_pipe(kernel_name, pipe)[0], capacity, f"get_pipe_max_packets in {kernel_name}")

    def check_num_packets(pipe, data):
        """Only a reader is queried: for a writer, "available entries" might mean the free entries."""
        counts = [query_pipe("query_reader", pipe)[1]]
        fill_pipe(pipe, data[:9], 9)
        counts.append(query_pipe("query_reader", pipe)[1])
        drain_pipe(pipe, data[:4])
        cl.check_equal([*counts, query_pipe("query_reader", pipe)[1]], [0, 9, 5], "get_pipe_num_packets")

    def check_repeated_write(pipe, data):
        cl.check_equal(launch_serial("overwrite", pipe, cl.buffer(data), 5, 1), 1, "is_valid_reserve_id")
        drain_pipe(pipe, data[5:10], excess_count=1)

    def check_repeated_read(pipe, data):
        fill_pipe(pipe, data[:8], 8)
        out = cl.output(np.int32, 10)
        cl.check_equal(launch_serial("reread", pipe, out, 5, 1), 1, "is_valid_reserve_id")
        cl.check_equal(out.read(), np.tile(data[:5], 2), "the reserved packets")
        drain_pipe(pipe, data[5:8], excess_count=1)

    def check_null_reservation(*_):
        out = cl.output(np.int32, 1)
        source = "kernel void query(global int *out) { *out = is_valid_reserve_id(CLK_NULL_RESERVE_ID); }"
        cl.launch(cl.build_once(source, language="2.0"), "query", out, global_size=[1])
        cl.check_equal(out.read(), 0, "is_valid_reserve_id(CLK_NULL_RESERVE_ID)")

    def run_case(check_case):
        check_case(create_pipe(cl, 4, capacity), generate_distinct_values(cl, 40))

    for name, check_case in {
        "empty": check_empty_pipe,
        "full": check_full_pipe,
        "wraps around": check_wraparound,
        "max packets": check_max_packets,
        "num packets": check_num_packets,
        "written twice": check_repeated_write,
        "read twice": check_repeated_read,
        "null reservation": check_null_reservation,
    }.items():
        cl.subtest(name, run_case, check_case)
