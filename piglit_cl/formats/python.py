"""Tests written in Python."""

from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from piglit_cl.framework.test import NamedTest, Test
from piglit_cl.results.model import Status

if TYPE_CHECKING:
    from piglit_cl.framework.context import TestContext
    from piglit_cl.testing.kernel_fixture import KernelFixture


class PythonTest(Test):
    """Override `run`, and `set_up` and `clean_up` as needed."""

    def set_up(self, cl: "KernelFixture") -> None:
        """If this fails, neither `run` nor `clean_up` is called."""

    @abstractmethod
    def run(self, cl: "KernelFixture") -> None:
        """The body. It must make at least one check through `cl`."""

    def clean_up(self, cl: "KernelFixture") -> None:
        """Called after `run`, however that ended. A failure here fails a test that had not failed."""

    def run_in_worker(self, context: "TestContext") -> None:
        from piglit_cl.testing.kernel_fixture import KernelFixture
        from piglit_cl.testing.shared_steps import report_fatal_steps

        cl = KernelFixture(context)

        def run_phase(phase: Callable[[], None]) -> bool:
            outcome = context.run_and_classify(lambda: cl.run_abortable(phase))
            context.set_test_outcome(outcome)
            return outcome.status is Status.PASS

        if run_phase(lambda: self.set_up(cl)):
            run_phase(lambda: cl.run_checked(self.run, cl))
            run_phase(lambda: self.clean_up(cl))
        context.run_and_set_outcome(cl.resources.release)
        report_fatal_steps(context)


class FunctionTest(NamedTest, PythonTest):
    def __init__(self, name: str, function: Callable[["KernelFixture"], None], **options: Any) -> None:
        super().__init__(name, **options)
        self.function = function

    def run(self, cl: "KernelFixture") -> None:
        self.function(cl)


def python_test(name: str, **options: Any) -> Callable[[Callable[["KernelFixture"], None]], FunctionTest]:
    """Make a test from a function. `add_python_tests` adds it under `name`."""
    if not isinstance(name, str):
        raise TypeError('write @python_test("name")')
    return lambda function: FunctionTest(name, function, **options)
