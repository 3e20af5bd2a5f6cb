"""Command buffers on several queues, and their remapping (API 5.17)."""

from functools import partial

import numpy as np
from piglit_cl.api.bundled_tests.api._queues import PROFILING
from piglit_cl.api.bundled_tests.extensions.cl_khr_command_buffer._command_buffers import (
    CREATE,
    ENQUEUE,
    MULTI_DEVICE,
    MUTABLE_DISPATCH,
    CommandBuffer,
    CopyChain,
    create_queue,
    get_capabilities,
    get_required_properties,
    get_state,
    require_capability,
)
from piglit_cl.api.bundled_tests.extensions.cl_khr_command_buffer_mutable_dispatch._dispatch import (
    create_finalized_trace,
)

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.spec.requirements import Requires
from piglit_cl.testing.devices import find_two_devices, list_all_devices

REQUIRES = Requires(extensions=MULTI_DEVICE)
REMAP, BARRIER = "clRemapCommandBufferKHR", "clCommandBarrierWithWaitListKHR"
UNIVERSAL_SYNC = CL.COMMAND_BUFFER_PLATFORM_UNIVERSAL_SYNC_KHR
REMAP_QUEUES, AUTOMATIC_REMAP = (
    CL.COMMAND_BUFFER_PLATFORM_REMAP_QUEUES_KHR,
    CL.COMMAND_BUFFER_PLATFORM_AUTOMATIC_REMAP_KHR,
)
STAGE_COUNT = 8

support = ApiTest("queries", requires=REQUIRES)
creation = ApiTest(CREATE, requires=REQUIRES)
remapping = ApiTest(REMAP, requires=REQUIRES)
case = partial(creation.case, spec=MULTI_DEVICE)


def get_platform_capabilities(cl):
    return cl.get(cl.platform, "CL_PLATFORM_COMMAND_BUFFER_CAPABILITIES_KHR")


def get_sync_devices(cl):
    return cl.get(cl.device, "CL_DEVICE_COMMAND_BUFFER_SYNC_DEVICES_KHR")


@support.case("CL_PLATFORM_COMMAND_BUFFER_CAPABILITIES_KHR", spec=MULTI_DEVICE)
def check_platform_capabilities(cl):
    bits = get_platform_capabilities(cl)
    cl.check_equal(bits & ~(UNIVERSAL_SYNC | REMAP_QUEUES | AUTOMATIC_REMAP), 0, "the undefined bits")
    cl.check(bits & REMAP_QUEUES or not bits & AUTOMATIC_REMAP, "automatic remapping is reported without remapping")


@support.case("CL_DEVICE_COMMAND_BUFFER_SYNC_DEVICES_KHR", spec=MULTI_DEVICE)
def check_sync_devices(cl):
    devices = get_sync_devices(cl)
    cl.check_equal(cl.get(cl.device, "CL_DEVICE_COMMAND_BUFFER_NUM_SYNC_DEVICES_KHR"), len(devices), "their number")
    cl.check(set(devices) <= set(list_all_devices(cl)), "the list has a handle that is not a root device")


def create_two_queues(cl, properties=0):
    require_capability(cl, "MULTIPLE_QUEUE")
    if not (get_platform_capabilities(cl) & UNIVERSAL_SYNC or cl.device in get_sync_devices(cl)):
        cl.skip("the device cannot synchronize with itself")
    return [create_queue(cl, properties), create_queue(cl, properties)]


def record_alternating_chain(cl, queues):
    """Return a chain whose stages alternate between `queues`, and its command buffer, which is not finalized."""
    chain, command_buffer, sync_points = CopyChain(cl, STAGE_COUNT), CommandBuffer(cl, *queues), []
    for index in range(STAGE_COUNT):
        sync_points = [
            chain.record_stage(command_buffer, index, *sync_points, command_queue=queues[index % len(queues)])
        ]
    return chain, command_buffer


def check_runs(chain, command_buffer, *queues):
    for _ in range(3):
        chain.replace_input()
        command_buffer.run(*queues)
        chain.check_output()


@case("CL_INCOMPATIBLE_COMMAND_QUEUE_KHR for two queues without the capability")
def check_missing_capability(cl):
    if get_capabilities(cl) & CL.COMMAND_BUFFER_CAPABILITY_MULTIPLE_QUEUE_KHR:
        cl.skip("the device has CL_COMMAND_BUFFER_CAPABILITY_MULTIPLE_QUEUE_KHR")
    cl.expect(CL.INCOMPATIBLE_COMMAND_QUEUE_KHR, CREATE, 2, [create_queue(cl), create_queue(cl)])


@case("CL_INVALID_CONTEXT for a second queue of another context")
def check_second_context(cl):
    cl.expect(CL.INVALID_CONTEXT, CREATE, 2, [create_two_queues(cl)[0], create_queue(cl.foreign)])


@case("CL_INVALID_COMMAND_QUEUE for a NULL second queue")
def check_null_queue(cl):
    cl.expect(CL.INVALID_COMMAND_QUEUE, CREATE, 2, [create_two_queues(cl)[0], None])


@case("takes device-side synchronization only if the device lists itself")
def check_device_side_sync(cl):
    code = CL.SUCCESS if cl.device in get_sync_devices(cl) else CL.INCOMPATIBLE_COMMAND_QUEUE_KHR
    properties = [CL.COMMAND_BUFFER_FLAGS_KHR, CL.COMMAND_BUFFER_DEVICE_SIDE_SYNC_KHR, 0]
    cl.expect(code, CREATE, 2, create_two_queues(cl), properties)


@case("reports its two queues")
def check_queue_queries(cl):
    command_buffer = CommandBuffer(cl, *create_two_queues(cl))
    cl.check_equal(cl.get(command_buffer, "CL_COMMAND_BUFFER_NUM_QUEUES_KHR"), 2, "the number of queues")
    cl.check(cl.get(command_buffer, "CL_COMMAND_BUFFER_QUEUES_KHR") == command_buffer.queues, "the queues differ")


@case("CL_INVALID_COMMAND_QUEUE for a command without a queue")
def check_command_without_queue(cl):
    cl.expect(CL.INVALID_COMMAND_QUEUE, BARRIER, CommandBuffer(cl, *create_two_queues(cl)))


@case("CL_INVALID_VALUE for one substitute queue in place of two")
def check_queue_count(cl):
    _, command_buffer = record_alternating_chain(cl, create_two_queues(cl))
    cl.expect(CL.INVALID_VALUE, ENQUEUE, 1, command_buffer.queues, command_buffer.finalize())


@case("sync points order the commands of two queues")
def check_two_queues(cl):
    chain, command_buffer = record_alternating_chain(cl, create_two_queues(cl))
    check_runs(chain, command_buffer.finalize())


@case("runs in two substitute queues")
def check_substitute_queues(cl):
    chain, command_buffer = record_alternating_chain(cl, create_two_queues(cl))
    check_runs(chain, command_buffer.finalize(), *create_two_queues(cl))


@case("has ascending profiling stamps for two queues")
def check_profiling(cl):
    _, command_buffer = record_alternating_chain(cl, create_two_queues(cl, PROFILING))
    event = command_buffer.finalize().enqueue()
    cl.wait_for_events(event)
    stamps = [cl.get(event, f"CL_PROFILING_COMMAND_{name}") for name in ("QUEUED", "SUBMIT", "START", "END")]
    cl.check(stamps == sorted(stamps), f"the stamps do not ascend:\n{stamps}")


@case("sync points order the commands of two devices")
def check_two_devices(cl):
    if not get_platform_capabilities(cl) & UNIVERSAL_SYNC:
        cl.skip("needs CL_COMMAND_BUFFER_PLATFORM_UNIVERSAL_SYNC_KHR")
    devices, data, actual = find_two_devices(cl), cl.data(4096), cl.make_poisoned_array(4096)
    if MULTI_DEVICE not in cl.get(devices[1], "CL_DEVICE_EXTENSIONS").split():
        cl.skip(f"the second device lacks {MULTI_DEVICE}")
    context = cl.clCreateContext(None, 2, devices)
    queues = [cl.clCreateCommandQueue(context, device, get_required_properties(cl)) for device in devices]
    buffers = [cl.clCreateBuffer(context, CL.MEM_COPY_HOST_PTR, data.size, each) for each in (data, actual, actual)]
    command_buffer = CommandBuffer(cl, *queues)
    sync_point = command_buffer.record_copy(*buffers[:2], data.size, command_queue=queues[0])
    command_buffer.record_copy(*buffers[1:], data.size, sync_point, command_queue=queues[1])
    command_buffer.finalize().run()
    cl.check_equal(cl.read(buffers[2], queue=queues[1]), data, "the last buffer")


def require_remapping(cl, bit=REMAP_QUEUES):
    if not get_platform_capabilities(cl) & bit:
        cl.skip(f"needs the platform's command buffer capability {bit:#x}")


def make_remap_arguments(cl):
    _, command_buffer = record_alternating_chain(cl, [create_queue(cl)])
    return {"command_buffer": command_buffer.finalize(), "num_queues": 1, "queues": [create_queue(cl)]}


@call(REMAP)
def remap_command_buffer(cl):
    require_remapping(cl)
    return make_remap_arguments(cl)


def create_remapped(cl, command_buffer, queues, automatic=False, **handles):
    return CommandBuffer(
        cl, *queues, handle=cl.call_checked(REMAP, command_buffer, automatic, len(queues), queues, **handles)
    )


rules.basics(remapping, remap_command_buffer, foreign=["queues"])
remapping.refuses(remap_command_buffer, CL.INVALID_VALUE, "a count of 0", num_queues=0)
remapping.refuses(remap_command_buffer, CL.INVALID_VALUE, "NULL queues", queues=None)
remapping.refuses(
    remap_command_buffer,
    CL.INVALID_VALUE,
    "two queues in place of one",
    num_queues=2,
    queues=lambda cl, _: create_two_queues(cl),
)
remapping.refuses(remap_command_buffer, CL.INVALID_COMMAND_QUEUE, "a NULL queue", queues=[None])
for name, changes in {
    "a count without handles": {"num_handles": 1, "handles_ret": [None]},
    "handles without a count": {"handles": [None]},
    "handles_ret without a count": {"handles_ret": [None]},
    "a NULL handle": {"num_handles": 1, "handles": [None], "handles_ret": [None]},
}.items():
    remapping.refuses(remap_command_buffer, CL.INVALID_VALUE, name, **changes)


@remapping.case("succeeds only with the platform's capabilities")
def check_capability_errors(cl):
    for automatic, bit in ((False, REMAP_QUEUES), (True, AUTOMATIC_REMAP)):
        code = CL.SUCCESS if get_platform_capabilities(cl) & bit else CL.INVALID_OPERATION
        cl.expect(code, REMAP, **make_remap_arguments(cl), automatic=automatic)


def check_remapped_chain(make_queues, automatic, cl):
    """The copy has the new queues, and outlives the original."""
    require_remapping(cl, AUTOMATIC_REMAP if automatic else REMAP_QUEUES)
    chain, original = record_alternating_chain(cl, make_queues(cl))
    remapped = create_remapped(cl, original.finalize(), make_queues(cl), automatic)
    cl.check_equal(get_state(cl, remapped), CL.COMMAND_BUFFER_STATE_EXECUTABLE_KHR, "the state of the copy")
    cl.check(cl.get(remapped, "CL_COMMAND_BUFFER_QUEUES_KHR") == remapped.queues, "the copy has other queues")
    check_runs(chain, original)
    cl.clReleaseCommandBufferKHR(original)
    check_runs(chain, remapped)


for name, make_queues in (("one queue", lambda cl: [create_queue(cl)]), ("two queues", create_two_queues)):
    remapping.add(f"copies the commands of {name}", partial(check_remapped_chain, make_queues, False))
    remapping.add(f"copies the commands of {name} automatically", partial(check_remapped_chain, make_queues, True))


@remapping.case("a copy in the recording state takes more commands")
def check_recording_state(cl):
    require_remapping(cl)
    chain, original = CopyChain(cl, 2), CommandBuffer(cl)
    chain.record_stage(original, 0)
    remapped = create_remapped(cl, original, [create_queue(cl)])
    cl.check_equal(get_state(cl, remapped), CL.COMMAND_BUFFER_STATE_RECORDING_KHR, "the state of the copy")
    remapped.record(BARRIER)
    chain.record_stage(remapped, 1)
    check_runs(chain, remapped.finalize())


@remapping.case("gives handles that update only the copy", extensions=MUTABLE_DISPATCH)
def check_handles(cl):
    require_remapping(cl)
    dispatch, handles = create_finalized_trace(cl, "ARGUMENTS"), np.zeros(1, np.uintp)
    original, original_value = dispatch.command_buffer, dispatch.value
    dispatch.command_buffer = create_remapped(
        cl, original, [create_queue(cl)], num_handles=1, handles=[dispatch], handles_ret=handles
    )
    cl.check(handles[0] not in (0, dispatch.int_ptr), "handles_ret has no new handle")
    dispatch.int_ptr = int(handles[0])
    dispatch.update(**dispatch.make_value_change(7))
    dispatch.check_run("the trace of the copy")
    dispatch.command_buffer, dispatch.value = original, original_value
    dispatch.check_run("the trace of the original")
