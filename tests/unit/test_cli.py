"""Selection, devices, the results directory and exit codes."""

import os
import pty
import shutil
import subprocess

import pytest

from piglit_cl.core.device import DeviceInfo, Inventory
from piglit_cl.core.errors import Skip, UsageError
from piglit_cl.executor.target import choose_device
from piglit_cl.spec.requirements import choose_language

SIMPLE = ("all", "-t", "run simple kernel")


def test_listing_needs_no_driver_and_no_checkout(cli):
    cli.env["OCL_ICD_VENDORS"] = "/no/such/driver.so"
    names = cli("list", "profiles/all.py").out.splitlines()
    assert {"custom@run simple kernel", "api@clcreatebuffer", "program@build@fail@write-to-constant"} < set(names)
    assert cli("list").out.splitlines() == names
    assert cli.run("all", "-d").out.splitlines() == names
    assert not (cli.folder / "out").exists()


def test_options_select_tests(cli):
    assert (
        cli("list", "-t", "^API@clCreateBuffer$", "-t", "simple kernel", "-x", "^custom").out == "api@clcreatebuffer\n"
    )
    cli.write("list.txt", b"\xef\xbb\xbf# mine\r\n\r\n API/clCreateBuffer \r\ncustom@Run simple kernel # too\r\n")
    assert cli("list", "--test-list", "list.txt").out == "api@clcreatebuffer\ncustom@run simple kernel\n"
    cli.write("list.txt", "\napi@clcreatebufer\n")
    assert "list.txt:2: no test is named" in cli("list", "--test-list", "list.txt").err


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["all", "-t", "matches nothing"], "no test is selected"),
        (["all", "-t", "("], "not a regular expression"),
        (["nowhere.py"], "no such file"),
        (["all", "all"], "duplicate name"),
        (["all", "--env", "X"], "NAME=VALUE"),
        (["all", "--cl-version", "one"], "not a version"),
        (["all", "--device", "abacus"], "The candidates"),
        (["all", "--platform", "7"], "The candidates"),
    ],
)
def test_bad_usage_writes_nothing(cli, args, message):
    done = cli.run(*args)
    assert (done.code, message in done.err, done.folder.exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def (", "p.py:1: "),
        ("\n1 / 0", "p.py:2: ZeroDivisionError"),
        ("profile = 3", "must set `profile`"),
        (
            "from piglit_cl import *\ng = Group()\ng['A'] = Group()\ng['a'] = Group()",
            "p.py:4: duplicate name 'a'",
        ),
        ("from piglit_cl import *\nadd_program_tests(Group(), 'gone')", "p.py:2: "),
    ],
)
def test_profile_error_has_file_and_line(cli, text, message):
    done = cli("list", cli.write("p.py", text))
    assert (done.code, message in done.err) == (2, True)


def test_paths_are_relative_to_profile(cli):
    cli.write("elsewhere/kernels/One.cl", "")
    cli.write("elsewhere/py/_shared.py", "NAME = 'Two'")
    cli.write(
        "elsewhere/py/t.py",
        "from piglit_cl import *\nfrom ._shared import NAME\nt = python_test(NAME)(lambda cl: 0)",
    )
    text = """
        from piglit_cl import *
        profile = TestProfile(add_python_tests(add_program_tests(Group(), "kernels"), "py"))
    """
    assert cli("list", cli.write("elsewhere/p.py", text)).out == "one\ntwo\n"


def test_all_skipped_exits_with_2(cli):
    cli.env["PIGLIT_CL_VERSION"] = "1.1"
    done = cli.run(cli.profile("@test(requires=Requires(version='1.2'))\ndef t(cl): cl.check(True, '')"))
    assert (done.code, done.statuses) == (2, {"t": "skip"})


def test_overwrite_keeps_user_files(cli):
    notes = [cli.write(name, "mine") for name in ("out/notes.txt", "out/repro/mine.cl")]
    assert "pass -o" in cli("run", *SIMPLE, "out").err
    assert cli.run(*SIMPLE, "-n", "first").code == 0
    done = cli.run(*SIMPLE, "--device", "abacus")
    assert (done.code, (done.folder / "journal.jsonl").exists()) == (2, False)
    done = cli.run(*SIMPLE, "--seed", "5")
    assert (done.run.name, done.run.info["seed"]) == ("out", 5)
    assert done.run.info["device"] in done.out
    assert [path.read_text() for path in notes] == ["mine", "mine"]


def test_embedded_runtime_is_fallback_only_without_registered_driver(cli, intel):
    (cli.folder / "icd").mkdir()
    cli.env["OCL_ICD_VENDORS"] = "icd"
    done = cli.run(*SIMPLE)
    assert (done.code, "embedded CPU runtime" in done.out) == (0, True)

    cli.write("icd/vendor.icd", "/opt/vendor/libgone.so\n")
    cli.write("icd/windows.icd", f"{intel}\r\n".encode())
    cli.write("icd/other.icd", "libm.so.6\n")
    for done in (cli.run(*SIMPLE), cli("devices")):
        assert done.code == 2
        assert "libgone.so: cannot open shared object file" in done.err
        assert "bare library name" in done.err
        assert "not an OpenCL driver" in done.err
    assert cli.run(*SIMPLE, "--platform", "embedded").code == 0

    cli.env["OCL_ICD_VENDORS"] = "/opt/vendor/gone"
    assert cli.run(*SIMPLE).code == 2


def create_device(platform_index, index, platform, name, kind="CPU", language=(1, 2), languages=()):
    return DeviceInfo(platform_index, index, platform, name, kind, "1", "", (3, 0), language, languages)


def test_choose_device():
    cpu, second_cpu, gpu, second_gpu = devices = (
        create_device(0, 0, "PoCL", "cpu"),
        create_device(1, 0, "PoCL", "cpu"),
        create_device(2, 0, "Acme", "X1", "GPU"),
        create_device(2, 1, "Acme", "X100", "GPU"),
    )
    inventory = Inventory(devices, ())
    expected = {
        (None, None): gpu,
        ("0", None): cpu,
        (None, "1:0"): second_cpu,
        ("acme", "1"): second_gpu,
        (None, "x1"): gpu,
    }
    assert {selectors: choose_device(inventory, *selectors) for selectors in expected} == expected
    for selectors in [("pocl", None), (None, "cpu"), (None, "x")]:
        with pytest.raises(UsageError, match="ambiguous"):
            choose_device(inventory, *selectors)


def test_choose_language():
    modern = create_device(0, 0, "", "", languages=((1, 0), (1, 1), (1, 2), (3, 0)))
    assert choose_language(modern) == (1, 2)
    assert choose_language(modern, (1, 0), (1, 1)) == (1, 1)
    assert choose_language(modern, (3, 0)) == (3, 0)
    assert choose_language(modern.limit_version((1, 1))) == (1, 1)
    with pytest.raises(Skip):
        choose_language(modern, (2, 0))


def test_progress_bar_is_shown_on_terminal(cli):
    controller, terminal = pty.openpty()
    subprocess.run(["stty", "cols", "100", "rows", "30"], stdin=terminal, check=True)
    assert cli.start("run", *SIMPLE, "out", stdout=terminal).wait(60) == 0
    assert "left]" in os.read(controller, 1 << 16).decode()


MIXED = """
@test
def plain(cl): cl.check(True, "")
@test
def mixed(cl):
    cl.subtest("<b>", cl.check, True, "")
    cl.subtest("bad", cl.check, os.getenv("FIXED"), "why")
@test
def broken(cl): 1 / 0
"""


def test_console_summary(cli):
    cli("run", cli.profile(MIXED), "new", "--env", "FIXED=1")
    cli.run("mine.py")
    assert cli("summary", "console", "-d", "out", "new").out.startswith("mixed@bad: fail pass\nsummary:")
    assert "mixed@bad: fail\n    why\n" in cli("summary", "console", "-pv", "out").out


@pytest.mark.skipif(not shutil.which("piglit"), reason="needs piglit")
def test_piglit_reads_results(cli):
    done = cli.run(cli.profile(MIXED))
    copy = shutil.copytree(done.folder, cli.folder / "copy")
    text = subprocess.check_output(["piglit", "summary", "console", copy], text=True)
    assert text.startswith("broken: warn\nmixed/<b>: pass\nmixed/bad: fail\nplain: pass\n")
    assert "pass: 2 fail: 1 crash: 0 skip: 0 timeout: 0 warn: 1" in " ".join(text.split())
    subprocess.run(["piglit", "summary", "html", cli.folder / "html", done.folder], check=True)
    assert "why" in (cli.folder / "html/out/mixed.html").read_text()


def test_files_with_one_stem_can_run_together(cli):
    files = [cli.write(name, "") for name in ("t/a/x.cl", "t/a/x.program_test", "t/b/x.cl", "t/b.cl")]
    assert cli("list", *files).out.split() == ["a@x.cl", "a@x.program_test", "b@x", "b"]
    assert cli("list", "t").out.split() == ["t@b.cl", "t@a@x.cl", "t@a@x.program_test", "t@b@x"]
    profile = cli.profile("add_program_tests(profile.tests, 't/a')")
    assert "duplicate name 'x'" in cli("list", profile).err
