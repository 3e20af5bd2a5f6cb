"""Generates barriers, exchanges through shared memory, atomics and sub-group operations.

Except for `create_atomic`, each function needs a convergent scope.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from piglit_cl.fuzz.generator.conversions import OPERATOR_KEYS, apply_operator
from piglit_cl.fuzz.generator.data_statements import assign_value
from piglit_cl.fuzz.generator.expressions import ExpressionGenerator
from piglit_cl.fuzz.generator.objects import select_part
from piglit_cl.fuzz.generator.scope import Binding, Scope, SharedArray, bind_variable
from piglit_cl.fuzz.generator.state import GeneratorState
from piglit_cl.fuzz.nodes import (
    Assignment,
    Atomic,
    Barrier,
    Block,
    Declaration,
    Expression,
    If,
    Index,
    Literal,
    Loop,
    Operation,
    Statement,
    SubGroupIdentity,
    Variable,
    WorkItemQuery,
    get_numeric_type,
)
from piglit_cl.fuzz.types import UINT, ULONG, Numeric, Record

#: Generates a few statements in a scope.
BlockGenerator = Callable[[Scope], Block]


def create_barrier(state: GeneratorState, space: str = "") -> Barrier:
    """`space` is the address space that it must order, if any."""
    if state.source.choose_boolean(0.15):
        return Barrier(("local", "global"))
    return Barrier((space or state.source.choose_item(("local", "local", "global")),))


def bind_own_element(scope: Scope, array: SharedArray) -> Binding:
    index = scope.local_index if array.space == "local" else scope.global_index
    binding = bind_variable(array.variable, space=array.space, is_volatile=array.is_volatile)
    return replace(binding, root=Index(array.element, array.variable, index))


def _create_group_size(state: GeneratorState) -> Expression:
    is_literal = state.ndrange.is_uniform and state.source.choose_boolean()
    return WorkItemQuery(UINT, "enqueued_group_size" if is_literal else "group_size")


def _make_array_readable(state: GeneratorState, scope: Scope, array: SharedArray) -> Binding:
    """Make `array` read-only in `scope`, with the elements of the whole work-group accessible."""
    own_element = bind_own_element(scope, array)
    scope.shared_arrays.remove(array)
    scope.bindings[:] = [
        replace(binding, is_writable=False) if binding.owners & own_element.owners else binding
        for binding in scope.bindings
    ]
    first = None if array.space == "local" else apply_operator(scope.global_index, "-", scope.local_index)
    properties: dict[str, Any] = {
        "is_uniform": True,
        "is_writable": False,
        "length": _create_group_size(state),
        "first": first,
    }
    scope.bindings.append(replace(own_element, root=array.variable, **properties))
    return scope.bindings[-1]


def create_exchange(state: GeneratorState, scope: Scope, create_block: BlockGenerator) -> Block:
    """Read the elements of other work-items between two barriers, and keep one value beyond them."""
    source, array = state.source, state.source.choose_item(scope.shared_arrays)
    # In the kernel's outermost block the array can stay read-only, which needs no second barrier.
    is_permanent = scope.depth == 0 and source.choose_boolean(0.25)
    inner = scope if is_permanent else scope.create_inner(jump_targets=())
    shared = _make_array_readable(state, inner, array)

    def is_final(type: object) -> bool:
        return isinstance(type, Record) and source.choose_boolean()

    value = select_part(state, shared, ExpressionGenerator(state, scope).create_index, True, is_final).lvalue
    variable = Variable(value.type, state.create_name("v"))
    statements: Block = (create_barrier(state, array.space), Declaration(variable, value))
    scope.bindings.append(bind_variable(variable))
    if is_permanent:
        return statements
    statements += create_block(inner) if source.choose_boolean(0.3) else ()
    own_element = bind_own_element(scope, array).root
    store = (Assignment(own_element, variable),) if own_element.type == value.type and source.choose_boolean() else ()
    return (*statements, create_barrier(state, array.space), *store)


def create_tree_reduction(state: GeneratorState, scope: Scope) -> Block:
    """Combine elements at doubling distances, with a barrier after each round."""
    arrays = [
        array
        for array in scope.shared_arrays
        if isinstance(array.element, Numeric) and not array.element.scalar.is_float
    ]
    if not arrays:
        return (create_barrier(state),)
    distance, size = Variable(UINT, state.create_name("i")), _create_group_size(state)
    body: list[Statement] = []
    for array in arrays:
        target = bind_own_element(scope, array).root
        assert isinstance(target, Index)
        other = replace(target, index=apply_operator(target.index, "+", distance))
        name = state.source.choose_item(("min", "max", "hadd"))
        body.append(Assignment(target, Operation(target.type, f"int/{name}", (target, other))))
    is_first = apply_operator(apply_operator(scope.local_index, "%", apply_operator(distance, "*", 2)), "==", 0)
    has_partner = apply_operator(apply_operator(scope.local_index, "+", distance), "<", size)
    fences = tuple(dict.fromkeys(array.space for array in arrays))
    step = Assignment(distance, Literal(UINT, (1,)), OPERATOR_KEYS["<<"])
    rounds = (If(apply_operator(has_partner, "&&", is_first), tuple(body)), Barrier(fences))
    counter = Declaration(distance, Literal(UINT, (1,)))
    return Barrier(fences), Loop("for", apply_operator(distance, "<", size), rounds, counter, step)


def assign_as_leader(
    state: GeneratorState, scope: Scope, variable: Variable, create_block: BlockGenerator | None
) -> If:
    """One work-item of each work-group assigns to the local `variable`."""
    last_index = apply_operator(_create_group_size(state), "-", 1)
    is_leader = apply_operator(scope.local_index, "==", last_index if state.source.choose_boolean(0.2) else 0)
    inner = scope.create_inner(is_convergent=False, jump_targets=())
    statements = create_block(inner) if create_block and state.source.choose_boolean() else ()
    return If(is_leader, statements + assign_value(state, inner, variable))


def create_broadcast(state: GeneratorState, scope: Scope, create_block: BlockGenerator) -> Block:
    variable = state.source.choose_item(scope.shared_scalars)
    update = assign_as_leader(state, scope, variable, create_block)
    return create_barrier(state, "local"), update, create_barrier(state, "local")


def create_atomic(state: GeneratorState, scope: Scope) -> Block:
    source, accumulator = state.source, state.source.choose_item(scope.accumulators)
    value = ExpressionGenerator(state, scope).create_numeric(get_numeric_type(accumulator.target))
    has_sub_group_form = scope.is_convergent and accumulator.operation in ("add", "min", "max")
    form = source.choose_item(("reduce", "scan_inclusive")) * (
        has_sub_group_form and state.choose_feature_use("subgroups")
    )
    return (Atomic(accumulator.operation, accumulator.target, value, form),)


def read_local_accumulator(state: GeneratorState, scope: Scope) -> Block:
    accumulator = state.source.choose_item([each for each in scope.accumulators if each.space == "local"])
    variable = Variable(accumulator.target.type, state.create_name("v"))
    scope.bindings.append(bind_variable(variable, is_uniform=True))
    return create_barrier(state, "local"), Declaration(variable, accumulator.target), create_barrier(state, "local")


def create_sub_group_operation(state: GeneratorState, scope: Scope) -> Block:
    form = state.source.choose_item(("scan", "scan", "broadcast", "reduce_min", "reduce_max", "barrier"))
    if form == "barrier":
        return (replace(create_barrier(state), is_sub_group=True),)
    type = ULONG if state.choose_feature_use("int64") else UINT
    operand = ExpressionGenerator(state, scope, is_uniform=form != "scan").create_numeric(type, 1)
    variable = Variable(type, state.create_name("v"))
    scope.bindings.append(bind_variable(variable))
    return (Declaration(variable, SubGroupIdentity(type, form, operand)),)
