"""The image query functions (OpenCL C 6.15.15.5)."""

import itertools
from dataclasses import dataclass

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.testing.images.image_types import IMAGE_3D, ImageType

from . import _image_kernels as kernels
from ._image_inputs import create_random_image

#: Output elements for each query. The widest result is an int4.
SLOT_LENGTH = 4
FORMAT_QUERIES = ["get_image_channel_order", "get_image_channel_data_type"]


@dataclass(frozen=True)
class QueryCase:
    name: str
    image_type: ImageType
    #: The formats that the type supports, by access qualifier.
    supported_formats: dict
    #: The qualifier of the second image. The first is read_only.
    access: str
    #: The format of the second image in each launch.
    formats: list
    checked_functions: list

    @property
    def program_key(self):
        return self.image_type

    @property
    def code_key(self):
        return self.access

    def collect_names(self, *fields):
        """Return the distinct values of these ImageFormat fields in `supported_formats`, sorted."""
        formats = itertools.chain(*self.supported_formats.values())
        return sorted({getattr(image_format, field) for image_format in formats for field in fields})


def compute_size_results(image_type, size):
    """Return the expected result of each size query that `image_type` has."""
    lengths = list(size[:-1] if image_type.is_array else size)
    results = {f"get_image_{name}": [length] for name, length in zip(("width", "height", "depth"), lengths)}
    if len(lengths) > 1:
        results["get_image_dim"] = lengths + [0] * (len(lengths) == 3)
    if image_type.is_array:
        results["get_image_array_size"] = [size[-1]]
    return results


def list_size_queries(image_type):
    return list(compute_size_results(image_type, kernels.SIZES[image_type]))


def has_clk_constants(cl, image_format):
    """Whether the program's OpenCL C version has CLK_ constants for the format."""
    if image_format.type == "UNORM_INT_101010_2":
        return max(cl.info.languages) >= (3, 0) and cl.info.language != (2, 0)
    return max(cl.info.languages) >= (2, 0) or not (image_format.is_srgb or image_format.order == "ABGR")


def build_query_program(cl, cases):
    """Each qualifier has a kernel that queries a read_only image and then an image with that qualifier.

    The kernel also stores the CLK_ constants, since the specification does not define their values.
    """
    image_type = cases[0].image_type
    lines = [f"constants[{index}] = CLK_{name};" for index, name in enumerate(cases[0].collect_names("order", "type"))]
    functions = list_size_queries(image_type) + FORMAT_QUERIES
    for slot, (image, function) in enumerate(itertools.product(("first", "second"), functions)):
        offset = SLOT_LENGTH * slot
        if function == "get_image_dim":
            lines.append(f"vstore{4 if image_type == IMAGE_3D else 2}({function}({image}), 0, out + {offset});")
        else:
            lines.append(f"out[{offset}] = (int){function}({image});")
    body = "".join(f"    {line}\n" for line in lines)
    source = "".join(
        f"kernel void query_{access}(read_only {image_type.c_name} first, {access} {image_type.c_name} second,"
        f" global int *out, global int *constants)\n{{\n{body}}}\n"
        for access in dict.fromkeys(case.access for case in cases)
    )
    language = "2.0" if max(cl.info.languages) >= (2, 0) else None
    return kernels.build_image_program(cl, image_type, source, language=language)


def create_image_of_random_size(cl, image_type, image_format, access):
    size = cl.rng.choice(np.arange(2, 20), image_type.axis_count, replace=False)
    return create_random_image(cl, image_type, image_format, access, tuple(size.tolist()))


def check_queries(cl, case, program):
    names, readable_formats = case.collect_names("order", "type"), case.supported_formats["read_only"]
    output_length = 2 * SLOT_LENGTH * len(list_size_queries(case.image_type) + FORMAT_QUERIES)
    for second_format in case.formats:
        first_format = readable_formats[cl.rng.integers(len(readable_formats))]
        images = (
            create_image_of_random_size(cl, case.image_type, first_format, "read_only"),
            create_image_of_random_size(cl, case.image_type, second_format, case.access),
        )
        output, constants = cl.output(np.int32, output_length), cl.output(np.int32, len(names))
        cl.launch(program, f"query_{case.access}", *images, output, constants, global_size=[1])
        values = dict(zip(names, constants.read().tolist()))
        for field in ("order", "type"):
            field_names = case.collect_names(field)
            description = f"the number of distinct CLK_ constants for the channel {field}"
            cl.check_equal(len({values[name] for name in field_names}), len(field_names), description)
        for image, slots in zip(images, output.read().reshape(2, -1, SLOT_LENGTH)):
            results = compute_size_results(image.type, image.size)
            results.update(zip(FORMAT_QUERIES, ([values[image.format.order]], [values[image.format.type]])))
            for (function, expected), slot in zip(results.items(), slots):
                if function in case.checked_functions:
                    description = f"{function} of a {image.format} image of {list(image.size)}"
                    cl.check_equal(slot[: len(expected)], expected, description)


def iter_cases(cl):
    for image_type in kernels.IMAGE_TYPES:
        supported = {}
        for access in kernels.MEMORY_FLAGS:
            listed = kernels.list_kernel_formats(cl, image_type, access)
            if formats := [each for each in listed if has_clk_constants(cl, each)]:
                supported[access] = formats
        if "read_only" not in supported:
            continue
        for access, formats in supported.items():
            # One format for each channel order and one for each data type.
            representatives = {each.order: each for each in formats} | {each.type: each for each in formats}
            for label, case_formats, functions in (
                ("size", formats[:3], list_size_queries(image_type)),
                ("format", list(representatives.values()), FORMAT_QUERIES),
            ):
                name = f"{image_type.c_name} {access} {label}"
                yield QueryCase(name, image_type, supported, access, case_formats, functions)


@python_test("Image queries", requires=Requires(features="images"))
def test_image_queries(cl):
    """The two images of a launch differ in size and format."""
    kernels.run_image_cases(cl, iter_cases(cl), build_query_program, check_queries)
