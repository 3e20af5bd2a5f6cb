"""Searches directory trees for test files."""

import os
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from piglit_cl.core.errors import UsageError
from piglit_cl.core.paths import MAX_DEPTH
from piglit_cl.formats.program.test import SUFFIXES
from piglit_cl.results.layout import REPRODUCERS, has_journal
from piglit_cl.results.ownership import find_reproducers


@dataclass(frozen=True)
class DirectoryListing:
    #: The directory's path from the root of the search.
    parts: tuple[str, ...]
    test_files: list[Path]
    subdirectories: list[Path]


def is_test_file(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def list_directory(directory: Path) -> list[Path]:
    """Return the sorted entries, without hidden ones such as editors' lock files."""
    try:
        return [directory / name for name in sorted(os.listdir(directory)) if not name.startswith(".")]
    except OSError as error:
        raise UsageError(f"{directory}: {error.strerror}") from error


def walk_directories(root: Path) -> Iterator[DirectoryListing]:
    """Yield each directory once, `root` first. A path without symbolic links is preferred to one with them."""
    pending = deque([root])
    visited: set[tuple[int, int]] = set()
    while pending:
        directory = pending.popleft()
        entries = list_directory(directory)
        status = directory.stat()
        if (status.st_dev, status.st_ino) in visited:
            continue
        visited.add((status.st_dev, status.st_ino))
        parts = directory.relative_to(root).parts
        if len(parts) > MAX_DEPTH:
            raise UsageError(f"{root}: directories are nested deeper than the limit of {MAX_DEPTH} levels")
        subdirectories = [path for path in entries if path.is_dir()]
        files = [path for path in entries if is_test_file(path) and not path.is_dir()]
        if len(parts) > 1 and directory.name == REPRODUCERS and has_journal(directory.parent):
            files = sorted(set(files).difference(find_reproducers(directory.parent)))
        yield DirectoryListing(parts, files, subdirectories)
        pending.extendleft(path for path in reversed(subdirectories) if not path.is_symlink())
        pending.extend(path for path in subdirectories if path.is_symlink() and not _is_own_ancestor(path))


def _is_own_ancestor(link: Path) -> bool:
    return any(link.samefile(parent) for parent in link.parents)
