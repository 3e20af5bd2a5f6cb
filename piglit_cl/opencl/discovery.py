"""Enumerates the loader's devices, and diagnoses registered drivers that have none."""

import ctypes
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from piglit_cl.core.device import DeviceInfo, Inventory, Version
from piglit_cl.core.errors import Failure
from piglit_cl.opencl import raw
from piglit_cl.opencl.build_id import compute_build_id
from piglit_cl.opencl.icd import Registration, is_icd_loader, list_registrations
from piglit_cl.opencl.library import get_library_path, load_opencl_library
from piglit_cl.opencl.objects import Device
from piglit_cl.opencl.pyopencl_view import to_pyopencl
from piglit_cl.opencl.queries import query_value
from piglit_cl.spec import CL, get_error_name
from piglit_cl.spec.requirements import FEATURE_PREFIX

_FLOAT_FLAGS = ("denorm", "inf_nan", "round_to_nearest", "correctly_rounded_divide_sqrt")
_LANGUAGES = ((1, 0), (1, 1), (1, 2), (2, 0))
#: Required by OpenCL C 2.0, and optional in 3.0.
_FEATURES_OF_2_0 = {
    "atomic_order_acq_rel",
    "atomic_order_seq_cst",
    "atomic_scope_device",
    "device_enqueue",
    "generic_address_space",
    "pipes",
    "program_scope_global_variables",
    "work_group_collective_functions",
}
_FEATURES_OF_EXTENSIONS = {
    "cl_khr_3d_image_writes": "3d_image_writes",
    "cl_khr_fp16": "fp16",
    "cl_khr_fp64": "fp64",
    "cl_khr_subgroups": "subgroups",
    "cles_khr_int64": "int64",
}
_HINTS = {
    "rusticl": " (it needs RUSTICL_ENABLE, such as RUSTICL_ENABLE=llvmpipe)",
    "Clover": " (see LP_CL=1)",
}


@dataclass(frozen=True)
class _Driver:
    """The result of loading a registered driver. `path` is None if it failed to load."""

    problem: str = ""
    path: Path | None = None
    platform_handles: tuple[int, ...] = ()


def _list_handles(name: str, *args: Any) -> list[int]:
    """Call clGetPlatformIDs or clGetDeviceIDs. `args` are the arguments before `num_entries`."""
    count = np.zeros(1, np.uint32)
    if (code := raw.call(name, *args, 0, None, count)) != CL.DEVICE_NOT_FOUND:
        raw.check_error_code(name, code)
    if code or not count[0]:
        return []
    handles = np.zeros(int(count[0]), np.uintp)
    raw.call_checked(name, *args, handles.size, handles, None)
    return handles.tolist()


def _list_platforms() -> list[int]:
    try:
        return _list_handles("clGetPlatformIDs")
    except Failure:
        return []


def _list_devices(platform: int) -> list[Device]:
    return [Device(handle, platform) for handle in _list_handles("clGetDeviceIDs", platform, CL.DEVICE_TYPE_ALL)]


def enumerate_devices() -> Inventory:
    library_path = load_opencl_library().path
    platforms = _list_platforms()
    drivers = _load_registered_drivers(library_path, set(platforms))
    driver_paths = {handle: driver.path for driver in drivers for handle in driver.platform_handles}
    devices, problems = [], []
    for platform_index, platform in enumerate(platforms):
        try:
            platform_devices = _list_devices(platform)
            driver_path = driver_paths.get(platform, library_path)
            for index, device in enumerate(platform_devices):
                build_id = compute_build_id(driver_path) if driver_path else ""
                devices.append(replace(_describe_device(device, platform_index, index), build_id=build_id))
            if not platform_devices:
                name = query_value("CL_PLATFORM_NAME", platform)
                problems.append(f"platform '{name}' offers no device{_HINTS.get(name, '')}")
        except (Failure, ValueError) as error:
            problems.append(f"platform {platform_index} cannot be queried: {error}")
    if library_path and not platforms:
        problems.append(f"{library_path} offers no platform")
    problems += [driver.problem for driver in drivers if driver.problem]
    load_failures = tuple(driver.problem for driver in drivers if not driver.path)
    return Inventory(tuple(devices), tuple(problems), load_failures, str(library_path or ""))


def _load_registered_drivers(library_path: Path | None, platform_handles: set[int]) -> list[_Driver]:
    """`platform_handles` are the platforms that the OpenCL library at `library_path` returned."""
    registered = list_registrations(os.environ)
    # A library that is no loader ignores the registrations, unless it forwards to a loader, as a tracer does.
    if library_path and not is_icd_loader(library_path) and not any(map(_is_loaded, registered)):
        return []
    drivers = [_load_driver(registration) for registration in registered]
    # Counts are compared first, since a layer may wrap the handles.
    is_incomplete = len({handle for driver in drivers for handle in driver.platform_handles}) > len(platform_handles)
    for index, (registration, driver) in enumerate(zip(registered, drivers)):
        if is_incomplete and not platform_handles.issuperset(driver.platform_handles):
            driver = _Driver(f"the ICD loader did not accept {registration.library}; OCL_ICD_DEBUG=7 prints why")
        drivers[index] = replace(driver, problem=driver.problem and f"{registration.origin}: {driver.problem}")
    return drivers


def _is_loaded(registration: Registration) -> bool:
    try:
        return bool(registration.library and ctypes.CDLL(registration.library, os.RTLD_NOLOAD))
    except OSError:
        return False


def find_device(info: DeviceInfo) -> Device:
    """Find the device by name and driver, since environment variables can change its index. The index breaks ties."""
    try:
        matches = {
            (platform_index, index): device
            for platform_index, platform in enumerate(_list_platforms())
            if query_value("CL_PLATFORM_NAME", platform).strip() == info.platform
            for index, device in enumerate(_list_devices(platform))
            if (device.name.strip(), query_value("CL_DRIVER_VERSION", device).strip()) == (info.name, info.driver)
        }
    except Failure as failure:
        raise LookupError(str(failure)) from failure
    if len(matches) == 1:
        return matches.popitem()[1]
    if (info.platform_index, info.index) not in matches:
        raise LookupError(f"the driver does not offer {info.name}")
    return matches[info.platform_index, info.index]


def find_pyopencl_device(info: DeviceInfo) -> Any:
    """Return `find_device(info)` as a pyopencl.Device."""
    return to_pyopencl(find_device(info))


def _load_driver(registration: Registration) -> _Driver:
    """Repeat the loader's steps, since the loader reports no reason when it ignores a driver."""
    if registration.problem:
        return _Driver(registration.problem)
    library = registration.library
    try:
        driver = ctypes.CDLL(library, os.RTLD_LAZY)
    except OSError as error:
        if "GLIBCXX" in str(error) or "CXXABI" in str(error):
            return _Driver(f"{error}; it needs a newer libstdc++ than Python has loaded: LD_PRELOAD the driver's own")
        return _Driver(str(error))
    lookup = getattr(driver, "clGetExtensionFunctionAddress", None)
    if lookup is None:
        return _Driver(f"{library} is not an OpenCL driver: it lacks clGetExtensionFunctionAddress")
    lookup.restype = ctypes.c_void_p
    if not (address := lookup(b"clIcdGetPlatformIDsKHR")):
        return _Driver(f"{library} is not an ICD: it lacks clIcdGetPlatformIDsKHR; try --opencl-library")
    count = ctypes.c_uint32()
    get_platforms = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_uint32, ctypes.c_void_p, ctypes.c_void_p)(address)
    code = get_platforms(0, None, ctypes.byref(count))
    if code or not count.value:
        return _Driver(f"{library} offers no platform ({get_error_name(code)})", get_library_path(driver))
    handles = (ctypes.c_size_t * count.value)()
    get_platforms(count, handles, None)
    return _Driver("", get_library_path(driver), tuple(handles))


def _parse_version(text: str) -> Version:
    if not (match := re.search(r"(\d+)\.(\d+)", text)):
        raise ValueError(f"no version in '{text}'")
    return int(match[1]), int(match[2])


def _query_optional(device: Device, name: str, default: Any) -> Any:
    """For a query that an old or broken driver may reject. The API tests report that."""
    try:
        return query_value(name, device)
    except Failure:
        return default


def _query_half_config(device: Device) -> int:
    config = np.zeros(1, np.uint64)
    code = raw.call("clGetDeviceInfo", device, CL.DEVICE_HALF_FP_CONFIG, config.nbytes, config, None)
    return 0 if code else int(config[0])


def _describe_device(device: Device, platform_index: int, index: int) -> DeviceInfo:
    version = _parse_version(device.version)
    language = _parse_version(_query_optional(device, "CL_DEVICE_OPENCL_C_VERSION", "1.0"))
    extensions = frozenset(device.extensions.split())
    embedded = device.profile.strip() == "EMBEDDED_PROFILE"

    languages = {language}
    features = {feature for name, feature in _FEATURES_OF_EXTENSIONS.items() if name in extensions}
    listed = _query_optional(device, "CL_DEVICE_OPENCL_C_ALL_VERSIONS", []) if version >= (3, 0) else []
    if listed:
        languages |= {(packed >> 22, packed >> 12 & 0x3FF) for _, packed in listed}
        named = _query_optional(device, "CL_DEVICE_OPENCL_C_FEATURES", [])
        features |= {name.removeprefix(FEATURE_PREFIX) for name, _ in named}
    else:
        languages |= {older for older in _LANGUAGES if older < language}
        if language >= (2, 0):
            features |= _FEATURES_OF_2_0 | ({"read_write_images"} if device.image_support else set())
    is_supported = {"compiler": device.compiler_available, "images": device.image_support, "int64": not embedded}
    features |= {feature for feature, present in is_supported.items() if present}

    configs = {"float": device.single_fp_config}
    if "fp16" in features:
        configs["half"] = _query_half_config(device)
    if "fp64" in features:
        configs["double"] = _query_optional(device, "CL_DEVICE_DOUBLE_FP_CONFIG", 0)
    kinds = (kind for kind in ("GPU", "CPU", "ACCELERATOR") if device.type & getattr(CL, f"DEVICE_TYPE_{kind}"))
    return DeviceInfo(
        platform_index=platform_index,
        index=index,
        platform=query_value("CL_PLATFORM_NAME", device.platform).strip(),
        name=device.name.strip(),
        kind=next(kinds, "CUSTOM"),
        driver=query_value("CL_DRIVER_VERSION", device).strip(),
        version_text=device.version.strip(),
        version=version,
        language=language,
        languages=tuple(sorted(languages)),
        embedded=embedded,
        platform_extensions=frozenset(query_value("CL_PLATFORM_EXTENSIONS", device.platform).split()),
        extensions=extensions,
        features=frozenset(features),
        float_support={
            name: frozenset(flag for flag in _FLOAT_FLAGS if config & getattr(CL, f"FP_{flag.upper()}"))
            for name, config in configs.items()
        },
    )
