"""Allocates a program's objects, and evaluates its expressions for a set of work-items."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from piglit_cl.fuzz import nodes
from piglit_cl.fuzz.memory import Memory
from piglit_cl.fuzz.nodes import Expression, Program, Variable, get_numeric_type
from piglit_cl.fuzz.operations import UndefinedBehaviorError, evaluate_operation
from piglit_cl.fuzz.types import BOOL, ULONG, ArrayType, Numeric, Pointer, Record, Type, list_component_types
from piglit_cl.numeric.types import Array, Scalar, get_bits

#: The first cell of an object for each work-item, as a column, and whether the object is known to be private.
Location = tuple[Array, bool]
_SPACE_ORDER = ("local", "global", "constant", "private")


def get_argument_scalar(argument: nodes.Argument) -> Scalar:
    """An argument with initial values has one scalar type."""
    numeric = list_component_types(argument.element_type)[0]
    assert isinstance(numeric, Numeric)
    return numeric.scalar


def create_argument_values(argument: nodes.Argument) -> Array:
    values = np.array(argument.values, get_argument_scalar(argument).dtype)
    return np.resize(values, argument.length * argument.element_type.cell_count)


class Evaluator:
    """`items` arguments are arrays of linear global IDs.

    A value has a row for each of `items`, or one row for all. A numeric value has a column of its type for each lane;
    any other value has its cells.
    """

    def __init__(self, program: Program) -> None:
        self._define_queries(program)
        self._first_cells: dict[str, Array] = {}
        self._literals: dict[Expression, Array] = {}
        self._allocate_objects(program)
        self._evaluators: dict[type, Callable[[Any, Array], Array]] = {
            nodes.Literal: self._evaluate_literal,
            nodes.WorkItemQuery: self._evaluate_query,
            nodes.Operation: self._evaluate_operation,
            nodes.Cast: self._evaluate_cast,
            nodes.VectorLiteral: self._evaluate_vector,
            nodes.Initializer: self._evaluate_initializer,
            nodes.Swizzle: lambda node, items: self.evaluate(node.base, items)[:, node.lanes],
            nodes.AddressOf: self._evaluate_address,
            nodes.SubGroupIdentity: self._evaluate_sub_group_identity,
        }

    def _define_queries(self, program: Program) -> None:
        ndrange = program.ndrange
        self._queries = queries = ndrange.compute_work_item_values()
        group_ids, group_sizes = np.zeros(ndrange.work_item_count, np.int64), np.ones(ndrange.work_item_count, np.int64)
        for dimension in reversed(range(len(ndrange.global_size))):
            group_ids *= queries["get_num_groups", dimension]
            group_ids += queries["get_group_id", dimension].astype(np.int64)
            group_sizes *= queries["get_local_size", dimension].astype(np.int64)
        self._group_ids, self._group_sizes = group_ids, np.bincount(group_ids)
        local_index, enqueued_size = (
            queries["get_local_linear_id", None].astype(np.int64),
            math.prod(ndrange.local_size),
        )
        queries["local_index", None] = local_index
        queries["global_index", None] = group_ids * enqueued_size + local_index
        queries["group_size", None] = group_sizes
        queries["enqueued_group_size", None] = np.full_like(group_sizes, enqueued_size)
        self.all_items = np.arange(ndrange.work_item_count)

    def _allocate_objects(self, program: Program) -> None:
        """The buffer of the argument NAME is the object *NAME."""
        objects = {each.name: (each.space, each.type.cell_count) for each in nodes.find_nodes(program, Variable)}
        for argument in program.arguments:
            if isinstance(pointer := argument.variable.type, Pointer):
                space = "constant" if pointer.is_const else pointer.space
                objects[f"*{argument.variable.name}"] = space, argument.length * pointer.element.cell_count
        copy_indices = {"local": self._group_ids, "private": self.all_items}
        end, ends = 0, {}
        for space in _SPACE_ORDER:
            copies = copy_indices.get(space, 0 * self.all_items)
            for name, (object_space, cell_count) in objects.items():
                if object_space == space:
                    self._first_cells[name] = (end + copies * cell_count)[:, None]
                    end += (int(copies[-1]) + 1) * cell_count
            ends[space] = end
        self.memory = Memory(ends["local"], ends["global"], end, self._group_ids)

    def initialize_argument(self, argument: nodes.Argument) -> None:
        variable = argument.variable
        if not isinstance(variable.type, Pointer):
            values = create_argument_values(argument)[None]
            self.store(variable, values if isinstance(variable.type, Numeric) else get_bits(values), self.all_items)
            return
        first_cells = self._first_cells[f"*{variable.name}"]
        cell_count = argument.length * argument.element_type.cell_count
        self.store(variable, np.hstack([first_cells, first_cells + cell_count]), self.all_items)
        if argument.values:
            cells = slice(first_cells[0, 0], first_cells[0, 0] + cell_count)
            self.memory.cells[cells] = get_bits(create_argument_values(argument))
            self.memory.is_initialized[cells] = True

    def read_buffer(self, argument: nodes.Argument) -> Array:
        first_cell = self._first_cells[f"*{argument.variable.name}"][0, 0]
        cells = self.memory.cells[first_cell : first_cell + argument.length * argument.element_type.cell_count]
        return _decode_cells(cells, argument.element_type)

    def check_convergence(self, items: Array) -> Array:
        """Return a mask of the work-groups in `items`. Raise UndefinedBehaviorError if one is there only in part."""
        counts = np.bincount(self._group_ids[items], minlength=len(self._group_sizes))
        if ((counts != 0) & (counts != self._group_sizes)).any():
            raise UndefinedBehaviorError("divergent barrier or sub-group function")
        return counts != 0

    def check_uniformity(self, values: Array, items: Array) -> None:
        """Raise UndefinedBehaviorError unless `values` are equal within each work-group."""
        group_values = np.zeros((len(self._group_sizes), values.shape[1]), values.dtype)
        group_values[self._group_ids[items]] = values
        if (group_values[self._group_ids[items]] != values).any():
            raise UndefinedBehaviorError("the result depends on the sub-group size")

    def evaluate(self, node: Expression, items: Array) -> Array:
        return self._evaluators.get(type(node), self._load_object)(node, items)

    def evaluate_rows(self, node: Expression, items: Array) -> Array:
        """Like `evaluate`, with a row for each of `items`."""
        values = self.evaluate(node, items)
        return values if len(values) == len(items) else values.repeat(len(items), axis=0)

    def store(self, target: Expression, values: Array, items: Array) -> None:
        """A store to a swizzle reads and writes the whole vector, as compilers do."""
        if isinstance(target, nodes.Swizzle):
            vector = self._load_object(target.base, items)
            vector[:, target.lanes] = values
            target, values = target.base, vector
        first_cells, is_private = self.locate_object(target, items)
        self.memory.store_cells(_list_cells(first_cells, target.type), get_bits(values), items, is_private)

    def locate_object(self, node: Expression, items: Array) -> Location:
        if isinstance(node, Variable):
            return self._first_cells[node.name][items], node.space == "private"
        assert isinstance(node, nodes.Member | nodes.Index | nodes.Dereference)
        base_type = node.base.type
        if isinstance(base_type, Pointer):
            pointer = self.evaluate_rows(node.base, items).astype(np.int64)
            first_cells, is_private = pointer[:, :1], base_type.space == "private"
        else:
            first_cells, is_private = self.locate_object(node.base, items)
        if isinstance(node, nodes.Member):
            assert isinstance(base_type, Record)
            return first_cells + base_type.cell_offsets[node.name], is_private
        if isinstance(node, nodes.Dereference):
            return first_cells, is_private
        indices, stride = self.evaluate(node.index, items).astype(np.int64), node.type.cell_count
        length = base_type.length if isinstance(base_type, ArrayType) else (pointer[:, 1:] - first_cells) // stride
        if ((indices < 0) | (indices >= length)).any():
            raise UndefinedBehaviorError("index out of bounds")
        return first_cells + indices * stride, is_private

    def _load_object(self, node: Expression, items: Array) -> Array:
        first_cells, is_private = self.locate_object(node, items)
        return _decode_cells(self.memory.load_cells(_list_cells(first_cells, node.type), items, is_private), node.type)

    def _evaluate_literal(self, node: nodes.Literal, items: Array) -> Array:
        if node not in self._literals:
            type = get_numeric_type(node)
            self._literals[node] = np.array([node.values * (type.width // len(node.values))], type.scalar.dtype)
        return self._literals[node]

    def _evaluate_query(self, node: nodes.WorkItemQuery, items: Array) -> Array:
        return self._queries[node.name, node.dimension][items, None].astype(get_numeric_type(node).scalar.dtype)

    def _evaluate_operation(self, node: nodes.Operation, items: Array) -> Array:
        """All operands are evaluated, even those that `?:`, `&&` and `||` skip. That can only reject more programs."""
        evaluate = self.evaluate_rows if node.key == "misc/shuffle2" else self.evaluate
        result = node.type if isinstance(node.type, Numeric) else ULONG
        return evaluate_operation(node.key, result.scalar, [evaluate(operand, items) for operand in node.operands])

    def _evaluate_cast(self, node: nodes.Cast, items: Array) -> Array:
        values, scalar = self.evaluate(node.operand, items), get_numeric_type(node).scalar
        if values.dtype.kind == "b" or scalar is BOOL.scalar or (scalar.dtype.kind == "u" and values.dtype.kind != "f"):
            return values.astype(scalar.dtype)
        return evaluate_operation(f"convert/convert_{scalar}", scalar, [values])

    def _evaluate_vector(self, node: nodes.VectorLiteral, items: Array) -> Array:
        values = np.hstack([self.evaluate_rows(part, items) for part in node.parts])
        return values.repeat(node.type.cell_count // values.shape[1], axis=1)

    def _evaluate_initializer(self, node: nodes.Initializer, items: Array) -> Array:
        cells, offset = np.zeros((len(items), node.type.cell_count), np.uint64), 0
        for item in node.items:
            cells[:, offset : offset + item.type.cell_count] = get_bits(self.evaluate(item, items))
            offset += item.type.cell_count
        return cells

    def _evaluate_address(self, node: nodes.AddressOf, items: Array) -> Array:
        """A pointer to an element may be indexed up to the end of its array."""
        target = node.target
        first_cells = self.locate_object(target, items)[0]
        if not isinstance(target, nodes.Index):
            ends = first_cells + target.type.cell_count
        elif isinstance(target.base.type, Pointer):
            ends = self.evaluate_rows(target.base, items)[:, 1:].astype(np.int64)
        else:
            ends = self.locate_object(target.base, items)[0] + target.base.type.cell_count
        return np.hstack([first_cells, ends]).astype(np.uint64)

    def _evaluate_sub_group_identity(self, node: nodes.SubGroupIdentity, items: Array) -> Array:
        self.check_convergence(items)
        values = self.evaluate_rows(node.operand, items)
        if node.form != "scan":
            self.check_uniformity(values, items)
        return values


def _list_cells(first_cells: Array, type: Type) -> Array:
    return first_cells if type.cell_count == 1 else first_cells + np.arange(type.cell_count)


def _decode_cells(cells: Array, type: Type) -> Array:
    if not isinstance(type, Numeric):
        return cells
    dtype = type.scalar.dtype
    return cells.astype(f"u{dtype.itemsize}").view(dtype) if dtype.kind == "f" else cells.astype(dtype)
