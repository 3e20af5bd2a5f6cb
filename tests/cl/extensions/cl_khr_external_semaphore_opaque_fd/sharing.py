"""Opaque file descriptors, through which semaphores share one payload (API 5.13)."""

import os

from piglit_cl.api.bundled_tests.extensions.cl_khr_external_semaphore._handles import (
    EXPORT,
    OPAQUE_FD,
    add_handle_rules,
    create_exportable,
    export_descriptor,
    import_descriptor,
    require_handle_type,
)
from piglit_cl.api.bundled_tests.extensions.cl_khr_semaphore._semaphores import (
    SIGNAL,
    WAIT,
    add_ordering_cases,
    check_wait_blocks,
    enqueue_operation,
    run_operation,
)

from piglit_cl.api import CL, ApiTest
from piglit_cl.spec.requirements import Requires

test = ApiTest(EXPORT, requires=Requires(extensions="cl_khr_external_semaphore_opaque_fd"))


def create_shared_descriptor(cl):
    """Return an unsignaled semaphore and its descriptor."""
    require_handle_type(cl, "IMPORT", OPAQUE_FD)
    semaphore = create_exportable(cl, OPAQUE_FD)
    return semaphore, export_descriptor(cl, semaphore, OPAQUE_FD)


def create_pair(cl):
    semaphore, descriptor = create_shared_descriptor(cl)
    return semaphore, import_descriptor(cl, OPAQUE_FD, descriptor)


add_handle_rules(test, OPAQUE_FD)
add_ordering_cases(test, create_pair)


@test.case("the imported semaphore signals the exported one")
def check_reverse_direction(cl):
    exported, imported = create_pair(cl)
    check_wait_blocks(cl, [imported], [exported], cl.create_queue(), cl.create_queue())


@test.case("synchronizes with another context")
def check_second_context(cl):
    exported, descriptor = create_shared_descriptor(cl)
    check_wait_blocks(
        cl, [exported], [import_descriptor(cl.foreign, OPAQUE_FD, descriptor)], cl.queue, cl.foreign.queue
    )


@test.case("duplicates of a descriptor give distinct semaphores that outlive the exported one")
def check_duplicates(cl):
    exported, descriptor = create_shared_descriptor(cl)
    duplicates = os.dup(descriptor), os.dup(descriptor)
    os.close(descriptor)
    first, second = (import_descriptor(cl, OPAQUE_FD, duplicate) for duplicate in duplicates)
    cl.check(len({exported, first, second}) == 3, "an import returned an existing semaphore")
    cl.clReleaseSemaphoreKHR(exported)
    check_wait_blocks(cl, [first], [second], cl.create_queue(), cl.create_queue())


@test.case("a signal before the export reaches the imported semaphore")
def check_signal_before_export(cl):
    require_handle_type(cl, "IMPORT", OPAQUE_FD)
    exported = create_exportable(cl, OPAQUE_FD)
    run_operation(cl, SIGNAL, exported)
    imported = import_descriptor(cl, OPAQUE_FD, export_descriptor(cl, exported, OPAQUE_FD))
    event = enqueue_operation(cl, WAIT, cl.queue, imported)
    cl.wait_for_events(event)
    cl.check_equal(cl.get_event_status(event), CL.COMPLETE, "the status of the wait")
