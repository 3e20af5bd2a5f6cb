"""Reads files that may be missing, unreadable or special."""

from pathlib import Path

_MAX_READ_BYTES = 256 << 20


def read_regular_file(path: Path) -> bytes:
    """Return up to 256 MiB of `path`, or b"" if it is not a readable regular file. A FIFO does not block."""
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(min(path.stat().st_size, _MAX_READ_BYTES))
    except OSError:
        return b""
