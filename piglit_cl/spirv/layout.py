"""Completes fragments of SPIR-V assembly to a module in the logical layout (SPIR-V 2.4).

A fragment has instructions in any order, and uses these ids without declaring them:

    %void %bool %uchar %ushort %uint %ulong %half %float %double %size_t    scalar types, and %float4 for a vector
    %global_T %local_T %private_T %constant_T %generic_T %array4_T          pointers to, and an array of, the type %T
    %T_7 %T_null %true %false                                               constants; a vector has 7 in each lane
    %GlobalInvocationId                                                     a built-in variable
    %std                                                                    the OpenCL.std instruction set
    %signature                                                              in OpFunction, the function's type

Capabilities and extensions follow from the types and instructions, and OpEntryPoint gets its interface.
"""

import re
from collections.abc import Sequence

from piglit_cl.core.device import Version
from piglit_cl.opencl.spirv_tools import InvalidSpirv
from piglit_cl.spirv.grammar import get_tokens

_ID = re.compile(r"(?<![^\s])%(\w+)")
_STORAGE_CLASSES = {
    "global": "CrossWorkgroup",
    "local": "Workgroup",
    "private": "Function",
    "constant": "UniformConstant",
    "generic": "Generic",
    "input": "Input",
}
_DERIVED_ID = re.compile(rf"((?:(?:{'|'.join(_STORAGE_CLASSES)}|array\d+)_)*)(.+?)(_null|)")
#: The definition of each fixed id, and the capability that it needs.
_FIXED_IDS = {
    "void": ("OpTypeVoid", ""),
    "bool": ("OpTypeBool", ""),
    "uchar": ("OpTypeInt 8 0", "Int8"),
    "ushort": ("OpTypeInt 16 0", "Int16"),
    "uint": ("OpTypeInt 32 0", ""),
    "ulong": ("OpTypeInt 64 0", "Int64"),
    "half": ("OpTypeFloat 16", "Float16"),
    "float": ("OpTypeFloat 32", ""),
    "double": ("OpTypeFloat 64", "Float64"),
    "true": ("OpConstantTrue %bool", ""),
    "false": ("OpConstantFalse %bool", ""),
    "std": ('OpExtInstImport "OpenCL.std"', ""),
}
#: The type of each built-in variable (SPIR-V Environment 2.9), by a pattern for its name.
_BUILTIN_TYPES = {
    r"GlobalLinearId|LocalInvocationIndex": "size_t",
    r"Subgroup..Mask": "uint4",
    r"WorkDim|\w*Subgroup\w*": "uint",
    r"\w*(Global|Workgroup|LocalInvocation)\w*": "size_t3",
}
#: The instructions of each section before the functions.
_SECTIONS = [
    re.compile(f"Op({pattern})")
    for pattern in (
        "Capability",
        "Extension",
        "ExtInstImport",
        "MemoryModel",
        "EntryPoint",
        "ExecutionMode.*",
        "String|Source.*",
        "(Member)?Name",
        "ModuleProcessed",
        ".*Decorat.*",
        "Type.*|Constant.*|SpecConstant.*|Variable|Undef",
    )
]
_DECLARATIONS = len(_SECTIONS) - 1
_SECTION_INDICES = {
    name: index for name in get_tokens("instruction") for index, each in enumerate(_SECTIONS) if each.fullmatch(name)
}


def _get_opcode(line: str) -> str:
    return line.split(None, 3)[2 if line[0] == "%" else 0]


def _list_defined_ids(text: str) -> list[str]:
    return re.findall(r"^\s*%(\w+) =", text, re.MULTILINE)


def _add_id_suffix(fragment: str, suffix: str) -> str:
    """Rename the ids that `fragment` defines, and those that are derived from them."""
    defined_ids = set(_list_defined_ids(fragment))

    def rename_id(match: re.Match[str]) -> str:
        if match[1] in defined_ids:
            return match[0] + suffix
        parts = _DERIVED_ID.fullmatch(match[1])
        return f"%{parts[1]}{parts[2]}{suffix}{parts[3]}" if parts and parts[2] in defined_ids else match[0]

    return _ID.sub(rename_id, fragment)


class _ModuleBuilder:
    def __init__(self, text: str, version: Version, address_bits: int) -> None:
        self._version, self._size_type = version, "uint" if address_bits == 32 else "ulong"
        self._sections: list[list[str]] = [[] for _ in _SECTIONS]
        self._functions: list[list[str]] = []
        self._function_types: dict[str, str] = {}
        text = text.replace("size_t", self._size_type)
        self._ids = {*_list_defined_ids(text), "signature"}
        self._add_capability("Addresses")
        self._add_capability("Kernel")
        self._add_line(f"OpMemoryModel Physical{address_bits} OpenCL")
        for line in filter(None, map(str.strip, text.splitlines())):
            self._add_line(line)

    def _add_capability(self, name: str) -> None:
        is_storage_only = name == "Float16" and "OpCapability Float16Buffer" in self._sections[0]
        if name and not is_storage_only and f"OpCapability {name}" not in self._sections[0]:
            self._sections[0].append(f"OpCapability {name}")
            if not (token := get_tokens("capability")[name]).is_core_in(self._version) and token.extensions:
                self._add_line(f'OpExtension "{token.extensions[0]}"')

    def _add_line(self, line: str) -> None:
        if (opcode := _get_opcode(line)) == "OpCapability":
            self._add_capability(line.split()[1])
            return
        if opcode not in get_tokens("instruction"):
            raise InvalidSpirv(f"OpenCL has no instruction {opcode}: {line}")
        needed = get_tokens("instruction")[opcode].capabilities
        if needed and not any(f"OpCapability {name}" in self._sections[0] for name in needed):
            self._add_capability(needed[0])
        for name in _ID.findall(line):
            if name not in self._ids:
                self._ids.add(name)
                self._add_line(f"%{name} = {self._define_id(name)}".replace("size_t", self._size_type))
        if opcode == "OpFunction":
            self._functions.append([line])
        elif opcode == "OpVariable" and line.split()[4] == "Function":
            function = self._functions[-1]
            function.insert(1 + next(i for i, each in enumerate(function) if each.endswith("OpLabel")), line)
        elif opcode not in _SECTION_INDICES:
            self._functions[-1].append(line)
        elif opcode != "OpExtension" or line not in self._sections[1]:
            self._sections[_SECTION_INDICES[opcode]].append(line)

    def _define_id(self, name: str) -> str:
        """Return the instruction that defines `name`, which the fragments use but do not define."""
        if name in _FIXED_IDS:
            self._add_capability(_FIXED_IDS[name][1])
            return _FIXED_IDS[name][0]
        if name.endswith("_null"):
            return f"OpConstantNull %{name.removesuffix('_null')}"
        prefix, _, rest = name.partition("_")
        if prefix in _STORAGE_CLASSES:
            self._add_capability("GenericPointer" if prefix == "generic" else "")
            return f"OpTypePointer {_STORAGE_CLASSES[prefix]} %{rest}"
        if match := re.fullmatch(r"([a-z]+)(\d*)", prefix):
            base, count = match[1], int(match[2] or 0)
            if base == "array":
                return f"OpTypeArray %{rest} %uint_{count}"
            if base in _FIXED_IDS and rest.isdigit():
                lanes = f" %{base}_{rest}" * count
                return f"OpConstantComposite %{prefix}{lanes}" if count else f"OpConstant %{base} {rest}"
            if base in _FIXED_IDS and not rest:
                self._add_capability("Vector16" if count > 4 else "")
                return f"OpTypeVector %{base} {count}"
        for pattern, variable_type in _BUILTIN_TYPES.items():
            if re.fullmatch(pattern, name):
                self._add_line(f"OpDecorate %{name} BuiltIn {name}")
                return f"OpVariable %input_{variable_type} Input"
        raise InvalidSpirv(f"%{name} is not defined")

    def _declare_function_type(self, function: list[str]) -> None:
        types = [function[0].split()[3], *(line.split()[3] for line in function if "= OpFunctionParameter" in line)]
        if (key := " ".join(types)) not in self._function_types:
            self._function_types[key] = f"%signature{len(self._function_types) or ''}"
            self._sections[_DECLARATIONS].append(f"{self._function_types[key]} = OpTypeFunction {key}")
        function[0] = function[0].replace("%signature", self._function_types[key])

    def format_module(self) -> str:
        for function in self._functions:
            self._declare_function_type(function)
        # From version 1.4 on, the interface has the global variables of every storage class.
        variables = [line.split() for line in self._sections[_DECLARATIONS] if "= OpVariable" in line]
        interface = "".join(f" {words[0]}" for words in variables if words[4] == "Input" or self._version >= (1, 4))
        lines = [line + interface * line.startswith("OpEntryPoint") for section in self._sections for line in section]
        return "\n\n".join(map("\n".join, [lines, *self._functions])) + "\n"


def complete_module(fragments: Sequence[str], version: Version, address_bits: int) -> str:
    """Each fragment has its own ids: those of the second get the suffix _k2, and so on."""
    renamed = [_add_id_suffix(text, f"_k{number}") for number, text in enumerate(fragments[1:], 2)]
    return _ModuleBuilder("\n".join([fragments[0], *renamed]), version, address_bits).format_module()
