"""The form of a device's extension names, and the dependencies of its SPIR-V capabilities."""

import re

from piglit_cl.api import ApiTest
from piglit_cl.core.device import parse_version
from piglit_cl.spirv.grammar import get_token_names, get_tokens

from ._device_names import _read_strings

test = ApiTest("clGetDeviceInfo lists")


@test.case("each extension is named cl_VENDOR_NAME")
def check_extension_names(cl):
    """An unknown cl_khr_ name is accepted, since it may be newer than the suite."""
    pattern = r"cl(es)?_[A-Za-z0-9]+_\w+" if cl.info.embedded else r"cl_[A-Za-z0-9]+_\w+"
    names = cl.get(cl.device, "CL_DEVICE_EXTENSIONS").split()
    cl.check_equal(" ".join(name for name in names if not re.fullmatch(pattern, name)), "", "the malformed names")


@test.case("a SPIR-V version or extension enables each SPIR-V capability")
def check_capability_dependencies(cl):
    suffix = "" if cl.info.version >= (3, 1) else "_KHR"
    cl.require(extensions="cl_khr_spirv_queries" * bool(suffix))
    versions = map(parse_version, re.findall(r"SPIR-V_(\d+\.\d+)", cl.get(cl.device, "CL_DEVICE_IL_VERSION")))
    newest_version, names = max(versions, default=(0, 0)), get_token_names("capability")
    extensions = set(_read_strings(cl, cl.get(cl.device, f"CL_DEVICE_SPIRV_EXTENSIONS{suffix}")))
    numbers = cl.get(cl.device, f"CL_DEVICE_SPIRV_CAPABILITIES{suffix}")
    tokens = [get_tokens("capability")[names[number]] for number in numbers if number in names]
    unusable = [
        token.name
        for token in tokens
        if (token.version or token.extensions)
        and not (token.is_core_in(newest_version) or extensions.intersection(token.extensions))
    ]
    cl.check_equal(" ".join(sorted(unusable)), "", "the capabilities that no listed version or extension enables")
