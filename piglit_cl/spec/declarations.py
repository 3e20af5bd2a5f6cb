"""Adds an extension that cl.xml lacks to the tables of this process, from its C declarations."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from piglit_cl import spec
from piglit_cl.spec import EntryPoint, Query

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_DEFINE = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(CL_\w+)[ \t]+(\S.*)$", re.MULTILINE)
_DIRECTIVE = re.compile(r"^[ \t]*#.*$", re.MULTILINE)
_IGNORED_WORDS = re.compile(r"\b(?:const|extern|CL_API_\w+|CL_CALLBACK|CL_EXT_(?:PREFIX|SUFFIX)\w+)\b")
_CALLBACK = re.compile(r"[\w\s*]+\(\s*\*\s*(\w+)\s*\)\s*\([^()]*\)")
_INTEGER = r"(-?(?:0[xX][0-9A-Fa-f]+|[1-9]\d*|0))[uUlL]*"
#: The types that the binding can pass by value, after typedefs are resolved.
_SCALAR_TYPE = re.compile(r"u?int(8|16|32|64)_t|char|int|unsigned int|float|double|size_t|intptr_t|void\*")


def declare_extension(
    name: str,
    declarations: str,
    *,
    errors: Mapping[str, Sequence[str]] | None = None,
    queries: Mapping[str, tuple[str, str]] | None = None,
) -> None:
    """Make the functions, typedefs and `#define CL_*` constants in `declarations` usable like those of cl.xml.

    `errors` has the names of each function's error codes; the shared rules test only listed codes. `queries` has the
    entry point and C type of each query, such as `("clGetDeviceInfo", "cl_uint[]")`. Raise ValueError for a
    declaration that is not supported or that conflicts with an existing one.
    """
    if not re.fullmatch(r"cl_\w+", name):
        raise ValueError(f"'{name}' is not an extension name of the form cl_VENDOR_NAME")
    text = _COMMENT.sub(" ", declarations.lstrip("\ufeff").replace("\r\n", "\n").replace("\\\n", " "))
    for constant, expression in _DEFINE.findall(text):
        _define_constant(constant, expression.strip())
    functions = {}
    for statement in _IGNORED_WORDS.sub(" ", _DIRECTIVE.sub("", text)).split(";"):
        statement = " ".join(statement.split())
        if statement.startswith("typedef "):
            c_type, alias = _split_declaration(statement.removeprefix("typedef "))
            _add_entry(spec.get_typedefs(), alias, _resolve_type(c_type))
        elif statement:
            function, return_type, parameters = _parse_prototype(statement)
            functions[function] = return_type, parameters
    errors = errors or {}
    _check_names(errors, functions, "errors", "a function in declarations")
    for function, (return_type, parameters) in functions.items():
        if function in spec.get_entry_points():
            raise ValueError(f"{function} is a core entry point")
        codes = list(errors.get(function, ()))
        _check_names(codes, spec.get_constants(), "errors", "a constant")
        entry = EntryPoint(function, (1, 0), name, return_type, parameters, codes, name)
        _add_entry(spec.get_extension_entry_points(), function, entry)
    for query, (entry_point, c_type) in (queries or {}).items():
        _check_names([query], spec.get_constants(), "queries", "a constant")
        _check_names(
            [entry_point], spec.get_entry_points() | spec.get_extension_entry_points(), "queries", "a function"
        )
        _resolve_type(c_type.partition("[")[0])
        _add_entry(spec.get_extension_queries(), query, Query(query, (1, 0), entry_point, c_type, name))
    spec.get_extension_revisions().setdefault(name, "0.0.0")


def _check_names(names: Iterable[str], table: Mapping[str, Any], parameter: str, kind: str) -> None:
    for name in names:
        if name not in table:
            raise ValueError(f"'{name}' in {parameter} is not {kind}")


def _add_entry(table: dict[str, Any], name: str, value: Any) -> None:
    """An identical second declaration is accepted, since a module may be loaded twice."""
    if table.setdefault(name, value) != value:
        raise ValueError(f"{name} is already declared differently")


def _define_constant(name: str, expression: str) -> None:
    stripped = re.sub(r"\(\s*cl_\w+\s*\)|[()\s]", "", expression)
    if match := re.fullmatch(rf"{_INTEGER}(?:<<([0-5]?\d|6[0-3]))?", stripped):
        value = int(match[1], 0) << int(match[2] or 0)
    elif stripped in spec.get_constants():
        value = spec.get_constants()[stripped]
    else:
        raise ValueError(f"cannot evaluate {name} '{expression}': expected an integer, a shift or a constant")
    _add_entry(spec.get_constants(), name, value)
    if value < -1:
        spec.get_error_names().setdefault(str(value), name)


def _split_declaration(declaration: str) -> tuple[str, str]:
    """Return the type and the name. An array is a pointer."""
    match = re.fullmatch(r"([\w\s*]*[\s*])(\w+)\s*(\[\w*\])?", declaration.strip())
    if not match:
        raise ValueError(f"cannot parse '{declaration.strip()}': expected a type and a name")
    c_type = re.sub(r"\s*\*\s*", "*", " ".join(match[1].split())).replace("unsigned char", "char")
    return c_type + "*" * bool(match[3]), match[2]


def _resolve_type(c_type: str) -> str:
    if not _SCALAR_TYPE.fullmatch(underlying := spec.get_underlying_type(c_type)):
        raise ValueError(f"'{c_type}' is not a scalar, handle or pointer type; declare it with a typedef")
    return underlying


def _parse_prototype(statement: str) -> tuple[str, str, dict[str, str]]:
    """Return the function's name, its return type, and its parameters' types by name."""
    match = re.fullmatch(r"([^(){}]+)\((.*)\)", statement)
    if not match:
        raise ValueError(f"cannot parse '{statement}': expected a typedef or a function prototype")
    return_type, function = _split_declaration(match[1])
    parameter_list = _CALLBACK.sub(r"callback \1", match[2]).strip()
    declarations = [] if parameter_list in ("", "void") else parameter_list.split(",")
    parameters = {name: c_type for c_type, name in map(_split_declaration, declarations)}
    if len(parameters) != len(declarations):
        raise ValueError(f"{function} has two parameters with one name")
    for c_type in [*parameters.values(), *[return_type] * (return_type != "void")]:
        _resolve_type(c_type)
    return function, return_type, parameters
