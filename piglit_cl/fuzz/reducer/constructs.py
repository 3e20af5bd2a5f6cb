"""Names the language constructs in a program, and removes them. Findings are grouped by those names."""

from collections.abc import Collection, Iterator

from piglit_cl.fuzz import nodes
from piglit_cl.fuzz.nodes import Expression, Node, Program
from piglit_cl.fuzz.reducer import edits
from piglit_cl.fuzz.reducer.edits import Edit
from piglit_cl.fuzz.requirements import is_sub_group_operation
from piglit_cl.fuzz.types import BOOL, ArrayType, Numeric, Pointer, Record, list_component_types

#: The rarest first.
STATEMENT_CONSTRUCTS = (
    "alignment check",
    "sub-group",
    "infinite loop",
    "atomic",
    "return",
    "switch",
    "jump",
    "call",
    "barrier in loop",
    "barrier in branch",
    "loop",
    "barrier",
)
#: All names but those of builtins, the rarest first.
_RANKED_CONSTRUCTS = (
    *STATEMENT_CONSTRUCTS[:3],
    *("large array", "packed", "union", "generic pointer", "half", "double", "float", "bool", "struct"),
    *STATEMENT_CONSTRUCTS[3:-2],
    *("saturating conversion", "vector", "array", "local memory"),
    *STATEMENT_CONSTRUCTS[-2:],
)
_LARGE_ARRAY_LENGTH = 256


def sort_constructs(names: Collection[str]) -> list[str]:
    """Put builtins first, then the rarest constructs."""
    return sorted(names, key=lambda name: (_RANKED_CONSTRUCTS.index(name) if name in _RANKED_CONSTRUCTS else -1, name))


def select_distinctive(names: frozenset[str]) -> frozenset[str]:
    """If a reduced kernel still calls builtins, the rest of it only supplies their operands."""
    return names.difference(_RANKED_CONSTRUCTS) or names


def find_constructs(program: Program) -> frozenset[str]:
    return frozenset(name for _, names in _iter_node_constructs(program) for name in names)


def _iter_node_constructs(node: Node, enclosure: str = "") -> Iterator[tuple[Node, list[str]]]:
    """`enclosure` is "loop" inside any loop, and otherwise "branch" inside a branch."""
    if isinstance(node, Expression):
        yield node, _list_expression_constructs(node)
    elif isinstance(node, nodes.Statement):
        yield node, _list_statement_constructs(node, enclosure)
    if isinstance(node, nodes.Loop):
        enclosure = "loop"
    elif isinstance(node, nodes.If | nodes.Switch):
        enclosure = enclosure or "branch"
    for child in nodes.list_children(node):
        ends_case = isinstance(node, nodes.Case) and isinstance(child, nodes.Jump) and child.destination == "break"
        yield from () if ends_case else _iter_node_constructs(child, enclosure)


def _list_statement_constructs(node: nodes.Statement, enclosure: str) -> list[str]:
    match node:
        case _ if is_sub_group_operation(node):
            return ["sub-group"]
        case nodes.Barrier():
            return ["barrier", f"barrier in {enclosure}"] if enclosure else ["barrier"]
        case nodes.Loop():
            return ["infinite loop" if isinstance(node.condition, nodes.Literal) else "loop"]
        case nodes.Jump():
            return ["return" if node.destination == "return" else "jump"]
    names = {
        nodes.Atomic: "atomic",
        nodes.Switch: "switch",
        nodes.Call: "call",
        nodes.AlignmentCheck: "alignment check",
    }
    return [names[type(node)]] if type(node) in names else []


def _list_expression_constructs(node: Expression) -> list[str]:
    names = ["sub-group"] * is_sub_group_operation(node)
    if isinstance(node, nodes.Operation) and (
        node.key.startswith(("int/", "misc/", "relational/")) or "_sat" in node.key
    ):
        names.append("saturating conversion" if node.key.startswith("convert/") else node.key.partition("/")[2])
    is_local = isinstance(node, nodes.Variable) and node.space == "local"
    names += ["local memory"] * is_local
    for type in list_component_types(node.type):
        if isinstance(type, Numeric):
            names += [type.scalar.name] * (type.scalar.is_float or type == BOOL) + ["vector"] * (type.width > 1)
        elif isinstance(type, Record):
            names += ["union" if type.is_union else "struct"] + ["packed"] * type.is_packed
        elif isinstance(type, Pointer):
            names += ["generic pointer"] * (type.space == "generic") + ["local memory"] * (type.space == "local")
        elif isinstance(type, ArrayType) and not is_local:
            names.append("large array" if type.length >= _LARGE_ARRAY_LENGTH else "array")
    return names


def remove_constructs(program: Program, names: Collection[str]) -> Program:
    """Remove the constructs `names` as far as the program stays valid, and keep as much else as possible."""
    program = edits.copy_tree(program)
    affected = {
        node for node, node_names in _iter_node_constructs(program) if any(name in names for name in node_names)
    }

    def has_construct(expression: Expression) -> bool:
        is_object = isinstance(expression, nodes.Member | nodes.Index | nodes.Dereference)
        parts = nodes.iter_nodes(expression) if is_object else (expression, *nodes.list_children(expression))
        return not affected.isdisjoint(parts)

    def iter_operand_edits(owner: Node) -> Iterator[Edit]:
        for operand in edits.list_rvalues(owner):
            if has_construct(operand):
                yield Edit(None, 0, {operand: edits.create_constant(operand.type)})
            else:
                yield from iter_operand_edits(operand)

    removals: list[Edit] = []
    for statement in edits.list_statements(program):
        if statement in affected or (isinstance(statement, nodes.Assignment) and has_construct(statement.target)):
            removals.append(Edit(None, 0, {statement: next(iter(edits.list_unwrappings(statement)), ())}))
        else:
            removals += iter_operand_edits(statement)
    # A jump must go before the loop that it leaves.
    return edits.apply_edits(program, edits.select_valid_edits(program, [], removals[::-1]))
