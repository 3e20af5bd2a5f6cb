"""The steps of a trace: calls, what the host did between them, and what the test saw of their results."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, cast

from piglit_cl.framework.protocol import ScopeEntered
from piglit_cl.numeric.compare import Expected
from piglit_cl.repro.expressions import CONTEXT, DEVICE, QUEUE, Address, Compound, Expression, Variable, find_variables
from piglit_cl.spec import EntryPoint

_CACHED_CALLS = ("clCreateContext", "clCreateCommandQueue", "clCreateProgramWithSource", "clBuildProgram")


@dataclass(eq=False)
class Step:
    _: KW_ONLY
    #: None for the creation of the worker's shared objects.
    scope: ScopeEntered | None = None
    #: On the clock of `FailureDetail.raised_at`.
    time: int = 0

    def get_expressions(self) -> tuple[Expression, ...]:
        return ()

    def get_defined_variables(self) -> set[Variable]:
        return set()

    @cached_property
    def variables(self) -> set[Variable]:
        return find_variables(self.get_expressions()) | self.get_defined_variables()


@dataclass(eq=False)
class Call(Step):
    entry_point: str
    arguments: dict[str, Expression]
    #: For the return value, if that is not the error code, and for the error code.
    result_variable: Variable | None = None
    code_variable: Variable | None = None
    #: False for a call that the suite made to serve the test, such as the release of a temporary object.
    is_explicit: bool = True
    is_valid_use: bool = True
    #: The names of the legal error codes, if the test announced them.
    legal_codes: tuple[str, ...] = ()
    #: The error code. None if the call did not return.
    code: int | None = None
    #: Whether the test's main thread continued during the call, or another call was in progress.
    is_concurrent: bool = False
    #: Whether the reproducer's check is about this call's error code, so that an error does not mean "cannot run".
    is_tested: bool = False
    #: Of an extension function, whose signature depends on the revision or on a test's declaration.
    signature: EntryPoint | None = None
    #: The packed revision of that function's extension, or 0 if the device reports none.
    revision: int = 0

    def get_expressions(self) -> tuple[Expression, ...]:
        return tuple(self.arguments.values())

    def get_defined_variables(self) -> set[Variable]:
        return {variable for variable in (self.result_variable, self.code_variable) if variable}


@dataclass(eq=False)
class Return(Step):
    """Completes the Call at `call_index`, which may have been sent already."""

    call_index: int
    code: int


@dataclass(eq=False)
class Query(Step):
    """A successful clGet*Info query. It stands for the calls that made it, whose sizes are specific to one driver."""

    name: str
    arguments: tuple[Expression, ...]
    variable: Variable
    #: For the byte count of an array.
    size_variable: Variable
    #: A number, a string, or a list of elements.
    value: Any

    def get_expressions(self) -> tuple[Expression, ...]:
        return *self.arguments, *(self.value if isinstance(self.value, list) else [self.value])

    def get_defined_variables(self) -> set[Variable]:
        return {self.variable, self.size_variable}


@dataclass(eq=False)
class BinaryQuery(Step):
    """Fetches the binary of a program that has one device."""

    program: Expression
    variable: Variable
    size_variable: Variable

    def get_expressions(self) -> tuple[Expression, ...]:
        return (self.program,)

    def get_defined_variables(self) -> set[Variable]:
        return {self.variable, self.size_variable}


@dataclass(eq=False)
class Write(Step):
    """The host stores `data`, and then `pointers` at their offsets from `address`."""

    address: Address
    #: None if it exceeds the size limit.
    data: bytes | None
    pointers: dict[int, Expression] = field(default_factory=dict)
    #: Whether this is the initial content of an array.
    is_initial: bool = False
    #: Whether the array was first passed for the driver to write.
    is_output: bool = False

    def get_expressions(self) -> tuple[Expression, ...]:
        return self.address, *self.pointers.values()


@dataclass(eq=False)
class Output(Step):
    """Memory that the driver may have written: its size and CRC-32, and its elements if they are few."""

    address: Address
    size: int
    checksum: int
    values: tuple[int, ...] = ()

    def get_expressions(self) -> tuple[Expression, ...]:
        return (self.address,)


@dataclass(eq=False)
class Condition(Step):
    """The test evaluated `expression`, and got `is_true`."""

    expression: Expression
    is_true: bool

    def get_expressions(self) -> tuple[Expression, ...]:
        return (self.expression,)


@dataclass(eq=False)
class PassedCheck(Step):
    """Earlier results are not the cause of a later failure. Each scope also starts with one."""


@dataclass(eq=False)
class Assertion(Step):
    """A correct driver makes `condition` true. `value` is what to print if it does not."""

    condition: Expression
    value: Expression

    def get_expressions(self) -> tuple[Expression, ...]:
        return self.condition, self.value


@dataclass(eq=False)
class ArrayAssertion(Step):
    """The `count` contiguous elements at `address` have the `expected` values."""

    address: Address
    count: int
    expected: Expected

    def get_expressions(self) -> tuple[Expression, ...]:
        return (self.address,)


@dataclass(eq=False)
class WrongValues(Step):
    """A failed comparison: assertions for its first wrong values, and for all values if one tolerance covers them."""

    assertions: list[Assertion]
    whole: ArrayAssertion | None = None

    def get_expressions(self) -> tuple[Expression, ...]:
        return tuple(assertion.condition for assertion in self.assertions)


@dataclass(eq=False)
class Requirement(Step):
    """The failure applies only to a device for which `condition` is true."""

    condition: Expression

    def get_expressions(self) -> tuple[Expression, ...]:
        return (self.condition,)


@dataclass(eq=False)
class GuardZones(Step):
    """`inner` is the `size` bytes of the buffer `whole` that start after `front_size` bytes."""

    whole: Expression
    inner: Expression
    front_size: int
    size: int
    c_type: str

    def get_expressions(self) -> tuple[Expression, ...]:
        return self.whole, self.inner


@dataclass(eq=False)
class Sleep(Step):
    seconds: float
    #: Whether the test polled until a condition held, however long that took.
    is_poll: bool = False


@dataclass(eq=False)
class Capture(Step):
    """Starts to capture standard output if `text` is None. Otherwise it ends that, and stores it in `variable`."""

    variable: Variable
    text: bytes | None = None

    def get_expressions(self) -> tuple[Expression, ...]:
        return (self.variable,)


@dataclass(eq=False)
class CallbackWait(Step):
    """Waits for `count` calls. The test saw `actual_count`, the last with `status` if the callback takes one."""

    callback: Variable
    count: int
    actual_count: int
    status: int | None

    def get_expressions(self) -> tuple[Expression, ...]:
        return (self.callback,)


@dataclass(eq=False)
class Gap(Step):
    """Something happened that the trace lacks. `reason` completes "no reproducer, because"."""

    reason: str


class Trace:
    """The steps of one test in one worker."""

    def __init__(self) -> None:
        self._steps: list[Step] = []
        self._steps_by_scope: defaultdict[ScopeEntered | None, list[Step]] = defaultdict(list)
        #: What a subtest can depend on: the steps outside subtests, and the objects that a worker caches.
        self._shared_steps: list[Step] = []

    def add_steps(self, steps: Iterable[Step]) -> None:
        for step in steps:
            self._steps.append(step)
            if isinstance(step, Return):
                cast(Call, self._steps[step.call_index]).code = step.code
                continue
            self._steps_by_scope[step.scope].append(step)
            is_cached = isinstance(step, Call) and not step.is_explicit and step.entry_point.startswith(_CACHED_CALLS)
            if is_cached or not (step.scope and step.scope.subtest is not None):
                self._shared_steps.append(step)

    def split_at(self, time: int | None) -> tuple[list[Step], list[Step]]:
        """Return the steps up to `time`: the shared ones of other scopes, and those of the scope at that time."""
        count = len(self._steps) if time is None else bisect_right(self._steps, time, key=lambda step: step.time)
        if not count:
            raise NoReproducerError("it happened before the test began")
        last = self._steps[count - 1]
        shared_steps = [step for step in self._shared_steps if step.time <= last.time and step.scope != last.scope]
        return shared_steps, [step for step in self._steps_by_scope[last.scope] if step.time <= last.time]


def create_session_calls() -> list[Step]:
    """Return the calls that create CONTEXT and QUEUE."""
    context: dict[str, Expression] = {"properties": 0, "num_devices": 1, "devices": Compound("cl_device_id", (DEVICE,))}
    context |= {"pfn_notify": 0, "user_data": 0, "errcode_ret": 1}
    queue: dict[str, Expression] = {"context": CONTEXT, "device": DEVICE, "properties": 0, "errcode_ret": 1}
    return [Call("clCreateContext", context, CONTEXT, code=0), Call("clCreateCommandQueue", queue, QUEUE, code=0)]


class NoReproducerError(Exception):
    """The message completes "no reproducer, because"."""
