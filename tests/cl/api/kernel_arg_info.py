"""Queries of a kernel's arguments."""

from typing import NamedTuple

from piglit_cl.api import CL, ApiTest, call, rules

from ._kernel import create_named_kernel, get_language_option, reload_kernel

arg_info = ApiTest("clGetKernelArgInfo")


class ArgumentDeclaration(NamedTuple):
    """A declaration and its legal query results. Where the specification is ambiguous, "|" separates alternatives."""

    declaration: str
    type_name: str
    address: str = "PRIVATE"
    qualifiers: str = "NONE"
    access: str = "NONE"

    @property
    def name(self):
        return self.declaration.split()[-1].lstrip("*")


#: Images and pipes are in global memory, but are declared without an address qualifier.
OBJECT_ADDRESS_SPACES = "GLOBAL|PRIVATE"
#: The arguments of one kernel for each feature.
ARGUMENTS = {
    "compiler": [
        ArgumentDeclaration("global float *plain_pointer", "float*", "GLOBAL"),
        ArgumentDeclaration("local short4  *  local_pointer", "short4*", "LOCAL"),
        ArgumentDeclaration("constant int *constant_pointer", "int*", "CONSTANT", "CONST"),
        ArgumentDeclaration("global const char *to_const", "char*", "GLOBAL", "CONST"),
        ArgumentDeclaration("global int *const const_pointer", "int*", "GLOBAL"),
        ArgumentDeclaration("local volatile int *to_volatile", "int*", "LOCAL", "VOLATILE"),
        ArgumentDeclaration("global int *volatile volatile_pointer", "int*", "GLOBAL"),
        ArgumentDeclaration("global void *restrict restricted", "void*", "GLOBAL", "RESTRICT"),
        ArgumentDeclaration(
            "global const volatile uint *restrict all_three", "uint*", "GLOBAL", "CONST VOLATILE RESTRICT"
        ),
        ArgumentDeclaration("global unsigned short *to_unsigned", "ushort*", "GLOBAL"),
        ArgumentDeclaration("global Pair *to_typedef", "Pair*", "GLOBAL"),
        ArgumentDeclaration("unsigned char unsigned_value", "uchar"),
        ArgumentDeclaration("const float8 const_value", "float8"),
        ArgumentDeclaration("private volatile int volatile_value", "int"),
        ArgumentDeclaration("Index typedef_value", "Index"),
        ArgumentDeclaration("struct pair struct_value", "struct pair|structpair"),
    ],
    "images": [
        ArgumentDeclaration("image2d_t default_image", "image2d_t", OBJECT_ADDRESS_SPACES, access="READ_ONLY"),
        ArgumentDeclaration("read_only image3d_t read_image", "image3d_t", OBJECT_ADDRESS_SPACES, access="READ_ONLY"),
        ArgumentDeclaration(
            "write_only image1d_array_t write_image", "image1d_array_t", OBJECT_ADDRESS_SPACES, access="WRITE_ONLY"
        ),
        ArgumentDeclaration("sampler_t sampler", "sampler_t"),
    ],
    "read_write_images": [
        ArgumentDeclaration("read_write image2d_t both_image", "image2d_t", OBJECT_ADDRESS_SPACES, access="READ_WRITE")
    ],
    "pipes": [
        ArgumentDeclaration("read_only pipe int in_pipe", "int", OBJECT_ADDRESS_SPACES, "PIPE", "READ_ONLY"),
        ArgumentDeclaration("write_only pipe float out_pipe", "float", OBJECT_ADDRESS_SPACES, "PIPE", "WRITE_ONLY"),
    ],
}


def create_described_kernel(cl, feature="compiler"):
    cl.require(version="1.2", features=feature)
    language = get_language_option(cl) if feature in ("read_write_images", "pipes") else ""
    parameters = ", ".join(argument.declaration for argument in ARGUMENTS[feature])
    source = f"typedef int Index; typedef struct pair {{ int a, b; }} Pair; kernel void described({parameters}) {{}}"
    return cl.kernel(source, "described", options=f"-cl-kernel-arg-info {language}".strip())


def get_legal_values(argument):
    def get_constants(prefix, names):
        return [getattr(CL, f"KERNEL_ARG_{prefix}_{name}") for name in names]

    return {
        "CL_KERNEL_ARG_NAME": [argument.name],
        "CL_KERNEL_ARG_TYPE_NAME": argument.type_name.split("|"),
        "CL_KERNEL_ARG_ADDRESS_QUALIFIER": get_constants("ADDRESS", argument.address.split("|")),
        "CL_KERNEL_ARG_ACCESS_QUALIFIER": get_constants("ACCESS", [argument.access]),
        "CL_KERNEL_ARG_TYPE_QUALIFIER": [sum(get_constants("TYPE", argument.qualifiers.split()))],
    }


def format_value(value):
    return hex(value) if isinstance(value, int) else repr(value)


def check_argument_info(cl, kernel, index, argument, query):
    actual, legal = cl.get(kernel, query, index), get_legal_values(argument)[query]
    expected = " or ".join(map(format_value, legal))
    cl.check(actual in legal, f"{query} of '{argument.declaration}': expected {expected}, got {format_value(actual)}")


for feature, arguments in ARGUMENTS.items():
    for index, argument in enumerate(arguments):
        for query in get_legal_values(argument):

            @arg_info.case(f"{query} of {argument.name}")
            def check_argument_query(cl, feature=feature, index=index, query=query):
                check_argument_info(cl, create_described_kernel(cl, feature), index, ARGUMENTS[feature][index], query)


@call("clGetKernelArgInfo")
def query_name(cl):
    return {"kernel": create_described_kernel(cl), "arg_index": 1, "param_name": CL.KERNEL_ARG_NAME}


rules.info(arg_info, query_name)
buffered_query = query_name.with_arguments(param_value_size=64, param_value=lambda cl, args: cl.make_poisoned_array(64))
arg_info.refuses(buffered_query, CL.INVALID_ARG_INDEX, "the index after the last", arg_index=len(ARGUMENTS["compiler"]))
arg_info.refuses(buffered_query, CL.INVALID_ARG_INDEX, "the largest index", arg_index=2**32 - 1)

for title, make in (
    ("without -cl-kernel-arg-info", lambda cl: create_named_kernel(cl, "add")),
    ("from a binary", lambda cl: reload_kernel(cl, create_named_kernel(cl, "add"), "add")),
):

    @arg_info.case(f"is unavailable or right {title}", version="1.2")
    def check_optional_info(cl, make=make):
        """The specification states when the information is available, and does not forbid it in other cases."""
        kernel = make(cl)
        args = kernel, 1, CL.KERNEL_ARG_NAME, 64, cl.make_poisoned_array(64)
        if cl.attempt("clGetKernelArgInfo", *args).code:
            cl.expect(CL.KERNEL_ARG_INFO_NOT_AVAILABLE, "clGetKernelArgInfo", *args)
        else:
            cl.check_equal(cl.get(kernel, "CL_KERNEL_ARG_NAME", 1), "amount", "the name")
