"""Compares results with a test's expected values."""

from dataclasses import dataclass, replace

import numpy as np

from piglit_cl.numeric.types import Array, compute_ulp_exponent, format_value, get_bits, get_scalar_type

#: Repeated, this byte is finite and non-zero in every OpenCL type, so a test that expects NaN or 0 detects it.
POISON_BYTE = 0xCD
_CHUNK_SIZE = 1 << 20
_MAX_LISTED_MISMATCHES = 4


@dataclass(frozen=True)
class Tolerance:
    amount: float = 0
    in_ulp: bool = False

    def __str__(self) -> str:
        return f"{self.amount:g} ulp" if self.in_ulp else str(self.amount)


@dataclass(frozen=True)
class Mismatch:
    """A summary of the wrong values in one result."""

    kinds: list[str]
    count: int
    #: The largest error among finite values: in ULPs for floating-point types, otherwise absolute.
    error: float
    #: None for integers.
    relative_error: float | None


@dataclass(frozen=True)
class Expected:
    """Values that repeat to the length of the result. NaN matches only NaN, an infinity only itself."""

    values: Array
    tolerance: Tolerance
    #: True where an expected zero may have either sign. By default the sign must match.
    either_sign: Array | None = None
    #: True where any value matches.
    is_ignored: Array | None = None

    def _compute_errors(self, actual: Array, expected: Array) -> Array:
        """Return the errors in the tolerance's unit. Integer errors are exact."""
        if actual.dtype.kind != "f":
            return get_bits(np.maximum(actual, expected)) - get_bits(np.minimum(actual, expected))
        expected_float64 = expected.astype(np.float64)
        error = np.abs(actual - expected_float64)
        if self.tolerance.in_ulp:
            return np.ldexp(error, -compute_ulp_exponent(expected_float64, get_scalar_type(actual.dtype)))
        return error

    @np.errstate(all="ignore")
    def find_mismatches(self, actual: Array) -> Array:
        is_mismatch = np.empty(len(actual), bool)
        for start in range(0, len(actual), _CHUNK_SIZE):
            actual_values = actual[start : start + _CHUNK_SIZE]
            index = np.arange(start, start + len(actual_values)) % len(self.values)
            expected = self.values[index]
            is_accepted = self._compute_errors(actual_values, expected) <= self.tolerance.amount
            if actual.dtype.kind == "f":
                finite = np.isfinite(expected) & np.isfinite(actual_values)
                is_accepted = np.where(
                    finite, is_accepted, (actual_values == expected) | (np.isnan(actual_values) & np.isnan(expected))
                )
                signed = expected == 0 if self.either_sign is None else (expected == 0) & ~self.either_sign[index]
                is_accepted &= ~signed | (np.signbit(actual_values) == np.signbit(expected))
            if self.is_ignored is not None:
                is_accepted |= self.is_ignored[index]
            is_mismatch[start : start + _CHUNK_SIZE] = ~is_accepted
        return is_mismatch

    def scatter_values(self, indices: Array, count: int) -> "Expected":
        """Return the rule for `count` elements, of which those at `indices` have these values and the rest any."""

        def scatter(values: Array | None, default: bool) -> Array:
            result = np.full(count, default, bool if values is None else values.dtype)
            result[indices] = False if values is None else np.resize(values, len(indices))
            return result

        values = scatter(self.values, False)
        return Expected(values, self.tolerance, scatter(self.either_sign, False), scatter(self.is_ignored, True))

    @np.errstate(all="ignore")
    def get_legal_values(self, actual: Array) -> "LegalValues":
        """`actual` is one-dimensional."""
        values, amount = np.resize(self.values, len(actual)), self.tolerance.amount
        is_wrong = self.find_mismatches(actual)
        if actual.dtype.kind != "f":
            low, high = (values.astype(object) + sign * int(amount) if amount else values for sign in (-1, 1))
            return LegalValues(is_wrong, low, high, expected=self)
        wide = values.astype(np.float64)
        margin = (
            np.ldexp(float(amount), compute_ulp_exponent(wide, get_scalar_type(actual.dtype)))
            if self.tolerance.in_ulp
            else amount
        )
        low, high = (np.where(np.isfinite(wide) & (margin > 0), wide + sign * margin, wide) for sign in (-1, 1))
        is_signed = (wide == 0) & (True if self.either_sign is None else ~np.resize(self.either_sign, len(actual)))
        return LegalValues(is_wrong, low, high, is_signed, expected=self)

    def create_poison(self) -> Array | None:
        """Return a mismatching value for each expected value, or None if the tolerance accepts every value."""
        scalar = get_scalar_type(self.values.dtype)
        poison = np.full(self.values.nbytes, POISON_BYTE, np.uint8).view(scalar.dtype)
        for fallback in (scalar.min, scalar.max, *([np.inf] if scalar.is_float else [])):
            poison[~self.find_mismatches(poison)] = fallback
        return poison if self.find_mismatches(poison).any() else None

    @np.errstate(all="ignore")
    def describe_mismatch(self, actual: Array, label: str, poison: Array | None = None) -> str:
        """Return a message that starts with `label`, or "" if all values match."""
        is_mismatch = self.find_mismatches(actual)
        count = np.count_nonzero(is_mismatch)
        if not count:
            return ""
        lines = [f"{label}: {count} of {len(actual)} values differ"]
        first = int(is_mismatch.argmax())
        for index in first + np.flatnonzero(is_mismatch[first : first + _CHUNK_SIZE])[:_MAX_LISTED_MISMATCHES]:
            value_index = index % len(self.values)
            actual_values, expected = actual[index : index + 1], self.values[value_index : value_index + 1]
            line = f"  [{index}] expected {format_value(expected[0])}, got {format_value(actual_values[0])}: "
            if poison is not None and actual_values.tobytes() == poison[value_index].tobytes():
                lines.append(line + "never written")
            else:
                lines.append(line + self._describe_error(actual_values, expected))
        return "\n".join(lines)

    @np.errstate(all="ignore")
    def measure_mismatch(self, actual: Array, poison: Array | None = None) -> "Mismatch":
        indices = np.flatnonzero(self.find_mismatches(actual))
        count, indices = len(indices), indices[:_CHUNK_SIZE]
        actual_values, expected = actual[indices], self.values[indices % len(self.values)]
        masks = (
            {"never written": get_bits(actual_values) == get_bits(poison[indices % len(poison)])}
            if poison is not None
            else {}
        )
        masks |= {
            "NaN": np.isnan(actual_values),
            "infinity": np.isinf(actual_values),
            "sign of zero": actual_values == expected,
        }
        masks |= {"finite": ~np.isfinite(expected), "value": np.ones(len(actual_values), bool)}
        kinds = np.argmax(list(masks.values()), axis=0)
        actual_values, expected = (values[kinds == len(masks) - 1] for values in (actual_values, expected))
        errors = replace(self, tolerance=Tolerance(in_ulp=True))._compute_errors(actual_values, expected)
        if actual.itemsize == 8 and actual.dtype.kind != "f" and np.all((expected >> 40 > 0) & (expected >> 48 == 0)):
            errors = np.full(len(errors), np.inf)  # The distance between two handles or addresses is arbitrary.
        relative_errors = np.abs(actual_values.astype(np.float64) / expected - 1) if actual.dtype.kind == "f" else None
        return Mismatch(
            [name for index, name in enumerate(masks) if index in kinds],
            count,
            float(errors.max(initial=0)),
            None if relative_errors is None else float(relative_errors.max(initial=0)),
        )

    def _describe_error(self, actual_values: Array, expected: Array) -> str:
        if not np.isfinite([actual_values, expected]).all():
            return "no tolerance applies to NaN or infinity"
        error = self._compute_errors(actual_values, expected)[0].item()
        if error <= self.tolerance.amount:
            return "wrong sign for a zero"
        return f"error {Tolerance(error, self.tolerance.in_ulp)}, tolerance {self.tolerance}"


@dataclass(frozen=True)
class LegalValues:
    """For each element of a result: whether it is wrong, and the closed interval of legal values. NaN accepts NaN."""

    is_wrong: Array
    low: Array
    high: Array
    #: Whether the value must have the sign of `low`, which is a zero.
    is_signed: Array | bool = False
    #: Zero is also legal where a bound's magnitude is below this.
    flush_limit: float = 0
    #: The same rule as values with one tolerance, if it has that form.
    expected: Expected | None = None
