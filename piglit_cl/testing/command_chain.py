"""A sequence of commands whose final data shows whether they ran in order."""

from typing import TYPE_CHECKING

import numpy as np

from piglit_cl.numeric.types import Array

if TYPE_CHECKING:
    from piglit_cl.testing.api_fixture import ApiFixture

_WORD_COUNT = 4096
_SIZE = 4 * _WORD_COUNT
_SOURCE = """
kernel void advance(global const uint *from, global uint *to)
{
    size_t i = get_global_id(0);
    to[i] = from[i] * 3u + 1u;
}
"""


class CommandChain:
    """Each stage reads the buffer that the previous stage wrote, and writes the next one.

    Stages are copies, or with `use_kernels` alternately a kernel and a copy. Each enqueue method returns the event.
    """

    def __init__(self, cl: "ApiFixture", stage_count: int, use_kernels: bool = False) -> None:
        self._cl = cl
        self._expected: Array = cl.data(_SIZE).view(np.uint32)
        self._result = cl.make_poisoned_array(_SIZE).view(np.uint32)
        self._buffers = [cl.buffer(self._expected)] + [cl.buffer(self._result) for _ in range(stage_count)]
        self._use_kernels = use_kernels
        self._enqueued_count = 0

    def enqueue_stage(self, queue: int, *wait_for: int) -> int:
        cl = self._cl
        source, target = self._buffers[self._enqueued_count : self._enqueued_count + 2]
        self._enqueued_count += 1
        if not (self._use_kernels and self._enqueued_count % 2):
            return cl.enqueue("clEnqueueCopyBuffer", queue, source, target, 0, 0, _SIZE, wait_for=wait_for)
        self._expected = self._expected * np.uint32(3) + np.uint32(1)
        kernel = cl.kernel(_SOURCE, "advance", source, target)
        return cl.enqueue("clEnqueueNDRangeKernel", queue, kernel, 1, None, [_WORD_COUNT], wait_for=wait_for)

    def enqueue_final_read(self, queue: int, *wait_for: int) -> int:
        """Enqueue a non-blocking read of the last stage's output."""
        buffer = self._buffers[self._enqueued_count]
        return self._cl.enqueue("clEnqueueReadBuffer", queue, buffer, False, 0, _SIZE, self._result, wait_for=wait_for)

    def check_final_data(self) -> None:
        self._cl.check_equal(self._result, self._expected, "the data after the last command")

    def check_read_pending(self) -> None:
        poison = self._cl.make_poisoned_array(_SIZE)
        self._cl.check_equal(self._result.view(np.uint8), poison, "the destination of a read that must not have run")
