"""Reads a test file, and the program that it contains or names."""

import os
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from piglit_cl.formats.program.sections import FormatError, Section
from piglit_cl.formats.program.spirv_file import load_spirv_module
from piglit_cl.opencl.program_source import ProgramSource, SourceFormat
from piglit_cl.opencl.spirv_module import is_spirv

MAX_FILE_BYTES = 64 << 20
#: The keys of [config] that name the program's file.
FILE_KEYS = {
    "program_source_file": SourceFormat.OPENCL_C,
    "program_binary_file": SourceFormat.BINARY,
    "program_il_file": SourceFormat.SPIR_V,
}


def read_file(path: Path, line: int) -> bytes:
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # Reading a FIFO or a device could block.
            raise FormatError(line, f"{path.name} is not a regular file")
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise FormatError(line, f"cannot read {path.name}: {error.strerror}") from error
    if len(data) > MAX_FILE_BYTES:
        raise FormatError(line, f"{path.name} is larger than {MAX_FILE_BYTES >> 20} MiB")
    if not data.strip():
        raise FormatError(line, f"{path.name} is empty")
    return data


def decode_text(data: bytes, line: int = 1) -> str:
    """Remove a BOM, which some compilers reject. `encode_text` restores every other byte unchanged."""
    if b"\0" in data:
        raise FormatError(line, "the file contains NUL bytes, as UTF-16 does; save it as UTF-8")
    return data.decode("utf-8-sig", "surrogateescape")


def encode_text(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def load_program(
    path: Path,
    inline_source: str | None,
    sections: Sequence[Section],
    config: Mapping[str, Any],
    lines: Mapping[str, int],
) -> tuple[ProgramSource, Path]:
    """Return the program and its directory. `lines` has the line number of each key of `config`."""
    programs = [] if inline_source is None else [(1, ProgramSource(encode_text(inline_source)), path.parent)]
    for section in sections:
        if section.name.startswith("program "):
            if not (text := "".join(section.text)).strip():
                raise FormatError(section.line, f"[{section.name}] is empty")
            program_format = SourceFormat.BINARY if section.name == "program binary" else SourceFormat.OPENCL_C
            programs.append((section.line, ProgramSource(encode_text(text), program_format), path.parent))
    for key in FILE_KEYS:
        if key in config:
            file = path.parent / os.fsdecode(encode_text(config[key]))
            programs.append((lines[key], _load_program_file(file, key, lines[key]), file.parent))
    if not programs:
        raise FormatError(sections[0].line, "no program: add [program source] or program_source_file")
    if len(programs) > 1:
        raise FormatError(programs[1][0], "a second program; a test has only one")
    return programs[0][1:]


def _load_program_file(file: Path, key: str, line: int) -> ProgramSource:
    data, program_format = read_file(file, line), FILE_KEYS[key]
    is_assembly = file.suffix.lower() == ".spvasm" and not is_spirv(data)
    if (is_assembly or is_spirv(data)) and program_format is not SourceFormat.SPIR_V:
        raise FormatError(line, f"{key}: {file.name} is a SPIR-V module; use program_il_file")
    if is_assembly or program_format is SourceFormat.OPENCL_C:
        data = encode_text(decode_text(data, line))
    if program_format is SourceFormat.SPIR_V:
        data = load_spirv_module(file, data, is_assembly)
    return ProgramSource(data, program_format)
