"""Allocating shared virtual memory, and passing it to kernels."""

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.host_memory import view_bytes

from ._device_limits import get_largest_type_size
from ._kernel import (
    AMOUNT,
    COUNT,
    HANDLE_SIZE,
    NULL_MARKER,
    check_add_kernel,
    create_named_kernel,
    create_zero_buffer,
    enqueue_kernel,
    generate_words,
    get_former_error_codes,
)
from ._svm import allocate_svm, check_allocation_fails, check_svm_content, get_svm_capabilities, require_svm, upload_svm

allocation = ApiTest("clSVMAlloc and clSVMFree")
pointer_arg = ApiTest("clSetKernelArgSVMPointer")
exec_info = ApiTest("clSetKernelExecInfo")

FINE_GRAIN, ATOMICS = CL.MEM_SVM_FINE_GRAIN_BUFFER, CL.MEM_SVM_ATOMICS
#: The index of the first word that the kernels access, in an allocation of 3 * COUNT words.
START = 5


def create_svm_add_kernel(cl, pointer):
    kernel = create_named_kernel(cl, "add")
    cl.clSetKernelArgSVMPointer(kernel, 0, pointer)
    cl.set_arg(kernel, 1, np.uint32(AMOUNT))
    return kernel


def compute_expected(content, start=START):
    expected = content.copy()
    expected[start : start + COUNT] += AMOUNT
    return expected


for name, flags in {
    "no flags": 0,
    "CL_MEM_READ_WRITE": CL.MEM_READ_WRITE,
    "CL_MEM_READ_ONLY": CL.MEM_READ_ONLY,
    "CL_MEM_WRITE_ONLY": CL.MEM_WRITE_ONLY,
}.items():

    @allocation.case(f"holds data with {name}")
    def check_content(cl, flags=flags):
        contents = [cl.data(size) for size in (1, 1001, 70001)]
        for pointer, content in [(upload_svm(cl, content, flags), content) for content in contents]:
            check_svm_content(cl, pointer, content)


for name, flags, required in (
    ("fine-grained memory", FINE_GRAIN, CL.DEVICE_SVM_FINE_GRAIN_BUFFER),
    ("memory with atomics", FINE_GRAIN | ATOMICS, CL.DEVICE_SVM_FINE_GRAIN_BUFFER | CL.DEVICE_SVM_ATOMICS),
):

    @allocation.case(f"{name} needs no mapping")
    def check_fine_grained_access(cl, flags=flags, required=required):
        require_svm(cl, required)
        content = generate_words(cl, 3 * COUNT)
        pointer = allocate_svm(cl, content.nbytes, CL.MEM_READ_WRITE | flags)
        shared = view_bytes(pointer, content.nbytes).view(np.uint32)
        shared[:] = content
        cl.wait_for_events(enqueue_kernel(cl, create_svm_add_kernel(cl, pointer + 4 * START), COUNT))
        cl.check_equal(shared.copy(), compute_expected(content), "the allocation")

    @allocation.case(f"NULL for {name} that the device lacks")
    def check_unsupported_flags(cl, flags=flags, required=required):
        if not required & ~get_svm_capabilities(cl) or get_svm_capabilities(cl) & CL.DEVICE_SVM_FINE_GRAIN_SYSTEM:
            cl.skip(f"the device has the SVM capabilities {required:#x}, or system SVM")
        check_allocation_fails(cl, flags=CL.MEM_READ_WRITE | flags)


@allocation.case("aligns as asked")
def check_explicit_alignment(cl):
    for alignment in (1 << power for power in range(get_largest_type_size(cl).bit_length())):
        for size in (1, 24, 200):
            pointer = allocate_svm(cl, size, alignment=alignment)
            cl.check(pointer % alignment == 0, f"{pointer:#x} is not aligned to {alignment}")


@allocation.case("aligns for the largest type by default")
def check_default_alignment(cl):
    for size in range(1, 400, 23):
        pointer = allocate_svm(cl, size)
        cl.check(
            pointer % get_largest_type_size(cl) == 0, f"{pointer:#x} is not aligned to {get_largest_type_size(cl)}"
        )


for name, changes in {
    "a size of 0": {"size": 0},
    "an alignment of 3": {"alignment": 3},
    "an alignment of 48": {"alignment": 48},
    "atomics without fine grain": {"flags": CL.MEM_READ_WRITE | ATOMICS},
    "read-write with read-only": {"flags": CL.MEM_READ_WRITE | CL.MEM_READ_ONLY},
    "read-write with write-only": {"flags": CL.MEM_READ_WRITE | CL.MEM_WRITE_ONLY},
    "read-only with write-only": {"flags": CL.MEM_READ_ONLY | CL.MEM_WRITE_ONLY},
    "CL_MEM_ALLOC_HOST_PTR": {"flags": CL.MEM_READ_WRITE | CL.MEM_ALLOC_HOST_PTR},
    "CL_MEM_HOST_NO_ACCESS": {"flags": CL.MEM_READ_WRITE | CL.MEM_HOST_NO_ACCESS},
    "an unknown flag": {"flags": CL.MEM_READ_WRITE | 1 << 62},
}.items():

    @allocation.case(f"NULL for {name}")
    def check_invalid_arguments(cl, changes=changes):
        require_svm(cl)
        check_allocation_fails(cl, **changes)


@allocation.case("NULL for more than the largest allocation")
def check_oversized_allocation(cl):
    require_svm(cl)
    check_allocation_fails(cl, size=cl.get(cl.device, "CL_DEVICE_MAX_MEM_ALLOC_SIZE") + 1)


@allocation.case("NULL for a NULL context")
def check_null_context(cl):
    check_allocation_fails(cl, context=None)


for name, make in (("NULL", lambda cl: None), ("another allocation", lambda cl: allocate_svm(cl, 256))):

    @allocation.case(f"freeing {name} spares an allocation")
    def check_free_keeps_other_allocation(cl, make=make):
        content = cl.data(256)
        freed, kept = make(cl), upload_svm(cl, content)
        cl.clSVMFree(cl.context, freed)
        upload_svm(cl, cl.data(256))
        check_svm_content(cl, kept, content)


@allocation.case("a buffer on an allocation shares its memory")
def check_buffer_on_allocation(cl):
    content = generate_words(cl, 3 * COUNT)
    pointer = upload_svm(cl, content)
    buffer = cl.clCreateBuffer(cl.context, CL.MEM_USE_HOST_PTR, content.nbytes, pointer)
    cl.check(cl.get(buffer, "CL_MEM_USES_SVM_POINTER"), "CL_MEM_USES_SVM_POINTER is false")
    enqueue_kernel(cl, create_svm_add_kernel(cl, pointer + 4 * START), COUNT)
    cl.check_equal(cl.read(buffer, np.uint32), compute_expected(content), "the buffer")


@call("clSetKernelArgSVMPointer")
def set_pointer(cl):
    return {"arg_value": allocate_svm(cl, 256), "kernel": create_named_kernel(cl, "stash"), "arg_index": 0}


rules.basics(pointer_arg, set_pointer)
pointer_arg.refuses(set_pointer, CL.INVALID_ARG_INDEX, "the index after the last", arg_index=4)
for name, index in (("an argument passed by value", 1), ("a local argument", 2)):
    pointer_arg.refuses(set_pointer, [CL.INVALID_ARG_VALUE, CL.INVALID_ARG_INDEX], name, arg_index=index)

for name, start in (("the start of an allocation", 0), ("a pointer into an allocation", START)):

    @pointer_arg.case(f"passes {name}")
    def check_pointer_argument(cl, start=start):
        content = generate_words(cl, 3 * COUNT)
        pointer = upload_svm(cl, content)
        enqueue_kernel(cl, create_svm_add_kernel(cl, pointer + 4 * start), COUNT)
        check_svm_content(cl, pointer, compute_expected(content, start))


@pointer_arg.case("passes a system pointer")
def check_system_pointer(cl):
    require_svm(cl, CL.DEVICE_SVM_FINE_GRAIN_SYSTEM)
    host = generate_words(cl, 3 * COUNT)
    expected = compute_expected(host)
    cl.wait_for_events(enqueue_kernel(cl, create_svm_add_kernel(cl, host[START:]), COUNT))
    cl.check_equal(host, expected, "host memory")


@pointer_arg.case("passes a constant pointer")
def check_constant_pointer(cl):
    content, out = generate_words(cl), create_zero_buffer(cl, 2)
    pointer, kernel = upload_svm(cl, content), create_named_kernel(cl, "read_pointers", out, 0)
    cl.clSetKernelArgSVMPointer(kernel, 2, pointer)
    enqueue_kernel(cl, kernel)
    cl.check_equal(cl.read(out, np.uint32), [NULL_MARKER, content[2]], "the words read")


@pointer_arg.case("replaces a buffer and is replaced by one")
def check_buffer_and_pointer_replaced(cl):
    content, data = generate_words(cl), create_zero_buffer(cl)
    pointer, kernel = upload_svm(cl, content), create_named_kernel(cl, "add", data, np.uint32(AMOUNT))
    cl.clSetKernelArgSVMPointer(kernel, 0, pointer)
    enqueue_kernel(cl, kernel, COUNT)
    cl.set_arg(kernel, 0, data)
    check_add_kernel(cl, kernel, data)
    check_svm_content(cl, pointer, compute_expected(content, 0))


@pointer_arg.case("is copied to a clone", version="2.1")
def check_cloned_pointer(cl):
    content = generate_words(cl, 3 * COUNT)
    pointer = upload_svm(cl, content)
    enqueue_kernel(cl, cl.clCloneKernel(create_svm_add_kernel(cl, pointer + 4 * START)), COUNT)
    check_svm_content(cl, pointer, compute_expected(content))


@call("clSetKernelExecInfo")
def set_pointers(cl):
    value = {"param_value_size": HANDLE_SIZE, "param_value": np.array([allocate_svm(cl, 256), 0], np.uintp)}
    return value | {"kernel": create_named_kernel(cl, "dereference"), "param_name": CL.KERNEL_EXEC_INFO_SVM_PTRS}


set_system = set_pointers.with_arguments(
    param_name=CL.KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, param_value_size=4, param_value=np.zeros(2, np.uint32)
)
TRUE = np.ones(1, np.uint32)

rules.basics(exec_info, set_pointers)
exec_info.refuses(set_pointers, CL.INVALID_VALUE, "an unknown name", param_name=rules.INVALID_ENUM)
exec_info.refuses(set_pointers, CL.INVALID_VALUE, "NULL pointers with a size", param_value=None)
exec_info.refuses(set_pointers, CL.INVALID_VALUE, "part of a pointer", param_value_size=HANDLE_SIZE + 1)
exec_info.refuses(set_system, CL.INVALID_VALUE, "a NULL flag", param_value=None)
exec_info.refuses(set_system, CL.INVALID_VALUE, "a flag of one byte", param_value_size=1)


@exec_info.case("accepts an empty set of pointers")
def check_empty_pointer_set(cl):
    args = set_pointers.make_arguments(cl, {"param_value_size": 0, "param_value": None})
    cl.expect(get_former_error_codes(cl, CL.INVALID_VALUE), "clSetKernelExecInfo", **args)


@exec_info.case("accepts that system pointers are not used")
def check_system_pointers_disabled(cl):
    cl.expect(CL.SUCCESS, "clSetKernelExecInfo", **set_system.make_arguments(cl))


@exec_info.case("CL_INVALID_OPERATION for system pointers without system SVM")
def check_system_pointers_unsupported(cl):
    if get_svm_capabilities(cl) & CL.DEVICE_SVM_FINE_GRAIN_SYSTEM:
        cl.skip("the device has fine-grained system SVM")
    cl.expect(CL.INVALID_OPERATION, "clSetKernelExecInfo", **set_system.make_arguments(cl, {"param_value": TRUE}))


def create_dereference_kernel(cl, address):
    """Return a kernel that loads `address` from SVM and reads a word through it, and its output buffer."""
    out = create_zero_buffer(cl, 1)
    kernel = create_named_kernel(cl, "dereference", out)
    cl.clSetKernelArgSVMPointer(kernel, 1, upload_svm(cl, np.array([address], np.uintp)))
    return kernel, out


for name, word_index, use_clone in (
    ("a kernel reaches a listed allocation", 0, False),
    ("a pointer into an allocation lists all of it", COUNT - 1, False),
    ("a clone reaches a listed allocation", 0, True),
):

    @exec_info.case(name, version="2.1" if use_clone else "2.0")
    def check_indirect_access(cl, word_index=word_index, use_clone=use_clone):
        content = generate_words(cl)
        pointer = upload_svm(cl, content)
        kernel, out = create_dereference_kernel(cl, pointer + 4 * START)
        pointers = np.array([allocate_svm(cl, 256), pointer + 4 * word_index], np.uintp)
        cl.clSetKernelExecInfo(kernel, CL.KERNEL_EXEC_INFO_SVM_PTRS, pointers.nbytes, pointers)
        enqueue_kernel(cl, cl.clCloneKernel(kernel) if use_clone else kernel)
        cl.check_equal(cl.read(out, np.uint32)[0], content[START], "the word read")


for name, is_explicit in (("when allowed", True), ("by default", False)):

    @exec_info.case(f"a kernel reaches system memory {name}")
    def check_indirect_system_access(cl, is_explicit=is_explicit):
        require_svm(cl, CL.DEVICE_SVM_FINE_GRAIN_SYSTEM)
        host = generate_words(cl)
        kernel, out = create_dereference_kernel(cl, host[START:].ctypes.data)
        if is_explicit:
            cl.clSetKernelExecInfo(kernel, CL.KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, TRUE.nbytes, TRUE)
        enqueue_kernel(cl, kernel)
        cl.check_equal(cl.read(out, np.uint32)[0], host[START], "the word read")
