"""Injects a builtin's bug into the OpenCL C source of its sweep.

A macro cannot replace an operator, so the sweep is rendered again with each call wrapped in a macro, and the lines that
differ are replaced in every source that reaches the driver. The macro selects the overload by argument types.
"""

from dataclasses import replace
from functools import cache
from pathlib import Path

import jinja2

from faults.builtin_bugs import BuiltinFaultSite, count_lanes
from faults.perturbation import Perturbation
from piglit_cl.builtins import table
from piglit_cl.builtins.shapes import Overload, Signature
from piglit_cl.builtins.sweep.render import render_sweep

_PRELUDE = jinja2.Template(
    Path(__file__).with_name("prelude.cl.j2").read_text(),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
#: Casts to the builtin's result type: Clang gives vec_step the type of sizeof, and ?: promotes small scalars.
_CASTS = {"vec_step": "(int)", "ternary": "(__typeof__({0}))"}


@cache
def _get_line_replacements(key: str) -> dict[bytes, bytes]:
    builtin = table.find_row(key)
    assert builtin
    call = _CASTS.get(builtin.name, "") + "(" + (builtin.expression or builtin.name + "({args})") + ")"
    wrapped = replace(builtin, expression=f"INJECTED({call}, {{args}})")
    pairs = zip(*(render_sweep(each).encode().splitlines() for each in (builtin, wrapped)), strict=True)
    return {original: injected for original, injected in pairs if original != injected}


def _list_parameter_types(signature: Signature, overload: Overload) -> list[str]:
    """Return the overload's parameter types. An offset has an empty type, which matches any."""
    types = {
        operand.name: operand.scalar.get_vector_name(count_lanes(operand, signature, overload))
        for operand in signature.args + signature.results
    }
    if "window" in types:
        window = next(o for o in signature.args + signature.results if o.name == "window")
        return [types["data"]] * (signature.shape == "store") + ["", f"{overload.space} {window.scalar} *"]
    pointers = [f"{overload.space} {types[result.name]} *" for result in signature.results[1:]]
    return [types[arg.name] for arg in signature.args] + pointers


def _get_operand_addresses(site: BuiltinFaultSite) -> dict[str, str]:
    """Return the address expression of each operand within the macro."""
    signature = site.signature
    if signature.shape in ("load", "store"):
        stride = 4 if signature.width == 3 and "a_half" in site.builtin.name else signature.width
        if signature.shape == "load":
            return {"window": f"injected1 + injected0 * {stride}", "data": "&injected"}
        return {"data": "&injected0", "window": f"injected2 + injected1 * {stride}"}
    addresses = {arg.name: f"&injected{index}" for index, arg in enumerate(signature.args)}
    results = ("&injected", f"injected{len(signature.args)}")
    return addresses | dict(zip((result.name for result in signature.results), results))


class SweepRewriter:
    def __init__(self, site: BuiltinFaultSite, perturbation: Perturbation, is_enabled: bool) -> None:
        """With is_enabled=False, the same code runs but changes no result."""
        self._replacements = _get_line_replacements(site.builtin.key)
        self._prelude = _PRELUDE.render(
            site=site,
            perturbation=perturbation,
            is_enabled=is_enabled,
            addresses=_get_operand_addresses(site),
            count_lanes=count_lanes,
            list_parameter_types=_list_parameter_types,
        ).encode()

    def __call__(self, source: bytes) -> bytes | None:
        """Return the rewritten source, or None if `source` does not call the builtin."""
        lines = source.splitlines()
        if not any(line in self._replacements for line in lines):
            return None
        return b"\n".join([self._prelude, *(self._replacements.get(line, line) for line in lines)])
