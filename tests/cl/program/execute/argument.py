"""Kernel arguments: scalars, vectors, structs and pointers (OpenCL C 6.9.1, and clSetKernelArg)."""

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.numeric.types import SCALARS
from piglit_cl.testing.fixture import LocalMemory
from piglit_cl.testing.ndrange import fit_local_size
from piglit_cl.testing.operands import generate_values

from ._fused_kernel import run_fused

#: The output size in bytes of each argument, which is the size of the largest vector.
SLOT_SIZE = 128
ITEM_COUNT = 32
#: Large and small types alternate, so that the driver must align each argument.
ELEMENT_TYPES = [
    SCALARS[name]
    for name in ("char", "long", "ushort", "float", "uchar", "double", "short", "int", "half", "ulong", "uint")
]


def check_value_arguments(cl, widths):
    cases = {element.get_vector_name(width): (element, width) for element in ELEMENT_TYPES for width in widths}
    values = {
        name: generate_values(cl.rng, element.dtype, 4 if width == 3 else width)
        for name, (element, width) in cases.items()
    }

    def get_feature(name):
        return cases[name][0].feature

    def launch_cases(names):
        size = cl.limits.address_bits // 8
        for name in names:
            size += -size % values[name].nbytes + values[name].nbytes
        if size > cl.limits.max_parameter_size:
            cl.skip(f"needs {size} bytes of arguments")
        pragmas = "\n".join(dict.fromkeys(cases[name][0].pragma for name in names))
        parameters = ", ".join(f"{name} x{i}" for i, name in enumerate(names))
        stores = "\n".join(f"*(global {name} *)(out + {i * SLOT_SIZE}) = x{i};" for i, name in enumerate(names))
        program = cl.build(f"{pragmas}\nkernel void store(global uchar *out, {parameters})\n{{\n{stores}\n}}")
        out = cl.output(np.uint8, len(names) * SLOT_SIZE)
        cl.launch(program, "store", out, *(values[name].tobytes() for name in names), global_size=[1])
        return out.read().reshape(len(names), SLOT_SIZE)

    def check_case(name, actual):
        width = cases[name][1]
        cl.check_equal(actual.view(values[name].dtype)[:width], values[name][:width], name)

    run_fused(cl, list(cases), launch_cases, check_case, get_feature)


@python_test("Argument scalars and short vectors", requires=Requires(version="1.1"))
def check_short_vectors(cl):
    check_value_arguments(cl, [3, 1, 2])


@python_test("Argument vectors of 4 and 8", requires=Requires(version="1.1"))
def check_medium_vectors(cl):
    check_value_arguments(cl, [8, 4])


@python_test("Argument vectors of 16", requires=Requires(version="1.1"))
def check_long_vectors(cl):
    check_value_arguments(cl, [16])


#: A type, its size, and the offset and type of each member that is read. `i` is the work-item's index.
AGGREGATES = {
    "one char": ("struct { char x; }", 1, {"x": (0, "i1")}),
    "padded": ("struct { char x; int y; ushort z; }", 12, {"x": (0, "i1"), "y": (4, "i4"), "z": (8, "u2")}),
    "three bytes": ("struct { uchar x, y, z; }", 3, {"x": (0, "u1"), "y": (1, "u1"), "z": (2, "u1")}),
    "vector member": (
        "struct { short x; int3 y; uchar2 z; }",
        48,
        {"x": (0, "i2"), "y.x": (16, "i4"), "y.z": (24, "i4"), "z.y": (33, "u1")},
    ),
    "packed": ("struct __attribute__((packed)) { char x; int y; }", 5, {"x": (0, "i1"), "y": (1, "i4")}),
    "nested": (
        "struct { char x; struct { short y; char z; } s[2]; }",
        10,
        {"x": (0, "i1"), "s[0].z": (4, "i1"), "s[1].y": (6, "i2")},
    ),
    "union": ("union { char x; int y[2]; }", 8, {"x": (0, "i1"), "y[0]": (0, "i4"), "y[1]": (4, "i4")}),
    "dynamic index": ("struct { short x[32]; }", 64, {"x[i]": (2 * np.arange(ITEM_COUNT), "i2")}),
}


@python_test("Argument structs", requires=Requires(version="1.1"))
def check_structs(cl):
    values = {name: cl.rng.bytes(size) for name, (_, size, _) in AGGREGATES.items()}
    max_member_count = max(len(members) for _, _, members in AGGREGATES.values())

    def launch_cases(names):
        types = "".join(f"typedef {AGGREGATES[name][0]} T{k};\n" for k, name in enumerate(names))
        parameters = ", ".join(f"T{k} x{k}" for k in range(len(names)))
        stores = "\n".join(
            f"out[{(k * max_member_count + row) * ITEM_COUNT} + i] = x{k}.{member};"
            for k, name in enumerate(names)
            for row, member in enumerate(AGGREGATES[name][2])
        )
        source = f"{types}kernel void store({parameters}, global int *out) {{ size_t i = get_global_id(0); {stores} }}"
        out = cl.output(np.int32, len(names) * max_member_count * ITEM_COUNT)
        cl.launch(cl.build(source), "store", *(values[name] for name in names), out, global_size=[ITEM_COUNT])
        return out.read().reshape(len(names), max_member_count, ITEM_COUNT)

    def check_case(name, actual):
        for row, (member, (offsets, dtype)) in zip(actual, AGGREGATES[name][2].items()):
            expected = [
                np.frombuffer(values[name], dtype, 1, offset)[0] for offset in np.broadcast_to(offsets, ITEM_COUNT)
            ]
            cl.check_equal(row, expected, member)

    run_fused(cl, list(AGGREGATES), launch_cases, check_case)


POINTERS = """
typedef struct { uint x[4]; } Four;

kernel void pointers(uchar shift, global const uint *restrict first, local uchar *bytes, constant uint *table,
                     Four four, global uint *same, local uint4 *vectors, global const uint *null_in,
                     global uint *alias, constant ushort *halves, ushort term, global uint *restrict out)
{
    size_t i = get_global_id(0), n = get_global_size(0), lid = get_local_id(0);
    size_t mirror = get_local_size(0) - 1 - lid;
    bytes[lid] = first[i];
    vectors[lid] = (uint4)(0u, 1u, 2u, table[i]);
    term += i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = bytes[mirror] + vectors[mirror].w;
    out[n + i] = (table[i] >> shift) + halves[n - 1 - i];
    out[2 * n + i] = four.x[0] - four.x[3] + term;
    out[3 * n + i] = null_in ? null_in[i] : first[i];
    same[i] = first[i];
    alias[i] += table[i];
    out[4 * n + i] = same[i];
}
"""


@python_test("Argument pointers among values", requires=Requires(version="1.1"))
def check_pointers(cl):
    first, table = generate_values(cl.rng, np.uint32, (2, ITEM_COUNT))
    halves, four = generate_values(cl.rng, np.uint16, ITEM_COUNT), generate_values(cl.rng, np.uint32, 4)
    program = cl.build(POINTERS)
    (group_size,) = fit_local_size(cl, program, "pointers", [8], "power_of_two")
    same, out = cl.output(np.uint32, ITEM_COUNT), cl.output(np.uint32, 5 * ITEM_COUNT)
    local_bytes, local_vectors = LocalMemory(group_size + 1), LocalMemory(16 * group_size)
    arguments = [np.uint8(3), cl.buffer(first), local_bytes, cl.buffer(table), four.tobytes(), same]
    arguments += [local_vectors, None, same, cl.buffer(halves), np.uint16(500), out]
    cl.launch(program, "pointers", *arguments, global_size=[ITEM_COUNT], local_size=[group_size])
    i = np.arange(ITEM_COUNT, dtype=np.uint32)
    expected = {
        "two local buffers": (first % 256 + table).reshape(-1, group_size)[:, ::-1].ravel(),
        "two constant buffers": (table >> 3) + halves[::-1],
        "values between the pointers": i + four[0] - four[3] + 500,
        "null buffer": first,
        "one buffer passed twice": first + table,
    }
    for (name, values), actual in zip(expected.items(), out.read().reshape(-1, ITEM_COUNT)):
        cl.subtest(name, cl.check_equal, actual, values)
