"""The host and a running kernel use the same atomic objects in fine-grained SVM (API 3.3.4 and 5.6, OpenCL C 6.15.12).

No work-item waits for the host, and the checks hold for any interleaving, including none.
"""

import ctypes
import ctypes.util
import time
from functools import cache

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.numeric.types import DOUBLE, FLOAT, INT, LONG, UINT, ULONG, get_bits
from piglit_cl.spec import CL
from piglit_cl.testing.atomic_model import find_chain_violation
from piglit_cl.testing.fixture import SvmPointer
from piglit_cl.testing.operands import generate_values

from ._atomic_cases import INT64_ATOMICS, AtomicCallForm, format_pragmas
from ._atomic_chain import compute_new_values
from .svm_kernels import SvmArray

SVM_ATOMICS = Requires(version="2.0", features="atomic_scope_all_devices")
ACQ_REL = AtomicCallForm("acq_rel", "all_svm_devices")
ITEM_COUNT, ITERATION_COUNT = 16, 1024
CALL_COUNT = ITEM_COUNT * ITERATION_COUNT
#: The host makes up to MAX_HOST_CALLS calls, and polls the kernel's event after each HOST_BATCH of them.
MAX_HOST_CALLS, HOST_BATCH = 1 << 14, 64
#: Launches repeat until the host has seen this many updates of the kernel between two of its own, or for MAX_SECONDS.
MIN_INTERLEAVINGS, MAX_SECONDS = 500, 0.15
SEQ_CST = 5
#: The kind of SVM, the type and the memory order. Floating-point types have only FLOAT_OPERATIONS.
VARIANTS = [
    ("fine-grained", INT, "relaxed"),
    ("fine-grained", ULONG, "relaxed"),
    ("system", UINT, "relaxed"),
    ("fine-grained", UINT, "acq_rel"),
    ("fine-grained", LONG, "seq_cst"),
    ("fine-grained", FLOAT, "seq_cst"),
    ("fine-grained", DOUBLE, "acq_rel"),
]
FLOAT_OPERATIONS = ("exchange", "load", "store")
OPERATION_KERNEL = """
kernel void run(global atomic_{type} *p, int operation, global const {type} *operands, global {type} *olds,
                global {type} *comparands, global uint *successes)
{{
    for (size_t i = get_global_id(0) * {count}; i < (get_global_id(0) + 1) * {count}; i++) {{
        {type} x = operands[i], old = 0;
        switch (operation) {{
        {cases}
        }}
        olds[i] = old;
    }}
}}
"""


find_library = cache(ctypes.util.find_library)


def format_operations(scalar, form):
    """A compare-exchange expects the value that it has just loaded, so it fails only after another thread's update."""
    operations = {
        **{
            key: "old = " + form.format_call(f"atomic_fetch_{key}", "p", "x")
            for key in ("add", "sub", "or", "xor", "and", "min", "max")
        },
        "exchange": "old = " + form.format_call("atomic_exchange", "p", "x"),
        **{
            strength: f"old = comparands[i] = {form.format_call('atomic_load', 'p')}; successes[i] = "
            + form.format_call(f"atomic_compare_exchange_{strength}", "p", "&old", "x")
            for strength in ("strong", "weak")
        },
        "load": "old = " + form.format_call("atomic_load", "p"),
        "store": form.format_call("atomic_store", "p", "x"),
    }
    return {key: operations[key] for key in FLOAT_OPERATIONS} if scalar.is_float else operations


def load_host_exchange(cl, size):
    """Return a function of an address and unsigned bits, which is C11's atomic_exchange for `size` bytes."""
    if not (library := find_library("atomic")):
        cl.skip("needs libatomic for atomic operations on the host")
    function, c_type = ctypes.CDLL(library)[f"__atomic_exchange_{size}"], getattr(ctypes, f"c_uint{8 * size}")
    function.argtypes, function.restype = [ctypes.c_void_p, c_type, ctypes.c_int], c_type
    return lambda address, value: function(address, value, SEQ_CST)


def run_beside_host(cl, program, arguments, call_on_host):
    """Run the kernel, and meanwhile `call_on_host(index)` for consecutive indices. Return the results of the calls."""
    event = cl.enqueue_kernel(program, "run", *arguments, global_size=[ITEM_COUNT], local_size=[1])
    cl.clFlush(cl.queue)
    results = []
    while not results or (len(results) < MAX_HOST_CALLS and cl.get_event_status(event) > CL.COMPLETE):
        results += [call_on_host(index) for index in range(len(results), len(results) + HOST_BATCH)]
    cl.clWaitForEvents(1, [event])
    return results


def repeat_until_interleaved(launch_and_check, *args):
    """`launch_and_check(*args)` returns its number of interleavings. The first launch may compile the kernel."""
    count = launch_and_check(*args)
    deadline = time.monotonic() + MAX_SECONDS
    while count < MIN_INTERLEAVINGS and time.monotonic() < deadline:
        count += launch_and_check(*args)


def check_operation(cl, kind, scalar, form, operation):
    """The host exchanges the object for distinct values, so a lost update of either side breaks the chain of values."""
    extensions, operations = f"{INT64_ATOMICS * (scalar.size == 8)} {scalar.extension}", format_operations(scalar, form)
    cl.require(extensions=extensions, features=form.features)
    shared, exchange = SvmArray(cl, kind, scalar.dtype, 1, atomics=True), load_host_exchange(cl, scalar.size)
    cases = "\n        ".join(f"case {index}: {code}; break;" for index, code in enumerate(operations.values()))
    source = format_pragmas(extensions) + OPERATION_KERNEL.format(type=scalar, count=ITERATION_COUNT, cases=cases)
    program = cl.build_once(source, language="2.0")
    # Multiples of an odd number are distinct.
    values = np.arange(1, 2 + MAX_HOST_CALLS + CALL_COUNT, dtype=scalar.unsigned.dtype)
    factor = generate_values(cl.rng, values.dtype, 1) | 1
    values = get_bits(values.astype(scalar.dtype)) if scalar.is_float else values * factor
    host_values, operands = values[: 1 + MAX_HOST_CALLS].tolist(), values[-CALL_COUNT:].view(scalar.dtype)
    get_bits(shared.array)[0] = host_values[0]
    outputs = [cl.output(dtype, CALL_COUNT) for dtype in (scalar.dtype, scalar.dtype, np.uint32)]
    arguments = SvmPointer(shared.address), np.int32(list(operations).index(operation)), cl.buffer(operands), *outputs
    host_olds = run_beside_host(cl, program, arguments, lambda index: exchange(shared.address, host_values[index + 1]))
    host_values, final = host_values[: len(host_olds) + 1], int(get_bits(shared.array)[0])
    olds, comparands, successes = (output.read() for output in outputs)
    interleaving_count = sum(old != value for old, value in zip(host_olds, host_values))
    if operation == "store":
        removed = [*host_olds, final]
        cl.check({*removed} <= {*host_values, *get_bits(operands).tolist()}, "expected only values that were stored")
        cl.check(len({*removed}) == len(removed), "expected the host to replace each stored value at most once")
        cl.check(removed != host_values, "expected the host to see a store of the kernel, got none")
        return interleaving_count
    if operation == "load":
        order = {value: index for index, value in enumerate(host_values)}
        indices = np.reshape([order.get(value, -1) for value in get_bits(olds).tolist()], (ITEM_COUNT, -1))
        cl.check((np.diff(indices, prepend=0) >= 0).all(), "expected each work-item to load the host's values in order")
    news = olds if operation == "load" else compute_new_values(cl, operation, olds, operands, comparands, successes)
    transitions = [*zip(get_bits(olds).tolist(), get_bits(news).tolist()), *zip(host_olds, host_values[1:])]
    violation = find_chain_violation(host_values[0], transitions, final)
    cl.check(not violation, f"expected a serial order of the host's and the kernel's calls\n{violation}")
    return len(set(get_bits(olds).tolist())) - 1 if operation == "load" else interleaving_count


@python_test("SVM atomic operations with the host", requires=SVM_ATOMICS)
def check_operations(cl):
    for kind, scalar, order in VARIANTS:
        form = AtomicCallForm(order, "all_svm_devices")
        for operation in format_operations(scalar, form):
            name = f"{kind} {scalar} {operation}" + f" {order}" * (order != "relaxed")
            cl.subtest(name, repeat_until_interleaved, check_operation, cl, kind, scalar, form, operation)


#: The words are a lock and two ordinary counters. A thread that does not get the lock does not wait for it.
LOCK_KERNEL = """
kernel void run(global uint *words, global uint *counts)
{{
    global atomic_{type} *lock = (global atomic_{type} *)words;
    uint count = 0;
    for (int i = 0; i < {count}; i++)
        if (!{acquire}) {{
            words[1] += 1;
            words[2] += words[1];
            count++;
            {release};
        }}
    counts[get_global_id(0)] = count;
}}
"""
LOCK_CALLS = {
    "flag": (ACQ_REL.format_call("atomic_flag_test_and_set", "lock"), ACQ_REL.format_call("atomic_flag_clear", "lock")),
    "uint": (ACQ_REL.format_call("atomic_exchange", "lock", "1u"), ACQ_REL.format_call("atomic_store", "lock", "0u")),
}
BYTE_KERNEL = f"""
kernel void run(volatile global uchar *bytes)
{{
    for (int i = 0; i < {16 * ITERATION_COUNT + 1}; i++)
        bytes[2 * get_global_id(0)] += 3;
}}
"""
INIT_KERNEL = "kernel void run(global atomic_uint *p) { atomic_init(p + get_global_id(0), 7 * get_global_id(0) + 1); }"


@python_test("SVM ordinary data shared with the host", requires=SVM_ATOMICS)
def check_shared_data(cl):
    def check_lock(kind, type_name):
        """Acquire and release publish the counters in both directions."""
        cl.require(features=ACQ_REL.features)
        words, exchange = SvmArray(cl, kind, np.uint32, 3, atomics=True), load_host_exchange(cl, 4)
        words.array[:] = 0

        def update_on_host(_):
            if exchange(words.address, 1):
                return 0
            words.array[1:2] += 1
            words.array[2:] += words.array[1]
            exchange(words.address, 0)
            return 1

        acquire, release = LOCK_CALLS[type_name]
        source = LOCK_KERNEL.format(type=type_name, count=ITERATION_COUNT, acquire=acquire, release=release)
        counts = cl.output(np.uint32, ITEM_COUNT)
        arguments = SvmPointer(words.address), counts
        successes = run_beside_host(cl, cl.build_once(source, language="2.0"), arguments, update_on_host)
        total = sum(successes) + int(counts.read().sum())
        cl.check_equal(words.array, [0, total, total * (total + 1) // 2 % 2**32], "the lock and the counters")
        return successes.count(0)

    def check_adjacent_bytes(kind):
        data = SvmArray(cl, kind, np.uint8, 2 * ITEM_COUNT, atomics=True)
        data.array[:] = 0

        def update_on_host(index):
            data.array[1 + index % ITEM_COUNT * 2 :][:1] += 1

        program = cl.build_once(BYTE_KERNEL, language="2.0")
        # The first launch may compile the kernel.
        cl.launch(program, "run", SvmPointer(data.address), global_size=[ITEM_COUNT], local_size=[1])
        call_count = len(run_beside_host(cl, program, [SvmPointer(data.address)], update_on_host))
        cl.check_equal(
            data.array, [6, call_count // ITEM_COUNT % 256] * ITEM_COUNT, "the kernel's and the host's bytes"
        )

    def check_init(kind):
        objects = SvmArray(cl, kind, np.uint32, ITEM_COUNT, atomics=True)
        objects.array[:] = 0
        cl.launch(
            cl.build_once(INIT_KERNEL, language="2.0"), "run", SvmPointer(objects.address), global_size=[ITEM_COUNT]
        )
        cl.check_equal(objects.array, 7 * np.arange(ITEM_COUNT) + 1, "the atomic objects")

    for kind in ("fine-grained", "system"):
        for type_name in LOCK_CALLS:
            cl.subtest(f"{kind} lock of atomic_{type_name}", repeat_until_interleaved, check_lock, kind, type_name)
        cl.subtest(f"{kind} adjacent bytes", check_adjacent_bytes, kind)
        cl.subtest(f"{kind} atomic_init", check_init, kind)
