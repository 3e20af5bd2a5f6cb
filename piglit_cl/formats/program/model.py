"""A parsed program test."""

from dataclasses import dataclass, field
from pathlib import Path

from piglit_cl.core.device import Version
from piglit_cl.numeric.compare import Tolerance
from piglit_cl.numeric.types import Array, Scalar
from piglit_cl.opencl.program_source import SourceFormat
from piglit_cl.spec.requirements import Requires


@dataclass(frozen=True)
class ImageLayout:
    shape: tuple[int, ...]
    order: str
    channel_type: str


@dataclass(frozen=True)
class DataArgument:
    """A value, buffer or image argument."""

    kind: str
    line: int
    scalar: Scalar
    width: int
    #: In vectors, or pixels.
    length: int
    #: Repeats to fill the argument. None for NULL and for `random`.
    values: Array | None = None
    #: False where a zero was written with a sign.
    either_sign: Array | None = None
    #: True where an expected value is `any`. None if there is no such value.
    is_ignored: Array | None = None
    #: The literals that were out of the type's range.
    narrowed: tuple[str, ...] = ()
    random: bool = False
    tolerance: Tolerance = field(default_factory=Tolerance)
    image: ImageLayout | None = None

    @property
    def stride(self) -> int:
        """Components per element. A 3-component vector has the size of four."""
        return 4 if self.width == 3 else self.width

    @property
    def size(self) -> int:
        return self.length * self.stride * self.scalar.size

    @property
    def is_null(self) -> bool:
        return self.values is None and not self.random


@dataclass(frozen=True)
class SamplerArgument:
    line: int
    normalized: bool
    addressing: str
    filtering: str


@dataclass(frozen=True)
class LaunchSection:
    """One [test] section."""

    name: str
    line: int
    kernel: str
    global_size: tuple[int, ...]
    local_size: tuple[int, ...] | None
    offset: tuple[int, ...] | None
    expect_fail: bool
    inputs: dict[int, DataArgument | SamplerArgument]
    outputs: dict[int, DataArgument]


@dataclass(frozen=True)
class SweepSection:
    """The [sweep] section of a generated file: it names a row of the builtin table."""

    line: int
    builtin: str
    #: A checksum of the overloads that the file was rendered with.
    overloads: str


@dataclass(frozen=True)
class ProgramFile:
    path: Path
    program: bytes
    program_format: SourceFormat = SourceFormat.OPENCL_C
    #: The base directory of relative include paths.
    source_directory: Path = Path()
    options: str = ""
    requires: Requires = field(default_factory=Requires)
    #: The first line that states a requirement, for messages.
    requires_line: int = 1
    lowest_language: Version = (1, 0)
    highest_language: Version | None = None
    expect_build_fail: bool = False
    kernel: str | None = None
    launches: tuple[LaunchSection, ...] = ()
    sweep: SweepSection | None = None
