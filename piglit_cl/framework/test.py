"""The base classes of tests."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from piglit_cl.core import paths
from piglit_cl.core.settings import Settings
from piglit_cl.spec.requirements import Requires

if TYPE_CHECKING:
    from piglit_cl.framework.context import TestContext


class Test(ABC):
    """Subclasses may set `requires`, `concurrent` and `timeout` as class attributes."""

    __test__ = False  # Not for pytest to collect.

    requires = Requires()
    #: If false, no other test runs at the same time.
    concurrent = True
    #: Seconds, in place of the run's --timeout.
    timeout: float | None = None
    #: Whether earlier tests in a worker can affect this one, so that a failure needs confirming.
    shares_worker = True

    def __init__(
        self,
        *,
        requires: Requires | None = None,
        concurrent: bool | None = None,
        timeout: float | None = None,
    ) -> None:
        if requires is not None:
            self.requires = requires
        if concurrent is not None:
            self.concurrent = concurrent
        if timeout is not None:
            self.timeout = timeout

    def __str__(self) -> str:
        return type(self).__name__

    def get_partitions(self, settings: Settings) -> Sequence[object]:
        """Return one value for each job of a long test. A job finds its value in `TestContext.partition`."""
        return (None,)

    @abstractmethod
    def run_in_worker(self, context: "TestContext") -> None:
        """Run the test. It passes unless it raises, or reports another outcome through `context`."""


class NamedTest(Test):
    """A test that `add_python_tests` finds among a module's variables, and adds under `name`."""

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(**options)
        self.name = name
        self.file = paths.get_loading_file()

    def __str__(self) -> str:
        return f"'{self.name}' of {self.file}"
