"""The floating-point atomic capabilities, and their agreement with the OpenCL C features."""

from functools import partial
from itertools import product

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.spec.requirements import FEATURE_PREFIX, Requires

from ._capabilities import EXTENSION, QUERIES, SPACES, format_feature, has_capability, list_families

test = ApiTest("clGetDeviceInfo", requires=Requires(extensions=EXTENSION))
valid_query = {"param_name": CL.DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT}
rules.info(test, call("clGetDeviceInfo")(lambda cl: {"device": cl.device, **valid_query}))


def check_listed_features(cl, scalar):
    """A feature names functions that the device can run, and needs the type."""
    for space, family in product(SPACES, list_families(scalar)):
        feature, is_capable = format_feature(scalar, space, family), has_capability(cl, scalar, space, family)
        cl.check(is_capable or feature not in cl.info.features, f"the device lists {feature} without its capability")
        has_type = not scalar.feature or scalar.feature in cl.info.features
        cl.check(has_type or not is_capable, f"the device has the capability for {feature}, but no type {scalar}")


def check_macros(cl, scalar):
    """The functions of a capability require its feature."""
    macros = [
        FEATURE_PREFIX + format_feature(scalar, space, family)
        for space, family in product(SPACES, list_families(scalar))
        if has_capability(cl, scalar, space, family)
    ]
    if not macros:
        cl.skip(f"needs a capability in {QUERIES[scalar]}")
    body = "".join(f"#ifdef {macro}\nout[{index}] = 1;\n#endif\n" for index, macro in enumerate(macros))
    program = cl.build(f"kernel void read_macros(global int *out) {{\n{body}}}", language="2.0")
    out = cl.guarded(np.zeros(len(macros), np.int32))
    cl.launch(program, "read_macros", out, global_size=[1])
    cl.check_equal(out.read(), 1, f"whether each of {', '.join(macros)} is defined")


for scalar, query in QUERIES.items():
    test.add(query, partial(check_listed_features, scalar=scalar), spec=EXTENSION)
    test.add(f"feature macros of {scalar}", partial(check_macros, scalar=scalar), spec=EXTENSION)
