"""Division and sqrt under -cl-fp32-correctly-rounded-divide-sqrt."""

from piglit_cl.builtins.table.variant import create_variant

_OPTION = "-cl-fp32-correctly-rounded-divide-sqrt"

ROWS = [
    create_variant(key, "correctly_rounded", _OPTION, float_capability="correctly_rounded_divide_sqrt")
    for key in ("operator/divide_float", "operator/reciprocal_float", "math/sqrt")
]
