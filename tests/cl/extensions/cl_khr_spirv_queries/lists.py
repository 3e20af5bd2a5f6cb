"""The SPIR-V queries under their KHR names. program@spir-v runs modules that use what they list."""

from functools import partial

from piglit_cl.api.bundled_tests.api._device_names import NAME_CHECKS

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.spec.requirements import Requires

EXTENSION = "cl_khr_spirv_queries"

test = ApiTest("clGetDeviceInfo", requires=Requires(extensions=EXTENSION))
valid_query = {"param_name": CL.DEVICE_SPIRV_CAPABILITIES_KHR}
rules.info(test, call("clGetDeviceInfo")(lambda cl: {"device": cl.device, **valid_query}))


def check_list(cl, name):
    NAME_CHECKS[name](cl, cl.get(cl.device, f"CL_DEVICE_{name}_KHR"))


for name in ("SPIRV_EXTENDED_INSTRUCTION_SETS", "SPIRV_EXTENSIONS", "SPIRV_CAPABILITIES"):
    test.add(f"CL_DEVICE_{name}_KHR", partial(check_list, name=name), spec=EXTENSION)
