"""Creating and querying semaphores, and their lifetime (API 5.13)."""

from piglit_cl.api.bundled_tests.api._queues import get_context_and_foreign_device

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.spec.requirements import Requires
from piglit_cl.testing.devices import find_two_devices

from ._semaphores import (
    BINARY,
    CREATE,
    EXTENSION,
    SIGNAL,
    WAIT,
    check_payload,
    check_platform_list,
    create_semaphore,
    enqueue_operation,
    make_device_list,
    require_creation,
    run_operation,
)

REQUIRES = Requires(extensions=EXTENSION)

support = ApiTest("queries", requires=REQUIRES)
creation = ApiTest(CREATE, requires=REQUIRES)
info = ApiTest("clGetSemaphoreInfoKHR", requires=REQUIRES)
lifetime = ApiTest("clRetainSemaphoreKHR and clReleaseSemaphoreKHR", requires=REQUIRES)


@support.case("CL_DEVICE_SEMAPHORE_TYPES_KHR", spec=EXTENSION)
def check_device_types(cl):
    types = cl.get(cl.device, "CL_DEVICE_SEMAPHORE_TYPES_KHR")
    cl.check(CL.SEMAPHORE_TYPE_BINARY_KHR in types, f"the types {types} lack CL_SEMAPHORE_TYPE_BINARY_KHR")


support.add(
    "CL_PLATFORM_SEMAPHORE_TYPES_KHR",
    lambda cl: check_platform_list(cl, "SEMAPHORE_TYPES_KHR", EXTENSION),
    spec=EXTENSION,
)


@call(CREATE)
def create_binary_semaphore(cl):
    require_creation(cl)
    return {"context": cl.context, "sema_props": [*BINARY, 0]}


rules.basics(creation, create_binary_semaphore)
creation.refuses(create_binary_semaphore, CL.INVALID_VALUE, "NULL sema_props", sema_props=None)
creation.refuses(create_binary_semaphore, CL.INVALID_VALUE, "empty sema_props", sema_props=[0])
creation.refuses(
    create_binary_semaphore,
    CL.INVALID_VALUE,
    "a device list without a type",
    sema_props=lambda cl, _: [*make_device_list(cl, cl.device), 0],
)
for name, properties in {
    "an unknown name": [*BINARY, rules.INVALID_ENUM, 1, 0],
    "an unknown type": [CL.SEMAPHORE_TYPE_KHR, rules.INVALID_ENUM, 0],
}.items():
    # Earlier texts name both codes, and the Khronos CTS accepts both.
    creation.refuses(create_binary_semaphore, [CL.INVALID_PROPERTY, CL.INVALID_VALUE], name, sema_props=properties)
creation.refuses(create_binary_semaphore, CL.INVALID_PROPERTY, "the type twice", sema_props=[*BINARY, *BINARY, 0])
creation.refuses(
    create_binary_semaphore,
    CL.INVALID_PROPERTY,
    "the device list twice",
    sema_props=lambda cl, _: [*BINARY, *make_device_list(cl, cl.device) * 2, 0],
)
creation.refuses(
    create_binary_semaphore,
    [CL.INVALID_DEVICE, CL.INVALID_PROPERTY],
    "an empty device list",
    sema_props=lambda cl, _: [*BINARY, *make_device_list(cl), 0],
)


@creation.case("CL_INVALID_DEVICE for a device outside the context")
def check_foreign_device(cl):
    require_creation(cl)
    context, device = get_context_and_foreign_device(cl)
    cl.expect(CL.INVALID_DEVICE, CREATE, context, [*BINARY, *make_device_list(cl, device), 0])


@creation.case("CL_INVALID_DEVICE for two devices")
def check_two_devices(cl):
    cl.require_revision(EXTENSION, "1.0.0")
    devices = find_two_devices(cl)
    properties = [*BINARY, *make_device_list(cl, *devices), 0]
    cl.expect(CL.INVALID_DEVICE, CREATE, cl.clCreateContext(None, 2, devices), properties)


@creation.case("CL_INVALID_PROPERTY for a context of two devices without a device list")
def check_missing_device_list(cl):
    cl.require_revision(EXTENSION, "1.0.0")
    cl.expect(CL.INVALID_PROPERTY, CREATE, cl.clCreateContext(None, 2, find_two_devices(cl)), [*BINARY, 0])


@creation.case("makes a working semaphore for a listed device")
def check_listed_device(cl):
    semaphore = create_semaphore(cl, *make_device_list(cl, cl.device))
    run_operation(cl, SIGNAL, semaphore)
    event = enqueue_operation(cl, WAIT, cl.queue, semaphore)
    cl.wait_for_events(event)
    cl.check_equal(cl.get_event_status(event), CL.COMPLETE, "the status of the wait")


@call("clGetSemaphoreInfoKHR")
def get_info(cl):
    return {"sema_object": create_semaphore(cl), "param_name": CL.SEMAPHORE_CONTEXT_KHR}


rules.info(info, get_info)
for query, get_expected in {
    "CL_SEMAPHORE_CONTEXT_KHR": lambda cl: cl.context,
    "CL_SEMAPHORE_TYPE_KHR": lambda cl: CL.SEMAPHORE_TYPE_BINARY_KHR,
    "CL_SEMAPHORE_REFERENCE_COUNT_KHR": lambda cl: 1,
    "CL_SEMAPHORE_PAYLOAD_KHR": lambda cl: 0,
}.items():

    @info.case(query)
    def check_query(cl, query=query, get_expected=get_expected):
        cl.check_equal(cl.get(create_semaphore(cl), query), get_expected(cl), query)


for name, make_properties in {
    "the type": lambda cl: [*BINARY, 0],
    "the type and a device list": lambda cl: [*BINARY, *make_device_list(cl, cl.device), 0],
    "a device list and the type": lambda cl: [*make_device_list(cl, cl.device), *BINARY, 0],
}.items():

    @info.case(f"CL_SEMAPHORE_PROPERTIES_KHR for {name}")
    def check_properties(cl, make_properties=make_properties):
        properties = make_properties(cl)
        semaphore = cl.call_checked(CREATE, **create_binary_semaphore.make_arguments(cl, {"sema_props": properties}))
        cl.check_equal(cl.get(semaphore, "CL_SEMAPHORE_PROPERTIES_KHR"), properties, "CL_SEMAPHORE_PROPERTIES_KHR")


def check_device_list(cl, semaphore, device):
    cl.require_revision(EXTENSION, "0.9.1")
    cl.check_equal(cl.get(semaphore, "CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR"), [device], "the device list")


info.add(
    "CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR without a list",
    lambda cl: check_device_list(cl, create_semaphore(cl), cl.device),
)
info.add(
    "CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR with a list",
    lambda cl: check_device_list(cl, create_semaphore(cl, *make_device_list(cl, cl.device)), cl.device),
)


@info.case("CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR in a context of two devices")
def check_device_list_of_two(cl):
    devices = find_two_devices(cl)
    context = cl.clCreateContext(None, 2, devices[::-1])
    check_device_list(cl, create_semaphore(cl, *make_device_list(cl, devices[0]), context=context), devices[0])


@info.case("CL_SEMAPHORE_PAYLOAD_KHR after a signal and after a wait")
def check_payload_changes(cl):
    semaphore, other = create_semaphore(cl), create_semaphore(cl)
    run_operation(cl, SIGNAL, semaphore)
    check_payload(cl, semaphore, 1, "after a signal")
    check_payload(cl, other, 0, "of another semaphore")
    run_operation(cl, WAIT, semaphore)
    check_payload(cl, semaphore, 0, "after a wait")


rules.reference_counting(lifetime, "SemaphoreKHR", create_semaphore, "CL_SEMAPHORE_REFERENCE_COUNT_KHR")


@lifetime.case("enqueued commands outlive the last release")
def check_release_while_pending(cl):
    semaphore, queue, blocking_event = create_semaphore(cl), cl.queue, cl.user_event()

    def enqueue_and_release():
        cl.enqueue(SIGNAL, queue, 1, [semaphore], wait_for=[blocking_event])
        event = cl.enqueue(WAIT, queue, 1, [semaphore])
        cl.clReleaseSemaphoreKHR(semaphore)
        return event

    event = cl.run_while_blocked(blocking_event, enqueue_and_release, [queue], lambda event: None, may_block=True)
    cl.wait_for_events(event)
    cl.check_equal(cl.get_event_status(event), CL.COMPLETE, "the status of the wait")
