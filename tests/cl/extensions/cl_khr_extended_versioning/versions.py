"""Numeric versions, which must agree with the strings."""

import re
from functools import partial

from piglit_cl.api import ApiTest
from piglit_cl.spec.requirements import Requires
from piglit_cl.spec.revisions import unpack_revision

EXTENSION = "cl_khr_extended_versioning"

test = ApiTest("clGetPlatformInfo and clGetDeviceInfo", requires=Requires(extensions=EXTENSION))


def get_value(cl, query):
    return cl.get(cl.platform if query.startswith("CL_PLATFORM") else cl.device, query)


def check_version(query, cl):
    text = get_value(cl, query.replace("NUMERIC_", "").removesuffix("_KHR"))
    major, minor, _ = unpack_revision(get_value(cl, query))
    cl.check(
        re.search(rf"^OpenCL (C )?{major}\.{minor}\b", text), f"{query} is {major}.{minor}, but the string is '{text}'"
    )


def check_names(query, cl):
    text = get_value(cl, query.removesuffix("_WITH_VERSION_KHR"))
    actual = sorted(name for name, _ in get_value(cl, query))
    cl.check_equal(" ".join(actual), " ".join(sorted(set(text.replace(";", " ").split()))), query)


for name in ("PLATFORM", "DEVICE", "DEVICE_OPENCL_C"):
    query = f"CL_{name}_NUMERIC_VERSION_KHR"
    test.add(query, partial(check_version, query), spec=EXTENSION)
for name in ("PLATFORM_EXTENSIONS", "DEVICE_EXTENSIONS", "DEVICE_BUILT_IN_KERNELS"):
    query = f"CL_{name}_WITH_VERSION_KHR"
    test.add(query, partial(check_names, query), spec=EXTENSION)


@test.case("CL_DEVICE_ILS_WITH_VERSION_KHR", spec=EXTENSION, extensions="cl_khr_il_program")
def check_ils(cl):
    versions = [(name, *unpack_revision(version)) for name, version in get_value(cl, "CL_DEVICE_ILS_WITH_VERSION_KHR")]
    actual = sorted({f"{name}_{major}.{minor}" for name, major, minor, _ in versions})
    expected = sorted(set(get_value(cl, "CL_DEVICE_IL_VERSION_KHR").split()))
    cl.check_equal(" ".join(actual), " ".join(expected), "CL_DEVICE_ILS_WITH_VERSION_KHR")
