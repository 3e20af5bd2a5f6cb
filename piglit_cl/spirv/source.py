"""The source of a module: Jinja templates and their variables."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from piglit_cl.builtins.sweep.render import create_template_environment
from piglit_cl.core.device import Version
from piglit_cl.core.paths import SUITE
from piglit_cl.numeric.types import Scalar
from piglit_cl.spirv.layout import complete_module


def format_type(scalar: Scalar, width: int = 1) -> str:
    """Return the id of a type without its %. The integer types of a kernel have no sign."""
    return (scalar if scalar.is_float else scalar.unsigned).get_vector_name(width)


def list_module_features(features: Iterable[str]) -> list[str]:
    """A device rejects a whole module for one type that it lacks, so half and double have their own modules.

    64-bit integers do not: only the embedded profile with 32-bit addresses can lack them, and builds dominate the time.
    """
    return sorted({"fp16", "fp64"}.intersection(features))


def format_resize(result: str, result_type: str, value: str, value_type: str, address_bits: int) -> str:
    """Return an instruction that zero-extends or truncates. Either type may be size_t."""
    types = {name.replace("size_t", "uint" if address_bits == 32 else "ulong") for name in (result_type, value_type)}
    return f"{result} = {'OpUConvert' if len(types) > 1 else 'OpCopyObject'} %{result_type} {value}"


def _count_results(text: str) -> int:
    return len(re.findall(r"%r\d+ =", text))


def _uses_id(text: str, name: str) -> bool:
    return bool(re.search(rf"%{name}\b", text))


@cache
def _get_environment() -> Any:
    environment = create_template_environment(SUITE / "gen/spirv")
    environment.globals.update(format_type=format_type, format_resize=format_resize, render=render_text)
    environment.globals.update(count_results=_count_results, uses_id=_uses_id)
    return environment


@cache
def _compile_text(text: str) -> Any:
    return _get_environment().from_string(text)


def render_text(text: str, variables: Mapping[str, Any]) -> str:
    """Render a template that a table row has as a string."""
    return _compile_text(text).render(variables) if "{" in text else text


@dataclass(frozen=True)
class ModuleSource:
    #: The module's path below generated_tests/spirv/, without a suffix.
    key: str
    #: The name of a template in gen/spirv/, without its suffix.
    template: str
    #: The template is rendered once with each set of variables. Each result has its own ids.
    fragments: Sequence[Mapping[str, Any]]
    version: Version = (1, 0)

    def render_assembly(self, address_bits: int) -> str:
        template = _get_environment().get_template(f"{self.template}.spvasm.j2")
        fragments = [template.render(variables, address_bits=address_bits) for variables in self.fragments]
        return complete_module(fragments, self.version, address_bits)
