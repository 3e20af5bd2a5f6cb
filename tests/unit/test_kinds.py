"""Python tests and external executables."""


def test_python_test_stages(cli):
    done = cli.run(
        cli.profile("""
        class Staged(PythonTest):
            def __init__(self, *failing):
                super().__init__()
                self.failing = failing
            def run_stage(self, cl, name):
                print(name, end=" ")
                cl.check(name not in self.failing, name)
            def set_up(self, cl): self.run_stage(cl, "set_up")
            def run(self, cl): self.run_stage(cl, "run")
            def clean_up(self, cl): self.run_stage(cl, "clean_up")
        for failing in ("nothing", "set_up", "run", "clean_up", "run clean_up"):
            profile.tests[failing] = Staged(*failing.split())
        """)
    )
    seen = {name: (r.status.value, r.outcome.message, r.out.strip()) for name, r in done.run.results.items()}
    assert seen == {
        "nothing": ("pass", "", "set_up run clean_up"),
        "set_up": ("fail", "set_up", "set_up"),
        "run": ("fail", "run", "set_up run clean_up"),
        "clean_up": ("fail", "clean_up", "set_up run clean_up"),
        "run clean_up": ("fail", "run", "set_up run clean_up"),
    }


def test_python_outcomes_distinguish_test_errors_from_driver_failures(cli):
    done = cli.run(
        cli.profile("""
        @test
        def empty(cl): pass
        @test
        def empty_array(cl): cl.check_equal(np.zeros(0), 1)
        @test
        def typo(cl): cl.chek(True)
        @test
        def asserts(cl): assert 1 == 2
        @test
        def wraps(cl): cl.check_equal(np.uint8([44]), [300])
        @test
        def zero(cl): cl.check_equal(np.float32([0]), [-0.0])
        @test
        def does_not_build(cl): cl.build("kernel void k() { nonsense; }")
        @test
        def late_failure(cl):
            cl.subtest("fine", cl.check, True, "")
            cl.check(False, "late")
        @test(requires=Requires(version="9.9"))
        def future(cl): os.abort()
        @test(requires=Requires(extensions="cl_vendor_unheard_of"))
        def absent(cl): os.abort()
        @test(requires=Requires(extensions="cl_khr_fp46"))
        def misspelt_extension(cl): os.abort()
        @test(requires=Requires(features="imagse"))
        def misspelt_feature(cl): os.abort()
        """)
    )
    by_status = {
        "error": ["empty", "empty_array", "typo", "misspelt_extension", "misspelt_feature"],
        "fail": ["asserts", "wraps", "zero", "does_not_build", "late_failure@(whole test)"],
        "pass": ["late_failure@fine"],
        "skip": ["future", "absent"],
    }
    assert done.statuses == {name: status for status, names in by_status.items() for name in names}
    assert done.code == 2
    assert "nonsense" in done.outcomes["does_not_build"].message
    assert "cl_vendor_unheard_of" in done.outcomes["absent"].message
    assert "did you mean 'cl_khr_fp64'" in done.outcomes["misspelt_extension"].message


def test_executables(cli):
    cli.write("reference.txt", b"\xef\xbb\xbfone\r\ntwo\r\n")
    done = cli.run(
        cli.profile("""
        import json
        def echo_records(*records, then=""):
            return "".join(f"echo 'PIGLIT: {json.dumps(r)}';" for r in records) + then
        def add(name, script, **options):
            profile.tests[name] = ExecTest(["sh", "-c", script], **options)
        PASS = {"result": "pass"}
        add("passes", echo_records(PASS, then="sleep 600 &"))
        add("skips", echo_records({"result": "skip"}))
        add("fails", echo_records({"result": "fail"}, PASS))
        add("pass then exit 3", echo_records(PASS, then="exit 3"))
        add("pass then segv", echo_records(PASS, then="kill -SEGV $$"))
        add("silent", "true")
        add("garbled", "echo 'PIGLIT: {'")
        add("subs", echo_records({"enumerate subtests": ["A", "b"]}, {"subtest": {"A": "pass"}}, PASS))
        add("hangs", echo_records({"subtest": {"a": "pass"}}, then="sleep 600"), timeout=1)
        add("code", "exit 4", exit_code=4)
        add("wrong code", "exit 0", exit_code=4)
        add("output", "echo one; echo two", reference="reference.txt")
        add("wrong output", "echo one; echo too", reference="reference.txt")
        add("device", 'test -n "$PIGLIT_CL_DEVICE"', exit_code=0)
        profile.tests["missing"] = ExecTest("./no-such-program")
        """)
    )
    by_status = {
        "pass": ["passes", "subs@a", "hangs@a", "code", "output", "device"],
        "skip": ["skips"],
        "fail": ["fails", "pass then exit 3", "subs@b", "wrong code", "wrong output"],
        "crash": ["pass then segv", "silent"],
        "timeout": ["hangs@(whole test)"],
        "error": ["garbled", "missing"],
    }
    assert done.statuses == {name: status for status, names in by_status.items() for name in names}
    assert "line 2" in done.outcomes["wrong output"].message
