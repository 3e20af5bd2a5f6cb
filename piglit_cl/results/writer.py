"""Writes a results directory."""

import fcntl
import os
import secrets
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from piglit_cl.core.errors import UsageError
from piglit_cl.results import layout, ownership
from piglit_cl.results.deqp_output import format_csv_files
from piglit_cl.results.journal import Journal, is_journal, list_device_directories, read_journal
from piglit_cl.results.model import Result, Run
from piglit_cl.results.piglit_format import encode_results


def write_atomically(path: Path, data: bytes) -> None:
    """The file appears whole or not at all. One that exists keeps its permissions."""
    temporary_path = path.with_name(f".piglit-cl-{secrets.token_hex(8)}.part")
    try:
        temporary_path.write_bytes(data)
        with suppress(FileNotFoundError):
            shutil.copymode(path, temporary_path)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


class ResultsWriter:
    """Works through the directory's descriptor, so that it never touches another that takes the same name."""

    def __init__(self, path: Path, descriptor: int, journal: Journal) -> None:
        self.journal = journal
        self._given_path, self._directory = path, Path(f"/proc/self/fd/{descriptor}")

    @property
    def path(self) -> Path:
        """The path as it was given, or the new one if the directory was renamed."""
        is_unmoved = self._given_path.exists() and self._given_path.samefile(self._directory)
        return self._given_path if is_unmoved else self._directory.resolve()

    def read_run(self) -> Run:
        return read_journal(Path(f"/proc/self/fd/{self.journal.get_descriptor()}"))

    def write_reproducers(self, result: Result) -> None:
        """A file that exists is this one, or one that the user keeps."""
        for name, outcome in result.iter_leaf_outcomes():
            if outcome.reproducer and not (path := layout.get_reproducer_path(self._directory, name)).exists():
                path.parent.mkdir(exist_ok=True)
                write_atomically(path, outcome.reproducer.encode())

    def write_final_files(self, run: Run) -> None:
        """Raises UsageError if another program put one of these files there meanwhile."""
        ownership.check_no_foreign_files(self.path)
        contents = dict(zip(ownership.FINAL_FILES, [encode_results(run), *map(str.encode, format_csv_files(run))]))
        for name, data in ({ownership.CHECKSUMS: ownership.format_checksums(contents)} | contents).items():
            (self._directory / name).parent.mkdir(exist_ok=True)
            write_atomically(self._directory / name, data)

    def remove_final_files(self) -> None:
        for path in ownership.find_final_files(self._directory):
            path.unlink()


@contextmanager
def open_results(directory: Path) -> Iterator[ResultsWriter]:
    """Keeps other runs out of the directory."""
    with ExitStack() as stack:
        descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
        stack.callback(os.close, descriptor)
        file = stack.enter_context((directory / layout.JOURNAL).open("a+b", buffering=0))
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UsageError(f"another run is writing to {directory}") from None
        yield ResultsWriter(directory, descriptor, Journal(file))


@contextmanager
def _lock_earlier_run(directory: Path, inputs: Collection[Path]) -> Iterator[list[Path]]:
    """Yield the unchanged files of the run in `directory` and of its devices, but for `inputs` and its own journal."""
    with ExitStack() as locks:
        paths = ownership.find_run_files(directory)
        device_directories = []
        with suppress(UsageError):
            device_directories = list(filter(layout.has_journal, list_device_directories(directory / layout.JOURNAL)))
        for device_directory in device_directories:
            locks.enter_context(open_results(device_directory))
            paths += [*ownership.find_run_files(device_directory), device_directory / layout.JOURNAL]
        resolved_inputs = {path.resolve() for path in inputs} if paths else set()
        paths = [path for path in paths if path.resolve() not in resolved_inputs]
        yield paths
    for parent in sorted(
        {parent for path in paths for parent in path.relative_to(directory).parents[:-1]}, reverse=True
    ):
        with suppress(OSError):  # It holds a user's file.
            (directory / parent).rmdir()


@contextmanager
def create_results(directory: Path, overwrite: bool, inputs: Collection[Path] = ()) -> Iterator[ResultsWriter]:
    """Locks the directory, and removes an earlier run's unchanged files, except the `inputs` of this run."""
    directory.mkdir(parents=True, exist_ok=True)
    ownership.check_no_foreign_files(directory)
    with open_results(directory) as writer:
        if not overwrite and (directory / layout.JOURNAL).stat().st_size:  # Another run ended since the first check.
            layout.validate_output_directory(directory, overwrite)
        with _lock_earlier_run(directory, inputs) as paths:
            for path in paths:
                path.unlink()
        writer.journal.clear_records()
        yield writer


def move_earlier_run(directory: Path, inputs: Collection[Path]) -> Path | None:
    """Move the run in `directory` to a new subdirectory, and return that. None if there is no run, or it is active."""
    journal = directory / layout.JOURNAL
    with suppress(UsageError, OSError):
        if is_journal(journal) and journal.stat().st_size:
            with open_results(directory), _lock_earlier_run(directory, inputs) as paths:
                target = Path(tempfile.mkdtemp(prefix="superseded-", dir=directory))
                shutil.copymode(directory, target)
                for path in (*paths, journal):
                    (new_path := target / path.relative_to(directory)).parent.mkdir(parents=True, exist_ok=True)
                    path.rename(new_path)
            return target
    return None
