"""get_fence of generic pointers to each kind of object (OpenCL C 6.15.10)."""

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.testing.batching import run_batched

TYPES = ("uchar", "short", "int", "float", "uint4")
#: By name: the declaration of an object `$` of type `T`, whether that is at program scope, and the object's address.
OBJECTS = {
    "private variable": ("T $;", False, "&$"),
    "local variable": ("local T $;", False, "&$"),
    "buffer": ("", False, "(global T *)buffer"),
    "program-scope variable": ("global T $;", True, "&$"),
}


def format_kernel(index, name):
    """Any combination of the two flags is valid. The kernel stores the other bits."""
    declaration, is_program_scope, address = OBJECTS[name]
    declarations, statements = "", ""
    for type_index, type_name in enumerate(TYPES):
        variable = f"v{index}_{type_name}"
        declarations += declaration.replace("T", type_name).replace("$", variable)
        pointer = address.replace("T", type_name).replace("$", variable)
        statements += (
            f"    {{ {type_name} *p = {pointer}; *p = ({type_name})({type_index + 1});"
            f" out[{type_index}] = (get_fence(p) | get_flags_{type_name}(p)) & ~VALID_FLAGS; }}\n"
        )
    outer, inner = (declarations, "") if is_program_scope else ("", declarations)
    return f"{outer}\nkernel void k{index}(global uint *out, global uint4 *buffer)\n{{\n    {inner}\n{statements}}}\n"


@python_test("Generic pointer in get_fence", requires=Requires(version="2.0", features="generic_address_space"))
def check_fence_flags(cl):
    def build_program(names):
        source = "#define VALID_FLAGS (CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE)\n"
        source += "".join(f"uint get_flags_{name}(const {name} *p) {{ return get_fence(p); }}\n" for name in TYPES)
        return cl.build(source + "".join(format_kernel(*item) for item in enumerate(names)), language="2.0")

    def check_object(_name, program, index):
        arguments = cl.output(np.uint32, len(TYPES)), cl.output(np.uint32, 4)
        cl.launch(program, f"k{index}", *arguments, global_size=[1], expected={0: 0})

    def require_features(name):
        cl.require(features="program_scope_global_variables" * OBJECTS[name][1])

    run_batched(cl, OBJECTS, build_program, check_object, require=require_features)
