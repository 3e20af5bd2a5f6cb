"""Reads the header and the declarations of a binary SPIR-V module (SPIR-V specification, section 2.3)."""

import struct
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from piglit_cl.core.device import Version
from piglit_cl.opencl.spirv_tools import InvalidSpirv

_MAGIC = 0x07230203
_HEADER_WORD_COUNT = 5
_OP_EXTENSION, _OP_MEMORY_MODEL, _OP_ENTRY_POINT, _OP_CAPABILITY, _OP_FUNCTION, _OP_DECORATE = 10, 14, 15, 17, 54, 71
_LINKAGE_ATTRIBUTES, _IMPORT = 41, 1
_OPENCL_MEMORY_MODEL = 2
#: By the addressing models Physical32 and Physical64.
_ADDRESS_BITS = {1: 32, 2: 64}


@dataclass(frozen=True)
class SpirvModule:
    version: Version
    address_bits: int
    capabilities: frozenset[int]
    extensions: frozenset[str]
    kernel_names: frozenset[str]


def is_spirv(data: bytes) -> bool:
    """Whether `data` starts with the magic number, in either byte order."""
    return data[:4] in (_MAGIC.to_bytes(4, "little"), _MAGIC.to_bytes(4, "big"))


def replace_version(binary: bytes, version: Version) -> bytes:
    return binary[:4] + struct.pack("=I", version[0] << 16 | version[1] << 8) + binary[8:]


def iter_instructions(binary: bytes) -> Iterator[tuple[int, int, memoryview]]:
    """Yield the word index, the opcode and the operand words of each instruction."""
    if not is_spirv(binary):
        raise InvalidSpirv("not a SPIR-V module: the first word is not the magic number 0x07230203")
    if binary[:4] != struct.pack("=I", _MAGIC):
        raise InvalidSpirv(f"the module is not {sys.byteorder}-endian; OpenCL needs the host's byte order")
    if len(binary) % 4 or len(binary) < 4 * _HEADER_WORD_COUNT:
        raise InvalidSpirv(f"the module is truncated: its size is {len(binary)} bytes")
    words, index = memoryview(binary).cast("I"), _HEADER_WORD_COUNT
    while index < len(words):
        word_count = words[index] >> 16
        if not 0 < word_count <= len(words) - index:
            raise InvalidSpirv(f"the module is truncated or corrupt: word {index} has the word count {word_count}")
        yield index, words[index] & 0xFFFF, words[index + 1 : index + word_count]
        index += word_count


def parse_module(binary: bytes) -> SpirvModule:
    """Raise InvalidSpirv unless `binary` is a sequence of whole instructions with OpenCL's memory model."""
    capabilities: set[int] = set()
    extensions, kernel_names, address_bits = set(), set(), None
    for _, opcode, operands in iter_instructions(binary):
        if opcode == _OP_CAPABILITY:
            capabilities.update(operands)
        elif opcode == _OP_EXTENSION:
            extensions.add(_decode_string(operands))
        elif opcode == _OP_ENTRY_POINT:
            kernel_names.add(_decode_string(operands[2:]))
        elif opcode == _OP_MEMORY_MODEL and list(operands[1:]) == [_OPENCL_MEMORY_MODEL]:
            address_bits = _ADDRESS_BITS.get(operands[0])
    if address_bits is None:
        raise InvalidSpirv("not a module for OpenCL: it needs OpMemoryModel Physical32 OpenCL or Physical64 OpenCL")
    (version_word,) = struct.unpack_from("=I", binary, 4)
    version = version_word >> 16, version_word >> 8 & 0xFF
    return SpirvModule(version, address_bits, frozenset(capabilities), frozenset(extensions), frozenset(kernel_names))


def list_imported_functions(binary: bytes) -> list[str]:
    """Return the names of the functions that a valid module declares without a definition."""
    imports, names = {}, []
    for _, opcode, operands in iter_instructions(binary):
        if opcode == _OP_DECORATE and operands[1] == _LINKAGE_ATTRIBUTES and operands[-1] == _IMPORT:
            imports[operands[0]] = _decode_string(operands[2:])
        elif opcode == _OP_FUNCTION and operands[1] in imports:
            names.append(imports[operands[1]])
    return names


def _decode_string(words: memoryview) -> str:
    return words.tobytes().partition(b"\0")[0].decode(errors="replace")
