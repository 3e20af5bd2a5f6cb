"""Recording and querying mutable launches (API 5.17)."""

from functools import partial

from piglit_cl.api.bundled_tests.api._kernel import create_add_kernel
from piglit_cl.api.bundled_tests.api._queues import UNKNOWN_BIT
from piglit_cl.api.bundled_tests.extensions.cl_khr_command_buffer._command_buffers import LAUNCH, MUTABLE_DISPATCH

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.spec.requirements import Requires

from ._dispatch import FIELDS, TracedDispatch, create_finalized_trace, create_mutable_buffer, get_capabilities

REQUIRES = Requires(extensions=MUTABLE_DISPATCH)
UPDATABLE_FIELDS = CL.MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR
NO_ADDITIONAL_GROUPS = CL.MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR
SIZES = {"global_work_offset": [1, 2], "global_work_size": [8, 3], "local_work_size": [1, 1]}

support = ApiTest("queries", requires=REQUIRES)
recording = ApiTest(LAUNCH, requires=REQUIRES)
info = ApiTest("clGetMutableCommandInfoKHR", requires=REQUIRES)
case = partial(recording.case, spec=MUTABLE_DISPATCH)


@support.case("CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR", spec=MUTABLE_DISPATCH)
def check_capabilities(cl):
    cl.check_equal(get_capabilities(cl) & ~sum(FIELDS.values()), 0, "the undefined bits")


@call(LAUNCH)
def record_launch(cl):
    kernel, _ = create_add_kernel(cl)
    return {"command_buffer": create_mutable_buffer(cl), "kernel": kernel, "work_dim": 1, "global_work_size": [1]}


def create_asserting_buffer(cl, args=None):
    return create_mutable_buffer(cl, properties=[CL.COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR, NO_ADDITIONAL_GROUPS])


ASSERTION = [CL.MUTABLE_DISPATCH_ASSERTS_KHR, NO_ADDITIONAL_GROUPS, 0]
recording.refuses(record_launch, CL.INVALID_VALUE, "a command's assertion without a local size", properties=ASSERTION)
recording.refuses(
    record_launch,
    CL.INVALID_VALUE,
    "a command buffer's assertion without a local size",
    command_buffer=create_asserting_buffer,
)
recording.refuses(
    record_launch,
    [CL.INVALID_VALUE, CL.INVALID_OPERATION],
    "an unknown field",
    properties=[UPDATABLE_FIELDS, UNKNOWN_BIT, 0],
)


@case("takes each updatable field only with its capability")
def check_fields(cl):
    for bit in FIELDS.values():
        code = CL.SUCCESS if get_capabilities(cl) & bit else CL.INVALID_OPERATION
        cl.expect(code, LAUNCH, **record_launch.make_arguments(cl), properties=[UPDATABLE_FIELDS, bit, 0])


for name, make_options in {
    "a command's": lambda cl: {"properties": ASSERTION},
    "a command buffer's": lambda cl: {"command_buffer": create_asserting_buffer(cl)},
}.items():

    @case(f"{name} assertion allows fewer work-groups")
    def check_fewer_groups(cl, make_options=make_options):
        dispatch = create_finalized_trace(cl, "GLOBAL_SIZE", **make_options(cl))
        dispatch.update(global_work_size=[3])
        dispatch.check_run()


@call("clGetMutableCommandInfoKHR")
def get_info(cl):
    return {"command": TracedDispatch(cl), "param_name": CL.MUTABLE_COMMAND_COMMAND_QUEUE_KHR}


rules.info(info, get_info)
for query, get_expected in {
    "CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR": lambda dispatch: dispatch.command_buffer.queue,
    "CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR": lambda dispatch: dispatch.command_buffer.int_ptr,
    "CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR": lambda dispatch: CL.COMMAND_NDRANGE_KERNEL,
    "CL_MUTABLE_DISPATCH_KERNEL_KHR": lambda dispatch: dispatch.kernel,
    "CL_MUTABLE_DISPATCH_DIMENSIONS_KHR": lambda dispatch: 2,
}.items():

    @info.case(query)
    def check_query(cl, query=query, get_expected=get_expected):
        dispatch = create_finalized_trace(cl, **SIZES)
        cl.check_equal(cl.get(dispatch, query), get_expected(dispatch), query)


def check_list(cl, dispatch, query, expected):
    cl.check_equal(str(cl.get(dispatch, query)), str(expected), query)


for name, properties in (("NULL", None), ("the updatable fields", [UPDATABLE_FIELDS, 0, 0])):

    @info.case(f"CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR for {name}")
    def check_properties(cl, properties=properties):
        dispatch = create_finalized_trace(cl, properties=properties)
        check_list(cl, dispatch, "CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR", properties or [])


for parameter, field, new_value in (
    ("global_work_offset", "GLOBAL_OFFSET", [4, 9]),
    ("global_work_size", "GLOBAL_SIZE", [10, 6]),
    ("local_work_size", "LOCAL_SIZE", [2, 1]),
):
    query = f"CL_MUTABLE_DISPATCH_{parameter.upper()}_KHR"

    @info.case(f"{query} before and after an update")
    def check_sizes(cl, parameter=parameter, field=field, new_value=new_value, query=query):
        dispatch = create_finalized_trace(cl, **SIZES)
        check_list(cl, dispatch, query, SIZES[parameter])
        if get_capabilities(cl) & FIELDS[field] and cl.limits.max_work_group_size > 1:
            dispatch.update(**{parameter: new_value})
            check_list(cl, dispatch, query, new_value)

    if parameter != "global_work_size":

        @info.case(f"{query} is 0 for NULL")
        def check_unset_sizes(cl, parameter=parameter, query=query):
            check_list(cl, create_finalized_trace(cl, **SIZES | {parameter: None}), query, [0, 0])
