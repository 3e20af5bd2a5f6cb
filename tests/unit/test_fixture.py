"""The `cl` fixture on a real driver: both views, extension functions, wrong query values and failure details."""

from types import SimpleNamespace

import pytest

from piglit_cl.core.failure import FailureKind, Phase
from piglit_cl.opencl.resources import ResourceTracker
from piglit_cl.spec import get_entry_points

HEAD = '''
import pyopencl
from piglit_cl.api import CL, ApiTest, call
from piglit_cl.opencl import raw
from piglit_cl.testing.fixture import LocalMemory, ProgramSource, SourceFormat, SvmPointer
SOURCE = """
kernel void store(global int *out, int index) { out[index] = 7; }
kernel void reverse(global int *out, local int *scratch, global int *in) {
    size_t i = get_local_id(0);
    scratch[i] = in[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = scratch[get_local_size(0) - 1 - i];
}"""
api = ApiTest("clFlush")
def both_views(function):
    if not api._subtests:
        profile.tests["api"] = api
    api.add(function.__name__, function)
    test(function)
'''


def run_profile(cli, body, *options):
    return cli.run(cli.profile(HEAD + body), "-j1", *options)


def expand_views(statuses):
    return {prefix + name: status for name, status in statuses.items() for prefix in ("", "api@")}


def test_both_views_launch_kernels_and_make_api_calls(cli):
    body = """
@both_views
def local_memory(cl):
    arguments = cl.output(np.int32, 2), LocalMemory(8), cl.buffer(np.int32([1, 2]))
    cl.launch(cl.build(SOURCE), "reverse", *arguments, global_size=[2], local_size=[2], expected={0: [2, 1]})
@both_views
def wrong_value(cl):
    cl.launch(cl.build(SOURCE), "store", cl.output(np.int32, 1), np.int32(0), global_size=[1], expected={0: [8]})
@both_views
def overrun(cl):
    cl.launch(cl.build(SOURCE), "store", cl.output(np.int32, 1), np.int32(1), global_size=[1], expected={0: [7]})
@both_views
def python_integer(cl):
    cl.launch(cl.build(SOURCE), "store", cl.output(np.int32, 1), 0, global_size=[1], expected={0: [7]})
@both_views
def non_blocking(cl):
    out, blocking_event, queue = cl.output(np.int32, 1), cl.user_event(), cl.create_queue()
    options = {"global_size": [1], "queue": queue, "wait_for": [blocking_event]}
    event = cl.enqueue_kernel(cl.build(SOURCE), "store", out, np.int32(0), **options)
    cl.check(cl.get_event_status(event) in (CL.QUEUED, CL.SUBMITTED), "the kernel did not wait")
    cl.clSetUserEventStatus(blocking_event, CL.COMPLETE)
    cl.wait_for_events(event)
    cl.check_equal(cl.read(out, np.int32), [7])
@both_views
def svm(cl):
    address, value = cl.clSVMAlloc(cl.context, CL.MEM_READ_WRITE, 4), np.zeros(1, np.int32)
    cl.launch(cl.build(SOURCE), "store", SvmPointer(address), np.int32(0), global_size=[1])
    cl.clEnqueueSVMMemcpy(cl.queue, True, value, address, 4)
    cl.check_equal(value, [7])
@both_views
def binary(cl):
    program = cl.build(SOURCE)
    data = np.zeros(cl.get(program, "CL_PROGRAM_BINARY_SIZES")[0], np.uint8)
    cl.clGetProgramInfo(program, CL.PROGRAM_BINARIES, 8, np.uintp([data.ctypes.data]))
    program = cl.build(ProgramSource(data.tobytes(), SourceFormat.BINARY))
    cl.launch(program, "store", cl.output(np.int32, 1), np.int32(0), global_size=[1], expected={0: [7]})
@test
def pyopencl_objects(cl):
    buffer, values = pyopencl.Buffer(cl.context, 0, 4), np.int32([5])
    pyopencl.enqueue_copy(cl.queue, buffer, cl.buffer(values))
    arguments = cl.output(np.int32, 1), pyopencl.LocalMemory(4), buffer
    cl.launch(cl.build(SOURCE), "reverse", *arguments, global_size=[1], expected={0: values})
    cl.check_equal(cl.limits.max_work_item_sizes, cl.device.max_work_item_sizes)
@test
def only_queries(cl):
    cl.get(cl.device, "CL_DEVICE_NAME")
"""
    passes = dict.fromkeys(["local_memory", "non_blocking", "svm", "binary"], "pass")
    expected = expand_views(passes | {"wrong_value": "fail", "overrun": "fail", "python_integer": "error"})
    assert run_profile(cli, body).statuses == expected | {"pyopencl_objects": "pass", "only_queries": "error"}


def test_python_test_releases_objects_with_their_scope(cli):
    body = """
@test
def scopes(cl):
    callbacks = {}
    def create_buffer(name):
        buffer = cl.clCreateBuffer(cl.context, 0, 4)
        callbacks[name] = cl.callback("pp")
        cl.clSetMemObjectDestructorCallback(buffer, callbacks[name])
        return buffer
    def check_creation():
        create_buffer("subtest")
        cl.run_once("step", lambda: create_buffer("step"))
        cl.clReleaseMemObject(outer)
        cl.user_event()
        cl.check(not callbacks["subtest"].calls, "released early")
    outer = create_buffer("outer")
    cl.subtest("create", check_creation)
    cl.check(callbacks["subtest"].wait(), "the subtest's buffer was not released")
    cl.check(not callbacks["step"].calls, "the shared step's buffer was released with the subtest")
    cl.check(not cl.resources.has_handle(outer), "a released buffer is still tracked")
"""
    assert run_profile(cli, body).statuses == {"scopes@create": "pass"}


def test_observer_receives_each_call_of_a_launch(cli):
    body = """
class Trace(raw.CallObserver):
    names = []
    def handle_return(self, record):
        self.names.append(record.entry.name)
@test
def trace(cl):
    with raw.register_observer(Trace()):
        cl.launch(cl.build(SOURCE), "store", cl.buffer(np.int32([0])), np.int32(0), global_size=[1])
    expected = "CreateProgramWithSource BuildProgram CreateBuffer CreateKernel SetKernelArg SetKernelArg"
    expected += " EnqueueNDRangeKernel WaitForEvents"
    names = [name.removeprefix("cl") for name in Trace.names]
    cl.check_equal(" ".join(names[:8]), expected)
    cl.check_equal(" ".join(sorted(names[8:])), "ReleaseEvent ReleaseKernel ReleaseMemObject ReleaseProgram")
"""
    assert run_profile(cli, body).statuses == {"trace": "pass"}


def test_extension_functions_are_looked_up_on_the_platform(cli, intel):
    body = """
@both_views
def present(cl):
    address, value = cl.clHostMemAllocINTEL(cl.context, None, 4, 0), np.zeros(1, np.int32)
    cl.wait_for_events(cl.enqueue("clEnqueueMemFillINTEL", cl.queue, address, np.int32([9]), 4, 4))
    cl.clEnqueueMemcpyINTEL(cl.queue, True, value, address, 4)
    cl.clMemBlockingFreeINTEL(cl.context, address)
    cl.check_equal(value, [9])
@both_views
def absent(cl):
    cl.clCreateFromD3D11BufferKHR(cl.context)
@both_views
def null_address(cl):
    object.__setattr__(cl.info, "extensions", cl.info.extensions | {"cl_khr_d3d10_sharing"})
    cl.clCreateFromD3D10BufferKHR(cl.context)
"""
    done = run_profile(cli, body)
    assert done.statuses == expand_views({"present": "pass", "absent": "skip", "null_address": "fail"})
    assert "returned NULL for clCreateFromD3D10BufferKHR" in done.outcomes["null_address"].message
    assert cli("coverage", "out").code == 0


@pytest.mark.parametrize("byte", [0x00, 0xFF])
def test_wrong_query_value_is_never_an_error(cli, byte):
    body = f"""
QUERIES = [CL.DEVICE_MAX_WORK_ITEM_SIZES, CL.DEVICE_MEM_BASE_ADDR_ALIGN, CL.DEVICE_MAX_MEM_ALLOC_SIZE,
           CL.KERNEL_WORK_GROUP_SIZE, CL.KERNEL_NUM_ARGS, CL.MEM_SIZE, CL.PROGRAM_BINARY_SIZES]
class WrongValue(raw.CallObserver):
    def __init__(self, query):
        self.query = query
    def handle_return(self, record):
        arguments = record.arguments
        if arguments.get("param_name") == self.query and arguments["param_value"]:
            ctypes.memset(arguments["param_value"], {byte}, arguments["param_value_size"])
class WrongProgramTest(ProgramTest):
    def run_in_worker(self, context):
        with raw.register_observer(WrongValue(CL.KERNEL_NUM_ARGS)):
            super().run_in_worker(context)
profile.tests["file"] = WrongProgramTest("t.cl")
@test
def python(cl):
    def check_launch(query):
        cl.limits._values.clear()
        with raw.register_observer(WrongValue(query)):
            program, out = cl.build(SOURCE), cl.output(np.int32, 1)
            group_count = 4 // cl.group_size(program, "store", 1)
            cl.launch(program, "store", out, np.int32(0), global_size=[group_count], local_size=[1])
            cl.check_equal(cl.read(out, np.int32), [7])
    for index, query in enumerate(QUERIES):
        cl.subtest(str(index), check_launch, query)
"""
    header = "/*!\n[config]\n[test]\nkernel_name: k\narg_out: 0 buffer int[1] 1\n!*/\n"
    cli.write("t.cl", header + "kernel void k(global int *out) { *out = 1; }")
    done = run_profile(cli, body, "--compile-mode", "binary")
    failures = {0x00: "02356", 0xFF: "156"}[byte]
    expected = {f"python@{index}": "fail" if index in failures else "pass" for index in "0123456"}
    assert done.statuses == expected | {"file@test 1": "fail"}
    assert done.outcomes["file@test 1"].detail.subject == "clGetKernelInfo"


def test_failure_details_are_stored(cli):
    body = """
class Crash(raw.CallObserver):
    def __init__(self, name):
        self.name = name
    def handle_call(self, record):
        if record.entry.name == self.name:
            os.abort()
def crash_in(name, function):
    with raw.register_observer(Crash(name)):
        function()
profile.tests["api"] = api
api.refuses(call("clFlush")(lambda cl: {"command_queue": cl.queue}), CL.INVALID_VALUE, "accepted")
api.add("rejected", lambda cl: cl.clFinish(None))
api.add("invalid crash", lambda cl: crash_in("clFinish", lambda: cl.expect(CL.INVALID_VALUE, "clFinish", None)))
api.add("later crash", lambda cl: (
    cl.expect(CL.INVALID_COMMAND_QUEUE, "clFinish", None), crash_in("clFlush", lambda: cl.clFlush(cl.queue))
))
api.add("valid crash", lambda cl: crash_in("clFlush", lambda: cl.clFlush(cl.queue)))
add_program_tests(profile.tests, "t")
@test
def python(cl):
    def check_store(index):
        out = cl.output(np.int32, 1)
        cl.launch(cl.build(SOURCE), "store", out, np.int32(index), global_size=[1], expected={0: [8]})
    cl.subtest("value", check_store, 0)
    cl.subtest("overrun", check_store, 1)
    cl.subtest("build", cl.build, "nonsense")
    cl.subtest("shared build", cl.build_once, "nonsense")
    cl.subtest("build crash", crash_in, "clBuildProgram", lambda: cl.try_build("nonsense"))
    cl.subtest("launch crash", crash_in, "clWaitForEvents", lambda: check_store(0))
"""
    cli.write("t/accepted.cl", "/*!\n[config]\nexpect_build_fail: true\n!*/\nkernel void k() {}")
    details = {name: outcome.detail for name, outcome in run_profile(cli, body).outcomes.items()}
    fields = {
        name: (each.kind, each.phase, each.subject, each.expected, each.actual, each.section, each.is_valid_use)
        for name, each in details.items()
    }
    code, crash, section = FailureKind.ERROR_CODE, FailureKind.CRASH, "API 5.16"
    build_error = code, Phase.BUILD, "clBuildProgram", "", "CL_BUILD_PROGRAM_FAILURE", "", True
    assert fields == {
        "api@cl_invalid_value for accepted": (
            code, Phase.CALL, "clFlush", "CL_INVALID_VALUE", "CL_SUCCESS", section, False
        ),
        "api@rejected": (code, Phase.CALL, "clFinish", "", "CL_INVALID_COMMAND_QUEUE", section, True),
        "api@invalid crash": (crash, Phase.CALL, "clFinish", "CL_INVALID_VALUE", "", section, False),
        "api@later crash": (crash, None, "clFlush", "", "", section, False),
        "api@valid crash": (crash, None, "clFlush", "", "", section, True),
        "accepted": (FailureKind.CHECK, Phase.BUILD, "", "", "", "", False),
        "python@value": (FailureKind.WRONG_VALUE, Phase.CHECK, "", "8 (0x00000008)", "7 (0x00000007)", "", True),
        "python@overrun": (FailureKind.OUT_OF_BOUNDS_WRITE, Phase.CHECK, "", "", "", "", True),
        "python@build": build_error,
        "python@shared build": build_error,
        "python@build crash": (crash, Phase.BUILD, "", "", "", "", False),
        "python@launch crash": (crash, Phase.LAUNCH, "clEnqueueNDRangeKernel", "", "", "", True),
    }  # fmt: skip
    assert "nonsense" in details["python@build"].log


def test_mapping_of_a_null_buffer_that_succeeds_is_tracked():
    """A driver that accepts this invalid call must get a failure, and not cause an error."""
    entry, tracker = get_entry_points()["clEnqueueMapBuffer"], ResourceTracker()
    tracker.handle_return(SimpleNamespace(entry=entry, arguments=dict.fromkeys(entry.parameters), result=64, code=0))
    assert tracker._mappings == [(None, None, 64)]
