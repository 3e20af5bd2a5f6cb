"""Reports a failure as an error if the driver could not write its cache or its temporary files."""

import errno
import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from piglit_cl.results.model import Outcome, Status

_CACHE_VARIABLES = ("POCL_CACHE_DIR", "CUDA_CACHE_PATH", "MESA_SHADER_CACHE_DIR", "NEO_CACHE_DIR", "cl_cache_dir")
#: A driver deletes its partial files after a failed write, so a full disk can have this much space again.
_REQUIRED_BYTES = 8 << 20
_NO_SPACE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
#: Matches the message of a failed call or build. A full disk does not explain a wrong value.
_CALL_FAILURE = re.compile(r"\bcl[A-Z]|\bCL_[A-Z]|\b[Bb]uil[dt]|\b[Cc]ompil")


def convert_if_disk_full(outcome: Outcome, env: Mapping[str, str]) -> Outcome:
    """Return an error instead of `outcome` if a full disk can explain it. `env` is the worker's environment."""
    if outcome.status is Status.CRASH or (outcome.status is Status.FAIL and _CALL_FAILURE.search(outcome.message)):
        for directory in _list_driver_directories(env):
            if reason := _check_free_space(directory):
                cause = f"the disk is full: cannot write {_REQUIRED_BYTES >> 20} MiB to {directory} ({reason})"
                return Outcome(Status.ERROR, f"{cause}, where the driver keeps files\n{outcome.message}")
    return outcome


def _list_driver_directories(env: Mapping[str, str]) -> list[Path]:
    home = Path(env.get("HOME", "/"))
    cache_root = Path(env.get("XDG_CACHE_HOME") or home / ".cache")
    configured = [Path(env[name]) for name in _CACHE_VARIABLES if env.get(name)]
    defaults = [cache_root / "pocl/kcache", cache_root / "mesa_shader_cache", home / ".nv/ComputeCache"]
    return [*configured, cache_root, *filter(os.path.isdir, defaults), Path(env.get("TMPDIR") or "/tmp")]


def _check_free_space(directory: Path) -> str:
    """Return why `directory` has no space, or "". Unlike statvfs, an allocation also detects quotas and limits."""
    existing = next(filter(os.path.isdir, [directory, *directory.absolute().parents]))
    try:
        with tempfile.TemporaryFile(dir=existing) as file:
            os.posix_fallocate(file.fileno(), 0, _REQUIRED_BYTES)
    except OSError as error:
        if error.errno in _NO_SPACE_ERRORS:
            return str(error.strerror)
    return ""
