"""Stops glibc from returning freed memory to the kernel.

Sweeps allocate and free large arrays continuously, and page faults would otherwise take over half of the host's time.
"""

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def configure_heap() -> None:
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):  # Specific to glibc.
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 128 << 20)
