"""The names, numbers and requirements from the SPIR-V grammar that an OpenCL environment can need.

To update grammar.json: python -m piglit_cl.spirv.grammar DIRECTORY_OF_THE_GRAMMAR_FILES
"""

import json
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from piglit_cl.core.device import Version, parse_version

_PATH = Path(__file__).with_name("grammar.json")
#: Prefixes the names of the extended instructions.
STD_PREFIX = "OpenCL.std."
#: The capabilities that the environment specification, cl_ext_float_atomics and cl_intel_spirv_subgroups name.
_CAPABILITY_NAMES = """
    Addresses Float16Buffer Int64 Int16 Int8 Kernel Linkage Vector16 DeviceEnqueue GenericPointer Groups Pipes
    ImageBasic Float64 Float16 LiteralSampler Sampled1D Image1D SampledBuffer ImageBuffer ImageReadWrite ImageMipmap
    SubgroupDispatch PipeStorage NamedBarrier Int64Atomics GroupNonUniform GroupNonUniformVote GroupNonUniformBallot
    GroupNonUniformArithmetic GroupNonUniformShuffle GroupNonUniformShuffleRelative GroupNonUniformClustered
    GroupNonUniformRotateKHR GroupUniformArithmeticKHR DotProduct DotProductInput4x8Bit DotProductInput4x8BitPacked
    BitInstructions ExpectAssumeKHR ShaderClockKHR AtomicFloat16AddEXT AtomicFloat32AddEXT AtomicFloat64AddEXT
    AtomicFloat16MinMaxEXT AtomicFloat32MinMaxEXT AtomicFloat64MinMaxEXT SubgroupShuffleINTEL
    SubgroupBufferBlockIOINTEL SubgroupImageBlockIOINTEL
    UniformDecoration
"""
OPENCL_CAPABILITIES = _CAPABILITY_NAMES.split()


@dataclass(frozen=True)
class Token:
    """An instruction, decoration or capability."""

    name: str
    number: int
    #: The first version that has it without an extension, or None if no version does.
    version: Version | None
    #: Any one of these enables it. Empty if it needs none.
    capabilities: tuple[str, ...]
    extensions: tuple[str, ...]

    def is_core_in(self, version: Version) -> bool:
        return self.version is not None and self.version <= version


@cache
def get_tokens(kind: str) -> dict[str, Token]:
    """Return the tokens of `kind` by name: "instruction", "extended instruction", "decoration" or "capability"."""
    return {
        name: Token(name, number, parse_version(version) if version else None, tuple(capabilities), tuple(extensions))
        for name, (number, version, capabilities, extensions) in json.loads(_PATH.read_bytes())[kind].items()
    }


@cache
def get_token_names(kind: str) -> dict[int, str]:
    return {token.number: name for name, token in get_tokens(kind).items()}


def _extract_tokens(entries: Iterable[dict[str, Any]], prefix: str = "", keeps_all: bool = False) -> dict[str, Any]:
    """Merge the aliases of a number under its first name. Unless `keeps_all`, omit what OpenCL cannot enable."""
    aliases: dict[int, list[dict[str, Any]]] = {}
    for entry in entries:
        aliases.setdefault(entry.get("opcode", entry.get("value", 0)), []).append(entry)
    tokens = {}
    for number, (entry, *others) in aliases.items():
        name, version = entry.get("opname") or entry["enumerant"], entry.get("version", "1.0").replace("None", "")
        capabilities = [each for each in entry.get("capabilities", []) if each in OPENCL_CAPABILITIES]
        extensions = sorted({each for alias in (entry, *others) for each in alias.get("extensions", [])})
        is_enabled = capabilities if "capabilities" in entry else version
        if keeps_all or (is_enabled and not name.endswith("AMD")):
            tokens[prefix + name] = [number, version, capabilities, extensions]
    return tokens


def format_grammar(directory: Path) -> str:
    """Return the content of grammar.json for the grammar files of SPIRV-Headers in `directory`."""
    core = json.loads((directory / "spirv.core.grammar.json").read_bytes())
    extended = json.loads((directory / "extinst.opencl.std.100.grammar.json").read_bytes())
    enumerants = {kind["kind"]: kind.get("enumerants") for kind in core["operand_kinds"]}
    kinds = {
        "instruction": _extract_tokens(core["instructions"]),
        "extended instruction": _extract_tokens(extended["instructions"], STD_PREFIX),
        "decoration": _extract_tokens(enumerants["Decoration"]),
        "capability": _extract_tokens(enumerants["Capability"], keeps_all=True),
    }
    return json.dumps(kinds).replace("]], ", "]],\n").replace("}, ", "},\n") + "\n"


if __name__ == "__main__":
    _PATH.write_text(format_grammar(Path(sys.argv[1])))
