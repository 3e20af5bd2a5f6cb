"""The checks of clGetKernelSubGroupInfo, on its KHR form, which has two queries."""

from piglit_cl.api.bundled_tests.api import kernel_sub_groups

from piglit_cl.api import ApiTest
from piglit_cl.spec.requirements import Requires
from piglit_cl.testing.substitute import Substitute

PARAMETER_NAMES = {"kernel": "in_kernel", "device": "in_device"}


def rename_parameters(cl, name, make_call, arguments):
    return make_call(**{PARAMETER_NAMES.get(key, key): value for key, value in arguments.items()})


test = ApiTest("clGetKernelSubGroupInfoKHR", requires=Requires(extensions="cl_khr_subgroups"))
test.reuse(
    kernel_sub_groups.sub_groups,
    {"clGetKernelSubGroupInfo": Substitute(test.name, rename_parameters)},
    exclude="LOCAL_SIZE_FOR|NUM_SUB_GROUPS|without sub-groups",
)
