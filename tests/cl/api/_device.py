"""Queries and format checks that the tests of platforms, devices and contexts share."""

import re

from piglit_cl.api import CL
from piglit_cl.core.device import format_version
from piglit_cl.testing.devices import list_all_devices

VERSIONS = ((1, 0), (1, 1), (1, 2), (2, 0), (2, 1), (2, 2), (3, 0), (3, 1))
PROFILES = ("FULL_PROFILE", "EMBEDDED_PROFILE")
DEVICE_TYPES = {name: getattr(CL, f"DEVICE_TYPE_{name}") for name in ("CPU", "GPU", "ACCELERATOR", "CUSTOM")}
UNKNOWN_TYPE = 1 << 20


def query_device(cl, name):
    """Return the value of CL_DEVICE_<name> for the device under test."""
    return cl.get(cl.device, f"CL_DEVICE_{name}")


def parse_version_string(cl, text, prefix="OpenCL"):
    match = re.match(rf"{prefix} (\d)\.(\d) ", text)
    cl.check(match, f"{text!r} does not start with '{prefix} <major>.<minor> '")
    version = int(match[1]), int(match[2])
    cl.check(version in VERSIONS, f"{text!r} names no known version")
    return version


def get_reported_version(cl):
    """Return the version in CL_DEVICE_VERSION, which --cl-version does not limit.

    A run that is limited to 2.0 must not require the optional features of a 3.0 device.
    """
    return tuple(map(int, re.search(r"(\d+)\.(\d+)", cl.info.version_text).groups()))


def unpack_version(version):
    """Return (major, minor) of a cl_version."""
    return divmod(version >> CL.VERSION_PATCH_BITS, 1 << CL.VERSION_MINOR_BITS)


def check_version(cl, packed, expected, description):
    actual = unpack_version(packed)
    cl.check(actual == expected, f"{description} should be {format_version(expected)}, not {format_version(actual)}")


def check_same_items(cl, actual, expected, description):
    """Check that `actual` has each item of `expected` once, in any order, and no other item."""
    repeated = sorted({item for item in actual if actual.count(item) > 1})
    cl.check(not repeated, f"{description} repeats {repeated}")
    missing, extra = sorted(set(expected) - set(actual)), sorted(set(actual) - set(expected))
    cl.check(not missing and not extra, f"{description} lacks {missing}, and has {extra} too many")


def parse_extension_names(cl, text):
    names = [name for name in text.split(" ") if name]
    malformed = [name for name in names if not re.fullmatch(r"\w+", name)]
    cl.check(not malformed, f"these are not extension names separated by spaces: {malformed}")
    return names


def find_absent_type(cl):
    present = [cl.get(device, "CL_DEVICE_TYPE") for device in list_all_devices(cl)]
    for name, bit in DEVICE_TYPES.items():
        if not any(device_type & bit for device_type in present) and (name != "CUSTOM" or cl.info.version >= (1, 2)):
            return bit
    return cl.skip("the platform has devices of every type")
