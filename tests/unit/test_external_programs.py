"""The output, the text encoding and the daemons of external programs."""

import signal

import psutil
import pytest
from test_executor import is_gone
from workload import wait_until

START_DAEMON = """
    (setsid sh -c 'sleep 600 & echo $! > pid.part; mv pid.part pid; wait' > /dev/null 2>&1 &)
    while [ ! -e pid ]; do sleep 0.01; done
"""


def test_record_is_read_anywhere_in_line(cli):
    passed, failed = 'PIGLIT: {"result": "pass"}', 'PIGLIT: {"result": "fail"}'
    outputs = {
        "after text": f"progress...{failed}\n{passed}\n",
        "after carriage return": f"50%\r{failed}\r\n{passed}\r\n",
        "indented": f"\t{failed}\n{passed}\n",
        "same line": f"{passed}{failed}done\n",
        "subtest": f'...PIGLIT: {{"subtest": {{"a": "fail"}}}}\n{passed}\n',
        "truncated": f'...PIGLIT: {{"result": "fa\n{passed}\n',
        "no record": f"results follow PIGLIT: conventions\n...{passed}",
    }
    body = f"for name, text in {outputs!r}.items(): profile.tests[name] = ExecTest(['printf', '%s', text])"
    completed = cli.run(cli.profile(body), "-1")
    failures = ["after text", "after carriage return", "indented", "same line", "subtest@a"]
    assert completed.statuses == dict.fromkeys(failures, "fail") | {"truncated": "error", "no record": "pass"}
    assert completed.outcomes["after text"].message == "progress..."


def test_non_ascii_subtest_name_in_ascii_locale(cli):
    cli.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    output = 'größe\nPIGLIT: {"subtest": {"größe": "fail"}}\nPIGLIT: {"result": "pass"}\n'
    completed = cli.run(cli.profile(f"profile.tests['t'] = ExecTest(['printf', {output!r}])"), "-1")
    assert (completed.code, completed.statuses, completed.run.results["t"].out) == (1, {"t@größe": "fail"}, "größe\n")


@pytest.mark.parametrize("signal_number", [None, signal.SIGTERM, signal.SIGKILL])
def test_daemon_does_not_outlive_run(cli, signal_number):
    cli.write("test.sh", START_DAEMON + "while [ ! -e finish ]; do sleep 0.01; done")
    run = cli.start("run", cli.profile("profile.tests['t'] = ExecTest('sh test.sh', exit_code=0)"), "out", "-1")
    wait_until((cli.folder / "pid").exists)
    daemon = psutil.Process(int((cli.folder / "pid").read_text()))
    try:
        if signal_number:
            run.send_signal(signal_number)
        else:
            cli.write("finish", "")
        run.communicate(timeout=600)
        if signal_number == signal.SIGKILL:  # The supervisor cannot wait for the cleanup.
            wait_until(lambda: is_gone(daemon))
        assert is_gone(daemon)
    finally:
        if not is_gone(daemon):
            daemon.kill()


def test_program_may_exit_while_worker_is_stopped(cli):
    cli.write("test.sh", "echo $$ > pid.part; mv pid.part pid; while [ ! -e finish ]; do sleep 0.01; done")
    run = cli.start("run", cli.profile("profile.tests['t'] = ExecTest('sh test.sh', exit_code=0)"), "out", "-1")
    wait_until((cli.folder / "pid").exists)
    program = psutil.Process(int((cli.folder / "pid").read_text()))
    worker = next(parent for parent in program.parents() if parent.ppid() == run.pid)
    worker.suspend()
    wait_until(lambda: worker.status() == psutil.STATUS_STOPPED)
    cli.write("finish", "")
    wait_until(lambda: is_gone(program))
    worker.resume()
    run.communicate(timeout=600)
    assert run.returncode == 0
