"""Baselines, flakes and skips."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from piglit_cl.core.errors import UsageError
from piglit_cl.results.deqp_output import format_csv_files, generate_baseline
from piglit_cl.results.model import Outcome, Result, Run, Status, normalize_name_level
from piglit_cl.results.verdict import Expectations, read_expectation_files


@pytest.fixture
def gated(tmp_path):
    def gated(statuses, baseline="", flakes="", skips="", others=()):
        """A status, or a dict of subtests' statuses, for each test."""
        results = {}
        for name, status in statuses.items():
            subtests = {sub: Outcome(Status(s)) for sub, s in status.items()} if isinstance(status, dict) else {}
            own = subtests.pop("", Outcome(Status.PASS)) if subtests else Outcome(Status(status))
            results[name] = Result(name, own, subtests)
        files = []
        for name, text in (("fails", baseline), ("flakes", flakes), ("skips", skips)):
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
            files.append([tmp_path / name])
        return Run("run", {}, {}, 0, 0, results, read_expectation_files(*files, [*results, *others]))

    return gated


def list_failures(run):
    return format_csv_files(run)[1].splitlines()


@pytest.mark.parametrize(
    ("expected", "status", "verdict"),
    [
        (None, "pass", "Pass"),
        (None, "skip", "Skip"),
        (None, "fail", "Fail"),
        (None, "warn", "Warn"),
        (None, "flaky", "Flake"),
        (None, "notrun", "Missing"),
        ("Fail", "fail", "ExpectedFail"),
        ("Fail", "crash", "Crash"),
        ("Fail", "timeout", "Timeout"),
        ("Fail", "pass", "UnexpectedImprovement(Pass)"),
        ("Fail", "skip", "UnexpectedImprovement(Skip)"),
        ("Fail", "warn", "UnexpectedImprovement(Warn)"),
        ("Fail", "flaky", "Flake"),
        ("Fail", "error", "Missing"),
        ("Fail", "incomplete", "Missing"),
        ("Crash", "crash", "ExpectedFail"),
        ("Crash", "fail", "UnexpectedImprovement(Fail)"),
        ("Crash", "timeout", "Timeout"),
        ("Timeout", "crash", "Crash"),
        ("Timeout", "timeout", "ExpectedFail"),
        ("Warn", "warn", "ExpectedFail"),
        ("Warn", "fail", "Fail"),
        ("ExpectedFail", "crash", "ExpectedFail"),
        ("ExpectedFail", "pass", "UnexpectedImprovement(Pass)"),
        ("UnexpectedImprovement(Fail)", "fail", "ExpectedFail"),
        ("UnexpectedPass", "fail", "Fail"),
        ("Skip", "pass", "Pass"),
        ("Pass", "skip", "Skip"),
        ("Pass,0.5", "skip", "Missing"),
        ("Flake", "fail", "Fail"),
        ("Missing", "notrun", "Missing"),
    ],
)
def test_verdicts(gated, expected, status, verdict):
    run = gated({"t": status}, f"t,{expected}" if expected else "")
    assert format_csv_files(run)[0] == f"t,{verdict},0\n"
    assert list_failures(run) == ([] if verdict in ("Pass", "Skip", "ExpectedFail") else [f"t,{verdict}"])


def test_a_line_for_a_test_with_subtests_is_optional_and_excuses_none(gated):
    tests = {"t": {"a": "fail", "b": "pass"}}
    assert list_failures(gated(tests, "t@a,Fail")) == list_failures(gated(tests, "t@a,Fail\nt,Fail")) == []
    assert format_csv_files(gated(tests, "t@a,Fail"))[0] == "t,ExpectedFail,0\nt@a,ExpectedFail,0\nt@b,Pass,0\n"
    assert list_failures(gated(tests, "t,Fail")) == ["t,Fail", "t@a,Fail"]
    assert list_failures(gated(tests, "t@a,Fail\nt,Crash")) == ["t,UnexpectedImprovement(Fail)"]
    assert list_failures(gated({"t": {"a": "pass", "": "crash"}}, "t,Crash")) == []


def test_piglit_line_for_a_crashed_test_covers_its_crash(gated):
    tests = {"t": {"a": "pass", "b": "crash"}}
    assert list_failures(gated(tests, "t,Crash")) == []
    assert list_failures(gated(tests, "t,Timeout")) == ["t,Crash", "t@b,Crash"]
    assert list_failures(gated({"t": {"a": "fail", "b": "crash"}}, "t,Crash")) == ["t,Crash", "t@a,Fail"]
    assert list_failures(gated({"t": {"a": "crash", "b": "crash"}}, "t,Crash\nt@a,Crash")) == ["t,Crash", "t@b,Crash"]


def test_piglit_name_of_unnamed_subtests(gated):
    baseline = "t,Fail\nt@(null),Fail"
    run = gated({"t": {"test 1": "pass", "test 2": "fail"}}, baseline)
    assert list_failures(run) == []
    assert [line for line in generate_baseline(run) if line.startswith("t")] == ["t,Fail", "t@test 2,Fail"]
    assert list_failures(gated({"t": {"test 1": "pass"}}, "t@(null),Fail")) == ["t@test 1,UnexpectedImprovement(Pass)"]
    assert list_failures(gated({"t": {"named": "fail"}}, baseline)) == ["t,Fail", "t@(null),Missing", "t@named,Fail"]


def test_a_listed_subtest_that_is_gone(gated):
    assert list_failures(gated({"t": {"b": "pass"}}, "t@a,Fail")) == ["t@a,Missing"]
    assert list_failures(gated({"t": "skip"}, "t@a,Fail")) == ["t@a,UnexpectedImprovement(Skip)"]
    assert list_failures(gated({"t": "skip"}, "t@a,Fail", skips="^t$")) == []
    assert list_failures(gated({"t": {"b": "pass"}}, "t@a,Fail", flakes="t@a")) == []


def test_flakes_excuse_what_the_driver_did_and_nothing_else(gated):
    tests = {"x, y": {"a": "crash"}, "xp": "pass", "xe": "error", "xn": "notrun", "other": "fail"}
    assert list_failures(gated(tests, "xp,Fail", flakes="^X- Y$\nx[pen]")) == ["other,Fail", "xe,Missing", "xn,Missing"]


def test_only_lines_for_no_test_at_all_are_unmatched(gated):
    run = gated({"t": "pass"}, "unselected@a,Fail\n\ngone@a,Fail", others=["unselected"])
    assert [(line.name, line.where[-7:]) for line in Expectations.from_run(run).unmatched] == [("gone@a", "fails:3")]
    assert list_failures(run) == []


@pytest.mark.parametrize(
    "text",
    [
        b"# why\ng@t@a- b,Fail\ng@u,Crash\n",
        b"\xef\xbb\xbf# why\r\ng@t@a- b,Fail\r\n\r\ng@u,Crash",
        b"\xef\xbb\xbfg@t@a- b,Fail\n\xef\xbb\xbfg@u,Crash\n",
        b"  # why, oh why\n\tG@T@A-  B , FAIL \n \ng @ u,\tcrash # since\n",
        b'"# why",\n"g@t@a, b","Fail",\n,,\ng@u,Crash,1.5\rg@u,Crash\r',
    ],
)
def test_baselines_as_people_save_them(gated, text):
    run = gated({"g@t": {"a, b": "fail"}, "g@u": "crash"}, text)
    assert (list_failures(run), Expectations.from_run(run).unmatched) == ([], [])


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("baseline", "\nt", "fails:2: 't' is not name,Status"),
        ("baseline", "t;Fail", "is not name,Status"),
        ("baseline", ",Fail", "is not name,Status"),
        ("baseline", "t,Failed", "did you mean 'Fail'"),
        ("baseline", "t@a, b,Fail", "a comma in a name"),
        ("baseline", "t,Fail,Crash", "two statuses"),
        ("baseline", "t,Fail\nT,Crash", "fails:2: t is Crash here, and Fail at .*fails:1"),
        ("baseline", "t,Fail".encode("utf-16"), "fails:1: holds a NUL byte"),
        ("flakes", "ok\n(", "flakes:2: not a regular expression"),
        ("flakes", "[[:digit:]]", "flakes:1: not a regular expression"),
        ("skips", "t,Fail", "skips:1: this is a baseline's line"),
    ],
)
def test_a_bad_line_is_named(gated, kind, text, message):
    with pytest.raises(UsageError, match=message):
        gated({"t": "pass"}, **{kind: text})


def test_a_new_baseline_keeps_comments_and_what_did_not_run(gated):
    old = "# one\nfixed,Fail\nworse,Fail\n\n# two\nSAME,Fail\nunselected,Crash\ngone,Fail\nt@vanished,Fail\n"
    tests = {"fixed": "pass", "worse": "crash", "same": "fail", "t": {"new": "timeout"}, "f": "fail", "g": "flaky"}
    assert list(generate_baseline(gated(tests, old, flakes="^f$", others=["unselected"]))) == [
        *("# one", "worse,Crash", "", "# two", "SAME,Fail", "unselected,Crash"),
        *("", "# New failures.", "t@new,Timeout", "# Flaky, so it belongs in a --flakes file: g"),
        *("", "# piglit-cl passed: fixed"),
    ]
    for status in ("notrun", "error"):
        with pytest.raises(UsageError, match="cannot write a baseline"):
            list(generate_baseline(gated({"t": status})))


NAMES = (
    st.text(st.sampled_from("ab =+-#\"'\\;\x1b\x7f\udcffé"), min_size=1, max_size=5)
    .map(normalize_name_level)
    .filter(bool)
)
STATUSES = st.sampled_from(["pass", "skip", "warn", "fail", "crash", "timeout"])
OUTCOMES = STATUSES | st.dictionaries(NAMES, STATUSES, min_size=1, max_size=3)


@given(st.dictionaries(NAMES, st.tuples(OUTCOMES, OUTCOMES), min_size=1, max_size=4))
def test_a_new_baseline_always_fits_its_run(gated, tests):
    baseline = ""
    for statuses in ({name: pair[n] for name, pair in tests.items()} for n in (0, 1)):
        baseline = "\n".join(generate_baseline(gated(statuses, baseline)))
        run = gated(statuses, baseline)
        assert (list_failures(run), Expectations.from_run(run).unmatched) == ([], [])
        assert not any(row.startswith(("=", "+", "-", '"')) for row in format_csv_files(run)[0].splitlines())


SUBJECT = """
@test
def good(cl): cl.check(True, "")
@test
def mixed(cl):
    cl.subtest("fine", cl.check, True, "")
    cl.subtest("a, b", cl.check, os.getenv("FIXED"), "why")
    cl.subtest("fatal", os.abort)
@test
def other(cl): cl.check(False, "")
"""


def test_a_gated_run(cli):
    profile = cli.profile(SUBJECT)
    files = ["--baseline", cli.write("a.txt", "mixed@a- b,Fail\nnone,Fail"), "--skips", cli.write("s.txt", "@fatal")]
    done = cli.run(profile, *files)
    assert (done.code, done.statuses["mixed@fatal"]) == (1, "skip")
    assert "fail: mixed (expected)" in done.out
    assert "match no test:\n" + f"  {cli.folder}/a.txt:2: none" in done.out
    assert (done.folder / "failures.csv").read_text() == "other,Fail\n"
    assert cli("list", profile, "--only-failed", "out").out == "other\n"

    files += ["--baseline", done.folder / "failures.csv"]
    assert cli.run(profile, *files).code == 0
    assert "Nothing failed" in cli("run", profile, "again", "--only-failed", "out").err

    done = cli.run(profile, *files, "--env", "FIXED=1", "--skips", cli.write("t.txt", "^other"))
    assert (done.code, done.statuses["other"]) == (1, "skip")
    assert (done.folder / "failures.csv").read_text() == "mixed@a- b,UnexpectedImprovement(Pass)\n"


def test_a_bad_file_stops_the_run_before_it_starts(cli):
    done = cli.run("all", "--baseline", cli.write("a.txt", "t,Nope"))
    assert (done.code, "a.txt:1:" in done.err, done.folder.exists()) == (2, True, False)


def test_skipped_overloads_do_not_run(cli):
    done = cli.run("all", "-t", "int@clz$", "--depth", "quick", "--skips", cli.write("s.txt", "clz@(?!int4$)"))
    assert [name.rpartition("@")[2] for name, status in done.statuses.items() if status != "skip"] == ["int4"]


def test_max_fails_stops_the_run_and_resume_goes_on(cli):
    profile = cli.profile("".join(f"@test\ndef t{n}(cl): cl.check(False, '')\n" for n in range(4)))
    done = cli.run(profile, "-1", "--max-fails", 2, "--baseline", cli.write("a.txt", "t0,Fail"))
    assert (done.code, list(done.statuses.values())) == (1, ["fail", "fail", "fail", "notrun"])
    assert (done.folder / "failures.csv").read_text() == "t1,Fail\nt2,Fail\nt3,Missing\n"
    assert cli("resume", "out").statuses["t3"] == "fail"


def test_only_an_unexpected_failure_is_run_again(cli):
    profile = cli.profile("""
        @test
        def first(cl): cl.check(True, "")
        @test
        def known(cl):
            print("known", file=open("log", "a"))
            assert False
        @test
        def new(cl):
            print("new", file=open("log", "a"))
            assert False
    """)
    assert cli.run(profile, "-j1", "--baseline", cli.write("b", "known,Fail")).code == 1
    assert (cli.folder / "log").read_text().split() == ["known", "new", "new"]
