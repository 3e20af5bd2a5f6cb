"""Runs a generated file: all overloads in one kernel, which is split only if it fails."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from piglit_cl.builtins.builtin import Builtin
from piglit_cl.builtins.conditions import Conditions, require_strict_options
from piglit_cl.builtins.shapes import Signature
from piglit_cl.builtins.sweep.cases import InputPartition
from piglit_cl.builtins.sweep.check import SignatureCheck
from piglit_cl.builtins.sweep.heap import configure_heap
from piglit_cl.builtins.sweep.launcher import Launcher, OverloadSelection, read_macros
from piglit_cl.builtins.sweep.oracle import Oracle
from piglit_cl.builtins.sweep.render import KernelParameters, find_file_row
from piglit_cl.builtins.sweep.reproducer import BuildConfiguration
from piglit_cl.builtins.sweep.sweep_file import SweepFile
from piglit_cl.core.device import DeviceInfo, Version, format_version
from piglit_cl.core.errors import Skip
from piglit_cl.core.failure import FailureDetail, Phase
from piglit_cl.framework.context import TestContext
from piglit_cl.framework.selection import SharingMode
from piglit_cl.results.model import Outcome, Status
from piglit_cl.spec.requirements import Requires, choose_language, with_language
from piglit_cl.testing.failure_isolation import BatchResult, isolate_failures
from piglit_cl.testing.file_requirements import check_requirements

#: The overloads that one kernel contains.
Selections = Sequence[OverloadSelection]

_ROOT_LABEL = "all overloads in one kernel"


@dataclass(frozen=True)
class _KernelFailureKey:
    """How the build or launch of a kernel failed. Wrong values are not a failure of the kernel."""

    phase: Phase
    status: Status
    crash_signature: frozenset[tuple[str, str]] = frozenset()


class SweepRun:
    def __init__(self, file: SweepFile, context: TestContext) -> None:
        self._file, self._context = file, context
        self._builtin = find_file_row(file)
        check_requirements(file, context)
        capability = self._builtin.float_capability
        if capability and capability not in context.device.float_support["float"]:
            raise Skip(f"needs CL_FP_{capability.upper()}")
        self._language = _choose_sweep_language(file, self._builtin, context.device)
        self._base_options = context.settings.add_build_options(file.options)
        self._options = with_language(self._base_options, self._language)
        self._partition = context.partition if isinstance(context.partition, InputPartition) else None
        #: The overloads of a kernel that is selected by its label. They run, although they are not selected.
        self._required_names: set[str] = set()
        self._kernel_outcomes: dict[str, Outcome] = {}

    @np.errstate(all="ignore")
    def run(self) -> None:
        configure_heap()
        selections, selector = self._select_overloads(), self._context.selector
        if selector.filter:
            self._run_named_kernels(selections)
        if selector.mode is SharingMode.ISOLATED and not selector.runs_all:
            narrowed = [each for each in map(self._drop_omitted_overloads, selections) if each.overload_indices]
            selector.has_isolated = bool(narrowed) and _list_names(narrowed) != _list_names(selections)
            selections = narrowed
        if selections:
            isolate_failures(selections, self._run_kernel, is_transitive=False)

    def _run_named_kernels(self, selections: Selections) -> None:
        """Run and report each kernel of several overloads that is selected by its label, even if it passes."""
        context, signatures = self._context, self._builtin.signatures
        for overload in (overload for signature in signatures for overload in signature.overloads):
            context.selector.declare_subtest(overload.name)
        kernels = {_format_label(each): each for each in (selections, *([each] for each in selections)) if each}
        for label in (_ROOT_LABEL, *map(_format_signature_label, signatures)):
            if context.selector.is_named(label) and context.is_pending(label):
                if label in kernels:
                    self._required_names = {label, *_list_names(kernels[label])}
                    isolate_failures(kernels[label], self._run_kernel, is_transitive=False)
                    self._required_names = set()
                no_kernel = Outcome(Status.SKIP, "the device or the options exclude this kernel's overloads")
                context.report_subtest(label, self._kernel_outcomes.get(label, no_kernel))

    def _is_pending(self, name: str) -> bool:
        is_required = name in self._required_names and self._context.get_subtest_status(name) is None
        return is_required or self._context.is_pending(name)

    def _drop_omitted_overloads(self, selection: OverloadSelection) -> OverloadSelection:
        selector = self._context.selector
        indices = (
            index
            for index, name in zip(selection.overload_indices, selection.names)
            if selector.runs_all or selector.is_named(name) or name in self._required_names
        )
        return replace(selection, overload_indices=tuple(indices))

    def _select_overloads(self) -> Selections:
        """Return the overloads to run, and report those that the device or the options exclude as skipped."""
        selections = []
        for signature_index, signature in enumerate(self._builtin.signatures):
            if self._partition and signature_index != self._partition.signature:
                continue
            overload_indices = tuple(
                index
                for index, overload in enumerate(signature.overloads)
                if not (self._partition and overload.literal) and not self._context.is_skipped(overload.name)
            )
            if not overload_indices:
                continue
            selection = OverloadSelection(signature_index, signature, overload_indices)
            try:
                self._require_signature(signature)
                selections.append(selection)
            except Skip as skip:
                for name in selection.names:
                    self._context.report_subtest(name, Outcome(Status.SKIP, str(skip)))
        return selections

    def _require_signature(self, signature: Signature) -> None:
        Requires(features=signature.features).check_device(self._context.device)
        if self._language < signature.since:
            raise Skip(f"needs OpenCL C {format_version(signature.since)}")
        require_strict_options(signature, self._file.options, self._context.settings.build_options)

    def _run_kernel(self, selections: Selections) -> BatchResult[Selections]:
        """Build `selections` as one kernel, and check the overloads that have no result yet."""
        context, names, label = self._context, _list_names(selections), _format_label(selections)
        build_key = f"building {label}"
        is_pending = label in self._required_names or any(map(self._is_pending, names))
        if not is_pending and not any(map(context.is_fatal_step, (label, build_key))):
            # No overload is selected, or an earlier worker ran this kernel without a crash or timeout.
            # The phase of a failure is unknown.
            has_failed = Status.FAIL in map(context.get_subtest_status, [*names, label])
            phases = (Phase.BUILD, Phase.LAUNCH) if has_failed else ()
            return BatchResult(frozenset(_KernelFailureKey(phase, Status.FAIL) for phase in phases))
        launchers: list[Launcher] = []
        phase, outcome = Phase.BUILD, Outcome(Status.PASS)
        if not context.is_fatal_step(label):
            outcome = self._run_step(build_key, phase, lambda: launchers.append(self._build_kernel(selections)))
        if outcome.status is Status.PASS:
            phase = Phase.LAUNCH
            outcome = self._run_step(label, phase, lambda: self._check_selections(launchers[0], selections))
        self._kernel_outcomes[label] = outcome
        if outcome.status is Status.PASS:
            return BatchResult()
        if outcome.status is Status.ERROR:
            context.set_test_outcome(outcome)
            return BatchResult()
        crash_signature = frozenset(outcome.signature.items() if outcome.status is Status.CRASH else ())
        if len(names) > 1:
            outcome = outcome.with_prefix("no overload does this alone: ")
        return BatchResult(
            frozenset([_KernelFailureKey(phase, outcome.status, crash_signature)]),
            _split_selections(selections) if len(names) > 1 else (),
            partial(context.report_subtest, label, outcome),
        )

    def _run_step(self, key: str, phase: Phase, body: Callable[[], None]) -> Outcome:
        activity = FailureDetail(phase=phase, subject=self._builtin.name, section=self._builtin.citation)
        with self._context.describe_activity(activity):
            return self._context.run_shared_step(key, body).with_defaults(activity)

    @cached_property
    def _macros(self) -> dict[str, int]:
        return read_macros(self._context.session, self._builtin.macros, self._options)

    def _build_kernel(self, selections: Selections) -> Launcher:
        parameters = KernelParameters.from_builtin(self._builtin)
        return Launcher(self._context, self._file.program, self._options, parameters, selections)

    def _check_selections(self, launcher: Launcher, selections: Selections) -> None:
        """The kernel contains the overloads that are not selected, as in the whole test, but does not run them."""
        for selection in map(self._drop_omitted_overloads, selections):
            if any(map(self._is_pending, selection.names)):
                for index, outcome in self._check_signature(launcher, selection).items():
                    self._context.report_subtest(selection.signature.overloads[index].name, outcome)

    def _check_signature(self, launcher: Launcher, selection: OverloadSelection) -> dict[int, Outcome]:
        context = self._context
        conditions = Conditions.from_signature(selection.signature, self._options, context.device)
        oracle = Oracle(self._builtin, replace(conditions, macros=self._macros))
        has_explicit_language = self._language > context.device.language
        options = self._options if has_explicit_language else self._base_options
        build = BuildConfiguration(options, has_explicit_language, launcher.group_size)
        outcomes = SignatureCheck(context, oracle, launcher, selection, build).run()
        context.record_coverage(f"builtin {self._builtin.section} {self._builtin.name}")
        return outcomes


def _choose_sweep_language(file: SweepFile, builtin: Builtin, device: DeviceInfo) -> Version:
    """OpenCL C 3.0 has all of the table's OpenCL C 2.0 builtins, so it satisfies a requirement for 2.0."""
    lowest_language = (1, 1) if builtin.or_extension in device.extensions else file.lowest_language
    try:
        return choose_language(device, lowest_language, file.highest_language, or_3_0=True)
    except Skip as skip:
        raise Skip(f"{skip}, and no {builtin.or_extension}" if builtin.or_extension else skip) from None


def _split_selections(selections: Selections) -> list[Selections]:
    """Split several signatures into single signatures, and one signature into single overloads."""
    if len(selections) > 1:
        return [[selection] for selection in selections]
    return [[replace(selections[0], overload_indices=(index,))] for index in selections[0].overload_indices]


def _format_label(selections: Selections) -> str:
    """Return the name of the subtest that reports a failure of the kernel that contains `selections`."""
    if len(names := _list_names(selections)) == 1:
        return names[0]
    return _ROOT_LABEL if len(selections) > 1 else _format_signature_label(selections[0].signature)


def _format_signature_label(signature: Signature) -> str:
    return f"{signature.name} and its other forms in one kernel"


def _list_names(selections: Selections) -> list[str]:
    return [name for selection in selections for name in selection.names]
