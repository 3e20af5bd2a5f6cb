"""The test object for a .cl or .program_test file."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from piglit_cl.core import paths
from piglit_cl.core.errors import TestError
from piglit_cl.core.settings import Settings
from piglit_cl.framework.test import Test
from piglit_cl.results.model import Status

if TYPE_CHECKING:
    from piglit_cl.formats.program.model import ProgramFile
    from piglit_cl.framework.context import TestContext

SUFFIXES = (".cl", ".program_test")


class ProgramTest(Test):
    """The file is read when the test runs, so that an invalid file affects only this test and listing is fast."""

    def __init__(self, path: str | os.PathLike[str], **options: Any) -> None:
        super().__init__(**options)
        self.path = paths.resolve_path(path)

    def __str__(self) -> str:
        return str(self.path)

    def get_partitions(self, settings: Settings) -> Sequence[object]:
        if not settings.has_partitions:
            return (None,)
        from piglit_cl.builtins.sweep.cases import create_partitions
        from piglit_cl.builtins.sweep.render import find_file_row
        from piglit_cl.formats.program.parse import parse_file

        try:
            file = parse_file(self.path)
            return (
                None,
                *(create_partitions(find_file_row(file), settings.depth, settings.stride) if file.sweep else ()),
            )
        except TestError:  # The worker reports it.
            return (None,)

    def run_in_worker(self, context: "TestContext") -> None:
        from piglit_cl.formats.program.run import run_program

        file = self._parse_in_step(context)
        if file.sweep:
            from piglit_cl.builtins.sweep.run import SweepRun

            SweepRun(file, context).run()
        else:
            run_program(file, context)

    def _parse_in_step(self, context: "TestContext") -> "ProgramFile":
        """Parse in a step with its own timeout. A crash or timeout in it is a TestError, since no driver code runs."""
        from piglit_cl.formats.program.includes import reject_special_includes
        from piglit_cl.formats.program.parse import parse_file

        parsed = []

        def parse_and_check_includes() -> None:
            file = parse_file(self.path)
            reject_special_includes(file, context.settings.add_build_options(file.options))
            parsed.append(file)

        outcome = context.run_shared_step("parse", parse_and_check_includes)
        if outcome.status is Status.ERROR:
            raise TestError(outcome.message)
        if not parsed:
            raise TestError(f"{self.path}: piglit-cl did not finish parsing the file: {outcome.message}")
        return parsed[0]
