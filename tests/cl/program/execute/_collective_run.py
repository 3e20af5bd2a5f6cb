"""Runs cases of collective functions, many in each kernel, with separate subtests for each case.

The mapping to sub-groups may differ between kernels, but not between dispatches of one kernel with one local size (API
3.2.1). A first dispatch with no active work-item therefore reads it, and the inputs are generated for it.
"""

import functools
import itertools
import zlib
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from piglit_cl.core.errors import Failure, Skip
from piglit_cl.numeric.compare import POISON_BYTE
from piglit_cl.numeric.types import Scalar, get_bits
from piglit_cl.testing.batching import run_batched, split_into_cases
from piglit_cl.testing.work_item_groups import split_into_sub_groups, split_into_work_groups

from ._collective_scenarios import LINEAR_IDS, PRAGMAS

CALLS_PER_KERNEL = 48
#: Each case runs on at least this many work-item groups in each scenario.
MIN_GROUP_COUNT = 14
#: A buffer has a column for each case. A multiple of this many rows aligns each column for any type.
ROW_MULTIPLE = 128
#: Each maps a result to the part that is compared.
COMPARE_BITS, COMPARE_VALUE, COMPARE_TRUTH = get_bits, np.asarray, lambda values: values != 0


@dataclass(frozen=True)
class ValueType:
    scalar: Scalar
    width: int = 1

    def __str__(self):
        return self.scalar.get_vector_name(self.width)

    @property
    def size(self):
        return self.scalar.size * (4 if self.width == 3 else self.width)

    def get_column(self, memory, offset, row_count):
        """Return a view of `memory` with one element, or one row of components, for each work-item."""
        values = memory[offset * row_count : (offset + self.size) * row_count].view(self.scalar.dtype)
        return values if self.width == 1 else values.reshape(row_count, -1)[:, : self.width]


@dataclass(frozen=True)
class CollectiveCase:
    """Consecutive cases with the same name share their subtests."""

    name: str
    #: An expression of `x`, which has the type `operand`, and of `a`, a uint.
    call: str
    operand: ValueType
    result: ValueType
    #: Takes a random generator and a WorkItemGroup. Returns `x`, `a`, the expected result and whether it is defined, by
    #: lane. All but `x` may be one value for all lanes.
    generate_data: object
    to_comparable: object = COMPARE_BITS
    #: OpenCL C functions that `call` uses. It may pass `item`, `local_id`, `shared` (local) and `scratch` (global).
    functions: str = ""

    def check_requirements(self, cl):
        cl.require(features=self.operand.scalar.feature)


def compute_offsets(types):
    return [0, *itertools.accumulate(value_type.size for value_type in types)]


class CollectiveKernel:
    """One kernel that runs several cases. All scenarios share its build."""

    def __init__(self, cl, cases, uses_sub_groups, seed):
        self.cl, self.cases, self.uses_sub_groups, self.seed = cl, cases, uses_sub_groups, seed
        self.input_offsets = compute_offsets(case.operand for case in cases)
        self.output_offsets = compute_offsets(case.result for case in cases)

    def generate_source(self):
        lines = []
        for index, (case, x, out) in enumerate(zip(self.cases, self.input_offsets, self.output_offsets)):
            lines.append(f"""
        {{
            {case.operand} x = ((global const {case.operand} *)(in + {x} * rows))[item];
            uint a = arguments[{index} * rows + item];
            ((global {case.result} *)(out + {out} * rows))[item] = {case.call};
        }}""")
        functions = "".join(dict.fromkeys(case.functions for case in self.cases))
        queries = ("get_sub_group_id()", "get_sub_group_local_id()", "get_max_sub_group_size()")
        mapping = "".join(f"    mapping[{i} * rows + item] = {query};\n" for i, query in enumerate(queries))
        return f"""{PRAGMAS}{functions}
kernel void collect(global const uchar *in, global const uint *arguments, global const int *active,
                    global uchar *out, global uint *mapping, global uint *scratch, uint rows)
{{
    local uint shared[128];{LINEAR_IDS}{mapping if self.uses_sub_groups else ""}
    if (active[item]) {{{"".join(lines)}
    }}
}}
"""

    @functools.cached_property
    def program(self):
        return self.cl.build_once(self.generate_source(), language="2.0")

    def create_zero_inputs(self, row_count):
        """Return zeroed arrays for the operands, the arguments and the active flags."""
        arguments = np.zeros((len(self.cases), row_count), np.uint32)
        return np.zeros(self.input_offsets[-1] * row_count, np.uint8), arguments, np.zeros(row_count, np.int32)

    def launch_kernel(self, ndrange, inputs):
        cl, row_count = self.cl, len(inputs[-1])
        outputs = cl.output(np.uint8, self.output_offsets[-1] * row_count), cl.output(np.uint32, 3 * row_count)
        scratch = cl.output(np.uint32, row_count)
        arguments = (*map(cl.buffer, inputs), *outputs, scratch, np.uint32(row_count))
        cl.launch(self.program, "collect", *arguments, global_size=ndrange.global_size, local_size=ndrange.local_size)
        scratch.read()
        return outputs[0].read(), outputs[1].read().reshape(3, row_count)

    def run_scenario(self, scenario):
        """Return, for each case, the (compared count, error message or None) of each dispatch."""
        rng = np.random.default_rng([self.seed, zlib.crc32(f"{self.cases[0].name} {scenario.name}".encode())])
        return list(zip(*self.iter_dispatch_results(scenario, rng)))

    def iter_dispatch_results(self, scenario, rng):
        pattern_indices = itertools.count()
        for layout in scenario.layouts:
            ndrange = layout.fit_ndrange(self.cl, self.program, "collect")
            row_count = -(-ndrange.work_item_count // ROW_MULTIPLE) * ROW_MULTIPLE
            if self.uses_sub_groups:
                _, mapping = self.launch_kernel(ndrange, self.create_zero_inputs(row_count))
                groups = split_into_sub_groups(ndrange, *mapping)
            else:
                mapping, groups = None, split_into_work_groups(ndrange)
            for _ in range(0, MIN_GROUP_COUNT, len(groups) * len(scenario.layouts)):
                masked_groups = [
                    group.with_active_lanes(scenario.select_lanes(rng, group, pattern_index), pattern_index)
                    for group, pattern_index in zip(groups, pattern_indices)
                ]
                active_groups = [group for group in masked_groups if group.active.any()]
                yield self.run_dispatch(ndrange, row_count, active_groups, mapping, rng)

    def run_dispatch(self, ndrange, row_count, groups, mapping, rng):
        operands, arguments, active = inputs = self.create_zero_inputs(row_count)
        for group in groups:
            active[group.global_ids] = group.active
        expectations = []
        for case, offset, argument in zip(self.cases, self.input_offsets, arguments):
            x = case.operand.get_column(operands, offset, row_count)
            expected = case.result.get_column(np.zeros(case.result.size * row_count, np.uint8), 0, row_count)
            defined = np.zeros(row_count, bool)
            for group in groups:
                ids = group.global_ids
                x[ids], argument[ids], expected[ids], defined[ids] = case.generate_data(rng, group)
            expectations.append((x, argument, expected, defined & (active != 0)))
        out, actual_mapping = self.launch_kernel(ndrange, inputs)
        if self.uses_sub_groups and not np.array_equal(actual_mapping, mapping):
            raise Failure(f"{ndrange}: expected the same mapping to sub-groups in each dispatch, got another")
        return [
            compare_results(case, ndrange, groups, active, case.result.get_column(out, offset, row_count), *expectation)
            for case, offset, expectation in zip(self.cases, self.output_offsets, expectations)
        ]


def compare_results(case, ndrange, groups, active, actual, x, argument, expected, defined):
    def reduce_per_item(flags):
        return flags.reshape(len(active), -1).any(axis=1)

    written = reduce_per_item(np.ascontiguousarray(actual).view(np.uint8) != POISON_BYTE)
    if (inactive_writers := np.flatnonzero(written & (active == 0))).size:
        item = inactive_writers[0]
        return 1, f"{ndrange}: expected no result from the inactive work-item {item}, got {actual[item]}"
    mismatches = reduce_per_item(case.to_comparable(actual) != case.to_comparable(expected))
    if case.to_comparable is COMPARE_TRUTH:
        mismatches |= ~written
    mismatches = np.flatnonzero(mismatches & defined)
    if not mismatches.size:
        return defined.sum(), None
    item = mismatches[0]
    group = next(group for group in groups if item in group.global_ids)
    expected_text = "non-zero" if case.to_comparable is COMPARE_TRUTH and expected[item] else expected[item]
    lanes = "all" if group.active.all() else np.flatnonzero(group.active).tolist()
    return defined.sum(), (
        f"{case.call}: expected {expected_text}, got {actual[item] if written[item] else 'nothing'} in lane "
        f"{group.global_ids.tolist().index(item)} of {group.size} (at most {group.max_size}), with x = {x[item]} and "
        f"a = {argument[item]}; {mismatches.size} of {defined.sum()} results are wrong\n"
        f"{ndrange}; active lanes: {lanes}; x by lane: {str(x[group.global_ids].tolist())[:400]}"
    )


def run_collective_cases(cl, cases, scenarios, *, uses_sub_groups=True):
    """Run a subtest for each case name in each scenario."""
    seed = int(cl.rng.integers(1 << 32))
    cases_by_name = {name: list(named_cases) for name, named_cases in itertools.groupby(cases, lambda case: case.name)}
    batches, call_count = [[]], 0
    for name, named_cases in cases_by_name.items():
        if call_count >= CALLS_PER_KERNEL:
            batches.append([])
            call_count = 0
        batches[-1].append(name)
        with suppress(Skip):
            named_cases[0].check_requirements(cl)
            call_count += len(named_cases)

    def run_subtests(names, scenario):
        def check_case_requirements(name):
            cases_by_name[name][0].check_requirements(cl)
            for layout in scenario.layouts:
                layout.check_requirements(cl)

        def run_batch(batch_names):
            kernel = CollectiveKernel(
                cl, [case for name in batch_names for case in cases_by_name[name]], uses_sub_groups, seed
            )
            return list(zip(kernel.cases, kernel.run_scenario(scenario)))

        def check_case(name, results_by_case, _index):
            results = [result for case, case_results in results_by_case if case.name == name for result in case_results]
            if not any(compared_count for compared_count, _ in results):
                cl.skip("the sub-groups are too small for any result to be defined")
            for _, error_message in results:
                cl.check(not error_message, error_message)

        run_batched(
            cl,
            names,
            run_batch,
            check_case,
            get_name=lambda name: f"{name}, {scenario.name}",
            require=check_case_requirements,
            split=split_into_cases,
        )

    for names, scenario in itertools.product(batches, scenarios):
        run_subtests(names, scenario)
