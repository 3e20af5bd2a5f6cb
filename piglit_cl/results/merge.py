"""Combines results of one test: its partitions, or a failure and the attempt to confirm it."""

import math
from dataclasses import replace
from typing import Any

from piglit_cl.results.model import Outcome, Result, Status
from piglit_cl.results.severity import WRONG_RESULTS_KIND, rank_signature

_MAX_OUTPUT = 1 << 18


def merge_partition_results(first: Result, second: Result) -> Result:
    subtests = dict(first.subtests)
    for name, outcome in second.subtests.items():
        subtests[name] = merge_outcomes(subtests[name], outcome) if name in subtests else outcome
    return replace(
        first,
        outcome=merge_outcomes(first.outcome, second.outcome),
        subtests=subtests,
        out=(first.out + second.out)[:_MAX_OUTPUT],
        err=(first.err + second.err)[:_MAX_OUTPUT],
        returncode=first.returncode or second.returncode,
        covered=sorted({*first.covered, *second.covered}),
        start=min(first.start, second.start),
        end=max(first.end, second.end),
    )


def merge_outcomes(first: Outcome, second: Outcome) -> Outcome:
    """The worse one, with the counts of both and the larger error."""
    measured: dict[str, Any] = {}
    for part in sorted((second.measured, first.measured), key=lambda m: float(m.get("worst_ulp", -1))):
        measured |= part
    if "values" in measured:
        measured["values"] = first.measured.get("values", 0) + second.measured.get("values", 0)
    if "curve" in measured:
        measured["curve"] = merge_curves(first.measured.get("curve", []) + second.measured.get("curve", []))
    worse = max(first, second, key=lambda outcome: (outcome.status, rank_signature(outcome.signature)))
    signature = worse.signature
    if first.signature.get("kind") == signature.get("kind") == WRONG_RESULTS_KIND:
        # The first partition has the keys of the fixed inputs.
        signature = first.signature | signature
    return replace(worse, measured=measured, signature=signature)


def merge_curves(points: list[list[float]]) -> list[list[float]]:
    """[x, ulp] in the order of x, with the worst for each x. +0 and -0 are separate points."""
    worst = {(x, math.copysign(1, x)): [x, ulp] for x, ulp in sorted(points, key=lambda point: point[1])}
    return [worst[key] for key in sorted(worst)]


def merge_retry_result(reused: Result, fresh: Result) -> Result:
    """The fresh worker's result, but what failed only in the reused worker is flaky."""

    def merge_attempts(before: Outcome | None, after: Outcome) -> Outcome:
        if before is not None and before.status is after.status is Status.TIMEOUT:
            return before  # The retry had a shorter timeout.
        if before is None or not before.status.is_driver_failure or after.status.is_worse_than_pass:
            return after
        prefix = f"{before.status.value} in a reused worker, and not in a fresh one: "
        return replace(before.with_prefix(prefix), status=Status.FLAKY)

    subtests = {name: merge_attempts(reused.subtests.get(name), after) for name, after in fresh.subtests.items()}
    for name, before in reused.subtests.items():
        if name not in subtests and before.status.is_driver_failure:
            subtests[name] = merge_attempts(before, Outcome(Status.NOTRUN))
    result = replace(fresh, outcome=merge_attempts(reused.outcome, fresh.outcome), subtests=subtests)
    if any(outcome.status is Status.FLAKY for _, outcome in result.iter_leaf_outcomes()):
        result.out, result.err = reused.out + fresh.out, reused.err + fresh.err
    return replace(result, start=reused.start)
