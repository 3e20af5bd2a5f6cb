"""Creating, finalizing and querying command buffers, and their lifetime (API 5.17)."""

from functools import partial

from piglit_cl.api.bundled_tests.api._queues import UNKNOWN_BIT

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.spec.requirements import Requires

from ._command_buffers import (
    CAPABILITY_OUT_OF_ORDER,
    CREATE,
    EXTENSION,
    MULTI_DEVICE,
    STATE_PENDING,
    Accumulator,
    CommandBuffer,
    CopyChain,
    create_queue,
    get_capabilities,
    get_required_properties,
    get_state,
    get_supported_properties,
    has_pending_state,
)

REQUIRES = Requires(extensions=EXTENSION)
FLAGS, SIMULTANEOUS_USE = CL.COMMAND_BUFFER_FLAGS_KHR, CL.COMMAND_BUFFER_SIMULTANEOUS_USE_KHR
EXECUTABLE = CL.COMMAND_BUFFER_STATE_EXECUTABLE_KHR

support = ApiTest("queries", requires=REQUIRES)
creation = ApiTest(CREATE, requires=REQUIRES)
finalization = ApiTest("clFinalizeCommandBufferKHR", requires=REQUIRES)
info = ApiTest("clGetCommandBufferInfoKHR", requires=REQUIRES)
lifetime = ApiTest("clRetainCommandBufferKHR and clReleaseCommandBufferKHR", requires=REQUIRES)


@support.case("CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR", spec=EXTENSION)
def check_capabilities(cl):
    names = ("KERNEL_PRINTF", "DEVICE_SIDE_ENQUEUE", "SIMULTANEOUS_USE", "MULTIPLE_QUEUE")
    known_bits = sum(getattr(CL, f"COMMAND_BUFFER_CAPABILITY_{name}_KHR") for name in names) | CAPABILITY_OUT_OF_ORDER
    cl.check_equal(get_capabilities(cl) & ~known_bits, 0, "the undefined bits")


@support.case("CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR", spec=EXTENSION)
def check_required_properties(cl):
    unsupported = get_required_properties(cl) & ~cl.get(cl.device, "CL_DEVICE_QUEUE_PROPERTIES")
    cl.check_equal(unsupported, 0, "the required properties that no queue can have")


@support.case("CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR", spec=EXTENSION)
def check_supported_properties(cl):
    cl.require_revision(EXTENSION, "0.9.6")
    missing = (CL.QUEUE_PROFILING_ENABLE | get_required_properties(cl)) & ~get_supported_properties(cl)
    cl.check_equal(missing, 0, "the mandatory and required properties that are not supported")


@call(CREATE)
def create_command_buffer(cl):
    return {"num_queues": 1, "queues": [create_queue(cl)]}


rules.basics(creation, create_command_buffer)
creation.refuses(create_command_buffer, CL.INVALID_COMMAND_QUEUE, "a NULL queue", queues=[None])
creation.refuses(create_command_buffer, CL.INVALID_VALUE, "a count of 0", num_queues=0)
creation.refuses(create_command_buffer, CL.INVALID_VALUE, "NULL queues", queues=None)
creation.refuses(create_command_buffer, CL.INVALID_VALUE, "an unknown property", properties=[rules.INVALID_ENUM, 0, 0])
creation.refuses(create_command_buffer, CL.INVALID_VALUE, "an unknown flag", properties=[FLAGS, UNKNOWN_BIT, 0])
creation.refuses(create_command_buffer, CL.INVALID_VALUE, "the flags twice", properties=[FLAGS, 0, FLAGS, 0, 0])


@creation.case("CL_INVALID_VALUE for two queues")
def check_two_queues(cl):
    if MULTI_DEVICE in cl.info.extensions:
        cl.skip(f"the device has {MULTI_DEVICE}")
    cl.expect(CL.INVALID_VALUE, CREATE, 2, [create_queue(cl), create_queue(cl)])


@creation.case("takes simultaneous use only with the capability")
def check_simultaneous_use_flag(cl):
    # From revision 0.9.8 the flag belongs to cl_khr_command_buffer_mutable_dispatch, and is otherwise not valid.
    codes = [CL.INVALID_PROPERTY] + [CL.INVALID_VALUE] * (not has_pending_state(cl))
    is_supported = get_capabilities(cl) & CL.COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR
    cl.expect(
        CL.SUCCESS if is_supported else codes,
        CREATE,
        **create_command_buffer.make_arguments(cl),
        properties=[FLAGS, SIMULTANEOUS_USE, 0],
    )


@call("clFinalizeCommandBufferKHR")
def finalize_command_buffer(cl):
    return {"command_buffer": CopyChain(cl, 1).record_stages(CommandBuffer(cl))}


rules.basics(finalization, finalize_command_buffer)


@finalization.case("CL_INVALID_OPERATION for a finalized command buffer")
def check_second_finalization(cl):
    cl.require_revision(EXTENSION, "0.9.1")
    cl.expect(
        CL.INVALID_OPERATION,
        finalize_command_buffer.name,
        finalize_command_buffer.make_arguments(cl)["command_buffer"].finalize(),
    )


@call("clGetCommandBufferInfoKHR")
def get_info(cl):
    return {"command_buffer": CommandBuffer(cl), "param_name": CL.COMMAND_BUFFER_NUM_QUEUES_KHR}


rules.info(info, get_info)
for query, since, get_expected in (
    ("CL_COMMAND_BUFFER_NUM_QUEUES_KHR", "0.9.0", lambda cl, queue: 1),
    ("CL_COMMAND_BUFFER_QUEUES_KHR", "0.9.0", lambda cl, queue: [queue]),
    ("CL_COMMAND_BUFFER_CONTEXT_KHR", "0.9.2", lambda cl, queue: cl.context),
    ("CL_COMMAND_BUFFER_STATE_KHR", "0.9.0", lambda cl, queue: CL.COMMAND_BUFFER_STATE_RECORDING_KHR),
):

    @info.case(query)
    def check_query(cl, query=query, since=since, get_expected=get_expected):
        cl.require_revision(EXTENSION, since)
        command_buffer = CommandBuffer(cl)
        cl.check_equal(cl.get(command_buffer, query), get_expected(cl, command_buffer.queue), query)


for name, properties in (("NULL", None), ("an empty list", [0]), ("flags", [FLAGS, 0, 0])):

    @info.case(f"CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR for {name}")
    def check_properties(cl, properties=properties):
        command_buffer = cl.call_checked(CREATE, **create_command_buffer.make_arguments(cl), properties=properties)
        actual = cl.get(command_buffer, "CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR")
        if properties or actual:
            cl.check_equal(str(actual), str(properties or [0]), "CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR")


@info.case("CL_COMMAND_BUFFER_STATE_KHR before, during and after a run")
def check_states(cl):
    command_buffer, blocking_event = CopyChain(cl, 1).record_stages(CommandBuffer(cl)).finalize(), cl.user_event()
    cl.check_equal(get_state(cl, command_buffer), EXECUTABLE, "the state after finalization")
    event = command_buffer.enqueue(wait_for=[blocking_event])
    expected = STATE_PENDING if has_pending_state(cl) else EXECUTABLE
    cl.check_equal(get_state(cl, command_buffer), expected, "the state while it is enqueued")
    cl.clSetUserEventStatus(blocking_event, CL.COMPLETE)
    cl.wait_for_events(event)
    cl.wait_until(lambda: get_state(cl, command_buffer) == EXECUTABLE)
    cl.check_equal(get_state(cl, command_buffer), EXECUTABLE, "the state after the run")


rules.reference_counting(
    lifetime, "CommandBufferKHR", lambda cl: CommandBuffer(cl).int_ptr, "CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR"
)


@lifetime.case("an enqueued command buffer outlives its last release")
def check_release_while_enqueued(cl):
    chain, blocking_event = CopyChain(cl, 2), cl.user_event()
    command_buffer = chain.record_stages(CommandBuffer(cl)).finalize()
    event = command_buffer.enqueue(wait_for=[blocking_event])
    cl.promptly(partial(cl.clReleaseCommandBufferKHR, command_buffer))
    cl.clSetUserEventStatus(blocking_event, CL.COMPLETE)
    cl.wait_for_events(event)
    chain.check_output()


@lifetime.case("keeps its buffers until it is released")
def check_buffers_retained(cl):
    chain, callback = CopyChain(cl, 2), cl.callback("pp")
    command_buffer = chain.record_stages(CommandBuffer(cl)).finalize()
    cl.clSetMemObjectDestructorCallback(chain.buffers[1], callback)
    cl.clReleaseMemObject(chain.buffers[1])
    cl.check_equal(len(callback.collect_calls(0)), 0, "the number of destructor calls before the release")
    command_buffer.run()
    chain.check_output()


@lifetime.case("keeps its queue and kernels")
def check_queue_and_kernel_retained(cl):
    accumulator, command_buffer = Accumulator(cl), CommandBuffer(cl)
    kernel = accumulator.create_kernel(1, 10)
    command_buffer.record_task(kernel)
    command_buffer.finalize()
    cl.clReleaseKernel(kernel)
    cl.clReleaseCommandQueue(command_buffer.queue)
    command_buffer.run()
    accumulator.update_model(1, 10)
    accumulator.check_content()
