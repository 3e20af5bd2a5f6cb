"""Kernels that enqueue blocks (OpenCL C 6.15.19, and the block queries of 6.15.20)."""

from itertools import product

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.api import CL
from piglit_cl.testing.batching import run_batched
from piglit_cl.testing.device_queue import create_device_queue
from piglit_cl.testing.ndrange import NDRange

ENQUEUE = Requires(version="2.0", features="device_enqueue")
N = 16
PRELUDE = f"""
#define N {N}
#define ID get_global_id(0)
#define QUEUE get_default_queue()
#define NO_WAIT CLK_ENQUEUE_FLAGS_NO_WAIT
#define WAIT_KERNEL CLK_ENQUEUE_FLAGS_WAIT_KERNEL
/* A failed call stores its error code in `status`. */
#define TRY(call) do {{ int code = (call); if (code != CLK_SUCCESS) {{ status[ID] = code; return; }} }} while (0)
#define PARAMETERS global const uint *in, global uint *out, global int *status
"""
#: A child block. Blocks with different factors do not commute, so the result shows their execution order.
STEP = "^{{ out[ID] = out[ID] * {} + in[ID]; }}"


def generate_parent(body, functions="", parameters=""):
    return f"{PRELUDE}{functions}\nkernel void parent(PARAMETERS{parameters})\n{{\n    {body}\n}}\n"


def run_parent(cl, program, *args, item_count=1, count=N, local_size=1):
    """Launch the parent. Return the input and the output, which is initialised to `~input`."""
    data = cl.rng.integers(0, 1 << 32, count, dtype=np.uint32)
    out, status = cl.guarded(~data), cl.guarded(np.zeros(item_count, np.int32))
    with create_device_queue(cl):
        sizes = {"global_size": [item_count], "local_size": [local_size]}
        cl.launch(program, "parent", cl.buffer(data), out, status, *args, **sizes)
    cl.check_equal(status.read(), 0, "the code of a failed enqueue")
    return data, out.read()


def apply_steps(data, *factors):
    value = ~data
    for factor in factors:
        value = value * np.uint32(factor) + data
    return value


def check_parent(cl, source, compute_expected, item_count=1):
    data, out = run_parent(cl, cl.build(source, language="2.0"), item_count=item_count)
    cl.check_equal(out, compute_expected(data), "out")


#: By name: the source, a function from the input to the expected output, and the parent's global size.
BLOCKS = {
    "block literal": (
        generate_parent(f"TRY(enqueue_kernel(QUEUE, NO_WAIT, ndrange_1D(N), {STEP.format(3)}));"),
        lambda data: apply_steps(data, 3),
    ),
    "block variable that calls a kernel": (
        generate_parent(
            """void (^block)(void) = ^{ child(in, out, 5); };
    TRY(enqueue_kernel(QUEUE, WAIT_KERNEL, ndrange_1D(N), block));""",
            "kernel void child(global const uint *in, global uint *out, uint by) { out[ID] = out[ID] * by + in[ID]; }",
        ),
        lambda data: apply_steps(data, 5),
    ),
    "each parent captures its own values": (
        generate_parent(
            """size_t i = ID;
    uchar low = in[i];
    uint4 lanes = in[i] * (uint4)(1, 2, 3, 4);
    struct { ushort part; uint whole; } pair = {in[i] >> 16, ~in[i]};
    TRY(enqueue_kernel(QUEUE, WAIT_KERNEL, ndrange_1D(1),
                       ^{ out[i] = low + lanes.y + lanes.w + (pair.part ^ pair.whole); }));
    low = 0;
    lanes = 0;"""
        ),
        lambda data: (data & 0xFF) + 6 * data + (data >> 16 ^ ~data),
        N,
    ),
    "enqueued in a loop": (
        generate_parent(
            """for (uint i = 0; i < N; i++)
        TRY(enqueue_kernel(QUEUE, NO_WAIT, ndrange_1D(1), ^{ out[i] = in[N - 1 - i]; }));"""
        ),
        lambda data: data[::-1],
    ),
    "waits for the kernel": (
        generate_parent(
            """size_t i = ID;
    if (i == 0)
        TRY(enqueue_kernel(QUEUE, WAIT_KERNEL, ndrange_1D(N), ^{ out[ID] *= 7; }));
    out[i] = in[i];"""
        ),
        lambda data: 7 * data,
        N,
    ),
    "waits for the work-group": (
        generate_parent(
            """size_t i = ID;
    TRY(enqueue_kernel(QUEUE, CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP, ndrange_1D(1), ^{ out[i] *= 7; }));
    out[i] = in[i];"""
        ),
        lambda data: 7 * data,
        N,
    ),
    "local arguments": (
        generate_parent(
            """void (^block)(local void *, local void *) = ^(local void *first, local void *second) {
        local uint *words = (local uint *)first;
        local uchar *bytes = (local uchar *)second;
        size_t lane = get_local_id(0), other = get_local_size(0) - 1 - lane;
        words[lane] = in[ID];
        bytes[lane] = in[ID] >> 8;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[ID - lane + other] = words[other] + bytes[other];
    };
    uint size = get_kernel_work_group_size(block) >= N / 2 ? N / 2 : 1;
    TRY(enqueue_kernel(QUEUE, WAIT_KERNEL, ndrange_1D(N, size), block, 4 * size, size));"""
        ),
        lambda data: data + (data >> 8 & 0xFF),
    ),
    "grandchild": (
        generate_parent(
            f"""TRY(enqueue_kernel(QUEUE, WAIT_KERNEL, ndrange_1D(N), ^{{
        out[ID] = out[ID] * 3 + in[ID];
        if (ID == 0)
            TRY(enqueue_kernel(QUEUE, WAIT_KERNEL, ndrange_1D(N), {STEP.format(5)}));
    }}));"""
        ),
        lambda data: apply_steps(data, 3, 5),
    ),
}


def generate_step(factor, wait_list="0, NULL", event="NULL"):
    return f"TRY(enqueue_kernel(QUEUE, NO_WAIT, ndrange_1D(N), {wait_list}, {event}, {STEP.format(factor)}));\n    "


#: The user event `blocker` keeps the children from starting until the parent has enqueued them all.
EVENTS = {
    "chain": (
        generate_step(3, "1, &blocker", "&a")
        + generate_step(5, "1, &a", "&b")
        + generate_step(7, "1, &b")
        + "release_event(a); release_event(b);",
        lambda data: apply_steps(data, 3, 5, 7),
    ),
    "user event holds a child back": (
        """clk_event_t second_blocker = create_user_event();
    TRY(is_valid_event(second_blocker) ? CLK_SUCCESS : CLK_EVENT_ALLOCATION_FAILURE);
    clk_event_t both[2] = {second_blocker, blocker};
    int codes[3] = {
        enqueue_kernel(QUEUE, NO_WAIT, ndrange_1D(N), 2, both, NULL, ^{ out[ID] = out[ID] * 5 + in[ID]; }),
        enqueue_kernel(QUEUE, NO_WAIT, ndrange_1D(N), 1, &blocker, &a, ^{ out[ID] = out[ID] * 3 + in[ID]; }),
    };
    codes[2] = codes[1] ? codes[1] : enqueue_kernel(QUEUE, NO_WAIT, ndrange_1D(1), 1, &a, NULL, ^{
        set_user_event_status(second_blocker, CL_COMPLETE);
        release_event(second_blocker);
    });
    if (codes[2]) {
        set_user_event_status(second_blocker, CL_COMPLETE);
        release_event(second_blocker);
    }
    TRY(codes[1]);
    release_event(a);
    TRY(codes[0] | codes[2]);""",
        lambda data: apply_steps(data, 3, 5),
    ),
    "retained event outlives a release": (
        generate_step(3, "1, &blocker", "&a")
        + "retain_event(a); release_event(a);\n    "
        + generate_step(5, "1, &a")
        + "release_event(a);",
        lambda data: apply_steps(data, 3, 5),
    ),
    "marker joins two children": (
        """clk_event_t halves[2];
    TRY(enqueue_kernel(QUEUE, NO_WAIT, ndrange_1D(N / 2), 1, &blocker, &halves[0], ^{ out[2 * ID] += 1; }));
    TRY(enqueue_kernel(QUEUE, NO_WAIT, ndrange_1D(N / 2), 0, NULL, &halves[1], ^{ out[2 * ID + 1] += 2; }));
    TRY(enqueue_marker(QUEUE, 2, halves, &a));
    """
        + generate_step(3, "1, &a")
        + "release_event(halves[0]); release_event(halves[1]); release_event(a);",
        lambda data: (~data + np.tile(np.uint32([1, 2]), N // 2)) * 3 + data,
    ),
    "event covers grandchildren": (
        f"""TRY(enqueue_kernel(QUEUE, NO_WAIT, ndrange_1D(1), 1, &blocker, &a, ^{{
        TRY(enqueue_kernel(QUEUE, WAIT_KERNEL, ndrange_1D(N), {STEP.format(3)}));
    }}));
    {generate_step(5, "1, &a")}release_event(a);""",
        lambda data: apply_steps(data, 3, 5),
    ),
    "events and a local argument": (
        """TRY(enqueue_kernel(QUEUE, NO_WAIT, ndrange_1D(N, 1), 1, &blocker, &a, ^(local void *memory) {
        volatile local uint *word = (local uint *)memory;
        *word = out[ID] * 3;
        out[ID] = *word + in[ID];
    }, 4u));
    """
        + generate_step(5, "1, &a")
        + "release_event(a);",
        lambda data: apply_steps(data, 3, 5),
    ),
    "a child and a marker wait for events of each kind": (
        """clk_event_t events[3] = {blocker};
    TRY(enqueue_kernel(QUEUE, NO_WAIT, ndrange_1D(N), 1, &blocker, &events[1], ^{ out[ID] = out[ID] * 3 + in[ID]; }));
    TRY(enqueue_marker(QUEUE, 1, &blocker, &events[2]));
    """
        + generate_step(5, "3, events", "&a")
        + """release_event(events[1]);
    events[1] = a;
    TRY(enqueue_marker(QUEUE, 3, events, &b));
    """
        + generate_step(7, "1, &b")
        + "release_event(events[2]); release_event(a); release_event(b);",
        lambda data: apply_steps(data, 3, 5, 7),
    ),
    "is_valid_event": (
        """TRY(enqueue_marker(QUEUE, 1, &blocker, &a));
    out[0] = is_valid_event(blocker);
    out[1] = is_valid_event(a);
    release_event(a);""",
        lambda data: [1, 1, *~data[2:]],
    ),
    "is_valid_event of CLK_NULL_EVENT": (
        "a = CLK_NULL_EVENT; out[0] = is_valid_event(a);",
        lambda data: [0, *~data[1:]],
    ),
}


def generate_blocked_parent(body):
    """`blocker` is completed even if `body` returns early, so that no child waits indefinitely."""
    return generate_parent(
        """clk_event_t blocker = create_user_event();
    TRY(is_valid_event(blocker) ? CLK_SUCCESS : CLK_EVENT_ALLOCATION_FAILURE);
    enqueue_all(in, out, status, blocker);
    set_user_event_status(blocker, CL_COMPLETE);
    release_event(blocker);""",
        f"void enqueue_all(PARAMETERS, clk_event_t blocker)\n{{\n    clk_event_t a, b;\n    {body}\n}}\n",
    )


@python_test("Device enqueue blocks", requires=ENQUEUE)
def check_blocks(cl):
    """6.15.19.1 to 5: a block's captured variables, its start time, and its completion before the parent's event."""

    def check_queue_argument():
        body = f"TRY(enqueue_kernel(queue, WAIT_KERNEL, ndrange_1D(N), {STEP.format(3)}));"
        program = cl.build(generate_parent(body, parameters=", queue_t queue"), language="2.0")
        with create_device_queue(cl, 0 if cl.limits.max_on_device_queues > 1 else CL.QUEUE_ON_DEVICE_DEFAULT) as queue:
            data, out = run_parent(cl, program, queue)
        cl.check_equal(out, apply_steps(data, 3), "out")

    for name, case in BLOCKS.items():
        cl.subtest(name, check_parent, cl, *case)
    cl.subtest("queue as an argument", check_queue_argument)


@python_test("Device enqueue events", requires=ENQUEUE)
def check_events(cl):
    """6.15.19.7 and 8."""

    def check_profiling(is_complete):
        """If `is_complete`, a block that waits for the event captures its times."""
        capture = "capture_event_profiling_info(a, CLK_PROFILING_COMMAND_EXEC_TIME, out + N); release_event(a);"
        if is_complete:
            capture = f"TRY(enqueue_kernel(QUEUE, NO_WAIT, ndrange_1D(1), 1, &a, NULL, ^{{ {capture} }}));"
        body = generate_step(3, "1, &blocker", "&a") + capture
        data, out = run_parent(cl, cl.build(generate_blocked_parent(body), language="2.0"), count=N + 6)
        cl.check_equal(out[:N], apply_steps(data, 3)[:N], "out")
        cl.check_equal(out[N + 4 :], ~data[N + 4 :], "the words after the two times")
        to_end, to_complete = out[N : N + 4].view(np.uint64).tolist()
        cl.check(
            to_end <= to_complete < 3600e9,
            f"expected END - START <= COMPLETE - START < an hour, got {to_end} ns and {to_complete} ns",
        )

    for name, (body, compute_expected) in EVENTS.items():
        cl.subtest(name, check_parent, cl, generate_blocked_parent(body), compute_expected)
    cl.subtest("profiling", check_profiling, False)
    cl.subtest("profiling of a complete event", check_profiling, True)


@python_test("Device enqueue ranges", requires=ENQUEUE)
def check_ranges(cl):
    """6.15.19.9: each form of ndrange_1D, ndrange_2D and ndrange_3D, checked by the child's work-item functions."""
    forms = {"global": ["size"], "local": ["size", "group"], "offset": ["offset", "size", "group"]}
    cases = list(product((1, 2, 3), forms))

    body = """void (^block)(void) = ^{
        global uint *row = out + 13 * min(get_global_linear_id(), (size_t)rows - 1);
        for (uint d = 0; d < 3; d++)
            vstore4((uint4)(get_global_id(d), get_global_size(d), get_global_offset(d), get_local_size(d)), d, row);
        row[12] = get_work_dim();
    };
    size_t offset[3], size[3], group[3];
    for (int d = 0; d < 3; d++)
        offset[d] = shape[d], size[d] = shape[3 + d], group[d] = shape[6 + d];
    ndrange_t range;
    switch (selector) {CASES
    }
    TRY(enqueue_kernel(QUEUE, WAIT_KERNEL, range, block));"""

    def build_program(batch):
        switch_cases = ""
        for index, (work_dim, form) in enumerate(batch):
            arguments = ", ".join(name + "[0]" * (work_dim == 1) for name in forms[form])
            switch_cases += f"\n    case {index}: range = ndrange_{work_dim}D({arguments}); break;"
        parameters = ", int selector, global const uint *shape, uint rows"
        return cl.build(generate_parent(body.replace("CASES", switch_cases), parameters=parameters), language="2.0")

    def check_case(case, program, index):
        work_dim, form = case
        offset, global_size = [5, 11, 7], [4, 3, 6]
        local_size = [2, 1, 3] if cl.limits.max_work_group_size >= 6 else [1, 1, 1]
        ndrange = NDRange(
            global_size[:work_dim], local_size[:work_dim], offset[:work_dim] if form == "offset" else None
        )
        row_count = ndrange.work_item_count + 1
        args = np.int32(index), cl.buffer(np.uint32([offset, global_size, local_size])), np.uint32(row_count)
        data, out = run_parent(cl, program, *args, count=13 * row_count)
        cl.check_equal(out[-13:], ~data[-13:], "the row after the last work-item")
        rows, expected = out[:-13].reshape(-1, 13), ndrange.compute_work_item_values()
        functions = ["get_global_id", "get_global_size", "get_global_offset"] + ["get_local_size"] * (form != "global")
        for column, function in enumerate(functions):
            columns = [expected[function, dimension] for dimension in range(3)]
            cl.check_equal(rows[:, column:12:4], np.column_stack(columns), function)
        cl.check_equal(rows[:, 12], work_dim, "get_work_dim")

    run_batched(
        cl, cases, build_program, check_case, get_name=lambda case: f"{case[0]}D with {', '.join(forms[case[1]])}"
    )


def run_queries(cl, parent_query, child_query, with_local, max_size, language):
    """Return get_kernel_work_group_size, `parent_query`, and `child_query` at a local size of up to `max_size`."""
    body = f"""void (^block)({"local void *" if with_local else "void"}) = ^{"(local void *p)" * with_local}{{
        if (ID == 0)
            out[2] = {child_query};
    }};
    out[0] = get_kernel_work_group_size(block);
    size_t size = min(out[0], {max_size}u);
    ndrange_t range = ndrange_1D(2 * size, size);
    out[1] = {parent_query};
    TRY(enqueue_kernel(QUEUE, WAIT_KERNEL, range, block{", 16u" * with_local}));"""
    return run_parent(cl, cl.build(generate_parent(body), language=language))[1][:3].tolist()


@python_test("Device enqueue work-group queries", requires=ENQUEUE)
def check_work_group_queries(cl):
    """6.15.19.6: a block can run with the work-group size that get_kernel_work_group_size returns."""
    limit, max_item_size = cl.limits.max_work_group_size, cl.limits.max_work_item_sizes[0]

    def check_queries(with_local):
        parent_query = "get_kernel_preferred_work_group_size_multiple(block)"
        block_limit, multiple, child_value = run_queries(
            cl, parent_query, "get_local_size(0)", with_local, max_item_size, "2.0"
        )
        cl.check(1 <= block_limit <= limit, f"get_kernel_work_group_size: expected 1 to {limit}, got {block_limit}")
        cl.check(1 <= multiple <= limit, f"the preferred multiple: expected 1 to {limit}, got {multiple}")
        cl.check_equal(child_value, min(block_limit, max_item_size), "the child's local size")

    cl.subtest("plain block", check_queries, False)
    cl.subtest("block with a local argument", check_queries, True)


#: The parent's query about a block, and the call in the block that must return the same value.
SUB_GROUP_QUERIES = {
    "get_kernel_sub_group_count_for_ndrange": "get_num_sub_groups()",
    "get_kernel_max_sub_group_size_for_ndrange": "get_max_sub_group_size()",
}


@python_test("Device enqueue sub-group queries", requires=Requires(features="device_enqueue subgroups"))
def check_sub_group_queries(cl):
    """6.15.20: the parent's query returns the same value as the sub-group function in the block."""
    max_size = min(48, cl.limits.max_work_item_sizes[0])
    calls = " + ".join(f"{query}(range, ^{{ out[1] = 1; }})" for query in SUB_GROUP_QUERIES)

    def check_query(query, child_query, with_local):
        # These calls can hang a compiler. A small shared build detects that once for all subtests.
        cl.build_once(generate_parent(f"ndrange_t range = ndrange_1D(N, 1); out[0] = {calls};"), language="3.0")
        _, parent_value, child_value = run_queries(
            cl, f"{query}(range, block)", child_query, with_local, max_size, "3.0"
        )
        cl.check(
            1 <= parent_value <= cl.limits.max_work_group_size, f"{query}: expected a size or count, got {parent_value}"
        )
        cl.check_equal(parent_value, child_value, f"{query}, against the child's {child_query}")

    for query, child_query in SUB_GROUP_QUERIES.items():
        cl.subtest(f"{query} of a plain block", check_query, query, child_query, False)
        cl.subtest(f"{query} of a block with a local argument", check_query, query, child_query, True)
