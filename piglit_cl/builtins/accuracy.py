"""Selects a builtin's accuracy rule by type, profile and build options (OpenCL C 7.4)."""

from collections.abc import Callable
from dataclasses import dataclass

from piglit_cl.builtins.conditions import Conditions
from piglit_cl.numeric.rules import Rounded, Rule, Within
from piglit_cl.numeric.types import DOUBLE, HALF

Accuracy = Callable[[Conditions], Rule]


def get_function_rounding(conditions: Conditions) -> Rule:
    """Functions round to nearest. On a device without that mode they may also round toward zero."""
    return Rounded(("rte", "rtz") if conditions.result in conditions.truncating else ("rte",))


def get_default_rounding(conditions: Conditions) -> Rule:
    """Operators and conversions use the default rounding mode (OpenCL C 7.1)."""
    return Rounded(("rtz",) if conditions.result in conditions.truncating else ("rte",))


def create_rounding_accuracy(mode: str) -> Accuracy:
    return lambda conditions: Rounded((mode,))


@dataclass(frozen=True)
class Ulps:
    single: float
    #: The bounds for half in the full and the embedded profile.
    half: tuple[float, float] = (2, 3)
    embedded: float | None = None
    #: Correctly rounded for double, and for float under -cl-fp32-correctly-rounded-divide-sqrt.
    ieee: bool = False

    def __call__(self, conditions: Conditions) -> Rule:
        if conditions.type == HALF:
            return Within(self.half[conditions.embedded])
        if self.ieee and (conditions.type == DOUBLE or conditions.correctly_rounded):
            return get_function_rounding(conditions)
        return Within(
            self.embedded if self.embedded and conditions.embedded and conditions.type != DOUBLE else self.single
        )
