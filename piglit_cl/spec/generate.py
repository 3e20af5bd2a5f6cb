"""Generate `generated/*.json` from the OpenCL API registry, `xml/cl.xml` in Khronos's OpenCL-Docs repository.

Usage: python -m piglit_cl.spec.generate PATH/cl.xml [--check]
"""

import hashlib
import json
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import click

from piglit_cl.spec import GENERATED_DIRECTORY

Table = dict[str, Any]

#: The `<enums>` group of host type limits and mathematical constants, which are not API values.
_HOST_LIMITS_GROUP = "Constants"
_INTEGER = r"([-+]?(?:0x[0-9A-Fa-f]+|\d+))U?"
_SIZE_MAX = 2**64 - 1


def parse_declaration_type(declaration: Element, constants: dict[str, int] | None = None) -> str:
    """Return the C type of a `<proto>`, `<param>`, `<member>` or typedef, without `const` and `unsigned` on `char`.

    A function pointer is "callback". An array parameter is a pointer. An array member has its length, from `constants`.
    """
    text = "".join(declaration.itertext())
    if "CL_CALLBACK" in text:
        return "callback"
    prefix, suffix = re.split(rf"\b{declaration.findtext('name')}\b(?!.*\b{declaration.findtext('name')}\b)", text)
    c_type = " ".join(re.sub(r"\b(const|typedef|unsigned(?=\s+char))\b", "", prefix).split()).replace(" *", "*")
    if length := re.match(r"\[(\w*)\]", suffix):
        return c_type + (f"[{(constants or {}).get(length[1], length[1])}]" if length[1] else "*")
    return c_type


def evaluate_enum(enum: Element, constants: dict[str, int]) -> int:
    """Return the value of `enum`, which may refer to one of the preceding `constants`."""
    if "bitpos" in enum.attrib:
        return 1 << int(enum.attrib["bitpos"])
    value = enum.attrib["value"]
    expression = re.sub(r"\(cl_\w+\)|[()\s]", "", value)
    if match := re.fullmatch(rf"{_INTEGER}(?:(<<|-){_INTEGER})?", expression):
        left, right = int(match[1], 0), int(match[3] or "0", 0)
        return left << right if match[2] == "<<" else left - right
    if expression == "SIZE_MAX":
        return _SIZE_MAX
    if expression not in constants:
        raise ValueError(f"cannot evaluate value='{value}' of enum {enum.attrib['name']}")
    return constants[expression]


def collect_constants(registry: Element) -> dict[str, int]:
    constants: dict[str, int] = {}
    for enum in registry.iterfind(f"enums[@name!='{_HOST_LIMITS_GROUP}']/enum"):
        constants[enum.attrib["name"]] = evaluate_enum(enum, constants)
    return constants


def collect_error_names(registry: Element, constants: dict[str, int]) -> dict[str, str]:
    """Map each error code to its first name in `registry`."""
    names: dict[str, str] = {}
    for group in registry.iterfind("enums"):
        if group.attrib["name"].startswith("ErrorCodes"):
            for enum in group.iterfind("enum"):
                names.setdefault(str(constants[enum.attrib["name"]]), enum.attrib["name"])
    return names


def collect_typedefs(registry: Element) -> dict[str, str]:
    """Map each typedef to the C type at the end of its typedef chain. Every pointer type becomes "void*"."""
    typedefs: dict[str, str] = {}
    for definition in registry.iterfind("types/type[@category='define']"):
        if (definition.text or "").startswith("typedef"):
            c_type = parse_declaration_type(definition)
            typedefs[definition.findtext("name", "")] = "void*" if c_type.endswith("*") else c_type
    for name in typedefs:
        while typedefs[name] in typedefs:
            typedefs[name] = typedefs[typedefs[name]]
    return typedefs


def collect_structs(registry: Element, constants: dict[str, int]) -> dict[str, dict[str, str]]:
    """Map each struct to its members' C types. An anonymous union is represented by its first member."""
    structs: dict[str, dict[str, str]] = {}
    for struct in registry.iterfind("types/type[@category='struct']"):
        members = structs[struct.attrib["name"]] = {}
        for member in struct.iterfind("member"):
            if member.find("name") is not None:
                members[member.findtext("name", "")] = parse_declaration_type(member, constants)
            elif union := re.search(r"union\s*\{\s*(\w+)\s+(\w+);", "".join(member.itertext())):
                members[union[2]] = union[1]
            else:
                raise ValueError(f"cannot parse a member of struct {struct.attrib['name']}")
    return structs


def collect_signatures(registry: Element) -> Table:
    signatures = {}
    for command in registry.iterfind("commands/command"):
        prototype, *parameters = command
        signatures[prototype.findtext("name", "")] = {
            "returns": parse_declaration_type(prototype),
            "parameters": {parameter.findtext("name"): parse_declaration_type(parameter) for parameter in parameters},
        }
    return signatures


def collect_entry_points(registry: Element, path: str, field: str, attribute: str) -> Table:
    """Return the signatures that the elements at `path` require, with each element's `attribute` as `field`."""
    signatures = collect_signatures(registry)
    return {
        command.attrib["name"]: {field: interface.attrib[attribute]} | signatures[command.attrib["name"]]
        for interface in registry.iterfind(path)
        for command in interface.iterfind("require/command")
    }


def build_tables(xml: bytes) -> dict[str, Table]:
    """Return the content of each generated file, by file name without the suffix."""
    registry = ElementTree.fromstring(xml)
    constants = collect_constants(registry)
    extensions = {each.attrib["name"]: each.get("revision") for each in registry.iterfind("extensions/extension")}
    return {
        "source": {
            "generator": "python -m piglit_cl.spec.generate",
            "registry": "https://github.com/KhronosGroup/OpenCL-Docs/blob/main/xml/cl.xml",
            "copyright": registry.findtext("comment", "").strip().partition("\n")[0],
            "license": "Apache-2.0",
            "opencl_version": max(feature.attrib["number"] for feature in registry.iterfind("feature")),
            "sha256": hashlib.sha256(xml.replace(b"\r\n", b"\n")).hexdigest(),
        },
        "constants": constants,
        "error_names": collect_error_names(registry, constants),
        "typedefs": collect_typedefs(registry),
        "structs": collect_structs(registry, constants),
        "entry_points": collect_entry_points(registry, "feature", "since", "number"),
        "extension_entry_points": collect_entry_points(registry, "extensions/extension", "extension", "name"),
        "extensions": dict(sorted(extensions.items())),
    }


def format_table(table: Table) -> str:
    """Format `table` as JSON with one line per key."""
    return "{\n" + ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in table.items()) + "\n}\n"


@click.command(help=__doc__)
@click.argument("registry_path", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--check", is_flag=True, help="Write nothing, and fail if a generated file is out of date.")
@click.option("--output-directory", type=click.Path(file_okay=False, path_type=Path), default=GENERATED_DIRECTORY)
def main(registry_path: Path, check: bool, output_directory: Path) -> None:
    try:
        tables = build_tables(registry_path.read_bytes())
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise click.ClickException(f"{registry_path} is not a supported OpenCL API registry: {error}") from None
    contents = {output_directory / f"{name}.json": format_table(table) for name, table in tables.items()}
    outdated_paths = [path for path, text in contents.items() if not path.is_file() or path.read_text() != text]
    if check and outdated_paths:
        raise click.ClickException("out of date: " + ", ".join(map(str, outdated_paths)))
    for path in outdated_paths:
        output_directory.mkdir(parents=True, exist_ok=True)
        path.write_text(contents[path])


if __name__ == "__main__":
    main()
