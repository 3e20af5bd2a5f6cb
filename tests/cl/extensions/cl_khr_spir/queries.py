"""The SPIR versions of a device. The suite has no SPIR modules."""

import re

from piglit_cl.api import ApiTest
from piglit_cl.spec.requirements import Requires

test = ApiTest("queries", requires=Requires(extensions="cl_khr_spir"))


@test.case("CL_DEVICE_SPIR_VERSIONS", spec="cl_khr_spir")
def check_versions(cl):
    versions = cl.get(cl.device, "CL_DEVICE_SPIR_VERSIONS")
    cl.check(re.fullmatch(r"\s*(\d+\.\d+\s*)+", versions), f"'{versions}' is not a list of versions")
