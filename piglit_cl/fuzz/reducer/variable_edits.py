"""Edits that remove functions and variables, or simplify the types of variables."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from piglit_cl.fuzz import nodes
from piglit_cl.fuzz.cleanup import count_references
from piglit_cl.fuzz.nodes import Expression, Node, Program, Replacement, Variable
from piglit_cl.fuzz.reducer.edits import (
    Edit,
    copy_tree,
    count_nodes,
    create_constant,
    get_root_name,
    list_lvalue_operands,
    list_statements,
)
from piglit_cl.fuzz.types import Numeric, Pointer

_ACCESSES = (nodes.Member, nodes.Index, nodes.Dereference)


def inline_functions(program: Program) -> Iterator[Edit]:
    """Inline each function that has one call and no early return."""
    counts, functions = count_references(program), {function.name: function for function in program.functions}
    for call in nodes.find_nodes(program, nodes.Call):
        function = functions[call.function_name]
        if counts[function.name] > 1 or any(
            jump.destination == "return" for jump in nodes.find_nodes(function, nodes.Jump)
        ):
            continue
        # In a block, `restrict` would apply to the rest of that block.
        parameters = (
            replace(each, type=replace(each.type, is_restrict=False)) if isinstance(each.type, Pointer) else each
            for each in function.parameters
        )
        result = (nodes.Assignment(call.target, function.result),) if call.target and function.result else ()
        body = (*map(nodes.Declaration, parameters, call.arguments), *function.body, *result)
        yield Edit(("inline", function.name), 0.15, {call: body})


def inline_variables(program: Program) -> Iterator[Edit]:
    """Replace a variable that is never assigned with its initializer, if that is short or the variable has one use."""
    assigned_names = {
        get_root_name(lvalue)
        for node in nodes.iter_nodes(program)
        if not isinstance(node, nodes.Declaration)
        for lvalue in list_lvalue_operands(node)
    }
    counts, variables = count_references(program), nodes.find_nodes(program, Variable)
    for statement in list_statements(program):
        if not isinstance(statement, nodes.Declaration) or nodes.find_nodes(statement, nodes.SubGroupIdentity):
            continue
        name, value = statement.variable.name, statement.value
        is_constant = isinstance(value.type, Numeric) and name not in assigned_names
        if (is_constant or isinstance(value, nodes.AddressOf)) and (counts[name] == 2 or count_nodes(value) <= 4):
            replacements: dict[Node, Replacement] = {each: copy_tree(value) for each in variables if each.name == name}
            yield Edit(("inline", name), 0.15, replacements | {statement: ()})


def merge_declarations(program: Program) -> Iterator[Edit]:
    """Turn the first assignment to a whole variable into its declaration."""
    statements = list_statements(program)
    declarations = {each.variable.name: each for each in statements if isinstance(each, nodes.Declaration)}
    for statement in statements:
        if not (isinstance(statement, nodes.Assignment) and isinstance(statement.target, Variable)):
            continue
        if declaration := declarations.pop(statement.target.name, None):
            merged = replace(declaration, value=statement.value)
            yield Edit(("merge", statement), 0.2, {declaration: (), statement: merged})


def _insert_first_statement(statement: nodes.Statement, program: Program) -> Program:
    return replace(program, body=(statement, *program.body))


def flatten_variables(program: Program) -> Iterator[Edit]:
    """Replace an aggregate or a shared array with one private variable, if all accessed parts have one type."""
    accesses: dict[str, list[Expression]] = {}
    for node in nodes.find_nodes(program, Expression):
        if isinstance(node, _ACCESSES) and isinstance(node.type, Numeric):
            accesses.setdefault(get_root_name(node), []).append(node)
    owners = (each for each in nodes.iter_nodes(program) if isinstance(each, nodes.AddressOf | nodes.Atomic))
    addressed_names = {get_root_name(owner.target) for owner in owners}
    declarations = {
        each.variable.name: each for each in list_statements(program) if isinstance(each, nodes.Declaration)
    }
    shared_names = {each.name for each in nodes.find_nodes(program, Variable) if each.space == "local"}
    shared_names |= {argument.variable.name for argument in program.arguments if not argument.values}
    for name, parts in accesses.items():
        type = parts[0].type
        if name in addressed_names or any(part.type != type for part in parts):
            continue
        variable = Variable(type, f"{name}_part")
        replacements: dict[Node, Replacement] = {part: replace(variable) for part in parts}
        if name in declarations:
            old = declarations[name]
            items = (each for each in nodes.find_nodes(old.value, Expression) if each.type == type)
            replacements[old] = nodes.Declaration(variable, next(items, create_constant(type)))
            yield Edit(("flatten", name), 0.25, replacements)
        elif name in shared_names:
            create_declaration = partial(_insert_first_statement, nodes.Declaration(variable, create_constant(type)))
            yield Edit(("flatten", name), 0.35, replacements, create_declaration)
