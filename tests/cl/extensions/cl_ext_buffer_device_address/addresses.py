"""Buffers with a fixed device address, and kernels that use such addresses."""

from functools import partial

import numpy as np
from piglit_cl.api.bundled_tests.api._buffers import create_sub_buffer, get_base_alignment
from piglit_cl.api.bundled_tests.api._kernel import AMOUNT, COUNT, create_named_kernel, enqueue_kernel, generate_words
from piglit_cl.api.bundled_tests.api._svm import allocate_svm

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.spec.requirements import Requires

EXTENSION = "cl_ext_buffer_device_address"
REQUIRES = Requires(extensions=EXTENSION)
SET_POINTER, QUERY = "clSetKernelArgDevicePointerEXT", "CL_MEM_DEVICE_ADDRESS_EXT"
PRIVATE_ADDRESS = [CL.MEM_DEVICE_PRIVATE_ADDRESS_EXT, CL.TRUE]
SOURCE = """
kernel void get_address(global ulong *out, global uint *data) { *out = (size_t)data; }
kernel void move_word(global const ulong *addresses) {
    *(global uint *)(size_t)addresses[1] = *(global const uint *)(size_t)addresses[0];
}
"""

creation = ApiTest("clCreateBufferWithProperties", requires=REQUIRES)
arguments = ApiTest(SET_POINTER, requires=REQUIRES)
case = partial(creation.case, spec=EXTENSION)


def get_address(cl, buffer):
    addresses = cl.get(buffer, QUERY)
    cl.check_equal(len(addresses), 1, "the number of addresses in a context of one device")
    return addresses[0]


def create_buffer(cl, content, flags=CL.MEM_COPY_HOST_PTR):
    """Return the buffer and its address."""
    buffer = cl.clCreateBufferWithProperties(cl.context, [*PRIVATE_ADDRESS, 0], flags, content.nbytes, content)
    return buffer, get_address(cl, buffer)


create = call("clCreateBufferWithProperties")(lambda cl: {"context": cl.context, "size": 64})
creation.refuses(create, CL.INVALID_PROPERTY, "the property twice", properties=[*PRIVATE_ADDRESS * 2, 0])


@case("CL_MEM_PROPERTIES")
def check_properties(cl):
    buffer, _ = create_buffer(cl, cl.data(64))
    cl.check_equal(str(cl.get(buffer, "CL_MEM_PROPERTIES")), str([*PRIVATE_ADDRESS, 0]), "CL_MEM_PROPERTIES")


for name, properties in (("without the property", None), ("with CL_FALSE", [PRIVATE_ADDRESS[0], CL.FALSE, 0])):

    @case(f"CL_INVALID_OPERATION for the address of a buffer {name}")
    def check_no_address(cl, properties=properties):
        cl.require_revision(EXTENSION, "1.0.1")
        buffer = cl.call_checked(create.name, **create.make_arguments(cl), properties=properties)
        cl.expect(CL.INVALID_OPERATION, "clGetMemObjectInfo", buffer, CL.MEM_DEVICE_ADDRESS_EXT, 64, cl.data(64))


for name in ("COPY_HOST_PTR", "USE_HOST_PTR"):

    @case(f"a kernel sees the constant address of a buffer with CL_MEM_{name}", features="int64")
    def check_address_in_kernel(cl, name=name):
        (buffer, address), output = create_buffer(cl, cl.data(256), getattr(CL, f"MEM_{name}")), cl.buffer(8)
        for _ in range(2):
            enqueue_kernel(cl, cl.kernel(SOURCE, "get_address", output, buffer))
            cl.check(int(cl.read(output, np.uint64)[0]) == address, f"the kernel's pointer differs from {QUERY}")
            cl.clEnqueueMigrateMemObjects(cl.queue, 1, [buffer], CL.MIGRATE_MEM_OBJECT_HOST)
        cl.check(get_address(cl, buffer) == address, f"{QUERY} changed")


@case("a sub-buffer starts at its origin", features="int64")
def check_sub_buffer(cl):
    origin, output = get_base_alignment(cl), cl.buffer(8)
    parent, address = create_buffer(cl, cl.data(2 * origin))
    enqueue_kernel(cl, cl.kernel(SOURCE, "get_address", output, create_sub_buffer(cl, parent, origin, origin)))
    cl.check_equal(int(cl.read(output, np.uint64)[0]) - address, origin, "the distance from the parent's address")


@case("a buffer on SVM has the SVM address")
def check_svm_address(cl):
    pointer = allocate_svm(cl, 256)
    buffer = cl.clCreateBufferWithProperties(cl.context, [*PRIVATE_ADDRESS, 0], CL.MEM_USE_HOST_PTR, 256, pointer)
    cl.check(get_address(cl, buffer) == pointer, f"{QUERY} differs from host_ptr")


@case("a kernel reads and writes listed buffers indirectly", features="int64")
def check_indirect_access(cl):
    source_words, expected = generate_words(cl), generate_words(cl)
    (_, source_address), (target, target_address) = create_buffer(cl, source_words), create_buffer(cl, expected)
    addresses = np.array([source_address, target_address], np.uint64)
    kernel = cl.kernel(SOURCE, "move_word", cl.buffer(addresses + np.array([8, 20], np.uint64)))
    cl.clSetKernelExecInfo(kernel, CL.KERNEL_EXEC_INFO_DEVICE_PTRS_EXT, addresses.nbytes, addresses)
    enqueue_kernel(cl, kernel)
    expected[5] = source_words[2]
    cl.check_equal(cl.read(target, np.uint32), expected, "the target")


@call(SET_POINTER)
def set_pointer(cl):
    """Earlier revisions take a pointer to the address."""
    cl.require_revision(EXTENSION, "1.0.2")
    return {"kernel": create_named_kernel(cl, "stash"), "arg_value": create_buffer(cl, cl.data(64))[1]}


rules.basics(arguments, set_pointer)
for name, index in (("an index past the last argument", 4), ("a scalar argument", 1), ("a local argument", 2)):
    arguments.refuses(set_pointer, CL.INVALID_ARG_INDEX, name, arg_index=index)


@arguments.case("takes an address that the kernel does not use")
def check_unused_address(cl):
    args = set_pointer.make_arguments(cl, {"kernel": create_named_kernel(cl, "ignore"), "arg_value": 0x1000})
    cl.expect(CL.SUCCESS, SET_POINTER, **args)
    cl.wait_for_events(enqueue_kernel(cl, args["kernel"]))


for name, offset in (("the start", 0), ("the interior", 3)):

    @arguments.case(f"a kernel updates {name} of a buffer")
    def check_update(cl, offset=offset):
        cl.require_revision(EXTENSION, "1.0.2")
        words, kernel = generate_words(cl, COUNT + 8), create_named_kernel(cl, "add", None, np.uint32(AMOUNT))
        buffer, address = create_buffer(cl, words)
        cl.call_checked(SET_POINTER, kernel, 0, address + 4 * offset)
        enqueue_kernel(cl, kernel, COUNT)
        words[offset : offset + COUNT] += AMOUNT
        cl.check_equal(cl.read(buffer, np.uint32), words, "the buffer")
