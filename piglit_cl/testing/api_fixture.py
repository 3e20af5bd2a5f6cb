"""The view of the `cl` fixture that an API subtest receives. Handles are integers, and NULL is None or 0."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from piglit_cl.core.errors import Failure
from piglit_cl.core.failure import FailureDetail
from piglit_cl.framework.context import TestContext
from piglit_cl.numeric.types import Array
from piglit_cl.opencl import raw
from piglit_cl.opencl.objects import Program
from piglit_cl.opencl.resources import ResourceTracker
from piglit_cl.opencl.session import Session
from piglit_cl.results.model import Outcome, Status
from piglit_cl.spec import CL
from piglit_cl.spec.requirements import Requires
from piglit_cl.testing.fixture import Fixture
from piglit_cl.testing.waiting import Waiter


class ApiFixture(Fixture):
    def __init__(self, context: TestContext, resources: ResourceTracker, session: Session, waiter: Waiter) -> None:
        super().__init__(context, resources, session, waiter)
        self.device: int = session.device.int_ptr
        #: Shared with other tests, since creating a context can take over a second.
        self.context: int = session.context.int_ptr

    @cached_property
    def queue(self) -> int:
        """This subtest's own in-order queue."""
        return self.create_queue()

    @cached_property
    def foreign(self) -> "ApiFixture":
        """The fixture for a second shared context. Its checks do not count for the subtest."""
        other = ApiFixture(self._context, self.resources, self._session.secondary_session, self.waiter)
        other.rng, other.call_log = self.rng, self.call_log
        return other

    def _get_default_queue(self) -> int:
        return self.queue

    def _convert_program(self, program: Program) -> int:
        self.resources.hold_object(program)
        return program.int_ptr

    def buffer(self, content: Array | int, flags: int = 0) -> int:
        """Create a buffer with a copy of an array, or with that many random bytes."""
        data = self.data(content) if isinstance(content, int) else np.ascontiguousarray(content)
        return self.clCreateBuffer(self.context, flags | CL.MEM_COPY_HOST_PTR, data.nbytes, data)

    def get(self, handle: raw.Handle, query: str, *between: Any, **named: Any) -> Any:
        """In an API test, the check of a query's size counts as a check of the subtest."""
        self.count_check()
        return super().get(handle, query, *between, **named)


def run_subtest(
    context: TestContext, body: Callable[[ApiFixture], object], requires: Requires, activity: FailureDetail
) -> Outcome | None:
    """`activity` has the entry point under test and its section."""
    requires.check_device(context.device)
    cl = ApiFixture(context, ResourceTracker(), context.session, Waiter(context))
    try:
        with context.describe_activity(activity):
            try:
                with cl.abort_on_fatal_failure(activity.subject):
                    cl.run_checked(body, cl)
            finally:
                cl.resources.release()
    except Failure as failure:
        cl.request_context_check()
        return Outcome.from_detail(Status.FAIL, failure.detail, signature=failure.signature)
    return None
