"""A smoke test: a few tests of each group, with the builtins on few inputs."""

from piglit_cl import load_profile

#: The last level of each selected test's name, by group.
SELECTED_TESTS = {
    "custom": {"run simple kernel", "flush after enqueue kernel"},
    "api": {
        "clgetplatformids",
        "clgetplatforminfo",
        "clgetdeviceinfo",
        "clcreatecontext",
        "clcreatebuffer",
        "clenqueuecopybuffer",
        "clcreatekernel",
        "clgeteventinfo",
    },
    "program@build": {"define-macros", "type-sizes", "predefined macros"},
    "program@build@fail": {"write-to-constant", "swizzle-past-the-end"},
    "program@execute": {
        "work_item_functions",
        "control flow uniform",
        "barrier_flags",
        "atomic legacy int",
        "image-nearest",
        "printf calls",
        "realistic reduction",
    },
    "program@execute@builtin@int": {"abs", "clz", "mul_hi", "rotate"},
    "program@execute@builtin@math": {"exp", "fma", "sqrt"},
    "program@execute@builtin@common": {"step"},
    "program@execute@builtin@geometric": {"dot"},
    "program@execute@builtin@relational": {"isless"},
    "program@execute@builtin@convert": {"convert_int_sat"},
}
NAMES = {f"{group}@{name}" for group, names in SELECTED_TESTS.items() for name in names}

profile = load_profile("all")
profile.depth = "quick"
profile.filters.append(NAMES.__contains__)
