"""Listing and querying platforms."""

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.devices import list_all_devices, list_handles
from piglit_cl.testing.host_memory import make_poisoned_values

from ._device import PROFILES, check_same_items, check_version, parse_extension_names, parse_version_string

listing = ApiTest("clGetPlatformIDs")


@call("clGetPlatformIDs")
def get_ids(cl):
    return {
        "num_entries": 1,
        "platforms": make_poisoned_values(cl, 64),
        "num_platforms": make_poisoned_values(cl, 1, np.uint32),
    }


rules.basics(listing, get_ids)
listing.refuses(get_ids, CL.INVALID_VALUE, "an array with no entries", num_entries=0)
listing.refuses(get_ids, CL.INVALID_VALUE, "neither array nor count", platforms=None, num_platforms=None)


@listing.case("lists the platform under test")
def check_platform_listed(cl):
    cl.check(cl.platform in list_handles(cl, "clGetPlatformIDs"), "the device's platform is not in the list")


@listing.case("fills one entry and counts all")
def check_single_entry(cl):
    platforms, args = list_handles(cl, "clGetPlatformIDs"), get_ids.make_arguments(cl)
    cl.clGetPlatformIDs(**args)
    cl.check(args["platforms"][0] in platforms, "the entry is not a platform")
    cl.check_equal(args["platforms"][1:], make_poisoned_values(cl, 63), "the entries past num_entries")
    cl.check_equal(args["num_platforms"][0], len(platforms), "num_platforms")


@listing.case("needs no num_platforms")
def check_null_count(cl):
    platforms = list_handles(cl, "clGetPlatformIDs")
    output = make_poisoned_values(cl, len(platforms))
    cl.clGetPlatformIDs(output.size, output)
    cl.check(sorted(output.tolist()) == sorted(platforms), "the list differs from the one with num_platforms")


info = ApiTest("clGetPlatformInfo")


@call("clGetPlatformInfo")
def get_info(cl):
    return {"platform": cl.platform, "param_name": CL.PLATFORM_VERSION}


# The behaviour for a NULL platform is implementation-defined.
rules.info(info, get_info, nullable=["platform"])


def query_platform(cl, name):
    return cl.get(cl.platform, f"CL_PLATFORM_{name}")


for name in ("NAME", "VENDOR"):
    info.add(f"CL_PLATFORM_{name}", lambda cl, name=name: cl.check(query_platform(cl, name), "the string is empty"))
info.add("CL_PLATFORM_VERSION", lambda cl: parse_version_string(cl, query_platform(cl, "VERSION")))
info.add("CL_PLATFORM_EXTENSIONS", lambda cl: parse_extension_names(cl, query_platform(cl, "EXTENSIONS")))


@info.case("CL_PLATFORM_PROFILE")
def check_profile(cl):
    profile = query_platform(cl, "PROFILE")
    cl.check(profile in PROFILES, f"the profile is {profile!r}")
    if profile == "EMBEDDED_PROFILE":
        for device in list_all_devices(cl):
            cl.check_equal(cl.get(device, "CL_DEVICE_PROFILE"), profile, "the profile of one of its devices")


@info.case("CL_PLATFORM_NUMERIC_VERSION")
def check_numeric_version(cl):
    expected = parse_version_string(cl, query_platform(cl, "VERSION"))
    check_version(cl, query_platform(cl, "NUMERIC_VERSION"), expected, "by CL_PLATFORM_VERSION, the version")


@info.case("CL_PLATFORM_EXTENSIONS_WITH_VERSION")
def check_extensions_with_version(cl):
    names = [name for name, _ in query_platform(cl, "EXTENSIONS_WITH_VERSION")]
    check_same_items(
        cl, names, query_platform(cl, "EXTENSIONS").split(), "compared with CL_PLATFORM_EXTENSIONS, the list"
    )


@info.case("lists the extensions that all devices have", version="3.0")
def check_common_extensions(cl):
    common = set.intersection(*(set(cl.get(device, "CL_DEVICE_EXTENSIONS").split()) for device in list_all_devices(cl)))
    missing = sorted(common - set(query_platform(cl, "EXTENSIONS").split()))
    cl.check(not missing, f"CL_PLATFORM_EXTENSIONS lacks {' '.join(missing)}")


@info.case("CL_PLATFORM_HOST_TIMER_RESOLUTION")
def check_host_timer_resolution(cl):
    resolution = query_platform(cl, "HOST_TIMER_RESOLUTION")
    if parse_version_string(cl, query_platform(cl, "VERSION")) in ((2, 1), (2, 2)):
        cl.check(resolution, "the value is 0, but OpenCL 2.1 and 2.2 require timer synchronization")
