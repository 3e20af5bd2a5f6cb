"""The layout of a results directory, and how one is read."""

import re
import zlib
from contextlib import suppress
from pathlib import Path

from piglit_cl.core.errors import UsageError
from piglit_cl.results.journal import list_device_directories, read_journal
from piglit_cl.results.model import Run
from piglit_cl.results.piglit_format import RESULT_FILES, read_results

JOURNAL = "journal.jsonl"
RESULTS = "results.json.bz2"
#: Not at the top: piglit takes a directory's format from any file there whose name starts with "result".
RESULTS_CSV = "deqp/results.csv"
FAILURES_CSV = "failures.csv"
REPRODUCERS = "repro"


def has_journal(directory: Path) -> bool:
    return (directory / JOURNAL).is_file()


def validate_output_directory(directory: Path, overwrite: bool) -> None:
    if directory.exists() and not directory.is_dir():
        raise UsageError(f"{directory} is a file; the last argument must be the results folder")
    if directory.exists() and not overwrite and any(directory.iterdir()):
        raise UsageError(f"{directory} exists; pass -o to overwrite its results, or name another folder")


def get_reproducer_path(directory: Path, name: str) -> Path:
    """The checksum keeps apart names that differ only in punctuation."""
    return (
        directory
        / REPRODUCERS
        / f"{make_file_name(name)[-120:]}.{zlib.crc32(name.encode(errors='surrogateescape')):08x}.cl"
    )


def make_file_name(text: str) -> str:
    return re.sub(r"[^a-z0-9_]+", "-", text.lower()).strip("-")


def list_run_directories(path: Path) -> list[Path]:
    """One for each device of the run."""
    return (list_device_directories(path / JOURNAL) if has_journal(path) else []) or [path]


def load_runs(path: Path) -> list[Run]:
    return [load_run(directory) for directory in list_run_directories(path)]


def load_run(path: Path) -> Run:
    """From a results file or directory. The journal stands in for a results file that is absent or damaged."""
    if has_journal(path):
        with suppress(UsageError):
            if (path / RESULTS).is_file() and (run := read_results(path / RESULTS)).info.get(
                "suite_version"
            ) != "piglit":
                return run
        return read_journal(path / JOURNAL)
    for file in [path / name for name in RESULT_FILES] if path.is_dir() else [path]:
        if file.is_file():
            return read_journal(file) if file.suffix == ".jsonl" else read_results(file)
    raise UsageError(f"{path}: no results there")
