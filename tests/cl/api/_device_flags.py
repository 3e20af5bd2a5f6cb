"""Checks of the device queries that return a bitfield or an enumerant."""

from functools import reduce
from itertools import pairwise
from operator import or_

import numpy as np

from piglit_cl.api import CL

from ._device import DEVICE_TYPES, PROFILES, get_reported_version, query_device
from ._device_options import has_feature

#: Vendor extensions use the higher bits of a bitfield.
_CORE_BITS = 0xFFFF
_FP_FLAGS = "DENORM INF_NAN ROUND_TO_NEAREST ROUND_TO_ZERO ROUND_TO_INF FMA SOFT_FLOAT CORRECTLY_ROUNDED_DIVIDE_SQRT"
_QUEUE_FLAGS = "PROFILING_ENABLE OUT_OF_ORDER_EXEC_MODE_ENABLE"
_ORDERS = "ORDER_RELAXED ORDER_ACQ_REL ORDER_SEQ_CST"
_SCOPES = "SCOPE_WORK_GROUP SCOPE_DEVICE SCOPE_ALL_DEVICES"
AFFINITY_DOMAINS = "NUMA L4_CACHE L3_CACHE L2_CACHE L1_CACHE NEXT_PARTITIONABLE"
PARTITION_TYPES = ("EQUALLY", "BY_COUNTS", "BY_AFFINITY_DOMAIN")
#: Extensions' enumerants start here.
_FIRST_VENDOR_ENUM = 0x2000


def _parse_bits(prefix, names):
    return reduce(or_, (getattr(CL, f"{prefix}_{name}") for name in names.split()), 0)


def _check_bits(cl, value, prefix, legal, required=""):
    unknown = value & _CORE_BITS & ~_parse_bits(prefix, legal)
    cl.check(not unknown, f"{value:#x} has the bits {unknown:#x}, which this query does not define")
    missing = [f"CL_{prefix}_{name}" for name in required.split() if not value & _parse_bits(prefix, name)]
    cl.check(not missing or cl.info.kind == "CUSTOM", f"{value:#x} lacks {' and '.join(missing)}")


def make_membership_check(*legal):
    return lambda cl, value: cl.check(value in legal, f"the value is {value!r}, and not one of {legal}")


check_boolean = make_membership_check(CL.FALSE, CL.TRUE)


def _make_true_if_check(condition, reason):
    def check_value(cl, value):
        check_boolean(cl, value)
        cl.check(value or not condition(cl), f"the value is CL_FALSE, though {reason}")

    return check_value


def _is_full_profile(cl):
    return not cl.info.embedded and cl.info.kind != "CUSTOM"


def _check_device_type(cl, value):
    if get_reported_version(cl) >= (3, 0):
        cl.check(value in DEVICE_TYPES.values(), f"{value:#x} is not a single type of device")
    else:
        # Older specifications allow a combination.
        _check_bits(cl, value, "DEVICE_TYPE", " ".join([*DEVICE_TYPES, "DEFAULT"]))
        cl.check(value, "the value is 0")


def _check_local_memory_type(cl, value):
    make_membership_check(CL.LOCAL, CL.GLOBAL, *[CL.NONE] * (cl.info.kind == "CUSTOM"))(cl, value)


def _check_single_config(cl, value):
    rounding = "ROUND_TO_ZERO" if value & CL.FP_ROUND_TO_ZERO else "ROUND_TO_NEAREST"
    _check_bits(cl, value, "FP", _FP_FLAGS, rounding if cl.info.embedded else "ROUND_TO_NEAREST INF_NAN")


def _check_double_config(cl, value):
    required = "FMA ROUND_TO_NEAREST INF_NAN DENORM" + " ROUND_TO_ZERO ROUND_TO_INF" * (
        get_reported_version(cl) < (2, 0)
    )
    _check_bits(cl, value, "FP", _FP_FLAGS, required if value else "")


def check_half_config(cl, value):
    _check_bits(cl, value, "FP", _FP_FLAGS, "" if value & CL.FP_ROUND_TO_ZERO else "ROUND_TO_NEAREST INF_NAN")


def _check_host_queue_properties(cl, value):
    _check_bits(cl, value, "QUEUE", _QUEUE_FLAGS, "PROFILING_ENABLE")


def _check_device_queue_properties(cl, value):
    if has_feature(cl, "device_enqueue"):
        _check_bits(cl, value, "QUEUE", _QUEUE_FLAGS, _QUEUE_FLAGS)
    else:
        cl.check(value == 0, f"the value is {value:#x} on a device without device queues")


def _check_enqueue_capabilities(cl, value):
    _check_bits(cl, value, "DEVICE_QUEUE", "SUPPORTED REPLACEABLE_DEFAULT", "SUPPORTED" if value else "")


def _check_svm_capabilities(cl, value):
    required = "COARSE_GRAIN_BUFFER" if get_reported_version(cl) < (3, 0) else ""
    _check_bits(cl, value, "DEVICE_SVM", "COARSE_GRAIN_BUFFER FINE_GRAIN_BUFFER FINE_GRAIN_SYSTEM ATOMICS", required)


def _make_atomics_check(required):
    def check_value(cl, value):
        legal = f"{_ORDERS} {_SCOPES} SCOPE_WORK_ITEM"
        _check_bits(cl, value, "DEVICE_ATOMIC", legal, required)
        # Each memory order or scope implies the next weaker one.
        for ascending_names in (_ORDERS.split(), _SCOPES.split()):
            for lower, higher in pairwise(ascending_names):
                if value & _parse_bits("DEVICE_ATOMIC", higher):
                    _check_bits(cl, value, "DEVICE_ATOMIC", legal, lower)

    return check_value


def _check_forward_progress(cl, value):
    _make_true_if_check(lambda cl: "cl_khr_subgroups" in cl.info.extensions, "the device has cl_khr_subgroups")(
        cl, value
    )
    cl.check(not value or has_feature(cl, "subgroups"), "the value is CL_TRUE on a device without sub-groups")


def _check_dot_product(cl, value):
    versions = dict(query_device(cl, "EXTENSIONS_WITH_VERSION"))
    is_version_2 = versions.get("cl_khr_integer_dot_product", 0) >= 2 << (CL.VERSION_MINOR_BITS + CL.VERSION_PATCH_BITS)
    required = "4x8BIT_PACKED" * ("compiler" in cl.info.features) + " 4x8BIT" * is_version_2
    _check_bits(cl, value, "DEVICE_INTEGER_DOT_PRODUCT_INPUT", "4x8BIT 4x8BIT_PACKED", required)


def _check_booleans(cl, values):
    for value in values:
        check_boolean(cl, value)


def _check_partition_types(cl, values):
    cl.check(values, "the list is empty, where a device that cannot be partitioned must return [0]")
    partition_types = values[:-1] if values[-1] == 0 else values
    core = [getattr(CL, f"DEVICE_PARTITION_{name}") for name in PARTITION_TYPES]
    cl.check(
        all(value in core or value >= _FIRST_VENDOR_ENUM for value in partition_types),
        f"{values} are not all partition types",
    )
    maximum = query_device(cl, "PARTITION_MAX_SUB_DEVICES")
    cl.check(
        not partition_types or maximum >= 2, f"partition types are listed, but there can be only {maximum} sub-devices"
    )


def _check_affinity_domains(cl, value):
    _check_bits(cl, value, "DEVICE_AFFINITY_DOMAIN", AFFINITY_DOMAINS)
    is_listed = CL.DEVICE_PARTITION_BY_AFFINITY_DOMAIN in query_device(cl, "PARTITION_PROPERTIES")
    cl.check(value or not is_listed, "the value is 0, though the device lists CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN")


def _check_byte_order(cl, value):
    check_boolean(cl, value)
    if "compiler" in cl.info.features:
        out = cl.output(np.uint8, 4)
        cl.launch(cl.program("kernel void one(global uint *out) { *out = 1; }"), "one", out, global_size=[1])
        cl.check_equal(out.read(), [1, 0, 0, 0] if value else [0, 0, 0, 1], "the bytes of a uint 1")


#: The check(cl, value) of each query, by its name without the CL_DEVICE_ prefix.
FLAG_CHECKS = {
    "ENDIAN_LITTLE": _check_byte_order,
    "TYPE": _check_device_type,
    "PROFILE": make_membership_check(*PROFILES),
    "ADDRESS_BITS": make_membership_check(32, 64),
    "GLOBAL_MEM_CACHE_TYPE": make_membership_check(CL.NONE, CL.READ_ONLY_CACHE, CL.READ_WRITE_CACHE),
    "LOCAL_MEM_TYPE": _check_local_memory_type,
    "AVAILABLE": _make_true_if_check(lambda cl: cl.context, "the device has a context"),
    "COMPILER_AVAILABLE": _make_true_if_check(_is_full_profile, "the device has the full profile"),
    "LINKER_AVAILABLE": _make_true_if_check(
        lambda cl: _is_full_profile(cl) or query_device(cl, "COMPILER_AVAILABLE"),
        "the device has the full profile or a compiler",
    ),
    "SINGLE_FP_CONFIG": _check_single_config,
    "DOUBLE_FP_CONFIG": _check_double_config,
    "EXECUTION_CAPABILITIES": lambda cl, value: _check_bits(cl, value, "EXEC", "KERNEL NATIVE_KERNEL", "KERNEL"),
    "QUEUE_PROPERTIES": _check_host_queue_properties,
    "QUEUE_ON_HOST_PROPERTIES": _check_host_queue_properties,
    "QUEUE_ON_DEVICE_PROPERTIES": _check_device_queue_properties,
    "DEVICE_ENQUEUE_CAPABILITIES": _check_enqueue_capabilities,
    "SVM_CAPABILITIES": _check_svm_capabilities,
    "ATOMIC_MEMORY_CAPABILITIES": _make_atomics_check("ORDER_RELAXED SCOPE_WORK_GROUP"),
    "ATOMIC_FENCE_CAPABILITIES": _make_atomics_check("ORDER_RELAXED ORDER_ACQ_REL SCOPE_WORK_GROUP"),
    "SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS": _check_forward_progress,
    "INTEGER_DOT_PRODUCT_CAPABILITIES": _check_dot_product,
    "INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT": _check_booleans,
    "INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED": _check_booleans,
    "PARTITION_PROPERTIES": _check_partition_types,
    "PARTITION_AFFINITY_DOMAIN": _check_affinity_domains,
    # The device under test is a root device.
    "PARTITION_TYPE": make_membership_check([], [0]),
    "PARENT_DEVICE": make_membership_check(0),
    "REFERENCE_COUNT": make_membership_check(1),
}
