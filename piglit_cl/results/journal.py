"""The journal: one JSON line for the run, then one as each test starts and one as it or a partition ends.

The journal of a run on several devices has one line, which names their directories.
"""

import codecs
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from piglit_cl.core.errors import UsageError
from piglit_cl.results.fields import NUMBER, get_field
from piglit_cl.results.model import Outcome, Result, Run, Status
from piglit_cl.results.serialization import (
    deserialize_result,
    deserialize_run_header,
    serialize_result,
    serialize_run_header,
)

#: Format 2 adds `gate`, `piece` and `devices`. Format 3 adds signatures, digests, and the names in flakes and skips.
#: Format 4 adds recordings, a failure's call and backtrace, the device's extensions and the selected subtests.
FORMAT = 4
_VERSION = "piglit-cl journal"
_FIRST_BYTES = json.dumps({_VERSION: 0}).encode()[:-4]

#: For each unfinished test, the results of its finished partitions by their index.
PartitionResults = dict[str, dict[int, Result]]


class Journal:
    """Each record reaches the operating system at once, so a killed run loses none."""

    def __init__(self, unbuffered: BinaryIO) -> None:
        self._file = unbuffered

    def write_header(self, run: Run) -> None:
        self._write_record({_VERSION: FORMAT, "run": serialize_run_header(run), "planned": list(run.results)})

    def write_device_list(self, directories: Sequence[str]) -> None:
        self._write_record({_VERSION: FORMAT, "devices": directories})

    def write_start(self, name: str, time: float) -> None:
        self._write_record({"started": name, "time": time})

    def write_partition_result(self, index: int, result: Result) -> None:
        self._write_record({"piece": index, "result": serialize_result(result)})

    def write_result(self, result: Result) -> None:
        self._write_record({"finished": serialize_result(result)})

    def sync_to_disk(self) -> None:
        """Write the records to disk, so that they survive a machine hang."""
        os.fdatasync(self._file.fileno())

    def get_descriptor(self) -> int:
        return self._file.fileno()

    def clear_records(self) -> None:
        self._file.truncate(0)

    def terminate_last_record(self) -> None:
        """Terminate an unterminated last line. The NUL marks it, so that a reader ignores it if it is truncated."""
        size = os.fstat(self._file.fileno()).st_size
        if os.pread(self._file.fileno(), 1, size - 1) != b"\n":
            self._file.write(b"\0\n")

    def _write_record(self, record: dict[str, Any]) -> None:
        data = memoryview(json.dumps(record).encode() + b"\n")
        while data:
            data = data[self._file.write(data) :]


def is_journal(path: Path) -> bool:
    """True also if a kill or a power failure left only a part of the first line."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(len(_FIRST_BYTES) + 3).removeprefix(codecs.BOM_UTF8)
    return _FIRST_BYTES.startswith(start[: len(_FIRST_BYTES)].rstrip(b"\0"))


def _iter_records(path: Path) -> Iterator[tuple[int, Any]]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                yield number, json.loads(line.rstrip(b"\0\n").decode("utf-8-sig"))
            except (ValueError, RecursionError) as error:
                # A kill or a full disk leaves an unterminated last line, and a power failure leaves NUL bytes.
                if line.endswith(b"\n") and b"\0" not in line:
                    raise UsageError(f"{path}:{number}: not a journal record ({error})") from error


def list_device_directories(path: Path) -> list[Path]:
    """Empty unless this is the journal of a run on several devices."""
    header = next(_iter_records(path), (0, None))[1]
    names = header.get("devices", []) if isinstance(header, dict) else []
    if not isinstance(names, list):
        raise UsageError(f"{path}:1: not a journal record (the field 'devices' is not a list)")
    return [path.parent / name for name in map(str, names) if name.replace("-", "").replace("_", "").isalnum()]


def read_journal(path: Path, partitions: PartitionResults | None = None) -> Run:
    """Tests that started and never ended are `incomplete`; those that never started are `notrun`.

    `partitions` receives the finished partitions of incomplete tests.
    """
    run, partitions = None, {} if partitions is None else partitions
    for number, record in _iter_records(path):
        try:
            if run is None:
                run = _read_header(record, path)
            elif "started" in record:
                name, time = get_field(record, "started", str), get_field(record, "time", NUMBER)
                run.results[name] = Result(name, start=time, end=time)
            elif "piece" in record:
                result = deserialize_result(get_field(record, "result", dict))
                partitions.setdefault(result.name, {})[get_field(record, "piece", int)] = result
            else:
                result = deserialize_result(get_field(record, "finished", dict))
                run.results[result.name] = result
                partitions.pop(result.name, None)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise UsageError(f"{path}:{number}: not a journal record ({error})") from error
    if run is None:
        raise UsageError(f"{path}: the journal is empty, since the run never began")
    run.end = max([run.start, *(result.end for result in run.results.values())])
    return run


def _read_header(record: dict[str, Any], path: Path) -> Run:
    if get_field(record, _VERSION, int) > FORMAT:
        raise UsageError(f"{path}: written by a newer piglit-cl; upgrade to read it")
    if "devices" in record:
        directories = ", ".join(map(str, list_device_directories(path)))
        raise UsageError(f"{path.parent} has the results of several devices; name one of {directories}")
    run = deserialize_run_header(get_field(record, "run", dict))
    planned = get_field(record, "planned", list, item_type=str)
    if not planned:
        raise ValueError("the field 'planned' is empty")
    run.results = {name: Result(name, Outcome(Status.NOTRUN)) for name in planned}
    return run
