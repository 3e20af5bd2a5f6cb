"""The supervisor's request to run a test."""

from dataclasses import dataclass, field
from pathlib import Path

from piglit_cl.framework.protocol import TestParameters
from piglit_cl.framework.test import Test


@dataclass(frozen=True)
class Lookup:
    """Locates a test defined in Python: by full name in a profile, or by its own name in a module."""

    file: Path
    name: str
    is_module: bool


@dataclass(frozen=True)
class RunTest(TestParameters):
    """Answered by any number of progress messages, then by Done."""

    test: Test | Lookup = field(kw_only=True)
