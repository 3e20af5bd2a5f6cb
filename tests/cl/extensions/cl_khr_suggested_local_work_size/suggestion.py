"""The checks of clGetKernelSuggestedLocalWorkSize, on its KHR form."""

from piglit_cl.api.bundled_tests.api import ndrange

from piglit_cl.api import ApiTest
from piglit_cl.spec.requirements import Requires
from piglit_cl.testing.substitute import Substitute

test = ApiTest("clGetKernelSuggestedLocalWorkSizeKHR", requires=Requires(extensions="cl_khr_suggested_local_work_size"))
test.reuse(ndrange.suggestion_test, {"clGetKernelSuggestedLocalWorkSize": Substitute(test.name)}, promoted_in="3.1")
