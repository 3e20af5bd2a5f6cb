"""Generated tests on real drivers, with faults injected into their kernels."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from piglit_cl.core.failure import FailureKind, Phase
from piglit_cl.core.paths import SUITE

GENERATED = SUITE / "generated_tests/cl/builtin"
PIGLIT_TESTER = next(Path("/usr/lib").glob("*/piglit/bin/cl-program-tester"), None)


def write_mutated_sweep(cli, key, *changes):
    text = (GENERATED / f"{key}.cl").read_text()
    for correct, wrong in changes:
        assert correct in text
        text = text.replace(correct, wrong)
    return cli.write("t.cl", text.encode())


def get_failed_statuses(invocation):
    return {name[2:]: status for name, status in invocation.statuses.items() if status not in ("pass", "skip")}


def test_generate(cli):
    assert cli("generate", "--check").code == 0
    shutil.copytree(GENERATED, cli.folder / "g")
    shutil.copy(GENERATED / "int/abs.cl", cli.folder / "g/int/stale.cl")
    user_file = cli.write("g/int/mine.cl", "kernel void k() {}")
    cli.write("g/int/clz.cl", "edited")
    invocation = cli("generate", "g", "--check")
    assert (invocation.code, [line.split(":")[0] for line in invocation.out.splitlines()[:-1]]) == (
        1,
        ["stale", "changed"],
    )
    cli("generate", "g")
    assert (cli("generate", "g", "--check").code, user_file.exists()) == (0, True)
    assert sum(path.stat().st_size for path in GENERATED.rglob("*.cl")) < 5_000_000


def test_a_pass_records_what_was_measured(cli):
    measured = cli.run("all", "-t", "math@exp$").outcomes["program@execute@builtin@math@exp@float4"].measured
    assert measured["values"] >= 2**16
    assert 0.4 < measured["worst_ulp"] <= 3
    assert (measured["bound"], measured["worst_input"][:4]) == ("3 ulp", "exp(")
    x, expected, actual = (
        np.float32(measured[key].removeprefix("exp(").split()[0])
        for key in ("worst_input", "worst_expected", "worst_actual")
    )
    assert expected == np.float32(np.exp(np.float64(x)))
    assert abs(float(actual) - np.exp(np.float64(x))) / np.spacing(expected) == pytest.approx(
        measured["worst_ulp"], 1e-3
    )


def test_deep_sweeps_are_partitioned_and_merged(cli):
    invocation = cli.run("all", "-t", "@native_sqrt$", "--depth", "deep")
    measured = invocation.outcomes["program@execute@builtin@math@native_sqrt@float3"].measured
    assert (invocation.code, measured["values"] >= 2**22) == (0, True)
    assert measured["bound"].startswith("none in the specification")


def test_faults_are_attributed_to_their_overloads(cli):
    test = write_mutated_sweep(
        cli,
        "int/clz",
        ("clz(((global int4 *)x)[i])", "clz(((global int4 *)x)[i]).xzyw"),
        ("clz(((global uint8 *)x)[i])", "no_such_function(0)"),
        ("((global short2 *)r)[i] = clz(", "if (i != 7) ((global short2 *)r)[i] = clz("),
    )
    invocation = cli.run(test, "--depth", "quick")
    assert get_failed_statuses(invocation) == {"int4": "fail", "uint8": "fail", "short2": "fail"}
    assert "no_such_function" in invocation.outcomes["t@uint8"].message
    assert "never written" in invocation.outcomes["t@short2"].message
    detail = invocation.outcomes["t@short2"].detail
    assert (detail.kind, detail.phase) == (FailureKind.WRONG_VALUE, Phase.CHECK)
    assert (detail.subject, detail.section, detail.actual) == ("clz", "OpenCL C 6.15.3", "-12851 (0xcdcd)")
    assert f"expected {detail.expected}, got {detail.actual}" in invocation.outcomes["t@short2"].message
    assert invocation.outcomes["t@uint8"].detail.phase is Phase.BUILD


def test_a_crash_is_attributed_to_its_overload(cli):
    crash = "((global volatile uint2 *)(size_t)(n & 1))[0] = clz("
    invocation = cli.run(
        write_mutated_sweep(cli, "int/clz", ("((global uint2 *)r)[i] = clz(", crash)), "--depth", "quick"
    )
    assert get_failed_statuses(invocation) == {"uint2": "crash"}
    assert len(invocation.statuses) == 56
    detail = invocation.outcomes["t@uint2"].detail
    assert (detail.kind, detail.phase) == (FailureKind.CRASH, Phase.LAUNCH)
    assert (detail.subject, detail.section) == ("clz", "OpenCL C 6.15.3")


def test_a_failure_of_only_the_combined_kernel_is_reported(cli):
    combined_only = "#if defined S0 && defined S1\n#error too much\n#endif\nkernel void"
    invocation = cli.run(write_mutated_sweep(cli, "int/mul24", ("kernel void", combined_only)), "--depth", "quick")
    assert get_failed_statuses(invocation) == {"all overloads in one kernel": "fail"}


def test_a_result_with_no_bound_must_still_be_written(cli):
    test = write_mutated_sweep(
        cli, "math/native_sqrt", ("((global float2 *)r)[i] =", "if (i != 7) ((global float2 *)r)[i] =")
    )
    assert get_failed_statuses(cli.run(test, "--depth", "quick")) == {"float2": "fail"}


def test_a_store_must_not_modify_adjacent_elements(cli):
    store = "data[3 * i + 2]), offset[i], window + 10 * i + skew[i]);"
    test = write_mutated_sweep(cli, "memory/vstoren", (store, f"{store} if (!offset[i]) window[10 * i + 4] = 0;"))
    assert {"char3 global", "float3 global"} < set(get_failed_statuses(cli.run(test, "--depth", "quick")))


def test_a_stale_file_is_a_test_error(cli):
    invocation = cli.run(write_mutated_sweep(cli, "int/clz", ("overloads: ", "overloads: 0")))
    assert (invocation.code, "run `piglit-cl generate`" in invocation.out) == (2, True)


@pytest.mark.parametrize(
    ("key", "overload", "change"),
    [
        ("math/sincos", "float3 global", "(float3)(3)"),
        ("math/remquo", "double2 local", "(double2)(3)"),
        ("math/ldexp", "float4 int", "(float4)(3)"),
        ("geometric/cross", "float3", "(float3)(3e9f)"),
        ("memory/vload_halfn", "float4 constant", "(float4)(3)"),
        ("memory/vstore_halfn_rtp", "float8 private", "(float8)(3)"),
        ("misc/shuffle", "short4 ushort2", "(short2)(3)"),
        ("math/sqrt", "float literals", "3"),
    ],
)
def test_a_reproducer_passes_on_a_correct_driver_and_fails_with_the_fault(cli, key, overload, change):
    """The fault is a macro around the builtin, so the reproducer does not have it until it is added."""
    name = key.split("/")[1].replace("halfn", f"half{overload.split()[0][-1]}")
    macro = f"#define {name}(...) {name}({change} + __VA_ARGS__)\n"
    if name.startswith(("vload", "shuffle")):
        macro = f"#define {name}(...) ({name}(__VA_ARGS__) + {change})\n"
    marker = f"/* {overload} */\n"
    block = (GENERATED / f"{key}.cl").read_text().partition(marker)[2].partition("#endif")[0]
    macro = macro.replace("(...)", "(a, b, c)" if name.startswith(("vstore", "remquo")) else "(a, b)")
    macro = macro.replace("(a, b)", "(a)") if name == "sqrt" else macro
    macro = macro.replace("__VA_ARGS__", macro[macro.index("(") + 1 : macro.index(")")])
    invocation = cli.run(
        write_mutated_sweep(cli, key, (marker + block, f"{marker}{macro}{block}#undef {name}\n")), "--depth", "quick"
    )
    reproducer = cli("repro", "out", f"t@{overload}").out
    assert reproducer in [path.read_text() for path in (invocation.folder / "repro").iterdir()]
    cli.write("r/right.cl", reproducer.encode())
    cli.write("r/wrong.cl", reproducer.replace("kernel void", macro + "kernel void").encode())
    assert [result.status.value for result in cli.run("r").run.results.values()] == ["pass", "fail"]
    assert not (invocation.folder / "repro").exists()


def test_pocl_3_1_gets_the_sign_of_sinpi_wrong(cli, pocl, intel):
    cli.env["OCL_ICD_VENDORS"] = str(pocl)
    invocation = cli.run("all", "-t", "math@sinpi$", "--depth", "quick")
    if not invocation.run.info["driver"].startswith("3.1"):
        pytest.skip("needs PoCL 3.1")
    message = invocation.outcomes["program@execute@builtin@math@sinpi@float"].message
    assert "sinpi(1.0 (0x3f800000)): expected 0.0 (0x00000000), got -0.0 (0x80000000)" in message

    cli.write("r.cl", cli("repro", "out", "sinpi@float").out.encode())
    cli.write("r.c", cli("repro", "out", "sinpi@float", "--c").out.encode())
    commands = [[PIGLIT_TESTER, "r.cl"]] if PIGLIT_TESTER else []
    if shutil.which("cc") and any(Path("/usr/lib").glob("*/libOpenCL.so")):
        subprocess.run(["cc", "-Wall", "-Werror", "r.c", "-lOpenCL"], cwd=cli.folder, check=True)
        commands.append(["./a.out"])
    for driver, code in ((pocl, 1), (intel, 0)):
        cli.env["OCL_ICD_VENDORS"] = str(driver)
        assert cli.run("r.cl").code == code
        for command in commands:
            assert subprocess.run(command, cwd=cli.folder, env=cli.env, capture_output=True).returncode == code
    assert cli.run("all", "-t", "math@sinpi$", "--depth", "quick").code == 0
