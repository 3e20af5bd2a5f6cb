"""Image, sampler and struct arguments that are cloned, NULL, or replaced while launches are pending."""

import numpy as np

from piglit_cl import Requires
from piglit_cl.api import CL, ApiTest

from ._kernel import HANDLE_SIZE, create_image, enqueue_kernel, generate_words

#: The x coordinate is outside the image of `create_image`, so the addressing mode selects the edge or the border.
SOURCE = """
typedef struct { uchar tag; uint addend; } parameters;

kernel void sample(global uint4 *out, read_only image2d_t source, sampler_t sampler, parameters p)
{
    out[0] = read_imageui(source, sampler, (int2)(1, 0)) + p.addend;
    out[1] = read_imageui(source, sampler, (int2)(4, 1)) + p.tag;
}

kernel void store(write_only image2d_t target, uint value)
{
    write_imageui(target, (int2)(0, 0), (uint4)(value));
}
"""

set_arg = ApiTest("clSetKernelArg with images", requires=Requires(features="compiler images"))
clone = ApiTest("clCloneKernel with images", requires=Requires(version="2.1", features="compiler images"))


def set_new_arguments(cl, kernel, addressing_mode):
    """Replace each argument of `sample`. Return the output buffer and its expected content."""
    pixels, (tag, addend) = generate_words(cl, 32), generate_words(cl, 2)
    out, sampler = cl.buffer(32), cl.clCreateSampler(cl.context, False, addressing_mode, CL.FILTER_NEAREST)
    parameters = np.array((tag % 256, addend), np.dtype("u1, u4", align=True)).tobytes()
    for index, argument in enumerate((out, create_image(cl, CL.MEM_READ_ONLY, pixels), sampler, parameters)):
        cl.set_arg(kernel, index, argument)
    outside = pixels[28:] * np.uint32(addressing_mode == CL.ADDRESS_CLAMP_TO_EDGE)
    return out, np.concatenate([pixels[4:8] + addend, outside + np.uint32(tag % 256)])


def check_outputs(cl, outputs):
    for index, (out, expected) in enumerate(outputs):
        cl.check_equal(cl.read(out, np.uint32), expected, f"the output of launch {index}")


@set_arg.case("each of 100 pending launches keeps its arguments", version="1.1")
def check_pending_launches(cl):
    kernel, user_event, outputs = cl.kernel(SOURCE, "sample"), cl.user_event(), []
    for addressing_mode in 50 * [CL.ADDRESS_CLAMP, CL.ADDRESS_CLAMP_TO_EDGE]:
        outputs.append(set_new_arguments(cl, kernel, addressing_mode))
        enqueue_kernel(cl, kernel, wait_for=[user_event])
    cl.clSetUserEventStatus(user_event, CL.COMPLETE)
    check_outputs(cl, outputs)


@clone.case("copies an image, a sampler and a struct")
def check_clone_of_reader(cl):
    source = cl.kernel(SOURCE, "sample")
    outputs = [set_new_arguments(cl, source, CL.ADDRESS_CLAMP_TO_EDGE)]
    cloned = cl.clCloneKernel(source)
    outputs.append(set_new_arguments(cl, source, CL.ADDRESS_CLAMP))
    enqueue_kernel(cl, cloned)
    enqueue_kernel(cl, source)
    check_outputs(cl, outputs)


@clone.case("copies a write-only image")
def check_clone_of_writer(cl):
    pixels, (value,) = generate_words(cl, 32), generate_words(cl, 1)
    image = create_image(cl, CL.MEM_WRITE_ONLY, pixels)
    enqueue_kernel(cl, cl.clCloneKernel(cl.kernel(SOURCE, "store", image, value)))
    pixels[:4] = value
    actual = cl.make_poisoned_array(pixels.nbytes).view(np.uint32)
    cl.clEnqueueReadImage(cl.queue, image, True, [0, 0, 0], [4, 2, 1], 0, 0, actual)
    cl.check_equal(actual, pixels, "the image")


for code, name, index in (("INVALID_MEM_OBJECT", "an image", 1), ("INVALID_SAMPLER", "a sampler", 2)):

    @set_arg.case(f"only CL_{code} for {name} with NULL arg_value", version="3.1")
    def check_null_value(cl, code=code, index=index):
        """Earlier versions also allow CL_INVALID_ARG_VALUE."""
        cl.expect(getattr(CL, code), "clSetKernelArg", cl.kernel(SOURCE, "sample"), index, HANDLE_SIZE, None)
