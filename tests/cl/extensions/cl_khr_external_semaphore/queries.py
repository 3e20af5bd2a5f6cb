"""The queries of external semaphores that do not depend on a handle type."""

from functools import partial

from piglit_cl.api.bundled_tests.extensions.cl_khr_semaphore._semaphores import (
    BINARY,
    CREATE,
    check_platform_list,
    create_semaphore,
)

from piglit_cl.api import CL, ApiTest, rules
from piglit_cl.spec.requirements import Requires

from ._handles import EXTENSION, OPAQUE_FD, SYNC_FD, get_handle_types, make_export_list

test = ApiTest("queries", requires=Requires(extensions=EXTENSION))
case = partial(test.case, spec=EXTENSION)


@case("comes with cl_khr_semaphore")
def check_dependency(cl):
    cl.check("cl_khr_semaphore" in cl.info.extensions, "the device lacks cl_khr_semaphore")


@case("the device has a handle type, and its extension")
def check_device_types(cl):
    handle_types = get_handle_types(cl, "IMPORT") + get_handle_types(cl, "EXPORT")
    cl.check(handle_types, "the lists of import and export handle types are both empty")
    for handle_type, extension in ((OPAQUE_FD, f"{EXTENSION}_opaque_fd"), (SYNC_FD, f"{EXTENSION}_sync_fd")):
        is_consistent = handle_type not in handle_types or extension in cl.info.extensions
        cl.check(is_consistent, f"the device has the handle type {handle_type:#x} without {extension}")


for suffix in ("SEMAPHORE_IMPORT_HANDLE_TYPES_KHR", "SEMAPHORE_EXPORT_HANDLE_TYPES_KHR"):
    case(f"CL_PLATFORM_{suffix}")(partial(check_platform_list, suffix=suffix, extension=EXTENSION))


@case("CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR is empty by default")
def check_default_export_types(cl):
    cl.check_equal(len(cl.get(create_semaphore(cl), "CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR")), 0, "the number of types")


@case("CL_SEMAPHORE_EXPORTABLE_KHR is false by default")
def check_not_exportable(cl):
    cl.require_revision(EXTENSION, "0.9.1")
    cl.check_equal(cl.get(create_semaphore(cl), "CL_SEMAPHORE_EXPORTABLE_KHR"), CL.FALSE, "CL_SEMAPHORE_EXPORTABLE_KHR")


@case("CL_INVALID_PROPERTY for an unknown export type")
def check_unknown_export_type(cl):
    properties = [*BINARY, *make_export_list(rules.INVALID_ENUM), 0]
    cl.expect([CL.INVALID_PROPERTY, CL.INVALID_VALUE], CREATE, cl.context, properties)
