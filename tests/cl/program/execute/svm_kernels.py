"""Kernels that dereference and store pointers in shared virtual memory (API 5.6)."""

import ctypes
import ctypes.util
from contextlib import contextmanager

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.api import CL
from piglit_cl.testing.fixture import SvmPointer

from ._atomic_cases import AtomicCallForm

SVM = Requires(version="2.0")
LIST_COUNT, LIST_LENGTH = 32, 9
NODE_COUNT = LIST_COUNT * LIST_LENGTH
NODE = np.dtype([("next", np.uintp), ("value", np.uint32)], align=True)
#: The capabilities that each kind needs, and the flags of clSVMAlloc, or None for system memory.
KINDS = {
    "coarse-grained": (CL.DEVICE_SVM_COARSE_GRAIN_BUFFER, 0),
    "fine-grained": (CL.DEVICE_SVM_FINE_GRAIN_BUFFER, CL.MEM_SVM_FINE_GRAIN_BUFFER),
    "system": (CL.DEVICE_SVM_FINE_GRAIN_SYSTEM, None),
}
SOURCE = f"""
typedef struct node {{ global struct node *next; uint value; }} node;

kernel void walk(global node *heads, global uint *out)
{{
    global node *current = heads + get_global_id(0);
    uint digest = 0;
    for (int step = 0; current && step <= {LIST_LENGTH}; step++, current = current->next) {{
        digest = digest * 31 + current->value;
        current->value = digest;
    }}
    out[get_global_id(0)] = digest;
}}

kernel void link_nodes(global node *nodes, global const int *successors)
{{
    size_t i = get_global_id(0);
    nodes[i].next = successors[i] < 0 ? NULL : nodes + successors[i];
}}
"""


class SvmArray:
    """An array in SVM of one kind, which is freed when the subtest ends."""

    def __init__(self, cl, kind, dtype, count, atomics=False):
        required, flags = KINDS[kind]
        required |= CL.DEVICE_SVM_ATOMICS * atomics
        if required & ~cl.limits.svm_capabilities:
            cl.skip(f"needs {kind} SVM{' with atomics' * atomics}")
        if cl.limits.address_bits != 8 * NODE["next"].itemsize:
            cl.skip("needs pointers of the host's size")
        self.cl, self.is_coarse, self.is_system_memory = cl, flags == 0, flags is None
        if self.is_system_memory:
            self.array = np.zeros(count, dtype)
            cl.resources.hold_object(self.array)
        else:
            size = count * np.dtype(dtype).itemsize
            address = cl.clSVMAlloc(cl.context, flags | CL.MEM_READ_WRITE | CL.MEM_SVM_ATOMICS * atomics, size)
            cl.check(address, f"expected {size} bytes from clSVMAlloc, got NULL")
            self.array = np.frombuffer((ctypes.c_uint8 * size).from_address(address), dtype)
        self.address = self.array.ctypes.data

    @contextmanager
    def map_to_host(self):
        cl = self.cl
        if self.is_coarse:
            cl.clEnqueueSVMMap(cl.queue, True, CL.MAP_READ | CL.MAP_WRITE, self.address, self.array.nbytes)
        yield self.array
        if self.is_coarse:
            cl.clEnqueueSVMUnmap(cl.queue, self.address)

    def read(self):
        with self.map_to_host() as array:
            return array.copy()


def generate_lists(cl):
    """Return the node indices of each list (row i starts with node i), and each node's successor or -1."""
    lists = np.column_stack(
        [np.arange(LIST_COUNT), (LIST_COUNT + cl.rng.permutation(NODE_COUNT - LIST_COUNT)).reshape(LIST_COUNT, -1)]
    )
    successors = np.full(NODE_COUNT, -1, np.int32)
    successors[lists[:, :-1]] = lists[:, 1:]
    return lists, successors


def apply_walk(lists, values):
    """Update `values` as the kernel `walk` does."""
    for previous, current in zip(lists.T, lists.T[1:]):
        values[current] += 31 * values[previous]


@python_test("SVM linked lists", requires=SVM)
def check_linked_lists(cl):
    """A pointer refers to the same object on the host and on the device."""

    def check_host_links(kind, allocation_count, first_index):
        """The nodes are in `allocation_count` allocations, starting at `first_index` in each."""
        lists, successors = generate_lists(cl)
        values, out = cl.rng.integers(0, 1 << 32, NODE_COUNT, dtype=np.uint32), cl.output(np.uint32, LIST_COUNT)
        indices = range(first_index, first_index + NODE_COUNT // allocation_count)
        pools = [SvmArray(cl, kind, NODE, indices.stop) for _ in range(allocation_count)]
        addresses = np.uintp([pool.address + index * NODE.itemsize for pool in pools for index in indices])
        nodes = np.zeros(NODE_COUNT, NODE)
        nodes["next"], nodes["value"] = addresses[successors] * (successors >= 0), values
        for pool, part in zip(pools, np.split(nodes, allocation_count)):
            with pool.map_to_host() as array:
                array[first_index:] = part
        program, heads = cl.build_once(SOURCE, language="2.0"), SvmPointer(int(addresses[0]))
        indirect = [pool.address for pool in pools[1:] if not pool.is_system_memory]
        cl.launch(program, "walk", heads, out, global_size=[LIST_COUNT], svm_pointers=indirect)
        after = np.concatenate([pool.read()[first_index:] for pool in pools])
        apply_walk(lists, values)
        cl.check_equal(out.read(), values[lists[:, -1]], "the digest of each list")
        cl.check_equal(after["value"], values, "the values written through the pointers")
        cl.check_equal(after["next"], nodes["next"], "the pointers")

    def check_device_links(kind):
        _, successors = generate_lists(cl)
        pool = SvmArray(cl, kind, NODE, NODE_COUNT)
        with pool.map_to_host() as array:
            array["next"] = 1
        program = cl.build_once(SOURCE, language="2.0")
        cl.launch(program, "link_nodes", SvmPointer(pool.address), cl.guarded(successors), global_size=[NODE_COUNT])
        expected = np.uintp([0 if i < 0 else pool.address + i * NODE.itemsize for i in successors.tolist()])
        cl.check_equal(pool.read()["next"], expected, "the pointers")

    for kind in KINDS:
        cl.subtest(f"{kind}, linked by the host", check_host_links, kind, 1, 0)
        cl.subtest(f"{kind}, from the middle of an allocation", check_host_links, kind, 1, 3)
        cl.subtest(f"{kind}, across allocations", check_host_links, kind, 3, 0)
        cl.subtest(f"{kind}, linked by the device", check_device_links, kind)


@python_test("SVM linked lists in buffers", requires=SVM)
def check_lists_in_buffers(cl):
    """A buffer that is created on an SVM allocation, and its sub-buffers, have the addresses of that allocation."""

    def check_buffer(use_sub_buffer):
        """The device links the nodes, the host follows the pointers in a mapped region, and then the device does."""
        offset = use_sub_buffer * max(cl.limits.mem_base_addr_align // 8, NODE.itemsize)
        size, (lists, successors) = NODE_COUNT * NODE.itemsize, generate_lists(cl)
        pool = SvmArray(cl, "coarse-grained", np.uint8, offset + size)
        buffer, address = cl.clCreateBuffer(cl.context, CL.MEM_USE_HOST_PTR, offset + size, pool.address), pool.address
        if use_sub_buffer:
            buffer = cl.clCreateSubBuffer(buffer, 0, CL.BUFFER_CREATE_TYPE_REGION, np.uintp([offset, size]))
        program, out = cl.build_once(SOURCE, language="2.0"), cl.output(np.uint32, LIST_COUNT)
        cl.launch(program, "link_nodes", buffer, cl.buffer(successors), global_size=[NODE_COUNT])
        pointer = cl.clEnqueueMapBuffer(cl.queue, buffer, True, CL.MAP_READ | CL.MAP_WRITE, 0, size)
        cl.check_equal(pointer - address, offset, "the offset of the mapped pointer in the allocation")
        nodes = pool.array[offset:].view(NODE)
        offsets = np.where(nodes["next"], nodes["next"].astype(np.int64) - pointer, -NODE.itemsize)
        is_linked = np.array_equal(offsets, successors * NODE.itemsize)
        cl.check(is_linked, "expected the device's pointers to be addresses in the allocation, got others")
        nodes["value"] = values = cl.rng.integers(0, 1 << 32, NODE_COUNT, dtype=np.uint32)
        cl.clEnqueueUnmapMemObject(cl.queue, buffer, pointer)
        cl.launch(program, "walk", buffer, out, global_size=[LIST_COUNT])
        apply_walk(lists, values)
        cl.check_equal(out.read(), values[lists[:, -1]], "the digest of each list")

    cl.subtest("a buffer", check_buffer, False)
    cl.subtest("a sub-buffer", check_buffer, True)


def load_host_fetch_add(cl):
    """Return C11's atomic_fetch_add for 32 bits, which takes a pointer, an operand and a memory order."""
    if not (library := ctypes.util.find_library("atomic")):
        cl.skip("needs libatomic for atomic operations on the host")
    function = ctypes.CDLL(library)["__atomic_fetch_add_4"]
    function.argtypes, function.restype = [ctypes.c_void_p, ctypes.c_uint32, ctypes.c_int], ctypes.c_uint32
    return function


@python_test("SVM atomics", requires=SVM)
def check_svm_atomics(cl):
    """Work-items, and concurrently the host, increment one counter. Each previous value is returned exactly once."""
    item_count, iteration_count, host_iteration_count, initial_value, seq_cst = 1024, 256, 20_000, 1000, 5

    def check_counter(kind, with_host):
        form = AtomicCallForm("relaxed", "all_svm_devices" if with_host else "device")
        cl.require(features=form.features)
        source = f"""
kernel void increment(global atomic_uint *counter, global uint *out)
{{
    for (int i = 0; i < {iteration_count}; i++)
        out[get_global_id(0) * {iteration_count} + i] = {form.format_call("atomic_fetch_add", "counter", "1u")};
}}
"""
        counter = SvmArray(cl, kind, np.uint32, 1, atomics=with_host)
        fetch_add = load_host_fetch_add(cl) if with_host else None
        out = cl.output(np.uint32, item_count * iteration_count)
        with counter.map_to_host() as array:
            array[0] = initial_value
        program = cl.build_once(source, language="2.0")
        event = cl.enqueue_kernel(program, "increment", SvmPointer(counter.address), out, global_size=[item_count])
        cl.clFlush(cl.queue)
        host_values = [fetch_add(counter.address, 1, seq_cst) for _ in range(host_iteration_count * with_host)]
        cl.clWaitForEvents(1, [event])
        returned_values = np.sort(np.concatenate([out.read(), np.uint32(host_values)]))
        cl.check_equal(counter.read(), initial_value + returned_values.size, "the counter")
        cl.check_equal(returned_values, initial_value + np.arange(returned_values.size), "the sorted return values")

    for kind in KINDS:
        cl.subtest(f"{kind}, the device alone", check_counter, kind, False)
        if kind != "coarse-grained":
            cl.subtest(f"{kind}, with the host", check_counter, kind, True)
