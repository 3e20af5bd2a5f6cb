"""The attributes of a parsed program file that a sweep reads."""

from typing import Protocol

from piglit_cl.core.device import Version
from piglit_cl.testing.file_requirements import FileWithRequirements


class SweepHeader(Protocol):
    """The [sweep] section: a key of the builtin table, and a checksum of that row's overloads."""

    @property
    def line(self) -> int: ...
    @property
    def builtin(self) -> str: ...
    @property
    def overloads(self) -> str: ...


class SweepFile(FileWithRequirements, Protocol):
    @property
    def program(self) -> bytes: ...
    @property
    def options(self) -> str: ...
    @property
    def lowest_language(self) -> Version: ...
    @property
    def highest_language(self) -> Version | None: ...
    @property
    def sweep(self) -> SweepHeader | None: ...
