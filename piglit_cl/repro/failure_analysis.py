"""Finds in a trace the steps that lead to a failure, and ends them with a check that a C program can make."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from heapq import merge
from itertools import accumulate

from piglit_cl.core.failure import FailureDetail, FailureKind
from piglit_cl.opencl.c_types import get_dtype
from piglit_cl.repro.expressions import Address, Compound, Expression, Load, Operation, Variable, find_variables
from piglit_cl.repro.host_memory import TOO_LARGE
from piglit_cl.repro.steps import (
    Assertion,
    Call,
    CallbackWait,
    Capture,
    Condition,
    Gap,
    NoReproducerError,
    Output,
    PassedCheck,
    Query,
    Requirement,
    Step,
    Trace,
    Write,
    WrongValues,
)
from piglit_cl.repro.traced_values import compare_text
from piglit_cl.spec import CL, get_constants, get_queries

_CHECKED_CALLS = ("clBuildProgram", "clCompileProgram", "clLinkProgram", "clEnqueue", "clSetKernelArg")


@dataclass
class FailingSteps:
    """`steps` are candidates in their order, and `roots` those among them that show the failure."""

    steps: list[Step]
    roots: list[Step]
    #: Whether every call of the failing subtest can be the cause, as for a crash.
    needs_all_calls: bool = False
    #: Whether the program fails by meeting each Condition, where the test's own check cannot be expressed.
    repeats_observations: bool = False


def analyze_failure(trace: Trace, detail: FailureDetail) -> FailingSteps:
    earlier_steps, own_steps = trace.split_at(detail.raised_at)
    if gap := next((step for step in own_steps if isinstance(step, Gap)), None):
        raise NoReproducerError(gap.reason)
    scopes = {step.scope for step in earlier_steps if isinstance(step, Output | Capture)}
    if len(scopes) == 1 and not any(isinstance(step, Call | WrongValues) for step in own_steps):
        # The subtest judges the results of a shared step.
        own_steps = [step for step in earlier_steps if step.scope in scopes]
        earlier_steps = [step for step in earlier_steps if step.scope not in scopes]
    if detail.kind in (FailureKind.CRASH, FailureKind.TIMEOUT):
        failure = _analyze_interruption(own_steps)
    else:
        failure = (
            _analyze_error_code(own_steps, detail)
            or _analyze_wrong_values(own_steps)
            or _analyze_observations(own_steps)
        )
    if any(isinstance(step, Call) and step.is_concurrent for step in failure.steps):
        raise NoReproducerError("the test makes calls from several threads or from a callback")
    if detail.is_valid_use is False:
        failure.steps = list(_convert_device_conditions(failure))
        failure.roots += [step for step in failure.steps if isinstance(step, Requirement)]
    # A shared step can run in the middle of a subtest. A step that the analysis adds follows the one before it.
    times = accumulate((step.time for step in failure.steps), max)
    timed_steps = merge(
        ((step.time, step) for step in earlier_steps), zip(times, failure.steps), key=lambda pair: pair[0]
    )
    failure.steps = [step for _, step in timed_steps]
    return failure


def _assert_code(call: Call, names: Sequence[str]) -> list[Step]:
    """Return `call`, and the assertion that it gives one of the error codes `names`."""
    assert call.code_variable
    legal = [Operation("==", (call.code_variable, get_constants()[name])) for name in names]
    condition = legal[0] if len(legal) == 1 else Operation("||", tuple(legal))
    steps: list[Step] = [replace(call, is_tested=True), Assertion(condition, call.code_variable, scope=call.scope)]
    if list(names) == ["CL_IMAGE_FORMAT_NOT_SUPPORTED"] and "image_format" in call.arguments:
        description = call.arguments.get("image_desc")
        default_type = CL.MEM_OBJECT_IMAGE3D if call.entry_point.endswith("3D") else CL.MEM_OBJECT_IMAGE2D
        image_type = description.items[0] if isinstance(description, Compound) else default_type
        arguments = call.arguments["context"], call.arguments["flags"], image_type, call.arguments["image_format"]
        steps.insert(0, Requirement(Operation("!", (Operation("is_format_listed", arguments),)), scope=call.scope))
    return steps


def _analyze_interruption(steps: list[Step]) -> FailingSteps:
    """A crash or a hang ends the steps at the first call that did not return."""
    calls = [(index, step) for index, step in enumerate(steps) if isinstance(step, Call)]
    if not calls:
        raise NoReproducerError("the test made no OpenCL call through the `cl` fixture before it")
    index, call = next(((index, call) for index, call in calls if call.code is None), (len(steps), None))
    last_steps: list[Step] = []
    if call:
        is_tested = call.legal_codes and all(map(get_constants().__contains__, call.legal_codes))
        last_steps = _assert_code(call, call.legal_codes) if is_tested else [call]
    return FailingSteps(steps[:index] + last_steps, list(last_steps), needs_all_calls=True)


def _analyze_error_code(steps: list[Step], detail: FailureDetail) -> FailingSteps | None:
    if detail.kind is not FailureKind.ERROR_CODE:
        return None
    for index in reversed(range(len(steps))):
        if isinstance(call := steps[index], Call) and call.entry_point == detail.subject:
            last_steps = _assert_code(call, (detail.expected or "CL_SUCCESS").split(" or "))
            return FailingSteps(steps[:index] + last_steps, list(last_steps))
    return None


def _analyze_wrong_values(steps: list[Step]) -> FailingSteps | None:
    for index in reversed(range(len(steps))):
        if isinstance(step := steps[index], WrongValues):
            return FailingSteps(steps[: index + 1], [step])
        if isinstance(step, Call | PassedCheck):
            break
    return None


def _analyze_observations(steps: list[Step]) -> FailingSteps:
    """The check is plain Python. It fails again if the driver gives every answer that the check can depend on."""
    steps = _remove_query_outputs(steps)
    start = max((index + 1 for index, step in enumerate(steps) if isinstance(step, PassedCheck)), default=0)
    if not (evidence := _select_evidence(steps, start) or _select_evidence(steps, 0, can_be_decided=False)):
        raise NoReproducerError("the failed check does not depend on a result that the trace records")
    converted: list[Step] = []
    roots: list[Step] = []
    for step in steps[: steps.index(evidence[-1]) + 1]:
        is_evidence = step in evidence
        converted.append(replace(step, is_tested=True) if is_evidence and isinstance(step, Call) else step)
        if is_evidence:
            conditions = [step] if isinstance(step, Condition) else _describe_observation(step)
            converted += [] if isinstance(step, Condition) else conditions
            roots += conditions
    has_capture = any(isinstance(step, Capture) for step in converted)
    return FailingSteps(converted, roots, needs_all_calls=has_capture, repeats_observations=True)


def _remove_query_outputs(steps: list[Step]) -> list[Step]:
    """A Query stands for the calls just before it, and for their outputs."""
    result: list[Step] = []
    for step in steps:
        if isinstance(step, Query):
            entry_point, start = get_queries()[step.name].entry_point, len(result)
            for index in reversed(range(len(result))):
                if isinstance(earlier := result[index], Call) and earlier.entry_point == entry_point:
                    start = index
                elif not isinstance(earlier, Output | Write):
                    break
            del result[start:]
        result.append(step)
    return result


def _select_evidence(steps: list[Step], start: int, can_be_decided: bool = True) -> list[Step]:
    """Return the steps that a check can depend on, or none if `steps[start:]` has no answer of the driver."""
    limits = {step.variable for step in steps if isinstance(step, Query) and step.name.startswith("CL_DEVICE_")}
    answers = [step for step in steps[start:] if isinstance(step, Condition) or _describe_observation(step)]

    def is_about_device(step: Step) -> bool:
        return step.variable in limits if isinstance(step, Query) else step.variables <= limits

    calls = [step for step in steps if isinstance(step, Call) and not step.entry_point.startswith("clGet")]
    # What the test learns about the device before a call serves to make that call, not to judge it.
    if not (answers and is_about_device(answers[-1]) and not (calls and calls[-1].time > answers[-1].time)):
        answers = [step for step in answers if not is_about_device(step)]
    conditions = [step for step in answers if isinstance(step, Condition)]
    compared = set().union(*(step.variables for step in conditions))

    def is_compared(step: Step) -> bool:
        """The length of a list is an answer of its own."""
        return isinstance(step, Query | Capture) and step.variable in compared and not _is_list_query(step)

    recent = [step for step in answers if not is_compared(step)]
    if not answers or (can_be_decided and isinstance(answers[-1], Condition)):
        # The test's last act was the comparison that decided.
        return [
            step
            for step in recent
            if isinstance(step, Condition) or (_is_list_query(step) and step.variables & compared)
        ]
    return [step for step in steps[:start] if _holds_data(step) and not is_about_device(step)] + recent


def _is_list_query(step: Step) -> bool:
    return isinstance(step, Query) and isinstance(step.value, list)


def _holds_data(step: Step) -> bool:
    """Whether `step` gave the test data that a check can use after other checks have passed."""
    if isinstance(step, Output):
        return not step.values
    return (
        bool(step.variable.length) if isinstance(step, Query) else isinstance(step, Capture) and step.text is not None
    )


def _describe_observation(step: Step) -> list[Step]:
    """Return the conditions that the driver gives the answer that `step` recorded."""
    expressions: list[Expression] = []
    if isinstance(step, Call) and step.code is not None and step.code_variable:
        # The suite raises an exception for the error of its own call. A test that continued has caught it.
        is_checked = (not step.is_valid_use and not step.legal_codes) or (step.code and not step.is_explicit)
        is_checked = is_checked and step.entry_point.startswith(_CHECKED_CALLS)
        expressions = [Operation("==", (step.code_variable, step.code))] if is_checked else []
    elif isinstance(step, Output):
        expressions = _compare_elements(step.address.base, step.values)
        checksum = Operation("compute_crc32", (step.address, step.size))
        expressions = expressions or [Operation("==", (checksum, step.checksum)) if step.size else TOO_LARGE]
    elif isinstance(step, Capture) and step.text is not None:
        expressions = [compare_text(step.variable, step.text)]
    elif isinstance(step, CallbackWait):
        expressions = [Operation("==", (Operation(".call_count", (step.callback,)), step.actual_count))]
        if step.status is not None:
            expressions.append(Operation("==", (Operation(".status", (step.callback,)), step.status)))
    elif isinstance(step, Query) and isinstance(step.value, bytes):
        expressions = [compare_text(step.variable, step.value)]
    elif isinstance(step, Query) and isinstance(step.value, list):
        size = len(step.value) * get_dtype(step.variable.c_type).itemsize
        expressions = [Operation("==", (step.size_variable, size)), *_compare_elements(step.variable, step.value[:8])]
    elif isinstance(step, Query):
        expressions = [Operation("==", (step.variable, step.value))]
    return [Condition(expression, True, scope=step.scope) for expression in expressions]


def _compare_elements(array: Variable, values: Sequence[Expression]) -> list[Expression]:
    item_size = get_dtype(array.c_type).itemsize
    loads = (Load(Address(array, index * item_size), array.c_type) for index in range(len(values)))
    return [Operation("==", pair) for pair in zip(loads, values)]


def _convert_device_conditions(failure: FailingSteps) -> Iterator[Step]:
    """A call can be invalid because the device lacks a capability. The reproducer must skip on a device that has it."""
    capabilities = set()
    for step in failure.steps:
        if isinstance(step, Query) and step.name.startswith("CL_DEVICE_") and not step.variable.length:
            is_number = step.variable.c_type in ("size_t", "cl_uint", "cl_ulong")
            capabilities |= set() if is_number else {step.variable}
        is_capability_test = isinstance(step, Condition) and find_variables(step.expression) <= capabilities
        if is_capability_test and step not in failure.roots:
            assert isinstance(step, Condition)
            yield Requirement(step.expression if step.is_true else Operation("!", (step.expression,)), scope=step.scope)
        else:
            yield step
