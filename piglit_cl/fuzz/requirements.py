"""What a program needs of a device, derived from its AST, so that a reduced program needs less."""

from dataclasses import dataclass

from piglit_cl.core.device import Version
from piglit_cl.fuzz import nodes
from piglit_cl.fuzz.nodes import Program
from piglit_cl.fuzz.operations import get_row
from piglit_cl.fuzz.types import Numeric, Pointer, Type, compute_layout, list_component_types


@dataclass(frozen=True)
class ProgramRequirements:
    #: The lowest OpenCL C version.
    language: Version
    #: As in `Requires.features`.
    features: tuple[str, ...]
    #: An upper bound, in bytes.
    local_memory_size: int


def list_used_types(root: nodes.Node) -> list[Type]:
    """Return each type once, after its components."""
    types = {id(node.type): node.type for node in nodes.find_nodes(root, nodes.Expression)}
    return list(dict.fromkeys(component for type in types.values() for component in list_component_types(type)))


def list_local_variables(program: Program) -> list[nodes.Variable]:
    return list(
        {each.name: each for each in nodes.find_nodes(program, nodes.Variable) if each.space == "local"}.values()
    )


def is_sub_group_operation(node: nodes.Node) -> bool:
    match node:
        case nodes.Barrier():
            return node.is_sub_group
        case nodes.Atomic():
            return bool(node.sub_group_form)
    return isinstance(node, nodes.SubGroupIdentity)


def uses_sub_groups(program: Program) -> bool:
    return any(map(is_sub_group_operation, nodes.iter_nodes(program)))


def find_requirements(program: Program) -> ProgramRequirements:
    types = list_used_types(program)
    optional_features = {"subgroups"} if uses_sub_groups(program) else set()
    if any(isinstance(type, Pointer) and type.space == "generic" for type in types):
        optional_features.add("generic_address_space")
    languages = [(1, 1), *(get_row(node.key).since for node in nodes.find_nodes(program, nodes.Operation))]
    if any("static" in function.specifiers for function in program.functions):
        languages.append((1, 2))
    if optional_features or not program.ndrange.is_uniform:
        languages.append((2, 0))
    type_features = {type.scalar.feature for type in types if isinstance(type, Numeric)} - {""}
    local_memory_size = sum(compute_layout(variable.type)[0] for variable in list_local_variables(program)) + sum(
        argument.length * compute_layout(type.element)[0]
        for argument in program.arguments
        if isinstance(type := argument.variable.type, Pointer) and type.space == "local"
    )
    return ProgramRequirements(max(languages), tuple(sorted(optional_features | type_features)), local_memory_size)
