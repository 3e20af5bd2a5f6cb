"""Rewrites one opcode or operand of a SPIR-V module, in each instruction of one name and type."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from faults.bug import Bug
from faults.spirv_operands import get_enumerants, get_syntaxes
from piglit_cl.core.device import format_version
from piglit_cl.opencl.spirv_module import iter_instructions, parse_module
from piglit_cl.opencl.spirv_tools import InvalidSpirv, validate_spirv
from piglit_cl.spirv.grammar import STD_PREFIX, get_token_names, get_tokens

#: The type of an instruction that has neither a result nor a typed operand.
NO_TYPE = "none"
_UNDEFINED_COMPONENT = 0xFFFFFFFF


@dataclass(frozen=True)
class Site:
    """An instruction in a module. An extended instruction has its own name, and a decoration that of its kind."""

    name: str
    word_index: int
    operands: list[int]
    #: The result's type and that of the first typed operand, such as "boolx4,f32x4".
    type_name: str


@dataclass(frozen=True)
class ParsedModule:
    binary: bytes
    sites: list[Site]
    #: The ID of the type of each value.
    value_types: dict[int, int]


def _format_type(name: str, operands: list[int], type_names: dict[int, str]) -> str:
    if name in ("OpTypeInt", "OpTypeFloat"):
        return f"{name[6].lower()}{operands[1]}"
    if name == "OpTypeVector":
        return f"{type_names[operands[1]]}x{operands[2]}"
    if name == "OpTypePointer":
        return f"{type_names.get(operands[2], 'struct')}*"
    return name.removeprefix("OpType").lower()


def parse_sites(binary: bytes) -> ParsedModule:
    syntaxes, names = get_syntaxes(), get_token_names("instruction")
    type_names: dict[int, str] = {}
    value_types: dict[int, int] = {}
    sites = []
    for index, opcode, words in iter_instructions(binary):
        name, operands = names.get(opcode, "OpNop"), words.tolist()
        if name == "OpExtInst":
            name = get_token_names("extended instruction").get(operands[3], "OpNop")
        kinds = syntaxes[name].operands
        if name.startswith("OpType") and kinds[0] == "IdResult":
            type_names[operands[0]] = _format_type(name, operands, type_names)
        result_types = operands[:1] if kinds[:1] == ["IdResultType"] else []
        if result_types:
            value_types[operands[1]] = operands[0]
        typed = [value_types[word] for kind, word in zip(kinds, operands) if kind == "IdRef" and word in value_types]
        type_name = ",".join(dict.fromkeys(type_names[each] for each in result_types + typed[:1]))
        if name == "OpDecorate":
            name, type_name = get_token_names("decoration").get(operands[1], name), ""
        sites.append(Site(name, index, operands, type_name or NO_TYPE))
    return ParsedModule(binary, sites, value_types)


def list_operand_kinds(subject: str) -> list[str]:
    """`subject` is an instruction, or a decoration with one operand of its own kind."""
    return ["IdRef", "Decoration", subject] if subject in get_enumerants() else get_syntaxes()[subject].operands


def _iter_changes(module: ParsedModule, site: Site, mutation: str) -> Iterator[tuple[int, int]]:
    """Yield the word's offset in the instruction and its new value, if `mutation` changes `site`."""
    field, _, target = mutation.partition("=")
    operands = site.operands
    if field == "opcode" and site.name.startswith(STD_PREFIX):
        yield 4, get_tokens("extended instruction")[STD_PREFIX + target].number
    elif field == "opcode":
        yield 0, (len(operands) + 1) << 16 | get_tokens("instruction")[target].number
    elif field == "operand":
        index, source = map(int, target.split(","))
        if max(index, source) < len(operands) and operands[index] != operands[source]:
            has_same_type = module.value_types.get(operands[index]) == module.value_types.get(operands[source])
            yield from [(1 + index, operands[source])] * has_same_type
    elif field == "literal":
        index = int(target)
        if index < len(operands) and operands[index] != _UNDEFINED_COMPONENT:
            yield 1 + index, abs(operands[index] - 1)
    else:
        for index, (kind, word) in enumerate(zip(list_operand_kinds(site.name), operands)):
            enumerants = get_enumerants().get(kind, {})
            if field in enumerants and enumerants[field][0] == word:
                yield 1 + index, enumerants[target][0]


def rewrite_module(module: ParsedModule, bug: Bug) -> bytes | None:
    """Return None if `bug` changes nothing in `module`."""
    mutation, type_name = bug.details
    words = np.frombuffer(module.binary, np.uint32).copy()
    for site in module.sites:
        if (site.name, site.type_name) == (bug.subject, type_name):
            for offset, word in _iter_changes(module, site, mutation):
                words[site.word_index + offset] = word
    return None if words.tobytes() == module.binary else words.tobytes()


def is_valid_module(binary: bytes) -> bool:
    try:
        validate_spirv(binary, f"spv{format_version(parse_module(binary).version)}")
    except InvalidSpirv:
        return False
    return True
