"""The C11 operations on each atomic type, and with each order and scope (OpenCL C 6.15.12.7)."""

from dataclasses import replace

from piglit_cl import Requires, python_test

from ._atomic_cases import (
    DTYPES,
    INT64_ATOMICS,
    ORDER_FEATURES,
    POINTER_SIZED,
    SCOPE_FEATURES,
    AtomicCallForm,
    get_atomic_dtype,
)
from ._atomic_chain import OBJECT_INDICES, AtomicCase, run_atomic_cases

SPACES = ("global", "local")
FETCHES = ("add", "sub", "or", "xor", "and", "min", "max")
#: The order and scope that every device with C11 atomics supports.
MINIMAL_FORM = AtomicCallForm("relaxed", "work_group")


def iter_calls(type_name, form):
    """Yield the name, the operation and the calling code of each function."""
    store, load = form.format_call("atomic_store", "{p}", "x"), form.format_call("atomic_load", "{p}")
    yield "store and load", "store", f"{store}; old = {load}"
    yield "exchange", "exchange", "old = " + form.format_call("atomic_exchange", "{p}", "x")
    for strength in ("strong", "weak"):
        name = f"compare_exchange_{strength}"
        yield name, strength, "ok = " + form.format_call(f"atomic_{name}", "{p}", "&old", "x")
    for key in () if type_name in ("float", "double") else FETCHES:
        operand = "(ptrdiff_t)x" if "intptr" in type_name and key in ("add", "sub") else "x"
        yield f"fetch_{key}", key, "old = " + form.format_call(f"atomic_fetch_{key}", "{p}", operand)


def iter_cases(type_name, form, space, is_generic=False, extensions=""):
    scope = "work_group" if space == "local" else form.scope if form.scope in OBJECT_INDICES else "device"
    features = form.features + " generic_address_space" * is_generic
    for name, operation, code in iter_calls(type_name, form):
        subtest_name = f"{name} {'generic ' * is_generic}{space} {form}"
        yield AtomicCase(subtest_name, operation, code, space, scope, is_generic, features, extensions)


@python_test("Atomic expected value in memory", requires=Requires(version="2.0"))
def check_expected_in_memory(cl):
    """Compare-exchange has overloads for `expected` in global and in local memory."""
    cases = []
    for case in (
        case for form in (MINIMAL_FORM, AtomicCallForm()) for space in SPACES for case in iter_cases("int", form, space)
    ):
        if case.operation in ("strong", "weak"):
            for space, lvalue in (("global", "olds[i]"), ("local", "local_olds[get_local_id(0)]")):
                code = f"{lvalue} = old; {case.code.replace('&old', '&' + lvalue)}; old = {lvalue}"
                cases.append(replace(case, name=f"{case.name}, {space} expected", code=code))
    run_atomic_cases(cl, cases, "int", "2.0")


def create_type_test(type_name):
    @python_test(
        f"Atomic type {type_name}", requires=Requires(version="2.0", features="fp64" * (type_name == "double"))
    )
    def check_type(cl):
        extensions = INT64_ATOMICS * (get_atomic_dtype(cl, type_name).itemsize == 8) + " cl_khr_fp64" * (
            type_name == "double"
        )
        cl.require(extensions=extensions)
        cases = []
        for space in SPACES:
            cases += iter_cases(type_name, MINIMAL_FORM, space, extensions=extensions)
            if type_name in DTYPES:
                cases += iter_cases(type_name, AtomicCallForm(), space, extensions=extensions)
        if type_name in ("float", "double"):  # The comparison is bitwise, so +0 and -0 differ.
            exchanges = [case for case in cases if case.operation in ("strong", "weak") and "plain" not in case.name]
            cases += [
                replace(case, name=f"{case.name}, signed zeros", float_values=(0.0, -0.0, 1.5)) for case in exchanges
            ]
        if type_name in ("int", "ulong", "float"):
            for space in SPACES:
                cases += iter_cases(type_name, MINIMAL_FORM, space, is_generic=True, extensions=extensions)
        run_atomic_cases(cl, cases, type_name, "2.0")

    return check_type


def create_scope_test(scope):
    forms = [AtomicCallForm(order, scope) for order in ORDER_FEATURES]
    requirements = Requires(version=forms[0].language, features=forms[0].features)

    @python_test(f"Atomic orders with {scope or 'default'} scope", requires=requirements)
    def check_scope(cl):
        spaces = SPACES if scope == "work_group" else ("global",)
        cases = [case for form in forms for space in spaces for case in iter_cases("uint", form, space)]
        run_atomic_cases(cl, cases, "uint", forms[0].language)

    return check_scope


globals().update({f"type_{type_name}": create_type_test(type_name) for type_name in (*DTYPES, *POINTER_SIZED)})
globals().update({f"scope_{scope}": create_scope_test(scope) for scope in ("", *SCOPE_FEATURES)})
