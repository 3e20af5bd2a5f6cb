"""The wheel contains the whole suite under the package's name."""

import configparser
import fcntl
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from browser import browser, page  # noqa: F401

from piglit_cl.core.paths import SUITE
from piglit_cl.results.layout import load_run

# ruff: noqa: F811


def test_setup_lists_every_package():
    setup = configparser.ConfigParser()
    setup.read(SUITE / "setup.cfg")
    listed = {name for name in setup["options"]["packages"].split() if ".bundled." not in name}
    assert listed == {".".join(path.parent.relative_to(SUITE).parts) for path in SUITE.glob("piglit_cl/**/*.py")}


def install_wheel(directory, site):
    source = directory / "source"
    source.mkdir()
    for name in ("piglit_cl", "profiles", "tests", "gen", "generated_tests"):
        shutil.copytree(SUITE / name, source / name)
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(SUITE / name, source)
    subprocess.run([sys.executable, "-m", "build", "-o", directory / "dist", source], check=True, capture_output=True)
    with zipfile.ZipFile(next(directory.glob("dist/*.whl"))) as wheel:
        assert {name.split("/")[0].split("-")[0] for name in wheel.namelist()} == {"piglit_cl"}
        wheel.extractall(site)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The unpacked wheel. The workers of pytest-xdist share one, in the parent of their temporary directories."""
    directory = tmp_path_factory.getbasetemp()
    directory = directory.parent if "PYTEST_XDIST_WORKER" in os.environ else directory
    with (directory / "wheel.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (directory / "site").exists():
            install_wheel(tmp_path_factory.mktemp("wheel"), directory / "site")
    return directory / "site"


def test_the_wheel_runs_outside_the_checkout(cli, site):
    from_checkout = cli("list").out

    cli.env["PYTHONPATH"] = str(site)
    assert cli("list", "profiles/all.py").out == from_checkout
    assert cli("generate", "--check").out.startswith(str(site))
    completed = cli.run("all", "-t", "simple kernel|build@type-sizes|write-to-constant|clGetPlatformIDs|int@clz")
    assert completed.code == 0
    assert "run all rerun " in completed.run.results["custom@run simple kernel"].command


#: Two failures of PoCL 3.1, by the suffix of their reproducer.
POCL_FAILURES = {
    ".cl": "program@execute@builtin@math@sinpi@float",
    ".c": "api@clcreatesampler@cl_invalid_value for an unknown filter_mode",
}


def test_commands_from_report_run_on_another_installation(cli, site, page, pocl, tmp_path_factory):
    """The second installation has its own package, ICD file and working directory, and the first is removed."""
    cli.env["OCL_ICD_VENDORS"] = str(shutil.copy(pocl, cli.folder))
    completed = cli.run("all", "--depth", "quick", "-1", *(f"-t{name}" for name in POCL_FAILURES.values()))
    if not completed.run.info["driver"].startswith("3.1"):
        pytest.skip("needs PoCL 3.1")
    outcomes, directory, rerun_commands = completed.outcomes, tmp_path_factory.mktemp("second"), {}
    page.open_results([completed.folder])
    for suffix, name in POCL_FAILURES.items():
        page.find_element("#search").clear()
        page.find_element("#search").send_keys(name)
        [rerun_commands[name]] = page.get_texts(".rerun")
        suffixes = [Path(file_name).suffix for file_name in page.map_elements("a[download]", "e.download")]
        (directory / f"bug{suffix}").write_text(page.get_texts(".reproducer")[suffixes.index(suffix)])
    shutil.rmtree(cli.folder)

    environment = cli.env | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": str(site),
        "OCL_ICD_VENDORS": str(shutil.copy(pocl, directory)),
    }

    def run_shell_command(command):
        return subprocess.run(command, shell=True, cwd=directory, env=environment, capture_output=True, text=True)

    for name, command in rerun_commands.items():
        assert run_shell_command(command).returncode == 1
        rerun = load_run(directory / "rerun")
        assert rerun.options["sources"][0].startswith(str(site))
        assert {key: outcome.message for key, outcome in rerun.iter_leaf_outcomes()} == {name: outcomes[name].message}

    assert run_shell_command("piglit-cl run bug.cl reproduced").returncode == 1
    [(_, outcome)] = load_run(directory / "reproduced").iter_leaf_outcomes()
    assert "0x80000000" in outcome.message
    assert run_shell_command("cc bug.c -lOpenCL -lm -pthread").returncode == 0
    executed = run_shell_command("./a.out")
    assert executed.returncode == 1
    assert "CL_INVALID_VALUE" in executed.stdout + executed.stderr
