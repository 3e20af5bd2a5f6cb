"""A real Dask scheduler and real nodes, on loopback."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from workload import WORKLOAD, get_comparable_results, wait_until

from piglit_cl.core.paths import SUITE

DASK = [sys.executable, "-m", "dask"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "start_new_session": True}
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, cli):
        self.cli, self.env, file = cli, dict(cli.env), cli.folder / "scheduler.json"
        command = [*DASK, "scheduler", *LOOPBACK, "--port", "0", "--scheduler-file", file]
        self.processes = [subprocess.Popen(command, env=self.env, **QUIET)]
        wait_until(lambda: file.exists() and file.read_text().strip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        # The client needs no driver.
        cli.env["OCL_ICD_VENDORS"] = "/no/such/driver.so"

    def add_node(self, **env):
        log = self.cli.folder / f"node{len(self.processes)}.log"
        command = [*DASK, "worker", self.address, *LOOPBACK, "--nthreads", "1", "--no-nanny"]
        with log.open("w") as file:
            node = subprocess.Popen(command, env=self.env | env, cwd=self.cli.folder, **QUIET | {"stderr": file})
        self.processes.append(node)
        wait_until(lambda: "Registered to" in log.read_text())
        return node


@pytest.fixture
def cluster(cli):
    cluster = Cluster(cli)
    yield cluster
    for process in cluster.processes:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture
def tls(cli):
    """Configure one certificate for all Dask roles, and reject unencrypted connections."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    key, certificate = cli.folder / "key.pem", cli.folder / "certificate.pem"
    request = ["openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=test"]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    settings = {"REQUIRE_ENCRYPTION": True, "DEFAULT_SCHEME": "tls", "TLS__CA_FILE": certificate}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        settings |= {f"TLS__{role}__KEY": key, f"TLS__{role}__CERT": certificate}
    cli.env |= {f"DASK_DISTRIBUTED__COMM__{name}": str(value) for name, value in settings.items()}


def test_cluster_works_over_tls(cli, tls, cluster):
    cluster.add_node()
    assert cluster.address.startswith("tls://")
    arguments = "all", "-t", "run simple kernel", "--scheduler", cluster.address
    assert set(cli.run(*arguments).statuses.values()) == {"pass"}
    cli.env = {name: value for name, value in cli.env.items() if not name.startswith("DASK_")}
    rejected = cli.run(*arguments)
    assert (rejected.code, "cannot reach the scheduler" in rejected.err) == (2, True)


def test_node_loss_does_not_change_results(cli, cluster, unbroken):
    killed_node, remaining_node, ran = cluster.add_node(), cluster.add_node(), cli.folder / "ran"
    process = cli.start("run", cli.profile(WORKLOAD), "out", "--scheduler", cluster.address)
    wait_until(lambda: ran.exists() and len(ran.read_text().split()) >= 4)
    assert len(psutil.Process(killed_node.pid).children()) >= 1
    killed_node.kill()
    out, err = process.communicate(timeout=300)
    assert (process.returncode, "Continuing without the node" in out, err) == (1, True, "")
    assert get_comparable_results(cli("resume", "out")) == unbroken
    # Only the fork server remains, which never initializes OpenCL.
    wait_until(lambda: len(psutil.Process(remaining_node.pid).children()) == 1)


def test_node_must_have_same_driver_and_suite(cli, cluster, intel, pocl):
    def get_rejection_message():
        done = cli.run("all", "-t", "run simple kernel", "--scheduler", cluster.address)
        assert (done.code, done.folder.exists()) == (2, False)
        return done.err

    copy = cli.folder / "copy"
    for name in ("piglit_cl", "profiles", "tests/cl", "gen", "generated_tests"):
        shutil.copytree(SUITE / name, copy / name)
    relocated_node = cluster.add_node(PYTHONPATH=str(copy))
    other = cluster.add_node(OCL_ICD_VENDORS=str(pocl))
    assert "has another device or driver" in get_rejection_message()
    other.kill()
    done = cli("run", "all", "-t", "run simple kernel|build@type-sizes", "moved", "--scheduler", cluster.address)
    assert done.code == 0

    relocated_node.kill()
    (copy / "tests/cl/custom/simple_kernel.py").write_text("")
    cluster.add_node(PYTHONPATH=str(copy))
    assert "it has piglit-cl" in get_rejection_message()
