"""Evaluates operators and builtins with the references of the builtin table."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations

import numpy as np

from piglit_cl.builtins.builtin import Builtin
from piglit_cl.builtins.conditions import Conditions
from piglit_cl.builtins.references import Real
from piglit_cl.builtins.shapes import Operand, Signature
from piglit_cl.builtins.table import find_row
from piglit_cl.numeric.types import Array, Scalar, get_scalar_type, is_subnormal

#: With operands of the result's type, these equal the references, which compute in Python integers for wide types.
_BITWISE_UFUNCS: dict[str, np.ufunc] = {
    "operator/bitwise_and": np.bitwise_and,
    "operator/bitwise_or": np.bitwise_or,
    "operator/bitwise_xor": np.bitwise_xor,
}
_UNSIGNED_UFUNCS: dict[str, np.ufunc] = _BITWISE_UFUNCS | {
    "operator/add_int": np.add,
    "operator/subtract_int": np.subtract,
    "operator/multiply_int": np.multiply,
}
#: Their result for two zeros may have either sign.
_FLOAT_SELECTIONS = ("math/fmin", "math/fmax")


class UndefinedBehaviorError(Exception):
    """The specification does not determine the program's output."""


@cache
def get_row(key: str) -> Builtin:
    row = find_row(key)
    assert row, key
    return row


def evaluate_operation(key: str, result: Scalar, operands: Sequence[Array]) -> Array:
    """Each operand has a column for each lane, and one row or a row for each work-item."""
    # The last operand is the condition of a selection.
    is_vector = (operands[-1].shape[1] if key == "operator/ternary" else max(each.shape[1] for each in operands)) > 1
    return _create_evaluator(key, operands[0].dtype, result.dtype, is_vector)(*operands)


@cache
def _create_evaluator(
    key: str, operand_dtype: np.dtype, result_dtype: np.dtype, is_vector: bool
) -> Callable[..., Array]:
    ufuncs = _UNSIGNED_UFUNCS if result_dtype.kind == "u" else _BITWISE_UFUNCS
    if key in ufuncs and operand_dtype == result_dtype:
        return ufuncs[key]
    if key.startswith("reinterpret/"):
        return lambda values: values.view(result_dtype)
    row, result = get_row(key), Operand("r", get_scalar_type(result_dtype))
    conditions = Conditions(Signature("", get_scalar_type(operand_dtype), (), (result,), (), vector=is_vector))
    reference = row.checks[0].reference
    predicates = [predicate for predicate in (row.defined, row.defined_for_literals) if predicate]

    def evaluate_row(*operands: Array) -> Array:
        for predicate in predicates:
            if not np.all(predicate(conditions, *operands)):
                raise UndefinedBehaviorError(f"{key} is undefined for its operands")
        if not isinstance(reference, Real):
            values = reference.evaluate_cases(conditions, operands, result)
            return values.reshape(len(values), -1)
        if key in _FLOAT_SELECTIONS and any(((x == 0) & (y == 0)).any() for x, y in combinations(operands, 2)):
            raise UndefinedBehaviorError(f"{key} of two zeros may have either sign")
        # For these operations, rounding to float64 and then to a narrower type equals one rounding. That is not so for
        # a conversion from a 64-bit integer, which is therefore a direct cast.
        exact = operands[0] if row.family == "convert" else reference.evaluate_fast(conditions, operands)[0]
        values = exact.astype(result_dtype)
        if (~np.isfinite(values) | is_subnormal(values) | ((values == 0) & (exact != 0))).any():
            raise UndefinedBehaviorError(f"{key} overflows, underflows or gives NaN, where devices may differ")
        return values

    return evaluate_row
