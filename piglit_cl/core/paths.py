"""The paths of the suite's files, and the resolution of relative paths in profiles."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]

#: Contains profiles/, tests/cl/, generated_tests/ and gen/, in a wheel as in a checkout.
SUITE = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent
#: The conformance tests. Their modules load without a profile, and may use Python's cache.
OWN_TESTS = SUITE / "tests/cl"
#: The maximum nesting of directories below a source, and of groups in a profile.
MAX_DEPTH = 256

_loading_files: list[Path] = []


@contextmanager
def track_loading_file(file: Path) -> Iterator[None]:
    _loading_files.append(file)
    try:
        yield
    finally:
        _loading_files.pop()


def get_loading_file() -> Path | None:
    """Return the profile or test module being loaded."""
    return _loading_files[-1] if _loading_files else None


def resolve_path(path: str | os.PathLike[str]) -> Path:
    """Resolve `path` against the directory of the file being loaded, or else against the working directory."""
    return Path(os.path.abspath((_loading_files[-1].parent if _loading_files else Path()) / path))
