"""The memory budget of tests/cl/limits, and that the limit tests and the directed kernel tests can fail."""

import runpy

import pytest
from faulty_compiler import run_with_fault

from piglit_cl import SUITE

BUDGET_FILE = SUITE / "tests/cl/limits/_memory_budget.py"
MIB = 1 << 20


def create_version_2_group(path, limit, usage=300):
    files = {"memory.max": f"{limit}\n", "memory.current": f"{usage}\n", "memory.stat": "anon 7\ninactive_file 20\n"}
    return {f"{path}/{name}": text for name, text in files.items()}


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/a\n", {}, 4096),
        ("0::/a\n", create_version_2_group("a", "max"), 4096),
        ("0::/a\n", create_version_2_group("a", 1000), 720),
        ("0::/a/b\n", create_version_2_group("a", 500) | create_version_2_group("a/b", 1000), 220),
        # A container has its own group at the root of the mount.
        ("0::/host/path\n", create_version_2_group(".", 1000), 720),
        ("0::/a\n", create_version_2_group("a", 100), 0),
        (
            "5:cpu:/other\n4:memory:/a\n0::/\n",
            {
                "memory/a/memory.limit_in_bytes": "2000\n",
                "memory/a/memory.usage_in_bytes": "900\n",
                "memory/a/memory.stat": "inactive_file 1\ntotal_inactive_file 50\n",
            },
            1150,
        ),
    ],
)
def test_free_host_memory_respects_cgroups(tmp_path, membership, files, expected):
    files = {f"cgroup/{name}": text for name, text in files.items()}
    files |= {"proc/meminfo": "MemTotal:  99 kB\nMemAvailable:   4 kB\n", "proc/self/cgroup": membership}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    read_free_host_memory = runpy.run_path(str(BUDGET_FILE))["read_free_host_memory"]
    assert read_free_host_memory(tmp_path / "proc", tmp_path / "cgroup") == expected


BUDGET_PROFILE = f"""
import importlib.util
from piglit_cl.core.errors import DriverError
from piglit_cl.spec import CL

module_spec = importlib.util.spec_from_file_location("budget", {str(BUDGET_FILE)!r})
budget = importlib.util.module_from_spec(module_spec)
module_spec.loader.exec_module(budget)

@test
def sizes(cl):
    def run_case(full_size, free_size, max_size, code):
        def allocate(size):
            cl.check(cl.clCreateBuffer(cl.context, 0, 4), "no buffer")
            if size > max_size << 20:
                raise DriverError("refused", code)

        budget.read_free_host_memory = lambda: free_size << 20
        budget.run_within_budget(cl, full_size << 20, allocate)

    cl.subtest("fits", run_case, 64, 1024, 64, 0)
    cl.subtest("depth", run_case, 1024, 1024, 128, 0)
    cl.subtest("host", run_case, 1024, 64, 16, 0)
    cl.subtest("refused", run_case, 64, 1024, 4, CL.MEM_OBJECT_ALLOCATION_FAILURE)
    cl.subtest("always refused", run_case, 64, 1024, 3, CL.MEM_OBJECT_ALLOCATION_FAILURE)
    cl.subtest("other code", run_case, 64, 1024, 32, CL.INVALID_BUFFER_SIZE)
"""


def test_reduced_size_passes_and_is_reported(cli, intel):
    outcomes = cli.run(cli.profile(BUDGET_PROFILE), "-j1").run.results["sizes"].subtests
    assert {name: outcome.message for name, outcome in outcomes.items() if outcome.status.name == "PASS"} == {
        "fits": "",
        "depth": f"reduced to {128 * MIB} of {1024 * MIB} bytes by --depth default",
        "host": f"reduced to {16 * MIB} of {1024 * MIB} bytes by the free host memory",
        "refused": f"reduced to {4 * MIB} of {64 * MIB} bytes by CL_MEM_OBJECT_ALLOCATION_FAILURE",
    }
    assert [outcomes[name].status.name for name in ("always refused", "other code")] == ["FAIL", "FAIL"]


@pytest.mark.parametrize(
    ("test_name", "subtest", "old", "new"),
    [
        ("../limits/image length", "2d with the maximum width", "(0)].xy, conv", "(0)].xy % 8192, conv"),
        ("../limits/local memory size", "one argument", "i < length; i += n) array", "i < length - 1; i += n) array"),
        ("execute/fp_contract off float", "float two statements", "r = a * b; r = r - c;", "r = fma(a, b, -c);"),
    ],
)
def test_small_fault_fails(cli, intel, test_name, subtest, old, new):
    edited = f"source.replace({old.encode()!r}, {new.encode()!r})"
    fault = f"def build_with_fault(build, source, options): return build({edited}, options)\n"
    assert run_with_fault(cli, fault, test_name, subtest) == {subtest: "fail"}
