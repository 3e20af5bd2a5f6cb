"""Runs a program on the host, all work-items in lockstep, and returns its exact output."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from piglit_cl.fuzz import nodes
from piglit_cl.fuzz.evaluator import Evaluator
from piglit_cl.fuzz.nodes import Block, Expression, Program, get_numeric_type
from piglit_cl.fuzz.operations import UndefinedBehaviorError, evaluate_operation
from piglit_cl.fuzz.types import Pointer
from piglit_cl.numeric.types import Array

#: A loop that runs longer counts as infinite.
MAX_ITERATION_COUNT = 64
_MAX_STATEMENT_COUNT = 20_000
_NO_ITEMS = np.zeros(0, np.int64)


@np.errstate(all="ignore")
def interpret_program(program: Program) -> dict[int, Array]:
    """Return the final content of each output buffer, by argument index.

    Raise UndefinedBehaviorError for an undefined or implementation-defined operation, an access out of bounds, an
    uninitialized read, a data race, a divergent barrier, aliased `restrict` pointers, or an unbounded loop.
    """
    return _Interpreter(program).run_kernel()


def _merge_items(parts: Sequence[Array]) -> Array:
    return np.concatenate([_NO_ITEMS, *parts])


class _Interpreter:
    """Each `_execute` method takes the work-items that reach a statement, and returns those that reach the next."""

    def __init__(self, program: Program) -> None:
        self._program, self._evaluator = program, Evaluator(program)
        self._functions = {function.name: function for function in program.functions}
        #: By destination, the work-items that have jumped to it.
        self._jumped_items: dict[str, list[Array]] = {}
        self._result_target: Expression | None = None
        self._statement_count = 0
        self._executors: dict[type, Callable[[Any, Array], Array]] = {
            nodes.Declaration: self._execute_declaration,
            nodes.Assignment: self._execute_assignment,
            nodes.Call: self._execute_call,
            nodes.If: self._execute_if,
            nodes.Loop: self._execute_loop,
            nodes.Switch: self._execute_switch,
            nodes.LabeledBlock: lambda node, items: self._execute_until(node.label, node.body, items),
            nodes.Jump: self._execute_jump,
            nodes.Barrier: self._execute_barrier,
            nodes.Atomic: self._execute_atomic,
            nodes.AlignmentCheck: self._execute_alignment_check,
        }

    def run_kernel(self) -> dict[int, Array]:
        program, evaluator = self._program, self._evaluator
        for argument in program.arguments:
            evaluator.initialize_argument(argument)
        self._execute_block(program.constants, evaluator.all_items[:1])
        self._execute_block(program.body, evaluator.all_items)
        return {index: evaluator.read_buffer(each) for index, each in enumerate(program.arguments) if each.is_output}

    def _execute_block(self, block: Block, items: Array) -> Array:
        for statement in block:
            if not len(items):
                break
            self._statement_count += 1
            items = self._executors[type(statement)](statement, items)
        return items

    def _execute_until(self, destination: str, block: Block, items: Array) -> Array:
        """Execute `block`, at whose end `destination` is."""
        outer_items = self._jumped_items.pop(destination, [])
        items = self._execute_block(block, items)
        return self._collect_jumps(destination, [items], outer_items)

    def _collect_jumps(self, destination: str, parts: list[Array], outer_items: list[Array]) -> Array:
        """Merge `parts` with the work-items that jumped to `destination`, and restore its `outer_items`."""
        jumped_items, self._jumped_items[destination] = self._jumped_items.get(destination, []), outer_items
        return _merge_items(parts + jumped_items)

    def _split_items(self, condition: Expression, items: Array) -> tuple[Array, Array]:
        if not len(items):
            return items, items
        is_true = self._evaluator.evaluate_rows(condition, items)[:, 0] != 0
        return items[is_true], items[~is_true]

    def _execute_declaration(self, node: nodes.Declaration, items: Array) -> Array:
        self._evaluator.store(node.variable, self._evaluator.evaluate(node.value, items), items)
        return items

    def _execute_assignment(self, node: nodes.Assignment, items: Array) -> Array:
        values = self._evaluator.evaluate(node.value, items)
        if node.key:
            operands = [self._evaluator.evaluate(node.target, items), values]
            values = evaluate_operation(node.key, get_numeric_type(node.target).scalar, operands)
        self._evaluator.store(node.target, values, items)
        return items

    def _execute_call(self, node: nodes.Call, items: Array) -> Array:
        function = self._functions[node.function_name]
        pointers = []
        for parameter, argument in zip(function.parameters, node.arguments, strict=True):
            values = self._evaluator.evaluate(argument, items)
            self._evaluator.store(parameter, values, items)
            if isinstance(parameter.type, Pointer):
                pointers.append((parameter.type.is_restrict, values[:, 0], values[:, 1]))
        # A function reaches its caller's objects only through its parameters.
        for (is_restrict, start, end), (is_other_restrict, other_start, other_end) in combinations(pointers, 2):
            if (is_restrict or is_other_restrict) and ((start < other_end) & (other_start < end)).any():
                raise UndefinedBehaviorError("a restrict pointer aliases another parameter")
        outer_target, self._result_target = self._result_target, node.target
        items = self._execute_until("return", (*function.body, nodes.Jump("return", function.result)), items)
        self._result_target = outer_target
        return items

    def _execute_if(self, node: nodes.If, items: Array) -> Array:
        true_items, false_items = self._split_items(node.condition, items)
        parts = self._execute_block(node.body, true_items), self._execute_block(node.else_body, false_items)
        return _merge_items(parts)

    def _execute_loop(self, node: nodes.Loop, items: Array) -> Array:
        finished = []
        if node.counter:
            self._execute_declaration(node.counter, items)
        outer_items = [] if node.kind == "goto" else self._jumped_items.pop("break", [])
        for iteration in range(MAX_ITERATION_COUNT + 1):
            if iteration or node.kind in ("for", "while"):
                items, false_items = self._split_items(node.condition, items)
                finished.append(false_items)
            if not len(items) or self._statement_count > _MAX_STATEMENT_COUNT:
                break
            if node.kind == "goto":
                items = self._execute_block(node.body, items)
            else:
                items = self._execute_until("continue", node.body, items)
            if node.step:
                items = self._execute_block((node.step,), items)
        if len(items):
            raise UndefinedBehaviorError(f"unbounded loop: over {MAX_ITERATION_COUNT} iterations")
        return _merge_items(finished) if node.kind == "goto" else self._collect_jumps("break", finished, outer_items)

    def _execute_switch(self, node: nodes.Switch, items: Array) -> Array:
        selectors = self._evaluator.evaluate_rows(node.selector, items)[:, 0]
        is_default = np.ones(len(items), bool)
        for case in node.cases:
            if case.value is not None:
                is_default &= selectors != case.value
        unmatched_items, running_items = items[is_default], _NO_ITEMS
        outer_items = self._jumped_items.pop("break", [])
        for case in node.cases:
            if case.value is None:
                entering_items, unmatched_items = unmatched_items, _NO_ITEMS
            else:
                entering_items = items[selectors == case.value]
            running_items = self._execute_block(case.body, _merge_items([running_items, entering_items]))
        return self._collect_jumps("break", [running_items, unmatched_items], outer_items)

    def _execute_jump(self, node: nodes.Jump, items: Array) -> Array:
        if node.value:
            values = self._evaluator.evaluate(node.value, items)
            if self._result_target:
                self._evaluator.store(self._result_target, values, items)
        self._jumped_items.setdefault(node.destination, []).append(items)
        return _NO_ITEMS

    def _execute_barrier(self, node: nodes.Barrier, items: Array) -> Array:
        """A sub-group barrier orders no access here, since a sub-group may be a single work-item."""
        is_at_barrier = self._evaluator.check_convergence(items)
        if not node.is_sub_group:
            self._evaluator.memory.synchronize_groups(is_at_barrier, node.fences)
        return items

    def _execute_atomic(self, node: nodes.Atomic, items: Array) -> Array:
        addresses = self._evaluator.locate_object(node.target, items)[0]
        if node.sub_group_form:
            self._evaluator.check_convergence(items)
            self._evaluator.check_uniformity(addresses, items)
        values = self._evaluator.evaluate_rows(node.value, items)
        self._evaluator.memory.update_atomically(node.operation, addresses, values, items)
        return items

    def _execute_alignment_check(self, node: nodes.AlignmentCheck, items: Array) -> Array:
        self._evaluator.store(node.target, self._evaluator.evaluate(node.target, items), items)
        return items
