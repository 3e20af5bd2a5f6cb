"""Samples the bugs of a SPIR-V consumer from the grammar. A name is spirv:INSTRUCTION:MUTATION:TYPE.

The mutation comes from the grammar alone. The type is one with which the generated modules use the instruction, or
ANY_TYPE if they never do; such a bug survives.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from numpy.random import Generator

from faults.bug import Bug, DeviceProperties, UnobservableFault
from faults.spirv_operands import get_enumerants, get_syntaxes
from faults.spirv_rewriter import ParsedModule, is_valid_module, list_operand_kinds, parse_sites, rewrite_module
from piglit_cl.core.device import format_version
from piglit_cl.spirv.grammar import STD_PREFIX, Token, get_tokens
from piglit_cl.spirv.module import MODULE_DIRECTORY, Module
from piglit_cl.spirv.table import FAMILIES

_TEST_PREFIX = "program@spir-v@"
ANY_TYPE = "*"
#: Neighbours differ by at most this much in their numbers. Signed, unsigned and floating-point forms interleave.
_MAX_DISTANCE = 2
_MAX_TESTS = 6
#: The classes of instructions that declare or annotate, and compute nothing.
_DECLARATIONS = ("Debug", "Extension", "Mode-Setting", "Type-Declaration", "Annotation", "Function")
_DECORATIONS = ("BuiltIn", "FPRoundingMode")
_INDEXED_INSTRUCTIONS = ("OpCompositeExtract", "OpCompositeInsert", "OpVectorShuffle")
#: Instructions that need no capability, but that only an OpenCL extension makes valid.
_REQUIRED_EXTENSIONS = {"OpImageQueryLevels": "cl_khr_mipmap_image", "OpImageQuerySamples": "cl_khr_gl_msaa_sharing"}
_INVALID_NEIGHBOUR = "the neighbour is invalid for the instruction's types"
#: Patterns of "INSTRUCTION:MUTATION:TYPE", by the reason for their exclusion.
_EXCLUDED_MUTATIONS = {
    "the specification sets no bound": r"OpenCL\.std\.native_.*",
    "the instruction is a hint, or its result is undefined": r"""
        (OpUndef|OpNop|OpExpectKHR|OpAssumeTrueKHR|OpLifetime\w+|Op\w+Merge|OpUnreachable|OpenCL\.std\.prefetch):.*
        | OpGetKernel(PreferredWorkGroupSizeMultiple|WorkGroupSize):opcode=.*""",
    # spirv-val does not check the types of group instructions.
    _INVALID_NEIGHBOUR: r"""
        OpGroup(NonUniform)?(F(Add|Mul|Min|Max)\w*:opcode=OpGroup(NonUniform)?[ISUB] | Logical\w+:opcode=\w+Bitwise
        | ([ISU](Add|Mul|Min|Max)|Bitwise)\w*:opcode=OpGroup(NonUniform)?(F|Logical)).*""",
    "OpenCL has no use for the instruction": r"Op(ImageTexelPointer|ImageFetch|QuantizeToF16):.*",
    "the neighbour has the same result wherever both are defined": r"""
        Op(InBounds)?(Ptr)?AccessChain:opcode=Op(InBounds)?(Ptr)?AccessChain:.*
        | OpAtomicCompareExchange(Weak)?:opcode=OpAtomicCompareExchange(Weak)?:.*
        | OpenCL\.std\.[su]_(mul|mad)24:opcode=[su]_(mul|mad)24:.*
        | Op[SU]Convert:opcode=Op[SU]Convert:(i8.*|i16\w*,i(32|64).*|i32\w*,i64.*)
        | Op(Bitcast|GenericCastToPtr):opcode=Op(Bitcast|GenericCastToPtr):.*""",
}


def _get_token(name: str) -> Token:
    return get_tokens("extended instruction" if name.startswith(STD_PREFIX) else "instruction")[name]


def _iter_mutations(subject: str) -> Iterator[str]:
    kinds = list_operand_kinds(subject)
    for kind in kinds:
        enumerants = get_enumerants().get(kind, {})
        for name, (value, _) in enumerants.items():
            yield from (f"{name}={other}" for other, (number, _) in enumerants.items() if abs(number - value) == 1)
    if subject in _DECORATIONS:
        return
    for other, syntax in get_syntaxes().items():
        if syntax.operands == kinds and 0 < abs(_get_token(other).number - _get_token(subject).number) <= _MAX_DISTANCE:
            yield f"opcode={other.removeprefix(STD_PREFIX)}"
    for index, kind in enumerate(kinds):
        if kinds[index : index + 2] == ["IdRef", "IdRef"]:
            yield from (f"operand={index},{index + 1}", f"operand={index + 1},{index}")
        if kind == "LiteralInteger" and subject in _INDEXED_INSTRUCTIONS:
            yield f"literal={index}"


@cache
def list_mutations() -> list[tuple[str, str]]:
    """Return each instruction or decoration with each of its mutations."""
    subjects = [name for name, syntax in get_syntaxes().items() if syntax.category not in _DECLARATIONS]
    return [(subject, mutation) for subject in (*subjects, *_DECORATIONS) for mutation in _iter_mutations(subject)]


@cache
def _load_module(path: Path) -> ParsedModule:
    return parse_sites(path.read_bytes())


@cache
def _build_module_index(support: frozenset[str]) -> dict[str, dict[str, list[Path]]]:
    """Return, by instruction and type, the modules that the device must accept."""
    index: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for path in sorted(path for family in FAMILIES for path in MODULE_DIRECTORY.glob(f"{family}/*/*.64.spv")):
        module = Module(path.read_bytes())
        if support.issuperset([format_version(module.version), *module.capabilities, *module.extensions]):
            for name, type_name in {(site.name, site.type_name) for site in parse_sites(module.binary).sites}:
                index[name][type_name].append(path)
    return index


def _iter_rewritten_modules(bug: Bug, properties: DeviceProperties) -> Iterator[tuple[Path, bytes]]:
    """The modules of the instruction's own tests come first."""
    name = bug.subject.removeprefix(STD_PREFIX).lower()
    paths = _build_module_index(properties.spirv_support)[bug.subject].get(bug.details[1], [])
    for path in sorted(paths, key=lambda path: (name not in path.parent.name, len(path.parent.name))):
        if binary := rewrite_module(_load_module(path), bug):
            yield path, binary


def list_tests(bug: Bug, properties: DeviceProperties) -> dict[str, str]:
    """Return the first tests with modules that `bug` changes, each with the names of those modules.

    Omitting a test can only lower the score.
    """
    tests: dict[str, str] = defaultdict(str)
    for path, _ in _iter_rewritten_modules(bug, properties):
        name = f"{_TEST_PREFIX}{path.parent.parent.name}@{path.parent.name}"
        if name not in tests and len(tests) == _MAX_TESTS:
            break
        tests[name] += f" {path.name.partition('.')[0]}"
    return tests


def list_type_words(bug: Bug) -> set[str]:
    """Return the names that the bug's types have in OpenCL C, and so in the names of subtests."""
    scalars = {
        "i8": "char",
        "i16": "short",
        "i32": "int",
        "i64": "long",
        "f16": "half",
        "f32": "float",
        "f64": "double",
    }
    names = [scalars[scalar] + width for scalar, width in re.findall(r"\b([if](?:8|16|32|64))x?(\d*)", bug.details[1])]
    return {prefix + name for name in names for prefix in ("", "u")}


def _is_supported(subject: str, mutation: str, support: frozenset[str]) -> bool:
    field = mutation.partition("=")[0]
    for kind in list_operand_kinds(subject):
        if (
            (enumerant := get_enumerants().get(kind, {}).get(field))
            and enumerant[1]
            and support.isdisjoint(enumerant[1])
        ):
            return False
    if subject in _DECORATIONS:
        return bool(support)
    token = _get_token(subject)
    is_enabled = (token.version and format_version(token.version) in support) or not support.isdisjoint(
        token.extensions
    )
    return not support.isdisjoint(token.capabilities) if token.capabilities else bool(is_enabled)


def validate_bug(bug: Bug, properties: DeviceProperties) -> None:
    """Raise UnobservableFault if `bug` is not observable, and LookupError or ValueError for an unknown name."""
    mutation, type_name = bug.details
    if (bug.subject, mutation) not in list_mutations():
        raise LookupError(str(bug))
    extension = _REQUIRED_EXTENSIONS.get(bug.subject)
    has_extension = not extension or extension in properties.device.extensions
    if not (has_extension and _is_supported(bug.subject, mutation, properties.spirv_support)):
        raise UnobservableFault("the device lacks the instruction")
    for reason, pattern in _EXCLUDED_MUTATIONS.items():
        if re.fullmatch(pattern, f"{bug.subject}:{mutation}:{type_name}", re.VERBOSE):
            raise UnobservableFault(reason)
    if type_name != ANY_TYPE:
        _, binary = next(_iter_rewritten_modules(bug, properties), (None, b""))
        if not (binary and is_valid_module(binary)):
            raise UnobservableFault(_INVALID_NEIGHBOUR)


def iter_candidates(rng: Generator, properties: DeviceProperties) -> Iterator[Bug]:
    """Yield each mutation once, in random order, with a random type among those that it changes."""
    mutations = list_mutations()
    for index in rng.permutation(len(mutations)):
        subject, mutation = mutations[index]
        type_names = sorted(_build_module_index(properties.spirv_support)[subject])
        bugs = [Bug("spirv", subject, (mutation, type_names[each])) for each in rng.permutation(len(type_names))]
        changing = next((bug for bug in bugs if any(_iter_rewritten_modules(bug, properties))), None)
        # If a used instruction is never changed, its operands differ in type or an enumerant is not used.
        is_typed = bugs and mutation.startswith("operand=")
        yield changing or (bugs[0] if is_typed else Bug("spirv", subject, (mutation, ANY_TYPE)))
