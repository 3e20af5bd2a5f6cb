"""Queries of kernel declarations, over the cross products of types, qualifiers and attributes."""

from functools import partial
from itertools import permutations, product

from piglit_cl import Requires
from piglit_cl.api import ApiTest
from piglit_cl.numeric.types import SCALARS, WIDTHS

from ._kernel import get_language_option
from .kernel_arg_info import OBJECT_ADDRESS_SPACES, ArgumentDeclaration, check_argument_info, get_legal_values

#: The arguments of one kernel fit the minimum limits of an embedded device: 256 bytes and 4 constant arguments.
ARGUMENT_COUNT = 4
IMAGE_TYPES = ("image1d_t", "image1d_buffer_t", "image1d_array_t", "image2d_t", "image2d_array_t", "image3d_t")
QUALIFIER_SETS = [" ".join(filter(None, each)) for each in product(("", "const"), ("", "volatile"), ("", "restrict"))]

COMPILER = Requires(version="1.2", features="compiler")
arg_info = ApiTest("clGetKernelArgInfo of each type", requires=COMPILER)
attributes = ApiTest("clGetKernelInfo of each attribute", requires=COMPILER)


def list_supported_scalars(cl):
    return [scalar for scalar in SCALARS.values() if not scalar.feature or scalar.feature in cl.info.features]


def format_pragmas(cl):
    return "".join(f"{scalar.pragma}\n" for scalar in list_supported_scalars(cl))


def list_type_names(cl, widths=WIDTHS):
    """Return pairs of a type as it is declared and its CL_KERNEL_ARG_TYPE_NAME."""
    scalars = list_supported_scalars(cl)
    names = [scalar.get_vector_name(width) for scalar in scalars for width in widths]
    unsigned = [(f"unsigned {scalar.signed}", scalar.name) for scalar in scalars if scalar.dtype.kind == "u"]
    return [*zip(names, names), *unsigned]


def generate_pointers(space, cl):
    """Each type has one set of qualifiers, and each scalar type has all of them."""
    scalar_types = product([("void", "void"), *list_type_names(cl, [1])], QUALIFIER_SETS)
    vector_types = zip(list_type_names(cl), len(WIDTHS) * len(SCALARS) * QUALIFIER_SETS)
    for index, ((declared, type_name), qualifiers) in enumerate([*scalar_types, *vector_types]):
        pointee, restrict, _ = qualifiers.partition("restrict")
        expected = {*qualifiers.upper().split(), "CONST" if space == "constant" else "NONE"}
        declaration = f"{space} {pointee} {declared} *{restrict} p{index}"
        yield ArgumentDeclaration(declaration, f"{type_name}*", space.upper(), " ".join(expected))


def generate_value_arguments(cl):
    """A scalar `half` is not a valid parameter."""
    types = [pair for pair in list_type_names(cl) if pair[0] != "half"]
    for index, ((declared, type_name), qualifier) in enumerate(product(types, ("", "const", "private volatile"))):
        yield ArgumentDeclaration(f"{qualifier} {declared} v{index}", type_name)


def generate_images(access, cl):
    cl.require(features="read_write_images" if access == "read_write" else "images")
    has_3d = access == "read_only" or "cl_khr_3d_image_writes" in cl.info.extensions
    for index, name in enumerate(IMAGE_TYPES if has_3d else IMAGE_TYPES[:-1]):
        yield ArgumentDeclaration(f"{access} {name} i{index}", name, OBJECT_ADDRESS_SPACES, access=access.upper())


def generate_pipes(cl):
    cl.require(features="pipes")
    types = product(list_type_names(cl, [1, 4]), ("read_only", "write_only"))
    for index, ((declared, type_name), access) in enumerate(types):
        declaration = f"{access} pipe {declared} p{index}"
        yield ArgumentDeclaration(declaration, type_name, OBJECT_ADDRESS_SPACES, "PIPE", access.upper())


def check_arguments(generate_arguments, cl, *, group_size=ARGUMENT_COUNT, needs_2_0=False):
    arguments = list(generate_arguments(cl))
    groups = [arguments[start : start + group_size] for start in range(0, len(arguments), group_size)]
    source = format_pragmas(cl)
    if any("image3d_t" in each.declaration and each.access != "READ_ONLY" for each in arguments):
        source += "#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable\n"
    for index, group in enumerate(groups):
        source += f"kernel void k{index}({', '.join(argument.declaration for argument in group)}) {{}}\n"
    program = cl.program(source, f"-cl-kernel-arg-info {get_language_option(cl) if needs_2_0 else ''}".strip())
    for index, group in enumerate(groups):
        kernel = cl.clCreateKernel(program, f"k{index}")
        for argument_index, argument in enumerate(group):
            for query in get_legal_values(argument):
                check_argument_info(cl, kernel, argument_index, argument, query)


for space in ("global", "local", "constant"):
    arg_info.add(f"{space} pointers", partial(check_arguments, partial(generate_pointers, space)))
arg_info.add("values", partial(check_arguments, generate_value_arguments, group_size=2))
for access in ("read_only", "write_only", "read_write"):
    body = partial(check_arguments, partial(generate_images, access), group_size=1, needs_2_0=access == "read_write")
    arg_info.add(f"{access} images", body)
arg_info.add("pipes", partial(check_arguments, generate_pipes, needs_2_0=True))


def check_attribute_lists(cl, attribute_lists):
    """The specification does not define the order of the attributes in the result."""
    source = format_pragmas(cl)
    for index, attribute_list in enumerate(attribute_lists):
        source += f"{''.join(f'__attribute__(({each})) ' for each in attribute_list)}kernel void k{index}() {{}}\n"
    program = cl.program(source)
    for index, expected in enumerate(attribute_lists):
        actual = cl.get(cl.clCreateKernel(program, f"k{index}"), "CL_KERNEL_ATTRIBUTES")
        cl.check_equal(" ".join(sorted(actual.split())), " ".join(sorted(expected)), "the sorted attributes")


@attributes.case("vec_type_hint of each unsigned or floating-point type")
def check_type_hints(cl):
    scalars = [scalar for scalar in list_supported_scalars(cl) if not scalar.is_signed]
    names = [scalar.get_vector_name(width) for scalar in scalars for width in WIDTHS]
    check_attribute_lists(cl, [[f"vec_type_hint({name})"] for name in names])


@attributes.case("vec_type_hint of each signed type")
def check_signed_type_hints(cl):
    scalars = [scalar for scalar in list_supported_scalars(cl) if scalar.is_signed]
    names = [scalar.get_vector_name(width) for scalar in scalars for width in WIDTHS]
    check_attribute_lists(cl, [[f"vec_type_hint({name})"] for name in names])


@attributes.case("each order of up to three attributes")
def check_attribute_orders(cl):
    names = "vec_type_hint(float2)", "work_group_size_hint(1,1,1)", "reqd_work_group_size(1,1,1)"
    check_attribute_lists(cl, [order for count in (1, 2, 3) for order in permutations(names, count)])
