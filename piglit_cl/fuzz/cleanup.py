"""Removes what a program does not use."""

from collections import Counter
from dataclasses import replace

from piglit_cl.fuzz import nodes
from piglit_cl.fuzz.nodes import Node, Program, Replacement, Variable


def count_references(program: Program) -> Counter[str]:
    """Count the occurrences of each variable, its declaration included, and the uses of each function and label."""
    counts: Counter[str] = Counter()
    for node in nodes.iter_nodes(program):
        if isinstance(node, Variable):
            counts[node.name] += 1
        elif isinstance(node, nodes.Call):
            counts[node.function_name] += 1
        elif isinstance(node, nodes.Jump):
            counts[node.destination] += 1
    return counts


def remove_unused_definitions(program: Program) -> Program:
    """Remove the unused functions, constants and arguments. The first argument is the output, and stays."""
    counts = count_references(program)
    return replace(
        program,
        constants=tuple(each for each in program.constants if counts[each.variable.name] > 1),
        functions=tuple(each for each in program.functions if counts[each.name]),
        arguments=program.arguments[:1]
        + tuple(each for each in program.arguments[1:] if counts[each.variable.name] > 1),
    )


def remove_unused_code(program: Program) -> Program:
    """Also remove unused variables, parameters and labels, and branches without statements, until none is left."""
    while True:
        cleaned = _remove_unused_statements(remove_unused_definitions(program))
        if count_references(cleaned) == count_references(program) and len(cleaned.functions) == len(program.functions):
            return cleaned
        program = cleaned


def _remove_unused_statements(program: Program) -> Program:
    counts = count_references(program)
    parameters = {function.name: function.parameters for function in program.functions}

    def replace_node(node: Node) -> Replacement:
        match node:
            case nodes.Declaration() if counts[node.variable.name] == 1:
                return ()
            case nodes.LabeledBlock() if not counts[node.label]:
                return node.body
            case nodes.If(body=(), else_body=()) | nodes.Switch(cases=()):
                return ()
            case nodes.Dereference(base=nodes.AddressOf(target=target)):
                return target
            case nodes.Function() if any(counts[each.name] == 1 for each in node.parameters):
                return replace(node, parameters=tuple(each for each in node.parameters if counts[each.name] > 1))
            case nodes.Call() if len(node.arguments) == len(parameters[node.function_name]):
                pairs = zip(parameters[node.function_name], node.arguments)
                arguments = tuple(argument for parameter, argument in pairs if counts[parameter.name] > 1)
                return node if arguments == node.arguments else replace(node, arguments=arguments)
        return node

    return nodes.rewrite_tree(program, replace_node)
