"""Reads shared libraries in this machine's ELF format, without loading them."""

import mmap
import os
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_MAGIC = b"\x7fELF"
_SHT_RELA, _SHT_NOTE, _SHT_REL = 4, 7, 9
_BUILD_ID_NOTE = struct.pack("=I", 3) + b"GNU\0"
_IS_64_BIT = sys.maxsize > 1 << 32
#: e_shoff, e_shentsize and e_shnum.
_FILE_HEADER = "=40xQ10xHH" if _IS_64_BIT else "=32xI10xHH"
#: sh_type, sh_offset, sh_size, sh_link and sh_entsize.
_SECTION_HEADER = "=4xI16xQQI12xQ" if _IS_64_BIT else "=4xI8xIII8xI"
#: r_offset and r_info, and the shift that extracts the symbol index from r_info.
_RELOCATION, _SYMBOL_SHIFT = ("=QQ", 32) if _IS_64_BIT else ("=II", 8)


@contextmanager
def map_file(path: Path) -> Iterator[mmap.mmap]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        yield data


def _read_identification(path: Path) -> bytes:
    """Return the magic number, word size, byte order and machine, or b"" if `path` is no readable file."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return b""
    with path.open("rb") as file:
        header = file.read(20)
    return header[:6] + header[18:]


def is_native_library(path: Path) -> bool:
    return _read_identification(path) == _read_identification(Path("/proc/self/exe"))


def is_for_other_architecture(path: Path) -> bool:
    """The dynamic linker skips such a file. Any other file that it cannot load is an error."""
    return _read_identification(path).startswith(_MAGIC) and not is_native_library(path)


def _read_sections(data: mmap.mmap) -> list[tuple[int, ...]]:
    offset, entry_size, count = struct.unpack_from(_FILE_HEADER, data)
    return [struct.unpack_from(_SECTION_HEADER, data, offset + index * entry_size) for index in range(count)]


def read_build_id(data: mmap.mmap) -> bytes:
    """Return the NT_GNU_BUILD_ID note, or b"" if the library has none."""
    for section_type, offset, size, _, _ in _read_sections(data):
        if section_type == _SHT_NOTE and (index := data.find(_BUILD_ID_NOTE, offset + 8, offset + size)) >= 0:
            start = index + len(_BUILD_ID_NOTE)
            return data[start : start + struct.unpack_from("=I", data, index - 4)[0]]
    return b""


def iter_relocations(data: mmap.mmap) -> Iterator[tuple[str, int]]:
    """Yield each relocation's symbol name, and the offset from the load address at which its value is stored."""
    sections = _read_sections(data)
    for section_type, offset, size, symbol_table_index, entry_size in sections:
        if section_type in (_SHT_RELA, _SHT_REL):
            _, symbols_offset, _, string_table_index, symbol_size = sections[symbol_table_index]
            for entry_offset in range(offset, offset + size, entry_size):
                target_offset, info = struct.unpack_from(_RELOCATION, data, entry_offset)
                name_offset = struct.unpack_from("=I", data, symbols_offset + (info >> _SYMBOL_SHIFT) * symbol_size)[0]
                start = sections[string_table_index][1] + name_offset
                yield data[start : data.find(b"\0", start)].decode(), target_offset
