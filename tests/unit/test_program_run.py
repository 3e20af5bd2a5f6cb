"""Program tests on a real driver."""

import shlex

import pytest

from piglit_cl.core.paths import SUITE
from piglit_cl.spec import CL

KERNELS = """
kernel void copy(global int *out, global int *in) { out[get_global_id(0)] = in[get_global_id(0)]; }
kernel void idle(global int *out) {}
kernel void poke(global int *out, int at) { out[0] = 1; out[at] = 1; }
kernel void triple(global int3 *io, int3 add) { io[get_global_id(0)] += add; }
kernel void is_null(global int *out, global int *p) { *out = !p; }
kernel void same(global int *out, global int *in) { *out = in[0] == in[1] && in[1] == in[2]; }
kernel void where(global int *out) { *out = get_global_id(0) * 10 + get_global_id(1); }
"""
CASES = {
    "right": (
        "pass",
        "copy",
        "global_size: 3 0 0|arg_in: 1 buffer int[3] 7 8 7|arg_out: 0 buffer int[3] repeat 7 8",
    ),
    "wrong": ("fail", "copy", "arg_in: 1 buffer int[1] 1|arg_out: 0 buffer int[1] 2"),
    "meant": ("pass", "copy", "expect_test_fail: true|arg_in: 1 buffer int[1] 1|arg_out: 0 buffer int[1] 2"),
    "unmeant": (
        "fail",
        "copy",
        "expect_test_fail: true|arg_in: 1 buffer int[1] 1|arg_out: 0 buffer int[1] 1",
    ),
    "unwritten": ("fail", "idle", "arg_out: 0 buffer int[1] 0"),
    "unwritten poison": ("fail", "idle", "arg_out: 0 buffer int[1] 0xcdcdcdcd"),
    "overrun": ("fail", "poke", "arg_out: 0 buffer int[1] 1|arg_in: 1 int 1"),
    "underrun": ("fail", "poke", "arg_out: 0 buffer int[1] 1|arg_in: 1 int -1"),
    "in and out": (
        "pass",
        "triple",
        "global_size: 2|arg_in: 0 buffer int3[2] repeat 1 2|arg_in: 1 int3 1 2 3|arg_out: 0 buffer int3[2] 2 4 4 3 3 5",
    ),
    "null": ("pass", "is_null", "arg_out: 0 buffer int[1] 1|arg_in: 1 buffer int[99] NULL"),
    "random": ("pass", "same", "arg_out: 0 buffer int[1] 0|arg_in: 1 buffer int[3] random"),
    "offset": (
        "pass",
        "where",
        "dimensions: 2|global_offset: 4 2 0|local_size: NULL|arg_out: 0 buffer int[1] 42",
    ),
    "huge group": ("skip", "idle", "global_size: 9999999|local_size: 9999999|arg_out: 0 buffer int[1] 0"),
    "no check": ("error", "idle", "arg_in: 0 buffer int[1] 0"),
    "no such kernel": ("error", "cpy", "arg_out: 0 buffer int[1] 0"),
    "missing argument": ("error", "copy", "arg_out: 0 buffer int[1] 0"),
}


def format_program(cases):
    tests = "".join(f"[test]|name: {name}|kernel_name: {kernel}|{rest}|" for name, (_, kernel, rest) in cases.items())
    return f"/*!|[config]|{tests}!*/".replace("|", "\n") + KERNELS


def test_each_section_gets_its_own_status(cli):
    done = cli.run(cli.write("t.cl", format_program(CASES)))
    assert done.statuses == {f"t@{name}": status for name, (status, _, _) in CASES.items()}
    assert "never written" in done.outcomes["t@unwritten"].message
    assert "guard zone overwritten: bytes -4 to -1" in done.outcomes["t@underrun"].message


def test_encoding_and_whitespace_variants_give_the_clean_result(cli):
    clean = format_program({name: CASES[name] for name in ("right", "wrong")})
    variants = {
        "clean.cl": clean.encode(),
        "crlf.cl": clean.replace("\n", "\r\n").encode(),
        "bom.CL": clean.encode("utf-8-sig"),
        "tabs.cl": clean.replace(" ", "\t").encode(),
        "blank lines.cl": clean.replace("\n", "  \n\n").encode(),
        "utf8.cl": (clean.replace("[config]", "[CONFIG] # größe ½") + "// 日本語\n").encode(),
        "latin1.cl": (clean + "// größe\n").encode("latin-1"),
    }
    for name, content in variants.items():
        cli.write(f"my tests/sub folder/{name}", content)
    done = cli.run("my tests")
    stems = [f"my tests@sub folder@{name[:-3]}" for name in variants]
    assert done.statuses == {f"{s}@{k}": v for s in stems for k, v in (("right", "pass"), ("wrong", "fail"))}

    again = cli(*shlex.split(done.run.results[stems[4]].command)[1:])
    assert again.code == 1
    assert "[1/1] fail: " + stems[4] in again.out


def test_build_only_files(cli):
    must_fail = "/*!\n[config]\nexpect_build_fail: true\n!*/\n"
    cli.write("t/plain.cl", KERNELS)
    cli.write("t/broken.cl", "kernel void k() { nonsense; }")
    cli.write("t/rejected.cl", must_fail + "nonsense")
    cli.write("t/accepted.cl", must_fail + KERNELS)
    cli.write("t/bad file.cl", "/*!\n[config]\ncolour: red\n!*/")
    cli.write("t/too new.cl", "/*!\n[config]\nclc_version_min: 99\n!*/ nonsense")
    cli.write("t/elsewhere.cl", "/*!\n[config]\ndevice_regex: ^[[:digit:]]{9}$\n!*/ nonsense")
    cli.write("t/inline.program_test", "[config]\nkernel_name: idle\n[program source]\n#define X\n" + KERNELS)
    cli.write("t/bad binary.program_test", "[config]\nexpect_build_fail: true\n[program binary]\nnot a binary\n")
    cli.write("t/includes.cl", '/*!\n[config]\nbuild_options: -I headers\n!*/\n#include "k.h"\n')
    cli.write("t/headers/k.h", KERNELS)
    done = cli.run("t")
    by_status = {
        "pass": ["plain", "rejected", "inline", "includes", "bad binary"],
        "fail": ["broken", "accepted"],
        "skip": ["too new", "elsewhere"],
        "error": ["bad file"],
    }
    assert done.statuses == {f"t@{name}": status for status, names in by_status.items() for name in names}
    assert "bad file.cl:3: unknown key 'colour'" in done.out
    assert done.code == 2


def test_a_binary_file_runs(cli):
    cli.run(
        cli.profile(f"""
        @test
        def save(cl):
            open("k.bin", "wb").write(cl.build({KERNELS!r}).binaries[0])
            cl.check(True, "")
        """)
    )
    text = "[config]|program_binary_file: k.bin|[test]|kernel_name: copy|" + CASES["right"][2]
    assert cli.run(cli.write("b.program_test", text.replace("|", "\n"))).statuses == {"b@test 1": "pass"}


def test_the_driver_gets_exact_source_and_options(cli):
    done = cli.run(
        cli.profile(f"""
        @test
        def exact(cl):
            program = cl.build({KERNELS!r}, "-D A=1")
            cl.check_equal(program.source, {KERNELS!r})
            options = program.get_build_info(cl.device, {CL.PROGRAM_BUILD_OPTIONS})
            cl.check_equal(options, "-D A=1")
        """)
    )
    assert done.statuses == {"exact": "pass"}


def test_the_bundled_tests_pass_on_pocl_and_detect_a_wrong_kernel(cli, pocl):
    cli.env["OCL_ICD_VENDORS"] = str(pocl)
    assert cli.run("all", "-t", "loop-carried|local-reverse|image-nearest|define-macros|type-sizes").code == 0
    planted = {
        "execute/loop-carried-values.cl": ("c = first", "c = a"),
        "execute/local-reverse.cl": ("- 1 - lid", "- 1 - (lid ^ 1)"),
        "execute/image-nearest.cl": ("10 * y", "10 * x"),
        "build/define-macros.cl": ("COUNT=3+4", "COUNT=7"),
        "build/type-sizes.cl": ("##3, 4", "##3, 3"),
    }
    for name, (right, wrong) in planted.items():
        cli.write(f"planted/{name}", (SUITE / "tests/cl/program" / name).read_text().replace(right, wrong).encode())
    assert [result.status.value for result in cli.run("planted").run.results.values()] == ["fail"] * len(planted)


@pytest.mark.parametrize(("mode", "call"), [("binary", "clCreateProgramWithBinary"), ("link", "clLinkProgram")])
def test_compile_modes_use_their_entry_points_and_give_the_same_statuses(cli, mode, call):
    cli.write("t/runs.cl", format_program({name: CASES[name] for name in ("right", "wrong")}))
    cli.write("t/rejected.cl", "/*!\n[config]\nexpect_build_fail: true\n!*/ nonsense")
    cli.write("t/option.cl", "#ifndef ADDED\n#error\n#endif\nkernel void k() {}")
    profile = cli.profile(f"""
        from piglit_cl.opencl import raw
        add_program_tests(profile.tests, "t")
        @test
        def route(cl):
            calls, real = [], raw.call
            raw.call = lambda name, *args: calls.append(name) or real(name, *args)
            cl.build("kernel void k() {{}}")
            cl.check("{call}" in calls, str(calls))
    """)
    done = cli.run(profile, "--compile-mode", mode, "--build-options", "-D ADDED")
    expected = {"option": "pass", "rejected": "pass", "runs@right": "pass", "runs@wrong": "fail", "route": "pass"}
    assert done.statuses == expected
    assert f"--compile-mode={mode} '--build-options=-D ADDED'" in done.out
