"""Type qualifiers and attributes in kernels that run (OpenCL C 6.13 and 6.9.2, C99 6.7.3)."""

import numpy as np

from piglit_cl import Requires, python_test

from ._kernel_cases import KernelCase, run_kernel_cases

#: Each work-item maps two inputs to two outputs.
TEMPLATE = """
{helpers}
kernel {attribute} void NAME(global uint *restrict out, global const uint *restrict in)
{{
    size_t i = 2 * get_global_id(0);
    {body}
}}
"""
BUTTERFLY = "{ to[0] = from[0] + from[1]; to[1] = from[0] - from[1]; }"
RESTRICTED = "global uint *restrict to, global const uint *restrict from"
CALL = "NAME_f(out + i, in + i);"
GROUP_SIZE = 8


def apply_butterfly(v):
    return np.stack([v[::2] + v[1::2], v[::2] - v[1::2]], axis=1).ravel()


def create_case(name, helpers, body, model=apply_butterfly, attribute="", version=None):
    source = TEMPLATE.format(helpers=helpers, attribute=attribute and f"__attribute__(({attribute}))", body=body)
    return KernelCase(name, source, model, (GROUP_SIZE,), input_count=2 * GROUP_SIZE, version=version)


RESTRICT_CASES = [
    create_case("kernel arguments", "", f"global uint *to = out + i; global const uint *from = in + i; {BUTTERFLY}"),
    create_case("parameters of a function", f"void NAME_f({RESTRICTED}) {BUTTERFLY}", CALL),
    create_case(
        "parameters of a static inline function",
        f"static inline void NAME_f({RESTRICTED}) {BUTTERFLY}",
        CALL,
        version="1.2",
    ),
    create_case(
        "parameters of nested calls",
        f"void NAME_g({RESTRICTED}) {BUTTERFLY}\nvoid NAME_f({RESTRICTED}) {{ NAME_g(to, from); }}",
        CALL,
    ),
    # A restricted pointer excludes aliases only during one call, so the next call may read what this one wrote.
    create_case(
        "calls in a loop that swap their pointers",
        f"void NAME_f(uint *restrict to, const uint *restrict from) {BUTTERFLY}",
        "uint x[4] = {in[i], in[i + 1], 0, 0}, count = 3 + (x[0] >> 31);"
        " for (uint k = 0; k < count; k++) NAME_f(x + 2 * (~k & 1), x + 2 * (k & 1));"
        " out[i] = x[2]; out[i + 1] = x[3];",
        lambda v: 2 * apply_butterfly(v),
    ),
    create_case(
        "two pointers that only read one object",
        "uint NAME_f(global const uint *restrict a, global const uint *restrict b) { return a[0] + b[1]; }",
        "out[i] = NAME_f(in + i, in + i); out[i + 1] = in[i] - in[i + 1];",
    ),
    create_case(
        "block-scope pointers",
        "",
        f"uint x[2]; {{ uint *restrict to = x; global const uint *restrict from = in + i; {BUTTERFLY} }}"
        " out[i] = x[0]; out[i + 1] = x[1];",
    ),
    # The stores are complete when the call returns, and no other work-item accesses them before the barrier.
    create_case(
        "local pointer before a barrier",
        f"void NAME_f(local uint *restrict to, global const uint *restrict from) {BUTTERFLY}",
        "local uint tile[2 * N]; size_t j = 2 * get_local_id(0); NAME_f(tile + j, in + i);"
        " barrier(CLK_LOCAL_MEM_FENCE); out[i] = tile[2 * N - 1 - j]; out[i + 1] = tile[2 * N - 2 - j];",
        lambda v: apply_butterfly(v)[::-1],
    ),
]


@python_test("Qualifier restrict")
def check_restrict(cl):
    run_kernel_cases(cl, RESTRICT_CASES)


EXCHANGE = (
    "local uint tile[2 * N]; size_t j = 2 * get_local_id(0); tile[j] = in[i]; tile[j + 1] = in[i + 1];"
    " barrier(CLK_LOCAL_MEM_FENCE); out[i] = tile[2 * N - 1 - j] + get_local_size(0); out[i + 1] = tile[2 * N - 2 - j];"
)
ATTRIBUTE_CASES = [
    *(
        create_case(name, "", EXCHANGE, lambda v: v[::-1] + np.resize(np.uint32([GROUP_SIZE, 0]), len(v)), attribute)
        for name, attribute in {
            "required work-group size": "reqd_work_group_size(N, 1, 1)",
            "hints that do not match the launch": "work_group_size_hint(3, 5, 1), vec_type_hint(float8)",
        }.items()
    ),
    create_case(
        "volatile private values across a barrier",
        "",
        "volatile uint a = in[i], b[2] = {in[i + 1], 0}; barrier(CLK_LOCAL_MEM_FENCE); b[1] = a + b[0];"
        " barrier(CLK_LOCAL_MEM_FENCE); out[i] = b[1]; out[i + 1] = a - b[0];",
    ),
    create_case(
        "packed structs in local memory",
        "typedef struct __attribute__((packed)) { uchar tag; uint a, b; } NAME_t;",
        "local NAME_t tile[N]; size_t j = get_local_id(0); NAME_t own = {1, in[i], in[i + 1]}; tile[N - 1 - j] = own;"
        " barrier(CLK_LOCAL_MEM_FENCE); out[i] = tile[j].b * tile[j].tag; out[i + 1] = tile[j].a;",
        lambda v: v[::-1],
        version="1.1",
    ),
    create_case(
        "packed struct passed and returned by value",
        "typedef struct __attribute__((packed)) { uchar tag; uint a, b; } NAME_t;\n"
        "NAME_t NAME_f(const NAME_t x) { NAME_t y = {x.tag, x.a + x.b, x.a - x.b}; return y; }",
        "NAME_t x = {1, in[i], in[i + 1]}; x = NAME_f(x); out[i] = x.a * x.tag; out[i + 1] = x.b;",
        version="1.1",
    ),
]


@python_test("Qualifier and attribute combinations")
def check_attributes(cl):
    run_kernel_cases(cl, ATTRIBUTE_CASES)


#: A device with `long16` can align to its 128 bytes (6.3.5). Larger alignments may be ignored (6.13.1).
ALIGNED_TYPES = {
    "aligned(32)": (32, "struct __attribute__((aligned(32))) { uint words[8]; }"),
    "aligned(128)": (128, "struct __attribute__((aligned(128))) { uint words[32]; }"),
    "a long16 member": (128, "union { long16 vector; uint words[32]; }"),
}
#: One object can be aligned by chance, so each kernel has several, with other objects between them.
OBJECT_COUNT = 3
ALIGNMENT_KERNELS = """
typedef {definition} block;
#define WORDS (sizeof(block) / 4)
#define EACH(macro) macro(0) macro(1) macro(2)
#define FILL(k) pad##k[lid] = k; for (uint i = 0; i < WORDS; i++) BLOCK(k).words[i] = in[k * WORDS + i];
#define STORE(k) {{ \\
    volatile size_t address = (size_t)&BLOCK(k); \\
    offsets[3 * get_global_id(0) + k] = address % sizeof(block); \\
    out[3 * get_global_id(0) + k] = BLOCK(k).words[(index + lid) % WORDS] + PAD(k); }}
#define PARAMETERS global uint *out, global uint *offsets, global const uint *in, uint index

#define BLOCK(k) block##k
#define PAD(k) pad##k
kernel void in_argument(PARAMETERS, char pad0, block block0, char pad1, block block1, char pad2, block block2)
{{
    size_t lid = get_local_id(0);
    EACH(STORE)
}}

kernel void index_argument(global uint *out, char index, block value) {{ *out = value.words[index]; }}

#undef PAD
#define PAD(k) pad##k[lid]
#define DECLARE(k) volatile char pad##k[5]; block block##k;
/* The frames differ by 64 bytes, so the arrays cannot be aligned by chance in both kernels. */
#define PRIVATE_KERNEL(name, padding_length) kernel void name(PARAMETERS) \\
{{ \\
    size_t lid = get_local_id(0); \\
    EACH(DECLARE) EACH(FILL) \\
    barrier(CLK_LOCAL_MEM_FENCE); \\
    EACH(STORE) \\
    volatile uint padding[padding_length]; \\
    padding[index] = 0; \\
}}
PRIVATE_KERNEL(in_private, 16)
PRIVATE_KERNEL(in_padded_private, 32)

#undef DECLARE
#undef BLOCK
#define BLOCK(k) block##k[lid]
#define DECLARE(k) volatile local char pad##k[5]; local block block##k[5];
kernel void in_local(PARAMETERS)
{{
    size_t lid = get_local_id(0);
    EACH(DECLARE) EACH(FILL)
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH(STORE)
}}
"""


@python_test("Qualifier aligned", requires=Requires(version="1.1"))
def check_alignment(cl):
    """OpenCL C 6.13.1: an object of an over-aligned type has that alignment and its value, wherever it is stored."""

    def check_kernel(alignment, definition, storage):
        cl.require(features="int64" * (alignment > 64))
        program, kernel_name = cl.build_once(ALIGNMENT_KERNELS.format(definition=definition)), f"in_{storage}"
        group_size, index = cl.group_size(program, kernel_name, 5), 6
        blocks = cl.rng.integers(0, 2**31, (OBJECT_COUNT, alignment // 4), np.uint32)
        values = [value for k, block in enumerate(blocks) for value in (np.int8(k), block)] * (storage == "argument")
        out, offsets = (cl.output(np.uint32, OBJECT_COUNT * 2 * group_size) for _ in range(2))
        words = blocks.T[(index + np.arange(2 * group_size) % group_size) % blocks.shape[1]]
        arguments = out, offsets, cl.buffer(blocks), np.uint32(index), *values
        sizes = {"global_size": [2 * group_size], "local_size": [group_size]}
        cl.launch(program, kernel_name, *arguments, **sizes, expected={0: (words + np.arange(OBJECT_COUNT)).ravel()})
        # The offsets of misaligned objects can vary between runs, so the message omits them.
        cl.check(not offsets.read().any(), f"expected addresses that are multiples of {alignment}, got others")

    def check_objects(alignment, definition, storage):
        check_kernel(alignment, definition, storage)
        if storage == "private":
            check_kernel(alignment, definition, "padded_private")

    def check_indexed_argument(alignment, definition):
        """The address is not taken, so a compiler may copy the argument with instructions that need its alignment."""
        cl.require(features="int64" * (alignment > 64))
        program = cl.build_once(ALIGNMENT_KERNELS.format(definition=definition))
        words = cl.rng.integers(0, 2**31, alignment // 4, np.uint32)
        for index in range(len(words)):
            arguments = cl.output(np.uint32, 1), np.int8(index), words
            cl.launch(program, "index_argument", *arguments, global_size=[1], expected={0: words[index]})

    for name, (alignment, definition) in ALIGNED_TYPES.items():
        cl.subtest(f"indexed argument with {name}", check_indexed_argument, alignment, definition)
        for storage in ("argument", "private", "local"):
            cl.subtest(f"{storage} object with {name}", check_objects, alignment, definition, storage)
