"""What the fixture tells a call trace besides its calls. `repro.recorder` implements it; the default does nothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from piglit_cl.numeric.compare import LegalValues
from piglit_cl.numeric.types import Array
from piglit_cl.opencl import raw

Value = TypeVar("Value")

#: The name of a thread for whose calls the main thread waits, so that they are sequential.
AWAITED_THREAD_NAME = "awaited call"


class Tracer(raw.CallObserver):
    """Each `trace_` method returns a value equal to `value`, whose later comparisons the trace records."""

    @property
    def is_recording(self) -> bool:
        return False

    def trace_query(self, name: str, arguments: Sequence[Any], value: Value) -> Value:
        """`arguments` precede `param_name`."""
        return value

    def trace_code(self, value: int) -> int:
        """`value` is the error code of this thread's last call."""
        return value

    def trace_result(self, value: Value) -> Value:
        """`value` is what this thread's last call returned."""
        return value

    def note_capture_start(self) -> None:
        """Standard output is captured until `trace_captured_text`."""

    def trace_captured_text(self, data: bytes, value: str) -> str:
        """`value` is the decoded `data`."""
        return value

    def note_passed_check(self) -> None:
        """Earlier outputs and comparisons are not the cause of a later failure."""

    def note_wrong_values(self, actual: Any, legal: LegalValues) -> None:
        """`actual` is a traced number, or an array that is a view of the memory that the driver wrote."""

    def trace_comparison(self, expected: Any, actual: Any) -> Any:
        """Return what `note_wrong_values` should get for `actual`: nothing to locate, if `expected` is traced too."""
        return actual

    def note_wrong_text(self, actual: Any, expected: Any) -> None:
        """`actual` may be a traced string."""

    def note_guard_zones(self, whole: raw.Handle, inner: raw.Handle, front_size: int, data: Array) -> None:
        """`inner` is the part of the buffer `whole` that starts after `front_size` bytes and holds `data`."""

    def note_sleep(self, seconds: float, *, is_poll: bool = False) -> None:
        """With `is_poll`, the test repeats its last queries, so their results are not the cause of a failure."""

    def note_callback_calls(self, callback: Any, count: int) -> None:
        """The test has waited for `count` calls of the `testing.callback.Callback`."""

    def note_gap(self, reason: str) -> None:
        """The test did something that no reproducer can repeat. `reason` completes "no reproducer, because"."""

    @contextmanager
    def suspend_recording(self) -> Iterator[None]:
        """Leave out the calls that start in the block, on any thread."""
        yield


_TRACERS = [Tracer()]


def get_tracer() -> Tracer:
    return _TRACERS[-1]


@contextmanager
def install_tracer(tracer: Tracer) -> Iterator[None]:
    _TRACERS.append(tracer)
    try:
        with raw.register_observer(tracer):
            yield
    finally:
        _TRACERS.remove(tracer)
