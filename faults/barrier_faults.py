"""Dropped work-group barriers (OpenCL C 6.15.8). Each condition is uniform, so no barrier becomes divergent."""

from collections.abc import Iterator

from faults.wrapper import KernelFault, Wrapper

#: The value of `flags`, and the features that it needs.
_FLAGS = {
    "local": ("CLK_LOCAL_MEM_FENCE", ""),
    "global": ("CLK_GLOBAL_MEM_FENCE", ""),
    "local,global": ("(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)", ""),
    "image": ("CLK_IMAGE_MEM_FENCE", "images read_write_images"),
}
_SCOPE_FEATURES = {"work_group": "", "device": "atomic_scope_device", "all_svm_devices": "atomic_scope_all_devices"}


def list_functions() -> list[str]:
    """A CPU runs a sub-group in lockstep and keeps its stores in order, so dropping sub_group_barrier or a
    legacy fence need not be observable."""
    return ["barrier", "work_group_barrier"]


def iter_faults(function: str) -> Iterator[KernelFault]:
    overloads = {"flags": {"flags": "cl_mem_fence_flags"}}
    if function == "work_group_barrier":
        overloads["flags,scope"] = overloads["flags"] | {"scope": "memory_scope"}
    for overload, parameters in overloads.items():
        # The mutation, its run-time condition, its enclosing statement and its features.
        variants = [("dropped", "1", "", ""), ("dropped_in_loop", "1", "for", ""), ("dropped_in_if", "1", "if", "")]
        for name, (flags, features) in _FLAGS.items():
            variants.append((f"dropped_for_flags={name}", f"flags == {flags}", "", features))
        for scope, features in _SCOPE_FEATURES.items() if "scope" in parameters else ():
            variants.append((f"dropped_for_scope={scope}", f"scope == memory_scope_{scope}", "", features))
        for mutation, condition, statement, features in variants:
            yield KernelFault(
                overload,
                mutation,
                (Wrapper("void", parameters, f"if ({condition}) return"),),
                features=features,
                language=(1, 0) if function == "barrier" and "images" not in features else (2, 0),
                enclosing_statement=statement,
            )
