"""Complete algorithms in the style of applications, compared with numpy and hashlib."""

import hashlib

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.testing.fixture import LocalMemory
from piglit_cl.testing.ndrange import fit_local_size
from piglit_cl.testing.operands import generate_values

SHA_256 = """
uint rotr(uint x, uint n) { return x >> n | x << (32 - n); }

/* Byte `index` of the padded message. */
uint read_padded(global const uchar *message, uint length, uint total, uint index)
{
    if (index < length) return message[index];
    if (index == length) return 0x80;
    return total - index <= 4 ? 8 * length >> 8 * (total - 1 - index) & 255 : 0;
}

kernel void sha_256(global const uchar *text, global const uint *starts, constant uint *initial,
                    constant uint *round_constants, global uchar *digests)
{
    size_t item = get_global_id(0);
    uint length = starts[item + 1] - starts[item], total = (length + 72) / 64 * 64, state[8];
    for (int i = 0; i < 8; i++) state[i] = initial[i];
    for (uint block = 0; block < total; block += 64) {
        uint w[16] = {0}, v[8];
        for (uint i = 0; i < 64; i++)
            w[i / 4] = w[i / 4] << 8 | read_padded(text + starts[item], length, total, block + i);
        for (int i = 0; i < 8; i++) v[i] = state[i];
        for (uint t = 0; t < 64; t++) {
            if (t >= 16) {
                uint x = w[(t - 15) % 16], y = w[(t - 2) % 16];
                w[t % 16] += (rotr(x, 7) ^ rotr(x, 18) ^ x >> 3) + (rotr(y, 17) ^ rotr(y, 19) ^ y >> 10)
                             + w[(t - 7) % 16];
            }
            uint first = v[7] + (rotr(v[4], 6) ^ rotr(v[4], 11) ^ rotr(v[4], 25))
                         + ((v[4] & v[5]) ^ (~v[4] & v[6])) + round_constants[t] + w[t % 16];
            uint second = (rotr(v[0], 2) ^ rotr(v[0], 13) ^ rotr(v[0], 22))
                          + ((v[0] & v[1]) ^ (v[0] & v[2]) ^ (v[1] & v[2]));
            for (int i = 7; i; i--) v[i] = v[i - 1];
            v[4] += first;
            v[0] = first + second;
        }
        for (int i = 0; i < 8; i++) state[i] += v[i];
    }
    for (int i = 0; i < 32; i++) digests[32 * item + i] = state[i / 4] >> (24 - 8 * (i % 4));
}
"""


@python_test("Realistic SHA-256", requires=Requires(version="1.1"))
def check_sha_256(cl):
    primes = np.array([n for n in range(2, 312) if all(n % k for k in range(2, n))])
    initial, rounds = ((roots % 1 * 2**32).astype(np.uint32) for roots in (np.sqrt(primes[:8]), np.cbrt(primes)))
    messages = [cl.rng.bytes(length) for length in cl.rng.permutation(128)]
    starts = np.cumsum([0, *map(len, messages)]).astype(np.uint32)
    buffers = map(cl.buffer, (np.frombuffer(b"".join(messages), np.uint8), starts, initial, rounds))
    out = cl.output(np.uint8, 32 * len(messages))
    cl.launch(cl.build(SHA_256), "sha_256", *buffers, out, global_size=[len(messages)])
    expected = b"".join(hashlib.sha256(message).digest() for message in messages)
    cl.check_equal(out.read(), np.frombuffer(expected, np.uint8), "digests")


REDUCTION = """
typedef struct { int sum, minimum; uint index; } Summary;

Summary merge(Summary x, Summary y)
{
    Summary best = y.minimum < x.minimum || (y.minimum == x.minimum && y.index < x.index) ? y : x;
    best.sum = x.sum + y.sum;
    return best;
}

kernel void summarise(global const Summary *in, uint count, local Summary *partial, global Summary *out)
{
    size_t lid = get_local_id(0);
    Summary result = {0, INT_MAX, UINT_MAX};
    for (size_t i = get_global_id(0); i < count; i += get_global_size(0)) result = merge(result, in[i]);
    partial[lid] = result;
    for (size_t half_size = get_local_size(0) / 2; half_size; half_size /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < half_size) partial[lid] = merge(partial[lid], partial[lid + half_size]);
    }
    if (lid == 0) out[get_group_id(0)] = partial[0];
}
"""


@python_test("Realistic reduction")
def check_reduction(cl):
    """Compute the sum, the minimum and its first index in two passes."""
    values, group_count = cl.rng.integers(-900, 1000, 5003), 7
    summaries = np.stack([values, values, np.arange(len(values))], axis=1).astype(np.int32)
    program = cl.build(REDUCTION)
    (group_size,) = fit_local_size(cl, program, "summarise", [64], "power_of_two")
    partial, out = cl.output(np.int32, 3 * group_count), cl.output(np.int32, 3)
    scratch = LocalMemory(12 * group_size)
    for source, count, target, pass_group_count in (
        (cl.buffer(summaries), len(values), partial, group_count),
        (partial, group_count, out, 1),
    ):
        arguments = source, np.uint32(count), scratch, target
        cl.launch(
            program, "summarise", *arguments, global_size=[pass_group_count * group_size], local_size=[group_size]
        )
    cl.check_equal(partial.read()[::3].sum(), values.sum(), "sum of the partial sums")
    cl.check_equal(out.read(), [values.sum(), values.min(), values.argmin()], "sum, minimum and index")


SORT = """
kernel void bitonic_sort(global int *data, local int *keys)
{
    uint lid = get_local_id(0), size = get_local_size(0);
    data += 2 * size * get_group_id(0);
    keys[lid] = data[lid];
    keys[lid + size] = data[lid + size];
    for (uint run = 2; run <= 2 * size; run *= 2)
        for (uint gap = run / 2; gap; gap /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint low = 2 * lid - lid % gap;
            int x = keys[low], y = keys[low + gap];
            if ((x > y) == !(low & run)) {
                keys[low] = y;
                keys[low + gap] = x;
            }
        }
    barrier(CLK_LOCAL_MEM_FENCE);
    data[lid] = keys[lid];
    data[lid + size] = keys[lid + size];
}
"""


@python_test("Realistic bitonic sort")
def check_bitonic_sort(cl):
    program = cl.build(SORT)
    (group_size,) = fit_local_size(cl, program, "bitonic_sort", [128], "power_of_two")
    rows = generate_values(cl.rng, np.int32, (5, 2 * group_size))
    rows[0] %= 7
    data, keys = cl.guarded(rows), LocalMemory(8 * group_size)
    cl.launch(program, "bitonic_sort", data, keys, global_size=[len(rows) * group_size], local_size=[group_size])
    cl.check_equal(data.read().reshape(rows.shape), np.sort(rows), "sorted rows")


MATRIX_PRODUCT = """
kernel void product(global const float *a, global const float *b, global float *out, uint rows, uint inner,
                    uint columns, local float *tile_a, local float *tile_b)
{
    uint x = get_local_id(0), y = get_local_id(1), side = get_local_size(0);
    uint column = get_global_id(0), row = get_global_id(1);
    float sum = 0.0f;
    for (uint start = 0; start < inner; start += side) {
        tile_a[y * side + x] = row < rows && start + x < inner ? a[row * inner + start + x] : 0.0f;
        tile_b[y * side + x] = column < columns && start + y < inner ? b[(start + y) * columns + column] : 0.0f;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint k = 0; k < side; k++) sum += tile_a[y * side + k] * tile_b[k * side + x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < rows && column < columns) out[row * columns + column] = sum;
}
"""


@python_test("Realistic matrix product")
def check_matrix_product(cl):
    """Every product and partial sum is an integer below 2^24, so the result is exact, fused or not."""
    rows, inner, columns = 19, 37, 26
    a, b = cl.rng.integers(-500, 500, (rows, inner)), cl.rng.integers(-500, 500, (inner, columns))
    program = cl.build(MATRIX_PRODUCT)
    side = min(fit_local_size(cl, program, "product", [8, 8], "decrement"))
    out, tile = cl.output(np.float32, rows * columns), LocalMemory(4 * side * side)
    arguments = cl.buffer(np.float32(a)), cl.buffer(np.float32(b)), out, *np.uint32([rows, inner, columns]), tile, tile
    global_size = [length + -length % side for length in (columns, rows)]
    cl.launch(program, "product", *arguments, global_size=global_size, local_size=[side, side])
    cl.check_equal(out.read().reshape(rows, columns), a @ b, "product")
