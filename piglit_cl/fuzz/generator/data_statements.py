"""Generates declarations and assignments. Each function adds what it declares to the scope."""

from dataclasses import replace

from piglit_cl.fuzz.generator.conversions import OPERATOR_KEYS, apply_operator, convert_expression, create_swizzle
from piglit_cl.fuzz.generator.expressions import ExpressionGenerator
from piglit_cl.fuzz.generator.objects import select_part
from piglit_cl.fuzz.generator.scope import Binding, Scope, bind_variable
from piglit_cl.fuzz.generator.state import GeneratorState
from piglit_cl.fuzz.nodes import (
    AddressOf,
    Assignment,
    Block,
    Declaration,
    Dereference,
    Expression,
    Operation,
    Variable,
)
from piglit_cl.fuzz.types import BOOL, UINT, ArrayType, Numeric, Pointer, Record, Type
from piglit_cl.numeric.types import WIDTHS


def create_declaration(state: GeneratorState, scope: Scope, type: Type | None = None) -> Block:
    type = type or (BOOL if state.choose_feature_use("bool", 0.2) else state.choose_object_type())
    is_uniform = scope.is_convergent and state.source.choose_boolean(0.2)
    value = ExpressionGenerator(state, scope, is_uniform).create_value(type)
    is_volatile, alignment = state.choose_feature_use("volatile", 0.3), state.choose_alignment(type)
    variable = Variable(type, state.create_name("v"), "private", is_volatile, alignment)
    scope.bindings.append(bind_variable(variable, is_uniform=is_uniform))
    return (Declaration(variable, value),)


def assign_value(state: GeneratorState, scope: Scope, target: Expression, is_uniform: bool = False) -> Block:
    """Assign to the whole of `target`, which is numeric or a record."""
    expressions = ExpressionGenerator(state, scope, is_uniform)
    if not isinstance(target.type, Record):
        return (Assignment(target, expressions.create_value(target.type)),)
    if record := expressions.select_record(target.type):
        return (Assignment(target, record),)
    variable = Variable(target.type, state.create_name("v"))
    return Declaration(variable, expressions.create_value(target.type)), Assignment(target, variable)


def create_assignment(state: GeneratorState, scope: Scope) -> Block:
    """A uniform variable stays uniform: it gets only uniform values, in convergent control flow."""
    source = state.source
    bindings = [each for each in scope.bindings if each.is_writable and (scope.is_convergent or not each.is_uniform)]
    if not bindings:
        return create_declaration(state, scope)
    binding = source.choose_item(bindings)
    expressions = ExpressionGenerator(state, scope, binding.is_uniform)
    is_compound = source.choose_boolean(0.6)

    def is_final(type: Type) -> bool:
        return isinstance(type, Record) and source.choose_boolean(0.2)

    target = select_part(state, binding, expressions.create_index, False, is_final).lvalue
    type = target.type
    if not isinstance(type, Numeric) or type == BOOL:
        return assign_value(state, scope, target, binding.is_uniform)
    if type.width > 1 and source.choose_boolean(0.4):
        type = Numeric(type.scalar, source.choose_item([width for width in WIDTHS if width <= type.width]))
        target = create_swizzle(state, target, type.width, is_target=True)
    symbols = "" if type.scalar.is_float else "^" if type.scalar.is_signed else "++-^"
    key = OPERATOR_KEYS[source.choose_item(symbols)] if is_compound and symbols else ""
    return (Assignment(target, expressions.create_numeric(type), key),)


def create_observation(state: GeneratorState, scope: Scope, binding: Binding | None = None) -> Block:
    """Add parts of an object to the work-item's output."""
    assert scope.output
    binding = binding or state.source.choose_item(scope.bindings)
    create_index, total = ExpressionGenerator(state, scope).create_index, None
    for _ in range(1 if binding.root.type.cell_count == 1 else 2):
        value = select_part(state, binding, create_index).lvalue
        assert isinstance(value.type, Numeric)
        if value.type.scalar.size == 8 and "int64" in state.features and state.source.choose_boolean():
            value = apply_operator(convert_expression(state, value, Numeric(value.type.scalar.unsigned)), ">>", 32)
        value = convert_expression(state, value, UINT)
        total = apply_operator(apply_operator(total, "*", 31), "+", value) if total else value
    assert total
    return (Assignment(scope.output, total, OPERATOR_KEYS[state.source.choose_item("++^")]),)


def create_address(state: GeneratorState, scope: Scope, bindings: list[Binding]) -> tuple[Expression, Binding] | None:
    """Return a pointer into one of `bindings`, with the properties of its target, or None if the attempt fails."""
    if not bindings:
        return None
    source, binding = state.source, state.source.choose_item(bindings)
    expressions = ExpressionGenerator(state, scope)

    def is_final(type: Type) -> bool:
        return not isinstance(type, ArrayType) and source.choose_boolean(0.6)

    selections = [select_part(state, binding, expressions.create_index, True, is_final) for _ in range(2)]
    first, second = (each.lvalue for each in selections)
    if not selections[0].is_addressable:
        return None
    # A write through the pointer is not uniform.
    is_writable = binding.is_writable and not binding.is_uniform
    type = Pointer(first.type, binding.space, not is_writable, binding.is_volatile)
    address: Expression = AddressOf(type, first)
    if second is not first and second.type == first.type and selections[1].is_addressable and source.choose_boolean():
        address = Operation(
            type, "operator/ternary", (address, AddressOf(type, second), expressions.create_condition())
        )
    return address, replace(binding, is_uniform=False, is_writable=is_writable, length=None, first=None)


def create_pointer_variable(
    state: GeneratorState, address: Expression, target: Binding, is_restrict: bool = False
) -> tuple[Variable, Binding]:
    """Return a variable that can hold `address`, and the binding of what it points to."""
    assert isinstance(address.type, Pointer)
    is_generic = target.space != "constant" and state.choose_feature_use("generic_address_space")
    type = replace(address.type, space="generic" if is_generic else target.space, is_restrict=is_restrict)
    variable = Variable(type, state.create_name("p"))
    return variable, replace(target, root=Dereference(type.element, variable), space=type.space)


def create_pointer_declaration(state: GeneratorState, scope: Scope) -> Block:
    if not (pointer := create_address(state, scope, scope.bindings)):
        return create_declaration(state, scope)
    variable, binding = create_pointer_variable(state, *pointer)
    scope.bindings.append(binding)
    return (Declaration(variable, pointer[0]),)
