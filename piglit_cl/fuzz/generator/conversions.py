"""Builds operations, and converts between numeric types without undefined or implementation-defined results.

Floating-point variables hold only bounded values: multiples of 2^quantum, at most 2^magnitude. One operation on such
values can neither overflow nor give a subnormal, and `limit_float_range` maps its result back into that set.
"""

from piglit_cl.fuzz.generator.state import GeneratorState
from piglit_cl.fuzz.nodes import Cast, Expression, Literal, Operation, Swizzle, VectorLiteral, get_numeric_type
from piglit_cl.fuzz.types import BOOL, INT, Numeric
from piglit_cl.numeric.types import HALF, UCHAR, Scalar

#: By type: 2^magnitude, and 2^(quantum + precision). The sum of the latter and any value is a multiple of 2^quantum.
_FLOAT_BOUNDS = {"half": (2.0**7, 16.0), "float": (2.0**40, 1.0), "double": (2.0**50, 1.0)}
_ROUNDING_SUFFIXES = ("", "", "_rte", "_rtz", "_rtp", "_rtn")
#: The operators, by symbol, as keys of the builtin table.
OPERATOR_KEYS = {
    symbol: f"operator/{name}"
    for symbol, name in {
        "+": "add_int",
        "-": "subtract_int",
        "*": "multiply_int",
        "/": "divide_int",
        "%": "remainder_int",
        "&": "bitwise_and",
        "|": "bitwise_or",
        "^": "bitwise_xor",
        "<<": "shift_left",
        ">>": "shift_right",
        "<": "less",
        "<=": "less_equal",
        ">": "greater",
        ">=": "greater_equal",
        "==": "equal",
        "!=": "not_equal",
        "&&": "logical_and",
        "||": "logical_or",
    }.items()
}
RELATIONS = ("<", "<=", ">", ">=", "==", "!=")


def apply_operator(left: Expression, symbol: str, right: Expression | int) -> Operation:
    """The operands have the same scalar type. A number becomes a scalar literal of that type."""
    type = get_numeric_type(left)
    right = right if isinstance(right, Expression) else Literal(Numeric(type.scalar), (right,))
    if symbol in (*RELATIONS, "&&", "||"):
        type = get_condition_type(type)
    return Operation(INT if type.is_promoted else type, OPERATOR_KEYS[symbol], (left, right))


def get_condition_type(type: Numeric) -> Numeric:
    """Return the type of a comparison of two operands of `type`."""
    return INT if type.width == 1 else Numeric(type.scalar.signed, type.width)


def limit_float_range(value: Expression) -> Expression:
    type = get_numeric_type(value)
    magnitude, offset = _FLOAT_BOUNDS[type.scalar.name]
    value = Operation(type, "operator/add_float", (value, Literal(type, (offset,))))
    value = Operation(type, "math/fmax", (value, Literal(type, (-magnitude,))))
    return Operation(type, "math/fmin", (value, Literal(type, (magnitude,))))


def create_swizzle(state: GeneratorState, base: Expression, width: int, is_target: bool = False) -> Swizzle:
    """The lanes of an assignment's target are distinct."""
    source, type = state.source, get_numeric_type(base)
    if type.width == 2 * width and source.choose_boolean():
        parts = {"lo": slice(width), "hi": slice(width, None), "even": slice(0, None, 2), "odd": slice(1, None, 2)}
        selector = source.choose_item(list(parts))
        return Swizzle(Numeric(type.scalar, width), base, tuple(range(type.width)[parts[selector]]), selector)
    if is_target:
        lanes = source.shuffle_items(range(type.width))[:width]
    else:
        lanes = [source.choose_integer(0, type.width - 1) for _ in range(width)]
    if max(type.width, width) <= 4 and source.choose_boolean():
        selector = "".join("xyzw"[lane] for lane in lanes)
    else:
        selector = "s" + "".join(f"{lane:x}" for lane in lanes)
    return Swizzle(Numeric(type.scalar, width), base, tuple(lanes), selector)


def convert_expression(state: GeneratorState, value: Expression, type: Numeric) -> Expression:
    """Return a `type` that depends on `value`. A floating-point result is bounded if a floating-point `value` is."""
    if value.type == BOOL:
        value = Cast(INT, value)
    width = get_numeric_type(value).width
    if width not in (1, type.width):
        value = create_swizzle(state, value, type.width)
    value = _convert_scalar_type(state, value, type.scalar)
    return VectorLiteral(type, (value,)) if width == 1 and type.width > 1 else value


def _apply_conversion(value: Expression, scalar: Scalar, suffix: str = "") -> Expression:
    source_type = get_numeric_type(value)
    if source_type.scalar == scalar:
        return value
    if source_type.width == 1 and not suffix:
        return Cast(Numeric(scalar), value)
    return Operation(Numeric(scalar, source_type.width), f"convert/convert_{scalar}{suffix}", (value,))


def _reinterpret_bits(value: Expression, scalar: Scalar) -> Expression:
    return Operation(Numeric(scalar, get_numeric_type(value).width), f"reinterpret/as_{scalar}", (value,))


def _convert_scalar_type(state: GeneratorState, value: Expression, target: Scalar) -> Expression:
    type = get_numeric_type(value)
    scalar = type.scalar
    if scalar == target:
        return value
    if scalar.is_float and target.is_float:
        if target.size < scalar.size:
            magnitude, offset = _FLOAT_BOUNDS[target.name]
            value = Operation(type, "math/fabs", (value,))
            value = Operation(type, "math/fmax", (value, Literal(type, (offset,))))
            value = Operation(type, "math/fmin", (value, Literal(type, (magnitude,))))
        return _apply_conversion(value, target)
    if target.is_float:
        value = _apply_conversion(value, UCHAR) if target == HALF else value
        is_bounded = get_numeric_type(value).scalar.max <= _FLOAT_BOUNDS[target.name][0]
        return _apply_conversion(value, target) if is_bounded else limit_float_range(_apply_conversion(value, target))
    if scalar.is_float:
        if state.choose_feature_use("conversions") or (scalar.size == 8 and "int64" not in state.features):
            return _apply_conversion(value, target, "_sat" + state.source.choose_item(_ROUNDING_SUFFIXES))
        return _convert_scalar_type(state, _reinterpret_bits(value, scalar.unsigned), target)
    if state.choose_feature_use("conversions", 0.3):
        return _apply_conversion(value, target, "_sat")
    if not target.is_signed or (target.min <= scalar.min and scalar.max <= target.max):
        return _apply_conversion(value, target)
    return _reinterpret_bits(_apply_conversion(value, target.unsigned), target)
