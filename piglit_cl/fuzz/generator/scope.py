"""What the generator knows at one point of a program."""

from dataclasses import dataclass, field, replace
from typing import Any

from piglit_cl.fuzz.nodes import Expression, Variable, WorkItemQuery
from piglit_cl.fuzz.types import UINT, Type


@dataclass(frozen=True)
class Binding:
    """An object that the work-item may access without a race."""

    #: An lvalue, or an array or pointer if `length` is set.
    root: Expression
    #: The names of the variables or buffers that it may alias.
    owners: frozenset[str]
    space: str = "private"
    #: Whether all work-items of a work-group read the same values from it.
    is_uniform: bool = False
    is_writable: bool = True
    is_volatile: bool = False
    #: The elements of `root` from `first` (default 0) up to `first + length` are accessible.
    length: Expression | None = None
    first: Expression | None = None


def bind_variable(variable: Variable, **properties: Any) -> Binding:
    defaults: dict[str, Any] = {"space": variable.space, "is_volatile": variable.is_volatile}
    return Binding(variable, frozenset([variable.name]), **defaults | properties)


@dataclass(frozen=True)
class SharedArray:
    """Local or global memory with an element for each work-item, which only its owner accesses outside an exchange."""

    variable: Variable
    element: Type
    space: str
    is_volatile: bool = False


@dataclass(frozen=True)
class Accumulator:
    """A cell that all work-items update with one atomic operation."""

    target: Expression
    operation: str
    space: str


@dataclass(frozen=True)
class JumpTarget:
    destination: str
    #: If true, a barrier may follow in the code that the jump skips, so the whole work-group must jump together.
    is_convergent: bool


@dataclass
class Scope:
    """Of one block. Its statements may extend or replace the lists, which no other scope shares."""

    bindings: list[Binding] = field(default_factory=list)
    shared_arrays: list[SharedArray] = field(default_factory=list)
    #: Local variables that all work-items read, and that one work-item writes between two barriers.
    shared_scalars: tuple[Variable, ...] = ()
    accumulators: tuple[Accumulator, ...] = ()
    jump_targets: tuple[JumpTarget, ...] = ()
    #: Whether either all work-items of a work-group or none reach this block, equally often.
    is_convergent: bool = True
    depth: int = 0
    loop_depth: int = 0
    call_depth: int = 0
    #: Of the enclosing function.
    result_type: Type | None = None
    #: A uniform value of at least 64 and at least the work-item count, which the compiler does not know.
    limit: Variable | None = None
    #: The work-item's element of the output buffer.
    output: Expression | None = None
    local_index: Expression = field(default_factory=lambda: WorkItemQuery(UINT, "local_index"))
    global_index: Expression = field(default_factory=lambda: WorkItemQuery(UINT, "global_index"))

    def create_inner(self, is_convergent: bool = True, **changes: Any) -> "Scope":
        defaults: dict[str, Any] = {
            "bindings": [*self.bindings],
            "shared_arrays": [*self.shared_arrays],
            "depth": self.depth + 1,
        }
        return replace(self, is_convergent=self.is_convergent and is_convergent, **defaults | changes)

    def add_jump_targets(self, *destinations: str) -> None:
        """They hide outer targets of the same name."""
        visible_targets = (target for target in self.jump_targets if target.destination not in destinations)
        self.jump_targets = (*visible_targets, *(JumpTarget(each, self.is_convergent) for each in destinations))
