"""A row of the builtin table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from piglit_cl.builtins.accuracy import Accuracy, get_function_rounding
from piglit_cl.builtins.conditions import Conditions
from piglit_cl.builtins.references import Reference
from piglit_cl.builtins.shapes import Shape, Signature
from piglit_cl.core.device import Version
from piglit_cl.numeric.types import Array

#: Takes the Conditions and the arguments in their own types, and returns a mask.
Predicate = Callable[..., Any]
#: Returns one array per argument, with values that implementations often compute wrongly.
HardCaseGenerator = Callable[[Conditions, np.random.Generator], Sequence[Array]]


def select_all_cases(conditions: Conditions, *args: Array) -> Array:
    return np.ones(len(args[0]), bool)


@dataclass(frozen=True)
class Reduction:
    """Removes the unspecified bits from an integer result."""

    function: Callable[[Array], Array]
    #: The equivalent OpenCL C expression of `value`, for reproducers.
    expression: str


@dataclass(frozen=True)
class Check:
    """The requirements on one result of a builtin."""

    reference: Reference
    #: Applies only to a Real reference.
    accuracy: Accuracy = get_function_rounding
    #: True where the specification prescribes the result, including the sign of zero (OpenCL C 7.5.1, C99 F.9).
    prescribed: Predicate | None = None
    #: References for other interpretations of the specification, or for other legal implementations.
    alternative_references: tuple[Reference, ...] = ()
    #: True where this result, or a lane of it, may have any value.
    unchecked: Predicate | None = None
    #: Where `unchecked` holds, the result must still be a number of at most this magnitude.
    unchecked_limit: float | None = None
    #: True where the specification only recommends the result. A different result is a warning.
    recommended: Predicate | None = None
    reduction: Reduction | None = None


@dataclass(frozen=True)
class Builtin:
    family: str
    name: str
    #: The section number in `document`.
    section: str
    shape: Shape
    checks: tuple[Check, ...]
    #: The call, if it is not `name(args)`. {0}, {1} ... are the arguments, and {n} is the width's suffix.
    expression: str = ""
    #: True for the inputs that the specification, or else the Khronos CTS, defines. Only those are run.
    defined: Predicate | None = None
    #: Restricts the `literals` overloads further, where a compiler that folds the call may treat it as undefined.
    defined_for_literals: Predicate | None = None
    #: Takes the Conditions and random arguments, and maps the arguments into the function's domain.
    prepare: Callable[..., Sequence[Array]] | None = None
    hard_cases: tuple[HardCaseGenerator, ...] = ()
    #: Subnormals may flush on every device.
    always_flushes: bool = False
    #: Macros that the reference reads from the device, each with its legal values.
    macros: tuple[tuple[str, tuple[int, ...]], ...] = ()
    options: str = ""
    since: Version = (1, 1)
    #: An extension that provides the builtin before the version `since`.
    or_extension: str = ""
    feature: str = ""
    #: A CL_FP_* capability of float, in lower case.
    float_capability: str = ""
    document: str = "OpenCL C"
    #: For messages: the sections with the accuracy bounds, and with the prescribed results.
    rule_sections: tuple[str, str] = ("7.4", "7.5.1")

    @property
    def key(self) -> str:
        return f"{self.family}/{self.name}"

    @property
    def citation(self) -> str:
        return f"{self.document} {self.section}"

    @cached_property
    def signatures(self) -> tuple[Signature, ...]:
        return tuple(self.shape())

    def format_call(self, args: Sequence[str], width: int = 1) -> str:
        pattern = self.expression or self.name + "({args})"
        return pattern.format(*args, args=", ".join(args), n=width if width > 1 else "")
