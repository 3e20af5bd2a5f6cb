"""Which files of a results directory piglit-cl wrote and nobody changed. Only those are removed or replaced."""

import bz2
import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from piglit_cl.core.errors import UsageError
from piglit_cl.results import layout
from piglit_cl.results.deqp_output import format_csv_files
from piglit_cl.results.journal import is_journal, read_journal
from piglit_cl.results.model import Run
from piglit_cl.results.piglit_format import read_results

#: Has the SHA-256 of each final file.
CHECKSUMS = "piglit-cl-checksums.json"
FINAL_FILES = (layout.RESULTS, layout.RESULTS_CSV, layout.FAILURES_CSV)
#: Where format 2 has results.csv.
_FORMAT_2_RESULTS_CSV = "results.csv"


def format_checksums(contents: Mapping[str, bytes]) -> bytes:
    return json.dumps({name: hashlib.sha256(data).hexdigest() for name, data in contents.items()}, indent=1).encode()


def find_final_files(directory: Path) -> list[Path]:
    """Return the unchanged final files, the checksums last."""
    existing = [name for name in (*FINAL_FILES, _FORMAT_2_RESULTS_CSV) if (directory / name).is_file()]
    try:
        checksums = dict(json.loads((directory / CHECKSUMS).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return [directory / name for name in existing if _matches_journal(directory, name)]
    unchanged = []
    for name in filter(checksums.__contains__, existing):
        data = (directory / name).read_bytes()
        if hashlib.sha256(data).hexdigest() == checksums[name] or (name == layout.RESULTS and _is_truncated(data)):
            unchanged.append(directory / name)
    return [*unchanged, directory / CHECKSUMS]


def find_reproducers(directory: Path) -> Iterator[Path]:
    """Yield the reproducers that still have the text that the journal records."""
    if (directory / layout.REPRODUCERS).is_dir() and (run := _try_read_journal(directory)):
        for name, outcome in run.iter_leaf_outcomes():
            path = layout.get_reproducer_path(directory, name)
            if outcome.reproducer and path.is_file() and path.read_bytes() == outcome.reproducer.encode():
                yield path


def find_run_files(directory: Path) -> list[Path]:
    """Return the unchanged files of the run in `directory`, but for its journal."""
    return [*find_reproducers(directory), *find_final_files(directory)]


def check_no_foreign_files(directory: Path) -> None:
    """Raise UsageError if a run would have to replace a file that is not ours."""
    own_files = set(find_final_files(directory))
    if is_journal(directory / layout.JOURNAL):
        own_files.add(directory / layout.JOURNAL)
    for path in (directory / name for name in (layout.JOURNAL, *FINAL_FILES)):
        if path.exists() and path not in own_files:
            raise UsageError(f"{path} was changed, or piglit-cl did not write it; move it, or name another directory")


def _try_read_journal(directory: Path) -> Run | None:
    with suppress(UsageError, FileNotFoundError):
        return read_journal(directory / layout.JOURNAL)
    return None


def _matches_journal(directory: Path, name: str) -> bool:
    """For a directory with no checksums, as formats 1 and 2 leave it."""
    if name == layout.RESULTS:
        with suppress(UsageError):
            return read_results(directory / name).info.get("suite_version") != "piglit"
        return False
    run = _try_read_journal(directory)
    return (
        run is not None
        and (directory / name).read_bytes() == format_csv_files(run)[name == layout.FAILURES_CSV].encode()
    )


def _is_truncated(data: bytes) -> bool:
    """A power failure can leave a part of the file."""
    decompressor = bz2.BZ2Decompressor()
    try:
        decompressor.decompress(data, 1 << 20)
        while not (decompressor.eof or decompressor.needs_input):
            decompressor.decompress(b"", 1 << 20)
    except OSError:
        return False
    return not decompressor.eof
