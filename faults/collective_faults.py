"""Bugs in the work-group and sub-group collective functions (OpenCL C 6.15.16, 6.15.17 and 6.15.20)."""

import re
from collections.abc import Iterator

from faults.wrapper import KernelFault, Wrapper
from piglit_cl import spec
from piglit_cl.numeric.types import SCALARS

_BASIC_TYPES = ("int", "uint", "long", "ulong", "half", "float", "double")
_NARROW_TYPES = ("char", "uchar", "short", "ushort")
_FLOAT_MAXIMA = {"half": "HALF_MAX", "float": "FLT_MAX", "double": "DBL_MAX"}
#: The extension of a sub-group function. The first pattern that matches applies.
_EXTENSIONS = {
    "rotate": "cl_khr_subgroup_rotate",
    "clustered": "cl_khr_subgroup_clustered_reduce",
    "ballot|_mask|non_uniform_broadcast|broadcast_first": "cl_khr_subgroup_ballot",
    "non_uniform_(reduce|scan)": "cl_khr_subgroup_non_uniform_arithmetic",
    "non_uniform|elect": "cl_khr_subgroup_non_uniform_vote",
    "shuffle_(up|down)": "cl_khr_subgroup_shuffle_relative",
    "shuffle": "cl_khr_subgroup_shuffle",
}
#: Pairs of substrings: a function with the first in its name calls the one with the second.
_SUBSTITUTIONS = (
    ("inclusive", "exclusive"),
    ("exclusive", "inclusive"),
    ("group_reduce", "group_scan_inclusive"),
    ("uniform_reduce", "uniform_scan_inclusive"),
    ("_eq_", "_le_"),
    ("_ge_", "_gt_"),
    ("_gt_", "_ge_"),
    ("_le_", "_lt_"),
    ("_lt_", "_le_"),
    ("_lsb", "_msb"),
    ("_msb", "_lsb"),
)
_WORK_GROUP_SIZE = "get_local_size(0) * get_local_size(1) * get_local_size(2)"


def list_functions() -> list[str]:
    names = (name for section in ("6.15.16", "6.15.17", "6.15.20") for name in spec.get_builtins()[section])
    return [name for name in names if not name.endswith(("_pipe", "_ndrange"))]


def _get_extension(function: str) -> str:
    if function in spec.get_builtins()["6.15.17"]:
        return "cl_khr_work_group_uniform_arithmetic"
    return next((extension for pattern, extension in _EXTENSIONS.items() if re.search(pattern, function)), "")


def _has_predicate_operand(function: str) -> bool:
    return bool(re.search("logical|_all$|_any$|group_ballot$", function))


def _list_types(function: str) -> list[str]:
    """Return the types of the operand `x`. An empty string stands for no operand."""
    if function.endswith(("_mask", "_elect")):
        return [""]
    if _has_predicate_operand(function):
        return ["int"]
    if "ballot" in function:
        return ["uint4"]
    scalars = [*_BASIC_TYPES, *(_NARROW_TYPES if function.startswith("sub_group") else ())]
    if re.search("(reduce|clusive)_(and|or|xor)$", function):
        return [scalar for scalar in scalars if scalar not in _FLOAT_MAXIMA]
    widths = ("2", "3", "4", "8", "16") if re.fullmatch("sub_group.*_broadcast", function) else ()
    return [scalar + width for scalar in scalars for width in ("", *widths)]


def _list_extra_parameters(function: str) -> dict[str, dict[str, str]]:
    """Return the parameters after `x`, by a suffix for the overload's name."""
    if function == "work_group_broadcast":
        return {f",{count}d": dict.fromkeys(("index", "y", "z")[:count], "size_t") for count in (1, 2, 3)}
    parameters = {}
    if re.search("broadcast$|shuffle|rotate|bit_extract", function):
        parameters["index"] = "int" if "rotate" in function else "uint"
    return {"": parameters | ({"cluster_size": "uint"} if "clustered" in function else {})}


def _get_return_type(function: str, type_name: str) -> str:
    if function.endswith(("_mask", "group_ballot")):
        return "uint4"
    if function.endswith(("_elect", "_equal", "inverse_ballot", "bit_extract")):
        return "int"
    return "uint" if "ballot" in function else type_name


def _get_identity(function: str, type_name: str) -> str | None:
    """Return the operand that leaves the result unchanged, or None if the function combines no operands."""
    operation = function.rpartition("_")[2]
    if _has_predicate_operand(function):
        return "1" if operation in ("and", "all") else "0"
    if operation in ("min", "max") and type_name in _FLOAT_MAXIMA:
        return "INFINITY" if operation == "min" else "-INFINITY"
    limit = type_name.upper().replace("SHORT", "SHRT")
    lowest = "0" if type_name.startswith("u") else f"{limit}_MIN"
    identities = {"add": "0", "or": "0", "xor": "0", "mul": "1", "and": "-1", "min": f"{limit}_MAX", "max": lowest}
    return identities.get(operation) if re.search("reduce|scan", function) else None


def _iter_combining_mutations(function: str, type_name: str, identity: str) -> Iterator[tuple[str, str]]:
    is_work_group = function.startswith("work_group")
    lane = "get_local_linear_id()" if is_work_group else "get_sub_group_local_id()"
    yield "first_lane_omitted", f"if ({lane} == 0) x = {identity}"
    if "exclusive" not in function:
        size = _WORK_GROUP_SIZE if is_work_group else "get_sub_group_size()"
        yield "last_lane_omitted", f"if ({lane} == {size} - 1) x = {identity}"
    else:
        wrong = identity.replace("INFINITY", _FLOAT_MAXIMA[type_name]) if "INFINITY" in identity else f"!({identity})"
        yield "wrong_identity", f"{type_name} result = CALL; return {lane} == 0 ? ({type_name})({wrong}) : result"
    if _has_predicate_operand(function):
        yield "predicate_truncated", "x = (char)x"


def _iter_mutations(function: str, type_name: str, parameters: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Yield the name and the wrapper's body. Every lane still reaches the collective call."""
    for old, new in _SUBSTITUTIONS:
        if old in function:
            yield "wrong_function", f"return {function.replace(old, new)}({', '.join(parameters)})"
    if identity := _get_identity(function, type_name):
        yield from _iter_combining_mutations(function, type_name, identity)
    if function.endswith(("_min", "_max")) and type_name not in _FLOAT_MAXIMA:
        other_type = type_name[1:] if type_name.startswith("u") else f"u{type_name}"
        yield "signedness", f"return {function}(({other_type}){', '.join(parameters)})"
    if type_name in ("long", "ulong"):
        yield "operand_truncated", "x = (int)x"
    if "index" in parameters:
        yield "index_rounded_to_even", "index &= ~1"
    if re.search("broadcast|shuffle|rotate", function):
        is_vector = type_name[-1].isdigit()
        yield "own_value", f"{type_name} result = CALL; result.s1 = x.s1; return result" if is_vector else "return x"
    elif type_name == "uint4":
        yield "first_bit_ignored", "x.x &= ~1u"
    elif function.endswith("_elect"):
        yield "elects_lane_0", "return get_sub_group_local_id() == 0"
    elif function.endswith("_equal"):
        yield "sign_ignored", "x = fabs(x)" if type_name in _FLOAT_MAXIMA else "x &= ~(1UL << (8 * sizeof(x) - 1))"


def iter_faults(function: str) -> Iterator[KernelFault]:
    for type_name in _list_types(function):
        scalar = type_name.rstrip("0123456789")
        is_extended = scalar in _NARROW_TYPES or scalar != type_name
        extension = _get_extension(function) or "cl_khr_subgroup_extended_types" * is_extended
        feature = "work_group_collective_functions" if function.startswith("work_group") else "subgroups"
        for suffix, extra_parameters in _list_extra_parameters(function).items():
            parameters = ({"x": type_name} if type_name else {}) | extra_parameters
            for mutation, body in _iter_mutations(function, type_name, parameters):
                yield KernelFault(
                    (type_name or "void") + suffix,
                    mutation,
                    (Wrapper(_get_return_type(function, type_name), parameters, body),),
                    features=f"{feature} {SCALARS[scalar].feature if scalar else ''}",
                    extensions=extension,
                    language=(2, 0),
                    search_words="any" * (mutation == "predicate_truncated"),
                )
