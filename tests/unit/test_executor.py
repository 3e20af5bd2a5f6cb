"""Crashes, hangs, signals and full disks, with real processes."""

import ctypes
import os
import platform
import resource
import signal

import psutil
import pytest
from workload import wait_until

from piglit_cl.executor.job_order import LONG_TESTS
from piglit_cl.executor.memory_pressure import is_exhausting_memory
from piglit_cl.planning.plan import make_plan
from piglit_cl.results.layout import load_run

CRASH_AND_HANG_TESTS = """
@test
def before(cl): cl.check(True, "")
@test
def segfault(cl):
    os.write(2, b"driver log \\xff\\x1b[31m\\n")
    ctypes.string_at(0)
@test
def abort(cl): os.abort()
@test
def exit_zero(cl): ctypes.CDLL(None).exit(0)
@test(timeout=1)
def hang_with_the_gil(cl): ctypes.PyDLL(None).sleep(600)
@test
def after(cl): cl.check(True, "")
"""


@pytest.mark.parametrize("options", [["-1"], ["-j3"], ["--isolate"]])
def test_worker_crash_fails_only_current_test(cli, options):
    done = cli.run(cli.profile(CRASH_AND_HANG_TESTS), *options)
    assert done.code == 1
    assert done.statuses == {
        "before": "pass",
        "segfault": "crash",
        "abort": "crash",
        "exit_zero": "crash",
        "hang_with_the_gil": "timeout",
        "after": "pass",
    }
    assert "SIGSEGV" in done.outcomes["segfault"].message
    assert "SIGABRT" in done.outcomes["abort"].message
    assert "exited with code 0" in done.outcomes["exit_zero"].message
    assert "driver log" in done.run.results["segfault"].err
    assert "driver log" in done.out
    assert "\x1b" not in done.out


def test_worker_crash_fails_only_current_subtest(cli):
    done = cli.run(
        cli.profile("""
        @test(timeout=1)
        def t(cl):
            cl.subtest("a", cl.check, True, "")
            cl.subtest("b", os.abort)
            cl.subtest("c", time.sleep, 600)
            cl.subtest("A", cl.check, False, "wrong")
            cl.subtest("e", cl.check, True, "")
        """)
    )
    assert done.statuses == {
        "t@a": "pass",
        "t@b": "crash",
        "t@c": "timeout",
        "t@a (2)": "fail",
        "t@e": "pass",
    }


STATE_LEAK_TESTS = """
@test
def pollute(cl):
    sys.polluted = True
    cl.check(True, "")
@test
def victim(cl): cl.check(not hasattr(sys, "polluted"), "polluted")
"""


def test_failure_only_in_reused_worker_is_flaky(cli):
    done = cli.run(cli.profile(STATE_LEAK_TESTS), "-1")
    assert (done.code, done.statuses) == (1, {"pollute": "pass", "victim": "flaky"})
    assert "polluted" in done.outcomes["victim"].message


def test_isolate_runs_each_test_in_new_process(cli):
    assert cli.run(cli.profile(STATE_LEAK_TESTS), "-1", "--isolate").statuses == {
        "pollute": "pass",
        "victim": "pass",
    }


def test_failure_that_depends_on_earlier_subtest_is_not_flaky(cli):
    profile = cli.profile("""
        @test
        def first(cl): cl.check(True, "")
        @test
        def t(cl):
            cl.subtest("corrupt", lambda: cl.check(not setattr(sys, "corrupted", 1), ""))
            cl.subtest("detect", lambda: cl.check(not hasattr(sys, "corrupted"), "corrupted"))
    """)
    assert cli.run(profile, "-1").statuses == {"first": "pass", "t@corrupt": "pass", "t@detect": "fail"}


def test_workers_and_contexts_are_reused(cli):
    body = "def {}(cl): print(os.getpid(), cl.context.int_ptr); cl.check(True, '')"
    done = cli.run(cli.profile("".join(f"@test\n{body.format(name)}\n" for name in "abc")), "-1")
    assert len({result.out for result in done.run.results.values()}) == 1
    assert done.run.results["a"].out


def test_rounding_mode_is_restored_between_tests(cli):
    done = cli.run(
        cli.profile("""
        from piglit_cl.opencl.float_mode import is_standard
        @test
        def corrupt(cl):
            any(ctypes.CDLL(None).fesetround(mode) == 0 for mode in (0xC00, 0xC00000))
            cl.check(not is_standard(), "the mode did not change")
        @test
        def next_one(cl): cl.check(is_standard(), "still changed")
        """),
        "-1",
    )
    assert set(done.statuses.values()) == {"pass"}


@pytest.mark.skipif(platform.machine() != "aarch64", reason="only Arm has these modes")
@pytest.mark.parametrize("bit", [22, 23, 24, 25, 26], ids=["up", "down", "flush", "default NaN", "alternative half"])
def test_arm_control_register_is_restored(bit):
    from piglit_cl.opencl.float_mode import is_standard, restore_float_mode

    libc, state = ctypes.CDLL(None), (ctypes.c_uint32 * 64)()
    libc.fegetenv(state)
    state[0] |= 1 << bit
    libc.fesetenv(state)
    was_standard = is_standard()
    restore_float_mode()
    libc.fegetenv(state)
    assert (was_standard, state[0] >> bit & 1) == (False, 0)


def test_workers_start_where_a_subreaper_is_refused(cli):
    """qemu-user 7 refuses PR_SET_CHILD_SUBREAPER, as a kernel refuses an unknown option."""
    profile = cli.profile("""
        from piglit_cl.core import process_utils
        process_utils._PR_SET_CHILD_SUBREAPER = 0
        ctypes.CDLL(None).prctl(36, ctypes.c_ulong(0))
        @test
        def crash(cl): os.abort()
        @test
        def next_one(cl): cl.check(True, "")
        """)
    assert cli.run(profile, "-j1").statuses == {"crash": "crash", "next_one": "pass"}


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only the x87 has a precision to set")
def test_long_double_precision_is_restored(cli):
    done = cli.run(
        cli.profile("""
        from piglit_cl.opencl.float_mode import restore_float_mode
        @test
        def corrupt(cl):
            libc, state, tiny = ctypes.CDLL(None), (ctypes.c_uint16 * 128)(), np.longdouble(2) ** -60
            libc.fegetenv(state)
            state[0] &= ~0x100  # 53 bits
            libc.fesetenv(state)
            cl.check(1 + tiny == 1, "the precision did not change")
            restore_float_mode()
            cl.check(1 + tiny > 1, "still changed")
        """)
    )
    assert done.statuses == {"corrupt": "pass"}


@pytest.mark.parametrize(
    ("change", "condition"),
    [
        ("os.environ['FROM_PROFILE'] = '1'", "b'FROM_PROFILE=1' in open('/proc/self/environ', 'rb').read()"),
        ("os.chdir(os.path.dirname(__file__) + '/deeper')", "STARTED_IN.endswith('deeper')"),
        ("sys.path.append('/added')", "sys.path.count('/added') == 2"),
    ],
    ids=["variable", "working directory", "module path"],
)
def test_workers_inherit_process_state_that_profile_changes(cli, change, condition):
    cli.write("deeper/mark", "")
    profile = cli.profile(
        f"STARTED_IN = os.getcwd()\n{change}\n@test\ndef sees(cl): cl.check({condition}, 'unchanged')"
    )
    assert cli("run", profile, cli.folder / "out").statuses == {"sees": "pass"}


def test_non_concurrent_test_runs_exclusively(cli):
    body = "@test(concurrent={})\ndef t{}(cl): time.sleep(0.5); cl.check(True, '')\n"
    results = cli.run(cli.profile("".join(body.format(n != 1, n) for n in range(4))), "-j4").run.results
    serial = results.pop("t1")
    assert all(other.end <= serial.start for other in results.values())
    assert max(r.start for r in results.values()) < min(r.end for r in results.values())


def test_workers_get_variables_and_only_driver_variables_are_recorded(cli):
    cli.env |= {"POCL_MARK": "inherited", "HOME_ADDRESS": "secret-1", "CUDA_API_TOKEN": "secret-2"}
    profile = cli.profile("""
        def show(cl): print(*map(os.getenv, ("POCL_MARK", "GIVEN", "OWN"))); cl.check(True, "")
        profile.tests["outer"] = Group({"inner": Group()}, env={"OWN": "group"})
        test(show, profile.tests["outer"]["inner"])
        test(show)
    """)
    done = cli.run(profile, "-1", "--env", "GIVEN=a=b")
    assert done.run.results["outer@inner@show"].out == "inherited a=b group\n"
    assert done.run.results["show"].out == "inherited a=b None\n"
    assert done.run.info["environment"].get("POCL_MARK") == "inherited"
    assert ("GIVEN" in done.run.info["environment"], done.run.options["env"]) == (False, ["GIVEN"])
    assert "secret" not in (done.folder / "journal.jsonl").read_text() + done.out


def test_large_output_is_truncated(cli):
    done = cli.run(cli.profile("@test\ndef t(cl): print('a', 'x' * 9_000_000, 'z'); cl.check(True, '')"))
    out = done.run.results["t"].out
    assert (out[0], out[-2], done.code) == ("a", "z", 0)
    assert len(out) < 200_000


def test_lost_device_stops_run(cli):
    driver = cli.env["OCL_ICD_VENDORS"]
    icd = cli.write("icd/driver.icd", (cli.folder / driver).read_text() if driver.endswith(".icd") else driver)
    cli.env["OCL_ICD_VENDORS"] = str(icd.parent)
    profile = cli.profile(f"""
        @test
        def first(cl): cl.check(True, "")
        @test
        def remove_driver(cl): os.unlink("{icd}"); os.abort()
        @test
        def never(cl): cl.check(True, "")
    """)
    done = cli.run(profile, "-1")
    assert done.code == 2
    assert "the device is lost" in done.err
    assert done.statuses == {"first": "pass", "remove_driver": "crash", "never": "notrun"}


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_signal_kills_all_processes_and_keeps_results(cli, signal_number):
    # Only a running supervisor can kill the worker's grandchildren.
    script = "touch started; exec sleep 600" if signal_number == signal.SIGKILL else "sleep 600 & touch started; wait"
    profile = cli.profile(f"""
        @test
        def done(cl): cl.check(True, "")
        profile.tests["blocked"] = ExecTest(["sh", "-c", "{script}"])
        @test
        def never(cl): cl.check(True, "")
    """)
    process = cli.start("run", profile, "out", "-1")
    wait_until((cli.folder / "started").exists)
    descendants = psutil.Process(process.pid).children(recursive=True)
    assert "another run" in cli.run(profile).err
    process.send_signal(signal_number)
    _, err = process.communicate(timeout=60)
    assert len(descendants) >= 2
    wait_until(lambda: all(map(is_gone, descendants)))
    statuses = {name: outcome.status.value for name, outcome in load_run(cli.folder / "out").iter_leaf_outcomes()}
    assert statuses == {"done": "pass", "blocked": "incomplete", "never": "notrun"}
    if signal_number != signal.SIGKILL:
        assert (process.returncode, err) == (2, "piglit-cl: interrupted\n")
        assert (cli.folder / "out/results.json.bz2").exists()


@pytest.mark.parametrize("size_limit", [50, 8000])
def test_full_disk_stops_run_and_keeps_finished_results(cli, size_limit):
    body = "@test\ndef t{}(cl): print(cl.rng.bytes(999).hex(), os.urandom(999).hex()); cl.check(True, '')\n"
    profile = cli.profile("".join(map(body.format, range(9))))
    # Past this size every write to a file fails, as on a full disk.
    done = cli.run(
        profile, "-1", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, size_limit))
    )
    assert done.code == 2
    assert "File too large" in done.err
    assert not list(done.folder.glob("*.part"))
    if size_limit > 50:
        assert (done.statuses["t0"], done.statuses["t8"]) == ("pass", "notrun")


def test_results_are_written_after_stdout_is_closed(cli):
    process = cli.start("run", cli.profile(STATE_LEAK_TESTS), "out", "--isolate")
    process.stdout.close()
    assert process.wait(60) == 0
    assert len(load_run(cli.folder / "out").results) == 2


def test_crash_in_shared_step_is_not_attributed_to_subtest(cli):
    body = """
    @test
    def shared(cl):
        cl.subtest("crash", lambda: cl.check(not cl.succeeds("abort", os.abort), ""))
        cl.subtest("failure", lambda: cl.check(not cl.succeeds("check", cl.check, False, ""), ""))
        cl.subtest("success", lambda: cl.check(cl.succeeds("nothing", int), ""))
    """
    done = cli.run(cli.profile(body))
    passes = dict.fromkeys(["shared@crash", "shared@failure", "shared@success"], "pass")
    assert done.statuses == passes | {"shared@shared step abort": "crash"}


@pytest.mark.parametrize(("available", "resident", "expected"), [(5, 60, True), (30, 60, False), (5, 10, False)])
def test_memory_exhaustion_needs_large_worker_and_low_available_memory(tmp_path, available, resident, expected):
    (tmp_path / "meminfo").write_text(f"MemTotal:  100000 kB\nMemFree:  1 kB\nMemAvailable:  {available}000 kB\n")
    (tmp_path / "7").mkdir()
    (tmp_path / "7/statm").write_text(f"1 {resident * 1024_000 // os.sysconf('SC_PAGE_SIZE')} 0\n")
    assert (is_exhausting_memory(7, tmp_path), is_exhausting_memory(os.getpid())) == (expected, False)


def test_long_tests_exist_and_start_first(cli):
    assert set(LONG_TESTS) <= {entry.name for entry in make_plan(["all"]).entries}
    short, long = "custom@buffer flags", "program@execute@random"
    done = cli.run("all", "-1", "-t", f"^{short}$", "-t", f"{long}@seed 0")
    assert done.run.results[long].start < done.run.results[short].start
