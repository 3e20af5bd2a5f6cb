"""An extension function that takes the place of a core entry point in a reused subtest."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


def _pass_arguments(cl: Any, name: str, make_call: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    return make_call(**arguments)


@dataclass(frozen=True)
class Substitute:
    name: str
    #: Gets `cl`, `name`, a function that calls `name` with the subtest's check, and the core call's arguments by
    #: parameter name. Returns the CallResult of that function.
    invoke: Callable[[Any, str, Callable[..., Any], dict[str, Any]], Any] = _pass_arguments
