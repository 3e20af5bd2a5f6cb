"""Imports have one direction, and docs/architecture.md states it."""

import ast
import re
from graphlib import TopologicalSorter

import pytest

from piglit_cl.core.paths import SUITE

PACKAGE = SUITE / "piglit_cl"
#: These re-export the documented names, or start the command. No other module imports them.
ENTRY_MODULES = {"piglit_cl", "piglit_cl.__main__"}


def get_module_name(path):
    return ".".join(path.relative_to(SUITE).with_suffix("").parts).removesuffix(".__init__")


def list_imported_names(path):
    """Include the imports inside functions and those for type checking."""
    names = set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {f"{'.' * node.level}{node.module}.{alias.name}" for alias in node.names}
    return names


def get_package_name(module):
    return module.split(".")[1]


@pytest.fixture(scope="module")
def imports():
    """For each module of the package, the modules of the package that it imports."""
    paths = {get_module_name(path): path for path in PACKAGE.rglob("*.py")}
    return {
        module: {
            name if name in paths else name.rpartition(".")[0]
            for name in list_imported_names(path)
            if name.startswith(("piglit_cl", "."))
        }
        for module, path in paths.items()
    }


def test_modules_import_only_from_lower_layers(imports):
    page = (SUITE / "docs/architecture.md").read_text()
    rows = page[page.index("| `core`") : page.index("| Outside")].splitlines()
    levels = {name: level for level, row in enumerate(rows) for name in re.findall(r"`(\w+)`", row.split(" | ")[0])}
    modules = imports.keys() - ENTRY_MODULES
    assert set(map(get_package_name, modules)) == levels.keys()
    violations = [
        (module, imported)
        for module in modules
        for imported in imports[module]
        if imported not in modules
        or (
            get_package_name(imported) != get_package_name(module)
            and levels[get_package_name(imported)] >= levels[get_package_name(module)]
        )
    ]
    # The canaries are a profile, which uses the documented names.
    assert violations == [("piglit_cl.runner.canaries.profile", "piglit_cl")]


def test_modules_have_no_import_cycle(imports):
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)


def test_conformance_tests_call_the_driver_only_through_the_fixture():
    paths = list(SUITE.glob("tests/cl/**/*.py"))
    direct_callers = ("pyopencl", "piglit_cl.opencl.raw")
    assert paths
    assert [path for path in paths if any(name.startswith(direct_callers) for name in list_imported_names(path))] == []
