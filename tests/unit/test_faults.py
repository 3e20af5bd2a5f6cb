"""A seeded sample of injected bugs is caught, and the injector distinguishes a catch from a miss."""

import asyncio
import json
import subprocess
import sys

import pytest

from piglit_cl.core.paths import SUITE

sys.path.append(str(SUITE))  # `faults` is not installed.

from faults import kernel_bugs, spirv_bugs
from faults.api_hooks import get_injection_point
from faults.bug import KERNEL_KINDS, Bug, DeviceProperties
from faults.campaign import Campaign
from faults.injection import TRIGGERED
from faults.spirv_rewriter import parse_sites, rewrite_module
from piglit_cl.core.device import DeviceInfo
from piglit_cl.core.settings import Settings
from piglit_cl.executor.jobs import Job
from piglit_cl.framework.run_request import RunTest
from piglit_cl.opencl.spirv_tools import assemble_spirv
from piglit_cl.results.model import Outcome, Result, Status
from piglit_cl.spec.requirements import Requires

SAMPLED_KINDS = {"type", "width", "lane", "binade", "edge", "error", "dropped", "wait", "callback", "query"}
SWEEPS = "program@execute@builtin@"


@pytest.fixture
def run_injector(intel, tmp_path):
    def run_command(*args):
        results = tmp_path / "verdicts.jsonl"
        command = [sys.executable, "-m", "faults", "-j1", "--driver", intel, "--results", results, *args]
        process = subprocess.run(command, cwd=SUITE, capture_output=True, text=True, timeout=900)
        assert "Traceback" not in process.stderr
        return process, {
            trial_result["bug"]: trial_result for trial_result in map(json.loads, results.read_text().splitlines())
        }

    return run_command


def get_outcomes(trial_results):
    return {name: trial_result["outcome"] for name, trial_result in trial_results.items()}


def test_sample_is_caught(run_injector):
    process, trial_results = run_injector("--seed", "7", "--size", "30", *(f"--kind={kind}" for kind in SAMPLED_KINDS))
    assert {name.partition(":")[0] for name in trial_results} == SAMPLED_KINDS
    assert {
        name: trial_result
        for name, trial_result in trial_results.items()
        if trial_result["outcome"] not in ("caught", "masked")
    } == {}
    assert process.returncode == 0


def test_only_a_subtest_that_the_bug_fails_is_a_catch(run_injector):
    expected = {
        "lane:math/exp:float4:r:2": "caught",
        # One input of 2^32, which no sample contains. This shows that the rewriting alone fails no subtest.
        "edge:math/exp:float4:r:2:x=3f912345": "survived",
        # Intel's runtime fails this subtest already. The bug changes the failure's signature.
        "width:int/mad_sat:long:r:*": "caught",
        "edge:int/mad_sat:long:r:*:x=123456789abcdef": "masked",
    }
    process, trial_results = run_injector(*expected)
    assert get_outcomes(trial_results) == expected
    caught = trial_results["lane:math/exp:float4:r:2"]
    assert caught["subtest"].endswith("math@exp@float4")
    assert "lane 2" in caught["message"]
    assert (process.returncode, process.stdout.splitlines()[-1]) == (1, "caught 2 of 3 (66.7%); 1 more are masked")


def test_kernel_bug_fails_a_subtest_of_its_overload(run_injector):
    expected_subtests = {
        "atomic:atomic_fetch_max_explicit:ulong,local:signedness": "type ulong@fetch_max local",
        "barrier:barrier:flags:dropped_for_flags=global": "@barrier(clk_global_mem_fence)",
        "barrier:barrier:flags:dropped_in_loop": "loop",
        "image:write_imagef:image2d_t,write_only:rounds_toward_zero=R,UNORM_INT8": "image2d_t f cl_r cl_unorm_int8",
        "image:read_imagef:image2d_t,read_only,sampler,float:wrong_filter=normalised,REPEAT,LINEAR": "repeat linear",
        "collective:sub_group_scan_exclusive_max:int:wrong_identity": "sub_group_scan_exclusive_max int,",
    }
    process, trial_results = run_injector(*expected_subtests)
    assert (process.returncode, get_outcomes(trial_results)) == (0, dict.fromkeys(expected_subtests, "caught"))
    for name, subtest in expected_subtests.items():
        assert subtest in trial_results[name]["subtest"]
        assert "clBuildProgram" not in trial_results[name]["message"]


def test_spirv_extension_and_limit_bugs_fail_their_own_subtests(run_injector):
    expected_subtests = {
        "spirv:OpSMod:opcode=OpSRem:i16x3": "opsmod@short3",
        "extension:clCommandCopyBufferKHR:dropped:src_offset": "cl_khr_command_buffer@clcommandcopybufferkhr@",
        "extension:clEnqueueMemFillINTEL:halved:size": "@clenqueuememfillintel@",
        "limit:CL_DEVICE_MAX_PARAMETER_SIZE:any:at_limit:not_run": "limits@parameter size@",
    }
    process, trial_results = run_injector(*expected_subtests)
    assert (process.returncode, get_outcomes(trial_results)) == (0, dict.fromkeys(expected_subtests, "caught"))
    for name, subtest in expected_subtests.items():
        assert subtest in trial_results[name]["subtest"]


MODULE = """
    OpDecorate %converted FPRoundingMode RTZ
    %uint = OpTypeInt 32 0
    %float = OpTypeFloat 32
    %ulong = OpTypeInt 64 0
    %uint2 = OpTypeVector %uint 2
    %pair = OpUndef %uint2
    %a = OpUndef %uint
    %wide = OpUndef %ulong
    %b = OpCompositeExtract %uint %pair 1
    %narrow = OpSMod %uint %a %b
    %other = OpSMod %ulong %wide %wide
    %converted = OpConvertUToF %float %a
"""


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("OpSMod:opcode=OpSRem:i32", "OpSMod %uint", "OpSRem %uint"),
        ("OpSMod:operand=2,3:i32", "%a %b", "%b %b"),
        ("OpCompositeExtract:literal=3:i32,i32x2", "%pair 1", "%pair 0"),
        ("FPRoundingMode:RTZ=RTP:none", "RTZ", "RTP"),
    ],
)
def test_spirv_bug_changes_one_word_for_one_type(name, old, new):
    bug, module = Bug.parse_name(f"spirv:{name}"), parse_sites(assemble_spirv(MODULE, "spv1.0"))
    assert (bug.subject, bug.details[0]) in spirv_bugs.list_mutations()
    assert rewrite_module(module, bug) == assemble_spirv(MODULE.replace(old, new), "spv1.0")
    assert rewrite_module(module, Bug(bug.kind, bug.subject, (bug.details[0], "f64"))) is None


def test_second_bug_is_caught_only_by_a_changed_status_or_signature(run_injector):
    expected = {
        f"second:{SWEEPS}int@mad_sat@long:edge:int/mad_sat:long:r:*:x=0": "caught",
        f"second:{SWEEPS}int@mad_sat@long:edge:int/mad_sat:long:r:*:x=123456789abcdef": "survived",
        "second:api@clgetmemobjectinfo@cl_mem_host_ptr of a sub-buffer:code": "caught",
        "second:api@clcompileprogram@cl_invalid_device for a null device:signal": "caught",
    }
    process, trial_results = run_injector(*expected, f"second:{SWEEPS}int@mad_sat@int:width:int/mad_sat:int:r:*")
    assert get_outcomes(trial_results) == expected
    assert "excluded 1: the subtest does not fail on the clean driver" in process.stdout


def test_subtest_that_skips_on_the_clean_driver_can_catch_a_bug():
    """The subtest skips if the device has non-uniform work-groups, and fails if the device only denies them."""
    bug = Bug.parse_name("query:CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT:value")

    class FakePool:
        slot_count = 1

        async def run(self, job):
            is_enabled = getattr(job.request.test, "is_enabled", False)
            subtests = {"remainder": Outcome(Status.FAIL if is_enabled else Status.SKIP)}
            return Result(
                "api@launch",
                Outcome(Status.PASS),
                subtests,
                covered=[TRIGGERED, f"{get_injection_point(bug)}\tremainder"],
            )

    device = DeviceInfo(0, 0, "platform", "device", "CPU", "1", "OpenCL 3.0", (3, 0), (3, 0), ((3, 0),))
    properties = DeviceProperties(device, frozenset({"clGetDeviceInfo"}), {bug.subject: 1}, frozenset(), ())
    job = Job(RunTest("api@launch", Requires(), Settings(), test=None), {}, 1, False)
    trial_results = []
    asyncio.run(Campaign(properties, FakePool(), {"api@launch": job}).run_bugs([bug], trial_results.append, None))
    assert [(trial_result.outcome, trial_result.subtest) for trial_result in trial_results] == [
        ("caught", "api@launch@remainder")
    ]


@pytest.mark.parametrize("kind", KERNEL_KINDS)
def test_every_kernel_function_has_bugs(kind):
    functions = kernel_bugs.MODULES[kind].list_functions()
    assert functions
    assert [function for function in functions if not kernel_bugs.list_faults(kind, function)] == []


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("lane:math/exp:float5:r:2", "no bug is named"),
        ("width:math/native_sin:float4:r:*", "the specification sets no bound"),
        ("atomic:atomic_add:int,local:non_atomic", "no bug is named"),
        ("collective:work_group_reduce_mul:int:first_lane_omitted", "the device lacks the overload"),
        ("query:CL_DEVICE_NAME:value", "any result is valid"),
    ],
)
def test_unknown_or_unobservable_bug_is_rejected(run_injector, name, message):
    process, trial_results = run_injector(name)
    assert (process.returncode, trial_results) == (2, {})
    assert message in process.stderr


def test_query_bug_is_not_cached_between_jobs(cli):
    cli.env["PYTHONPATH"] = str(SUITE)
    profile = cli.profile("""
        from faults.bug import Bug
        from faults.injection import FaultInjectedTest, Injection
        from piglit_cl import python_test

        @python_test("limit")
        def check_limit(cl):
            cl.check(cl.limits.local_mem_size, "CL_DEVICE_LOCAL_MEM_SIZE is 0")

        injection = Injection(Bug.parse_name("query:CL_DEVICE_LOCAL_MEM_SIZE:value"))
        for name in ("1 control", "2 enabled", "3 control"):
            profile.tests[name] = FaultInjectedTest(check_limit, None, injection, "enabled" in name)
            profile.tests[name].shares_worker = False
    """)
    assert cli.run(profile, "-j1").statuses == {"1 control": "pass", "2 enabled": "fail", "3 control": "pass"}


def test_wrong_memory_type_fails_only_tests_that_query_it(cli):
    cli.env["PYTHONPATH"] = str(SUITE)
    profile = cli.profile("""
        from faults.bug import Bug
        from faults.injection import FaultInjectedTest, Injection
        from piglit_cl.planning.loader import load_profile, resolve_source_path
        selected = ("api@clgetmemobjectinfo", "program@execute@image-nearest", "program@execute@builtin@math@floor")
        for entry in load_profile(resolve_source_path("all")).list_entries():
            if entry.name in selected:
                injection = Injection(Bug.parse_name("query:CL_MEM_TYPE:value"))
                profile.tests[entry.name.rpartition("@")[2]] = FaultInjectedTest(entry.test, None, injection, True)
    """)
    statuses = {name: result.status.value for name, result in cli.run(profile).run.results.items()}
    assert statuses == {"clgetmemobjectinfo": "fail", "image-nearest": "pass", "floor": "pass"}
