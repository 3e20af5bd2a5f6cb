"""Runs the modules of an instruction on the inputs of a builtin sweep."""

import time
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np

from piglit_cl.builtins.builtin import Builtin
from piglit_cl.builtins.conditions import Conditions, require_strict_options
from piglit_cl.builtins.shapes import Signature
from piglit_cl.builtins.sweep.cases import InputPartition
from piglit_cl.builtins.sweep.check import SignatureCheck
from piglit_cl.builtins.sweep.heap import configure_heap
from piglit_cl.builtins.sweep.launcher import OverloadSelection, read_macros
from piglit_cl.builtins.sweep.oracle import Oracle
from piglit_cl.builtins.sweep.statistics import Example
from piglit_cl.core.failure import FailureDetail, Phase
from piglit_cl.framework.context import TestContext
from piglit_cl.opencl.objects import Program
from piglit_cl.opencl.tracing import Tracer, get_tracer
from piglit_cl.results.model import Outcome, Status
from piglit_cl.spirv.environment import Environment, submit_module
from piglit_cl.spirv.launcher import ModuleLauncher
from piglit_cl.spirv.source import list_module_features


def get_module_key(directory: str, signature: Signature) -> str:
    return f"{directory}/{'_'.join(list_module_features(signature.features)) or 'base'}"


class SpirvSweep:
    def __init__(self, context: TestContext, builtin: Builtin, directory: str) -> None:
        self._context, self._builtin, self._directory = context, builtin, directory
        self._options = context.settings.add_build_options(builtin.options)
        self._programs: dict[str, Program] = {}
        self._build_outcomes: dict[str, Outcome] = {}
        self._macros: dict[str, int] = {}

    @np.errstate(all="ignore")
    def run(self) -> None:
        configure_heap()
        context, partition = self._context, self._context.partition
        activity = FailureDetail(subject=self._builtin.name, section=self._builtin.citation)
        with context.describe_activity(activity):
            for signature_index, signature in enumerate(self._builtin.signatures):
                indices = [index for index, each in enumerate(signature.overloads) if context.is_pending(each.name)]
                if indices and not (isinstance(partition, InputPartition) and partition.signature != signature_index):
                    self._run_selection(OverloadSelection(signature_index, signature, tuple(indices)))

    def _run_selection(self, selection: OverloadSelection) -> None:
        """If the overloads crash or fail in a launch, run each of them alone."""
        context, signature = self._context, selection.signature
        outcome = context.run_and_classify(partial(require_strict_options, signature, "", self._options))
        if outcome.status is Status.PASS:
            outcome = self._build_module(get_module_key(self._directory, signature))
        if outcome.status is Status.PASS:
            names = selection.names
            key = signature.name if len(names) > 1 else f"{names[0]} alone"
            outcome = self._run_step(key, Phase.LAUNCH, partial(self._check_selection, selection))
            if outcome.status.is_driver_failure and len(names) > 1:
                self._isolate_failure(selection, outcome)
        for name in selection.names:
            context.report_subtest(name, outcome)

    def _isolate_failure(self, selection: OverloadSelection, outcome: Outcome) -> None:
        for index in selection.overload_indices:
            self._run_selection(replace(selection, overload_indices=(index,)))
        names = [overload.name for overload in selection.signature.overloads]
        if outcome.status not in map(self._context.get_subtest_status, names):
            self._context.set_test_outcome(outcome.with_prefix(f"no form of {names[0]} does this alone: "))

    def _run_step(self, key: str, phase: Phase, body: Callable[[], None]) -> Outcome:
        activity = FailureDetail(phase=phase)
        with self._context.describe_activity(activity):
            return self._context.run_shared_step(key, body).with_defaults(activity)

    def _build_module(self, key: str) -> Outcome:
        if key not in self._build_outcomes:
            self._build_outcomes[key] = self._run_step(f"building {key}", Phase.BUILD, partial(self._load_program, key))
        return self._build_outcomes[key]

    def _load_program(self, key: str) -> None:
        context = self._context
        source = submit_module(context, Environment.from_context(context).load_module(key))
        self._programs[key] = context.build(source, self._options)
        self._macros = self._macros or read_macros(context.session, self._builtin.macros, "")

    def _check_selection(self, selection: OverloadSelection) -> None:
        context, signature = self._context, selection.signature
        conditions = Conditions.from_signature(signature, self._options, context.device)
        oracle = Oracle(self._builtin, replace(conditions, macros=self._macros))
        program = self._programs[get_module_key(self._directory, signature)]
        launcher = ModuleLauncher(context.session, program, signature, pads_cases=not context.settings.max_values)
        check = SignatureCheck(context, oracle, launcher, selection, None)
        for index, outcome in check.run().items():
            name, example = signature.overloads[index].name, check.get_first_example(index)
            if example and type(get_tracer()) is not Tracer:
                context.subtest(name, partial(self._trace_failure, program, signature, index, example, outcome))
            context.report_subtest(name, outcome)

    def _trace_failure(
        self, program: Program, signature: Signature, index: int, example: Example, outcome: Outcome
    ) -> Outcome:
        """With its own subtest, queue and kernel object, the reproducer has none of the sweep's launches."""
        session = copy(self._context.session)
        session.queue = session._create_queue()
        ModuleLauncher(session, program, signature).trace_mismatch(index, *example)
        return replace(outcome, detail=outcome.detail and replace(outcome.detail, raised_at=time.monotonic_ns()))
