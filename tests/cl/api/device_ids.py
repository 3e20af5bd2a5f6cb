"""Listing a platform's devices."""

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.devices import list_all_devices, list_devices
from piglit_cl.testing.host_memory import make_poisoned_values

from ._device import DEVICE_TYPES, UNKNOWN_TYPE, check_same_items, find_absent_type, get_reported_version

listing = ApiTest("clGetDeviceIDs")


@call("clGetDeviceIDs")
def get_ids(cl):
    output = {
        "num_entries": 1,
        "devices": make_poisoned_values(cl, 64),
        "num_devices": make_poisoned_values(cl, 1, np.uint32),
    }
    return output | {"platform": cl.platform, "device_type": DEVICE_TYPES[cl.info.kind]}


# The behaviour for a NULL platform is implementation-defined.
rules.basics(listing, get_ids, nullable=["platform"])
listing.refuses(get_ids, CL.INVALID_VALUE, "an array with no entries", num_entries=0)
listing.refuses(get_ids, CL.INVALID_VALUE, "neither array nor count", devices=None, num_devices=None)
listing.refuses(get_ids, CL.INVALID_DEVICE_TYPE, "an unknown type", device_type=UNKNOWN_TYPE)
# An empty bitfield can also be interpreted as a valid type that matches no device.
listing.refuses(get_ids, [CL.INVALID_DEVICE_TYPE, CL.DEVICE_NOT_FOUND], "no type", device_type=0)
listing.refuses(get_ids, CL.DEVICE_NOT_FOUND, "an absent type", device_type=lambda cl, args: find_absent_type(cl))


def check_type_filter(cl, bits):
    expected = [device for device in list_all_devices(cl) if cl.get(device, "CL_DEVICE_TYPE") & bits]
    check_same_items(cl, list_devices(cl, bits), expected, "by CL_DEVICE_TYPE, the list")


for name, bit in DEVICE_TYPES.items():
    version = "1.2" if name == "CUSTOM" else None
    listing.add(f"CL_DEVICE_TYPE_{name}", lambda cl, bit=bit: check_type_filter(cl, bit), version=version)
listing.add(
    "several types",
    lambda cl: check_type_filter(cl, DEVICE_TYPES["CPU"] | DEVICE_TYPES["GPU"] | DEVICE_TYPES["ACCELERATOR"]),
)


@listing.case("CL_DEVICE_TYPE_ALL")
def check_type_all(cl):
    devices = list_devices(cl, CL.DEVICE_TYPE_ALL)
    may_be_omitted = cl.info.kind == "CUSTOM" and get_reported_version(cl) < (3, 0)
    cl.check(cl.device in devices or may_be_omitted, "the device under test is not in the list")
    for device in devices:
        cl.check_equal(cl.get(device, "CL_DEVICE_PLATFORM"), cl.platform, "a device's CL_DEVICE_PLATFORM")


@listing.case("CL_DEVICE_TYPE_DEFAULT")
def check_type_default(cl):
    default, devices = list_devices(cl, CL.DEVICE_TYPE_DEFAULT), list_all_devices(cl)
    # Older specifications refer to the system's default device, which may be on another platform.
    cl.check(
        len(default) == 1 or (not default and get_reported_version(cl) < (3, 0)),
        f"{len(default)} devices are the default",
    )
    for device in default:
        cl.check(device in devices, "the default is not one of the platform's devices")
        is_custom = cl.get(device, "CL_DEVICE_TYPE") == DEVICE_TYPES["CUSTOM"]
        cl.check(not is_custom or len(devices) == 1, "the default is a custom device, though there are others")


@listing.case("fills one entry and counts all")
def check_single_entry(cl):
    args = get_ids.make_arguments(cl)
    devices = list_devices(cl, args["device_type"])
    cl.clGetDeviceIDs(**args)
    cl.check(args["devices"][0] in devices, "the entry is not a device of that type")
    cl.check_equal(args["devices"][1:], make_poisoned_values(cl, 63), "the entries past num_entries")
    cl.check_equal(args["num_devices"][0], len(devices), "num_devices")


@listing.case("needs no num_devices")
def check_null_count(cl):
    devices = list_devices(cl, DEVICE_TYPES[cl.info.kind])
    output = make_poisoned_values(cl, len(devices))
    cl.clGetDeviceIDs(cl.platform, DEVICE_TYPES[cl.info.kind], output.size, output)
    check_same_items(cl, output.tolist(), devices, "the list")
