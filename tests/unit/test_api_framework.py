"""The base of the API tests, on a real driver: its checks can fail, and coverage counts what ran."""

import json

HEAD = """
from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.waiting import CallTimeoutError
t = profile.tests["t"] = ApiTest("clEnqueueReadBuffer")
@call("clEnqueueReadBuffer")
def read(cl):
    array = cl.make_poisoned_array(64)
    return {"command_queue": cl.queue, "buffer": cl.buffer(8), "blocking_read": True, "size": 8, "ptr": array}
"""


def run_profile(cli, body):
    done = cli.run(cli.profile(HEAD + body))
    return done, {name[2:]: status for name, status in done.statuses.items()}


def test_refuses_compares_the_error_code(cli):
    done, statuses = run_profile(
        cli,
        """
t.refuses(read, CL.INVALID_VALUE, "right", ptr=None)
t.refuses(read, [CL.INVALID_CONTEXT, CL.INVALID_MEM_OBJECT], "either", buffer=None)
t.refuses(read, CL.INVALID_OPERATION, "another code", ptr=None)
t.refuses(read, CL.INVALID_VALUE, "accepted")
t.refuses(read, CL.INVALID_VALUE, "too new", {"version": "9.9"})
def raise_timeout():
    raise CallTimeoutError("a call did not return")
t.add("crashes", lambda cl: os.abort())
t.add("hangs", lambda cl: cl.promptly(raise_timeout))
t.add("checks nothing", lambda cl: cl.clFlush(cl.queue))
t.add("misspells", lambda cl: cl.attempt("clFlush", queue=cl.queue))
t.add("leaves a user event incomplete", lambda cl: cl.check(cl.enqueue(
    read.name, **read.make_arguments(cl, {"blocking_read": False}), wait_for=[cl.user_event()]), ""))
""",
    )
    assert " ".join(statuses.values()) == "pass pass fail fail skip crash timeout error error pass"
    message = done.outcomes["t@cl_invalid_operation for another code"].message
    first_line, call_line, citation = message.splitlines()
    assert first_line == "clEnqueueReadBuffer: expected CL_INVALID_OPERATION, got CL_INVALID_VALUE"
    assert call_line.startswith("call: clEnqueueReadBuffer(command_queue=<cl_command_queue>, buffer=<cl_mem>, ")
    assert citation == "(specification: API 5.2.2)"


def test_the_shared_rules_detect_a_dropped_wait_list(cli):
    injected_fault = """
from piglit_cl.api.rules import command
command(t, read, CL.COMMAND_WRITE_BUFFER)
if "piglit_cl.executor.worker" in sys.modules:
    from piglit_cl.opencl import raw
    real = raw.call
    def call_without_wait_list(name, *args, **options):
        return real(name, *(args[:6] + (0, None) + args[8:] if name == "clEnqueueReadBuffer" else args), **options)
    raw.call = call_without_wait_list
"""
    _, statuses = run_profile(cli, injected_fault)
    passed = {name for name, status in statuses.items() if status == "pass"}
    assert passed == {"accepts a valid call", *(name for name in statuses if " for null " in name)}
    assert {"obeys its wait list", "gives an event"} < statuses.keys() - passed


def test_a_flush_that_waits_for_the_commands_is_legal(cli):
    injected_fault = """
rules.command(t, read, CL.COMMAND_READ_BUFFER)
t.add("is noticed", lambda cl: cl.check(cl.is_flush_blocking(), "it is not"))
if "piglit_cl.executor.worker" in sys.modules:
    from piglit_cl.opencl import raw
    real = raw.call
    raw.call = lambda name, *args, **options: real("clFinish" if name == "clFlush" else name, *args, **options)
"""
    _, statuses = run_profile(cli, injected_fault)
    assert (statuses["obeys its wait list"], statuses["is noticed"]) == ("pass", "pass")


def test_a_subtest_releases_what_it_made(cli):
    _, statuses = run_profile(
        cli,
        """
freed = []
@t.case("makes")
def _(cl):
    buffer = cl.buffer(8)
    cl.clRetainMemObject(buffer)
    cl.clEnqueueMapBuffer(cl.queue, buffer, True, CL.MAP_READ, 0, 8)
    freed.append(cl.callback("pp"))
    cl.clSetMemObjectDestructorCallback(buffer, freed[0])
    cl.check(not freed[0].calls, "freed early")
t.add("finds it freed", lambda cl: cl.check(len(freed[0].wait()) == 1, "not freed"))
""",
    )
    assert statuses == {"makes": "pass", "finds it freed": "pass"}


def test_coverage_counts_what_ran(cli):
    run_profile(
        cli,
        """
t.refuses(read, CL.INVALID_COMMAND_QUEUE, "the loader", command_queue=None)
t.refuses(read, CL.INVALID_VALUE, "the driver", ptr=None)
t.refuses(read, CL.INVALID_OPERATION, "a skip", {"version": "9.9"})
t.add("asks and crashes", lambda cl: (cl.get(cl.buffer(8), "CL_MEM_SIZE"), os.abort()))
""",
    )
    cli("run", "all", "builtins", "-t", "int@clz$", "--depth", "quick")
    report = json.loads(cli("coverage", "out", "builtins", "--json").out)
    assert [part["total"] for part in report.values()][:4] == [115, 462, 218, 435]
    pairs = report["error_pairs"]
    assert pairs["covered"] == ["clEnqueueReadBuffer CL_INVALID_COMMAND_QUEUE", "clEnqueueReadBuffer CL_INVALID_VALUE"]
    assert pairs["answered_by_loader"] == pairs["covered"][:1]
    assert (report["queries"]["covered"], report["builtins"]["covered"]) == (["CL_MEM_SIZE"], ["clz"])
    assert "clFlush" in report["entry_points"]["missing"]
    assert "pairs asserted: 2 of 462" in cli("coverage", "out").out
