"""Reads the generated modules, and what they declare and contain."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from piglit_cl.core.device import Version, format_version
from piglit_cl.core.errors import TestError
from piglit_cl.core.paths import SUITE
from piglit_cl.opencl.spirv_module import SpirvModule, iter_instructions, parse_module, replace_version
from piglit_cl.opencl.spirv_tools import InvalidSpirv
from piglit_cl.spirv.grammar import get_token_names, get_tokens

MODULE_DIRECTORY = SUITE / "generated_tests/spirv"
ADDRESS_WIDTHS = (32, 64)
#: The index of the decoration among the operands of each instruction that has one.
_DECORATION_OPERANDS = {
    "OpDecorate": 1,
    "OpDecorateId": 1,
    "OpDecorateString": 1,
    "OpMemberDecorate": 2,
    "OpMemberDecorateString": 2,
}


def get_binary_path(directory: Path, key: str, address_bits: int) -> Path:
    return directory / f"{key}.{address_bits}.spv"


@dataclass(frozen=True)
class Module:
    binary: bytes

    @classmethod
    def load(cls, key: str, address_bits: int) -> "Module":
        """`key` is the module's path below generated_tests/spirv/, without a suffix."""
        path = get_binary_path(MODULE_DIRECTORY, key, address_bits)
        try:
            parse_module(binary := path.read_bytes())
        except (OSError, InvalidSpirv) as error:
            raise TestError(f"cannot load {path}: {error}; run `piglit-cl generate`") from error
        return cls(binary)

    @cached_property
    def _header(self) -> SpirvModule:
        return parse_module(self.binary)

    @property
    def version(self) -> Version:
        return self._header.version

    @property
    def capabilities(self) -> list[str]:
        return [get_token_names("capability")[number] for number in sorted(self._header.capabilities)]

    @property
    def extensions(self) -> list[str]:
        return sorted(self._header.extensions)

    def iter_coverage_items(self) -> Iterator[str]:
        yield f"spirv version {format_version(self.version)}"
        yield from (f"spirv capability {name}" for name in self.capabilities)
        yield from (f"spirv extension {name}" for name in self.extensions)
        for _, opcode, operands in iter_instructions(self.binary):
            name = get_token_names("instruction")[opcode]
            yield f"spirv instruction {name}"
            if name == "OpExtInst":
                yield f"spirv instruction {get_token_names('extended instruction')[operands[3]]}"
            elif name in _DECORATION_OPERANDS:
                yield f"spirv decoration {get_token_names('decoration')[operands[_DECORATION_OPERANDS[name]]]}"

    def with_version(self, version: Version) -> "Module":
        return Module(replace_version(self.binary, version))

    def with_capability(self, name: str) -> "Module":
        return self._insert_declaration("OpCapability", struct.pack("=I", get_tokens("capability")[name].number))

    def with_extension(self, name: str) -> "Module":
        text = name.encode()
        return self._insert_declaration("OpExtension", text + bytes(4 - len(text) % 4))

    def _insert_declaration(self, instruction: str, operands: bytes) -> "Module":
        """Insert after the last OpCapability."""
        numbers = {name: get_tokens("instruction")[name].number for name in (instruction, "OpCapability")}
        offset = next(4 * i for i, opcode, _ in iter_instructions(self.binary) if opcode != numbers["OpCapability"])
        first_word = struct.pack("=I", (len(operands) // 4 + 1) << 16 | numbers[instruction])
        return Module(self.binary[:offset] + first_word + operands + self.binary[offset:])
