"""The builtins for which subnormals matter most, under -cl-denorms-are-zero (OpenCL C 7.5.3)."""

from piglit_cl.builtins.table.variant import create_variant

_KEYS = [
    *(f"math/{name}" for name in ("ceil", "exp", "fma", "fmod", "frexp", "hypot", "ilogb", "ldexp")),
    *(f"math/{name}" for name in ("log", "logb", "mad", "nextafter", "sqrt")),
    *(f"operator/{name}" for name in ("add_float", "divide_float", "less", "multiply_float")),
    "convert/convert_int_rtp",
    "memory/vload_halfn",
    "memory/vstore_halfn_rtp",
]

ROWS = [create_variant(key, "denorms_are_zero", "-cl-denorms-are-zero") for key in _KEYS]
