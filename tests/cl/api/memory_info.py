"""The queries of memory objects, on buffers and sub-buffers."""

from functools import partial
from itertools import product

from piglit_cl.api import CL, ApiTest, call, rules

from ._buffers import (
    ALLOCATION_FLAGS,
    HOST_ACCESS,
    KERNEL_ACCESS,
    SIZE,
    ModeledBuffer,
    allocate_svm_or_skip,
    create_buffer_with_flags,
    create_sub_buffer,
    get_base_alignment,
    parse_mem_flags,
)

SUB_BUFFER_SIZE = 333
#: The queries whose values depend only on how the object was created.
CONSTANT_QUERIES = (
    "TYPE",
    "SIZE",
    "HOST_PTR",
    "CONTEXT",
    "ASSOCIATED_MEMOBJECT",
    "OFFSET",
    "USES_SVM_POINTER",
    "PROPERTIES",
)

test = ApiTest("clGetMemObjectInfo")


@call("clGetMemObjectInfo")
def query_size(cl):
    return {"memobj": cl.buffer(SIZE), "param_name": CL.MEM_SIZE}


rules.info(test, query_size)


def create_buffer_case(cl, allocation_flags):
    """Return a new buffer, and the expected value of each query."""
    flags, size = parse_mem_flags("READ_ONLY", allocation_flags), 2 * get_base_alignment(cl) + SIZE
    buffer, host = create_buffer_with_flags(cl, flags, size)
    return buffer, {
        "CL_MEM_TYPE": CL.MEM_OBJECT_BUFFER,
        "CL_MEM_SIZE": size,
        "CL_MEM_HOST_PTR": host.ctypes.data if flags & CL.MEM_USE_HOST_PTR else 0,
        "CL_MEM_CONTEXT": cl.context,
        "CL_MEM_ASSOCIATED_MEMOBJECT": 0,
        "CL_MEM_OFFSET": 0,
        "CL_MEM_USES_SVM_POINTER": False,
        "CL_MEM_PROPERTIES": [],
    }


def create_sub_buffer_case(cl, allocation_flags):
    (parent, expected_values), origin = create_buffer_case(cl, allocation_flags), 2 * get_base_alignment(cl)
    return create_sub_buffer(cl, parent, origin, SUB_BUFFER_SIZE), expected_values | {
        "CL_MEM_SIZE": SUB_BUFFER_SIZE,
        "CL_MEM_HOST_PTR": expected_values["CL_MEM_HOST_PTR"] and expected_values["CL_MEM_HOST_PTR"] + origin,
        "CL_MEM_ASSOCIATED_MEMOBJECT": parent,
        "CL_MEM_OFFSET": origin,
    }


def check_query(cl, memory, query, expected, description):
    actual = cl.get(memory, query)
    cl.check(actual == expected, f"{query} {description}: expected {expected}, got {actual}")


def check_constant_query(make, query, cl):
    # Before 1.2, CL_MEM_HOST_PTR need not be NULL for the other flags.
    is_unspecified = query == "CL_MEM_HOST_PTR" and cl.info.version < (1, 2)
    for allocation_flags in ["USE_HOST_PTR"] if is_unspecified else ALLOCATION_FLAGS:
        memory, expected_values = make(cl, allocation_flags)
        check_query(cl, memory, query, expected_values[query], f"with {allocation_flags or 'no host_ptr flag'}")


def check_map_count(kind, cl):
    memory, pointers = ModeledBuffer(cl, kind).handle, []
    check_query(cl, memory, "CL_MEM_MAP_COUNT", 0, "of a new object")
    for offset in (0, SUB_BUFFER_SIZE, 0):
        pointers.append(cl.clEnqueueMapBuffer(cl.queue, memory, True, CL.MAP_READ, offset, SUB_BUFFER_SIZE))
        check_query(cl, memory, "CL_MEM_MAP_COUNT", len(pointers), "after a map")
    while pointers:
        cl.clEnqueueUnmapMemObject(cl.queue, memory, pointers.pop())
        cl.clFinish(cl.queue)
        check_query(cl, memory, "CL_MEM_MAP_COUNT", len(pointers), "after an unmap")


def check_reference_count(kind, cl):
    memory = ModeledBuffer(cl, kind).handle
    start = cl.get(memory, "CL_MEM_REFERENCE_COUNT")
    cl.check(start >= 1, f"CL_MEM_REFERENCE_COUNT of a new object is {start}")
    cl.clRetainMemObject(memory)
    check_query(cl, memory, "CL_MEM_REFERENCE_COUNT", start + 1, "after clRetainMemObject")


def check_uses_svm_pointer(kind, allocation_flags, cl):
    alignment = get_base_alignment(cl)
    memory = cl.clCreateBuffer(
        cl.context, parse_mem_flags(allocation_flags), alignment + SIZE, allocate_svm_or_skip(cl, alignment + SIZE)
    )
    if kind == "a sub-buffer":
        memory = create_sub_buffer(cl, memory, alignment, SIZE)
    check_query(cl, memory, "CL_MEM_USES_SVM_POINTER", allocation_flags == "USE_HOST_PTR", f"with {allocation_flags}")


for kind, make in (("a buffer", create_buffer_case), ("a sub-buffer", create_sub_buffer_case)):
    for name in CONSTANT_QUERIES:
        test.add(f"CL_MEM_{name} of {kind}", partial(check_constant_query, make, f"CL_MEM_{name}"))
    test.add(f"CL_MEM_MAP_COUNT of {kind}", partial(check_map_count, kind))
    test.add(f"CL_MEM_REFERENCE_COUNT of {kind}", partial(check_reference_count, kind))
    for allocation_flags in ("USE_HOST_PTR", "COPY_HOST_PTR"):
        test.add(
            f"CL_MEM_USES_SVM_POINTER of {kind} with {allocation_flags} of SVM",
            partial(check_uses_svm_pointer, kind, allocation_flags),
        )


@test.case("CL_MEM_CONTEXT in a second context")
def check_second_context(cl):
    check_query(cl, cl.foreign.buffer(SIZE), "CL_MEM_CONTEXT", cl.foreign.context, "of a buffer")


def list_flag_combinations(cl, accesses):
    host_accesses = ("", *HOST_ACCESS) if cl.info.version >= (1, 2) else ("",)
    return [parse_mem_flags(*names) for names in product(accesses, ALLOCATION_FLAGS, host_accesses)]


@test.case("CL_MEM_FLAGS of a buffer")
def check_buffer_flags(cl):
    for flags in list_flag_combinations(cl, KERNEL_ACCESS):
        check_query(cl, create_buffer_with_flags(cl, flags)[0], "CL_MEM_FLAGS", flags, "of a buffer")


@test.case("CL_MEM_FLAGS of a buffer with the default access")
def check_default_access_flags(cl):
    """CL_MEM_FLAGS may or may not include the default CL_MEM_READ_WRITE."""
    for flags in list_flag_combinations(cl, [""]):
        actual = cl.get(create_buffer_with_flags(cl, flags)[0], "CL_MEM_FLAGS")
        cl.check(actual in (flags, flags | CL.MEM_READ_WRITE), f"CL_MEM_FLAGS: expected {flags:#x}, got {actual:#x}")


@test.case("CL_MEM_FLAGS of a sub-buffer")
def check_sub_buffer_flags(cl):
    for name in KERNEL_ACCESS:
        child = create_sub_buffer(
            cl, create_buffer_with_flags(cl, CL.MEM_READ_WRITE)[0], 0, SUB_BUFFER_SIZE, parse_mem_flags(name)
        )
        check_query(cl, child, "CL_MEM_FLAGS", parse_mem_flags(name), f"with {name}")


def check_properties(properties, cl):
    buffer = cl.clCreateBufferWithProperties(cl.context, properties, CL.MEM_READ_WRITE, SIZE)
    check_query(cl, buffer, "CL_MEM_PROPERTIES", properties or [], "of a buffer")


test.add("CL_MEM_PROPERTIES for NULL properties", partial(check_properties, None))
test.add("CL_MEM_PROPERTIES for an empty list", partial(check_properties, [0]))


@test.case("CL_MEM_PROPERTIES of a sub-buffer whose parent has a list")
def check_sub_buffer_properties(cl):
    parent = cl.clCreateBufferWithProperties(cl.context, [0], CL.MEM_READ_WRITE, SIZE)
    check_query(cl, create_sub_buffer(cl, parent, 0, SUB_BUFFER_SIZE), "CL_MEM_PROPERTIES", [], "of a sub-buffer")
