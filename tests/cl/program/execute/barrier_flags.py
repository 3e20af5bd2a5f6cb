"""Each form of barrier and of legacy fence, on each kind of memory (OpenCL C 6.15.8, 6.15.9)."""

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.api import CL
from piglit_cl.spec.image_layout import ImageFormat
from piglit_cl.testing.fixture import LocalMemory
from piglit_cl.testing.images.image import create_image
from piglit_cl.testing.images.image_types import IMAGE_2D
from piglit_cl.testing.images.layout import PixelLayout
from piglit_cl.testing.ndrange import fit_local_size

from ._barrier_exchange import CONTROL_VALUES, LOCAL_SIZE, PRELUDE, apply_exchanges, check_exchanges, generate_kernel

LOCAL, GLOBAL = "CLK_LOCAL_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE"
BOTH = f"{LOCAL} | {GLOBAL}"

#: The call, the address space that holds the exchanged values, and the required features.
BARRIERS = [
    (f"barrier({GLOBAL})", "global", ""),
    (f"barrier({BOTH})", "local", ""),
    (f"barrier({BOTH})", "global", ""),
    (f"work_group_barrier({LOCAL})", "local", ""),
    (f"work_group_barrier({GLOBAL})", "global", ""),
    (f"work_group_barrier({BOTH}, memory_scope_work_group)", "local", ""),
    (f"work_group_barrier({GLOBAL}, memory_scope_device)", "global", "atomic_scope_device"),
]
BODY = "for (uint i = 0; i < c; i++) EXCHANGE(33 + i)"

IMAGE_FORMAT = ImageFormat("RGBA", "UNSIGNED_INT32")
IMAGE_SOURCE = """
kernel void through_image(global uint *data, global const uint *controls, uint pitch, read_write image2d_t image)
{
    int lid = get_local_id(0), row = get_group_id(0);
    uint v = data[get_global_id(0)];
    for (uint i = 0; i < controls[row]; i++) {
        write_imageui(image, (int2)(lid, row), (uint4)(v));
        work_group_barrier(CLK_IMAGE_MEM_FENCE);
        v = 3 * v + read_imageui(image, (int2)((lid + 33 + i) % pitch, row)).z;
        work_group_barrier(CLK_IMAGE_MEM_FENCE);
    }
    data[get_global_id(0)] = v;
}
"""


def simulate_exchanges(v, c):
    return apply_exchanges(v, *range(33, 33 + c))


@python_test("barrier_flags")
def check_barrier_flags(cl):
    def check_barrier(call, space, features):
        cl.require(features=features)
        source = PRELUDE.format(barrier=call) + generate_kernel("exchange", BODY, space)
        program = cl.build(source, language="2.0" if call.startswith("work_group") else None)

        def create_scratch(pitch):
            return LocalMemory(4 * pitch) if space == "local" else cl.output(np.uint32, pitch * len(CONTROL_VALUES))

        check_exchanges(cl, program, "exchange", simulate_exchanges, create_scratch)

    def check_image_barrier():
        cl.require(features="images read_write_images")

        def create_scratch(pitch):
            layout = PixelLayout(IMAGE_2D, (pitch, len(CONTROL_VALUES), 1), image_format=IMAGE_FORMAT)
            return create_image(cl, layout, cl.make_poisoned_array(layout.nbytes), CL.MEM_READ_WRITE)

        check_exchanges(cl, cl.build(IMAGE_SOURCE, language="2.0"), "through_image", simulate_exchanges, create_scratch)

    for call, space, features in BARRIERS:
        cl.subtest(f"{call} on {space} memory", check_barrier, call, space, features)
    cl.subtest("work_group_barrier(CLK_IMAGE_MEM_FENCE) on an image", check_image_barrier)


# Each work-item stores a value and then a flag, and loads the flag and then the value of another work-item. No
# work-item spins, and every shared access is atomic. The loads are repeated after a barrier, and must see both stores.
FENCE_KERNEL = """
kernel void publish_{space}(global const uint *in, global uint *out, volatile {space} uint *scratch)
{{
    uint lid = get_local_id(0), n = get_local_size(0), other = (lid + n - 33 % n) % n;
    volatile {space} uint *value = scratch{slice}, *flag = value + n;
    global uint *loaded = out + 4 * get_global_id(0);
    value[lid] = 0;
    flag[lid] = 0;
    barrier({flags});
    atomic_xchg(value + lid, in[get_global_id(0)]);
    {release}({flags});
    atomic_xchg(flag + lid, 1);
    for (int attempt = 0; attempt < 2; attempt++) {{
        loaded[2 * attempt] = atomic_add(flag + other, 0);
        {acquire}({flags});
        loaded[2 * attempt + 1] = atomic_add(value + other, 0);
        barrier({flags});
    }}
}}
"""


@python_test("barrier_legacy_fences", requires=Requires(version="1.1"))
def check_legacy_fences(cl):
    """A work-item that loads a set flag must then load the value that was stored before the flag."""

    def build_program(release, acquire, has_both_flags):
        kernels = (("local", LOCAL, ""), ("global", GLOBAL, " + 2 * n * get_group_id(0)"))
        return cl.build_once(
            "".join(
                FENCE_KERNEL.format(
                    space=space,
                    flags=BOTH if has_both_flags else flags,
                    slice=group_offset,
                    release=release,
                    acquire=acquire,
                )
                for space, flags, group_offset in kernels
            )
        )

    def check_fences(space, *fences):
        program, kernel_name = build_program(*fences), f"publish_{space}"
        (size,) = fit_local_size(cl, program, kernel_name, LOCAL_SIZE)
        values = cl.rng.integers(1, 2**32, (4, size), np.uint32)
        out = cl.output(np.uint32, 4 * values.size)
        scratch = LocalMemory(8 * size) if space == "local" else cl.output(np.uint32, 2 * values.size)
        cl.launch(program, kernel_name, cl.buffer(values), out, scratch, global_size=[values.size], local_size=[size])
        flag, value, final_flag, final_value = out.read().reshape(-1, 4).T
        stored = np.roll(values, 33, axis=1).ravel()
        cl.check_equal(flag, np.minimum(flag, 1), "the flag, which is 0 or 1")
        cl.check_equal(value, np.where((flag == 0) & (value == 0), 0, stored), "the value read after the flag")
        cl.check_equal(final_flag, 1, "the flag after a barrier")
        cl.check_equal(final_value, stored, "the value after a barrier")

    for space in "local", "global":
        cl.subtest(f"mem_fence on {space} memory", check_fences, space, "mem_fence", "mem_fence", False)
        cl.subtest(f"mem_fence with both flags on {space} memory", check_fences, space, "mem_fence", "mem_fence", True)
        name = f"write_mem_fence and read_mem_fence on {space} memory"
        cl.subtest(name, check_fences, space, "write_mem_fence", "read_mem_fence", False)
