"""The titles and links of the specifications' sections.

`generate_sections` writes sections.json from OpenCL-Docs v3.1.3-1-gec6dd1d8 (The Khronos Group, CC BY 4.0), and from
the headings of the SPIR-V specifications (The Khronos Group).
"""

import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

TABLE = Path(__file__).with_name("sections.json")
#: The page of each document, by its name in a citation.
DOCUMENTS = {"API": "OpenCL_API.html", "OpenCL C": "OpenCL_C.html", "SPIR-V Environment": "OpenCL_Env.html"}
SPIRV_DOCUMENTS = {"SPIR-V": "SPIRV.html", "OpenCL.std": "OpenCL.ExtendedInstructionSet.100.html"}
_REGISTRY = "https://registry.khronos.org/"
_URLS = {name: f"{_REGISTRY}OpenCL/specs/unified/html/{page}" for name, page in DOCUMENTS.items()} | {
    name: f"{_REGISTRY}SPIR-V/specs/unified1/{page}" for name, page in SPIRV_DOCUMENTS.items()
}


@dataclass(frozen=True)
class Section:
    #: With its document, such as "API 5.2.1", or the name of an extension.
    citation: str
    #: Both are empty for an unknown document or section. An extension has no title.
    title: str = ""
    url: str = ""

    def __str__(self) -> str:
        return f"{self.citation}, {self.title}" if self.title else self.citation


@cache
def _load_table() -> dict[str, list[str]]:
    """Return the title and the anchor by citation. An extension with a page of its own has no anchor."""
    return json.loads(TABLE.read_bytes())


def find_section(citation: str) -> Section:
    """Of a list or range of sections, the first gives the title and link."""
    key = re.split(r",| to | and ", citation.replace("appendix ", ""))[0]
    if key not in _load_table():
        return Section(citation)
    title, anchor = _load_table()[key]
    if not anchor:
        return Section(citation, title, f"{_REGISTRY}OpenCL/extensions/{key.split('_')[1]}/{key}.html")
    return Section(citation, title, f"{_URLS[key.rpartition(' ')[0] or 'API']}#{anchor}")
