"""Queries of a kernel, and of its work-groups on a device."""

from piglit_cl.api import CL, ApiTest, call, rules

from ._kernel import (
    ARGUMENT_COUNTS,
    ATTRIBUTES,
    REQUIRED_SIZE,
    STATIC_LOCAL_BYTES,
    create_attributed_kernel,
    create_named_kernel,
    get_kernel_group_size,
    reload_kernel,
)
from ._kernel_devices import add_device_rules

info = ApiTest("clGetKernelInfo")
group_info = ApiTest("clGetKernelWorkGroupInfo")


@call("clGetKernelInfo")
def query_name(cl):
    return {"kernel": create_named_kernel(cl, "add"), "param_name": CL.KERNEL_FUNCTION_NAME}


rules.info(info, query_name)


@info.case("CL_KERNEL_FUNCTION_NAME")
def check_function_name(cl):
    for name in ARGUMENT_COUNTS:
        cl.check_equal(cl.get(create_named_kernel(cl, name), "CL_KERNEL_FUNCTION_NAME"), name, "the name")


@info.case("CL_KERNEL_NUM_ARGS")
def check_argument_count(cl):
    for name, count in ARGUMENT_COUNTS.items():
        cl.check_equal(cl.get(create_named_kernel(cl, name), "CL_KERNEL_NUM_ARGS"), count, f"the arguments of {name}")


@info.case("CL_KERNEL_REFERENCE_COUNT")
def check_reference_count(cl):
    cl.check(cl.get(create_named_kernel(cl, "add"), "CL_KERNEL_REFERENCE_COUNT") >= 1, "a new kernel has no reference")


@info.case("CL_KERNEL_CONTEXT")
def check_context(cl):
    for fixture in (cl, cl.foreign):
        cl.check_equal(cl.get(create_named_kernel(fixture, "add"), "CL_KERNEL_CONTEXT"), fixture.context, "the context")


@info.case("CL_KERNEL_PROGRAM")
def check_program(cl):
    program = cl.program("kernel void alone() {}")
    cl.check_equal(cl.get(cl.clCreateKernel(program, "alone"), "CL_KERNEL_PROGRAM"), program, "the program")


for title, name, expected in (("one", "required", ATTRIBUTES[:1]), ("two", "hinted", ATTRIBUTES[1:])):

    @info.case(f"CL_KERNEL_ATTRIBUTES with {title}")
    def check_attributes(cl, name=name, expected=expected):
        text = cl.get(create_attributed_kernel(cl, name)[0], "CL_KERNEL_ATTRIBUTES")
        cl.check(sorted(text.split()) == sorted(expected), f"expected {' '.join(expected)!r}, got {text!r}")


@info.case("CL_KERNEL_ATTRIBUTES with none")
def check_no_attributes(cl):
    text = cl.get(create_named_kernel(cl, "add"), "CL_KERNEL_ATTRIBUTES")
    cl.check(not text.strip(), f"expected no attributes, got {text!r}")


@info.case("CL_KERNEL_ATTRIBUTES is empty for a binary", version="2.1")
def check_binary_attributes(cl):
    kernel = reload_kernel(cl, create_attributed_kernel(cl, "required")[0], "required")
    cl.check_equal(cl.get(kernel, "CL_KERNEL_ATTRIBUTES"), "", "the attributes")


@call("clGetKernelWorkGroupInfo")
def query_group_size(cl):
    return {"kernel": create_named_kernel(cl, "add"), "device": cl.device, "param_name": CL.KERNEL_WORK_GROUP_SIZE}


rules.info(group_info, query_group_size, nullable=["device"])
add_device_rules(group_info, query_group_size)


@group_info.case("takes NULL for the only device")
def check_null_device(cl):
    kernel = create_named_kernel(cl, "add")
    cl.check_equal(cl.get(kernel, "CL_KERNEL_WORK_GROUP_SIZE", None), get_kernel_group_size(cl, kernel), "the size")


@group_info.case("CL_KERNEL_WORK_GROUP_SIZE")
def check_work_group_size(cl):
    maximum = cl.get(cl.device, "CL_DEVICE_MAX_WORK_GROUP_SIZE")
    for name in ARGUMENT_COUNTS:
        size = get_kernel_group_size(cl, create_named_kernel(cl, name))
        cl.check(1 <= size <= maximum, f"{name} has the size {size}, and the device's maximum is {maximum}")


for title, make, expected in (
    ("with a required size", lambda cl: create_attributed_kernel(cl, "required")[0], REQUIRED_SIZE),
    (
        "from a binary",
        lambda cl: reload_kernel(cl, create_attributed_kernel(cl, "required")[0], "required"),
        REQUIRED_SIZE,
    ),
    ("with a hint", lambda cl: create_attributed_kernel(cl, "hinted")[0], (0, 0, 0)),
    ("without attributes", lambda cl: create_named_kernel(cl, "add"), (0, 0, 0)),
):

    @group_info.case(f"CL_KERNEL_COMPILE_WORK_GROUP_SIZE {title}")
    def check_compile_work_group_size(cl, make=make, expected=expected):
        cl.check_equal(cl.get(make(cl), "CL_KERNEL_COMPILE_WORK_GROUP_SIZE", cl.device), expected, "the size")


def get_local_memory_size(cl, kernel):
    return cl.get(kernel, "CL_KERNEL_LOCAL_MEM_SIZE", cl.device)


@group_info.case("CL_KERNEL_LOCAL_MEM_SIZE counts variables")
def check_local_variables(cl):
    size = get_local_memory_size(cl, create_named_kernel(cl, "rotate_words"))
    maximum = cl.get(cl.device, "CL_DEVICE_LOCAL_MEM_SIZE")
    cl.check(STATIC_LOCAL_BYTES <= size <= maximum, f"expected {STATIC_LOCAL_BYTES} to {maximum} bytes, got {size}")


@group_info.case("CL_KERNEL_LOCAL_MEM_SIZE counts arguments")
def check_local_arguments(cl):
    kernel = create_named_kernel(cl, "stash")
    cl.clSetKernelArg(kernel, 2, 400, None)
    cl.clSetKernelArg(kernel, 3, 300, None)
    size = get_local_memory_size(cl, kernel)
    cl.check(size >= 700, f"expected at least 700 bytes, got {size}")


@group_info.case("CL_KERNEL_LOCAL_MEM_SIZE adds arguments to variables")
def check_local_variables_and_arguments(cl):
    kernel = create_named_kernel(cl, "rotate_words")
    cl.clSetKernelArg(kernel, 1, 512, None)
    size, minimum = get_local_memory_size(cl, kernel), STATIC_LOCAL_BYTES + 512
    cl.check(size >= minimum, f"expected at least {minimum} bytes, got {size}")


@group_info.case("CL_KERNEL_LOCAL_MEM_SIZE forgets an argument's former size")
def check_local_argument_resized(cl):
    changed, direct = create_named_kernel(cl, "stash"), create_named_kernel(cl, "stash")
    cl.clSetKernelArg(changed, 2, 768, None)
    for kernel in (changed, direct):
        cl.clSetKernelArg(kernel, 2, 64, None)
    cl.check_equal(get_local_memory_size(cl, changed), get_local_memory_size(cl, direct), "the size")


@group_info.case("CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE", version="1.1")
def check_preferred_multiple(cl):
    multiple = cl.get(create_named_kernel(cl, "add"), "CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE", cl.device)
    cl.check(multiple >= 1, "the preferred multiple is 0")


@group_info.case("CL_KERNEL_PRIVATE_MEM_SIZE", version="1.1")
def check_private_memory_size(cl):
    size = cl.get(create_named_kernel(cl, "add"), "CL_KERNEL_PRIVATE_MEM_SIZE", cl.device)
    cl.check(
        size < cl.get(cl.device, "CL_DEVICE_GLOBAL_MEM_SIZE"), f"a work-item of a trivial kernel needs {size} bytes"
    )


@group_info.case("CL_KERNEL_GLOBAL_WORK_SIZE of a built-in kernel", version="1.2")
def check_built_in_global_size(cl):
    name = cl.get(cl.device, "CL_DEVICE_BUILT_IN_KERNELS").split(";")[0].strip()
    if not name:
        cl.skip("the device has no built-in kernels")
    program = cl.clCreateProgramWithBuiltInKernels(cl.context, 1, [cl.device], name)
    sizes = cl.get(cl.clCreateKernel(program, name), "CL_KERNEL_GLOBAL_WORK_SIZE", cl.device)
    cl.check(sizes[0] >= 1, f"the largest global size of {name} is {sizes}")


@group_info.case("CL_INVALID_VALUE for CL_KERNEL_GLOBAL_WORK_SIZE of an ordinary kernel", version="1.2")
def check_source_kernel_global_size(cl):
    if cl.get(cl.device, "CL_DEVICE_TYPE") & CL.DEVICE_TYPE_CUSTOM:
        cl.skip("a custom device may support the query")
    base_args = create_named_kernel(cl, "add"), cl.device, CL.KERNEL_GLOBAL_WORK_SIZE
    cl.expect(CL.INVALID_VALUE, "clGetKernelWorkGroupInfo", *base_args, 64, cl.make_poisoned_array(64))
