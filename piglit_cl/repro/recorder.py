"""Records a test's calls and checks in its worker."""

import functools
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numpy as np

from piglit_cl.core.failure import DEFAULT_ACTIVITY
from piglit_cl.framework.protocol import ActivityChanged, ScopeEntered, TraceSteps
from piglit_cl.numeric.compare import LegalValues
from piglit_cl.numeric.types import Array
from piglit_cl.opencl import raw
from piglit_cl.opencl.c_types import get_dtype, is_pointer
from piglit_cl.opencl.queries import parse_query_type
from piglit_cl.opencl.session import Session
from piglit_cl.opencl.tracing import AWAITED_THREAD_NAME, Tracer
from piglit_cl.repro import steps
from piglit_cl.repro.assertions import create_assertion, describe_wrong_array
from piglit_cl.repro.call_effects import CallEffects
from piglit_cl.repro.expressions import (
    CONTEXT,
    DEVICE,
    PLATFORM,
    QUEUE,
    Address,
    Expression,
    Load,
    Operation,
    Variable,
)
from piglit_cl.repro.host_memory import Region, get_root_array
from piglit_cl.repro.symbols import SymbolTable, get_c_type
from piglit_cl.repro.traced_values import TracedInt, TracedText, compare_text, remove_tracing
from piglit_cl.spec import get_queries

Method = TypeVar("Method", bound=Callable[..., Any])

#: Recording stops after this many steps of one subtest, or this much host data of one test.
_MAX_STEP_COUNT, _MAX_BYTE_COUNT = 20_000, 256 << 20
_LIMIT_REASON = f"the trace exceeds {_MAX_STEP_COUNT} steps or {_MAX_BYTE_COUNT >> 20} MiB"
#: Elements of the array that a reproducer passes for a query of unknown length.
_TEXT_CAPACITY, _LIST_CAPACITY = 1 << 20, 1 << 10


def _while_recording(method: Method) -> Method:
    """Lock the recorder. A defect in it must not change the test's result, so it only leaves a gap in the trace.

    A `trace_` method that does not run returns its last argument.
    """

    @functools.wraps(method)
    def run_method(self: "Recorder", *args: Any, **options: Any) -> Any:
        with self.lock:
            if self.is_recording:
                self.suspension_count += 1
                try:
                    return method(self, *args, **options)
                except Exception as error:
                    self.add_step(steps.Gap(f"of a defect in piglit-cl: {method.__name__} raised {error!r}"))
                finally:
                    self.suspension_count -= 1
        return args[-1] if args else None

    return cast(Method, run_method)


class Recorder(Tracer):
    """Sends the new steps before each call and each message of the test, so that a crash cannot lose them."""

    def __init__(self, session: Session, send: Callable[[object], None]) -> None:
        self.lock, self.suspension_count = threading.RLock(), 0
        self._session, self._send, self._activity = session, send, DEFAULT_ACTIVITY
        self._unsent_steps: list[steps.Step] = []
        self._step_count = self._byte_count = 0
        self._scope: ScopeEntered | None = None
        #: The step count when the scope began, and the variable count when the subtest began.
        self._scope_start = 0
        self._subtest_start: int | None = None
        self._symbols = SymbolTable(self.add_step)
        self._effects = CallEffects(self._symbols, self.add_step)
        #: By the id of the CallRecord: the step with its index, and the regions of the arguments.
        self._pending_calls: dict[int, tuple[int, steps.Call, list[Region]]] = {}
        self._last_calls: dict[int, steps.Call] = {}
        self._limits: set[Variable] = set()
        self._capture: Variable | None = None
        objects = session.device.platform, session.device, session.context, session.queue
        self._symbols.handles = dict(zip(map(raw.get_handle, objects), (PLATFORM, DEVICE, CONTEXT, QUEUE)))
        for step in steps.create_session_calls():
            self.add_step(step)

    @property
    def is_recording(self) -> bool:
        return not (self.suspension_count or self._is_full)

    @property
    def _is_full(self) -> bool:
        return self._step_count - self._scope_start > _MAX_STEP_COUNT or self._byte_count > _MAX_BYTE_COUNT

    def send_message(self, message: object) -> None:
        """Forward a progress message of the test."""
        with self.lock, self.suspend_recording():
            if isinstance(message, ActivityChanged):
                self._activity = message.activity
            elif isinstance(message, ScopeEntered) and message != self._scope:
                self._enter_scope(message)
            self.flush_steps()
        self._send(message)

    def _enter_scope(self, scope: ScopeEntered) -> None:
        is_new = self._subtest_start is None
        if scope == ScopeEntered() and self._subtest_start is not None:
            self._effects.remove_regions(self._subtest_start)
            self._symbols.derived_values.clear()
            self._subtest_start = None
        elif scope.subtest is not None and is_new:
            self._subtest_start = self._symbols.variable_count
        elif scope.step is not None:  # Later subtests use the step's arrays.
            self._subtest_start = None
        self._scope, self._scope_start = scope, self._step_count
        self.add_step(steps.Gap(_LIMIT_REASON) if self._is_full else steps.PassedCheck())

    def add_step(self, step: steps.Step) -> None:
        was_full = self._is_full
        step.scope, step.time = self._scope, time.monotonic_ns()
        self._unsent_steps.append(step)
        self._step_count += 1
        self._byte_count += len(step.data or b"") if isinstance(step, steps.Write) else 0
        if self._is_full and not was_full:
            self.add_step(steps.Gap(_LIMIT_REASON))

    def flush_steps(self) -> None:
        # The garbage collector can release an object at any point. That call must not overtake these steps.
        with self.lock, self.suspend_recording():
            new_steps, self._unsent_steps = self._unsent_steps, []
            if new_steps:
                self._send(TraceSteps(new_steps))

    @contextmanager
    def suspend_recording(self) -> Iterator[None]:
        with self.lock:
            self.suspension_count += 1
        try:
            yield
        finally:
            with self.lock:
                self.suspension_count -= 1

    @_while_recording
    def handle_call(self, record: raw.CallRecord) -> None:
        entry, symbols = record.entry, self._symbols
        call = steps.Call(entry.name, symbols.convert_arguments(record), is_explicit=record.is_explicit)
        regions = symbols.used_regions
        self._effects.record_host_writes(record, regions)
        if entry.returns not in ("cl_int", "void"):
            call.result_variable = symbols.create_variable(_name_result(entry.name), entry.returns)
        if entry.returns == "cl_int" or "errcode_ret" in entry.parameters:
            call.code_variable = symbols.create_variable("code", "cl_int")
        call.is_valid_use = self._activity.is_valid_use is not False
        if entry.extension:
            has_revisions = self._session.info.version >= (3, 0)
            revisions = dict(self._session.device.extensions_with_version) if has_revisions else {}
            call.signature, call.revision = entry, revisions.get(entry.extension, 0)
        is_sequential = threading.current_thread().name in (threading.main_thread().name, AWAITED_THREAD_NAME)
        # The garbage collector releases objects on any thread.
        is_collected = entry.name.startswith("clRelease") and not record.is_explicit
        call.is_concurrent = not is_collected and (bool(self._pending_calls) or not is_sequential)
        if self._activity.subject == entry.name and self._activity.expected:
            call.legal_codes = tuple(self._activity.expected.split(" or "))
        self._pending_calls[id(record)] = self._step_count, call, regions
        self._last_calls[threading.get_ident()] = call
        self.add_step(call)
        self.flush_steps()

    def handle_return(self, record: raw.CallRecord) -> None:
        with self.lock:
            if pending := self._pending_calls.pop(id(record), None):
                with self.suspend_recording():
                    self.add_step(steps.Return(pending[0], record.code))
                self._record_effects(record, *pending[1:])

    @_while_recording
    def _record_effects(self, record: raw.CallRecord, call: steps.Call, regions: list[Region]) -> None:
        self._effects.record_driver_effects(record, call, regions)

    @_while_recording
    def trace_query(self, name: str, arguments: Sequence[Any], value: Any) -> Any:
        symbols, query = self._symbols, get_queries()[name]
        element_type, is_array, _ = parse_query_type(query)
        if element_type == "cl_name_version":
            return value
        c_types = raw.get_entry_point(query.entry_point).parameters.values()
        expressions = tuple(map(symbols.convert_value, arguments, c_types))
        length = (_TEXT_CAPACITY if element_type == "char" else _LIST_CAPACITY) if is_array else None
        variable = symbols.create_variable(name.lower().split("_", 2)[-1], element_type, length)
        size_variable = symbols.create_variable(f"{variable.name}_size", "size_t")
        if isinstance(value, str):
            self.add_step(steps.Query(name, expressions, variable, size_variable, value.encode()))
            return TracedText(value, variable, self)
        numbers, item_size = value if is_array else [value], get_dtype(element_type).itemsize
        recorded = [symbols.convert_pointer(number, unknown=None) for number in numbers]
        self.add_step(steps.Query(name, expressions, variable, size_variable, recorded if is_array else recorded[0]))
        self._limits |= {variable} if name.startswith("CL_DEVICE_") else set()
        traced = []
        for index, number in enumerate(numbers):
            expression = Load(Address(variable, index * item_size), element_type) if is_array else variable
            traced.append(TracedInt(number, expression, self))
            if is_pointer(element_type) and number and element_type != "void*":
                symbols.handles.setdefault(number, expression)
            self._remember_limit(traced[-1])
            self._remember_limit(TracedInt(number + 1, Operation("+", (expression, 1)), self))
        return traced if is_array else traced[0]

    @_while_recording
    def trace_code(self, value: int) -> int:
        variable = self._last_calls[threading.get_ident()].code_variable
        return TracedInt(value, variable, self) if variable else value

    @_while_recording
    def trace_result(self, value: Any) -> Any:
        variable = self._last_calls[threading.get_ident()].result_variable
        if variable and value is None:  # ctypes returns None for NULL, and the test's use of that cannot be traced.
            self.add_step(steps.Condition(variable, False))
        return TracedInt(value, variable, self) if variable and value is not None else value

    @_while_recording
    def note_capture_start(self) -> None:
        self._capture = self._symbols.create_variable("printed", "char", _TEXT_CAPACITY)
        self.add_step(steps.Capture(self._capture))

    @_while_recording
    def trace_captured_text(self, data: bytes, value: str) -> str:
        assert self._capture
        self.add_step(steps.Capture(self._capture, data))
        return TracedText(value, self._capture, self)

    @_while_recording
    def note_passed_check(self) -> None:
        self.add_step(steps.PassedCheck())

    @_while_recording
    def note_wrong_values(self, actual: Any, legal: LegalValues) -> None:
        symbols = self._symbols
        if isinstance(actual, np.ndarray):
            if region := symbols.memory.find_array_region(get_root_array(actual)):
                self.add_step(describe_wrong_array(symbols, region, actual, legal))
            return
        values = actual if isinstance(actual, list) else [actual]
        assertions = [
            create_assertion(symbols, value.expression, np.dtype(int), legal, index)
            for index, value in enumerate(values)
            if isinstance(value, TracedInt) and legal.is_wrong.flat[index]
        ]
        if assertions:
            self.add_step(steps.WrongValues(assertions))

    @_while_recording
    def trace_comparison(self, expected: Any, actual: Any) -> Any:
        if not (isinstance(expected, TracedInt) and isinstance(actual, TracedInt)):
            return actual
        is_equal = remove_tracing(actual) == remove_tracing(expected)
        self.add_step(steps.Condition(Operation("==", (actual.expression, expected.expression)), is_equal))
        return []

    @_while_recording
    def note_wrong_text(self, actual: Any, expected: Any) -> None:
        if isinstance(actual, TracedText) and isinstance(expected, str):
            self.add_step(
                steps.WrongValues([steps.Assertion(compare_text(actual.variable, expected), actual.variable)])
            )

    @_while_recording
    def note_guard_zones(self, whole: raw.Handle, inner: raw.Handle, front_size: int, data: Array) -> None:
        whole_buffer, inner_buffer = (self._symbols.convert_pointer(raw.get_handle(each)) for each in (whole, inner))
        self.add_step(steps.GuardZones(whole_buffer, inner_buffer, front_size, data.nbytes, get_c_type(data.dtype)))

    @_while_recording
    def note_sleep(self, seconds: float, *, is_poll: bool = False) -> None:
        if is_poll:
            self.add_step(steps.PassedCheck())
        self.add_step(steps.Sleep(seconds, is_poll))

    @_while_recording
    def note_callback_calls(self, callback: Any, count: int) -> None:
        calls, status_index = list(callback.calls), callback.parameters.find("i")
        status = calls[-1][status_index] if calls and status_index >= 0 else None
        self.add_step(steps.CallbackWait(self._symbols.get_callback_variable(callback), count, len(calls), status))

    @_while_recording
    def note_gap(self, reason: str) -> None:
        self.add_step(steps.Gap(reason))

    def convert_operand(self, value: int) -> Expression:
        if isinstance(value, TracedInt):
            return value.expression
        return self._symbols.convert_pointer(value, unknown=None)

    @_while_recording
    def add_condition(self, expression: Expression, is_true: bool) -> None:
        self.add_step(steps.Condition(expression, is_true))

    @_while_recording
    def add_derived_value(self, value: TracedInt) -> None:
        self._remember_limit(value)

    def _remember_limit(self, value: TracedInt) -> None:
        if value.get_variables() <= self._limits:
            self._symbols.derived_values[remove_tracing(value)] = value.expression


def _name_result(entry_point: str) -> str:
    names = {"Map": "mapped", "SubBuffer": "sub_buffer", "CommandBuffer": "command_buffer", "UserEvent": "user_event"}
    words = ("Program", "Kernel", "Queue", "Context", "Buffer", "Image", "Pipe", "Sampler", "Semaphore", "SVM")
    names |= {word: word.lower() for word in words}
    return next((name for word, name in names.items() if word in entry_point), "result")
