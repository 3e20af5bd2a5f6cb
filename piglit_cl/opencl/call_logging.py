"""The call observers of `piglit-cl debug`."""

import ctypes
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from piglit_cl.core.printing import print_escaped
from piglit_cl.opencl.call_format import format_call
from piglit_cl.opencl.raw import CallObserver, CallRecord
from piglit_cl.spec import get_error_name

_IL_CALLS = ("clCreateProgramWithIL", "clCreateProgramWithILKHR")


class CallPrinter(CallObserver):
    """Prints each call before the driver gets it, and its error code if it fails."""

    def handle_call(self, record: CallRecord) -> None:
        print_escaped(format_call(record), sys.stderr)

    def handle_return(self, record: CallRecord) -> None:
        if record.code:
            print_escaped(f"  {record.entry.name} returned {get_error_name(record.code)}", sys.stderr)


class ProgramDumper(CallObserver):
    """Writes each program's source, SPIR-V or binary, and its options, before the driver gets them."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory.absolute()  # A test can change the working directory.
        self._directory.mkdir(parents=True, exist_ok=True)
        self._stems_by_handle: dict[int, Path] = {}
        self._pending_stems: dict[int, Path] = {}
        self._count = 0

    def handle_call(self, record: CallRecord) -> None:
        name, arguments = record.entry.name, record.arguments
        if name == "clCreateProgramWithSource":
            self._dump_program(record, ".cl", b"".join(_iter_strings(record, "strings")))
        elif name == "clCreateProgramWithBinary":
            self._dump_program(record, ".bin", next(_iter_strings(record, "binaries"), b""))
        elif name in _IL_CALLS:
            self._dump_program(record, ".spv", _read_array(record, arguments["il"])[: arguments["length"]])
        elif name in ("clBuildProgram", "clCompileProgram", "clLinkProgram"):
            stem = self._stems_by_handle.get(arguments.get("program") or 0) or self._create_stem(record)
            options = _read_array(record, arguments["options"]).partition(b"\0")[0]
            with stem.with_suffix(".options").open("ab") as file:
                file.write(options + b"\n")

    def handle_return(self, record: CallRecord) -> None:
        if (stem := self._pending_stems.pop(id(record), None)) and record.entry.returns == "cl_program":
            self._stems_by_handle[record.result or -1] = stem

    def _create_stem(self, record: CallRecord) -> Path:
        """Return a path that no file of an earlier dump has."""
        while True:
            self._count += 1
            stem = self._directory / f"program-{self._count}"
            if not any(stem.with_suffix(suffix).exists() for suffix in (".cl", ".bin", ".spv", ".options")):
                self._pending_stems[id(record)] = stem
                return stem

    def _dump_program(self, record: CallRecord, suffix: str, content: bytes) -> None:
        path = self._create_stem(record).with_suffix(suffix)
        path.write_bytes(content)
        print_escaped(f"Wrote {shlex.quote(str(path))}", sys.stderr)


def _read_array(record: CallRecord, address: int | None) -> bytes:
    """Return the call's host array at `address`. A test can pass an invalid pointer, so no other memory is read."""
    return next((array.tobytes() for array in record.host_arrays if array.ctypes.data == address), b"")


def _read_sizes(record: CallRecord, parameter: str) -> list[int]:
    data = _read_array(record, record.arguments[parameter])
    return list(memoryview(data[: len(data) - len(data) % ctypes.sizeof(ctypes.c_size_t)]).cast("P"))


def _iter_strings(record: CallRecord, parameter: str) -> Iterator[bytes]:
    """Yield the items of an array of pointers that has the parameter `lengths`, where 0 means null-terminated."""
    lengths = _read_sizes(record, "lengths")
    for index, address in enumerate(_read_sizes(record, parameter)[: record.arguments.get("count")]):
        data, length = _read_array(record, address), lengths[index] if index < len(lengths) else 0
        yield data[:length] if length else data.partition(b"\0")[0]
