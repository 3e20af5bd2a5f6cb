"""Applies host API bugs to intercepted calls, and finds the calls at which each bug can be injected."""

import ctypes
from collections.abc import Callable, Iterator

import numpy as np

from faults import query_rules
from faults.api_bugs import (
    WAIT_LISTS,
    get_callback_parameter,
    get_entry_point,
    iter_offset_fields,
    iter_size_parameters,
)
from faults.bug import Bug
from faults.dispatch import InterceptedCall, get_function_address, map_array
from piglit_cl.opencl.c_types import get_dtype, is_pointer
from piglit_cl.spec import CL, get_constants, get_error_name, get_queries

#: No callback has more than four parameters, and excess arguments are harmless on 64-bit ABIs.
_Callback = ctypes.CFUNCTYPE(None, *[ctypes.c_size_t] * 4)


def get_injection_point(bug: Bug) -> str:
    """Return the value of `iter_injection_points` for a call that `bug` affects."""
    if bug.kind == "query":
        return f"query {get_entry_point(bug).name} {get_constants()[bug.subject]}"
    details = {"error": bug.details[:1], "callback": ()}.get(bug.kind, bug.details)
    return " ".join((bug.kind, bug.subject, *details))


def iter_injection_points(call: InterceptedCall) -> Iterator[str]:
    """Forward `call` unchanged, and yield its injection points.

    Only a successful call is a point for dropping an offset or event, so a test must observe the effect and cannot
    catch the bug through a missing error code.
    """
    name, args = call.entry.name, call.args
    waits = [part for part in ("all", "first", "last") if _truncate_wait_list(call, part) is not None]
    call.dispatch_to_driver()
    if (callback := get_callback_parameter(call.entry)) and args[callback]:
        yield f"callback {name}"
    if call.code:
        yield f"error {name} {get_error_name(call.code)}"
        return
    if "param_value_size_ret" in args:
        yield f"query {name} {args['param_name']}"
    yield from (f"wait {name} {part}" for part in waits)
    yield from (
        f"halved {name} {parameter}" for parameter in iter_size_parameters(call.entry) if _halve_size(call, parameter)
    )
    for parameter, index in iter_offset_fields(call.entry):
        if args[parameter] and (index is None or _map_words(call, parameter)[index : index + 1].any()):
            yield f"dropped {name} {parameter}" + ("" if index is None else f" {index}")


def _map_words(call: InterceptedCall, parameter: str) -> np.ndarray:
    sizes = {"image_desc": 9, "buffer_create_info": 2}
    sizes |= dict.fromkeys(("global_work_offset", "global_work_size"), min(3, call.args.get("work_dim", 0)))
    return map_array(call.args[parameter], np.uintp, sizes.get(parameter, 1 if parameter.endswith("pitch") else 3))


def _halve_size(call: InterceptedCall, parameter: str) -> dict[str, object]:
    """Return the argument with half its size, or nothing if the size is below 2."""
    if parameter == "size" or not call.args[parameter]:
        return {parameter: call.args[parameter] // 2} if call.args[parameter] >= 2 else {}
    words = _map_words(call, parameter).copy()
    words[:1] //= 2
    return {parameter: words} if words[:1].any() else {}


def _truncate_wait_list(call: InterceptedCall, part: str) -> dict[str, object] | None:
    """Return the arguments without the "all", "first" or "last" events of the wait list, or None if unchanged.

    Only unfinished events are dropped, so the driver still rejects an invalid list.
    """
    name = next((name for name in WAIT_LISTS if call.args.get(name) and call.args[WAIT_LISTS[name]]), None)
    if name is None:
        return None
    events = map_array(call.args[name], np.uintp, call.args[WAIT_LISTS[name]]).tolist()
    if not all(events) or (part != "all" and len(events) < 2):
        return None

    def is_unfinished(event: int) -> bool:
        status = np.zeros(1, np.int32)
        call.table.call_driver("clGetEventInfo", event, CL.EVENT_COMMAND_EXECUTION_STATUS, 4, status, 0)
        return bool(status[0] > CL.COMPLETE)

    dropped_indices = {"all": range(len(events)), "first": [0], "last": [len(events) - 1]}[part]
    remaining = np.array(
        [event for index, event in enumerate(events) if index not in dropped_indices or not is_unfinished(event)],
        np.uintp,
    )
    if len(remaining) == len(events):
        return None
    return {name: remaining if len(remaining) else 0, WAIT_LISTS[name]: len(remaining)}


class ApiFaultHook:
    """Injects `bug`. `should_inject` is called before each change, and the change is made only if it returns true."""

    def __init__(self, bug: Bug, should_inject: Callable[[], bool], get_subtest: Callable[[], str]) -> None:
        self._bug, self._should_inject, self._get_subtest = bug, should_inject, get_subtest
        self._registered: dict[tuple[str, int], list[object]] = {}

    def __call__(self, call: InterceptedCall) -> None:
        injectors: dict[str, Callable[..., None]] = {
            "error": self._replace_error_code,
            "dropped": self._drop_offset,
            "halved": self._halve_extent,
            "wait": self._drop_events,
            "callback": self._drop_callback,
            "query": self._mutate_query,
        }
        injectors[self._bug.kind](call, *self._bug.details)

    def _replace_error_code(self, call: InterceptedCall, correct: str, wrong: str) -> None:
        call.dispatch_to_driver()
        if call.code == get_constants()[correct] and self._should_inject():
            call.code = get_constants()[wrong]

    def _drop_offset(self, call: InterceptedCall, parameter: str, index: str = "") -> None:
        if not call.args[parameter]:
            call.dispatch_to_driver()
        elif not index:
            call.dispatch_to_driver(**{parameter: 0} if self._should_inject() else {})
        elif parameter.endswith("pitch"):  # A pitch that the driver returns.
            call.dispatch_to_driver()
            if _map_words(call, parameter)[0] and self._should_inject():
                _map_words(call, parameter)[0] = 0
        else:
            words, word = _map_words(call, parameter).copy(), slice(int(index), int(index) + 1)
            if words[word].any() and self._should_inject():
                words[word] = 0
            call.dispatch_to_driver(**{parameter: words})

    def _halve_extent(self, call: InterceptedCall, parameter: str) -> None:
        changes = _halve_size(call, parameter)
        call.dispatch_to_driver(**changes if changes and self._should_inject() else {})

    def _drop_events(self, call: InterceptedCall, part: str) -> None:
        truncated = _truncate_wait_list(call, part)
        if truncated is None or not self._should_inject():
            call.dispatch_to_driver()
        elif truncated.get("num_events") != 0:  # clWaitForEvents with no remaining event returns at once.
            call.dispatch_to_driver(**truncated)

    def _drop_callback(self, call: InterceptedCall, mode: str) -> None:
        parameter = get_callback_parameter(call.entry) or ""
        if not call.args[parameter] or not self._should_inject():
            call.dispatch_to_driver()
            return
        if mode == "user_data":
            call.dispatch_to_driver(user_data=0)
            return
        user_callback, registration = _Callback(call.args[parameter]), object()
        # A later subtest's object may have the same address.
        registered = self._registered.setdefault((self._get_subtest(), next(iter(call.args.values()))), [])
        registered.append(registration)

        def is_lost(handle: int, second_argument: int) -> bool:
            if mode == "on_failure" and call.entry.name == "clSetEventCallback":
                return ctypes.c_int32(second_argument).value < 0
            if mode == "on_failure":
                status, table = np.full(1, CL.BUILD_ERROR, np.int32), call.table
                table.call_driver("clGetProgramBuildInfo", handle, table.device, CL.PROGRAM_BUILD_STATUS, 4, status, 0)
                return bool(status[0] == CL.BUILD_ERROR)
            if mode in ("only_first", "only_last"):
                return registration is not registered[0 if mode == "only_first" else -1]
            return mode == "lost" or call.args["command_exec_callback_type"] == get_constants()[mode]

        call.dispatch_to_driver(
            **{parameter: get_function_address(_Callback(lambda *args: is_lost(*args[:2]) or user_callback(*args)))}
        )

    def _mutate_query(self, call: InterceptedCall, mode: str) -> None:
        query, args = get_queries()[self._bug.subject], call.args
        if args["param_name"] != get_constants()[query.name]:
            call.dispatch_to_driver()
            return
        returned_size = (
            map_array(args["param_value_size_ret"], np.uintp) if args["param_value_size_ret"] else np.zeros(1, np.uintp)
        )
        call.dispatch_to_driver(param_value_size_ret=returned_size)
        if call.code:
            return
        element = query.type.partition("[")[0]
        element_size = get_dtype(element).itemsize
        if mode == "refused" and self._should_inject():
            call.code = CL.INVALID_VALUE
        elif mode == "size" and args["param_value_size_ret"] and self._should_inject():
            returned_size[0] = max(0, int(returned_size[0]) + (-1 if element == "char" else element_size))
        elif mode == "value" and args["param_value"] and returned_size[0] >= element_size:
            first_element = map_array(args["param_value"], np.uint8, element_size)
            wrong = _mutate_element(first_element, element, query_rules.is_zeroed(query))
            if (wrong != first_element).any() and self._should_inject():
                first_element[:] = wrong


def _mutate_element(correct: np.ndarray, element: str, is_zeroed: bool) -> np.ndarray:
    wrong = correct.copy()
    if element in ("char", "cl_name_version"):  # Text stays well-formed, with a wrong first letter.
        letter = 0 if element == "char" else 4
        wrong[letter] = ord("x" if correct[letter] != ord("x") else "y") if correct[letter] else 0
    elif is_zeroed or is_pointer(element):
        wrong[:] = 0
    else:
        wrong[0] ^= 1
    return wrong
