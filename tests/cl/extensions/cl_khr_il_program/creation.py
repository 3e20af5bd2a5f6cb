"""The checks of clCreateProgramWithIL, on its KHR form."""

from piglit_cl.api.bundled_tests.api import program_il

from piglit_cl.api import ApiTest
from piglit_cl.spec.requirements import Requires
from piglit_cl.testing.substitute import Substitute

test = ApiTest("clCreateProgramWithILKHR", requires=Requires(extensions="cl_khr_il_program"))
test.reuse(program_il.creation, {"clCreateProgramWithIL": Substitute(test.name)}, exclude="a device without IL")


@test.case("CL_DEVICE_IL_VERSION_KHR has SPIR-V")
def check_il_version(cl):
    versions = cl.get(cl.device, "CL_DEVICE_IL_VERSION_KHR").split()
    cl.check(any(version.startswith("SPIR-V_") for version in versions), f"the versions are {versions}")
