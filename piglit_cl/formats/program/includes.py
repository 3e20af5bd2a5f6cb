"""Follows the #include lines of a program. The supervisor imports this module, so it does not import the parser."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from piglit_cl.core.errors import TestError
from piglit_cl.core.files import read_regular_file
from piglit_cl.opencl.program_source import SourceFormat

if TYPE_CHECKING:
    from piglit_cl.formats.program.model import ProgramFile

_INCLUDE = re.compile(rb'#[ \t]*include[ \t]*["<]([^"<>\r\n\0]{1,4096})[">]')
_INCLUDE_OPTION = re.compile(r'(?<!\S)-I\s*(?:"([^"]*)"|(\S+))')


class IncludedFile(NamedTuple):
    path: Path
    included_by: Path
    #: Empty if `path` is not a regular file.
    content: bytes


def iter_included_files(
    source: bytes, source_path: Path, source_directory: Path, include_directories: Sequence[Path] = ()
) -> Iterator[IncludedFile]:
    """Yield, once each, the readable files that `source` may include, directly or indirectly.

    Conditionals are not evaluated. A name is looked up in the including file's directory and in all of
    `include_directories`, and every match is yielded.
    """
    pending = [(source_path, source_directory, source)]
    visited: set[str] = set()
    while pending:
        including_path, including_directory, content = pending.pop()
        for name in dict.fromkeys(map(os.fsdecode, _INCLUDE.findall(content))):
            for path in (directory / name for directory in (including_directory, *include_directories)):
                if not os.access(path, os.R_OK) or path.is_dir() or (real_path := os.path.realpath(path)) in visited:
                    continue
                visited.add(real_path)
                included = IncludedFile(path, including_path, read_regular_file(path))
                yield included
                pending.append((path, path.parent, included.content))


def reject_special_includes(file: "ProgramFile", options: str) -> None:
    """Raise TestError if an #include names a FIFO, socket or device, which would block the driver's compiler."""
    if file.program_format is not SourceFormat.OPENCL_C:
        return
    directories = [
        file.source_directory,
        *(file.source_directory / (quoted or bare) for quoted, bare in _INCLUDE_OPTION.findall(options)),
    ]
    for included in iter_included_files(file.program, file.path, file.source_directory, directories):
        if not included.path.is_file():
            raise TestError(f"{included.included_by}: the included file {included.path} is not a regular file")
