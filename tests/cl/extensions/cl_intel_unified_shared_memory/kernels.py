"""Unified shared memory in kernels."""

import numpy as np
from piglit_cl.api.bundled_tests.api._kernel import (
    AMOUNT,
    COUNT,
    HANDLE_SIZE,
    NULL_MARKER,
    create_named_kernel,
    enqueue_kernel,
    generate_words,
)

from piglit_cl.api import CL, ApiTest, call, rules

from ._usm import EXTENSION, KINDS, REQUIRES, allocate_usm, check_content, get_capabilities, require_kind, upload_usm

SET_POINTER = "clSetKernelArgMemPointerINTEL"
ATOMIC_SOURCE = "kernel void count(volatile global uint *counter) { atomic_add(counter, get_global_id(0)); }"

arguments = ApiTest(SET_POINTER, requires=REQUIRES)
exec_info = ApiTest("clSetKernelExecInfo", requires=REQUIRES)


@call(SET_POINTER)
def set_pointer(cl):
    return {"kernel": create_named_kernel(cl, "add"), "arg_value": allocate_usm(cl, "device", 64)}


rules.basics(arguments, set_pointer)
arguments.refuses(set_pointer, CL.INVALID_ARG_INDEX, "an index past the last argument", arg_index=2)


@arguments.case("takes any pointer from revision 1.1.0, and before only with system allocations")
def check_system_pointer(cl):
    is_valid = cl.get_revision(EXTENSION) >= (1, 1, 0) or get_capabilities(cl, "SHARED_SYSTEM")
    cl.expect(
        CL.SUCCESS if is_valid else CL.INVALID_ARG_VALUE, SET_POINTER, create_named_kernel(cl, "add"), 0, cl.data(64)
    )


@arguments.case("passes NULL")
def check_null(cl):
    output = cl.buffer(8)
    kernel = create_named_kernel(cl, "read_pointers", output)
    for index in (1, 2):
        cl.call_checked(SET_POINTER, kernel, index, None)
    enqueue_kernel(cl, kernel)
    cl.check_equal(cl.read(output, np.uint32), NULL_MARKER, "the marker of a NULL pointer")


for kind in (*KINDS, "system"):

    @arguments.case(f"a kernel updates a range of {kind} memory")
    def check_update(cl, kind=kind):
        require_kind(cl, kind)
        words = generate_words(cl, COUNT + 8)
        pointer, kernel = upload_usm(cl, kind, words), create_named_kernel(cl, "add", None, np.uint32(AMOUNT))
        cl.call_checked(SET_POINTER, kernel, 0, pointer + 12)
        enqueue_kernel(cl, kernel, COUNT)
        words[3 : 3 + COUNT] += AMOUNT
        check_content(cl, kind, pointer, words)

    @arguments.case(f"a kernel reads {kind} memory as global and constant")
    def check_address_spaces(cl, kind=kind):
        require_kind(cl, kind)
        words, output = generate_words(cl, 3), cl.buffer(8)
        kernel = create_named_kernel(cl, "read_pointers", output)
        for index in (1, 2):
            cl.call_checked(SET_POINTER, kernel, index, upload_usm(cl, kind, words))
        enqueue_kernel(cl, kernel)
        cl.check_equal(cl.read(output, np.uint32), words[1:], "the words that the kernel read")

    @arguments.case(f"a kernel updates {kind} memory atomically")
    def check_atomics(cl, kind=kind):
        require_kind(cl, kind, CL.UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL)
        pointer, kernel = upload_usm(cl, kind, np.zeros(1, np.uint32)), cl.kernel(ATOMIC_SOURCE, "count")
        cl.call_checked(SET_POINTER, kernel, 0, pointer)
        enqueue_kernel(cl, kernel, 1000)
        check_content(cl, kind, pointer, np.array([sum(range(1000))], np.uint32))


@arguments.case("a launch keeps the pointer that it was enqueued with")
def check_pointer_captured(cl):
    zeros, blocking_event = np.zeros(1, np.uint32), cl.user_event()
    pointers, kernel = (
        [upload_usm(cl, "device", zeros) for _ in range(2)],
        create_named_kernel(cl, "add", None, np.uint32(AMOUNT)),
    )
    for pointer in pointers:
        cl.call_checked(SET_POINTER, kernel, 0, pointer)
        enqueue_kernel(cl, kernel, wait_for=[blocking_event])
    cl.clSetUserEventStatus(blocking_event, CL.COMPLETE)
    for pointer in pointers:
        check_content(cl, "device", pointer, zeros + AMOUNT)


def check_indirect_read(cl, kind, allow_access):
    words, output = generate_words(cl, 4), cl.buffer(4)
    pointer = upload_usm(cl, kind, words)
    kernel = create_named_kernel(cl, "dereference", output, cl.buffer(np.array([pointer + 8], np.uintp)))
    allow_access(kernel, pointer)
    enqueue_kernel(cl, kernel)
    cl.check_equal(cl.read(output, np.uint32), words[2], "the word that the kernel read")


for kind in KINDS:

    @exec_info.case(f"a kernel reads a listed {kind} allocation indirectly", spec=EXTENSION)
    def check_listed_pointer(cl, kind=kind):
        def list_pointer(kernel, pointer):
            pointers = np.array([allocate_usm(cl, kind, 4), pointer], np.uintp)
            cl.clSetKernelExecInfo(kernel, CL.KERNEL_EXEC_INFO_USM_PTRS_INTEL, 2 * HANDLE_SIZE, pointers)

        check_indirect_read(cl, kind, list_pointer)

    @exec_info.case(f"a kernel reads any {kind} allocation indirectly", spec=EXTENSION)
    def check_indirect_flag(cl, kind=kind):
        name = getattr(CL, f"KERNEL_EXEC_INFO_INDIRECT_{kind.upper()}_ACCESS_INTEL")
        check_indirect_read(cl, kind, lambda kernel, _: cl.clSetKernelExecInfo(kernel, name, 4, [CL.TRUE]))
