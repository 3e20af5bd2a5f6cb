"""The maximum error as a function of the first argument's magnitude, for plots."""

import numpy as np

from piglit_cl.numeric.types import Array, Scalar, get_bits
from piglit_cl.results.merge import merge_curves

#: Each binade with an exponent up to the limit has a point. Each side beyond it has the given number of points.
_DENSE_EXPONENT_LIMIT, _SPARSE_POINT_COUNT = 16, 16


class ErrorCurve:
    def __init__(self, scalar: Scalar) -> None:
        self._scalar = scalar
        #: Indexed by the sign and exponent fields.
        self._max_errors = np.full(2 << scalar.bits - scalar.precision, -1.0)

    def add_errors(self, values: Array, errors: Array) -> None:
        """Negative `errors` are ignored."""
        np.maximum.at(self._max_errors, get_bits(values) >> self._scalar.precision - 1, errors)

    def get_points(self) -> list[list[float]]:
        """Return [x, ulp] pairs, where x is the end of an input range that is closer to zero."""
        half, bias = len(self._max_errors) // 2, self._scalar.max_exponent - 1
        step = max(1, self._scalar.max_exponent // _SPARSE_POINT_COUNT)
        indices = np.flatnonzero((self._max_errors >= 0) & (np.arange(2 * half) % half - bias <= bias))
        exponents = indices % half - bias
        sparse = np.where(
            exponents > 0, np.maximum(exponents // step * step, _DENSE_EXPONENT_LIMIT), exponents // step * step
        )
        exponents = np.where(abs(exponents) > _DENSE_EXPONENT_LIMIT, sparse, exponents)
        positions = np.copysign(np.where(exponents <= -bias, 0, np.ldexp(1.0, exponents)), half - indices - 0.5)
        # Sorted by error, so that the dictionary keeps the largest one. The keys are bits, since -0 equals 0.
        order = np.argsort(errors := self._max_errors[indices])
        largest = dict(zip(get_bits(positions)[order].tolist(), order.tolist()))
        return merge_curves([[float(positions[i]), float(f"{errors[i]:.3g}")] for i in largest.values()])
