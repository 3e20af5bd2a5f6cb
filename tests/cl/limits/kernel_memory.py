"""Local memory, private arrays and program-scope variables at their largest (API 4.2 and 5.9.4, OpenCL C 6.7)."""

import numpy as np

from piglit_cl import python_test
from piglit_cl.testing.fixture import LocalMemory
from piglit_cl.testing.operands import generate_values

from ._memory_budget import (
    KIB,
    build_or_skip,
    get_device_memory_bound,
    require_deep,
    run_within_budget,
    skip_if_out_of_resources,
)

GROUP_COUNT, GROUP_SIZE = 3, 16
#: Each array is filled by the work-group. After the barrier, each word is added by another work-item than its writer.
LOCAL_KERNEL = """
#define FILL(k, length) for (uint i = lid; i < length; i += n) array##k[i] = keys[8 * get_group_id(0) + k] * (i + 1);
#define ADD(k, length) for (uint i = (lid + 1) % n; i < length; i += n) sum += array##k[i] ^ i;
kernel void run(global uint *out, global const uint *keys, uint length{parameters})
{{
    {declaration}
    uint lid = get_local_id(0), n = get_local_size(0), sum = 0;
    {fills}
    barrier(CLK_LOCAL_MEM_FENCE);
    {additions}
    out[get_global_id(0)] = sum;
}}
"""
#: A driver may align each local argument to the largest type.
LOCAL_ALIGNMENT = 128


def check_local_memory(cl, variable_length, argument_count):
    """The arguments share the local memory that a variable of `variable_length` words leaves."""
    lengths = ["length"] * argument_count + [variable_length] * bool(variable_length)
    source = LOCAL_KERNEL.format(
        parameters="".join(f", local uint *array{k}" for k in range(argument_count)),
        declaration=f"local uint array{argument_count}[{variable_length}];" * bool(variable_length),
        fills=" ".join(f"FILL({k}, {length})" for k, length in enumerate(lengths)),
        additions=" ".join(f"ADD({k}, {length})" for k, length in enumerate(lengths)),
    )
    program = cl.build(source)
    used_size = cl.get(cl.clCreateKernel(program, "run"), "CL_KERNEL_LOCAL_MEM_SIZE", cl.device)
    argument_size = cl.limits.local_mem_size - max(used_size, 4 * variable_length)
    if variable_length and argument_size < 0:
        cl.skip(f"the kernel needs {used_size} bytes of local memory, which is more than the device has")
    cl.check(argument_size >= 0, f"expected a CL_KERNEL_LOCAL_MEM_SIZE within the device's limit, got {used_size}")
    if len(lengths) > 1:
        argument_size = max(argument_size // argument_count // LOCAL_ALIGNMENT - 1, 0) * LOCAL_ALIGNMENT
    if argument_count and argument_size < 4:
        cl.skip("needs local memory that is left for an argument")
    group_size, keys = cl.group_size(program, "run", GROUP_SIZE), generate_values(cl.rng, np.uint32, (GROUP_COUNT, 8))
    expected = np.zeros((GROUP_COUNT, group_size), np.uint32)
    for k, length in enumerate(lengths):
        indices = np.arange(argument_size // 4 if length == "length" else length, dtype=np.uint32)
        words = np.pad(keys[:, k, None] * (indices + 1) ^ indices, ((0, 0), (0, -indices.size % group_size)))
        expected += np.roll(words.reshape(GROUP_COUNT, -1, group_size).sum(axis=1, dtype=np.uint32), -1, axis=1)
    arguments = cl.output(np.uint32, expected.size), cl.buffer(keys), np.uint32(argument_size // 4)
    arguments += (LocalMemory(argument_size // 4 * 4),) * argument_count
    cl.launch(
        program, "run", *arguments, global_size=[expected.size], local_size=[group_size], expected={0: expected.ravel()}
    )


@python_test("Local memory size")
def check_local_memory_size(cl):
    """The CTS (min_max_local_mem_size) requires one argument to take all that the kernel leaves."""

    def check_arrangement(variable_share, argument_count):
        with skip_if_out_of_resources(cl):
            check_local_memory(cl, int(variable_share * cl.limits.local_mem_size) // 4, argument_count)

    cl.subtest("one argument", check_local_memory, cl, 0, 1)
    cl.subtest("four arguments", check_arrangement, 0, 4)
    cl.subtest("one variable", check_arrangement, 15 / 16, 0)
    cl.subtest("a variable and an argument", check_arrangement, 1 / 2, 1)


#: The indices are known only at run time, so the array stays in memory.
PRIVATE_KERNEL = """
kernel void run(global uint *out, global const uint *in)
{{
    uint array[{length}], key = in[get_global_id(0)];
    for (uint i = 0; i < {length}; i++)
        array[i] = i ^ key;
    {barrier}
    out[get_global_id(0)] = array[key % {length}] + 3 * array[{length} - 1 - (key >> 31)] + 5 * array[key >> 31];
}}
"""
#: The bytes of the array, whether it lives across a barrier, whether the work-group is the largest, and whether the
#: case needs --depth deep.
PRIVATE_CASES = [
    (256, True, True, False),
    (4 * KIB, False, True, False),
    (4 * KIB, True, False, False),
    (4 * KIB, True, True, False),
    (32 * KIB, False, False, True),
    (32 * KIB, True, True, True),
]


@python_test("Private memory size")
def check_private_memory_size(cl):
    """A driver may reject the program or the launch, or lower CL_KERNEL_WORK_GROUP_SIZE. It must not crash."""

    def check_array(byte_count, has_barrier, is_largest, is_deep):
        if is_deep:
            require_deep(cl)
        # A GPU reserves private memory for all the work-items that it can keep resident.
        reserved_size = 2 * byte_count * cl.limits.max_work_group_size * cl.limits.max_compute_units
        if cl.info.kind != "CPU" and reserved_size > get_device_memory_bound(cl):
            cl.skip(f"needs up to {reserved_size} bytes of device memory")
        length, barrier = byte_count // 4, "barrier(CLK_LOCAL_MEM_FENCE);" * has_barrier
        program = build_or_skip(cl, PRIVATE_KERNEL.format(length=length, barrier=barrier))
        group_size = cl.group_size(program, "run", cl.limits.max_work_group_size if is_largest else GROUP_SIZE)
        keys = generate_values(cl.rng, np.uint32, group_size)
        expected = (keys % length ^ keys) + 3 * (length - 1 - (keys >> 31) ^ keys) + 5 * (keys >> 31 ^ keys)
        arguments, size = (cl.output(np.uint32, group_size), cl.buffer(keys)), [group_size]
        with skip_if_out_of_resources(cl):
            cl.launch(program, "run", *arguments, global_size=size, local_size=size, expected={0: expected})

    for case in PRIVATE_CASES:
        byte_count, has_barrier, is_largest, _ = case
        name = f"{byte_count} bytes{' across a barrier' * has_barrier} in {'the largest' if is_largest else 'a small'}"
        cl.subtest(f"{name} work-group", check_array, *case)


#: `get_array` returns one of the variables. Only the first word of each has an initializer other than 0.
VARIABLE_KERNELS = """
kernel void exchange(global uint *out, global const uint *in)
{{
    global uint *word = get_array(get_global_id(1)) + min((uint)get_global_id(0) * {stride}u, {length}u - 1);
    size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    out[i] = *word;
    *word = in[i];
}}
"""


def check_variables(cl, byte_count, variable_count, is_static):
    length = byte_count // 4
    definitions = "".join(
        f"{'static ' * is_static}global uint array{k}[{length}] = {{{k + 1}}};\n" for k in range(variable_count)
    )
    selection = "".join(f"if (k == {k}) return array{k};\n" for k in range(variable_count))
    outer, inner = ("", definitions) if is_static else (definitions, "")
    stride = -(-length // 4096)
    source = f"{outer}global uint *get_array(size_t k)\n{{\n{inner}{selection}return NULL;\n}}"
    program = cl.build(source + VARIABLE_KERNELS.format(length=length, stride=stride), language="2.0")
    expected = np.zeros((variable_count, -(-(length - 1) // stride) + 1), np.uint32)
    expected[:, 0] = 1 + np.arange(variable_count)
    for _ in range(2):
        values = generate_values(cl.rng, np.uint32, expected.shape)
        arguments = cl.output(np.uint32, values.size), cl.buffer(values)
        cl.launch(program, "exchange", *arguments, global_size=values.shape[::-1], expected={0: expected.ravel()})
        expected = values
    total_size = cl.get(program, "CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE", cl.device)
    cl.check(
        total_size >= 4 * length * variable_count,
        f"expected a CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE of at least the variables' size, got {total_size}",
    )


@python_test("Variable size")
def check_variable_sizes(cl):
    def check_global_variables(variable_count, is_static):
        cl.require(features="program_scope_global_variables")
        limit = cl.limits.max_global_variable_size
        cl.check(limit >= 4, f"expected a CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE of at least one word, got {limit}")
        # A compiler needs many bytes for each byte of an initializer.
        run_within_budget(
            cl,
            limit * variable_count,
            lambda total: check_variables(cl, total // variable_count, variable_count, is_static),
            cost=128,
        )

    def check_constant_variable():
        """Constant variables may share the constant buffer with other data, so this one takes half of it."""
        table = generate_values(cl.rng, np.uint32, max(min(cl.limits.max_constant_buffer_size, 64 * KIB) // 8, 1))
        source = "constant uint table[] = {" + "".join(f"{word}u,\n" for word in table) + "};\n"
        source += "kernel void run(global uint *out) { out[get_global_id(0)] = table[get_global_id(0)]; }"
        cl.launch(
            cl.build(source), "run", cl.output(np.uint32, table.size), global_size=[table.size], expected={0: table}
        )

    cl.subtest("CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE at program scope", check_global_variables, 1, False)
    cl.subtest("CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE in a function", check_global_variables, 1, True)
    cl.subtest("four global variables of the maximum size", check_global_variables, 4, False)
    cl.subtest("constant variable", check_constant_variable)
