"""The capabilities of cl_ext_float_atomics, and the feature macro of each."""

from piglit_cl.api import CL
from piglit_cl.numeric.types import DOUBLE, FLOAT, HALF

EXTENSION = "cl_ext_float_atomics"
QUERIES = {
    HALF: "CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT",
    FLOAT: "CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT",
    DOUBLE: "CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT",
}
SPACES = ("global", "local")


def list_families(scalar):
    """Loads, stores and exchanges of float and double are core functions, and have no feature macro."""
    return ("load_store", "add", "min_max")[scalar is not HALF :]


def format_feature(scalar, space, family):
    return f"ext_fp{scalar.bits}_{space}_atomic_{family}"


def has_capability(cl, scalar, space, family):
    bit = getattr(CL, f"DEVICE_{space.upper()}_FP_ATOMIC_{family.upper()}_EXT")
    return bool(cl.get(cl.device, QUERIES[scalar]) & bit)
