"""Builds a generated file for selected overloads, and launches them on cases."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from piglit_cl.builtins.shapes import Signature
from piglit_cl.builtins.sweep.cases import BLOCK_SIZE, CHUNK_SIZE
from piglit_cl.builtins.sweep.render import MAX_GROUP_SIZE, SCRATCH_BYTES, KernelParameters
from piglit_cl.builtins.sweep.transfer import PooledTransfer, SimpleTransfer, Transfer
from piglit_cl.core.errors import Failure
from piglit_cl.framework.context import TestContext
from piglit_cl.numeric.compare import POISON_BYTE
from piglit_cl.numeric.types import Array
from piglit_cl.opencl.objects import Buffer, Event, Kernel
from piglit_cl.opencl.program_source import ProgramSource
from piglit_cl.opencl.session import Session

#: One array per result, keyed by the indices of the overloads that produced exactly these bits.
Outputs = dict[tuple[int, ...], list[Array]]

#: Maximum output bytes per launch: 8 MiB on CPUs to fit the cache, 96 MiB on other devices to reduce the launch count.
_MAX_CPU_OUTPUT_BYTES, _MAX_DEVICE_OUTPUT_BYTES = 8 << 20, 96 << 20
#: A worker's outputs use at most the reciprocal of this as a fraction of the device's global memory.
_MAX_WORKERS_PER_DEVICE = 128
_TRANSFER_GROUP_SIZE = 256
#: Inputs have the buffer indices below this one.
_FIRST_OUTPUT_INDEX = 8


@dataclass(frozen=True)
class OverloadSelection:
    """The overloads of one signature that a kernel contains or runs."""

    signature_index: int
    signature: Signature
    overload_indices: tuple[int, ...]

    @property
    def names(self) -> list[str]:
        return [self.signature.overloads[index].name for index in self.overload_indices]


def _choose_group_size(session: Session) -> int:
    device = session.device
    limits = device.max_work_group_size, device.max_work_item_sizes[0], device.local_mem_size // SCRATCH_BYTES
    return max(1, min(MAX_GROUP_SIZE, *limits))


def read_macros(session: Session, macros: Sequence[tuple[str, tuple[int, ...]]], options: str) -> dict[str, int]:
    """Return the device's value of each macro. Raise Failure if one is not among its legal values."""
    if not macros:
        return {}
    body = "".join(f"out[{index}] = {name}; " for index, (name, _) in enumerate(macros))
    kernel = Kernel(session.build(f"kernel void macros(global int *out) {{ {body}}}".encode(), options), "macros")
    buffer = session.create_buffer(np.zeros(len(macros), np.int32))
    kernel.set_argument(0, buffer)
    session.launch(kernel, (1,), (1,))
    values = dict(zip(dict(macros), session.read(buffer).view(np.int32).tolist()))
    for name, legal_values in macros:
        if values[name] not in legal_values:
            raise Failure(f"{name} is {values[name]}; it must be {' or '.join(map(str, legal_values))}")
    return values


class Launcher:
    def __init__(
        self,
        context: TestContext,
        source: bytes,
        options: str,
        parameters: KernelParameters,
        selections: Sequence[OverloadSelection],
    ) -> None:
        session = context.session
        self._session, self._parameters = session, parameters
        group_size = _choose_group_size(session)
        defines = [f"-DGROUP={group_size}", *(f"-DS{selection.signature_index}" for selection in selections)]
        if len(selections) == 1 and len(selections[0].overload_indices) == 1:
            defines.append(f"-DONLY={selections[0].overload_indices[0]}")
        options = " ".join([*defines, options]).strip()
        self._transfer: Transfer = SimpleTransfer(session)
        if context.partition is None:
            program = context.build(ProgramSource(source), options)
        else:
            # A worker runs many partitions of one sweep consecutively.
            key = (source, options, context.settings.compile_mode)
            program = session.get_cached("sweep", key, lambda: context.build(ProgramSource(source), options))
            if not parameters.has_constant_window:
                self._transfer = session.get_cached("transfer", None, lambda: _create_partition_transfer(session))
        self._kernel = Kernel(program, "sweep")
        self.last_launch_seconds = 0.0
        self.group_size = min(group_size, self._kernel.get_max_group_size(session.device))
        # Some drivers compile at the first launch, so the build phase includes a launch in which no work-item runs.
        buffers = [self._transfer.upload_input(0, np.zeros(BLOCK_SIZE))] * parameters.buffer_count
        self._set_shared_arguments(0, 0, buffers)
        self._enqueue_overload(0, 0).wait()

    def _set_shared_arguments(self, signature_index: int, case_count: int, buffers: Sequence[Buffer]) -> None:
        self._kernel.set_numbers(2, signature_index, case_count)
        for index, buffer in enumerate(buffers, 4):
            self._kernel.set_argument(index, buffer)

    def _enqueue_overload(self, overload_index: int, item_count: int) -> Event:
        self._kernel.set_numbers(0, overload_index, item_count)
        return self._session.enqueue(self._kernel, max(item_count, 1), self.group_size)

    def get_max_case_count(self, signature: Signature) -> int:
        """Return the maximum number of cases in one launch."""
        device = self._session.device
        if self._parameters.has_constant_window:
            max_count = device.max_constant_buffer_size // signature.args[0].bytes_per_case
            return min(CHUNK_SIZE, max_count // BLOCK_SIZE * BLOCK_SIZE or max_count)
        if isinstance(self._transfer, SimpleTransfer):
            return CHUNK_SIZE
        case_bytes = len(signature.overloads) * sum(result.bytes_per_case for result in signature.results)
        max_bytes = _MAX_CPU_OUTPUT_BYTES if self._session.info.kind == "CPU" else _MAX_DEVICE_OUTPUT_BYTES
        max_bytes = min(max_bytes, device.max_mem_alloc_size, device.global_mem_size // _MAX_WORKERS_PER_DEVICE)
        return max(1, max_bytes // case_bytes // CHUNK_SIZE) * CHUNK_SIZE

    def run(self, selection: OverloadSelection, args: Sequence[Array], poison_byte: int = POISON_BYTE) -> Outputs:
        """Launch `selection` on `args`. Output bytes that the kernel does not write equal `poison_byte`."""
        parameters, transfer, overload_indices = self._parameters, self._transfer, selection.overload_indices
        case_count, results, overloads = len(args[0]), selection.signature.results, selection.signature.overloads
        start_time = time.monotonic()
        inputs = [transfer.upload_input(buffer_index, arg) for buffer_index, arg in enumerate(args)]
        row_sizes = [case_count * result.bytes_per_case for result in results]
        outputs = [
            transfer.create_output(buffer_index, len(overloads) * row_size, poison_byte)
            for buffer_index, row_size in enumerate(row_sizes, _FIRST_OUTPUT_INDEX)
        ]
        # Parameters that this signature does not use get its first buffer.
        buffers = [*inputs, *inputs[:1] * (parameters.input_count - len(inputs)), *outputs]
        if parameters.output_count > 1:  # The padded 3-vectors that are stored through a global pointer.
            buffers.append(transfer.create_output(_FIRST_OUTPUT_INDEX + len(results), row_sizes[1] // 3 * 4, 0))
        buffers += inputs[:1] * parameters.has_constant_window
        self._set_shared_arguments(selection.signature_index, case_count, buffers)
        events = [
            self._enqueue_overload(index, 1 if overloads[index].literal else case_count // overloads[index].width)
            for index in overload_indices
        ]
        result_rows = [transfer.read_outputs(*output, overload_indices) for output in zip(outputs, row_sizes)]
        for event in events:
            event.wait()  # Raises if the kernel ended in an error.
        self.last_launch_seconds = time.monotonic() - start_time
        equal_groups: dict[tuple[int, ...], list[int]] = {}
        for index in overload_indices:
            equal_groups.setdefault(tuple(id(rows[index]) for rows in result_rows), []).append(index)
        return {
            tuple(indices): [
                rows[indices[0]].view(result.scalar.dtype).reshape(result.get_shape(case_count))
                for rows, result in zip(result_rows, results)
            ]
            for indices in equal_groups.values()
        }


def _create_partition_transfer(session: Session) -> Transfer:
    """Return a PooledTransfer, or a SimpleTransfer if the device cannot run its kernels correctly."""
    try:
        return PooledTransfer(session, min(_TRANSFER_GROUP_SIZE, session.device.max_work_item_sizes[0]))
    except Failure:
        return SimpleTransfer(session)
