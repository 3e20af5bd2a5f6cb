"""The addresses of extension functions."""

import ctypes

import numpy as np

from piglit_cl.api import CL, ApiTest
from piglit_cl.testing.host_memory import make_poisoned_values

#: Extensions that add entry points, with those that every revision has.
FUNCTIONS = {
    "cl_ext_device_fission": "clCreateSubDevicesEXT clRetainDeviceEXT clReleaseDeviceEXT",
    "cl_khr_command_buffer": "clCreateCommandBufferKHR clFinalizeCommandBufferKHR clEnqueueCommandBufferKHR",
    "cl_khr_create_command_queue": "clCreateCommandQueueWithPropertiesKHR",
    "cl_khr_il_program": "clCreateProgramWithILKHR",
    "cl_khr_semaphore": "clCreateSemaphoreWithPropertiesKHR clEnqueueWaitSemaphoresKHR clEnqueueSignalSemaphoresKHR",
    "cl_khr_subgroups": "clGetKernelSubGroupInfoKHR",
    "cl_khr_suggested_local_work_size": "clGetKernelSuggestedLocalWorkSizeKHR",
    "cl_khr_terminate_context": "clTerminateContextKHR",
}
UNKNOWN_NAMES = {
    "an unknown name": "clNoSuchFunction",
    "an unknown KHR name": "clNoSuchFunctionKHR",
    "an empty name": "",
}

for_platform = ApiTest("clGetExtensionFunctionAddressForPlatform")
# Without a platform, the loader selects a driver by the name's suffix, so no lookup is certain to succeed.
without_platform = ApiTest("clGetExtensionFunctionAddress")


def get_function_address(cl, name):
    return cl.clGetExtensionFunctionAddressForPlatform(cl.platform, name)


def check_null(cl, address):
    cl.check(not address, "a function that does not exist has an address")


for description, name in UNKNOWN_NAMES.items():
    for_platform.add(f"NULL for {description}", lambda cl, name=name: check_null(cl, get_function_address(cl, name)))
    without_platform.add(
        f"NULL for {description}", lambda cl, name=name: check_null(cl, cl.clGetExtensionFunctionAddress(name))
    )


@without_platform.case("NULL for an unknown name with the platform's suffix", platform_extensions="cl_khr_icd")
def check_unknown_name_with_suffix(cl):
    output = np.zeros(256, np.uint8)
    cl.clGetPlatformInfo(cl.platform, CL.PLATFORM_ICD_SUFFIX_KHR, output.size, output)
    check_null(cl, cl.clGetExtensionFunctionAddress(b"clNoSuchFunction" + output.tobytes().partition(b"\0")[0]))


for extension, names in FUNCTIONS.items():

    @for_platform.case(f"finds the functions of {extension}", extensions=extension)
    def check_extension_functions(cl, names=names):
        missing = [name for name in names.split() if not get_function_address(cl, name)]
        cl.check(not missing, f"the device has the extension, but there is no address for {' '.join(missing)}")


@for_platform.case("gives a working clIcdGetPlatformIDsKHR", platform_extensions="cl_khr_icd")
def check_icd_platform_ids(cl):
    address = get_function_address(cl, "clIcdGetPlatformIDsKHR")
    cl.check(address, "the platform has cl_khr_icd, but there is no address for clIcdGetPlatformIDsKHR")
    function = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_uint32, ctypes.c_void_p, ctypes.c_void_p)(address)
    platforms = make_poisoned_values(cl, 64)
    cl.check_equal(function(platforms.size, platforms.ctypes.data, None), CL.SUCCESS, "its return code")
    cl.check(cl.platform in platforms.tolist(), "it does not list the platform")
