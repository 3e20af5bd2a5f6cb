"""An installed piglit-cl uses the checkout that a command names, and only then."""

import shutil
import sys

import conftest
import pytest

from piglit_cl.core.paths import SUITE

IGNORED = shutil.ignore_patterns("__pycache__")
FAILING_TEST = """
from piglit_cl import python_test
from piglit_cl.added_module import MESSAGE
@python_test("added")
def check_added(cl):
    cl.check(False, MESSAGE)
"""


def copy_suite(package, content):
    """Copy the package and the profiles, with empty test directories."""
    shutil.copytree(SUITE / "piglit_cl", package, ignore=IGNORED)
    for name in ("profiles", "gen"):
        shutil.copytree(SUITE / name, content / name, ignore=IGNORED)
    for directory in (SUITE / "tests/cl").glob("**/"):
        (content / directory.relative_to(SUITE)).mkdir(parents=True)
    (content / "generated_tests/cl/builtin").mkdir(parents=True)


@pytest.fixture(scope="module")
def site_packages(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    copy_suite(site / "piglit_cl", site / "piglit_cl/bundled")
    (site / "piglit_cl/bundled/tests/cl/custom/installed.cl").write_text("kernel void k() {}")
    (site / "script.py").write_text("from piglit_cl.cli.main import main; main()")
    return site


@pytest.fixture
def checkout(cli, site_packages, monkeypatch):
    """The working directory is a checkout, and the command is an installed script."""
    copy_suite(cli.folder / "piglit_cl", cli.folder)
    monkeypatch.setattr(conftest, "COMMAND", [sys.executable, str(site_packages / "script.py")])
    return cli


def test_run_resume_and_rerun_use_the_checkouts_tests_and_package(checkout):
    checkout.write("tests/cl/custom/added.py", FAILING_TEST)
    checkout.write("piglit_cl/added_module.py", "MESSAGE = 'from the checkout'")
    completed = checkout.run("profiles/all.py", "-j1")
    assert (completed.code, completed.statuses) == (1, {"custom@added": "fail"})
    assert "run profiles/all.py rerun " in completed.run.results["custom@added"].command

    journal = completed.folder / "journal.jsonl"
    journal.write_bytes(journal.read_bytes().splitlines(keepends=True)[0])
    checkout.folder = checkout.folder / "out"
    assert checkout("resume", ".").code == 1
    assert "from the checkout" in completed.outcomes["custom@added"].message


def test_quick_uses_the_checkouts_tests(checkout):
    checkout.write("tests/cl/program/build/type-sizes.cl", "kernel void k() {}")
    assert checkout("list", "profiles/quick.py").out == "program@build@type-sizes\n"


def test_the_checkouts_package_is_imported_only_when_named(checkout):
    checkout.write("piglit_cl/core/version.py", "\nraise RuntimeError('imported')")
    checkout.write("tests/cl/custom/added.cl", "kernel void k() {}")
    assert checkout("list", "all", "tests/cl/custom/added.cl").out == "custom@installed\nadded\n"
    completed = checkout("list", "profiles/all.py")
    assert completed.code == 2
    assert "version.py:2: RuntimeError('imported')" in completed.err


def test_two_checkouts_are_rejected(checkout):
    copy_suite(checkout.folder / "other/piglit_cl", checkout.folder / "other")
    completed = checkout("list", "profiles/all.py", "other/profiles/quick.py")
    assert completed.code == 2
    assert "two checkouts" in completed.err


def test_generate_uses_the_checkouts_table_and_templates(checkout, site_packages):
    with (checkout.folder / "piglit_cl/builtins/table/__init__.py").open("a") as table:
        table.write("\n_rows = list(list_rows())[:1]\ndef list_rows(): return _rows\n")
    with (checkout.folder / "piglit_cl/spirv/table/__init__.py").open("a") as table:
        table.write("\ndef iter_sources(): return []\n")
    checkout.write("gen/sweep.cl.j2", "edited template")
    assert checkout("generate").code == 0
    (generated,) = checkout.folder.glob("generated_tests/**/*.cl")
    assert generated.read_text() == "edited template"
    assert not list(site_packages.glob("**/generated_tests/**/*.cl"))

    completed = checkout("list", generated)
    assert completed.code == 2
    assert "needs the builtin table of the checkout" in completed.err

    checkout.write("gen/sweep.cl.j2", "\n{% if %}")
    completed = checkout("generate")
    assert completed.code == 2
    assert "sweep.cl.j2:2: TemplateSyntaxError" in completed.err


def test_generate_does_not_modify_an_installed_copy(cli, site_packages):
    cli.env["PYTHONPATH"] = str(site_packages)
    completed = cli("generate")
    assert completed.code == 2
    assert "run it in a checkout" in completed.err
