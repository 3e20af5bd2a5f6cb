"""Every query of a device, and the agreement between them."""

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.spec import get_queries
from piglit_cl.testing.host_memory import make_poisoned_values

from ._device_flags import FLAG_CHECKS, check_boolean, check_half_config
from ._device_limits import LIMIT_CHECKS
from ._device_names import NAME_CHECKS
from ._device_options import add_consistency_cases

#: Queries for which any value is legal. `cl.get` checks that a value of the correct size was written.
UNCONSTRAINED = "MAX_CLOCK_FREQUENCY GLOBAL_MEM_CACHELINE_SIZE GLOBAL_MEM_CACHE_SIZE PROFILING_TIMER_RESOLUTION"
CHECKS = LIMIT_CHECKS | FLAG_CHECKS | NAME_CHECKS | dict.fromkeys(UNCONSTRAINED.split(), lambda cl, value: None)

info = ApiTest("clGetDeviceInfo")


@call("clGetDeviceInfo")
def get_info(cl):
    return {"device": cl.device, "param_name": CL.DEVICE_VERSION}


rules.info(info, get_info)
info.refuses(
    get_info,
    CL.INVALID_VALUE,
    "half the room for a number",
    param_name=CL.DEVICE_GLOBAL_MEM_SIZE,
    param_value_size=4,
    param_value=lambda cl, args: cl.make_poisoned_array(64),
)

for query in get_queries().values():
    if query.entry_point == "clGetDeviceInfo":
        key = query.name.removeprefix("CL_DEVICE_")
        check_value = CHECKS.get(key, check_boolean) if query.type == "cl_bool" else CHECKS[key]
        info.add(
            query.name, lambda cl, name=query.name, check_value=check_value: check_value(cl, cl.get(cl.device, name))
        )


@info.case("CL_DEVICE_HALF_FP_CONFIG", extensions="cl_khr_fp16")
def check_half_fp_config(cl):
    value, size = make_poisoned_values(cl, 1, np.uint64), make_poisoned_values(cl, 1)
    cl.clGetDeviceInfo(cl.device, CL.DEVICE_HALF_FP_CONFIG, value.nbytes, value, size)
    cl.check_equal(size[0], value.nbytes, "param_value_size_ret")
    check_half_config(cl, int(value[0]))


add_consistency_cases(info)
