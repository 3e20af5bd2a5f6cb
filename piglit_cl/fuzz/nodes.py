"""The typed AST of a random kernel. Nodes are immutable and compare by identity.

Expressions have no side effects, so their evaluation order is irrelevant. Each name is declared once in a program.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from piglit_cl.fuzz.types import Numeric, Pointer, Type
from piglit_cl.testing.ndrange import NDRange


@dataclass(frozen=True, eq=False)
class Node:
    pass


@dataclass(frozen=True, eq=False)
class Expression(Node):
    type: Type


@dataclass(frozen=True, eq=False)
class Literal(Expression):
    #: One value for each lane, or one for all lanes.
    values: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Variable(Expression):
    name: str
    #: Where the variable itself is stored. A "local" variable has no Declaration; the printer declares it.
    space: str = "private"
    is_volatile: bool = False
    alignment: int = 0


@dataclass(frozen=True, eq=False)
class WorkItemQuery(Expression):
    """A work-item function, or a value derived from them if `dimension` is None.

    The derived values are "local_index", "group_size" (of this work-group), "enqueued_group_size", and "global_index",
    which is the linear work-group ID times "enqueued_group_size", plus "local_index".
    """

    name: str
    dimension: int | None = None


@dataclass(frozen=True, eq=False)
class Operation(Expression):
    """An operator or builtin. `key` names its row in the builtin table."""

    key: str
    operands: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Cast(Expression):
    """Between scalar types."""

    operand: Expression


@dataclass(frozen=True, eq=False)
class VectorLiteral(Expression):
    """A single scalar part fills all lanes."""

    parts: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Initializer(Expression):
    """A brace-enclosed list. The remaining elements or fields are zero."""

    items: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Swizzle(Expression):
    base: Expression
    lanes: tuple[int, ...]
    #: The text after the dot.
    selector: str


@dataclass(frozen=True, eq=False)
class Member(Expression):
    base: Expression
    name: str


@dataclass(frozen=True, eq=False)
class Index(Expression):
    """`base` is an array or a pointer."""

    base: Expression
    index: Expression


@dataclass(frozen=True, eq=False)
class Dereference(Expression):
    base: Expression


@dataclass(frozen=True, eq=False)
class AddressOf(Expression):
    target: Expression


@dataclass(frozen=True, eq=False)
class SubGroupIdentity(Expression):
    """Sub-group operations whose result is `operand`, however the device divides work-groups into sub-groups.

    `form` is "scan", or else "broadcast", "reduce_min" or "reduce_max", which need a uniform operand.
    """

    form: str
    operand: Expression


@dataclass(frozen=True, eq=False)
class Statement(Node):
    pass


Block = tuple[Statement, ...]


@dataclass(frozen=True, eq=False)
class Declaration(Statement):
    variable: Variable
    value: Expression


@dataclass(frozen=True, eq=False)
class Assignment(Statement):
    target: Expression
    value: Expression
    #: Of a compound assignment: the operator's key in the builtin table.
    key: str = ""


@dataclass(frozen=True, eq=False)
class Call(Statement):
    function_name: str
    arguments: tuple[Expression, ...]
    target: Variable | None = None


@dataclass(frozen=True, eq=False)
class If(Statement):
    condition: Expression
    body: Block
    else_body: Block = ()


@dataclass(frozen=True, eq=False)
class Loop(Statement):
    """`kind` is "for", "while", "do" or "goto". `break` and `continue` do not apply to a "goto" loop."""

    kind: str
    condition: Expression
    body: Block
    #: Of a "for" loop.
    counter: Declaration | None = None
    step: Assignment | None = None
    #: Of a "goto" loop.
    label: str = ""


@dataclass(frozen=True, eq=False)
class Case(Node):
    #: None for `default`.
    value: int | None
    body: Block


@dataclass(frozen=True, eq=False)
class Switch(Statement):
    selector: Expression
    cases: tuple[Case, ...]


@dataclass(frozen=True, eq=False)
class LabeledBlock(Statement):
    """`label` follows `body`, and only `body` jumps to it. Control flow is therefore reducible."""

    label: str
    body: Block


@dataclass(frozen=True, eq=False)
class Jump(Statement):
    #: "break", "continue", "return", or the label of a `goto`.
    destination: str
    value: Expression | None = None


@dataclass(frozen=True, eq=False)
class Barrier(Statement):
    #: The address spaces that it orders: "local", "global" or both.
    fences: tuple[str, ...]
    is_sub_group: bool = False


@dataclass(frozen=True, eq=False)
class Atomic(Statement):
    """A commutative update whose result is unused. `operation` is a key of ATOMIC_UPDATES."""

    operation: str
    target: Expression
    value: Expression
    #: "reduce" or "scan_inclusive" if each sub-group combines its values first, and one work-item does the update.
    sub_group_form: str = ""


@dataclass(frozen=True, eq=False)
class AlignmentCheck(Statement):
    """Adds the address of `variable`, modulo the alignment of its type, to `target`."""

    target: Expression
    variable: Variable


@dataclass(frozen=True, eq=False)
class Function(Node):
    name: str
    parameters: tuple[Variable, ...]
    body: Block
    #: The operand of the final `return`. None in a void function.
    result: Expression | None = None
    specifiers: str = ""


@dataclass(frozen=True, eq=False)
class Argument(Node):
    """A kernel parameter with its value."""

    variable: Variable
    #: The initial scalars, which repeat to fill the argument. Empty for memory that the kernel must initialize.
    values: tuple[float, ...]
    #: Of a buffer, in elements.
    length: int = 1
    is_output: bool = False

    @property
    def element_type(self) -> Type:
        type = self.variable.type
        return type.element if isinstance(type, Pointer) else type


@dataclass(frozen=True, eq=False)
class Program(Node):
    constants: tuple[Declaration, ...]
    #: Each function precedes its callers.
    functions: tuple[Function, ...]
    arguments: tuple[Argument, ...]
    body: Block
    ndrange: NDRange


NodeType = TypeVar("NodeType", bound=Node)
#: A statement may be replaced by any number of statements.
Replacement = Node | tuple[Node, ...]


def get_numeric_type(expression: Expression) -> Numeric:
    assert isinstance(expression.type, Numeric)
    return expression.type


def list_children(node: Node) -> list[Node]:
    children = []
    for value in vars(node).values():
        if isinstance(value, Node):
            children.append(value)
        elif type(value) is tuple and value and isinstance(value[0], Node):
            children += value
    return children


def iter_nodes(root: Node) -> Iterator[Node]:
    """Yield `root` and its descendants in preorder."""
    stack = [root]
    while stack:
        yield (node := stack.pop())
        stack += reversed(list_children(node))


def find_nodes(root: Node, node_class: type[NodeType]) -> list[NodeType]:
    return [node for node in iter_nodes(root) if isinstance(node, node_class)]


def rewrite_tree(root: NodeType, replace_node: Callable[[Any], Replacement]) -> NodeType:
    """Replace each descendant of `root`, top down, with `replace_node(descendant)` until that returns its argument."""

    def rewrite_node(node: Node) -> tuple[Node, ...]:
        if (replacement := replace_node(node)) is node:
            return (rewrite_tree(node, replace_node),)
        return rewrite_nodes(replacement if isinstance(replacement, tuple) else (replacement,))

    def rewrite_nodes(nodes: tuple[Node, ...]) -> tuple[Node, ...]:
        return tuple(result for node in nodes for result in rewrite_node(node))

    changes: dict[str, Any] = {}
    for name, value in vars(root).items():
        if isinstance(value, Node):
            if (result := next(iter(rewrite_node(value)), None)) is not value:
                changes[name] = result
        elif type(value) is tuple and value and isinstance(value[0], Node) and (nodes := rewrite_nodes(value)) != value:
            changes[name] = nodes
    return replace(root, **changes) if changes else root
