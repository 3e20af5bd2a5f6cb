"""The modules of the API tests. They use only what every SPIR-V environment has."""

from piglit_cl.spirv.source import ModuleSource

ADDEND_ID, FLAG_ID = 11, 23
DEFAULT_ADDEND, FLAG_ADDEND = 19, 5000
MAX_OFFSET = 64

#: Its kernel `add` computes *p = 3 * *p + addend + (flag ? FLAG_ADDEND : 0), from two specialization constants.
#: It is valid with the header of each 1.x version.
ADD_MODULE = ModuleSource(
    "api/add",
    "api/add",
    [{"addend_id": ADDEND_ID, "flag_id": FLAG_ID, "default_addend": DEFAULT_ADDEND, "flag_addend": FLAG_ADDEND}],
)
#: Its empty kernel `k` has a global and a local pointer argument, each limited to MAX_OFFSET.
RESTRICTED_MODULE = ModuleSource("api/restricted", "api/restricted", [{"max_offset": MAX_OFFSET}], (1, 1))
