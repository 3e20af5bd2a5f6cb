"""Checks of the device queries that return names, versions and identifiers."""

import ctypes
import re

from piglit_cl.spec.requirements import FEATURE_PREFIX
from piglit_cl.testing.devices import list_handles

from ._device import (
    check_same_items,
    check_version,
    get_reported_version,
    parse_extension_names,
    parse_version_string,
    query_device,
    unpack_version,
)
from ._device_options import FEATURES_OF_3_0

#: The OpenCL C versions that each OpenCL version requires.
_LANGUAGES = {(3, 0): [(1, 0), (1, 1), (1, 2), (3, 0)], (3, 1): [(1, 0), (1, 1), (1, 2), (3, 0), (3, 1)]}
#: The highest SPIR-V 1.x minor version that each OpenCL version requires.
_SPIRV_MINOR = {(2, 1): 0, (2, 2): 2, (3, 1): 4}
#: The capabilities that the SPIR-V environment specification requires of every device.
_SPIRV_CAPABILITIES = {"Addresses": 4, "Linkage": 5, "Kernel": 6, "Vector16": 7, "Float16Buffer": 8, "Int8": 39}


def _check_not_empty(cl, text):
    cl.check(text, "the string is empty")


def _check_vendor_id(cl, value):
    # PCI IDs have 16 bits, and Khronos IDs start at 0x10000. Older specifications allow any number.
    cl.check(
        get_reported_version(cl) < (3, 0) or 0 < value < 0x20000, f"{value:#x} is neither a PCI nor a Khronos vendor ID"
    )


def _check_numeric_version(cl, value):
    check_version(cl, value, get_reported_version(cl), "by CL_DEVICE_VERSION, the version")


def _check_language_version(cl, text):
    if text or "compiler" in cl.info.features:
        minimum = (1, 2) if get_reported_version(cl) >= (3, 0) else min(get_reported_version(cl), (2, 0))
        cl.check(
            parse_version_string(cl, text, "OpenCL C") >= minimum, f"{text!r} is too old for {cl.info.version_text!r}"
        )


def _check_all_language_versions(cl, entries):
    cl.check(all(name == "OpenCL C" for name, _ in entries), f"not every name is 'OpenCL C': {entries}")
    if "compiler" in cl.info.features:
        required = {
            *_LANGUAGES[min(get_reported_version(cl), (3, 1))],
            parse_version_string(cl, query_device(cl, "OPENCL_C_VERSION"), "OpenCL C"),
        }
        missing = sorted(required - {unpack_version(version) for _, version in entries})
        cl.check(not missing, f"the list lacks the versions {missing}")


def _check_features(cl, entries):
    for name, version in entries:
        cl.check(re.fullmatch(r"\w+", name), f"{name!r} is not the name of a macro")
        if name.removeprefix(FEATURE_PREFIX) in FEATURES_OF_3_0:
            check_version(cl, version, (3, 0), f"the version that introduced {name}")


def _check_extensions_with_version(cl, entries):
    names = [name for name, _ in entries]
    check_same_items(cl, names, query_device(cl, "EXTENSIONS").split(), "compared with CL_DEVICE_EXTENSIONS, the list")


def _parse_kernel_names(cl, text):
    names = [name.strip() for name in text.split(";") if name.strip()]
    cl.check(not any(" " in name for name in names), f"{text!r} is not separated by semicolons")
    return names


def _check_kernels_with_version(cl, entries):
    expected = _parse_kernel_names(cl, query_device(cl, "BUILT_IN_KERNELS"))
    check_same_items(cl, [name for name, _ in entries], expected, "compared with CL_DEVICE_BUILT_IN_KERNELS, the list")


def _check_il_version(cl, text):
    names = text.split()
    cl.check(all(re.fullmatch(r".+_\d+\.\d+", name) for name in names), f"{text!r} is not a list of <IL>_<x>.<y>")
    max_minor = _SPIRV_MINOR.get(get_reported_version(cl), 0 if "cl_khr_il_program" in cl.info.extensions else -1)
    missing = [name for minor in range(max_minor + 1) if (name := f"SPIR-V_1.{minor}") not in names]
    # SPIR-V needs the compiler, which an embedded device may lack.
    cl.check(not missing or "compiler" not in cl.info.features, f"{text!r} lacks {' '.join(missing)}")


def _check_ils_with_version(cl, entries):
    names = ["{}_{}.{}".format(name, *unpack_version(version)) for name, version in entries]
    check_same_items(cl, names, query_device(cl, "IL_VERSION").split(), "compared with CL_DEVICE_IL_VERSION, the list")


def _read_strings(cl, pointers):
    cl.check(all(pointers), "the list holds a NULL")
    return [ctypes.string_at(pointer).decode(errors="replace") for pointer in pointers]


def _check_instruction_sets(cl, pointers):
    names = _read_strings(cl, pointers)
    cl.check("OpenCL.std" in names or not query_device(cl, "IL_VERSION"), f"{names} lacks OpenCL.std")


def _check_spirv_extensions(cl, pointers):
    names = _read_strings(cl, pointers)
    cl.check(all(re.fullmatch(r"SPV_\w+", name) for name in names), f"{names} are not all SPIR-V extensions")


def _check_spirv_capabilities(cl, tokens):
    missing = [name for name, token in _SPIRV_CAPABILITIES.items() if token not in tokens]
    cl.check(not missing or not query_device(cl, "IL_VERSION"), f"the list lacks {' '.join(missing)}")


def _make_repeatability_check(query):
    return lambda cl, value: cl.check_equal(cl.get(cl.device, query), value, "the result of a second query")


def _check_luid(cl, value):
    is_written = value != cl.make_poisoned_array(len(value)).tolist()
    cl.check(
        is_written or not query_device(cl, "LUID_VALID"), "CL_DEVICE_LUID_VALID is true, but the LUID was never written"
    )


def _check_conformance_version(cl, text):
    """The specification gives no format. This is the rule of the Khronos CTS (computeinfo/conformance_version)."""
    is_valid = re.fullmatch(r"v\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])-\d\d", text)
    cl.check(is_valid, f"{text!r} does not have the format vYYYY-MM-DD-XX")


def _check_node_mask(cl, value):
    cl.check(not query_device(cl, "LUID_VALID") or value.bit_count() == 1, f"{value:#x} is not a single bit")


def _check_max_sub_devices(cl, value):
    unit_count = query_device(cl, "MAX_COMPUTE_UNITS")
    cl.check(value <= unit_count, f"the value is {value}, and the device has {unit_count} compute units")


#: The check(cl, value) of each query, by its name without the CL_DEVICE_ prefix.
NAME_CHECKS = {
    "NAME": _check_not_empty,
    "VENDOR": _check_not_empty,
    "CL_DRIVER_VERSION": _check_not_empty,
    "VENDOR_ID": _check_vendor_id,
    "PLATFORM": lambda cl, value: cl.check(
        value in list_handles(cl, "clGetPlatformIDs"), f"{value:#x} is not a platform"
    ),
    "VERSION": parse_version_string,
    "NUMERIC_VERSION": _check_numeric_version,
    "OPENCL_C_VERSION": _check_language_version,
    "OPENCL_C_ALL_VERSIONS": _check_all_language_versions,
    "OPENCL_C_FEATURES": _check_features,
    "EXTENSIONS": parse_extension_names,
    "EXTENSIONS_WITH_VERSION": _check_extensions_with_version,
    "BUILT_IN_KERNELS": _parse_kernel_names,
    "BUILT_IN_KERNELS_WITH_VERSION": _check_kernels_with_version,
    "IL_VERSION": _check_il_version,
    "ILS_WITH_VERSION": _check_ils_with_version,
    "SPIRV_EXTENDED_INSTRUCTION_SETS": _check_instruction_sets,
    "SPIRV_EXTENSIONS": _check_spirv_extensions,
    "SPIRV_CAPABILITIES": _check_spirv_capabilities,
    "UUID": _make_repeatability_check("CL_DEVICE_UUID"),
    "CL_DRIVER_UUID": _make_repeatability_check("CL_DRIVER_UUID"),
    "LUID": _check_luid,
    "LATEST_CONFORMANCE_VERSION_PASSED": _check_conformance_version,
    "NODE_MASK": _check_node_mask,
    "PARTITION_MAX_SUB_DEVICES": _check_max_sub_devices,
}
