"""The manual's examples run."""

import re
import shlex
import subprocess

import pytest
from conftest import COMMAND
from workload import WORKLOAD

from piglit_cl.core.paths import SUITE


def read_example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (SUITE / "docs" / page).read_text(), re.DOTALL)[1]


@pytest.fixture
def project(cli):
    cli.write("kernels/scale.cl", read_example("program-tests.md", "c"))
    return cli


def test_profile_and_program_test_examples(project):
    done = project.run(project.write("profile.py", read_example("writing-tests.md", "python")))
    assert done.statuses == {"kernels@scale@halves": "pass", "tools@true": "pass", "doubles": "pass"}


def test_api_test_example(cli):
    cli.write("api/example.py", read_example("api-tests.md", "python"))
    done = cli.run(cli.profile("add_python_tests(profile.tests, 'api')"))
    assert done.code == 0
    assert len(done.statuses) > 10


def test_ci_page_commands(cli):
    """A profile with a failure and a crash replaces the whole suite."""
    cli.write("profiles/all.py", cli.profile(WORKLOAD.replace('"deep"', '"quick"').replace("0.1", "0")).read_text())
    cli.write("bin/piglit-cl", f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n').chmod(0o755)
    script = "".join(re.findall(r"```sh\n(.*?)```", (SUITE / "docs/ci.md").read_text(), re.DOTALL))
    env = cli.env | {"PATH": f"{cli.folder / 'bin'}:{cli.env['PATH']}"}
    subprocess.run(["sh", "-exc", script], cwd=cli.folder, env=env, check=True)
    assert "t5@fatal,Crash\n" in (cli.folder / "fails.txt").read_text()
    assert "t5@fatal,ExpectedFail," in (cli.folder / "whole/deqp/results.csv").read_text()
    assert "<failure" not in (cli.folder / "junit.xml").read_text()
    assert (cli.folder / "report/index.html").exists()
