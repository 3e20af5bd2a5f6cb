"""Facts about the OpenCL API and OpenCL C: signatures, types, constants, versions, sections and error codes.

`generated/` is written by `piglit_cl.spec.generate` from cl.xml (The Khronos Group, Apache 2.0) of OpenCL-Docs
v3.1.3-1-gec6dd1d8. `overlay/` is maintained by hand. It has what cl.xml lacks, from the OpenCL 3.1 specification
(The Khronos Group, CC BY 4.0).
"""

import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from piglit_cl.core.device import Version, parse_version

GENERATED_DIRECTORY = Path(__file__).with_name("generated")
OVERLAY_DIRECTORY = Path(__file__).with_name("overlay")

#: The sections of OpenCL C whose builtins map values to values.
VALUE_SECTIONS = ("6.15.2", "6.15.3", "6.15.4", "6.15.5", "6.15.6", "6.15.7", "6.15.13")
#: By handle type: the error code for an invalid handle, and the suffix of its clRetain and clRelease functions.
HANDLES = {
    "cl_platform_id": ("CL_INVALID_PLATFORM", None),
    "cl_device_id": ("CL_INVALID_DEVICE", "Device"),
    "cl_context": ("CL_INVALID_CONTEXT", "Context"),
    "cl_command_queue": ("CL_INVALID_COMMAND_QUEUE", "CommandQueue"),
    "cl_mem": ("CL_INVALID_MEM_OBJECT", "MemObject"),
    "cl_sampler": ("CL_INVALID_SAMPLER", "Sampler"),
    "cl_program": ("CL_INVALID_PROGRAM", "Program"),
    "cl_kernel": ("CL_INVALID_KERNEL", "Kernel"),
    "cl_event": ("CL_INVALID_EVENT", "Event"),
    "cl_semaphore_khr": ("CL_INVALID_SEMAPHORE_KHR", "SemaphoreKHR"),
    "cl_command_buffer_khr": ("CL_INVALID_COMMAND_BUFFER_KHR", "CommandBufferKHR"),
    "cl_mutable_command_khr": ("CL_INVALID_MUTABLE_COMMAND_KHR", None),
}
#: Appended to the name of a clCommand* function, it is the key of its signature in cl_khr_command_buffer before 0.9.5.
WITHOUT_PROPERTIES = " without properties"


@dataclass(frozen=True)
class EntryPoint:
    name: str
    #: 1.0 for an extension function, whose availability depends on `extension` only.
    since: Version
    #: The section number in the API specification, or the extension's name.
    section: str
    #: C types, without `const`. A function pointer is "callback".
    returns: str
    parameters: dict[str, str]
    #: Without the three out-of-memory codes. Empty for an extension function that the overlay does not list.
    errors: list[str]
    extension: str | None = None


@dataclass(frozen=True)
class Query:
    name: str
    since: Version
    entry_point: str
    type: str
    extension: str | None = None


@cache
def _load_table(directory: Path, name: str) -> dict[str, Any]:
    return json.loads((directory / f"{name}.json").read_bytes())


@cache
def get_entry_points() -> dict[str, EntryPoint]:
    """Return the core entry points by name."""
    overlay = _load_table(OVERLAY_DIRECTORY, "entry_points")
    return {
        name: EntryPoint(name, **(fields | overlay[name] | {"since": parse_version(fields["since"])}))
        for name, fields in _load_table(GENERATED_DIRECTORY, "entry_points").items()
    }


@cache
def get_extension_entry_points() -> dict[str, EntryPoint]:
    """Return the extension functions by name. Their signatures are those of `get_extension_revisions()`."""
    errors = _load_table(OVERLAY_DIRECTORY, "extension_errors")
    entries = {
        name: EntryPoint(name, since=(1, 0), section=fields["extension"], errors=errors.get(name, []), **fields)
        for name, fields in _load_table(GENERATED_DIRECTORY, "extension_entry_points").items()
    }
    for name, entry in list(entries.items()):
        if name.startswith("clCommand") and name != "clCommandNDRangeKernelKHR":
            parameters = {key: c_type for key, c_type in entry.parameters.items() if key != "properties"}
            entries[name + WITHOUT_PROPERTIES] = replace(entry, parameters=parameters)
    return entries


@cache
def get_extension_queries() -> dict[str, Query]:
    table = _load_table(OVERLAY_DIRECTORY, "extension_queries")
    return {name: Query(name, since=(1, 0), **fields) for name, fields in table.items()}


class _QueryTable(dict[str, Query]):
    def __missing__(self, name: str) -> Query:
        return get_extension_queries()[name]


@cache
def get_queries() -> dict[str, Query]:
    """Return the core queries by name. Indexing also finds the queries of extensions."""
    return _QueryTable(
        (name, Query(name, **(fields | {"since": parse_version(fields["since"])})))
        for name, fields in _load_table(OVERLAY_DIRECTORY, "queries").items()
    )


@cache
def get_constants() -> dict[str, int]:
    """Return the core and extension constants by name."""
    return _load_table(GENERATED_DIRECTORY, "constants")


def get_typedefs() -> dict[str, str]:
    return _load_table(GENERATED_DIRECTORY, "typedefs")


def get_underlying_type(c_type: str) -> str:
    """Resolve the typedef `c_type`: "uint64_t" for cl_mem_flags, and "void*" for every handle, pointer and callback.

    Any other type, such as size_t or a struct, is returned unchanged.
    """
    if c_type.endswith("*") or c_type == "callback":
        return "void*"
    return get_typedefs().get(c_type, c_type)


def get_structs() -> dict[str, dict[str, str]]:
    """Return the C type of each member, by struct name and member name. An array member is like "char[64]"."""
    return _load_table(GENERATED_DIRECTORY, "structs")


def get_builtins() -> dict[str, list[str]]:
    """Return the names of OpenCL C's builtin functions by section."""
    return _load_table(OVERLAY_DIRECTORY, "builtins")


def get_extension_revisions() -> dict[str, str]:
    """Return the revision, such as "1.0.0", of each extension in cl.xml."""
    return _load_table(GENERATED_DIRECTORY, "extensions")


def get_former_revisions() -> dict[str, list[str]]:
    """Return the provisional revisions of each extension that the binding supports in addition to that of cl.xml."""
    return _load_table(OVERLAY_DIRECTORY, "revisions")


def get_extensions() -> list[str]:
    return sorted([*get_extension_revisions(), *(OVERLAY_DIRECTORY / "extensions.txt").read_text().split()])


def get_extension_tests() -> dict[str, list[str]]:
    """Return the patterns of a test name and a subtest name outside `extensions@` that exercise each extension."""
    return _load_table(OVERLAY_DIRECTORY, "extension_tests")


def get_untestable_extensions() -> dict[str, str]:
    """Return why the suite cannot test an extension, by a pattern of extension names."""
    return _load_table(OVERLAY_DIRECTORY, "untestable_extensions")


def get_unprovoked_reasons() -> dict[str, str]:
    """Return, by "ENTRY_POINT CODE", why an error code has no test or a test that few drivers can run."""
    reasons: dict[str, str] = {}
    for paragraph in filter(str.strip, (OVERLAY_DIRECTORY / "unprovoked.txt").read_text().split("\n\n")):
        reason, *pairs = paragraph.strip().splitlines()
        reasons |= dict.fromkeys(map(str.strip, pairs), reason)
    return reasons


class _Constants:
    """`CL.MEM_READ_ONLY` is the value of CL_MEM_READ_ONLY."""

    def __getattr__(self, name: str) -> int:
        if f"CL_{name}" not in get_constants():
            raise AttributeError(f"OpenCL has no constant CL_{name}")
        return get_constants()[f"CL_{name}"]


CL = _Constants()


def get_error_names() -> dict[str, str]:
    """Return the name of each error code, by its decimal value."""
    return _load_table(GENERATED_DIRECTORY, "error_names")


def get_error_name(code: int) -> str:
    return get_error_names().get(str(code), f"error code {code}")
