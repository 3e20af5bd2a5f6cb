"""Restores the host's floating-point mode, since a CPU driver can change the rounding or flush-to-zero mode."""

import ctypes
import platform
import sys

import numpy as np

from piglit_cl.core.errors import TestError

_LIBC = ctypes.CDLL(None)
# Saved on import, before any driver has run. The buffer is larger than any platform's fenv_t.
_SAVED = ctypes.create_string_buffer(256)
_LIBC.fegetenv(_SAVED)
_LONG_EPSILON = np.finfo(np.longdouble).eps
_IS_AARCH64 = platform.machine() == "aarch64"


def _has_initial_control_register() -> bool:
    """Arm's FPCR, the first word of fenv_t, also selects default NaNs and a half format that has no infinity."""
    environment = ctypes.create_string_buffer(len(_SAVED))
    _LIBC.fegetenv(environment)
    return environment[:4] == _SAVED[:4]


def is_standard(tiny: float = sys.float_info.min, quarter_ulp: float = sys.float_info.epsilon / 4) -> bool:
    """Whether the host keeps subnormals, rounds to nearest and gives long double all its digits.

    The parameters prevent constant folding.
    """
    if _IS_AARCH64 and not _has_initial_control_register():
        return False
    return tiny / 2 * 2 == tiny and 1 + quarter_ulp == 1 and 1 + 3 * quarter_ulp > 1 and bool(1 + _LONG_EPSILON > 1)


def restore_float_mode() -> None:
    if not is_standard():
        _LIBC.fesetenv(_SAVED)
        if not is_standard():
            raise TestError("the host flushes subnormals or rounds in an unusual way, so references would be wrong")
