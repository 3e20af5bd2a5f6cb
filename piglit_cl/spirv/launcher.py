"""Launches the kernel of one signature, once for each overload. See gen/spirv/sweep.spvasm.j2."""

import math
import re
import time
from collections.abc import Sequence

import numpy as np

from piglit_cl.builtins.shapes import Operand, Signature
from piglit_cl.builtins.sweep.cases import BLOCK_SIZE, CHUNK_SIZE
from piglit_cl.builtins.sweep.lane_mismatch import LaneMismatch
from piglit_cl.builtins.sweep.launcher import Outputs, OverloadSelection
from piglit_cl.builtins.sweep.render import SCRATCH_BYTES
from piglit_cl.numeric.compare import POISON_BYTE, LegalValues
from piglit_cl.numeric.types import Array, get_bits
from piglit_cl.opencl.arguments import LocalMemory
from piglit_cl.opencl.objects import Buffer, Kernel, Program
from piglit_cl.opencl.session import Session
from piglit_cl.opencl.tracing import get_tracer

_MAX_GROUP_SIZE = 16


def format_kernel_name(signature: Signature) -> str:
    return "test_" + re.sub(r"\W", "_", signature.name)


def _get_lane_count(operand: Operand, width: int) -> int:
    """Return the number of values of `operand` that a work-item has in an overload of `width`."""
    return operand.lanes or (1 if operand.uniform else width)


def _get_stride(operand: Operand, width: int) -> int:
    """A vector of 3 lanes occupies 4."""
    lane_count = _get_lane_count(operand, width)
    return 4 if lane_count == 3 and operand.name != "window" else lane_count


def _pack_argument(operand: Operand, values: Array, width: int) -> Array:
    rows = (values[::width] if operand.uniform else values).reshape(-1, _get_lane_count(operand, width))
    if rows.shape[1] == _get_stride(operand, width):
        return rows
    padded = np.zeros((len(rows), 4), rows.dtype)
    for lane in range(3):
        padded[:, lane] = rows[:, lane]
    return padded


def _unpack_result(operand: Operand, rows: Array, width: int) -> Array:
    values = rows.view(operand.scalar.dtype)[:, : _get_lane_count(operand, width)]
    return np.ascontiguousarray(values).reshape(operand.get_shape(len(rows) * width))


class ModuleLauncher:
    def __init__(self, session: Session, program: Program, signature: Signature, pads_cases: bool = True) -> None:
        """Unless `pads_cases`, the work-groups shrink to fit the cases."""
        self._session, self._signature, self._pads_cases = session, signature, pads_cases
        self._kernel = Kernel(program, format_kernel_name(signature))
        device = session.device
        limit = min(_MAX_GROUP_SIZE, self._kernel.get_max_group_size(device), device.max_work_item_sizes[0])
        self._uses_local_memory = any(overload.space == "local" for overload in signature.overloads)
        if self._uses_local_memory:
            limit = max(1, min(limit, device.local_mem_size // SCRATCH_BYTES))
        self._group_size = 1 << limit.bit_length() - 1
        self.last_launch_seconds = 0.0

    def get_max_case_count(self, signature: Signature) -> int:
        return CHUNK_SIZE

    def run(self, selection: OverloadSelection, args: Sequence[Array], poison_byte: int = POISON_BYTE) -> Outputs:
        start_time, case_count = time.monotonic(), len(args[0])
        # Repeat cases until each overload has whole work-groups.
        padded_count = case_count + -case_count % (BLOCK_SIZE * self._group_size)
        if self._pads_cases and padded_count > case_count:
            args = [np.resize(arg, (padded_count, *arg.shape[1:])) for arg in args]
        inputs: dict[tuple[int, int], Buffer] = {}
        groups: list[tuple[list[int], list[Array]]] = []
        for index in selection.overload_indices:
            width, outputs = (
                self._signature.overloads[index].width,
                self._launch_overload(index, args, inputs, poison_byte),
            )
            results = [_unpack_result(*pair, width)[:case_count] for pair in zip(self._signature.results, outputs)]
            for indices, known in groups:
                if all(np.array_equal(get_bits(a), get_bits(b)) for a, b in zip(known, results)):
                    indices.append(index)
                    break
            else:
                groups.append(([index], results))
        self.last_launch_seconds = time.monotonic() - start_time
        return {tuple(indices): results for indices, results in groups}

    def _launch_overload(
        self, index: int, args: Sequence[Array], inputs: dict[tuple[int, int], Buffer], poison_byte: int
    ) -> list[Array]:
        """Return the bytes of each result by work-item. `inputs` caches the buffers, which most widths share."""
        session, signature, width = self._session, self._signature, self._signature.overloads[index].width
        item_count, size_type = len(args[0]) // width, np.dtype(f"u{session.device.address_bits // 8}").type
        arguments: list[object] = []
        if len(signature.overloads) > 1:
            arguments.append(np.uint32(index))
        if any(overload.width > 1 for overload in signature.overloads):
            arguments.append(size_type(width + (width == 3)))
        for arg_index, (operand, values) in enumerate(zip(signature.args, args)):
            if (key := (arg_index, width if operand.uniform or width == 3 else 1)) not in inputs:
                inputs[key] = session.create_buffer(_pack_argument(operand, values, width))
            arguments.append(inputs[key])
        sizes = [item_count * _get_stride(result, width) * result.scalar.size for result in signature.results]
        outputs = [session.create_buffer(np.full(size, poison_byte, np.uint8)) for size in sizes]
        arguments += [*outputs, *[LocalMemory(self._group_size * SCRATCH_BYTES)] * self._uses_local_memory]
        for argument_index, argument in enumerate(arguments):
            self._kernel.set_argument(argument_index, argument)
        event = self._kernel.enqueue(session.queue, (item_count,), (math.gcd(item_count, self._group_size),))
        rows = [session.read(output).reshape(item_count, -1) for output in outputs]
        event.wait()  # Raises if the kernel ended in an error.
        return rows

    def trace_mismatch(self, index: int, mismatch: LaneMismatch, call_args: Sequence[Array]) -> None:
        """Repeat the wrong call of overload `index` in one work-group, so that its reproducer is small and exact."""
        width, result = self._signature.overloads[index].width, self._signature.results[mismatch.result]
        args = [np.resize(arg, (width * self._group_size, *arg.shape[1:])) for arg in call_args]
        lane = mismatch.lane if result.lanes else mismatch.case % width
        rows = self._launch_overload(index, args, {}, POISON_BYTE)[mismatch.result]
        actual = rows.view(result.scalar.dtype)[0, lane : lane + 1]
        if not mismatch.accept_values(actual)[0]:
            get_tracer().note_wrong_values(actual, _find_legal_values(mismatch))


def _find_legal_values(mismatch: LaneMismatch) -> LegalValues:
    """Return the interval of legal values around the expected one. With flushing, zero can be legal too."""
    expected, is_wrong = np.array([mismatch.expected]), np.ones(1, bool)
    bits = get_bits(expected)
    ranges = [each for each in mismatch.find_legal_bit_ranges() if each[0] <= int(bits[0]) <= each[1]]
    if expected.dtype.kind != "f" or np.isnan(expected[0]) or not ranges:
        return LegalValues(is_wrong, expected, expected)
    low, high = np.sort(np.array(ranges[0], bits.dtype).view(expected.dtype)).astype(np.float64)[:, None]
    zeros = mismatch.accept_values(np.array([0.0, -0.0], expected.dtype))
    is_signed = bool(low[0] == high[0] == 0 and not zeros.all())
    return LegalValues(is_wrong, low, high, is_signed, np.inf if zeros.all() else 0)
