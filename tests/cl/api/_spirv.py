"""The generated SPIR-V modules of the API tests."""

import numpy as np

from piglit_cl.spirv.api_modules import ADD_MODULE, RESTRICTED_MODULE
from piglit_cl.spirv.module import Module


def list_spirv_versions(cl):
    """Return the SPIR-V 1.x versions of the device under test, in ascending order."""
    names = cl.get(cl.device, "CL_DEVICE_IL_VERSION").split()
    return [(1, minor) for minor in range(16) if f"SPIR-V_1.{minor}" in names]


def load_module(cl, source, version):
    module = Module.load(source.key, cl.get(cl.device, "CL_DEVICE_ADDRESS_BITS")).with_version(version)
    return np.frombuffer(module.binary, np.uint8).copy()


def load_add_module(cl, version=(1, 0)):
    return load_module(cl, ADD_MODULE, version)


def create_restricted_kernel(cl):
    """Return an empty kernel with a global and a local pointer argument, each limited to MAX_OFFSET."""
    cl.require(features="compiler")
    versions = [version for version in list_spirv_versions(cl) if version >= (1, 1)]
    if not versions:
        cl.skip("needs SPIR-V 1.1 or later")
    module = load_module(cl, RESTRICTED_MODULE, versions[0])
    program = cl.clCreateProgramWithIL(cl.context, module, module.nbytes)
    cl.clBuildProgram(program, 1, [cl.device], "")
    return cl.clCreateKernel(program, "k")
