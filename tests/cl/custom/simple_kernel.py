"""Build one kernel, run it once and check its output."""

import numpy as np

from piglit_cl import python_test

SOURCE = """
kernel void scale_and_shift(global const int *in, global int *out, int factor)
{
    size_t i = get_global_id(0);
    out[i] = in[i] * factor + (int)i;
}
"""


@python_test("Run simple kernel")
def run_simple_kernel(cl):
    data = cl.rng.integers(-10_000, 10_000, 257, dtype=np.int32)
    out = cl.output(np.int32, data.size)
    cl.launch(cl.build(SOURCE), "scale_and_shift", cl.buffer(data), out, np.int32(-7), global_size=[data.size])
    cl.check_equal(out.read(), data * -7 + np.arange(data.size), "out")
