"""Creating, cloning, retaining and releasing kernels."""

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.invalid_use import mark_invalid_use

from ._backlog import with_backlog
from ._kernel import (
    AMOUNT,
    ARGUMENT_COUNTS,
    COUNT,
    SOURCE,
    check_add_kernel,
    create_add_kernel,
    create_named_kernel,
    create_zero_buffer,
    enqueue_kernel,
    generate_words,
)
from ._kernel_devices import create_inconsistent_program

create = ApiTest("clCreateKernel")
create_all = ApiTest("clCreateKernelsInProgram")
clone = ApiTest("clCloneKernel")
counting = ApiTest("clRetainKernel and clReleaseKernel")


def get_shared_program(cl):
    return cl.get(create_named_kernel(cl, "add"), "CL_KERNEL_PROGRAM")


def create_unbuilt_program(cl, args):
    return cl.program(SOURCE, None)


def create_failed_program(cl, args):
    cl.require(features="compiler")
    program = cl.program("kernel void add() { undeclared = 1; }", None)
    with mark_invalid_use(cl, "clBuildProgram"):
        cl.check(cl.attempt("clBuildProgram", program, 1, [cl.device], "").code, "an invalid program was built")
    return program


def create_compiled_program(cl, args):
    cl.require(features="compiler")
    program = cl.program("kernel void add() {}", None)
    cl.clCompileProgram(program, 1, [cl.device], "")
    return program


def check_usable(cl, kernel):
    """Set the arguments of the `add` kernel `kernel`, run it and check the result."""
    data = create_zero_buffer(cl)
    cl.set_arg(kernel, 0, data)
    cl.set_arg(kernel, 1, np.uint32(AMOUNT))
    check_add_kernel(cl, kernel, data)


@call("clCreateKernel")
def create_by_name(cl):
    return {"program": get_shared_program(cl), "kernel_name": "add"}


@call("clCreateKernelsInProgram")
def count_kernels(cl):
    return {"program": get_shared_program(cl), "num_kernels_ret": np.zeros(1, np.uint32)}


for test, valid in ((create, create_by_name), (create_all, count_kernels)):
    rules.basics(test, valid)
    test.refuses(valid, CL.INVALID_PROGRAM_EXECUTABLE, "a program that is not built", program=create_unbuilt_program)
    test.refuses(valid, CL.INVALID_PROGRAM_EXECUTABLE, "a failed build", program=create_failed_program)
    test.refuses(
        valid, CL.INVALID_PROGRAM_EXECUTABLE, "a program that is only compiled", program=create_compiled_program
    )
del test

create.refuses(create_by_name, CL.INVALID_VALUE, "NULL kernel_name", kernel_name=None)
for description, name in {
    "an unknown name": "subtract",
    "an empty name": "",
    "the start of a name": "add_no",
    "a name with more after it": "add_nothing_more",
    "a name in the wrong case": "Add",
    "a function that is no kernel": "plus",
}.items():
    create.refuses(create_by_name, CL.INVALID_KERNEL_NAME, description, kernel_name=name)
create.refuses(
    create_by_name,
    CL.INVALID_KERNEL_DEFINITION,
    "arguments that differ between devices",
    program=lambda cl, args: create_inconsistent_program(cl),
    kernel_name="varying",
)


@create.case("gives the kernel of that name")
def check_kernel_by_name(cl):
    check_usable(cl, cl.clCreateKernel(get_shared_program(cl), "add"))


@create.case("gives kernels with separate arguments")
def check_separate_arguments(cl):
    first, first_data = create_add_kernel(cl)
    second_data = create_zero_buffer(cl)
    second = create_named_kernel(cl, "add", second_data, np.uint32(7))
    check_add_kernel(cl, first, first_data)
    check_add_kernel(cl, second, second_data, 7)


def create_all_kernels(cl, program, capacity):
    """Return the kernels by name. The entries after the reported count must be unchanged."""
    handles, count = np.zeros(capacity + 1, np.uintp), np.full(1, 999, np.uint32)
    cl.clCreateKernelsInProgram(program, capacity, handles, count)
    created = [kernel for kernel in handles.tolist() if kernel]
    for kernel in created:
        cl.resources.track_handle("Kernel", kernel)
    cl.check_equal(count[0], len(created), "num_kernels_ret against the handles written")
    cl.check(handles[: len(created)].all(), "the kernels are not at the start of the array")
    kernels_by_name = {cl.get(kernel, "CL_KERNEL_FUNCTION_NAME"): kernel for kernel in created}
    cl.check_equal(len(kernels_by_name), len(created), "the number of distinct kernels")
    return kernels_by_name


@create_all.case("counts the kernels")
def check_kernel_count(cl):
    args = count_kernels.make_arguments(cl)
    cl.clCreateKernelsInProgram(**args)
    cl.check_equal(args["num_kernels_ret"][0], len(ARGUMENT_COUNTS), "num_kernels_ret")


for name, extra_count in (("fills an array of the exact size", 0), ("fills the start of a larger array", 3)):

    @create_all.case(name)
    def check_array_filled(cl, extra_count=extra_count):
        kernels = create_all_kernels(cl, get_shared_program(cl), len(ARGUMENT_COUNTS) + extra_count)
        actual = {name: cl.get(kernel, "CL_KERNEL_NUM_ARGS") for name, kernel in kernels.items()}
        cl.check(actual == ARGUMENT_COUNTS, f"expected the kernels and argument counts {ARGUMENT_COUNTS}, got {actual}")


@create_all.case("gives kernels that run")
def check_kernels_run(cl):
    kernels = create_all_kernels(cl, get_shared_program(cl), len(ARGUMENT_COUNTS))
    cl.check("add" in kernels, f"the kernel add is not among {list(kernels)}")
    check_usable(cl, kernels["add"])


@create_all.case("needs no num_kernels_ret")
def check_null_count(cl):
    handles = np.zeros(len(ARGUMENT_COUNTS), np.uintp)
    cl.clCreateKernelsInProgram(get_shared_program(cl), handles.size, handles)
    for kernel in filter(None, handles.tolist()):
        cl.resources.track_handle("Kernel", kernel)
    cl.check(handles.all(), "a kernel is missing")


@create_all.case("finds none in a program without kernels")
def check_no_kernels(cl):
    cl.check_equal(
        len(create_all_kernels(cl, cl.program("int one(void) { return 1; }"), 2)), 0, "the number of kernels"
    )


@create_all.case("leaves out a kernel that differs between devices")
def check_inconsistent_kernel_omitted(cl):
    names = list(create_all_kernels(cl, create_inconsistent_program(cl), 2))
    cl.check(names == ["invariant"], f"expected only the kernel invariant, got {names}")


for name, capacity in (("an array one too small", len(ARGUMENT_COUNTS) - 1), ("an array of size 0", 0)):
    create_all.refuses(
        count_kernels,
        CL.INVALID_VALUE,
        name,
        num_kernels=capacity,
        kernels=lambda cl, args: np.zeros(len(ARGUMENT_COUNTS), np.uintp),
    )


@call("clCloneKernel")
def clone_kernel(cl):
    return {"source_kernel": create_add_kernel(cl)[0]}


rules.basics(clone, clone_kernel)


@clone.case("keeps the name and the program")
def check_clone_queries(cl):
    source = create_named_kernel(cl, "read_pointers")
    cloned = cl.clCloneKernel(source)
    cl.check(cloned != source, "the clone is the same handle")
    for query in ("CL_KERNEL_FUNCTION_NAME", "CL_KERNEL_NUM_ARGS", "CL_KERNEL_PROGRAM", "CL_KERNEL_CONTEXT"):
        cl.check_equal(cl.get(cloned, query), cl.get(source, query), query)


@clone.case("starts a new reference count")
def check_clone_reference_count(cl):
    source, query = create_named_kernel(cl, "add"), "CL_KERNEL_REFERENCE_COUNT"
    initial_count = cl.get(source, query)
    cl.clRetainKernel(source)
    cl.check_equal(cl.get(cl.clCloneKernel(source), query), initial_count, "the clone's count")
    cl.check_equal(cl.get(source, query), initial_count + 1, "the source's count")


@clone.case("copies the arguments")
def check_clone_arguments(cl):
    source, data = create_add_kernel(cl)
    check_add_kernel(cl, cl.clCloneKernel(source), data)


@clone.case("copies the sizes of local arguments")
def check_clone_local_sizes(cl):
    content = generate_words(cl)
    data = cl.buffer(content)
    source = create_named_kernel(cl, "stash", data, np.uint32(COUNT // 2))
    for index in (2, 3):
        cl.clSetKernelArg(source, index, content.nbytes // 2, None)
    enqueue_kernel(cl, cl.clCloneKernel(source))
    cl.check_equal(cl.read(data, np.uint32), np.roll(content, COUNT // 2), "the buffer")


@clone.case("leaves an unset argument unset")
def check_clone_unset_argument(cl):
    cloned = cl.clCloneKernel(create_named_kernel(cl, "add", create_zero_buffer(cl)))
    cl.expect(CL.INVALID_KERNEL_ARGS, "clEnqueueNDRangeKernel", cl.queue, cloned, 1, None, [1], [1])


for name, order in (("changing the clone spares the source", 1), ("changing the source spares the clone", -1)):

    @clone.case(name)
    def check_clone_independent(cl, order=order):
        source, data = create_add_kernel(cl)
        unchanged, changed = (source, cl.clCloneKernel(source))[::order]
        check_usable(cl, changed)
        cl.set_arg(changed, 1, np.uint32(7))
        check_add_kernel(cl, unchanged, data)


@clone.case("outlives its source")
def check_clone_outlives_source(cl):
    source, data = create_add_kernel(cl)
    cloned = cl.clCloneKernel(source)
    cl.clReleaseKernel(source)
    check_add_kernel(cl, cloned, data)


rules.reference_counting(counting, "Kernel", lambda cl: create_named_kernel(cl, "add"), "CL_KERNEL_REFERENCE_COUNT")


@counting.case("a retained kernel survives a release")
def check_retained_kernel(cl):
    kernel, data = create_add_kernel(cl)
    cl.clRetainKernel(kernel)
    cl.clReleaseKernel(kernel)
    check_add_kernel(cl, kernel, data)


@counting.case("an enqueued kernel survives its last release")
@with_backlog
def check_enqueued_kernel_released(cl, backlog):
    kernel, data = create_add_kernel(cl)
    with backlog(cl.queue):
        enqueue_kernel(cl, kernel, COUNT)
        cl.clReleaseKernel(kernel)
    cl.check_equal(cl.read(data, np.uint32), AMOUNT, "the buffer")


@counting.case("a kernel survives the release of its program")
def check_program_released(cl):
    program = cl.program(SOURCE)
    kernel = cl.clCreateKernel(program, "add")
    cl.clReleaseProgram(program)
    check_usable(cl, kernel)
