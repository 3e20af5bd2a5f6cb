"""Many blocks at once: trees of children, each flag with each overload, and several queues (OpenCL C 6.15.19)."""

from contextlib import ExitStack
from itertools import product

import numpy as np

from piglit_cl import python_test
from piglit_cl.api import CL
from piglit_cl.testing.ndrange import NDRange

from .device_enqueue import (
    ENQUEUE,
    STEP,
    N,
    apply_steps,
    check_parent,
    create_device_queue,
    generate_parent,
    run_parent,
)

DEPTH, CHILD_COUNT = 4, 3
#: By name: the condition under which work-item `id` enqueues a child at `level`, in C and in Python.
TREES = {
    "one work-item of each level": ("id == 1", lambda index, level: index == 1),
    "some work-items of each level": ("id != 1", lambda index, level: index != 1),
    "every work-item of each level": ("true", lambda index, level: True),
    "work-items to different depths": ("id < level", lambda index, level: index < level),
}
TREE_FUNCTION = f"""
void visit(PARAMETERS, uint level)
{{
    uint id = ID;
    atomic_add(out + {CHILD_COUNT} * level + id, in[id]);
    if (level > 0 && CONDITION)
        TRY(enqueue_kernel(QUEUE, WAIT_KERNEL, ndrange_1D({CHILD_COUNT}), ^{{ visit(in, out, status, level - 1); }}));
}}
"""


@python_test("Device enqueue trees", requires=ENQUEUE)
def check_trees(cl):
    """6.15.19.3: the parent is complete only when all of its descendants are."""

    def check_tree(condition, model):
        def compute_expected(data):
            expected, launch_count = ~data, 1
            for level in range(DEPTH, -1, -1):
                expected[CHILD_COUNT * level :][:CHILD_COUNT] += np.uint32(launch_count) * data[:CHILD_COUNT]
                launch_count *= sum(model(index, level) for index in range(CHILD_COUNT))
            return expected

        source = generate_parent(f"visit(in, out, status, {DEPTH});", TREE_FUNCTION.replace("CONDITION", condition))
        check_parent(cl, source, compute_expected, CHILD_COUNT)

    for name, case in TREES.items():
        cl.subtest(name, check_tree, *case)


def format_flag_case(flag, has_events, has_local):
    """The last work-item of each group writes after the first has enqueued a child that reads the value."""
    block = "^{ out[i] = out[last] * 7; }"
    if has_local:
        block = "^(local void *p) { volatile local uint *w = (local uint *)p; *w = out[last]; out[i] = *w * 7; }, 4u"
    events = "1, &blocker, &event, " * has_events
    return f"""size_t i = ID, last = {"get_global_size(0) - 1" if flag == "KERNEL" else "i + get_local_size(0) - 1"};
    if (get_local_id(0) == 0) {{
        {"clk_event_t blocker = create_user_event(), event;" * has_events}
        status[i] = enqueue_kernel(QUEUE, CLK_ENQUEUE_FLAGS_WAIT_{flag}, ndrange_1D(1), {events}{block});
        {"set_user_event_status(blocker, CL_COMPLETE); release_event(blocker);" * has_events}
        {"if (!status[i]) release_event(event);" * has_events}
    }}
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[i] = in[i];"""


@python_test("Device enqueue flags", requires=ENQUEUE)
def check_flags(cl):
    """6.15.19.4: with each overload, a child starts after the writes of the parent's kernel or work-group."""
    group_size = 4

    def check_case(flag, has_events, has_local):
        program = cl.build(generate_parent(format_flag_case(flag, has_events, has_local)), language="2.0")
        if cl.group_size(program, "parent", group_size) < group_size:
            cl.skip(f"needs work-groups of {group_size}")
        data, out = run_parent(cl, program, item_count=N, local_size=group_size)
        expected = data.copy()
        expected[::group_size] = 7 * (data[-1:] if flag == "KERNEL" else data[group_size - 1 :: group_size])
        cl.check_equal(out, expected, "out")

    for flag, has_events, has_local in product(("KERNEL", "WORK_GROUP"), (False, True), (False, True)):
        name = f"WAIT_{flag}" + " with events" * has_events + " with a local argument" * has_local
        cl.subtest(name, check_case, flag, has_events, has_local)


#: `shapes` has the dimension count, offset, global size and local size of each parent's child. Its work-items add
#: a function of their IDs and local size to the parent's word.
RANGE_BODY = """global const uint *shape = shapes + 10 * ID;
    global uint *sum = out + ID;
    size_t offset[3], size[3], group[3];
    for (int d = 0; d < 3; d++)
        offset[d] = shape[1 + d], size[d] = shape[4 + d], group[d] = shape[7 + d];
    ndrange_t range = ndrange_1D(offset[0], size[0], group[0]);
    if (shape[0] == 2)
        range = ndrange_2D(offset, size, group);
    if (shape[0] == 3)
        range = ndrange_3D(offset, size, group);
    if (shape[0])
        TRY(enqueue_kernel(QUEUE, NO_WAIT, range, ^{
            for (uint d = 0; d < 3; d++)
                atomic_add(sum, (get_global_id(d) + 1) * (get_local_id(d) + 3 * get_local_size(d)) << 4 * d);
        }));"""


@python_test("Device enqueue ranges of many parents", requires=ENQUEUE)
def check_ranges_of_many_parents(cl):
    """6.15.19.9: the work-items of one kernel enqueue one block with different NDRanges, or do not enqueue it."""

    def check_case(dimension_counts):
        program = cl.build_once(generate_parent(RANGE_BODY, parameters=", global const uint *shapes"), language="2.0")
        shapes, sums = np.zeros((N, 10), np.uint32), np.zeros(N, np.uint32)
        for index, count in enumerate(np.resize(dimension_counts, N).tolist()):
            local_size = cl.rng.integers(1, 3 if cl.limits.max_work_group_size >= 8 else 2, 3)
            offset, global_size = cl.rng.integers(0, 100, 3), local_size * cl.rng.integers(1, 6, 3)
            shapes[index] = count, *offset, *global_size, *local_size
            if count:
                sizes = (each[:count].tolist() for each in (global_size, local_size, offset))
                values = NDRange(*sizes).compute_work_item_values()
                for axis in range(3):
                    factor = values["get_local_id", axis] + 3 * values["get_local_size", axis]
                    sums[index] += int(np.sum((values["get_global_id", axis] + 1) * factor)) << 4 * axis
        data, out = run_parent(cl, program, cl.buffer(shapes), item_count=N)
        cl.check_equal(out, ~data + sums, "the sum of each child")

    for name, counts in {"1D": [1], "2D": [2], "3D": [3], "mixed, with idle parents": [3, 0, 1, 2, 0]}.items():
        cl.subtest(name, check_case, counts)


@python_test("Device enqueue queues", requires=ENQUEUE)
def check_queues(cl):
    """API 3.2.3: device queues share events, and the event of a parent in a host queue covers its children."""

    def check_device_queues():
        count = min(cl.limits.max_on_device_queues - 1, 7)
        if count < 1:
            cl.skip("needs two device queues")
        queues, body = [*(f"q{index}" for index in range(count)), "QUEUE"], f"clk_event_t events[{count + 1}];\n"
        for index, queue in enumerate(queues):
            wait_list = f"1, events + {index - 1}" if index else "0, NULL"
            block = STEP.format(2 * index + 3)
            body += (
                f"    TRY(enqueue_kernel({queue}, NO_WAIT, ndrange_1D(N), {wait_list}, events + {index}, {block}));\n"
            )
        body += f"    for (int i = 0; i <= {count}; i++) release_event(events[i]);"
        source = generate_parent(body, parameters="".join(f", queue_t {queue}" for queue in queues[:-1]))
        program = cl.build(source, language="2.0")
        with ExitStack() as stack:
            data, out = run_parent(cl, program, *(stack.enter_context(create_device_queue(cl, 0)) for _ in queues[1:]))
        cl.check_equal(out, apply_steps(data, *range(3, 2 * count + 4, 2)), "out")

    def check_host_queues(queue_count):
        """Each host queue gets two parents, which wait for one user event."""
        body = f"TRY(enqueue_kernel(QUEUE, NO_WAIT, ndrange_1D(N), {STEP.format('factor')}));"
        program = cl.build_once(generate_parent(body, parameters=", uint factor"), language="2.0")
        data = cl.rng.integers(0, 1 << 32, N, dtype=np.uint32)
        outputs, inputs = {cl.create_queue(): cl.guarded(~data) for _ in range(queue_count)}, cl.buffer(data)
        with create_device_queue(cl):
            user_event, events, statuses = cl.user_event(), [], []
            for (index, (queue, out)), factor in product(enumerate(outputs.items()), (3, 5)):
                statuses.append(cl.guarded(np.zeros(1, np.int32)))
                arguments = inputs, out, statuses[-1], np.uint32(factor + 4 * index)
                options = {"global_size": [1], "queue": queue, "wait_for": [user_event]}
                events.append(cl.enqueue_kernel(program, "parent", *arguments, **options))
            cl.clSetUserEventStatus(user_event, CL.COMPLETE)
            cl.wait_for_events(*events)
        cl.check_equal([status.read()[0] for status in statuses], 0, "the code of a failed enqueue")
        for index, out in enumerate(outputs.values()):
            cl.check_equal(out.read(), apply_steps(data, 3 + 4 * index, 5 + 4 * index), f"out of queue {index}")

    cl.subtest("a chain through several device queues", check_device_queues)
    cl.subtest("two parents in an in-order queue", check_host_queues, 1)
    cl.subtest("parents in four host queues", check_host_queues, 4)
