"""One wrong lane of a result, and the bit patterns that are legal in that lane."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from piglit_cl.builtins.sweep.oracle import Oracle, select_cases
from piglit_cl.numeric.acceptance import Acceptance
from piglit_cl.numeric.compare import POISON_BYTE
from piglit_cl.numeric.types import Array, get_bits, get_scalar_type


@dataclass(frozen=True)
class LaneMismatch:
    oracle: Oracle
    #: The case's index in its batch, and its arguments as arrays of one row.
    case: int
    args: list[Array]
    result: int
    lane: int
    actual: Any
    #: The primary reference first, then those for alternative references and flushed arguments.
    acceptances: list[Acceptance]

    @property
    def expected(self) -> Any:
        return self.acceptances[0].get_nominal_value().flat[self.lane]

    @property
    def is_poison(self) -> bool:
        return set(self.actual.tobytes()) == {POISON_BYTE} and self.actual.itemsize > 1

    def accept_values(self, candidates: Array) -> Array:
        """Return a mask of the `candidates` that are legal in the lane."""
        shaped = candidates[:, None] if self.oracle.results[self.result].lanes else candidates
        is_accepted = self.oracle.is_unconstrained(self.result, self.args, shaped)
        for acceptance in self.acceptances:
            is_accepted = is_accepted | acceptance.accept_values(shaped)
        return is_accepted.reshape(len(candidates), -1)[:, self.lane]

    def find_legal_bit_ranges(self) -> list[tuple[int, int]]:
        """Return inclusive ranges, found by querying the oracle so that a reproducer always agrees with it."""
        scalar = get_scalar_type(self.actual.dtype)
        seeds = {int(get_bits(acceptance.get_nominal_value()).flat[self.lane]) for acceptance in self.acceptances}
        if not scalar.is_float:
            return [(seed, seed) for seed in sorted(seeds)]

        def accept_values(patterns: list[int]) -> list[bool]:
            return self.accept_values(np.array(patterns, scalar.unsigned.dtype).view(scalar.dtype)).tolist()

        sign, infinity = 1 << scalar.bits - 1, int(get_bits(np.array(np.inf, scalar.dtype)))
        ends = (0, 1, infinity, infinity | scalar.quiet_bit)
        seeds |= {seed | scalar.quiet_bit for seed in seeds if seed % sign > infinity}
        ordered = sorted(seeds | {base + end for base in (0, sign) for end in ends})
        ranges: list[tuple[int, int]] = []
        for seed, legal in zip(ordered, accept_values(ordered)):
            if legal and not (ranges and seed <= ranges[-1][1]):
                base = seed & sign
                limits = (infinity + 1, sign - 1) if seed - base > infinity else (0, infinity)
                low, high = (_find_last_accepted(accept_values, seed, base + limit) for limit in limits)
                ranges.append((low, high))
        return ranges


def _find_last_accepted(accept_values: Callable[[list[int]], list[bool]], start: int, limit: int) -> int:
    """Return the last accepted pattern from `start` toward `limit`, by exponential search."""
    direction = 1 if limit > start else -1
    while start != limit:
        distance = abs(limit - start)
        offsets = sorted(
            {*(1 << n for n in range(distance.bit_length())), *(-(-distance * n // 64) for n in range(1, 65))}
        )
        accepted_flags = [*accept_values([start + direction * offset for offset in offsets]), False]
        if (first_rejected := accepted_flags.index(False)) < len(offsets):
            limit = start + direction * (offsets[first_rejected] - 1)
        start += direction * offsets[first_rejected - 1] if first_rejected else 0
    return start


def find_lane_mismatch(oracle: Oracle, args: Sequence[Array], actuals: Sequence[Array], case: int) -> LaneMismatch:
    case_args = select_cases(args, slice(case, case + 1))
    # Two results can each be legal under a different flush, but not together. The second pass allows no flush.
    for argument_sets in (
        [case_args, *(variant for _, variant in oracle.iter_flushed_arguments(case_args))],
        [case_args],
    ):
        for result, actual in enumerate(actuals):
            acceptances = [
                oracle.create_acceptance(result, reference, variant, True)
                for variant in argument_sets
                for reference in oracle.get_references(result)
            ]
            for lane, value in enumerate(actual[case : case + 1].ravel()):
                mismatch = LaneMismatch(oracle, case, case_args, result, lane, value, acceptances)
                if not mismatch.accept_values(np.array([value]))[0]:
                    return mismatch
    raise RuntimeError("the oracle rejected a case, but accepts each of its lanes")
