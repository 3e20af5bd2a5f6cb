"""Rules that the image commands share."""

from functools import partial

from piglit_cl.api import CL, Call
from piglit_cl.core.errors import Failure
from piglit_cl.testing.calls import PossibleMemoryCorruption
from piglit_cl.testing.images.image_types import IMAGE_1D_BUFFER, IMAGE_2D, IMAGE_3D, require_image_type
from piglit_cl.testing.images.layout import HOST_PADDING, pad_origin

from . import _image as images

SINCE_1_2 = {"version": "1.2"}
#: Earlier versions define no error code for these conditions.
SINCE_3_0 = {"version": "3.0"}
_PAGE_SIZE = 4096


def replace_element(values, index, value):
    return [*values[:index], value, *values[index + 1 :]]


def _iter_invalid_boxes(image_type):
    """Yield (name, origin, region, requirements) for boxes that each violate one rule, by one pixel."""
    origin, region = images.ORIGINS[image_type], images.REGIONS[image_type]
    for axis, axis_name in enumerate("xyz"):
        if axis < image_type.axis_count:
            start = images.SIZES[image_type][axis] - region[axis] + 1
            yield f"a box past the {image_type.fields[axis]}", replace_element(origin, axis, start), region, {}
        else:
            yield f"{axis_name} = 1", replace_element(origin, axis, 1), region, {}
            yield f"a region of 2 in {axis_name}", origin, replace_element(region, axis, 2), {}
        if image_type in (IMAGE_2D, IMAGE_3D):
            yield f"a region of 0 in {axis_name}", origin, replace_element(region, axis, 0), SINCE_1_2


def _create_padded_image(cl, args, image_type):
    """Create an image in the test's own memory, with padding that absorbs an out-of-bounds box."""
    if image_type.is_from_buffer:
        return images.create_test_image(cl, image_type)
    host = cl.data(images.count_bytes(images.SIZES[image_type]) + HOST_PADDING + _PAGE_SIZE)
    aligned_host = host[-host.ctypes.data % _PAGE_SIZE :]
    return images.create_test_image(cl, image_type, CL.MEM_READ_ONLY | CL.MEM_USE_HOST_PTR, host=aligned_host)


def _uses_padded_memory(cl, image):
    """Whether the driver stores the image in the padded memory, and not in a copy."""
    if image.buffer:
        return True
    pixel = ~image.host[: images.ELEMENT_SIZE]
    image.write_box((0, 0, 0), (1, 1, 1), pixel)
    cl.clFinish(cl.queue)
    return (image.host[: images.ELEMENT_SIZE] == pixel).all()


def _check_box_is_rejected(cl, invalid_call, image_parameter, origin):
    args = invalid_call.make_arguments(cl)
    image = args[image_parameter]
    is_memory_safe = 0 in args["region"] or _uses_padded_memory(cl, image)
    # cl_khr_mipmap_image interprets the first unused element of an origin as the mip level.
    has_mip_level = "cl_khr_mipmap_image" in cl.info.extensions and any(origin[image.type.axis_count :])
    try:
        cl.expect([CL.INVALID_VALUE] + [CL.INVALID_MIP_LEVEL] * has_mip_level, invalid_call.name, **args)
    except PossibleMemoryCorruption as failure:
        if is_memory_safe:
            # An ordinary failure avoids a slow worker restart.
            raise Failure(failure.detail) from None
        raise


def add_box_rules(test, make_call, origin_parameter="origin", role="image"):
    """Add the rules for an origin and the region. The other memory of `make_call(image_type)` fits any invalid box."""
    image_parameter = origin_parameter.replace("origin", "image")
    for image_type in images.ALL_TYPES:
        create = partial(_create_padded_image, image_type=image_type)
        padded_call = make_call(image_type).with_arguments(**{image_parameter: create})
        for name, origin, region, requirements in _iter_invalid_boxes(image_type):
            invalid = padded_call.with_arguments(**{origin_parameter: pad_origin(origin)}, region=region)
            body = partial(_check_box_is_rejected, invalid_call=invalid, image_parameter=image_parameter, origin=origin)
            test.add(f"CL_INVALID_VALUE for {name} of a {image_type.name} {role}", body, of=invalid, **requirements)
    valid = make_call(IMAGE_2D)
    test.refuses(valid, CL.INVALID_VALUE, f"NULL {origin_parameter}", SINCE_3_0, **{origin_parameter: None})
    if role != "destination":
        test.refuses(valid, CL.INVALID_VALUE, "NULL region", SINCE_3_0, region=None)


def require_no_images(cl):
    if "images" in cl.info.features:
        cl.skip("the device has images")


def add_image_support_rule(test, entry):
    """The context of a device without images holds no image, so the NULL image is a second error condition."""

    def make_arguments(cl):
        require_no_images(cl)
        sizes = {"size_t*": 32, "void*": 64}
        args = {
            name: cl.make_poisoned_array(sizes[c_type]) for name, c_type in entry.parameters.items() if c_type in sizes
        }
        args |= {name: [0, 0, 0] for name in entry.parameters if name.endswith("origin")}
        args |= {name: cl.buffer(64) for name in entry.parameters if name.endswith("buffer")}
        return args | {"command_queue": cl.queue, "region": [1, 1, 1]}

    test.refuses(Call(entry, make_arguments), [CL.INVALID_OPERATION, CL.INVALID_MEM_OBJECT], "a device without images")


def _create_image_with_flags(cl, args, flags):
    return images.create_test_image(cl, IMAGE_2D, CL.MEM_READ_ONLY | flags)


def _create_image_inheriting_flags(cl, args, flags):
    require_image_type(cl, IMAGE_1D_BUFFER)
    layout, buffer = images.make_packed_layout(IMAGE_1D_BUFFER), cl.buffer(HOST_PADDING, flags)
    return cl.clCreateImage(
        cl.context, CL.MEM_READ_ONLY, **layout.make_creation_arguments("clCreateImage", mem_object=buffer)
    )


def add_host_access_rules(test, make_call, forbidding_flag, prefix=""):
    """`make_call(image_type)` must fail with the flag named `forbidding_flag` and with CL_MEM_HOST_NO_ACCESS."""
    for flag in (forbidding_flag, "MEM_HOST_NO_ACCESS"):
        for image_type, create, label in (
            (IMAGE_2D, _create_image_with_flags, "an image with"),
            (IMAGE_1D_BUFFER, _create_image_inheriting_flags, "an image that inherits"),
        ):
            name, image = f"{prefix}{label} CL_{flag}", partial(create, flags=getattr(CL, flag))
            test.refuses(make_call(image_type), CL.INVALID_OPERATION, name, SINCE_1_2, image=image)
