"""Creating, querying and releasing samplers."""

from functools import partial

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.images import ImageFormat, SamplerState
from piglit_cl.testing.images.image_types import IMAGE_2D
from piglit_cl.testing.images.samplers import PROPERTY_NAMES, SAMPLER_STATES, make_property_list

from ._backlog import with_backlog
from ._image import create_test_image
from ._image_rules import replace_element, require_no_images

plain = ApiTest("clCreateSampler")
with_properties = ApiTest("clCreateSamplerWithProperties")
info = ApiTest("clGetSamplerInfo")
references = ApiTest("clRetainSampler and clReleaseSampler")

#: In the order of `SamplerState.codes`.
QUERIES = ("CL_SAMPLER_NORMALIZED_COORDS", "CL_SAMPLER_ADDRESSING_MODE", "CL_SAMPLER_FILTER_MODE")
PARAMETERS = ("normalized_coords", "addressing_mode", "filter_mode")
DEFAULT = SamplerState(True, "CLAMP", "NEAREST")
#: Differs from DEFAULT in every property.
NON_DEFAULT = SamplerState(False, "CLAMP_TO_EDGE", "LINEAR")


def make_arguments(cl, entry_point, codes):
    if entry_point == plain.name:
        return {"context": cl.context} | dict(zip(PARAMETERS, codes))
    return {"context": cl.context, "sampler_properties": make_property_list(codes)}


def make_creation_call(entry_point, codes=NON_DEFAULT.codes):
    def make_supported_arguments(cl):
        cl.require(features="images")
        return make_arguments(cl, entry_point, codes)

    return call(entry_point)(make_supported_arguments)


def create_test_sampler(cl, entry_point=plain.name, state=NON_DEFAULT, **changes):
    return cl.call_checked(entry_point, **make_creation_call(entry_point, state.codes).make_arguments(cl, changes))


def check_queries(cl, entry_point, expected_codes, **creation_options):
    sampler = create_test_sampler(cl, entry_point, **creation_options)
    for query, expected in zip(QUERIES, expected_codes):
        cl.check_equal(cl.get(sampler, query), expected, query)


SOURCE = """
kernel void sample(read_only image2d_t image, sampler_t sampler, global const float2 *coords, global float *red)
{
    red[get_global_id(0)] = read_imagef(image, sampler, coords[get_global_id(0)]).x;
}
"""
#: The red values of each of three equal rows. Sampling the middle row keeps a linear filter inside the image.
ROW = (20, 100, 240, 160)
#: In pixels. The first lies between two pixel centers, and the others at centers outside the image.
X_COORDINATES = (1.75, -1.5, 4.5, 5.5)
#: The red values at the coordinates outside the image, which CL_ADDRESS_NONE leaves undefined.
OUTSIDE_VALUES = {
    "NONE": (),
    "CLAMP": (0, 0, 0),
    "CLAMP_TO_EDGE": (20, 160, 160),
    "REPEAT": (240, 20, 100),
    "MIRRORED_REPEAT": (100, 160, 240),
}


def prepare_sampling(cl, sampler, state):
    """Return a function that enqueues the sampling kernel, and one that checks its output."""
    host = np.repeat(np.array(ROW * 3, np.uint8), 4)
    image = create_test_image(cl, IMAGE_2D, size=(4, 3), image_format=ImageFormat("RGBA", "UNORM_INT8"), host=host)
    inside_value = 0.75 * ROW[1] + 0.25 * ROW[2] if state.is_linear else ROW[1]
    expected = np.array([inside_value, *OUTSIDE_VALUES[state.addressing]])
    coordinates = [(x / 4, 0.5) if state.is_normalized else (x, 1.5) for x in X_COORDINATES[: len(expected)]]
    output = cl.buffer(4 * len(expected))
    kernel = cl.kernel(SOURCE, "sample", image, sampler, cl.buffer(np.array(coordinates, np.float32)), output)

    def check_output():
        # Only an unnormalized nearest read has a specified precision. For the others, the Khronos CTS allows 2^-7 of
        # the largest sample (get_max_relative_error).
        tolerance = max(ROW) * (2**-21 if state.is_exact else 2**-7)
        cl.check_equal(cl.read(output, np.float32) * 255, expected, "255 times the sampled red", absolute=tolerance)

    return partial(cl.clEnqueueNDRangeKernel, cl.queue, kernel, 1, None, [len(expected)]), check_output


def check_sampling(cl, entry_point, state):
    enqueue_kernel, check_output = prepare_sampling(cl, create_test_sampler(cl, entry_point, state), state)
    enqueue_kernel()
    check_output()


def add_creation_rules(test):
    entry_point = test.name
    rules.basics(test, make_creation_call(entry_point))
    for state in SAMPLER_STATES:
        modes = f"CL_ADDRESS_{state.addressing} CL_FILTER_{state.filtering}"
        label = f"{'' if state.is_normalized else 'un'}normalized {modes}"
        requirements = {"version": "1.1"} if state.addressing == "MIRRORED_REPEAT" else {}
        body = partial(check_queries, entry_point=entry_point, expected_codes=state.codes, state=state)
        test.add(f"keeps {label}", body, **requirements)
        test.add(f"samples with {label}", partial(check_sampling, entry_point=entry_point, state=state), **requirements)
    for index, parameter in enumerate(PARAMETERS):
        invalid = make_creation_call(entry_point, replace_element(DEFAULT.codes, index, rules.INVALID_ENUM))
        test.refuses(invalid, CL.INVALID_VALUE, f"an unknown {parameter}")

    @call(entry_point)
    def create_without_image_support(cl):
        require_no_images(cl)
        return make_arguments(cl, entry_point, DEFAULT.codes)

    test.refuses(create_without_image_support, CL.INVALID_OPERATION, "a device without images")


add_creation_rules(plain)
add_creation_rules(with_properties)


def check_query(cl, query, expected, **creation_options):
    cl.check_equal(cl.get(create_test_sampler(cl, **creation_options), query), expected, query)


valid = make_creation_call(with_properties.name)
check_defaults = partial(check_queries, entry_point=with_properties.name)
with_properties.refuses(valid, CL.INVALID_VALUE, "an unknown property", sampler_properties=[rules.INVALID_ENUM, 1, 0])
for label, properties in (("NULL", None), ("an empty list", [0])):
    body = partial(check_defaults, expected_codes=DEFAULT.codes, sampler_properties=properties)
    with_properties.add(f"has the defaults for {label}", body)
for index, (query, name, value) in enumerate(zip(QUERIES, PROPERTY_NAMES, NON_DEFAULT.codes)):
    codes = replace_element(DEFAULT.codes, index, value)
    body = partial(check_defaults, expected_codes=codes, sampler_properties=[name, value, 0])
    with_properties.add(f"has the defaults beside {query}", body)
    with_properties.refuses(valid, CL.INVALID_VALUE, f"{query} twice", sampler_properties=[name, value, name, value, 0])
    info.add(query, partial(check_query, query=query, expected=value))


@call("clGetSamplerInfo")
def get_context(cl):
    return {"sampler": create_test_sampler(cl), "param_name": CL.SAMPLER_CONTEXT}


rules.info(info, get_context)


@info.case("CL_SAMPLER_CONTEXT")
def check_context(cl):
    for owner in (cl, cl.foreign):
        cl.check_equal(cl.get(create_test_sampler(owner), "CL_SAMPLER_CONTEXT"), owner.context, "CL_SAMPLER_CONTEXT")


@info.case("CL_SAMPLER_REFERENCE_COUNT")
def check_reference_count(cl):
    count = cl.get(create_test_sampler(cl), "CL_SAMPLER_REFERENCE_COUNT")
    cl.check(count >= 1, f"CL_SAMPLER_REFERENCE_COUNT of a new sampler is {count}")


check_properties = partial(check_query, query="CL_SAMPLER_PROPERTIES")
info.add("CL_SAMPLER_PROPERTIES after clCreateSampler", partial(check_properties, expected=[]))
for label, properties in (
    ("NULL", None),
    ("an empty list", [0]),
    ("one property", [CL.SAMPLER_FILTER_MODE, CL.FILTER_LINEAR, 0]),
    ("every property", make_property_list(NON_DEFAULT.codes)),
):
    body = partial(
        check_properties, expected=properties or [], entry_point=with_properties.name, sampler_properties=properties
    )
    info.add(f"CL_SAMPLER_PROPERTIES for {label}", body)

rules.reference_counting(references, "Sampler", create_test_sampler, "CL_SAMPLER_REFERENCE_COUNT")


@references.case("a queued kernel keeps its released sampler")
@with_backlog
def check_release_while_queued(cl, backlog):
    # Many samplers are needed, since an allocator delays the reuse of the first few freed blocks.
    samplers = [create_test_sampler(cl) for _ in range(32)]
    launches = [prepare_sampling(cl, sampler, NON_DEFAULT) for sampler in samplers]
    with backlog(cl.queue):
        for enqueue_kernel, _ in launches:
            enqueue_kernel()
        for sampler in samplers:
            cl.clReleaseSampler(sampler)
        # These would reuse the samplers' memory if the driver had freed it.
        for _ in range(4 * len(samplers)):
            create_test_sampler(cl, state=DEFAULT)
    for _, check_output in launches:
        check_output()
