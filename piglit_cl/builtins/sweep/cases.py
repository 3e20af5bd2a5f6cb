"""The inputs of a sweep. A set of cases is one array per argument, with a row per case."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from piglit_cl.builtins.builtin import Builtin
from piglit_cl.builtins.conditions import Conditions
from piglit_cl.builtins.shapes import LITERALS, Operand, Signature
from piglit_cl.builtins.sweep.oracle import Oracle, reduce_lanes, select_cases
from piglit_cl.core.errors import TestError
from piglit_cl.numeric import inputs
from piglit_cl.numeric.types import DOUBLE, Array, Scalar, mark_run_starts

Cases = list[Array]
Source = Callable[[Scalar, Generator, int], Array]

#: A multiple of every vector width.
BLOCK_SIZE = 48
#: Cases per launch. Below 2**16, since PoCL compiles a kernel again for a larger grid.
CHUNK_SIZE = 1024 * BLOCK_SIZE
#: Random values per signature at each depth: for double, and for all other types.
COUNTS = {
    "quick": (2**8, 2**10),
    "default": (2**14, 2**16),
    "deep": (2**18, 2**22),
    "exhaustive": (2**22, 2**28),
}
_PARTITION_SIZES = (2**19, 2**26)
#: The argument bytes in one batch of a partition.
_BATCH_BYTES = 12 << 20
#: The number of special values per argument in the cross product, by argument count.
_CROSSED_VALUE_COUNTS = {1: None, 2: None, 3: 26, 4: 12}
#: The number of attempts to find other arguments with which a value is defined.
_MAX_ATTEMPTS = 8


@dataclass(frozen=True)
class InputPartition:
    """A range of one signature's inputs beyond the default depth."""

    signature: int
    start: int
    stop: int
    #: If true, `start` and `stop` are bit patterns; otherwise they count random values.
    in_order: bool
    #: One of every `stride` consecutive bit patterns is tested.
    stride: int = 1

    @property
    def value_count(self) -> int:
        return (self.stop - self.start) // self.stride


def _select_by_type(signature: Signature, pair: tuple[int, int]) -> int:
    return pair[DOUBLE not in (signature.type, signature.results[0].scalar)]


def _get_domain_bits(signature: Signature) -> int | None:
    """Return log2 of the domain's size, or None if the domain cannot be enumerated."""
    args = signature.args
    if signature.shape == "store":
        return args[0].scalar.bits
    if any(arg.lanes > 1 or arg.limit for arg in args):
        return None
    return sum(arg.scalar.bits for arg in args)


def _has_small_domain(signature: Signature) -> bool:
    return (_get_domain_bits(signature) or 99) <= 16


def create_partitions(builtin: Builtin, depth: str, stride: int = 1) -> Iterator[InputPartition]:
    for index, signature in enumerate(builtin.signatures):
        unary = sum(not arg.limit for arg in signature.args) == 1
        in_order = depth == "exhaustive" and unary and _get_domain_bits(signature) == 32
        first = 0 if in_order else _select_by_type(signature, COUNTS["default"])
        last = 2**32 if in_order else _select_by_type(signature, COUNTS[depth])
        step = _PARTITION_SIZES[1] * min(stride, 4) if in_order else _select_by_type(signature, _PARTITION_SIZES)
        for start in range(first, 0 if _has_small_domain(signature) else last, step):
            yield InputPartition(index, start, min(start + step, last), in_order, stride if in_order else 1)


def get_operand_specials(operand: Operand) -> Array:
    if not operand.limit:
        return inputs.get_special_values(operand.scalar)
    last = operand.limit - 1
    ends = {0, 1, 2, last // 2 - 1, last // 2, last // 2 + 1, last - 1, last}
    return np.array(sorted(ends & set(range(operand.limit))), operand.scalar.dtype)


def _compute_cross_product(columns: Sequence[Array], slowest: Sequence[bool]) -> Cases:
    order = sorted(range(len(columns)), key=lambda index: not slowest[index])
    grids = np.meshgrid(*(np.arange(len(columns[index])) for index in order), indexing="ij")
    return [column[grids[order.index(index)].ravel()] for index, column in enumerate(columns)]


def get_literal_cases(builtin: Builtin, signature: Signature) -> Cases:
    """Return the edge cases that a generated file has as literals. They are independent of device and seed."""
    conditions = Conditions.from_signature(signature, builtin.options)
    cases = _compute_cross_product(
        [get_operand_specials(arg)[:14] for arg in signature.args], [False] * len(signature.args)
    )
    with np.errstate(all="ignore"):
        cases = select_cases(cases, Oracle(builtin, conditions).is_defined(cases))
        if builtin.defined_for_literals:
            cases = select_cases(cases, builtin.defined_for_literals(conditions, *cases))
        prescribed = builtin.checks[0].prescribed
        if prescribed and np.count_nonzero(mask := reduce_lanes(prescribed(conditions, *cases))) >= LITERALS:
            cases = select_cases(cases, mask)
    # An irrational step spreads the selected cases over the cross product.
    return select_cases(cases, (np.arange(1, LITERALS + 1) * 0.618034 % 1 * len(cases[0])).astype(int))


class InputGenerator:
    """Generates only defined cases, in whole blocks within which the uniform arguments are constant."""

    def __init__(self, oracle: Oracle, rng: Generator) -> None:
        self._oracle, self._rng = oracle, rng
        self._signature = oracle.conditions.signature
        self._args = self._signature.args
        #: Set by `iter_batches`: the number of leading cases that are the same at every depth.
        self.shared_count = 0
        #: Set by `iter_batches`: the number of leading cases that have special values.
        self.special_count = 0

    def is_exhaustive(self, partition: InputPartition | None) -> bool:
        """Whether the batches enumerate their values, so that another seed adds none."""
        return partition.in_order if partition else _has_small_domain(self._signature)

    def iter_batches(self, depth: str, partition: InputPartition | None) -> Iterator[Cases]:
        """Yield the cases of `partition`, or if it is None the special values and then the other fixed cases."""
        if partition is None:
            count = min(_select_by_type(self._signature, COUNTS[name]) for name in (depth, "default"))
            edges = self._iter_edge_cases()
            yield (specials := next(edges))
            whole_domain = [self._enumerate_domain()] if _has_small_domain(self._signature) else []
            # Generated at every depth, so that the remaining edge cases get the same random values at each.
            by_lane = [*self._iter_boundaries_per_lane(), *self._iter_single_lane_products()]
            shared = [*edges, *whole_domain]
            self.shared_count = sum(len(cases[0]) for cases in [specials, *shared])
            random_cases = () if whole_domain else self._iter_random_cases(count)
            yield concatenate_cases([*shared, *(by_lane if depth != "quick" else ()), *random_cases])
        elif partition.in_order:
            block_values = BLOCK_SIZE * self._args[0].values_per_case
            step = _BATCH_BYTES // 4 // block_values * block_values
            offsets = inputs.generate_strided_patterns(self._args[0].scalar, step, partition.stride)
            for start in range(partition.start, partition.stop, step * partition.stride):
                values = offsets[: (partition.stop - start) // partition.stride] + offsets.dtype.type(start)
                yield self._finalize_cases(self._generate_with_argument(values.view(self._args[0].scalar.dtype)))
        else:
            yield from _merge_batches(self._iter_random_cases(partition.stop - partition.start))

    def _iter_edge_cases(self) -> Iterator[Cases]:
        args = self._args
        if any(arg.lanes > 1 for arg in args):
            special_sets: Iterable[Cases] = self._iter_special_vectors()
        else:
            columns = [get_operand_specials(arg)[: _CROSSED_VALUE_COUNTS[len(args)]] for arg in args]
            special_sets = [_compute_cross_product(columns, [arg.uniform for arg in args])]
        # Each set draws its random values only when it is requested. Baseline records depend on that order.
        for cases in map(self._finalize_cases, special_sets):
            self.special_count += len(cases[0])
            yield cases
        for generate_hard_cases in self._oracle.builtin.hard_cases:
            yield self._finalize_cases(
                self._copy_uniform_arguments(generate_hard_cases(self._oracle.conditions, self._rng))
            )
        for index, arg in enumerate(args):
            if not arg.limit and not arg.uniform:
                cases = self._generate_with_argument(inputs.sample_binades(arg.scalar, self._rng), index)
                yield self._finalize_cases(self._copy_uniform_arguments(cases))

    def _iter_boundaries_per_lane(self) -> Iterator[Cases]:
        """Yield each argument's boundary values in every lane of every width, and a uniform argument's binades."""
        repeats = BLOCK_SIZE if any(arg.uniform for arg in self._args) else 16
        for index, arg in enumerate(self._args):
            if arg.uniform and arg.limit:
                values = np.arange(arg.limit)
            elif arg.limit:
                continue
            else:
                values = inputs.get_boundary_values(arg.scalar)
                if arg.uniform:
                    values = np.concatenate([values, inputs.sample_binades(arg.scalar, self._rng, with_ends=False)])
            cases = self._find_defined_cases(values, index)
            yield self._pad_to_blocks([np.repeat(c, -(-repeats // arg.values_per_case), axis=0) for c in cases])

    def _iter_single_lane_products(self) -> Iterator[Cases]:
        """For whole-vector cases, yield the cross product of special values in one lane, with midrange other lanes."""
        lanes = min(arg.lanes for arg in self._args)
        if lanes > 1 and len(self._args) > 1:
            columns = [get_operand_specials(arg)[: _CROSSED_VALUE_COUNTS[len(self._args) + 1]] for arg in self._args]
            crossed = _compute_cross_product(columns, [False] * len(columns))
            cases = self._generate_cases(len(crossed[0]), inputs.generate_midrange_values)
            rows = np.arange(len(crossed[0]))
            for values, column in zip(cases, crossed):
                values[rows, rows % lanes] = column
            yield self._finalize_cases(cases)

    def _find_defined_cases(self, values: Array, index: int) -> Cases:
        """Return for each of `values` a defined case with that value as argument `index`, if one is found."""
        defined_sets = []
        attempt_count = _MAX_ATTEMPTS if len(self._args) > 1 else 1
        for source in (inputs.generate_midrange_values, inputs.generate_random_values) * attempt_count:
            cases = self._generate_cases(len(values), source)
            cases[index] = np.repeat(values, self._args[index].values_per_case).reshape(cases[index].shape)
            defined = self._oracle.is_defined(cases := self._cast_arguments(cases))
            defined_sets.append(select_cases(cases, defined))
            if not len(values := values[~defined]):
                break
        return concatenate_cases(defined_sets)

    def _iter_special_vectors(self) -> Iterator[Cases]:
        """Yield each special value in all lanes and in each single lane, then random mixes of special values."""
        for index, arg in enumerate(self._args):
            if not arg.limit:
                values = get_operand_specials(arg)
                yield self._generate_with_argument(np.repeat(values, arg.values_per_case), index)
                lanes = min(arg.values_per_case, 16)
                cases = self._generate_cases(len(values) * lanes, inputs.generate_midrange_values)
                rows = np.arange(len(cases[0]))
                cases[index].reshape(len(rows), -1)[rows, rows % lanes] = np.repeat(values, lanes)
                yield cases
        for value_count in (2, 8, None):
            yield [
                self._rng.choice(get_operand_specials(arg)[:value_count], arg.get_shape(10 * BLOCK_SIZE))
                for arg in self._args
            ]

    def _generate_with_argument(self, values: Array, index: int = 0) -> Cases:
        """Return random cases in which argument `index` takes `values` in order."""
        count = -(-len(values) // self._args[index].values_per_case)
        cases = self._generate_cases(count, inputs.generate_random_values) if len(self._args) > 1 else [values]
        shape = self._args[index].get_shape(count)
        cases[index] = values.reshape(shape) if values.size == math.prod(shape) else np.resize(values, shape)
        return cases

    def _enumerate_domain(self) -> Cases:
        if self._signature.shape == "store":
            return self._finalize_cases(self._generate_with_argument(inputs.enumerate_values(self._args[0].scalar)))
        columns = [inputs.enumerate_values(arg.scalar) for arg in self._args]
        return self._finalize_cases(_compute_cross_product(columns, [arg.uniform for arg in self._args]))

    def _generate_cases(self, count: int, source: Source) -> Cases:
        return [
            self._rng.integers(0, arg.limit, count, arg.scalar.dtype)
            if arg.limit
            else source(arg.scalar, self._rng, count * arg.values_per_case).reshape(arg.get_shape(count))
            for arg in self._args
        ]

    def _iter_random_cases(self, value_count: int) -> Iterator[Cases]:
        """Yield cases until `value_count` values are defined. Half of the cases have only midrange arguments."""
        remaining_count, empty_draw_count = -(-value_count // self._signature.width), 0
        while remaining_count > 0:
            count = min(CHUNK_SIZE, max(remaining_count, 20 * BLOCK_SIZE)) // (2 * BLOCK_SIZE) * BLOCK_SIZE + BLOCK_SIZE
            sources = (inputs.generate_midrange_values, inputs.generate_random_bits)
            cases = concatenate_cases([self._generate_cases(count, source) for source in sources])
            cases = self._copy_uniform_arguments(cases)
            if prepare := self._oracle.builtin.prepare:
                cases = self._cast_arguments(prepare(self._oracle.conditions, *cases))
            cases = select_cases(cases, self._oracle.is_defined(cases))
            remaining_count -= len(cases[0])
            if (empty_draw_count := 0 if len(cases[0]) else empty_draw_count + 1) > 100:
                raise TestError(f"{self._oracle.builtin.key}: no random input is defined for {self._signature.name}")
            yield self._pad_to_blocks(cases)

    def _cast_arguments(self, cases: Sequence[Array]) -> Cases:
        typed = zip(self._args, cases, strict=True)
        return [
            np.asarray(values).astype(arg.scalar.dtype, copy=False).reshape(arg.get_shape(len(values)))
            for arg, values in typed
        ]

    def _copy_uniform_arguments(self, cases: Sequence[Array]) -> Cases:
        """Copy the uniform arguments of each block's first case to its other cases."""
        if not any(arg.uniform for arg in self._args):
            return self._cast_arguments(cases)
        first = np.arange(len(cases[0])) // BLOCK_SIZE * BLOCK_SIZE
        return [
            values[first] if arg.uniform else values for arg, values in zip(self._args, self._cast_arguments(cases))
        ]

    def _finalize_cases(self, cases: Sequence[Array]) -> Cases:
        typed = self._cast_arguments(cases)
        defined = self._oracle.is_defined(typed)
        return self._pad_to_blocks(typed if defined.all() else select_cases(typed, defined))

    def _pad_to_blocks(self, cases: Cases) -> Cases:
        """Pad each run of equal uniform arguments to whole blocks, by repeating its cases."""
        count = len(cases[0])
        if not any(arg.uniform for arg in self._args):
            return (
                concatenate_cases([cases, select_cases(cases, np.arange(-count % BLOCK_SIZE) % count)])
                if count % BLOCK_SIZE
                else cases
            )
        starts = np.flatnonzero(mark_run_starts([values for arg, values in zip(self._args, cases) if arg.uniform]))
        lengths = np.diff(starts, append=count)
        padded = -(-lengths // BLOCK_SIZE) * BLOCK_SIZE
        if padded.sum() == count:
            return cases
        position = np.arange(padded.sum()) - np.repeat(np.cumsum(padded) - padded, padded)
        return select_cases(cases, np.repeat(starts, padded) + position % np.repeat(lengths, padded))


def concatenate_cases(sets: Sequence[Cases]) -> Cases:
    return [np.concatenate(columns) for columns in zip(*sets)]


def _merge_batches(sets: Iterable[Cases]) -> Iterator[Cases]:
    pending: list[Cases] = []
    for cases in sets:
        pending.append(cases)
        if sum(column.nbytes for case_set in pending for column in case_set) >= _BATCH_BYTES:
            yield concatenate_cases(pending)
            pending = []
    if pending:
        yield concatenate_cases(pending)
