"""Reduces a failing program with few builds, since a build takes far longer than a check by the interpreter."""

import math
import operator
from collections.abc import Awaitable, Callable, Iterable, Iterator
from itertools import accumulate

from piglit_cl.fuzz.nodes import Program
from piglit_cl.fuzz.printer import format_program
from piglit_cl.fuzz.reducer import edits, launch_edits, variable_edits
from piglit_cl.fuzz.reducer.edits import Edit

#: Runs a valid program, and returns whether it has the failure that is being reduced.
FailureCheck = Callable[[Program], Awaitable[bool]]
#: The number of builds for simplifying subexpressions, which rarely removes a line.
_SUBEXPRESSION_BUILD_COUNT = 16
_CERTAIN_RISK = 0.99


class Reducer:
    """Every program that it passes to `has_failure` is valid. Cancellation leaves `history` usable.

    `failure_cost` is the time of a run that fails, relative to one that passes. It is high if a worker must restart.
    """

    def __init__(self, program: Program, has_failure: FailureCheck, failure_cost: float = 1) -> None:
        #: Failing programs, each smaller than the one before.
        self.history = [edits.copy_tree(program)]
        self._has_failure, self._failure_cost = has_failure, failure_cost
        #: Of the edits that lost the failure, and of those that were invalid in this stage.
        self._failed_keys: set[object] = set()
        self._invalid_keys: set[object] = set()
        self._verdicts: dict[object, bool] = {}

    @property
    def program(self) -> Program:
        return self.history[-1]

    async def remove_statements(self) -> None:
        await self._run_pass(list(edits.delete_statements(self.program)))

    async def reduce_structure(self) -> None:
        """Remove control flow, variables, qualifiers and work-items."""
        await self._run_passes(_iter_structural_edits)

    async def reduce_expressions(self) -> None:
        """Simplify subexpressions, and retry the deletions that failed in the larger program."""
        await self._run_passes(edits.simplify_subexpressions, len(self._verdicts) + _SUBEXPRESSION_BUILD_COUNT)
        self._failed_keys -= {edit.key for edit in edits.delete_statements(self.program)}
        await self._run_passes(lambda program, _: (*edits.delete_statements(program), *_iter_variable_edits(program)))

    async def _run_passes(
        self, iter_edits: Callable[[Program, set[object]], Iterable[Edit]], last_build: float = math.inf
    ) -> None:
        """Run passes until every edit is rejected. An invalid edit gets another try if the program has changed."""
        start = None
        while start is not self.program:
            start, self._invalid_keys = self.program, set()
            while len(self._verdicts) < last_build:
                rejected_keys = self._failed_keys | self._invalid_keys
                if not (
                    pending := [
                        each for each in iter_edits(self.program, rejected_keys) if each.key not in rejected_keys
                    ]
                ):
                    break
                await self._run_pass(pending, last_build)

    async def _run_pass(self, pending: list[Edit], last_build: float = math.inf) -> None:
        """Apply as many edits as keep the failure.

        This is probabilistic delta debugging: each trial has the edits with the highest expected gain, and a trial
        that loses the failure raises the risk of its edits by Bayes' rule.
        """
        base, applied = self.program, list[Edit]()
        risks = {edit: edit.risk for edit in pending}
        while risks and len(self._verdicts) < last_build:
            selected = _select_trial(risks, self._failure_cost)
            trial = edits.select_valid_edits(base, applied, selected)
            self._invalid_keys |= {edit.key for edit in selected if edit not in trial}
            if trial and await self._try_candidate(edits.apply_edits(base, [*applied, *trial])):
                applied += trial
                trial = []
            loss_probability = 1 - math.prod(1 - risks[edit] for edit in trial)
            for edit in selected:
                risk = risks.pop(edit)
                if edit in trial and risk / loss_probability < _CERTAIN_RISK:
                    risks[edit] = risk / loss_probability
                elif edit in trial:
                    self._failed_keys.add(edit.key)
        if self.program is base:  # An edit without effect must not be offered again.
            self._invalid_keys |= {edit.key for edit in applied}

    async def _try_candidate(self, candidate: Program) -> bool:
        identity = _get_program_key(candidate)
        if identity == _get_program_key(self.program):
            return True
        if identity not in self._verdicts:
            self._verdicts[identity] = await self._has_failure(candidate)
        if self._verdicts[identity]:
            self.history.append(candidate)
        return self._verdicts[identity]


def _get_program_key(program: Program) -> object:
    return format_program(program), program.ndrange, tuple(argument.values for argument in program.arguments)


def _iter_variable_edits(program: Program) -> Iterator[Edit]:
    yield from variable_edits.inline_functions(program)
    yield from variable_edits.inline_variables(program)
    yield from variable_edits.merge_declarations(program)
    yield from variable_edits.flatten_variables(program)


def _iter_structural_edits(program: Program, rejected_keys: set[object]) -> Iterator[Edit]:
    yield from _iter_variable_edits(program)
    yield from edits.unwrap_statements(program, rejected_keys)
    yield from edits.delete_statements(program)
    yield from edits.replace_expressions(program, rejected_keys)
    yield from launch_edits.remove_attributes(program)
    yield from launch_edits.simplify_inputs(program)
    yield from edits.select_alternative(launch_edits.list_ndrange_edits(program), rejected_keys)


def _select_trial(risks: dict[Edit, float], failure_cost: float) -> list[Edit]:
    """Return the safest edits, as many as maximize the expected number of accepted edits per unit of time."""
    ordered = sorted(risks, key=risks.__getitem__)
    probabilities = accumulate((1 - risks[edit] for edit in ordered), operator.mul)
    gains = [count * p / (1 + p * (failure_cost - 1)) for count, p in enumerate(probabilities, 1)]
    return ordered[: gains.index(max(gains)) + 1]
