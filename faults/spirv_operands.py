"""The operands of SPIR-V's instructions, and the values of some operand kinds.

To update spirv_operands.json: python -m faults.spirv_operands DIRECTORY_OF_THE_GRAMMAR_FILES
"""

import json
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from piglit_cl.spirv.grammar import STD_PREFIX, get_tokens

_PATH = Path(__file__).with_suffix(".json")
_ENUMERATIONS = ("BuiltIn", "FPRoundingMode", "GroupOperation", "SamplerAddressingMode", "SamplerFilterMode")
#: The operands of OpExtInst before those of the extended instruction.
_EXTENDED_PREFIX = ["IdResultType", "IdResult", "InstructionSet", "Instruction"]


@dataclass(frozen=True)
class Syntax:
    #: The grammar's class, such as "Arithmetic".
    category: str
    #: The kind of each operand word. A repeated operand is listed twice.
    operands: list[str]


@cache
def _load_tables() -> dict[str, Any]:
    return json.loads(_PATH.read_bytes())


@cache
def get_syntaxes() -> dict[str, Syntax]:
    return {name: Syntax(category, kinds.split()) for name, (category, kinds) in _load_tables()["instructions"].items()}


def get_enumerants() -> dict[str, dict[str, tuple[int, list[str]]]]:
    """Return, by kind and name, the value and the capabilities of which it needs one."""
    return _load_tables()["enumerants"]


def _format_operands(instruction: dict[str, Any], prefix: list[str]) -> str:
    operands = instruction.get("operands", [])
    return " ".join(prefix + [each["kind"] for each in operands for _ in range(1 + (each.get("quantifier") == "*"))])


def format_tables(directory: Path) -> str:
    core = json.loads((directory / "spirv.core.grammar.json").read_bytes())
    extended = json.loads((directory / "extinst.opencl.std.100.grammar.json").read_bytes())
    instructions = {
        each["opname"]: [each["class"], _format_operands(each, [])]
        for each in core["instructions"]
        if each["opname"] in get_tokens("instruction")
    } | {
        STD_PREFIX + each["opname"]: ["OpenCL.std", _format_operands(each, _EXTENDED_PREFIX)]
        for each in extended["instructions"]
    }
    enumerants = {
        kind["kind"]: {
            each["enumerant"]: [each["value"], each.get("capabilities", [])]
            for each in kind["enumerants"]
            if {"Kernel", "GroupNonUniformBallot"}.intersection(each.get("capabilities", ["Kernel"]))
            and not each["enumerant"].endswith(("KHR", "AMD", "NV"))
        }
        for kind in core["operand_kinds"]
        if kind["kind"] in _ENUMERATIONS
    }
    return json.dumps({"instructions": instructions, "enumerants": enumerants}).replace('], "', '],\n"') + "\n"


if __name__ == "__main__":
    _PATH.write_text(format_tables(Path(sys.argv[1])))
