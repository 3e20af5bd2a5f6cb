"""Replaces the process with the same command in another interpreter configuration."""

import os
import sys
from typing import NoReturn

from piglit_cl.core.checkout import OtherCheckoutError
from piglit_cl.core.errors import UsageError
from piglit_cl.core.paths import PACKAGE
from piglit_cl.executor.bootstrap import build_command, get_module_path


def ensure_utf8_mode() -> None:
    """Test names are baseline keys and seeds, so file names and arguments must decode alike in every locale."""
    if sys.getfilesystemencoding() != "utf-8":
        os.environ["PYTHONUTF8"] = "1"  # Workers inherit it.
        _restart_interpreter(get_module_path())


def restart_in_checkout(error: OtherCheckoutError) -> NoReturn:
    """Workers inherit the module path, so they import the checkout's package too."""
    module_path = get_module_path()
    real_paths = list(map(os.path.realpath, module_path))
    if str(error.root) in real_paths:  # An earlier restart added it, and another checkout then took precedence.
        raise UsageError(f"{error}; one command cannot use two checkouts")
    # As late as possible, so that other files in the checkout's root do not shadow the standard library.
    index = real_paths.index(str(PACKAGE.parent)) if str(PACKAGE.parent) in real_paths else len(module_path)
    module_path.insert(index, str(error.root))
    _restart_interpreter(module_path)


def _restart_interpreter(module_path: list[str]) -> NoReturn:
    os.execv(sys.executable, build_command("piglit_cl.cli.main", module_path, sys.argv[1:]))
