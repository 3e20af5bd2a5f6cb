"""A C callback that records its calls."""

import ctypes
import threading
from collections.abc import Callable
from typing import Any

from piglit_cl.opencl.resources import PROCESS_LIFETIME_OBJECTS
from piglit_cl.opencl.tracing import get_tracer
from piglit_cl.testing.waiting import Waiter

_C_TYPES = {"p": ctypes.c_void_p, "i": ctypes.c_int32, "u": ctypes.c_uint32, "z": ctypes.c_size_t}


class Callback:
    """`parameters` has a letter for each: p pointer or handle, i cl_int, u cl_uint, z size_t.

    `action` runs inside the callback, perhaps on a driver's thread, so it must not make checks.
    """

    def __init__(self, waiter: Waiter, parameters: str, action: Callable[..., object] | None = None) -> None:
        #: The arguments of each call, and what `action` returned or raised.
        self.calls: list[tuple[Any, ...]] = []
        self.results: list[object] = []
        self.parameters, self._waiter, self._action = parameters, waiter, action
        self._called = threading.Condition()
        function = ctypes.CFUNCTYPE(None, *(_C_TYPES[letter] for letter in parameters))(self._record_call)
        PROCESS_LIFETIME_OBJECTS.append(function)
        #: The address, as the attribute from which the binding reads a handle.
        self.int_ptr = ctypes.cast(function, ctypes.c_void_p).value

    def _record_call(self, *args: Any) -> None:
        if self._action:
            get_tracer().note_gap("the test runs Python code in a callback")
        try:
            result = self._action(*args) if self._action else None
        except Exception as error:
            result = error
        with self._called:
            self.calls.append(args)
            self.results.append(result)
            self._called.notify_all()

    def wait(self, count: int = 1, *, compiles: bool = False) -> list[tuple[Any, ...]]:
        """Return the calls once there are `count`, or at the timeout. `compiles` allows time for a build."""

        def wait_slice(seconds: float) -> bool:
            with self._called:
                return self._called.wait_for(lambda: len(self.calls) >= count, seconds)

        self._waiter.wait_in_slices(wait_slice, compiles=compiles)
        get_tracer().note_callback_calls(self, count)
        with self._called:
            return list(self.calls)

    def collect_calls(self, count: int = 1) -> list[tuple[Any, ...]]:
        """Like `wait`, and then pause, so that the result includes any call beyond `count`."""
        self.wait(count)
        self._waiter.pause()
        get_tracer().note_callback_calls(self, 0)
        return list(self.calls)
