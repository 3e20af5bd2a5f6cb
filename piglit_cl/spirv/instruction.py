"""A row for an instruction that computes a value. It is swept with the inputs and the oracle of a builtin."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from piglit_cl.builtins.builtin import Builtin, Check
from piglit_cl.builtins.shapes import Overload, Shape, Signature
from piglit_cl.builtins.sweep.cases import create_partitions
from piglit_cl.builtins.table import find_row
from piglit_cl.core.device import Version
from piglit_cl.core.settings import Settings
from piglit_cl.framework.context import TestContext
from piglit_cl.numeric.types import INTEGERS, Scalar
from piglit_cl.spirv.launcher import format_kernel_name
from piglit_cl.spirv.source import ModuleSource
from piglit_cl.spirv.sweep import SpirvSweep, get_module_key

SIGNED, UNSIGNED = INTEGERS[0::2], INTEGERS[1::2]
_RULE_SECTIONS = ("SPIR-V Environment 6.6", "SPIR-V Environment 6.7")


@dataclass(frozen=True)
class Instruction:
    #: The test's name.
    name: str
    #: Has the signatures and the rules for their results. Its name is the opcode or the extended instruction.
    builtin: Builtin
    #: Literal operands that follow the arguments. {n} is the vector's width.
    literals: str = ""
    #: Decorations of the result.
    decorations: tuple[str, ...] = ()
    #: The operands, and "r" for the result, that are Boolean. In memory an argument is true if its top bit is set,
    #: and the result is 0 or 1.
    booleans: tuple[str, ...] = ()
    #: Instructions that the module needs, such as OpCapability.
    declarations: tuple[str, ...] = ()
    version: Version = (1, 0)

    def list_sources(self, directory: str) -> Iterator[ModuleSource]:
        """Yield a module for each set of optional features, with a kernel for each signature."""
        fragments: dict[str, list[dict[str, Any]]] = {}
        for signature in self.builtin.signatures:
            variables = {"row": self, "signature": signature, "kernel_name": format_kernel_name(signature)}
            fragments.setdefault(get_module_key(directory, signature), []).append(variables)
        return (ModuleSource(key, "sweep", each, self.version) for key, each in fragments.items())

    def list_partitions(self, settings: Settings) -> Iterable[object]:
        return create_partitions(self.builtin, settings.depth, settings.stride)

    def run(self, context: TestContext, directory: str) -> None:
        SpirvSweep(context, self.builtin, directory).run()


def find_builtin(key: str) -> Builtin:
    builtin = find_row(key)
    assert builtin is not None, key
    return builtin


def create_builtin(shape: Shape, *checks: Check, **options: Any) -> Builtin:
    """For an instruction that has no builtin in OpenCL C."""
    return Builtin("", "", "", shape, checks, **options)


def filter_signatures(builtin: Builtin, predicate: Callable[[Signature], object]) -> Builtin:
    return replace(builtin, shape=lambda: filter(predicate, builtin.shape()))


def select_types(builtin: Builtin, types: Sequence[Scalar]) -> Builtin:
    """Keep the signatures of `types` whose vector overloads have no scalar argument other than a count."""
    return filter_signatures(
        builtin, lambda each: each.type in types and not any(arg.uniform and not arg.limit for arg in each.args)
    )


def filter_overloads(builtin: Builtin, predicate: Callable[[Overload], object]) -> Builtin:
    def iter_signatures() -> Iterator[Signature]:
        return (replace(each, overloads=tuple(filter(predicate, each.overloads))) for each in builtin.shape())

    return replace(builtin, shape=iter_signatures)


def create_instruction(opcode: str, section: str, builtin: Builtin, variant: str = "", **options: Any) -> Instruction:
    """`opcode` is a core instruction with its "Op", or else one of OpenCL.std. `variant` ends the test's name."""
    builtin = replace(
        filter_overloads(builtin, lambda overload: not overload.literal),
        family="spirv",
        name=opcode,
        expression="",
        section=section,
        document="SPIR-V" if opcode.startswith("Op") else "OpenCL.std",
        rule_sections=_RULE_SECTIONS,
    )
    return Instruction(f"{opcode}_{variant}" if variant else opcode, builtin, **options)
