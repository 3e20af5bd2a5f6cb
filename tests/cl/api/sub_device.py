"""Partitioning a device, and the references to devices."""

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.opencl.tracing import get_tracer
from piglit_cl.spec import get_error_name
from piglit_cl.testing.calls import PossibleMemoryCorruption
from piglit_cl.testing.devices import create_sub_devices, list_all_devices
from piglit_cl.testing.host_memory import make_poisoned_values

from ._context import check_context_usable, make_context_properties
from ._device import check_same_items, query_device
from ._device_flags import AFFINITY_DOMAINS, PARTITION_TYPES

EQUALLY, BY_COUNTS, BY_DOMAIN = (getattr(CL, f"DEVICE_PARTITION_{name}") for name in PARTITION_TYPES)
DOMAIN_BITS = {name: getattr(CL, f"DEVICE_AFFINITY_DOMAIN_{name}") for name in AFFINITY_DOMAINS.split()}
DOMAIN_NAMES = {bit: name for name, bit in DOMAIN_BITS.items()}
NEXT_PARTITIONABLE = DOMAIN_BITS["NEXT_PARTITIONABLE"]
SOURCE = "kernel void scale(global uint *out, uint factor) { out[get_global_id(0)] = factor * get_global_id(0); }"


def get_unit_count(cl, device=None):
    return cl.get(device or cl.device, "CL_DEVICE_MAX_COMPUTE_UNITS")


def supports_partition(cl, partition_type, device=None):
    return partition_type in cl.get(device or cl.device, "CL_DEVICE_PARTITION_PROPERTIES")


def make_partition_properties(cl, partition_type, *values):
    """Return a property list. Skip if the device lacks `partition_type`."""
    if not supports_partition(cl, partition_type):
        cl.skip(f"the device has no CL_DEVICE_PARTITION_{PARTITION_TYPES[partition_type - EQUALLY]}")
    return [partition_type, *values, *[CL.DEVICE_PARTITION_BY_COUNTS_LIST_END] * (partition_type == BY_COUNTS), 0]


def make_equal_partition(cl):
    """Return the properties for two sub-devices, or for three on a device with three compute units."""
    return make_partition_properties(cl, EQUALLY, max(get_unit_count(cl) // 2, 1))


def make_counts_partition(cl):
    return make_partition_properties(cl, BY_COUNTS, get_unit_count(cl) - 1, 1)


def make_domain_partition(cl, domain=NEXT_PARTITIONABLE):
    properties = make_partition_properties(cl, BY_DOMAIN, domain)
    if not query_device(cl, "PARTITION_AFFINITY_DOMAIN") & domain:
        cl.skip(f"the device lacks the affinity domain {DOMAIN_NAMES[domain]}")
    if (
        cl.attempt("clCreateSubDevices", cl.device, properties, 0, None, make_poisoned_values(cl, 1)).code
        == CL.DEVICE_PARTITION_FAILED
    ):
        cl.skip(f"the device does not split along the affinity domain {DOMAIN_NAMES[domain]}")
    return properties


def make_supported_partition(cl):
    for partition_type, make in (
        (EQUALLY, make_equal_partition),
        (BY_COUNTS, make_counts_partition),
        (BY_DOMAIN, make_domain_partition),
    ):
        if supports_partition(cl, partition_type):
            return make(cl)
    return cl.skip("the device cannot be partitioned")


def check_sub_devices(cl, sub_devices, sizes, parent=None):
    cl.check_equal(
        [get_unit_count(cl, sub_device) for sub_device in sub_devices], sizes, "the compute units of the sub-devices"
    )
    for sub_device in sub_devices:
        cl.check_equal(cl.get(sub_device, "CL_DEVICE_PARENT_DEVICE"), parent or cl.device, "CL_DEVICE_PARENT_DEVICE")


partition = ApiTest("clCreateSubDevices")


@call("clCreateSubDevices")
def count_sub_devices(cl):
    """Query only the count, so that a wrongly accepted call creates no device."""
    return {
        "in_device": cl.device,
        "properties": [EQUALLY, 1, 0],
        "num_devices_ret": make_poisoned_values(cl, 1, np.uint32),
    }


@partition.case("splits equally")
def check_equal_partition(cl):
    properties = make_equal_partition(cl)
    size = properties[1]
    device_count = min(get_unit_count(cl) // size, query_device(cl, "PARTITION_MAX_SUB_DEVICES"))
    check_sub_devices(cl, create_sub_devices(cl, properties), [size] * device_count)


@partition.case("leaves the remaining compute units unused")
def check_equal_partition_remainder(cl):
    unit_count, maximum = get_unit_count(cl), query_device(cl, "PARTITION_MAX_SUB_DEVICES")
    size = next((n for n in range(2, unit_count) if unit_count % n and 2 <= unit_count // n <= maximum), None)
    if not size:
        cl.skip(f"no equal split of {unit_count} compute units leaves a remainder")
    check_sub_devices(
        cl, create_sub_devices(cl, make_partition_properties(cl, EQUALLY, size)), [size] * (unit_count // size)
    )


@partition.case("splits by counts")
def check_partition_by_counts(cl):
    sub_devices = sorted(
        create_sub_devices(cl, make_counts_partition(cl)), key=lambda sub_device: get_unit_count(cl, sub_device)
    )
    check_sub_devices(cl, sub_devices, [1, get_unit_count(cl) - 1])


@partition.case("makes one sub-device from one count")
def check_single_count(cl):
    check_sub_devices(cl, create_sub_devices(cl, make_partition_properties(cl, BY_COUNTS, 1)), [1])


for name, domain in DOMAIN_BITS.items():

    @partition.case(f"splits by {name}")
    def check_partition_by_domain(cl, domain=domain):
        sub_devices = create_sub_devices(cl, make_domain_partition(cl, domain))
        sizes = [get_unit_count(cl, sub_device) for sub_device in sub_devices]
        cl.check(
            min(sizes) >= 1 and sum(sizes) <= get_unit_count(cl),
            f"{get_unit_count(cl)} compute units were split into {sizes}",
        )
        legal = [
            bit for bit in DOMAIN_BITS.values() if bit != NEXT_PARTITIONABLE and domain in (bit, NEXT_PARTITIONABLE)
        ]
        for sub_device in sub_devices:
            cl.check_equal(cl.get(sub_device, "CL_DEVICE_PARENT_DEVICE"), cl.device, "CL_DEVICE_PARENT_DEVICE")
            actual = cl.get(sub_device, "CL_DEVICE_PARTITION_TYPE")
            cl.check(actual in [[BY_DOMAIN, bit, 0] for bit in legal], f"CL_DEVICE_PARTITION_TYPE is {actual}")


for name, make in (("an equal split", make_equal_partition), ("a split by counts", make_counts_partition)):

    @partition.case(f"CL_DEVICE_PARTITION_TYPE of {name}")
    def check_partition_type(cl, make=make):
        properties = make(cl)
        # The 0 that terminates the counts can also be interpreted as the terminator of the list.
        legal = [properties, properties[: properties.index(0) + 1]]
        for sub_device in create_sub_devices(cl, properties):
            actual = cl.get(sub_device, "CL_DEVICE_PARTITION_TYPE")
            cl.check(actual in legal, f"CL_DEVICE_PARTITION_TYPE: expected {properties}, got {actual}")


@partition.case("splits a sub-device again")
def check_nested_partition(cl):
    parent = max(
        create_sub_devices(
            cl, make_counts_partition(cl) if supports_partition(cl, BY_COUNTS) else make_supported_partition(cl)
        ),
        key=lambda sub_device: get_unit_count(cl, sub_device),
    )
    if get_unit_count(cl, parent) < 2 or not supports_partition(cl, EQUALLY, parent):
        cl.skip("no sub-device can be split equally")
    size = get_unit_count(cl, parent) // 2
    device_count = min(get_unit_count(cl, parent) // size, cl.get(parent, "CL_DEVICE_PARTITION_MAX_SUB_DEVICES"))
    check_sub_devices(cl, create_sub_devices(cl, [EQUALLY, size, 0], parent), [size] * device_count, parent)


@partition.case("needs no num_devices_ret")
def check_null_count(cl):
    output, unwritten = make_poisoned_values(cl, get_unit_count(cl)), make_poisoned_values(cl, 1)[0]
    cl.clCreateSubDevices(cl.device, make_supported_partition(cl), output.size, output)
    cl.check(output[0] not in (0, unwritten), "no sub-device was written")
    for sub_device in output[(output != unwritten) & (output != 0)].tolist():
        cl.check_equal(cl.get(sub_device, "CL_DEVICE_PARENT_DEVICE"), cl.device, "CL_DEVICE_PARENT_DEVICE")


@partition.case("sub-devices are like their parent")
def check_inherited_queries(cl):
    for sub_device in create_sub_devices(cl, make_supported_partition(cl)):
        for name in ("PLATFORM", "TYPE", "PROFILE", "ADDRESS_BITS", "ENDIAN_LITTLE", "IMAGE_SUPPORT", "AVAILABLE"):
            cl.check_equal(cl.get(sub_device, f"CL_DEVICE_{name}"), query_device(cl, name), f"CL_DEVICE_{name}")


@partition.case("sub-devices can have no more parts than compute units")
def check_max_sub_devices(cl):
    for sub_device in create_sub_devices(cl, make_supported_partition(cl)):
        maximum = cl.get(sub_device, "CL_DEVICE_PARTITION_MAX_SUB_DEVICES")
        cl.check(
            maximum <= get_unit_count(cl, sub_device),
            f"{get_unit_count(cl, sub_device)} compute units can make {maximum} sub-devices",
        )


@partition.case("sub-devices are not among the platform's devices")
def check_platform_devices(cl):
    before = list_all_devices(cl)
    create_sub_devices(cl, make_supported_partition(cl))
    check_same_items(cl, list_all_devices(cl), before, "after the split, the list from clGetDeviceIDs")


@partition.case("a context lists its sub-devices")
def check_context_devices(cl):
    sub_devices = create_sub_devices(cl, make_supported_partition(cl))
    context = cl.clCreateContext(make_context_properties(cl), len(sub_devices), sub_devices)
    check_same_items(cl, cl.get(context, "CL_CONTEXT_DEVICES"), sub_devices, "CL_CONTEXT_DEVICES")
    cl.check_equal(cl.get(context, "CL_CONTEXT_NUM_DEVICES"), len(sub_devices), "CL_CONTEXT_NUM_DEVICES")


@partition.case("a sub-device copies buffers")
def check_buffer_copy(cl):
    devices = create_sub_devices(cl, make_supported_partition(cl))[:1]
    check_context_usable(cl, cl.clCreateContext(make_context_properties(cl), 1, devices), devices)


@partition.case("a sub-device shares a context with its parent")
def check_context_with_parent(cl):
    devices = [create_sub_devices(cl, make_supported_partition(cl))[-1], cl.device]
    check_context_usable(cl, cl.clCreateContext(make_context_properties(cl), len(devices), devices), devices)


@partition.case("sub-devices run kernels", features="compiler")
def check_kernel_launch(cl):
    sub_devices, item_count = create_sub_devices(cl, make_supported_partition(cl)), 96
    context = cl.clCreateContext(make_context_properties(cl), len(sub_devices), sub_devices)
    program = cl.clCreateProgramWithSource(context, 1, [SOURCE])
    cl.clBuildProgram(program, len(sub_devices), sub_devices, "")
    kernel = cl.clCreateKernel(program, "scale")
    for factor, sub_device in enumerate(sub_devices, 3):
        queue = cl.clCreateCommandQueue(context, sub_device)
        cl.check_equal(cl.get(queue, "CL_QUEUE_DEVICE"), sub_device, "CL_QUEUE_DEVICE")
        out = cl.clCreateBuffer(context, CL.MEM_COPY_HOST_PTR, 4 * item_count, cl.make_poisoned_array(4 * item_count))
        cl.set_arg(kernel, 0, out)
        cl.set_arg(kernel, 1, np.uint32(factor))
        cl.wait_for_events(cl.enqueue("clEnqueueNDRangeKernel", queue, kernel, 1, None, [item_count]))
        cl.check_equal(cl.read(out, np.uint32, queue), factor * np.arange(item_count), "the kernel's output")


def add_invalid_partition_case(codes, name, make):
    partition.refuses(count_sub_devices, codes, name, properties=lambda cl, args: make(cl))


def make_unsupported_partition(cl, partition_type, *values):
    if supports_partition(cl, partition_type):
        cl.skip(f"the device has CL_DEVICE_PARTITION_{PARTITION_TYPES[partition_type - EQUALLY]}")
    return [partition_type, *values, 0]


def make_unsupported_domain_partition(cl):
    absent = [bit for bit in DOMAIN_BITS.values() if not query_device(cl, "PARTITION_AFFINITY_DOMAIN") & bit]
    return (
        make_partition_properties(cl, BY_DOMAIN, absent[0])
        if absent
        else cl.skip("the device has every affinity domain")
    )


# The specification does not distinguish an impossible partition from an unsupported one.
UNSUPPORTED_CODES = [CL.INVALID_VALUE, CL.DEVICE_PARTITION_FAILED]
TOO_LARGE_CODES = [CL.DEVICE_PARTITION_FAILED, CL.INVALID_VALUE, CL.INVALID_DEVICE_PARTITION_COUNT]
INVALID_COUNT = CL.INVALID_DEVICE_PARTITION_COUNT

partition.refuses(count_sub_devices, CL.INVALID_DEVICE, "NULL in_device", in_device=None)
add_invalid_partition_case(CL.INVALID_VALUE, "an unknown partition type", lambda cl: [rules.INVALID_ENUM, 1, 0])
add_invalid_partition_case(
    CL.INVALID_VALUE, "two partition types", lambda cl: make_equal_partition(cl)[:-1] + make_counts_partition(cl)
)
add_invalid_partition_case(
    CL.INVALID_VALUE, "an unknown affinity domain", lambda cl: make_partition_properties(cl, BY_DOMAIN, 1 << 20)
)
add_invalid_partition_case(UNSUPPORTED_CODES, "no partition type", lambda cl: [0, 0, 0])
add_invalid_partition_case(
    UNSUPPORTED_CODES, "unsupported EQUALLY", lambda cl: make_unsupported_partition(cl, EQUALLY, 1)
)
add_invalid_partition_case(
    [*UNSUPPORTED_CODES, INVALID_COUNT],
    "unsupported BY_COUNTS",
    lambda cl: make_unsupported_partition(cl, BY_COUNTS, 1, 0),
)
add_invalid_partition_case(
    UNSUPPORTED_CODES,
    "unsupported BY_AFFINITY_DOMAIN",
    lambda cl: make_unsupported_partition(cl, BY_DOMAIN, NEXT_PARTITIONABLE),
)
add_invalid_partition_case(UNSUPPORTED_CODES, "an unsupported affinity domain", make_unsupported_domain_partition)
add_invalid_partition_case(
    UNSUPPORTED_CODES, "equal parts of no compute units", lambda cl: make_partition_properties(cl, EQUALLY, 0)
)
add_invalid_partition_case(
    TOO_LARGE_CODES,
    "equal parts larger than the device",
    lambda cl: make_partition_properties(cl, EQUALLY, get_unit_count(cl) + 1),
)
add_invalid_partition_case(
    INVALID_COUNT,
    "too many counts",
    lambda cl: make_partition_properties(cl, BY_COUNTS, *[1] * (query_device(cl, "PARTITION_MAX_SUB_DEVICES") + 1)),
)
add_invalid_partition_case(
    INVALID_COUNT,
    "counts whose sum is too large",
    lambda cl: make_partition_properties(cl, BY_COUNTS, get_unit_count(cl), 1),
)
add_invalid_partition_case(
    INVALID_COUNT,
    "one count that is too large",
    lambda cl: make_partition_properties(cl, BY_COUNTS, get_unit_count(cl) + 1),
)
add_invalid_partition_case(
    INVALID_COUNT, "a negative count", lambda cl: make_partition_properties(cl, BY_COUNTS, 2, -1)
)


@partition.case("CL_INVALID_VALUE for NULL properties")
def check_null_properties(cl):
    make_supported_partition(cl)
    cl.expect(CL.INVALID_VALUE, count_sub_devices.name, **count_sub_devices.make_arguments(cl, {"properties": None}))


# The Khronos CTS requires one code for each of these conditions.
for code, name, excess in ((CL.DEVICE_PARTITION_FAILED, "all", 0), (INVALID_COUNT, "more than all", 1)):

    @partition.case(f"{get_error_name(code)} for an equal part of {name} compute units")
    def check_whole_device(cl, code=code, excess=excess):
        properties = make_partition_properties(cl, EQUALLY, get_unit_count(cl) + excess)
        output = make_poisoned_values(cl, properties[1])
        cl.expect(code, "clCreateSubDevices", cl.device, properties, output.size, output)


@partition.case("CL_INVALID_VALUE for too little room")
def check_short_array(cl):
    properties, device_count = make_supported_partition(cl), make_poisoned_values(cl, 1, np.uint32)
    cl.clCreateSubDevices(cl.device, properties, 0, None, device_count)
    cl.expect(
        CL.INVALID_VALUE,
        "clCreateSubDevices",
        cl.device,
        properties,
        int(device_count[0]) - 1,
        make_poisoned_values(cl, get_unit_count(cl)),
    )


references = ApiTest("clRetainDevice and clReleaseDevice")
rules.reference_counting(
    references,
    "Device",
    lambda cl: create_sub_devices(cl, make_supported_partition(cl))[0],
    "CL_DEVICE_REFERENCE_COUNT",
)


@references.case("a root device's count stays 1")
def check_root_reference_count(cl):
    for name in ("clRetainDevice", "clRetainDevice", "clReleaseDevice", "clReleaseDevice"):
        cl.call_checked(name, cl.device)
        cl.check_equal(query_device(cl, "REFERENCE_COUNT"), 1, f"CL_DEVICE_REFERENCE_COUNT after {name}")


@references.case("a queue keeps its sub-device alive")
def check_queue_retains_sub_device(cl):
    # Use many sub-devices, since smaller allocations split the first few freed blocks.
    sub_devices, data = [create_sub_devices(cl, make_supported_partition(cl))[0] for _ in range(16)], cl.data(64)
    contexts = [cl.clCreateContext(make_context_properties(cl), 1, [sub_device]) for sub_device in sub_devices]
    queues = [cl.clCreateCommandQueue(context, sub_device) for context, sub_device in zip(contexts, sub_devices)]
    buffers = [cl.clCreateBuffer(context, CL.MEM_COPY_HOST_PTR, data.nbytes, data) for context in contexts]
    for sub_device in sub_devices:
        cl.clReleaseDevice(sub_device)
    # If the driver freed them, new sub-devices would reuse their addresses.
    if any(set(sub_devices) & set(create_sub_devices(cl, make_supported_partition(cl))) for _ in sub_devices):
        get_tracer().note_gap("the check is whether the driver reuses an address")
        raise PossibleMemoryCorruption("a new sub-device has the handle of one that a queue still uses")
    for sub_device, queue, buffer in zip(sub_devices, queues, buffers):
        cl.check_equal(cl.get(queue, "CL_QUEUE_DEVICE"), sub_device, "CL_QUEUE_DEVICE")
        cl.check_equal(cl.read(buffer, queue=queue), data, "the buffer")
