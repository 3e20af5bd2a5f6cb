"""Generates a whole program: its NDRange, arguments, shared memory and kernel."""

import math

from piglit_cl.fuzz import nodes
from piglit_cl.fuzz.cleanup import remove_unused_definitions
from piglit_cl.fuzz.features import LOCAL_MEMORY_SIZE, FeatureSet
from piglit_cl.fuzz.generator import data_statements as data
from piglit_cl.fuzz.generator import synchronization
from piglit_cl.fuzz.generator.conversions import OPERATOR_KEYS, apply_operator
from piglit_cl.fuzz.generator.scope import Accumulator, Scope, SharedArray, bind_variable
from piglit_cl.fuzz.generator.state import LARGE_GROUP_SIZE, GeneratorState
from piglit_cl.fuzz.generator.statements import StatementGenerator
from piglit_cl.fuzz.nodes import Argument, Assignment, Declaration, Expression, If, Literal, Program, Variable
from piglit_cl.fuzz.random_source import RandomSource
from piglit_cl.fuzz.types import INT, UINT, ULONG, ArrayType, Field, Numeric, Pointer, Record, Type, compute_layout
from piglit_cl.numeric.types import UCHAR
from piglit_cl.testing.ndrange import NDRange

#: In bytes, for each of at most two arrays. The rest of local memory is left to scalars and to the compiler.
_MAX_SHARED_ARRAY_SIZE = LOCAL_MEMORY_SIZE // 4


def generate_program(seed: int, features: FeatureSet) -> Program:
    """The result depends only on the arguments."""
    source = RandomSource(2 * seed)
    ndrange = _choose_ndrange(source, features)
    state = GeneratorState(source, features, ndrange, math.prod(ndrange.local_size))
    return remove_unused_definitions(_KernelGenerator(state).create_program())


def _choose_ndrange(source: RandomSource, features: FeatureSet) -> NDRange:
    dimension_count = source.choose_integer(2, 3) if "multiple_dimensions" in features else 1
    if "largest_group" in features:
        rows = math.gcd(features.max_group_size, 4) if dimension_count > 1 else 1
        local_size = [features.max_group_size // rows, rows, 1][:dimension_count]
    else:
        sizes = (1, 3, 5, 7, 9, 13, 17, 31, 33) if "odd_sizes" in features else (2, 4, 4, 8, 8, 16, 32, 64)
        local_size = [source.choose_item(sizes if dimension_count == 1 else sizes[:4]) for _ in range(dimension_count)]
        while math.prod(local_size) > min(128, features.max_group_size):
            local_size[local_size.index(max(local_size))] //= 2
    global_size = list(local_size)
    for _ in range(0 if "largest_group" in features else source.choose_integer(0, 2)):
        dimension = source.choose_integer(0, dimension_count - 1)
        global_size[dimension] += local_size[dimension]
    if "non_uniform_groups" in features:
        dimension = source.choose_integer(0, dimension_count - 1)
        global_size[dimension] += source.choose_integer(1, min(local_size[dimension], 8))
    offset = tuple(source.choose_integer(1, 9) for _ in local_size) if "global_offset" in features else None
    return NDRange(tuple(global_size), tuple(local_size), offset)


def count_element_slots(ndrange: NDRange) -> int:
    """Return the length of a buffer that "global_index" indexes."""
    return math.prod(size + -size % local for size, local in zip(ndrange.global_size, ndrange.local_size))


class _KernelGenerator:
    def __init__(self, state: GeneratorState) -> None:
        self._state, self._source, self._features = state, state.source, state.features
        self._scope, self._statements = Scope(), StatementGenerator(state)
        self._slot_count = count_element_slots(state.ndrange)
        self._arguments: list[Argument] = []
        self._constants: list[Declaration] = []
        self._body: list[nodes.Statement] = []

    def create_program(self) -> Program:
        state, source, scope = self._state, self._source, self._scope
        self._add_index_variables()
        output = self._add_buffer("out", UINT, self._slot_count, (0,), is_output=True)
        scope.output = nodes.Index(UINT, output, scope.global_index)
        self._add_inputs()
        # The first variable differs between work-items, so that most values derived from it do.
        first_value = apply_operator(scope.global_index, "*", 2 * source.choose_integer(0, 999) + 1)
        self._body.append(Declaration(first_variable := Variable(UINT, state.create_name("v")), first_value))
        scope.bindings.append(bind_variable(first_variable))
        for _ in range(source.choose_integer(0, 3)):
            self._body += data.create_declaration(state, scope)
        if "large_array" in self._features:
            self._body += data.create_declaration(state, scope, ArrayType(UINT, source.choose_item((256, 1024))))
        self._add_shared_memory()
        scope.add_jump_targets("return")
        is_small = state.group_size >= LARGE_GROUP_SIZE or "barrier_chain" in self._features
        state.statement_budget = source.choose_integer(4, 8 if is_small else 20)
        while state.statement_budget > 0:
            self._body += self._statements.create_statement(scope)
        if "barrier_chain" in self._features:
            self._add_barrier_chain()
        self._add_epilogue()
        functions = tuple(state.functions)
        return Program(tuple(self._constants), functions, tuple(self._arguments), tuple(self._body), state.ndrange)

    def _add_index_variables(self) -> None:
        scope = self._scope
        if len(self._state.ndrange.global_size) > 1 or self._source.choose_boolean(0.3):
            local_index, global_index = Variable(UINT, "lid"), Variable(UINT, "gid")
            self._body += Declaration(local_index, scope.local_index), Declaration(global_index, scope.global_index)
            scope.local_index, scope.global_index = local_index, global_index

    def _add_buffer(
        self, name: str, element: Type, length: int, values: tuple[float, ...], is_output: bool = False
    ) -> Variable:
        """Only the name of the result accesses the buffer, so it may be `restrict`."""
        space = "constant" if not is_output and self._state.choose_feature_use("constant_memory") else "global"
        type = Pointer(element, space, is_const=not is_output, is_restrict=self._state.choose_feature_use("restrict"))
        self._arguments.append(Argument(variable := Variable(type, name), values, length, is_output))
        return variable

    def _generate_values(self, type: Numeric, count: int) -> tuple[float, ...]:
        return tuple(self._state.generate_value(type.scalar, is_literal=False) for _ in range(count * type.width))

    def _add_inputs(self) -> None:
        state, source, scope = self._state, self._source, self._scope
        for type in [UINT, state.choose_numeric_type()][: source.choose_integer(1, 2)]:
            length = source.choose_integer(2, 7 if type.width == 1 else 3)
            buffer = self._add_buffer(state.create_name("in"), type, length, self._generate_values(type, length))
            assert isinstance(buffer.type, Pointer)
            properties = {"space": buffer.type.space, "length": Literal(UINT, (length,))}
            scope.bindings.append(bind_variable(buffer, is_uniform=True, is_writable=False, **properties))
        for type in [UINT, state.choose_numeric_type()][: source.choose_integer(1, 2)]:
            self._arguments.append(Argument(Variable(type, state.create_name("a")), self._generate_values(type, 1)))
            scope.bindings.append(bind_variable(self._arguments[-1].variable, is_uniform=True, is_writable=False))
        if "untaken_guards" in self._features or "untaken_loops" in self._features:
            scope.limit = Variable(ULONG if state.choose_feature_use("int64") else UINT, "limit")
            self._arguments.append(Argument(scope.limit, (max(64, self._slot_count) + source.choose_integer(0, 1),)))
        if "struct_argument" in self._features:
            self._add_struct_argument()
        if "constant_memory" in self._features:
            variable = Variable(state.choose_object_type(), state.create_name("c"), "constant")
            self._constants.append(Declaration(variable, self._create_constant(variable.type)))
            scope.bindings.append(bind_variable(variable, is_uniform=True, is_writable=False))

    def _create_constant(self, type: Type) -> Expression:
        if isinstance(type, Numeric):
            return self._state.create_literal(type)
        if isinstance(type, ArrayType):
            return nodes.Initializer(type, tuple(self._create_constant(type.element) for _ in range(type.length)))
        assert isinstance(type, Record)
        fields = type.fields[:1] if type.is_union else type.fields
        return nodes.Initializer(type, tuple(self._create_constant(field.type) for field in fields))

    def _add_struct_argument(self) -> None:
        """The struct has no padding, so the host can pass it as a vector."""
        state, scope = self._state, self._scope
        element, length = Numeric(self._source.choose_item(state.scalars)), self._source.choose_item((2, 4, 8, 16))
        fields = Field("a", element), Field("b", ArrayType(element, length - 1))
        alignment = element.scalar.size * length * ("aligned" in self._features)
        variable = Variable(Record(state.create_name("S"), fields, alignment=alignment), state.create_name("a"))
        self._arguments.append(Argument(variable, self._generate_values(element, length)))
        scope.bindings.append(bind_variable(variable))
        if alignment:
            assert scope.output
            self._body.append(nodes.AlignmentCheck(scope.output, variable))

    def _add_shared_memory(self) -> None:
        state, source, scope = self._state, self._source, self._scope
        for space in ["local"] * source.choose_integer(1, 2) * ("local_memory" in self._features):
            self._add_shared_array(space)
        if "global_exchange" in self._features:
            self._add_shared_array("global")
        if "atomics" in self._features:
            type, operation = self._choose_atomic_operation()
            # It is not `restrict`, since all work-items modify it.
            total = Variable(Pointer(type, "global", is_volatile=state.choose_feature_use("volatile")), "total")
            self._arguments.append(Argument(total, self._generate_values(type, 1), is_output=True))
            scope.accumulators = (Accumulator(nodes.Index(type, total, Literal(UINT, (0,))), operation, "global"),)
        if "local_memory" not in self._features or "barriers" not in self._features:
            return
        variables = []
        if source.choose_boolean(0.4):
            variables.append(Variable(state.choose_numeric_type(), state.create_name("s"), "local"))
            scope.shared_scalars = (variables[0],)
        if "atomics" in self._features:
            type, operation = self._choose_atomic_operation()
            variables.append(Variable(type, state.create_name("s"), "local"))
            scope.accumulators += (Accumulator(variables[-1], operation, "local"),)
        if variables:
            self._body += [synchronization.assign_as_leader(state, scope, each, None) for each in variables]
            self._body.append(synchronization.create_barrier(state, "local"))
        scope.bindings += [bind_variable(each, is_uniform=True, is_writable=False) for each in scope.shared_scalars]

    def _choose_atomic_operation(self) -> tuple[Numeric, str]:
        operation = self._source.choose_item(("add", "add", "sub", "min", "max", "and", "or", "xor"))
        return self._source.choose_item((UINT,) if operation in ("add", "sub") else (UINT, INT)), operation

    def _add_shared_array(self, space: str) -> None:
        state, scope = self._state, self._scope
        element = next(
            type
            for type in (state.choose_element_type(), UINT, Numeric(UCHAR))
            if compute_layout(type)[0] * state.group_size <= _MAX_SHARED_ARRAY_SIZE
        )
        name, is_volatile = state.create_name("s"), state.choose_feature_use("volatile", 0.3)
        if space == "local" and self._source.choose_boolean(0.7):
            variable = Variable(ArrayType(element, state.group_size), name, "local", is_volatile)
        else:
            variable = Variable(Pointer(element, space, is_volatile=is_volatile), name)
            self._arguments.append(Argument(variable, (), state.group_size if space == "local" else self._slot_count))
        scope.shared_arrays.append(SharedArray(variable, element, space, is_volatile))
        own_element = synchronization.bind_own_element(scope, scope.shared_arrays[-1])
        self._body += data.assign_value(state, scope, own_element.root)
        scope.bindings.append(own_element)

    def _add_barrier_chain(self) -> None:
        """A compiler that duplicates the code after each conditional barrier needs exponential time for this."""
        state, scope = self._state, self._scope
        self._arguments.append(Argument(mask := Variable(UINT, "mask"), (self._source.generate_bits(32),)))
        assert scope.output
        for bit in range(self._source.choose_integer(24, 32)):
            update = Assignment(scope.output, Literal(UINT, (bit + 1,)), OPERATOR_KEYS["+"])
            self._body.append(If(apply_operator(mask, "&", 1 << bit), (update, synchronization.create_barrier(state))))

    def _add_epilogue(self) -> None:
        """No barrier follows, so work-items may return early. All writable objects contribute to the output."""
        state, scope = self._state, self._scope
        if any(each.space == "local" for each in scope.accumulators):
            self._body += synchronization.read_local_accumulator(state, scope)[:2]
            scope.accumulators = ()
        bindings = [each for each in scope.bindings if each.is_writable or each.space == "local"]
        for binding in self._source.shuffle_items(bindings):
            self._body += data.create_observation(state, scope, binding)
        if "early_return" in self._features:
            scope.is_convergent, state.statement_budget = False, 3
            scope.add_jump_targets("return")
            self._body += self._statements.create_conditional_jump(scope, "return")
            self._body += self._statements.create_block(scope, 2) + data.create_observation(state, scope)
