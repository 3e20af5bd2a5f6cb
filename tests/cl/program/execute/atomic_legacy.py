"""The atomic_* functions of OpenCL C 1.1 and the atom_* functions of the extensions (OpenCL C 6.15.12.8 and 9)."""

from piglit_cl import Requires, python_test

from ._atomic_chain import AtomicCase, run_atomic_cases

BASE = ("add", "sub", "xchg", "inc", "dec", "cmpxchg")
EXTENDED = ("min", "max", "and", "or", "xor")
ARGUMENTS = {"inc": "", "dec": "", "cmpxchg": ", old, x"}


def iter_cases(cl, type_name):
    """Work-groups contend on every device, as in the CTS (test_conformance/atomics)."""
    is_64_bit = "long" in type_name
    prefixes = ["atom"] * (type_name != "float") + ["atomic"] * (not is_64_bit and cl.info.language >= (1, 1))
    spaces_and_scopes = [("local", "work_group"), ("global", "work_group"), ("global", "device")]
    for prefix in prefixes:
        for key in ["xchg"] if type_name == "float" else BASE + EXTENDED:
            for space, scope in spaces_and_scopes:
                family = "int64" if is_64_bit else f"{space}_int32"
                extension = f"cl_khr_{family}_{'base' if key in BASE else 'extended'}_atomics"
                yield AtomicCase(
                    f"{prefix}_{key} {space}" + " across groups" * (scope == "device"),
                    "exchange" if key == "xchg" else key,
                    f"old = {prefix}_{key}({{p}}{ARGUMENTS.get(key, ', x')})",
                    space,
                    scope,
                    extensions=extension * (prefix == "atom"),
                )


def create_legacy_test(type_name, **requirements):
    @python_test(f"Atomic legacy {type_name}", requires=Requires(**requirements))
    def check_legacy_functions(cl):
        run_atomic_cases(cl, list(iter_cases(cl, type_name)), type_name)

    return check_legacy_functions


legacy_int, legacy_uint = create_legacy_test("int"), create_legacy_test("uint")
legacy_long, legacy_ulong = create_legacy_test("long", features="int64"), create_legacy_test("ulong", features="int64")
legacy_float = create_legacy_test("float", version="1.1")
