"""Finds the source checkout that a path belongs to.

A checkout's tests, templates and builtin table depend on its own `piglit_cl` package, so a command that names a
checkout has to run that package and not an installed copy.
"""

import stat
from functools import cache
from pathlib import Path

from piglit_cl.core.errors import UsageError
from piglit_cl.core.paths import PACKAGE

_MARKERS = ("piglit_cl/__init__.py", "piglit_cl/cli/main.py", "profiles")


class OtherCheckoutError(UsageError):
    """The command needs the package of the checkout at `root`. The command line restarts with that package."""

    def __init__(self, root: Path) -> None:
        super().__init__(f"the checkout {root} needs its own piglit_cl package, but this process uses {PACKAGE}")
        self.root = root


def find_checkout(path: Path, subdirectory: str = "") -> Path | None:
    """Return the root of the nearest checkout that has `path` in `subdirectory`."""
    path = path.resolve()
    for root in (path, *path.parents):
        # Any user can create the markers in a sticky directory such as /tmp.
        is_candidate = path.is_relative_to(root / subdirectory) and all((root / name).exists() for name in _MARKERS)
        if is_candidate and not root.stat().st_mode & stat.S_ISVTX:
            return root
    return None


def require_checkout_package(root: Path | None) -> None:
    """Raise OtherCheckoutError if `root` is a checkout whose package is not the running one."""
    if root and not PACKAGE.samefile(root / "piglit_cl"):
        raise OtherCheckoutError(root)


def validate_builtin_table(source: Path) -> None:
    """Raise UsageError if `source` is a generated test of a checkout whose builtin table is not the loaded one.

    Naming a test file does not authorize running the checkout's Python code, so there is no restart.
    """
    if (root := find_checkout(source, "generated_tests")) and _read_table(root / "piglit_cl") != _read_table(PACKAGE):
        raise UsageError(
            f"{source} needs the builtin table of the checkout {root}, which differs from the one in {PACKAGE}; "
            f"run {root / 'profiles/all.py'} with -t, or install the checkout with `pip install -e`"
        )


@cache
def _read_table(package: Path) -> dict[Path, bytes]:
    return {path.relative_to(package): path.read_bytes() for path in package.glob("builtins/**/[!.]*.py")}
