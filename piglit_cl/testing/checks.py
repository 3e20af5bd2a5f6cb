"""The checks of the `cl` fixture. A test body that makes no check does not pass."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from piglit_cl.core.errors import Failure, Skip, TestError
from piglit_cl.core.failure import FailureDetail, Phase
from piglit_cl.framework.context import TestContext
from piglit_cl.opencl.tracing import get_tracer
from piglit_cl.spec.requirements import Requires
from piglit_cl.testing.comparison import check_comparisons, check_shape, create_comparison, create_value_failure


class Checks:
    def __init__(self, context: TestContext) -> None:
        self._context = context
        self._check_count = 0
        #: The version, extensions and features of the device under test.
        self.info = context.device
        #: Seeded by --seed and the subtest's name, so that stale memory of another subtest never has the same data.
        self.rng = context.rng(context.current_subtest)

    def count_check(self) -> None:
        """Count the success of a build, launch or call as a check of the current subtest."""
        self._check_count += 1

    def check(self, condition: object, message: str) -> None:
        self.count_check()
        if not condition:
            raise Failure(FailureDetail(description=message, phase=Phase.CHECK))
        get_tracer().note_passed_check()

    def check_equal(
        self, actual: Any, expected: Any, what: str = "value", *, ulp: float = 0, absolute: float = 0
    ) -> None:
        """Compare numbers or arrays in the type of `actual`. A zero must have the expected sign."""
        original, actual = actual, np.asarray(actual)
        check_shape(actual, np.asarray(expected), what)
        if actual.dtype.kind not in "iuf":
            self.count_check()
            if not np.all(actual == np.asarray(expected)):
                get_tracer().note_wrong_text(original, expected)
                texts = repr(expected), repr(actual.tolist())
                raise create_value_failure(f"{what}: expected {texts[0]}, got {texts[1]}", *texts)
        elif actual.size:
            self.count_check()
            source = get_tracer().trace_comparison(expected, original)
            check_comparisons([replace(create_comparison(actual, expected, what, ulp, absolute), source=source)])

    def require(self, **requirements: Any) -> None:
        """Skip the test or subtest unless the device meets `Requires(**requirements)`."""
        Requires(**requirements).check_device(self.info)

    def skip(self, reason: str) -> NoReturn:
        raise Skip(reason)

    def run_checked(self, body: Callable[..., object], *args: Any) -> None:
        """Call `body(*args)`, and raise TestError if it makes no check."""
        initial_count = self._check_count
        body(*args)
        if self._check_count == initial_count:
            raise TestError("the test checked nothing: call cl.check or cl.check_equal")
