"""Splits a program test into sections of `key: value` lines."""

import re
from dataclasses import dataclass, field

from piglit_cl.core.errors import format_suggestion

_TEXT_SECTIONS = ("program source", "program binary")
_SECTIONS = ("config", "test", "sweep", *_TEXT_SECTIONS)
_SECTION = re.compile(r"\[\s*(\w[\w ]*)\]")
_KEY = re.compile(r"(\w+)\s*:(.*)", re.DOTALL)
_LINE_END = re.compile(r"\r\n|\r|\n")
#: A configuration line, optionally preceded by comment characters.
_CONFIGURATION_LINE = re.compile(
    r"[\s*/!]*(\[\s*(config|test)\s*\]\s*(#.*)?$|(arg_in|arg_out|kernel_name|expect_build_fail)\s*:)",
    re.IGNORECASE,
)


class FormatError(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass(frozen=True)
class KeyValue:
    line: int
    key: str
    value: str


@dataclass
class Section:
    line: int
    name: str
    entries: list[KeyValue] = field(default_factory=list)
    #: The lines of a program section, with their line endings.
    text: list[str] = field(default_factory=list)


def _split_lines(text: str) -> list[str]:
    """Keep the line endings. Unlike str.splitlines, split only at CR and LF, as compilers do."""
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)


def parse_header_sections(source: str) -> list[Section] | None:
    """Return the sections of a .cl file's /*! ... !*/ comment, or None if the file is plain OpenCL C."""
    end = source.find("!*/")
    start = source.rfind("/*!", 0, end) if end >= 0 else -1
    if start < 0:
        _reject_configuration_lines(source, 1, "outside a header; the header runs from /*! to !*/")
        return None
    first, last = (1 + len(_LINE_END.findall(source, 0, position)) for position in (start, end))
    _reject_configuration_lines(source[:start], 1, "before the header's /*!")
    _reject_configuration_lines(source[end + 3 :], last, "after the header's !*/")
    return split_sections(source[start + 3 : end], first)


def _reject_configuration_lines(text: str, first_line: int, location: str) -> None:
    """Otherwise a mistyped header would leave a test that only builds, and passes."""
    for number, line in enumerate(_split_lines(text), first_line):
        if _CONFIGURATION_LINE.match(line):
            raise FormatError(number, f"'{line.strip()[:60]}' is {location}")


def split_sections(text: str, first_line: int = 1) -> list[Section]:
    sections: list[Section] = []
    continued: list[str] = []
    start = first_line

    def close_entry() -> None:
        if continued and (match := _KEY.fullmatch("".join(continued).strip())):
            sections[-1].entries.append(KeyValue(start, match[1].lower(), match[2].strip()))
        continued.clear()

    for number, raw_line in enumerate(_split_lines(text), first_line):
        line = raw_line.partition("#")[0].rstrip()
        header = _SECTION.fullmatch(line.strip())
        name = " ".join(header[1].lower().split()) if header else None
        if sections and sections[-1].name in _TEXT_SECTIONS and name not in _SECTIONS:
            sections[-1].text.append(raw_line)
        elif name is not None:
            close_entry()
            if name not in _SECTIONS:
                raise FormatError(number, f"unknown section [{name}]{format_suggestion(name, _SECTIONS)}")
            sections.append(Section(number, name))
        elif line:
            if _KEY.match(line.strip()):
                close_entry()
                start = number
                if not sections:
                    raise FormatError(number, "this line comes before the [config] section")
            elif not continued:
                raise FormatError(number, f"'{line.strip()[:60]}' is neither a [section] nor 'key: value'")
            continued.append(line.removesuffix("\\"))
            if not line.endswith("\\"):
                close_entry()
    close_entry()
    return sections
