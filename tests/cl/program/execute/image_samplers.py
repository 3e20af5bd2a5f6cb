"""read_image{f,h,i,ui} with a sampler (OpenCL C 6.15.15.1, 6.15.15.2 and chapter 8)."""

from dataclasses import dataclass

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.api import CL
from piglit_cl.testing.images import ImageFormat, SamplerState, create_sampler
from piglit_cl.testing.images.conversion import get_suffixes
from piglit_cl.testing.images.formats import DEPTH_FORMATS, combine_formats
from piglit_cl.testing.images.image_types import IMAGE_1D_BUFFER, ImageType
from piglit_cl.testing.images.samplers import SAMPLER_STATES
from piglit_cl.testing.images.sampling import compute_sample_intervals

from . import _image_kernels as kernels
from ._image_inputs import create_random_image, generate_coordinates
from ._image_kernels import GLOBAL_SIZE, get_swizzle, render_read

SAMPLED_TYPES = [image_type for image_type in kernels.IMAGE_TYPES if image_type != IMAGE_1D_BUFFER]
#: Every device that supports the image type supports these.
COMMON_FORMATS = combine_formats("RGBA", ["UNORM_INT8", "FLOAT", "SIGNED_INT16", "UNSIGNED_INT32"]) + DEPTH_FORMATS
#: The qualifiers that declare a sampler at program scope.
QUALIFIERS = ["const", "constant", "__constant"]


@dataclass(frozen=True)
class SamplerArgumentCase:
    name: str
    image_type: ImageType
    image_format: ImageFormat
    suffix: str
    sampler: SamplerState
    has_integer_coordinates: bool
    #: See `generate_coordinates`.
    layer_mode: str = "any"

    @property
    def program_key(self):
        return self.image_type, self.suffix == "h"

    @property
    def code_key(self):
        return self.suffix


class SamplerConstantCase(SamplerArgumentCase):
    @property
    def program_key(self):
        """Each filter mode has eight samplers, the number that every device allows in a kernel."""
        return self.image_type, self.sampler.filtering

    @property
    def code_key(self):
        return self.sampler, self.suffix


def is_sampling_defined(cl, sampler, image_format):
    """Linear filtering is undefined for integer formats, and for floating-point formats in the embedded profile."""
    is_filterable = image_format.is_normalized or (image_format.dtype.kind == "f" and not cl.info.embedded)
    return is_filterable or not sampler.is_linear


def iter_sampler_cases(cl, case_class, image_type, supported_formats):
    """Yield each sampler with each common format. The selection of an array's layer has separate cases."""
    for sampler in SAMPLER_STATES:
        formats = [
            each for each in COMMON_FORMATS if each in supported_formats and is_sampling_defined(cl, sampler, each)
        ]
        state = f"{'' if sampler.is_normalized else 'un'}normalised {sampler.addressing} {sampler.filtering}"
        for is_integer in (False, True)[: 1 + sampler.is_exact]:
            variants = [
                (f"{suffix} CL_{image_format.type}", image_format, suffix, "first")
                for image_format in formats
                for suffix in kernels.list_supported_suffixes(cl, image_format)
            ]
            if image_type.is_array and formats:
                variants.append(("layers", formats[0], get_suffixes(formats[0])[0], "any"))
                if sampler.is_exact and not is_integer:
                    variants.append(("between layers", formats[0], get_suffixes(formats[0])[0], "halfway"))
            for label, image_format, suffix, layer_mode in variants:
                name = f"{image_type.c_name} {state} {'int' if is_integer else 'float'} {label}"
                yield case_class(name, image_type, image_format, suffix, sampler, is_integer, layer_mode)


def check_sampling(cl, case, program, image, leading_arguments):
    coordinates = generate_coordinates(cl.rng, image, case.sampler, case.has_integer_coordinates, case.layer_mode)
    output = cl.output(np.uint32, 4 * GLOBAL_SIZE)
    selectors = kernels.get_function_index(case.suffix), np.int32(case.has_integer_coordinates)
    arguments = *leading_arguments, *selectors, kernels.create_vector_buffer(cl, coordinates), output
    cl.launch(program, "sample", *arguments, global_size=[GLOBAL_SIZE])
    compute_sample_intervals(image, case.sampler, case.suffix, coordinates, cl.info.embedded).check_values(
        cl,
        kernels.read_colors(output, image.type, case.suffix),
        lambda row: f"read_image{case.suffix} at {coordinates[row].tolist()} of {list(image.size)}",
    )


def create_sampled_image(cl, case):
    return create_random_image(cl, case.image_type, case.image_format, "read_only", unit_range=True)


def build_argument_program(cl, cases):
    image_type, suffixes = cases[0].image_type, kernels.collect_suffixes(cases)
    swizzle = get_swizzle(image_type)
    source = f"""
kernel void sample(read_only {image_type.c_name} image, sampler_t sampler, int function, int is_integer,
                   global const int4 *coords, global uint4 *out)
{{
    size_t i = get_global_id(0);
    if (is_integer)
        {render_read("out[i]", image_type, suffixes, f"image, sampler, coords[i]{swizzle}")}
    else
        {render_read("out[i]", image_type, suffixes, f"image, sampler, as_float4(coords[i]){swizzle}")}
}}"""
    return kernels.build_image_program(cl, image_type, source, "h" in suffixes)


def check_sampler_argument(cl, case, program):
    image = create_sampled_image(cl, case)
    check_sampling(cl, case, program, image, [image, create_sampler(cl, case.sampler)])


def iter_argument_cases(cl):
    nearest, linear = SamplerState(False, "CLAMP", "NEAREST"), SamplerState(False, "CLAMP", "LINEAR")
    for image_type in SAMPLED_TYPES:
        formats = kernels.list_kernel_formats(cl, image_type, "read_only")
        yield from iter_sampler_cases(cl, SamplerArgumentCase, image_type, formats)
        for image_format in formats:
            fields = image_type, image_format, get_suffixes(image_format)[0]
            yield SamplerArgumentCase(f"{image_type.c_name} border {image_format}", *fields, nearest, True)
            if image_type.memory_type == CL.MEM_OBJECT_IMAGE2D and is_sampling_defined(cl, linear, image_format):
                yield SamplerArgumentCase(f"{image_type.c_name} filtered {image_format}", *fields, linear, False)


@python_test("Image sampler argument", requires=Requires(features="images"))
def test_sampler_argument(cl):
    """Each sampler with the common formats, and each format with its border color."""
    kernels.run_image_cases(cl, iter_argument_cases(cl), build_argument_program, check_sampler_argument)


def build_constant_program(cl, cases):
    """The kernel takes two images, since all samplers of one image must agree on coordinate normalization."""
    image_type, suffixes = cases[0].image_type, kernels.collect_suffixes(cases)
    program_scope, kernel_scope, reads = [], [], []
    for sampler in dict.fromkeys(case.sampler for case in cases):
        index = SAMPLER_STATES.index(sampler)
        declaration = f"sampler_t sampler{index} = {sampler.literal};"
        if index % 4 < len(QUALIFIERS):
            program_scope.append(f"{QUALIFIERS[index % 4]} {declaration}\n")
        else:
            kernel_scope.append(f"    const {declaration}\n")
        for is_integer in range(1 + sampler.is_exact):
            coordinate = ("coords[i]" if is_integer else "as_float4(coords[i])") + get_swizzle(image_type)
            arguments = f"{'' if sampler.is_normalized else 'un'}normalized, sampler{index}, {coordinate}"
            if sampler.is_linear:
                read = f"out[i] = as_uint4((float4)(read_imagef({arguments})));"
            else:
                read = render_read("out[i]", image_type, suffixes, arguments)
            reads.append(f"    if (sampler == {index} && is_integer == {is_integer})\n        {read}\n")
    source = f"""{"".join(program_scope)}
kernel void sample(read_only {image_type.c_name} unnormalized, read_only {image_type.c_name} normalized,
                   int sampler, int function, int is_integer, global const int4 *coords, global uint4 *out)
{{
{"".join(kernel_scope)}    size_t i = get_global_id(0);
{"".join(reads)}}}"""
    return kernels.build_image_program(cl, image_type, source)


def check_sampler_constant(cl, case, program):
    images = [create_sampled_image(cl, case) for _ in range(2)]
    leading_arguments = [*images, np.int32(SAMPLER_STATES.index(case.sampler))]
    check_sampling(cl, case, program, images[case.sampler.is_normalized], leading_arguments)


@python_test("Image sampler constant", requires=Requires(features="images"))
def test_sampler_constant(cl):
    """Each sampler, declared at program scope or in the kernel."""
    for image_type in SAMPLED_TYPES:
        formats = kernels.list_kernel_formats(cl, image_type, "read_only")
        cases = [
            case for case in iter_sampler_cases(cl, SamplerConstantCase, image_type, formats) if case.suffix != "h"
        ]
        kernels.run_image_cases(cl, cases, build_constant_program, check_sampler_constant)
