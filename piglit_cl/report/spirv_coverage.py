"""The SPIR-V instructions, decorations and capabilities that runs recorded, out of those that OpenCL can enable."""

from collections.abc import Sequence
from typing import Any

from piglit_cl.core.device import format_version, parse_version
from piglit_cl.results.model import Run
from piglit_cl.spirv.grammar import OPENCL_CAPABILITIES, Token, get_tokens

SPIRV_TITLES = {
    "spirv_instructions": "SPIR-V instructions tested",
    "spirv_decorations": "SPIR-V decorations tested",
    "spirv_capabilities": "SPIR-V capabilities tested",
}
_FOR_STORAGE_OBJECTS = "it applies only to storage images and blocks, which OpenCL does not have"
#: What the grammar enables, but no valid module for OpenCL has.
_INVALID = {
    "OpImageTexelPointer": "OpenCL has no atomic operations on images",
    "OpImageFetch": "it needs an image type with Sampled 1, and OpenCL's have 0",
    "OpQuantizeToF16": "it needs the capability Shader",
    "Volatile": _FOR_STORAGE_OBJECTS,
    "Coherent": _FOR_STORAGE_OBJECTS,
    "NonReadable": _FOR_STORAGE_OBJECTS,
    "CounterBuffer": _FOR_STORAGE_OBJECTS,
}
#: What the suite has no test for.
_UNTESTED = {
    "OpImageQueryLevels": "no test has mipmapped images",
    "OpImageQuerySamples": "multisampled images come only from OpenGL",
}


def _find_missing_requirement(token: Token, recorded: set[str]) -> str:
    """Return why no device of the runs must accept `token`, or an empty string."""
    versions = [parse_version(item.split()[-1]) for item in recorded if item.startswith("spirv version ")]
    if token.capabilities:
        if not any(f"spirv capability {name}" in recorded for name in token.capabilities):
            return f"no module with the capability {token.capabilities[0]} was run"
    elif token.version and not any(map(token.is_core_in, versions)):
        return f"no module of SPIR-V {format_version(token.version)} was run"
    return ""


def _measure_kind(kind: str, tokens: Sequence[Token], recorded: set[str]) -> dict[str, Any]:
    if not any(item.startswith("spirv ") for item in recorded):
        tokens = []
    covered = [token.name for token in tokens if f"spirv {kind} {token.name}" in recorded]
    missing = [token for token in tokens if f"spirv {kind} {token.name}" not in recorded]
    inapplicable = {
        token.name: "no device supports it, or its test was not run"
        if kind == "capability"
        else _INVALID.get(token.name) or _find_missing_requirement(token, recorded)
        for token in missing
    }
    reasons = {name: reason or _UNTESTED.get(name, "") for name, reason in inapplicable.items()}
    return {
        "total": len(tokens),
        "covered": covered,
        "missing": list(inapplicable),
        "reasons": {name: reason for name, reason in reasons.items() if reason},
        "required_count": len(covered) + sum(not reason for reason in inapplicable.values()),
    }


def measure_spirv_coverage(runs: Sequence[Run]) -> dict[str, dict[str, Any]]:
    """Return a category of `measure_coverage` for each key of SPIRV_TITLES. It is empty if no module was run.

    Its `required_count` leaves out the names that are invalid in OpenCL, or that no device of `runs` must accept.
    """
    recorded = {
        item for run in runs for result in run.results.values() for item in result.covered if item[:5] == "spirv"
    }
    instructions = [*get_tokens("instruction").values(), *get_tokens("extended instruction").values()]
    capabilities = [get_tokens("capability")[name] for name in OPENCL_CAPABILITIES]
    return {
        "spirv_instructions": _measure_kind("instruction", instructions, recorded),
        "spirv_decorations": _measure_kind("decoration", list(get_tokens("decoration").values()), recorded),
        "spirv_capabilities": _measure_kind("capability", capabilities, recorded),
    }
