"""Optional features: the query that reports each, and the queries that must agree with it (appendix H)."""

import sys

import numpy as np

from piglit_cl.api import CL
from piglit_cl.spec.requirements import FEATURE_PREFIX

from ._device import get_reported_version, query_device


def _make_query_predicate(query, bits=~0):
    """The predicate accepts a value of any size, so that a wrong size fails only the subtest of `query`."""

    def is_present(cl):
        value, size = np.zeros(8, np.uint8), np.zeros(1, np.uintp)
        cl.clGetDeviceInfo(cl.device, getattr(CL, f"DEVICE_{query}"), value.size, value, size)
        return int.from_bytes(value[: size[0]].tobytes(), sys.byteorder) & bits

    return is_present


def _make_extension_predicate(name):
    return lambda cl: name in cl.info.extensions


def _make_2_0_predicate(predicate, needs_images=False):
    """Return the predicate of a feature that is mandatory in OpenCL 2.x, and optional from 3.0."""

    def is_present(cl):
        if get_reported_version(cl) < (3, 0):
            return get_reported_version(cl) >= (2, 0) and (not needs_images or has_feature(cl, "images"))
        return predicate(cl)

    return is_present


def _has_fp64(cl):
    return query_device(cl, "DOUBLE_FP_CONFIG") if cl.info.version >= (1, 2) else "cl_khr_fp64" in cl.info.extensions


def _has_sub_groups(cl):
    return (
        get_reported_version(cl) in ((2, 1), (2, 2))
        or get_reported_version(cl) >= (3, 1)
        or query_device(cl, "MAX_NUM_SUB_GROUPS")
    )


def _make_atomics_predicate(name):
    return _make_query_predicate("ATOMIC_MEMORY_CAPABILITIES", getattr(CL, f"DEVICE_ATOMIC_{name}"))


def _make_dot_product_predicate(name):
    has_capability = _make_query_predicate(
        "INTEGER_DOT_PRODUCT_CAPABILITIES", getattr(CL, f"DEVICE_INTEGER_DOT_PRODUCT_INPUT_{name}")
    )
    return lambda cl: (
        (get_reported_version(cl) >= (3, 1) or "cl_khr_integer_dot_product" in cl.info.extensions)
        and has_capability(cl)
    )


#: The predicate of each optional feature that has an OpenCL C feature macro of the same name.
_FEATURES = {
    "3d_image_writes": _make_extension_predicate("cl_khr_3d_image_writes"),
    "atomic_order_acq_rel": _make_atomics_predicate("ORDER_ACQ_REL"),
    "atomic_order_seq_cst": _make_atomics_predicate("ORDER_SEQ_CST"),
    "atomic_scope_all_devices": _make_atomics_predicate("SCOPE_ALL_DEVICES"),
    "atomic_scope_device": _make_atomics_predicate("SCOPE_DEVICE"),
    "device_enqueue": _make_2_0_predicate(
        _make_query_predicate("DEVICE_ENQUEUE_CAPABILITIES", CL.DEVICE_QUEUE_SUPPORTED)
    ),
    "fp64": _has_fp64,
    "generic_address_space": _make_2_0_predicate(_make_query_predicate("GENERIC_ADDRESS_SPACE_SUPPORT")),
    "images": _make_query_predicate("IMAGE_SUPPORT"),
    "int64": lambda cl: not cl.info.embedded or "cles_khr_int64" in cl.info.extensions,
    "integer_dot_product_input_4x8bit": _make_dot_product_predicate("4x8BIT"),
    "integer_dot_product_input_4x8bit_packed": _make_dot_product_predicate("4x8BIT_PACKED"),
    "pipes": _make_2_0_predicate(_make_query_predicate("PIPE_SUPPORT")),
    "program_scope_global_variables": _make_2_0_predicate(_make_query_predicate("MAX_GLOBAL_VARIABLE_SIZE")),
    "read_write_images": _make_2_0_predicate(_make_query_predicate("MAX_READ_WRITE_IMAGE_ARGS"), needs_images=True),
    "subgroups": _has_sub_groups,
    "work_group_collective_functions": _make_2_0_predicate(
        _make_query_predicate("WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT")
    ),
}
FEATURES_OF_3_0 = [name for name in _FEATURES if not name.startswith("integer_dot_product")]
_PREDICATES = _FEATURES | {
    "fp16": _make_extension_predicate("cl_khr_fp16"),
    "image2d_from_buffer": _make_2_0_predicate(
        _make_extension_predicate("cl_khr_image2d_from_buffer"), needs_images=True
    ),
}
_PREREQUISITES = (
    ("3d_image_writes", "images"),
    ("device_enqueue", "generic_address_space"),
    ("device_enqueue", "program_scope_global_variables"),
    ("fp64", "int64"),
    ("image2d_from_buffer", "images"),
    ("pipes", "generic_address_space"),
    ("read_write_images", "images"),
)
#: The features that OpenCL C 2.0 has on every device.
_LANGUAGE_2_0 = (
    "atomic_order_acq_rel atomic_order_seq_cst atomic_scope_device device_enqueue generic_address_space pipes "
    "program_scope_global_variables work_group_collective_functions"
)
_EXTENSIONS_SINCE = {
    "1.1": "byte_addressable_store global_int32_base_atomics global_int32_extended_atomics "
    "local_int32_base_atomics local_int32_extended_atomics",
    "3.1": "device_uuid extended_bit_ops integer_dot_product spirv_queries subgroup_extended_types subgroup_rotate "
    "subgroup_shuffle subgroup_shuffle_relative suggested_local_work_size",
}


def has_feature(cl, feature):
    return bool(_PREDICATES[feature](cl))


def _check_extensions(cl, names):
    missing = [f"cl_khr_{name}" for name in names.split() if f"cl_khr_{name}" not in cl.info.extensions]
    if cl.info.kind == "CUSTOM":
        cl.skip("a custom device need not have the required extensions")
    cl.check(not missing, f"CL_DEVICE_EXTENSIONS lacks {' '.join(missing)}")


def _check_agreement(cl, feature, name, is_listed):
    is_supported = has_feature(cl, feature)
    state = f"{name} is {'' if is_listed else 'not '}listed"
    cl.check(
        is_listed == is_supported,
        f"{state}, but by its other queries the device {'has' if is_supported else 'lacks'} it",
    )


def add_consistency_cases(test):
    for feature in _FEATURES:

        @test.case(f"{FEATURE_PREFIX}{feature} agrees with the API", version="3.0", features="compiler", spec="H")
        def check_feature_macro(cl, feature=feature, name=FEATURE_PREFIX + feature):
            _check_agreement(cl, feature, name, name in dict(query_device(cl, "OPENCL_C_FEATURES")))

    for feature, prerequisite in _PREREQUISITES:

        @test.case(f"{feature} comes with {prerequisite}", version="3.0", spec="H")
        def check_prerequisite(cl, feature=feature, prerequisite=prerequisite):
            cl.check(
                has_feature(cl, prerequisite) or not has_feature(cl, feature),
                f"the device has {feature} without {prerequisite}",
            )

    for version, names in _EXTENSIONS_SINCE.items():
        test.add(f"has the extensions of {version}", lambda cl, n=names: _check_extensions(cl, n), version=version)

    @test.case("has the extensions of 2.x", version="2.0", features="images")
    def check_extensions_of_2_x(cl):
        if get_reported_version(cl) >= (3, 0):
            cl.skip("the mandatory extensions of OpenCL 2.x are optional from OpenCL 3.0")
        _check_extensions(cl, "3d_image_writes depth_images image2d_from_buffer")

    @test.case("cl_khr_fp64 agrees with CL_DEVICE_DOUBLE_FP_CONFIG", version="1.2")
    def check_fp64_extension(cl):
        _check_agreement(cl, "fp64", "cl_khr_fp64", "cl_khr_fp64" in cl.info.extensions)

    @test.case("cl_khr_subgroups comes with sub-groups", version="2.1", extensions="cl_khr_subgroups", spec="H")
    def check_sub_groups_extension(cl):
        cl.check(query_device(cl, "MAX_NUM_SUB_GROUPS"), "CL_DEVICE_MAX_NUM_SUB_GROUPS is 0")

    @test.case("OpenCL C above 1.2 comes with the features of 2.0", version="3.0", features="compiler")
    def check_features_of_2_0(cl):
        text = query_device(cl, "OPENCL_C_VERSION")
        missing = [feature for feature in _LANGUAGE_2_0.split() if not has_feature(cl, feature)]
        cl.check(text.startswith("OpenCL C 1.") or not missing, f"{text!r} is reported without {' '.join(missing)}")
