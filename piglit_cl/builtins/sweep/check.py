"""Runs one signature's overloads on its cases, and accumulates the comparison results."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Protocol

import numpy as np

from piglit_cl.builtins.shapes import Signature
from piglit_cl.builtins.sweep.cases import (
    BLOCK_SIZE,
    CHUNK_SIZE,
    Cases,
    InputGenerator,
    InputPartition,
    concatenate_cases,
    create_partitions,
    get_literal_cases,
)
from piglit_cl.builtins.sweep.launcher import Outputs, OverloadSelection
from piglit_cl.builtins.sweep.mismatches import (
    SECOND_POISON_BYTE,
    InputSet,
    MismatchKind,
    classify_cases,
    compare_launches,
)
from piglit_cl.builtins.sweep.oracle import ComparisonResult, Oracle, ReferenceBatch, reduce_lanes, select_cases
from piglit_cl.builtins.sweep.prefilter import Prefilter
from piglit_cl.builtins.sweep.reproducer import BuildConfiguration
from piglit_cl.builtins.sweep.statistics import Example, OverloadStatistics
from piglit_cl.builtins.sweep.value_budget import ValueBudget
from piglit_cl.framework.context import TestContext
from piglit_cl.numeric.compare import POISON_BYTE
from piglit_cl.numeric.types import Array, get_bits
from piglit_cl.results.model import Outcome
from piglit_cl.results.value_limit import format_limited_key

#: A device is slow if a full launch would take this fraction of the timeout. Other devices always get the same
#: launches, so a bug that depends on the work-item has a stable signature.
_SLOW_FRACTION = 1 / 4
#: The target duration of a launch on a slow device.
_LAUNCH_SECONDS = 2.0

#: Returns the results, by overload index, of a second launch with SECOND_POISON_BYTE.
RepeatLaunch = Callable[[], dict[int, list[Array]]]


class CaseLauncher(Protocol):
    """Runs overloads on cases: from OpenCL C (`Launcher`), or from a SPIR-V module."""

    last_launch_seconds: float

    def get_max_case_count(self, signature: Signature) -> int: ...

    def run(self, selection: OverloadSelection, args: Sequence[Array], poison_byte: int = ...) -> Outputs: ...


class SignatureCheck:
    def __init__(
        self,
        context: TestContext,
        oracle: Oracle,
        launcher: CaseLauncher,
        selection: OverloadSelection,
        build: BuildConfiguration | None,
    ) -> None:
        self._context, self._oracle, self._launcher, self._selection = context, oracle, launcher, selection
        self._partition = context.partition if isinstance(context.partition, InputPartition) else None
        self._signature, self._overloads = selection.signature, selection.signature.overloads
        self._statistics = {
            index: OverloadStatistics(oracle, self._overloads[index], build) for index in selection.overload_indices
        }
        self._prefilter = Prefilter(oracle) if self._partition and Prefilter.supports_oracle(oracle) else None
        self._launch_size = min(launcher.get_max_case_count(self._signature), CHUNK_SIZE)
        self._seconds_since_failure = 0.0
        #: The index of the next launch's first case among the fixed cases. None for added inputs.
        self._fixed_index: int | None = None

    def run(self) -> dict[int, Outcome]:
        """Run the inputs of seed 0, then those of --seed. Return the outcomes by overload index."""
        settings, partition = self._context.settings, self._partition
        inputs = self._create_generator(partition, seed=0)
        budget = ValueBudget(self._signature, settings.max_values) if settings.max_values else None
        batches: Iterable[Cases] = inputs.iter_batches(settings.depth, partition)
        fixed_batches: list[Cases] = []
        if partition is None:
            batches = fixed_batches = list(batches)
            self._fixed_index = 0
        fixed_count = sum(len(cases[0]) for cases in fixed_batches)
        if budget:
            batches = fixed_batches = budget.select_fixed_cases(fixed_batches, inputs.special_count)
        self._run_batches(batches)
        self._fixed_index = None
        for added_partition, seed in self._iter_added_inputs(inputs):
            batches = self._create_generator(added_partition, seed).iter_batches(settings.depth, added_partition)
            if budget:
                count = added_partition.value_count // self._signature.width if added_partition else fixed_count
                batches = budget.iter_added_cases(batches, count)
            self._run_batches(batches)
        return {
            index: self._create_outcome(index, fixed_batches, inputs.shared_count, budget) for index in self._statistics
        }

    def get_first_example(self, overload_index: int) -> Example | None:
        return self._statistics[overload_index].first_example

    def _create_generator(self, partition: InputPartition | None, seed: int) -> InputGenerator:
        purpose = f"{self._oracle.builtin.key} {self._signature.name} {partition and partition.start}"
        return InputGenerator(self._oracle, self._context.rng(purpose, seed=seed))

    def _iter_added_inputs(self, inputs: InputGenerator) -> Iterator[tuple[InputPartition | None, int]]:
        """Yield each partition and seed after the first. With --max-values, this job has all partitions."""
        settings, partitions = self._context.settings, [self._partition]
        if settings.max_values:
            all_partitions = create_partitions(self._oracle.builtin, settings.depth, settings.stride)
            partitions += (each for each in all_partitions if each.signature == self._selection.signature_index)
        yield from ((partition, 0) for partition in partitions[1:])
        if settings.seed:
            yield from ((partition, settings.seed) for partition in partitions if not inputs.is_exhaustive(partition))

    def _create_outcome(
        self, overload_index: int, fixed_batches: Sequence[Cases], shared_count: int, budget: ValueBudget | None
    ) -> Outcome:
        statistics, is_literal = self._statistics[overload_index], self._overloads[overload_index].literal
        omission = budget.get_omission() if budget and not is_literal else None
        if not statistics.has_failed:
            return statistics.create_outcome(omission)
        input_sets, is_quick = [], self._context.settings.depth == "quick"
        # The default depth can find a higher severity than the quick one, so the two are not compared.
        severity_key, values_key = "quick-severity" if is_quick else "severity", "values"
        if budget and omission:
            severity_key = format_limited_key("severity", is_quick, omission.max_values)
            values_key = format_limited_key("values", is_quick, omission.max_values)
            shared_count = int(np.searchsorted(budget.fixed_indices, shared_count))
        if is_literal:
            args = get_literal_cases(self._oracle.builtin, self._signature)
            input_sets = [InputSet("literals", 0, len(args[0]), args)]
        elif fixed_batches:
            args = concatenate_cases(fixed_batches)
            ranges = {"edges": (0, shared_count), "quick" if is_quick else "default": (shared_count, len(args[0]))}
            input_sets = [InputSet(name, start, stop, args) for name, (start, stop) in ranges.items() if start < stop]
        completed_sets = [input_set for input_set in input_sets if input_set.stop <= statistics.case_count]
        signature = statistics.mismatch_log.create_signature(
            completed_sets, severity_key if len(completed_sets) == len(input_sets) else None, values_key
        )
        return replace(statistics.create_outcome(omission), signature=signature)

    def _run_batches(self, batches: Iterable[Cases]) -> None:
        for remaining in batches:
            while len(remaining[0]):
                if not self._selection.overload_indices:
                    return
                args = select_cases(remaining, slice(self._launch_size))
                remaining = select_cases(remaining, slice(self._launch_size, None))
                self._context.reset_timeout()
                self._check_launch(args)
                if self._fixed_index is not None:
                    self._fixed_index += len(args[0])
                self._limit_launch_time(len(args[0]))

    def _limit_launch_time(self, case_count: int) -> None:
        """Size the next launch from the duration of the last one, which had `case_count` cases."""
        seconds, slow_seconds = self._launcher.last_launch_seconds, self._context.timeout * _SLOW_FRACTION
        self._launch_size = self._launcher.get_max_case_count(self._signature)
        if seconds * self._launch_size / case_count > slow_seconds:
            block_count = math.ceil(case_count / BLOCK_SIZE * _LAUNCH_SECONDS / seconds)
            self._launch_size = min(self._launch_size, block_count * BLOCK_SIZE)
        # A wrong vector builtin can loop for seconds on one value. Scalar overloads continue, to measure the error.
        failed_indices = {
            index
            for index in self._selection.overload_indices
            if self._statistics[index].has_failed and self._overloads[index].width > 1
        }
        self._seconds_since_failure += seconds * bool(failed_indices)
        if self._seconds_since_failure > slow_seconds:
            self._remove_overloads(failed_indices)

    def _remove_overloads(self, overload_indices: set[int]) -> None:
        remaining = tuple(index for index in self._selection.overload_indices if index not in overload_indices)
        self._selection = replace(self._selection, overload_indices=remaining)

    def _check_launch(self, args: Cases) -> None:
        """Overloads whose results are bitwise equal share one comparison."""
        selection = self._selection

        @cache
        def repeat_launch() -> dict[int, list[Array]]:
            self._context.reset_timeout()
            repeated = self._launcher.run(selection, args, SECOND_POISON_BYTE)
            return {index: actuals for indices, actuals in repeated.items() for index in indices}

        literal_indices = {index for index in selection.overload_indices if self._overloads[index].literal}
        outputs: Outputs = {}
        for indices, actuals in self._launcher.run(selection, args).items():
            for index in literal_indices.intersection(indices):
                self._check_literals(index, actuals, repeat_launch)
            if other_indices := tuple(index for index in indices if index not in literal_indices):
                outputs[other_indices] = actuals
        self._remove_overloads(literal_indices)
        for index in self._selection.overload_indices:
            self._statistics[index].case_count += len(args[0])
        for cases in self._select_chunks(args, outputs):
            batch = ReferenceBatch(self._oracle, select_cases(args, cases))
            for indices, actuals in outputs.items():
                batch_actuals = select_cases(actuals, cases)
                comparison = batch.compare_results(batch_actuals, is_complete=self._partition is None)
                self._record_comparison(indices, batch, batch_actuals, comparison, cases, repeat_launch)
        if self._oracle.is_unbounded:
            for indices, actuals in outputs.items():
                self._check_written(indices, _is_filled_with(actuals[0], POISON_BYTE), repeat_launch)

    def _select_chunks(self, args: Cases, outputs: Outputs) -> list[Array | slice]:
        """Return the cases that the oracle must compare, in chunks of at most CHUNK_SIZE."""
        if self._prefilter is None:
            return [slice(start, start + CHUNK_SIZE) for start in range(0, len(args[0]), CHUNK_SIZE)]
        candidates = self._prefilter.select_candidates(args, list(outputs.values()))
        return [candidates[start : start + CHUNK_SIZE] for start in range(0, len(candidates), CHUNK_SIZE)]

    def _record_comparison(
        self,
        overload_indices: Sequence[int],
        batch: ReferenceBatch,
        actuals: Sequence[Array],
        comparison: ComparisonResult,
        cases: Array | slice,
        repeat_launch: RepeatLaunch,
    ) -> None:
        """`cases` selects `batch` from its launch."""
        for index in overload_indices:
            self._statistics[index].add_comparison(batch.args, actuals, comparison)
        if not len(wrong_indices := comparison.wrong_indices):
            return
        kinds, errors, result_bits = classify_cases(batch, actuals, wrong_indices)
        for index in overload_indices:
            log = self._statistics[index].mismatch_log
            if self._fixed_index is None:
                log.add_cases(None, kinds, errors, result_bits)
                continue
            assert isinstance(cases, slice)  # Fixed cases are not prefiltered.
            launch_indices = cases.start + wrong_indices
            repeated_kinds = compare_launches(
                select_cases(actuals, wrong_indices), select_cases(repeat_launch()[index], launch_indices)
            )
            log.add_cases(self._fixed_index + launch_indices, np.maximum(kinds, repeated_kinds), errors, result_bits)

    def _check_literals(self, overload_index: int, outputs: Sequence[Array], repeat_launch: RepeatLaunch) -> None:
        args = get_literal_cases(self._oracle.builtin, self._signature)
        cases = slice(0, len(args[0]))
        batch, actuals = ReferenceBatch(self._oracle, args), select_cases(outputs, cases)
        comparison = batch.compare_results(actuals)
        # The literals are the same for every device, and this device may lack infinity or NaN.
        is_defined = self._oracle.is_defined(args)[comparison.wrong_indices]
        comparison = replace(comparison, wrong_indices=comparison.wrong_indices[is_defined])
        self._statistics[overload_index].case_count += len(args[0])
        self._record_comparison([overload_index], batch, actuals, comparison, cases, repeat_launch)
        if self._oracle.is_unbounded:
            # Outside its range such a function may return any value, so a compiler may remove the store.
            is_finite = np.all([reduce_lanes(np.isfinite(arg)) for arg in args], axis=0)
            is_poison = (_is_filled_with(actuals[0], POISON_BYTE).T & is_finite).T
            self._check_written([overload_index], is_poison, repeat_launch)

    def _check_written(self, overload_indices: Sequence[int], is_poison: Array, repeat_launch: RepeatLaunch) -> None:
        """The poison value can be a legal result. An element that has the poison of both launches was never written."""
        for index in overload_indices if is_poison.any() else ():
            is_unwritten = is_poison & _is_filled_with(repeat_launch()[index][0][: len(is_poison)], SECOND_POISON_BYTE)
            if len(cases := np.flatnonzero(reduce_lanes(is_unwritten, every=False))):
                statistics = self._statistics[index]
                statistics.unwritten_count += len(cases)
                fixed_indices = None if self._fixed_index is None else self._fixed_index + cases
                columns = (np.full(len(cases), value) for value in (MismatchKind.NEVER_WRITTEN, np.inf, 1))
                statistics.mismatch_log.add_cases(fixed_indices, *columns)


def _is_filled_with(values: Array, byte: int) -> Array:
    return get_bits(values) == int.from_bytes(bytes([byte]) * values.itemsize, "little")
