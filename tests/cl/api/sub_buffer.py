"""Creating sub-buffers, and how they share their parent's memory and flags."""

from functools import partial
from itertools import product

from piglit_cl.api import CL, ApiTest, call, rules

from ._buffers import (
    ALLOCATION_FLAGS,
    BUFFER_KINDS,
    HOST_ACCESS,
    KERNEL_ACCESS,
    SIZE,
    SIZE_MAX,
    ModeledBuffer,
    create_buffer_with_flags,
    create_sub_buffer,
    enqueue_invert,
    get_base_alignment,
    get_flag_requirements,
    make_region,
    parse_mem_flags,
)

#: For each access flag of a parent, those of the same family that a sub-buffer may have.
PERMITTED_FLAGS = {
    "READ_WRITE": KERNEL_ACCESS,
    "WRITE_ONLY": ["WRITE_ONLY"],
    "READ_ONLY": ["READ_ONLY"],
    "HOST_WRITE_ONLY": ["HOST_WRITE_ONLY", "HOST_NO_ACCESS"],
    "HOST_READ_ONLY": ["HOST_READ_ONLY", "HOST_NO_ACCESS"],
    "HOST_NO_ACCESS": ["HOST_NO_ACCESS"],
}

test = ApiTest("clCreateSubBuffer")


def create_parent(cl, *names):
    return create_buffer_with_flags(cl, parse_mem_flags(*names), get_base_alignment(cl) + SIZE)[0]


@call("clCreateSubBuffer")
def create_region(cl):
    """The region ends at the end of the parent."""
    base_args = {
        "buffer_create_type": CL.BUFFER_CREATE_TYPE_REGION,
        "buffer_create_info": make_region(get_base_alignment(cl), SIZE),
    }
    return base_args | {"buffer": create_parent(cl, "READ_WRITE")}


rules.basics(test, create_region)


def check_regions(kind, cl):
    alignment = get_base_alignment(cl)
    parent = ModeledBuffer(cl, kind, 3 * alignment + 1)
    for origin, size in ((alignment, alignment + 3), (0, 1), (3 * alignment, 1), (0, 3 * alignment + 1)):
        actual = cl.read(create_sub_buffer(cl, parent.handle, origin, size))
        cl.check_equal(actual, parent.model[origin : origin + size], f"the sub-buffer of {size} bytes at {origin}")


def check_kernel_access(kind, cl):
    """One kernel reads a sub-buffer and writes its sibling."""
    alignment = get_base_alignment(cl)
    parent = ModeledBuffer(cl, kind, 4 * alignment)
    parent.overwrite_in_kernel()
    source = create_sub_buffer(cl, parent.handle, alignment, alignment, CL.MEM_READ_ONLY)
    target = create_sub_buffer(cl, parent.handle, 2 * alignment, alignment, CL.MEM_WRITE_ONLY)
    enqueue_invert(cl, source, target, alignment)
    parent.model[2 * alignment : 3 * alignment] = ~parent.model[alignment : 2 * alignment]
    parent.check_content("the parent")


for kind in BUFFER_KINDS[:3]:
    test.add(f"shows regions of {kind}", partial(check_regions, kind))
    test.add(f"serves kernels with regions of {kind}", partial(check_kernel_access, kind))


@test.case("follows later changes of the parent")
def check_parent_changes(cl):
    alignment = get_base_alignment(cl)
    parent = ModeledBuffer(cl, size=alignment + SIZE)
    child = create_sub_buffer(cl, parent.handle, alignment, SIZE)
    cl.check_equal(cl.read(child), parent.model[alignment:], "the new sub-buffer")
    parent.overwrite_in_kernel()
    cl.check_equal(cl.read(child), parent.model[alignment:], "the sub-buffer after a kernel wrote the parent")


@test.case("follows changes of an overlapping sub-buffer")
def check_overlapping_changes(cl):
    alignment = get_base_alignment(cl)
    parent, data = ModeledBuffer(cl, size=4 * alignment), cl.data(2 * alignment)
    low, high = (create_sub_buffer(cl, parent.handle, origin, 2 * alignment) for origin in (alignment, 2 * alignment))
    cl.check_equal(cl.read(high), parent.model[2 * alignment :], "the new sub-buffer")
    enqueue_invert(cl, cl.buffer(data), low, 2 * alignment)
    parent.model[alignment : 3 * alignment] = ~data
    cl.check_equal(cl.read(high), parent.model[2 * alignment :], "the sub-buffer after a kernel wrote the other")


@test.case("does not copy host_ptr again")
def check_host_ptr_not_copied(cl):
    alignment = get_base_alignment(cl)
    parent, host = create_buffer_with_flags(cl, CL.MEM_COPY_HOST_PTR, alignment + SIZE)
    expected = host[alignment:].copy()
    host[:] = ~host
    cl.check_equal(cl.read(create_sub_buffer(cl, parent, alignment, SIZE)), expected, "the sub-buffer")


def check_flags(inherited, requested, expected, cl):
    child = cl.clCreateSubBuffer(
        **create_region.make_arguments(
            cl, {"buffer": create_parent(cl, inherited), "flags": parse_mem_flags(requested)}
        )
    )
    actual, expected_bits = cl.get(child, "CL_MEM_FLAGS"), parse_mem_flags(expected)
    cl.check(actual == expected_bits, f"CL_MEM_FLAGS: expected {expected_bits:#x} ({expected}), got {actual:#x}")


def add_flags_case(name, inherited, requested, expected):
    # Before 1.2, the specification does not say whether CL_MEM_FLAGS includes inherited flags.
    test.add(name, partial(check_flags, inherited, requested, expected), version="1.2")


for name in (*KERNEL_ACCESS, *HOST_ACCESS, *ALLOCATION_FLAGS[1:]):
    flags = name if name in KERNEL_ACCESS else f"READ_WRITE {name}"
    add_flags_case(f"inherits {name}", flags, "", flags)
for name in HOST_ACCESS:
    add_flags_case(f"adds {name}", "READ_ONLY", name, f"READ_ONLY {name}")
for inherited, requested in (*product(KERNEL_ACCESS, repeat=2), *product(HOST_ACCESS, repeat=2)):
    name = f"{requested} under {inherited}"
    if requested in PERMITTED_FLAGS[inherited]:
        other_flags = "ALLOC_HOST_PTR" if requested in KERNEL_ACCESS else "READ_WRITE"
        add_flags_case(f"takes {name}", f"{inherited} {other_flags}", requested, f"{requested} {other_flags}")
    else:
        parent_call = create_region.with_arguments(
            buffer=lambda cl, args, inherited=inherited: create_parent(cl, inherited)
        )
        test.refuses(
            parent_call, CL.INVALID_VALUE, name, get_flag_requirements(requested), flags=parse_mem_flags(requested)
        )

# Unlike clCreateBuffer, this entry point has no error for unknown or contradictory flags.
for name in ALLOCATION_FLAGS[1:4]:
    same_flag_call = create_region.with_arguments(buffer=lambda cl, args, name=name: create_parent(cl, name))
    test.refuses(same_flag_call, CL.INVALID_VALUE, name, flags=parse_mem_flags(name))
test.refuses(create_region, CL.INVALID_VALUE, "an unknown type", buffer_create_type=rules.INVALID_ENUM)
test.refuses(create_region, CL.INVALID_VALUE, "NULL buffer_create_info", buffer_create_info=None)

for code, name, bounds in (
    (CL.INVALID_VALUE, "one byte past the end", lambda alignment: (alignment, SIZE + 1)),
    (CL.INVALID_VALUE, "an origin past the end", lambda alignment: (alignment * (SIZE + 2), 1)),
    (CL.INVALID_VALUE, "origin plus size wrapping around", lambda alignment: (SIZE_MAX + 1 - alignment, alignment + 1)),
    (CL.INVALID_BUFFER_SIZE, "size 0", lambda alignment: (alignment, 0)),
    (CL.MISALIGNED_SUB_BUFFER_OFFSET, "an odd origin", lambda alignment: (alignment + 1, 4)),
    (CL.MISALIGNED_SUB_BUFFER_OFFSET, "half the alignment", lambda alignment: (alignment // 2, 4)),
):
    test.refuses(
        create_region,
        code,
        name,
        buffer_create_info=lambda cl, args, bounds=bounds: make_region(*bounds(get_base_alignment(cl))),
    )

test.refuses(
    create_region,
    CL.INVALID_MEM_OBJECT,
    "a sub-buffer as buffer",
    buffer=lambda cl, args: create_sub_buffer(cl, args["buffer"], 0, get_base_alignment(cl) + SIZE),
)
