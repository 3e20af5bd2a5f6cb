"""A full disk, a suspended process or a lack of memory is reported as such."""

import asyncio
import os
import signal
import time
from types import SimpleNamespace

import psutil
import pytest
from workload import wait_until

from piglit_cl.core.failure import FailureKind
from piglit_cl.executor import process
from piglit_cl.executor.forkserver import stop_fork_server
from piglit_cl.framework.protocol import CheckHealth
from piglit_cl.results.model import Status

#: A file size limit has the same effect on a driver as a full disk, and needs no mount.
LIMIT_FILE_SIZE = """
import resource
def fill_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
    resource.prlimit(os.getppid(), resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
"""


def test_full_disk_is_error_for_builds_and_crashes_only(cli, pocl):
    cli.env |= {"OCL_ICD_VENDORS": str(pocl), "POCL_CACHE_DIR": str(cli.folder / "cache")}
    body = """
def build(cl): fill_disk(); cl.build("kernel void k(global int *p) { *p = 1; }"); cl.check(True, "")
@test
def t(cl):
    cl.subtest("crash before", os.abort)
    cl.subtest("build", build, cl)
    cl.subtest("build failure", cl.build, "invalid")
    cl.subtest("crash", os.abort)
    cl.subtest("wrong value", cl.check_equal, np.int32([1]), [2])
"""
    done = cli.run(cli.profile(LIMIT_FILE_SIZE + body), "-1")
    assert list(done.statuses.values()) == ["crash", "error", "error", "error", "fail"]
    assert done.code == 2
    assert f"the disk is full: cannot write 8 MiB to {cli.folder}/cache" in done.outcomes["t@build"].message


def test_crash_signatures_name_signal_or_exit_code(cli):
    profile = cli.profile("""
        @test
        def t(cl):
            cl.subtest("abort", os.abort)
            cl.subtest("exit", os._exit, 3)
        profile.tests["segv"] = ExecTest(["sh", "-c", "kill -SEGV $$"])
        profile.tests["kill"] = ExecTest(["sh", "-c", "kill -KILL $$"])
        profile.tests["silent"] = ExecTest("true")
    """)
    causes = {"t@abort": "SIGABRT", "t@exit": "exit code 3", "segv": "SIGSEGV", "kill": "SIGKILL"}
    causes["silent"] = "exit code 0"
    assert {name: outcome.signature for name, outcome in cli.run(profile, "-1").outcomes.items()} == {
        name: {"kind": "crash", "cause": cause} for name, cause in causes.items()
    }


def receive_failure(prepare, timeout=600):
    """Return the outcome with which `receive_message` fails on an idle worker, after `prepare(worker, pid)`."""

    async def main():
        worker = process.WorkerProcess({})
        try:
            await worker.send_request(CheckHealth())
            await worker.receive_message(600)
            prepare(worker, worker._pid)
            with pytest.raises(process.WorkerExitError) as exit_info:
                await worker.receive_message(timeout)
        finally:
            worker.close()
        return exit_info.value.outcome

    return asyncio.run(main())


@pytest.fixture
def local_fork_server():
    """Keeps the fork server from outliving the test."""
    yield
    stop_fork_server({})


def test_memory_kills_name_their_cause(monkeypatch, local_fork_server):
    def simulate_oom_kill(worker, pid):
        monkeypatch.setattr("piglit_cl.results.crash.count_oom_kills", lambda: 1 << 60)
        os.kill(pid, signal.SIGKILL)

    assert receive_failure(simulate_oom_kill).message.startswith("out of memory: the kernel's OOM killer")
    monkeypatch.setattr(process, "is_exhausting_memory", lambda pid: True)
    outcome = receive_failure(lambda worker, pid: None)
    assert outcome.message.startswith("out of memory: killed for using")
    assert outcome.detail.kind is FailureKind.TIMEOUT


@pytest.mark.parametrize("suspended", ["worker", "supervisor"])
def test_suspension_does_not_count_toward_timeout(monkeypatch, local_fork_server, suspended):
    """The clock is simulated. The timeout must expire 10 s after a suspension of 1000 s."""
    clock = SimpleNamespace(now=1.0, sleep=time.sleep)
    clock.monotonic = lambda: clock.now

    def start_suspension(worker, pid):
        def is_stopped():
            return psutil.Process(pid).status() == psutil.STATUS_STOPPED

        async def simulate_wait(seconds):
            clock.now += 1000 if suspended == "supervisor" and clock.now == 1 else seconds
            if suspended == "worker" and 1000 < clock.now <= 1000 + seconds:
                os.kill(pid, signal.SIGCONT)
                wait_until(lambda: not is_stopped())
            return True

        monkeypatch.setattr(process, "time", clock)
        monkeypatch.setattr("piglit_cl.executor.suspension.time", clock)
        monkeypatch.setattr(worker, "_wait_until_readable", simulate_wait)
        if suspended == "worker":
            os.kill(pid, signal.SIGSTOP)
            wait_until(is_stopped)

    outcome = receive_failure(start_suspension, timeout=10)
    assert (outcome.status, outcome.detail.kind) == (Status.TIMEOUT, FailureKind.TIMEOUT)
    assert 1009 < clock.now < 1012


@pytest.mark.parametrize(
    ("membership", "state_file", "frozen", "thawed"),
    [
        ("0::/job", "job/cgroup.events", "populated 1\nfrozen 1\n", "populated 1\nfrozen 0\n"),
        ("6:freezer:/job", "freezer/job/freezer.state", "FROZEN\n", "THAWED\n"),
    ],
)
def test_frozen_cgroup_is_suspension(cli, membership, state_file, frozen, thawed):
    from piglit_cl.executor.suspension import is_suspended

    cli.write("proc/7/stat", "7 (a) T (b) S 1 7 7")
    cli.write("proc/7/cgroup", f"4:memory:/job\n{membership}\n")
    for state in (frozen, thawed):
        cli.write(f"cgroup/{state_file}", state)
        assert is_suspended(7, cli.folder / "proc", cli.folder / "cgroup") == (state == frozen)
