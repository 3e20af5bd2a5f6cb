"""Runs many cases in one program, and attributes a failure of that program to the cases that cause it."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar

from piglit_cl.core.errors import Skip, TestError
from piglit_cl.framework.selection import ReplayRequired, SharingMode
from piglit_cl.results.model import Status
from piglit_cl.testing.failure_isolation import BatchResult, isolate_failures
from piglit_cl.testing.shared_steps import BATCH_PREFIX, SharedFailure

if TYPE_CHECKING:
    from piglit_cl.testing.kernel_fixture import KernelFixture

Case = TypeVar("Case")
Result = TypeVar("Result")
#: The indices of the cases that share a program.
Batch = tuple[int, ...]


def split_in_halves(batch: Batch) -> list[Batch]:
    """Needs the fewest builds when few cases fail."""
    return [batch[: len(batch) // 2], batch[len(batch) // 2 :]]


def split_into_cases(batch: Batch) -> list[Batch]:
    """Needs the fewest builds when most cases fail."""
    return [(index,) for index in batch]


def run_batched(
    cl: "KernelFixture",
    cases: Iterable[Case],
    run: Callable[[list[Case]], Result],
    check: Callable[[Case, Result, int], object],
    *,
    get_name: Callable[[Case], str] = str,
    require: Callable[[Case], object] = lambda case: None,
    split: Callable[[Batch], list[Batch]] = split_in_halves,
    prefix: str = "",
    batch_name: str | None = None,
) -> None:
    """Give each case a subtest named `prefix + get_name(case)`.

    `run(cases)` does the shared work, such as a build, for the cases that `require(case)` does not skip.
    `check(case, result, index)` gets its result, and the index of the case among those that `run` received.

    If `run` fails, crashes, hangs or skips, it is repeated on the parts that `split` returns, down to single cases.
    A batch whose failure status recurs in none of its parts gets a subtest, "FIRST to LAST in one program".
    With `batch_name`, the whole batch always has a subtest of that name. An error of the suite is never split.

    A case that is selected by name stays in its batch, so that it has the same result as in the whole test.
    """
    case_list = list(cases)
    names = [get_name(case) for case in case_list]
    selector = cl._context.selector

    def run_selected_batch(batch_cases: list[Case]) -> Result:
        rng_state = cl.rng.bit_generator.state
        result = run(batch_cases)
        if cl.rng.bit_generator.state != rng_state:  # The omitted batches would have drawn from it too.
            raise ReplayRequired
        return result

    batcher = _Batcher(cl, case_list, names, prefix, run if selector.runs_all else run_selected_batch, split)
    root = tuple(
        index
        for index, case in enumerate(case_list)
        if _is_supported(require, case) and not cl.is_excluded(prefix + names[index])
    )

    def check_batch(batch: Batch) -> None:
        if not batch:
            cl.skip("no case can run")
        batcher.get_result(batch)
        cl.count_check()

    def check_case(index: int) -> None:
        require(case_list[index])
        if index not in root or (len(root) == 1 and batch_name is None):
            check(case_list[index], run([case_list[index]]), 0)
            return
        batch = root
        if selector.mode is SharingMode.ISOLATED and not selector.runs_all:
            batch, selector.has_isolated = (index,), True
        while batcher.needs_split(batch):
            batch = next(part for part in split(batch) if index in part)
        check(case_list[index], batcher.get_result(batch), batch.index(index))

    if batch_name is not None:
        cl.subtest(batch_name, check_batch, root)
    # Batches are reported before their cases, so a restarted worker need not repeat finished batches.
    if selector.runs_all and len(root) > 1 and not cl.has_result(prefix + names[root[0]]):
        batcher.report_failures(root, is_root_reported=batch_name is not None)
    for batch in batcher.iter_batches(root) if selector.filter else ():
        if selector.is_named(name := batcher.format_name(batch)) and not cl.has_result(name):
            cl.subtest(name, check_batch, batch)
    for index, name in enumerate(names):
        cl.subtest(prefix + name, check_case, index)


def _is_supported(require: Callable[[Case], object], case: Case) -> bool:
    with suppress(Skip):
        require(case)
        return True
    return False


class _Batcher(Generic[Case, Result]):
    def __init__(
        self,
        cl: "KernelFixture",
        cases: Sequence[Case],
        names: Sequence[str],
        prefix: str,
        run: Callable[[list[Case]], Result],
        split: Callable[[Batch], list[Batch]],
    ) -> None:
        self._cl, self._cases, self._names, self._prefix, self._run, self._split = cl, cases, names, prefix, run, split
        self._key = BATCH_PREFIX + hashlib.sha256(repr((prefix, names)).encode()).hexdigest()

    def get_result(self, batch: Batch) -> Result:
        return self._cl.run_once(f"{self._key} {batch}", lambda: self._run([self._cases[index] for index in batch]))

    def get_status(self, batch: Batch) -> Status:
        try:
            self.get_result(batch)
        except SharedFailure as failure:
            return failure.outcome.status
        except Skip:
            return Status.SKIP
        except TestError:
            return Status.ERROR
        return Status.PASS

    def iter_batches(self, batch: Batch) -> Iterator[Batch]:
        """Yield `batch` and its parts at any depth, except those of a single case."""
        if len(batch) > 1:
            yield batch
            for part in self._split(batch):
                yield from self.iter_batches(part)

    def format_name(self, batch: Batch) -> str:
        return f"{self._prefix}{self._names[batch[0]]} to {self._names[batch[-1]]} in one program"

    def needs_split(self, batch: Batch) -> bool:
        return len(batch) > 1 and self.get_status(batch) not in (Status.PASS, Status.ERROR)

    def report_failures(self, root: Batch, is_root_reported: bool) -> None:
        """Report each failed batch within `root` whose status recurs in none of its sub-batches."""

        def run_batch(batch: Batch) -> BatchResult[Batch]:
            status = self.get_status(batch)
            if not self.needs_split(batch):
                return BatchResult(frozenset([status]))
            name = self.format_name(batch)
            needs_report = status.is_driver_failure and not (is_root_reported and batch == root)
            report_failure = partial(self._cl.subtest, name, self.get_result, batch) if needs_report else None
            return BatchResult(frozenset([status]), self._split(batch), report_failure)

        isolate_failures(root, run_batch, can_defer=lambda batch: len(batch) == 1)
