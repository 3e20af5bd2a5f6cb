"""Edits of a whole program: its qualifiers and attributes, its inputs and its NDRange."""

import math
from collections.abc import Iterator
from dataclasses import fields, replace
from functools import partial
from typing import Any

from piglit_cl.fuzz import nodes
from piglit_cl.fuzz.generator.kernel import count_element_slots
from piglit_cl.fuzz.nodes import Node, Program
from piglit_cl.fuzz.reducer.edits import Edit
from piglit_cl.fuzz.types import ArrayType, Field, Pointer, Record
from piglit_cl.testing.ndrange import NDRange

#: Fields of nodes and types, with the values that they have without the qualifier or attribute.
_PLAIN_VALUES = {"is_volatile": False, "is_restrict": False, "is_packed": False, "alignment": 0, "specifiers": ""}


def _reset_field(name: str, value: Any) -> Any:
    """Return `value` with the field `name` reset in all of its nodes and types. Unchanged parts keep their identity."""
    if isinstance(value, tuple):
        items = tuple(_reset_field(name, item) for item in value)
        return value if all(new is old for new, old in zip(items, value)) else items
    if not isinstance(value, Node | ArrayType | Field | Pointer | Record):
        return value
    old_values = {field.name: getattr(value, field.name) for field in fields(value)}
    new_values: dict[str, Any] = {
        key: _PLAIN_VALUES[key] if key == name else _reset_field(name, old) for key, old in old_values.items()
    }
    return value if new_values == old_values else type(value)(**new_values)


def remove_attributes(program: Program) -> Iterator[Edit]:
    for name in _PLAIN_VALUES:
        if _reset_field(name, program) is not program:
            yield Edit(name, 0.15, transform=partial(_reset_field, name))


def simplify_inputs(program: Program) -> Iterator[Edit]:
    """Replace the values of an argument with 1, 2, 3 and so on."""
    for argument in program.arguments[1:]:
        if (
            argument.values != (values := tuple(range(1, len(argument.values) + 1)))
            and argument.variable.name != "limit"
        ):
            yield Edit(("input", argument.variable.name), 0.2, {argument: replace(argument, values=values)})


def _set_ndrange(ndrange: NDRange, program: Program) -> Program:
    old_length, length = count_element_slots(program.ndrange), count_element_slots(ndrange)

    def replace_node(node: Node) -> Node:
        if isinstance(node, nodes.WorkItemQuery) and (node.dimension or 0) >= len(ndrange.global_size):
            return replace(node, dimension=0)
        is_per_item = isinstance(node, nodes.Argument) and (node is program.arguments[0] or not node.values)
        if isinstance(node, nodes.Argument) and is_per_item and node.length == old_length > length:
            return replace(node, length=length)
        return node

    return replace(nodes.rewrite_tree(program, replace_node), ndrange=ndrange)


def list_ndrange_edits(program: Program) -> list[Edit]:
    """Return alternatives, the smallest first. Each has one dimension, except for the last."""
    ndrange = program.ndrange
    group_size = math.prod(ndrange.local_size)
    group_count = count_element_slots(ndrange) // group_size
    local_sizes = [size for size in (2, 4, 16, group_size // 8, group_size // 2) if 1 < size < group_size]
    smaller = [NDRange((size,), (size,)) for size in (*local_sizes, group_size)]
    smaller += [NDRange((group_size * min(group_count, 2),), (group_size,)), replace(ndrange, offset=None)]
    return [
        Edit(("ndrange", each), 0.35, transform=partial(_set_ndrange, each))
        for each in dict.fromkeys(smaller)
        if each != ndrange
    ]
