"""Geometric functions (OpenCL C 6.15.5). Arguments have a row per case and a column per lane."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import gmpy2
import numpy as np
from gmpy2 import mpfr

from piglit_cl.builtins.accuracy import Accuracy
from piglit_cl.builtins.builtin import Builtin, Check
from piglit_cl.builtins.conditions import Conditions
from piglit_cl.builtins.real_functions import extended
from piglit_cl.builtins.references import widen_floats
from piglit_cl.builtins.shapes import create_vector_shape, get_same_type
from piglit_cl.numeric.inputs import add_ulps, generate_midrange_values
from piglit_cl.numeric.rules import Rule, Within
from piglit_cl.numeric.types import DOUBLE, FLOAT, FLOATS, HALF, Array, Scalar, is_subnormal

WIDTHS = (1, 2, 3, 4)
_EMBEDDED_HALF_FACTOR = 32


def _get_bound_factor(conditions: Conditions) -> float:
    """The embedded profile specifies no bounds for half and float.

    The Khronos CTS (geometrics/) applies the full profile's bounds to float, doubled on a device that rounds
    toward zero. The factor for half gives bounds that any approximation meets.
    """
    if not conditions.embedded or conditions.type == DOUBLE:
        return 1
    return _EMBEDDED_HALF_FACTOR if conditions.type == HALF else 2 if FLOAT in conditions.truncating else 1


def _create_ulp_accuracy(**by_type: tuple[float, float]) -> Accuracy:
    """`by_type` has, for each type name, a constant bound and an additional bound per lane."""

    def get_rule(conditions: Conditions) -> Rule:
        constant, per_lane = by_type[conditions.type.name]
        return Within((constant + per_lane * conditions.width) * _get_bound_factor(conditions))

    return get_rule


def _get_largest_magnitude(*args: Array) -> Array:
    return np.abs(np.hstack(widen_floats(args))).max(axis=1)


def _create_product_accuracy(roundings: Callable[[int], int], cross: bool = False) -> Accuracy:
    """max * max * roundings * epsilon. The specification has FLT_EPSILON for double too."""

    def get_rule(conditions: Conditions) -> Rule:
        count = roundings(conditions.width)
        epsilon = (2.0**-10 if conditions.type == HALF else 2.0**-23) * _get_bound_factor(conditions)
        # Each step may underflow, which the formula omits.
        underflow = count * (conditions.type.min_normal if conditions.flushes else conditions.type.min_subnormal)

        def compute_tolerance(p: Array, q: Array) -> Array:
            bound = _get_largest_magnitude(p, q) ** 2 * (count * epsilon) + underflow
            # The fourth lane of a cross product is exactly zero.
            return np.outer(bound, np.arange(conditions.width) < 3) if cross else bound

        return Within(absolute=compute_tolerance, text=f"max * max * {count} * {epsilon:g} absolute")

    return get_rule


def _are_products_finite(conditions: Conditions, p: Array, q: Array) -> Array:
    return _get_largest_magnitude(p, q) < math.sqrt(conditions.type.max / (conditions.width + 1))


def _compute_difference(p: Array, q: Array | None = None) -> Array:
    return p.astype(float) if q is None else p.astype(float) - q


def _has_no_flushed_lane(conditions: Conditions, *args: Array) -> Array:
    """Exclude subnormal lanes on devices that flush, since the step at which a lane flushes is unspecified."""
    if not conditions.flushes:
        return np.ones(len(args[0]), bool)
    lanes = np.hstack([*args, _compute_difference(*args).astype(conditions.type.dtype)])
    return np.count_nonzero(is_subnormal(lanes), axis=1) == 0


def _is_length_defined(conditions: Conditions, *args: Array) -> Array:
    """The result for a vector that has both infinity and NaN is unspecified."""
    vector = _compute_difference(*args)
    infinite = np.isinf(vector.astype(conditions.type.dtype))
    return ~(infinite.any(axis=1) & np.isnan(vector).any(axis=1)) & _has_no_flushed_lane(conditions, *args)


def _are_squares_in_range(conditions: Conditions, *args: Array) -> Array:
    """The fast_ functions sum unscaled squares, which may overflow or underflow."""
    squares = _compute_difference(*args) ** 2
    total = squares.sum(axis=1)
    in_range = (total == 0) | ((total >= 2 * FLOAT.min_normal) & (total <= FLOAT.max / 2))
    flushed = ((squares > 0) & (squares < 2 * FLOAT.min_normal)).any(axis=1) & conditions.flushes
    return in_range & ~flushed & _has_no_flushed_lane(conditions, *args)


def _generate_same_scale_vectors(conditions: Conditions, rng: np.random.Generator) -> Sequence[Array]:
    """Vectors over the whole range whose lanes have similar magnitudes, and second vectors of the same scale."""
    count, low, high = 1024, conditions.type.ulp_exponents[0], conditions.type.max_exponent
    lanes = generate_midrange_values(conditions.type, rng, count * conditions.width).astype(float).reshape(count, -1)
    p = np.ldexp(lanes, rng.integers(low, high, (count, 1))).astype(conditions.type.dtype)
    second_vectors = [add_ulps(p, rng.integers(-99, 99, p.shape)), np.roll(p, 1, axis=1) * -1]
    # A bound may grow with the largest lane, so each binade of each sign also fills all the lanes of a case.
    fractions = np.resize(np.frexp(lanes)[0], (high - low, conditions.width))
    same_binade = np.ldexp(fractions, np.arange(low + 1, high + 1)[:, None]).astype(conditions.type.dtype)
    same_binade = np.vstack([same_binade, -same_binade])
    return [np.vstack([p, p, same_binade]), np.vstack([*second_vectors, same_binade[:, ::-1]])][
        : len(conditions.signature.args)
    ]


def _compute_length(p: Sequence[Any]) -> Any:
    return gmpy2.sqrt(gmpy2.fsum([mpfr(lane) ** 2 for lane in p]))


def _compute_cross(p: Any, q: Any) -> list[Any]:
    return [p[i] * q[j] - p[j] * q[i] for i, j in ((1, 2), (2, 0), (0, 1))] + [p[0] * 0] * (len(p) - 3)


def _replace_infinities(p: Array) -> Array:
    replaced = np.where(np.isinf(p), np.copysign(1, p), 0 * p)
    return np.where(np.isinf(p).any(axis=-1, keepdims=True), replaced, p)


def _normalize_fast(p: Array) -> Array:
    p = _replace_infinities(p)
    return p / np.sqrt((p * p).sum(axis=1, keepdims=True))


def _normalize_mpfr(p: list[float]) -> list[Any]:
    if math.inf in map(abs, p):
        p = _replace_infinities(np.array(p)).tolist()
    if sum(lane != 0 for lane in p) == 1 and not math.isnan(sum(p)):
        return [mpfr(math.copysign(lane != 0, lane)) for lane in p]
    length = gmpy2.next_above(_compute_length(p))  # A length that is rounded down could make a lane equal 1.
    return [lane / length for lane in p]


def _is_zero(conditions: Conditions | None, p: Array) -> Array:
    return np.broadcast_to((p == 0).all(axis=1, keepdims=True), p.shape)


LENGTH = extended(lambda p: np.sqrt((p * p).sum(axis=1)), _compute_length)
DISTANCE = extended(
    lambda p, q: LENGTH.fast_reference(p - q), lambda p, q: _compute_length([mpfr(a) - b for a, b in zip(p, q)])
)
NORMALIZE = extended(_normalize_fast, _normalize_mpfr, special=lambda p: [(_is_zero(None, p), p)])
DOT = extended(lambda p, q: (p * q).sum(axis=1), lambda p, q: gmpy2.fsum([mpfr(a) * b for a, b in zip(p, q)]))
CROSS = extended(
    lambda p, q: np.stack(_compute_cross(p.T, q.T), axis=1), lambda p, q: _compute_cross(list(map(mpfr, p)), q)
)


def row(
    name: str,
    args: str,
    check: Check,
    defined: Callable[..., Array],
    *,
    reduces: bool = True,
    types: Sequence[Scalar] = FLOATS,
    widths: Sequence[int] = WIDTHS,
) -> Builtin:
    shape = create_vector_shape(args, types, widths, get_same_type if reduces else None)
    return Builtin(
        "geometric", name, "6.15.5", shape, (check,), defined=defined, hard_cases=(_generate_same_scale_vectors,)
    )


# fmt: off
ROWS = [
    row("cross", "p q", Check(CROSS, _create_product_accuracy(lambda n: 3, cross=True)), _are_products_finite,
        reduces=False, widths=(3, 4)),
    row("dot", "p q", Check(DOT, _create_product_accuracy(lambda n: 2 * n - 1)), _are_products_finite),
    row("length", "p", Check(LENGTH, _create_ulp_accuracy(half=(0.25, 0.5), float=(2.75, 0.5), double=(5.5, 1))),
        _is_length_defined),
    row("distance", "p q", Check(DISTANCE, _create_ulp_accuracy(half=(0, 2), float=(2.5, 2), double=(5.5, 2))),
        _is_length_defined),
    row("normalize", "p", Check(NORMALIZE, _create_ulp_accuracy(half=(1, 1), float=(2, 1), double=(4.5, 1)), _is_zero),
        _has_no_flushed_lane, reduces=False),
    row("fast_length", "p", Check(LENGTH, _create_ulp_accuracy(float=(8191.5, 1))), _are_squares_in_range,
        types=[FLOAT]),
    row("fast_distance", "p q", Check(DISTANCE, _create_ulp_accuracy(float=(8191.5, 2))), _are_squares_in_range,
        types=[FLOAT]),
    row("fast_normalize", "p", Check(NORMALIZE, _create_ulp_accuracy(float=(8192, 1))), _are_squares_in_range,
        reduces=False, types=[FLOAT]),
]
# fmt: on
