"""The device properties and build options that affect the accuracy rules."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from piglit_cl.builtins.shapes import Signature
from piglit_cl.core.device import DeviceInfo, Version
from piglit_cl.core.errors import Skip
from piglit_cl.numeric.types import FLOAT, FLOATS, Scalar

#: Build options under which a builtin's rules for floating-point results do not apply.
_RELAXING_OPTIONS = {
    "-cl-fast-relaxed-math",
    "-cl-unsafe-math-optimizations",
    "-cl-no-signed-zeros",
    "-cl-mad-enable",
    "-cl-single-precision-constant",
}


def find_relaxing_option(test_options: str, added_options: str) -> str:
    """Return one of `added_options` that changes the floating-point rules of a test, or an empty string."""
    return min(_RELAXING_OPTIONS & (set(added_options.split()) - set(test_options.split())), default="")


def require_strict_options(signature: Signature, test_options: str, added_options: str) -> None:
    uses_floats = any(operand.scalar.is_float for operand in signature.args + signature.results)
    if uses_floats and (option := find_relaxing_option(test_options, added_options)):
        raise Skip(f"{option} changes the rules; the relaxed family tests those")


@dataclass(frozen=True)
class Conditions:
    """The first argument of the table's functions. The defaults describe a full-profile IEEE device."""

    signature: Signature
    embedded: bool = False
    relaxed: bool = False
    correctly_rounded: bool = False
    #: The types whose subnormals may flush, that lack infinity and NaN, and that round toward zero.
    flushing: frozenset[Scalar] = frozenset()
    finite: frozenset[Scalar] = frozenset()
    truncating: frozenset[Scalar] = frozenset()
    macros: Mapping[str, int] = field(default_factory=dict)
    version: Version = (3, 1)

    @classmethod
    def from_signature(cls, signature: Signature, options: str, device: DeviceInfo | None = None) -> "Conditions":
        option_set = set(options.split())
        relaxed = bool(option_set & {"-cl-fast-relaxed-math", "-cl-unsafe-math-optimizations"})

        support = device.float_support if device else {}

        def find_types_without(flag: str, forced: bool) -> frozenset[Scalar]:
            return frozenset(t for t in FLOATS if forced or (t.name in support and flag not in support[t.name]))

        embedded = bool(device and device.embedded)
        return cls(
            signature,
            embedded,
            relaxed,
            correctly_rounded="-cl-fp32-correctly-rounded-divide-sqrt" in option_set,
            flushing=find_types_without("denorm", relaxed or "-cl-denorms-are-zero" in option_set),
            finite=find_types_without("inf_nan", bool(option_set & {"-cl-fast-relaxed-math", "-cl-finite-math-only"})),
            truncating=find_types_without("round_to_nearest", False) - (set() if embedded else {FLOAT}),
            version=device.version if device else cls.version,
        )

    @property
    def type(self) -> Scalar:
        return self.signature.type

    @property
    def result(self) -> Scalar:
        return self.signature.results[0].scalar

    @property
    def width(self) -> int:
        return self.signature.width

    @property
    def flushes(self) -> bool:
        return self.type in self.flushing
