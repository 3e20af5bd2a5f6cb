"""Copies a launch's cases to the device and its results to the host. An output buffer has one row per overload."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from piglit_cl.core.errors import Failure
from piglit_cl.numeric.types import Array
from piglit_cl.opencl.objects import Buffer, Kernel
from piglit_cl.opencl.session import Session

#: The bytes of each row, by overload index. Rows with equal bytes may share one array.
Rows = dict[int, Array]

_MAX_OVERLOADS = 32
_SOURCE = b"""
kernel void poison(global uint4 *out, uint length, uint pattern)
{
    if (get_global_id(0) < length) out[get_global_id(0)] = pattern;
}

/* Flags each row in `row_mask` that differs from the previous row in the mask. flags[32] shows that the kernel ran. */
kernel void compare(global const uint4 *out, uint length, uint row_mask, global uint *flags)
{
    size_t i = get_global_id(0);
    if (i >= length) return;
    uint4 previous = 0;
    for (uint row = 0, remaining = row_mask; remaining; row++, remaining >>= 1) {
        if (!(remaining & 1)) continue;
        uint4 current = out[row * (size_t)length + i], change = current ^ previous;
        if (change.x | change.y | change.z | change.w) flags[row] = 1;
        previous = current;
    }
    if (i == length - 1) flags[32] = length;
}
"""
_WORD_BYTES = 16
_FLAGS_BUFFER_INDEX = -1


class Transfer(Protocol):
    """`buffer_index` distinguishes the buffers of one launch. Sizes are in bytes."""

    def upload_input(self, buffer_index: int, values: Array) -> Buffer: ...

    def create_output(self, buffer_index: int, size: int, poison_byte: int) -> Buffer: ...

    def read_outputs(self, buffer: Buffer, row_size: int, overload_indices: Sequence[int]) -> Rows: ...


class SimpleTransfer:
    """Creates new buffers for each launch and reads them back whole, which uses the fewest driver features."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def upload_input(self, buffer_index: int, values: Array) -> Buffer:
        return self._session.create_buffer(values)

    def create_output(self, buffer_index: int, size: int, poison_byte: int) -> Buffer:
        return self._session.create_buffer(np.full(size, poison_byte, np.uint8))

    def read_outputs(self, buffer: Buffer, row_size: int, overload_indices: Sequence[int]) -> Rows:
        table, rows = self._session.read(buffer).reshape(-1, row_size), Rows()
        for index in overload_indices:
            rows[index] = next((row for row in rows.values() if _are_bytes_equal(row, table[index])), table[index])
        return rows


def _are_bytes_equal(first: Array, second: Array) -> bool:
    word_type = np.uint64 if len(first) % 8 == 0 else np.uint8
    return np.array_equal(first.view(word_type), second.view(word_type))


class PooledTransfer:
    """For long sweeps. Reuses buffers, poisons them on the device, and reads only rows that differ from the previous.

    The constructor raises Failure if the device fails a self-test. Row sizes must be multiples of 16 bytes.
    """

    def __init__(self, session: Session, max_group_size: int) -> None:
        self._session = session
        self._buffers: dict[int, Buffer] = {}
        program = session.build(_SOURCE, "")
        kernels = self._poison_kernel, self._compare_kernel = Kernel(program, "poison"), Kernel(program, "compare")
        self._group_size = min(max_group_size, *(kernel.get_max_group_size(session.device) for kernel in kernels))
        self._run_self_test()

    def _run_self_test(self) -> None:
        """Check the fill, and the detection of one flipped bit in each lane of a word, at row ends and inside a row."""
        row_size, indices = 301 * _WORD_BYTES, range(10)
        table = np.full((len(indices), row_size), 0xA5, np.uint8)
        if not np.array_equal(self._session.read(self.create_output(0, table.size, 0xA5)), table.ravel()):
            raise Failure("the poison kernel did not fill its buffer")
        for index, (byte, bit) in {2: (0, 1), 4: (row_size - 1, 128), 6: (133, 16), 8: (4104, 2)}.items():
            table[index:, byte] ^= bit
        rows = self.read_outputs(self.upload_input(0, table), row_size, indices)
        if not all(np.array_equal(rows[index], table[index]) for index in indices):
            raise Failure("the compare kernel did not detect a flipped bit")

    def _ensure_buffer(self, buffer_index: int, size: int) -> Buffer:
        if buffer_index not in self._buffers or self._buffers[buffer_index].size < size:
            self._buffers[buffer_index] = self._session.allocate_buffer(size)
        return self._buffers[buffer_index]

    def _enqueue_kernel(self, kernel: Kernel, buffer: Buffer, size: int, scalar_arg: int) -> None:
        kernel.set_argument(0, buffer)
        kernel.set_numbers(1, size // _WORD_BYTES, scalar_arg)
        self._session.enqueue(kernel, size // _WORD_BYTES, self._group_size)

    def upload_input(self, buffer_index: int, values: Array) -> Buffer:
        buffer = self._ensure_buffer(buffer_index, values.nbytes)
        self._session.write(buffer, values)
        return buffer

    def create_output(self, buffer_index: int, size: int, poison_byte: int) -> Buffer:
        buffer = self._ensure_buffer(buffer_index, size)
        self._enqueue_kernel(self._poison_kernel, buffer, size, poison_byte * 0x01010101)
        return buffer

    def read_outputs(self, buffer: Buffer, row_size: int, overload_indices: Sequence[int]) -> Rows:
        flags = self.upload_input(_FLAGS_BUFFER_INDEX, np.zeros(_MAX_OVERLOADS + 1, np.uint32))
        self._compare_kernel.set_argument(3, flags)
        self._enqueue_kernel(self._compare_kernel, buffer, row_size, sum(1 << index for index in overload_indices))
        *row_differs, compared_word_count = self._session.read(flags).view(np.uint32).tolist()
        rows, row = Rows(), None
        for index in overload_indices:
            if row is None or row_differs[index] or compared_word_count != row_size // _WORD_BYTES:
                row = self._session.read(buffer, index * row_size, row_size)
            rows[index] = row
        return rows
