"""Generates expressions that are defined for all values of their variables."""

from collections.abc import Callable

from piglit_cl.fuzz.generator.conversions import (
    RELATIONS,
    apply_operator,
    convert_expression,
    create_swizzle,
    get_condition_type,
    limit_float_range,
)
from piglit_cl.fuzz.generator.objects import get_object_type, select_part
from piglit_cl.fuzz.generator.scope import Scope
from piglit_cl.fuzz.generator.state import GeneratorState
from piglit_cl.fuzz.nodes import (
    Cast,
    Expression,
    Initializer,
    Literal,
    Operation,
    VectorLiteral,
    WorkItemQuery,
    get_numeric_type,
)
from piglit_cl.fuzz.types import BOOL, INT, UINT, ArrayType, Numeric, Record, Type
from piglit_cl.numeric.types import DOUBLE, INTEGERS, USHORT, WIDTHS

_MAX_SUBSCRIPT_DEPTH = 2
_UNIFORM_QUERIES = ("get_group_id", "get_group_id", "get_local_size", "get_num_groups", "get_global_size")
#: The operand counts of builtins whose operands have the result's type.
_INTEGER_BUILTINS = {
    **dict.fromkeys(("add_sat", "sub_sat", "hadd", "rhadd", "min", "max", "rotate", "mul_hi"), 2),
    "clz": 1,
    "mad_sat": 3,
}
_VERSIONED_BUILTINS = {"opencl_c_1_2": "popcount", "opencl_c_2_0": "ctz"}
_EXACT_FLOAT_BUILTINS = ("math/fabs", "math/floor", "math/ceil", "math/trunc", "math/rint", "operator/negate_float")


class ExpressionGenerator:
    """If `is_uniform`, each expression has one value in a work-group. `depth` arguments limit the nesting."""

    def __init__(self, state: GeneratorState, scope: Scope, is_uniform: bool = False) -> None:
        self._state, self._source, self._scope, self._is_uniform = state, state.source, scope, is_uniform
        self._bindings = [binding for binding in scope.bindings if binding.is_uniform or not is_uniform]
        self._subscript_depth = 0

    def create_value(self, type: Type, depth: int = 2) -> Expression:
        """For an initialization, where `type` may be an aggregate."""
        if type == BOOL:
            return Cast(BOOL, self.create_condition())
        if isinstance(type, Numeric):
            return self.create_numeric(type, depth)
        if isinstance(type, Record) and self._source.choose_boolean() and (record := self.select_record(type)):
            return record
        return self._create_initializer(type)

    def _create_initializer(self, type: Type) -> Expression:
        if isinstance(type, Numeric):
            return self.create_numeric(type, 0)
        if isinstance(type, ArrayType):
            item_types = [type.element] * min(type.length, self._source.choose_integer(1, 3))
        else:
            assert isinstance(type, Record)
            field_count = 1 if type.is_union else self._source.choose_integer(1, 2 * len(type.fields))
            item_types = [field.type for field in type.fields[:field_count]]
        return Initializer(type, tuple(map(self._create_initializer, item_types)))

    def select_record(self, type: Record) -> Expression | None:
        """Return an lvalue of `type`, if the scope has one."""
        bindings = [binding for binding in self._bindings if get_object_type(binding) == type]
        if not bindings:
            return None
        return select_part(self._state, self._source.choose_item(bindings), self.create_index, True, type.__eq__).lvalue

    def create_index(self) -> Expression:
        """Return a uint that is no literal."""
        if self._is_uniform or self._source.choose_boolean(0.4):
            return self._create_leaf(UINT, literal_weight=0)
        if self._source.choose_boolean(0.3):
            return self._scope.local_index
        symbol = self._source.choose_item("++^*")
        return apply_operator(self._scope.local_index, symbol, self._source.choose_integer(1, 7))

    def create_condition(self, depth: int = 1) -> Expression:
        """Return a scalar int that is likely to be true for some work-items or iterations, and false for others."""
        source = self._source
        kind = source.choose_weighted(
            {
                "remainder": 3,
                "bit": 2,
                "relation": 2,
                "position": 0 if self._is_uniform else 3,
                "logical": depth,
                "lanes": "vectors" in self._state.features,
            }
        )
        if kind == "remainder":
            remainder = apply_operator(self.create_index(), "%", divisor := source.choose_integer(2, 5))
            return apply_operator(remainder, source.choose_item(("==", "!=")), source.choose_integer(0, divisor - 1))
        if kind == "bit":
            bit = apply_operator(self.create_index(), "&", 1 << source.choose_integer(0, 3))
            return apply_operator(bit, source.choose_item(("==", "!=")), 0)
        if kind == "position":
            position = source.choose_item((0, source.choose_integer(1, self._state.group_size)))
            return apply_operator(self._scope.local_index, source.choose_item(RELATIONS[1:]), position)
        if kind == "logical":
            return apply_operator(self.create_condition(0), source.choose_item(("&&", "||")), self.create_condition(0))
        width = source.choose_item(self._state.vector_widths) if kind == "lanes" else 1
        relation = self._create_relation(Numeric(source.choose_item(self._state.scalars), width), depth)
        if width == 1:
            return relation
        return Operation(INT, source.choose_item(("relational/any", "relational/all")), (relation,))

    def create_untaken_condition(self, is_negated: bool = False) -> Expression:
        """Return a condition that depends on the work-item and is false for all, or true for all if `is_negated`."""
        source, scope = self._source, self._scope
        assert scope.limit
        value = source.choose_item((scope.local_index, scope.local_index, scope.global_index, None))
        value = value or apply_operator(self.create_numeric(UINT, 1), "%", source.choose_integer(2, 64))
        if isinstance(value, WorkItemQuery):
            value = WorkItemQuery(scope.limit.type, value.name)
        elif scope.limit.type != UINT:
            value = Cast(scope.limit.type, value)
        symbols = ("<", "<", "!=") if is_negated else (">=", ">=", ">", "==")
        return apply_operator(value, source.choose_item(symbols), scope.limit)

    def create_numeric(self, type: Numeric, depth: int = 2) -> Expression:
        state = self._state
        if depth <= 0 or self._source.choose_boolean(0.2):
            return self._create_leaf(type)
        is_integer = not type.scalar.is_float
        productions: dict[Callable[[Numeric, int], Expression], float] = {
            self._create_arithmetic: 8 * is_integer,
            self._create_integer_builtin: 4 * (is_integer and "builtins" in state.features),
            self._create_comparison: 0.5 * is_integer,
            self._create_float_operation: 8 * type.scalar.is_float,
            self._create_selection: 1 * (not type.is_promoted),
            self._create_conversion: 2 * ("conversions" in state.features),
            self._create_vector: 3 * (type.width > 1),
        }
        return self._source.choose_weighted(productions)(type, depth - 1)

    def _create_leaf(self, type: Numeric, literal_weight: float = 2) -> Expression:
        state, source = self._state, self._source
        may_read = bool(self._bindings) and self._subscript_depth < _MAX_SUBSCRIPT_DEPTH
        kind = source.choose_weighted({"literal": literal_weight, "query": 1.5, "object": 8 * may_read})
        if kind == "literal":
            return state.create_literal(type)
        if kind == "query":
            return convert_expression(state, self._create_query(), type)
        # Prefer recent objects, and those that need no conversion.
        candidates = source.choose_item(self._bindings[-4:]), source.choose_item(self._bindings)
        binding = candidates[0] if get_object_type(candidates[0]) == type else source.choose_item(candidates)
        self._subscript_depth += 1
        lvalue = select_part(state, binding, self.create_index).lvalue
        self._subscript_depth -= 1
        return convert_expression(state, lvalue, type)

    def _create_query(self) -> Expression:
        source, scope = self._source, self._scope
        dimension = source.choose_integer(0, len(self._state.ndrange.global_size) - 1)
        if self._is_uniform or source.choose_boolean(0.2):
            return WorkItemQuery(UINT, source.choose_item(_UNIFORM_QUERIES), dimension)
        if source.choose_boolean():
            return source.choose_item((scope.local_index, scope.global_index))
        return WorkItemQuery(UINT, source.choose_item(("get_local_id", "get_global_id")), dimension)

    def _create_operands(self, type: Numeric, depth: int, count: int) -> tuple[Expression, ...]:
        return tuple(self.create_numeric(type, depth) for _ in range(count))

    def _create_arithmetic(self, type: Numeric, depth: int) -> Expression:
        """Signed operands are shifted right far enough to exclude overflow, unless they are promoted to int."""
        source, scalar = self._source, type.scalar
        symbol = source.choose_item(("+", "+", "-", "*", "*", "^", "^", "&", "|", "<<", ">>", "/", "%", "~", "negate"))
        may_overflow = scalar.is_signed and not type.is_promoted
        left = self.create_numeric(type, depth)
        if symbol in ("~", "negate"):
            left = apply_operator(left, ">>", 1) if may_overflow and symbol == "negate" else left
            key = "operator/bitwise_not" if symbol == "~" else "operator/negate_int"
            return convert_expression(self._state, Operation(INT if type.is_promoted else type, key, (left,)), type)
        right = self.create_numeric(type if source.choose_boolean(0.8) else Numeric(scalar), depth)
        if symbol == "*" and type == Numeric(USHORT):
            symbol = "+"
        if symbol in ("/", "%"):
            right = apply_operator(convert_expression(self._state, right, type), "|", 1)
            left = Cast(INT, left) if type.is_promoted else apply_operator(left, ">>", 1) if may_overflow else left
        elif may_overflow and symbol in ("+", "-", "*"):
            shift = scalar.bits // 2 if symbol == "*" else 1
            right = convert_expression(self._state, right, type)
            left, right = apply_operator(left, ">>", shift), apply_operator(right, ">>", shift)
        return convert_expression(self._state, apply_operator(left, symbol, right), type)

    def _create_integer_builtin(self, type: Numeric, depth: int) -> Expression:
        source, scalar, features = self._source, type.scalar, self._state.features
        operand_counts = _INTEGER_BUILTINS | {name: 1 for key, name in _VERSIONED_BUILTINS.items() if key in features}
        names = [*operand_counts, "clamp", "bitselect", *("abs", "abs_diff") * (not scalar.is_signed)]
        names += ["upsample"] * (scalar.size > 1) + ["mul24"] * (scalar.size == 4)
        name = source.choose_item(names)
        if name == "bitselect":
            return Operation(type, "relational/bitselect", self._create_operands(type, depth, 3))
        if name == "clamp":
            bounds = sorted(self._state.generate_value(scalar) for _ in range(2))
            operands = (self.create_numeric(type, depth), *(Literal(type, (bound,)) for bound in bounds))
        elif name in ("abs", "abs_diff"):
            operand_type = Numeric(source.choose_item((scalar.signed, scalar)), type.width)
            operands = self._create_operands(operand_type, depth, 1 if name == "abs" else 2)
        elif name == "upsample":
            high = INTEGERS[INTEGERS.index(scalar) - 2]
            operands = tuple(self.create_numeric(Numeric(each, type.width), depth) for each in (high, high.unsigned))
        elif name == "mul24":
            operands = tuple(apply_operator(each, ">>", 16) for each in self._create_operands(type, depth, 2))
        else:
            operands = self._create_operands(type, depth, operand_counts[name])
        return Operation(type, f"int/{name}", operands)

    def _create_relation(self, type: Numeric, depth: int) -> Expression:
        left, right = self._create_leaf(type, literal_weight=0), self.create_numeric(type, depth)
        return apply_operator(left, self._source.choose_item(RELATIONS), right)

    def _create_comparison(self, type: Numeric, depth: int) -> Expression:
        relation = self._create_relation(Numeric(self._source.choose_item(self._state.scalars), type.width), depth)
        if self._source.choose_boolean(0.2):
            relation = Operation(relation.type, "operator/logical_not", (relation,))
        return convert_expression(self._state, relation, type)

    def _create_float_operation(self, type: Numeric, depth: int) -> Expression:
        """Division and sqrt are correctly rounded only for double."""
        source, left = self._source, self.create_numeric(type, depth)
        names = ["add", "subtract", "multiply", "multiply", *("divide", "sqrt") * (type.scalar == DOUBLE)]
        name = source.choose_item(names + ["exact", "copysign"] * 2 * ("builtins" in self._state.features))
        if name == "exact":
            return Operation(type, source.choose_item(_EXACT_FLOAT_BUILTINS), (left,))
        if name == "sqrt":
            return limit_float_range(Operation(type, "math/sqrt", (Operation(type, "math/fabs", (left,)),)))
        right = self.create_numeric(type, depth)
        if name == "copysign":
            return Operation(type, "math/copysign", (left, right))
        if name == "divide":
            right = Operation(type, "math/fmax", (Operation(type, "math/fabs", (right,)), Literal(type, (0.375,))))
        return limit_float_range(Operation(type, f"operator/{name}_float", (left, right)))

    def _create_selection(self, type: Numeric, depth: int) -> Expression:
        alternatives = self._create_operands(type, depth, 2)
        if type.width == 1 or (type.scalar.size == 8 and "int64" not in self._state.features):
            return Operation(type, "operator/ternary", (*alternatives, self.create_condition(0)))
        condition = self.create_numeric(get_condition_type(type), depth)
        key = "relational/select" if self._state.choose_feature_use("builtins") else "operator/ternary"
        return Operation(type, key, (*alternatives, condition))

    def _create_conversion(self, type: Numeric, depth: int) -> Expression:
        operand_type = Numeric(self._source.choose_item(self._state.scalars), type.width)
        return convert_expression(self._state, self.create_numeric(operand_type, depth), type)

    def _create_vector(self, type: Numeric, depth: int) -> Expression:
        state, source = self._state, self._source
        other_type = Numeric(type.scalar, source.choose_item(state.vector_widths))
        has_mask_type = type.scalar.size < 8 or "int64" in state.features
        if 3 not in (type.width, other_type.width) and has_mask_type and state.choose_feature_use("builtins", 0.3):
            inputs = self._create_operands(other_type, depth, source.choose_integer(1, 2))
            mask = self.create_numeric(Numeric(type.scalar.unsigned, type.width), 0)
            return Operation(type, "misc/shuffle" if len(inputs) == 1 else "misc/shuffle2", (*inputs, mask))
        if source.choose_boolean():
            return create_swizzle(state, self.create_numeric(other_type, depth), type.width)
        parts: list[Expression] = []
        while remaining := type.width - sum(get_numeric_type(part).width for part in parts):
            widths = [width for width in WIDTHS if width <= min(remaining, type.width - 1)]
            parts.append(self.create_numeric(Numeric(type.scalar, source.choose_item(widths[-2:])), 0))
        return VectorLiteral(type, tuple(parts))
