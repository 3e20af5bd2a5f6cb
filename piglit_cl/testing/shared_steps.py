"""Work that the subtests of a Python test share, and the reporting of its failures."""

from collections.abc import Callable

from piglit_cl.core.errors import Failure
from piglit_cl.framework.context import TestContext
from piglit_cl.results.model import Outcome, Status, normalize_name_level

#: Starts the step keys of `run_batched`, which reports its own failures.
BATCH_PREFIX = "batch "


class SharedFailure(Failure):
    """The failure, crash or timeout of a shared step, raised in each subtest that needs the step."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome.detail or outcome.message)
        self.outcome = outcome


def catch_shared_failure(body: Callable[[], object]) -> Outcome | None:
    """Call `body`. Return the outcome of a shared step that failed in it, so that a crash stays a crash."""
    try:
        body()
    except SharedFailure as failure:
        return failure.outcome
    return None


def report_fatal_steps(context: TestContext) -> None:
    """Give a subtest to each step that crashed or hung, unless the test already has a result with that status.

    A step that is selected by the name of that subtest always gets it.
    """
    for key, outcome in (context.step_outcomes | context.fatal_steps).items():
        if not key.startswith(BATCH_PREFIX) and context.selector.is_named(key):
            context.report_subtest(normalize_name_level(key), outcome)
    reported = {*context.subtest_statuses.values(), context.outcome.status}
    for key, outcome in context.fatal_steps.items():
        if outcome.status in {Status.CRASH, Status.TIMEOUT} - reported and not key.startswith(BATCH_PREFIX):
            context.report_subtest(context.make_unique_name(key), outcome)
