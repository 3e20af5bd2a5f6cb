"""Generates blocks, control flow and calls.

A construct is convergent if its condition is uniform and the whole work-group takes each of its jumps together.
Only there can barriers be. In a divergent construct, any work-item may jump.
"""

from collections.abc import Callable
from functools import partial

from piglit_cl.fuzz import nodes
from piglit_cl.fuzz.generator import data_statements as data
from piglit_cl.fuzz.generator import synchronization
from piglit_cl.fuzz.generator.conversions import OPERATOR_KEYS, apply_operator
from piglit_cl.fuzz.generator.expressions import ExpressionGenerator
from piglit_cl.fuzz.generator.scope import Binding, Scope, SharedArray, bind_variable
from piglit_cl.fuzz.generator.state import GeneratorState
from piglit_cl.fuzz.nodes import Assignment, Block, Declaration, Expression, If, Jump, Literal, Loop, Variable
from piglit_cl.fuzz.types import INT, UINT, ArrayType, Numeric, Pointer

_MAX_DEPTH, _MAX_LOOP_DEPTH, _MAX_CALL_DEPTH = 4, 2, 2
_JUMP_FEATURES = {"break": "break_and_continue", "continue": "break_and_continue", "return": "early_return"}


class StatementGenerator:
    def __init__(self, state: GeneratorState) -> None:
        self._state, self._source = state, state.source
        #: Each kernel favors some kinds of statement.
        self._kind_factors: dict[str, int] = {}

    def create_block(self, scope: Scope, max_count: int = 3) -> Block:
        statements = self.create_statement(scope)
        for _ in range(self._source.choose_integer(0, max_count - 1)):
            statements += self.create_statement(scope) if self._state.statement_budget > 0 else ()
        return statements

    def create_statement(self, scope: Scope) -> Block:
        state, features = self._state, self._state.features
        state.statement_budget -= 1
        may_nest = scope.depth < _MAX_DEPTH and state.statement_budget > 0
        may_loop = may_nest and scope.loop_depth < _MAX_LOOP_DEPTH
        may_call = may_nest and scope.call_depth < _MAX_CALL_DEPTH
        may_synchronize = scope.is_convergent and "barriers" in features
        may_exchange = may_synchronize and bool(scope.shared_arrays)
        has_local_accumulator = any(accumulator.space == "local" for accumulator in scope.accumulators)

        def bind_state(function: Callable[..., Block], *arguments: object) -> Callable[[Scope], Block]:
            return lambda scope: function(state, scope, *arguments)

        create_short_block = partial(self.create_block, max_count=2)
        # The weight of each kind, whether it is possible here, and its generator.
        kinds: dict[str, tuple[float, object, Callable[[Scope], Block]]] = {
            "assignment": (5, True, bind_state(data.create_assignment)),
            "declaration": (1.5, True, bind_state(data.create_declaration)),
            "observation": (1, scope.output, bind_state(data.create_observation)),
            "pointer": (1.5, "pointers" in features, bind_state(data.create_pointer_declaration)),
            "if": (4, may_nest and "branches" in features, self._create_if),
            "loop": (3, may_loop and "loops" in features, self._create_loop),
            "switch": (1.5, may_nest and "switch" in features, self._create_switch),
            "labeled block": (1.5, may_nest and "goto" in features, self._create_labeled_block),
            "jump": (3, self._list_jump_destinations(scope), self.create_conditional_jump),
            "call": (2, may_call and "calls" in features, self._create_calls),
            "untaken guard": (2, "untaken_guards" in features, self._create_untaken_guard),
            "untaken loop": (1, "untaken_loops" in features, self._create_untaken_loop),
            "barrier": (3, may_synchronize, lambda scope: (synchronization.create_barrier(state),)),
            "exchange": (2, may_exchange, bind_state(synchronization.create_exchange, create_short_block)),
            "tree reduction": (0.4, may_exchange and may_loop, bind_state(synchronization.create_tree_reduction)),
            "broadcast": (
                1,
                may_synchronize and scope.shared_scalars,
                bind_state(synchronization.create_broadcast, create_short_block),
            ),
            "atomic": (2, scope.accumulators, bind_state(synchronization.create_atomic)),
            "accumulator": (
                0.5,
                may_synchronize and has_local_accumulator,
                bind_state(synchronization.read_local_accumulator),
            ),
            "sub-group": (
                2,
                scope.is_convergent and "subgroups" in features,
                bind_state(synchronization.create_sub_group_operation),
            ),
        }
        if not self._kind_factors:
            self._kind_factors = {name: self._source.choose_item((1, 1, 2, 3)) for name in kinds}
        weights = {
            name: weight * self._kind_factors[name] * bool(is_possible)
            for name, (weight, is_possible, _) in kinds.items()
        }
        return kinds[self._source.choose_weighted(weights)][2](scope)

    def _choose_convergence(self, scope: Scope) -> bool:
        return scope.is_convergent and self._source.choose_boolean(0.55 if "barriers" in self._state.features else 0.3)

    def _create_if(self, scope: Scope) -> Block:
        is_convergent = self._choose_convergence(scope)
        condition = ExpressionGenerator(self._state, scope, is_convergent).create_condition()
        body = self.create_block(scope.create_inner(is_convergent))
        has_else = self._source.choose_boolean(0.35)
        return (If(condition, body, self.create_block(scope.create_inner(is_convergent), 2) if has_else else ()),)

    def _create_loop(self, scope: Scope) -> Block:
        """No statement of the body assigns to the counter, and the bound is at most 4 even if its variables change."""
        state, source = self._state, self._source
        is_convergent = self._choose_convergence(scope)
        kind = source.choose_weighted({"for": 4, "while": 1, "do": 1, "goto": 2 * ("goto" in state.features)})
        counter = Variable(UINT, state.create_name("i"))
        start: Expression = Literal(UINT, (0,))
        stride: Expression = Literal(UINT, (1,))
        bound: Expression = Literal(UINT, (source.choose_integer(1, 4),))
        if source.choose_boolean(0.7):
            value = ExpressionGenerator(state, scope, is_convergent or source.choose_boolean(0.3)).create_index()
            bound = apply_operator(value, "%", source.choose_integer(2, 4))
            bound = apply_operator(bound, "+", 1) if source.choose_boolean() else bound
        if not is_convergent and source.choose_boolean(0.25):
            start, stride = scope.local_index, nodes.WorkItemQuery(UINT, "group_size")
            bound = apply_operator(apply_operator(bound, "*", stride), "+", source.choose_integer(0, 1))
        inner = scope.create_inner(is_convergent, loop_depth=scope.loop_depth + 1)
        inner.bindings.append(bind_variable(counter, is_uniform=is_convergent, is_writable=False))
        if kind != "goto":
            inner.add_jump_targets("break", "continue")
        body, condition = self.create_block(inner, 4), apply_operator(counter, "<", bound)
        declaration, step = Declaration(counter, start), Assignment(counter, stride, OPERATOR_KEYS["+"])
        if kind == "for":
            return (Loop(kind, condition, body, declaration, step),)
        return declaration, Loop(kind, condition, (step, *body), label=state.create_name("L") * (kind == "goto"))

    def _create_switch(self, scope: Scope) -> Block:
        source, is_convergent = self._source, self._choose_convergence(scope)
        selector = apply_operator(ExpressionGenerator(self._state, scope, is_convergent).create_index(), "%", 5)
        cases = []
        for value in source.shuffle_items([0, 1, 2, 3, None])[: source.choose_integer(2, 3)]:
            inner = scope.create_inner(is_convergent)
            inner.add_jump_targets("break")
            cases.append(nodes.Case(value, self.create_block(inner, 2) + (Jump("break"),) * source.choose_boolean(0.7)))
        return (nodes.Switch(selector, tuple(cases)),)

    def _create_labeled_block(self, scope: Scope) -> Block:
        inner, label = scope.create_inner(self._choose_convergence(scope)), self._state.create_name("L")
        inner.add_jump_targets(label)
        body = self.create_block(inner, 2) if self._source.choose_boolean() else ()
        body += self.create_conditional_jump(inner, label) + self.create_block(inner, 2)
        return (nodes.LabeledBlock(label, body),)

    def _list_jump_destinations(self, scope: Scope) -> list[str]:
        return [
            target.destination
            for target in scope.jump_targets
            if _JUMP_FEATURES.get(target.destination, "goto") in self._state.features
            and (scope.is_convergent or not target.is_convergent)
            # A uniform `return` in the kernel's outermost block would often skip most of the kernel.
            and (scope.depth or scope.call_depth or not target.is_convergent)
        ]

    def _create_jump(self, scope: Scope, destination: str) -> Jump:
        if destination != "return" or not isinstance(scope.result_type, Numeric):
            return Jump(destination)
        return Jump(destination, ExpressionGenerator(self._state, scope).create_numeric(scope.result_type, 1))

    def create_conditional_jump(self, scope: Scope, destination: str = "") -> Block:
        destination = destination or self._source.choose_item(self._list_jump_destinations(scope))
        is_convergent = any(each.is_convergent for each in scope.jump_targets if each.destination == destination)
        condition, inner = (
            ExpressionGenerator(self._state, scope, is_convergent).create_condition(),
            scope.create_inner(is_convergent),
        )
        body = self.create_statement(inner) if self._source.choose_boolean(0.3) else ()
        return (If(condition, (*body, self._create_jump(inner, destination))),)

    def _create_untaken_guard(self, scope: Scope) -> Block:
        """No work-item enters the body, which may therefore jump over barriers; or every work-item enters it."""
        source, expressions = self._source, ExpressionGenerator(self._state, scope)
        if scope.depth < _MAX_DEPTH and source.choose_boolean(0.25):
            return (If(expressions.create_untaken_condition(is_negated=True), self.create_block(scope.create_inner())),)
        condition, inner = expressions.create_untaken_condition(), scope.create_inner(is_convergent=False)
        body = data.create_assignment(self._state, inner) if source.choose_boolean(0.4) else ()
        destination = source.choose_item(["return", *(target.destination for target in scope.jump_targets)])
        return (If(condition, (*body, self._create_jump(inner, destination))),)

    def _create_untaken_loop(self, scope: Scope) -> Block:
        condition = ExpressionGenerator(self._state, scope).create_untaken_condition()
        if self._source.choose_boolean():
            return (If(condition, (Loop("while", Literal(INT, (1,)), ()),)),)
        return (Loop("while", condition, data.create_assignment(self._state, scope.create_inner(is_convergent=False))),)

    def _create_calls(self, scope: Scope) -> Block:
        """Generate a function for this scope, and call it once or twice with the same pointers."""
        state, source = self._state, self._source
        inner = Scope(
            is_convergent=self._choose_convergence(scope),
            depth=max(scope.depth, 1),
            loop_depth=scope.loop_depth,
            call_depth=scope.call_depth + 1,
            result_type=state.choose_numeric_type() if source.choose_boolean(0.7) else None,
        )
        inner.add_jump_targets("return")
        fixed_arguments = self._create_pointer_parameters(scope, inner)
        if scope.limit:
            inner.limit = Variable(scope.limit.type, state.create_name("limit"))
            fixed_arguments[inner.limit] = scope.limit
        is_uniform = {
            Variable(state.choose_element_type(), state.create_name("a")): inner.is_convergent
            and source.choose_boolean()
            for _ in range(source.choose_integer(1, 2))
        }
        inner.bindings += [bind_variable(parameter, is_uniform=is_uniform[parameter]) for parameter in is_uniform]
        body = self.create_block(inner, 4)
        result = ExpressionGenerator(state, inner).create_value(inner.result_type) if inner.result_type else None
        function = nodes.Function(
            state.create_name("f"), (*fixed_arguments, *is_uniform), body, result, self._choose_specifiers()
        )
        state.functions.append(function)
        statements: list[nodes.Statement] = []
        for _ in range(source.choose_integer(1, 2)):
            arguments = list(fixed_arguments.values())
            for parameter in is_uniform:
                value = ExpressionGenerator(state, scope, is_uniform[parameter]).create_value(parameter.type, 1)
                if isinstance(value, nodes.Initializer):
                    statements.append(Declaration(variable := Variable(parameter.type, state.create_name("v")), value))
                    value = variable
                arguments.append(value)
            target = None
            if isinstance(inner.result_type, Numeric):
                target = Variable(inner.result_type, state.create_name("v"))
                statements.append(Declaration(target, Literal(inner.result_type, (0,))))
                scope.bindings.append(bind_variable(target))
            statements.append(nodes.Call(function.name, tuple(arguments), target))
        return tuple(statements)

    def _create_pointer_parameters(self, scope: Scope, inner: Scope) -> dict[Variable, Expression]:
        """Return each parameter with its argument, and add what they point to to `inner`."""
        state, arguments = self._state, dict[Variable, Expression]()
        if inner.is_convergent and scope.shared_arrays and self._source.choose_boolean():
            array = self._source.choose_item(scope.shared_arrays)
            type = Pointer(array.element, array.space, is_volatile=array.is_volatile)
            parameter = Variable(type, state.create_name("p"))
            inner.shared_arrays.append(SharedArray(parameter, array.element, array.space, array.is_volatile))
            inner.bindings.append(synchronization.bind_own_element(inner, inner.shared_arrays[0]))
            first_element = nodes.Index(array.element, array.variable, Literal(UINT, (0,)))
            is_array = isinstance(array.variable.type, ArrayType)
            return {parameter: nodes.AddressOf(type, first_element) if is_array else array.variable}
        is_restrict, bindings = state.choose_feature_use("restrict", 0.7), list[Binding](scope.bindings)
        for _ in range(self._source.choose_integer(1, 2) * ("pointers" in state.features or is_restrict)):
            if pointer := data.create_address(state, scope, bindings):
                parameter, target = data.create_pointer_variable(state, *pointer, is_restrict)
                arguments[parameter] = pointer[0]
                inner.bindings.append(target)
                bindings = [each for each in bindings if not (is_restrict and each.owners & target.owners)]
        return arguments

    def _choose_specifiers(self) -> str:
        """An `inline` function needs `static`, since C99 gives it no external definition."""
        has_static = "opencl_c_1_2" in self._state.features
        choices = ["", *["static"] * has_static]
        if "inline" in self._state.features:
            choices += [
                "__attribute__((always_inline))",
                "__attribute__((noinline))",
                *["static inline"] * 2 * has_static,
            ]
        return self._source.choose_item(choices)
