"""Exporting semaphores to file descriptors, and importing them."""

import os
from functools import partial

import numpy as np
from piglit_cl.api.bundled_tests.api._queues import get_context_and_foreign_device
from piglit_cl.api.bundled_tests.extensions.cl_khr_semaphore._semaphores import (
    BINARY,
    CREATE,
    SIGNAL,
    create_semaphore,
    run_operation,
)

from piglit_cl.api import CL, call, rules
from piglit_cl.testing.host_memory import make_poisoned_values

EXTENSION = "cl_khr_external_semaphore"
EXPORT = "clGetSemaphoreHandleForTypeKHR"
OPAQUE_FD, SYNC_FD = CL.SEMAPHORE_HANDLE_OPAQUE_FD_KHR, CL.SEMAPHORE_HANDLE_SYNC_FD_KHR


def get_handle_types(cl, direction):
    """`direction` is "IMPORT" or "EXPORT"."""
    return cl.get(cl.device, f"CL_DEVICE_SEMAPHORE_{direction}_HANDLE_TYPES_KHR")


def require_handle_type(cl, direction, handle_type):
    if handle_type not in get_handle_types(cl, direction):
        cl.skip(f"the device cannot {direction.lower()} the handle type {handle_type:#x}")


def make_export_list(*handle_types):
    return [CL.SEMAPHORE_EXPORT_HANDLE_TYPES_KHR, *handle_types, CL.SEMAPHORE_EXPORT_HANDLE_TYPES_LIST_END_KHR]


def create_exportable(cl, handle_type, context=None):
    require_handle_type(cl, "EXPORT", handle_type)
    return create_semaphore(cl, *make_export_list(handle_type), context=context)


def create_signaled_exportable(cl, handle_type):
    """The export of a sync file is a wait, so it needs a signal."""
    semaphore = create_exportable(cl, handle_type)
    run_operation(cl, SIGNAL, semaphore)
    return semaphore


def export_descriptor(cl, semaphore, handle_type):
    """Return a file descriptor that the caller owns. A sync file that has signaled may be -1."""
    output, size = make_poisoned_values(cl, 2, np.int32), make_poisoned_values(cl, 1)
    cl.promptly(partial(cl.call_checked, EXPORT, semaphore, cl.device, handle_type, 4, output, size))
    cl.check_equal(size[0], 4, "handle_size_ret")
    cl.check_equal(output[1:], make_poisoned_values(cl, 1, np.int32), "the memory after the handle")
    descriptor = int(output[0])
    is_open = os.path.lexists(f"/dev/fd/{descriptor}")
    cl.check(is_open or (handle_type, descriptor) == (SYNC_FD, -1), "the handle is not an open file descriptor")
    return descriptor


def import_descriptor(cl, handle_type, descriptor):
    """The driver takes ownership of `descriptor`."""
    return cl.call_checked(CREATE, cl.context, [*BINARY, handle_type, descriptor, 0])


def create_descriptor(cl, handle_type):
    """Return an importable descriptor of a new, signaled semaphore."""
    require_handle_type(cl, "IMPORT", handle_type)
    return export_descriptor(cl, create_signaled_exportable(cl, handle_type), handle_type)


def add_handle_rules(test, handle_type):
    """Add the queries and errors of the export and import of `handle_type`."""

    @call(EXPORT)
    def export_handle(cl):
        output = {"handle_size": 4, "handle_ptr": cl.make_poisoned_array(64)}
        semaphore = create_signaled_exportable(cl, handle_type)
        return {"sema_object": semaphore, "device": cl.device, "handle_type": handle_type} | output

    @test.case("the device lists the handle type")
    def check_listed(cl):
        handle_types = get_handle_types(cl, "IMPORT") + get_handle_types(cl, "EXPORT")
        cl.check(handle_type in handle_types, f"{handle_type:#x} is neither an import nor an export handle type")

    rules.basics(test, export_handle)
    test.refuses(export_handle, CL.INVALID_VALUE, "a handle_size one byte too small", handle_size=3)
    test.refuses(export_handle, CL.INVALID_VALUE, "another handle type", handle_type=OPAQUE_FD + SYNC_FD - handle_type)
    test.refuses(export_handle, CL.INVALID_VALUE, "an unknown handle type", handle_type=rules.INVALID_ENUM)

    @test.case("CL_INVALID_VALUE for a semaphore that is not exportable", of=export_handle)
    def check_not_exportable(cl):
        semaphore = create_semaphore(cl)
        run_operation(cl, SIGNAL, semaphore)
        codes = [CL.INVALID_VALUE] + [CL.INVALID_SEMAPHORE_KHR] * (cl.get_revision(EXTENSION) < (1, 0, 1))
        cl.expect(codes, EXPORT, **export_handle.make_arguments(cl, {"sema_object": semaphore}))

    @test.case("CL_INVALID_DEVICE for a device outside the context", of=export_handle)
    def check_foreign_device(cl):
        context, device = get_context_and_foreign_device(cl)
        changes = {"sema_object": create_exportable(cl, handle_type, context), "device": device}
        cl.expect(CL.INVALID_DEVICE, EXPORT, **export_handle.make_arguments(cl, changes))

    @test.case("gives the size without handle_ptr", of=export_handle)
    def check_size_query(cl):
        size = make_poisoned_values(cl, 1)
        cl.call_checked(
            EXPORT, **export_handle.make_arguments(cl, {"handle_size": 0, "handle_ptr": None}), handle_size_ret=size
        )
        cl.check_equal(size[0], 4, "handle_size_ret")

    @test.case("CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR")
    def check_export_types(cl):
        actual = cl.get(create_exportable(cl, handle_type), "CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR")
        cl.check_equal(actual, [handle_type], "CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR")

    @test.case("CL_SEMAPHORE_EXPORTABLE_KHR")
    def check_exportable(cl):
        cl.require_revision(EXTENSION, "0.9.1")
        query = "CL_SEMAPHORE_EXPORTABLE_KHR"
        cl.check_equal(cl.get(create_exportable(cl, handle_type), query), CL.TRUE, query)
        if handle_type in get_handle_types(cl, "IMPORT"):
            imported = import_descriptor(cl, handle_type, create_descriptor(cl, handle_type))
            cl.check_equal(cl.get(imported, query), CL.FALSE, f"{query} of an imported semaphore")

    @test.case("an imported semaphore has its own context, type, properties and reference count")
    def check_imported_queries(cl):
        descriptor = create_descriptor(cl, handle_type)
        semaphore = import_descriptor(cl, handle_type, descriptor)
        for query, expected in {
            "CL_SEMAPHORE_CONTEXT_KHR": cl.context,
            "CL_SEMAPHORE_TYPE_KHR": CL.SEMAPHORE_TYPE_BINARY_KHR,
            "CL_SEMAPHORE_REFERENCE_COUNT_KHR": 1,
            "CL_SEMAPHORE_PROPERTIES_KHR": [*BINARY, handle_type, descriptor % 2**64, 0],
        }.items():
            cl.check(cl.get(semaphore, query) == expected, f"{query} of an imported semaphore is wrong")

    def add_creation_error(code, name, since, make_properties):
        def check_error_code(cl):
            cl.require_revision(EXTENSION, since)
            require_handle_type(cl, "EXPORT", handle_type)
            cl.expect(getattr(CL, code), CREATE, cl.context, [*BINARY, *make_properties(cl), 0])

        test.add(f"{CREATE} CL_{code} for {name}", check_error_code)

    def make_import_pair(cl):
        return [handle_type, create_descriptor(cl, handle_type)]

    add_creation_error("INVALID_VALUE", "two export types", "1.0.0", lambda cl: make_export_list(*[handle_type] * 2))
    add_creation_error(
        "INVALID_OPERATION",
        "import with export",
        "1.0.0",
        lambda cl: make_import_pair(cl) + make_export_list(handle_type),
    )
    add_creation_error(
        "INVALID_PROPERTY", "two handles", "1.0.1", lambda cl: make_import_pair(cl) + make_import_pair(cl)
    )
