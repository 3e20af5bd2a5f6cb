"""An OpenCL conformance suite. These names are the API for profiles and tests."""

from piglit_cl.core.errors import Failure, Skip
from piglit_cl.core.paths import SUITE
from piglit_cl.formats.external import ExecTest
from piglit_cl.formats.program.test import ProgramTest
from piglit_cl.formats.python import PythonTest, python_test
from piglit_cl.planning.loader import add_program_tests, add_python_tests, load_profile
from piglit_cl.planning.profile import Group, TestProfile
from piglit_cl.spec.requirements import Requires

__all__ = [
    "SUITE",
    "ExecTest",
    "Failure",
    "Group",
    "ProgramTest",
    "PythonTest",
    "Requires",
    "Skip",
    "TestProfile",
    "add_program_tests",
    "add_python_tests",
    "load_profile",
    "python_test",
]
