"""The comparison of results with expected values, for `cl.check_equal`, `KernelLaunch` and program files."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from piglit_cl.core.errors import Failure
from piglit_cl.core.failure import FailureDetail, FailureKind, Phase
from piglit_cl.numeric.compare import POISON_BYTE, Expected, Tolerance
from piglit_cl.numeric.types import Array, format_value
from piglit_cl.opencl.tracing import get_tracer
from piglit_cl.results.signature import create_mismatch_signature


@dataclass(frozen=True)
class Comparison:
    #: Starts the failure message.
    label: str
    #: One-dimensional.
    actual: Array
    expected: Expected
    #: For each expected value, the initial value that means "never written".
    poison: Array | None = None
    #: What `actual` was flattened from, if that made a copy. A trace finds the driver's output through it.
    source: Any = None

    @cached_property
    def mismatch_text(self) -> str:
        """Empty if all values match."""
        return self.expected.describe_mismatch(self.actual, self.label, self.poison)


def create_value_failure(description: str, expected: object, actual: object) -> Failure:
    return Failure(FailureDetail(FailureKind.WRONG_VALUE, description, Phase.CHECK, "", str(expected), str(actual)))


def create_comparison(actual: Array, expected: Any, label: str, ulp: float = 0, absolute: float = 0) -> Comparison:
    """Convert `expected`, a number or an array of the shape of `actual`, to the numeric type of `actual`."""
    values = np.asarray(expected)
    check_shape(actual, values, label)
    converted = values.astype(actual.dtype)
    if actual.dtype.kind != "f" and not np.array_equal(converted, values):
        message = f"{label}: expected {expected}, which the {actual.dtype} result {actual} cannot hold"
        raise create_value_failure(message, expected, actual)
    tolerance = Tolerance(ulp, in_ulp=True) if ulp else Tolerance(absolute)
    poison = np.full(converted.nbytes, POISON_BYTE, np.uint8).view(actual.dtype) if actual.itemsize > 1 else None
    return Comparison(label, actual.ravel(), Expected(converted.ravel(), tolerance), poison, actual)


def check_shape(actual: Array, expected: Array, label: str) -> None:
    if expected.ndim and expected.shape != actual.shape:
        message = f"{label}: expected the shape {expected.shape}, got {actual.shape}"
        raise create_value_failure(message, f"shape {expected.shape}", f"shape {actual.shape}")


def check_comparisons(comparisons: Sequence[Comparison], location: str = "") -> None:
    """Raise one Failure for all mismatches. Its detail has the first wrong value."""
    if not (failed := [comparison for comparison in comparisons if comparison.mismatch_text]):
        get_tracer().note_passed_check()
        return
    lines = [comparison.mismatch_text for comparison in failed] + ([f"at {location}"] if location else [])
    actual, expected = failed[0].actual, failed[0].expected
    if (tracer := get_tracer()).is_recording:  # The legal values take several times the memory of `actual`.
        source = actual if failed[0].source is None else failed[0].source
        tracer.note_wrong_values(source, expected.get_legal_values(actual))
    index = int(expected.find_mismatches(actual).argmax())
    values = expected.values[index % len(expected.values)], actual[index]
    failure = create_value_failure("\n".join(lines), *map(format_value, values))
    mismatches = [each.expected.measure_mismatch(each.actual, each.poison) for each in comparisons]
    failure.signature = create_mismatch_signature(mismatches)
    raise failure
