"""Small kernels whose results show which of them ran, and in what order."""

import numpy as np

from piglit_cl.api import CL

#: The global size of every launch.
WORD_COUNT = 1021

SOURCE = """
kernel void hash_update(global uint *data, uint key)
{
    size_t i = get_global_id(0);
    data[i] = data[i] * 31 + (key ^ (uint)i);
}

kernel void combine(global const uint *a, global const uint *b, global uint *out)
{
    size_t i = get_global_id(0);
    out[i] = a[i] * 7 + b[i];
}
"""


def compute_expected_hash(values, *keys):
    """Return `values` after one `hash_update` for each of `keys`."""
    for key in keys:
        values = values * 31 + (np.arange(len(values), dtype=np.uint32) ^ np.uint32(key))
    return values


def compute_expected_combination(a, b):
    return a * 7 + b


def generate_words(cl, count=WORD_COUNT):
    return cl.rng.integers(0, 2**32, count, np.uint32)


def create_buffer(cl, context, values):
    return cl.clCreateBuffer(context, CL.MEM_COPY_HOST_PTR, values.nbytes, values)


def enqueue_hash_update(cl, queue, program, buffer, key, wait_for=()):
    args = buffer, np.uint32(key)
    return cl.enqueue_kernel(program, "hash_update", *args, global_size=[WORD_COUNT], queue=queue, wait_for=wait_for)


def enqueue_combine(cl, queue, program, a, b, out, wait_for=()):
    return cl.enqueue_kernel(program, "combine", a, b, out, global_size=[WORD_COUNT], queue=queue, wait_for=wait_for)
