"""Validates report paths and writes reports. Only an existing report is overwritten."""

from collections.abc import Sequence
from pathlib import Path

from piglit_cl.core.errors import UsageError
from piglit_cl.results.layout import JOURNAL
from piglit_cl.results.piglit_format import RESULT_FILES

_MAX_SIGNATURE_SIZE = 4096


def write_report(path: Path, text: str, signature: str | tuple[str, ...]) -> None:
    """`signature` is the prefix that identifies a report of this format, or several such prefixes."""
    if path.is_file():
        with path.open("rb") as file:
            if (start := file.read(_MAX_SIGNATURE_SIZE).decode(errors="replace")) and not start.startswith(signature):
                raise UsageError(f"{path} exists and is not such a report of piglit-cl; remove it or name another")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def validate_report_directory(directory: Path, results: Sequence[Path], overwrite: bool) -> None:
    if not directory.exists():
        return
    # If OUT_DIR was omitted, the first run would silently be left out of the comparison.
    has_results = any(
        any(directory.glob(f"{level}{name}")) for level in ("", "*/") for name in (JOURNAL, *RESULT_FILES)
    )
    is_reported = any(path.resolve().is_relative_to(directory.resolve()) for path in results)
    if not directory.is_dir() or (has_results and not is_reported):
        problem = "contains results" if directory.is_dir() else "is a file"
        raise UsageError(f"{directory} {problem}; the first argument must be the directory for the report")
    if not overwrite and any(directory.iterdir()):
        raise UsageError(f"{directory} is not empty; pass -o to write the report there, or name another directory")
