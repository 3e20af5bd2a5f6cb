"""Source directories, special files, locales and closed streams."""

import os
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from piglit_cl.core.errors import UsageError
from piglit_cl.formats.program import literals
from piglit_cl.numeric.types import SCALARS
from piglit_cl.planning.loader import load_profile, resolve_source_path
from piglit_cl.planning.plan import make_plan
from piglit_cl.planning.profile import Group, TestProfile
from piglit_cl.results.layout import load_run

KERNEL = "kernel void k(global int *out, int value) { *out = value; }\n"


def list_names(source):
    return [entry.name for entry in make_plan([str(source)]).entries]


def test_only_unedited_reproducers_are_left_out_of_a_results_directory(cli):
    body = """
    from piglit_cl.results.model import Outcome, Status
    from piglit_cl.framework.test import Test
    class Failing(Test):
        def run_in_worker(self, context):
            for name in ("edited", "unedited"):
                context.report_subtest(name, Outcome(Status.FAIL, "wrong value", reproducer="kernel void k() {}"))
    profile.tests["t"] = Failing()
    """
    cli.write("source/sub/own.cl", KERNEL)
    assert cli("run", cli.profile(body), "source/sub", "-o", "-j1").code == 1
    edited, _ = sorted(cli.folder.glob("source/sub/repro/*.cl"))
    edited.write_text(KERNEL)
    cli.write("source/sub/repro/z.cl", KERNEL)
    assert list_names(cli.folder / "source") == [
        f"source@sub@{name}" for name in ("own", f"repro@{edited.stem}", "repro@z")
    ]


def test_linked_directories_are_listed_once(cli):
    for name in ("source/a/x.cl", "source/b/y.cl", "outside/z.cl"):
        cli.write(name, KERNEL)
    for link, target in {"a/b": "../b", "b/a": "../a", "a/o": "../../outside", "b/o": "../../outside"}.items():
        (cli.folder / "source" / link).symlink_to(target)
    assert list_names(cli.folder / "source") == ["source@a@x", "source@a@o@z", "source@b@y"]
    assert list_names(cli.folder / "source/a") == ["a@x", "a@b@y", "a@o@z"]


@pytest.fixture
def deep_directories(tmp_path):
    paths = [tmp_path / ("d/" * depth) for depth in range(1, 1101)]
    for path in paths:
        path.mkdir()
    (paths[-1] / "t.cl").write_text(KERNEL)
    yield paths
    (paths[-1] / "t.cl").unlink()
    for path in reversed(paths):  # shutil.rmtree would exceed the recursion limit.
        path.rmdir()


def test_directory_depth_is_limited(cli, deep_directories):
    completed = cli("list", "d")
    assert completed.code == 2
    assert "limit of 256 levels" in completed.err
    assert list_names(deep_directories[-257]) == ["d@" * 257 + "t"]


def test_recursive_group_is_rejected():
    group = Group()
    group["again"] = group
    with pytest.raises(UsageError, match="limit of 256 levels"):
        TestProfile(group).list_entries()


def test_special_files_are_errors(cli):
    cli.write("s/named.program_test", "[config]\nprogram_source_file: fifo.cl")
    cli.write("s/including.cl", "/*!\n[config]\nbuild_options: -I . -I headers\n!*/\n#include <outer.h>\n")
    cli.write("s/headers/outer.h", '#include "outer.h"\n#include "../fifo.cl"\n')
    os.mkfifo(cli.folder / "s/fifo.cl")
    (cli.folder / "s/device.cl").symlink_to("/dev/zero")
    completed = cli.run("s", "-j1", "--timeout", "20")
    assert completed.code == 2
    assert [(o.status.value, "not a regular file" in o.message) for o in completed.outcomes.values()] == [
        ("error", True)
    ] * 4


def test_a_timeout_while_parsing_is_an_error(cli):
    body = """
    from piglit_cl.formats.program import parse
    class SlowToParse(ProgramTest):
        def run_in_worker(self, context):
            parse.parse_file = lambda path: time.sleep(600)
            super().run_in_worker(context)
    profile.tests["t"] = SlowToParse("t.cl", timeout=3)
    """
    completed = cli.run(cli.profile(body), "-j1")
    assert (completed.code, completed.statuses) == (2, {"t": "error"})
    assert "did not finish parsing" in completed.outcomes["t"].message


@given(st.lists(st.text("0019abefinx.+-_o", min_size=1, max_size=4), min_size=1, max_size=2) | st.just(["0b1"]))
def test_value_lists_parse_as_their_single_values_do(words):
    for scalar, parse_word in (("long", literals.parse_integer), ("double", literals.parse_real)):
        expected = actual = None
        with suppress(ValueError):
            expected = list(map(parse_word, words))
        with suppress(ValueError):
            actual = literals.parse_values(words, SCALARS[scalar])[0].tolist()
        assert repr(actual) == repr(expected)


def test_cl_names_the_all_profile_unless_it_exists(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert resolve_source_path("cl") == resolve_source_path("all")
    Path("cl").mkdir()
    assert resolve_source_path("cl") == tmp_path / "cl"


@pytest.mark.parametrize("name", ["cl.py", "cl.xml.gz", "quick_cl.meta.xml", "suite.toml"])
def test_foreign_profiles_point_to_the_migration_page(tmp_path, name):
    (tmp_path / name).write_text("from framework.profile import TestProfile\n")
    with pytest.raises(UsageError, match=r"docs/moving-from-piglit\.md"):
        load_profile(tmp_path / name)


def test_an_ascii_locale_gives_the_same_names_and_inputs(cli):
    cli.write("s/größe.inc", KERNEL)
    cli.write(
        "s/Größe.program_test",
        """
        [config]
        program_source_file: größe.inc
        [test]
        name: Maß
        kernel_name: k
        arg_in: 1 int random
        arg_out: 0 buffer int[1] 0
        """,
    )
    cli.env["LC_ALL"] = "C.UTF-8"
    expected = cli.run("s", "-j1").outcomes
    assert expected["s@größe@maß"].status.value == "fail"
    cli.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert cli.run("s", "-j1", "-t", "größe", encoding="utf-8").outcomes == expected


@pytest.mark.parametrize("command", ["--help", "list t.cl", "run t.cl out"])
def test_closed_standard_output_exits_with_2(cli, command):
    cli.write("t.cl", KERNEL)
    completed = cli(*command.split(), preexec_fn=lambda: os.close(1))
    assert (completed.code, completed.err) == (2, "piglit-cl: standard output is closed\n")


def test_a_closed_pipe_keeps_the_results_and_fails_a_report(cli):
    cli.write("t.cl", KERNEL)
    cli.env.pop("PYTHONUNBUFFERED", None)
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as pipe:
        assert cli.start("run", "t.cl", "out", stdout=pipe, stderr=pipe).wait(600) == 0
        assert load_run(cli.folder / "out").results["t"].status.value == "pass"
        assert cli.start("summary", "csv", "out", stdout=pipe, stderr=pipe).wait(600) == 2
