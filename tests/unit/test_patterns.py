"""Names and expressions in -t, -x, --flakes and --skips."""

import pytest

PROFILE = """
def fail(cl): cl.check(False, "")
for name in ("sin", "sinh", "a|b (c"):
    profile.tests[name] = python_test(name)(fail)
@test
def effects(cl):
    for name in ("|| stops early", "x++", "float", "float2"):
        cl.subtest(name, fail, cl)
"""
SUBTESTS = {"effects@|| stops early", "effects@x++", "effects@float", "effects@float2"}
ALL_NAMES = {"sin", "sinh", "a|b (c", *SUBTESTS}


@pytest.mark.parametrize(
    ("lines", "excused"),
    [
        (
            "effects@|| stops early\nEffects@X++\neffects@float\nsin\na|b (c",
            ALL_NAMES - {"sinh", "effects@float2"},
        ),
        ("effects@flo\ninh", {"sinh", "effects@float", "effects@float2"}),
        ("^(?!sin)", ALL_NAMES - {"sin", "sinh"}),
        (".*", ALL_NAMES),
    ],
)
def test_flakes_line_that_is_a_name_matches_literally(cli, lines, excused):
    done = cli.run(cli.profile(PROFILE), "--flakes", cli.write("flakes.txt", lines))
    unexpected = {line.partition(",")[0] for line in (done.folder / "failures.csv").read_text().splitlines()}
    assert unexpected - {"effects"} == ALL_NAMES - excused


def test_skips_line_that_is_a_name_matches_literally(cli):
    done = cli.run(cli.profile(PROFILE), "--skips", cli.write("skips.txt", "effects@|| stops early\nsin"))
    assert {name for name, status in done.statuses.items() if status == "skip"} == {"effects@|| stops early", "sin"}


@pytest.mark.parametrize("line", ["sinh|", "(tan)?", "effects@float|"])
def test_expression_that_matches_everything_by_accident_is_refused(cli, line):
    done = cli.run(cli.profile(PROFILE), "--flakes", cli.write("flakes.txt", f"\n{line}"))
    assert (done.code, "flakes.txt:2: " in done.err) == (2, True)


def test_selection_patterns(cli):
    profile = cli.profile(PROFILE)
    assert cli("list", profile, "-t", "A|B (c").out == "a|b (c\n"
    assert cli("list", profile, "-t", "sin").out == "sin\nsinh\n"
    for options, message in ((["-t", "sin", "-t", "cos"], "-t 'cos'"), (["-x", "sinh|"], "matches the empty string")):
        done = cli("list", profile, *options)
        assert (done.code, message in done.err) == (2, True)


def test_exponential_expression_ends_the_run(cli):
    profile = cli.profile("@test\ndef t(cl): cl.subtest('a' * 60, cl.check, False, '')")
    process = cli.start("run", profile, "out", "--flakes", cli.write("flakes.txt", "(.*)*x$"))
    try:
        assert "'(.*)*x$'" in process.communicate(timeout=60)[1]
        assert process.returncode == 2
    finally:
        process.kill()
