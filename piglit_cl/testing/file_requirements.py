"""Checks the device against the requirements that a test file states."""

from pathlib import Path
from typing import Protocol

from piglit_cl.core.errors import TestError
from piglit_cl.framework.context import TestContext
from piglit_cl.spec.requirements import Requires


class FileWithRequirements(Protocol):
    @property
    def path(self) -> Path: ...
    @property
    def requires(self) -> Requires: ...
    @property
    def requires_line(self) -> int: ...


def check_requirements(file: FileWithRequirements, context: TestContext) -> None:
    """Raise Skip if the device lacks a requirement, and TestError with file and line if a requirement is invalid."""
    try:
        file.requires.check_device(context.device)
    except TestError as error:
        raise TestError(f"{file.path}:{file.requires_line}: {error}") from error
