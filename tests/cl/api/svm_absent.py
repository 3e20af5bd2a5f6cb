"""The results of SVM calls on an OpenCL 3.0 device without shared virtual memory."""

import numpy as np

from piglit_cl.api import CL, ApiTest

from ._kernel import HANDLE_SIZE, create_named_kernel, make_handle_array
from ._svm import check_allocation_fails, get_svm_capabilities

absent = ApiTest("clSVMAlloc and the other calls without SVM")

#: The arguments of each call, with host memory as a substitute for an allocation.
CALLS = {
    "clEnqueueSVMFree": lambda cl, host: (cl.queue, 1, [host], cl.callback("pupp")),
    "clEnqueueSVMMemcpy": lambda cl, host: (cl.queue, True, host, cl.data(64), 64),
    "clEnqueueSVMMemFill": lambda cl, host: (cl.queue, host, cl.data(4), 4, 64),
    "clEnqueueSVMMap": lambda cl, host: (cl.queue, True, CL.MAP_READ, host, 64),
    "clEnqueueSVMUnmap": lambda cl, host: (cl.queue, host),
    "clEnqueueSVMMigrateMem": lambda cl, host: (cl.queue, 1, [host]),
    "clSetKernelArgSVMPointer": lambda cl, host: (create_named_kernel(cl, "ignore"), 0, host),
    "clSetKernelExecInfo": lambda cl, host: (
        create_named_kernel(cl, "ignore"),
        CL.KERNEL_EXEC_INFO_SVM_PTRS,
        HANDLE_SIZE,
        make_handle_array(host.ctypes.data),
    ),
}


def register_case(name):
    def register_body(body):
        @absent.case(name, version="3.0", spec="appendix H")
        def check_without_svm(cl):
            if get_svm_capabilities(cl):
                cl.skip("the device has SVM")
            body(cl)

    return register_body


for name, make_arguments in CALLS.items():

    @register_case(f"{name} gives CL_INVALID_OPERATION")
    def check_invalid_operation(cl, name=name, make_arguments=make_arguments):
        cl.expect(CL.INVALID_OPERATION, name, *make_arguments(cl, cl.data(64)))


@register_case("clSVMAlloc gives NULL")
def check_null_allocation(cl):
    check_allocation_fails(cl, size=64)


@register_case("clSVMFree does nothing")
def check_free_ignored(cl):
    host = cl.data(256)
    before = np.copy(host)
    cl.clSVMFree(cl.context, host.ctypes.data + 128)
    cl.check_equal(host, before, "host memory")


@register_case("no buffer uses an SVM pointer")
def check_buffer_without_svm(cl):
    buffer = cl.clCreateBuffer(cl.context, CL.MEM_USE_HOST_PTR, 64, cl.data(64))
    cl.check(not cl.get(buffer, "CL_MEM_USES_SVM_POINTER"), "CL_MEM_USES_SVM_POINTER is true")
