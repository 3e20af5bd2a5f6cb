"""Unwinds the native stack of the current thread with glibc's `backtrace`."""

import ctypes
import mmap
import os
import platform
import re
from dataclasses import dataclass
from itertools import takewhile

_LIBC = ctypes.CDLL(None)
_MAX_UNWOUND_FRAMES, _MAX_REPORTED_FRAMES = 256, 32
#: The interpreter's frames are the same in every crash.
_INTERPRETER = re.compile(r"(lib)?python|_ctypes\.|libffi")
#: `mov x8, #__NR_rt_sigreturn; svc #0`. On 64-bit Arm, the kernel or qemu-user provides the code that ends a handler.
_SIGNAL_RETURN_CODE = bytes.fromhex("681180d2010000d4") if platform.machine() == "aarch64" else None


class _SymbolInfo(ctypes.Structure):
    """Dl_info."""

    _fields_ = (
        ("path", ctypes.c_char_p),
        ("load_address", ctypes.c_size_t),
        ("symbol", ctypes.c_char_p),
        ("symbol_address", ctypes.c_size_t),
    )


@dataclass(frozen=True)
class _Frame:
    #: "[anonymous]" for code outside libraries, such as a JIT compiler's.
    library: str
    offset: int
    #: Empty unless the library exports the function.
    symbol: str

    def __str__(self) -> str:
        return f"{self.library}+{self.offset:#x} {self.symbol}".rstrip()


def _resolve_address(address: int, is_return_address: bool) -> _Frame:
    """A return address can be just past the end of its function."""
    info = _SymbolInfo()
    if not _LIBC.dladdr(ctypes.c_void_p(address - is_return_address), ctypes.byref(info)):
        return _Frame("[anonymous]", address % mmap.PAGESIZE, "")
    library, symbol = os.path.basename(os.fsdecode(info.path)), os.fsdecode(info.symbol or b"")
    return _Frame(library, address - info.load_address, symbol)


def _is_signal_return(address: int) -> bool:
    if _SIGNAL_RETURN_CODE:  # The address is readable, since libgcc's unwinder makes the same comparison.
        return all(
            address and ctypes.string_at(address + offset, 4) == _SIGNAL_RETURN_CODE[offset : offset + 4]
            for offset in (0, 4)
        )
    return _resolve_address(address, False).symbol.endswith("sigreturn")


class Unwinder:
    def __init__(self) -> None:
        self._addresses = (ctypes.c_size_t * _MAX_UNWOUND_FRAMES)()
        _LIBC.backtrace(self._addresses, 1)  # The first call loads libgcc, which a signal handler must not do.

    def format_backtrace(self, signal_return_address: int) -> str:
        """Return the frames between the signal handlers, or the call of `exit`, and the interpreter."""
        addresses = self._addresses[: _LIBC.backtrace(self._addresses, _MAX_UNWOUND_FRAMES)]
        frames: list[_Frame] = []
        is_interrupted = False
        for address in addresses:
            if address == signal_return_address or _is_signal_return(address):
                frames, is_interrupted = [], True
                continue
            frame = _resolve_address(address, is_return_address=not is_interrupted)
            frames, is_interrupted = [frame] if frame.symbol == "exit" else [*frames, frame], False
        if not frames:  # The unwinder stops at address 0.
            return "[null]+0x0 (a call through a NULL function pointer)"
        callers = takewhile(lambda frame: not _INTERPRETER.match(frame.library), frames[1:_MAX_REPORTED_FRAMES])
        return "\n".join(map(str, [frames[0], *callers]))
