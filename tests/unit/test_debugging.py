"""Crash reports, `debug`, `--wrapper`, `--bisect`, and the commands of docs/debugging.md."""

import re
import shlex
import subprocess
import sys

import numpy as np
import pytest
from conftest import COMMAND

from piglit_cl.core.paths import SUITE
from piglit_cl.opencl import raw
from piglit_cl.opencl.call_format import format_call
from piglit_cl.spec import CL

CRASHES = """
libc = ctypes.CDLL(None)
SOURCE = "kernel void k(global int *out) { *(volatile global int *)(ulong)out[0] = 1 / out[0]; }"
@test
def t(cl):
    def crash_after_output():
        print("own output", file=sys.stderr)
        libc.strlen(None)
    def abort_after_build():
        cl.build(SOURCE)
        cl.clFinish(cl.queue)
        libc.abort()
    def crash_with_lock_held():
        thread = ctypes.c_ulong()
        python_libc = ctypes.PyDLL(None)
        python_libc.pthread_create(ctypes.byref(thread), None, libc.strlen, None)
        python_libc.pthread_join(thread, None)
    cl.subtest("sibling", lambda: cl.check(print("sibling output", file=sys.stderr) is None, ""))
    cl.subtest("output", crash_after_output)
    cl.subtest("call", cl.clGetDeviceInfo, cl.device, 0x102B, 1000, 8)
    cl.subtest("kernel", lambda: cl.launch(cl.build(SOURCE), "k", cl.buffer(np.int32([0])), global_size=[1]))
    cl.subtest("abort", abort_after_build)
    cl.subtest("exit", libc.exit, 7)
    cl.subtest("deadlock", crash_with_lock_held)
"""


def test_crashes_have_their_call_backtrace_and_output(cli, pocl):
    cli.env["OCL_ICD_VENDORS"] = str(pocl)
    cli.write("monitor.py", "from piglit_cl.executor import process\nprocess.HANDLER_TIMEOUT_SECONDS = 1")
    done = cli.run(cli.profile(f"exec(open('monitor.py').read())\n{CRASHES}"), "-j1")
    outcomes = done.run.results["t"].subtests
    causes = {"abort": "SIGABRT", "exit": "exit code 7"} | dict.fromkeys(
        ("output", "call", "kernel", "deadlock"), "SIGSEGV"
    )
    assert {name: outcome.signature["cause"] for name, outcome in outcomes.items() if name != "sibling"} == causes
    details = {name: outcome.detail for name, outcome in outcomes.items()}
    assert (details["output"].log, details["output"].call) == ("own output", "")
    assert "sibling output\nown output\nFatal Python error" in done.run.results["t"].err
    assert details["call"].call == (
        "clGetDeviceInfo(device=<cl_device_id>, param_name=CL_DEVICE_NAME, param_value_size=1000, "
        "param_value=<pointer>, param_value_size_ret=NULL)"
    )
    assert re.search(r"^libpocl\S+\+0x\w+", details["call"].backtrace, re.MULTILINE)
    assert re.match(r"k\.so\+0x\w+ _pocl_kernel_k", details["kernel"].backtrace)
    assert details["abort"].backtrace.endswith(" abort")
    assert re.fullmatch(r"libc\.so\.6\+0x\w+ exit", details["exit"].backtrace)


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        (
            "clCreateBuffer",
            (1, CL.MEM_READ_ONLY | CL.MEM_USE_HOST_PTR | 1 << 40, 16, np.zeros(16), np.zeros(1, np.int32)),
            "<cl_context>, CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR | 0x10000000000, 16, <pointer>, <pointer>",
        ),
        ("clWaitForEvents", (2, [5, None]), "2, {<cl_event>, NULL}"),
        ("clCreateKernel", (None, 'a"\n' + "b" * 99, None), 'NULL, "a\\"\\n' + "b" * 57 + '"..., NULL'),
        (
            "clCreateProgramWithSource",
            (1, 2, ["x", None], 12345, None),
            '<cl_context>, 2, {"x", NULL}, <pointer>, NULL',
        ),
        (
            "clCreateCommandQueueWithProperties",
            (1, 1, [CL.QUEUE_PROPERTIES, CL.QUEUE_PROFILING_ENABLE, 0], None),
            "<cl_context>, <cl_device_id>, {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0}, NULL",
        ),
    ],
)
def test_format_call(name, arguments, expected):
    class CallIntercepted(Exception):
        pass

    class Interceptor(raw.CallObserver):
        def handle_call(self, record):
            raise CallIntercepted(format_call(record))

    with pytest.raises(CallIntercepted) as intercepted:
        raw.call(name, *arguments, observers=[Interceptor()])
    assert re.sub(r"\w+=", "", str(intercepted.value)) == f"{name}({expected})"


def test_debug_runs_in_one_process_and_a_wrapper_starts_each_worker(cli):
    profile = cli.profile("""
        @test
        def t(cl):
            message = f"pid={os.getpid()} timeout={cl.waiter.get_timeout()} {os.environ.get('TOOL')}"
            cl.subtest("first", os.abort)
            cl.subtest("second", cl.check, False, message)
    """)
    process = cli.start("debug", "t@second", profile)
    assert f"fail: t@second\n    pid={process.pid} timeout=inf" in process.communicate()[0]
    assert process.returncode == 1

    done = cli.run(profile, "--wrapper", """sh -c 'TOOL=$$ exec "$@"' sh""")
    assert done.outcomes["t@first"].signature["cause"] == "SIGABRT"
    assert re.fullmatch(r"pid=(\d+) timeout=10.0 \1", done.outcomes["t@second"].message)


def test_bisect_skips_an_untrustworthy_run(cli):
    assert cli.run("--bisect", "--no-such-option").code == 125
    (cli.folder / "empty").mkdir()
    cli.env["OCL_ICD_VENDORS"] = str(cli.folder / "empty")
    assert cli.run(cli.write("k.cl", "kernel void k() {}"), "--bisect").code == 125


def test_debugging_page_commands(cli):
    """A profile with only the page's test replaces `all`, which is slow to load."""
    cli.profile("""
        group = profile.tests
        for level in "program execute builtin int".split():
            group[level] = group = Group()
        group["abs"] = ProgramTest(SUITE / "generated_tests/cl/builtin/int/abs.cl")
        profile.depth = "quick"
    """)
    cli.write("bin/piglit-cl", f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n').chmod(0o755)
    cli.write("bin/make", "#!/bin/sh\ntest -f builds\n").chmod(0o755)
    setup = """
        git init -q driver && cd driver && git config user.name a && git config user.email a@example.com
        commit() { git add -A && git commit -q --allow-empty -m "$1"; }
        commit good && git tag known-good && touch builds && commit passes && commit last && cd ..
    """
    page = (SUITE / "docs/debugging.md").read_text().partition("## Reproducers")[0]
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).replace(
        "--args python", f"--args {sys.executable}"
    )
    script = re.sub(r'(?<=run )all|(?<=debug "\$name")', f" {cli.folder}/mine.py", script)
    env = cli.env | {"PATH": f"{cli.folder / 'bin'}:{cli.env['PATH']}"}
    done = subprocess.run(["sh", "-exc", setup + script], cwd=cli.folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    assert "-DONLY=1" in (cli.folder / "kernels/program-1.options").read_text()
    assert "kernel void sweep" in (cli.folder / "kernels/program-1.cl").read_text()
    assert 'kernel_name="sweep"' in done.stderr
    assert re.search(r"pass: \S+@abs@int2\n(.*\n)*.*exited normally", done.stdout)
    assert "is the first bad commit" in done.stdout
