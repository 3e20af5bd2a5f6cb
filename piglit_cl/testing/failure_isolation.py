"""Splits a failed batch recursively, and reports each failure for the smallest batches that show it."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

Batch = TypeVar("Batch")


@dataclass(frozen=True)
class BatchResult(Generic[Batch]):
    #: Keys that identify how the batch ended. A sub-batch explains a failure if they have a key in common.
    failure_keys: frozenset[Hashable] = frozenset()
    #: The batches to run next. Empty if the batch passed or cannot be split.
    sub_batches: Sequence[Batch] = ()
    #: Called if no sub-batch explains the failure. None if there is nothing to report.
    report_failure: Callable[[], object] | None = None


def isolate_failures(
    root: Batch,
    run_batch: Callable[[Batch], BatchResult[Batch]],
    *,
    can_defer: Callable[[Batch], bool] = lambda batch: False,
    is_transitive: bool = True,
) -> None:
    """Run `root` and, depth first, the sub-batches of each result.

    A batch for which `can_defer` is true runs only while a failure of an enclosing batch is unexplained.
    If `is_transitive`, a sub-batch at any depth can explain a failure; otherwise only a direct one can.
    """

    def visit_batch(batch: Batch, outer_keys: frozenset[Hashable]) -> frozenset[Hashable]:
        result = run_batch(batch)
        unexplained_keys = outer_keys | result.failure_keys if result.report_failure else outer_keys
        found_keys: frozenset[Hashable] = frozenset()
        for sub_batch in result.sub_batches:
            if not (can_defer(sub_batch) and unexplained_keys <= found_keys):
                found_keys |= visit_batch(sub_batch, unexplained_keys)
        if result.report_failure and result.failure_keys.isdisjoint(found_keys):
            result.report_failure()
        return result.failure_keys | found_keys if is_transitive else result.failure_keys

    visit_batch(root, frozenset())
