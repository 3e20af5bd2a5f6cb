"""Runs the real command, in real processes, on a real driver."""

import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from workload import WORKLOAD, get_comparable_results

from piglit_cl.opencl.icd import find_embedded_library
from piglit_cl.results.layout import load_run

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

POCL_ICD = Path("/etc/OpenCL/vendors/pocl.icd")
COMMAND = [sys.executable, "-m", "piglit_cl"]
PROFILE_HEAD = """\
import ctypes, os, signal, subprocess, sys, time
import numpy as np
from piglit_cl import *
profile = TestProfile()
def test(function=None, group=profile.tests, **options):
    def add(function):
        group[function.__name__] = python_test(function.__name__, **options)(function)
    return add(function) if function else add
"""


@dataclass
class Finished:
    code: int
    out: str
    err: str
    folder: Path

    @property
    def run(self):
        return load_run(self.folder)

    @property
    def outcomes(self):
        return dict(self.run.iter_leaf_outcomes())

    @property
    def statuses(self):
        return {name: outcome.status.value for name, outcome in self.run.iter_leaf_outcomes()}


class Cli:
    def __init__(self, folder, driver):
        self.folder = folder
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(("OCL_ICD_", "PIGLIT_CL_"))}
        self.env["OCL_ICD_VENDORS"] = str(driver)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return path

    def profile(self, body):
        return self.write("mine.py", PROFILE_HEAD + textwrap.dedent(body))

    def start(self, *args, **options):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([*COMMAND, *map(str, args)], cwd=self.folder, env=self.env, **streams | options)

    def __call__(self, *args, **options):
        process = self.start(*args, **options)
        out, err = process.communicate(timeout=600)
        assert "Traceback" not in err
        return Finished(process.returncode, out, err, self.folder / "out")

    def run(self, *args, **options):
        return self("run", *args, "out", "-o", **options)


@pytest.fixture
def intel():
    return find_embedded_library() or pytest.skip("needs the [cpu] extra")


@pytest.fixture
def pocl():
    return POCL_ICD if POCL_ICD.exists() else pytest.skip("needs PoCL")


@pytest.fixture
def cli(tmp_path):
    driver = find_embedded_library() or POCL_ICD
    if not driver.exists():
        pytest.fail("the tests need a driver: install the [cpu] extra, or PoCL")
    return Cli(tmp_path, driver)


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory):
    """What a plain run of the workload gives."""
    cli = Cli(tmp_path_factory.mktemp("unbroken"), find_embedded_library() or POCL_ICD)
    done = cli.run(cli.profile(WORKLOAD))
    assert set(done.statuses.values()) == {"pass", "skip", "fail", "crash"}
    return get_comparable_results(done)
