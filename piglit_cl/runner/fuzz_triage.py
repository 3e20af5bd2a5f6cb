"""Turns the failure of a random kernel into a reduced finding, or attributes it to an earlier one."""

import asyncio
import math
import time
from collections.abc import Awaitable, Iterable
from dataclasses import replace
from functools import partial

from piglit_cl.fuzz.grouping import Finding, classify_failure, find_duplicate
from piglit_cl.fuzz.launch import prepare_kernel
from piglit_cl.fuzz.nodes import Program
from piglit_cl.fuzz.printer import format_program
from piglit_cl.fuzz.program_test import format_program_test
from piglit_cl.fuzz.reducer.constructs import find_constructs, sort_constructs
from piglit_cl.fuzz.reducer.reduction import Reducer
from piglit_cl.fuzz.worker_tests import ProgramTextTest
from piglit_cl.results.model import Outcome, Result, Status
from piglit_cl.runner.fuzz_slot import KernelSlot

#: Seconds before the deadline at which a reduction stops, so that its result can be confirmed.
_CONFIRMATION_SECONDS = 4.0
#: The share of the remaining time for the reduction of a hang, whose failing candidates each take a timeout.
_HANG_TIME_SHARE = 0.25
#: The time to start a worker and its compiler, relative to the time of one kernel.
_RESTART_COST = 6


async def finish_before(deadline: float, work: Awaitable[object]) -> bool:
    """Cancel `work` at `deadline`, a value of `time.monotonic`. Return whether it finished."""
    try:
        await asyncio.wait_for(work, None if deadline == math.inf else deadline - time.monotonic())
    except asyncio.TimeoutError:
        return False
    return True


def restore_findings(results: Iterable[Result]) -> list[Finding]:
    return [
        Finding(result.name, failure_class, frozenset(result.outcome.measured["constructs"]))
        for result in results
        if result.outcome.reproducer and (failure_class := classify_failure(result.outcome))
    ]


class Triage:
    """Of one failure. `findings` is shared with the triages in other slots, and receives a new finding."""

    def __init__(self, slot: KernelSlot, result: Result, program: Program, findings: list[Finding]) -> None:
        failure_class = classify_failure(result.outcome)
        assert failure_class
        self._slot, self._result, self._failure_class, self._findings = slot, result, failure_class, findings
        self._has_failure = partial(slot.has_failure, failure_class)
        failure_cost = _RESTART_COST if result.status in (Status.CRASH, Status.TIMEOUT) else 1
        self._original, self._reducer = program, Reducer(program, self._has_failure, failure_cost)
        self._compared_count = 0
        self._duplicate_of: Finding | None = None
        #: The program for the reproducer, and its outcome.
        self._confirmed = program, result.outcome

    async def create_outcome(self, deadline: float) -> Outcome:
        """Return a finding with its reproducer, or a duplicate. `deadline` is a value of `time.monotonic`."""
        now, reduction_deadline = time.monotonic(), deadline - _CONFIRMATION_SECONDS
        if self._failure_class.kind == "hang":
            reduction_deadline = now + (reduction_deadline - now) * _HANG_TIME_SHARE
        is_complete = await finish_before(reduction_deadline, self._reduce_program())
        if not self._duplicate_of:
            is_confirmed = await finish_before(deadline, self._confirm_reduction())
            # The smallest program failed in a reused worker. A hang had only a short timeout there.
            if not is_confirmed and self._failure_class.kind != "hang":
                self._confirmed, is_complete = (self._reducer.program, self._result.outcome), False
            self._compare_constructs(self._confirmed[0])
        if self._duplicate_of:
            outcome = self._result.outcome.with_prefix(f"duplicate of {self._duplicate_of.name}: ")
            return replace(outcome, measured=outcome.measured | {"duplicate_of": self._duplicate_of.name})
        return self._create_finding(is_complete and self._confirmed[0] is self._reducer.program)

    async def _reduce_program(self) -> None:
        """Another slot may add a finding meanwhile, so the findings are compared before each stage."""
        for stage in (Reducer.remove_statements, Reducer.reduce_structure, Reducer.reduce_expressions):
            new_findings, self._compared_count = self._findings[self._compared_count :], len(self._findings)
            program = self._reducer.program
            self._duplicate_of, program = await find_duplicate(
                program, self._failure_class, new_findings, self._has_failure
            )
            if program is not self._reducer.program:
                self._reducer.history.append(program)
            if not self._duplicate_of:
                await stage(self._reducer)
                self._compare_constructs(self._reducer.program)
            if self._duplicate_of:
                return

    def _compare_constructs(self, program: Program) -> None:
        constructs = find_constructs(program)
        matches = (finding for finding in self._findings if finding.has_same_cause(self._failure_class, constructs))
        self._duplicate_of = next(matches, None)

    async def _confirm_reduction(self) -> None:
        """Run the reproducer's text in a new worker, with the whole timeout. If it passes, try larger programs."""
        history, index = self._reducer.history, len(self._reducer.history) - 1
        while index > 0:
            text = format_program_test(prepare_kernel(history[index]))
            outcome = (await self._slot.run_in_new_worker(self._result.name, ProgramTextTest(text))).outcome
            if classify_failure(outcome) == self._failure_class:
                self._confirmed = history[index], outcome
                return
            index = index * 2 // 3

    def _create_finding(self, is_fully_reduced: bool) -> Outcome:
        (program, outcome), name = self._confirmed, self._result.name
        constructs = find_constructs(program)
        self._findings.append(Finding(name, self._failure_class, constructs))
        kind = (
            f"no result within {self._slot.timeout:g} s"
            if outcome.status is Status.TIMEOUT
            else self._failure_class.kind
        )
        comment = f"{kind.capitalize()}: {', '.join(sort_constructs(constructs)) or 'integer arithmetic'}."
        measured = {
            "constructs": sort_constructs(constructs),
            "original_lines": format_program(self._original).count("\n"),
            "reduced_lines": format_program(program).count("\n"),
            "is_fully_reduced": is_fully_reduced,
        }
        reproducer = format_program_test(prepare_kernel(program), comment)
        return replace(outcome, reproducer=reproducer, measured=self._result.outcome.measured | measured)
