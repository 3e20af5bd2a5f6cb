"""Numbers and strings that know how a test computed them from a driver's answers, and report their comparisons.

They let a reproducer repeat a check that is plain Python, and compute a size from another driver's limit.
"""

import operator
from collections.abc import Callable
from typing import Any, Protocol

from piglit_cl.repro.expressions import Expression, Operation, Variable, find_variables

#: Larger expressions, as a loop builds them, become plain numbers.
_MAX_OPERATION_COUNT = 8


class ValueSink(Protocol):
    def convert_operand(self, value: int) -> Expression: ...

    def add_condition(self, expression: Expression, is_true: bool) -> None: ...

    def add_derived_value(self, value: "TracedInt") -> None: ...


def remove_tracing(value: Any) -> Any:
    if isinstance(value, TracedInt):
        return int.__index__(value)
    return type(value)(map(remove_tracing, value)) if type(value) in (list, tuple) else value


class TracedInt(int):
    expression: Expression
    operation_count: int
    sink: ValueSink

    def __new__(cls, value: int, expression: Expression, sink: ValueSink, operation_count: int = 0) -> "TracedInt":
        self = super().__new__(cls, value)
        self.expression, self.sink, self.operation_count = expression, sink, operation_count
        return self

    def __bool__(self) -> bool:
        is_true = bool(remove_tracing(self))
        self.sink.add_condition(self.expression, is_true)
        return is_true

    def __hash__(self) -> int:
        return int.__hash__(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (remove_tracing(self),)

    # numpy gives a subclass of int the type int64, but adapts a plain int to the other operand.
    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return getattr(ufunc, method)(*remove_tracing(inputs), **options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: dict[str, Any]) -> Any:
        return function(*remove_tracing(args), **{name: remove_tracing(value) for name, value in options.items()})

    def get_variables(self) -> set[Variable]:
        return find_variables(self.expression)


def _define_operator(name: str, symbol: str, function: Callable[[Any, Any], Any], is_reflected: bool = False) -> None:
    def apply_operator(self: TracedInt, other: Any) -> Any:
        operands = (other, self) if is_reflected else (self, other)
        if not isinstance(other, int):
            return function(*remove_tracing(operands))
        result = function(*remove_tracing(operands))
        if remove_tracing(other) >> 64 > 0 and symbol != "-":  # C has no such number.
            return result
        expression = Operation(symbol, tuple(map(self.sink.convert_operand, operands)))
        if isinstance(result, bool):
            self.sink.add_condition(expression, result)
            return result
        operation_count = 1 + sum(each.operation_count for each in operands if isinstance(each, TracedInt))
        # C rounds a quotient toward zero, and Python toward negative infinity.
        is_portable = symbol not in "/%" or min(remove_tracing(operands)) >= 0
        if operation_count > _MAX_OPERATION_COUNT or not is_portable or abs(result) >> 64:
            return result
        traced = TracedInt(result, expression, self.sink, operation_count)
        self.sink.add_derived_value(traced)
        return traced

    setattr(TracedInt, f"__{'r' * is_reflected}{name}__", apply_operator)


_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "floordiv": "/", "mod": "%", "and": "&", "or": "|", "rshift": ">>"}
for _name, _symbol in (_COMPARISONS | _ARITHMETIC).items():
    _define_operator(_name, _symbol, getattr(operator, f"__{_name}__"))
    if _name in _ARITHMETIC:
        _define_operator(_name, _symbol, getattr(operator, f"__{_name}__"), is_reflected=True)


class TracedText(str):
    """Only equality is traced."""

    variable: Variable
    sink: ValueSink

    def __new__(cls, value: str, variable: Variable, sink: ValueSink) -> "TracedText":
        self = super().__new__(cls, value)
        self.variable, self.sink = variable, sink
        return self

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, str):
            return NotImplemented
        is_equal = str.__eq__(self, other)
        self.sink.add_condition(compare_text(self.variable, other), is_equal)
        return is_equal

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return str.__hash__(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return str, ("".join(self),)


def compare_text(variable: Variable, text: str | bytes) -> Operation:
    """Return the condition that the string in `variable` is `text`."""
    if isinstance(text, TracedText):
        return Operation("==", (Operation("strcmp", (variable, text.variable)), 0))
    data = text.encode(errors="surrogateescape") if isinstance(text, str) else text
    return Operation("==", (Operation("strcmp", (variable, data)), 0))
