"""The rules of the four entry points that create images."""

from functools import partial

from piglit_cl.api import CL, call, rules
from piglit_cl.testing.images import Image
from piglit_cl.testing.images.formats import DEFAULT_FORMAT, VALID_FORMATS_1_0, list_supported_formats, require_format
from piglit_cl.testing.images.image_types import IMAGE_2D, IMAGE_3D, get_max_length, require_image_type
from piglit_cl.testing.images.layout import HOST_PADDING

from . import _image as images
from ._image_rules import SINCE_1_2, replace_element, require_no_images

#: Up to version 3.0.14, CL_INVALID_IMAGE_DESCRIPTOR also applied to every invalid value in a cl_image_desc.
INVALID_SIZE_CODES = [CL.INVALID_IMAGE_SIZE, CL.INVALID_IMAGE_DESCRIPTOR]
INVALID_LAYOUT_CODES = INVALID_SIZE_CODES[::-1]
ACCESS_FLAGS = ("READ_WRITE", "READ_ONLY", "WRITE_ONLY")
#: Enough for an image of any default size with any tested pitches.
_HOST_SIZE = 1 << 15


def make_arguments(cl, entry_point, image_type, size=None, **fields):
    """Return arguments without host memory. `fields` override those of cl_image_desc."""
    layout_arguments = images.make_packed_layout(image_type, size).make_creation_arguments(entry_point, **fields)
    return {"context": cl.context, "flags": CL.MEM_READ_ONLY} | layout_arguments


def make_creation_call(entry_point, image_type, **fields):
    def make_supported_arguments(cl):
        require_image_type(cl, image_type)
        return make_arguments(cl, entry_point, image_type, **fields)

    return call(entry_point)(make_supported_arguments)


def _generate_host_data(cl, args):
    return cl.data(_HOST_SIZE)


def with_host_data(valid):
    return valid.with_arguments(flags=CL.MEM_READ_ONLY | CL.MEM_COPY_HOST_PTR, host_ptr=_generate_host_data)


def _get_longest_size(cl, image_type, axis, excess=0):
    """Return a size with the device's limit plus `excess` along `axis`, and 2 along the other axes."""
    require_image_type(cl, image_type)
    return replace_element((2, 2, 2), axis, get_max_length(cl, image_type, image_type.fields[axis]) + excess)


def _check_initial_content(cl, entry_point, layout, flags):
    flags |= CL.MEM_READ_ONLY
    image = images.create_test_image(cl, layout.image_type, flags, layout=layout, entry_point=entry_point)
    if flags & CL.MEM_COPY_HOST_PTR:
        image.host[:] = 0
    images.check_content(cl, image)


def _check_storage(cl, entry_point, image_type, flags):
    """An image without host memory stores what is written to it."""
    require_image_type(cl, image_type)
    require_format(cl, image_type, DEFAULT_FORMAT, flags & ~CL.MEM_ALLOC_HOST_PTR or CL.MEM_READ_WRITE)
    handle = cl.call_checked(entry_point, **make_arguments(cl, entry_point, image_type) | {"flags": flags})
    layout = images.make_packed_layout(image_type)
    image = Image(cl, handle, layout, cl.data(layout.nbytes + HOST_PADDING))
    image.write_box((0, 0, 0), layout.region, image.host)
    images.check_content(cl, image)


def _check_size(cl, entry_point, image_type, size):
    images.check_content(cl, images.create_test_image(cl, image_type, size=size, entry_point=entry_point))


def _check_longest_size(cl, entry_point, image_type, axis):
    _check_size(cl, entry_point, image_type, _get_longest_size(cl, image_type, axis))


def _make_oversized_arguments(cl, entry_point, image_type, axis):
    return make_arguments(cl, entry_point, image_type, _get_longest_size(cl, image_type, axis, excess=1))


def _iter_invalid_pitches(image_type):
    """Yield (name, fields) for a call with host memory."""
    width, height, _ = images.SIZES[image_type]
    row_pitch = width * images.ELEMENT_SIZE
    yield "a short row pitch", {"row_pitch": row_pitch - images.ELEMENT_SIZE}
    yield "a row pitch that splits a pixel", {"row_pitch": row_pitch + 1}
    if image_type.has_slices:
        row_pitch, row_count = 2 * row_pitch, height if image_type.axis_count == 3 else 1
        for name, slice_pitch in (
            ("a short slice pitch", row_pitch * (row_count - 1) or row_pitch // 2),
            ("a slice pitch that splits a row", row_pitch * row_count + images.ELEMENT_SIZE),
        ):
            yield name, {"row_pitch": row_pitch, "slice_pitch": slice_pitch}


def add_size_rules(test, entry_point, image_type):
    """Add the rules for the size, pitches and storage of an image that is not created from a memory object."""
    make_call = partial(make_creation_call, entry_point, image_type)
    valid = make_call()
    add = partial(test.add, of=valid)
    bind = partial(partial, entry_point=entry_point, image_type=image_type)
    has_descriptor = "image_desc" in valid.entry.parameters
    size_codes = INVALID_SIZE_CODES if has_descriptor else CL.INVALID_IMAGE_SIZE
    layout_codes = INVALID_LAYOUT_CODES if has_descriptor else CL.INVALID_IMAGE_SIZE
    subject = f"a {image_type.name} image"

    for pitches, layout in images.make_pitched_layouts(image_type).items():
        for verb, flags in (("copies", CL.MEM_COPY_HOST_PTR), ("uses", CL.MEM_USE_HOST_PTR)):
            body = partial(_check_initial_content, entry_point=entry_point, layout=layout, flags=flags)
            add(f"{verb} the host memory of {subject} with {pitches}", body)
    storage_flags = {f"CL_MEM_{access}": getattr(CL, f"MEM_{access}") for access in ACCESS_FLAGS}
    storage_flags |= {"no flags": 0, "CL_MEM_ALLOC_HOST_PTR": CL.MEM_READ_ONLY | CL.MEM_ALLOC_HOST_PTR}
    for label, flags in storage_flags.items():
        add(f"makes {subject} with {label}", bind(_check_storage, flags=flags))
    add(f"makes the smallest {image_type.name} image", bind(_check_size, size=(1, 1, 1 if has_descriptor else 2)))

    for axis, field in enumerate(image_type.fields):
        add(f"makes {subject} of the largest {field}", bind(_check_longest_size, axis=axis))
        test.refuses(make_call(**{field: 0}), size_codes, f"{subject} of {field} 0")
        oversized = call(entry_point)(bind(_make_oversized_arguments, axis=axis))
        test.refuses(oversized, size_codes, f"{subject} over the largest {field}")

    for label, fields in _iter_invalid_pitches(image_type):
        test.refuses(with_host_data(make_call(**fields)), layout_codes, f"{subject} with {label}")
    packed = images.make_packed_layout(image_type)
    pitches = [("row_pitch", packed.row_stride)] + [("slice_pitch", packed.slice_stride)] * image_type.has_slices
    for field, pitch in pitches:
        test.refuses(make_call(**{field: pitch}), layout_codes, f"{subject} with a {field} and no host_ptr")


def _find_unsupported_format(cl, args, image_type):
    supported = set()
    for access in ACCESS_FLAGS:
        supported.update(list_supported_formats(cl, image_type, getattr(CL, f"MEM_{access}")))
    unsupported = [image_format.codes for image_format in VALID_FORMATS_1_0 if image_format.codes not in supported]
    return unsupported[0] if unsupported else cl.skip("the device has every format")


def add_general_rules(test, entry_point, image_type):
    """Add the rules that do not depend on the image's type or size."""
    valid = make_creation_call(entry_point, image_type)
    rules.basics(test, valid)

    test.refuses(valid, CL.INVALID_VALUE, "unknown flags", flags=CL.MEM_READ_ONLY | 1 << 50)
    test.refuses(valid, CL.INVALID_VALUE, "CL_MEM_KERNEL_READ_AND_WRITE", flags=CL.MEM_KERNEL_READ_AND_WRITE)
    for first, second, requirements in (
        ("READ_WRITE", "READ_ONLY", None),
        ("READ_WRITE", "WRITE_ONLY", None),
        ("READ_ONLY", "WRITE_ONLY", None),
        ("USE_HOST_PTR", "ALLOC_HOST_PTR", None),
        ("USE_HOST_PTR", "COPY_HOST_PTR", None),
        ("HOST_READ_ONLY", "HOST_WRITE_ONLY", SINCE_1_2),
        ("HOST_READ_ONLY", "HOST_NO_ACCESS", SINCE_1_2),
        ("HOST_WRITE_ONLY", "HOST_NO_ACCESS", SINCE_1_2),
    ):
        flags = getattr(CL, f"MEM_{first}") | getattr(CL, f"MEM_{second}")
        flags |= 0 if first in ACCESS_FLAGS else CL.MEM_READ_ONLY
        host_ptr = _generate_host_data if flags & CL.MEM_USE_HOST_PTR else None
        label = f"CL_MEM_{first} with CL_MEM_{second}"
        test.refuses(valid, CL.INVALID_VALUE, label, requirements, flags=flags, host_ptr=host_ptr)

    for flag in ("USE_HOST_PTR", "COPY_HOST_PTR"):
        flags = CL.MEM_READ_ONLY | getattr(CL, f"MEM_{flag}")
        test.refuses(valid, CL.INVALID_HOST_PTR, f"CL_MEM_{flag} without host_ptr", flags=flags)
    test.refuses(valid, CL.INVALID_HOST_PTR, "host_ptr without a flag for it", host_ptr=_generate_host_data)

    test.refuses(valid, CL.INVALID_IMAGE_FORMAT_DESCRIPTOR, "NULL image_format", image_format=None)
    for label, codes in (
        ("an unknown channel order", (rules.INVALID_ENUM, CL.UNORM_INT8)),
        ("an unknown channel type", (CL.RGBA, rules.INVALID_ENUM)),
        ("a packed type with the wrong order", (CL.RG, CL.UNORM_SHORT_565)),
    ):
        # No device supports an invalid format, so both error conditions apply.
        error_codes = [CL.INVALID_IMAGE_FORMAT_DESCRIPTOR, CL.IMAGE_FORMAT_NOT_SUPPORTED]
        test.refuses(valid, error_codes, label, image_format=codes)
    unlisted = partial(_find_unsupported_format, image_type=image_type)
    test.refuses(valid, CL.IMAGE_FORMAT_NOT_SUPPORTED, "a valid format that is not listed", image_format=unlisted)

    @call(entry_point)
    def create_without_image_support(cl):
        require_no_images(cl)
        return make_arguments(cl, entry_point, image_type)

    test.refuses(create_without_image_support, CL.INVALID_OPERATION, "a device without images")


def _check_unused_sizes_are_ignored(cl, entry_point, image_type):
    unused = {field: 3 for field in ("height", "depth", "array_size") if field not in image_type.fields}
    host, valid = cl.data(_HOST_SIZE), with_host_data(make_creation_call(entry_point, image_type, **unused))
    handle = cl.call_checked(entry_point, **valid.make_arguments(cl, {"host_ptr": host}))
    images.check_content(cl, Image(cl, handle, images.make_packed_layout(image_type), host))


def add_descriptor_rules(test, entry_point):
    """Add the rules for the fields that only a cl_image_desc has."""
    make_call, code = partial(make_creation_call, entry_point, IMAGE_2D), CL.INVALID_IMAGE_DESCRIPTOR
    test.refuses(make_call(), code, "NULL image_desc", image_desc=None)
    test.refuses(make_call(type=rules.INVALID_ENUM), code, "an unknown type")
    test.refuses(make_call(type=CL.MEM_OBJECT_BUFFER), code, "the type of a buffer")
    test.refuses(make_call(num_samples=2), code, "samples")

    @test.case("CL_INVALID_IMAGE_DESCRIPTOR for mip levels without their extension")
    def check_mip_levels(cl):
        if "cl_khr_mipmap_image" in cl.info.extensions:
            cl.skip("the device has mipmaps")
        cl.expect(code, entry_point, **make_call(num_mip_levels=2).make_arguments(cl))

    @test.case("CL_INVALID_OPERATION for a 3D image on a device without them")
    def check_unsupported_3d(cl):
        cl.require(features="images")
        if not cl.info.embedded or get_max_length(cl, IMAGE_3D, "width"):
            cl.skip("the device has 3D images")
        cl.expect(CL.INVALID_OPERATION, entry_point, **make_arguments(cl, entry_point, IMAGE_3D))

    for image_type in images.STANDALONE_TYPES:
        body = partial(_check_unused_sizes_are_ignored, entry_point=entry_point, image_type=image_type)
        test.add(f"ignores the sizes that a {image_type.name} image lacks", body)
