"""Errors of the user or the suite are not driver failures, and hangs do not delay other tests."""

REJECTED = "/*!\n[config]\nexpect_build_fail: true\n!*/\nkernel void k() { absent; }"


def test_mistyped_build_options_are_an_error(cli):
    for source in (cli.write("rejected.cl", REJECTED), cli.profile("@test\ndef t(cl): cl.check(cl.build(''), '')")):
        done = cli.run(source, "--build-options=-cl-bogus")
        assert (done.code, "the driver rejects --build-options '-cl-bogus'" in done.err) == (2, True)
        assert set(done.statuses.values()) == {"notrun"}
    assert cli.run("rejected.cl", "--build-options=-cl-opt-disable").code == 0


def test_assert_of_the_suite_is_an_error(cli):
    profile = cli.profile("""
        from types import SimpleNamespace
        from piglit_cl.builtins.sweep.render import find_file_row
        @test
        def internal(cl): find_file_row(SimpleNamespace(sweep=None))
        @test
        def own(cl): assert False
    """)
    assert cli.run(profile).statuses == {"internal": "error", "own": "fail"}


def test_other_jobs_run_while_each_slot_waits(cli):
    """With -j2 the two waits occupy both slots, and end only after the third test has run."""
    profile = cli.profile("""
        from piglit_cl.framework.test import Test
        class Waiting(Test):
            def run_in_worker(self, context):
                context.report_idle()
                while not os.path.exists("ran"): time.sleep(0.02)
        profile.tests["first"] = Waiting()
        @test
        def middle(cl): cl.check(open("ran", "w"), "")
        profile.tests["last"] = Waiting()
    """)
    assert set(cli.run(profile, "-j2", "--timeout", 60).statuses.values()) == {"pass"}


def test_only_an_expected_hang_gets_a_shorter_timeout(cli):
    profile = cli.profile("""
        @test
        def t(cl):
            cl.subtest("hang", time.sleep, 600)
            cl.subtest("slow", lambda: cl.check(time.sleep(1.5) is None, ""))
    """)
    done = cli.run(profile, "--timeout", 12, "--baseline", cli.write("fails.txt", "t@hang,Timeout"))
    assert (done.code, done.outcomes["t@hang"].message) == (0, "no result after 1 s")


def test_non_ascii_name_in_ascii_locale(cli):
    profile = cli.profile("@test\ndef t(cl): cl.subtest('größe', lambda: cl.check(False, str(cl.rng.random())))")
    message = cli.run(profile).outcomes["t@größe"].message
    cli.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert cli.run(profile).outcomes["t@größe"].message == message
    assert cli("baseline", "out", "-o", "fails.txt").code == 0
    assert cli.run(profile, "--baseline", "fails.txt").code == 0
