"""Decides whether an edited program is still valid."""

from piglit_cl.fuzz import nodes
from piglit_cl.fuzz.cleanup import count_references
from piglit_cl.fuzz.interpreter import interpret_program
from piglit_cl.fuzz.nodes import Node, Program
from piglit_cl.fuzz.operations import UndefinedBehaviorError


def is_valid_program(program: Program) -> bool:
    """Whether `program` compiles, uses its output buffer, and has a determined output. Edits preserve types."""
    if count_references(program)[program.arguments[0].variable.name] < 2 or not _has_valid_scopes(program):
        return False
    try:
        interpret_program(program)
    except UndefinedBehaviorError:
        return False
    return True


def _has_valid_scopes(program: Program) -> bool:
    global_names = {"return", *(constant.variable.name for constant in program.constants)}
    scopes = [(function, function.parameters) for function in program.functions]
    kernel = nodes.Function("", tuple(argument.variable for argument in program.arguments), program.body)
    return all(
        _are_names_visible(function, global_names | {parameter.name for parameter in parameters})
        for function, parameters in (*scopes, (kernel, kernel.parameters))
    )


def _are_names_visible(node: Node, names: set[str]) -> bool:
    """`names` has the visible variables and jump destinations. A declaration adds to it."""
    match node:
        case nodes.Variable():
            return node.name in names or node.space == "local"
        case nodes.Declaration():
            is_valid = _are_names_visible(node.value, names)
            names.add(node.variable.name)
            return is_valid
        case nodes.Jump() if node.destination not in names:
            return False
        case nodes.If():
            blocks = (node.body, node.else_body)
            return _are_names_visible(node.condition, names) and all(_is_block_valid(each, names) for each in blocks)
        case nodes.Loop():
            names = names | (set() if node.kind == "goto" else {"break", "continue"})
            heads = filter(None, (node.counter, node.condition, node.step))
            return all(_are_names_visible(each, names) for each in heads) and _is_block_valid(node.body, names)
        case nodes.Case():
            return _is_block_valid(node.body, names | {"break"})
        case nodes.LabeledBlock():
            return _is_block_valid(node.body, names | {node.label})
    return all(_are_names_visible(child, names) for child in nodes.list_children(node))


def _is_block_valid(block: nodes.Block, outer_names: set[str]) -> bool:
    names = set(outer_names)
    return all(_are_names_visible(statement, names) for statement in block)
