"""The bundled API tests pass a slow or older correct driver, and fail one that answers with garbage."""

import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]
HEAD = f"""
import importlib, threading
sys.path.insert(0, {str(ROOT / "tests" / "cl")!r})
from piglit_cl.api import CL, ApiTest
from piglit_cl.opencl import raw
real_call = raw.call
def select(module, variable, *names):
    test = getattr(importlib.import_module("api." + module), variable)
    test._subtests = {{name: test._subtests[name] for name in names}}
    profile.tests[test.name] = test
"""


def run_profile(cli, body, *options):
    done = cli.run(cli.profile(HEAD + body), "-j1", *options)
    return {name.rpartition("@")[2]: outcome for name, outcome in done.outcomes.items()}


def get_statuses(outcomes):
    return [outcome.status.value for outcome in outcomes.values()]


def test_late_callback_and_late_return_pass(cli):
    body = """
from piglit_cl.testing.callback import Callback
record = Callback._record_call
Callback._record_call = lambda *args: threading.Timer(1.5, record, args).start()
def call_slowly(name, *args, **options):
    if name == "clEnqueueReadBuffer" and args[6]:
        time.sleep(1)
        return CL.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
    return real_call(name, *args, **options)
raw.call = call_slowly
select("event_callback", "callbacks", "cl_complete of a user event")
name = "clenqueuereadbuffer cl_exec_status_error_for_events_in_wait_list for blocking on a failed event"
select("buffer_transfer", "transfer", name)
"""
    assert get_statuses(run_profile(cli, body, "--timeout", "3600")) == ["pass", "pass"]


def test_expired_waits_keep_their_statuses(cli):
    body = """
from piglit_cl.framework.context import TestContext
TestContext.wait_timeout = 0.2
test = profile.tests["test"] = ApiTest("clFlush")
test.add("call", lambda cl: cl.promptly(lambda: time.sleep(600)))
test.add("callback", lambda cl: cl.check(cl.callback("p").wait(), "the callback was not called"))
"""
    outcomes = run_profile(cli, body)
    assert get_statuses(outcomes) == ["timeout", "fail"]
    assert "timeout=0.2 s" in outcomes["call"].message
    assert outcomes["callback"].signature["wait"] == "expired"


def test_driver_registered_twice_passes(cli, pocl):
    vendors = cli.folder / "vendors"
    vendors.mkdir()
    for name in ("first.icd", "second.icd"):
        shutil.copy(pocl, vendors / name)
    cli.env["OCL_ICD_VENDORS"] = str(vendors)
    body = """
names = "lists the platform under test", "fills one entry and counts all", "needs no num_platforms"
select("platform_info", "listing", *names)
select("device_info", "info", "cl_device_platform")
"""
    assert get_statuses(run_profile(cli, body)) == ["pass"] * 4


def test_errors_new_in_3_1_skip_on_3_0(cli):
    body = """
select("ndrange", "ndrange_test", "cl_invalid_work_group_size for a local size of 0")
select("svm_commands", "migration", "cl_invalid_value for an unknown flag")
select("pipe", "create", "clsetkernelarg refuses a buffer as a pipe")
select("kernel_args", "set_arg", "cl_invalid_context for a buffer of another context",
       "cl_invalid_mem_object for a 2d image as a 3d image", "cl_invalid_mem_object for an image as a buffer")
"""
    assert get_statuses(run_profile(cli, body, "--cl-version", "3.0")) == ["skip"] * 6


def test_options_of_2_x_are_built_with_the_newest_language(cli):
    body = """
def call_strictly(name, *args, **options):
    if name == "clBuildProgram" and "uniform" in str(args[3]) and "-cl-std=CL3" not in args[3]:
        return CL.INVALID_BUILD_OPTIONS
    return real_call(name, *args, **options)
raw.call = call_strictly
select("program_build", "building", "takes -cl-uniform-work-group-size")
"""
    assert get_statuses(run_profile(cli, body)) == ["pass"]


def test_garbage_answers_fail(cli):
    body = """
GARBAGE = {CL.DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT: 3, CL.DEVICE_LATEST_CONFORMANCE_VERSION_PASSED: ord("x")}
def call_wrongly(name, *args, **options):
    query = args[1] if name == "clGetDeviceInfo" and args[3] is not None else None
    if query == CL.DEVICE_MAX_CLOCK_FREQUENCY:
        args = (*args[:2], 0, None, args[4])
    code = real_call(name, *args, **options)
    if query in GARBAGE:
        args[3][0] = GARBAGE[query]
    elif query == CL.DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
        args[3][:8] = 0
    elif name == "clGetSupportedImageFormats" and args[3] == 3:
        real_call(name, *args[:3], 0, None, args[5])
        args[4][8:16] = args[4][:8]
    elif name == "clEnqueueReadBuffer" and args[4] == 16:
        args[5].view(np.float32)[0] += 3 / 255
    return code
raw.call = call_wrongly
names = "max_clock_frequency preferred_global_atomic_alignment latest_conformance_version_passed"
select("device_info", "info", *("cl_device_" + name for name in [*names.split(), "preferred_work_group_size_multiple"]))
select("image_formats", "listing", "fills a short list and counts every format")
select("sampler", "plain", "samples with unnormalized cl_address_clamp cl_filter_linear")
"""
    outcomes = run_profile(cli, body)
    assert get_statuses(outcomes) == ["fail"] * 6
    assert "not distinct" in outcomes["fills a short list and counts every format"].message


def test_codes_without_a_name_have_different_signatures(cli):
    body = """
raw.call = lambda name, *args, **kw: args[0] if name == "clFlush" and args[0] < 0 else real_call(name, *args, **kw)
test = profile.tests["test"] = ApiTest("clFlush")
for code in (-9998, -9999):
    test.add(f"expect {code}", lambda cl, code=code: cl.expect(CL.SUCCESS, "clFlush", code))
    test.add(f"succeed {code}", lambda cl, code=code: cl.clFlush(code))
"""
    outcomes = run_profile(cli, body)
    assert get_statuses(outcomes) == ["fail"] * 4
    assert len({str(outcome.signature) for outcome in outcomes.values()}) == 4
