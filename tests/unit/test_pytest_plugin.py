"""The pytest plugin, in real pytest processes on real drivers."""

import re
import shlex
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest
from test_docs import read_example

from piglit_cl.pytest_plugin import size_pairs

RUSTICL_ICD = Path("/etc/OpenCL/vendors/rusticl.icd")
STORE = "out[0] = 7;"
CRASH = "*(volatile global int *)(size_t)(out[0] & 8) = 1;"
HANG = "while (*(volatile global int *)out != 1) {}"
FIXTURE_USER = "def test_queue(cl_queue): assert cl_queue.device.name"


def render_program(body=STORE, config="", **expected):
    tests = "".join(
        f"[test]\nname: {name}\narg_out: 0 buffer int[1] {value}\n" for name, value in (expected or {"a": 7}).items()
    )
    return f"/*!\n[config]\nkernel_name: k\n{config}\n{tests}!*/\nkernel void k(global int *out) {{ {body} }}\n"


class Project:
    def __init__(self, cli):
        self.directory, self.write = cli.folder, cli.write
        self.env = {name: value for name, value in cli.env.items() if not name.startswith("PYTEST_")}
        self.env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "OPENBLAS_NUM_THREADS": "1"}
        self.env["PYTEST_ADDOPTS"] = "-p piglit_cl"  # The entry point, without the cost of other plugins.
        self.write("pytest.ini", read_example("pytest.md", "ini"))

    def start_pytest(self, *args):
        command = [sys.executable, "-m", "pytest", "--junitxml=report.xml", "-Werror", *args]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        # A shell's background job starts with SIGINT ignored.
        restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        return subprocess.Popen(command, cwd=self.directory, env=self.env, preexec_fn=restore_sigint, **streams)

    def __call__(self, *args):
        (self.directory / "report.xml").unlink(missing_ok=True)
        process = self.start_pytest(*args)
        self.out = process.communicate(timeout=600)[0]
        assert "INTERNALERROR" not in self.out
        return process.returncode

    @property
    def cases(self):
        """Each item's outcome and text, as a CI server reads them."""
        cases = ElementTree.parse(self.directory / "report.xml").iter("testcase")
        return {case.get("name"): (case[0].tag, case[0].text) if len(case) else ("passed", "") for case in cases}

    @property
    def outcomes(self):
        """For one device, and without its id."""
        device = re.search(r"piglit-cl: \[(\S+)\] is", self.out)
        name = device[1] if device else "no-device"
        return {re.sub(rf"\[{name}\]|{name}-|-{name}", "", key): outcome for key, (outcome, _) in self.cases.items()}

    def get_text(self, stem):
        return next(text for name, (_, text) in self.cases.items() if name.partition("[")[0] == stem)


@pytest.fixture
def project(cli):
    return Project(cli)


@pytest.fixture
def two_device_project(project, pocl):
    project.env |= {"OCL_ICD_VENDORS": str(pocl), "POCL_DEVICES": "basic basic"}
    return project


def test_plugin_is_inactive_by_default(project):
    project.write("pytest.ini", "[pytest]")
    project.write("broken.cl", render_program(a=0))
    project.write("conftest.py", "def pytest_addoption(parser): parser.addoption('--cl-device')")
    project.write(
        "test_mine.py",
        """
        import sys, psutil, pytest
        def test_untouched(request):
            assert "piglit_cl.pytest_plugin.switch" in sys.modules
            assert not {"pyopencl", "numpy", "piglit_cl.pytest_plugin.hooks"} & set(sys.modules)
            assert not psutil.Process().children()
            with pytest.raises(pytest.FixtureLookupError):
                request.getfixturevalue("cl_device")
        """,
    )
    assert project("--cl-device=mine") == 0
    assert project.outcomes == {"test_untouched": "passed"}
    assert "piglit-cl:" not in project.out


def test_file_outcomes_and_last_failed_option(project):
    project.write("a_crash.cl", render_program(CRASH))
    project.write("good.cl", render_program())
    project.write("wrong.cl", render_program(fine=7, first=8, second=9))
    project.write("lacks.cl", render_program(config="device_regex: no such device"))
    project.write("bad_key.cl", render_program(config="kernal_name: k"))
    project.write("bad_header.cl", render_program().replace("/*!", "/*"))
    project.write("plain.cl", "kernel void k(global int *out) { out[0] = 7; }")
    project.write(
        "uses.program_test",
        "[config]\nprogram_source_file: plain.cl\n[test]\nkernel_name: k\narg_out: 0 buffer int[1] 7",
    )
    project.write(
        "conftest.py",
        """
        def pytest_itemcollected(item):
            if item.name.startswith("bad_key"):
                item.add_marker("xfail")
        """,
    )
    assert project("-rs") == 1
    assert project.outcomes == {
        **{"a_crash": "failure", "wrong": "failure", "bad_key": "error", "bad_header": "error"},
        **{"good": "passed", "uses": "passed", "lacks": "skipped"},
    }
    assert "2 failed, 2 passed, 1 skipped, 2 errors" in project.out
    assert "killed by SIGSEGV" in project.get_text("a_crash")
    assert "2 of 3 subtests: first (fail), second (fail)" in project.get_text("wrong")
    assert re.search(r"fail: second\n.*expected 9\b.*\b7\b", project.get_text("wrong"), re.DOTALL)
    assert "bad_key.cl:4: unknown key" in project.get_text("bad_key")
    assert re.search(r"SKIPPED \[1\] lacks.cl:1: .* does not match 'no such device'", project.out)
    assert "left out 1 .cl file" in project.out

    project.write("a_crash.cl", render_program())
    assert project("--lf", "-x", "-k", "not header") == 1
    assert project.outcomes == {"a_crash": "passed", "bad_key": "error"}


def test_files_share_one_worker_and_do_not_affect_pytest_process(project):
    """Also opts in through a conftest, and builds a plain kernel that is named."""
    project.write("pytest.ini", "[pytest]\ncl_build_options = -DVALUE=6")
    project.write("one.cl", render_program("out[0] = VALUE;"))
    project.write("two.cl", "constant int value = VALUE;\nkernel void k() {}")
    project.write(
        "conftest.py",
        """
        import ctypes, sys, psutil
        pytest_plugins = ["piglit_cl.pytest_plugin"]
        seen = set()
        def pytest_runtest_teardown():
            descendants = psutil.Process().children(recursive=True)
            seen.update(p.pid for p in descendants if "pyopencl" in "".join(m.path for m in p.memory_maps()))
            assert len(seen) == 2, "the fork server and one worker"
            assert "pyopencl" not in sys.modules
            is_subreaper = ctypes.c_int(1)
            ctypes.CDLL(None).prctl(37, ctypes.byref(is_subreaper))
            assert not is_subreaper.value
        """,
    )
    assert project("one.cl", "two.cl", "--cl-build-options=-DVALUE=7") == 0
    assert project.outcomes == {"one": "passed", "two": "passed"}


def test_documented_examples_on_embedded_runtime(project, intel):
    """No driver is registered, and the fixtures must find the runtime as the workers do."""
    project.env["OCL_ICD_VENDORS"] = str(project.write("vendors/none", "").parent)
    project.write("kernels/scale.cl", read_example("program-tests.md", "c"))
    project.write("kernels/test_halves.py", read_example("pytest.md", "python"))
    project.write("test_host.py", "def test_host(): assert 'pyopencl' in __import__('sys').modules")
    all_devices_arguments, host_only_arguments = (
        shlex.split(line, comments=True)[1:] for line in read_example("pytest.md", "sh").splitlines()
    )
    assert project(*all_devices_arguments, "-Wignore::UserWarning") == 0
    sizes = ("global16-localAuto", "global16-local16", "global24-localAuto")
    halves = [f"test_halves[{real}-{size}]" for real in ("float", "double") for size in sizes]
    assert project.outcomes == dict.fromkeys(["scale", "test_buffer_size", *halves], "passed")
    assert "because no OpenCL driver is registered" in project.out
    assert "[embedded-" in project.out

    assert project(*host_only_arguments) == 0
    assert project.outcomes == {"test_host": "passed"}


def test_several_devices_under_xdist(two_device_project):
    two_device_project.env["PIGLIT_CL_DEVICE"] = "all"
    two_device_project.write("pytest.ini", "[pytest]\ncl_device = 0:0")
    two_device_project.write("good.cl", render_program())
    two_device_project.write("bad.cl", render_program(config="kernal_name: k"))
    two_device_project.write(
        "test_fixtures.py",
        """
        def test_each(request, cl_device, cl_context, cl_queue):
            assert cl_device == cl_device.platform.get_devices()[int(request.node.name[-2])]
            assert (cl_context.devices, cl_queue.context) == ([cl_device], cl_context)
        def test_once(cl_single_context):
            assert len(cl_single_context.devices) == 1
        def test_late(request):
            request.getfixturevalue("cl_queue")
        """,
    )
    assert two_device_project("--piglit-cl", "-p", "xdist", "-n2") == 1
    ids = re.findall(r"piglit-cl: \[(pocl-[\w-]+-0\.[01])\] is", two_device_project.out)
    assert len(set(ids)) == len(ids) == 2
    expected = {"good": "passed", "bad": "error", "test_each": "passed"}
    assert {name: outcome for name, (outcome, _) in two_device_project.cases.items()} == {
        **{f"{stem}[{name}]": outcome for stem, outcome in expected.items() for name in ids},
        **{"test_once": "passed", "test_late": "error"},
    }


def test_command_line_selects_device(two_device_project):
    two_device_project.env["PIGLIT_CL_DEVICE"] = "no such device"
    two_device_project.write("good.cl", render_program(a=0))
    assert two_device_project("--collect-only", "-q", "--cl-device", "0:1") == 0
    assert (
        len(re.findall(r"good.cl::good\[pocl-\S+-0\.1\]", two_device_project.out))
        == two_device_project.out.count("good.cl::")
        == 1
    )
    assert "not selected: 0:0" in two_device_project.out
    assert two_device_project() == 4
    assert "no device matches 'no such device'. The candidates:" in two_device_project.out


def test_no_device_is_an_error(project):
    project.env["OCL_ICD_VENDORS"] = str(project.write("broken.icd", "libmissing.so"))
    project.write("good.cl", render_program())
    project.write("test_mine.py", f"{FIXTURE_USER}\ndef test_host(tmp_path): assert tmp_path.is_dir()")
    assert project() == 1
    assert project.outcomes == {"good": "error", "test_queue": "error", "test_host": "passed"}
    assert "libmissing.so" in project.get_text("good")
    assert "libmissing.so" in project.get_text("test_queue")


def test_invalid_value_error_names_its_origin(project):
    assert project("-o", "cl_depth=bottomless") == 4
    assert "cl_depth: 'bottomless' is not one of" in project.out


@pytest.mark.skipif(not RUSTICL_ICD.exists(), reason="needs rusticl, which has no fp64 by default")
def test_double_skips_without_fp64(project):
    project.env["OCL_ICD_VENDORS"] = str(RUSTICL_ICD)
    project.write("test_real.py", "def test_real(cl_device, cl_float): assert cl_float(1).itemsize == 4")
    assert project("--cl-env=RUSTICL_ENABLE=llvmpipe") == 0
    assert project.outcomes == {"test_real[float]": "passed", "test_real[double]": "skipped"}
    assert "has no double precision" in project.cases[min(project.cases)][1]


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_signal_kills_all_workers(project, signal_number):
    project.write("hang.cl", render_program(HANG))
    project.write("conftest.py", "def pytest_runtest_call(): open('running', 'w').close()")
    process = project.start_pytest()
    while process.poll() is None and not (project.directory / "running").exists():
        time.sleep(0.05)
    time.sleep(0.3)
    descendants = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(signal_number)
    process.communicate(timeout=50)
    assert len(descendants) >= 3
    assert process.returncode == (2 if signal_number == signal.SIGINT else -signal_number)
    remaining = psutil.wait_procs(descendants[1:], timeout=0 if signal_number == signal.SIGINT else 50)[1]
    assert not remaining


def test_run_continues_after_hang_and_after_timeout_of_other_plugin(project):
    """As pytest-timeout does, the conftest raises from a signal handler. It also patches the environment."""
    project.write("a_interrupted.cl", render_program(HANG))
    project.write("b_hang.cl", render_program(HANG))
    project.write("c_good.cl", render_program())
    project.write(
        "conftest.py",
        """
        import os, signal, pytest
        def pytest_runtest_call(item):
            os.environ["OCL_ICD_VENDORS"] = "libmissing.so"
            signal.signal(signal.SIGALRM, lambda *_: pytest.fail("too slow"))
            signal.setitimer(signal.ITIMER_REAL, 0.2 if item.name.startswith("a_") else 0)
        """,
    )
    assert project("--cl-timeout=3") == 1
    assert project.outcomes == {"a_interrupted": "failure", "b_hang": "failure", "c_good": "passed"}
    assert "too slow" in project.get_text("a_interrupted")
    assert "no result after 3 s" in project.get_text("b_hang")


def test_size_pairs():
    def get_pairs(*sizes, **options):
        return {pair.id: pair.values for pair in size_pairs(*sizes, **options)}

    assert get_pairs([6, (4, 6)], [3, (2, 3), None]) == {
        "global6-local3": ((6,), (3,)),
        "global6-localAuto": ((6,), None),
        "global4x6-local2x3": ((4, 6), (2, 3)),
        "global4x6-localAuto": ((4, 6), None),
    }
    assert [pair.values for pair in size_pairs([5, 6, 9], [4], pad=True)] == [((8,), (4,)), ((12,), (4,))]


@pytest.mark.parametrize(
    ("global_sizes", "local_sizes", "message"),
    [
        ([8, 5], [4], "no pair has the global size 5"),
        ([8], [4, (2, 2)], "no pair has the local size 2x2"),
        ([0], [1], "0 is not a size"),
        ([(1, 1, 1, 1)], [None], "is not a size"),
        ([], [], "at least one"),
    ],
)
def test_size_pairs_rejects_unpaired_and_invalid_sizes(global_sizes, local_sizes, message):
    with pytest.raises(ValueError, match=message):
        size_pairs(global_sizes, local_sizes)
