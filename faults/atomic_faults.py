"""Bugs in the atomic functions (OpenCL C 6.15.12), for each type and address space."""

import re
from collections.abc import Iterator
from itertools import product

from faults.wrapper import KernelFault, Wrapper
from piglit_cl import spec
from piglit_cl.numeric.types import SCALARS

_INTEGERS = ("int", "uint", "long", "ulong")
_INT64_EXTENSIONS = "cl_khr_int64_base_atomics cl_khr_int64_extended_atomics"
#: The new value of the object, as an expression of its `old` value and the operand `x`.
_UPDATES = {
    "add": "old + x",
    "sub": "old - x",
    "inc": "old + 1",
    "dec": "old - 1",
    "min": "min(old, x)",
    "max": "max(old, x)",
    "and": "old & x",
    "or": "old | x",
    "xor": "old ^ x",
    "xchg": "x",
    "exchange": "x",
    "cmpxchg": "old == compared ? x : old",
    "flag_test_and_set": "1",
}
_WRONG_OPERATIONS = {
    "add": "sub",
    "sub": "add",
    "inc": "dec",
    "dec": "inc",
    "min": "max",
    "max": "min",
    "and": "or",
    "or": "xor",
    "xor": "or",
}


def list_functions() -> list[str]:
    """A CPU's memory order hides most missing fences, so atomic_work_item_fence is left out."""
    return [name for name in spec.get_builtins()["6.15.12"] if name != "atomic_work_item_fence"]


def _get_operation(function: str) -> str:
    return re.sub(r"^atom(ic)?_(fetch_)?|_explicit$", "", function)


def _is_legacy(function: str) -> bool:
    return function.replace("atomic_", "atom_") in spec.get_builtins()["6.15.12"]


def _list_types(function: str) -> tuple[str, ...]:
    operation = _get_operation(function)
    if _is_legacy(function):
        return _INTEGERS if function.startswith("atom_") else ("int", "uint", *["float"] * (operation == "xchg"))
    if operation.startswith("flag"):
        return ("flag",)
    return _INTEGERS if "fetch" in function else (*_INTEGERS, "float", "double")


def _iter_parameter_lists(function: str, type_name: str, space: str) -> Iterator[dict[str, str]]:
    """An _explicit function has one overload with a scope and one without."""
    operation = _get_operation(function)
    parameters = {"p": f"volatile {space} {'' if _is_legacy(function) else 'atomic_'}{type_name} *"}
    if operation == "cmpxchg":
        parameters["compared"] = type_name
    elif operation.startswith("compare"):
        parameters["expected"] = f"{type_name} *"
    if operation not in ("inc", "dec", "load") and type_name != "flag":
        parameters["x"] = type_name
    if function.endswith("_explicit"):
        parameters |= dict.fromkeys(["order", *["failure_order"] * ("expected" in parameters)], "memory_order")
        yield parameters | {"scope": "memory_scope"}
    yield parameters


def _create_mutations(function: str, type_name: str, space: str, parameters: dict[str, str]) -> dict[str, str]:
    """Return the wrapper's body for each mutation that applies to the overload."""
    operation, value_type = _get_operation(function), type_name.replace("flag", "int")
    value = f"*(volatile {space} {value_type} *)p"
    bodies = {}
    if operation in _UPDATES:
        bodies["returns_new_value"] = f"{value_type} old = CALL; return {_UPDATES[operation]}"
        bodies["no_store"] = f"return {value}"
        bodies["non_atomic"] = f"{value_type} old = {value}; {value} = {_UPDATES[operation]}; return old"
    elif operation.startswith("compare"):
        bodies["inverted_result"] = "return !CALL"
        bodies["expected_not_updated"] = f"{value_type} old = *expected; bool ok = CALL; *expected = old; return ok"
        bodies["stores_on_failure"] = f"bool ok = CALL; if (!ok) {value} = x; return ok"
        bodies["non_atomic"] = (
            f"{value_type} old = {value}; bool ok = old == *expected; if (ok) {value} = x; *expected = old; return ok"
        )
    elif operation == "load":
        bodies["negated_result"] = "return -CALL"
    else:
        bodies["no_store"] = "return"
    if operation in _WRONG_OPERATIONS:
        other_function = function.replace(f"_{operation}", f"_{_WRONG_OPERATIONS[operation]}")
        bodies["wrong_operation"] = f"return {other_function}({', '.join(parameters)})"
    if operation in ("min", "max"):
        other_type = type_name[1:] if type_name.startswith("u") else f"u{type_name}"
        pointer = f"({parameters['p'].replace(type_name, other_type)})p"
        bodies["signedness"] = f"return {function}({', '.join([pointer, f'({other_type})x', *list(parameters)[2:]])})"
    if type_name.endswith("long") and "x" in parameters:
        bodies["operand_truncated"] = "x = (int)x"
    if type_name.endswith("long") and operation.startswith(("cmpxchg", "compare")):
        compared = "compared" if operation == "cmpxchg" else "*expected"
        bodies["compares_low_half"] = f"{value_type} old = {value}; if ((int)old == (int){compared}) {compared} = old"
    if space == "local":  # A CPU runs each work-group on one thread, so a lost update need not occur.
        bodies.pop("non_atomic", None)
    return bodies


def _get_extensions(function: str, type_name: str, space: str) -> str:
    if type_name in ("long", "ulong", "double"):
        return _INT64_EXTENSIONS
    if not function.startswith("atom_"):
        return ""
    is_extended = _get_operation(function) in ("min", "max", "and", "or", "xor")
    return f"cl_khr_{space}_int32_{'extended' if is_extended else 'base'}_atomics"


def iter_faults(function: str) -> Iterator[KernelFault]:
    is_legacy = _is_legacy(function)
    has_result = _get_operation(function) not in ("init", "store", "flag_clear")
    for type_name, space in product(_list_types(function), ("global", "local", *["generic"] * (not is_legacy))):
        return_type = "bool" if type_name == "flag" or "compare" in function else type_name
        features = [SCALARS[type_name.replace("flag", "int")].feature, "generic_address_space" * (space == "generic")]
        if not is_legacy and function != "atomic_init":
            features += ["atomic_scope_device", "atomic_order_seq_cst" * (not function.endswith("_explicit"))]
        wrappers: dict[str, list[Wrapper]] = {}
        for parameters in _iter_parameter_lists(function, type_name, space):
            for mutation, body in _create_mutations(function, type_name, space, parameters).items():
                wrappers.setdefault(mutation, []).append(
                    Wrapper(return_type if has_result else "void", parameters, body)
                )
        form = "legacy" if is_legacy else "relaxed work_group" if function.endswith("_explicit") else "plain"
        for mutation, overloads in wrappers.items():
            yield KernelFault(
                f"{type_name},{space}",
                mutation,
                tuple(overloads),
                features=" ".join(features),
                extensions=_get_extensions(function, type_name, space),
                language=(1, 1) if is_legacy else (2, 0),
                search_words=form + " contention" * (mutation == "non_atomic"),
                is_race=mutation == "non_atomic",
            )
