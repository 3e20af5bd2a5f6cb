"""The values of a trace, in terms of earlier results, so that they hold in another process and on another driver."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, TypeVar, cast

Node = TypeVar("Node")


@dataclass(frozen=True)
class Variable:
    """A result of a call, an array in host memory, or a callback."""

    index: int
    name: str
    #: Of an array: the element type. Of a callback: "callback".
    c_type: str
    #: The element count of an array. None for a scalar.
    length: int | None = None
    #: An array's distance in bytes from the start of its page.
    page_offset: int = 0


@dataclass(frozen=True)
class Address:
    """`offset` bytes into an array, or past the pointer that a scalar variable holds."""

    base: Variable
    offset: "Expression" = 0


@dataclass(frozen=True)
class Load:
    address: Address
    c_type: str


@dataclass(frozen=True)
class Operation:
    """A C operator, or a function of the C library."""

    operator: str
    operands: tuple["Expression", ...]


@dataclass(frozen=True)
class Compound:
    """A pointer to temporary `items`: array elements, or the members `names` of one struct."""

    c_type: str
    items: tuple["Expression", ...]
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Derived:
    """A number that the test computed from a query, and its value on the recorded driver."""

    expression: "Expression"
    value: int


@dataclass(frozen=True)
class Unrepresentable:
    """A value that no C program could recreate. `reason` completes "no reproducer, because"."""

    reason: str


#: Bytes are a C string.
Expression = int | float | bytes | Variable | Address | Load | Operation | Compound | Derived | Unrepresentable

#: The objects that a worker shares between tests.
PLATFORM = Variable(-1, "platform", "cl_platform_id")
DEVICE = Variable(-2, "device", "cl_device_id")
CONTEXT = Variable(-3, "context", "cl_context")
QUEUE = Variable(-4, "queue", "cl_command_queue")


def iter_nodes(value: object) -> Iterator[Expression]:
    """Yield each expression in `value`, which is an expression or a tuple of them, without the numbers and strings."""
    if isinstance(value, Variable | Unrepresentable):
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from iter_nodes(item)
    elif isinstance(value, Address | Load | Operation | Compound | Derived):
        yield value
        for member in vars(value).values():
            yield from iter_nodes(member)


def find_variables(value: object) -> set[Variable]:
    return {node for node in iter_nodes(value) if isinstance(node, Variable)}


def replace_nodes(value: Node, replace_node: Callable[[Any], Any]) -> Node:
    """Return a copy of a step or expression in which `replace_node` has replaced each expression, outermost first."""
    if (replacement := replace_node(value)) is not value:
        return cast(Node, replacement)
    if isinstance(value, tuple | list):
        return cast(Node, type(value)(replace_nodes(item, replace_node) for item in value))
    if isinstance(value, dict):
        return cast(Node, {key: replace_nodes(item, replace_node) for key, item in value.items()})
    if (
        is_dataclass(value)
        and not isinstance(value, type | Variable)
        and type(value).__module__.startswith(__package__)
    ):
        members = {each.name: replace_nodes(getattr(value, each.name), replace_node) for each in fields(value)}
        return replace(value, **members)
    return value
