"""Keeps the steps that a failure depends on, and only the data that those need."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import cast

from piglit_cl.framework.protocol import ScopeEntered
from piglit_cl.repro.expressions import (
    CONTEXT,
    DEVICE,
    PLATFORM,
    QUEUE,
    Address,
    Compound,
    Derived,
    Expression,
    Operation,
    Unrepresentable,
    Variable,
    iter_nodes,
    replace_nodes,
)
from piglit_cl.repro.failure_analysis import FailingSteps
from piglit_cl.repro.guard_zones import remove_guard_zones
from piglit_cl.repro.host_memory import TOO_LARGE
from piglit_cl.repro.steps import (
    Call,
    CallbackWait,
    Capture,
    GuardZones,
    NoReproducerError,
    Query,
    Requirement,
    Sleep,
    Step,
    Write,
)

#: Most calls mention these, so they do not connect one call with another.
_COMMON_VARIABLES = {PLATFORM, DEVICE, CONTEXT}
LAUNCHES = ("clEnqueueNDRangeKernel", "clEnqueueTask")
BUILDS = ("clBuildProgram", "clCompileProgram")
#: The names of the arrays that hold a memory object's content.
_DATA_NAMES = ("host_ptr", "ptr")
_INCLUDE = re.compile(rb"^\s*#\s*include", re.MULTILINE)


def slice_steps(failure: FailingSteps, keeps_guard_zones: bool) -> list[Step]:
    """Raise NoReproducerError if a kept step cannot be expressed in C."""
    steps = _select_steps(failure)
    launches = [step for step in steps if isinstance(step, Call) and step.entry_point in LAUNCHES]
    checked_names = {each.name for root in failure.roots if not isinstance(root, Call) for each in root.variables}
    has_valid_launch = any(launch.is_valid_use for launch in launches)
    if has_valid_launch or checked_names & {*_DATA_NAMES, "mapped", "svm"}:
        # The recorded data fits only the recorded sizes.
        steps = _select_steps(_freeze_limits(replace(failure, steps=steps)))
    else:
        steps = [_fit_host_pointer(step) for step in steps if not _is_initial_data(step)]
    if not keeps_guard_zones:
        steps = remove_guard_zones(steps)
    checked = set().union(*(step.variables for step in steps if not isinstance(step, Call | Write)))
    steps = [step for step in steps if not isinstance(step, GuardZones) and not _is_overwritten(step, steps, checked)]
    steps = _remove_idle_waits(steps)
    _validate_steps(steps)
    return steps


def _remove_idle_waits(steps: list[Step]) -> list[Step]:
    """Remove the suite's own clFinish where its queue has no commands, and then a queue that nothing uses."""
    busy_queues: set[Expression] = set()
    result: list[Step] = []
    for step in steps:
        if isinstance(step, Call) and (queue := step.arguments.get("command_queue")):
            if step.entry_point != "clFinish":
                busy_queues.add(queue)
            elif queue in busy_queues:
                busy_queues.remove(queue)
            elif not step.is_explicit and step.code == 0:
                continue
        result.append(step)
    users = [step for step in result if QUEUE in step.variables]
    return [step for step in result if users != [step]]


def _select_steps(failure: FailingSteps) -> list[Step]:
    scope = (failure.roots or failure.steps)[-1].scope
    kept = set(failure.roots)
    needed: set[Variable] = set().union(*(step.variables for step in kept))
    kept_count = -1
    while kept_count != len(kept):
        kept_count, needs_releases = len(kept), False
        for step in reversed(failure.steps):
            if step in kept or _is_needed(step, needed, scope, failure.needs_all_calls, needs_releases):
                kept.add(step)
                needed |= step.variables
                needs_releases |= _depends_on_references(step)
    return [step for step in failure.steps if step in kept]


def _depends_on_references(step: Step) -> bool:
    """A program cannot be built again while it has a kernel object."""
    is_count = isinstance(step, Query) and step.name.endswith("_COUNT") and not step.name.startswith("CL_DEVICE")
    return is_count or (isinstance(step, Call) and step.entry_point in BUILDS)


def _is_needed(
    step: Step, needed: set[Variable], scope: ScopeEntered | None, needs_all_calls: bool, needs_releases: bool
) -> bool:
    """`scope` is that of the failure."""
    if step.get_defined_variables() & needed:
        return True
    is_own, objects = step.scope == scope, step.variables - step.get_defined_variables() - _COMMON_VARIABLES
    if isinstance(step, Write):
        return step.address.base in needed or (is_own and bool(objects & needed))
    if isinstance(step, GuardZones | CallbackWait | Capture):
        return bool(objects & needed)
    if not isinstance(step, Call):
        return is_own and isinstance(step, Sleep)
    name = step.entry_point
    if name.startswith("clGet"):
        return any(each.length for each in objects & needed)
    if name.startswith("clRelease") and not step.is_explicit and not (is_own and needs_releases):
        return False
    if step.result_variable and not step.is_explicit:
        return False
    if is_own:
        is_global_effect = not objects and not step.result_variable
        return bool(objects & needed) or is_global_effect or (needs_all_calls and bool(objects))
    is_sibling = step.scope is not None and step.scope.subtest is not None
    return bool(objects & needed) and (name in BUILDS if is_sibling else not step.result_variable)


def _freeze_limits(failure: FailingSteps) -> FailingSteps:
    """Use the recorded values in calls, and skip on a device whose limits are lower."""
    limits = {
        step.variable: step
        for step in failure.steps
        if isinstance(step, Query) and "_MAX_" in step.name and isinstance(step.value, int)
    }
    replacements: dict[Step, list[Step]] = {}
    roots = list(failure.roots)
    for step in failure.steps:
        if isinstance(step, Call) and (
            derived := [each for each in iter_nodes(step.get_expressions()) if isinstance(each, Derived)]
        ):
            requirements: list[Step] = [
                Requirement(Operation(">=", (each.expression, each.value)), scope=step.scope)
                for each in derived
                if isinstance(each.expression, Variable) and limits.pop(each.expression, False)
            ]
            frozen = replace_nodes(step, lambda node: node.value if isinstance(node, Derived) else node)
            replacements[step] = [*requirements, frozen]
            roots += requirements + [frozen] * (step in roots)
    steps = [each for step in failure.steps for each in replacements.get(step, [step])]
    return replace(failure, steps=steps, roots=roots)


def _is_initial_data(step: Step) -> bool:
    return isinstance(step, Write) and step.is_initial and step.address.base.name in _DATA_NAMES and not step.pointers


def _fit_host_pointer(step: Step) -> Step:
    """A buffer whose size follows a limit needs host memory of that size."""
    if isinstance(step, Call) and isinstance(size := step.arguments.get("size"), Derived):
        host_pointer = step.arguments.get("host_ptr")
        if isinstance(host_pointer, Address) and (host_pointer.base.length or 0) >= size.value:
            return replace(step, arguments=step.arguments | {"host_ptr": Operation("calloc", (size, 1))})
    return step


def _is_overwritten(step: Step, steps: list[Step], checked: set[Variable]) -> bool:
    """Whether `step` initializes an output, and the failure cannot depend on that content."""
    if not (isinstance(step, Write) and step.is_initial):
        return False
    array = step.address.base
    if array.name == "ptr":
        return any(
            isinstance(each, Call) and not each.is_explicit and "Read" in each.entry_point and array in each.variables
            for each in steps
        )
    return step.is_output and array not in checked


def _iter_expressions(steps: list[Step]) -> Iterator[Expression]:
    for step in steps:
        yield from iter_nodes(step.get_expressions())


def _validate_steps(steps: list[Step]) -> None:
    defined = {PLATFORM, DEVICE}.union(*(step.get_defined_variables() for step in steps))
    for node in _iter_expressions(steps):
        if isinstance(node, Unrepresentable):
            raise NoReproducerError(node.reason)
        if isinstance(node, Variable) and node not in defined and not node.length and node.c_type != "callback":
            raise NoReproducerError("the subtest uses an object of an earlier subtest")
    calls = [step for step in steps if isinstance(step, Call) and step.is_valid_use]
    if any(call.entry_point == "clEnqueueNativeKernel" for call in calls):
        raise NoReproducerError("the native kernel is Python code")
    has_include = any(
        isinstance(node, Compound)
        and _INCLUDE.search(b"\n".join(item for item in node.items if isinstance(item, bytes)))
        for node in _iter_expressions(steps)
    )
    builds = [call for call in calls if call.entry_point in BUILDS]
    if has_include and any(
        not call.arguments.get("input_headers") or b"-I" in cast(bytes, call.arguments["options"] or b"")
        for call in builds
    ):
        raise NoReproducerError("the program includes a file")
    if any(isinstance(step, Write) and step.data is None for step in steps):
        raise NoReproducerError(TOO_LARGE.reason)
