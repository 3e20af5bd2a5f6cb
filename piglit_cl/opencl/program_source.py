"""The input from which a program is created."""

from dataclasses import dataclass
from enum import Enum


class SourceFormat(Enum):
    OPENCL_C = "OpenCL C"
    SPIR_V = "SPIR-V"
    #: As CL_PROGRAM_BINARIES returns it.
    BINARY = "binary"


@dataclass(frozen=True)
class ProgramSource:
    data: bytes
    format: SourceFormat = SourceFormat.OPENCL_C


def to_program_source(source: str | bytes | ProgramSource) -> ProgramSource:
    """A string or bytes is OpenCL C."""
    if isinstance(source, ProgramSource):
        return source
    return ProgramSource(source.encode() if isinstance(source, str) else source)
