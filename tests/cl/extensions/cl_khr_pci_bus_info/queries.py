"""The PCI address of a device."""

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.spec.requirements import Requires

EXTENSION, QUERY = "cl_khr_pci_bus_info", "CL_DEVICE_PCI_BUS_INFO_KHR"

test = ApiTest("clGetDeviceInfo", requires=Requires(extensions=EXTENSION))

rules.info(test, call("clGetDeviceInfo")(lambda cl: {"device": cl.device, "param_name": CL.DEVICE_PCI_BUS_INFO_KHR}))


@test.case(f"{QUERY} is a constant PCI address", spec=EXTENSION)
def check_address(cl):
    """PCI has 256 buses in a domain, 32 devices on a bus, and 8 functions, or 256 with alternative routing IDs."""
    address = _, bus, device, function = cl.get(cl.device, QUERY)
    is_valid = bus < 256 and device < 32 and function < (8 if device else 256)
    cl.check(is_valid, f"bus {bus}, device {device} and function {function} are not a PCI address")
    cl.check_equal(cl.get(cl.device, QUERY), address, f"{QUERY} in a second query")
