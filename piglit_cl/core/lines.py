"""Reads hand-edited list files, which have one item per line."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from piglit_cl.core.errors import UsageError

MAX_CHARACTERS = 64 << 20


def read_lines(path: Path) -> list[str]:
    """Return the lines of `path` without leading and trailing whitespace."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise UsageError(f"{path}: longer than {MAX_CHARACTERS} characters")
    if (nul_index := text.find("\0")) >= 0:
        number = text.count("\n", 0, nul_index) + 1
        raise UsageError(f"{path}:{number}: holds a NUL byte; save the file as UTF-8")
    # Concatenated files may each start with a BOM.
    return [line.lstrip("\ufeff").strip() for line in text.removesuffix("\n").split("\n")]


def iter_items(origin: object, lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield "ORIGIN:LINE" and the text of each line that is neither blank nor a comment."""
    return ((f"{origin}:{n}", line) for n, line in enumerate(lines, 1) if line and not line.startswith("#"))
