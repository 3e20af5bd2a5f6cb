"""External memory, as far as it can be used without a handle: OpenCL cannot export one (API 5.5.1)."""

from functools import partial

from piglit_cl.api.bundled_tests.extensions.cl_khr_semaphore._semaphores import check_platform_list

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.spec.requirements import Requires
from piglit_cl.testing.devices import list_all_devices

EXTENSION = "cl_khr_external_memory"
REQUIRES = Requires(extensions=EXTENSION)
HANDLE_TYPES = "EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR"
#: The name of the device list before revision 0.9.2, which cl.xml no longer has.
DEVICE_HANDLE_LIST_KHR = 0x2051

support = ApiTest("queries", requires=REQUIRES)
creation = ApiTest("clCreateBufferWithProperties", requires=REQUIRES)


@support.case(f"CL_DEVICE_{HANDLE_TYPES}", spec=EXTENSION)
def check_device_types(cl):
    handle_types = cl.get(cl.device, f"CL_DEVICE_{HANDLE_TYPES}")
    cl.check(handle_types or len(list_all_devices(cl)) > 1, "the platform's only device has no handle type")


support.add(
    f"CL_PLATFORM_{HANDLE_TYPES}",
    partial(check_platform_list, suffix=HANDLE_TYPES, extension=EXTENSION),
    spec=EXTENSION,
)


@support.case("CL_DEVICE_EXTERNAL_MEMORY_IMPORT_ASSUME_LINEAR_IMAGES_HANDLE_TYPES_KHR", spec=EXTENSION)
def check_linear_types(cl):
    cl.require_revision(EXTENSION, "0.9.3")
    linear_types = cl.get(cl.device, "CL_DEVICE_EXTERNAL_MEMORY_IMPORT_ASSUME_LINEAR_IMAGES_HANDLE_TYPES_KHR")
    extra_types = set(linear_types) - set(cl.get(cl.device, f"CL_DEVICE_{HANDLE_TYPES}"))
    cl.check(not extra_types, f"the types {sorted(extra_types)} are not importable")


@creation.case("CL_INVALID_PROPERTY for a device list without a handle", spec=EXTENSION)
def check_device_list_alone(cl):
    cl.require_revision(EXTENSION, "0.9.1")
    name = CL.MEM_DEVICE_HANDLE_LIST_KHR if cl.get_revision(EXTENSION) >= (0, 9, 2) else DEVICE_HANDLE_LIST_KHR
    properties = [name, cl.device, CL.MEM_DEVICE_HANDLE_LIST_END_KHR, 0]
    cl.expect(CL.INVALID_PROPERTY, "clCreateBufferWithProperties", cl.context, properties, 0, 64)


def make_empty_arguments(cl):
    cl.require_revision(EXTENSION, "1.0.0")
    return {"command_queue": cl.queue}


def check_failed_event(empty, cl):
    args = empty.make_arguments(cl) | {"num_events_in_wait_list": 1, "event_wait_list": [cl.create_failed_event()]}
    cl.promptly(partial(cl.expect, CL.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, empty.name, **args))


def create_command_test(name, command_type):
    """The valid call has an empty list, which provisional revisions do not define."""
    test, empty = ApiTest(name, requires=REQUIRES), call(name)(make_empty_arguments)
    rules.command(test, empty, command_type)
    test.add("CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST for a failed event", partial(check_failed_event, empty))
    ordinary = call(name)(lambda cl: {"command_queue": cl.queue, "num_mem_objects": 1, "mem_objects": [cl.buffer(64)]})
    test.refuses(ordinary, CL.INVALID_MEM_OBJECT, "a buffer that was not imported")
    test.refuses(ordinary, CL.INVALID_MEM_OBJECT, "a NULL memory object", mem_objects=[None])
    test.refuses(ordinary, CL.INVALID_VALUE, "a count without a list", mem_objects=None)
    test.refuses(ordinary, CL.INVALID_VALUE, "a list without a count", num_mem_objects=0)
    return test


acquiring = create_command_test("clEnqueueAcquireExternalMemObjectsKHR", CL.COMMAND_ACQUIRE_EXTERNAL_MEM_OBJECTS_KHR)
releasing = create_command_test("clEnqueueReleaseExternalMemObjectsKHR", CL.COMMAND_RELEASE_EXTERNAL_MEM_OBJECTS_KHR)
