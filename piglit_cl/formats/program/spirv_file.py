"""Loads the SPIR-V module of `program_il_file`. An invalid module is the file's error, and never reaches the driver."""

import re
import shutil
from pathlib import Path

from piglit_cl.core.device import Version, format_version
from piglit_cl.core.errors import TestError
from piglit_cl.opencl.spirv_module import parse_module, replace_version
from piglit_cl.opencl.spirv_tools import InvalidSpirv, assemble_spirv, validate_spirv

_VERSIONS = tuple((1, minor) for minor in range(7))
#: The comment that spirv-dis writes.
_VERSION_COMMENT = re.compile(r"^[ \t]*;[ \t]*Version:[ \t]*(\d{1,3})\.(\d{1,3})", re.MULTILINE | re.IGNORECASE)
_ASSEMBLER_POSITION = re.compile(r"error: (\d+): \d+: (.*)", re.DOTALL)
#: Matches the validator's messages about something that a later SPIR-V version has.
_VERSION_ERROR = re.compile(r"version|SPIR-V 1\.\d|Invalid opcode|Invalid [\w -]+ operand|requires one of these ext")


def load_spirv_module(path: Path, content: bytes, is_assembly: bool) -> bytes:
    """Return the binary module. A binary file needs no tool, so spirv-val checks it only if it is installed."""
    try:
        if is_assembly:
            return _assemble_module(content.decode(errors="surrogateescape"))
        version = parse_module(content).version
        if version in _VERSIONS and shutil.which("spirv-val"):
            validate_spirv(content, _format_environment(version))
        return content
    except InvalidSpirv as error:
        match = _ASSEMBLER_POSITION.search(str(error))
        raise TestError(f"{path}:{match[1]}: {match[2]}" if match else f"{path}: {error}") from error


def _format_environment(version: Version) -> str:
    return f"spv{format_version(version)}"


def _assemble_module(text: str) -> bytes:
    """The module gets the version in its `; Version:` comment, or else the lowest in which it is valid."""
    match = _VERSION_COMMENT.search(text)
    versions = [(int(match[1]), int(match[2]))] if match else list(_VERSIONS)
    binary = assemble_spirv(text.replace("\r\n", "\n"), _format_environment(versions[-1]))
    parse_module(binary)
    errors = []
    for version in versions:
        module = replace_version(binary, version)
        try:
            validate_spirv(module, _format_environment(version))
        except InvalidSpirv as error:
            errors.append(error)
        else:
            return module
    raise next((error for error in errors if not _VERSION_ERROR.search(str(error))), errors[-1])
