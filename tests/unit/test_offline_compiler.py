"""--compile-mode spirv and program_il_file, with the real tools on Intel's runtime."""

import os
import re
import shlex
from dataclasses import replace

import pytest

from piglit_cl.core.errors import Skip, TestError, UsageError
from piglit_cl.core.paths import SUITE
from piglit_cl.core.settings import Settings
from piglit_cl.formats.program.parse import parse_file
from piglit_cl.opencl import module_cache
from piglit_cl.opencl.il_compiler import (
    CompilerRejection,
    IlCompiler,
    check_il_compiler,
    find_il_compiler,
    normalize_command,
)
from piglit_cl.opencl.il_target import IlTarget, select_front_end_options
from piglit_cl.opencl.spirv_module import parse_module, replace_version
from piglit_cl.opencl.spirv_support import SpirvSupport
from piglit_cl.opencl.spirv_tools import assemble_spirv


def read_example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (SUITE / "docs" / page).read_text(), re.DOTALL)[1]


ASSEMBLY, IL_TEST = (read_example("program-tests.md", language) for language in ("spirv", "ini"))
WRAPPER = read_example("offline-compiler.md", "bash")
KERNEL = b"kernel void store(global int *out) { *out = 7; }"


def format_test(body, declarations="", config=""):
    header = f"/*!\n[config]\n{config}\n[test]\nname: t\nkernel_name: k\narg_out: 0 buffer int[1] 7\n!*/\n"
    return f"{header}{declarations}\nkernel void k(global int *out) {{ {body} }}\n"


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return module_cache.get_cache_directory()


def write_script(path, text):
    path.write_text(text)
    path.chmod(0o755)
    return path


def test_il_files_run_and_invalid_ones_are_errors(intel, cli):
    binary = assemble_spirv(ASSEMBLY, "spv1.0")
    modules = {
        "assembly.spvasm": ("pass", ASSEMBLY),
        "windows.SPVASM": ("pass", b"\xef\xbb\xbf" + ASSEMBLY.replace("\n", "\r\n").encode()),
        "binary.spv": ("pass", binary),
        "wrong.spvasm": ("fail", ASSEMBLY.replace("%uint 7", "%uint 8")),
        "narrow.spvasm": ("skip", ASSEMBLY.replace("Physical64", "Physical32")),
        "future.spv": ("skip", replace_version(binary, (1, 9))),
        "unnamed.spvasm": ("error", ASSEMBLY.replace('"store"', '"other"')),
        "invalid.spv": ("error", assemble_spirv(ASSEMBLY.replace("%out %seven", "%seven %out"), "spv1.0")),
    }
    for name, (_, content) in modules.items():
        cli.write(f"tests/{name}", content)
        cli.write(f"tests/{name.partition('.')[0]}.program_test", IL_TEST.replace("store.spvasm", name))
    results = cli.run("tests", "-j1").run.results
    assert {name.rpartition("@")[2]: result.status.value for name, result in results.items()} == {
        name.partition(".")[0]: status for name, (status, _) in modules.items()
    }


@pytest.mark.parametrize(
    ("key", "name", "transform", "message"),
    [
        ("binary", "a.spv", bytes, r"t.program_test:2: .* use program_il_file"),
        ("source", "a.spv", bytes, "use program_il_file"),
        ("il", "a.spv", lambda binary: binary[:-2], "truncated"),
        ("il", "a.spv", lambda binary: binary[:24], "truncated"),
        ("il", "a.spv", lambda binary: binary[3::-1] + binary[4:], "byte order"),
        ("il", "a.spv", lambda _: KERNEL, "not a SPIR-V module"),
        ("il", "a.spvasm", lambda _: ASSEMBLY.replace("OpStore", "OpStor").encode(), r"a.spvasm:13: .*OpStor"),
        ("il", "a.spvasm", lambda _: ASSEMBLY.replace("Physical64 OpenCL", "Logical Simple").encode(), "for OpenCL"),
    ],
)
def test_invalid_module_is_the_files_error(tmp_path, key, name, transform, message):
    (tmp_path / name).write_bytes(transform(assemble_spirv(ASSEMBLY, "spv1.0")))
    (tmp_path / "t.program_test").write_text(f"[config]\nprogram_{key}_file: {name}\n")
    with pytest.raises(TestError, match=message):
        parse_file(tmp_path / "t.program_test")


@pytest.mark.parametrize(
    ("text", "version"),
    [
        (ASSEMBLY, (1, 0)),
        ("; Version: 1.2\n" + ASSEMBLY, (1, 2)),
        (ASSEMBLY.replace("OpStore", "%copy = OpCopyObject %uint %seven\nOpStore"), (1, 0)),
        ("OpCapability GroupNonUniform\n" + ASSEMBLY, (1, 3)),
    ],
)
def test_assembly_gets_its_stated_or_lowest_version(tmp_path, text, version):
    (tmp_path / "store.spvasm").write_text(text)
    (tmp_path / "t.program_test").write_text(IL_TEST)
    assert parse_module(parse_file(tmp_path / "t.program_test").program).version == version


def test_module_that_the_device_need_not_accept_is_skipped():
    module = parse_module(assemble_spirv(ASSEMBLY, "spv1.0"))
    support = SpirvSupport(frozenset([(1, 0)]), 64, module.capabilities, frozenset())
    vendor_module = replace(module, extensions=frozenset(["SPV_VENDOR_x"]))
    support.require_module(vendor_module)
    with pytest.raises(Skip, match="SPV_VENDOR_x"):
        replace(support, listed_extensions=frozenset()).require_module(vendor_module)
    with pytest.raises(Skip, match="Float64"):
        support.require_module(replace(module, capabilities=frozenset([10])))


def test_compiler_faults_are_never_the_drivers(intel, cli):
    """The script is the documented one, with a fault for each marker in the source."""
    faults = """
        source=${@: -3:1}
        grep -q REJECT "$source" && { echo "no such feature"; exit 1; }
        grep -q GARBAGE "$source" && { echo garbage > "${@: -1}"; exit 0; }
        grep -q CRASH "$source" && kill -SEGV $$
    """
    write_script(cli.folder / "my cc", WRAPPER.replace("\n", faults, 1))
    files = {
        "correct": ("pass", format_test("*out = VALUE;", '#include "value.h"')),
        "wrong": ("fail", format_test("*out = 8;")),
        "rejected": ("skip", format_test("*out = 7; /* REJECT */")),
        "garbage": ("skip", format_test("*out = 7; /* GARBAGE */")),
        "crash": ("skip", format_test("*out = 7; /* CRASH */")),
        "inline": ("skip", format_test("*out = get();", "inline int get(void) { return 7; }")),
        "syntax": ("error", format_test("*out = ;")),
        "must not build": ("skip", "/*!\n[config]\nexpect_build_fail: true\n!*/\nint x = ;"),
    }
    cli.write("tests/value.h", "#define VALUE 7\n")
    for name, (_, text) in files.items():
        cli.write(f"tests/{name}.cl", text)
    done = cli.run("tests", "-j1", "--compile-mode", "spirv", "--il-compiler", "'./my cc'")
    assert {name.rpartition("@")[2]: result.status.value for name, result in done.run.results.items()} == {
        name: status for name, (status, _) in files.items()
    }
    assert done.run.info["il_compiler"] == shlex.quote(str(cli.folder / "my cc"))
    assert "--il-compiler=" in done.out


def test_documented_command_runs_a_sweep(intel, cli, cache_directory):
    done = cli(*shlex.split(read_example("offline-compiler.md", "sh"))[1:], "-j1")
    assert done.code == 0
    assert any(b"sweep" in path.read_bytes() for path in cache_directory.iterdir())


@pytest.mark.parametrize("has_doubles", [False, True])
def test_kernel_sees_the_macros_of_the_device(has_doubles):
    target = IlTarget(32, opencl_version=(3, 1), extensions=("cl_vendor_x", "cl_a)", *["cl_khr_fp64"] * has_doubles))
    target = replace(target, features=("int64", *["fp64"] * has_doubles))
    conditions = (
        f"defined(cl_khr_fp64) + defined(__opencl_c_fp64) == {2 * has_doubles}",
        "defined(cl_vendor_x) && !defined(cl_khr_fp16) && !defined(cl_khr_subgroup_ballot)",
        "!defined(__IMAGE_SUPPORT__) && !defined(__opencl_c_atomic_scope_device)",
        "__OPENCL_VERSION__ == 310 && __OPENCL_C_VERSION__ == 310 && __LINE__ == 10",
    )
    source = "".join(f"#if !({condition})\n#error\n#endif\n" for condition in conditions).encode() + KERNEL
    module = parse_module(find_il_compiler("").compile_module(source, "-cl-std=CL3.1", target, 60))
    assert (module.address_bits, module.version, module.kernel_names) == (32, (1, 0), {"store"})


def test_cache_is_keyed_by_content_and_survives_corruption(tmp_path, cache_directory):
    (tmp_path / "module.spv").write_bytes(assemble_spirv(ASSEMBLY, "spv1.0"))
    text = f'#!/bin/bash\necho >> {tmp_path}/calls\ncp {tmp_path}/module.spv "${{@: -1}}"\n'
    compiler = IlCompiler((str(write_script(tmp_path / "cc", text)),))

    def count_calls(source=KERNEL, options="", target=None):
        assert compiler.compile_module(source, options, target or IlTarget(), 60).startswith(b"\x03\x02")
        return len((tmp_path / "calls").read_text())

    assert [count_calls(), count_calls(), count_calls(KERNEL + b" "), count_calls(options="-DX")] == [1, 1, 2, 3]
    assert count_calls(target=IlTarget(32)) == 4
    for path in cache_directory.iterdir():
        path.write_bytes(path.read_bytes()[:-4])
    assert [count_calls(), count_calls()] == [5, 5]
    write_script(tmp_path / "cc", text + "\n")
    assert [count_calls(), count_calls(b'#include "a.h"'), count_calls(b'#include "a.h"')] == [6, 7, 8]


def test_cache_drops_its_oldest_entries(cache_directory, monkeypatch):
    monkeypatch.setattr(module_cache, "MAX_CACHE_BYTES", 300)
    for second, key in enumerate(("a1", "a2", "a3")):
        module_cache.store_module(key, bytes(100))
        os.utime(cache_directory / key, (second, second))
    module_cache.store_module("00", bytes(100))
    assert sorted(os.listdir(cache_directory)) == ["00", "a3"]


def test_hung_compiler_is_an_error_and_not_a_rejection(tmp_path):
    compiler = IlCompiler((str(write_script(tmp_path / "cc", "#!/bin/sh\nexec sleep 60\n")),))
    with pytest.raises(TestError, match="did not finish") as caught:
        compiler.compile_module(KERNEL, "", IlTarget(), 0.1)
    assert not isinstance(caught.value, CompilerRejection)


@pytest.mark.parametrize(
    ("mode", "command", "message"),
    [
        ("spirv", "absent-compiler", "install it"),
        ("spirv", "true", "cannot compile a trivial kernel"),
        ("source", "true", "needs --compile-mode spirv"),
    ],
)
def test_unusable_compiler_is_rejected_before_the_run(mode, command, message):
    with pytest.raises(UsageError, match=message):
        check_il_compiler(Settings(compile_mode=mode, il_compiler=command))


def test_missing_compiler_is_exit_2_with_the_install_step(cli):
    cli.env["PATH"] = str(cli.folder)
    done = cli.run(cli.write("a.cl", KERNEL), "--compile-mode", "spirv")
    assert (done.code, done.folder.exists()) == (2, False)
    assert "apt install clang-15 llvm-spirv-15" in done.err


def test_relative_files_of_a_command_become_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("sh", "cc.sh"):
        (tmp_path / name).touch()
    assert normalize_command("sh cc.sh -O2") == f"sh {tmp_path}/cc.sh -O2"


def test_vendor_options_are_for_the_driver_alone():
    options = '-D A=\'x\' -I "a b" -cl-nv-verbose -g -cl-mad-enable -DB="1 + 2"'
    assert select_front_end_options(options) == ["-DA='x'", "-Ia b", "-cl-mad-enable", "-DB=1 + 2"]
