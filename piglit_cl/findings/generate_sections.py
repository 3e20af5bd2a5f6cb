"""`python -m piglit_cl.findings.generate_sections PATH/OpenCL-Docs PATH/SPIR-V/specs/unified1` rewrites sections.json.

Sections are numbered as Asciidoctor numbers the unified specifications, which include every extension.
"""

import html
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import chain, pairwise
from pathlib import Path

from piglit_cl.findings.sections import DOCUMENTS, SPIRV_DOCUMENTS, TABLE

_DIRECTORIES = {"api": "api", "cspec": "c", "env": "env"}
_INCLUDE = re.compile(r"include::\{(api|cspec|env)\}/(\S+)\[\]")
_CONDITION = re.compile(r"(ifn?def)::(\S+)\[\]")
_BLOCK_DELIMITER = re.compile(r"--|-{4,}|\.{4,}|/{4,}|\+{4,}")
_HEADING = re.compile(r"(={1,6}) +(\S.*)")
_ANCHOR = re.compile(r"\[\[([^\],]+).*\]\]|\[#([^\],.]+).*\]")
_HTML_HEADING = re.compile(r'<h\d id="([^"]+)">(?:<a .*?</a>)?([\d.]+)\. (.*)</h\d>')
_KEYWORD = re.compile(r"\{(global|local|constant|private|kernel)\}")
#: `sectnumlevels` in the specifications' Makefile.
_MAX_LEVEL = 5


def _iter_lines(root: Path, path: Path) -> Iterator[str]:
    """Expand includes and conditionals. Of the attributes, those of extensions and versions are defined."""
    conditions: list[bool] = []
    for line in map(str.rstrip, path.read_text().splitlines()):
        if condition := _CONDITION.fullmatch(line):
            conditions.append(condition[2].lower().startswith("cl_") == (condition[1] == "ifdef"))
        elif line.startswith("endif::"):
            conditions.pop()
        elif all(conditions) and (include := _INCLUDE.fullmatch(line)):
            if (included := root / _DIRECTORIES[include[1]] / include[2]).exists():
                yield from _iter_lines(root, included)
        elif all(conditions):
            yield line


def _iter_headings(lines: Iterator[str]) -> Iterator[tuple[int, str, str, bool]]:
    """Yield the level, title and explicit anchor of each heading, and whether it starts an appendix."""
    delimiter, attributes = "", list[str]()
    for previous, line in pairwise(chain([""], lines)):
        is_in_paragraph = previous[:1].isalnum()
        if _BLOCK_DELIMITER.fullmatch(line) and delimiter in ("", line):
            delimiter, attributes = "" if delimiter else line, []
        elif not (delimiter or is_in_paragraph) and (heading := _HEADING.fullmatch(line)):
            anchors = [anchor[1] or anchor[2] for anchor in map(_ANCHOR.fullmatch, attributes) if anchor]
            is_appendix = any(attribute.startswith("[appendix") for attribute in attributes)
            title = re.sub(r"_EXT(?=})|[*`^{}]", "", _KEYWORD.sub(r"__\1", heading[2]))
            if "[discrete]" not in attributes:
                yield len(heading[1]) - 1, title, anchors[-1] if anchors else "", is_appendix
            attributes = []
        elif line.startswith("["):
            attributes.append(line)
        elif line and not line.startswith("//"):
            attributes = []


def read_sections(root: Path, document: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each section's citation, with its title and anchor."""
    numbers, appendix_count, generated_anchors = [5 if document == "OpenCL C" else 0], 0, Counter[str]()
    path = root / DOCUMENTS[document].replace(".html", ".adoc")
    _, *headings = _iter_headings(_iter_lines(root, path))
    for level, title, anchor, is_appendix in headings:
        level += document != "SPIR-V Environment"  # The chapters of the others are Asciidoctor's parts.
        if not anchor:
            anchor = "_" + re.sub(r"[ .-]+", "_", re.sub(r"[^\w .-]", "", title.lower())).strip("_")
            generated_anchors[anchor] += 1
            anchor += f"_{generated_anchors[anchor]}" * (generated_anchors[anchor] > 1)
        appendix_count += is_appendix
        if appendix_count:
            if is_appendix:
                yield f"{document} {chr(ord('A') + appendix_count - 1)}", [title, anchor]
        elif level <= _MAX_LEVEL:
            numbers = [*(numbers + [0] * level)[: level - 1], (numbers + [0] * level)[level - 1] + 1]
            yield f"{document} {'.'.join(map(str, numbers))}", [title, anchor]


def read_extensions(root: Path) -> dict[str, list[str]]:
    """Those in api/ are sections of an appendix, and the others are separate documents."""
    separate = sorted(path.stem for path in root.glob("extensions/cl_*.adoc") if "template" not in path.stem)
    unified = sorted(path.stem for path in root.glob("api/cl_*.adoc"))
    return {name: ["", ""] for name in separate} | {name: ["", name] for name in unified}


def read_spirv_sections(directory: Path, document: str) -> Iterator[tuple[str, list[str]]]:
    """Like `read_sections`, from the published page."""
    for anchor, number, title in _HTML_HEADING.findall((directory / SPIRV_DOCUMENTS[document]).read_text()):
        yield f"{document} {number}", [html.unescape(re.sub("<.*?>", "", title)), anchor]


if __name__ == "__main__":
    source_directory = Path(sys.argv[1])
    rows = [row for document in DOCUMENTS for row in read_sections(source_directory, document)]
    rows += (row for document in SPIRV_DOCUMENTS for row in read_spirv_sections(Path(sys.argv[2]), document))
    rows += read_extensions(source_directory).items()
    TABLE.write_text("{\n" + ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in rows) + "\n}\n")
