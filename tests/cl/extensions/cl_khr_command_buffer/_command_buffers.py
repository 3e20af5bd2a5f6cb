"""Creating, recording and running command buffers in any revision."""

import numpy as np
from piglit_cl.api.bundled_tests.api._queues import OUT_OF_ORDER

from piglit_cl.api import CL
from piglit_cl.testing.host_memory import make_poisoned_values

EXTENSION = "cl_khr_command_buffer"
MULTI_DEVICE, MUTABLE_DISPATCH = f"{EXTENSION}_multi_device", f"{EXTENSION}_mutable_dispatch"
CREATE, ENQUEUE, LAUNCH = "clCreateCommandBufferKHR", "clEnqueueCommandBufferKHR", "clCommandNDRangeKernelKHR"
#: Values that cl.xml no longer has: the capability until revision 0.9.5, and the state until 0.9.7.
CAPABILITY_OUT_OF_ORDER, STATE_PENDING = 1 << 3, 2
WORD_COUNT = 64
SOURCE = f"""
kernel void copy_words(global const uint *source, global uint *target) {{
    size_t i = get_global_id(0);
    if (i < {WORD_COUNT})
        target[i] = source[i];
}}

kernel void accumulate(global uint *data, uint index, uint addend) {{
    index %= {WORD_COUNT};
    data[index] = data[index] * 3u + addend;
}}
"""


def has_pending_state(cl):
    return cl.get_revision(EXTENSION) < (0, 9, 8)


def get_capabilities(cl):
    return cl.get(cl.device, "CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR")


def require_capability(cl, name):
    if not get_capabilities(cl) & getattr(CL, f"COMMAND_BUFFER_CAPABILITY_{name}_KHR"):
        cl.skip(f"needs CL_COMMAND_BUFFER_CAPABILITY_{name}_KHR")


def get_required_properties(cl):
    return cl.get(cl.device, "CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR")


def get_supported_properties(cl):
    if cl.get_revision(EXTENSION) >= (0, 9, 6):
        return cl.get(cl.device, "CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR")
    return CL.QUEUE_PROFILING_ENABLE | (OUT_OF_ORDER if get_capabilities(cl) & CAPABILITY_OUT_OF_ORDER else 0)


def create_queue(cl, properties=0):
    """Create a queue on which command buffers can run."""
    if properties & OUT_OF_ORDER and not get_supported_properties(cl) & OUT_OF_ORDER:
        cl.skip("the device has no command buffers on out-of-order queues")
    return cl.create_queue(properties | get_required_properties(cl))


def get_state(cl, command_buffer):
    return cl.get(command_buffer, "CL_COMMAND_BUFFER_STATE_KHR")


class CommandBuffer:
    """A command buffer that API calls accept as a handle. `queues` defaults to a new in-order queue."""

    def __init__(self, cl, *queues, flags=0, properties=(), handle=None):
        self._cl, self.queues = cl, list(queues) or [create_queue(cl)]
        self.queue = self.queues[0]
        properties = [*([CL.COMMAND_BUFFER_FLAGS_KHR, flags] if flags else []), *properties]
        self.int_ptr = handle or cl.call_checked(
            CREATE, len(self.queues), self.queues, [*properties, 0] if properties else None
        )

    def record(self, name, *wait_for, **arguments):
        """Return the command's sync point. `wait_for` are sync points."""
        sync_point = make_poisoned_values(self._cl, 1, np.uint32)
        if wait_for:
            arguments |= {"num_sync_points_in_wait_list": len(wait_for), "sync_point_wait_list": list(wait_for)}
        self._cl.call_checked(name, self, sync_point=sync_point, **arguments)
        return int(sync_point[0])

    def record_copy(self, source, target, size, *wait_for, **arguments):
        return self.record(
            "clCommandCopyBufferKHR", *wait_for, src_buffer=source, dst_buffer=target, size=size, **arguments
        )

    def record_task(self, kernel, *wait_for, **arguments):
        sizes = {"work_dim": 1, "global_work_size": [1], "local_work_size": [1]}
        return self.record(LAUNCH, *wait_for, kernel=kernel, **sizes, **arguments)

    def finalize(self):
        self._cl.clFinalizeCommandBufferKHR(self)
        return self

    def enqueue(self, *queues, wait_for=()):
        cl = self._cl
        return cl.promptly(lambda: cl.enqueue(ENQUEUE, len(queues), list(queues) or None, self, wait_for=wait_for))

    def run(self, *queues):
        """Enqueue the command buffer, and wait until it may be enqueued again."""
        cl = self._cl
        cl.wait_for_events(self.enqueue(*queues))
        if has_pending_state(cl):
            # No rule says that the state changes before the event completes.
            cl.check(cl.wait_until(lambda: get_state(cl, self) != STATE_PENDING), "the command buffer stays pending")


class Accumulator:
    """A buffer of words that the kernel `accumulate` updates. The result depends on the number and order of updates."""

    def __init__(self, cl):
        self._cl, self.expected = cl, cl.data(4 * WORD_COUNT).view(np.uint32)
        self.buffer = cl.buffer(self.expected)

    def create_kernel(self, index, addend):
        return self._cl.kernel(SOURCE, "accumulate", self.buffer, np.uint32(index), np.uint32(addend))

    def update_model(self, index, *addends):
        for addend in addends:
            self.expected[index] = (int(self.expected[index]) * 3 + addend) % 2**32

    def check_content(self, description="the buffer"):
        self._cl.check_equal(self._cl.read(self.buffer, np.uint32), self.expected, description)


class CopyChain:
    """Buffers through which recorded copies pass random data. Any reordering of the copies loses the data."""

    SIZE = 1 << 14

    def __init__(self, cl, stage_count):
        self._cl, self.expected = cl, cl.data(self.SIZE)
        self.buffers = [cl.buffer(self.expected), *(cl.buffer(self.SIZE) for _ in range(stage_count))]

    def record_stage(self, command_buffer, index, *wait_for, **arguments):
        return command_buffer.record_copy(*self.buffers[index : index + 2], self.SIZE, *wait_for, **arguments)

    def record_stages(self, command_buffer):
        sync_points = []
        for index in range(len(self.buffers) - 1):
            sync_points = [self.record_stage(command_buffer, index, *sync_points)]
        return command_buffer

    def replace_input(self):
        self.expected = self._cl.data(self.SIZE)
        self._cl.clEnqueueWriteBuffer(self._cl.queue, self.buffers[0], True, 0, self.SIZE, self.expected)
        self._cl.clFinish(self._cl.queue)

    def check_output(self, queue=None):
        self._cl.check_equal(self._cl.read(self.buffers[-1], queue=queue), self.expected, "the last buffer")
