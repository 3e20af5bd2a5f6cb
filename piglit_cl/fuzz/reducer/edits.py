"""The edits that make a program smaller. An edit keeps types, but need not keep the output or validity."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from piglit_cl.fuzz import nodes
from piglit_cl.fuzz.cleanup import remove_unused_code
from piglit_cl.fuzz.generator.conversions import apply_operator
from piglit_cl.fuzz.nodes import Expression, Node, Program, Replacement, Statement, Variable, WorkItemQuery
from piglit_cl.fuzz.reducer.validation import is_valid_program
from piglit_cl.fuzz.types import UINT, ArrayType, Numeric, Record, Type

#: Divergent; uniform and true; uniform and false in the first work-group.
_SIMPLE_CONDITIONS = (
    WorkItemQuery(UINT, "local_index"),
    WorkItemQuery(UINT, "get_num_groups", 0),
    WorkItemQuery(UINT, "get_group_id", 0),
)


@dataclass(frozen=True, eq=False)
class Edit:
    #: Equal for the same edit in a later pass, so that one that lost the failure is not tried again.
    key: object
    #: An estimate of the probability that the edit loses the failure.
    risk: float
    replacements: Mapping[Node, Replacement] = field(default_factory=dict)
    #: Applied after the replacements.
    transform: Callable[[Program], Program] | None = None


def copy_tree(root: nodes.NodeType) -> nodes.NodeType:
    """Give each occurrence of a node its own identity. Edits need that, and generated programs share nodes."""
    changes: dict[str, object] = {}
    for name, value in vars(root).items():
        if isinstance(value, Node):
            changes[name] = copy_tree(value)
        elif isinstance(value, tuple):
            changes[name] = tuple(copy_tree(item) if isinstance(item, Node) else item for item in value)
    return replace(root, **changes)


def apply_edits(program: Program, edits: Sequence[Edit]) -> Program:
    replacements = {node: replacement for edit in edits for node, replacement in edit.replacements.items()}
    program = nodes.rewrite_tree(program, lambda node: replacements.get(node, node))
    for edit in edits:
        program = edit.transform(program) if edit.transform else program
    return remove_unused_code(program)


def select_valid_edits(program: Program, applied: Sequence[Edit], edits: Sequence[Edit]) -> list[Edit]:
    """Return those of `edits` that can follow `applied` and leave `program` valid. Earlier ones have priority."""
    if not edits or is_valid_program(apply_edits(program, [*applied, *edits])):
        return list(edits)
    if len(edits) == 1:
        return []
    first = select_valid_edits(program, applied, edits[: len(edits) // 2])
    return first + select_valid_edits(program, [*applied, *first], edits[len(edits) // 2 :])


def list_statements(program: Program) -> list[Statement]:
    """Return the statements of all blocks, which excludes the head of a `for` loop."""
    heads = {head for loop in nodes.find_nodes(program, nodes.Loop) for head in (loop.counter, loop.step)}
    return [
        each for each in nodes.find_nodes(program, Statement) if each not in heads and each not in program.constants
    ]


def delete_statements(program: Program) -> Iterator[Edit]:
    """Delete statements that contain no others. `remove_unused_code` then removes declarations and empty branches."""
    statements, output_name = list_statements(program), program.arguments[0].variable.name
    observations = [
        each for each in statements if isinstance(each, nodes.Assignment) and get_root_name(each.target) == output_name
    ]
    for statement in statements:
        match statement:
            case nodes.Assignment():
                risk = min(0.6, 0.8 / len(observations)) if statement in observations else 0.08
            case nodes.Barrier() | nodes.Jump() | nodes.Loop(body=()) | nodes.Call():
                risk = 0.25
            case nodes.Atomic() | nodes.AlignmentCheck():
                risk = 0.12
            case _:
                continue
        yield Edit(("delete", statement), risk, {statement: ()})
    for case in nodes.find_nodes(program, nodes.Case):
        if all(isinstance(statement, nodes.Jump) and statement.destination == "break" for statement in case.body):
            yield Edit(("delete", case), 0.15, {case: ()})


def list_unwrappings(statement: Statement) -> list[Replacement]:
    """Return simpler forms of a compound statement, the smallest first."""
    match statement:
        case nodes.If() if statement.body and statement.else_body:
            return [statement.body + statement.else_body, replace(statement, else_body=())]
        case nodes.If():
            return [statement.body or statement.else_body]
        case nodes.Loop(body=(_, *_)):
            body = (statement.counter, *statement.body) if statement.counter else statement.body
            return [body, replace(statement, kind="while")] if statement.kind == "goto" else [body]
        case nodes.Switch():
            bodies = [
                tuple(each for each in case.body if not (isinstance(each, nodes.Jump) and each.destination == "break"))
                for case in statement.cases
            ]
            branches = (
                nodes.If(
                    apply_operator(statement.selector, "!=" if case.value is None else "==", case.value or 0), body
                )
                for case, body in zip(statement.cases, bodies)
            )
            return [sum(bodies, ()), tuple(branches)]
    return []


def select_alternative(alternatives: Iterable[Edit], rejected_keys: Container[object]) -> list[Edit]:
    """Return the first of some mutually exclusive edits that was not rejected, if there is one."""
    return list(islice((edit for edit in alternatives if edit.key not in rejected_keys), 1))


def unwrap_statements(program: Program, rejected_keys: Container[object]) -> Iterator[Edit]:
    for statement in list_statements(program):
        if isinstance(statement, nodes.If | nodes.Loop | nodes.Switch):
            head = statement.selector if isinstance(statement, nodes.Switch) else statement.condition
            ends_in_jump = isinstance(statement, nodes.If) and isinstance([None, *statement.body][-1], nodes.Jump)
            alternatives = (
                Edit(("unwrap", index, head), 0.7 if ends_in_jump else 0.35, {statement: unwrapping})
                for index, unwrapping in enumerate(list_unwrappings(statement))
            )
            yield from select_alternative(alternatives, rejected_keys)


def get_root_name(lvalue: Expression) -> str:
    while isinstance(lvalue, nodes.Member | nodes.Index | nodes.Dereference | nodes.Swizzle):
        lvalue = lvalue.base
    return lvalue.name if isinstance(lvalue, Variable) else ""


def list_lvalue_operands(node: Node) -> list[Expression]:
    """Return the children of `node` that must stay lvalues."""
    match node:
        case nodes.Assignment() | nodes.Atomic() | nodes.AddressOf() | nodes.Call(target=Variable()):
            return [node.target] if node.target else []
        case nodes.AlignmentCheck():
            return [node.target, node.variable]
        case nodes.Declaration() | nodes.Argument():
            return [node.variable]
        case nodes.Function():
            return list(node.parameters)
    return []


def count_nodes(root: Node) -> int:
    return sum(1 for _ in nodes.iter_nodes(root))


def create_constant(type: Type) -> Expression:
    """Return a value that is not zero, so that it stays visible in the output."""
    if isinstance(type, Numeric):
        return nodes.Literal(type, (1,))
    assert isinstance(type, ArrayType | Record)
    return nodes.Initializer(
        type, (create_constant(type.element if isinstance(type, ArrayType) else type.fields[0].type),)
    )


def list_rvalues(node: Node) -> list[Expression]:
    """Return the outermost operands of `node` whose numeric value is used, the indices in its lvalues included."""
    lvalues, rvalues = list_lvalue_operands(node), []
    for child in nodes.list_children(node):
        if isinstance(child, nodes.Swizzle) and child in lvalues:
            rvalues += list_rvalues(child.base)
        elif isinstance(child, Expression):
            is_rvalue = isinstance(child.type, Numeric) and child not in lvalues
            rvalues += [child] if is_rvalue else list_rvalues(child)
    return rvalues


def _list_simplifications(expression: Expression, is_condition: bool) -> list[Expression]:
    """Return smaller expressions that can replace `expression`, the smallest first."""
    type, size = expression.type, count_nodes(expression)
    if isinstance(expression, nodes.Literal | WorkItemQuery):
        return []
    if is_condition:
        return [each for each in _SIMPLE_CONDITIONS if size > 3 or nodes.find_nodes(expression, Variable)]
    simplifications = [create_constant(type), *_SIMPLE_CONDITIONS[:1] * (type == UINT)]
    return simplifications if size > 1 else simplifications[:1]


def _iter_owners(program: Program) -> Iterator[Node]:
    yield from (function for function in program.functions if function.result)
    heads = (loop.counter for loop in nodes.find_nodes(program, nodes.Loop) if loop.counter)
    yield from (*list_statements(program), *heads)


def replace_expressions(program: Program, rejected_keys: Container[object]) -> Iterator[Edit]:
    """Replace the whole operands of statements with constants or work-item functions."""
    for owner in _iter_owners(program):
        if isinstance(owner, nodes.Declaration) and isinstance(type := owner.variable.type, ArrayType | Record):
            if count_nodes(owner.value) > count_nodes(value := create_constant(type)):
                yield Edit(("replace", owner.variable.name), 0.1, {owner.value: value})
            continue
        is_condition = isinstance(owner, nodes.If | nodes.Loop)
        # The interpreter cannot reject a divergent barrier that is never reached, but a reader would suspect it.
        stays_uniform = any(isinstance(each, nodes.Barrier | nodes.Call) for each in nodes.iter_nodes(owner))
        excluded = (
            _SIMPLE_CONDITIONS[0] if stays_uniform and not isinstance(owner, nodes.Call | nodes.Function) else None
        )
        for operand in list_rvalues(owner):
            is_index = operand not in nodes.list_children(owner)
            risk = 0.4 if is_condition else 0.12 if isinstance(owner, nodes.Declaration) or is_index else 0.25
            alternatives = (
                Edit(("replace", index, operand), risk, {operand: simplification})
                for index, simplification in enumerate(_list_simplifications(operand, is_condition))
                if simplification is not excluded
            )
            yield from select_alternative(alternatives, rejected_keys)


def simplify_subexpressions(program: Program, rejected_keys: Container[object]) -> Iterator[Edit]:
    """Use a constant, or hoist an operand of the same type. Descend where all such edits were rejected."""

    def iter_edits(expression: Expression, is_root: bool) -> Iterator[Edit]:
        operands = list_rvalues(expression)
        descendants = [each for operand in operands for each in (operand, *list_rvalues(operand))]
        candidates = [each for each in descendants if each.type == expression.type]
        candidates = sorted((each for each in candidates if not isinstance(each, nodes.Literal)), key=count_nodes)[:2]
        if not is_root and not isinstance(expression, nodes.Literal | WorkItemQuery):
            candidates.insert(0, create_constant(expression.type))
        alternatives = (Edit(("simplify", n, expression), 0.2, {expression: each}) for n, each in enumerate(candidates))
        if edit := select_alternative(alternatives, rejected_keys):
            yield from edit
        else:
            for operand in operands:
                yield from iter_edits(operand, is_root=False)

    for owner in _iter_owners(program):
        for operand in list_rvalues(owner):
            yield from iter_edits(operand, is_root=True)
