"""Classifies an overload's wrong results, and summarizes them as a failure signature.

The fixed inputs are those of seed 0 up to the default depth. Their wrong results are recorded exactly. The added
inputs, of another seed or a greater depth, can only raise the severity.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from piglit_cl.builtins.sweep.oracle import ReferenceBatch, reduce_lanes
from piglit_cl.numeric.acceptance import Acceptance, RealAcceptance
from piglit_cl.numeric.compare import POISON_BYTE
from piglit_cl.numeric.types import Array, get_bits
from piglit_cl.results.severity import SEVERITIES, WRONG_RESULTS_KIND
from piglit_cl.results.signature import Signature, format_error_size

#: The poison byte of a repeated launch.
SECOND_POISON_BYTE = POISON_BYTE ^ 0xFF
#: In ULPs. An error is large above the first on a fixed input, and above the second on an added input. The gap keeps
#: one bug from changing its severity with the seed.
_LARGE_FIXED_ERROR, _LARGE_ERROR = 2.0**10, 2.0**20


class MismatchKind(IntEnum):
    """A case has the highest kind of its lanes and results."""

    SIGN_OF_ZERO = 0
    INEXACT = 1
    #: A wrong integer, an error above `_LARGE_ERROR` or a NaN with a payload, as uninitialized memory gives.
    WRONG_VALUE = 2
    INFINITY = 3
    NAN = 4
    NEVER_WRITTEN = 5
    #: Differs between two launches with the same arguments.
    NONDETERMINISTIC = 6

    def __str__(self) -> str:
        return "NaN" if self is MismatchKind.NAN else self.name.lower().replace("_", " ")


@dataclass(frozen=True)
class InputSet:
    """A range of the fixed cases."""

    name: str
    start: int
    stop: int
    #: One array per argument, holding all the fixed cases.
    args: Sequence[Array]

    def format_key(self) -> str:
        """The key includes a checksum of the inputs, so signatures from different inputs are not compared on it."""
        checksum = zlib.crc32(b"".join(arg[self.start : self.stop].tobytes() for arg in self.args))
        return f"{self.name}-{checksum >> 8:06x}"


def classify_cases(batch: ReferenceBatch, actuals: Sequence[Array], cases: Array) -> tuple[Array, Array, Array]:
    """Return for each of the wrong `cases` its `MismatchKind`, its error in ULPs, and a bit per wrong result."""
    kinds, errors, result_bits = np.zeros(len(cases), int), np.zeros(len(cases)), np.zeros(len(cases), int)
    for index, (acceptance, actual) in enumerate(zip(batch.fast_acceptances, actuals)):
        is_wrong = ~(acceptance.accept_values(actual) | batch.oracle.is_unconstrained(index, batch.args, actual))
        for largest, lanes in zip((kinds, errors), _classify_lanes(acceptance, actual), strict=True):
            np.maximum(largest, np.where(is_wrong, lanes, 0)[cases].reshape(len(cases), -1).max(axis=1), out=largest)
        result_bits |= reduce_lanes(is_wrong[cases], every=False).astype(int) << index
    return kinds, errors, result_bits


def _classify_lanes(acceptance: Acceptance, actual: Array) -> tuple[Array, Array]:
    if not isinstance(acceptance, RealAcceptance):
        return np.full(actual.shape, MismatchKind.WRONG_VALUE), np.full(actual.shape, np.inf)
    errors, scalar = acceptance.compute_distances(actual), acceptance.reals.scalar
    payload = get_bits(actual) & scalar.quiet_bit - 1
    conditions = {
        MismatchKind.NAN: np.isnan(actual) & ((payload == 0) | (payload == scalar.quiet_bit - 1)),
        MismatchKind.INFINITY: np.isinf(actual),
        MismatchKind.WRONG_VALUE: errors > _LARGE_ERROR,
        MismatchKind.SIGN_OF_ZERO: (actual == 0) & (acceptance.reals.value == 0),
    }
    return np.select(list(conditions.values()), list(conditions), MismatchKind.INEXACT), errors


def compare_launches(first: Sequence[Array], second: Sequence[Array]) -> Array:
    """Return for each case `NEVER_WRITTEN`, `NONDETERMINISTIC` or 0. `second` had `SECOND_POISON_BYTE`."""
    before, after = (
        np.hstack([np.ascontiguousarray(values).reshape(len(values), -1).view(np.uint8) for values in results])
        for results in (first, second)
    )
    unwritten = (before == POISON_BYTE) & (after == SECOND_POISON_BYTE)
    differs = (before != after) & ~unwritten
    return np.select(
        [differs.any(axis=1), unwritten.any(axis=1)], [MismatchKind.NONDETERMINISTIC, MismatchKind.NEVER_WRITTEN], 0
    )


class MismatchLog:
    """The wrong results of one overload."""

    def __init__(self) -> None:
        #: The kind, the error and the result bits, by the index of the fixed case.
        self._fixed: dict[int, tuple[int, float, int]] = {}
        self._severity = 0

    def add_cases(self, indices: Array | None, kinds: Array, errors: Array, result_bits: Array) -> None:
        """`indices` is None for added inputs."""
        errors = np.where(kinds >= MismatchKind.NAN, np.inf, errors)
        if indices is not None:
            self._fixed.update(zip(indices.tolist(), zip(kinds.tolist(), errors.tolist(), result_bits.tolist())))
        is_large = errors > (_LARGE_ERROR if indices is None else _LARGE_FIXED_ERROR)
        self._severity = max(self._severity, 2 if is_large.any() else int((kinds > MismatchKind.SIGN_OF_ZERO).any()))

    def create_signature(
        self, input_sets: Sequence[InputSet], severity_key: str | None, values_key: str = "values"
    ) -> Signature:
        """The first of `input_sets` is run at every depth. With no `severity_key`, the severity is left out."""
        signature = {"kind": WRONG_RESULTS_KIND}
        if severity_key:
            signature[severity_key] = SEVERITIES[self._severity]
        if any(kind == MismatchKind.NONDETERMINISTIC for kind, _, _ in self._fixed.values()):
            return signature | {values_key: str(MismatchKind.NONDETERMINISTIC)}
        for input_set in input_sets:
            indices = sorted(index for index in self._fixed if input_set.start <= index < input_set.stop)
            if not indices:
                signature[input_set.format_key()] = "0 wrong"
                continue
            kinds, errors, result_bits = map(np.array, zip(*(self._fixed[index] for index in indices)))
            if MismatchKind.WRONG_VALUE in kinds:  # An arbitrary value can be close to the expected one.
                kinds[kinds == MismatchKind.INEXACT] = MismatchKind.WRONG_VALUE
            text = " + ".join(str(MismatchKind(kind)) for kind in np.unique(kinds))
            if input_set is input_sets[0]:
                signature[values_key] = text
            if MismatchKind.INEXACT in kinds:
                text += f"; error {format_error_size(errors[kinds == MismatchKind.INEXACT].max())} ulp"
            checksum = zlib.crc32(np.array([indices, kinds, result_bits], "<u4").tobytes()) >> 16
            signature[input_set.format_key()] = f"{len(indices)} wrong ({checksum:04x}): {text}"
        return signature
