"""Sync files, which hold a copy of a semaphore's payload (API 5.13)."""

from piglit_cl.api.bundled_tests.extensions.cl_khr_external_semaphore._handles import (
    EXPORT,
    SYNC_FD,
    add_handle_rules,
    create_descriptor,
    create_signaled_exportable,
    export_descriptor,
    import_descriptor,
    require_handle_type,
)
from piglit_cl.api.bundled_tests.extensions.cl_khr_semaphore._semaphores import (
    WAIT,
    check_payload,
    create_semaphore,
    enqueue_operation,
)

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.spec.requirements import Requires

REQUIRES = Requires(extensions="cl_khr_external_semaphore_sync_fd")
#: Stands for a sync file that has signaled.
SIGNALED_DESCRIPTOR = -1

exporting = ApiTest(EXPORT, requires=REQUIRES)
reimporting = ApiTest("clReImportSemaphoreSyncFdKHR", requires=REQUIRES)


def check_wait_completes(cl, semaphore, queue):
    event = enqueue_operation(cl, WAIT, queue, semaphore)
    cl.wait_for_events(event)
    cl.check_equal(cl.get_event_status(event), CL.COMPLETE, "the status of the wait")


def import_signaled(cl):
    require_handle_type(cl, "IMPORT", SYNC_FD)
    return import_descriptor(cl, SYNC_FD, SIGNALED_DESCRIPTOR)


add_handle_rules(exporting, SYNC_FD)
exporting.add("-1 imports as signaled", lambda cl: check_wait_completes(cl, import_signaled(cl), cl.queue))


@exporting.case("passes a signal to another context")
def check_second_context(cl):
    imported = import_descriptor(cl.foreign, SYNC_FD, create_descriptor(cl, SYNC_FD))
    check_wait_completes(cl, imported, cl.foreign.queue)


@exporting.case("resets the exported semaphore")
def check_export_is_wait(cl):
    semaphore = create_signaled_exportable(cl, SYNC_FD)
    export_descriptor(cl, semaphore, SYNC_FD)
    check_payload(cl, semaphore, 0, "after the export")


@call("clReImportSemaphoreSyncFdKHR")
def import_again(cl):
    return {"sema_object": import_signaled(cl), "fd": SIGNALED_DESCRIPTOR}


rules.basics(reimporting, import_again)
reimporting.refuses(import_again, CL.INVALID_VALUE, "a descriptor that is not open", fd=2**31 - 2)
reimporting.refuses(
    import_again,
    CL.INVALID_SEMAPHORE_KHR,
    "a semaphore that was not imported",
    sema_object=lambda cl, _: create_semaphore(cl),
)


@reimporting.case("signals the semaphore again after each wait")
def check_reimport(cl):
    semaphore = import_signaled(cl)
    for properties in (None, [0]):
        check_wait_completes(cl, semaphore, cl.queue)
        cl.clReImportSemaphoreSyncFdKHR(semaphore, properties, create_descriptor(cl, SYNC_FD))
        check_payload(cl, semaphore, 1, "after the import")
    check_wait_completes(cl, semaphore, cl.queue)
