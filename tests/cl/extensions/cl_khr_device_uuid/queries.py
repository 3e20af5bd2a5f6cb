"""The identifiers of a device and its driver."""

from functools import partial

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.spec.requirements import Requires
from piglit_cl.testing.devices import list_all_devices

EXTENSION = "cl_khr_device_uuid"

test = ApiTest("clGetDeviceInfo", requires=Requires(extensions=EXTENSION))
case = partial(test.case, spec=EXTENSION)

rules.info(test, call("clGetDeviceInfo")(lambda cl: {"device": cl.device, "param_name": CL.DEVICE_UUID_KHR}))

for query in ("CL_DEVICE_UUID_KHR", "CL_DRIVER_UUID_KHR"):

    @case(f"{query} is constant")
    def check_constant(cl, query=query):
        first_value = cl.get(cl.device, query)
        cl.clFinish(cl.foreign.queue)
        cl.check_equal(cl.get(cl.device, query), first_value, f"{query} in a second query")


@case("CL_DEVICE_UUID_KHR differs between root devices")
def check_unique(cl):
    devices = [each for each in list_all_devices(cl) if EXTENSION in cl.get(each, "CL_DEVICE_EXTENSIONS").split()]
    if len(devices) < 2:
        cl.skip(f"needs two devices with {EXTENSION}")
    uuids = {tuple(cl.get(device, "CL_DEVICE_UUID_KHR")) for device in devices}
    cl.check_equal(len(uuids), len(devices), "the number of distinct UUIDs")


@case("CL_DEVICE_LUID_VALID_KHR")
def check_luid_flag(cl):
    is_valid = cl.get(cl.device, "CL_DEVICE_LUID_VALID_KHR")
    cl.check(is_valid in (CL.FALSE, CL.TRUE), f"CL_DEVICE_LUID_VALID_KHR is {is_valid}")


@case("a valid LUID has a node mask of one bit")
def check_luid(cl):
    if not cl.get(cl.device, "CL_DEVICE_LUID_VALID_KHR"):
        cl.skip("the device has no LUID")
    cl.get(cl.device, "CL_DEVICE_LUID_KHR")
    cl.check_equal(
        bin(cl.get(cl.device, "CL_DEVICE_NODE_MASK_KHR")).count("1"), 1, "the number of bits in the node mask"
    )
