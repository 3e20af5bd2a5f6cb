"""Reports a worker's OpenCL call and native backtrace at a fatal signal, or when a driver calls `exit`.

The handlers are Python code, which can deadlock in a damaged process. faulthandler, which cannot, therefore runs
first, and its output tells the supervisor that the worker is dying. See `crash_monitor.py`.
"""

import atexit
import ctypes
import faulthandler
import json
import mmap
import os
import signal
import threading

from piglit_cl.executor.backtrace import Unwinder
from piglit_cl.executor.crash_monitor import HANDLER_TIMEOUT_SECONDS, RECORD_PREFIX
from piglit_cl.opencl.call_format import format_call, get_enumerant_names
from piglit_cl.opencl.raw import CallObserver, CallRecord
from piglit_cl.spec import get_structs

_LIBC = ctypes.CDLL(None)
_FATAL_SIGNALS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGABRT)
_SA_ONSTACK = 0x08000000
#: Bytes. faulthandler's own signal stack is too small for the interpreter.
_SIGNAL_STACK_SIZE = 1 << 20
#: In these calls LLVM can install a SIGABRT handler that calls no other, so they are reported before they start.
_COMPILER_CALLS = frozenset(["clBuildProgram", "clCompileProgram", "clLinkProgram"])


class _SignalAction(ctypes.Structure):
    """glibc's struct sigaction."""

    _fields_ = (
        ("handler", ctypes.c_size_t),
        ("mask", ctypes.c_byte * 128),
        ("flags", ctypes.c_int),
        ("restorer", ctypes.c_size_t),
    )


class _SignalStack(ctypes.Structure):
    """stack_t."""

    _fields_ = (("address", ctypes.c_void_p), ("flags", ctypes.c_int), ("size", ctypes.c_size_t))


def _exchange_action(signal_number: int, action: _SignalAction | None = None) -> _SignalAction:
    """Return the signal's action, and then set it to `action` if that is given."""
    previous = _SignalAction()
    _LIBC.sigaction(signal_number, action and ctypes.byref(action), ctypes.byref(previous))
    return previous


def load_report_tables() -> None:
    """A handler must not read files, or allocate much memory."""
    get_enumerant_names()
    get_structs()


class CrashHandler(CallObserver):
    """Create it before OpenCL starts, so that a driver's own handlers, such as PoCL's for SIGFPE, take precedence."""

    def __init__(self, descriptor: int) -> None:
        """`descriptor` is the pipe of a CrashMonitor."""
        self._descriptor, self._unwinder = descriptor, Unwinder()
        #: Held during a report, so that another thread can wait for it, and not send a result meanwhile.
        self.lock = threading.RLock()
        #: The calls in progress with their threads, by `id`, oldest first.
        self._calls: dict[int, tuple[int, CallRecord]] = {}
        self._signal_callback = ctypes.CFUNCTYPE(None, ctypes.c_int)(self._handle_signal)
        self._exit_callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self._handle_exit)
        self._stack = mmap.mmap(-1, _SIGNAL_STACK_SIZE, mmap.MAP_PRIVATE)
        self._initial_actions = {number: _exchange_action(number) for number in _FATAL_SIGNALS}
        self._displaced_abort_action: _SignalAction | None = None
        self._install_signal_handlers()
        self._abort_action = _exchange_action(signal.SIGABRT)
        self._is_exiting_normally = False
        self._install_exit_handler()

    def _install_signal_handlers(self) -> None:
        action = _SignalAction(handler=ctypes.cast(self._signal_callback, ctypes.c_void_p).value, flags=_SA_ONSTACK)
        for number in _FATAL_SIGNALS:
            _exchange_action(number, action)
        faulthandler.enable(self._descriptor, all_threads=False)  # It calls the previous handler.
        stack = _SignalStack(ctypes.addressof(ctypes.c_char.from_buffer(self._stack)), 0, _SIGNAL_STACK_SIZE)
        _LIBC.sigaltstack(ctypes.byref(stack), None)

    def _install_exit_handler(self) -> None:
        """Exit handlers run in reverse order, so the alarm limits the wait for the interpreter lock."""
        module_handle = ctypes.byref(self._abort_action)  # Any address that identifies these two handlers.
        _LIBC["__cxa_atexit"](self._exit_callback, None, module_handle)
        _LIBC["__cxa_atexit"](_LIBC.alarm, ctypes.c_void_p(HANDLER_TIMEOUT_SECONDS), module_handle)

        @atexit.register
        def remove_exit_handler() -> None:
            self._is_exiting_normally = True
            _LIBC["__cxa_finalize"](module_handle)

    def handle_call(self, record: CallRecord) -> None:
        self._calls[id(record)] = threading.get_ident(), record
        # LLVM's handler passes on a hardware fault, but not `abort`. It runs after this one instead.
        if (previous := _exchange_action(signal.SIGABRT, self._abort_action)).handler != self._abort_action.handler:
            self._displaced_abort_action = previous
        if record.entry.name in _COMPILER_CALLS:
            self._write_record(call=format_call(record))

    def handle_return(self, record: CallRecord) -> None:
        del self._calls[id(record)]
        if record.entry.name in _COMPILER_CALLS:
            self._write_record(call="")

    def _write_record(self, **fields: str) -> None:
        os.write(self._descriptor, f"{RECORD_PREFIX}{json.dumps(fields)}\n".encode())

    def _report_crash(self) -> None:
        """A driver's thread has no call of its own. The latest call of the test's threads usually waits for it."""
        calls = list(self._calls.values())
        calls = [call for call in calls if call[0] == threading.get_ident()] or calls
        self._write_record(call=format_call(calls[-1][1]) if calls else "")
        self._write_record(backtrace=self._unwinder.format_backtrace(self._abort_action.restorer))

    def _handle_exit(self, _argument: int | None) -> None:
        try:
            if not self._is_exiting_normally:
                self.lock.acquire()
                self._report_crash()
        finally:
            signal.alarm(0)

    def _handle_signal(self, signal_number: int) -> None:
        with self.lock:
            try:
                self._report_crash()
            finally:
                next_action = self._initial_actions[signal.Signals(signal_number)]
                if signal_number == signal.SIGABRT and self._displaced_abort_action:
                    next_action, self._displaced_abort_action = self._displaced_abort_action, None
                    self._reset_abort_handler()
                _exchange_action(signal_number, next_action)
                _LIBC["raise"](signal_number)  # It is blocked until this handler returns.

    def _reset_abort_handler(self) -> None:
        """The displaced handler may call faulthandler's, which would recurse if it ran twice after one `enable`."""
        actions = {number: _exchange_action(number) for number in _FATAL_SIGNALS}
        faulthandler.disable()
        self._install_signal_handlers()
        for number, action in actions.items():
            _exchange_action(number, action)
