"""Second bugs: a further bug inside a subtest that the driver's baseline already lists.

A name is second:SUBTEST:BUG. In a sweep, BUG is the name of a builtin's bug in the subtest's overload. In an API
test it is one of API_MODES, and applies to the subtest's last call of an entry point that the test is named after.
"""

import ctypes
import signal
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from faults import builtin_bugs
from faults.bug import SWEEP_PREFIX, Bug, DeviceProperties, UnobservableFault, choose_item
from faults.dispatch import InterceptedCall, map_array
from piglit_cl.builtins import table
from piglit_cl.results.model import SEPARATOR
from piglit_cl.spec import get_constants, get_entry_points

#: The call returns another error code, raises SIGBUS, or returns another value for a query.
API_MODES = ("code", "signal", "value")
_UNLISTED_CODES = ("CL_PROFILING_INFO_NOT_AVAILABLE", "CL_MAP_FAILURE")


def get_builtin_bug(bug: Bug) -> Bug | None:
    """Return the builtin's bug within the second bug `bug`, or None in an API test."""
    return Bug.parse_name(":".join(bug.details)) if bug.subject.startswith(SWEEP_PREFIX) else None


def list_entry_points(bug: Bug) -> list[str]:
    """Return the entry points in the test's name."""
    words = bug.subject.split(SEPARATOR)[1].replace("-", " ").split()
    return [name for name in get_entry_points() if name.lower() in words]


def validate_api_bug(bug: Bug) -> None:
    """Raises ValueError for an unknown mode, and UnobservableFault if it applies to no entry point of the test."""
    (mode,) = bug.details
    if mode not in API_MODES or not bug.subject.startswith("api" + SEPARATOR):
        raise ValueError(mode)
    entries = [get_entry_points()[name] for name in list_entry_points(bug)]
    if not any(mode != "value" or "param_value_size_ret" in entry.parameters for entry in entries):
        raise UnobservableFault("the second bug applies to no call of the subtest")
    if mode == "value" and "cl_invalid_" in bug.subject:
        raise UnobservableFault("an invalid query has no defined result")


def sample_bug(rng: Generator, properties: DeviceProperties) -> Bug:
    """Sweeps and API tests are equally likely, and so is each baselined subtest within them."""
    subtest = choose_item(rng, choose_item(rng, properties.baselined_subtests))
    if not subtest.startswith(SWEEP_PREFIX):
        return Bug("second", subtest, (choose_item(rng, API_MODES),))
    family, name, overload_name = subtest.removeprefix(SWEEP_PREFIX).split(SEPARATOR)
    builtin = table.find_row(f"{family}/{name}")
    kind = choose_item(rng, ("width", "binade", "edge"))
    for signature in builtin.signatures if builtin else ():
        for overload in signature.overloads:
            if builtin and overload.name == overload_name and not overload.literal:
                result = choose_item(rng, signature.results)
                inner = builtin_bugs.sample_bug_in_overload(kind, rng, builtin, signature, overload, result)
                return Bug("second", subtest, tuple(str(inner).split(":")))
    return sample_bug(rng, properties)  # The subtest does not correspond to a single overload.


class LastCallHook:
    """Injects the bug `mode` into the call whose index is `call_index`."""

    def __init__(self, mode: str, call_index: int, should_inject: Callable[[], bool]) -> None:
        self._mode, self._remaining_calls, self._should_inject = mode, call_index + 1, should_inject

    def __call__(self, call: InterceptedCall) -> None:
        self._remaining_calls -= 1
        mode = "" if self._remaining_calls else self._mode
        has_code = call.entry.returns == "cl_int" or call.args.get("errcode_ret")
        if mode == "signal" and self._should_inject():
            # Drivers install handlers, and Python restores the default one only from the main thread.
            ctypes.CDLL(None).signal(int(signal.SIGBUS), None)
            signal.raise_signal(signal.SIGBUS)
        elif mode == "code" and has_code and self._should_inject():
            call.code = get_constants()[next(code for code in _UNLISTED_CODES if code not in call.entry.errors)]
        else:
            call.dispatch_to_driver()
            has_value = call.args.get("param_value") and call.args.get("param_value_size") and not call.code
            if mode == "value" and has_value and self._should_inject():
                map_array(call.args["param_value"], np.uint8)[0] ^= 0x40
