"""Every test of the suite."""

from piglit_cl import SUITE, Group, TestProfile, add_program_tests, add_python_tests
from piglit_cl.spirv.test import list_spirv_tests

TESTS = SUITE / "tests/cl"


def load_group(directory: str) -> Group:
    return add_python_tests(add_program_tests(Group(), TESTS / directory), TESTS / directory)


profile = TestProfile()
profile.tests["Custom"] = load_group("custom")
profile.tests["API"] = load_group("api")
profile.tests["Limits"] = load_group("limits")

extensions = profile.tests["Extensions"] = Group()
for directory in sorted(TESTS.glob("extensions/cl_*")):
    extensions[directory.name] = load_group(f"extensions/{directory.name}")

program = profile.tests["Program"] = add_python_tests(Group(), TESTS / "program")
program["Build"] = load_group("program/build")
program["Build"]["Fail"] = load_group("program/build/fail")
program["Execute"] = load_group("program/execute")
program["Execute"]["Builtin"] = add_program_tests(Group(), SUITE / "generated_tests/cl/builtin", recursive=True)
program["SPIR-V"] = Group({family: Group(tests) for family, tests in list_spirv_tests().items()})
